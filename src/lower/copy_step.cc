// A tiled copy: CuTe's partition_S and partition_D, and the addresses that copy() then hands over.
#include <algorithm>
#include <numeric>

#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/preimage.h"
#include "src/lower/auto_vector.h"
#include "src/lower/cute_limits.h"
#include "src/lower/lanes.h"
#include "src/lower/tensors.h"
#include "src/lower/tiling.h"
#include "src/lower/tmem_tiling.h"

namespace atomcheck {
namespace {

constexpr size_t kMostListedOffsets = 8;
constexpr int64_t kWidestAlignBits = 128;

Tiling TilingOf(const Context& context, const StepDecl& decl, const CopyStep& copy) {
  const Tensor& from = context.TensorNamed(decl.from);
  const Tensor& to = context.TensorNamed(decl.to);
  const Tensor& nearest = !to.in_memory() || (from.in_memory() && IsBlockMemory(to.space)) ||
                                  from.space == Space::kGlobal
                              ? to
                              : from;
  if (!copy.tiling && nearest.space == Space::kTensorMemory) {
    std::vector<Layout> modes = to.ConcreteLayout().modes();
    modes.resize(std::min({modes.size(), from.layout.modes.size(), kMatrixRank}));
    return TileTensorMemory(copy.atom, Layout(modes), to.type.bits);
  }
  if (!copy.tiling) {
    if (nearest.in_memory())
      throw InputError("this copy needs `threads` and `values`, or `tv` and `tiler`");
    return nearest.tiling;
  }
  Tiling tiling = At(decl.source.LocationOf("threads"), [&] { return MakeTiling(*copy.tiling); });
  if (tiling.tiler.empty()) {
    tiling.tiler = nearest.in_memory() ? WholeTile(tiling, nearest.layout, nearest.space)
                                       : nearest.register_shape;
  }
  return tiling;
}

// An atom that names no instruction is taken at its word: the hardware is supposed to do what its
// traits say, on runs that are aligned to their size.
InstructionPtr SupposedInstruction(const Atom& atom, const Tile& tile,
                                   const Architecture& architecture) {
  const Traits& traits = *atom.traits;
  if (tile.from.tensor->space == Space::kTensorMemory ||
      tile.to.tensor->space == Space::kTensorMemory) {
    throw InputError(Cat(atom.name, " needs an `instruction` to reach tensor memory"));
  }
  Instruction instruction{
      .name = atom.name, .architectures = {&architecture}, .lanes = traits.threads.size()};
  int64_t element_bits = 0;
  const auto operand = [&](const Layout& layout, const View& view) {
    const Leaf run = Coalesce(layout.mode(1)).leaves().front();
    element_bits = std::gcd(element_bits, run.stride == 1 ? run.extent : 1);
    Operand result{
        .space = view.tensor->space, .bits = layout.mode(1).size(), .lanes = instruction.lanes};
    if (!result.in_memory()) return result;
    result.align_bits = std::gcd(result.bits, kWidestAlignBits);
    const Leaf last = Coalesce(layout.mode(0)).leaves().back();
    if (last.stride == 0) result.lanes /= last.extent;
    return result;
  };
  instruction.from = operand(traits.src, tile.from);
  instruction.to = operand(traits.dst, tile.to);
  const Position each{Expr::Index("lane", instruction.to.lanes),
                      Expr::Index("element", instruction.to.bits / element_bits)};
  const Expr source = Preimage(traits.src, traits.dst(each.lane, each.element * element_bits));
  instruction.route = {
      .each = each,
      .element_bits = element_bits,
      .from = {source % instruction.lanes, source / instruction.lanes / element_bits},
      .to = each};
  return std::make_shared<Instruction>(std::move(instruction));
}

// Settles what an assignment, or a mnemonic with no size, becomes in this step.
Atom ResolveAtom(const CopyStep& copy, const Tiling& tiling, const Tile& tile) {
  Atom atom = copy.atom;
  const Tensor& from = *tile.from.tensor;
  const Tensor& to = *tile.to.tensor;
  if (atom.vectorizes_to_bits != 0) {
    atom.traits = Traits::OfRun(
        copy.predicated ? to.type.bits : CommonVectorBits(tiling, tile, atom.vectorizes_to_bits));
  }
  if (atom.is_assignment) {
    const int64_t bits = atom.traits->src.size();
    atom.instructions = FindAssignments(from.space, to.space, bits);
    if (atom.instructions.empty()) {
      throw InputError(
          Cat("no instruction copies ", bits, " bits from ", from.space, " to ", to.space),
          atom.source.location);
    }
  }
  while (!atom.traits && atom.instructions.size() > 1 &&
         CheckedMul(tiling.values(), to.type.bits) % atom.instructions[0]->to.bits != 0) {
    atom.instructions.erase(atom.instructions.begin());
  }
  return atom;
}

// Traits say where an access goes when it is in range, and cannot depend on symbols.
Scope WithoutRange(const Instruction& instruction, Scope operands) {
  for (const Parameter& parameter : instruction.parameters)
    operands.erase(parameter.checked_against);
  for (const auto& [name, value] : operands) {
    if (!value.constant())
      throw InputError(Cat("in a tiled copy, the operand ", name, " must be a number"));
  }
  return operands;
}

// The traits that a step partitions with. Tensor memory has one address for a whole warp, so there
// the registers are the reference.
Traits TraitsInStep(const Atom& atom, const Instruction& instruction) {
  const bool has_addresses = instruction.from.in_memory() || instruction.to.in_memory();
  if (instruction.reads_descriptor() || (!atom.traits && !has_addresses))
    return Traits::OfRun(instruction.to.bits);
  const std::vector<Expr> parameters = instruction.ParameterValues(atom.operands);
  Traits traits = atom.traits ? WithValId(*atom.traits, instruction, parameters)
                              : TrueTraits(instruction, parameters);
  if (const std::optional<Side> tmem = TensorMemorySide(instruction))
    traits.ref = traits.of(Opposite(*tmem));
  return traits;
}

class TiledCopy {
 public:
  TiledCopy(const CopyStep& copy, Tiling tiling, Tile tile, InstructionPtr instruction)
      : copy_(copy),
        tiling_(std::move(tiling)),
        tile_(std::move(tile)),
        element_bits_(tile_.to.tensor->type.bits),
        repeats_(tiling_.Repeats(tile_.shape)) {
    issue_.instruction = std::move(instruction);
    issue_.block = tile_.block;
    if (copy.repeats.size() > repeats_.size())
      throw InputError("`repeats` has more modes than the tile");
    std::ranges::copy(copy.repeats, repeats_.begin());
  }

  bool RequireFit(const Traits& traits, const std::string& name, Location location, Part& part) {
    traits_ = traits;
    atom_bits_ = traits.ref.mode(1).size();
    const int64_t lanes = issue_.instruction->lanes;
    const int64_t threads = copy_.launched_threads.value_or(tiling_.threads());
    const auto require = [&](bool holds, const std::string& message,
                             std::source_location site = std::source_location::current()) {
      return part.Require(Rule::kAtomShape, location, holds, message, Consequence::kRefusal, site);
    };
    const int64_t thread_bits = CheckedMul(tiling_.values(), element_bits_);
    const bool skips_lanes = issue_.instruction->inactive_lanes == InactiveLanes::kSkipped;
    return require(skips_lanes || (tiling_.threads() % lanes == 0 && threads % lanes == 0),
                   Cat(name, " takes ", lanes, " threads at a time, and the copy has ",
                       threads % lanes == 0 ? tiling_.threads() : threads)) &&
           require(atom_bits_ % element_bits_ == 0,
                   Cat(name, " moves ", atom_bits_, " bits a thread, which is no whole number of ",
                       tile_.to.tensor->type.name, " elements")) &&
           require(thread_bits % atom_bits_ == 0,
                   Cat(name, " needs a multiple of ", atom_bits_ / element_bits_,
                       " values a thread, and the tiling gives ", tiling_.values()));
  }

  const LaneIssue& MakeIssue(const Scope& operands) {
    const Instruction& instruction = *issue_.instruction;
    calls_per_tile_ = tiling_.values() * element_bits_ / atom_bits_;
    int64_t threads = copy_.launched_threads.value_or(tiling_.threads());
    const bool masks = std::ranges::any_of(instruction.parameters,
                                           [](const Parameter& p) { return p.masked.has_value(); });
    if (copy_.predicated && !masks) threads = std::min(threads, tiling_.threads());
    issue_.thread = Expr::Index("thread", ThreadsInWholeWarps(instruction, threads));
    issue_.call = Expr::Index("call", CheckedMul(calls_per_tile_, Product(repeats_)));
    issue_.bit = Expr::Index("bit", std::max(instruction.from.bits, instruction.to.bits));

    issue_.from_bits = OperandBits(Side::kSrc);
    issue_.to_bits = OperandBits(Side::kDst);
    issue_.parameters = ParametersOf(
        issue_, &tile_,
        instruction.reads_descriptor()
            ? WithDescriptorFields(operands, instruction, tile_, Assignment()(issue_.to_bits))
            : operands);
    issue_.active = RunningThreads(issue_, threads, true) && tile_.block_exists;
    if (copy_.predicated) Predicate(masks);
    return issue_;
  }

  // The hardware moves the run that follows the first element's address, whatever the layout says.
  void RequireContiguous(Side side, Part& part) const {
    const View& view = ViewOn(side);
    const Operand& operand = issue_.instruction->operand(side);
    if (!operand.in_memory() || issue_.instruction->reads_descriptor()) return;
    const int64_t step_bits = operand.packed_bits != 0
                                  ? kByteBits
                                  : std::gcd(element_bits_, issue_.instruction->route.element_bits);
    const Expr bit = Expr::Variable({"bit", {0, operand.bits - step_bits}, step_bits});
    const Piece piece = PieceAt(side, issue_.thread, bit);
    const Expr meant = view.BitAddress(piece.coordinate) + piece.bit_in_element;
    const Expr first = side == Side::kSrc ? issue_.from_bits : issue_.to_bits;
    const Expr distance = DistanceBits(side, bit);
    const Expr base_bits = view.tensor->base_bytes * kByteBits;
    const Expr offset = (meant - base_bits) / view.tensor->type.bits;
    const Describe describe_lanes = [=, tensor = view.tensor->name,
                                     element = view.Locate(piece.coordinate),
                                     name = issue_.instruction->name](const Assignment& at) {
      return Cat(ElementName(tensor, at(element)), " lies in ",
                 TmemPlaceText(at(meant - base_bits)),
                 ", but to give it to the thread that should have it, ", name, " needs it in ",
                 TmemPlaceText(at(first + distance - base_bits)));
    };
    const Describe describe = [=, thread = issue_.thread, element_bits = element_bits_,
                               tensor = view.tensor->name,
                               name = issue_.instruction->name](Assignment at) {
      std::vector<Int> offsets;
      for (int64_t b = 0; b < operand.bits && offsets.size() < kMostListedOffsets;
           b += element_bits) {
        at.Set(bit, b);
        offsets.push_back(at(offset));
      }
      return Cat("thread ", at(thread), " would have to ", side == Side::kSrc ? "read" : "write",
                 " offsets ", Join(offsets, ", "),
                 operand.bits > std::ssize(offsets) * element_bits ? ", ..." : "", " of ", tensor,
                 ", but ", name, " moves ", CeilDiv(operand.bits, kByteBits), " contiguous bytes");
    };
    const Describe describe_place = [=, thread = issue_.thread, tensor = view.tensor->name,
                                     element = view.Locate(piece.coordinate),
                                     name = issue_.instruction->name](const Assignment& at) {
      return Cat(ElementName(tensor, at(element)), " lies at byte ",
                 at((meant - base_bits) / kByteBits), ", but for thread ", at(thread), ", ", name,
                 ' ', VerbOf(side), " byte ", at((first + distance - base_bits) / kByteBits),
                 operand.runs ? ", where its operands put that run"
                              : Cat(": a warp gives one address, and its lanes follow ",
                                    operand.lane_pitch_bits / kByteBits, " bytes apart"));
    };
    const Expr gives_address = issue_.thread % issue_.instruction->lanes < operand.lanes;
    part.requirements.push_back(
        {.rule = Rule::kNotContiguous,
         .location = view.tensor->location,
         .claim = Holds{Concat(tile_.block, {issue_.thread, issue_.call, bit}),
                        issue_.active && gives_address && view.Contains(piece.coordinate),
                        Equal(meant, first + distance)},
         .describe = operand.space == Space::kTensorMemory          ? describe_lanes
                     : operand.runs || operand.lane_pitch_bits != 0 ? describe_place
                                                                    : describe,
         .shown = {
             {"thread", issue_.thread}, {"call", issue_.call}, {"value", bit / element_bits_}}});
  }

  Transfer MakeTransfer(const Routed& routed, Location location) const {
    Transfer transfer = TransferOf(issue_, routed, tile_, location);
    if (issue_.instruction->reads_descriptor()) {
      LocateByAddress(transfer, transfer.to);
    } else if (transfer.coordinate.empty()) {
      const Piece piece =
          PieceAt(Side::kDst, routed.move.writer, routed.to.operand_bit + transfer.index.back());
      transfer.coordinate = piece.coordinate;
      transfer.bit_in_element = piece.bit_in_element;
    }
    return transfer;
  }

  int64_t atom_values() const { return atom_bits_ / element_bits_; }

 private:
  struct Piece {
    std::vector<Expr> coordinate;
    Expr bit_in_element;
  };

  const View& ViewOn(Side side) const { return side == Side::kSrc ? tile_.from : tile_.to; }

  // The tiling speaks of the atom's reference side; the other is reached through the traits.
  Piece PieceAt(Side side, const Expr& thread, const Expr& bit) const {
    const int64_t lanes = issue_.instruction->lanes;
    Expr ref_thread = thread;
    Expr ref_bit = bit;
    if (traits_.of(side) != traits_.ref) {
      const Expr place = Preimage(traits_.ref, traits_.of(side)(thread % lanes, bit));
      ref_thread = thread / lanes * lanes + place % lanes;
      ref_bit = place / lanes;
    }
    const Expr value = issue_.call % calls_per_tile_ * atom_values() + ref_bit / element_bits_;
    return {tiling_.Coordinate(ref_thread, value, issue_.call / calls_per_tile_, repeats_),
            ref_bit % element_bits_};
  }

  // How far from the address that a thread gives the hardware finds a bit of its operand.
  Expr DistanceBits(Side side, const Expr& bit) const {
    const Instruction& instruction = *issue_.instruction;
    const Operand& operand = instruction.operand(side);
    const Expr& given = issue_.given_bits(side);
    if (operand.space == Space::kTensorMemory) return (*traits_.val_id)(traits_.of(side)(0, bit));
    if (operand.runs) return instruction.AddressOf(operand, given, bit, issue_.parameters) - given;
    const Expr in_run = operand.packed_bits != 0 ? bit / kByteBits * operand.packed_bits : bit;
    return issue_.thread % instruction.lanes * operand.lane_pitch_bits + in_run;
  }

  Expr OperandBits(Side side) {
    const View& view = ViewOn(side);
    const Tensor& tensor = *view.tensor;
    if (tensor.in_memory()) {
      const Operand& operand = issue_.instruction->operand(side);
      const int64_t lanes = issue_.instruction->lanes;
      const Expr giver =
          operand.lane_pitch_bits == 0 ? issue_.thread : issue_.thread / lanes * lanes;
      const std::vector<Expr> first = view.Locate(PieceAt(side, giver, 0).coordinate);
      return operand.form == AddressForm::kDescriptor ? tensor.PlainBitAddress(first)
                                                      : tensor.BitAddress(first);
    }
    // CuTe's retile: the copy's values, found among the fragment's.
    const Layout slots =
        (tensor.tiling.values() == tiling_.values() ? tensor.tiling : tiling_).Slots(repeats_);
    const Leaf run = slots.mode(0).leaves().front();
    issue_.piece_bits =
        std::gcd(issue_.piece_bits, (run.stride == 1 ? run.extent : 1) * element_bits_);
    issue_.piece_bits = std::gcd(issue_.piece_bits, atom_bits_);
    const Expr value = issue_.call % calls_per_tile_ * atom_values() + issue_.bit / element_bits_;
    return tensor.base_bytes * kByteBits +
           slots(value, issue_.call / calls_per_tile_) * element_bits_ + issue_.bit % element_bits_;
  }

  // As in copy_if, the first element of each call decides.
  void Predicate(bool masks) {
    const Instruction& instruction = *issue_.instruction;
    if (instruction.reads_descriptor())
      throw InputError(Cat(instruction.name, " cannot be `predicated`"));
    if (instruction.lanes > 1 && instruction.inactive_lanes != InactiveLanes::kSkipped) {
      throw InputError(
          Cat("every lane must run ", instruction.name, ", so it cannot be `predicated`"));
    }
    const std::vector<Expr> first = PieceAt(Side::kDst, issue_.thread, 0).coordinate;
    const Expr passes = issue_.thread < tiling_.threads() &&
                        AllBelow(first, {tile_.shape.begin(), tile_.shape.end()}) &&
                        tile_.from.Contains(first) && tile_.to.Contains(first);
    for (size_t i = 0; i < instruction.parameters.size(); ++i) {
      if (const std::optional<int64_t> masked = instruction.parameters[i].masked) {
        issue_.parameters[i] = Select(passes, issue_.parameters[i], *masked);
      }
    }
    if (!masks) issue_.active = issue_.active && passes;
  }

  const CopyStep& copy_;
  Tiling tiling_;
  Tile tile_;
  int64_t element_bits_;
  std::vector<int64_t> repeats_;
  Traits traits_;
  int64_t atom_bits_ = 0;
  int64_t calls_per_tile_ = 0;
  LaneIssue issue_;
};

}  // namespace

void LowerStep(Context& context, const StepDecl& decl, const CopyStep& copy, Step& step,
               Part& part) {
  Program& program = context.program;
  const Location atom_location = decl.source.LocationOf("atom");
  Tiling tiling;
  try {
    tiling = TilingOf(context, decl, copy);
  } catch (const NotALayout& misfit) {
    if (copy.tiling) throw;
    part.Require(Rule::kAtomShape, atom_location, false, misfit.what());
    step.title = copy.atom.name;
    return;
  }
  const Tile tile = CutTile(context, decl, tiling.tiler);
  if (tiling.tiler.size() > tile.shape.size())
    throw InputError("the tiler has more modes than the tile");

  if (copy.atom.vectorizes_to_bits != 0) tiling = InVectorOrder(copy, tiling, tile);
  Atom atom = ResolveAtom(copy, tiling, tile);
  InstructionPtr instruction = InstructionOf(atom, *program.architecture);
  step.title = instruction ? instruction->name : atom.name;
  if (instruction) atom.operands = WithoutRange(*instruction, atom.operands);
  // Traits only choose addresses and registers here, so they need be right only element by element.
  if (!context.IsUsable(
          atom, instruction && instruction->by_element ? instruction->by_element : instruction))
    return;
  if (!instruction) instruction = SupposedInstruction(atom, tile, *program.architecture);
  if (!RequireEndsFit(tile, *instruction, atom_location, part)) return;

  const Traits traits = TraitsInStep(atom, *instruction);
  const bool has_tmem = TensorMemorySide(*instruction).has_value();
  if (has_tmem) tiling = OnRegisterSide(tiling, *instruction, traits, tile.to.tensor->type.bits);
  TiledCopy tiled(copy, tiling, tile, instruction);
  if (!tiled.RequireFit(traits, atom.name, atom_location, part)) return;
  const LaneIssue& issue = tiled.MakeIssue(copy.atom.operands);
  const Routed routed = RouteIssue(issue, program.register_file_bytes);
  tiled.RequireContiguous(Side::kSrc, part);
  tiled.RequireContiguous(Side::kDst, part);
  RunLaneIssue(context, issue, routed,
               SourceOfLanes(context, decl, &tile, atom_location, std::nullopt), step, part);
  RequireTransferRight(context, issue, tiled.MakeTransfer(routed, atom_location), Manner::kWhole,
                       part);
  if (has_tmem || program.architecture->family != DefaultArchitecture().family ||
      instruction->by_element)
    return;
  WarnWhereCuteRefuses(tiling, tile, traits.ref.mode(0).size(), tiled.atom_values(), issue, part);
}

}  // namespace atomcheck
