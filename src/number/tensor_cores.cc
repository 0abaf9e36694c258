#include "src/number/tensor_cores.h"

namespace atomcheck {
namespace {

constexpr FusedSumRule kWideRule{.fraction_bits = 25, .result_fraction_bits = 23};
constexpr FusedSumRule kCoarseRule{.fraction_bits = 13, .result_fraction_bits = 13};
constexpr FusedSumRule kScaledRule{.fraction_bits = 35, .result_fraction_bits = 23};

using enum SumOrder;
// gpu_validation/recordings/rounding.jsonl holds these to a Hopper GPU.
constexpr TensorCore k16BitCore{16, kWideRule, kRuns};
constexpr TensorCore kTf32Core{8, kWideRule, kRuns};
constexpr TensorCore kWgmma8BitCore{32, kCoarseRule, kRuns};
constexpr TensorCore kWidened8BitCore{16, kWideRule, kHalvesThenC};
// These follow Xie, Wang, Yang and Yang, MMA-Sim, arXiv:2511.10909.
constexpr TensorCore kBlackwellNarrowCore{32, kWideRule, kRuns};
constexpr TensorCore kBlackwell4BitCore{64, kScaledRule, kScaledTotals};

// Before it, ptxas 13.0 makes an 8-bit mma.sync of two 16-bit ones, except for sm_89.
constexpr int64_t kNarrowMmaSyncGeneration = 120;

}  // namespace

const TensorCore& TensorCoreOf(const MatrixProduct& product) {
  const int64_t input_bits = product.a.type->bits;
  if (input_bits == 32) return kTf32Core;
  if (input_bits == 16) return k16BitCore;
  if (product.unit == MatrixUnit::kWgmma) return kWgmma8BitCore;
  if (product.unit == MatrixUnit::kMmaSync &&
      product.architecture->generation < kNarrowMmaSyncGeneration)
    return kWidened8BitCore;
  const bool is_packed = product.a_scales && product.a.columns == kBlackwell4BitCore.run_products;
  return is_packed ? kBlackwell4BitCore : kBlackwellNarrowCore;
}

}  // namespace atomcheck
