// The tags of an MMA's results.
#pragma once

#include <map>
#include <tuple>

#include "src/origin/odd_lines.h"

namespace atomcheck {

// What lasts from one MMA to the next.
struct ProductMemory {
  // What one instruction does with one set of types and flags.
  struct Rule {
    TagOperation operation;
    ValueType a, b, c, d;
  };
  using RuleKey = std::tuple<const PtxInstruction*, std::array<const ElementType*, 5>, int>;

  std::map<RuleKey, Rule> rules;
  CellCache cells;
  OddLines odd_lines;
  int64_t kept_cells = 0;  // Of the operands of faulty MMAs.
};

void PropagateProduct(Quantities& quantities, ProductMemory& memory, bool computes_products,
                      const ProductPlace& place, const MatrixProduct& product,
                      const ProductTags& tags);

}  // namespace atomcheck
