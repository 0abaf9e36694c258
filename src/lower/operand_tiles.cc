#include "src/lower/operand_tiles.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestN = 256;
constexpr int64_t kLargestTileElements = 1 << 22;

bool IsScale(MatrixOperand operand) {
  return operand == MatrixOperand::kScaleA || operand == MatrixOperand::kScaleB;
}

std::vector<Space> SpacesOf(const MatrixInstruction& instruction, MatrixOperand operand) {
  const Space own =
      instruction.kind->family == MatrixFamily::kWgmma ? Space::kRegisters : Space::kTensorMemory;
  if (operand == MatrixOperand::kA) return {Space::kShared, own};
  return {operand == MatrixOperand::kB ? Space::kShared : own};
}

// The one that the tensor has, or else one as wide, or else the last or the first that there is.
const ElementType* ChooseType(std::vector<const ElementType*> types, const Tensor* tensor,
                              const ElementType* otherwise) {
  std::erase(types, nullptr);
  if (!tensor) return otherwise;
  const auto same = std::ranges::find(types, tensor->type.name, &ElementType::name);
  const auto as_wide = std::ranges::find(types, tensor->type.bits, &ElementType::bits);
  return same != types.end() ? *same : as_wide != types.end() ? *as_wide : otherwise;
}

void SettleTypes(MatrixOperand operand, OperandTile& tile) {
  MatrixInstruction& instruction = tile.instruction;
  if (instruction.d) return;
  const MatrixKind& kind = *instruction.kind;
  const bool is_input = operand == MatrixOperand::kA || operand == MatrixOperand::kB;
  instruction.a = instruction.b = ChooseType(kind.inputs, is_input ? tile.tensor : nullptr,
                                             *std::ranges::find_if(kind.inputs, std::identity()));
  instruction.d =
      ChooseType(kind.accumulators, operand == MatrixOperand::kD ? tile.tensor : nullptr,
                 kind.accumulators.back());
}

bool Divides(const std::array<int64_t, 2>& extent, const std::array<int64_t, 2>& shape) {
  return shape[0] % extent[0] == 0 && shape[1] % extent[1] == 0;
}

// The largest instruction that goes into the tile a whole number of times, or else the smallest.
void SettleShape(MatrixOperand operand, OperandTile& tile) {
  MatrixInstruction trial = tile.instruction;
  for (int64_t rows = kTmemLanes; rows >= kWarpLanes; rows /= 2) {
    trial.m = rows * trial.ctas;
    for (trial.n = kLargestN; trial.n > 0; --trial.n) {
      if (!trial.HasShape()) continue;
      tile.instruction = trial;
      if (!tile.tensor || Divides(trial.ExtentOf(operand, tile.space), tile.shape)) return;
    }
  }
}

void MeasureTensor(const OperandStep& step, OperandTile& tile) {
  const Tensor& tensor = *tile.tensor;
  if (tensor.in_memory()) tensor.ConcreteLayout();
  const std::vector<int64_t> shape = ConcreteValues(tensor.shape(), "an extent");
  if (shape.size() < kMatrixRank || (!tensor.in_memory() && shape.size() > kMatrixRank))
    throw InputError(Cat(tensor.name, " must be a matrix: A is M x K, B is N x K and D is M x N"),
                     tensor.location);
  if (Int{shape[0]} * shape[1] > kLargestTileElements)
    throw InputError(Cat("an operand's tile may have at most ", kLargestTileElements, " elements"),
                     tensor.location);
  if (IsScale(step.operand) && tensor.layout.modes[1].front().stride.Is(0))
    tile.column_step = ConcreteValue(tensor.layout.modes[1].front().extent, "an extent");
  tile.shape = {shape[0], shape[1] / tile.column_step};
}

std::string MisfitOf(const OperandTile& tile, MatrixOperand operand) {
  const MatrixInstruction& instruction = tile.instruction;
  const Tensor& tensor = *tile.tensor;
  const int64_t bits = instruction.ElementBits(operand, tile.space);
  const int64_t pitch_bits = tile.space == Space::kShared ? instruction.kind->slot_bits : bits;
  if (tensor.type.bits != bits || (tensor.in_memory() && tensor.type.pitch_bits != pitch_bits)) {
    return Cat(instruction.name, " takes ", operand, " in elements of ", bits, " bits, but ",
               tensor.name, " is ", tensor.type.name,
               pitch_bits == bits ? ""
                                  : Cat("\nthis kind pads each 16 to 16 bytes, as the type b", bits,
                                        "x16_p", kChunkBits - kChunkBytes * bits, " does"));
  }
  if (Divides(tile.extent, tile.shape)) return "";
  const int64_t copies = instruction.CopiesOf(operand, tile.space);
  return Cat(instruction.name, " takes ", tile.extent[0], " x ", tile.extent[1], " elements of ",
             operand, instruction.ctas > 1 ? " from each CTA" : "", ", which do not divide ",
             tensor.name, "'s ", tile.shape[0], " x ", tile.shape[1],
             copies == 1 ? "" : Cat("\nits rows must hold ", copies, " copies, one after another"));
}

void CheckIsModelled(const StepDecl& decl, const OperandStep& step, const OperandTile& tile) {
  const MatrixInstruction& instruction = step.instruction;
  const std::vector<Space> spaces = SpacesOf(instruction, step.operand);
  const Node& entry = decl.source;
  if (IsScale(step.operand) && instruction.scales == 0)
    entry.Get("operand").Fail(Cat(instruction.name, " has no scale factors"));
  if (!tile.tensor && (!step.descriptor || spaces.front() != Space::kShared))
    entry.Fail(Cat("this step needs `", KeyOf(StorageSide(step.operand)), '`',
                   spaces.front() == Space::kShared ? ", or a `descriptor`" : ""));
  if (!std::ranges::contains(spaces, tile.space))
    entry.Get(KeyOf(StorageSide(step.operand)))
        .Fail(Cat(instruction.kind->family, "'s ", step.operand, " lies in ", Join(spaces, " or "),
                  ", not in ", tile.space));
  if (tile.space != Space::kShared)
    entry.ForbidKeys({"descriptor", "advance", "major"}, Cat("an operand in ", tile.space));
  if (!tile.tensor && instruction.m == 0 && step.operand == MatrixOperand::kB)
    entry.Fail("with no tensor to show N, this step needs `shape = [M, N]` or `idesc`");
  if (tile.space == Space::kRegisters && step.operand == MatrixOperand::kA && instruction.is_sparse)
    entry.Fail("the registers of a sparse A are not modelled");
}

}  // namespace

OperandTile CutOperandTile(const Program& program, const StepDecl& decl, const OperandStep& step) {
  OperandTile tile{step.instruction, program.FindTensor(decl.tensor(StorageSide(step.operand)))};
  if (tile.tensor) tile.space = tile.tensor->space;
  CheckIsModelled(decl, step, tile);
  if (tile.tensor) MeasureTensor(step, tile);
  SettleTypes(step.operand, tile);
  if (step.instruction.m == 0) SettleShape(step.operand, tile);
  if (!tile.instruction.HasShape()) return tile;
  if (tile.instruction.is_weight_stationary &&
      tile.instruction.CopiesOf(step.operand, tile.space) > 1)
    decl.source.Fail("no source says how .ws takes an A of fewer than 128 rows from tensor memory");
  tile.extent = tile.instruction.ExtentOf(step.operand, tile.space);
  if (tile.tensor) {
    tile.misfit = MisfitOf(tile, step.operand);
  } else {
    tile.shape = tile.extent;
  }
  return tile;
}

std::map<size_t, std::string> DeclareOperandTensors(const Document& document, Program& program) {
  std::map<size_t, std::string> names;
  int64_t end_bytes = 0;
  for (size_t i = 0; i < document.steps.size(); ++i) {
    const StepDecl& decl = document.steps[i];
    const auto* step = std::get_if<OperandStep>(&decl.action);
    if (!step) continue;
    const OperandTile tile =
        At(decl.source.location, [&] { return CutOperandTile(program, decl, *step); });
    if (!tile.instruction.HasShape() || !tile.misfit.empty()) continue;
    std::string name = Cat("mma.", step->operand);
    while (program.FindTensor(name)) name += Cat('#', i + 1);
    const MatrixInstruction& instruction = tile.instruction;
    ElementType type = tile.tensor
                           ? tile.tensor->type
                           : *(step->operand == MatrixOperand::kA ? instruction.a : instruction.b);
    type.pitch_bits = type.bits;
    const int64_t rows = tile.shape[0] * instruction.ctas;
    program.tensors.push_back({.name = name,
                               .location = decl.source.LocationOf("operand"),
                               .space = Space::kOperand,
                               .type = type,
                               .base_bytes = end_bytes,
                               .layout = TensorLayout::From(Layout(
                                   {Layout(rows, tile.shape[1]), Layout(tile.shape[1], 1)}))});
    end_bytes += CeilDiv(rows * tile.shape[1] * type.bits, kByteBits);
    names[i] = name;
  }
  return names;
}

}  // namespace atomcheck
