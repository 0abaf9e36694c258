#include "src/lower/stray_boxes.h"

#include <algorithm>

namespace atomcheck {
namespace {

// Whether `assume` ties each of the coordinate's symbols to one of the map's sizes. Otherwise they
// stand for any tile of any size, of which some are bound to lie outside.
bool IsTiedToSizes(const Expr& coordinate, const TensorMap& map, const Document& document) {
  const std::vector<Expr> sizes = VariablesIn(map.dims);
  const std::vector<Expr> symbols = VariablesIn({coordinate});
  return !symbols.empty() && std::ranges::all_of(symbols, [&](const Expr& symbol) {
    return std::ranges::any_of(document.assumptions, [&](const Located<Expr>& assumption) {
      return Contains(VariablesIn({assumption.value}), symbol) &&
             !Mentioned(sizes, {assumption.value}).empty();
    });
  });
}

}  // namespace

void WarnOfBoxOutsideMap(const TensorIssue& issue, const Document& document, Location location,
                         Part& part) {
  const TensorMap& map = issue.map;
  if (map.mode != TmaMode::kTiled || map.interleave != Interleave::kNone) return;
  // Gathered rows have no one coordinate, and padding is often given as a row beyond the last.
  const int rank = issue.gathered_rows.empty() ? map.rank() : 1;
  for (int i = 0; i < rank; ++i) {
    const Expr& start = issue.coords[i];
    const Expr& extent = map.dims[i];
    if (!extent.constant() && !IsTiedToSizes(start, map, document)) continue;
    const Expr meets = start < extent && start + map.box[i] > 0;
    if (meets.Is(1)) continue;
    const char* outcome =
        issue.is_load() ? "the load brings only fill" : "the store writes nothing";
    part.requirements.push_back({.rule = Rule::kTmaUnwise,
                                 .location = location,
                                 .claim = Holds{.conclusion = meets},
                                 .describe =
                                     [=, name = map.name](const Assignment& at) {
                                       return Cat("the box starts at ", at(start),
                                                  " along dimension ", i, " of ", name,
                                                  ", whose extent is ", at(extent),
                                                  ", so it lies wholly outside and ", outcome);
                                     },
                                 .severity = Severity::kWarning,
                                 .after = {Rule::kTmaCoordinate, Rule::kTmaUnwise}});
  }
}

}  // namespace atomcheck
