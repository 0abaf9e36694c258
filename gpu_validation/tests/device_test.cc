// Needs a Hopper GPU, and fails without one.
#include <filesystem>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

void ExpectAgreement(const std::vector<std::string>& arguments) {
  const Ran ran = Atomcheck(arguments);
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST(Device, RunsTheCatalogue) { ExpectAgreement({"gpu"}); }

TEST(Device, RunsTheFragments) { ExpectAgreement({"gpu", "--mma", "--jobs", "8"}); }

TEST(Device, RoundsProducts) { ExpectAgreement({"gpu", "--rounding", "4", "--jobs", "8"}); }

TEST(Device, RunsTritonsKernels) {
  std::vector<std::string> arguments = {"gpu"};
  for (const auto& entry : std::filesystem::directory_iterator("tests/data/kernels")) {
    if (entry.path().extension() == ".toml" && !entry.path().string().contains("sm100"))
      arguments.push_back(entry.path());
  }
  ExpectAgreement(arguments);
}

TEST(Device, RunsTheExamples) {
  std::vector<std::string> arguments = {"gpu"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator("examples")) {
    const bool is_hoppers = entry.path().extension() == ".toml" &&
                            Verified(Contents(entry.path())).evidence != Evidence::kAssembled;
    if (is_hoppers) arguments.push_back(entry.path());
  }
  ExpectAgreement(arguments);
}

TEST(Device, RunsRandomDescriptorsAndTransfers) { ExpectAgreement({"gpu", "--random", "4000"}); }

TEST(Device, RunsRandomOperands) {
  ExpectAgreement({"gpu", "--random", "400", "--kind", "operands", "--jobs", "8"});
}

TEST(Device, InfersTheLayoutsOfOperations) {
  ExpectAgreement({"gpu", "examples/headers/stmatrix_traits.hpp"});
  ExpectAgreement({"gpu", "tests/data/own_operations.hpp", "--atom", "mine::Halves", "--atom",
                   "mine::Reversing"});
  const std::string path = Scratch(
      "cutlass.hpp",
      "#include <cute/atom/copy_traits_sm50.hpp>\n#include <cute/atom/copy_traits_sm75.hpp>");
  const Ran ran = Atomcheck(
      {"gpu", path, "--atom", "SM75_U32x1_MOVM_T", "--atom", "SM50_Shuffle_U32_2x2Trans_XOR4"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out, testing::HasSubstr("// ((4,8),(16,2)):((256,16),(1,128))"));
  EXPECT_THAT(ran.out, testing::HasSubstr("// ((4,2,4),(32,2)):((64,32,512),(1,256))"));
}

TEST(Device, NoticesAWrongDescription) {
  const Ran ran = Atomcheck({"gpu", Scratch("wrong.toml", R"toml([instruction.swap]
lanes = 32
from = { space = "registers", bits = 32 }
to = { space = "registers", bits = 32 }
comes_from = { lane = "lane ^ 2", element = "0" }
assembly = "shfl.sync.bfly.b32 %to0, %from0, 1, 31, -1;")toml")});
  EXPECT_EQ(ran.status, 1) << ran.out << ran.err;
}

}  // namespace
}  // namespace atomcheck
