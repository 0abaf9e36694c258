#include "src/origin/history.h"

#include <algorithm>
#include <map>

#include "src/origin/derivation.h"

namespace atomcheck {
namespace {

// So that the counts of all steps together still fit.
constexpr int64_t kMostTimes = int64_t{1} << 36;

uint64_t HashOfStep(const HistoryStep& step) {
  uint64_t hash = MixHash(step.detail, uint64_t{step.first} << 32 | step.second);
  hash = MixHash(hash, uint64_t{step.count} << 32 | step.operation);
  return MixHash(hash, uint64_t{step.subject} << 8 | static_cast<uint8_t>(step.type));
}

// The sums whose terms a step passes on.
template <typename Visit>
void ForEachPart(const HistoryStep& step, Visit visit) {
  if (step.kind != HistoryStep::Kind::kTerms) visit(step.first);
  if (step.kind == HistoryStep::Kind::kAddition) visit(step.second);
}

}  // namespace

std::vector<TermRun> MergeRuns(const std::vector<TermRun>& runs) {
  std::vector<TermRun> edges;
  for (const TermRun& run : runs) {
    edges.push_back({run.first, 0, run.times_added, run.times_subtracted});
    edges.push_back({run.first + run.count, 0, -run.times_added, -run.times_subtracted});
  }
  std::ranges::sort(edges, {}, &TermRun::first);
  std::vector<TermRun> merged;
  int64_t added = 0, subtracted = 0;
  for (size_t i = 0; i + 1 < edges.size(); ++i) {
    added += edges[i].times_added;
    subtracted += edges[i].times_subtracted;
    const int64_t count = edges[i + 1].first - edges[i].first;
    if (count == 0 || (added == 0 && subtracted == 0)) continue;
    const bool continues =
        !merged.empty() && merged.back().first + merged.back().count == edges[i].first &&
        merged.back().times_added == added && merged.back().times_subtracted == subtracted;
    if (!continues) merged.push_back({edges[i].first, 0, added, subtracted});
    merged.back().count += count;
  }
  return merged;
}

uint32_t& ValueHistory::SlotFor(const HistoryStep& step) {
  const size_t mask = table_.size() - 1;
  size_t at = HashOfStep(step) >> 32 & mask;
  while (table_[at] != kNoStep && steps_[table_[at]] != step) at = (at + 1) & mask;
  return table_[at];
}

uint32_t ValueHistory::Take(HistoryStep step, const PtxInstruction* place) {
  const HistoryStep &first = steps_[step.first], &second = steps_[step.second];
  step.is_sum = step.kind > HistoryStep::Kind::kChange || first.is_sum;
  if (step.kind == HistoryStep::Kind::kTerms || !step.is_sum) {
    step.is_negative = step.negates != (first.is_negative != second.is_negative);
  } else {
    step.is_negative = step.negates || first.is_negative || second.is_negative;
  }
  uint32_t& slot = SlotFor(step);
  if (slot != kNoStep || is_full()) return slot;
  const auto number = static_cast<uint32_t>(steps_.size());
  slot = number;
  steps_.push_back(step);
  places_.push_back(place);
  if (steps_.size() * 2 > table_.size()) {
    table_.assign(table_.size() * 2, kNoStep);
    for (uint32_t old = 1; old < steps_.size(); ++old) SlotFor(steps_[old]) = old;
  }
  return number;
}

std::vector<TermRun> ValueHistory::TermsOf(uint32_t sum) const {
  // A step's parts have lower numbers, so all its uses are counted before it is taken up.
  std::map<uint32_t, TermRun, std::greater<>> pending{{sum, {.times_added = 1}}};
  std::vector<TermRun> runs;
  while (!pending.empty()) {
    const HistoryStep& step = steps_[pending.begin()->first];
    TermRun uses = pending.begin()->second;
    pending.erase(pending.begin());
    const bool is_terms = step.kind == HistoryStep::Kind::kTerms;
    if (is_terms ? step.is_negative : step.negates)
      std::swap(uses.times_added, uses.times_subtracted);
    if (is_terms)
      runs.push_back(
          {static_cast<int64_t>(step.detail), step.count, uses.times_added, uses.times_subtracted});
    ForEachPart(step, [&](uint32_t part) {
      TermRun& total = pending[part];
      total.times_added = std::min(total.times_added + uses.times_added, kMostTimes);
      total.times_subtracted = std::min(total.times_subtracted + uses.times_subtracted, kMostTimes);
    });
  }
  return MergeRuns(runs);
}

uint32_t ValueHistory::FirstWithSurplus(uint32_t sum, int64_t term, int64_t times) const {
  std::vector<bool> is_ancestor;
  MarkAncestry(sum, is_ancestor);
  std::vector<int64_t> counts(sum + 1);
  for (uint32_t number = 1; number < sum; ++number) {
    const HistoryStep& step = steps_[number];
    if (!is_ancestor[number] || !step.is_sum || step.subject != steps_[sum].subject) continue;
    if (step.kind == HistoryStep::Kind::kTerms)
      counts[number] = term - step.detail < step.count ? 1 : 0;
    ForEachPart(step, [&](uint32_t part) { counts[number] += counts[part]; });
    if (counts[number] > times) return number;
  }
  return sum;
}

uint32_t ValueHistory::FirstThatNegates(uint32_t sum) const {
  std::vector<bool> is_ancestor;
  MarkAncestry(sum, is_ancestor);
  uint32_t number = 1;
  while (number < sum && !(is_ancestor[number] && steps_[number].negates)) ++number;
  return number;
}

void ValueHistory::MarkAncestry(uint32_t number, std::vector<bool>& is_marked) const {
  is_marked.resize(steps_.size());
  if (is_marked[number]) return;
  std::vector<uint32_t> pending{number};
  while (!pending.empty()) {
    const uint32_t next = pending.back();
    pending.pop_back();
    if (is_marked[next]) continue;
    is_marked[next] = true;
    pending.push_back(steps_[next].first);
    pending.push_back(steps_[next].second);
  }
}

}  // namespace atomcheck
