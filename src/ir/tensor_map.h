// A TMA descriptor in the driver's terms. Dimension 0 is the innermost.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "src/expr/expr.h"
#include "src/ir/hardware.h"
#include "src/layout/swizzle.h"

namespace atomcheck {

enum class Reduction : uint8_t { kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor };
constexpr auto Spellings(Reduction) {
  return std::array{"add", "min", "max", "inc", "dec", "and", "or", "xor"};
}

// How a reduction reads its bits.
enum class NumberFormat : uint8_t { kUnsigned, kSigned, kF16, kBf16, kF32, kF32Ftz, kF64 };
constexpr auto Spellings(NumberFormat) {
  return std::array{"unsigned", "signed", "f16", "bf16", "f32", "f32_ftz", "f64"};
}

struct TmaType {
  std::string name;
  std::string driver_name;
  int code = 0;
  int64_t bits = 0;
  int64_t shared_bits = 0;  // More than `bits` where 16 elements are padded to 16 bytes.
  NumberFormat format = NumberFormat::kUnsigned;
  bool rounds_to_tf32 = false;
  std::vector<Reduction> tensor_reductions;
  std::vector<Reduction> bulk_reductions;
  std::vector<Reduction> cluster_reductions;
  Architectures architectures;

  bool is_float() const { return format >= NumberFormat::kF16; }
};

struct TmaSwizzle {
  std::string name;
  std::string driver_name;
  int code = 0;
  int64_t span_bytes = 0;  // 0 for none.
  Swizzle pattern;         // On the shared byte address.
  bool is_known = true;    // Whether a source says where every byte goes.
  Architectures architectures;

  // Whether the pieces that it permutes have more than 16 bytes.
  bool has_wide_atoms() const {
    return span_bytes != 0 && (int64_t{1} << pattern.base) > kChunkBytes;
  }
};

// The enumerators have the driver's numbers.
enum class Interleave : uint8_t { kNone, k16Bytes, k32Bytes };
constexpr auto Spellings(Interleave) { return std::array{"none", "16B", "32B"}; }
constexpr int64_t BytesOf(Interleave interleave) { return 16 * static_cast<int64_t>(interleave); }

// Of the shared address that a tensor copy is given.
inline constexpr int64_t kTmaSharedAlignBytes = 128;

enum class Fill : uint8_t { kZero, kNan };
constexpr auto Spellings(Fill) { return std::array{"zero", "nan"}; }

// It changes only what the cache fetches.
enum class L2Promotion : uint8_t { kNone, k64Bytes, k128Bytes, k256Bytes };
constexpr auto Spellings(L2Promotion) { return std::array{"none", "64B", "128B", "256B"}; }

enum class TmaMode : uint8_t { kTiled, kIm2col };
constexpr auto Spellings(TmaMode) { return std::array{"tiled", "im2col"}; }

struct TensorMap {
  std::string name;
  TmaMode mode = TmaMode::kTiled;
  const TmaType* type = nullptr;
  Expr address_bytes;
  std::vector<Expr> dims;
  std::vector<Expr> strides_bytes;  // Of dimensions 1 and up.
  std::vector<Expr> box;            // For im2col: channels per pixel, pixels per column.
  std::vector<Expr> element_strides;
  Interleave interleave = Interleave::kNone;
  const TmaSwizzle* swizzle = nullptr;
  Fill fill = Fill::kZero;
  std::vector<Expr> lower_corner;  // For im2col, of dimensions 1 to rank-2.
  std::vector<Expr> upper_corner;
  std::vector<int> tensor_modes;  // Where a tensor gave the map, its mode for each dimension.
  L2Promotion l2_promotion = L2Promotion::kNone;

  int rank() const { return static_cast<int>(dims.size()); }
};

}  // namespace atomcheck
