// Z3, behind the project's expression type. Nothing else includes z3.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "src/base/work_limit.h"
#include "src/expr/evaluate.h"

namespace atomcheck {

struct NoSolution {};
struct Unknown {
  std::string reason;
};
using Answer = std::variant<NoSolution, Assignment, Unknown>;

// What to answer when a solution is found, but the least one is too hard to find.
enum class IfNotLeast : uint8_t {
  kAnySolution,
  kUnknown,  // For a caller that has another way to the least.
};

class Helpers;

// One Z3 context: use a solver from one thread at a time.
class Solver {
 public:
  // In Z3's resource units, which unlike time are the same on every run.
  static constexpr unsigned kFullEffort = 2'000'000;
  static constexpr unsigned kQuickEffort = 150'000;

  Solver();
  ~Solver();
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;

  // Values within the variables' bounds that make `condition` true. They are the least, taking the
  // variables of `order` one at a time.
  Answer Solve(const Expr& condition, const std::vector<Expr>& order, unsigned effort = kFullEffort,
               IfNotLeast otherwise = IfNotLeast::kAnySolution);

  // Says which conditions Solve will be asked about, in order, so that other cores can start on
  // them.
  void Expect(std::vector<Expr> conditions, unsigned effort);
  // For one of several solvers that keep the cores busy already.
  void WorkAlone() { works_alone_ = true; }

  Deadline deadline() const { return deadline_; }

  // Sets Z3 up now, which takes some milliseconds, and not at the first query.
  void Start();

  // A query that is running then is stopped, and later ones are not tried: all are Unknown.
  void SetDeadline(Deadline deadline) { deadline_ = deadline; }
  bool IsOutOfTime() const { return IsPast(deadline_); }

  // The query that Solve makes, as a self-contained SMT-LIB 2 script.
  std::string Script(const Expr& condition);
  // The same for `condition` together with: `never` is false for all values of `bound`.
  std::string Script(const Expr& condition, const std::vector<Expr>& bound, const Expr& never);

 private:
  class State;
  State& state();

  Deadline deadline_ = Deadline::max();
  bool works_alone_ = false;
  std::unique_ptr<Helpers> helpers_;
  std::unique_ptr<State> state_;
};

// While it lives, the solver has at most this much of its time.
class TimeShare {
 public:
  TimeShare(Solver& solver, std::chrono::milliseconds most)
      : solver_(solver), whole_(solver.deadline()) {
    solver.SetDeadline(std::min(whole_, std::chrono::steady_clock::now() + most));
  }
  TimeShare(const TimeShare&) = delete;
  TimeShare& operator=(const TimeShare&) = delete;
  ~TimeShare() { solver_.SetDeadline(whole_); }

 private:
  Solver& solver_;
  Deadline whole_;
};

std::string SolverVersion();

}  // namespace atomcheck
