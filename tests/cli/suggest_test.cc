#include <nlohmann/json.hpp>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

nlohmann::json Suggested(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"suggest", "--format=json"});
  return nlohmann::json::parse(Atomcheck(arguments).out);
}

TEST(Suggest, RanksProvedLoadsAndGivesTheSwizzleForTheBest) {
  const nlohmann::json found = Suggested({"examples/which_load.toml"});
  EXPECT_EQ(found["ways"][0]["instruction"], "ldmatrix.sync.aligned.m8n8.x4.shared.b16");
  int64_t instructions = 0;
  for (const nlohmann::json& way : found["ways"]) {
    EXPECT_EQ(Verified(way["document"].get<std::string>()).verdict, Verdict::kProved);
    EXPECT_GE(way["instructions"], std::exchange(instructions, way["instructions"]));
  }
  EXPECT_EQ(Summary(found["swizzle"]["document"].get<std::string>()), "proved");
}

TEST(Suggest, FollowsTheLayoutsAndTheTarget) {
  if (Setting("ATOMCHECK_SANITIZED", 0) != 0) GTEST_SKIP() << "it verifies a hundred documents";
  const std::string turned =
      Scratch("turned.toml", Changed(Example("which_load"), "(64,1)", "(1,64)"));
  EXPECT_EQ(Suggested({turned})["ways"][0]["cute_atoms"][0], "SM75_U16x8_LDSM_T");
  const auto best_on = [](const char* architecture) {
    return Suggested({"--from=global:(128,64):(64,1)", "--to=shared:Sw<3,3,3> o (128,64):(64,1)",
                      "--type=f16", "--arch", architecture})["ways"][0]["instruction"];
  };
  EXPECT_EQ(best_on("sm_90"), "cp.async.bulk.tensor");
  EXPECT_EQ(best_on("sm_80"), "cp.async.ca.shared.global 16");
  EXPECT_EQ(best_on("sm_75"), "ld.global.v4.b32 + st.shared.v4.b32");
}

TEST(Suggest, NeedsAnOpenStep) {
  const Ran ran = Atomcheck({"suggest", "examples/gemm.toml"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, testing::HasSubstr("no `atom`"));
}

}  // namespace
}  // namespace atomcheck
