// cuTensorMapEncodeTiled and its like.
#include <cuda.h>

#include <algorithm>

#include "src/catalogue/tma_tables.h"
#include "src/runtime/runtime.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

using MapImage = std::array<char, kTensorMapBytes>;

constexpr uint64_t kMapObjectAlignBytes = 64;

void DemandOfMap(CudaRuntime& runtime, bool holds, Rule rule, const std::string& message) {
  if (!holds) runtime.checks.Refuse(rule, "the driver refuses a tensor map: " + message);
  Demand(holds);
}

template <typename T>
std::vector<Expr> ValuesAt(CudaRuntime& runtime, Remote<T> first, size_t count) {
  DemandOfMap(runtime, bool(first) || count == 0, Rule::kInvalidUse,
              "one of its arrays is a null pointer");
  std::vector<Expr> values;
  values.reserve(count);
  for (size_t i = 0; i < count; ++i) values.emplace_back(runtime.Get(first + i));
  return values;
}

struct MapStart {
  int type = 0;
  uint32_t rank = 0;
  uint64_t address = 0;
  Remote<uint64_t> dims, strides_bytes;
};

struct MapEnd {
  Remote<uint32_t> element_strides;
  unsigned interleave = 0, swizzle = 0, promotion = 0, fill = 0;
};

TensorMap CommonPart(CudaRuntime& runtime, const MapStart& start, const MapEnd& end) {
  const auto type = std::ranges::find(AllTmaTypes(), start.type, &TmaType::code);
  const auto swizzle =
      std::ranges::find(AllTmaSwizzles(), static_cast<int>(end.swizzle), &TmaSwizzle::code);
  DemandOfMap(runtime, start.rank >= 1 && start.rank <= kMostTmaRank, Rule::kTmaRank,
              Cat("its rank is ", start.rank, ", but a tensor map has 1 to 5 dimensions"));
  DemandOfMap(
      runtime,
      type != AllTmaTypes().end() && swizzle != AllTmaSwizzles().end() &&
          end.interleave < Spellings(Interleave{}).size() && end.fill < Spellings(Fill{}).size() &&
          end.promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
      Rule::kInvalidUse, "its type, interleave, swizzle, promotion or fill is no enumerator");
  return {.type = &*type,
          .address_bytes = start.address,
          .dims = ValuesAt(runtime, start.dims, start.rank),
          .strides_bytes = ValuesAt(runtime, start.strides_bytes, start.rank - 1),
          .element_strides = ValuesAt(runtime, end.element_strides, start.rank),
          .interleave = static_cast<Interleave>(end.interleave),
          .swizzle = &*swizzle,
          .fill = static_cast<Fill>(end.fill)};
}

void Encode(CudaRuntime& runtime, Remote<MapImage> result, const TensorMap& map) {
  DemandOfMap(runtime, result && result.address % kMapObjectAlignBytes == 0, Rule::kMisaligned,
              "the CUtensorMap itself must lie at a multiple of 64 bytes");
  Demand(runtime.checks.CheckMap(map, runtime.modules.architecture()));
  MapImage image;
  EncodeTensorMap(map).copy(image.data(), image.size());
  runtime.Set(result, image);
}

void EncodeTiled(CudaRuntime& runtime, Remote<MapImage> result, int type, uint32_t rank,
                 uint64_t address, Remote<uint64_t> dims, Remote<uint64_t> strides_bytes,
                 Remote<uint32_t> box, Remote<uint32_t> element_strides, unsigned interleave,
                 unsigned swizzle, unsigned promotion, unsigned fill) {
  TensorMap map = CommonPart(runtime, {type, rank, address, dims, strides_bytes},
                             {element_strides, interleave, swizzle, promotion, fill});
  map.box = ValuesAt(runtime, box, rank);
  Encode(runtime, result, map);
}

void EncodeIm2col(CudaRuntime& runtime, Remote<MapImage> result, int type, uint32_t rank,
                  uint64_t address, Remote<uint64_t> dims, Remote<uint64_t> strides_bytes,
                  Remote<int> lower_corner, Remote<int> upper_corner, uint32_t channels,
                  uint32_t pixels, Remote<uint32_t> element_strides, unsigned interleave,
                  unsigned swizzle, unsigned promotion, unsigned fill) {
  TensorMap map = CommonPart(runtime, {type, rank, address, dims, strides_bytes},
                             {element_strides, interleave, swizzle, promotion, fill});
  DemandOfMap(runtime, rank > 2, Rule::kTmaRank,
              Cat("its rank is ", rank, ", but an im2col map needs at least 3 dimensions"));
  map.mode = TmaMode::kIm2col;
  map.box = {channels, pixels};
  map.lower_corner = ValuesAt(runtime, lower_corner, rank - 2);
  map.upper_corner = ValuesAt(runtime, upper_corner, rank - 2);
  Encode(runtime, result, map);
}

void ReplaceAddress(CudaRuntime& runtime, Remote<MapImage> result, uint64_t address) {
  const MapImage image = runtime.Get(result);
  std::optional<TensorMap> map = DecodeTensorMap({image.data(), image.size()});
  if (!map) throw CallError{cudaErrorInvalidValue};
  map->address_bytes = address;
  Encode(runtime, result, *map);
}

}  // namespace

void AddMapCalls(CallTable& table) {
  table.AddForHost({"cuTensorMapEncodeTiled"}, EncodeTiled);
  table.AddForHost({"cuTensorMapEncodeIm2col"}, EncodeIm2col);
  table.AddForHost({"cuTensorMapReplaceAddress"}, ReplaceAddress);
}

}  // namespace atomcheck
