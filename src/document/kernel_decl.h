// A document's [kernel]: which PTX is launched, and how. docs/kernels.md is the reference.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/ir/ensure.h"
#include "src/toml/node.h"

namespace atomcheck {

struct ArgumentDecl {
  // Of a tensor; or of a map, which then lies in global memory.
  struct Address {
    std::string name;
    Expr offset_bytes;
  };
  struct Map {
    std::string name;
  };
  struct Number {
    std::variant<Expr, double> value;
    std::optional<ElementType> type;  // Otherwise the PTX says what it is.
  };
  using Struct = std::vector<ArgumentDecl>;

  Location location;
  std::variant<Address, Map, Number, Struct> value;
};

struct KernelDecl {
  Node source;
  std::string file;  // Relative to the document. If it is empty, `ptx` is the text itself.
  std::string ptx;
  std::string name;                        // Empty for the only entry.
  std::vector<Expr> grid, block, cluster;  // Up to three extents, x first. `cluster` may have none.
  Expr shared_bytes;
  std::vector<ArgumentDecl> arguments;
  std::vector<Ensure> statements;
};

// What every element of a table of indices lies within, both ends included.
struct ValueRange {
  Expr least, most;
};

}  // namespace atomcheck
