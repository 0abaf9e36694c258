#include "solver/solver.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "solver/encode.h"
#include "src/expr/digits.h"

namespace atomcheck {
namespace {

// Z3 does not count every kind of work against its resource limit, so a clock stands behind it.
class Watchdog {
 public:
  explicit Watchdog(z3::context& context)
      : thread_([this, &context](const std::stop_token& stop) { Watch(context, stop); }) {}

  void Arm() { Set(Clock::now() + kDeadline); }
  void Disarm() { Set(std::nullopt); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kDeadline{10};
  static constexpr std::chrono::milliseconds kPoll{250};

  void Set(std::optional<Clock::time_point> deadline) {
    const std::scoped_lock lock(mutex_);
    deadline_ = deadline;
  }

  void Watch(z3::context& context, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, stop, kPoll, [&] { return stop.stop_requested(); })) {
      if (deadline_ && Clock::now() > *deadline_) context.interrupt();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::optional<Clock::time_point> deadline_;
  std::jthread thread_;
};

// Pops what it pushed.
class Frame {
 public:
  Frame(z3::solver& solver, const z3::expr& assertion) : solver_(solver) {
    solver.push();
    solver.add(assertion);
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { Z3_solver_pop(solver_.ctx(), solver_, 1); }

 private:
  z3::solver& solver_;
};

z3::expr QueryOf(const DigitForm& form, Encoder& encoder) {
  std::vector<Expr> parts = {form.exprs[0], form.domain};
  for (const auto& [variable, digits] : form.variables) parts.push_back(digits);
  const z3::expr bounds = encoder.InBounds(VariablesIn(parts));
  const z3::expr domain = encoder.Boolean(form.domain);
  return bounds && domain && encoder.Boolean(form.exprs[0]);
}

}  // namespace

class Solver::State {
 public:
  Answer Solve(const Expr& condition, const std::vector<Expr>& order, unsigned effort) {
    const DigitForm form = ToDigits({condition});
    Encoder encoder(context_);
    const Frame frame(solver_, QueryOf(form, encoder));
    const z3::check_result result = Check(effort);
    if (result == z3::unsat) return NoSolution{};
    if (result == z3::unknown) return Unknown{"Z3 gave up: " + solver_.reason_unknown()};
    Assignment best = Read(form, encoder);
    for (const Expr& variable : order) {
      const auto entry = std::ranges::find(form.variables, variable.id(),
                                           [](const auto& e) { return e.first.id(); });
      if (entry != form.variables.end()) Minimize(*entry, form, encoder, best);
    }
    return best;
  }

  std::string Script(const z3::expr& assertion) {
    z3::solver script(context_, z3::solver::simple());
    script.add(assertion);
    return script.to_smt2();
  }

  z3::context& context() { return context_; }

 private:
  z3::check_result Check(unsigned effort) {
    if (effort != effort_) solver_.set("rlimit", effort_ = effort);
    watchdog_.Arm();
    const z3::check_result result = solver_.check();
    watchdog_.Disarm();
    return result;
  }

  Assignment Read(const DigitForm& form, Encoder& encoder) {
    const z3::model model = solver_.get_model();
    Assignment values;
    for (const auto& [variable, digits] : form.variables) {
      values.Set(variable, ValueOf(model.eval(encoder.Integer(digits), true)));
    }
    return values;
  }

  // Counterexamples are mostly small, so the search gallops upwards before it bisects.
  void Minimize(const std::pair<Expr, Expr>& entry, const DigitForm& form, Encoder& encoder,
                Assignment& best) {
    const auto& [variable, digits] = entry;
    const Int step = variable.variable().step;
    const z3::expr term = encoder.Integer(digits);
    Int least = variable.bounds().low;
    for (Int reach = 0; least < best(variable); reach = 4 * reach + 3) {
      const Int limit = least + std::min(reach, (best(variable) - least) / step / 2) * step;
      const Frame frame(solver_, term <= encoder.Number(limit));
      if (Check(kQuickEffort) == z3::sat) {
        best = Read(form, encoder);
      } else {
        least = limit + step;
      }
      reach = std::min(reach, kUnbounded / 8);
    }
    solver_.add(term == encoder.Number(best(variable)));
  }

  z3::context context_;
  z3::solver solver_{context_, z3::solver::simple()};
  unsigned effort_ = 0;
  Watchdog watchdog_{context_};
};

Solver::Solver() = default;
Solver::~Solver() = default;

Solver::State& Solver::state() {
  if (!state_) state_ = std::make_unique<State>();
  return *state_;
}

Answer Solver::Solve(const Expr& condition, const std::vector<Expr>& order, unsigned effort) {
  try {
    return state().Solve(condition, order, effort);
  } catch (const z3::exception& error) {
    state_.reset();
    return Unknown{std::string("Z3 failed: ") + error.msg()};
  }
}

std::string Solver::Script(const Expr& condition) {
  const DigitForm form = ToDigits({condition});
  Encoder encoder(state().context());
  z3::expr query = QueryOf(form, encoder);
  // So that a model reads in the document's terms.
  for (const auto& [variable, digits] : form.variables) {
    query = query && encoder.Integer(variable) == encoder.Integer(digits);
  }
  return state().Script(query);
}

std::string Solver::Script(const Expr& condition, const std::vector<Expr>& bound,
                           const Expr& never) {
  Encoder encoder(state().context());
  std::vector<Expr> free = VariablesIn({condition, never});
  std::erase_if(free, [&](const Expr& variable) { return Contains(bound, variable); });
  z3::expr_vector quantified(state().context());
  for (const Expr& variable : bound) quantified.push_back(encoder.Integer(variable));
  const z3::expr body = !(encoder.InBounds(bound) && encoder.Boolean(never));
  return state().Script(encoder.InBounds(free) && encoder.Boolean(condition) &&
                        z3::forall(quantified, body));
}

std::string SolverVersion() { return Z3_get_full_version(); }

}  // namespace atomcheck
