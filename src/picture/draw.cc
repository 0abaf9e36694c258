#include "src/picture/draw.h"

#include <algorithm>
#include <numeric>

#include "src/catalogue/traits.h"
#include "src/picture/figures.h"
#include "src/review/review.h"
#include "src/simulate/choose_settings.h"
#include "src/verify/alike_findings.h"
#include "src/verify/descriptor_calls.h"

namespace atomcheck {
namespace {

Witness WitnessFor(const Report& report, const Subject& subject) {
  const auto found = std::ranges::find_if(report.findings, [&](const Finding& finding) {
    return finding.subject == subject && finding.severity == Severity::kError;
  });
  return {found == report.findings.end() ? nullptr : &*found};
}

void TakeCounterexample(const Report& report, const Document& document, Settings& settings) {
  if (report.CountOf(Severity::kError) == 0) return;
  for (const auto& [name, value] : report.findings[0].witness) {
    const bool is_symbol =
        document.scope.contains(name) || name == "shared.stage" || name.ends_with(".address");
    if (is_symbol) settings.try_emplace(name, Narrow(value));
  }
}

void DrawAtoms(const Document& document, const Program& program, const Report& report,
               Elements& elements, Picture& picture) {
  const auto draw = [&](const Atom& atom, const Subject& subject) {
    const InstructionPtr instruction = InstructionOf(atom, *program.architecture);
    if (!atom.traits && !instruction) return;
    Traits traits;
    try {
      traits = atom.traits ? *atom.traits
                           : TrueTraits(*instruction, instruction->ParameterValues(atom.operands));
    } catch (const InputError& error) {
      picture.findings.push_back(Cat("not drawn: ", error.what()));
      return;
    }
    if (traits.src.rank() != 2 || traits.dst.rank() != 2) return;
    const int64_t route_bits =
        instruction ? std::gcd(instruction->route.element_bits, kRegisterBits) : kRegisterBits;
    picture.figures.push_back(DrawAtom(atom.name, traits,
                                       document.type ? document.type->bits : route_bits,
                                       WitnessFor(report, subject), elements));
  };
  for (const Atom& atom : document.atoms) draw(atom, Subject::OfAtom(atom.name));
  for (const Located<InstructionPtr>& own : document.instructions) {
    if (document.atoms.empty() && document.steps.empty())
      draw({.name = own.value->name, .instructions = {own.value}}, {});
  }
}

void DrawSteps(const Program& program, const Report& report, Elements& elements, Picture& picture) {
  // Every step is drawn in the block of the first counterexample.
  const Witness first{report.findings.empty() ? nullptr : report.findings.data()};
  std::vector<int64_t> place;
  for (const int64_t blocks : program.Grid())
    place.push_back(std::min(first(Cat("block", place.size())).value_or(0), blocks - 1));
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    const std::optional<Assignment> block = step.InBlock(place);
    if (step.moves.empty() || !block) continue;
    const Subject subject = Subject::OfStep(i);
    const auto add = [&](std::optional<Figure> figure) {
      if (!figure) return;
      figure->title = Cat(subject, ": ", figure->title);
      picture.figures.push_back(std::move(*figure));
    };
    const auto* box = std::get_if<TensorIssue>(&step.issue);
    const Figure moved = DrawStep(program, step, *block, WitnessFor(report, subject), elements);
    if (!box || (!step.from.empty() && !step.to.empty())) add(moved);
    add(box ? DrawBox(*box, WitnessFor(report, subject), elements)
            : DrawBanks(program, step, elements));
  }
}

void DrawDeclarations(const Program& program, const Report& report, Elements& elements,
                      Picture& picture) {
  for (const Tensor& tensor : program.tensors)
    picture.figures.push_back(
        DrawTensor(tensor, WitnessFor(report, Subject::OfTensor(tensor.name)), elements));
  for (const TensorMap& map : program.tensor_maps) {
    const TensorIssue issue{.map = map,
                            .coords = std::vector<Expr>(map.rank()),
                            .im2col_offsets = std::vector<Expr>(map.lower_corner.size())};
    if (std::optional<Figure> figure = DrawBox(issue, {}, elements))
      picture.figures.push_back(std::move(*figure));
  }
}

// That of the first finding's step if it has a mark, and otherwise the first that has one.
std::optional<size_t> FaultyFigure(const Picture& picture, const Report& report) {
  if (report.findings.empty()) return std::nullopt;
  for (const std::string& title : {Cat(report.findings[0].subject, ": "), std::string()}) {
    const auto found = std::ranges::find_if(picture.figures, [&](const Figure& figure) {
      const auto has_mark = [](const Grid& grid) { return grid.FirstMark().has_value(); };
      return figure.title.starts_with(title) && std::ranges::any_of(figure.grids, has_mark);
    });
    if (found != picture.figures.end()) return found - picture.figures.begin();
  }
  return std::nullopt;
}

}  // namespace

Picture Draw(const std::string& name, const Imported& imported, const std::string& architecture,
             Settings settings) {
  Solver solver;
  const ReadOptions read{architecture, SymbolValues(settings)};
  std::optional<KernelTimeline> timeline;
  const KernelOptions kernel{.document_path = name,
                             .on_timeline = [&](KernelTimeline run) { timeline = std::move(run); }};
  const Report report =
      ReviewImported(imported, {.verify = {.read = read}, .kernel = kernel}, solver);
  if (report.verdict == Verdict::kInvalid) {
    const Finding& error = report.findings[0];
    if (error.code) throw CodeError(error.message, *error.code);
    throw InputError(error.message, error.location);
  }
  TakeCounterexample(report, ReadDocument(imported.document, read), settings);
  settings = ChooseSettings(imported.document, settings);
  const Document document = ReadConcrete(imported.document, architecture, settings);
  const Program program = Place(document, settings);

  Picture picture{Cat(name, ": ", report.verdict, " (", report.architecture,
                      "; evidence: ", report.evidence, ')')};
  for (const Finding& finding : WithAlikeFolded(report.findings)) {
    picture.findings.push_back(
        Cat(finding.severity, '[', finding.rule, "]: ", Split(finding.message, '\n')[0]));
    if (finding.fixes.empty()) continue;
    const std::string fix = "fix: " + finding.fixes[0].summary;
    if (!std::ranges::contains(picture.findings, fix)) picture.findings.push_back(fix);
  }
  std::vector<std::string> values;
  for (const auto& [symbol, value] : settings) values.push_back(Cat(symbol, " = ", value));
  if (!values.empty()) picture.findings.push_back("drawn with " + Join(values, ", "));
  if (document.kernel) {
    picture.timeline = std::move(timeline);
    picture.copies = report.copies;
    for (const Doubt& doubt : report.doubts)
      picture.findings.push_back("undecided: " + doubt.reason);
  }
  picture.findings.append_range(DescribeDescriptors(program));
  for (const std::string& question : report.unchecked)
    picture.findings.push_back("not checked: " + question);

  Elements elements;
  DrawAtoms(document, program, report, elements, picture);
  if (std::ranges::all_of(program.steps, [](const Step& step) { return step.moves.empty(); }))
    DrawDeclarations(program, report, elements, picture);
  DrawSteps(program, report, elements, picture);
  picture.faulty_figure = FaultyFigure(picture, report);
  return picture;
}

}  // namespace atomcheck
