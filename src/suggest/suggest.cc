#include "src/suggest/suggest.h"

#include <algorithm>
#include <set>

#include "src/catalogue/catalogue.h"
#include "src/catalogue/tables.h"
#include "src/document/writer.h"
#include "src/fix/fixes.h"
#include "src/lower/lower.h"
#include "src/suggest/candidates.h"

namespace atomcheck {
namespace {

// With its one open step, the tensors of that step, and a target.
Document OpenCopyOf(std::string_view text, ReadOptions options) {
  options.allows_open_steps = true;
  Document document = ReadDocument(text, options);
  if (document.steps.empty() && document.tensors.size() == 2 && !document.kernel) {
    std::ranges::sort(document.tensors, {},
                      [](const TensorDecl& tensor) { return tensor.source.location.line; });
    document.steps.push_back({.from = document.tensors[0].name, .to = document.tensors[1].name});
  }
  const auto is_settled = [](const StepDecl& step) {
    const auto* copy = std::get_if<CopyStep>(&step.action);
    return !copy || !copy->atom.name.empty();
  };
  std::erase_if(document.steps, is_settled);
  if (document.steps.size() != 1) {
    throw InputError(
        "suggest needs one step that has `from` and `to` and no `atom`, or a document of just two "
        "tensors",
        document.steps.empty() ? Location{} : document.steps[1].source.location);
  }
  const StepDecl step = document.steps[0];
  // Registers may take their shape from a third tensor.
  const bool may_need_others = std::ranges::any_of(document.tensors, [](const TensorDecl& tensor) {
    return tensor.tiling && std::holds_alternative<TmemCopy>(*tensor.tiling);
  });
  std::erase_if(document.tensors, [&](const TensorDecl& tensor) {
    return !may_need_others && tensor.name != step.from && tensor.name != step.to;
  });
  document.maps.clear();
  Document tensors_alone = document;
  tensors_alone.steps.clear();
  document.architecture = Lower(tensors_alone).architecture;
  return document;
}

std::vector<std::string> CuteAtomsOf(const std::string& instruction) {
  const std::vector<InstructionPtr> all = AllInstructions();
  const auto entry = std::ranges::find(all, instruction, &Instruction::name);
  if (entry == all.end()) return {};
  std::vector<std::string> names;
  for (const std::string& name : CuteAtomNames()) {
    try {
      if (FindCuteAtom(name).value().instructions == std::vector{*entry}) names.push_back(name);
    } catch (const InputError&) {
      // It is a template, whose type chooses among its instructions.
      if (std::ranges::contains(FindCuteAtom(name + "<uint32_t>").value().instructions, *entry))
        names.push_back(Cat(name, "<uint", (*entry)->to.bits, "_t>"));
    }
  }
  return names;
}

ProvedWay Measured(const CandidateCopy& candidate, const Program& program, const Report& report) {
  ProvedWay way{.instruction = candidate.instruction,
                .arrangement = candidate.arrangement,
                .evidence = report.evidence};
  for (const Step& step : program.steps)
    way.instructions += std::holds_alternative<TensorIssue>(step.issue);
  const auto* issue = std::get_if<LaneIssue>(&program.steps[0].issue);
  if (!issue) return way;
  const int64_t runs =
      ExtentOf(issue->call) * CeilDiv(ExtentOf(issue->thread), program.architecture->warp_lanes);
  // An entry that is a load and a store is named by both.
  way.instructions = runs * (1 + std::ranges::count(way.instruction, '+'));
  const Traffic& traffic = report.steps[0].traffic;
  if (traffic.banks) {
    way.wavefronts = runs * traffic.banks->wavefronts;
    way.ideal_wavefronts = runs * traffic.banks->ideal_wavefronts;
  }
  if (traffic.sectors) way.sectors = runs * traffic.sectors->sectors;
  return way;
}

auto CostOf(const ProvedWay& way) {
  return std::tuple(way.instructions, way.wavefronts.value_or(0), way.sectors.value_or(0));
}

std::optional<Fix> SwizzleFor(const std::string& text, const VerifyOptions& options,
                              Solver& solver) {
  const Document document = ReadDocument(text);
  const Program program = Lower(document);
  Report report = Verify(document, program, options, solver);
  AddFixes({text, document, program}, options, solver, report);
  const auto conflict = std::ranges::find(report.findings, Rule::kBankConflict, &Finding::rule);
  if (conflict == report.findings.end() || conflict->fixes.empty()) return std::nullopt;
  return conflict->fixes[0];
}

}  // namespace

Suggestions Suggest(std::string_view text, const VerifyOptions& options, Solver& solver) {
  StartClock(options, solver);
  const Document open = OpenCopyOf(text, options.read);
  const VerifyOptions quick{.findings_with_conditions = 0,
                            .minimizes_witnesses = false,
                            .stops_at_first_faulty_part = true};
  Suggestions found{open.steps[0].from, open.steps[0].to, open.architecture->name};
  for (const CandidateCopy& candidate : CandidatesFor(open)) {
    CheckWorkLimit();
    try {
      const std::string written = DocumentText(candidate.document);
      const Document document = ReadDocument(written);
      const Program program = Lower(document);
      const Report report = Verify(document, program, quick, solver);
      if (report.verdict == Verdict::kUndecided) found.undecided.push_back(candidate.instruction);
      if (report.verdict != Verdict::kProved) continue;
      ProvedWay& way = found.ways.emplace_back(Measured(candidate, program, report));
      way.document = written;
    } catch (const InputError&) {
      continue;  // This instruction cannot even be asked to make the copy.
    }
  }
  std::ranges::stable_sort(found.ways, {}, CostOf);
  std::set<std::string> listed;
  std::erase_if(found.ways,
                [&](const ProvedWay& way) { return !listed.insert(way.instruction).second; });
  std::erase_if(found.undecided,
                [&](const std::string& name) { return !listed.insert(name).second; });
  for (ProvedWay& way : found.ways) way.cute_atoms = CuteAtomsOf(way.instruction);
  if (!found.ways.empty() && found.ways[0].wavefronts > found.ways[0].ideal_wavefronts)
    found.swizzle = SwizzleFor(found.ways[0].document, {.time_limit = options.time_limit}, solver);
  return found;
}

}  // namespace atomcheck
