#include "src/lower/lower.h"

#include <algorithm>
#include <ranges>

#include "src/catalogue/mma_forms.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/ir/injectivity.h"
#include "src/lower/atoms.h"
#include "src/lower/context.h"
#include "src/lower/mma_checks.h"
#include "src/lower/operand_tiles.h"
#include "src/lower/tensors.h"
#include "src/lower/tmem_checks.h"
#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

// A document that gives no `cluster` gets the least that its instructions need.
int64_t ChooseCluster(const Document& document) {
  int64_t ctas = document.cluster_ctas;
  if (document.source.Find("cluster")) return ctas;
  for (const StepDecl& step : document.steps) {
    const auto* copy = std::get_if<CopyStep>(&step.action);
    const auto* raw = std::get_if<RawStep>(&step.action);
    if (const auto* operand = std::get_if<OperandStep>(&step.action))
      ctas = std::max(ctas, operand->instruction.ctas);
    if (!copy && !raw) continue;
    for (const InstructionPtr& instruction : copy ? copy->atom.instructions : raw->instructions)
      ctas = std::max(ctas, instruction->ctas);
  }
  return ctas;
}

// The default if it will do, and otherwise the first that does, if any.
const Architecture* LeastWithAll(const std::vector<Architectures>& needs) {
  const auto has_all = [&](const Architecture& candidate) {
    return std::ranges::all_of(needs,
                               [&](const auto& n) { return std::ranges::contains(n, &candidate); });
  };
  if (has_all(DefaultArchitecture())) return &DefaultArchitecture();
  const auto first = std::ranges::find_if(AllArchitectures(), has_all);
  return first == AllArchitectures().end() ? nullptr : &*first;
}

const Architecture* ChooseArchitecture(const Document& document) {
  if (document.architecture) return document.architecture;
  std::vector<Architectures> needs;
  const auto need = [&](const std::vector<InstructionPtr>& instructions) {
    Architectures with_any;
    for (const InstructionPtr& meaning : instructions)
      with_any.append_range(meaning->architectures);
    if (!instructions.empty()) needs.push_back(with_any);
  };
  for (const Atom& atom : document.atoms) need(atom.instructions);
  for (const Located<InstructionPtr>& own : document.instructions) need({own.value});
  if (std::ranges::contains(document.tensors, Space::kTensorMemory, &TensorDecl::space))
    needs.push_back(EntryOf(Feature::kTensorMemory).architectures);
  if (document.cluster_ctas > 1) needs.push_back(EntryOf(Feature::kCluster).architectures);
  for (const MapDecl& decl : document.maps) needs.push_back(decl.map.type->architectures);
  for (const StepDecl& step : document.steps) {
    if (const auto* copy = std::get_if<CopyStep>(&step.action)) need(copy->atom.instructions);
    if (const auto* raw = std::get_if<RawStep>(&step.action)) need(raw->instructions);
    if (const auto* replace = std::get_if<ReplaceStep>(&step.action))
      needs.insert(needs.end(), {EntryOf(Feature::kReplace).architectures,
                                 replace->result.map.type->architectures});
    const auto* bulk = std::get_if<BulkStep>(&step.action);
    if (bulk && bulk->issue.byte_mask) needs.push_back(EntryOf(Feature::kByteMask).architectures);
    if (const auto* operand = std::get_if<OperandStep>(&step.action))
      needs.push_back(operand->instruction.architectures);
    const auto* tma = std::get_if<TmaStep>(&step.action);
    // Of the forms of gather4, this is the one that the fewest targets have.
    if (tma && !tma->rows.empty())
      needs.push_back(EntryOf(Feature::kGatherToCluster).architectures);
    if (tma && tma->delivery.signals_pair_leader)
      needs.push_back(EntryOf(Feature::kSignalToPair).architectures);
  }
  const Architecture* const for_copies = LeastWithAll(needs);
  for (const TensorDecl& tensor : document.tensors) {
    if (!tensor.MmaForms().empty()) needs.push_back(ArchitecturesOf(tensor.MmaForms()));
  }
  if (const Architecture* for_mmas_too = LeastWithAll(needs)) return for_mmas_too;
  return for_copies ? for_copies : &DefaultArchitecture();
}

// A step with no register tensor, or one that overruns it, still needs registers to exist.
void ReserveRegisters(const Document& document, const LowerOptions& options, Program& program) {
  int64_t bytes = std::max(program.register_file_bytes, options.least_register_file_bytes);
  for (const StepDecl& step : document.steps) {
    const auto* raw = std::get_if<RawStep>(&step.action);
    if (!raw) continue;
    for (const Operand& operand : {raw->instructions[0]->from, raw->instructions[0]->to}) {
      if (operand.in_memory()) continue;
      const int64_t bits = raw->first_register * kRegisterBits + ExtentOf(raw->call) * operand.bits;
      bytes = std::max(bytes, RoundUp(bits, kRegisterBits) / kByteBits);
    }
  }
  program.register_file_bytes = bytes;
}

// A register tensor that no step uses can still be asked whether it names each element once.
void RequireFragmentBijective(const Tensor& tensor, Part& part) {
  const Tiling& tiling = tensor.tiling;
  const Expr thread = Expr::Index("thread", tiling.threads());
  const Expr value = Expr::Index("value", tiling.values());
  const Expr index = Expr::Index("index", Product(tiling.tiler));
  part.requirements.push_back(
      {.rule = Rule::kNotBijective,
       .location = tensor.location,
       .claim = Covers{{},
                       {index},
                       true,
                       {index},
                       {{{thread, value}, true, {tiling.Index(thread, value)}}}},
       .describe =
           [=, name = tensor.name](const Assignment& at) {
             return Cat("no thread holds ", ElementName(name, at(Unflatten(index, tiling.tiler))));
           },
       .shown = {{"index", index}}});
  part.Require(Rule::kOutOfBounds, tensor.location, tiling.cosize() <= Product(tiling.tiler),
               Cat(tiling.Text(), " reaches beyond a tile of ", Product(tiling.tiler), " elements"),
               Consequence::kWrongResult);
}

bool Broadcasts(const SymbolicLeaf& leaf) { return leaf.stride.Is(0) && !leaf.extent.Is(1); }

// That the element is the first of those that a stride of 0 makes one.
Expr IsFirstOfBroadcast(const TensorLayout& layout, const std::vector<Expr>& element) {
  Expr is_first = true;
  for (int mode = 0; mode < layout.rank(); ++mode) {
    Expr weight = 1;
    for (const SymbolicLeaf& leaf : layout.modes[mode]) {
      if (Broadcasts(leaf)) is_first = is_first && Equal(element[mode] / weight % leaf.extent, 0);
      weight = weight * leaf.extent;
    }
  }
  return is_first;
}

TensorLayout WithoutBroadcasts(TensorLayout layout) {
  for (SymbolicLeaf& leaf : layout.modes | std::views::join) {
    if (Broadcasts(leaf)) leaf.extent = 1;
  }
  return layout;
}

// A memory tensor that no step uses is asked whether its layout is injective. A stride of 0 is
// deliberate, unlike other overlaps.
void RequireInjective(const Tensor& tensor, Part& part) {
  const std::vector<Expr> element = CoordinateVariables(tensor.shape());
  const Distinct claim{
      {},
      element,
      Twins(element),
      AllBelow(element, tensor.shape()) && IsFirstOfBroadcast(tensor.layout, element),
      tensor.BitAddress(element),
      element};
  part.requirements.push_back({.rule = Rule::kNotBijective,
                               .location = tensor.location,
                               .claim = claim,
                               .describe =
                                   [=, name = tensor.name](const Assignment& at) {
                                     return Cat(ElementName(name, at(element)), " and ",
                                                ElementName(name, at(claim.other)),
                                                " share an address");
                                   },
                               .lemmas = InjectivityLemmas(WithoutBroadcasts(tensor.layout))});
}

Part TensorRequirements(Context& context, const Tensor& tensor) {
  const Document& document = context.document;
  Part part{Subject::OfTensor(tensor.name)};
  const Swizzle& swizzle = tensor.layout.swizzle;
  if (swizzle.bits != 0) {
    part.Require(Rule::kNotBijective, tensor.location, swizzle.shift != 0,
                 Cat(swizzle, " XORs bits with themselves, so it is no permutation"),
                 Consequence::kWrongResult);
  }
  if (tensor.space == Space::kShared && tensor.layout.Concrete()) {
    const Int limit_bytes = context.program.architecture->shared_bytes;
    const Int end_bytes = CeilDiv<Int>(Assignment()(tensor.EndBit()), kByteBits);
    part.Require(Rule::kOutOfBounds, tensor.location, end_bytes <= limit_bytes,
                 Cat(tensor.name, " ends at byte ", end_bytes, ", but a block on ",
                     context.program.architecture->name, " has at most ", limit_bytes,
                     " bytes of shared memory"));
  }
  if (tensor.space == Space::kTensorMemory) {
    RequireAvailable(Feature::kTensorMemory, tensor.location, context.program, part);
    RequireInTensorMemory(tensor, part);
  }
  if (!tensor.in_memory()) {
    RequireMma(document, *std::ranges::find(document.tensors, tensor.name, &TensorDecl::name),
               context.program, part);
  }
  if (document.kernel || (document.steps.empty() && document.maps.empty())) {
    (tensor.in_memory() ? RequireInjective : RequireFragmentBijective)(tensor, part);
    if (std::ranges::any_of(tensor.layout.leaves(), Broadcasts))
      context.program.Assume(Cat(tensor.name, " is only read, since a stride of 0 broadcasts it"));
  }
  return part;
}

void LowerDeclarations(Context& context) {
  const Document& document = context.document;
  Program& program = context.program;
  if (document.cluster_ctas > 1) {
    RequireAvailable(Feature::kCluster, document.source.LocationOf("cluster"), program,
                     program.parts.emplace_back());
  }
  for (const Located<InstructionPtr>& own : document.instructions) {
    program.parts.push_back(InstructionRequirements(*own.value, own.location));
    program.RestOn(own.value->evidence);
  }
  for (const Atom& atom : document.atoms) {
    const InstructionPtr instruction = InstructionOf(atom, *program.architecture);
    // A step holds such an atom to its elements, which is all that a kernel needs of it.
    const bool is_used = std::ranges::any_of(document.steps, [&](const StepDecl& step) {
      const auto* copy = std::get_if<CopyStep>(&step.action);
      return copy && copy->atom.name == atom.name;
    });
    if (is_used && instruction && instruction->by_element) continue;
    // Until a step gives it a width, an atom that vectorizes has CuTe's placeholder of one bit.
    Atom alone = atom;
    if (atom.vectorizes_to_bits != 0) alone.traits = Traits::OfRun(1);
    At(atom.source.location, [&] { context.IsUsable(alone, instruction); });
    if (!instruction) continue;
    for (const Operand& operand : {instruction->from, instruction->to}) {
      if (!operand.in_memory() || !document.steps.empty()) continue;
      program.Assume(Cat("each address given to ", instruction->name, " is ",
                         CeilDiv(operand.align_bits, kByteBits), "-byte aligned"));
    }
  }
  for (const Tensor& tensor : program.tensors) {
    program.parts.push_back(
        At(tensor.location, [&] { return TensorRequirements(context, tensor); }));
  }
  for (const MapDecl& decl : document.maps) {
    At(decl.source.location, [&] { LowerTensorMap(context, decl); });
  }
}

// A tensor that may lie anywhere is held to its own bounds instead.
void RequireKnownPlacesExist(const Context& context, const Step& step, Part& part) {
  for (const Access& access : step.accesses) {
    const std::string& name = step.tensor(access.side());
    if (name.empty() || context.TensorNamed(name).base_bytes.constant())
      RequireAddressable(access, step.block, context.program, step.location, part);
  }
}

// ptxas refuses a kernel whose tcgen05 instructions differ in this. A tensor copy's is its own
// affair.
void RequireOneCtaGroup(const std::vector<Step>& steps, std::vector<Part>& parts) {
  const auto group_of = [](const Step& step) -> int64_t {
    const auto* issue = std::get_if<LaneIssue>(&step.issue);
    const auto* operand = std::get_if<OperandIssue>(&step.issue);
    if (operand && operand->instruction.kind->family == MatrixFamily::kTcgen05)
      return operand->instruction.ctas;
    return issue ? issue->instruction->cta_group : 0;
  };
  const auto first =
      std::ranges::find_if(steps, [&](const Step& step) { return group_of(step) != 0; });
  for (size_t i = 0; i < steps.size(); ++i) {
    if (group_of(steps[i]) == 0) continue;
    parts[i].Require(Rule::kClusterRank, steps[i].location, group_of(steps[i]) == group_of(*first),
                     Cat("this step has cta_group::", group_of(steps[i]), " and step ",
                         first - steps.begin() + 1, " has cta_group::", group_of(*first),
                         ", but all tcgen05 instructions of a kernel must name the same"));
  }
}

void LowerSteps(Context& context) {
  Program& program = context.program;
  std::vector<Part> parts;
  for (const StepDecl& decl : context.document.steps) {
    Step step{.location = decl.source.location, .from = decl.from, .to = decl.to};
    Part part{Subject::OfStep(parts.size())};
    At(step.location, [&] {
      std::visit([&](const auto& action) { LowerStep(context, decl, action, step, part); },
                 decl.action);
      RequireKnownPlacesExist(context, step, part);
    });
    program.steps.push_back(std::move(step));
    parts.push_back(std::move(part));
  }
  RequireOneCtaGroup(program.steps, parts);
  NumberMbarriers(context, program.steps);
  // A program that is placed is only run, and running it needs no claim between steps.
  if (!context.options.place_tensors) RequireBetweenSteps(context, parts);
  program.parts.insert(program.parts.end(), parts.begin(), parts.end());
}

}  // namespace

bool Context::IsUsable(const Atom& atom, const InstructionPtr& instruction) {
  const auto [entry, is_new] =
      usable_atoms.try_emplace(Cat(atom.name, ' ', instruction ? instruction->name : ""));
  if (is_new)
    entry->second =
        LowerAtom(atom, instruction, document.type ? document.type->bits : kByteBits, program);
  return entry->second;
}

void Context::Adopt(Meaning meaning, Step& step) {
  step.moves = std::move(meaning.moves);
  step.accesses = std::move(meaning.accesses);
  step.tx_bytes = meaning.tx_bytes;
  program.RestOn(meaning.evidence);
  for (const Access& access : step.accesses) {
    const Moment& moment =
        moments[this->step()].emplace_back(timeline.Start(this->step(), access.actor));
    if (access.tx_bytes > 0) timeline.Signal(moment, access.tx_bytes);
  }
}

Program Lower(const Document& document, const LowerOptions& options) {
  Context context{document, options};
  Program& program = context.program;
  program.architecture = ChooseArchitecture(document);
  program.cluster_ctas = ChooseCluster(document);
  context.timeline = Timeline(program.cluster_ctas);
  program.symbols = document.symbols;
  for (const Located<Expr>& assumption : document.assumptions) {
    program.assumed = program.assumed && assumption.value;
    if (!assumption.value.constant()) program.Assume(ToString(assumption.value));
  }
  LowerTensors(document, options, program);
  ReserveRegisters(document, options, program);
  context.operand_tensors = DeclareOperandTensors(document, program);
  LowerDeclarations(context);
  LowerSteps(context);
  // What needs no instruction of the catalogue has still run on NVIDIA's GPUs alone.
  if (program.architecture->family != DefaultArchitecture().family &&
      program.evidence == Evidence::kHardware)
    program.RestOn(Evidence::kManual);
  return std::move(context.program);
}

}  // namespace atomcheck
