// The MMA that starts a sum may take any rows for its lines, so a wrong one shows only later. An
// operand whose rows are not evenly spaced is kept here, to be blamed then.
#pragma once

#include <algorithm>
#include <map>

#include "src/origin/operand_cells.h"
#include "src/origin/tracker.h"

namespace atomcheck {

class OddLines {
 public:
  using Leads = std::span<const std::optional<LineLead>>;
  void Note(const ProductPlace& place, const ProductReading& reading, size_t side, Leads leads);

  // Of a sum at `held`, which was to be at `wanted`. Where it is still an accumulator, `lines` are
  // its row and column in the instruction.
  std::optional<Blame> Explain(const Quantities& quantities, SumPosition held, int64_t wanted,
                               std::optional<std::array<int64_t, 2>> lines = std::nullopt) const;

 private:
  struct Sighting {
    const PtxInstruction *place = nullptr, *writer = nullptr;
    size_t contraction = 0, factor = 0, side = 0;
    int64_t line = 0;
    int64_t usual_row = 0;  // What the other lines suggest.
    LineLead lead;
  };

  std::vector<Sighting> sightings_;
};

// With its count. The earliest wins a tie.
template <typename T>
std::pair<T, int64_t> Commonest(const std::vector<T>& votes) {
  std::map<T, int64_t> counts;
  for (const T& vote : votes) ++counts[vote];
  std::pair<T, int64_t> best{};
  for (const T& vote : votes) {
    if (counts[vote] > best.second) best = {vote, counts[vote]};
  }
  return best;
}

}  // namespace atomcheck
