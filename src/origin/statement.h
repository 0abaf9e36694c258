// A statement with its names resolved.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/ir/ensure.h"
#include "src/origin/element_map.h"
#include "src/origin/value_type.h"

namespace atomcheck {

// A tag has this many bits for an element's slot, or for a sum's position.
inline constexpr int kPositionBits = 35;

struct TrackedBuffer {
  const GlobalBuffer* buffer = nullptr;
  ElementMap map;
  ValueType type = ValueType::kOther;
  bool is_output = false;  // Of some statement.
  bool is_factor = false;
  std::vector<uint8_t> table;  // Where it is looked up in, its bytes at the launch.
};

// An element of a buffer, or with no buffer one of the statement's indices.
struct BoundTerm {
  std::optional<size_t> buffer;
  size_t index = 0;
  std::vector<BoundTerm> subscripts;

  bool Mentions(size_t wanted_index) const;
};

struct BoundStatement {
  struct Index {
    std::string name;
    int64_t extent = 1;
  };

  const Ensure* source = nullptr;
  BoundTerm left;
  std::vector<BoundTerm> factors;
  std::vector<Index> indices;  // The left side's come first, in its order.
  size_t free_indices = 0;
  std::string obstacle;  // Why no kernel can be held to it, if that is so.
  size_t contraction = 0;
  // Whether each element's sum has each term of the contraction once.
  bool takes_every_term = true;

  bool IsSummed(const BoundTerm& term) const;
};

// It marks the buffers that the statements name.
std::vector<BoundStatement> BindStatements(std::span<const Ensure> statements,
                                           std::span<TrackedBuffer> buffers);

// The coordinate of a term's element at these values of the indices. It gives the reason if a table
// points outside the tensor.
std::optional<std::string> FindCoordinate(const BoundTerm& term, std::span<const int64_t> indices,
                                          std::span<const TrackedBuffer> buffers,
                                          std::vector<int64_t>& coordinate);

}  // namespace atomcheck
