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

TEST(Device, RunsTheExamples) {
  std::vector<std::string> arguments = {"gpu"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator("examples")) {
    if (entry.path().extension() == ".toml") arguments.push_back(entry.path());
  }
  ExpectAgreement(arguments);
}

TEST(Device, RunsRandomDescriptorsAndTransfers) { ExpectAgreement({"gpu", "--random", "4000"}); }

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
