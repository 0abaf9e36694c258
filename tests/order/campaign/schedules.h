// Agents that run side by side and block on counters, and the schedules that they allow.
//
// A barrier is a counter that each warp adds 1 to and then waits on; an mbarrier is one that copies
// add their bytes to. Counters only grow, so no action ever disables another. One run therefore
// shows all that can happen before an action: hold it back, and run the rest until they all block.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace atomcheck::campaign {

struct Amount {
  size_t counter = 0;
  int64_t units = 0;
};

struct Action {
  Amount needs;  // It blocks until the counter has this much.
  Amount adds;
};

struct Event {
  size_t agent = 0, action = 0;

  auto operator<=>(const Event&) const = default;
};

// How many actions each agent has done.
using Progress = std::vector<size_t>;

class Schedules {
 public:
  size_t NewAgent();
  size_t NewCounter() { return counters_++; }
  Event Append(size_t agent, Action action);
  std::vector<Event> Events() const;

  // Whether some schedule runs `event` while `delayed` has not run.
  bool CanOvertake(Event event, Event delayed);

  // Every state that some schedule reaches, by trying each agent in each state.
  std::set<Progress> Explore() const;

 private:
  Progress RunWithout(Event delayed) const;

  std::vector<std::vector<Action>> agents_;
  size_t counters_ = 1;  // The first is for actions that need or add nothing.
  std::map<Event, Progress> runs_;
};

}  // namespace atomcheck::campaign
