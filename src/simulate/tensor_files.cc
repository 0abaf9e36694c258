#include "src/simulate/tensor_files.h"

#include <algorithm>

#include "sim/bits.h"
#include "sim/image_sizes.h"
#include "src/base/npy.h"
#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/simulate/strided_copy.h"

namespace atomcheck {
namespace {

constexpr int64_t kPieceBytes = 1 << 20;
constexpr int64_t kLongestNpyHeaderBytes = 1 << 17;

// Calls `visit(count, addresses, indexes)` for batches of elements. All but the last fill whole
// bytes of a file.
template <typename Visit>
void ForEachBatch(const ElementWalk& walk, Visit visit) {
  Sweep(walk.variables, {walk.address_bits, walk.index}).Run({}, [&](int64_t count, auto columns) {
    visit(count, columns[0], columns[1]);
    return true;
  });
}

// Leaves the file at the array's data. Nothing for raw bytes.
std::optional<NpyArray> ReadNpyHeader(Reader& file) {
  const std::string_view start = file.Peek(kLongestNpyHeaderBytes);
  if (IsZipArchive(start))
    throw InputError(
        "it is a zip archive, as a .npz or .pt is; save the one array with numpy.save");
  if (IsNpyName(file.name()) && NpyHeader("", {}).starts_with(start))
    throw InputError(start.empty() ? "it is empty" : "the .npy header is cut short");
  if (!IsNpy(start)) return std::nullopt;
  NpyArray array = ParseNpy(start);
  file.Take(array.header_bytes);
  return array;
}

bool IsSignedInteger(const ElementType& type) { return type.name.starts_with('s'); }

// Whether an item, of the right width, means what an element with its bits does.
bool MeansTheSame(NpyKind kind, const ElementType& type) {
  if (kind == NpyKind::kOpaque || type.numpy.contains(std::to_underlying(kind))) return true;
  if (kind == NpyKind::kBoolean) return type.name == "u1" || type.name == "u8";
  return kind == NpyKind::kSigned && IsSignedInteger(type);
}

// The first of these one-byte items that an element narrower than a byte cannot hold.
std::optional<int> FirstMisfit(std::string_view items, NpyKind kind, const ElementType& type) {
  const bool is_signed = kind == NpyKind::kSigned;
  const int values = 1 << type.bits;
  const int least = is_signed && IsSignedInteger(type) ? -values / 2 : 0;
  for (const char item : items) {
    const int value = is_signed ? int{static_cast<int8_t>(item)} : int{static_cast<uint8_t>(item)};
    if (value < least || value >= least + values) return value;
  }
  return std::nullopt;
}

template <typename Element>
void WriteIndexes(int64_t first, std::string& bytes) {
  for (size_t i = 0; i < bytes.size() / sizeof(Element); ++i) {
    const auto index = static_cast<Element>(first + i);
    std::memcpy(&bytes[i * sizeof index], &index, sizeof index);
  }
}

std::vector<int64_t> WithoutOnes(std::vector<int64_t> extents) {
  std::erase(extents, 1);
  return extents;
}

void CheckFits(const NpyArray& array, const Tensor& tensor, const std::vector<int64_t>& extents) {
  if (array.item_bytes != CeilDiv(tensor.type.bits, kByteBits)) {
    throw InputError(Cat("its elements have ", Count(array.item_bytes, "byte"), ", but ",
                         tensor.name, " is ", tensor.type.name));
  }
  const bool is_flat = array.shape == std::vector{Product(extents)};
  if (!is_flat && WithoutOnes(array.shape) != WithoutOnes(extents)) {
    throw InputError(Cat("its shape is (", Join(array.shape, ","), "), but ", tensor.name,
                         " needs (", Join(extents, ","), ')'));
  }
}

// Along one dimension the two orders are the same.
bool IsTransposed(const NpyArray& array) {
  return array.is_column_major && WithoutOnes(array.shape).size() > 1;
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

std::vector<std::string> LoadTensor(const Program& program, const Tensor& tensor, Reader& file,
                                    Bytes& image) {
  ElementWalk walk = WalkElements(program, tensor);
  const int64_t count = Product(walk.extents);
  const ElementType& type = tensor.type;
  const std::optional<NpyArray> array = ReadNpyHeader(file);
  if (array) CheckFits(*array, tensor, walk.extents);
  const int64_t pitch_bits = array ? array->item_bytes * kByteBits : type.bits;
  const bool is_column_major = array && IsTransposed(*array);

  const int64_t needed_bytes = CeilDiv(CheckedMul(count, pitch_bits), kByteBits);
  const auto misfit = [&](const std::string& amount) {
    return InputError(
        Cat("it has ", amount, " of data, but ", tensor.name, " needs ", needed_bytes));
  };
  if (const int64_t bytes = file.BytesLeft().value_or(needed_bytes); bytes != needed_bytes)
    throw misfit(Count(bytes, "byte"));
  int64_t taken_bytes = 0;
  std::optional<int> cut_value;
  const auto next = [&](int64_t bytes) {
    const std::string_view piece = file.Take(bytes);
    taken_bytes += std::ssize(piece);
    if (std::ssize(piece) < bytes) throw misfit(Count(taken_bytes, "byte"));
    if (array && type.bits < kByteBits && !cut_value)
      cut_value = FirstMisfit(piece, array->kind, type);
    return piece;
  };

  if (const std::optional<StridedCopy> copy =
          StridedCopy::For(tensor, pitch_bits, is_column_major)) {
    copy->Load(next, image.data());
  } else {
    if (is_column_major) std::ranges::reverse(walk.variables);
    ForEachBatch(walk, [&](int64_t elements, const int64_t* addresses, const int64_t*) {
      const std::string_view piece = next(CeilDiv(elements * pitch_bits, kByteBits));
      for (int64_t i = 0; i < elements; ++i)
        CopyBits(image.data(), addresses[i], piece.data(), i * pitch_bits, tensor.type.bits);
    });
  }
  if (!file.Peek(1).empty()) throw misfit("more than " + Count(taken_bytes, "byte"));

  std::vector<std::string> doubts;
  if (array && !MeansTheSame(array->kind, type)) {
    doubts.push_back(Cat("its dtype is ", DtypeName(*array), ", but ", tensor.name, " is ",
                         type.name, ": the bits are taken as they are, with no conversion"));
  }
  if (cut_value) {
    doubts.push_back(Cat("it holds ", *cut_value, ", which does not fit in ", type.name,
                         ": only the low ", Count(type.bits, "bit"), " of each item are taken"));
  }
  return doubts;
}

void SaveTensor(const Program& program, const Tensor& tensor, const Bytes& image, bool as_npy,
                const ByteSink& write) {
  const ElementWalk walk = WalkElements(program, tensor);
  const int64_t pitch_bits = as_npy ? RoundUp(tensor.type.bits, kByteBits) : tensor.type.bits;
  if (as_npy) write(NpyHeader(tensor.type.numpy, walk.extents));
  if (const std::optional<StridedCopy> copy = StridedCopy::For(tensor, pitch_bits, false))
    return copy->Save(image.data(), write);

  std::string piece;
  ForEachBatch(walk, [&](int64_t elements, const int64_t* addresses, const int64_t*) {
    if (std::ssize(piece) >= kPieceBytes) write(std::exchange(piece, {}));
    const int64_t first_bit = std::ssize(piece) * kByteBits;
    piece.resize(piece.size() + CeilDiv(elements * pitch_bits, kByteBits));
    for (int64_t i = 0; i < elements; ++i)
      CopyBits(piece.data(), first_bit + i * pitch_bits, image.data(), addresses[i],
               tensor.type.bits);
  });
  write(piece);
}

void FillWithIndexes(const Program& program, const Tensor& tensor, Bytes& image) {
  const int64_t bits = tensor.type.bits;
  const auto write_indexes = bits == 8    ? WriteIndexes<uint8_t>
                             : bits == 16 ? WriteIndexes<uint16_t>
                             : bits == 32 ? WriteIndexes<uint32_t>
                             : bits == 64 ? WriteIndexes<uint64_t>
                                          : nullptr;
  if (const std::optional<StridedCopy> copy = StridedCopy::For(tensor, bits, false);
      copy && write_indexes) {
    std::string slab;
    int64_t first = 0;
    const auto next = [&](int64_t bytes) {
      slab.resize(bytes);
      write_indexes(std::exchange(first, first + bytes * kByteBits / bits), slab);
      return std::string_view(slab);
    };
    return copy->Load(next, image.data());
  }
  ForEachBatch(WalkElements(program, tensor),
               [&](int64_t elements, const int64_t* addresses, const int64_t* indexes) {
                 for (int64_t i = 0; i < elements; ++i)
                   WriteBits(image.data(), addresses[i], std::min<int64_t>(bits, 64), indexes[i]);
               });
}

int64_t LoadImage(Reader& file, Bytes& image) {
  const std::optional<NpyArray> array = ReadNpyHeader(file);
  if (array && IsTransposed(*array)) {
    throw InputError(
        "it is in Fortran order, and a space takes row-major bytes; save numpy.ascontiguousarray "
        "of it");
  }
  const auto reserve = [&](int64_t bytes) {
    if (bytes > kLargestImageBytes) throw InputError("it is larger than the limit of 16 GiB");
    if (bytes > std::ssize(image)) image.resize(bytes);
  };
  reserve(file.BytesLeft().value_or(0));
  int64_t loaded_bytes = 0;
  for (std::string_view piece = file.Take(kPieceBytes); !piece.empty();
       piece = file.Take(kPieceBytes)) {
    reserve(loaded_bytes + std::ssize(piece));
    loaded_bytes += static_cast<int64_t>(piece.copy(&image[loaded_bytes], piece.size()));
  }
  if (const int64_t promised_bytes =
          array ? CheckedMul(Product(array->shape), array->item_bytes) : loaded_bytes;
      loaded_bytes != promised_bytes) {
    throw InputError(Cat("it has ", Count(loaded_bytes, "byte"),
                         " of data, but its header promises ", promised_bytes));
  }
  return loaded_bytes;
}

}  // namespace atomcheck
