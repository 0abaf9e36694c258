#include "src/scalar/error_bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "src/scalar/float_lanes.h"

namespace atomcheck {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// From the true value. The greatest of the three applies.
struct ErrorBound {
  double last_places = 0;
  double relative = 0;
  double absolute = 0;
};

// Up to 2 pi the manual has 2^-20.5, which an H200's cosine exceeds.
ErrorBound BoundOfSine(double angle) {
  if (std::fabs(angle) <= 2 * std::numbers::pi) return {.absolute = std::exp2(-20.4)};
  if (std::fabs(angle) <= 100 * std::numbers::pi) return {.absolute = std::exp2(-14.7)};
  return {.absolute = kUnbounded};
}

// These are the manual's, but for f64, of which it says nothing.
ErrorBound BoundOf(std::string_view mnemonic, const FloatFormat& format, double a) {
  const std::string_view opcode = mnemonic.substr(0, mnemonic.find('.'));
  if (format == kF64Format)
    return mnemonic.contains(".ftz") ? ErrorBound{.relative = 0x1p-19} : ErrorBound{1};
  if (format == kF16Format)
    return opcode == "ex2" ? ErrorBound{.relative = std::exp2(-9.9)}
                           : ErrorBound{.absolute = std::exp2(-10.987)};
  if (format == kBf16Format)
    return opcode == "ex2" ? ErrorBound{.relative = 0x1p-7} : ErrorBound{.absolute = 0x1p-8};
  if (opcode == "div" || opcode == "ex2") return {2};
  if (opcode == "rcp") return {1};
  if (opcode == "sqrt") return {.relative = 0x1p-23};
  if (opcode == "rsqrt") return {.relative = std::exp2(-22.9)};
  if (opcode == "sin" || opcode == "cos") return BoundOfSine(a);
  if (opcode == "lg2") return {.relative = 0x1p-22, .absolute = 0x1p-22};
  if (opcode == "tanh") return {.relative = 0x1p-11};
  if (opcode == "cvt") return {};
  throw std::logic_error("an approximate instruction has no bound");
}

// An infinity counts as the number after the largest, so that a near miss of it is near.
double FiniteValue(const FloatFormat& format, uint64_t bits) {
  const double value = FloatToDouble(format, bits);
  if (!std::isinf(value) || format == kF64Format) return value;
  return std::copysign(std::ldexp(1, format.bias() + 1), value);
}

double ShareOfElement(const ErrorBound& bound, const FloatFormat& format, bool flushes,
                      uint64_t computed, uint64_t seen) {
  if (computed == seen) return 0;
  double ours = FiniteValue(format, computed), theirs = FiniteValue(format, seen);
  if (!std::isfinite(ours) || !std::isfinite(theirs)) return kUnbounded;
  // A flushed result may have been just short of the least normal number.
  const double least_normal = std::ldexp(1, format.least_exponent());
  if (flushes && ours == 0) ours = std::copysign(least_normal, ours);
  if (flushes && theirs == 0) theirs = std::copysign(least_normal, theirs);
  const double larger = std::max({std::fabs(ours), std::fabs(theirs), least_normal});
  const double last_place = std::ldexp(1, std::ilogb(larger) - format.fraction_bits);
  // The value computed here is itself up to one last place from the true one.
  return std::fabs(ours - theirs) /
         (last_place + std::max({bound.last_places * last_place, bound.relative * std::fabs(ours),
                                 bound.absolute}));
}

}  // namespace

double ShareOfErrorBound(std::string_view mnemonic, const ScalarInstruction& instruction,
                         uint64_t first_input, uint64_t computed, uint64_t seen) {
  const scalar::ScalarForm form(instruction);
  const scalar::FloatPacking packing = scalar::PackingOfResult(form);
  const ErrorBound bound = BoundOf(mnemonic, packing.format, scalar::AsFloat(first_input));
  double share = 0;
  for (int i = 0; i < packing.elements; ++i) {
    share = std::max(share, ShareOfElement(bound, packing.format, form.Has(scalar::kFtz),
                                           packing.Element(computed, i), packing.Element(seen, i)));
  }
  return share;
}

}  // namespace atomcheck
