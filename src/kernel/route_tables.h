// The catalogue's routes as tables. A copy's operands are laid end to end, lane by lane, in an
// image of the source and one of the destination, and a route is a list of pieces between the two.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "src/ir/instruction.h"
#include "src/sync/clock.h"

namespace atomcheck {

inline constexpr size_t kMostRouteParameters = 4;
using RouteParameters = std::array<uint64_t, kMostRouteParameters>;

// Every swizzle repeats after this many.
inline constexpr uint64_t kSwizzlePeriodBytes = 1024;

struct RouteTable {
  struct Piece {
    enum class Source : uint8_t { kOperand, kZero, kUndefined };
    Source source;
    uint32_t from_bit = 0, to_bit = 0, bits = 0;
  };
  // Bytes that adjoin both in an image and in memory.
  struct Stretch {
    int giver = 0;             // The lane that gives the address.
    int64_t offset_bytes = 0;  // From there. In tensor memory, within its image.
    uint32_t image_byte = 0, size_bytes = 0;
    LaneMask holders = 0;  // The lanes at the other end.
  };

  std::vector<Piece> pieces;
  std::vector<Stretch> reads, writes;
  size_t from_bytes = 0, to_bytes = 0;  // Of the images.
  bool is_identity = false;
};

class RouteTables {
 public:
  // `start_bytes` is where a descriptor starts within the swizzles' period, and else 0. The table
  // lasts until the next call.
  const RouteTable& Of(const Instruction& entry, const RouteParameters& parameters,
                       uint64_t start_bytes = 0);

 private:
  using Key = std::tuple<const Instruction*, RouteParameters, uint64_t>;
  std::map<Key, RouteTable> tables_;
  const std::pair<const Key, RouteTable>* last_ = nullptr;
};

}  // namespace atomcheck
