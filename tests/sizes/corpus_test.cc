// Triton's kernels and the programs' kernels, for every size.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;

Json ReportOf(std::vector<std::string> arguments) {
  setenv("ATOMCHECK_CACHE", (testing::TempDir() + "cache").c_str(), 1);
  arguments.insert(arguments.begin(),
                   {"verify", "--format=json", "--time-limit=3600", "-Itests/data/programs"});
  return Json::parse(Atomcheck(arguments).out);
}

TEST(SizeCorpus, HasItsAnswers) {
  const std::string folder = "tests/data/kernels/every_size/";
  std::map<std::string, Json> reports;
  for (const Json& answer : Json::parse(Contents(folder + "index.json"))) {
    const std::string file = answer["file"];
    const Json& report = reports[file] = ReportOf({folder + file});
    EXPECT_EQ(report["verdict"], answer["verdicts"][0]) << file;
    if (answer["rules"].empty()) continue;
    EXPECT_EQ(report["findings"].at(0)["rule"], answer["rules"][0]) << file;
  }
  const auto least = [&](const std::string& file, const char* symbol) {
    return reports[file]["findings"].at(0)["witness"][symbol];
  };
  EXPECT_EQ(least("gather_overflows.toml", "P"), 22369623);
  EXPECT_EQ(least("matmul_k_cut_short.toml", "K"), 4112);
  EXPECT_EQ(least("transpose_grid_rounds_down.toml", "R"), 80);
}

TEST(SizeCorpus, ProvesOtherKernelsOfTriton) {
  int proved = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator("tests/data/kernels/every_size/right")) {
    if (entry.path().extension() != ".toml") continue;
    EXPECT_EQ(ReportOf({entry.path()})["verdict"], "proved") << entry.path();
    ++proved;
  }
  EXPECT_EQ(proved, 9);
}

TEST(SizeCorpus, ProvesTheProgramsKernels) {
  for (const char* name : {"ampere_gemm", "hopper_gemm", "page_offset_wraps"})
    EXPECT_EQ(ReportOf({Cat("tests/data/programs/every_size/", name, ".toml")})["verdict"],
              "proved")
        << name;
}

TEST(SizeCorpus, FindsTheLeastPoolThatWraps) {
  const Json finding =
      ReportOf({"-DBUG=1", "tests/data/programs/every_size/page_offset_wraps.toml"})["findings"].at(
          0);
  EXPECT_EQ(finding["rule"], "overflow");
  EXPECT_EQ(finding["witness"]["pages"], 262145);
  EXPECT_THAT(finding.dump(), testing::HasSubstr("pages <= 262144"));
}

}  // namespace
}  // namespace atomcheck
