#include "src/check/tensor_files.h"

#include <algorithm>

#include "sim/bits.h"
#include "src/base/npy.h"
#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

// Calls `visit(position in the file, address, index)` for each element.
template <typename Visit>
void ForEachElement(const ElementWalk& walk, Visit visit) {
  int64_t position = 0;
  Sweep(walk.variables, {walk.address_bits, walk.index}).Run({}, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count; ++i) visit(position++, columns[0][i], columns[1][i]);
    return true;
  });
}

std::vector<int64_t> WithoutOnes(std::vector<int64_t> extents) {
  std::erase(extents, 1);
  return extents;
}

}  // namespace

ElementWalk WalkElements(const Program& program, const Tensor& tensor) {
  ElementWalk walk;
  const std::vector<int64_t> shape = ConcreteValues(tensor.shape(), "a tensor's shape");
  walk.extents = tensor.in_memory() ? shape : std::vector{tensor.tiling.threads(), tensor.slots()};
  walk.variables = CoordinateVariables({walk.extents.begin(), walk.extents.end()});
  const std::vector<Expr>& at = walk.variables;
  walk.coordinate = tensor.in_memory() ? at : tensor.CoordinateOfSlot(at[0], at[1]);
  walk.address_bits = tensor.in_memory()
                          ? ImageBit(tensor.space, tensor.BitAddress(at))
                          : (at[0] * program.register_file_bytes + tensor.base_bytes) * kByteBits +
                                at[1] * tensor.type.bits;
  walk.index =
      Flatten({walk.coordinate.rbegin(), walk.coordinate.rend()}, {shape.rbegin(), shape.rend()});
  return walk;
}

void LoadTensor(const Program& program, const Tensor& tensor, std::string_view contents,
                std::string& image) {
  ElementWalk walk = WalkElements(program, tensor);
  const int64_t count = Product(walk.extents);
  int64_t pitch_bits = tensor.type.bits;
  if (IsNpy(contents)) {
    const NpyArray array = ParseNpy(contents);
    pitch_bits = RoundUp(pitch_bits, kByteBits);
    if (array.item_bytes * kByteBits != pitch_bits) {
      throw InputError(Cat("its elements have ", Count(array.item_bytes, "byte"), ", but ",
                           tensor.name, " is ", tensor.type.name));
    }
    const bool is_flat = array.shape.size() == 1 && array.shape[0] == count;
    if (!is_flat && WithoutOnes(array.shape) != WithoutOnes(walk.extents)) {
      throw InputError(Cat("its shape is (", Join(array.shape, ","), "), but ", tensor.name,
                           " needs (", Join(walk.extents, ","), ')'));
    }
    if (array.is_column_major && !is_flat) std::ranges::reverse(walk.variables);
    contents = array.data;
  }
  const int64_t bytes = CeilDiv(CheckedMul(count, pitch_bits), kByteBits);
  if (std::ssize(contents) != bytes) {
    throw InputError(Cat("it has ", Count(std::ssize(contents), "byte"), " of data, but ",
                         tensor.name, " needs ", bytes));
  }
  ForEachElement(walk, [&](int64_t position, int64_t address, int64_t) {
    CopyBits(image.data(), address, contents.data(), position * pitch_bits, tensor.type.bits);
  });
}

std::string SaveTensor(const Program& program, const Tensor& tensor, const std::string& image,
                       bool as_npy) {
  const ElementWalk walk = WalkElements(program, tensor);
  const int64_t pitch_bits = as_npy ? RoundUp(tensor.type.bits, kByteBits) : tensor.type.bits;
  std::string file = as_npy ? NpyHeader(tensor.type.numpy, walk.extents) : "";
  const int64_t first_bit = std::ssize(file) * kByteBits;
  file.resize(file.size() + CeilDiv(CheckedMul(Product(walk.extents), pitch_bits), kByteBits));
  ForEachElement(walk, [&](int64_t position, int64_t address, int64_t) {
    CopyBits(file.data(), first_bit + position * pitch_bits, image.data(), address,
             tensor.type.bits);
  });
  return file;
}

void FillWithIndexes(const Program& program, const Tensor& tensor, std::string& image) {
  ForEachElement(WalkElements(program, tensor), [&](int64_t, int64_t address, int64_t index) {
    WriteBits(image.data(), address, std::min<int64_t>(tensor.type.bits, 64), index);
  });
}

}  // namespace atomcheck
