// How a finding names an MMA's operands, and what wrote them.
#pragma once

#include <algorithm>
#include <string>

#include "src/base/text.h"
#include "src/ir/tensor.h"
#include "src/ptx/module.h"

namespace atomcheck {

// ", put there by the copy at line 40", or by "`cvt.rn.f16.f32` at line 40". Empty with no writer.
inline std::string PutThereBy(const PtxInstruction* writer) {
  if (writer == nullptr) return "";
  constexpr std::array<std::string_view, 6> kCopies = {"ld",         "st",         "cp.",
                                                       "tcgen05.cp", "tcgen05.ld", "tcgen05.st"};
  const std::string& mnemonic = writer->mnemonic;
  const auto begins_it = [&](std::string_view start) { return mnemonic.starts_with(start); };
  const bool is_mma = mnemonic.contains("mma");
  return Cat(", put there by ",
             std::ranges::any_of(kCopies, begins_it) ? "the copy"
             : is_mma                                ? "the MMA"
                                                     : Cat('`', mnemonic, '`'),
             " at line ", writer->location.line);
}

inline std::string NameOfUnit(const PtxInstruction& mma) {
  return mma.mnemonic.starts_with("tcgen05") ? "tcgen05.mma"
                                             : mma.mnemonic.substr(0, mma.mnemonic.find('.'));
}

// "wgmma's A(8,0)". B is K by N, as the PTX manual has it.
inline std::string NameOfCell(const PtxInstruction& mma, size_t side, int64_t line, int64_t k) {
  return Cat(NameOfUnit(mma), "'s ",
             side == 0 ? ElementName("A", {line, k}) : ElementName("B", {k, line}));
}

// "wgmma's A(8,0) holds A(4,0), put there by the copy at line 40", and then what it should hold.
inline std::string ShouldHold(const std::string& cell, const std::string& held,
                              const PtxInstruction* writer, const std::string& wanted) {
  // An editor shows only the first line, and "B(0,0) holds B(0,0)" would read as right.
  const bool looks_right = cell.ends_with(' ' + held);
  return Cat(cell, " holds ", held, looks_right ? " in place of " + wanted : "", PutThereBy(writer),
             "\nit should hold ", wanted);
}

}  // namespace atomcheck
