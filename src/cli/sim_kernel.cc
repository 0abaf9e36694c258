#include "src/cli/sim_kernel.h"

#include "src/cli/sim_files.h"
#include "src/copies/follower.h"
#include "src/launch/simulate_kernel.h"
#include "src/report/holdings.h"
#include "src/verify/alike_findings.h"

namespace atomcheck {
namespace {

void RefuseFlagsOfSteps(const SimFlags& flags) {
  if (!flags.swept.empty()) throw InputError("--each is for steps; a kernel has its own grid");
  if (flags.thread)
    throw InputError("--thread is for steps; --trace follows an element of a kernel");
  const Settings settings = ParseSettings(flags.settings);
  if (SymbolValues(settings) != settings)
    throw InputError("--set gives a kernel's symbols only; a tensor's `align` places it");
}

std::string RanText(const SourceFile& source, const PreparedLaunch& prepared,
                    const SimFiles& files) {
  std::vector<std::string> zeros;
  for (const GlobalBuffer& buffer : prepared.buffers()) {
    if (buffer.initial == InitialData::kAny) zeros.push_back(buffer.name);
  }
  return Printable(
      Cat(source.name, ": ran ", Count(prepared.blocks(), "block"), '\n',
          zeros.empty() ? ""
                        : Cat("  note: with no --load, ", Join(zeros, ", "), " started as zeros\n"),
          files.saves.empty() ? "  note: --save NAME=FILE writes a tensor\n" : ""));
}

}  // namespace

int RunKernelSim(const SimFlags& flags, const SourceFile& source, Document document,
                 const Console& console) {
  RefuseFlagsOfSteps(flags);
  const SimFiles files(flags, PtxPathOf(*document.kernel, flags.file));
  std::shared_ptr<const PtxFile> ptx = PtxFile::Of(document, flags.file, flags.input);
  PreparedLaunch prepared(std::move(document), std::move(ptx));
  for (const NamedFile& save : files.saves) prepared.BufferNamed(save.name);
  std::vector<uint64_t> traced;
  traced.reserve(flags.traces.size());
  for (const std::string& element : flags.traces)
    traced.push_back(GlobalAddressOf(prepared.program(), element));
  Progress progress(console);
  for (const NamedFile& load : files.loads) {
    progress.Set("loading " + load.name);
    for (const std::string& warning : prepared.Load({load.name, Reader(load.path)}))
      progress.Interpose([&] { console.err(Printable(Cat("warning: ", warning, '\n'))); });
  }
  const int64_t blocks = prepared.blocks();
  const auto tell = [&](int64_t done) { progress.Set("running blocks", done, blocks); };
  tell(0);
  ElementFollower follower(WithTheirSources(traced, prepared));
  const KernelSimulation run =
      SimulateKernel(prepared, {.is_strict = flags.is_strict,
                                .on_progress = tell,
                                .observer = traced.empty() ? nullptr : &follower});

  const auto print = [&](const std::string& text) {
    progress.Interpose(
        [&] { (files.saves_to_standard_output() ? console.err : console.out)(text); });
  };
  for (const Finding& finding : WithAlikeFolded(run.findings))
    print(FindingText(source, finding, console.colour) + '\n');
  for (const uint64_t element : traced)
    print(Printable(follower.Text(element, prepared.ptx(), prepared.buffers())));
  if (run.end == RunEnd::kFaulted) {
    print(Printable(Cat(source.name, ": a GPU would not run this to its end\n")));
    return kExitRefuted;
  }
  if (run.end == RunEnd::kUndecided) {
    print(Printable(Cat(source.name, ": atomcheck cannot run this to its end\n")));
    for (const Doubt& doubt : run.doubts) print(DoubtText(doubt, console.colour));
    return kExitUndecided;
  }
  files.Save(std::bind_front(&PreparedLaunch::Save, &prepared), console, progress);
  if (!files.saves_to_standard_output()) print(RanText(source, prepared, files));
  return kExitProved;
}

}  // namespace atomcheck
