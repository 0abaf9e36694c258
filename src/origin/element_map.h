// From a byte of a buffer to the element that it belongs to, quickly.
//
// A slot is the room of one element, counted from the buffer's start. Of "(4,6):(8,1)" in f16, the
// element (1,2) has slot 10 and bytes 20 and 21, and slots 6 and 7 are padding.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "src/origin/buffer.h"

namespace atomcheck {

class ElementMap {
 public:
  // It refers to the buffer from then on.
  explicit ElementMap(const GlobalBuffer& buffer);

  // Whether none of these bytes, which are within the buffer, is padding between elements.
  bool AreElements(int64_t first_byte, int64_t count_bytes) const;
  // "A(3,8)", or "byte 40 of A" in padding or where there is no tensor.
  std::string NameOf(int64_t byte) const;

  // The rest is for a buffer with a tensor.
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t SlotOf(std::span<const int64_t> coordinate) const;
  int64_t FirstBitOf(int64_t slot) const;
  // False for padding. Elements that share a slot by a stride of 0 give the first of them.
  bool FindCoordinate(int64_t slot, std::span<int64_t> coordinate) const;
  std::string NameOfSlot(int64_t slot) const;
  std::string NameOf(std::span<const int64_t> coordinate) const;

  // Whether a slot is the sum of what each mode adds, as it is with no swizzle.
  bool is_linear() const { return swizzle_.bits == 0 && !map_; }
  // Whether elements may share a slot other than by a stride of 0, as sliding windows do.
  bool may_overlap() const { return may_overlap_; }
  bool Broadcasts(size_t mode) const;
  // The first position along a mode that has the same slots as this one.
  int64_t FirstAlias(size_t mode, int64_t position) const;
  // The magnitude of its least stride other than 0, or else 0.
  int64_t LeastStride(size_t mode) const;

 private:
  // A leaf of the layout that moves, turned so that its stride is positive.
  struct Digit {
    size_t mode = 0;
    int64_t weight = 1;  // Within the mode.
    int64_t extent = 1;
    int64_t stride = 1;
    bool is_reversed = false;
    int64_t later_reach = 0;  // The most that the digits after it can add.
  };

  int64_t PositionOf(const Digit& digit, int64_t value) const;
  int64_t Unswizzled(int64_t slot) const;
  // Negative between the packed elements of a padded type.
  int64_t SlotAt(int64_t bit) const;
  bool Search(size_t first_digit, int64_t offset, std::span<int64_t> coordinate,
              int64_t& tries) const;

  const GlobalBuffer* buffer_;
  std::vector<int64_t> shape_;
  std::vector<Digit> digits_;  // The greatest stride first.
  int64_t least_offset_ = 0;
  Swizzle swizzle_;
  CoordinateMapPtr map_;
  bool may_overlap_ = false;
  bool is_dense_ = true;
};

}  // namespace atomcheck
