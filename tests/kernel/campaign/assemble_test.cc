// The drawn kernels and the traps are real PTX.
#include <gtest/gtest.h>

#include "src/base/process.h"
#include "tests/kernel/campaign/draw.h"
#include "tests/kernel/campaign/print.h"
#include "tests/kernel/campaign/traps.h"
#include "tests/support/commands.h"

namespace atomcheck::drawn {
namespace {

void ExpectAssembled(const std::string& ptx, std::string_view target) {
  const std::string ptxas = std::filesystem::canonical(EnvironmentVariable("PTXAS"));
  const ProcessResult result = RunProcess({ptxas, "-O0", "-arch", std::string(target), "-o",
                                           Scratch("drawn.o"), Scratch("drawn.ptx", ptx)},
                                          ".", std::chrono::seconds(300));
  EXPECT_TRUE(result.succeeded) << result.output << ptx;
}

TEST(Ptxas, TakesDrawnKernels) {
  for (int64_t i = 0; i < Setting("ATOMCHECK_CASES", 20); ++i) {
    const DrawnKernel kernel = DrawCase(Setting("ATOMCHECK_SEED", 1), i).kernel;
    ExpectAssembled(PtxOf(kernel), TargetOf(kernel));
  }
}

TEST(Ptxas, TakesTraps) {
  for (const Trap& trap : AllTraps())
    ExpectAssembled(PtxOf(trap.launch, trap.wrong, Numbering::kForwards), trap.launch.target);
}

}  // namespace
}  // namespace atomcheck::drawn
