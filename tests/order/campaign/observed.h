// What the simulation sees a program do, at one value of its symbols.
#pragma once

#include <array>
#include <compare>
#include <set>
#include <string>
#include <vector>

#include "src/base/spelling.h"

namespace atomcheck::campaign {

using atomcheck::ToString;

enum class Harm : uint8_t {
  kRace,         // Two conflicting accesses can swap.
  kMiscount,     // A wait hangs, ends early or leaves a load over.
  kClobbered,    // A tensor's data is read after something else took its place.
  kUnfilled,     // A tile is read or left with some of its elements still owed.
  kNeverLoaded,  // What lay beyond the edge of a load reaches global memory.
  kMisplaced,    // Threads store an element at another coordinate than they loaded it from.
  kNoRoom,       // Tensors that are in use together do not fit.
  // The rest may be meant, and are warnings.
  kLaneRace,           // The accesses can swap only if the lanes of a warp part.
  kOlderData,          // A read finds what an unfinished fill has yet to replace.
  kRegisterTaken,      // A step that names no tensor has written a tensor's register.
  kNeverLoadedInView,  // Blocks that transpose through a view may exchange their indices too.
};
constexpr auto Spellings(Harm) {
  return std::array{
      "race",    "miscount",  "clobbered",  "unfilled",       "never loaded",          "misplaced",
      "no room", "lane race", "older data", "register taken", "never loaded in a view"};
}
constexpr bool IsWarning(Harm harm) { return harm >= Harm::kLaneRace; }

struct Fault {
  Harm harm;
  size_t step = 0;
  // It breaks a rule, but the data comes out the same. Either verdict is then accepted.
  bool is_harmless = false;

  auto operator<=>(const Fault&) const = default;
};

// What a report must at least say of it.
enum class Notice : uint8_t { kTakenAsFilled, kTakenAsView, kWarning };
constexpr auto Spellings(Notice) {
  return std::array{"assumption of its data", "assumption of a view", "warning"};
}

// A step reads elements that no earlier step wrote under that name.
struct ForeignRead {
  size_t step = 0;
  std::string name;  // The tensor's, or the step's if it names none.
  Notice notice = Notice::kTakenAsFilled;
};

struct Observed {
  std::set<Fault> faults;
  std::vector<ForeignRead> foreign_reads;
};

}  // namespace atomcheck::campaign
