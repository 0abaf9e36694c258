#include "src/lower/lanes.h"

#include <numeric>

#include "src/lower/tensors.h"
#include "src/lower/traits.h"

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
  if (view.tensor->space != Space::kShared || view.origin.size() <= tile_rank) return;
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
  std::vector<Expr> shape = (to.space == Space::kShared ? to : from).shape();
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
  // A pointer to a narrow element names the byte that holds it.
  return (operand.align_bits < kByteBits ? start : start / kByteBits * kByteBits) + bit;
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
  const bool same_rank = from.space != Space::kGlobal || to.space != Space::kGlobal ||
                         from.layout.rank() == to.layout.rank();
  return part.Require(Rule::kAtomShape, location,
                      instruction.from.space == from.space && instruction.to.space == to.space,
                      Cat(instruction.name, " copies from ", instruction.from.space, " to ",
                          instruction.to.space, ", not from ", from.space, " to ", to.space)) &&
         part.Require(Rule::kAtomShape, location, from.type.bits == to.type.bits,
                      Cat("a copy does not convert, but ", from.name, " is ", from.type.name,
                          " and ", to.name, " is ", to.type.name)) &&
         part.Require(Rule::kAtomShape, location, same_rank,
                      Cat(from.name, " and ", to.name, " must have the same number of modes"));
}

Routed RouteIssue(const LaneIssue& issue, int64_t register_file_bytes) {
  const Instruction& instruction = *issue.instruction;
  const Route route = BoundRoute(instruction, issue.parameters);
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
  const auto address = [&](const Operand& operand, const Expr& given, const Position& place) {
    const Expr local = LocalBit(issue, operand, given, thread_of(place), bit_of(place));
    return operand.in_memory() ? local
                               : local + thread_of(place) * (register_file_bytes * kByteBits);
  };
  const auto is_sound = [&](const Operand& operand, const Expr& given, const Position& place) {
    if (operand.misalignment_faults) return Expr(true);
    return IsMultiple(LocalBit(issue, operand, given, thread_of(place), 0), operand.align_bits);
  };
  return {
      {.index = {group, lane, issue.call, element, run},
       .guard = here(issue.active && route.writes),
       .reads = here(route.reads),
       .defined = here(route.defined) && is_sound(instruction.from, issue.from_bits, route.from) &&
                  is_sound(instruction.to, issue.to_bits, route.to),
       .from = instruction.from.space,
       .to = instruction.to.space,
       .from_bit = address(instruction.from, issue.from_bits, route.from),
       .to_bit = address(instruction.to, issue.to_bits, route.to),
       .run_bits = run_bits,
       .reader = thread_of(route.from),
       .writer = thread_of(route.to)},
      bit_of(route.from),
      bit_of(route.to),
      here(route.defined)};
}

void RequireAligned(const LaneIssue& issue, const Tile* tile, Location location, Part& part) {
  const Instruction& instruction = *issue.instruction;
  for (const bool writes : {false, true}) {
    const Operand& operand = writes ? instruction.to : instruction.from;
    if (!operand.in_memory()) continue;
    const Expr address = writes ? issue.to_bits : issue.from_bits;
    const Tensor* tensor = tile ? (writes ? tile->to : tile->from).tensor : nullptr;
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
  return transfer;
}

void FinishLaneStep(Context& context, const LaneIssue& issue, const Routed& routed, Step& step) {
  const Instruction& instruction = *issue.instruction;
  step.issue = issue;
  step.moves = {routed.move};
  step.title = instruction.name;
  step.stays_on_chip =
      instruction.from.space != Space::kGlobal && instruction.to.space != Space::kGlobal;
  context.program.threads = std::max(context.program.threads, ExtentOf(issue.thread));
  context.program.RestOn(instruction.evidence);
  if (instruction.phases && !instruction.phases->caveat.empty()) {
    context.program.Assume(instruction.phases->caveat);
  }
}

}  // namespace atomcheck
