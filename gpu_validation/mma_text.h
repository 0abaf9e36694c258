// What the kernels that run matrix instructions have in common.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "src/ir/images.h"

namespace atomcheck {

// An mma.sync or a wgmma: all that its mnemonic says, and nothing of where an element lies.
struct MmaMnemonic {
  struct Type {
    std::string name;
    int64_t bits = 0;  // Of the room that an element takes.
  };

  std::string text;
  int64_t m = 0, n = 0, k = 0;
  Type a, b, c;
  bool is_wgmma = false;
  bool is_sparse = false;  // Then `k` is B's, and A has half of it.

  static MmaMnemonic Parse(const std::string& text);

  int64_t threads() const { return (is_wgmma ? 4 : 1) * kWarpLanes; }
  // How many registers a thread needs for its share of so many elements. An f64 has one of 64 bits.
  int64_t Registers(const Type& type, int64_t elements) const;
};

// The bits of the number 1.
uint64_t OneOf(const MmaMnemonic::Type& type);

// wgmma's plainest operand: K-major with no swizzle, in groups of 8 rows by 16 bytes. A row has two
// such pieces, `kPlainLeadingBytes` apart.
inline constexpr int64_t kGroupRows = 8;
inline constexpr int64_t kPlainLeadingBytes = kGroupRows * kChunkBytes;
inline constexpr int64_t kPlainGroupBytes = 2 * kPlainLeadingBytes;
int64_t PlainBit(int64_t row, int64_t k, int64_t element_bits);

// For a start of 0.
uint64_t UnswizzledDescriptor(int64_t leading_bytes, int64_t stride_bytes);

// Writes an element into an image that is zero there.
void PutElement(char* image, int64_t bit, int64_t bits, uint64_t value);

// Declares %a0..., %b0..., %c0... and %d0..., the descriptors %a_matrix and %b_matrix, and
// sparsity's %metadata.
std::string DeclareMmaRegisters(const MmaMnemonic& mma);

struct WgmmaOperands {
  bool a_in_shared = true;
  bool a_is_mn_major = false, b_is_mn_major = false;
  bool adds_c = false;  // It is then in %d already.
  bool negates_a = false, negates_b = false;
};

// One line that sets %d, and for mma.sync adds %c. A wgmma is waited for.
std::string MmaStatement(const MmaMnemonic& mma, const WgmmaOperands& operands = {});

}  // namespace atomcheck
