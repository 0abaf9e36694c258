#include "solver/helpers.h"

#include "src/base/cores.h"
#include "src/expr/fingerprint.h"

namespace atomcheck {
namespace {

// A helper takes as long to start as this many claims do to prove.
constexpr size_t kClaimsWorthAHelper = 24;
constexpr size_t kMostKeptClaims = 1 << 14;

}  // namespace

Helpers::~Helpers() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Helpers::Offer(std::vector<Expr> conditions, unsigned effort, Deadline deadline) {
  const size_t wanted = std::min(conditions.size() / kClaimsWorthAHelper, UsableCores() - 1);
  const std::scoped_lock lock(mutex_);
  if (taken_.size() > kMostKeptClaims) taken_.clear(), proved_.clear();
  waiting_ = std::move(conditions);
  effort_ = effort;
  deadline_ = deadline;
  while (threads_.size() < wanted) threads_.emplace_back(std::bind_front(&Helpers::Work, this));
  changed_.notify_all();
}

bool Helpers::HaveProved(const std::string& fingerprint) {
  std::unique_lock lock(mutex_);
  if (threads_.empty()) return false;
  changed_.wait(lock, WorkLimit::OfThisThread().stop,
                [&] { return !in_hand_.contains(fingerprint); });
  taken_.insert(fingerprint);
  return proved_.contains(fingerprint);
}

void Helpers::Work(const std::stop_token& stop) {
  const Prover proves = make_prover_();
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const Expr condition = waiting_.back();
    waiting_.pop_back();
    const Limited limited(WorkLimit{deadline_, stop});
    const unsigned effort = effort_;
    lock.unlock();
    const std::string fingerprint = Fingerprint(condition);
    lock.lock();
    if (!taken_.insert(fingerprint).second) continue;
    in_hand_.insert(fingerprint);
    lock.unlock();
    const bool is_proved = proves(condition, effort);
    lock.lock();
    in_hand_.erase(fingerprint);
    if (is_proved) proved_.insert(fingerprint);
    changed_.notify_all();
  }
}

}  // namespace atomcheck
