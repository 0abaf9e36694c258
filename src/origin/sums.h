// Whether a sum has exactly the terms that a statement asks for, and what a proof of that rests on.
#pragma once

#include <optional>
#include <set>
#include <variant>

#include "src/origin/quantity.h"
#include "src/origin/tracker.h"

namespace atomcheck {

class TermCheck {
 public:
  TermCheck(const Quantities& quantities, const BoundStatement& statement);

  // Of a sum of the statement's contraction, at the right position for these free indices. The
  // message follows the name of the element.
  std::optional<EnsureFault> Compare(const Quantity& sum, std::span<const int64_t> indices);

 private:
  // Or why a lookup fails.
  std::variant<std::vector<TermRun>, std::string> WantedTerms(
      std::span<const int64_t> indices) const;
  EnsureFault Describe(const Quantity& sum, const std::vector<TermRun>& held,
                       const std::vector<TermRun>& wanted) const;

  const Quantities& quantities_;
  const BoundStatement& statement_;
  const Contraction& form_;
  std::vector<size_t> steering_indices_;  // The free ones on which the wanted terms depend.
  // The steps found right, each followed by the values of those indices.
  std::set<std::vector<int64_t>> right_;
  uint32_t last_right_step_ = ValueHistory::kNoStep;
};

// Of the steps that are marked.
std::vector<std::string> AssumptionsOf(const Quantities& quantities,
                                       const BoundStatement& statement,
                                       const std::vector<bool>& is_marked);

// Counts the last index fastest. False, with all at 0 again, after the last.
bool NextIndices(std::span<int64_t> values, std::span<const BoundStatement::Index> indices);

}  // namespace atomcheck
