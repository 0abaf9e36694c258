// Documents that come from CUDA: those that `run --capture` writes, and those that name a .cu file.
#include <filesystem>

#include "src/base/process.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Capture, KeepsEachLaunchsVerdictAndResult) {
  const TemporaryFolder folder;
  const std::string printed =
      RunProcess(
          {"/bin/sh", "-c", R"(ATOMCHECK_CACHE=$0/cache src/cli/atomcheck run --capture "$0" "$1")",
           folder.path(), "tests/data/programs/captured.cu"},
          std::filesystem::current_path(), std::chrono::seconds(900))
          .output;
  ASSERT_THAT(printed, HasSubstr("3 kernels launched"));
  const auto launch = [&](int number) -> std::string {
    return folder.path() / Cat("launch_", number, ".toml");
  };
  EXPECT_EQ(Atomcheck({"verify", launch(1)}).status, 0);
  const std::array<float, 8> scaled = {0, 101, 102, 103, 104};
  EXPECT_EQ(Atomcheck({"sim", launch(1), "--save=allocation_2=-"}).out,
            std::string(reinterpret_cast<const char*>(scaled.data()), sizeof scaled));
  EXPECT_THAT(Contents(launch(1)), Not(HasSubstr("allocation_3")));
  EXPECT_THAT(Contents(launch(2)), HasSubstr("args = [\"map_1\"]"));
  EXPECT_EQ(Atomcheck({"verify", launch(2)}).status, 0);
  EXPECT_THAT(Atomcheck({"verify", launch(3)}).out, HasSubstr("error[uninitialized-read]"));

  const auto complaint = [&](std::string_view from, std::string_view to) {
    const std::string path = folder.path() / "changed.toml";
    std::filesystem::copy_file(Scratch("changed.toml", Changed(Contents(launch(1)), from, to)),
                               path, std::filesystem::copy_options::overwrite_existing);
    return Atomcheck({"verify", path}).err;
  };
  EXPECT_THAT(complaint(".bin", ".gone"), HasSubstr("cannot read"));
  EXPECT_THAT(complaint("variable = \"bias", "variable = \"b"), HasSubstr("no .global or .const"));
  EXPECT_THAT(complaint("[[0, 16]]", "[[16, 0]]"), HasSubstr("[first, end]"));
  EXPECT_THAT(complaint("\"32:1\"", "\"100000000000:1\""), HasSubstr("overlaps"));
}

TEST(CudaFile, IsCompiledWithItsLinesAndDefinitions) {
  setenv("ATOMCHECK_CACHE", (testing::TempDir() + "cache").c_str(), 1);
  Scratch("mended.cu", Changed(Contents("examples/kernels/transpose.cu"), "__syncthreads",
                               "WAIT __syncthreads"));
  const std::string document =
      Scratch("mended.toml",
              Changed(Contents("examples/kernels/transpose.toml"), "transpose.ptx", "mended.cu"));
  EXPECT_THAT(
      Atomcheck({"verify", "-DWAIT=", document}).out,
      AllOf(HasSubstr("error[data-race]"), HasSubstr("mended.cu:10: write __pipeline_wait")));
  EXPECT_EQ(Atomcheck({"verify", "-DWAIT=__pipeline_wait_prior(0);", document}).status, 0);
  EXPECT_THAT(Atomcheck({"sim", "-DWAIT=nothing;", document}).err, HasSubstr("mended.cu:10"));
}

}  // namespace
}  // namespace atomcheck
