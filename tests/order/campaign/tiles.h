// The elements that a step means to copy, by the names that the document gives them.
#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <vector>

#include "sim/runs.h"
#include "src/simulate/simulate.h"

namespace atomcheck::campaign {

inline constexpr int64_t kCellBits = 32;  // Of every element.

// One element's room.
struct Cell {
  Space space = Space::kGlobal;
  int64_t block = 0;  // 0 in global memory.
  int64_t image_bit = 0;

  static Cell At(Space space, int64_t block, int64_t image_bit) {
    return {space, space == Space::kGlobal ? 0 : block, image_bit};
  }
  auto operator<=>(const Cell&) const = default;
};

using Coordinate = std::array<int64_t, 2>;

// An element of a tensor. Two of them may have one cell.
struct Element {
  const Tensor* tensor = nullptr;  // None for a bare address.
  int64_t stage = 0;
  Cell cell;
  Coordinate coordinate = {};

  auto operator<=>(const Element&) const = default;
};

inline constexpr int64_t kAllStages = -1;

// One end of a copy, in one block.
struct Tile {
  const Tensor* tensor = nullptr;
  int64_t block = 0, cta = 0, stage = 0;
  Coordinate corner = {};  // In a global tensor.

  // Whether the tensor has an element at this place of the tile.
  bool Has(const Coordinate& place) const;
  auto operator<=>(const Tile&) const = default;
};

class Tiles {
 public:
  Tiles(const Document& document, const Program& program, const Settings& settings);

  // The tile on that side of the move, of which `run` is one that the block makes.
  Tile Of(const MovedRun& run, Side side) const;
  Element ElementAt(const Tile& tile, const Cell& cell) const;
  // Those that exist. A global tile has the shape of its `partner`.
  std::vector<Element> ElementsOf(const Tile& tile, const Tile& partner) const;

 private:
  struct Placed {
    Coordinate coordinate;
    int64_t stage, image_bit;
  };
  struct Table {
    std::vector<Placed> elements;
    std::unordered_multimap<int64_t, size_t> by_bit;
    std::vector<int64_t> stage_bits;  // Where each stage starts.
  };

  Tile Unplaced(const MovedRun& run, Side side) const;
  int64_t StageOf(const MovedRun& run, Side side) const;
  const Placed& Find(const Tile& tile, int64_t image_bit) const;

  const Document& document_;
  const Program& program_;
  int64_t usual_stage_;
  std::map<const Tensor*, Table> tables_;
};

}  // namespace atomcheck::campaign
