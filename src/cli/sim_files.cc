#include "src/cli/sim_files.h"

#include <algorithm>

#include "src/base/npy.h"
#include "src/cli/file_uses.h"

namespace atomcheck {
namespace {

// Saving a tensor or a space to the very file that it was loaded from is how that file is updated.
bool Updates(const NamedFile& save, const NamedFile& load) {
  const bool are_files = !IsStandardInput(load.path) && !IsStandardOutput(save.path);
  return are_files && save.name == load.name && IdentityOf(save.path) == IdentityOf(load.path);
}

}  // namespace

SimFiles::SimFiles(const SimFlags& flags, const std::string& ptx_path)
    : loads(ParseNamedFiles(flags.loads, "--load")), saves(ParseNamedFiles(flags.saves, "--save")) {
  const std::string& document = flags.file;
  if (std::ranges::count_if(loads, IsStandardInput, &NamedFile::path) + IsStandardInput(document) >
      1)
    throw InputError("only one of the document and the loads can come from standard input");
  FileUses uses;
  if (!document.empty()) uses.AddInput(document, "the document " + document);
  if (!ptx_path.empty()) uses.AddInput(ptx_path, "the PTX " + ptx_path);
  for (const NamedFile& load : loads) {
    if (std::ranges::none_of(saves, [&](const NamedFile& save) { return Updates(save, load); }))
      uses.AddInput(load.path, Cat("--load ", load.name, '=', load.path));
  }
  uses.AddOutput("-", "standard output");
  for (const NamedFile& save : saves) {
    if (Lowercase(save.path).ends_with(".npz"))
      throw InputError(Cat("--save writes a .npy or raw bytes, not the archive ", save.path));
    uses.AddOutput(save.path, Cat("--save ", save.name, '=', save.path));
  }
}

bool SimFiles::saves_to_standard_output() const {
  return std::ranges::any_of(saves, IsStandardOutput, &NamedFile::path);
}

void SimFiles::Save(const Saver& saver, const Console& console, Progress& progress) const {
  for (const NamedFile& file : saves) {
    const auto save = [&](const ByteSink& write) { saver(file.name, IsNpyName(file.path), write); };
    progress.Set("saving " + file.name);
    IsStandardOutput(file.path) ? save(console.out) : WriteFileAtomically(file.path, save);
  }
}

}  // namespace atomcheck
