#include "src/import/imported/import_draft.h"

#include <algorithm>
#include <utility>

namespace atomcheck {

void ImportDraft::Ask(const std::string& question) {
  if (std::ranges::contains(notes_.unchecked, question)) return;
  writer_.Comment("TODO: " + question);
  LeaveUnchecked(question);
}

void ImportDraft::LeaveUnchecked(std::string note) { notes_.unchecked.push_back(std::move(note)); }

void ImportDraft::Remark(std::string remark) {
  writer_.Comment(remark);
  notes_.remarks.push_back(std::move(remark));
}

void ImportDraft::Miss(Gap gap) {
  writer_.Comment(Cat("TODO: ", gap.subject, ": ", gap.reason));
  notes_.gaps.push_back(std::move(gap));
}

void ImportDraft::AdviseIfSound(Subject subject, std::string advice) {
  notes_.advice_if_sound.emplace_back(std::move(subject), std::move(advice));
}

void ImportDraft::RestOn(Evidence evidence) {
  notes_.evidence = std::min(notes_.evidence.value_or(evidence), evidence);
}

void ImportDraft::AddAtom(const Subject& atom, const DocumentWriter& declarations) {
  notes_.atom_documents[atom] = declarations.Text();
  writer_.Append(declarations);
}

Imported ImportDraft::Finish() const {
  Imported imported = notes_;
  WrittenDocument written = writer_.Written();
  imported.document = std::move(written.text);
  imported.origins = std::move(written.origins);
  return imported;
}

}  // namespace atomcheck
