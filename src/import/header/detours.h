// Whether CuTe reaches an operation's copy() by its usual way:
//
//   copy -> Copy_Atom::call -> copy_unpack -> CallCOPY<CPY_Op<Traits>::type> -> copy()
//
// The probe compiles the last two links, so those are followed. The compiler says which copy_unpack
// it would choose, but only for the one pair of tensors that it is asked about. Whatever might
// depend on the tensors is therefore looked for in the preprocessed text, and counts against every
// atom.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/import/header/translation_unit.h"

namespace atomcheck {

// The compiler's answers about one Copy_Traits.
struct Dispatch {
  bool has_special_unpack = false;
  bool all_have_special_unpack = false;  // So it looks in CuTe 3, whose general one is narrower.
  bool is_unpacked_by_cute = false;      // cp.async, and the operations on tensor memory.
  bool changes_under_predicate = false;
  bool has_copy_for_const = false;

  static Dispatch From(std::string_view answers);
};

// A declaration outside CuTe that may replace a link.
struct Override {
  enum class Kind : uint8_t { kUnpackForAllTensors, kUnpackForSomeTensors, kCopy, kAtom };

  Kind kind;
  std::string place;  // "ops.hpp:12".
};
std::vector<Override> FindOverrides(const TranslationUnit& unit);

// Why copy() may not be all that runs, as a clause. Nothing if the way is the usual one.
std::optional<std::string> DetourOf(const Dispatch& dispatch,
                                    const std::vector<Override>& overrides);

}  // namespace atomcheck
