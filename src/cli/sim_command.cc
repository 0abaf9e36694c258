#include <algorithm>

#include "src/base/files.h"
#include "src/base/npy.h"
#include "src/cli/commands.h"
#include "src/cli/file_uses.h"
#include "src/cli/inputs.h"
#include "src/cli/progress.h"
#include "src/generate/atom_document.h"
#include "src/report/holdings.h"
#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

std::string DocumentOf(const SimFlags& flags) {
  if (flags.atom.empty() == flags.file.empty())
    throw InputError("sim takes a FILE, or --atom with --layout and --type");
  return flags.atom.empty() ? ReadFile(flags.file, kLargestDocumentBytes)
                            : AtomDocument(flags.atom, flags.layout, flags.type);
}

// What --load and --save take.
struct NamedFile {
  std::string name, path;
};

std::vector<NamedFile> ParseNamedFiles(const std::vector<std::string>& arguments,
                                       std::string_view flag) {
  std::vector<NamedFile> files;
  for (const std::string& argument : arguments) {
    const auto [name, path] = SplitAssignment(argument, flag);
    files.push_back({name, path});
  }
  return files;
}

// Saving a tensor or a space to the very file that it was loaded from is how that file is updated.
bool Updates(const NamedFile& save, const NamedFile& load) {
  const bool are_files = !IsStandardInput(load.path) && !IsStandardOutput(save.path);
  return are_files && save.name == load.name && IdentityOf(save.path) == IdentityOf(load.path);
}

void CheckFiles(const std::string& document, const std::vector<NamedFile>& loads,
                const std::vector<NamedFile>& saves) {
  if (std::ranges::count_if(loads, IsStandardInput, &NamedFile::path) + IsStandardInput(document) >
      1)
    throw InputError("only one of the document and the loads can come from standard input");
  FileUses uses;
  if (!document.empty()) uses.AddInput(document, "the document " + document);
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

int Simulate(const SimFlags& flags, const SourceFile& source, const Console& console) {
  const Settings settings = ParseSettings(flags.settings);
  const Document document = ReadConcrete(source.text, flags.architecture, settings, flags.swept);
  const std::vector<NamedFile> loads = ParseNamedFiles(flags.loads, "--load");
  const std::vector<NamedFile> saves = ParseNamedFiles(flags.saves, "--save");
  CheckFiles(flags.file, loads, saves);
  std::vector<Input> inputs;
  inputs.reserve(loads.size());
  for (const NamedFile& load : loads) inputs.push_back({load.name, Reader(load.path)});
  Simulation simulation(document, settings, std::move(inputs));
  for (const NamedFile& save : saves) simulation.CheckName(save.name);
  const Program& program = simulation.program();
  if (program.steps.empty() && program.tensor_maps.empty() && program.tensors.empty()) {
    throw InputError("there is no step to run");
  }
  if (flags.thread && (*flags.thread < 0 || *flags.thread >= program.threads)) {
    throw InputError(Cat("--thread must be below ", program.threads));
  }
  for (const Fault& fault : simulation.faults())
    console.out(FindingText(source, fault.finding, console.colour));
  if (!simulation.faults().empty()) {
    console.out(Printable(Cat(source.name, ": a GPU would not run this to its end\n")));
    return kExitRefuted;
  }
  Progress progress(console);
  const int64_t blocks = Product(program.Grid());
  progress.Set("filling the tensors");
  simulation.Run([&](int64_t done) { progress.Set("running blocks", done, blocks); });
  for (const std::string& doubt : simulation.doubts())
    progress.Interpose([&] { console.err(Printable(Cat("warning: ", doubt, '\n'))); });
  progress.Set("following elements");
  std::string text = flags.traces.empty() ? HoldingsText(simulation, flags.thread) : "";
  for (const std::string& element : flags.traces) text += TraceText(simulation, element);
  for (const NamedFile& file : saves) {
    const auto save = [&](const ByteSink& write) {
      simulation.Save(file.name, IsNpyName(file.path), write);
    };
    progress.Set("saving " + file.name);
    IsStandardOutput(file.path) ? save(console.out) : WriteFileAtomically(file.path, save);
  }
  if (std::ranges::none_of(saves, IsStandardOutput, &NamedFile::path))
    progress.Interpose(
        [&] { console.out(Printable(flags.atom.empty() ? text : Cat(source.text, '\n', text))); });
  return kExitProved;
}

}  // namespace

int RunSim(const SimFlags& flags, const Console& console) {
  const std::string name = flags.file.empty() ? "--atom" : flags.file;
  std::string text;
  try {
    text = DocumentOf(flags);
    return Simulate(flags, {name, text}, console);
  } catch (const InputError& error) {
    return console.Reject(name, text, error);
  }
}

}  // namespace atomcheck
