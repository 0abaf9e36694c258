// Every kernel that the harness generates must get through ptxas.
#include <set>

#include "src/check/probes.h"
#include "src/check/trial.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

void ExpectAssembles(const std::string& text, const Settings& settings, std::string target) {
  static std::set<std::string> seen;
  const Program program = Place(ReadConcrete(text, "", settings), settings);
  if (target.empty())
    target = program.architecture->name == "sm_90" ? "sm_90a" : program.architecture->name;
  const std::string ptx = PrepareLaunch(program, target).ptx;
  if (!seen.insert(ptx).second) return;
  const std::string command = Cat("\"$PTXAS\" -O0 -arch ", target, " -o '", Scratch("kernel.cubin"),
                                  "' '", Scratch("kernel.ptx", ptx), '\'');
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are the test's own.
  EXPECT_EQ(std::system(command.c_str()), 0) << text;
}

TEST(Assemble, EachEntryForItsLeastArchitecture) {
  for (const InstructionPtr& instruction : AllInstructions()) {
    ExpectAssembles(ProbeDocument(*instruction), {}, instruction->architectures[0]->name);
  }
}

TEST(Assemble, EachRecordedKernel) {
  for (const char* name : {"examples", "random"}) {
    for (const Recording& recording :
         ParseRecordings(Contents(Cat("gpu_validation/recordings/", name, ".jsonl")))) {
      if (recording.launch_hash.empty()) continue;
      ExpectAssembles(recording.document, {recording.settings.begin(), recording.settings.end()},
                      "");
    }
  }
}

TEST(Assemble, BlackwellsTransfers) {
  ExpectAssembles(R"toml(cluster = 2
tensor_map.m = { dtype = "u8", dims = [32, 8], strides = [32], box = [16, 1] }
step = [
  { tma_load = "m", coords = [0], rows = [5, 0, 9, 2], smem = 0 },
  { tma_load = "m", coords = [0, 0], smem = 128, cta = 1, cta_group = 2 },
  { tma_store = "m", coords = [0], rows = [3, 2, 1, 0], smem = 0 },
])toml",
                  {}, "");
}

}  // namespace
}  // namespace atomcheck
