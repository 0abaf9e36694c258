// What a run has found so far: one finding for each rule and pair of places.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "src/expr/evaluate.h"
#include "src/kernel/launch.h"
#include "src/kernel/registers.h"

namespace atomcheck {

// The run cannot go on. A finding or a doubt has said why.
struct Halt {};

class Findings {
 public:
  explicit Findings(const Code& code) : code_(code) {}

  const PtxInstruction* TextAt(Pc pc) const {
    return pc < code_.operations.size() ? code_.operations[pc].text : nullptr;
  }
  int LineOf(Pc pc) const { return TextAt(pc) ? TextAt(pc)->location.line : 0; }

  // Whether a finding of this rule at these places would be new. It then counts as made.
  bool IsNew(Rule rule, Severity severity, Pc place, Pc other = kNoPc);
  // The same for a race. Where its places first met within a warp and now meet across warps or
  // CTAs, the earlier finding is withdrawn, since it asks for too narrow a barrier.
  bool IsNewOrWider(Rule rule, Severity severity, Pc place, Pc other, MissingOrder missing);
  // For one that IsNew has let through.
  KernelFinding& Add(Rule rule, Pc place, Pc other, std::string message);
  void Error(Rule rule, Pc place, Pc other, const std::string& message);
  [[noreturn]] void Fault(Rule rule, Consequence consequence, Pc place, const std::string& message,
                          Pc other = kNoPc);

  void Doubt(Pc place, const std::string& reason, std::optional<Rule> rule = std::nullopt);
  [[noreturn]] void GiveUp(Pc place, const std::string& reason);
  void Assume(std::string_view words);
  void RestOn(Evidence weaker) { outcome.evidence = std::min(outcome.evidence, weaker); }

  // Checks the semantics' requirements of one issue. One whose breach stops a GPU halts the run.
  void Judge(const Part& part, Pc place, const std::function<std::string()>& who);

  KernelOutcome outcome;

 private:
  const Code& code_;
  std::map<std::tuple<Rule, Severity, Pc, Pc>, MissingOrder> made_;
};

}  // namespace atomcheck
