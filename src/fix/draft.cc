#include "src/fix/draft.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {

std::string ToString(StepId id) { return Cat("step ", id.authors + 1); }

Draft::Draft(Document document) : document_(std::move(document)) {
  for (size_t i = 0; i < document_.steps.size(); ++i) step_ids_.push_back({i});
}

TensorDecl& Draft::tensor(const std::string& name) {
  return *std::ranges::find(document_.tensors, name, &TensorDecl::name);
}

MapDecl& Draft::map(const std::string& name) {
  return *std::ranges::find_if(document_.maps,
                               [&](const MapDecl& decl) { return decl.map.name == name; });
}

void Draft::MoveBefore(StepId id, StepId later) {
  const auto to = static_cast<ptrdiff_t>(IndexOf(id)),
             from = static_cast<ptrdiff_t>(IndexOf(later));
  if (from < to) return;
  const auto move = [&](auto& list) {
    std::rotate(list.begin() + to, list.begin() + from, list.begin() + from + 1);
  };
  move(step_ids_);
  move(document_.steps);
}

void Draft::RepeatTransfer(StepId id, const std::vector<TmaStep>& transfers) {
  size_t index = IndexOf(id);
  StepDecl repeated = step(id);
  for (const TmaStep& transfer : transfers) {
    repeated.action = transfer;
    Insert(++index, id, repeated);
  }
}

size_t Draft::IndexOf(StepId id) const {
  const auto found = std::ranges::find(step_ids_, id);
  if (found == step_ids_.end()) throw InputError("the step to change was never added");
  return found - step_ids_.begin();
}

void Draft::Insert(size_t index, StepId neighbour, StepDecl step) {
  const auto added = std::ranges::count(step_ids_, neighbour.authors, &StepId::authors);
  const auto place = static_cast<ptrdiff_t>(index);
  step_ids_.insert(step_ids_.begin() + place, {neighbour.authors, static_cast<int>(added)});
  document_.steps.insert(document_.steps.begin() + place, std::move(step));
}

}  // namespace atomcheck
