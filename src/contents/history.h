// All that a program's steps touch, in order, and what must hold between them. docs/order.md has
// the rules.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "src/contents/fills.h"
#include "src/order/races.h"

namespace atomcheck {

// A touch, with the transfer that it is an end of, if its step names tensors.
struct Use : Touch {
  const TileFill* fill = nullptr;
  const Transfer* transfer = nullptr;
  // The tensor that its step names. A box with a bare shared address has one, but no label.
  const Tensor* named = nullptr;
};

// The bytes of shared memory, or of each lane of tensor memory, that a tensor takes.
struct Footprint {
  int64_t first_byte = 0;
  int64_t end_byte = 0;
  bool is_fixed = false;  // Else only its length counts.
};

// Everything in it is over the grid's block variables.
struct History {
  BlockGrid grid;
  std::deque<TileFill> fills;
  std::vector<Use> uses;
  std::map<const Tensor*, Footprint> footprints;
};

// Each takes a part for each step.

// `missing-barrier` and `write-race`: conflicting accesses are ordered.
void RequireNoRaces(const History& history, std::vector<Part>& parts);
// `non-coherent-read`: nothing writes what is read through the non-coherent cache.
void RequireReadOnlyWhereCached(const History& history, std::vector<Part>& parts);
// `not-covered`: each fill covers its tile, and has got as far as a read needs.
void RequireFillsComplete(const History& history, std::vector<Part>& parts);
// `write-race`: nothing is written over while it is still needed.
void RequireNoClobbering(const History& history, std::vector<Part>& parts);
// `not-covered`: what no load brought does not reach global memory.
void RequireStoresLoaded(const History& history, std::vector<Part>& parts);
// `out-of-bounds`: the tensors that are in use together fit.
void RequireRoom(const History& history, std::vector<Part>& parts);
// `stale-read`. It returns, in words, what the reads take for granted.
std::vector<std::string> WarnOfStaleReads(const History& history, std::vector<Part>& parts);

// Steps are compared in pairs, which must not go on without end. Throws beyond the limit.
void CheckEffort(const Part& part, Location location);

}  // namespace atomcheck
