// Changes to a document, as values that can be combined, and left out again.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "src/document/document.h"

namespace atomcheck {

// Names a step however many others are put in before it.
struct StepId {
  size_t authors = 0;  // The index of the author's step that it is, is a piece of, or precedes.
  int added = 0;       // 0 for the author's own, else which of those that were added there.

  bool operator==(const StepId&) const = default;
};
// "step 2", as the author counts.
std::string ToString(StepId id);

// The author's document, with the changes made so far.
class Draft {
 public:
  explicit Draft(Document document);

  Document& document() { return document_; }
  const std::vector<StepId>& step_ids() const { return step_ids_; }

  TensorDecl& tensor(const std::string& name);
  MapDecl& map(const std::string& name);
  // It throws an InputError if the change that added this step was left out.
  StepDecl& step(StepId id) { return document_.steps[IndexOf(id)]; }
  template <typename Action>
  Action& action(StepId id) {
    auto* found = std::get_if<Action>(&step(id).action);
    if (!found) throw InputError("another step has taken this one's place");
    return *found;
  }

  void InsertBefore(StepId id, StepDecl step) { Insert(IndexOf(id), id, std::move(step)); }
  void MoveBefore(StepId id, StepId later);
  // Puts these after a transfer, between the same tensors and spelled like it.
  void RepeatTransfer(StepId id, const std::vector<TmaStep>& transfers);

 private:
  size_t IndexOf(StepId id) const;
  void Insert(size_t index, StepId neighbour, StepDecl step);

  Document document_;
  std::vector<StepId> step_ids_;
};

// `make` sets only what `words` speak of, so that it can be made with or without other changes.
struct Change {
  std::string words;
  std::function<void(Draft&)> make;
};
using Changes = std::vector<Change>;

}  // namespace atomcheck
