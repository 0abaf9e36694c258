// Moves a large tensor between the order of its file and its layout, a slab of the file at a time.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "src/base/files.h"
#include "src/ir/tensor.h"

namespace atomcheck {

class StridedCopy {
 public:
  // `file_bits` is the room of an element in the file. Nothing if the tensor is swizzled or padded,
  // if elements may share an address, or if they do not lie in whole bytes.
  static std::optional<StridedCopy> For(const Tensor& tensor, int64_t file_bits,
                                        bool is_column_major);

  // `next(n)` gives the file's next n bytes.
  void Load(const std::function<std::string_view(int64_t)>& next, char* image) const;
  void Save(const char* image, const ByteSink& write) const;

  // Strides are in bytes.
  struct Axis {
    int64_t extent, file_stride, image_stride;
  };

 private:
  using Axes = std::vector<Axis>;

  void ForEachSlab(size_t axis, int64_t address,
                   const std::function<void(const Axes&, int64_t address)>& visit) const;

  Axes axes_;  // Outermost in the file first.
  int64_t first_address_ = 0;
};

}  // namespace atomcheck
