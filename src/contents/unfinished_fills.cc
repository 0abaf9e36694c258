// A fill must cover its tile in the end, and before that as much of it as is read.
#include <algorithm>
#include <ranges>

#include "src/contents/sources.h"
#include "src/expr/fold.h"

namespace atomcheck {
namespace {

std::vector<Transfer> TransfersOf(const TileFill& fill, const Expr& condition) {
  const View& tile = fill.first().to.view;
  std::vector<Transfer> transfers;
  for (const PlacedTransfer& placed : fill.parts) {
    // Stages that look alike may still differ for some values of the symbols.
    Transfer& transfer = transfers.emplace_back(placed.transfer);
    transfer.guard =
        transfer.guard && condition && Folded(AllEqual(transfer.to.view.origin, tile.origin));
  }
  return transfers;
}

bool MayChangeSource(const History& history, const Use& write, const TileFill& fill) {
  const Tensor& source = *fill.first().from.view.tensor;
  // Register tensors lie apart.
  if (!source.in_memory() && write.fill) return write.IsOf(source);
  return std::ranges::any_of(ReadsOf(history, fill, SIZE_MAX),
                             [&](const Use* read) { return read->region == write.region; });
}

// Whether the steps between two fills neither change the earlier's source nor fill its tile. What
// they write over its tile under another name is a matter of clobbering.
Expr IsUndisturbed(const History& history, const TileFill& earlier, const TileFill& later) {
  const Region& region = WritesOf(history, earlier, 0, SIZE_MAX).at(0)->region;
  Expr is_kept = true;
  for (const Use& use : history.uses) {
    if (!use.access.writes() || use.fill == &earlier || use.fill == &later ||
        use.step() <= earlier.first_step() || use.step() >= later.last_step())
      continue;
    if (MayChangeSource(history, use, earlier)) return false;
    if (use.region != region) continue;
    if (earlier.tensor().space != Space::kShared) {
      const bool lies_apart =
          !earlier.tensor().in_memory() && use.fill && !use.IsOf(earlier.tensor());
      if (!lies_apart) return false;
    } else if (use.IsOf(earlier.tensor())) {
      is_kept = is_kept && !use.fill->Replaces(earlier);
    }
  }
  return is_kept;
}

bool IsReadBetween(const History& history, const TileFill& earlier, const TileFill& later) {
  const Region& region = WritesOf(history, earlier, 0, SIZE_MAX).at(0)->region;
  return std::ranges::any_of(history.uses, [&](const Use& use) {
    return !use.access.writes() && use.region == region && use.step() > earlier.last_step() &&
           use.step() <= later.last_step();
  });
}

// At some values of the symbols a fill may be one with a neighbour. These are the neighbours'
// transfers, at those values.
std::vector<Transfer> TransfersOfNeighbours(const History& history, const TileFill& fill) {
  std::vector<Transfer> transfers;
  if (fill.parts.front().contribution.manner == Manner::kWhole || fill.first().has_stand_in)
    return transfers;
  const auto add_nearest = [&](auto&& others) {
    for (const TileFill& other : others) {
      Expr is_one = Folded(AreOneCopy(other, fill));
      if (is_one.Is(0)) continue;
      is_one = is_one && (other.first_step() < fill.first_step()
                              ? IsUndisturbed(history, other, fill)
                              : Expr(!IsReadBetween(history, fill, other)) &&
                                    IsUndisturbed(history, fill, other));
      if (!is_one.Is(0))
        std::ranges::move(TransfersOf(other, is_one), std::back_inserter(transfers));
      return;
    }
  };
  const auto place =
      std::ranges::find(history.fills, &fill, [](const TileFill& one) { return &one; });
  add_nearest(std::ranges::subrange(history.fills.begin(), place) | std::views::reverse);
  add_nearest(std::ranges::subrange(place + 1, history.fills.end()));
  return transfers;
}

// Whether `other`, which begins amid `fill`, is more of the same copy, with nothing between that
// could tell the two apart.
Expr IsMoreOfTheSame(const History& history, const TileFill& fill, const TileFill& other) {
  const Region& region = WritesOf(history, fill, 0, SIZE_MAX).at(0)->region;
  const size_t last_step = std::max(fill.last_step(), other.last_step());
  const bool is_disturbed = std::ranges::any_of(history.uses, [&](const Use& use) {
    if (use.fill == &fill || use.fill == &other || use.step() <= fill.first_step() ||
        use.step() >= last_step)
      return false;
    return use.region == region || (use.access.writes() && MayChangeSource(history, use, fill));
  });
  return is_disturbed ? Expr(false) : AreOneCopy(other, fill);
}

// Another fill of the tile ends this one. Sorting has seen to that unless a stage has symbols.
void RequireUninterrupted(const History& history, const TileFill& fill, std::vector<Part>& parts) {
  for (const TileFill& other : history.fills) {
    if (other.first_step() <= fill.first_step() || other.first_step() >= fill.last_step()) continue;
    Expr replaces = other.Replaces(fill);
    if (replaces.Is(0)) continue;
    replaces = replaces && !IsMoreOfTheSame(history, fill, other);
    const std::string message =
        Cat("this step fills the tile of ", fill.tensor().name, " that step ",
            fill.first_step() + 1, " has begun and step ", fill.last_step() + 1, " is to finish");
    parts[other.first_step()].requirements.push_back(
        {.rule = Rule::kNotCovered,
         .location = other.first().location,
         .claim = Holds{history.grid.block, replaces, false},
         .describe = [message](const Assignment&) { return message; }});
  }
}

void RequireOneSource(const History& history, const TileFill& fill, std::vector<Part>& parts) {
  const View& source = fill.first().from.view;
  if (source.tensor->space == Space::kGlobal) return;
  for (const PlacedTransfer& placed : fill.parts) {
    const Expr is_same = Folded(AllEqual(placed.transfer.from.view.origin, source.origin));
    if (is_same.Is(1)) continue;
    const std::string message =
        Cat("this step takes another stage of ", source.tensor->name, " than step ",
            fill.first_step() + 1, ", which has filled only a part of the tile");
    parts[placed.step].requirements.push_back(
        {.rule = Rule::kNotCovered,
         .location = placed.transfer.location,
         .claim = Holds{history.grid.block, true, is_same},
         .describe = [message](const Assignment&) { return message; }});
  }
}

void RequireTileCovered(const History& history, const TileFill& fill, Part& part) {
  // Matrix instructions are laid over the whole of a tile in memory.
  if (fill.tensor().space == Space::kOperand && fill.first().from.view.tensor->in_memory()) return;
  std::vector<Transfer> transfers = TransfersOf(fill, true);
  // A finding stands at the last transfer, and should be at this fill.
  for (Transfer& transfer : TransfersOfNeighbours(history, fill))
    transfers.emplace_back(std::move(transfer)).location = fill.parts.back().transfer.location;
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
                          std::vector<Source> sources, Part& part) {
  const Expr is_filled = IsAnyLast(sources);
  // A view that reaches beyond what was written gets a warning instead.
  std::erase_if(sources,
                [&](const Source& source) { return source.spot.tensor != pieces.spot.tensor; });
  if (read.access.space == Space::kGlobal || sources.empty() ||
      Mentioned(pieces.variables, {is_filled}).empty())
    return;
  const std::vector<Expr> others = Twins(pieces.variables);
  const Expr another_is_filled =
      Substitute(pieces.guard && IsAnyLast(sources), Pair(pieces.variables, others));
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
  for (const TileFill& fill : history.fills) {
    RequireUninterrupted(history, fill, parts);
    RequireOneSource(history, fill, parts);
    RequireTileCovered(history, fill, parts[fill.last_step()]);
  }
  for (const Use& read : history.uses) {
    if (!ReadsATensor(read)) continue;
    Part& part = parts[read.step()];
    const Pieces pieces = PiecesOf(history, read);
    std::vector<Source> sources = SourcesOf(history, Holder::Of(read), pieces.spot);
    for (const Source& source : sources) {
      if (source.fill->last_step() >= read.step())
        RequireFilledInTime(history, read, pieces, source, part);
    }
    RequireAllOrNoStages(history, read, pieces, std::move(sources), part);
  }
}

}  // namespace atomcheck
