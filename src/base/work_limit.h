// Work that ends early: at a deadline, or because its caller has asked it to stop.
//
// The limit belongs to the thread, so that the innermost loops can look at it with no argument.
#pragma once

#include <chrono>
#include <stdexcept>
#include <stop_token>
#include <string_view>

namespace atomcheck {

using Deadline = std::chrono::steady_clock::time_point;

inline constexpr std::string_view kOutOfTime = "the time limit was reached; --time-limit raises it";

class OutOfTime : public std::runtime_error {
 public:
  OutOfTime() : std::runtime_error(kOutOfTime.data()) {}  // NOLINT(*-stringview-data-usage)
};

struct WorkLimit {
  Deadline deadline = Deadline::max();
  std::stop_token stop;

  static const WorkLimit& OfThisThread();
  bool IsReached() const;
};

// Gives the thread this limit while it lives.
class Limited {
 public:
  explicit Limited(WorkLimit limit);
  // The thread's own, with this deadline if that is sooner.
  explicit Limited(Deadline deadline);
  ~Limited();
  Limited(const Limited&) = delete;
  Limited& operator=(const Limited&) = delete;

 private:
  WorkLimit outer_;
};

// Throws OutOfTime once the thread's limit is reached.
void CheckWorkLimit();

// Every deadline is past for a thread that has been asked to stop.
bool IsPast(Deadline deadline);

}  // namespace atomcheck
