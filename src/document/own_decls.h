// A document's own atoms and instructions, as one who writes them has them. Reading composes each
// into one route, so the Document's Atom and Instruction no longer show these parts.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/catalogue/atom.h"

namespace atomcheck {

// An instruction of the catalogue or of the document.
struct Invocation {
  std::string mnemonic;
  Scope operands;
};

// For each byte of a lane's result, the byte of its source.
struct BytePermutation {
  std::vector<int64_t> bytes;
};

using SequenceStage = std::variant<Invocation, BytePermutation>;

struct AtomDecl {
  std::string name;
  std::string cute;  // An atom of CuTe's, or a mnemonic, in place of `traits`.
  std::optional<Traits> traits;
  // What it runs, in order. Nothing if that is not known.
  std::vector<SequenceStage> runs;
};

// What becomes of one element of a lane's result.
struct ListedElement {
  int64_t from_lane = 0;
  int64_t from_element = 0;
  bool is_written = true;  // Else it keeps its value.
  bool is_read = true;     // Else it becomes zero.
  bool is_defined = true;
};

// An instruction whose operands are each one run, with its route as a list.
struct ListedInstruction {
  std::string name;
  int64_t lanes = 1;
  Operand from, to;
  int64_t element_bits = 0;
  std::vector<ListedElement> elements;  // Those of lane 0's result, then of lane 1's, and so on.
};

}  // namespace atomcheck
