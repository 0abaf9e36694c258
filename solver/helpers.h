// Other cores, which prove claims before their turn comes.
//
// All that they hand over is that a condition has no solution. Counterexamples and the order of
// findings are the owner's, so a report is the same however many cores there are.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_set>
#include <vector>

#include "src/base/work_limit.h"
#include "src/expr/expr.h"

namespace atomcheck {

class Helpers {
 public:
  // Whether the condition has no solution. Each thread makes its own.
  using Prover = std::function<bool(const Expr& condition, unsigned effort)>;

  explicit Helpers(std::function<Prover()> make_prover) : make_prover_(std::move(make_prover)) {}
  ~Helpers();
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;

  // In place of any that are left. They are taken from the last, so as to meet the owner halfway.
  void Offer(std::vector<Expr> conditions, unsigned effort, Deadline deadline);

  // By a condition's fingerprint. The owner says so of each that it comes to, and waits for a
  // helper that is at work on it.
  bool HaveProved(const std::string& fingerprint);

 private:
  void Work(const std::stop_token& stop);

  std::function<Prover()> make_prover_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Expr> waiting_;
  unsigned effort_ = 0;
  Deadline deadline_;
  std::unordered_set<std::string> taken_, in_hand_, proved_;
  std::vector<std::jthread> threads_;
};

}  // namespace atomcheck
