// A copy's layouts, as a Copy_Traits would have them if its logical index were the offset in
// memory.
//
// For ldmatrix.x1 on rows that are 64 elements apart, the source is ((8,4),8):((64,0),1), since
// lane 1 names row 1, and the destination is ((4,8),2):((2,64),1), since lane 1 receives elements 2
// and 3.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "src/copies/seen_copy.h"
#include "src/layout/tensor_layout.h"
#include "src/origin/buffer.h"

namespace atomcheck {

// An element lies at base_bits + element_bits * swizzle(offset + layout(...)).
struct PlacedLayout {
  Layout layout;
  Swizzle swizzle;
  int64_t offset = 0;
  Int base_bits = 0;

  TensorLayout WithSwizzle() const;
};

struct CopyLayouts {
  int64_t element_bits = 0;
  const ElementType* type = nullptr;  // If a global tensor tells it.
  // That of registers says which element of the other side each holds.
  std::optional<PlacedLayout> from, to;

  std::optional<PlacedLayout>& of(Side side) { return OnSide(side, from, to); }
  const std::optional<PlacedLayout>& of(Side side) const { return OnSide(side, from, to); }
};

class LayoutFinder {
 public:
  explicit LayoutFinder(std::span<const GlobalBuffer> buffers) : buffers_(buffers) {}

  // Its threads are those that ran the copy, in order.
  CopyLayouts Find(const PtxInstruction& instruction, const Instruction& entry,
                   std::span<const WarpRun> runs);
  // The source's, which takes (row, k).
  CopyLayouts Find(const OperandIssue& issue);

 private:
  // Of the side in memory, and of the registers.
  struct Pair {
    std::optional<Layout> given, held;
  };

  const ElementType* TypeAt(uint64_t address) const;

  std::span<const GlobalBuffer> buffers_;
  // An unrolled loop repeats one pattern. The key ends with its width and the parameters.
  std::map<std::pair<const Instruction*, std::vector<int64_t>>, Pair> known_;
  std::map<std::tuple<const DescriptorMode*, Major, std::array<int64_t, 5>>, std::optional<Layout>>
      known_operands_;
};

// These take a box's coordinates.
CopyLayouts LayoutsOf(const TensorIssue& issue);

}  // namespace atomcheck
