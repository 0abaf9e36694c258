// The tensors of a drawn document. All elements have 32 bits, and a copy moves a tile or its upper
// half.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/base/random.h"
#include "src/ir/hardware.h"

namespace atomcheck::campaign {

inline constexpr int64_t kElementBytes = 4;

// Threads over the tile.
struct Spread {
  std::string threads;
  int64_t values = 1;       // Along a row.
  std::string row, column;  // Of `thread`'s element, if it has just one.
  bool fits_ldmatrix = false;

  std::string Keys() const;
};

enum class Arrangement : uint8_t { kRows, kColumns, kSwizzled };

struct Buffer {
  std::string name;
  Space space = Space::kGlobal;
  Arrangement arrangement = Arrangement::kRows;
  int64_t rows = 0, columns = 0;
  int64_t padding = 0;             // Elements after each row.
  bool has_symbolic_rows = false;  // Then `rows` is the most that it has.
  int64_t stages = 1, stage_bytes = 0;
  std::optional<int64_t> address;
  const Spread* spread = nullptr;  // In registers.

  bool has_whole_rows() const { return arrangement != Arrangement::kColumns; }
  int64_t pitch() const { return columns + padding; }
  // Whether it has every coordinate of `other`.
  bool Spans(const Buffer& other) const;
  // An expression for the byte, from the tile's start.
  std::string ByteOf(const std::string& row, const std::string& column) const;
  std::string Declaration() const;
};

// Each document has only some of the ways to go wrong, so that many are right.
struct Scene {
  explicit Scene(Random& random);

  int64_t tile_bytes() const { return rows * columns * kElementBytes; }

  bool has_tmem;  // Then tiles are tall enough for four warps.
  int64_t rows, columns;
  bool is_crowded;  // Then the shared tensors do not all fit at once.
  int64_t ctas;
  bool signals_pairs;
  bool has_aliases, has_stages, has_bare_addresses;
  const std::vector<Spread>& spreads;
  BySpace<std::vector<Buffer>> buffers;
  // The first copies, from and to, where chance would seldom arrange them.
  std::vector<std::pair<const Buffer*, const Buffer*>> opening;

 private:
  void OpenWithHalfTiles();
  void OpenWithView(Random& random);
  void AddGlobal(Random& random);
  void AddShared(Random& random);
};

}  // namespace atomcheck::campaign
