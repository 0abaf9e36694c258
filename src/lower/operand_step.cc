// One operand of wgmma or tcgen05.mma: the instructions that cover its tensor, and that each takes
// the right elements.
#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/mma.h"
#include "src/ir/tensor_memory.h"
#include "src/lower/lanes.h"
#include "src/lower/operand_tiles.h"
#include "src/semantics/derive_descriptor.h"

namespace atomcheck {
namespace {

// What the tensor has at the end of a piece: "sA(4,0)", "byte 8192 of sA, where it has no element".
Describe OccupantOf(const End& end) {
  const Tensor& tensor = *end.view.tensor;
  if (!tensor.in_memory()) {
    const Expr slot = end.bit / tensor.type.bits;
    return [=, name = tensor.name, thread = end.thread,
            element = tensor.CoordinateOfSlot(end.thread, slot)](const Assignment& at) {
      return Cat("value ", at(slot), " of thread ", at(thread), ", which is ",
                 ElementName(name, at(element)));
    };
  }
  const std::vector<Expr> element = tensor.CoordinateAt(end.bit);
  return [=, name = tensor.name, space = tensor.space,
          offset_bits = end.bit - tensor.base_bytes * kByteBits,
          is_element = Equal(end.bit, tensor.BitAddress(element))](const Assignment& at) {
    const std::string place = space == Space::kShared
                                  ? Cat("byte ", FloorDiv<Int>(at(offset_bits), kByteBits))
                                  : TmemPlaceText(at(offset_bits));
    return at(is_element) != 0 ? Cat(ElementName(name, at(element)), ", at ", place)
                               : Cat(place, " of ", name, ", where no element starts");
  };
}

class OperandLowering {
 public:
  OperandLowering(Context& context, const StepDecl& decl, const OperandStep& step, Part& part)
      : context_(context),
        program_(context.program),
        decl_(decl),
        step_(step),
        part_(part),
        tile_(CutOperandTile(context.program, decl, step)),
        location_(decl.source.LocationOf(step.descriptor ? "descriptor"
                                                         : KeyOf(StorageSide(step.operand)))),
        issue_{.instruction = tile_.instruction, .operand = step.operand, .space = tile_.space} {}

  void Run(Step& step) {
    step.title = Cat(tile_.instruction.name, ", operand ", step_.operand);
    step.stays_on_chip = true;
    if (!RequireExists(tile_.instruction, program_, decl_.source.LocationOf("instruction"),
                       part_) ||
        !part_.Require(Rule::kAtomShape, location_, tile_.misfit.empty(), tile_.misfit)) {
      return;
    }
    const Tensor& core = context_.TensorNamed(context_.operand_tensors.at(context_.step()));
    if (tile_.tensor) view_ = StagedView(context_, decl_, *tile_.tensor, kMatrixRank);
    if (tile_.tensor) view_.step[1] = tile_.column_step;
    if (!MakeCalls()) return;
    issue_.corner_bit = core.BitAddress(corner_);
    issue_.row_pitch_bits = tile_.shape[1] * core.type.bits;
    issue_.cta_pitch_bits = tile_.shape[0] * issue_.row_pitch_bits;
    const OperandMeaning meaning =
        MeaningOf(issue_, program_, program_.register_file_bytes, location_, part_);
    if (meaning.moves.empty()) return;
    step.issue = issue_;
    OnSide(StorageSide(step_.operand), step.to, step.from) = core.name;
    context_.Adopt(meaning, step);
    StateAssumptions();
    if (!tile_.tensor) return;
    WarnOfAnotherType();
    for (int64_t cta = 0; cta < tile_.instruction.ctas; ++cta) {
      Transfer transfer = TransferOf(meaning, core, cta);
      if (cta == 0 && meaning.moves[0].defined.Is(1)) RequireElements(transfer, core.name);
      const Contribution contribution{Manner::kWhole, transfer.from.view, transfer.to.view, cta,
                                      cta};
      context_.fills.Add(context_.step(), contribution, std::move(transfer));
    }
  }

 private:
  bool MakeCalls() {
    if (tile_.space == Space::kRegisters) return CallWithRegisters();
    // Along K first, as a main loop goes.
    const int64_t k_steps = tile_.shape[1] / tile_.extent[1];
    issue_.call = Expr::Index("call", Int{tile_.shape[0] / tile_.extent[0]} * k_steps);
    const Expr row_step = issue_.call / k_steps;
    const Expr k_step = issue_.call % k_steps;
    corner_ = {row_step * tile_.extent[0], k_step * tile_.extent[1]};
    if (tile_.space == Space::kShared) {
      MakeDescriptor(row_step, k_step);
      return true;
    }
    issue_.first_bit = view_.BitAddress(corner_);
    RequireFirstScaleByte();
    return true;
  }

  // Each warpgroup's calls take its registers in order.
  bool CallWithRegisters() {
    const Tensor& tensor = *tile_.tensor;
    const MatrixInstruction& instruction = tile_.instruction;
    issue_.fragment =
        FindMmaFragment(
            Cat('m', instruction.m, 'n', instruction.n, 'k', instruction.kind->dense_k()),
            step_.operand == MatrixOperand::kA ? MmaOperand::kA : MmaOperand::kC, *instruction.a)
            .tv;
    const int64_t values = issue_.fragment.mode(1).size();
    const int64_t threads = tensor.tiling.threads();
    if (!part_.Require(
            Rule::kAtomShape, location_,
            threads % kWarpgroupThreads == 0 && tensor.slots() % values == 0,
            Cat(instruction.name, " takes ", values, " values from each of ", kWarpgroupThreads,
                " threads, and ", tensor.name, " has ", tensor.slots(), " in each of ", threads))) {
      return false;
    }
    const int64_t calls = tensor.slots() / values;
    issue_.call = Expr::Index("call", Int{calls} * (threads / kWarpgroupThreads));
    const Expr first_slot = issue_.call % calls * values;
    issue_.first_thread = issue_.call / calls * kWarpgroupThreads;
    issue_.first_bit = tensor.base_bytes * kByteBits + first_slot * tensor.type.bits;
    corner_ = tensor.CoordinateOfSlot(issue_.first_thread, first_slot);
    for (size_t i = 0; i < kMatrixRank; ++i)
      corner_[i] = corner_[i] % tile_.shape[i] / tile_.extent[i] * tile_.extent[i];
    return true;
  }

  std::optional<Major> GivenMajor() const {
    if (!step_.instruction_descriptor) return step_.major;
    return (*step_.instruction_descriptor & TransposeBit(step_.operand)) != 0 ? Major::kMn
                                                                              : Major::kK;
  }

  void MakeDescriptor(const Expr& row_step, const Expr& k_step) {
    const MatrixKind& kind = *tile_.instruction.kind;
    issue_.major = GivenMajor().value_or(Major::kK);
    if (step_.descriptor) issue_.descriptor = DecodeDescriptor(*step_.descriptor, kind.family);
    if (!tile_.tensor) return;
    const Tensor& tensor = *tile_.tensor;
    const DerivedDescriptor derived = DeriveDescriptor(tensor, kind, tile_.extent, GivenMajor());
    issue_.major = derived.major;
    obstacle_ = derived.obstacle;
    if (!step_.descriptor) issue_.descriptor = derived.descriptor;
    const auto plain_bytes = [&](const std::vector<Expr>& corner) {
      const Expr offset = tensor.layout.PlainOffset(view_.Locate(corner));
      const int64_t pitch_bits = tensor.type.pitch_bits;
      return tensor.base_bytes + (pitch_bits % kByteBits == 0 ? offset * (pitch_bits / kByteBits)
                                                              : offset * pitch_bits / kByteBits);
    };
    const Expr own_start_bytes = tensor.layout.offset * tensor.type.pitch_bits / kByteBits;
    const Expr astray_bytes = step_.descriptor ? step_.start_bytes - own_start_bytes : 0;
    issue_.descriptor.start_bytes =
        astray_bytes +
        (step_.advance_bytes
             ? plain_bytes({0, 0}) + Substitute(*step_.advance_bytes, {{step_.row_step, row_step},
                                                                       {step_.k_step, k_step}})
             : plain_bytes(corner_));
  }

  void RequireFirstScaleByte() {
    const bool is_scale =
        step_.operand == MatrixOperand::kScaleA || step_.operand == MatrixOperand::kScaleB;
    if (!is_scale || !step_.instruction_descriptor) return;
    const int64_t byte = FirstScaleByte(*step_.instruction_descriptor, step_.operand);
    const Expr own_byte = view_.BitAddress({0, 0}) % kTmemCellBits / kByteBits;
    ValueRequirement{
        Rule::kWrongElement,
        decl_.source.LocationOf("idesc"),
        Equal(own_byte, byte),
        Cat(tile_.tensor->name, " starts in byte "),
        own_byte,
        Cat(" of its column, but the instruction descriptor takes it from byte ", byte),
        Consequence::kWrongResult}
        .AddTo(part_);
  }

  Transfer TransferOf(const OperandMeaning& meaning, const Tensor& core, int64_t cta) const {
    const Move& move = meaning.moves.at(cta);
    const Side stored = StorageSide(step_.operand);
    const Expr bit = Expr::Variable({"bit", {0, move.run_bits - core.type.bits}, core.type.bits});
    Transfer transfer{.location = location_,
                      .index = Concat(move.index, {bit}),
                      .coordinate = {corner_[0] + meaning.row,
                                     corner_[1] + meaning.column + bit / core.type.bits},
                      .tile_shape = {tile_.shape[0], tile_.shape[1]}};
    const Expr first_bit = tile_.tensor->in_memory() ? 0 : tile_.tensor->base_bytes * kByteBits;
    transfer.end(stored) = {view_, move.reader, meaning.stored_bit - first_bit + bit};
    transfer.end(Opposite(stored)) = {View::Leading(core, kMatrixRank), move.reader,
                                      move.bit(Opposite(stored)) + bit};
    transfer.end(Opposite(stored)).view.origin[0] = cta * tile_.shape[0];
    return transfer;
  }

  void RequireElements(const Transfer& transfer, const std::string& core_name) {
    const End& end = transfer.end(StorageSide(step_.operand));
    const Tensor& tensor = *tile_.tensor;
    const std::string why = obstacle_.empty()
                                ? ""
                                : Cat("\nno ", issue_.major, "-major descriptor can read ",
                                      tensor.name, ": ", obstacle_);
    ValueRequirement{Rule::kOutOfBounds,       decl_.source.LocationOf("stage"),
                     view_.Contains({0, 0}),   "the stage is ",
                     decl_.stage.value_or(0),  Cat(", which ", tensor.name, " does not have"),
                     Consequence::kWrongResult}
        .AddTo(part_);
    const auto describe = [=, occupant = OccupantOf(end), coordinate = transfer.coordinate,
                           meant = view_.Locate(transfer.coordinate), name = tensor.name,
                           verb = step_.operand == MatrixOperand::kD ? " lands on " : " holds "](
                              const Assignment& at) {
      return Cat(ElementName(core_name, at(coordinate)), verb, occupant(at), ", and not ",
                 ElementName(name, at(meant)), why);
    };
    part_.requirements.push_back({.rule = Rule::kWrongElement,
                                  .location = location_,
                                  .claim = Holds{transfer.index, true, transfer.Matches(end)},
                                  .describe = describe,
                                  .shown = {{"call", issue_.call},
                                            {"i0", transfer.coordinate[0]},
                                            {"i1", transfer.coordinate[1]}},
                                  .after = {Rule::kMisaligned, Rule::kOutOfBounds}});
    if (step_.operand == MatrixOperand::kD) RequireSeparateElements(transfer, part_);
  }

  // Unsigned integers often stand for bits of any type.
  void WarnOfAnotherType() {
    const MatrixInstruction& instruction = tile_.instruction;
    const ElementType& type = tile_.tensor->type;
    const ElementType& taken = *(step_.operand == MatrixOperand::kA   ? instruction.a
                                 : step_.operand == MatrixOperand::kB ? instruction.b
                                                                      : instruction.d);
    const bool is_input = step_.operand == MatrixOperand::kA || step_.operand == MatrixOperand::kB;
    const bool is_plain_bits = type.name == Cat('u', type.bits) || type.pitch_bits != type.bits;
    const bool is_truncated = type.name == "f32" && taken.name == "tf32";
    if (!is_input || type.bits != taken.bits || type.name == taken.name || is_plain_bits ||
        is_truncated)
      return;
    part_.Warn(Rule::kAtomShape, location_,
               Cat(tile_.tensor->name, " is ", type.name, ", but ", instruction.name,
                   " reads its bits as ", taken.name));
  }

  void StateAssumptions() {
    const MatrixInstruction& instruction = tile_.instruction;
    if (instruction.ctas > 1)
      program_.Assume("both CTAs of a pair keep their tensors at the same addresses");
    if (step_.instruction.m == 0) {
      const auto [rows, columns] = tile_.extent;
      program_.Assume(Cat("in step ", context_.step() + 1, ", an instruction takes ", rows, " x ",
                          columns, " elements of ", step_.operand,
                          "; `shape` or `idesc` can say otherwise"));
    }
    if (const int64_t copies = instruction.CopiesOf(step_.operand, tile_.space); copies > 1)
      program_.Assume(Cat("the ", copies, " copies in the rows of ", tile_.tensor->name,
                          " are of the same data"));
    if (tile_.space == Space::kRegisters)
      program_.Assume("wgmma.fence stands between a wgmma and other uses of its registers");
    if (step_.descriptor && !step_.advance_bytes && ExtentOf(issue_.call) > 1)
      program_.Assume(Cat("the descriptor of step ", context_.step() + 1, " advances as ",
                          tile_.tensor->name, " is laid out; `advance` can say otherwise"));
  }

  Context& context_;
  Program& program_;
  const StepDecl& decl_;
  const OperandStep& step_;
  Part& part_;
  OperandTile tile_;
  Location location_;
  OperandIssue issue_;
  View view_;
  std::vector<Expr> corner_;  // Of each call's part of the tile.
  std::string obstacle_;
};

}  // namespace

void LowerStep(Context& context, const StepDecl& decl, const OperandStep& operand, Step& step,
               Part& part) {
  OperandLowering(context, decl, operand, part).Run(step);
}

}  // namespace atomcheck
