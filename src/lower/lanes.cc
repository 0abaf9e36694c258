#include "src/lower/lanes.h"

#include <algorithm>
#include <numeric>

#include "src/catalogue/tma_tables.h"
#include "src/catalogue/traits.h"
#include "src/ir/injectivity.h"
#include "src/ir/tensor_memory.h"
#include "src/lower/stages.h"
#include "src/lower/tensors.h"
#include "src/lower/tmem_checks.h"
#include "src/semantics/cluster_lanes.h"

namespace atomcheck {
namespace {

Expr Stage(Context& context, int64_t stages) {
  if (context.options.place_tensors) {
    const auto set = context.options.values.find("shared.stage");
    return set == context.options.values.end() ? 0 : FloorMod(set->second, stages);
  }
  if (stages == 1) return 0;
  if (!context.stage) {
    context.stage = Expr::Variable({"shared.stage", {0, kLargestSymbol - 1}});
    context.program.symbols.push_back(*context.stage);
  }
  return *context.stage % stages;
}

// Modes of a shared tensor beyond the tile's are stages, and the step is proved for each.
void SelectStage(Context& context, const StepDecl& decl, View& view) {
  if (!HasStages(view)) return;
  const std::vector<Expr> shape = view.tensor->shape();
  const std::vector<int64_t> stages =
      ConcreteValues({shape.begin() + std::ssize(view.modes), shape.end()}, "the number of stages");
  std::ranges::copy(Unflatten(decl.stage ? *decl.stage : Stage(context, Product(stages)), stages),
                    view.origin.begin() + std::ssize(view.modes));
}

std::vector<int64_t> TileShape(const Context& context, const StepDecl& decl,
                               const std::vector<int64_t>& tiler) {
  const Tensor& from = context.TensorNamed(decl.from);
  const Tensor& to = context.TensorNamed(decl.to);
  if (!to.in_memory()) return to.register_shape;
  if (!from.in_memory()) return from.register_shape;
  if (to.space == Space::kGlobal && from.space == Space::kGlobal) return tiler;
  std::vector<Expr> shape = (IsBlockMemory(to.space) ? to : from).shape();
  shape.resize(RankOfLaneTile(context.document, decl, from, to, tiler.size()), 1);
  return ConcreteValues(shape, "the extent of a shared tensor");
}

// Ignoring the key would prove another copy than the one that was written.
void CheckStageKey(const StepDecl& decl, const Tile& tile) {
  if (!decl.stage || decl.stage->Is(0) || HasStages(tile.from) || HasStages(tile.to)) return;
  throw InputError(
      Cat("neither ", decl.from, " nor ", decl.to,
          " has stages, which are modes of a tensor in shared or tensor memory beyond the tile's ",
          tile.shape.size()),
      decl.source.LocationOf("stage"));
}

// An instruction that works in place leaves nothing of its source to read again.
void RequireSourceSpent(const Context& context, const Transfer& transfer,
                        const std::string& instruction, Part& part) {
  const std::string& source = transfer.from.view.tensor->name;
  const std::vector<StepDecl>& steps = context.document.steps;
  for (size_t i = context.program.steps.size(); i < steps.size() && steps[i].to != source; ++i) {
    if (steps[i].from != source || i == context.program.steps.size()) continue;
    part.Require(Rule::kWrongElement, steps[i].source.location, false,
                 Cat("step ", i + 1, " reads ", source, ", which ", instruction,
                     " has overwritten in place"),
                 Consequence::kWrongResult);
  }
}

// Bits may be combined whatever they stand for, but arithmetic must be that of the tensor's type.
bool ReducesAsItsType(const Instruction& instruction, const ElementType& type) {
  if (!instruction.reduction || *instruction.reduction >= Reduction::kAnd) return true;
  if (type.bits != instruction.route.element_bits) return false;
  const TmaType& number = FindTmaType(type.name);
  return *instruction.reduction == Reduction::kAdd ? !number.is_float()
                                                   : number.format == instruction.format;
}

// Reductions do not race, but an element that is held several times counts as often.
void WarnOfRepeatedReduction(const Transfer& transfer, Part& part) {
  const Distinct claim{.common = transfer.block,
                       .point = transfer.index,
                       .other = Twins(transfer.index),
                       .guard = transfer.guard,
                       .key = transfer.to.bit,
                       .owner = transfer.index};
  const Expr& thread = transfer.from.thread;
  const auto describe = [=, name = transfer.to.view.tensor->name,
                         element =
                             transfer.to.view.Locate(transfer.coordinate)](const Assignment& at) {
    return Cat("thread ", at(thread), " and thread ", at(claim.AtOther(thread)),
               " both reduce into ", ElementName(name, at(element)),
               "; that is right for partial results, and not for copies of one");
  };
  part.requirements.push_back(
      {.rule = Rule::kWrongElement,
       .location = transfer.location,
       .claim = claim,
       .describe = describe,
       .shown = {{"thread", thread}, {"other_thread", claim.AtOther(thread)}},
       .severity = Severity::kWarning,
       .after = {Rule::kWrongElement, Rule::kNotContiguous}});
}

// The CTA whose tensor is on this side.
int64_t CtaOfTensor(const LaneIssue& issue, Side side) {
  if (!issue.instruction->operand(side).in_memory()) return 0;
  const std::optional<Int> cta = CtaReached(issue, issue.thread).constant();
  if (!cta)
    throw InputError("a step between tensors reaches one CTA, so its rank must be a number");
  return Narrow(*cta);
}

}  // namespace

View StagedView(Context& context, const StepDecl& decl, const Tensor& tensor, size_t rank) {
  View view = View::Leading(tensor, rank);
  if (decl.stage && !decl.stage->Is(0) && !HasStages(view))
    decl.source.Get("stage").Fail(
        Cat(tensor.name, " has no stages, which are its modes beyond the first ", rank));
  SelectStage(context, decl, view);
  return view;
}

Tile CutTile(Context& context, const StepDecl& decl, const std::vector<int64_t>& tiler) {
  const Tensor& from = context.TensorNamed(decl.from);
  const Tensor& to = context.TensorNamed(decl.to);
  Tile tile{.shape = TileShape(context, decl, tiler)};
  tile.from = View::Leading(from, tile.shape.size());
  tile.to = View::Leading(to, tile.shape.size());
  CheckStageKey(decl, tile);
  AssumeStagesOverBatch(tile.from, tile.to, context.program);
  SelectStage(context, decl, tile.from);
  SelectStage(context, decl, tile.to);
  const Tensor& gridded = to.space == Space::kGlobal ? to : from;
  if (gridded.space != Space::kGlobal) return tile;
  const std::vector<Expr> extents = gridded.shape();
  for (size_t i = 0; i < extents.size(); ++i) {
    const int64_t width = i < tile.shape.size() ? tile.shape[i] : 1;
    const Expr block = Expr::Index(Cat("block", i), CeilDiv<Int>(extents[i].bounds().high, width));
    tile.block.push_back(block);
    const Expr corner = block.bounds().high == 0 ? 0 : block * width;
    if (!extents[i].constant()) tile.block_exists = tile.block_exists && corner < extents[i];
    for (View* view : {&tile.from, &tile.to}) {
      if (view->tensor->space == Space::kGlobal && i < view->origin.size())
        view->origin[i] = corner;
    }
  }
  return tile;
}

bool RequireEndsFit(const Tile& tile, const Instruction& instruction, Location location,
                    Part& part) {
  const Tensor& from = *tile.from.tensor;
  const Tensor& to = *tile.to.tensor;
  const int64_t packed_bits = instruction.from.packed_bits;
  const bool same_rank = from.space != Space::kGlobal || to.space != Space::kGlobal ||
                         from.layout.rank() == to.layout.rank();
  return part.Require(Rule::kAtomShape, location,
                      instruction.from.space == from.space && instruction.to.space == to.space,
                      Cat(instruction.name, " copies from ", instruction.from.space, " to ",
                          instruction.to.space, ", not from ", from.space, " to ", to.space)) &&
         (packed_bits == 0
              ? RequireSameWidth(from, to, location, part)
              : part.Require(
                    Rule::kAtomShape, location,
                    from.type.bits == packed_bits && to.type.bits == kByteBits,
                    Cat(instruction.name, " gives each packed ", packed_bits,
                        "-bit element a byte, but ", from.name, " is ", from.type.name, " and ",
                        to.name, " is ", to.type.name, "\ndeclare ", from.name, " as b",
                        packed_bits, "x16_p", kChunkBits - kChunkBits / kByteBits * packed_bits,
                        " and ", to.name, " as u8"))) &&
         part.Require(Rule::kAtomShape, location, ReducesAsItsType(instruction, to.type),
                      Cat(instruction.name, " does not compute in ", to.type.name,
                          ", which is the type of ", to.name)) &&
         part.Require(Rule::kAtomShape, location, same_rank,
                      Cat(from.name, " and ", to.name, " must have the same number of modes"));
}

std::vector<Expr> ParametersOf(const LaneIssue& issue, const Tile* tile, Scope operands) {
  const Instruction& instruction = *issue.instruction;
  const Side side = instruction.from.space == Space::kGlobal ? Side::kSrc : Side::kDst;
  for (const Parameter& parameter : instruction.parameters) {
    if (parameter.checked_against.empty() || !operands.contains(parameter.checked_against))
      continue;
    const Expr base_bytes = tile ? tile->view(side).tensor->base_bytes : 0;
    const Expr offset_bytes = (issue.given_bits(side) - base_bytes * kByteBits) / kByteBits;
    const VariableInfo& info = parameter.variable.variable();
    operands.emplace(info.name, Min(Max(offset_bytes, info.bounds.low), info.bounds.high));
  }
  return instruction.ParameterValues(operands);
}

Transfer TransferOf(const LaneIssue& issue, const Routed& routed, const Tile& tile,
                    Location location) {
  const Instruction& instruction = *issue.instruction;
  const Move& move = routed.move;
  const int64_t element_bits = tile.to.tensor->type.bits;
  const int64_t piece_bits = std::gcd(move.run_bits, element_bits);
  const Expr bit = Expr::Variable({"bit", {0, move.run_bits - piece_bits}, piece_bits});
  const auto end = [&](Side side) {
    const View& view = tile.view(side);
    const Expr local = routed.end(side).local_bit + bit;
    return End{view, move.thread(side),
               view.tensor->in_memory() ? local : local - view.tensor->base_bytes * kByteBits};
  };
  Transfer transfer{
      .location = location,
      .block = tile.block,
      .block_exists = tile.block_exists,
      .index = Concat(move.index, {bit}),
      .guard = move.guard,
      .reads = move.reads,
      .defined = routed.defined_if_aligned,
      .from = end(Side::kSrc),
      .to = end(Side::kDst),
      .tile_shape = tile.shape,
      .shares_bytes = instruction.to.align_bits < kByteBits || move.run_bits % kByteBits != 0,
      .shown = {{"thread", move.writer}, {"call", issue.call}}};
  const End& held = instruction.to.in_memory() ? transfer.from : transfer.to;
  if (!held.view.tensor->in_memory()) {
    transfer.coordinate = held.view.tensor->CoordinateOfSlot(held.thread, held.bit / element_bits);
    transfer.coordinate.resize(tile.shape.size());
    transfer.bit_in_element = held.bit % element_bits;
    transfer.shown = {{"thread", held.thread}, {"value", held.bit / element_bits}};
  }
  // What fills the rest of an unpacked element's byte is no part of the element.
  if (instruction.from.packed_bits != 0)
    transfer.guard =
        transfer.guard && (routed.to.operand_bit + bit) % kByteBits < instruction.from.packed_bits;
  return transfer;
}

void LocateByAddress(Transfer& transfer, const End& end) {
  Tensor tensor = *end.view.tensor;
  // Where stages overlap, an address has an element in each, and the step means its own.
  if (tensor.layout.modes.size() > end.view.modes.size() && !tensor.layout.map &&
      !IsPlainlyInjective(tensor.layout)) {
    tensor.layout.offset = tensor.layout.PlainOffset(end.view.origin);
    tensor.layout.modes.resize(end.view.modes.size());
  }
  const bool is_padded = tensor.type.pitch_bits != tensor.type.bits;
  transfer.bit_in_element =
      (is_padded ? end.bit % kChunkBits : end.bit - tensor.base_bytes * kByteBits) %
      tensor.type.bits;
  transfer.coordinate = tensor.CoordinateAt(end.bit);
  transfer.coordinate.resize(transfer.tile_shape.size());
}

void RequireTransferRight(Context& context, const LaneIssue& issue, Transfer transfer,
                          Manner manner, Part& part) {
  const Instruction& instruction = *issue.instruction;
  RequireCoordinatesInside(transfer, part);
  if (instruction.doubt.empty()) {
    RequireRightElements(transfer, part);
  } else {
    part.doubts.emplace_back(Rule::kWrongElement, instruction.doubt);
  }
  if (instruction.reduction) {
    WarnOfRepeatedReduction(transfer, part);
  } else {
    RequireSingleWriter(transfer, part);
  }
  RequireSeparateElements(transfer, part);
  RequireNothingSpoiled(instruction, transfer, part);
  if (instruction.works_in_place) RequireSourceSpent(context, transfer, instruction.name, part);
  const Contribution contribution{manner, transfer.from.view, transfer.to.view,
                                  CtaOfTensor(issue, Side::kSrc), CtaOfTensor(issue, Side::kDst)};
  // What goes beyond the cluster is refuted already, and has no access.
  if (std::max(contribution.from_cta, contribution.to_cta) >= context.program.cluster_ctas) return;
  context.fills.Add(context.step(), contribution, std::move(transfer));
}

LaneSource SourceOfLanes(const Context& context, const StepDecl& decl, const Tile* tile,
                         Location instruction, std::optional<Location> addresses) {
  const auto on = [&](Side side) -> AddressSource {
    if (!tile) return {.location = addresses.value_or(instruction)};
    const Tensor& tensor = *tile->view(side).tensor;
    return {.location = addresses.value_or(tensor.location),
            .buffer = tensor.name,
            .base_bytes = tensor.base_bytes,
            .first_bit = tensor.space == Space::kShared ? tensor.FirstBit() : 0,
            .end_bit = tensor.space == Space::kShared ? tensor.EndBit() : 0,
            .may_split_bytes = tensor.type.bits % kByteBits != 0};
  };
  return {.instruction = instruction,
          .active = decl.source.LocationOf("active"),
          .cluster = context.document.source.LocationOf("cluster"),
          .operands = decl.source.LocationOf("operands"),
          .from = on(Side::kSrc),
          .to = on(Side::kDst)};
}

void RunLaneIssue(Context& context, const LaneIssue& issue, const Routed& routed,
                  const LaneSource& source, Step& step, Part& part) {
  const Instruction& instruction = *issue.instruction;
  Program& program = context.program;
  const std::optional<Phases> phases = instruction.PhasesOn(*program.architecture);
  step.issue.emplace<LaneIssue>(issue).phases = phases;
  step.block = issue.block;
  context.Adopt(MeaningOf(issue, routed, program, source, part), step);
  step.title = instruction.name;
  step.stays_on_chip =
      instruction.from.space != Space::kGlobal && instruction.to.space != Space::kGlobal;
  program.threads = std::max(program.threads, ExtentOf(issue.thread));
  if (!instruction.assumption.empty()) program.Assume(instruction.assumption);
  if (phases && !phases->caveat.empty()) program.Assume(phases->caveat);
  if (!phases &&
      (instruction.from.space == Space::kShared || instruction.to.space == Space::kShared)) {
    program.Assume(Cat("the bank phases of ", instruction.name, " on ", program.architecture->name,
                       " are not known, so conflicts are not counted"));
  }
  if (instruction.cta_parameter()) {
    program.Assume(
        "a CTA whose shared memory another reaches has started, and does not exit before that is "
        "done");
  }
  if (instruction.ctas > 1)
    program.Assume("both CTAs of a pair keep their tensors at the same addresses");
}

}  // namespace atomcheck
