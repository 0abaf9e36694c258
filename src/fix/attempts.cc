#include "src/fix/attempts.h"

#include "src/document/rewrite.h"
#include "src/fix/cost.h"
#include "src/fix/intent.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr size_t kMostAttempts = 120;

}  // namespace

Attempts::Attempts(const Faulty& faulty, const Report& report, const ReadOptions& read,
                   Solver& solver)
    : faulty_(faulty),
      report_(report),
      step_ids_(Draft(faulty.document).step_ids()),
      options_{.read = read,
               .findings_with_conditions = 0,
               .minimizes_witnesses = false,
               .stops_at_first_faulty_part = true,
               .effort = Solver::kQuickEffort},
      solver_(solver) {}

bool Attempts::is_spent() const {
  return by_text_.size() >= kMostAttempts || solver_.IsOutOfTime();
}

const Attempt* Attempts::With(const Changes& changes) {
  try {
    const Limited limited(solver_.deadline());
    Draft draft(faulty_.document);
    for (const Change& change : changes) change.make(draft);
    const std::string text = Rewritten(faulty_.text, faulty_.document, draft.document());
    if (const auto known = by_text_.find(text); known != by_text_.end()) return known->second.get();
    if (text == faulty_.text || is_spent()) return nullptr;
    std::unique_ptr<Attempt>& attempt = by_text_[text];
    attempt = Judge(text, draft.step_ids());
    return attempt.get();
  } catch (const InputError&) {
    return nullptr;
  } catch (const OutOfTime&) {
    return nullptr;
  }
}

std::unique_ptr<Attempt> Attempts::Judge(const std::string& text,
                                         const std::vector<StepId>& step_ids) {
  auto attempt = std::make_unique<Attempt>(
      Attempt{.text = text, .document = ReadDocument(text, options_.read), .step_ids = step_ids});
  attempt->program = Lower(attempt->document);
  if (FindBreach(original(), attempt->version(), solver_)) return nullptr;
  attempt->report = Verify(attempt->document, attempt->program, options_, solver_);
  if (attempt->report.verdict == Verdict::kUndecided || HidesLoss(report_, attempt->report))
    return nullptr;
  attempt->costs = CostsOf(original(), report_, attempt->version(), attempt->report);
  return attempt;
}

std::vector<Finding> Attempts::FindingsWithConditions(const Attempt& attempt) {
  VerifyOptions options = options_;
  options.findings_with_conditions = SIZE_MAX;
  return Verify(attempt.document, attempt.program, options, solver_).findings;
}

}  // namespace atomcheck
