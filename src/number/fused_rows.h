// FusedSum for a whole row of results at a time, in the processor's vectors. It takes the ordinary
// sums, and leaves the others to FusedSum.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/number/fused_sum.h"

namespace atomcheck {

// Every array here has a multiple of this many elements.
inline constexpr int64_t kMostVectorLanes = 16;

// SumTerms, of a format whose numbers an f32 holds.
struct Factors {
  std::vector<float> values;
  std::vector<int32_t> exponents;

  SumTerm operator[](int64_t i) const { return {values[i], exponents[i]}; }
};

// The exponents are those that the numbers have in a format with `least_exponent`.
void DecodeFactors(const FloatFormat& format, int least_exponent, std::span<const uint32_t> bits,
                   Factors& factors);

// A is rows x depth, B is depth x columns and the sums are rows x columns, each row by row.
struct FactorRun {
  const Factors* a = nullptr;
  const Factors* b = nullptr;
  int64_t rows = 0, columns = 0, depth = 0;
  int64_t first_k = 0, end_k = 0;  // An even number of products, and at most 32.
};

// Adds the run's products to `sums`, which are bits of `result`. Those that it leaves as they were,
// it lists in `left`. The rule has at most 25 fraction bits.
void AddOrdinarySums(const FusedSumRule& rule, const FactorRun& run, const FloatFormat& result,
                     std::span<uint32_t> sums, std::vector<int64_t>& left);

}  // namespace atomcheck
