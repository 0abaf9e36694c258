// Broadcasts: a stride of 0 keeps many coordinates in one place on purpose.
#pragma once

#include <span>
#include <vector>

#include "src/contents/transfer.h"

namespace atomcheck {

// The repeats that both ends of a copy have alike. From (64,128):(0,1) to (64,128):(0,1), rows 0 to
// 63 are repeats: copying any one of them copies all, and copying two writes one value twice.
class Broadcast {
 public:
  Broadcast() = default;
  // Of transfers that fill one tile between them.
  explicit Broadcast(std::span<const Transfer> transfers);

  int64_t repeats() const;
  // Tile coordinate -> which repeat it is in, below repeats().
  Expr RepeatAt(const std::vector<Expr>& coordinate) const;
  // Tile coordinate -> that of the same element in repeat 0.
  std::vector<Expr> FirstRepeat(std::vector<Expr> coordinate) const;

  // The part `coordinate[mode] / weight % extent` of a tile coordinate.
  struct Digit {
    size_t mode = 0;
    int64_t weight = 1;
    int64_t extent = 1;
  };

 private:
  std::vector<Digit> digits_;
};

}  // namespace atomcheck
