#include "src/kernel/findings.h"

#include <algorithm>

#include "src/expr/sweep.h"

namespace atomcheck {
namespace {

// `values` gets the claim's own variables, at a point where it fails.
bool IsBroken(const Holds& claim, Assignment& values) {
  if (claim.conclusion.Is(1)) return false;
  const Expr fails = claim.premise && !claim.conclusion;
  const std::vector<Expr> variables = Mentioned(claim.variables, {fails});
  if (variables.empty()) return values(fails) != 0;
  return !Sweep(variables, Concat({fails}, variables))
              .Run(Assignment(values), [&](int64_t count, auto columns) {
                const int64_t point =
                    std::ranges::find(columns[0], columns[0] + count, 1) - columns[0];
                for (size_t i = 0; point < count && i < variables.size(); ++i)
                  values.Set(variables[i], columns[i + 1][point]);
                return point == count;
              });
}

}  // namespace

bool Findings::IsNew(Rule rule, Severity severity, Pc place, Pc other) {
  return IsNewOrWider(rule, severity, place, other, MissingOrder::kNothingKnown);
}

bool Findings::IsNewOrWider(Rule rule, Severity severity, Pc place, Pc other,
                            MissingOrder missing) {
  const auto [entry, is_new] =
      made_.try_emplace({rule, severity, std::min(place, other), std::max(place, other)}, missing);
  MissingOrder& told = entry->second;
  const bool is_wider = MissingOrder::kWarpBarrier <= told && told < missing &&
                        missing <= MissingOrder::kClusterBarrier;
  if (!is_wider) return is_new;
  told = missing;
  const std::array places = {TextAt(place), TextAt(other)};
  std::erase_if(outcome.findings, [&](const KernelFinding& finding) {
    return finding.rule == rule && finding.severity == severity &&
           std::ranges::is_permutation(std::array{finding.place, finding.other}, places);
  });
  return true;
}

KernelFinding& Findings::Add(Rule rule, Pc place, Pc other, std::string message) {
  return outcome.findings.emplace_back(KernelFinding{
      .rule = rule, .place = TextAt(place), .other = TextAt(other), .message = std::move(message)});
}

void Findings::Error(Rule rule, Pc place, Pc other, const std::string& message) {
  if (IsNew(rule, Severity::kError, place, other)) Add(rule, place, other, message);
}

void Findings::Fault(Rule rule, Consequence consequence, Pc place, const std::string& message,
                     Pc other) {
  Add(rule, place, other, message).consequence = consequence;
  throw Halt{};
}

void Findings::Doubt(Pc place, const std::string& reason, std::optional<Rule> rule) {
  if (!std::ranges::contains(outcome.doubts, TextAt(place), &KernelDoubt::place))
    outcome.doubts.push_back({rule, TextAt(place), reason});
}

void Findings::GiveUp(Pc place, const std::string& reason) {
  outcome.doubts.push_back({std::nullopt, TextAt(place), reason});
  throw Halt{};
}

void Findings::Assume(std::string_view words) {
  if (!std::ranges::contains(outcome.assumptions, words)) outcome.assumptions.emplace_back(words);
}

void Findings::Judge(const Part& part, Pc place, const std::function<std::string()>& who) {
  std::vector<Rule> broken;
  bool halts = false;
  Assignment at;
  for (const Requirement& requirement : part.requirements) {
    if (std::ranges::find_first_of(broken, requirement.after) != broken.end() ||
        !IsBroken(std::get<Holds>(requirement.claim), at))
      continue;
    broken.push_back(requirement.rule);
    halts = halts || requirement.consequence != Consequence::kWrongResult;
    if (!IsNew(requirement.rule, requirement.severity, place)) continue;
    KernelFinding& finding =
        Add(requirement.rule, place, kNoPc, Cat(requirement.describe(at), ", for ", who()));
    finding.severity = requirement.severity;
    finding.consequence = requirement.consequence;
    for (const auto& [name, value] : requirement.shown)
      finding.witness.emplace_back(name, at(value));
  }
  for (const auto& [rule, reason] : part.doubts) Doubt(place, reason, rule);
  if (halts) throw Halt{};
}

}  // namespace atomcheck
