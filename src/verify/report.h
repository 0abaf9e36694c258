// What verifying a document finds.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/traffic.h"
#include "src/base/error.h"
#include "src/ir/rule.h"
#include "src/ir/subject.h"
#include "src/verify/code_place.h"
#include "src/verify/copy_report.h"

namespace atomcheck {

// Over several files, the greatest decides the exit status.
enum class Verdict : uint8_t { kProved, kUndecided, kRefuted, kInvalid };
constexpr auto Spellings(Verdict) {
  return std::array{"proved", "undecided", "refuted", "invalid"};
}

enum class Method : uint8_t { kZ3, kEnumeration, kExecution };
constexpr auto Spellings(Method) { return std::array{"z3", "enumeration", "execution"}; }

// One rule, on one atom, tensor, map, step or kernel.
struct Check {
  Rule rule;
  Subject subject;
  Verdict verdict = Verdict::kProved;
  Method method = Method::kZ3;
  std::string reason;   // Why it is undecided.
  bool waived = false;  // By `allow`, so that it leaves the document's verdict alone.
};

// Something that a fix gives up.
struct Cost {
  // From the cheapest to the dearest.
  enum class Kind : uint8_t {
    kTransfers,
    kSharedMemory,
    kInstructions,
    kSectors,
    kBankConflicts,
    kMoreData,
    kGlobalLayout,
    kRestriction,
  };

  Kind kind;
  int64_t amount = 0;  // It only ranks costs of one kind.
  std::string words;
};
constexpr auto Spellings(Cost::Kind) {
  return std::array{"transfers",      "shared-memory", "instructions",  "sectors",
                    "bank-conflicts", "more-data",     "global-layout", "restriction"};
}

struct Fix {
  std::string summary;  // Its changes, and then its costs.
  std::string document;
  std::vector<std::string> calls;  // For TMA, what the host and the kernel must then do.
  std::vector<Cost> costs;         // The dearest first.
  // A fix of a kernel's PTX leaves the document as it is, and has the whole mended PTX.
  std::vector<CodeEdit> edits;
  std::string ptx;
};

inline constexpr std::string_view kSearchRanOut =
    "the search for fixes ran out of time; a larger --time-limit gives it more";

struct Finding {
  Rule rule;
  Severity severity = Severity::kError;
  Location location;
  Subject subject;
  std::string message;
  std::vector<std::pair<std::string, Int>> witness;
  std::vector<Expr> conditions;  // Under which the rule is proved to hold.
  std::vector<Fix> fixes;
  std::optional<Side> side;  // As its requirement has it.
  // In a kernel, where `location` is that of `code`. `other` is a race's second access.
  std::optional<CodePlace> code, other;
};

// What keeps the run of a kernel from being a proof.
struct Doubt {
  std::optional<Rule> rule;  // The only one that it leaves open, if it is only one.
  std::optional<CodePlace> code;
  std::string reason;
};

struct StepReport {
  std::string title;
  int line = 0;
  Traffic traffic;
  int64_t tx_bytes = 0;
  std::vector<uint64_t> descriptors;  // Of a matrix operand, one for each instruction.
};

// An SMT-LIB 2 script that is unsat exactly when its claim holds.
struct Obligation {
  std::string name;
  std::string script;
};

struct Report {
  Verdict verdict = Verdict::kProved;
  Evidence evidence = Evidence::kHardware;
  std::string architecture;
  std::vector<std::string> assumptions;
  std::vector<std::string> unchecked;  // What a header or pasted text left open.
  std::vector<std::string> advice;
  std::vector<Check> checks;
  std::vector<Finding> findings;
  std::vector<Doubt> doubts;
  std::vector<StepReport> steps;
  std::vector<CopyReport> copies;  // Of a kernel.
  std::vector<std::string> calls;  // For tensor maps.
  std::vector<Obligation> obligations;

  static Report Invalid(const InputError& error) {
    Finding finding{
        .rule = Rule::kInvalidInput, .location = error.location(), .message = error.what()};
    if (const auto* in_code = dynamic_cast<const CodeError*>(&error))
      finding.code = in_code->place();
    return {.verdict = Verdict::kInvalid, .findings = {finding}};
  }

  int64_t CountOf(Severity severity) const {
    int64_t count = 0;
    for (const Finding& finding : findings) count += finding.severity == severity;
    return count;
  }
};

}  // namespace atomcheck
