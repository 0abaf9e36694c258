#include "src/generate/subject_text.h"

#include "src/catalogue/atom.h"
#include "src/catalogue/omissions.h"
#include "src/catalogue/tables.h"
#include "src/document/writer.h"
#include "src/generate/descriptor_document.h"
#include "src/layout/formula_layout.h"
#include "src/layout/parse.h"

namespace atomcheck {

std::string TextOfSubject(const std::string& subject, const std::string& instruction,
                          const std::string& type) {
  if (IsFormulaLayout(subject)) return subject;
  if (Lowercase(subject).starts_with("0x")) return DescriptorDocument(subject, instruction, type);
  if (FindCuteAtom(subject) || !FindInstructions(subject).empty()) {
    return LoneAtomText(subject, type.empty() ? std::nullopt : std::optional(FindType(type)));
  }
  RefuseIfLeftOut(Omission::kInstruction, subject, {});
  CheckQualifiers(subject);
  if (subject.find_first_of("(:<") != std::string::npos)
    return subject.contains(':') || subject.contains('<') || subject.contains('=')
               ? subject
               : ToString(ParseLayout(subject));
  std::vector<std::string> names = InstructionNames();
  for (const std::string& cute : CuteAtomNames()) names.push_back(cute);
  throw InputError(Cat("there is no file `", subject, "`, and the catalogue has no such entry",
                       Suggestion(subject, names)));
}

}  // namespace atomcheck
