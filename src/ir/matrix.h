// wgmma and tcgen05.mma, as far as they move data: which bits are each element of an operand.
//
// As in CuTe, A is M x K, B is N x K and D is M x N. The first of the two is a row.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/expr/expr.h"
#include "src/ir/hardware.h"
#include "src/ir/side.h"
#include "src/ir/tensor_map.h"
#include "src/layout/layout.h"

namespace atomcheck {

// Which way an operand's elements adjoin in shared memory.
enum class Major : uint8_t { kK, kMn };
constexpr auto Spellings(Major) { return std::array{"K", "MN"}; }

enum class MatrixOperand : uint8_t { kA, kB, kD, kScaleA, kScaleB };
constexpr auto Spellings(MatrixOperand) { return std::array{"A", "B", "D", "SFA", "SFB"}; }
// The side of a step on which the operand's memory or registers are.
constexpr Side StorageSide(MatrixOperand operand) {
  return operand == MatrixOperand::kD ? Side::kDst : Side::kSrc;
}

enum class MatrixFamily : uint8_t { kWgmma, kTcgen05 };
constexpr auto Spellings(MatrixFamily) { return std::array{"wgmma", "tcgen05"}; }

inline constexpr int64_t kWarpgroupThreads = 128;
// A descriptor's addresses and offsets count this many bytes, in 14 bits.
inline constexpr int64_t kDescriptorUnitBytes = 16;
inline constexpr int64_t kDescriptorReachBytes = kDescriptorUnitBytes << 14;

// The variables of a mode's formulas.
struct OffsetTerms {
  Expr row, k, row_bytes, k_bytes, leading_bytes, stride_bytes;
};
const OffsetTerms& TermsOfOffsets();

struct DescriptorMode {
  const TmaSwizzle* swizzle = nullptr;
  int code = 0;  // Bits 61-63.
  std::optional<Expr> k_major, mn_major;

  const std::optional<Expr>& offset(Major major) const {
    return major == Major::kK ? k_major : mn_major;
  }
};

// With the 128B swizzle and a stride of 1024, K-major row 9 starts 1152 bytes on, and is read at
// 1168.
struct MatrixDescriptor {
  const DescriptorMode* mode = nullptr;
  Expr start_bytes, leading_bytes, stride_bytes;
  Expr base_offset;  // The 128-byte line, of 8, in which the swizzle's pattern begins.

  // (row, k) -> the bytes from the start, before the swizzle. An element takes `slot_bits`.
  Expr OffsetBytes(Major major, const Expr& row, const Expr& k, int64_t slot_bits) const;
  // (row, k) -> the address that is read. The swizzle acts on the whole address, as TMA's does.
  Expr AddressBytes(Major major, const Expr& row, const Expr& k, int64_t slot_bits) const;
  // Its 64 bits.
  Expr Encoded(MatrixFamily family) const;
};

// An entry of the catalogue.
struct MatrixKind {
  std::string name;
  MatrixFamily family = MatrixFamily::kWgmma;
  Architectures architectures, sparse_architectures, scale_vec_architectures;
  int64_t slot_bits = 0;
  // By their codes in an instruction descriptor. A code that is not used has null.
  std::vector<const ElementType*> inputs, accumulators;
  std::vector<const DescriptorMode*> mn_modes;
  std::vector<int64_t> scales;
  Expr has_shape;  // Over TermsOfShapes().
  std::string source;
  Evidence evidence = Evidence::kManual;

  int64_t dense_k() const;
};

struct ShapeTerms {
  Expr m, n, ctas, is_sparse, is_weight_stationary;
};
const ShapeTerms& TermsOfShapes();

// How an accumulator lies in the lanes of tensor memory.
enum class Datapath : uint8_t {
  kWhole,  // A row to each lane.
  kHalf,   // 16 rows to each 32 lanes.
  kSplit,  // The columns are cut into parts, which lie one below the other.
};

struct MatrixInstruction {
  const MatrixKind* kind = nullptr;
  std::string name;
  Architectures architectures;
  // tcgen05.mma's mnemonic leaves these open, as 0 or null.
  int64_t m = 0, n = 0;
  const ElementType *a = nullptr, *b = nullptr, *d = nullptr;
  int64_t ctas = 1;
  int64_t scales = 0;  // For each row.
  bool is_sparse = false;
  bool is_weight_stationary = false;

  bool HasShape() const;
  Datapath datapath() const;
  // How often tensor memory must repeat the operand, once for each part of it that computes.
  int64_t CopiesOf(MatrixOperand operand, Space space) const;
  // The rows, copies included, and the columns that one CTA gives to one instruction.
  std::array<int64_t, 2> ExtentOf(MatrixOperand operand, Space space) const;
  int64_t ElementBits(MatrixOperand operand, Space space) const;
};

// One operand of a series of matrix instructions. The space `operand` stands for the tensor core:
// it receives what is read, as rows by K, and D comes out of it.
struct OperandIssue {
  MatrixInstruction instruction;
  MatrixOperand operand = MatrixOperand::kA;
  Space space = Space::kShared;
  Expr call;  // A variable. What follows may depend on it.

  Major major = Major::kK;
  MatrixDescriptor descriptor;  // In shared memory.
  Expr first_bit;               // In tensor memory the address; in registers, among each thread's.
  Expr first_thread;            // In registers.
  Layout fragment;              // In registers: (thread, value) -> column-major index.

  // In the space `operand`: where element (0,0) goes, and how far on the next row and the next
  // CTA's are.
  Expr corner_bit;
  int64_t row_pitch_bits = 0;
  int64_t cta_pitch_bits = 0;
};

}  // namespace atomcheck
