// Changed documents, each written, read again, held to the author's intent and verified once.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "src/fix/fixes.h"
#include "src/fix/version.h"

namespace atomcheck {

struct Attempt {
  std::string text;
  Document document;
  Program program;
  std::vector<StepId> step_ids;
  Report report;  // It goes as far as the first declaration or step that has an error.
  std::vector<Cost> costs;

  Version version() const { return {document, program, step_ids}; }
  bool is_proved() const { return report.verdict == Verdict::kProved; }
};

class Attempts {
 public:
  Attempts(const Faulty& faulty, const Report& report, const ReadOptions& read, Solver& solver);

  Version original() const { return {faulty_.document, faulty_.program, step_ids_}; }
  bool is_spent() const;

  // The author's document with these changes. Null if that is the same document, no valid one or
  // against the author's intent, and once the budget is spent.
  const Attempt* With(const Changes& changes);

  // Its findings again, with the conditions under which each would vanish.
  std::vector<Finding> FindingsWithConditions(const Attempt& attempt);

 private:
  std::unique_ptr<Attempt> Judge(const std::string& text, const std::vector<StepId>& step_ids);

  const Faulty& faulty_;
  const Report& report_;
  std::vector<StepId> step_ids_;
  VerifyOptions options_;
  Solver& solver_;
  std::map<std::string, std::unique_ptr<Attempt>> by_text_;
};

}  // namespace atomcheck
