// Claims that no larger example breaks. Without a case here, one could be lost unnoticed.
#include <gmock/gmock.h>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

// The text has @ where the right and the wrong document differ.
void ExpectClaim(const std::string& text, const char* right, const char* wrong, Rule rule,
                 const char* message) {
  using testing::Field;
  EXPECT_EQ(Summary(ReplaceAll(text, "@", right)), "proved") << text;
  const Report report = Verified(ReplaceAll(text, "@", wrong));
  EXPECT_EQ(report.verdict, Verdict::kRefuted) << text;
  EXPECT_THAT(report.findings, testing::Contains(testing::AllOf(
                                   Field(&Finding::rule, rule),
                                   Field(&Finding::message, testing::HasSubstr(message)))))
      << text;
}

TEST(Claims, OfBulkCopies) {
  const auto load = [](const char* offsets) {
    return Cat("step = [{ bulk_copy = 32, from = 'global', to = 'shared', ", offsets,
               " }, { expect_tx = 32 }]");
  };
  ExpectClaim(load("from_offset = @"), "16", "8", Rule::kMisaligned, "from address 8");
  ExpectClaim(load("to_offset = @"), "16", "8", Rule::kMisaligned, "to address 8");
  ExpectClaim(load("to_offset = @"), "232416", "232432", Rule::kOutOfBounds, "has 232448 bytes");
  ExpectClaim(Changed(load("to_offset = 0"), "expect_tx = 32", "expect_tx = @"), "32", "1048576",
              Rule::kExpectTx, "an mbarrier counts");
  ExpectClaim(
      "cluster = 2\nstep = [{ bulk_copy = 16, from = 'shared', to = 'shared', to_cta = @ }, { "
      "expect_tx = 16 }]",
      "1", "0", Rule::kClusterRank, "another CTA");
}

TEST(Claims, OfAtomsAndInstructions) {
  ExpectClaim("atom.A = { src = '(1,32):(0,1)', dst = '(1,32):(0,1)', val_id = '(16,2):(1,@)' }",
              "16", "8", Rule::kNotBijective, "one address");
  const std::string own = R"toml([instruction.own]
lanes = 32
to = { space = "registers", bits = 32 }
)toml";
  ExpectClaim(
      own +
          "from = { space = 'registers', bits = 32 }\ngoes_to = { lane = 'lane @', element = '0' }",
      "^ 1", "/ 2", Rule::kNotBijective, "twice");
  ExpectClaim(own + R"toml(from = { space = "shared", bits = 32, lanes = @ }
goes_to = { lane = "lane", element = "0" }
[atom.A]
instruction = "own"
src = "((@,32/@),32):((32,0),1)"
dst = "(32,32):(32,1)")toml",
              "32", "16", Rule::kWrongRoute, "never written");
}

TEST(Claims, OfRegisters) {
  const std::string alone = "type = 'f16'\nregisters.r = { tv = '@', tiler = [8, 8] }";
  ExpectClaim(alone, "(32,2):(1,32)", "(32,2):(1,0)", Rule::kNotBijective,
              "no thread holds r(0,4)");
  ExpectClaim(alone, "(32,2):(1,32)", "(32,4):(1,32)", Rule::kOutOfBounds, "reaches beyond");
  const std::string filled = R"toml(type = "u32"
shared.s = "64:1"
registers.r = { tv = "@", tiler = [64] }
step = [{ from = "s", to = "r", atom = "UniversalCopy<uint32_t>", threads = "64:1", values = "1:1" }])toml";
  ExpectClaim(filled, "(64,1):(1,0)", "((64,2),1):((1,0),0)", Rule::kNotCovered,
              "thread 64 never receives");
  ExpectClaim(filled, "(64,1):(1,0)", "(32,2):(1,32)", Rule::kOutOfBounds, "has 32 threads");
}

TEST(Claims, AStartWithinAByteIsMisalignedAndNoWrongElement) {
  EXPECT_EQ(Summary(R"toml(type = "u4"
global.g = "(2,8):(8,1)"
shared.s = "(2,8):(8,1)"
step = [{ from = "g", to = "s", atom = "UniversalCopy<uint16_t>", tv = "(2,4):(3,2)", tiler = [2, 4] }])toml"),
            "refuted misaligned not-covered out-of-bounds");
}

TEST(Claims, OfMapsFromTensors) {
  const auto map = [](const char* keys) {
    return Cat("type = 'f16'\nglobal.A = '(64,256):(512,1)'\ntensor_map.m = { tensor = 'A', ", keys,
               " }\n");
  };
  ExpectClaim(Changed(map("tile = [8, 64]"), "(512,1)", "(512,@)"), "1", "2", Rule::kTmaStride,
              "a mode of stride 1");
  ExpectClaim(
      "arch = 'sm_100a'\ntype = 'u4'\nglobal.A = '(8,64):(@,1)'\ntensor_map.m = { tensor = 'A', "
      "tile = [8, 64] }",
      "64", "65", Rule::kTmaStride, "no whole number of bytes");
  ExpectClaim(map("tile = [8, @], recast = 'u32'"), "64", "65", Rule::kTmaInnerBox,
              "a row of the tile has 65");
  ExpectClaim(map("tile = [8, @], fold = { mode = 1, extent = 64 }"), "128", "96", Rule::kTmaBox,
              "does not fold");

  const std::string load = "step = [{ tma_load = 'm', at = [0, @], smem = 0 }]";
  ExpectClaim(map("tile = [8, 128], fold = { mode = 1, extent = 64 }") + load, "64", "8",
              Rule::kTmaCoordinate, "multiples of 64");
  ExpectClaim(map("tile = [8, 64], recast = 'u32'") + load, "8", "1", Rule::kTmaCoordinate,
              "in the middle");
  ExpectClaim("allow = ['tma-unwise']\n" + map("tile = [8, 64]") + load, "2147483640", "2147483648",
              Rule::kTmaCoordinate, "signed 32-bit");
  ExpectClaim(
      Changed(map("tile = [8, 64]"), "(512,1)", "(@,1)") +
          "shared.s = '(8,64):(64,1)'\nstep = [{ tma_store = 'm', at = [0, 0], from = 's' }]",
      "256", "32", Rule::kWriteRace, "overwrites the other");
}

}  // namespace
}  // namespace atomcheck
