// Barriers, and waits with the loads that each takes.
#include <algorithm>
#include <numeric>

#include "src/lower/context.h"
#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostTxBytes = (1 << 20) - 1;

std::vector<int64_t> Waiters(const Context& context, const WaitStep& wait) {
  if (wait.cta) return {*wait.cta};
  std::vector<int64_t> ctas;
  for (int64_t cta = 0; cta < context.program.cluster_ctas; ++cta) {
    if (!context.timeline.Outstanding(cta).empty()) ctas.push_back(cta);
  }
  return ctas.empty() ? std::vector<int64_t>{0} : ctas;
}

bool WaitsAgain(const Context& context, int64_t cta) {
  const auto later = std::span(context.document.steps).subspan(context.step() + 1);
  return std::ranges::any_of(later, [&](const StepDecl& step) {
    const auto* wait = std::get_if<WaitStep>(&step.action);
    return wait && wait->cta.value_or(cta) == cta;
  });
}

// The oldest loads that make up the count. The last wait answers for all, as does one that fits
// none.
std::span<const Arrival> TakenBy(const Context& context, const WaitStep& wait, int64_t cta,
                                 const std::vector<Arrival>& outstanding) {
  const std::optional<size_t> count =
      context.timeline.OldestWith(cta, Assignment()(wait.expected_bytes));
  return std::span(outstanding)
      .first(count && WaitsAgain(context, cta) ? *count : outstanding.size());
}

// Returns the bytes that arrive.
int64_t RequireCount(const Expr& expected, std::span<const Arrival> taken, const std::string& where,
                     Location location, Part& part) {
  int64_t arriving = 0;
  std::vector<int64_t> each;
  for (const Arrival& arrival : taken) {
    arriving += arrival.bytes;
    each.push_back(arrival.bytes);
  }
  const std::string arrive = Cat(" bytes, but ", arriving, " arrive", where);
  constexpr size_t kMostListedLoads = 8;
  const std::string hint =
      each.size() < 2 || each.size() > kMostListedLoads
          ? ""
          : Cat("\nthe loads in flight bring ", Join(each, ", "),
                " bytes; a wait takes the oldest, and the last wait all that are left");
  ValueRequirement{Rule::kExpectTx,       location, expected <= arriving,
                   "the barrier awaits ", expected, arrive + ", so the wait never ends",
                   Consequence::kHang}
      .AddTo(part);
  ValueRequirement{Rule::kExpectTx,
                   location,
                   expected >= arriving,
                   "the barrier awaits ",
                   expected,
                   Cat(arrive, ", so the wait may end before the data is there, or never", hint),
                   Consequence::kWrongResult}
      .AddTo(part);
  return arriving;
}

}  // namespace

void LowerStep(Context& context, const StepDecl& decl, const BarrierStep& barrier, Step& step,
               Part& part) {
  if (barrier.scope == BarrierScope::kCluster && context.program.cluster_ctas == 1) {
    RequireArchitecture("a cluster barrier", EntryOf(Feature::kCluster).architectures,
                        decl.source.LocationOf("barrier"), context.program, part);
  }
  step.issue = BarrierIssue{barrier.scope};
  step.title = barrier.scope == BarrierScope::kBlock ? "barrier" : "cluster barrier";
  step.stays_on_chip = true;
  context.timeline.MeetAtBarrier(context.step(), barrier.scope);
}

void LowerStep(Context& context, const StepDecl& decl, const WaitStep& wait, Step& step,
               Part& part) {
  const Location location = decl.source.LocationOf("expect_tx");
  const Expr& expected = wait.expected_bytes;
  const WaitIssue issue{expected, Waiters(context, wait)};
  RequireAvailable(Feature::kExpectTx, location, context.program, part);
  ValueRequirement{
      Rule::kExpectTx,      location, IsBelow(expected, kMostTxBytes + 1),
      "expect_tx is ",      expected, Cat(", but an mbarrier counts from 0 to ", kMostTxBytes),
      Consequence::kRefusal}
      .AddTo(part);
  for (const int64_t cta : issue.ctas) {
    const std::deque<Arrival>& in_flight = context.timeline.Outstanding(cta);
    const std::vector<Arrival> outstanding(in_flight.begin(), in_flight.end());
    const std::span<const Arrival> taken = TakenBy(context, wait, cta, outstanding);
    const std::string where = context.program.cluster_ctas > 1 ? Cat(" at CTA ", cta) : "";
    step.tx_bytes = std::max(step.tx_bytes, RequireCount(expected, taken, where, location, part));
    for (const Arrival& arrival : taken)
      context.awaited.emplace_back(arrival.load.step, context.step());
    context.timeline.Await(context.step(), cta, taken.size());
  }
  step.title = "expect_tx";
  step.issue = issue;
}

void NumberMbarriers(const Context& context, std::vector<Step>& steps) {
  // A load and its wait share an mbarrier, which is known by the first of all steps that share it.
  std::vector<size_t> first(steps.size());
  std::iota(first.begin(), first.end(), 0);
  for (const auto& [load, wait] : context.awaited) {
    const auto [kept, replaced] = std::minmax({first[load], first[wait]});
    std::ranges::replace(first, replaced, kept);
  }
  std::vector<size_t> busy_until;  // By mbarrier, the last step that uses it.
  for (size_t i = 0; i < steps.size(); ++i) {
    const bool is_wait = std::holds_alternative<WaitIssue>(steps[i].issue);
    if (first[i] != i || (!is_wait && steps[i].tx_bytes == 0)) {
      steps[i].mbarrier = steps[first[i]].mbarrier;
      continue;
    }
    steps[i].mbarrier = std::ranges::find_if(busy_until, [&](size_t last) { return last < i; }) -
                        busy_until.begin();
    busy_until.resize(std::max<size_t>(busy_until.size(), steps[i].mbarrier + 1));
    busy_until[steps[i].mbarrier] = std::ranges::find_last(first, i).begin() - first.begin();
  }
}

}  // namespace atomcheck
