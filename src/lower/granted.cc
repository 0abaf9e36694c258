// What a document cannot say, and a proof of it therefore takes for granted.
#include <algorithm>

#include "src/lower/context.h"

namespace atomcheck {
namespace {

void StateWaits(const Context& context, const std::vector<Use>& uses, Program& program) {
  for (const Use& use : uses) {
    const Completion completion = use.access.actor.completion;
    if (IsAwaitedByItsThread(completion))
      program.Assume(Cat("a thread waits (", completion,
                         ") before its next step of another kind, and at the end"));
  }
  if (!context.awaited.empty())
    program.Assume(
        "mbarriers are set up beforehand, and all threads of a CTA take part in its waits");
  for (int64_t cta = 0; cta < program.cluster_ctas; ++cta) {
    if (!context.timeline.Outstanding(cta).empty())
      program.Assume("the kernel waits later for the loads that no expect_tx takes");
  }
}

void StateFences(const std::vector<Use>& uses, Program& program) {
  for (const Use& use : uses) {
    if (use.access.actor.proxy == Proxy::kAsync)
      program.Assume(
          "fence.proxy.async stands between ordinary and asynchronous accesses to the same bytes");
    if (use.access.space == Space::kTensorMemory)
      program.Assume("tcgen05.fence stands on both sides of each barrier");
  }
}

void StateRegions(const std::vector<Use>& uses, Program& program) {
  const auto is_kept_apart = [&](const Use& write) {
    return write.access.writes() && std::ranges::any_of(uses, [&](const Use& other) {
             return other.region.space == write.region.space &&
                    other.region.anchor != write.region.anchor;
           });
  };
  if (std::ranges::any_of(uses, is_kept_apart))
    program.Assume("what has no `address` overlaps nothing that is in use with it");
}

// Storing what lies there is an error, but a document does not show what else the kernel does with
// it.
void StateEdges(const Context& context, const std::vector<Use>& uses, Program& program) {
  for (const Use& write : uses) {
    const auto* copy = std::get_if<CopyStep>(&context.document.steps[write.step()].action);
    if (!copy || !copy->predicated || !write.access.writes() || !write.fill ||
        write.fill->FillsEdges())
      continue;
    const Tensor& source = *write.transfer->from.view.tensor;
    if (source.space == Space::kGlobal && write.access.space != Space::kGlobal)
      program.Assume(Cat("beyond the edge of ", source.name, ", ", write.fill->tensor().name,
                         " keeps what it already held, which the kernel must clear or ignore"));
  }
}

}  // namespace

void StateWhatIsGranted(Context& context, const std::vector<Use>& uses) {
  if (uses.empty()) return;
  StateEdges(context, uses, context.program);
  StateRegions(uses, context.program);
  StateWaits(context, uses, context.program);
  StateFences(uses, context.program);
  context.program.Assume("the kernel's own index arithmetic does not overflow");
}

}  // namespace atomcheck
