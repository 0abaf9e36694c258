// What each dependence on the sizes does to a kernel.
//
// A formula that *steers* decides what happens on the chip, so each of its values needs a run. A
// *mask* only keeps a thread from touching a tensor. A run with all masks open does all that any
// other does, and more, so it speaks for them. A size that becomes data is *blurred*: the run takes
// it for unknown.
#pragma once

#include <map>
#include <set>

#include "src/outline/outline.h"

namespace atomcheck {

using SiteKey = std::pair<const Passage*, Pc>;

struct Roles {
  std::map<Formula, Pc, ByKey> steering;  // With one place where each steers.
  // By the family's polynomial, the value of its comparisons that lets threads through.
  std::map<Formula, bool, ByKey> masks;
  // With a number for each thread, which is the same for two only if their values surely are.
  std::map<SiteKey, std::map<Reg, std::vector<uint64_t>>> blurred;
  // Loads whose registers are read even where they are masked, with what those then hold.
  std::map<SiteKey, Int> fills;
  std::vector<const Usage*> exact;  // Those that no wrap may reach.

  Formula WithMasksOpen(Formula formula) const;
};

// `never_masks` are comparisons whose families are to keep their true values. It throws Unfollowed.
Roles AssignRoles(const Outline& outline, bool has_statements,
                  const std::map<Formula, Pc, ByKey>& never_masks);

}  // namespace atomcheck
