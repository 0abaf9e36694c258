#include "tests/kernel/campaign/verdict.h"

#include <bit>
#include <stdexcept>

#include "src/catalogue/tables.h"
#include "src/kernel/launch.h"

namespace atomcheck::drawn {

Verdict RunOnce(const std::string& ptx, const TestLaunch& shape) {
  const PtxModule module = ReadPtx(ptx);
  KernelLaunch launch{.module = &module,
                      .entry = &FindEntry(module, ""),
                      .architecture = &FindArchitecture(shape.target),
                      .grid = {shape.blocks, 1, 1},
                      .block = {32 * shape.block_warps, 1, 1},
                      .cluster = {shape.cluster_blocks, 1, 1}};
  launch.buffers = {{"data", UsualBufferAddress(0), shape.data_bytes, InitialData::kAny},
                    {"flags", UsualBufferAddress(1), shape.flag_bytes, InitialData::kGiven}};
  for (const GlobalBuffer& buffer : launch.buffers) {
    const auto bytes = std::bit_cast<std::array<char, 8>>(buffer.address);
    launch.arguments.emplace_back(bytes.begin(), bytes.end());
  }
  const KernelOutcome outcome = RunKernel(launch, {});
  Verdict run{.assumptions = Join(outcome.assumptions, "\n")};
  for (const KernelDoubt& doubt : outcome.doubts) {
    run.answer = Answer::kUndecided;
    run.reasons += doubt.reason + '\n';
  }
  for (const KernelFinding& finding : outcome.findings) {
    run.has_warning = run.has_warning || finding.severity == Severity::kWarning;
    if (finding.severity != Severity::kError) continue;
    run.answer = Answer::kRefuted;
    run.rule = run.rule.value_or(finding.rule);
    run.reasons += Cat(finding.rule, ": ", finding.message, '\n');
  }
  if (!outcome.is_finished && run.answer == Answer::kProved)
    throw std::logic_error("the run stopped and gave no reason:\n" + ptx);
  return run;
}

}  // namespace atomcheck::drawn
