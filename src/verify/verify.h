// Verdicts: a document in, a report out.
#pragma once

#include <chrono>
#include <string_view>

#include "solver/solver.h"
#include "src/document/document.h"
#include "src/ir/program.h"
#include "src/ir/requirement.h"
#include "src/verify/report.h"

namespace atomcheck {

inline constexpr std::chrono::seconds kUsualTimeLimit{60};

struct VerifyOptions {
  ReadOptions read;
  bool deny_warnings = false;
  // For how many findings, from the first on, to look for the conditions under which they vanish.
  size_t findings_with_conditions = SIZE_MAX;
  bool minimizes_witnesses = true;
  bool writes_obligations = false;
  bool stops_at_first_faulty_part = false;
  unsigned effort = Solver::kFullEffort;
  // What is left of the document then is undecided. With none, the solver keeps the deadline that
  // it has.
  std::optional<std::chrono::seconds> time_limit = kUsualTimeLimit;
};

// Bad input comes back as the verdict kInvalid. The solver may be used again afterwards.
Report Verify(std::string_view text, const VerifyOptions& options, Solver& solver);

// The same for a document that is read and lowered already. It throws on bad input, and leaves the
// solver's deadline as it is. Beside a [kernel], this is of the tensors and maps alone.
Report Verify(const Document& document, const Program& program, const VerifyOptions& options,
              Solver& solver);
// Starts the options' time limit, if they have one.
void StartClock(const VerifyOptions& options, Solver& solver);
// Starts the clock. Bad input and a lack of time come back from `work` as verdicts.
Report WithinTimeLimit(const VerifyOptions& options, Solver& solver,
                       const std::function<Report()>& work);
// These throw OutOfTime at the solver's deadline.
Document ReadInTime(std::string_view text, const ReadOptions& options, const Solver& solver);
Program LowerInTime(const Document& document, const Solver& solver);

// The finding for a requirement that fails at `counterexample`.
Finding FindingOf(const Part& part, const Requirement& requirement,
                  const std::vector<Expr>& symbols, const Assignment& counterexample);

}  // namespace atomcheck
