#include "solver/solver.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "solver/answer_memory.h"
#include "solver/encoder.h"
#include "solver/helpers.h"
#include "src/expr/digits.h"
#include "src/expr/sweep.h"
#include "src/expr/tighten.h"

namespace atomcheck {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFullDeadline{20000};
constexpr std::chrono::milliseconds kMostMinimizingTime{2000};

// Z3 does not count every kind of work against its resource limit, so a clock stands behind it.
class Watchdog {
 public:
  explicit Watchdog(z3::context& context)
      : thread_([this, &context](const std::stop_token& stop) { Watch(context, stop); }) {}

  void Set(WorkLimit limit) {
    const std::scoped_lock lock(mutex_);
    limit_ = std::move(limit);
  }

 private:
  static constexpr std::chrono::milliseconds kPoll{100};

  void Watch(z3::context& context, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, stop, kPoll, [&] { return stop.stop_requested(); })) {
      if (limit_.IsReached()) context.interrupt();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any wake_;
  WorkLimit limit_;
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

// The result still speaks of the condition's own variables.
DigitForm Prepare(const Expr& condition) {
  const std::vector<Expr> variables = VariablesIn({condition});
  DigitForm form = ToDigits(Substitute(Concat({condition}, variables), Tighten(condition)));
  form.variables = Pair(variables, {form.exprs.begin() + 1, form.exprs.end()});
  return form;
}

// A condition over digits, in the encoding that suits it.
class Query {
 public:
  Query(z3::context& context, const Expr& condition) : form_(Prepare(condition)) {
    std::vector<Expr> parts = {form_.exprs[0]};
    bool variables_fit = true;
    for (const auto& [variable, digits] : form_.variables) {
      parts.push_back(digits);
      variables_fit &= Sweep::Fits({digits});
    }
    digits_ = VariablesIn(parts);
    uses_bit_vectors_ = variables_fit && SuitsBitVectors(form_.exprs[0]);
    encoder_ = (uses_bit_vectors_ ? BitVectorEncoder : IntegerEncoder)(context);
  }

  bool uses_bit_vectors() const { return uses_bit_vectors_; }
  Encoder& encoder() const { return *encoder_; }
  const Substitution& variables() const { return form_.variables; }

  z3::expr Assertion() const {
    const z3::expr bounds = encoder_->InBounds(digits_);
    const z3::expr domain = encoder_->Boolean(form_.domain);
    return bounds && domain && encoder_->Boolean(form_.exprs[0]);
  }

  Assignment Read(const z3::model& model) const {
    Assignment of_digits;
    for (const Expr& digit : digits_) of_digits.Set(digit, encoder_->ValueIn(model, digit));
    Assignment values;
    for (const auto& [variable, digits] : form_.variables) values.Set(variable, of_digits(digits));
    return values;
  }

 private:
  DigitForm form_;
  std::vector<Expr> digits_;
  bool uses_bit_vectors_ = false;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace

class Solver::State {
 public:
  // Steps repeat each other's claims, and a fix leaves most of a document's as they were.
  Answer Solve(const Question& question, Helpers* helpers) {
    const AnswerMemory::Key key(question);
    if (std::optional<Answer> known = memory_.Recall(key)) return *known;
    was_stopped_ = false;
    Answer answer = helpers && helpers->HaveProved(key.condition) ? NoSolution{} : Ask(question);
    if (!was_stopped_) memory_.Keep(key, answer);
    return answer;
  }

  std::string Script(const z3::expr& assertion) {
    z3::solver script(context_, z3::solver::simple());
    script.add(assertion);
    return script.to_smt2();
  }

  z3::context& context() { return context_; }

 private:
  // Left to itself, Z3 takes Ctrl-C to mean only that one query should be given up.
  z3::solver LeavingSignalsAlone(z3::solver solver) {
    z3::params parameters(context_);
    parameters.set("ctrl_c", false);
    solver.set(parameters);
    return solver;
  }

  Answer Ask(const Question& question) {
    const auto& [condition, order, effort, otherwise] = question;
    if (const std::optional<Answer> answer = SolveClosed(condition)) return *answer;
    const Query query(context_, condition);
    // The general solver costs least to start, but a SAT solver is far quicker on bit-vectors.
    solver_ = query.uses_bit_vectors() ? LeavingSignalsAlone({context_, "QF_BV"}) : general_;
    // It blasts whatever it is given, so what rewriting can settle is settled first.
    const Frame frame(solver_,
                      query.uses_bit_vectors() ? query.Assertion().simplify() : query.Assertion());
    const z3::check_result result = Check(effort);
    if (result == z3::unsat) return NoSolution{};
    if (result == z3::unknown)
      return Unknown{was_stopped_ ? std::string(kOutOfTime)
                                  : "Z3 gave up within its limit of effort"};
    Assignment best = query.Read(solver_.get_model());
    if (MinimizeAll(query, order, std::min(effort, kQuickEffort), best) ||
        otherwise == IfNotLeast::kAnySolution)
      return best;
    return Unknown{"Z3 gave up on the least solution"};
  }

  // False if it gave up, which leaves a solution that may not be the least.
  bool MinimizeAll(const Query& query, const std::vector<Expr>& order, unsigned effort,
                   Assignment& best) {
    const Deadline stop = Clock::now() + kMostMinimizingTime;
    for (const Expr& wanted : order) {
      for (const auto& [variable, digits] : query.variables()) {
        if (variable.id() != wanted.id()) continue;
        if (Clock::now() > stop || !Minimize(query, variable, digits, effort, best)) return false;
      }
    }
    return true;
  }

  // With one value for each variable there is nothing to search, and Z3's evaluator is enough.
  std::optional<Answer> SolveClosed(const Expr& condition) {
    Assignment only;
    for (const Expr& variable : VariablesIn({condition})) {
      if (variable.bounds().low != variable.bounds().high) return std::nullopt;
      only.Set(variable, variable.bounds().low);
    }
    const z3::expr value = no_values_.eval(IntegerEncoder(context_)->BooleanAt(condition, only));
    if (value.is_false()) return NoSolution{};
    return value.is_true() ? std::optional<Answer>(only) : std::nullopt;
  }

  z3::check_result Check(unsigned effort) {
    if (effort != effort_) context_.set("rlimit", static_cast<int>(effort_ = effort));
    const WorkLimit& limit = WorkLimit::OfThisThread();
    watchdog_.Set(
        {std::min(Clock::now() + kFullDeadline * effort / Solver::kFullEffort, limit.deadline),
         limit.stop});
    const z3::check_result result = solver_.check();
    watchdog_.Set({});
    was_stopped_ |= result == z3::unknown && limit.IsReached();
    return result;
  }

  // Counterexamples are mostly small, so the search gallops upwards before it bisects.
  bool Minimize(const Query& query, const Expr& variable, const Expr& digits, unsigned effort,
                Assignment& best) {
    const Int step = variable.variable().step;
    Int least = std::max(variable.bounds().low, CeilDiv(digits.bounds().low, step) * step);
    for (Int reach = 0; least < best(variable); reach = std::min(4 * reach + 3, kUnbounded)) {
      const Int limit = least + std::min(reach, (best(variable) - least) / step / 2) * step;
      const Frame frame(solver_, query.encoder().Boolean(digits <= limit));
      const z3::check_result result = Check(effort);
      if (result == z3::unknown) return false;
      if (result == z3::sat) best = query.Read(solver_.get_model());
      if (result == z3::unsat) least = limit + step;
    }
    solver_.add(query.encoder().Boolean(Equal(digits, best(variable))));
    return true;
  }

  z3::context context_;
  z3::solver general_ = LeavingSignalsAlone({context_, z3::solver::simple()});
  z3::solver solver_ = general_;  // That of the query in hand.
  z3::model no_values_{context_};
  unsigned effort_ = 0;
  bool was_stopped_ = false;  // By the time limit, so that another try might do better.
  AnswerMemory memory_;
  Watchdog watchdog_{context_};
};

Solver::Solver() = default;
Solver::~Solver() = default;

Solver::State& Solver::state() {
  if (!state_) state_ = std::make_unique<State>();
  return *state_;
}

void Solver::Start() { state(); }

void Solver::Expect(std::vector<Expr> conditions, unsigned effort) {
  if (works_alone_) return;
  const auto make_prover = [] {
    return [own = std::make_shared<Solver>()](const Expr& condition, unsigned allowed) {
      try {
        return std::holds_alternative<NoSolution>(own->Solve(condition, {}, allowed));
      } catch (const std::exception&) {
        return false;  // The owner meets the same, and reports it.
      }
    };
  };
  if (!helpers_) helpers_ = std::make_unique<Helpers>(make_prover);
  helpers_->Offer(std::move(conditions), effort, deadline_);
}

Answer Solver::Solve(const Expr& condition, const std::vector<Expr>& order, unsigned effort,
                     IfNotLeast otherwise) {
  if (IsOutOfTime()) return Unknown{std::string(kOutOfTime)};
  try {
    const Limited limited(deadline_);
    return state().Solve({condition, order, effort, otherwise}, helpers_.get());
  } catch (const OutOfTime&) {
    return Unknown{std::string(kOutOfTime)};
  } catch (const z3::exception& error) {
    state_.reset();
    return Unknown{std::string("Z3 failed: ") + error.msg()};
  }
}

std::string Solver::Script(const Expr& condition) {
  const Query query(state().context(), condition);
  z3::expr assertion = query.Assertion();
  // So that a model reads in the document's terms.
  for (const auto& [variable, digits] : query.variables()) {
    assertion = assertion && query.encoder().Boolean(Equal(variable, digits));
  }
  return state().Script(assertion);
}

std::string Solver::Script(const Expr& condition, const std::vector<Expr>& bound,
                           const Expr& never) {
  const std::unique_ptr<Encoder> encoder = IntegerEncoder(state().context());
  std::vector<Expr> free = VariablesIn({condition, never});
  std::erase_if(free, [&](const Expr& variable) { return Contains(bound, variable); });
  z3::expr_vector quantified(state().context());
  for (const Expr& variable : bound) quantified.push_back(encoder->Number(variable));
  const z3::expr body = !(encoder->InBounds(bound) && encoder->Boolean(never));
  return state().Script(encoder->InBounds(free) && encoder->Boolean(condition) &&
                        z3::forall(quantified, body));
}

std::string SolverVersion() { return Z3_get_full_version(); }

}  // namespace atomcheck
