#include "src/trial/product_inputs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/number/float_format.h"

namespace atomcheck {
namespace {

using Region = ProductDistribution::Region;
using Fractions = ProductDistribution::Fractions;

constexpr auto kProductDistributions = std::to_array<ProductDistribution>({
    {.name = "numbers near 1"},
    {.name = "wide exponents", .spread_binades = 9, .zeros = 8},
    {.name = "very wide exponents", .spread_binades = 70, .zeros = 24},
    {.name = "cancellation", .spread_binades = 4, .cancels = true},
    {.name = "ties", .spread_binades = 7, .fractions = Fractions::kShort, .zeros = 32},
    {.name = "full sums", .spread_binades = 0, .fractions = Fractions::kNearlyFull},
    {.name = "subnormal inputs", .spread_binades = 5, .zeros = 16, .subnormals = 40},
    {.name = "underflow", .region = Region::kLeast, .spread_binades = 4, .zeros = 24},
    {.name = "vanishing products", .region = Region::kVanishing, .spread_binades = 1},
    {.name = "a least step and a crumb", .region = Region::kVanishing, .has_two_products = true},
    {.name = "overflow", .region = Region::kLargest, .spread_binades = 1, .zeros = 16},
    {.name = "zeros", .region = Region::kLeast, .spread_binades = 9, .zeros = 56},
    {.name = "infinities and NaNs", .zeros = 12, .specials = 3},
});

uint64_t LowBits(uint64_t value, int64_t bits) { return value & (UINT64_MAX >> (64 - bits)); }

// A row of A or of B, or an element of C.
struct RowStyle {
  int64_t exponent = 0;
  bool has_one_sign = false, is_negative = false;
};

class NumberDrawer {
 public:
  NumberDrawer(const ProductDistribution& distribution, Random& random)
      : distribution_(distribution), random_(random) {}

  uint64_t Float(const FloatFormat& format, const RowStyle& style) {
    const bool is_negative = style.has_one_sign ? style.is_negative : random_.OneIn(2);
    const uint64_t padding =
        format.padding_bits == 0 ? 0 : LowBits(random_.Next(), format.padding_bits);
    return (is_negative ? format.sign_mask() : 0) | Magnitude(format, style.exponent) | padding;
  }

  // The first product lies where the result's rounding turns, and the second tips it unless it is
  // cut.
  uint64_t PowerOfTwo(const FloatFormat& format, const RowStyle& style, int64_t k) {
    constexpr int64_t kMostCrumbBinades = 12;
    if (k > 1) return 0;
    const double sign = k == 1 && random_.OneIn(2) ? -1 : 1;
    const int64_t exponent = style.exponent - k * random_.Between(0, kMostCrumbBinades);
    return DoubleToFloat(format, std::ldexp(sign, static_cast<int>(exponent)));
  }

  // Factors of the largest size, and a C at either end of its range, make the sum overflow.
  uint64_t Integer(int64_t bits) {
    if (distribution_.region == Region::kOne) return LowBits(random_.Next(), bits);
    const uint64_t middle = uint64_t{1} << (bits - 1);
    const int64_t reach = int64_t{1} << random_.Between(0, bits / 2);
    return LowBits(middle + random_.Between(-reach, reach), bits);
  }

  // `share` is 2 for a factor, which brings half of the result's exponent.
  RowStyle Style(const FloatFormat& result, int64_t share) {
    const int64_t exponent = ResultExponent(result);
    const bool has_one_sign = distribution_.fractions == Fractions::kNearlyFull ||
                              distribution_.region == Region::kVanishing || random_.OneIn(4);
    return {exponent / share, has_one_sign, random_.OneIn(2)};
  }

 private:
  int64_t ResultExponent(const FloatFormat& result) {
    switch (distribution_.region) {
      case Region::kOne:
        return 0;
      case Region::kLargest:
        return result.bias() - random_.Between(0, 2);
      case Region::kLeast:
        return result.least_exponent() - random_.Between(0, result.fraction_bits + 6);
      case Region::kVanishing:
        return result.least_exponent() - result.fraction_bits - random_.Between(0, 3);
    }
    std::unreachable();
  }

  uint64_t Magnitude(const FloatFormat& format, int64_t exponent) {
    const int64_t lot = random_.Between(0, 63) - distribution_.zeros;
    if (lot < 0) return 0;
    const uint64_t fraction = Fraction(format.fraction_bits);
    if (lot < distribution_.subnormals)
      return fraction >> random_.Between(0, format.fraction_bits - 1) << format.padding_bits;
    if (lot < distribution_.subnormals + distribution_.specials) {
      return random_.Pick<uint64_t>({format.largest(), format.exponent_mask(),
                                     format.exponent_mask(), format.magnitude_mask(),
                                     format.exponent_mask() | fraction << format.padding_bits});
    }
    const int64_t spread = distribution_.spread_binades;
    const int64_t field = std::clamp<int64_t>(
        exponent + format.bias() + random_.Between(-spread, spread), 0, int64_t{2} * format.bias());
    return (field << format.fraction_bits | fraction) << format.padding_bits;
  }

  uint64_t Fraction(int bits) {
    const uint64_t any = LowBits(random_.Next(), bits);
    if (distribution_.fractions == Fractions::kShort) return any >> (bits - 1) << (bits - 1);
    if (distribution_.fractions == Fractions::kAny) return any;
    return LowBits(UINT64_MAX, bits) - (any % 8 == 0 ? 1 : 0);
  }

  const ProductDistribution& distribution_;
  Random& random_;
};

void CancelProducts(const MmaForm& form, ProductInputs& inputs) {
  const auto [m, n, k] = form.shape_mnk;
  std::array<std::vector<double>, 2> factors;
  for (size_t side = 0; side < factors.size(); ++side) {
    const FloatFormat& format = *FloatFormatOf(*form.types[side]);
    for (const uint64_t bits : inputs[side]) factors[side].push_back(FloatToDouble(format, bits));
  }
  const FloatFormat& result = *FloatFormatOf(form.type(MmaOperand::kC));
  for (int64_t i = 0; i < m * n; ++i) {
    double sum = 0;
    for (int64_t j = 0; j < k; ++j) sum += factors[0][i % m + m * j] * factors[1][i / m + n * j];
    inputs[2][i] = DoubleToFloat(result, -sum);
  }
}

}  // namespace

std::span<const ProductDistribution> ProductDistributions() { return kProductDistributions; }

ProductInputs DrawProductInputs(const MmaForm& form, const ProductDistribution& distribution,
                                Random& random) {
  NumberDrawer drawer(distribution, random);
  const FloatFormat* const result = FloatFormatOf(form.type(MmaOperand::kC));
  ProductInputs inputs;
  for (const MmaOperand operand : {MmaOperand::kA, MmaOperand::kB, MmaOperand::kC}) {
    const int64_t rows = form.shape_mnk[ModesOf(operand)[0]];
    const int64_t columns = form.shape_mnk[ModesOf(operand)[1]];
    const ElementType& type = form.type(operand);
    const FloatFormat* const format = FloatFormatOf(type);
    std::vector<uint64_t>& elements = inputs[static_cast<size_t>(operand)];
    elements.resize(rows * columns);
    for (int64_t row = 0; row < rows; ++row) {
      const RowStyle style =
          result ? drawer.Style(*result, operand == MmaOperand::kC ? 1 : 2) : RowStyle{};
      for (int64_t column = 0; column < columns; ++column) {
        elements[row + rows * column] = !format ? drawer.Integer(type.bits)
                                        : distribution.has_two_products
                                            ? drawer.PowerOfTwo(*format, style, column)
                                            : drawer.Float(*format, style);
      }
    }
  }
  if (result && distribution.cancels) CancelProducts(form, inputs);
  // Any other C would have a larger exponent than the products.
  if (distribution.region == Region::kVanishing) std::ranges::fill(inputs[2], 0);
  return inputs;
}

}  // namespace atomcheck
