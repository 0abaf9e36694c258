// AMD's paired LDS accesses, and the instructions that exchange between lanes.
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each lane's first register after the step, where lane l held l + 1, and l + 101 in any second.
std::vector<int> LanesAfter(const std::string& architecture, const std::string& step, int lanes,
                            int registers = 1) {
  std::string image(size_t{4} * lanes * registers, '\0');
  for (int i = 0; i < lanes * registers; ++i)
    image[size_t{4} * i] = static_cast<char>(i / registers + 1 + 100 * (i % registers));
  const Ran ran = Atomcheck(
      {"sim", Scratch("lanes.toml", Cat("arch = '", architecture, "'\nstep = [{ ", step, " }]")),
       "--load", "registers=" + Scratch("registers.raw", image), "--save", "registers=-"});
  EXPECT_EQ(ran.out.size(), image.size()) << ran.err;
  std::vector<int> values;
  for (size_t i = 0; i < ran.out.size(); i += size_t{4} * registers)
    values.push_back(static_cast<unsigned char>(ran.out[i]));
  return values;
}

std::vector<int> First(std::vector<int> values, size_t count) {
  values.resize(count);
  return values;
}

// The expected values are the worked examples of AMD's guides.
TEST(Swizzle, HasFourModes) {
  const auto after = [](int offset) {
    return LanesAfter(
        "gfx1250", Cat("instruction = 'ds_swizzle_b32', operands = { offset = ", offset, " }"), 32);
  };
  EXPECT_THAT(First(after(0xE000), 8), ElementsAre(1, 17, 9, 25, 5, 21, 13, 29));
  EXPECT_THAT(First(after(0xE010), 8), ElementsAre(1, 9, 5, 13, 3, 11, 7, 15));
  EXPECT_THAT(First(after(0xC021), 6), ElementsAre(1, 4, 3, 6, 5, 8));
  EXPECT_THAT(First(after(0xC421), 6), ElementsAre(31, 2, 1, 4, 3, 6));
  EXPECT_EQ(after(0xC020).back(), 1);
  EXPECT_THAT(First(after(0x801B), 8), ElementsAre(4, 3, 2, 1, 8, 7, 6, 5));
  EXPECT_THAT(First(after(0x1C1F), 9), ElementsAre(8, 7, 6, 5, 4, 3, 2, 1, 16));
  EXPECT_EQ(
      LanesAfter("gfx942", "instruction = 'ds_swizzle_b32', operands = { offset = 0 }", 64)[40],
      33);
}

TEST(Permutes, ReadZeroFromInactiveLanes) {
  const std::string operands = "operands = { address = 'lane == 2 ? 12 : lane == 3 ? 4 : 0' }, ";
  const std::string backward = "instruction = 'ds_bpermute_b32', " + operands;
  const std::string forward = "instruction = 'ds_permute_b32', " + operands;
  EXPECT_THAT(First(LanesAfter("gfx950", backward + "active = 'lane < 4'", 64), 5),
              ElementsAre(1, 1, 4, 2, 5));
  const std::string odd = "active = 'lane == 1 || lane == 3'";
  EXPECT_THAT(First(LanesAfter("gfx950", backward + odd, 64), 4), ElementsAre(1, 0, 3, 2));
  EXPECT_THAT(First(LanesAfter("gfx950", forward + odd, 64), 4), ElementsAre(1, 4, 3, 0));
}

TEST(Permutes, WrapRoundTheirArchitecturesWave) {
  const std::string step =
      "instruction = 'ds_bpermute_b32', operands = { address = '4 * lane + 160' }";
  EXPECT_EQ(LanesAfter("gfx942", step, 64)[0], 41);
  EXPECT_EQ(LanesAfter("gfx1250", step, 32)[0], 9);
}

TEST(Permutes, GoInOppositeDirections) {
  const std::string text = R"toml(type = "f32"
registers.a = { tv = "(64,1):(1,0)", tiler = [64] }
registers.b = { tv = "((4,16),1):((16,1),0)", tiler = [64] }
step = [{ from = "a", to = "b", instruction = "ds_bpermute_b32", operands = { address = "4 * (lane % 4 * 16 + lane / 4)" } }])toml";
  EXPECT_EQ(Summary(text), "proved");
  const std::string forward = Changed(text, "ds_bpermute", "ds_permute");
  EXPECT_EQ(Summary(forward), "refuted wrong-element");
  const std::string inverse =
      Changed(forward, "lane % 4 * 16 + lane / 4", "lane % 16 * 4 + lane / 16");
  EXPECT_EQ(Summary(inverse), "proved");
  EXPECT_EQ(Summary(Changed(text, "4 * (", "(")), "refuted wrong-element");
  // Lane 0 is the only one that two lanes send to.
  const Report collided = Verified(Changed(inverse, "4 * (", "lane == 63 ? 0 : 4 * ("));
  EXPECT_THAT(FindingFor(collided, Rule::kWrongElement).message, HasSubstr("undefined"));
}

TEST(PermlaneSwaps, TransposeTwoRegistersWithTwoRows) {
  const std::vector<int> after =
      LanesAfter("gfx950", "instruction = 'v_permlane16_swap_b32'", 64, 2);
  EXPECT_THAT((std::vector{after[0], after[16], after[32], after[63]}),
              ElementsAre(1, 101, 33, 148));
  const std::string text = R"toml(type = "f32"
registers.a = { tv = "((32,2),2):((1,32),64)", tiler = [128] }
registers.b = { tv = "((32,2),2):((1,64),32)", tiler = [128] }
step = [{ from = "a", to = "b", atom = "v_permlane32_swap_b32" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "permlane32", "permlane16")), "refuted wrong-element");
  EXPECT_THAT(Summary("arch = 'gfx1250'\n" + text), HasSubstr("unsupported-arch"));
}

TEST(PairedAccesses, ReachTwoRunsFromOneAddress) {
  const std::string text = R"toml(type = "f32"
shared.s = "(2,64):(128,1)"
registers.r = { tv = "(64,2):(2,1)", tiler = [2, 64] }
step = [{ from = "s", to = "r", atom = "ds_read2_b32", operands = { offset1 = 128 } }])toml";
  const std::string store =
      Changed(Changed(text, "read", "write"), "from = \"s\", to = \"r\"", "from = 'r', to = 's'");
  for (const std::string& paired : {text, store}) {
    EXPECT_EQ(Summary(paired), "proved");
    EXPECT_THAT(Summary(Changed(paired, "= 128", "= 64")), HasSubstr("not-contiguous"));
    const std::string far = Changed(paired, "2_b32", "2st64_b32");
    EXPECT_THAT(Summary(far), HasSubstr("not-contiguous"));
    EXPECT_EQ(Summary(Changed(far, "= 128", "= 2")), "proved");
  }
}

TEST(PairedAccesses, CountOffsetsInRuns) {
  const std::string text = R"toml(arch = "gfx1250"
type = "f32"
shared.s = "(32,4):(6,1)"
registers.r = { tv = "(32,4):(1,32)", tiler = [32, 4] }
step = [{ from = "s", to = "r", instruction = "ds_load_2addr_b64", addresses = "24 * lane - 8", operands = { offset0 = 1, offset1 = 2 } }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Summary(Changed(text, "offset0 = 1, offset1 = 2", "offset0 = 2, offset1 = 1")),
              HasSubstr("wrong-element"));
  EXPECT_THAT(Summary(Changed(Changed(text, "(6,1)", "(5,1)"), "24 *", "20 *")),
              HasSubstr("misaligned"));
  const std::string store =
      "step = [{ instruction = 'ds_write2_b32', addresses = '4 * lane', operands = { offset1 = 64 "
      "} }]";
  EXPECT_EQ(Summary(store), "proved");
  EXPECT_EQ(Summary(Changed(store, "64", "63")), "refuted write-race");
}

constexpr const char* kTransposing = R"toml(type = "f16"
shared.s = "(16,16):(1,16)"
registers.r = { tv = "((16,2),8):((1,128),16)", tiler = [16, 16] }
step = [{ from = "s", to = "r", instruction = "ds_load_tr16_b128", addresses = "32 * (lane % 8 + lane / 16 * 8) + lane / 8 % 2 * 16" }])toml";

TEST(Gfx1250sTransposes, RunInAllLanesFromLdsButNeedThemFromGlobalMemory) {
  const std::string partly = Changed(kTransposing, "addresses", "active = 'lane == 3', addresses");
  EXPECT_EQ(Summary(partly), "proved");
  EXPECT_THAT(Summary(Changed(partly, "lane == 3", "lane == 32")), HasSubstr("not-covered"));
  const auto from_global = [](const std::string& text) {
    return Changed(Changed(text, "shared.s", "global.s"), "ds_load", "global_load");
  };
  EXPECT_EQ(Summary(from_global(kTransposing)), "proved");
  EXPECT_THAT(Summary(from_global(partly)), HasSubstr("atom-shape"));
  EXPECT_THAT(Summary(Changed(from_global(kTransposing), "tr16_b128", "b128")),
              HasSubstr("wrong-element"));
}

TEST(Gfx1250sTransposes, OfBytesFromGlobalMemoryAreUndecided) {
  const std::string text = R"toml(type = "u8"
shared.s = "(16,16):(1,16)"
registers.r = { tv = "((16,2),8):((1,128),16)", tiler = [16, 16] }
step = [{ from = "s", to = "r", instruction = "ds_load_tr8_b64", addresses = "16 * (lane % 4 + lane / 8 * 4) + lane / 4 % 2 * 8" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(
      Verified(Changed(Changed(text, "shared.s", "global.s"), "ds_load", "global_load")).verdict,
      Verdict::kUndecided);
}

TEST(Gfx1250sLds, HasSixtyFourBanksAndReadsZeroBeyondItsEnd) {
  const std::string beyond =
      "arch = 'gfx1250'\nstep = [{ instruction = 'ds_load_b32', addresses = '327676 + 4 * lane' }]";
  EXPECT_EQ(Summary(beyond), "refuted out-of-bounds");
  EXPECT_THAT(Atomcheck({"sim", Scratch("beyond.toml", beyond), "--thread", "1"}).out,
              testing::ContainsRegex("T1 +fill"));
  const std::string own = R"toml(arch = "gfx1250"
instruction.load = { from = { space = "shared", bits = 32 }, to = { space = "registers", bits = 32 }, phases = { phase = "0" } }
step = [{ instruction = "load", addresses = "8 * lane" }])toml";
  EXPECT_EQ(Summary(own), "proved");
  EXPECT_THAT(Summary(Changed(own, "8 * lane", "16 * lane")), HasSubstr("bank-conflict"));
}

}  // namespace
}  // namespace atomcheck
