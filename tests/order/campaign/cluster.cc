#include "tests/order/campaign/cluster.h"

#include <algorithm>

#include "src/expr/sweep.h"

namespace atomcheck::campaign {
namespace {

Completion CompletionOf(const Step& step) {
  if (const auto* issue = std::get_if<LaneIssue>(&step.issue))
    return issue->instruction->completion;
  if (!DeliveryOf(step)) return Completion::kAtOnce;
  return step.moves.at(0).to == Space::kGlobal ? Completion::kBulkGroup : Completion::kMbarrier;
}

}  // namespace

const Delivery* DeliveryOf(const Step& step) {
  if (const auto* issue = std::get_if<TensorIssue>(&step.issue)) return &issue->delivery;
  if (const auto* issue = std::get_if<BulkIssue>(&step.issue)) return &issue->delivery;
  return nullptr;
}

Cluster::Cluster(const Document& document, const Program& program, int64_t block,
                 int64_t agent_lanes)
    : program_(program),
      agent_lanes_(agent_lanes),
      agents_(program.cluster_ctas),
      events_(program.steps.size()),
      in_flight_(program.cluster_ctas),
      loads_(program.cluster_ctas),
      last_wait_(program.cluster_ctas) {
  for (std::vector<size_t>& agents : agents_) {
    for (int64_t thread = 0; thread < program.threads; thread += agent_lanes)
      agents.push_back(schedules_.NewAgent());
  }
  for (size_t i = 0; i < program.steps.size() && !miscounted_wait_; ++i) {
    const Step& step = program.steps[i];
    const Delivery* const delivery = DeliveryOf(step);
    const Completion completion = CompletionOf(step);
    if (!step.moves.empty()) Turn(delivery ? delivery->cta : 0, completion);
    if (!step.InBlock(program.PlaceOfBlock(block))) continue;
    if (delivery) {
      AddEngine(i, *delivery);
    } else if (const auto* barrier = std::get_if<BarrierIssue>(&step.issue)) {
      AddBarrier(barrier->scope);
    } else if (const auto* wait = std::get_if<WaitStep>(&document.steps[i].action)) {
      AddWait(i, *wait);
    } else {
      AddLanes(i, completion);
    }
  }
  for (size_t cta = 0; cta < loads_.size() && !miscounted_wait_; ++cta) {
    if (!loads_[cta].empty() && loads_[cta].front().step < last_wait_[cta])
      miscounted_wait_ = last_wait_[cta];
  }
}

Event Cluster::StartCopy(size_t starter, Amount signal) {
  const Amount started{schedules_.NewCounter(), 1};
  schedules_.Append(starter, {.adds = started});
  return schedules_.Append(schedules_.NewAgent(), {.needs = started, .adds = signal});
}

Event Cluster::StartOwnCopy(size_t starter) {
  Amount& group = own_copies_[starter];
  if (group.units++ == 0) group.counter = schedules_.NewCounter();
  return StartCopy(starter, {group.counter, 1});
}

void Cluster::Turn(int64_t cta, Completion next) {
  if (std::exchange(in_flight_[cta], next) == next) return;
  for (const size_t agent : agents_[cta]) {
    if (const auto group = own_copies_.extract(agent))
      schedules_.Append(agent, {.needs = group.mapped()});
  }
}

void Cluster::AddLanes(size_t step, Completion completion) {
  for (const size_t agent : agents_[0]) {
    const Event event =
        completion == Completion::kAtOnce ? schedules_.Append(agent, {}) : StartOwnCopy(agent);
    events_[step].insert(events_[step].end(), agent_lanes_, event);
  }
}

void Cluster::AddEngine(size_t step, const Delivery& delivery) {
  const size_t starter = agents_[delivery.cta][0];
  for (const Move& move : program_.steps[step].moves) {
    if (move.to == Space::kGlobal) {
      events_[step].push_back(StartOwnCopy(starter));
      continue;
    }
    const auto runs = Tabulate(move.index, {move.guard, move.to_bit});
    const int64_t bytes = std::ranges::count(runs[0], 1) * move.run_bits / kByteBits;
    const int64_t receiver = CtaAt(runs[1][0]);
    std::vector<Load>& loads = loads_[delivery.signals_pair_leader ? receiver / 2 * 2 : receiver];
    if (loads.empty() || loads.back().step != step)
      loads.push_back({.step = step, .counter = schedules_.NewCounter()});
    loads.back().bytes += bytes;
    events_[step].push_back(StartCopy(starter, {loads.back().counter, bytes}));
  }
}

void Cluster::AddBarrier(BarrierScope scope) {
  const int64_t ctas = scope == BarrierScope::kCluster ? program_.cluster_ctas : 1;
  size_t counter = 0;
  for (int64_t cta = 0; cta < program_.cluster_ctas; ++cta) {
    if (cta % ctas == 0) counter = schedules_.NewCounter();
    Turn(cta, Completion::kAtOnce);
    for (const size_t agent : agents_[cta]) {
      schedules_.Append(agent, {.adds = {counter, 1}});
      schedules_.Append(agent, {.needs = {counter, ctas * std::ssize(agents_[cta])}});
    }
  }
}

bool Cluster::TakeLoads(int64_t cta, int64_t bytes) {
  std::vector<Load>& loads = loads_[cta];
  for (; bytes > 0 && !loads.empty(); loads.erase(loads.begin())) {
    bytes -= loads.front().bytes;
    for (const size_t agent : agents_[cta])
      schedules_.Append(agent, {.needs = {loads.front().counter, loads.front().bytes}});
  }
  return bytes == 0;
}

void Cluster::AddWait(size_t step, const WaitStep& wait) {
  std::vector<int64_t> ctas;
  for (int64_t cta = 0; cta < program_.cluster_ctas; ++cta) {
    if (wait.cta ? cta == *wait.cta : !loads_[cta].empty()) ctas.push_back(cta);
  }
  if (ctas.empty()) ctas = {0};
  for (const int64_t cta : ctas) {
    Turn(cta, Completion::kAtOnce);
    last_wait_[cta] = step;
    if (!TakeLoads(cta, ConcreteValue(wait.expected_bytes, "expect_tx"))) miscounted_wait_ = step;
  }
}

}  // namespace atomcheck::campaign
