#include "src/semantics/derive_descriptor.h"

#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/expr/sweep.h"
#include "src/expr/syntax.h"

namespace atomcheck {
namespace {

constexpr int64_t kLineBytes = kLineBits / kByteBits;
constexpr int64_t kPatternLines = 8;

Swizzle SwizzleOnBytes(const Tensor& tensor) {
  Swizzle swizzle = tensor.layout.swizzle;
  if (swizzle.bits == 0) return {};
  if (tensor.layout.pointer_bits == 0)
    swizzle.base += BitLength(tensor.type.pitch_bits) - BitLength(kByteBits);
  return swizzle;
}

class Derivation {
 public:
  Derivation(Tensor tensor, const MatrixKind& kind, std::array<int64_t, 2> extent)
      : tensor_(std::move(tensor)), kind_(kind), extent_(extent) {
    tensor_.base_bytes = 0;
  }

  // The mode's formula says at which element each of the two offsets first counts, and the tensor
  // says how far away that is.
  MatrixDescriptor Fit(const DescriptorMode& mode, Major major) const {
    MatrixDescriptor descriptor{.mode = &mode, .start_bytes = PlainBits(0, 0) / kByteBits};
    const MatrixDescriptor without_offsets = descriptor;
    for (const auto offset : {&MatrixDescriptor::leading_bytes, &MatrixDescriptor::stride_bytes}) {
      MatrixDescriptor unit = without_offsets;
      unit.*offset = 1;
      for (const auto& [row, k] : Edges()) {
        const Expr fixed_bytes = without_offsets.OffsetBytes(major, row, k, kind_.slot_bits);
        if (!(unit.OffsetBytes(major, row, k, kind_.slot_bits) - fixed_bytes).Is(1)) continue;
        descriptor.*offset = (PlainBits(row, k) - PlainBits(0, 0)) / kByteBits - fixed_bytes;
        break;
      }
    }
    // It is not read, and by custom its field is 1.
    if (major == Major::kK && mode.swizzle->span_bytes != 0)
      descriptor.leading_bytes = kDescriptorUnitBytes;
    return descriptor;
  }

  bool Reads(const MatrixDescriptor& descriptor, Major major) const {
    const int64_t run_elements = major == Major::kK ? kChunkBits / kind_.slot_bits : 1;
    const Expr row = Expr::Index("row", extent_[0]);
    const Expr k = Expr::Index("k", extent_[1]);
    const Expr read_bit =
        descriptor.AddressBytes(major, row, k / run_elements * run_elements, kind_.slot_bits) *
            kByteBits +
        k % run_elements * tensor_.type.bits;
    return FitsItsField(descriptor.leading_bytes) && FitsItsField(descriptor.stride_bytes) &&
           !std::ranges::contains(
               Tabulate({row, k}, {Equal(read_bit, tensor_.BitAddress(Element(row, k)))})[0], 0);
  }

  Major LikelyMajor() const {
    const bool rows_adjoin = PlainBits(1, 0) - PlainBits(0, 0) == tensor_.type.pitch_bits;
    return rows_adjoin && PlainBits(0, 1) - PlainBits(0, 0) != tensor_.type.pitch_bits ? Major::kMn
                                                                                       : Major::kK;
  }

  std::string Obstacle(const MatrixDescriptor& nearest, Major major) const {
    if (!ModeOfSwizzle(tensor_))
      return Cat("on bytes its swizzle is ", SwizzleOnBytes(tensor_),
                 ", and a descriptor has Sw<1,4,3>, Sw<2,4,3>, Sw<3,4,3> or none");
    const bool is_k_major = major == Major::kK;
    const auto distance_bits = [&](int64_t along, int64_t across) {
      return (is_k_major ? PlainBits(across, along) : PlainBits(along, across)) - PlainBits(0, 0);
    };
    if (distance_bits(1, 0) != kind_.slot_bits)
      return Cat(major, "-major needs the elements of ", is_k_major ? "a row" : "a column",
                 " to adjoin, and they lie ", distance_bits(1, 0), " bits apart");
    const TmaSwizzle& swizzle = *nearest.mode->swizzle;
    const int64_t pitch_bytes = std::max(swizzle.span_bytes, kChunkBytes);
    if (distance_bits(0, 1) != Int{pitch_bytes} * kByteBits) {
      return Cat("with ", swizzle.span_bytes == 0 ? "no" : "the " + swizzle.name, " swizzle its ",
                 is_k_major ? "rows" : "columns", " must lie ", pitch_bytes,
                 " bytes apart within each group, and they lie ", distance_bits(0, 1) / kByteBits);
    }
    for (const Expr& bytes : {nearest.leading_bytes, nearest.stride_bytes}) {
      if (!FitsItsField(bytes))
        return Cat("it would take an offset of ", bytes,
                   " bytes, and one is a multiple of 16 below ", kDescriptorReachBytes);
    }
    return "its groups of rows and columns are not evenly spaced";
  }

  static bool FitsItsField(const Expr& bytes) {
    return (IsMultiple(bytes, kDescriptorUnitBytes) && IsBelow(bytes, kDescriptorReachBytes)).Is(1);
  }

 private:
  std::vector<Expr> Element(const Expr& row, const Expr& k) const {
    std::vector<Expr> element = {row, k};
    element.resize(tensor_.layout.rank());
    return element;
  }

  Int PlainBits(int64_t row, int64_t k) const {
    return Assignment()(tensor_.PlainBitAddress(Element(row, k)));
  }

  // The first column, and then the first row.
  std::vector<std::array<int64_t, 2>> Edges() const {
    std::vector<std::array<int64_t, 2>> elements;
    for (int64_t row = 1; row < extent_[0]; ++row) elements.push_back({row, 0});
    for (int64_t k = 1; k < extent_[1]; ++k) elements.push_back({0, k});
    return elements;
  }

  Tensor tensor_;  // At address 0.
  const MatrixKind& kind_;
  std::array<int64_t, 2> extent_;
};

// A swizzle of element offsets begins its pattern at the tensor's base.
Expr BaseOffset(const Tensor& tensor, const DescriptorMode& mode) {
  const Expr& base = tensor.base_bytes;
  const Int align_bytes = base.constant() ? base.bounds().low : base.variable().step;
  const bool starts_pattern =
      tensor.layout.pointer_bits != 0 || align_bytes % mode.swizzle->pattern.period() == 0;
  return starts_pattern || !mode.k_major ? 0 : base / kLineBytes % kPatternLines;
}

}  // namespace

const DescriptorMode* ModeOfSwizzle(const Tensor& tensor) {
  const auto mode =
      std::ranges::find(AllDescriptorModes(), SwizzleOnBytes(tensor),
                        [](const DescriptorMode& each) { return each.swizzle->pattern; });
  return mode == AllDescriptorModes().end() ? nullptr : &*mode;
}

DerivedDescriptor DeriveDescriptor(const Tensor& tensor, const MatrixKind& kind,
                                   std::array<int64_t, 2> extent, std::optional<Major> major) {
  const Derivation derivation(tensor, kind, extent);
  DerivedDescriptor derived{major.value_or(derivation.LikelyMajor())};
  const auto exists = [&](const DescriptorMode* mode) {
    return mode && mode->offset(derived.major) &&
           (mode->k_major || kind.family == MatrixFamily::kTcgen05);
  };
  const DescriptorMode* const own = ModeOfSwizzle(tensor);
  // Another swizzle may be the same as its own on so few elements.
  std::vector<const DescriptorMode*> modes = {own};
  for (const DescriptorMode& mode : AllDescriptorModes()) modes.push_back(&mode);
  std::erase_if(modes, std::not_fn(exists));
  const auto working = std::ranges::find_if(modes, [&](const DescriptorMode* mode) {
    return derivation.Reads(derivation.Fit(*mode, derived.major), derived.major);
  });
  MatrixDescriptor& descriptor = derived.descriptor =
      derivation.Fit(working == modes.end() ? *modes.front() : **working, derived.major);
  if (working == modes.end()) {
    derived.obstacle = own && !exists(own) ? Cat("only tcgen05 has the swizzle ",
                                                 own->swizzle->name, ", and only MN-major")
                                           : derivation.Obstacle(descriptor, derived.major);
    for (Expr* bytes : {&descriptor.leading_bytes, &descriptor.stride_bytes})
      *bytes = *bytes % kDescriptorReachBytes / kDescriptorUnitBytes * kDescriptorUnitBytes;
  }
  descriptor.start_bytes = descriptor.start_bytes + tensor.base_bytes;
  descriptor.base_offset = BaseOffset(tensor, *descriptor.mode);
  return derived;
}

}  // namespace atomcheck
