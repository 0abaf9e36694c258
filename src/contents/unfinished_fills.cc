// A fill must cover its tile in the end, and before that as much of it as is read.
#include "src/contents/sources.h"
#include "src/expr/fold.h"

namespace atomcheck {
namespace {

void RequireTileCovered(const TileFill& fill, Part& part) {
  // Matrix instructions are laid over the whole of a tile in memory.
  if (fill.tensor().space == Space::kOperand && fill.first().from.view.tensor->in_memory()) return;
  const View& tile = fill.first().to.view;
  std::vector<Transfer> transfers;
  for (const PlacedTransfer& placed : fill.parts) {
    // Stages that look alike may still differ for some values of the symbols.
    Transfer& transfer = transfers.emplace_back(placed.transfer);
    transfer.guard = transfer.guard && Folded(AllEqual(transfer.to.view.origin, tile.origin));
  }
  RequireCovered(transfers, part);
}

void RequireFilledInTime(const History& history, const Use& read, const Pieces& pieces,
                         const Source& source, Part& part) {
  const TileFill& fill = *source.fill;
  const Expr is_owed = pieces.guard && source.is_last && fill.Delivers(source.spot.element);
  const auto require = [&](const Expr& premise, Rule rule, Severity severity,
                           std::source_location site = std::source_location::current()) {
    if (Folded(premise).Is(0)) return;
    const auto describe = [name = NamerOf(pieces.spot), first = fill.first_step() + 1,
                           last = fill.last_step() + 1](const Assignment& at) {
      return Cat(name(at), " is read before it is written: steps ", first, " to ", last,
                 " fill its tile between them");
    };
    part.requirements.push_back({.rule = rule,
                                 .location = read.location,
                                 .claim = WrittenBy(history, pieces.variables, premise, source.spot,
                                                    WritesOf(history, fill, 0, read.step())),
                                 .describe = describe,
                                 .shown = {{"thread", read.access.thread}},
                                 .severity = severity,
                                 .after = {Rule::kNotCovered, Rule::kOutOfBounds},
                                 .site = site});
  };
  Holder before = Holder::Of(read);
  before.step = fill.first_step();
  const Expr has_older_data = read.access.space == Space::kGlobal
                                  ? Expr(true)
                                  : IsAnyLast(SourcesOf(history, before, pieces.spot));
  require(is_owed && !has_older_data, Rule::kNotCovered, Severity::kError);
  require(is_owed && has_older_data, Rule::kStaleRead, Severity::kWarning);
}

// One tile may span what are stages to the steps that fill it.
void RequireAllOrNoStages(const History& history, const Use& read, const Pieces& pieces,
                          const Expr& is_filled, Part& part) {
  if (read.access.space == Space::kGlobal || Mentioned(pieces.variables, {is_filled}).empty())
    return;
  const std::vector<Expr> others = Twins(pieces.variables);
  const Expr another_is_filled =
      Substitute(pieces.guard && is_filled, Pair(pieces.variables, others));
  part.requirements.push_back(
      {.rule = Rule::kNotCovered,
       .location = read.location,
       .claim = Holds{Concat(history.grid.block, Concat(pieces.variables, others)),
                      pieces.guard && another_is_filled, is_filled},
       .describe =
           [name = NamerOf(pieces.spot)](const Assignment& at) {
             return Cat(name(at),
                        " is read, but the steps before fill only other stages of the tile");
           },
       .shown = {{"thread", read.access.thread}},
       .after = {Rule::kNotCovered, Rule::kOutOfBounds}});
}

}  // namespace

void RequireFillsComplete(const History& history, std::vector<Part>& parts) {
  for (const TileFill& fill : history.fills) RequireTileCovered(fill, parts[fill.last_step()]);
  for (const Use& read : history.uses) {
    if (!ReadsATensor(read)) continue;
    Part& part = parts[read.step()];
    const Pieces pieces = PiecesOf(history, read);
    std::vector<Source> sources = SourcesOf(history, Holder::Of(read), pieces.spot);
    for (const Source& source : sources) {
      if (source.fill->last_step() >= read.step())
        RequireFilledInTime(history, read, pieces, source, part);
    }
    // A view that reaches beyond what was written gets a warning instead.
    const bool has_view = std::ranges::any_of(
        sources, [&](const Source& source) { return source.spot.tensor != pieces.spot.tensor; });
    if (!has_view) RequireAllOrNoStages(history, read, pieces, IsAnyLast(sources), part);
  }
}

}  // namespace atomcheck
