// Fixes for what goes wrong between steps: waits and barriers.
#include <algorithm>
#include <set>

#include "src/fix/proposals.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr size_t kMostCounts = 4;

bool IsWait(const StepDecl& step) { return std::holds_alternative<WaitStep>(step.action); }

// By CTA, the bytes on their way to its mbarriers when the step at `index` starts. A last wait
// takes all that is left, so the document is cut there and given one for each CTA.
std::vector<int64_t> BytesInFlight(const Version& faulty, size_t index) {
  Document cut = faulty.document;
  cut.steps.resize(index);
  cut.cluster_ctas = faulty.program.cluster_ctas;
  for (int64_t cta = 0; cta < cut.cluster_ctas; ++cta)
    cut.steps.push_back({.action = WaitStep{0, cta}});
  const Program program = Lower(cut);
  std::vector<int64_t> bytes;
  for (size_t i = index; i < program.steps.size(); ++i) bytes.push_back(program.steps[i].tx_bytes);
  return bytes;
}

// If nothing has read a tensor since it was written, ordering another write only settles which of
// the two is lost.
bool WritesOverUnread(const Document& document, size_t index) {
  const std::string& tensor = document.steps[index].to;
  for (size_t i = index; i-- > 0 && !tensor.empty();) {
    if (document.steps[i].from == tensor) return false;
    if (document.steps[i].to == tensor) return true;
  }
  return true;
}

class OrderRemedies {
 public:
  OrderRemedies(const Version& faulty, size_t index)
      : faulty_(faulty),
        index_(index),
        id_(faulty.step_ids[index]),
        in_flight_(BytesInFlight(faulty, index)) {}

  // For a wait whose count is wrong.
  void Counts(const WaitStep& wait, Proposals& out) const {
    const int64_t most = wait.cta ? in_flight_[*wait.cta] : std::ranges::max(in_flight_);
    for (const int64_t bytes : CountsUpTo(most)) {
      out.Add(Cat("in ", id_, ", expect ", bytes, " bytes"), [bytes, id = id_](Draft& draft) {
        draft.action<WaitStep>(id).expected_bytes = bytes;
      });
    }
    if (wait.cta || !DifferByCta()) return;
    out.Add(Cat("in ", id_, ", expect ", WordsFor(WaitsByCta())),
            [waits = WaitsByCta(), id = id_](Draft& draft) {
              draft.action<WaitStep>(id) = waits.back();
              for (size_t i = 0; i + 1 < waits.size(); ++i)
                draft.InsertBefore(id, {.action = waits[i]});
            });
  }

  // For a step that comes too soon after another. Those that hold back the least come first.
  Ladder Delays() const {
    Ladder ladder;
    const Changes waits = Waits();
    for (const Change& wait : waits) ladder.push_back({{wait}});
    ladder.push_back({{AddBarrier(BarrierScope::kBlock)}});
    if (faulty_.program.cluster_ctas == 1) return ladder;
    if (const std::optional<Change> widen = WidenLastBarrier()) ladder.push_back({{*widen}});
    ladder.push_back({{AddBarrier(BarrierScope::kCluster)}});
    // One CTA learns of another's loads only if that one waits, and then they meet.
    for (const Change& wait : waits) ladder.push_back({{wait, AddBarrier(BarrierScope::kCluster)}});
    return ladder;
  }

 private:
  // A wait takes the oldest loads, so these are `most` without the latest few. The least is first.
  std::set<int64_t> CountsUpTo(int64_t most) const {
    std::set<int64_t> counts;
    for (size_t i = index_; i-- > 0 && most > 0;) {
      counts.insert(most);
      if (!IsWait(faulty_.document.steps[i])) most -= faulty_.program.steps[i].tx_bytes;
    }
    // With many, the last is kept for a wait that takes them all.
    while (counts.size() > kMostCounts) counts.erase(std::prev(counts.end(), 2));
    return counts;
  }

  std::vector<WaitStep> WaitsByCta() const {
    std::vector<WaitStep> waits;
    for (int64_t cta = 0; cta < std::ssize(in_flight_); ++cta) {
      if (in_flight_[cta] > 0) waits.push_back({in_flight_[cta], cta});
    }
    return waits;
  }

  bool DifferByCta() const {
    const int64_t most = std::ranges::max(in_flight_);
    return std::ranges::any_of(in_flight_,
                               [&](int64_t bytes) { return bytes != 0 && bytes != most; });
  }

  static std::string WordsFor(const std::vector<WaitStep>& waits) {
    std::vector<std::string> words;
    words.reserve(waits.size());
    for (const WaitStep& wait : waits)
      words.push_back(
          Cat(wait.expected_bytes, " bytes", wait.cta ? Cat(" on CTA ", *wait.cta) : ""));
    return Join(words, " and ");
  }

  Change AddWaits(const std::vector<WaitStep>& waits) const {
    return {Cat("wait for ", WordsFor(waits), " before ", id_), [waits, id = id_](Draft& draft) {
              for (const WaitStep& wait : waits) draft.InsertBefore(id, {.action = wait});
            }};
  }

  Change MoveWaitsHere(const std::vector<StepId>& waits) const {
    return {Cat("move the ", waits.size() == 1 ? "wait" : "waits", " of ", Join(waits, " and "),
                " before ", id_),
            [waits, id = id_](Draft& draft) {
              for (const StepId wait : waits) draft.MoveBefore(id, wait);
            }};
  }

  // The author's own waits that come too late, and then new ones.
  Changes Waits() const {
    Changes waits;
    const int64_t most = std::ranges::max(in_flight_);
    if (most == 0) return waits;
    std::vector<StepId> late;
    for (size_t i = index_ + 1; i < faulty_.document.steps.size() && late.size() < kMostCounts;
         ++i) {
      // A wait beyond another load may be for that one.
      if (!IsWait(faulty_.document.steps[i]) && faulty_.program.steps[i].tx_bytes > 0) break;
      if (!IsWait(faulty_.document.steps[i])) continue;
      late.push_back(faulty_.step_ids[i]);
      if (faulty_.program.steps[index_].tx_bytes == 0) waits.push_back(MoveWaitsHere(late));
    }
    for (const int64_t bytes : CountsUpTo(most)) waits.push_back(AddWaits({{bytes}}));
    if (DifferByCta()) waits.push_back(AddWaits(WaitsByCta()));
    return waits;
  }

  Change AddBarrier(BarrierScope scope) const {
    return {
        Cat("add a ", scope == BarrierScope::kCluster ? "cluster " : "", "barrier before ", id_),
        [scope, id = id_](Draft& draft) {
          draft.InsertBefore(id, {.action = BarrierStep{scope}});
        }};
  }

  std::optional<Change> WidenLastBarrier() const {
    for (size_t i = index_; i-- > 0;) {
      const StepId id = faulty_.step_ids[i];
      if (id.added != 0 || !std::holds_alternative<BarrierStep>(faulty_.document.steps[i].action))
        continue;
      return Change{Cat("make ", id, " a cluster barrier"), [id](Draft& draft) {
                      draft.action<BarrierStep>(id).scope = BarrierScope::kCluster;
                    }};
    }
    return std::nullopt;
  }

  const Version& faulty_;
  size_t index_;
  StepId id_;
  std::vector<int64_t> in_flight_;
};

}  // namespace

void ProposeForOrder(const Version& faulty, const Finding& finding, Proposals& out) {
  const std::optional<size_t> index = finding.subject.step();
  if (!index) return;
  const auto* wait = std::get_if<WaitStep>(&faulty.document.steps[*index].action);
  if (wait && finding.rule == Rule::kExpectTx) OrderRemedies(faulty, *index).Counts(*wait, out);
  const bool is_early_reuse =
      finding.rule == Rule::kWriteRace && !WritesOverUnread(faulty.document, *index);
  if (finding.rule == Rule::kMissingBarrier || is_early_reuse)
    out.ladders.push_back(OrderRemedies(faulty, *index).Delays());
}

}  // namespace atomcheck
