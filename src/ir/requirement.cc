#include "src/ir/requirement.h"

#include "src/expr/digits.h"

namespace atomcheck {

Expr Image::Reaches(const std::vector<Expr>& target) const {
  const std::vector<Expr> point = GuessInverse(variables, image, target);
  Expr exists = true;
  for (size_t i = 0; i < point.size(); ++i) {
    exists =
        exists && point[i] >= variables[i].bounds().low && point[i] <= variables[i].bounds().high;
  }
  return exists && Substitute(guard && AllEqual(image, target), Pair(variables, point));
}

bool Part::Require(Rule rule, Location location, bool holds, std::string message,
                   Consequence consequence, std::source_location site) {
  requirements.push_back({.rule = rule,
                          .location = location,
                          .claim = Holds{.conclusion = holds},
                          .describe = [text = std::move(message)](auto&) { return text; },
                          .consequence = consequence,
                          .site = site});
  return holds;
}

void Part::Warn(Rule rule, Location location, std::string message, std::source_location site) {
  Require(rule, location, false, std::move(message), Consequence::kWrongResult, site);
  requirements.back().severity = Severity::kWarning;
}

void ValueRequirement::AddTo(Part& part, std::source_location site) const {
  part.requirements.push_back(
      {.rule = rule,
       .location = location,
       .claim = Holds{.conclusion = holds},
       .describe = [*this](const Assignment& at) { return Cat(before, at(value), after); },
       .shown = {{"value", value}},
       .consequence = consequence,
       .site = site});
}

}  // namespace atomcheck
