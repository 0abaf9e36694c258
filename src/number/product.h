// D = A * B + C as the tensor cores round it. A is M x K, B is N x K, and C and D are M x N.
#pragma once

#include <cstdint>
#include <optional>

#include "src/ir/hardware.h"
#include "src/number/float_format.h"

namespace atomcheck {

// Where a matrix's elements lie in some memory or register file.
struct MatrixView {
  const ElementType* type = nullptr;
  int64_t rows = 0, columns = 0;
  const uint32_t* first_bits = nullptr;  // Of each element, row by row, counted from `bytes`.
  uint8_t* bytes = nullptr;
  // More than the type's bits where kind::f8f6f4 gives a narrow element a byte of its own.
  int64_t slot_bits = 0;
};

enum class MatrixUnit : uint8_t { kMmaSync, kWgmma, kTcgen05 };
enum class BitProduct : uint8_t { kAnd, kXor };

struct MatrixProduct {
  MatrixUnit unit = MatrixUnit::kMmaSync;
  const Architecture* architecture = nullptr;
  MatrixView a, b, d;
  std::optional<MatrixView> c;  // It may be `d`. With none, the sum starts at zero.
  // Rows by blocks of K, for the block-scaled kinds.
  std::optional<MatrixView> a_scales, b_scales;
  bool negates_a = false, negates_b = false;
  bool saturates = false;
  int c_halvings = 0;  // tcgen05.mma's scale-input-d.
  BitProduct bit_product = BitProduct::kAnd;
  Rounding rounding = Rounding::kNearestEven;  // Only an f64 product has a choice.
};

// One instruction's worth.
void Multiply(const MatrixProduct& product);

// kHardware where recordings hold this rounding to a GPU's, bit for bit. That GPU is a Hopper,
// whatever older target the code was compiled for.
Evidence EvidenceOfRounding(const MatrixProduct& product);

}  // namespace atomcheck
