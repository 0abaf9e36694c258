#include "src/cli/commands.h"
#include "src/cli/inputs.h"
#include "src/document/document.h"
#include "src/import/input.h"
#include "src/import/pasted/ck_transpose.h"
#include "src/review/review_kernel.h"

namespace atomcheck {
namespace {

CkTranspose ProblemOf(const ImportFlags& flags) {
  if (flags.input.type.empty() || flags.tile.size() != 2 || flags.waves.size() != 2) {
    throw InputError(
        "--ck-transpose needs a type, a tile and a wave grid, as in --type f16 --tile 64x64 "
        "--waves 2x2");
  }
  return {flags.input.type,
          {flags.tile[0], flags.tile[1]},
          {flags.waves[0], flags.waves[1]},
          flags.pads_rows,
          flags.pads_columns};
}

std::string CopyOfKernel(const ImportFlags& flags, std::string_view text, int line) {
  ReviewOptions options{.kernel = {.document_path = flags.file}};
  options.verify.read = {flags.input.architecture, ParseSettings(flags.settings)};
  for (const NamedFile& load : ParseNamedFiles(flags.loads, "--load"))
    options.kernel.loads.emplace_back(load.name, [path = load.path] { return Reader(path); });
  return ImportKernelCopy(text, line, std::move(options));
}

}  // namespace

int RunImport(const ImportFlags& flags, const Console& console) {
  if (flags.ck_transpose == !flags.file.empty())
    throw InputError("import takes a FILE, or --ck-transpose");
  std::string text;
  try {
    if (!flags.ck_transpose) text = ReadArgument(flags.file);
    if (flags.copy_line) {
      console.out(CopyOfKernel(flags, text, *flags.copy_line));
      return kExitProved;
    }
    const Imported imported = flags.ck_transpose ? ImportCkTranspose(ProblemOf(flags))
                                                 : Import(flags.file, text, flags.input);
    try {
      ReadDocument(imported.document);
    } catch (const InputError& error) {
      throw InputError(error.what(), imported.OriginOf(error.location()));
    }
    console.out(imported.document);
    return kExitProved;
  } catch (const InputError& error) {
    return console.Reject(flags.ck_transpose ? "--ck-transpose" : flags.file, text, error);
  }
}

}  // namespace atomcheck
