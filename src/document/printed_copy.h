// CuTe's print of a Copy_Atom, a TiledCopy or a TiledMMA: a label and a value on each line.
#pragma once

#include "src/document/document.h"

namespace atomcheck {

// A printed atom counts elements; these traits count bits. It has no ValID and names no
// instruction.
struct PrintedAtom {
  Traits traits;
  int64_t element_bits = 0;
};

// Each gives nothing if the text has no such block.
std::optional<PrintedAtom> ReadPrintedAtom(std::string_view text);
std::optional<TvAndTiler> ReadPrintedTiling(std::string_view text);
std::optional<TiledMma> ReadPrintedMma(std::string_view text, MmaOperand operand);

// Whether this line is one of such a block's.
bool IsPrintedField(std::string_view line);

}  // namespace atomcheck
