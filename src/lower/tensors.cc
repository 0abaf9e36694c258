#include "src/lower/tensors.h"

#include <algorithm>

#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/preimage.h"
#include "src/lower/stages.h"
#include "src/lower/tiling.h"

namespace atomcheck {
namespace {

// No instruction's alignment, and no TMA swizzle, looks at higher bits of an address.
constexpr int64_t kHardwarePeriodBytes = 1024;
constexpr int64_t kMostRegisterFileBytes = int64_t{1} << 18;
// Tensor memory is allocated in multiples of this.
constexpr int64_t kTmemAllocationBytes = 32 * kTmemCellBits / kByteBits;

// The tensors that steps copy to or from `name`, shared ones first.
std::vector<const Tensor*> Partners(const Document& document, const Program& program,
                                    const std::string& name) {
  std::vector<const Tensor*> partners;
  for (const StepDecl& step : document.steps) {
    if (step.from == name) partners.push_back(program.FindTensor(step.to));
    if (step.to == name) partners.push_back(program.FindTensor(step.from));
  }
  std::erase_if(partners, [](const Tensor* tensor) {
    return !tensor || (!tensor->in_memory() && tensor->register_shape.empty());
  });
  std::ranges::stable_sort(partners, {}, [](const Tensor* tensor) {
    return IsBlockMemory(tensor->space) ? 0 : tensor->in_memory() ? 2 : 1;
  });
  return partners;
}

std::vector<int64_t> ShapeFrom(const Document& document, const Tensor& partner,
                               const Tiling& tiling) {
  if (!partner.in_memory()) return partner.register_shape;
  // A vector with stages has two modes, as a matrix has, so only `stage` tells them apart.
  const bool is_staged_vector =
      IsBlockMemory(partner.space) && partner.shape().size() == kMatrixRank &&
      partner.shape()[0].Is(tiling.cosize()) && IsUsedByStage(document, partner);
  if (tiling.tiler.empty() && is_staged_vector) return {tiling.cosize()};
  if (tiling.tiler.empty()) return WholeTile(tiling, partner.layout, partner.space);
  if (partner.space == Space::kGlobal) return tiling.tiler;
  std::vector<Expr> shape = partner.shape();
  shape.resize(std::min(shape.size(), std::max(kMatrixRank, tiling.tiler.size())));
  return ConcreteValues(shape, "the extent of a shared tensor");
}

// Shapes spread from shared tensors, then between registers, and only then from global tensors.
void ShapeRegisters(const Document& document, Program& program) {
  for (const bool from_global : {false, false, true, true}) {
    for (Tensor& tensor : program.tensors) {
      if (tensor.in_memory() || !tensor.register_shape.empty()) continue;
      const std::vector<const Tensor*> partners = Partners(document, program, tensor.name);
      if (partners.empty() || (!from_global && partners[0]->space == Space::kGlobal)) continue;
      tensor.register_shape =
          At(tensor.location, [&] { return ShapeFrom(document, *partners[0], tensor.tiling); });
    }
  }
  for (Tensor& tensor : program.tensors) {
    if (tensor.in_memory()) continue;
    Tiling& tiling = tensor.tiling;
    if (tensor.register_shape.empty()) {
      tensor.register_shape = tiling.tiler.empty() ? std::vector{tiling.cosize()} : tiling.tiler;
    }
    if (tiling.tiler.empty()) tiling.tiler = tensor.register_shape;
    tensor.register_shape.resize(std::max(tensor.register_shape.size(), tiling.tiler.size()), 1);
  }
}

void PlaceRegisters(Tensor& tensor, Program& program) {
  const int64_t bits = CheckedMul(tensor.slots(), tensor.type.bits);
  tensor.base_bytes = program.register_file_bytes;
  program.register_file_bytes += RoundUp(bits, kRegisterBits) / kByteBits;
  program.threads = std::max(program.threads, tensor.tiling.threads());
  if (program.register_file_bytes > kMostRegisterFileBytes) {
    throw InputError(Cat("a thread may hold at most ", kMostRegisterFileBytes, " bytes, and `",
                         tensor.name, "` alone gives it ", bits / kByteBits));
  }
}

int64_t FirstByte(const Tensor& tensor) {
  return FloorDiv(ConcreteValue(tensor.FirstBit(), "a layout"), kByteBits);
}

int64_t EndByte(const Tensor& tensor) {
  return CeilDiv(ConcreteValue(tensor.EndBit(), "a layout"), kByteBits);
}

// The first aligned place from `cursor_bytes` on that no tensor with a fixed address occupies.
void PlaceInOrder(Tensor& tensor, int64_t align_bytes, const std::vector<const Tensor*>& fixed,
                  int64_t& cursor_bytes) {
  const int64_t reach_back_bytes = -std::min<int64_t>(FirstByte(tensor), 0);
  while (true) {
    tensor.base_bytes = RoundUp(CheckedAdd(cursor_bytes, reach_back_bytes), align_bytes);
    const auto clash = std::ranges::find_if(fixed, [&](const Tensor* other) {
      return other->space == tensor.space && FirstByte(*other) < EndByte(tensor) &&
             FirstByte(tensor) < EndByte(*other);
    });
    cursor_bytes = EndByte(clash == fixed.end() ? tensor : **clash);
    if (clash == fixed.end()) return;
  }
}

// One past the last byte that the tensor has in any lane, counted within the lane.
int64_t EndByteInLane(const Tensor& tensor) {
  int64_t end_bits = ConcreteValue(tensor.base_bytes, "a base") * kByteBits % kTmemLanePitchBits +
                     tensor.type.bits;
  for (const Leaf& leaf : tensor.ConcreteLayout().leaves()) {
    const int64_t stride_bits = CheckedMul(leaf.stride, tensor.type.bits) % kTmemLanePitchBits;
    end_bits = CheckedAdd(end_bits, CheckedMul(leaf.extent - 1, std::max<int64_t>(stride_bits, 0)));
  }
  return CeilDiv(end_bits, kByteBits);
}

// No instruction looks at which column a tensor starts in, so a proof for one holds for all.
void PlaceInColumns(Tensor& tensor, bool in_order, int64_t& cursor_bytes) {
  tensor.base_bytes = in_order ? RoundUp(cursor_bytes, kTmemAllocationBytes) : 0;
  cursor_bytes = EndByteInLane(tensor);
}

void MakeBaseSymbolic(Tensor& tensor, int64_t align_bytes, Program& program) {
  const int64_t swizzle_period =
      tensor.layout.pointer_bits == 0 ? 1 : tensor.layout.swizzle.period();
  tensor.base_bytes =
      Expr::Variable({.name = tensor.name + ".address",
                      .bounds = {0, kLargestSymbol},
                      .step = align_bytes,
                      .period = std::max({kHardwarePeriodBytes, swizzle_period, align_bytes})});
  program.symbols.push_back(tensor.base_bytes);
  program.Assume(Cat(tensor.name, " is ", align_bytes, "-byte aligned"));
}

void PlaceTensors(const Document& document, const LowerOptions& options, Program& program) {
  std::vector<const Tensor*> fixed;
  for (size_t i = 0; i < program.tensors.size(); ++i) {
    Tensor& tensor = program.tensors[i];
    const auto set = options.values.find(tensor.name + ".address");
    const std::optional<int64_t> address =
        set == options.values.end()
            ? document.tensors[i].address_bytes
            : CheckedMul(set->second, AddressUnitBits(tensor.space) / kByteBits);
    if (!address) continue;
    tensor.base_bytes = *address;
    fixed.push_back(&tensor);
  }
  BySpace<int64_t> cursor_bytes;
  int64_t& column_bytes = cursor_bytes[Space::kTensorMemory];
  for (const Tensor* tensor : fixed) {
    if (tensor->space == Space::kTensorMemory)
      column_bytes = std::max(column_bytes, EndByteInLane(*tensor));
  }
  for (size_t i = 0; i < program.tensors.size(); ++i) {
    Tensor& tensor = program.tensors[i];
    const int64_t align_bytes = document.tensors[i].align_bytes;
    At(tensor.location, [&] {
      if (!tensor.in_memory()) return PlaceRegisters(tensor, program);
      if (std::ranges::contains(fixed, &tensor)) return;
      if (tensor.space == Space::kTensorMemory) {
        program.Assume(Cat(tensor.name, " starts in lane 0 of tensor memory"));
        return PlaceInColumns(tensor, options.place_tensors, column_bytes);
      }
      if (!options.place_tensors) return MakeBaseSymbolic(tensor, align_bytes, program);
      PlaceInOrder(tensor, align_bytes, fixed, cursor_bytes[tensor.space]);
    });
  }
}

}  // namespace

void LowerTensors(const Document& document, const LowerOptions& options, Program& program) {
  for (const TensorDecl& decl : document.tensors) {
    Tensor tensor{.name = decl.name,
                  .location = decl.source.LocationOf("layout"),
                  .space = decl.space,
                  .type = decl.type,
                  .layout = decl.layout,
                  .register_shape = decl.register_shape};
    if (decl.tiling) tensor.tiling = At(tensor.location, [&] { return MakeTiling(*decl.tiling); });
    for (const SymbolicLeaf& leaf : decl.layout.leaves()) {
      if (leaf.extent.bounds().low >= 1) continue;
      program.assumed = program.assumed && leaf.extent >= 1;
      program.Assume(Cat(leaf.extent, " >= 1"));
    }
    for (const std::string& guess : decl.guesses) program.Assume(Cat(decl.name, ": ", guess));
    program.tensors.push_back(std::move(tensor));
  }
  ShapeRegisters(document, program);
  PlaceTensors(document, options, program);
}

std::pair<int64_t, int64_t> BytesTaken(const Tensor& tensor) {
  if (tensor.space != Space::kTensorMemory) return {FirstByte(tensor), EndByte(tensor)};
  return {FirstByte(tensor) % (kTmemLanePitchBits / kByteBits), EndByteInLane(tensor)};
}

std::vector<int64_t> WholeTile(const Tiling& tiling, const TensorLayout& tensor, Space space) {
  std::vector<Expr> shape = tensor.shape();
  if (space == Space::kGlobal && shape.size() == 1) return {tiling.cosize()};
  std::vector<int64_t> extents = ConcreteValues(shape, "with no `tiler`, a tensor's extent");
  while (extents.size() > kMatrixRank && Product(extents) / extents.back() >= tiling.cosize()) {
    extents.pop_back();
  }
  return extents;
}

}  // namespace atomcheck
