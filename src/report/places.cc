#include "src/report/places.h"

#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/simulate/tensor_files.h"

namespace atomcheck {

const Places::Index& Places::IndexOf(const Tensor& tensor) {
  constexpr Int kMostIndexedElements = 1 << 22;
  const auto [entry, is_new] = indexes_.try_emplace(tensor.name);
  Index& index = entry->second;
  if (!is_new) return index;
  const ElementWalk walk = WalkElements(program_, tensor);
  if (CountPoints(walk.variables) > kMostIndexedElements) return index;
  index.coordinates = Tabulate(walk.variables, Concat(walk.coordinate, {walk.address_bits}));
  for (size_t i = 0; i < index.coordinates.back().size(); ++i) {
    index.position_of_address.emplace(index.coordinates.back()[i], i);
  }
  index.coordinates.pop_back();
  return index;
}

std::string Places::ElementAt(Space space, int64_t bit, const std::string& preferred) {
  for (const bool only_preferred : {true, false}) {
    for (const Tensor& tensor : program_.tensors) {
      if (tensor.space != space || (only_preferred && tensor.name != preferred)) continue;
      const Index& index = IndexOf(tensor);
      const auto found = index.position_of_address.find(bit);
      if (found == index.position_of_address.end()) continue;
      std::vector<Int> coordinate;
      coordinate.reserve(index.coordinates.size());
      for (const std::vector<int64_t>& mode : index.coordinates)
        coordinate.push_back(mode[found->second]);
      return ElementName(tensor.name, coordinate);
    }
  }
  return "";
}

std::string Places::Brief(Space space, int64_t bit, const std::string& preferred) {
  if (std::string element = ElementAt(space, bit, preferred); !element.empty()) return element;
  if (space == Space::kTensorMemory) {
    return Cat('L', bit / kTmemLaneBits, ".c", bit % kTmemLaneBits / kTmemCellBits,
               bit % kTmemCellBits == 0 ? "" : Cat('+', bit % kTmemCellBits));
  }
  if (space != Space::kRegisters) {
    return Cat(space, '+', bit / kByteBits, bit % kByteBits == 0 ? "" : Cat('.', bit % kByteBits));
  }
  const int64_t file_bits = program_.register_file_bytes * kByteBits;
  return Cat('T', bit / file_bits, ".r", bit % file_bits / kRegisterBits, '+',
             bit % file_bits % kRegisterBits);
}

std::string Places::Brief(const Origin& origin) {
  switch (origin.kind) {
    case Origin::Kind::kCopied:
      return Brief(origin.space, origin.bit);
    case Origin::Kind::kFill:
      return "fill";
    case Origin::Kind::kComputed:
      return "reduced";
    default:
      return "undefined";
  }
}

std::string Places::Full(Space space, int64_t bit) {
  const std::string element = ElementAt(space, bit);
  const std::string suffix = element.empty() ? "" : " = " + element;
  if (space == Space::kTensorMemory)
    return Cat("tmem lane ", bit / kTmemLaneBits, ", column ", bit % kTmemLaneBits / kTmemCellBits,
               suffix);
  if (space != Space::kRegisters) return Cat(space, " byte ", bit / kByteBits, suffix);
  const int64_t file_bits = program_.register_file_bytes * kByteBits;
  return Cat("thread ", bit / file_bits, ", register ", bit % file_bits / kRegisterBits, ", bit ",
             bit % file_bits % kRegisterBits, suffix);
}

}  // namespace atomcheck
