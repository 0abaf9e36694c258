#include "src/base/files.h"
#include "src/cli/commands.h"
#include "src/cli/inputs.h"
#include "src/generate/open_copy.h"
#include "src/report/suggestions.h"

namespace atomcheck {

int RunSuggest(const SuggestFlags& flags, const Console& console) {
  if (flags.file.empty() == flags.from.empty())
    throw InputError("suggest takes a FILE, or --from and --to");
  std::string text;
  try {
    text = flags.file.empty()
               ? OpenCopyDocument(flags.from, flags.to, flags.input.type, flags.input.shape)
               : ReadFile(flags.file, kLargestDocumentBytes);
    Solver solver;
    const Suggestions found =
        Suggest(text, {.read = {flags.input.architecture, ParseSettings(flags.settings)}}, solver);
    console.out(flags.format == Format::kJson ? SuggestionsJson(found) : SuggestionsText(found));
    return !found.ways.empty()       ? kExitProved
           : found.undecided.empty() ? kExitRefuted
                                     : kExitUndecided;
  } catch (const InputError& error) {
    return console.Reject(flags.file.empty() ? "--from and --to" : flags.file, text, error);
  }
}

}  // namespace atomcheck
