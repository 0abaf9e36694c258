// Copy atoms: claims about an instruction, in the terms of CuTe's Copy_Traits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/catalogue/catalogue.h"
#include "src/layout/layout.h"

namespace atomcheck {

// Each layout sends (thread, bit) to a logical bit. Equal numbers mean "this bit goes there".
struct Traits {
  Layout src, dst, ref;
  Layout threads;  // Logical thread -> lane.
  std::optional<Layout> val_id;

  const Layout& of(Side side) const { return side == Side::kSrc ? src : dst; }
  // As a document says it: "dst", "src" or a layout.
  std::string RefText() const { return ref == dst ? "dst" : ref == src ? "src" : ToString(ref); }
  Traits Inverse() const { return {dst, src, ref, threads, val_id}; }
  // One thread moves one run.
  static Traits OfRun(int64_t bits);
};

struct Atom {
  std::string name;
  Node source;  // The table that declares it, or the string that names it.
  // Absent for a bare mnemonic, which makes no claim, and where the width is still open.
  std::optional<Traits> traits;
  std::vector<InstructionPtr> instructions;  // Several where the mnemonic leaves the size open.
  Scope operands;
  // The atom that this one must undo, where it has layouts of its own as well.
  std::optional<Located<Traits>> undoes;

  // A plain assignment's instruction depends on the spaces that it is used between.
  bool is_assignment = false;
  int64_t vectorizes_to_bits = 0;
};

// "SM75_U32x4_LDSM_N", "cute::UniversalCopy<uint128_t>", "Copy_Atom<DefaultCopy, half_t>".
std::optional<Atom> FindCuteAtom(std::string_view name);
std::vector<std::string> CuteAtomNames();

// Reads `src`, `dst`, `ref`, `threads` and `val_id`.
Traits ReadTraits(const Node& table);

}  // namespace atomcheck
