#include "src/origin/odd_lines.h"

#include "src/origin/blame_words.h"

namespace atomcheck {
namespace {

constexpr size_t kMostSightings = 1 << 14;

// Most operands take rows at even steps: line l has the row `first + l * step`.
struct RowPattern {
  int64_t first = 0;
  int64_t step = 0;
};

RowPattern PatternOf(OddLines::Leads leads) {
  std::vector<int64_t> steps;
  for (size_t line = 1; line < leads.size(); ++line) {
    if (!leads[line] || !leads[line - 1]) continue;
    const int64_t step = leads[line]->share.row - leads[line - 1]->share.row;
    if (step != 0) steps.push_back(step);
  }
  // A wrong pitch changes the step within each group of 8 lines, but not from group to group.
  constexpr size_t kGroupLines = 8;
  std::vector<int64_t> candidates{Commonest(steps).first};
  if (leads.size() > kGroupLines && leads[0] && leads[kGroupLines])
    candidates.push_back((leads[kGroupLines]->share.row - leads[0]->share.row) /
                         int64_t{kGroupLines});
  RowPattern best;
  int64_t most_votes = 0;
  for (const int64_t step : candidates) {
    std::vector<int64_t> firsts;
    for (size_t line = 0; line < leads.size(); ++line) {
      if (leads[line]) firsts.push_back(leads[line]->share.row - static_cast<int64_t>(line) * step);
    }
    const auto [first, votes] = Commonest(firsts);
    if (votes >= most_votes && (step != 0 || most_votes == 0)) best = {first, step};
    most_votes = std::max(most_votes, votes);
  }
  return best;
}

bool HasEvenSteps(OddLines::Leads leads) {
  for (size_t line = 2; line < leads.size(); ++line) {
    if (!leads[line] || !leads[line - 1] || !leads[line - 2]) continue;
    if (leads[line]->share.row + leads[line - 2]->share.row != 2 * leads[line - 1]->share.row)
      return false;
  }
  return true;
}

}  // namespace

void OddLines::Note(const ProductPlace& place, const ProductReading& reading, size_t side,
                    Leads leads) {
  if (sightings_.size() >= kMostSightings || HasEvenSteps(leads)) return;
  const RowPattern pattern = PatternOf(leads);
  for (int64_t line = 0; line < std::ssize(leads); ++line) {
    if (!leads[line]) continue;
    sightings_.push_back(
        {place.instruction,
         place.writer_of(static_cast<ProductPlace::Operand>(side), line, leads[line]->k),
         reading.contraction, *reading.factors[side], side,
         line + (side == 0 ? place.first_row : 0), pattern.first + line * pattern.step,
         *leads[line]});
  }
}

std::optional<Blame> OddLines::Explain(const Quantities& quantities, SumPosition held,
                                       int64_t wanted,
                                       std::optional<std::array<int64_t, 2>> lines) const {
  const Contraction& form = quantities.contractions()[held.contraction];
  for (size_t factor = 0; factor < form.factors(); ++factor) {
    const int64_t held_row = form.ShareOf(factor, Contraction::Number{held.position, 0}).row;
    const int64_t wanted_row = form.ShareOf(factor, Contraction::Number{wanted, 0}).row;
    if (held_row == wanted_row) continue;
    const auto seen = std::ranges::find_if(sightings_, [&](const Sighting& each) {
      return each.contraction == held.contraction && each.factor == factor &&
             each.lead.share.row == held_row &&
             (lines ? each.line == (*lines)[each.side] : each.usual_row == wanted_row);
    });
    if (seen == sightings_.end()) continue;
    FactorShare right = seen->lead.share;
    right.row = wanted_row;
    return Blame{seen->place, seen->writer,
                 ShouldHold(NameOfCell(*seen->place, seen->side, seen->line, seen->lead.k),
                            form.NameOf(factor, seen->lead.share), seen->writer,
                            form.NameOf(factor, right))};
  }
  return std::nullopt;
}

}  // namespace atomcheck
