// A launch whose sizes are formulas.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/formula/formula.h"
#include "src/kernel/code.h"

namespace atomcheck {

// The kernel does something that no formula follows, so it is not decided for every size.
struct Unfollowed {
  Pc pc = UINT32_MAX;
  std::string reason;
};

struct OpenTensor {
  struct Mode {
    Formula extent, stride;  // In elements.
  };

  std::string name;
  ElementType type;
  AtomId address = 0;  // Its variable counts alignments.
  int64_t align_bytes = 1;
  std::vector<Mode> modes;  // None if its layout is more than extents and strides.
  Formula size_bytes;
  bool is_dense = false;                         // Whether every byte of it is surely an element's.
  std::optional<std::array<Formula, 2>> values;  // The least and the most, of a table.
};

struct OpenMap {
  TensorMap shape;  // All but what follows.
  Formula address;
  std::vector<Formula> dims, strides_bytes;
  bool is_made_by_kernel = false;
};

// A part of a parameter that depends on the sizes or on where a tensor lies.
struct OpenField {
  size_t parameter = 0;
  int64_t offset_bytes = 0, size_bytes = 0;
  std::variant<Formula, OpenMap> value;
  bool is_float = false;  // The bytes are then those of a float with that value.
};

struct OpenLaunch {
  KernelLaunch sample;              // At some sizes. It has all that does not depend on them.
  std::array<Formula, 3> clusters;  // How many there are along each axis.
  std::array<Formula, 3> cluster;   // Which of them: a variable, or 0.
  std::vector<OpenTensor> tensors;  // The sample's first buffers.
  std::vector<OpenField> fields;
  std::map<size_t, OpenMap> stored_maps;  // By buffer.

  // The tensor whose address a formula has among its terms, if it has just one.
  std::optional<size_t> TensorIn(const Formula& address) const {
    std::optional<size_t> found;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!std::ranges::contains(address.atoms(), tensors[i].address)) continue;
      if (found) return std::nullopt;
      found = i;
    }
    return found;
  }
};

}  // namespace atomcheck
