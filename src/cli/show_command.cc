#include "src/base/files.h"
#include "src/cli/commands.h"
#include "src/cli/file_uses.h"
#include "src/cli/inputs.h"
#include "src/generate/subject_text.h"
#include "src/import/input.h"
#include "src/picture/bases.h"
#include "src/picture/draw.h"
#include "src/picture/render.h"

namespace atomcheck {
namespace {

bool IsFile(const std::string& subject) { return subject == "-" || FileExists(subject); }

}  // namespace

int RunShow(const ShowFlags& flags, const Console& console) {
  const std::string output = Lowercase(flags.output);
  if (!output.empty() && !output.ends_with(".svg") && !output.ends_with(".html"))
    throw InputError("-o takes a name that ends in .svg or .html");
  if (flags.format != Format::kText &&
      (flags.format != Format::kJson || flags.subject.empty() || !output.empty()))
    throw InputError("show has --format json for a layout, and then takes no -o");
  if (flags.subject.empty()) {
    if (!output.empty()) throw InputError("-o needs a file, an atom or a layout to draw");
    console.out(CatalogueText());
    return kExitProved;
  }
  std::string text;
  try {
    FileUses uses;
    if (IsFile(flags.subject)) uses.AddInput(flags.subject, flags.subject);
    text = IsFile(flags.subject)
               ? ReadFile(flags.subject, kLargestInputTextBytes)
               : TextOfSubject(flags.subject, flags.input.instruction, flags.input.type);
    if (IsFile(flags.subject)) AddPtxInput(flags.subject, text, uses);
    if (!output.empty()) uses.AddOutput(flags.output, "-o " + flags.output);
    const Imported imported =
        Import(IsFile(flags.subject) ? flags.subject : "-", text, flags.input);
    const Settings settings = ParseSettings(flags.settings);
    if (flags.format == Format::kJson) {
      console.out(BasesJson(imported, {flags.input.architecture, SymbolValues(settings)}));
      return kExitProved;
    }
    const Picture picture = Draw(flags.subject, imported, flags.input.architecture, settings);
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
