#include "src/base/work_limit.h"

#include <algorithm>
#include <utility>

namespace atomcheck {
namespace {

thread_local WorkLimit limit_of_thread;

bool HasPassed(Deadline deadline) {
  return deadline != Deadline::max() && std::chrono::steady_clock::now() > deadline;
}

}  // namespace

const WorkLimit& WorkLimit::OfThisThread() { return limit_of_thread; }

bool WorkLimit::IsReached() const { return stop.stop_requested() || HasPassed(deadline); }

Limited::Limited(WorkLimit limit) : outer_(std::exchange(limit_of_thread, std::move(limit))) {}

Limited::Limited(Deadline deadline)
    : Limited(WorkLimit{std::min(deadline, limit_of_thread.deadline), limit_of_thread.stop}) {}

Limited::~Limited() { limit_of_thread = std::move(outer_); }

void CheckWorkLimit() {
  if (limit_of_thread.IsReached()) throw OutOfTime();
}

bool IsPast(Deadline deadline) {
  return limit_of_thread.stop.stop_requested() || HasPassed(deadline);
}

}  // namespace atomcheck
