#include "src/semantics/instructions.h"

#include <algorithm>

#include "src/catalogue/tables.h"

namespace atomcheck {

void RequireArchitecture(const std::string& feature, const Architectures& available,
                         Location location, const Target& target, Part& part,
                         std::source_location site) {
  part.Require(Rule::kUnsupportedArch, location,
               std::ranges::contains(available, target.architecture),
               Cat(feature, " needs ", DescribeArchitectures(available), ", and the target is ",
                   target.architecture->name),
               Consequence::kRefusal, site);
}

void RequireAvailable(Feature feature, Location location, const Target& target, Part& part,
                      std::source_location site) {
  const FeatureEntry& entry = EntryOf(feature);
  RequireArchitecture(entry.title, entry.architectures, location, target, part, site);
}

void RequireAvailable(const Instruction& instruction, Location location, const Target& target,
                      Part& part, std::source_location site) {
  const std::string& qualifier = instruction.scarce_qualifier;
  RequireArchitecture(
      qualifier.empty() ? instruction.name : Cat(instruction.name, " with .", qualifier),
      instruction.architectures, location, target, part, site);
}

Part InstructionRequirements(const Instruction& instruction, Location location) {
  const Route& route = instruction.route;
  std::vector<Expr> parameters;
  parameters.reserve(instruction.parameters.size());
  for (const Parameter& parameter : instruction.parameters)
    parameters.push_back(parameter.variable);
  const std::vector<Expr> point = {route.each.lane, route.each.element};
  const std::vector<std::pair<std::string, Expr>> shown = {{"lane", point[0]},
                                                           {"element", point[1]}};
  Part part{Subject::OfInstruction(instruction.name)};
  const auto require_within = [&](const Operand& operand, const Position& place, const Expr& used,
                                  std::source_location site = std::source_location::current()) {
    const std::vector<Expr> extents = {operand.lanes, operand.bits / route.element_bits};
    part.requirements.push_back({.rule = Rule::kAtomShape,
                                 .location = location,
                                 .claim = Holds{Concat(parameters, point), used,
                                                AllBelow({place.lane, place.element}, extents)},
                                 .describe =
                                     [=](const Assignment& at) {
                                       return Cat("for lane ", at(point[0]), ", element ",
                                                  at(point[1]), ", the route names lane ",
                                                  at(place.lane), ", element ", at(place.element),
                                                  ", but that operand has ", extents[0],
                                                  " lanes of ", extents[1], " elements");
                                     },
                                 .shown = shown,
                                 .consequence = Consequence::kRefusal,
                                 .site = site});
  };
  require_within(instruction.from, route.from, route.writes && route.reads);
  require_within(instruction.to, route.to, route.writes);
  if (route.lanes_may_collide) return part;
  const Distinct once{parameters,
                      point,
                      Twins(point),
                      route.writes,
                      route.to.lane + route.to.element * instruction.lanes,
                      point};
  part.requirements.push_back({.rule = Rule::kNotBijective,
                               .location = location,
                               .claim = once,
                               .describe =
                                   [=](const Assignment& at) {
                                     return Cat("the route writes lane ", at(route.to.lane),
                                                ", element ", at(route.to.element), " twice");
                                   },
                               .shown = shown,
                               .after = {Rule::kAtomShape}});
  return part;
}

}  // namespace atomcheck
