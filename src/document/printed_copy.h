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

// In the order of printing.
enum class PrintedField : uint8_t {
  kThreadIndex,
  kTiler,
  kTv,
  kWarps,
  kPermutation,
  kThreads,
  kSrc,
  kDst,
  kRef,
  kType,
  kShape,
  kOperandA,
  kOperandB,
  kOperandC,
};

// One line of such a block.
struct PrintedLine {
  PrintedField field;
  std::string_view label, value;

  bool ends_block() const {
    return field == PrintedField::kType || field == PrintedField::kOperandC;
  }
};
// A log's prefix may stand before the label.
std::optional<PrintedLine> ReadPrintedLine(std::string_view line);

}  // namespace atomcheck
