// Runs a program's steps in their order, and keeps two books: what each cell holds, and what each
// element should hold by its name. If no conflicting accesses can swap, every schedule gives this.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "src/ir/access.h"
#include "tests/order/campaign/observed.h"
#include "tests/order/campaign/tiles.h"

namespace atomcheck::campaign {

struct Value {
  // kNeverLoaded is whatever lay where a load did not reach.
  enum class Kind : uint8_t { kInitial, kZero, kReduced, kNeverLoaded };

  Kind kind = Kind::kInitial;
  Cell origin;         // Where it lay at the start, or was reduced.
  size_t version = 0;  // Tells reductions apart.

  // The way that it came, which is no part of the value.
  bool has_crossed_view = false;
  bool has_been_loaded = false;         // From global memory.
  std::optional<Coordinate> loaded_at;  // If threads took it from global memory.

  bool operator==(const Value& other) const {
    return kind == other.kind && origin == other.origin && version == other.version;
  }
};

// One access to one cell.
struct Touch {
  size_t step = 0;
  int64_t block = 0;
  int64_t part = 0;  // As Cluster::EventOf counts.
  Effect effect = Effect::kRead;
  std::optional<Reduction> reduction;
  // What a write puts there, and from where.
  Value value;
  std::optional<Cell> source;
};

// In the order of the steps.
using Touches = std::map<Cell, std::vector<Touch>>;

// Adds the faults of contents, and the foreign reads.
Touches RunInOrder(const Document& document, const Program& program, const Settings& settings,
                   Observed& observed);

}  // namespace atomcheck::campaign
