#include "sim/arithmetic.h"

#include <bit>
#include <cmath>

namespace atomcheck {
namespace {

template <typename Float, typename Bits>
uint64_t ReduceFloats(Reduction reduction, uint64_t old_bits, uint64_t operand_bits, bool flushes) {
  constexpr Bits kCanonicalNan = static_cast<Bits>(~Bits{0}) >> 1;
  const auto flushed = [&](Float value) {
    const bool is_tiny = flushes && std::fpclassify(static_cast<float>(value)) == FP_SUBNORMAL;
    return is_tiny ? value * Float{0} : value;
  };
  const Float old = flushed(std::bit_cast<Float>(static_cast<Bits>(old_bits)));
  const Float operand = flushed(std::bit_cast<Float>(static_cast<Bits>(operand_bits)));
  const auto wide = [](Float value) { return static_cast<double>(value); };
  Float result;
  if (reduction == Reduction::kAdd) {
    // A double holds the sum of two narrower floats closely enough that rounding twice is harmless.
    result = flushed(static_cast<Float>(wide(old) + wide(operand)));
  } else if (std::isnan(wide(old)) || std::isnan(wide(operand))) {
    result = std::isnan(wide(old)) ? operand : old;
  } else {
    const bool old_is_less = old == operand ? std::signbit(wide(old)) : old < operand;
    result = old_is_less == (reduction == Reduction::kMin) ? old : operand;
  }
  return std::isnan(wide(result)) ? kCanonicalNan : std::bit_cast<Bits>(result);
}

// Unlike the narrower types, f64 keeps a NaN's payload.
uint64_t AddDoubles(uint64_t old, uint64_t operand) {
  constexpr uint64_t kInvalidSum = 0xFFF8000000000000;
  if (std::isnan(std::bit_cast<double>(operand))) return operand;
  if (std::isnan(std::bit_cast<double>(old))) return old;
  const double sum = std::bit_cast<double>(old) + std::bit_cast<double>(operand);
  return std::isnan(sum) ? kInvalidSum : std::bit_cast<uint64_t>(sum);
}

uint64_t ReduceIntegers(Reduction reduction, bool is_signed, int64_t bits, uint64_t old,
                        uint64_t operand) {
  const uint64_t sign = is_signed ? uint64_t{1} << (bits - 1) : 0;
  const bool old_is_less = (old ^ sign) < (operand ^ sign);
  switch (reduction) {
    case Reduction::kAdd:
      return old + operand;
    case Reduction::kMin:
      return old_is_less ? old : operand;
    case Reduction::kMax:
      return old_is_less ? operand : old;
    case Reduction::kInc:
      return old >= operand ? 0 : old + 1;
    case Reduction::kDec:
      return old == 0 || old > operand ? operand : old - 1;
    case Reduction::kAnd:
      return old & operand;
    case Reduction::kOr:
      return old | operand;
    default:
      return old ^ operand;
  }
}

}  // namespace

uint32_t RoundToTf32(uint32_t bits) {
  constexpr uint32_t kDropped = (1U << 13) - 1;
  if (std::isnan(std::bit_cast<float>(bits))) return 0x7FFFE000;
  return (bits + kDropped / 2 + (bits >> 13 & 1)) & ~kDropped;
}

uint64_t Reduce(Reduction reduction, NumberFormat format, int64_t bits, uint64_t old,
                uint64_t operand) {
  switch (format) {
    case NumberFormat::kF16:
      return ReduceFloats<_Float16, uint16_t>(reduction, old, operand, false);
    case NumberFormat::kBf16:
      return ReduceFloats<__bf16, uint16_t>(reduction, old, operand, false);
    case NumberFormat::kF32:
    case NumberFormat::kF32Ftz:
      return ReduceFloats<float, uint32_t>(reduction, old, operand,
                                           format == NumberFormat::kF32Ftz);
    case NumberFormat::kF64:
      return AddDoubles(old, operand);
    default:
      return ReduceIntegers(reduction, format == NumberFormat::kSigned, bits, old, operand);
  }
}

}  // namespace atomcheck
