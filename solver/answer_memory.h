// Answers to questions that were asked before, perhaps about another reading of the same document.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "solver/solver.h"

namespace atomcheck {

// The arguments of Solver::Solve.
struct Question {
  const Expr& condition;
  const std::vector<Expr>& order;
  unsigned effort;
  IfNotLeast otherwise;
};

class AnswerMemory {
 public:
  // Two questions with the same key differ at most in the identity and names of their variables.
  struct Key {
    explicit Key(const Question& question);

    std::string condition;        // Its exact structure.
    std::string manner;           // The order, the effort and what else is asked for.
    std::vector<Expr> variables;  // In order of first appearance.
  };

  std::optional<Answer> Recall(const Key& key) const;
  void Keep(const Key& key, const Answer& answer);

 private:
  // A condition with no solution has none however it is asked about.
  std::unordered_set<std::string> unsolvable_;
  std::unordered_map<std::string, std::variant<std::vector<Int>, Unknown>> others_;
  size_t bytes_ = 0;
};

}  // namespace atomcheck
