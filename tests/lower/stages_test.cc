// Batches against stages. Each right document stands beside the wrong ones nearest to it.
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

const std::string kTiled = R"toml(type = "f16"
symbols = { L = "?", s = "0..2" }
global.A = "(32,16,L):(16,1,512)"
shared.sA = "(16,16,3):(16,1,256)"
step = [{ from = "A", to = "sA", stage = "s", atom = "UniversalCopy<uint128_t>", threads = "(16,2):(2,1)", values = "(1,8)" }]
)toml";

const std::string kTma = R"toml(type = "f16"
symbols = { l = "0..7", s = "0..2" }
global.A = "(32,16,8):(16,1,512)"
shared.sA = "(16,16,3):(16,1,256)"
tensor_map.a = { tensor = "A", tile = [16, 16, 1] }
step = [{ tma_load = "a", at = [16, 0, "l"], to = "sA", offset = "512 * s" }, { expect_tx = 512 }]
)toml";

bool PairsBatches(const std::string& text) {
  const Report report = Verified(text);
  EXPECT_EQ(Summary(report), "proved") << text;
  return !Join(report.assumptions, "\n").contains("not paired");
}

TEST(Stages, AreNotPairedWithABatch) {
  const std::string every_stage = Changed(kTiled, "stage = \"s\", ", "");
  for (const std::string& text : {kTiled, every_stage}) {
    EXPECT_FALSE(PairsBatches(text));
    EXPECT_FALSE(PairsBatches(Changed(text, "from = \"A\", to = \"sA\"", "from = 'sA', to = 'A'")));
    EXPECT_FALSE(
        PairsBatches(Changed(text, "(32,16,L):(16,1,512)", "(32,16,2,L):(16,1,512,1024)")));
    EXPECT_THAT(Summary(Changed(text, "(16,1,256)", "(16,1,260)")), HasSubstr("misaligned"));
    EXPECT_THAT(Summary(Changed(text, "(16,1,512)", "(16,1,516)")), HasSubstr("misaligned"));
    EXPECT_EQ(Summary(Changed(text, "(32,16,L)", "(24,16,L)")), "refuted out-of-bounds");
  }
  EXPECT_FALSE(PairsBatches(Changed(kTiled, "L = \"?\"", "L = 6")));
  EXPECT_EQ(Summary(Changed(kTiled, "0..2", "0..3")), "refuted out-of-bounds");
}

TEST(Stages, LeaveATileOfThreeModesAlone) {
  const std::string text = Changed(kTiled, "stage = \"s\", ", "");
  EXPECT_TRUE(PairsBatches(Changed(text, "L = \"?\"", "L = 6")));
  EXPECT_TRUE(PairsBatches(Changed(text, "L = \"?\"", "L = '?{div=3}'")));
  EXPECT_TRUE(PairsBatches(Changed(text, "values", "predicated = true, values")));
  EXPECT_EQ(Summary(Changed(text, "\"(1,8)\"", "'(1,8,3)'")), "refuted out-of-bounds");
  EXPECT_EQ(Summary(Changed(text, "values", "repeats = [1, 1, 3], values")),
            "refuted out-of-bounds");
}

TEST(Stages, OfARawStep) {
  const std::string text = R"toml(type = "f16"
symbols = { L = "?", s = "0..2" }
global.A = "(16,16,L):(16,1,256)"
shared.sA = "(16,16,3):(16,1,256)"
step = [{ from = "A", to = "sA", stage = "s", instruction = "cp.async.cg.shared.global 16", from_addresses = "16 * lane", to_addresses = "16 * lane" }])toml";
  EXPECT_FALSE(PairsBatches(text));
  EXPECT_THAT(Summary(Changed(text, "lane\" }", "(lane ^ 1)\" }")), HasSubstr("wrong-element"));
  EXPECT_EQ(Summary(Changed(text, "stage =", "active = 'lane < 16', stage =")),
            "refuted not-covered");
}

TEST(Stages, OfATensorCopy) {
  const auto with_batch = [](const char* layout, const char* tile, const char* at) {
    return Changed(Changed(Changed(kTma, "(32,16,8):(16,1,512)", layout), "16, 16, 1", tile),
                   "16, 0, \"l\"", at);
  };
  const std::string leading = with_batch("(8,32,16):(512,16,1)", "1, 16, 16", "'l', 16, 0");
  const std::string driver = Changed(
      Changed(kTma, "tensor = \"A\", tile =", "dims = [16, 32, 8], strides = [32, 1024], box ="),
      "at = [16, 0,", "coords = [0, 16,");
  const std::string store =
      Changed(Changed(Changed(kTma, "tma_load", "tma_store"), "to =", "from ="),
              ", { expect_tx = 512 }", "");
  for (const std::string& text :
       {kTma, leading, driver, store, with_batch("(32,8,16):(128,16,1)", "16, 1, 16", "16, 'l', 0"),
        with_batch("(2,32,8,16):(4096,128,16,1)", "1, 16, 1, 16", "1, 16, 'l', 0")}) {
    EXPECT_FALSE(PairsBatches(text));
    EXPECT_THAT(Summary(Changed(text, "512 * s", "256 * s")), HasSubstr("refuted")) << text;
    EXPECT_THAT(Summary(Changed(text, "0..2", "0..3")), HasSubstr("out-of-bounds")) << text;
    EXPECT_THAT(Summary(Changed(text, "(16,1,256)", "(32,1,512)")), HasSubstr("refuted")) << text;
  }
  // A shared tensor may keep the batch's mode.
  EXPECT_EQ(Summary(Changed(leading, "(16,16,3):(16,1,256)", "(1,16,16,3):(0,16,1,256)")),
            "proved");
  EXPECT_EQ(Summary(Changed(Changed(leading, "(16,16,3):(16,1,256)", "(1,16,16):(0,16,1)"),
                            "512 * s", "0")),
            "proved");
}

TEST(Stages, AreSlicesOfATileThatAnotherStepTakesWhole) {
  const std::string head = R"toml(type = "f16"
global = { A = "(16,16,2):(16,1,256)", C = "(16,16,2):(16,1,256)" }
shared.s = "(16,16,2):(16,1,256)"
tensor_map = { a = { tensor = "A", tile = [16, 16, 1] }, c = { tensor = "C", tile = [16, 16, 2] } }
)toml";
  for (const char* load : {"tma_load = 'a', offset", "bulk_copy = 512, from = 'A', to_offset"}) {
    for (const char* store : {"tma_store = 'c', at = [0, 0, 0]", "bulk_copy = 1024, to = 'C'",
                              "to = 'C', atom = 'DefaultCopy', threads = '(2,16):(16,1)'"}) {
      const std::string text = Cat(
          head, "step = [{ ", load, " = 0, at = [0, 0, 0], to = 's' }, { ", load,
          " = 512, at = [0, 0, 1], to = 's' }, { expect_tx = 1024 }, { from = 's', ", store, " }]");
      EXPECT_TRUE(PairsBatches(text));
      EXPECT_THAT(Summary(Changed(text, "[0, 0, 1]", "[0, 0, 0]")), HasSubstr("wrong-element"))
          << text;
    }
  }
}

TEST(Stages, OfABulkCopy) {
  const std::string text = R"toml(type = "f16"
symbols = { l = "0..4", s = "0..2" }
global.A = "(16,16,8):(16,1,256)"
shared.sA = "(16,16,3):(16,1,256)"
step = [{ bulk_copy = 512, from = "A", to = "sA", at = [0, 0, "l"], to_offset = "512 * s" }, { expect_tx = 512 }])toml";
  EXPECT_FALSE(PairsBatches(text));
  const std::string leading = Changed(Changed(text, "(16,16,8):(16,1,256)", "(8,16,16):(256,16,1)"),
                                      "0, 0, \"l\"", "'l', 0, 0");
  EXPECT_FALSE(PairsBatches(leading));
  EXPECT_THAT(Summary(Changed(leading, "(256,16,1)", "(512,32,1)")), HasSubstr("wrong-element"));
  EXPECT_EQ(Summary(ReplaceAll(text, "= 512", "= 256")), "refuted not-covered");
  EXPECT_THAT(Summary(Changed(text, "512 * s", "256 * s")), HasSubstr("refuted"));
  EXPECT_TRUE(PairsBatches(ReplaceAll(Changed(text, "512 * s", "0"), "= 512", "= 1536")));
}

TEST(Stages, OfAVector) {
  const std::string text = R"toml(type = "f32"
shared.s = "(32,2):(1,32)"
registers.r = "(32,1):(1,0)"
step = [{ from = "s", to = "r", stage = 1, atom = "UniversalCopy<float>" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "stage = 1", "stage = 2")), "refuted out-of-bounds");
  EXPECT_EQ(Summary(Changed(text, "stage = 1, ", "")), "refuted not-covered");
}

TEST(Stages, OfAVectorThatTheEngineLoads) {
  for (const char* load : {"bulk_copy = 256, from = 'A'", "tma_load = 'a'"}) {
    const std::string text = Cat(R"toml(type = "f32"
symbols = { l = "0..4", s = "0..2" }
global.A = "(128,8):(1,128)"
shared.v = "(64,3):(1,64)"
tensor_map.a = { tensor = "A", tile = [64, 1] }
step = [{ )toml",
                                 load, ", at = [0, 'l'], to = 'v', ", load[0] == 'b' ? "to_" : "",
                                 "offset = '256 * s' }, { expect_tx = 256 }]");
    EXPECT_FALSE(PairsBatches(text));
    EXPECT_EQ(Summary(Changed(text, "256 * s", "0")), "refuted not-covered");
    EXPECT_THAT(Summary(Changed(text, "256 * s", "128 * s")), HasSubstr("refuted"));
    EXPECT_THAT(Summary(Changed(text, "(64,3):(1,64)", "(128,3):(1,128)")), HasSubstr("refuted"));
  }
}

TEST(Stages, MustExistToBeNamed) {
  const std::string text = Changed(kTiled, "(16,16,3):(16,1,256)", "(16,16):(16,1)");
  EXPECT_THAT(Summary(text), HasSubstr("neither A nor sA has stages"));
  EXPECT_EQ(Summary(Changed(text, "stage = \"s\"", "stage = 0")), "proved");
  EXPECT_THAT(Summary("step = [{ instruction = 'ld.shared.b32', addresses = '0', stage = 1 }]"),
              HasSubstr("names no tensors"));
}

TEST(StrayBoxes, AreWarnedOfWhereTheExtentIsKnown) {
  EXPECT_EQ(Summary(Changed(kTma, "0..7", "0..8")), "proved tma-unwise");
  EXPECT_EQ(Summary(Changed(kTma, "[16, 0,", "[31, 0,")), "proved");
  EXPECT_EQ(Summary(Changed(kTma, "[16, 0,", "[-15, 0,")), "proved");
  EXPECT_EQ(Summary(Changed(kTma, "[16, 0,", "[-16, 0,")), "proved tma-unwise");
  const std::string any_size =
      R"toml(symbols = { N = "1..4096", K = "1..4096", n = "0..255", k = "0..255" }
tensor_map.b = { dtype = "f16", dims = ["K", "N"], strides = [8192], box = [16, 16] }
step = [{ tma_load = "b", coords = ["16 * k", "16 * n"], smem = 0 }, { expect_tx = 512 }])toml";
  const std::string tied = "assume = ['16 * k < K', '16 * n < N']\n" + any_size;
  EXPECT_EQ(Summary(any_size), "proved");
  EXPECT_EQ(Summary(tied), "proved");
  EXPECT_EQ(Summary(Changed(tied, "[\"K\", \"N\"]", "['N', 'K']")), "proved tma-unwise");
}

}  // namespace
}  // namespace atomcheck
