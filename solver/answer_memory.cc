#include "solver/answer_memory.h"

#include <algorithm>

#include "src/base/text.h"
#include "src/expr/fingerprint.h"

namespace atomcheck {
namespace {

constexpr size_t kMostRememberedBytes = 8 << 20;

}  // namespace

AnswerMemory::Key::Key(const Question& question)
    : condition(Fingerprint(question.condition)),
      manner(Cat(question.effort, ' ', static_cast<int>(question.otherwise))),
      variables(VariablesIn({question.condition})) {
  for (const Expr& wanted : question.order)
    manner += Cat(' ', std::ranges::find(variables, wanted.id(), &Expr::id) - variables.begin());
  manner += ';';
}

std::optional<Answer> AnswerMemory::Recall(const Key& key) const {
  if (unsolvable_.contains(key.condition)) return NoSolution{};
  const auto found = others_.find(key.manner + key.condition);
  if (found == others_.end()) return std::nullopt;
  if (const auto* unknown = std::get_if<Unknown>(&found->second)) return *unknown;
  const auto& values = std::get<std::vector<Int>>(found->second);
  Assignment solution;
  for (size_t i = 0; i < values.size(); ++i) solution.Set(key.variables[i], values[i]);
  return solution;
}

void AnswerMemory::Keep(const Key& key, const Answer& answer) {
  if (bytes_ > kMostRememberedBytes) *this = {};
  bytes_ += sizeof(Key) + key.condition.size() + key.variables.size() * sizeof(Int);
  if (const auto* solution = std::get_if<Assignment>(&answer)) {
    others_[key.manner + key.condition] = (*solution)(key.variables);
  } else if (const auto* unknown = std::get_if<Unknown>(&answer)) {
    others_[key.manner + key.condition] = *unknown;
  } else {
    unsolvable_.insert(key.condition);
  }
}

}  // namespace atomcheck
