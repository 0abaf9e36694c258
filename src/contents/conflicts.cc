// Which pairs of a history's uses must be ordered.
#include <algorithm>

#include "src/contents/history.h"
#include "src/expr/fold.h"

namespace atomcheck {
namespace {

const Use* SourceOf(const History& history, const Use& write) {
  const auto source = std::ranges::find_if(history.uses, [&](const Use& use) {
    return use.transfer == write.transfer && !use.access.writes();
  });
  return source == history.uses.end() ? nullptr : &*source;
}

// Whether each write is a plain copy that other claims hold to its elements.
bool IsPlainCopy(const Use& write) {
  return write.access.effect == Effect::kWrite && write.label && write.label->is_proved &&
         !write.transfer->has_stand_in && !write.transfer->shares_bytes;
}

// Two writes of one fill put each element in the same place, so either may win.
bool WriteTheSame(const History& history, const Use& earlier, const Use& later) {
  if (!earlier.fill || earlier.fill != later.fill || !IsPlainCopy(earlier) || !IsPlainCopy(later))
    return false;
  if (earlier.treatment != later.treatment) return false;
  const bool is_one_tile = std::ranges::all_of(kSides, [&](Side side) {
    return std::ranges::equal(earlier.transfer->end(side).view.origin,
                              later.transfer->end(side).view.origin, IsSameFormula);
  });
  const Region& source = SourceOf(history, later)->region;
  return is_one_tile && SourceOf(history, earlier)->region == source &&
         std::ranges::none_of(history.uses, [&](const Use& use) {
           return use.access.writes() && use.region == source && use.step() >= earlier.step() &&
                  use.step() <= later.step();
         });
}

}  // namespace

void CheckEffort(const Part& part, Location location) {
  constexpr size_t kMostRequirements = 400;
  if (part.requirements.size() <= kMostRequirements) return;
  throw InputError("too many earlier steps touch the same memory with no barrier or wait between",
                   location);
}

void RequireNoRaces(const History& history, std::vector<Part>& parts) {
  for (const Use& later : history.uses) {
    Part& part = parts[later.step()];
    for (const Use& earlier : history.uses) {
      if (&earlier == &later) break;
      if (!CanConflict(earlier, later)) continue;
      if (earlier.step() < later.step()) {
        if (!WriteTheSame(history, earlier, later))
          RequireOrdered(earlier, later, history.grid, part);
      } else if (!earlier.access.writes()) {
        RequireSourceIntact(earlier, later, history.grid, part);
      }
      CheckEffort(part, later.location);
    }
  }
}

void RequireReadOnlyWhereCached(const History& history, std::vector<Part>& parts) {
  for (const Use& read : history.uses) {
    if (read.access.actor.proxy != Proxy::kNonCoherent || read.access.writes() ||
        read.access.space != Space::kGlobal) {
      continue;
    }
    for (const Use& other : history.uses) {
      if (!CanConflict(read, other)) continue;
      RequireNeverWritten(read, other, history.grid, parts[read.step()]);
      CheckEffort(parts[read.step()], read.location);
    }
  }
}

}  // namespace atomcheck
