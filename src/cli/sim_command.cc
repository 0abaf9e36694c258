#include "src/base/files.h"
#include "src/cli/commands.h"
#include "src/cli/inputs.h"
#include "src/cli/progress.h"
#include "src/cli/sim_files.h"
#include "src/cli/sim_kernel.h"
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

int Simulate(const SimFlags& flags, const SourceFile& source, const Console& console) {
  const Settings settings = ParseSettings(flags.settings);
  const Document document = ReadConcrete(source.text, flags.architecture, settings, flags.swept);
  if (document.kernel) return RunKernelSim(flags, source, document, console);
  const SimFiles files(flags, "");
  std::vector<Input> inputs;
  inputs.reserve(files.loads.size());
  for (const NamedFile& load : files.loads) inputs.push_back({load.name, Reader(load.path)});
  Simulation simulation(document, settings, std::move(inputs));
  for (const NamedFile& save : files.saves) simulation.CheckName(save.name);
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
  files.Save(std::bind_front(&Simulation::Save, &simulation), console, progress);
  if (!files.saves_to_standard_output())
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
