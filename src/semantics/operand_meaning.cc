// The meaning of one operand of wgmma or tcgen05.mma.
#include <algorithm>

#include "src/ir/tensor_memory.h"
#include "src/semantics/instructions.h"
#include "src/semantics/meaning.h"

namespace atomcheck {
namespace {

constexpr int64_t kHalfLanes = 16;

// The runs of one call: which elements each is, and where it lies.
struct OperandWalk {
  std::vector<Expr> index;
  Expr row, column;
  Expr bit;  // As tensors count; in registers, among the thread's.
  int64_t run_bits = 0;
  Expr thread;
};

OperandWalk WalkShared(const OperandIssue& issue, int64_t element_bits) {
  const auto [rows, columns] = issue.instruction.ExtentOf(issue.operand, issue.space);
  const int64_t slot_bits = issue.instruction.kind->slot_bits;
  // Narrow elements lie packed at the start of their 16 bytes.
  const int64_t run_elements = issue.major == Major::kK ? kChunkBits / slot_bits : 1;
  const Expr row = Expr::Index("row", rows);
  const Expr run = Expr::Index("run", columns / run_elements);
  return {.index = {row, run},
          .row = row,
          .column = run * run_elements,
          .bit = issue.descriptor.AddressBytes(issue.major, row, run * run_elements, slot_bits) *
                 kByteBits,
          .run_bits = run_elements * element_bits};
}

OperandWalk WalkRegisters(const OperandIssue& issue, int64_t element_bits) {
  const auto [rows, columns] = issue.instruction.ExtentOf(issue.operand, issue.space);
  const Expr thread = Expr::Index("thread", kWarpgroupThreads);
  const Expr value = Expr::Index("value", issue.fragment.mode(1).size());
  const Expr element = issue.fragment(thread, value);
  return {{thread, value}, element % rows,
          element / rows,  issue.first_bit + value * element_bits,
          element_bits,    issue.first_thread + thread};
}

// (row, column) -> the lane, and the bit in it, from the instruction's address on. The layouts are
// CUTLASS 4.3.5's.
std::pair<Expr, Expr> PlaceInLanes(const OperandIssue& issue, const Expr& row, const Expr& column,
                                   int64_t element_bits) {
  const MatrixInstruction& instruction = issue.instruction;
  const int64_t copies = instruction.CopiesOf(issue.operand, issue.space);
  const int64_t rows = instruction.ExtentOf(issue.operand, issue.space)[0] / copies;
  if (issue.operand == MatrixOperand::kScaleA || issue.operand == MatrixOperand::kScaleB) {
    const int64_t part_rows = rows * copies * kWarpLanes / kTmemLanes;
    const Expr in_part = row % rows % part_rows;
    return {in_part % kWarpLanes + (row / rows + row % rows / part_rows * copies) * kWarpLanes,
            in_part / kWarpLanes * kTmemCellBits + column * element_bits};
  }
  const Expr lane = instruction.datapath() == Datapath::kHalf
                        ? row / kHalfLanes * kWarpLanes + row % kHalfLanes
                        : row;
  if (issue.operand == MatrixOperand::kA) return {lane, column * element_bits};
  // Each element of D has a column to itself.
  const int64_t part_columns = instruction.datapath() == Datapath::kSplit
                                   ? instruction.n * rows / kTmemLanes
                                   : instruction.n;
  return {lane + column / part_columns * rows, column % part_columns * kTmemCellBits};
}

OperandWalk WalkTensorMemory(const OperandIssue& issue, int64_t element_bits) {
  const auto [rows, columns] = issue.instruction.ExtentOf(issue.operand, issue.space);
  const Expr row = Expr::Index("row", rows);
  const Expr column = Expr::Index("column", columns);
  const auto [lane, bit] = PlaceInLanes(issue, row, column, element_bits);
  return {
      {row, column}, row, column, issue.first_bit + lane * kTmemLanePitchBits + bit, element_bits};
}

// False if the descriptor has no meaning for this operand.
bool RequireMode(const OperandIssue& issue, Location location, Part& part) {
  const MatrixInstruction& instruction = issue.instruction;
  const MatrixKind& kind = *instruction.kind;
  const DescriptorMode& mode = *issue.descriptor.mode;
  const auto require = [&](bool holds, const std::string& message,
                           std::source_location site = std::source_location::current()) {
    return part.Require(Rule::kAtomShape, location, holds, message, Consequence::kRefusal, site);
  };
  if (issue.major == Major::kK)
    return require(mode.k_major.has_value(),
                   Cat("the swizzle ", mode.swizzle->name, " is only for MN-major operands"));
  const int64_t element_bits = instruction.ElementBits(issue.operand, issue.space);
  const int64_t row_bits = instruction.ExtentOf(issue.operand, issue.space)[0] * element_bits;
  return require(!kind.mn_modes.empty() && element_bits >= kByteBits,
                 Cat(kind.family, " reads ",
                     (issue.operand == MatrixOperand::kA ? instruction.a : instruction.b)->name,
                     " only K-major")) &&
         require(std::ranges::contains(kind.mn_modes, &mode),
                 Cat(kind.name, " cannot read MN-major with the swizzle ", mode.swizzle->name)) &&
         require(row_bits % kChunkBits == 0, Cat("an MN-major operand needs a multiple of ",
                                                 kChunkBits / element_bits, " rows in each CTA"));
}

// What no source says is not proved.
bool IsKnown(const OperandIssue& issue, Part& part) {
  const DescriptorMode& mode = *issue.descriptor.mode;
  const int64_t row_bits =
      issue.instruction.ExtentOf(issue.operand, issue.space)[1] * issue.instruction.kind->slot_bits;
  const size_t doubts = part.doubts.size();
  if (issue.major == Major::kK && mode.swizzle->span_bytes != 0 &&
      row_bits > mode.swizzle->span_bytes * kByteBits)
    part.doubts.emplace_back(
        Rule::kWrongElement,
        "no source says how a sparse MMA reads rows of B that are wider than their swizzle");
  if (!mode.k_major && !issue.descriptor.base_offset.Is(0))
    part.doubts.emplace_back(
        Rule::kWrongElement,
        Cat("no source says what a base offset does to the swizzle ", mode.swizzle->name));
  return part.doubts.size() == doubts;
}

void RequireStart(const OperandIssue& issue, Location location, Part& part) {
  const Expr& start = issue.descriptor.start_bytes;
  part.requirements.push_back(
      {.rule = Rule::kMisaligned,
       .location = location,
       .claim = Holds{{issue.call}, true, IsMultiple(start, kDescriptorUnitBytes)},
       .describe =
           [=](const Assignment& at) {
             return Cat("a descriptor would have to start at byte ", at(start),
                        ", but it counts in units of 16");
           },
       .shown = {{"call", issue.call}, {"address", start}}});
}

void RequireLanes(const OperandIssue& issue, const OperandWalk& walk, Location location,
                  Part& part) {
  const MatrixInstruction& instruction = issue.instruction;
  const bool is_scale =
      issue.operand == MatrixOperand::kScaleA || issue.operand == MatrixOperand::kScaleB;
  const bool has_halves = !is_scale && instruction.datapath() == Datapath::kHalf;
  const int64_t align_bits = is_scale ? instruction.scales * kByteBits : kTmemCellBits;
  const Expr lane = issue.first_bit / kTmemLanePitchBits;
  part.requirements.push_back(
      {.rule = Rule::kMisaligned,
       .location = location,
       .claim = Holds{{issue.call},
                      true,
                      IsMultiple(issue.first_bit, align_bits) &&
                          (Equal(lane, 0) || (Expr(has_halves) && Equal(lane, kHalfLanes)))},
       .describe =
           [=, first_bit = issue.first_bit, operand = issue.operand](const Assignment& at) {
             return Cat(operand, " would start at bit ", at(first_bit % kTmemCellBits), " of ",
                        TmemPlaceText(at(first_bit)), ", but it starts in lane 0",
                        has_halves ? " or 16" : "", ", at a multiple of ", align_bits, " bits");
           },
       .shown = {{"call", issue.call}}});
  part.requirements.push_back(
      {.rule = Rule::kOutOfBounds,
       .location = location,
       .claim = Holds{Concat({issue.call}, walk.index), true, IsInTensorMemory(walk.bit)},
       .describe =
           [bit = walk.bit, operand = issue.operand](const Assignment& at) {
             return Cat(operand, " reaches ", TmemPlaceText(at(bit)), ", but tensor memory has ",
                        kTmemLanes, " lanes of ", kTmemColumns, " columns");
           },
       .consequence = Consequence::kIllegalAddress});
}

int64_t CtaPitchBits(Space space) {
  return (space == Space::kShared ? kCtaPitchBytes : kTmemImageBytes) * kByteBits;
}

void AddCta(const OperandIssue& issue, const OperandWalk& walk, int64_t cta,
            int64_t register_file_bytes, OperandMeaning& meaning) {
  const Side stored = StorageSide(issue.operand);
  const int64_t element_bits = issue.instruction.ElementBits(issue.operand, issue.space);
  const bool in_registers = issue.space == Space::kRegisters;
  const Expr local_bit =
      in_registers ? walk.bit + walk.thread * (register_file_bytes * kByteBits) : walk.bit;
  const Expr core_bit = issue.corner_bit + cta * issue.cta_pitch_bits +
                        walk.row * issue.row_pitch_bits + walk.column * element_bits;

  Move& move = meaning.moves.emplace_back(Move{.index = Concat({issue.call}, walk.index),
                                               .run_bits = walk.run_bits,
                                               .reader = walk.thread,
                                               .writer = walk.thread});
  OnSide(stored, move.from, move.to) = issue.space;
  OnSide(stored, move.from_bit, move.to_bit) =
      ImageBit(issue.space, local_bit) + cta * CtaPitchBits(issue.space);
  OnSide(Opposite(stored), move.from, move.to) = Space::kOperand;
  OnSide(Opposite(stored), move.from_bit, move.to_bit) = core_bit;

  const bool is_wgmma = issue.instruction.kind->family == MatrixFamily::kWgmma;
  const Actor actor{.proxy = issue.space == Space::kShared ? Proxy::kAsync : Proxy::kGeneric,
                    .completion = is_wgmma ? Completion::kWarpgroupMma : Completion::kTensorMma};
  // Any warp of a warpgroup may read any row, and a document does not say which warp starts a
  // tcgen05.mma.
  const Expr warp =
      Expr::Index("warp", issue.space == Space::kShared ? kWarpgroupThreads / kWarpLanes : 1);
  for (const Side side : kSides) {
    const bool is_stored = side == stored;
    // Instructions that accumulate in one place follow each other in a pipeline.
    const Effect writing = is_stored ? Effect::kReduce : Effect::kWrite;
    meaning.accesses.push_back(
        {.effect = side == Side::kSrc ? Effect::kRead : writing,
         .space = move.space(side),
         .cta = cta,
         .index = Concat(move.index, {warp}),
         .bit = is_stored ? local_bit : core_bit,
         .run_bits = walk.run_bits,
         .thread = issue.space == Space::kShared ? warp * kWarpLanes : walk.thread,
         .actor = actor});
  }
}

}  // namespace

bool RequireExists(const MatrixInstruction& instruction, const Target& target, Location location,
                   Part& part) {
  RequireArchitecture(instruction.name, instruction.architectures, location, target, part);
  return part.Require(Rule::kAtomShape, location, instruction.HasShape(),
                      Cat(instruction.name, " has no shape with M = ", instruction.m,
                          " and N = ", instruction.n)) &&
         part.Require(Rule::kClusterRank, location, target.cluster_ctas % instruction.ctas == 0,
                      Cat(instruction.name, " needs a cluster with an even number of CTAs"),
                      Consequence::kLaunchFailure);
}

OperandMeaning MeaningOf(const OperandIssue& issue, const Target& target,
                         int64_t register_file_bytes, Location location, Part& part) {
  const bool is_shared = issue.space == Space::kShared;
  if (is_shared && !RequireMode(issue, location, part)) return {};
  const int64_t element_bits = issue.instruction.ElementBits(issue.operand, issue.space);
  const OperandWalk walk = is_shared ? WalkShared(issue, element_bits)
                           : issue.space == Space::kRegisters
                               ? WalkRegisters(issue, element_bits)
                               : WalkTensorMemory(issue, element_bits);
  if (is_shared) RequireStart(issue, location, part);
  if (issue.space == Space::kTensorMemory) RequireLanes(issue, walk, location, part);
  OperandMeaning meaning{
      {.evidence = issue.instruction.kind->evidence}, walk.row, walk.column, walk.bit};
  for (int64_t cta = 0; cta < std::min(issue.instruction.ctas, target.cluster_ctas); ++cta)
    AddCta(issue, walk, cta, register_file_bytes, meaning);
  if (is_shared && !IsKnown(issue, part)) {
    for (Move& move : meaning.moves) move.defined = false;
  }
  return meaning;
}

}  // namespace atomcheck
