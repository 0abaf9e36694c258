// What one block does to global memory, with all its steps composed into gathers.
//
// It is found by running the block on labels instead of data, so it serves every block whose runs
// are the same but for one shift of each move's global addresses.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sim/gather.h"
#include "sim/runs.h"
#include "src/ir/images.h"

namespace atomcheck {

// In bytes, what a block adds to a move's global addresses.
struct Shifts {
  int64_t from = 0, to = 0;
  bool operator==(const Shifts&) const = default;
};

// Consecutive blocks. Each list has an entry for each move.
struct Batch {
  int64_t count = 0;
  std::vector<Shifts> first, step;
};

class BlockPlan {
 public:
  // `shifts` has an entry for each move. Nothing if the block splits a byte or computes, or if a
  // step writes a global byte twice.
  static std::optional<BlockPlan> Make(std::span<CompiledMove> moves, int64_t block,
                                       const Shifts* shifts, const Images& initial);

  // Does nothing and is false if order might matter, since a byte is written twice or both read and
  // written; or if the batch leaves the image.
  bool Run(const Batch& batch, Bytes& global);

 private:
  class Builder;

  // Half open, and before the move's shift.
  struct Reach {
    size_t move;
    int64_t begin, end;
  };

  struct Piece {
    size_t writer;
    std::optional<size_t> reader;  // Else it comes from `constants_`.
    Gather gather;
  };

  bool WritesApart(const Batch& batch);

  std::vector<Reach> reads_, writes_;  // From the first byte of each move to its last.
  std::vector<Reach> stretches_;       // Exactly what is written.
  std::map<std::vector<int64_t>, bool> writes_apart_;
  std::vector<Piece> pieces_;
  std::string constants_;  // Fill, and what was on the chip at the start.
};

}  // namespace atomcheck
