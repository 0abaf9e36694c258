// Decides one requirement: by Z3, or by enumeration where Z3 does not know.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "sim/enumerate.h"
#include "solver/solver.h"
#include "src/verify/report.h"

namespace atomcheck {

struct Proved {};
struct Refuted {
  Assignment smallest;  // Replayed by the simulator before anyone sees it.
};
struct Undecided {
  std::string reason;
};

struct Decision {
  std::variant<Proved, Refuted, Undecided> outcome;
  Method method = Method::kZ3;
  std::vector<std::string> scripts;  // The queries that settled it, if they were asked for.

  bool proved() const { return std::holds_alternative<Proved>(outcome); }
  const Refuted* refuted() const { return std::get_if<Refuted>(&outcome); }
};

struct Decider {
  Solver& solver;
  Domain domain;
  unsigned effort = Solver::kFullEffort;
  bool minimizes = true;
  bool writes_scripts = false;

  Decision Decide(const Requirement& requirement) const;
  // Tells the solver of the claims that Decide will be given, in order.
  void Expect(const std::vector<Part>& parts) const;
  // The least values of the symbols that the assumptions allow.
  Answer LeastValues() const;
};

}  // namespace atomcheck
