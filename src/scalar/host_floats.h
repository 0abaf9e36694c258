// The quick ways to the common floating-point forms: the host's own arithmetic, wherever its
// results are a GPU's.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "src/scalar/float_lanes.h"

namespace atomcheck::scalar {

inline constexpr size_t kMostFloatInputs = 3;

template <typename Meaning, size_t... kInputs>
void RunOnHost(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  const ScalarForm form(instruction);
  LaneValues results;
  if (form.Has(kFtz)) {
    for (size_t lane = 0; lane < kWarpLanes; ++lane) {
      const float result = Meaning{}(form, AsFloat(Flushed(kF32Format, in[kInputs][lane]))...);
      results[lane] = Flushed(kF32Format, CanonicalBits(result));
    }
  } else {
    for (size_t lane = 0; lane < kWarpLanes; ++lane)
      results[lane] = CanonicalBits(Meaning{}(form, AsFloat(in[kInputs][lane])...));
  }
  out[0] = results;
}

// `Meaning` takes and gives floats.
template <typename Meaning>
constexpr ScalarInstruction::Function OnHost(Meaning) {
  return []<size_t... kInputs>(std::index_sequence<kInputs...>) {
    return &RunOnHost<Meaning, kInputs...>;
  }(std::make_index_sequence<ArityOf<Meaning, float>()>());
}

// The host cannot tell whether .ftz would have flushed what it rounded to the least normal number.
template <ScalarInstruction::Function kOnHost, ScalarInstruction::Function kExactly>
void MostlyOnHost(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  if (!ScalarForm(instruction).Has(kFtz)) return kOnHost(instruction, in, out);
  LaneValues results;
  kOnHost(instruction, in, &results);
  for (const uint64_t result : results) {
    if (std::fabs(AsFloat(result)) == 0x1p-126F) return kExactly(instruction, in, out);
  }
  out[0] = results;
}

// `Meaning` takes and gives doubles. The host has other rules for the payload of a NaN.
template <ScalarInstruction::Function kExactly, typename Meaning>
constexpr ScalarInstruction::Function DoublesOnHost(Meaning) {
  return [](const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
    const ScalarForm form(instruction);
    LaneValues results;
    for (size_t lane = 0; lane < kWarpLanes; ++lane) {
      const double result = [&]<size_t... kInputs>(std::index_sequence<kInputs...>) {
        return Meaning{}(form, AsDouble(in[kInputs][lane])...);
      }(std::make_index_sequence<ArityOf<Meaning, double>()>());
      if (std::isnan(result)) return kExactly(instruction, in, out);
      results[lane] = std::bit_cast<uint64_t>(result);
    }
    out[0] = results;
  };
}

inline void WidenElement(const FloatPacking& packing, int element, const LaneValues& packed,
                         LaneValues& wide) {
  const int shift = element * packing.pitch_bits;
  if (packing.format == kF16Format) {
    for (size_t i = 0; i < kWarpLanes; ++i) wide[i] = WidenedToF32<kF16Format>(packed[i] >> shift);
  } else {
    const int new_bits = kF32Format.bits() - packing.format.bits();
    for (size_t i = 0; i < kWarpLanes; ++i) wide[i] = packed[i] >> shift << new_bits & LowBits(32);
  }
}

inline void NarrowElement(const FloatFormat& format, LaneValues& values) {
  if (format == kF16Format) {
    for (uint64_t& value : values) value = NearestNarrow<kF16Format>(value);
  } else if (format == kBf16Format) {
    for (uint64_t& value : values) value = NearestNarrow<kBf16Format>(value);
  }
}

// Each element goes through the function for f32. That has more than twice the digits of f16 and
// bf16, so a sum or a product is the same for being rounded twice.
template <ScalarInstruction::Function kForF32>
void ThroughF32(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  const FloatPacking packing = PackingOf(instruction.outputs[0].type);
  LaneValues results{};
  for (int element = 0; element < packing.elements; ++element) {
    std::array<LaneValues, kMostFloatInputs> inputs;
    for (size_t i = 0; i < instruction.inputs.size(); ++i)
      WidenElement(packing, element, in[i], inputs[i]);
    LaneValues values;
    kForF32(instruction, inputs.data(), &values);
    NarrowElement(packing.format, values);
    for (size_t lane = 0; lane < kWarpLanes; ++lane)
      results[lane] |= values[lane] << (element * packing.pitch_bits);
  }
  out[0] = results;
}

// a * b + c, as one of the two floats around it and a number with the sign of what is left over.
struct FusedWithRest {
  float nearby;
  double rest;  // A NaN if an input is not finite.

  FusedWithRest(float a, float b, float c) {
    const double product = double{a} * b, sum = product + c, part_of_c = sum - product;
    nearby = static_cast<float>(sum);
    rest = (sum - nearby) + ((product - (sum - part_of_c)) + (c - part_of_c));
  }

  // The other of the two.
  float Beyond() const {
    const bool is_outward = std::signbit(rest) == std::signbit(nearby);
    return AsFloat(uint64_t{std::bit_cast<uint32_t>(nearby)} + (is_outward ? 1 : -1));
  }

  float RoundedUp() const { return rest > 0 ? Beyond() : nearby; }

  // An inexact result ends in a one, so that it is never taken for a tie of a narrower format.
  float RoundedToOdd() const {
    const bool is_even = std::bit_cast<uint32_t>(nearby) % 2 == 0;
    return is_even && std::fabs(rest) > 0 ? Beyond() : nearby;
  }
};

}  // namespace atomcheck::scalar
