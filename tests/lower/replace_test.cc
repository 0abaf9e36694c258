// tensormap.replace, and bulk stores with a mask.
#include "tests/support/commands.h"
#include "tests/support/small_steps.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

constexpr const char* kMap = "tensor_map.m = { tensor = 'A', tile = [2, 64] }";
constexpr const char* kBoxLoad = "tma_load = 'm', at = [0, 0], to = 's'";
constexpr const char* kBoxStore = "tma_store = 'm', at = [0, 0], from = 's'";

std::string Replace(const std::string& fields) { return "tensormap_replace = 'm', " + fields; }

std::string WithMap(const std::vector<std::string>& steps) {
  return Summary(DocumentOf(kMap, steps));
}

std::string InDriverTerms(const std::vector<std::string>& steps) {
  return Cat("symbols = { p = '?{div=256}', q = '?{div=256}' }\n",
             "tensor_map.m = { dtype = 'u8', address = 'p', dims = [64, 4], strides = [64], ",
             "box = [64, 4] }\nstep = [{ ", Join(steps, " }, { "), " }]");
}

TEST(Replace, HoldsTheResultToTheDriversRules) {
  const std::string grouped = Example("tma_grouped");
  EXPECT_EQ(Summary(grouped), "proved");
  const Report report = Verified(Changed(grouped, "K = \"?{div=8}\"", "K = \"?\""), true);
  EXPECT_EQ(FindingFor(report, Rule::kTmaStride).subject, Subject::OfStep(1));
  EXPECT_EQ(Summary("arch = 'sm_90'\n" + grouped), "refuted unsupported-arch");
}

TEST(Replace, ChangesWhatLaterTransfersDo) {
  EXPECT_EQ(WithMap({Replace("tensor = 'X'"), kBoxLoad, kWaitStep}), "proved");
  EXPECT_EQ(WithMap({Replace("tile = [1, 64]"), kBoxLoad, kWaitStep}),
            "refuted expect-tx not-covered");
  EXPECT_EQ(WithMap({kBoxLoad, Replace("tile = [1, 64]"), kWaitStep}), "proved");
  const std::string fill = CopyOf("r", "B");
  EXPECT_EQ(WithMap({fill, Replace("tensor = 'X'"), kBoxStore}), "proved");
  EXPECT_EQ(WithMap({fill, Replace("tensor = 'B'"), kBoxStore}), "refuted missing-barrier");
}

TEST(Replace, MayPassThroughAMapThatIsNotUsed) {
  const std::string swizzle = Replace("swizzle = '32B'"), narrow = Replace("box = [32, 4]");
  const std::string load = "tma_load = 'm', coords = [0, 0], smem = 0";
  EXPECT_EQ(Summary(InDriverTerms({swizzle, narrow, load})), "proved");
  EXPECT_EQ(Summary(InDriverTerms({swizzle, load, narrow})), "refuted tma-swizzle-span");
  EXPECT_EQ(Summary(InDriverTerms({swizzle})), "refuted tma-swizzle-span");
}

TEST(Replace, OfAnAddressMovesTheMapsRegion) {
  const auto stores_at = [](const char* address) {
    const std::string store = "tma_store = 'm', coords = [0, 0], smem = 0";
    return Summary(
        "cluster = 2\n" +
        InDriverTerms({store, Replace(Cat("address = '", address, '\'')), store + ", cta = 1"}));
  };
  EXPECT_EQ(stores_at("q"), "proved");
  EXPECT_EQ(stores_at("p + 256"), "proved");
  EXPECT_EQ(stores_at("p + 128"), "refuted write-race");
}

TEST(Replace, IsOnlyForFieldsOfATiledMap) {
  EXPECT_EQ(Summary(Example("tma_im2col") + "[[step]]\ntensormap_replace = 'input'\naddress = 256"),
            "refuted tma-mode");
  const auto error = [](const std::string& step) {
    return Atomcheck({"verify", Scratch("replace.toml", InDriverTerms({step}))}).err;
  };
  EXPECT_THAT(error("tensormap_replace = 'm'"), HasSubstr("give the fields"));
  EXPECT_THAT(error(Replace("dims = [64]")), HasSubstr("needs 0 entries"));
}

TEST(ByteMask, StoresOnlyItsBytes) {
  const auto masked = [](int mask) { return BulkOf("s", "B", Cat("byte_mask = ", mask)); };
  EXPECT_EQ(Summary(DocumentOf("", {masked(0xFFFF)})), "proved");
  EXPECT_EQ(Summary(DocumentOf("", {masked(0x00FF), masked(0xFF00)})), "proved");
  EXPECT_EQ(Summary(DocumentOf("", {masked(0x00FF)})), "refuted not-covered");
  EXPECT_EQ(Summary(DocumentOf("", {masked(0xFFFE)})), "refuted not-covered");
  EXPECT_EQ(Summary(DocumentOf("arch = 'sm_90'", {masked(0xFFFF)})), "refuted unsupported-arch");
  const auto both = [](int mask) {
    return Summary(
        Cat("step = [{ bulk_copy = 32, from = 'shared', to = 'global', byte_mask = 1 },",
            "{ bulk_copy = 32, from = 'shared', to = 'global', to_offset = 16, byte_mask = ", mask,
            " }]"));
  };
  EXPECT_EQ(both(0xFFFE), "proved");
  EXPECT_EQ(both(0x0001), "refuted write-race");
}

}  // namespace
}  // namespace atomcheck
