#include "src/number/product.h"

#include <algorithm>
#include <vector>

#include "src/number/exact_arithmetic.h"
#include "src/number/fused_product.h"
#include "src/number/matrix_elements.h"

namespace atomcheck {
namespace {

// Hopper runs the code of every target up to its own, and it is the only GPU that was measured.
constexpr int64_t kMeasuredGeneration = 90;
// Of a row of A. A sparse instruction has twice as many.
constexpr int64_t kLongestDenseRowBits = 256;

enum class Arithmetic : uint8_t { kInteger, kF64, kFusedSums };

Arithmetic ArithmeticOf(const MatrixProduct& product) {
  if (!FloatFormatOf(*product.d.type)) return Arithmetic::kInteger;
  return product.d.type->bits == kF64Format.bits() ? Arithmetic::kF64 : Arithmetic::kFusedSums;
}

// Row by row.
template <typename T, typename Convert>
std::vector<T> ElementsOf(const MatrixView& view, Convert convert) {
  std::vector<T> elements(view.rows * view.columns);
  ForEachElement(view, [&](int64_t row, int64_t column, uint64_t bits) {
    elements[row * view.columns + column] = convert(bits);
  });
  return elements;
}

template <typename T>
std::vector<T> IntegersOf(const MatrixView& view) {
  const int64_t sign = view.type->name.starts_with('s') ? int64_t{1} << (view.type->bits - 1) : 0;
  return ElementsOf<T>(view, [&](uint64_t bits) {
    return static_cast<T>((static_cast<int64_t>(bits) ^ sign) - sign);
  });
}

// Only the whole sum wraps or saturates.
void MultiplyIntegers(const MatrixProduct& product) {
  const std::vector<int16_t> a = IntegersOf<int16_t>(product.a), b = IntegersOf<int16_t>(product.b);
  const std::vector<int32_t> c =
      product.c ? IntegersOf<int32_t>(*product.c) : std::vector<int32_t>{};
  const int64_t depth = product.a.columns;
  const bool counts_differences =
      product.a.type->bits == 1 && product.bit_product == BitProduct::kXor;
  SetEachElement(product.d, [&](int64_t row, int64_t n) {
    const int16_t *const x = &a[row * depth], *const y = &b[n * depth];
    int64_t sum = c.empty() ? 0 : c[row * product.d.columns + n];
    for (int64_t k = 0; k < depth; ++k) sum += counts_differences ? x[k] ^ y[k] : x[k] * y[k];
    return product.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  });
}

// Unlike the narrower formats, f64 hands on a NaN's sign and payload.
uint64_t MultiplyAddF64(uint64_t a, uint64_t b, uint64_t c, Rounding rounding) {
  constexpr uint64_t kQuiet = uint64_t{1} << (kF64Format.fraction_bits - 1);
  for (const uint64_t input : {b, c, a}) {
    if (DecodeFloat(kF64Format, input).is_nan()) return input | kQuiet;
  }
  const ExactFloat sum = ExactMultiplyAdd(DecodeFloat(kF64Format, a), DecodeFloat(kF64Format, b),
                                          DecodeFloat(kF64Format, c), rounding);
  if (sum.is_nan()) return kF64Format.sign_mask() | kF64Format.exponent_mask() | kQuiet;
  return EncodeFloat(kF64Format, sum, rounding);
}

// A fused multiply-add for each k in turn.
void MultiplyF64(const MatrixProduct& product) {
  const auto bits_of = [](const MatrixView& view) {
    return ElementsOf<uint64_t>(view, [](uint64_t bits) { return bits; });
  };
  const std::vector<uint64_t> a = bits_of(product.a), b = bits_of(product.b);
  const std::vector<uint64_t> c = product.c ? bits_of(*product.c) : std::vector<uint64_t>{};
  const int64_t depth = product.a.columns;
  SetEachElement(product.d, [&](int64_t row, int64_t n) {
    uint64_t sum = c.empty() ? 0 : c[row * product.d.columns + n];
    for (int64_t k = 0; k < depth; ++k)
      sum = MultiplyAddF64(a[row * depth + k], b[n * depth + k], sum, product.rounding);
    return sum;
  });
}

// The recordings leave out the sparse forms, Volta's m8n8k4, and a C of another type than D's.
bool IsOfRecordedKind(const MatrixProduct& product) {
  if (product.c && product.c->type->bits != product.d.type->bits) return false;
  if (ArithmeticOf(product) == Arithmetic::kF64) return true;
  const bool is_voltas = product.a.type->bits == 16 && product.a.columns == 4;
  return !is_voltas && product.a.columns * product.a.type->bits <= kLongestDenseRowBits;
}

}  // namespace

void Multiply(const MatrixProduct& product) {
  switch (ArithmeticOf(product)) {
    case Arithmetic::kInteger:
      return MultiplyIntegers(product);
    case Arithmetic::kF64:
      return MultiplyF64(product);
    case Arithmetic::kFusedSums:
      return MultiplyByFusedSums(product);
  }
}

Evidence EvidenceOfRounding(const MatrixProduct& product) {
  const bool runs_on_hopper = product.architecture->generation <= kMeasuredGeneration;
  return runs_on_hopper && IsOfRecordedKind(product) ? Evidence::kHardware : Evidence::kManual;
}

}  // namespace atomcheck
