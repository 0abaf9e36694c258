#include "src/launch/simulate_document.h"

#include "src/base/work_limit.h"

namespace atomcheck {
namespace {

// `run` is a Simulation or a PreparedLaunch.
template <typename Finished>
void SaveAll(const Finished& run, const SimulationRequest& request, SimulationResult& result) {
  for (const std::string& name : request.saves) {
    std::string& saved = result.saved[name] = {};
    run.Save(name, request.saves_npy, [&](std::string_view bytes) { saved += bytes; });
  }
}

void RunLaunch(const Document& document, const std::vector<Input>& inputs,
               const SimulationRequest& request, SimulationResult& result) {
  PreparedLaunch prepared(document, PtxFile::Of(document, request.document_path));
  for (const std::string& name : request.saves) prepared.BufferNamed(name);
  for (const Input& input : inputs) result.warnings.append_range(prepared.Load(input));
  const KernelSimulation run = SimulateKernel(prepared, {.is_strict = request.is_strict});
  result.end = run.end;
  if (run.end != RunEnd::kFinished) {
    result.cause =
        run.end == RunEnd::kFaulted ? run.findings.at(0).message : run.doubts.at(0).reason;
    return;
  }
  for (const Finding& finding : run.findings) {
    if (finding.severity == Severity::kError)
      result.warnings.push_back(Cat(finding.rule, ": ", finding.message));
  }
  SaveAll(prepared, request, result);
}

void RunSteps(const Document& document, std::vector<Input> inputs, const SimulationRequest& request,
              SimulationResult& result) {
  Simulation simulation(document, request.settings, std::move(inputs));
  for (const std::string& name : request.saves) simulation.CheckName(name);
  if (!simulation.faults().empty()) {
    result.end = RunEnd::kFaulted;
    result.cause = simulation.faults()[0].finding.message;
    return;
  }
  simulation.Run([](int64_t) { CheckWorkLimit(); });
  result.warnings = simulation.doubts();
  SaveAll(simulation, request, result);
}

}  // namespace

SimulationResult SimulateDocument(std::string_view text, SimulationRequest request) {
  std::vector<Input> inputs;
  inputs.reserve(request.loads.size());
  for (auto& [name, contents] : request.loads)
    inputs.push_back({name, Reader::OfContents(name, std::move(contents))});
  const Document document = ReadConcrete(text, request.architecture, request.settings);
  SimulationResult result;
  for (const TensorDecl& tensor : document.tensors) result.types[tensor.name] = tensor.type.name;
  if (document.kernel) {
    RunLaunch(document, inputs, request, result);
  } else {
    RunSteps(document, std::move(inputs), request, result);
  }
  return result;
}

}  // namespace atomcheck
