// Numbers for a matrix instruction, drawn so that every corner of its rounding shows.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "src/base/random.h"
#include "src/catalogue/mma_forms.h"

namespace atomcheck {

struct ProductDistribution {
  // Where the results lie in their format's range. A vanishing product is about its least number.
  enum class Region : uint8_t { kOne, kLeast, kVanishing, kLargest };
  enum class Fractions : uint8_t { kAny, kShort, kNearlyFull };

  const char* name = "";
  Region region = Region::kOne;
  int spread_binades = 2;
  Fractions fractions = Fractions::kAny;
  // Of 64 elements.
  int zeros = 0, subnormals = 0, specials = 0;
  bool cancels = false;           // C is the products' sum, rounded and negated.
  bool has_two_products = false;  // Each is a power of two.
};

std::span<const ProductDistribution> ProductDistributions();

// The bits of A, B and C, each column by column.
using ProductInputs = std::array<std::vector<uint64_t>, 3>;

ProductInputs DrawProductInputs(const MmaForm& form, const ProductDistribution& distribution,
                                Random& random);

}  // namespace atomcheck
