
#include "src/catalogue/tables.h"
#include "src/generate/probes.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

// Skips, with the reason, where the device is not one that has these instructions.
void ExpectAgreement(const std::vector<std::string>& files) {
  const Ran first = Atomcheck({"gpu", files.at(0)});
  if (first.status == 3) {
    ASSERT_THAT(first.out, testing::HasSubstr("needs sm_100"));
    GTEST_SKIP() << "needs sm_100a: " << first.out;
  }
  std::vector<std::string> arguments = files;
  arguments.insert(arguments.begin(), "gpu");
  const Ran ran = Atomcheck(arguments);
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

std::vector<std::string> Probes(std::string_view word) {
  std::vector<std::string> files;
  for (const InstructionPtr& instruction : AllInstructions()) {
    if (instruction->architectures[0]->generation != FindArchitecture("sm_100a").generation ||
        !instruction->name.contains(word))
      continue;
    files.push_back(Scratch(instruction->name + ".toml", ProbeDocument(*instruction)));
  }
  return files;
}

TEST(Blackwell, RunsItsMatrixInstructions) { ExpectAgreement(Probes("matrix")); }
TEST(Blackwell, RunsItsWideAccesses) { ExpectAgreement(Probes(".v8.")); }
TEST(Blackwell, ClearsSharedMemory) { ExpectAgreement(Probes("st.bulk")); }
TEST(Blackwell, RunsTensorMemory) { ExpectAgreement(Probes("tcgen05")); }
TEST(Blackwell, RunsTheExampleAndTheWrappers) {
  ExpectAgreement({"examples/tmem_epilogue.toml", "SM100_U8x8_LDSM_T", "SM100_U8x16_LDSM_T"});
}

}  // namespace
}  // namespace atomcheck
