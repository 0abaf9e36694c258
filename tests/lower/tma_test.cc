#include <filesystem>

#include "sim/arithmetic.h"
#include "sim/bits.h"
#include "src/expr/syntax.h"
#include "src/generate/probes.h"
#include "src/generate/random_cases.h"
#include "tests/support/commands.h"
#include "tests/support/large_copies.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Ramp(size_t count) {
  std::string bytes(count, '\0');
  for (size_t i = 0; i < count; ++i) bytes[i] = static_cast<char>(i % 251 + 1);
  return bytes;
}

std::string SharedAfter(const std::string& text, const std::string& load) {
  const Ran ran = Atomcheck({"sim", Scratch("t.toml", text), "--load", load, "--save", "shared=-"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  return ran.out;
}

TEST(Examples, TwoBoxes) {
  const std::string text = Example("tma_two_boxes");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "align = 1024", "align = 128")), "refuted wrong-element");
  EXPECT_EQ(Summary(Changed(text, "16384", "16385")), "refuted expect-tx");
  EXPECT_EQ(Summary(Changed(text, "16384", "8192")), "refuted expect-tx");
  EXPECT_EQ(Summary(Changed(text, "at = [0, 64]", "at = [0, 56]")),
            "refuted not-covered wrong-element");
  std::string source(size_t{2} * 64 * 128, '\0');
  for (int64_t i = 0; i < int64_t{64} * 128; ++i) WriteBits(source.data(), 16 * i, 16, i / 8);
  const std::string shared = SharedAfter(text, "B=" + Scratch("b", source));
  std::vector<uint64_t> chunks(18);
  for (int64_t i = 0; i < 18; ++i) chunks[i] = ReadBits(shared.data(), 128 * i + 112, 16);
  EXPECT_THAT(chunks, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 17, 16, 19, 18, 21, 20, 23, 22, 34, 35));
}

TEST(Examples, EachDifferenceHasItsVerdictAndItsRow) {
  const std::string page = Contents("docs/tma-differences.md");
  for (const auto& entry : std::filesystem::directory_iterator("examples/tma_differences")) {
    const std::string text = Contents(entry.path());
    EXPECT_EQ("# " + Summary(text), Split(text, '\n')[0]) << entry.path();
    EXPECT_THAT(page, HasSubstr(entry.path().string()));
  }
}

TEST(Descriptors, EveryBrokenRuleAtOnce) {
  const Report report = Verified(
      "tensor_map.m = { dtype = 'u8', address = 4, dims = [0, 8], strides = [24], box = [40, 300], "
      "element_strides = [1, 9], swizzle = '32B', oob_fill = 'nan' }");
  EXPECT_EQ(Summary(report),
            "refuted tma-address tma-box tma-dims tma-element-stride tma-fill tma-inner-box "
            "tma-stride tma-swizzle-span");
  EXPECT_EQ(FindingFor(report, Rule::kTmaBox).message,
            "box[1] is 300, but a box extent is between 1 and 256");
}

struct Edge {
  std::string map;  // With @ for the value.
  std::string inside, outside, message;
};

void ExpectEdges(const std::vector<Edge>& edges) {
  for (const Edge& edge : edges) {
    const auto at = [&](const std::string& value) {
      return Verified(
          Cat("arch = 'sm_100a'\ntensor_map.m = { ", Changed(edge.map, "@", value), " }"));
    };
    EXPECT_EQ(Summary(at(edge.inside)), "proved") << edge.map;
    EXPECT_THAT(at(edge.outside).findings,
                testing::Contains(testing::Field(&Finding::message, HasSubstr(edge.message))))
        << edge.map;
  }
}

TEST(Descriptors, EachRuleOfTiledMapsHasItsEdge) {
  const std::string row = "dtype = 'u8', dims = [64], box = [64], ";
  ExpectEdges(
      {{row + "address = @", "0x1FFFFFFFFFFFFF0", "0x200000000000000", "below 2^57"},
       {"dtype = '16U4_ALIGN8B', dims = [@], box = [32]", "66", "65", "a multiple of 2"},
       {"dtype = '16U4_ALIGN16B', dims = [@], box = [128]", "256", "192", "a multiple of 128"},
       {"dtype = '16U4_ALIGN16B', dims = [256], box = [@]", "128", "64", "exactly 128"},
       {"dtype = '16U4_ALIGN16B', dims = [256], box = [128], swizzle = '@'", "128B_atom_32B",
        "128B_atom_64B", "a padded type takes"},
       {"dtype = '16U6_ALIGN16B', dims = [128, 2, 2], strides = [128, 256], box = [128, 1, 1], "
        "interleave = '@'",
        "none", "16B", "cannot be interleaved"}});
}

TEST(Descriptors, EachRuleOfIm2colMapsHasItsEdge) {
  const auto map = [](const char* pixels, const char* lower, const char* upper) {
    return Cat(
        "mode = 'im2col', dtype = 'u8', dims = [16, 8, 2], strides = [16, 128], channels_per_pixel "
        "= 16, pixels_per_column = ",
        pixels, ", lower_corner = [", lower, "], upper_corner = [", upper, ']');
  };
  ExpectEdges({{map("@", "0", "0"), "1024", "1025", "between 1 and 1024 pixels"},
               {map("8", "@", "0"), "-32768", "-32769", "between -32768 and 32767"},
               {map("8", "0", "@"), "32767", "32768", "between -32768 and 32767"},
               {map("8", "4", "@"), "-3", "-4", "leaves 0 pixels"}});
}

TEST(Descriptors, EachWarningHasItsEdge) {
  ExpectEdges(
      {{"dtype = 'u32', dims = [256, 256], strides = [1024], box = [256, @]", "227", "228",
        "cannot fit"},
       {"dtype = 'u8', dims = [64, 2], strides = [@], box = [64, 2]", "64", "48", "rows overlap"},
       {"dtype = 'u8', dims = [64], box = [64], element_strides = [@]", "1", "2", "ignores it"},
       {"dtype = 'u8', dims = [64], box = [@], swizzle = '64B'", "64", "48", "with gaps"},
       {"dtype = 'u8', dims = [32, 2, 2], strides = [1024, 2048], box = [32, 1, 1], interleave = "
        "'32B', swizzle = '@'",
        "32B", "none", "a later driver"}});
}

TEST(Descriptors, SymbolicOnesSayWhenTheyAreLegal) {
  const Report report = Verified(
      "type = 'f16'\nsymbols.K = '?'\nglobal.A = '(64,K):(K,1)'\ntensor_map.m = { tensor = 'A', "
      "tile = [64, 64] }");
  EXPECT_EQ(Join(FindingFor(report, Rule::kTmaStride).conditions, ";"), "K % 8 == 0");
  EXPECT_EQ(Join(FindingFor(report, Rule::kTmaDims).conditions, ";"), "K <= 4294967296");
}

TEST(Descriptors, BlackwellsRestOnTheManual) {
  const std::string text =
      "tensor_map.m = { dtype = 'f16', dims = [64], box = [64], swizzle = '128B_atom_32B' }";
  EXPECT_EQ(Summary(text), "refuted unsupported-arch");
  const Report report = Verified("arch = 'sm_100a'\n" + text);
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_EQ(report.evidence, Evidence::kManual);
}

TEST(Transfers, EveryStageAndEveryTile) {
  const std::string text = Example("tma_pipeline");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_TRUE(WitnessOf(FindingFor(Verified(Changed(text, "8192 * s", "8256 * s")),
                                   Rule::kTmaSharedAddress),
                        "s") == 1);
  EXPECT_TRUE(
      WitnessOf(FindingFor(Verified(Changed(text, "64 * k", "60 * k")), Rule::kTmaCoordinate),
                "k") == 1);
  EXPECT_THAT(Summary(Changed(text, "0..2", "0..3")), HasSubstr("out-of-bounds"));
  EXPECT_EQ(Summary(Changed(text, "  { expect_tx = 8192 },\n", "")), "refuted missing-barrier");
  EXPECT_EQ(Summary(Changed(text, "  { barrier = true },\n", "")), "refuted missing-barrier");
  const Report ragged = Verified(
      Changed(Changed(text, "N = \"?{div=8}\"", "N = \"?\""), "(M,N):(N,1)", "(M,N):(8*N,1)"));
  EXPECT_EQ(Join(FindingFor(ragged, Rule::kTmaStoreOverrun).conditions, ";"), "N % 8 == 0");
}

TEST(Transfers, TooManyTilesToTryAreStillDecided) {
  const std::string text = LargeCopyDocument(LargeCopy::kTma, 8192, 16384);
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "bulk_copy = 16384", "bulk_copy = 16368")),
            "refuted not-covered");
}

TEST(Transfers, ASymbolMayBeCalledStage) {
  const std::string text =
      "symbols.stage = '?'\nassume = ['stage <= 3']\ntensor_map.m = { dtype = 'f16', dims = [64], "
      "box = [32] }\n"
      "step = [{ tma_load = 'm', coords = [0], smem = '64 * (stage - 1)' }]";
  EXPECT_TRUE(WitnessOf(FindingFor(Verified(text), Rule::kTmaSharedAddress), "stage") == 2);
  EXPECT_EQ(Atomcheck({"sim", Scratch("t.toml", text), "--set", "stage=3"}).status, 0);
}

TEST(Transfers, ANarrowSwizzledBoxOutgrowsItsBuffer) {
  const std::string text = R"toml(type = "f16"
global.A = "(8,32):(32,1)"
shared.s = { layout = "Sw<3,3,3> o (8,32):(32,1)", align = 1024 }
tensor_map.m = { tensor = "A", tile = [8, 32], swizzle = "128B" }
step = [{ tma_load = "m", at = [0, 0], to = "s" }])toml";
  EXPECT_EQ(Summary(text), "refuted out-of-bounds tma-unwise");
  EXPECT_EQ(Summary(Changed(text, "o (8,32):(32,1)", "o (8,32):(64,1)")), "proved tma-unwise");
}

TEST(Transfers, LoadsInFlightMustNotOverlap) {
  const std::string text =
      R"toml(tensor_map.m = { dtype = "f16", dims = [16, 16], strides = [32], box = [16, 8], swizzle = "128B" }
step = [{ tma_load = "m", coords = [0, 0], smem = 0 }, { tma_load = "m", coords = [0, 8], smem = 256 }])toml";
  EXPECT_EQ(Summary(text), "refuted tma-unwise write-race");
  EXPECT_EQ(Summary(Changed(text, "256", "1024")), "proved tma-unwise");
}

TEST(Transfers, EachCtaNeedsTheWholeMulticastTile) {
  const std::string text = Example("tma_multicast");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "cta = 1, multicast = 0b11", "cta = 1, multicast = 0b10")),
            "refuted expect-tx not-covered");
}

TEST(Transfers, Im2colPadsWithZeros) {
  const std::string text =
      Changed(Changed(Example("tma_im2col"), "im2col_offsets = [1, 1]", "im2col_offsets = [0, 1]"),
              "align = 1024", "address = 0");
  EXPECT_EQ(Summary(text), "proved");
  const std::string global = Ramp(16384);
  const Ran ran = Atomcheck({"sim", Scratch("t.toml", text), "--load",
                             "global=" + Scratch("g", global), "--save", "sA=-"});
  // Each image row starts with its left neighbour, which is padding.
  EXPECT_TRUE(ran.out.substr(0, 1152) ==
              std::string(128, '\0') + global.substr(0, 896) + std::string(128, '\0'));
  EXPECT_EQ(Summary(Changed(text, "[0, -1, -1, 0]", "[0, -2, -1, 0]")), "refuted tma-coordinate");
}

TEST(Transfers, GatherAndScatterTakeFourRows) {
  const std::string map =
      "tensor_map.m = { dtype = 'u8', dims = [32, 8], strides = [32], box = [16, 1] }\n";
  const std::string gather = map +
                             "step = [{ tma_load = 'm', coords = [16], rows = [5, 0, 9, 2], smem = "
                             "0 }, { expect_tx = 64 }]";
  EXPECT_EQ(Summary(gather), "proved");
  EXPECT_EQ(Verified(gather).evidence, Evidence::kManual);
  EXPECT_EQ(Summary("arch = 'sm_90'\n" + gather), "refuted unsupported-arch");
  const std::string data = Ramp(256);
  EXPECT_TRUE(SharedAfter(gather, "global=" + Scratch("g", data)) ==
              data.substr(176, 16) + data.substr(16, 16) + std::string(16, '\0') +
                  data.substr(80, 16));
  const std::string scatter =
      map + "step = [{ tma_store = 'm', coords = [0], rows = [3, 2, 1, 0], smem = 0 }]";
  EXPECT_TRUE(Atomcheck({"sim", Scratch("t.toml", scatter), "--load",
                         "shared=" + Scratch("s", data), "--save", "global=-"})
                  .out.substr(0, 16) == data.substr(48, 16));
}

TEST(Transfers, PaddedTypesLeaveGaps) {
  const std::string text = R"toml(type = "e2m1"
global.A = "(4,128):(128,1)"
shared.s = "(4,(16,8)):(256,(1,32))"
tensor_map.m = { tensor = "A", tile = [4, 128], dtype = "16U4_ALIGN16B" }
step = [{ tma_load = "m", at = [0, 0], to = "s" }, { expect_tx = 256 }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "(4,(16,8)):(256,(1,32))", "(4,128):(256,1)")),
            "refuted out-of-bounds");
}

TEST(Transfers, BulkCopiesAreHeldToTheirLayouts) {
  const std::string text = R"toml(type = "f32"
global.A = "(64,32):(32,1)"
shared.s = "(8,32):(32,1)"
step = [{ bulk_copy = 1024, from = "A", at = [8, 0], to = "s" }, { expect_tx = 1024 }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "(64,32):(32,1)", "(64,32):(36,1)")), "refuted wrong-element");
  EXPECT_EQ(Summary(Changed(text, "1024", "512")), "refuted not-covered");
}

TEST(Transfers, RandomOnesAreDecidedAsTheSimulatorRunsThem) {
  for (int64_t i = 0; i < Setting("ATOMCHECK_PROGRAMS", 200); ++i) {
    const std::string text =
        WithWait(DrawCase(i % 2 ? RandomKind::kTransfers : RandomKind::kFaults, 1, i).text);
    const Report report = Verified("allow = ['tma-store-overrun']\n" + text);
    EXPECT_EQ(report.verdict, FindFaults(Place(ReadDocument(text), {})).empty() ? Verdict::kProved
                                                                                : Verdict::kRefuted)
        << text;
  }
}

TEST(Arithmetic, RoundsAndReducesToTheBit) {
  EXPECT_EQ(RoundToTf32(0x3F801000), 0x3F800000);
  EXPECT_EQ(RoundToTf32(0x3F803000), 0x3F804000);
  EXPECT_EQ(RoundToTf32(0xFF800001), 0x7FFFE000);
  EXPECT_EQ(Reduce(Reduction::kAdd, NumberFormat::kF16, 16, 0x3C00, 0x1000), 0x3C00);
  EXPECT_EQ(Reduce(Reduction::kAdd, NumberFormat::kF32Ftz, 32, 1, 1), 0);
  EXPECT_EQ(Reduce(Reduction::kMin, NumberFormat::kBf16, 16, 0x7FC0, 0x3F80), 0x3F80);
  EXPECT_EQ(Reduce(Reduction::kMin, NumberFormat::kSigned, 32, 0xFFFFFFFF, 1), 0xFFFFFFFF);
  EXPECT_EQ(Reduce(Reduction::kDec, NumberFormat::kUnsigned, 32, 0, 7), 7);
}

}  // namespace
}  // namespace atomcheck
