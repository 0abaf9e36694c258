#include "src/base/files.h"
#include "src/catalogue/atom.h"
#include "src/catalogue/omissions.h"
#include "src/catalogue/tables.h"
#include "src/cli/commands.h"
#include "src/cli/file_uses.h"
#include "src/cli/inputs.h"
#include "src/document/writer.h"
#include "src/generate/descriptor_document.h"
#include "src/import/input.h"
#include "src/layout/parse.h"
#include "src/picture/draw.h"
#include "src/picture/render.h"

namespace atomcheck {
namespace {

bool IsFile(const std::string& subject) { return subject == "-" || FileExists(subject); }

// A file's text, a layout itself, or a document for an atom, a mnemonic or a descriptor.
std::string TextOf(const ShowFlags& flags) {
  const std::string& subject = flags.subject;
  if (IsFile(subject)) return ReadFile(subject, kLargestInputTextBytes);
  if (Lowercase(subject).starts_with("0x"))
    return DescriptorDocument(subject, flags.input.instruction, flags.input.type);
  if (FindCuteAtom(subject) || !FindInstructions(subject).empty()) {
    const std::string& type = flags.input.type;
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

}  // namespace

int RunShow(const ShowFlags& flags, const Console& console) {
  const std::string output = Lowercase(flags.output);
  if (!output.empty() && !output.ends_with(".svg") && !output.ends_with(".html"))
    throw InputError("-o takes a name that ends in .svg or .html");
  if (flags.subject.empty()) {
    if (!output.empty()) throw InputError("-o needs a file, an atom or a layout to draw");
    console.out(CatalogueText());
    return kExitProved;
  }
  std::string text;
  try {
    FileUses uses;
    if (IsFile(flags.subject)) uses.AddInput(flags.subject, flags.subject);
    text = TextOf(flags);
    if (IsFile(flags.subject)) AddPtxInput(flags.subject, text, uses);
    if (!output.empty()) uses.AddOutput(flags.output, "-o " + flags.output);
    const Picture picture =
        Draw(flags.subject, Import(IsFile(flags.subject) ? flags.subject : "-", text, flags.input),
             flags.input.architecture, ParseSettings(flags.settings));
    if (output.empty()) {
      const std::string entry = IsFile(flags.subject) ? "" : EntryText(flags.subject);
      console.out(Cat(entry, entry.empty() ? "" : "\n",
                      ToTerminal(picture, console.colour, console.width_columns)));
    } else {
      WriteFileAtomically(flags.output,
                          output.ends_with(".svg") ? ToSvg(picture) : ToHtml(picture));
    }
    return kExitProved;
  } catch (const InputError& error) {
    return console.Reject(flags.subject, text, error);
  }
}

}  // namespace atomcheck
