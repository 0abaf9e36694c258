// An import in the making: the declarations so far, and what the input has left open.
#pragma once

#include "src/document/writer.h"
#include "src/import/imported/imported.h"

namespace atomcheck {

class ImportDraft {
 public:
  DocumentWriter& document() { return writer_; }

  // A note in the report, and a TODO above whatever is declared next.
  void Ask(const std::string& question);
  // A note in the report alone.
  void LeaveUnchecked(std::string note);
  // How the input was read: a note in the report, and a comment above whatever is declared next.
  void Remark(std::string remark);
  void KeepLinear(const std::string& tensor, const LinearLayout& layout) {
    notes_.linear_layouts[tensor] = layout;
  }
  void Miss(Gap gap);
  void AdviseIfSound(Subject subject, std::string advice);
  // The weakest that is given counts.
  void RestOn(Evidence evidence);
  // An atom and whatever it needs, which can also be read and mended without the rest.
  void AddAtom(const Subject& atom, const DocumentWriter& declarations);

  Imported Finish() const;

 private:
  DocumentWriter writer_;
  Imported notes_;  // All but the document.
};

// The whole of this line of the input.
constexpr Location WholeLine(int number) { return {number, 1, number + 1, 1}; }

}  // namespace atomcheck
