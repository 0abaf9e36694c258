#include "src/lower/lanes.h"

#include <algorithm>
#include <numeric>

#include "src/catalogue/traits.h"
#include "src/ir/tensor_memory.h"
#include "src/lower/tensors.h"
#include "src/lower/tmem_checks.h"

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
  const size_t tile_rank = view.modes.size();
  if (!IsBlockMemory(view.tensor->space) || view.origin.size() <= tile_rank) return;
  const std::vector<Expr> shape = view.tensor->shape();
  const std::vector<int64_t> stages =
      ConcreteValues({shape.begin() + std::ssize(view.modes), shape.end()}, "the number of stages");
  std::ranges::copy(Unflatten(decl.stage ? *decl.stage : Stage(context, Product(stages)), stages),
                    view.origin.begin() + std::ssize(view.modes));
}

std::vector<int64_t> TileShape(const Tensor& from, const Tensor& to,
                               const std::vector<int64_t>& tiler) {
  if (!to.in_memory()) return to.register_shape;
  if (!from.in_memory()) return from.register_shape;
  if (to.space == Space::kGlobal && from.space == Space::kGlobal) return tiler;
  std::vector<Expr> shape = (IsBlockMemory(to.space) ? to : from).shape();
  shape.resize(std::max<size_t>(std::min(from.layout.rank(), to.layout.rank()), tiler.size()), 1);
  return ConcreteValues(shape, "the extent of a shared tensor");
}

Expr AtThread(const Expr& expr, const LaneIssue& issue, const Expr& thread, const Expr& bit) {
  return Substitute(expr, {{issue.thread, thread}, {issue.bit, bit}});
}

// For registers, a position among the thread's own.
Expr LocalBit(const LaneIssue& issue, const Operand& operand, const Expr& given, const Expr& thread,
              const Expr& bit) {
  const Expr start = AtThread(given, issue, thread, bit);
  if (!operand.in_memory()) return start;
  return issue.instruction->AddressOf(operand, start, bit,
                                      Substitute(issue.parameters, {{issue.thread, thread}}));
}

// Whether the hardware promises anything about a piece that `thread` moves at this address.
Expr IsPromised(const LaneIssue& issue, const Operand& operand, const Expr& given,
                const Expr& thread, const Expr& address_bits) {
  Expr promised = IsWithinReach(operand, thread, address_bits);
  if (operand.misalignment_faults) return promised;
  const Expr start = AtThread(given, issue, thread, 0);
  return promised &&
         IsMultiple(operand.align_bits < kByteBits ? start : start / kByteBits * kByteBits,
                    operand.align_bits);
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

}  // namespace

Tile CutTile(Context& context, const StepDecl& decl, const std::vector<int64_t>& tiler) {
  const Tensor& from = context.TensorNamed(decl.from);
  const Tensor& to = context.TensorNamed(decl.to);
  Tile tile{.shape = TileShape(from, to, tiler)};
  tile.from = View::Leading(from, tile.shape.size());
  tile.to = View::Leading(to, tile.shape.size());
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
         part.Require(Rule::kAtomShape, location, same_rank,
                      Cat(from.name, " and ", to.name, " must have the same number of modes"));
}

Routed RouteIssue(const LaneIssue& issue, int64_t register_file_bytes) {
  const Instruction& instruction = *issue.instruction;
  const Route route = instruction.BoundRoute(issue.parameters);
  const int64_t run_bits = std::gcd(route.element_bits, issue.piece_bits);
  const Expr run = Expr::Index("run", route.element_bits / run_bits);
  const Expr group = Expr::Index("group", ExtentOf(issue.thread) / instruction.lanes);
  const Expr lane = Expr::Index("lane", ExtentOf(route.each.lane));
  const Expr element = Expr::Index("element", ExtentOf(route.each.element));
  const auto here = [&](const Expr& expr) {
    return Substitute(expr, {{route.each.lane, lane},
                             {route.each.element, element},
                             {issue.thread, group * instruction.lanes + lane}});
  };
  const auto thread_of = [&](const Position& place) {
    return group * instruction.lanes + here(place.lane);
  };
  const auto bit_of = [&](const Position& place) {
    return here(place.element) * route.element_bits + run * run_bits;
  };
  const Expr reader = thread_of(route.from);
  const Expr writer = thread_of(route.to);
  const Expr from = LocalBit(issue, instruction.from, issue.from_bits, reader, bit_of(route.from));
  const Expr to = LocalBit(issue, instruction.to, issue.to_bits, writer, bit_of(route.to));
  const auto in_image = [&](const Operand& operand, const Expr& local, const Expr& thread) {
    return operand.in_memory() ? ImageBit(operand.space, local)
                               : local + thread * (register_file_bytes * kByteBits);
  };
  const Expr own = instruction.to.in_memory() ? reader : writer;
  return {{.index = {group, lane, issue.call, element, run},
           .guard = here(issue.active && route.writes),
           .reads = here(route.reads),
           .defined = here(route.defined) &&
                      IsPromised(issue, instruction.from, issue.from_bits, reader, from) &&
                      IsPromised(issue, instruction.to, issue.to_bits, writer, to) &&
                      GivesLeadersAddress(issue, own),
           .from = instruction.from.space,
           .to = instruction.to.space,
           .from_bit = in_image(instruction.from, from, reader),
           .to_bit = in_image(instruction.to, to, writer),
           .run_bits = run_bits,
           .reader = reader,
           .writer = writer},
          bit_of(route.from),
          bit_of(route.to),
          from,
          to,
          here(route.defined)};
}

void RequireAligned(const LaneIssue& issue, const Tile* tile, Location location, Part& part) {
  const Instruction& instruction = *issue.instruction;
  for (const Side side : kSides) {
    const Operand& operand = instruction.operand(side);
    if (!operand.in_memory()) continue;
    const Expr address = issue.given_bits(side);
    const Tensor* tensor = tile ? tile->view(side).tensor : nullptr;
    const Expr base = tensor ? tensor->base_bytes : 0;
    const auto describe = [=, name = instruction.name, thread = issue.thread,
                           where = tensor ? tensor->name : ToString(operand.space) + " memory"](
                              const Assignment& at) {
      const Int offset_bits = at(address - base * kByteBits);
      return Cat("thread ", at(thread), " gives ", name, " an address that is not a multiple of ",
                 CeilDiv(operand.align_bits, kByteBits), ": ",
                 offset_bits % kByteBits == 0 ? Cat("byte ", offset_bits / kByteBits)
                                              : Cat("bit ", offset_bits),
                 " of ", where, at(base) == 0 ? "" : Cat(", which starts at ", at(base)));
    };
    const auto require = [&](const Expr& aligned, Consequence consequence,
                             std::vector<Rule> after) {
      part.requirements.push_back(
          {.rule = Rule::kMisaligned,
           .location = tensor && location.line == 0 ? tensor->location : location,
           .claim =
               Holds{Concat(tile ? tile->block : std::vector<Expr>{}, {issue.thread, issue.call}),
                     issue.active && issue.thread % instruction.lanes < operand.lanes, aligned},
           .describe = describe,
           .shown = {{"thread", issue.thread},
                     {"call", issue.call},
                     {"address", address / kByteBits}},
           .consequence = consequence,
           .after = std::move(after)});
    };
    if (!operand.misalignment_faults || !tensor || tensor->type.bits % kByteBits == 0) {
      require(
          IsMultiple(address, operand.align_bits),
          operand.misalignment_faults ? Consequence::kMisalignedAddress : Consequence::kWrongResult,
          {});
      continue;
    }
    // The hardware sees only the byte, so a start within an aligned byte is wrong but does not
    // fault.
    require(IsMultiple(address / kByteBits, CeilDiv(operand.align_bits, kByteBits)),
            Consequence::kMisalignedAddress, {});
    require(IsMultiple(address, operand.align_bits), Consequence::kWrongResult,
            {Rule::kMisaligned});
  }
}

Transfer TransferOf(const LaneIssue& issue, const Routed& routed, const Tile& tile,
                    Location location) {
  const Instruction& instruction = *issue.instruction;
  const Move& move = routed.move;
  const int64_t element_bits = tile.to.tensor->type.bits;
  const int64_t piece_bits = std::gcd(move.run_bits, element_bits);
  const Expr bit = Expr::Variable({"bit", {0, move.run_bits - piece_bits}, piece_bits});
  const auto end = [&](const View& view, const Operand& operand, const Expr& given,
                       const Expr& thread, const Expr& operand_bit) {
    const Expr local = LocalBit(issue, operand, given, thread, operand_bit) + bit;
    return End{view, thread,
               operand.in_memory() ? local : local - view.tensor->base_bytes * kByteBits};
  };
  Transfer transfer{
      .location = location,
      .block = tile.block,
      .block_exists = tile.block_exists,
      .index = Concat(move.index, {bit}),
      .guard = move.guard,
      .reads = move.reads,
      .defined = routed.defined_if_aligned,
      .from =
          end(tile.from, instruction.from, issue.from_bits, move.reader, routed.from_operand_bit),
      .to = end(tile.to, instruction.to, issue.to_bits, move.writer, routed.to_operand_bit),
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
        transfer.guard && (routed.to_operand_bit + bit) % kByteBits < instruction.from.packed_bits;
  return transfer;
}

void LocateByAddress(Transfer& transfer, const End& end) {
  const Tensor& tensor = *end.view.tensor;
  const bool is_padded = tensor.type.pitch_bits != tensor.type.bits;
  transfer.bit_in_element =
      (is_padded ? end.bit % kChunkBits : end.bit - tensor.base_bytes * kByteBits) %
      tensor.type.bits;
  transfer.coordinate = CoordinateAt(tensor, end.bit);
  transfer.coordinate.resize(transfer.tile_shape.size());
}

void RequireTransferRight(Context& context, const LaneIssue& issue, Transfer transfer,
                          std::string group, Part& part) {
  const Instruction& instruction = *issue.instruction;
  RequireCoordinatesInside(transfer, part);
  if (instruction.doubt.empty()) {
    RequireRightElements(transfer, part);
  } else {
    part.doubts.emplace_back(Rule::kWrongElement, instruction.doubt);
  }
  RequireSingleWriter(transfer, part);
  RequireSeparateElements(transfer, part);
  RequireNothingSpoiled(instruction, transfer, part);
  if (instruction.works_in_place) RequireSourceSpent(context, transfer, instruction.name, part);
  context.Record(std::move(transfer), std::move(group));
}

void FinishLaneStep(Context& context, const LaneIssue& issue, const Routed& routed, Step& step) {
  const Instruction& instruction = *issue.instruction;
  Program& program = context.program;
  const std::optional<Phases> phases = instruction.PhasesOn(*program.architecture);
  step.issue.emplace<LaneIssue>(issue).phases = phases;
  step.moves = MovesOf(instruction, routed.move);
  step.title = instruction.name;
  step.stays_on_chip =
      instruction.from.space != Space::kGlobal && instruction.to.space != Space::kGlobal;
  program.threads = std::max(program.threads, ExtentOf(issue.thread));
  program.RestOn(instruction.evidence);
  if (phases && !phases->caveat.empty()) program.Assume(phases->caveat);
  if (!phases &&
      (instruction.from.space == Space::kShared || instruction.to.space == Space::kShared)) {
    program.Assume(Cat("the bank phases of ", instruction.name, " on ", program.architecture->name,
                       " are not known, so conflicts are not counted"));
  }
  if (instruction.ctas > 1)
    program.Assume("both CTAs of a pair keep their tensors at the same addresses");
}

}  // namespace atomcheck
