#include "src/ir/matrix.h"

#include "src/expr/evaluate.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

constexpr int64_t kLineBytes = kLineBits / kByteBits;
constexpr int64_t kPatternLines = 8;
constexpr int64_t kDenseRowBits = 256;
constexpr int64_t kLargestN = 256;

}  // namespace

const OffsetTerms& TermsOfOffsets() {
  const auto term = [](const char* name) {
    return Expr::Index(name, Int{2} * kDescriptorReachBytes);
  };
  static const OffsetTerms kTerms{term("r"), term("k"),       term("R"),
                                  term("K"), term("leading"), term("stride")};
  return kTerms;
}

const ShapeTerms& TermsOfShapes() {
  static const ShapeTerms kTerms{Expr::Index("m", INT32_MAX), Expr::Index("n", INT32_MAX),
                                 Expr::Variable({"ctas", {1, 2}}), Expr::Index("sparse", 2),
                                 Expr::Index("ws", 2)};
  return kTerms;
}

Expr MatrixDescriptor::OffsetBytes(Major major, const Expr& row, const Expr& k,
                                   int64_t slot_bits) const {
  const OffsetTerms& terms = TermsOfOffsets();
  return Substitute(mode->offset(major).value(), {{terms.row, row},
                                                  {terms.k, k},
                                                  {terms.row_bytes, row * slot_bits / kByteBits},
                                                  {terms.k_bytes, k * slot_bits / kByteBits},
                                                  {terms.leading_bytes, leading_bytes},
                                                  {terms.stride_bytes, stride_bytes}});
}

Expr MatrixDescriptor::AddressBytes(Major major, const Expr& row, const Expr& k,
                                    int64_t slot_bits) const {
  const Expr plain = start_bytes + OffsetBytes(major, row, k, slot_bits);
  const Expr shift_bytes = base_offset.Is(0) ? 0 : (kPatternLines - base_offset) * kLineBytes;
  return mode->swizzle->pattern(plain + shift_bytes) - shift_bytes;
}

Expr MatrixDescriptor::Encoded(MatrixFamily family) const {
  const auto field = [](const Expr& bytes, int first_bit) {
    return bytes % kDescriptorReachBytes / kDescriptorUnitBytes * (Int{1} << first_bit);
  };
  const Int version = family == MatrixFamily::kTcgen05 ? Int{1} << 46 : 0;
  return field(start_bytes, 0) + field(leading_bytes, 16) + field(stride_bytes, 32) + version +
         base_offset * (Int{1} << 49) + (Int{mode->code} << 61);
}

int64_t MatrixKind::dense_k() const { return kDenseRowBits / slot_bits; }

bool MatrixInstruction::HasShape() const {
  const ShapeTerms& terms = TermsOfShapes();
  return n >= 1 && n <= kLargestN &&
         !Substitute(kind->has_shape, {{terms.m, m},
                                       {terms.n, n},
                                       {terms.ctas, ctas},
                                       {terms.is_sparse, is_sparse},
                                       {terms.is_weight_stationary, is_weight_stationary}})
              .Is(0);
}

Datapath MatrixInstruction::datapath() const {
  if (m / ctas >= kTmemLanes) return Datapath::kWhole;
  return is_weight_stationary || (ctas == 2 && !is_sparse) ? Datapath::kSplit : Datapath::kHalf;
}

int64_t MatrixInstruction::CopiesOf(MatrixOperand operand, Space space) const {
  if (space != Space::kTensorMemory || operand == MatrixOperand::kD) return 1;
  const int64_t parts = datapath() == Datapath::kSplit ? kTmemLanes / (m / ctas) : 1;
  if (operand == MatrixOperand::kA) return parts;
  // Each warp's lanes have scale factors of their own, and of B's only those of their part.
  return kTmemLanes / kWarpLanes / (operand == MatrixOperand::kScaleB ? parts : 1);
}

std::array<int64_t, 2> MatrixInstruction::ExtentOf(MatrixOperand operand, Space space) const {
  const int64_t copies = CopiesOf(operand, space);
  switch (operand) {
    case MatrixOperand::kA:
      return {m / ctas * copies, kind->dense_k()};
    case MatrixOperand::kB:
      return {n / ctas, kind->dense_k() * (is_sparse ? 2 : 1)};
    case MatrixOperand::kD:
      return {m / ctas, n};
    case MatrixOperand::kScaleA:
      return {m / ctas * copies, scales};
    case MatrixOperand::kScaleB:
      break;
  }
  return {n * copies, scales};
}

int64_t MatrixInstruction::ElementBits(MatrixOperand operand, Space space) const {
  if (operand == MatrixOperand::kD) return d->bits;
  if (operand != MatrixOperand::kA && operand != MatrixOperand::kB) return kByteBits;
  return space == Space::kShared ? (operand == MatrixOperand::kA ? a : b)->bits : kind->slot_bits;
}

}  // namespace atomcheck
