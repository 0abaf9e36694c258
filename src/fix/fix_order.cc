// Fixes for what goes wrong between steps: waits and barriers.
#include "src/fix/proposals.h"

namespace atomcheck {
namespace {

int64_t UnawaitedBytes(const Program& program, size_t before) {
  int64_t bytes = 0;
  for (size_t i = 0; i < before; ++i) {
    const Step& step = program.steps[i];
    bytes = std::holds_alternative<WaitIssue>(step.issue) ? 0 : bytes + step.tx_bytes;
  }
  return bytes;
}

}  // namespace

void ProposeForOrder(const Version& faulty, const Finding& finding, Proposals& out) {
  const std::optional<size_t> index = finding.subject.step();
  if (!index) return;
  const StepId id = faulty.step_ids[*index];
  if (std::holds_alternative<WaitStep>(faulty.document.steps[*index].action)) {
    const int64_t bytes = faulty.program.steps[*index].tx_bytes;
    return out.Add(Cat("expect ", bytes, " bytes"),
                   [=](Draft& draft) { draft.action<WaitStep>(id).expected_bytes = bytes; });
  }
  if (finding.rule != Rule::kMissingBarrier) return;
  if (const int64_t bytes = UnawaitedBytes(faulty.program, *index); bytes > 0) {
    out.Add(Cat("wait for ", bytes, " bytes before ", id),
            [=](Draft& draft) { draft.InsertBefore(id, {.action = WaitStep{bytes}}); });
  }
  out.Add(Cat("add a barrier before ", id),
          [=](Draft& draft) { draft.InsertBefore(id, {.action = BarrierStep{}}); });
}

}  // namespace atomcheck
