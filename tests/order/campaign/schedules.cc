#include "tests/order/campaign/schedules.h"

namespace atomcheck::campaign {

size_t Schedules::NewAgent() {
  agents_.emplace_back();
  return agents_.size() - 1;
}

Event Schedules::Append(size_t agent, Action action) {
  agents_[agent].push_back(action);
  return {agent, agents_[agent].size() - 1};
}

std::vector<Event> Schedules::Events() const {
  std::vector<Event> events;
  for (size_t agent = 0; agent < agents_.size(); ++agent) {
    for (size_t action = 0; action < agents_[agent].size(); ++action)
      events.push_back({agent, action});
  }
  return events;
}

Progress Schedules::RunWithout(Event delayed) const {
  Progress done(agents_.size());
  std::vector<int64_t> counters(counters_);
  for (bool moved = true; moved;) {
    moved = false;
    for (size_t agent = 0; agent < agents_.size(); ++agent) {
      const size_t end = agent == delayed.agent ? delayed.action : agents_[agent].size();
      for (size_t& next = done[agent]; next < end; ++next) {
        const Action& action = agents_[agent][next];
        if (counters[action.needs.counter] < action.needs.units) break;
        counters[action.adds.counter] += action.adds.units;
        moved = true;
      }
    }
  }
  return done;
}

bool Schedules::CanOvertake(Event event, Event delayed) {
  const auto [run, is_new] = runs_.try_emplace(delayed);
  if (is_new) run->second = RunWithout(delayed);
  return run->second[event.agent] > event.action;
}

std::set<Progress> Schedules::Explore() const {
  std::set<Progress> seen = {Progress(agents_.size())};
  std::vector<std::pair<Progress, std::vector<int64_t>>> open = {
      {*seen.begin(), std::vector<int64_t>(counters_)}};
  while (!open.empty()) {
    const auto [done, counters] = std::move(open.back());
    open.pop_back();
    for (size_t agent = 0; agent < agents_.size(); ++agent) {
      if (done[agent] == agents_[agent].size()) continue;
      const Action& action = agents_[agent][done[agent]];
      if (counters[action.needs.counter] < action.needs.units) continue;
      Progress next = done;
      ++next[agent];
      if (!seen.insert(next).second) continue;
      open.emplace_back(next, counters).second[action.adds.counter] += action.adds.units;
    }
  }
  return seen;
}

}  // namespace atomcheck::campaign
