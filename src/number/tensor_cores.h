// How each generation of tensor cores adds floating-point products. docs/mma.md has the model in
// words.
#pragma once

#include "src/number/fused_sum.h"
#include "src/number/product.h"

namespace atomcheck {

enum class SumOrder : uint8_t {
  // C and a run of products make a fused sum, which is the C of the next run.
  kRuns,
  // The inputs become f16. One fused sum starts at zero and takes the k with k % 4 < 2, a second
  // takes the others, and an ordinary addition brings in C.
  kHalvesThenC,
  // Each 16 products are added exactly and scaled, and those totals are the terms of one fused sum.
  kScaledTotals,
};

struct TensorCore {
  int64_t run_products = 0;
  FusedSumRule rule;
  SumOrder order = SumOrder::kRuns;
};

// For floating-point inputs of less than 64 bits.
const TensorCore& TensorCoreOf(const MatrixProduct& product);

}  // namespace atomcheck
