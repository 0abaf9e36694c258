// Beyond a global tensor's edge, and in blocks that have no tile of it, a load brings nothing. What
// lies there instead may be carried about on the chip, but must not be stored, or summed over by an
// MMA.
#include "src/contents/sources.h"
#include "src/expr/fold.h"

namespace atomcheck {
namespace {

// The way by which a stored piece has come, from its store back to some tensor.
struct Trail {
  Holder holder;
  Spot spot;
  std::vector<Expr> variables;
  Expr is_taken;
  bool crosses_a_view = false;
};

class StoreCheck {
 public:
  StoreCheck(const History& history, const Use& read, Part& part)
      : history_(history),
        read_(read),
        store_(*read.transfer),
        pieces_(PiecesOf(history, read)),
        part_(part) {}

  void Run() {
    std::vector<Trail> trails = {
        {Holder::Of(read_), pieces_.spot, pieces_.variables, pieces_.guard && Matters()}};
    while (!trails.empty()) {
      CountTrail();
      const Trail trail = std::move(trails.back());
      trails.pop_back();
      for (const Source& source : SourcesOf(history_, trail.holder, trail.spot))
        Follow(trail, source, trails);
      CheckEffort(part_, read_.location);
    }
  }

 private:
  void CountTrail() {
    constexpr size_t kMostTrails = 1 << 14;
    if (++trails_followed_ > kMostTrails)
      throw InputError("what this step stores can have come by too many ways", read_.location);
  }

  bool FeedsAnMma() const { return store_.to.view.tensor->space == Space::kOperand; }

  // Rows beyond the edge give results that need not be stored. What even the first row lacks lies
  // along K.
  Expr Matters() const { return FeedsAnMma() ? Equal(store_.coordinate[0], 0) : Expr(true); }

  void Follow(Trail trail, const Source& source, std::vector<Trail>& trails) {
    const TileFill& fill = *source.fill;
    trail.is_taken = trail.is_taken && source.is_last;
    // Where a fill has not got to yet, what was there before is read.
    if (const Expr is_owed = IsStillOwed(history_, fill, source.spot, trail.holder.step);
        !is_owed.Is(0)) {
      Trail& older = trails.emplace_back(trail);
      older.holder.step = fill.first_step();
      older.is_taken = older.is_taken && is_owed;
    }
    trail.crosses_a_view |= source.spot.tensor != trail.spot.tensor;
    if (fill.first().from.view.tensor->space == Space::kGlobal) {
      RequireLoaded(trail, source);
      return RequireSameTiles(trail, fill.first());
    }
    // Only the first block makes a transfer between CTAs.
    if (const Expr& runs = fill.first().block_exists; !runs.Is(1)) {
      RequireLoaded(trail, source);
      trail.is_taken = trail.is_taken && runs;
    }
    const std::vector<Expr> coordinate = fill.TileCoordinate(source.spot.element);
    for (const Use* read : ReadsOf(history_, fill, trail.holder.step)) {
      const Transfer& transfer = *read->transfer;
      Trail& next = trails.emplace_back(trail);
      next.holder = Holder::Of(*read);
      next.spot = {next.holder.tensor, transfer.from.view.Locate(coordinate),
                   source.spot.bit_in_element};
      if (fill.parts.size() == 1) continue;
      // Each of several transfers brings only its own elements.
      const std::vector<Expr> point = Twins(transfer.index);
      const Substitution at_point = Pair(transfer.index, point);
      next.variables = Concat(next.variables, point);
      next.is_taken = next.is_taken && Substitute(transfer.guard, at_point) &&
                      AllEqual(Substitute(transfer.coordinate, at_point), coordinate);
    }
  }

  // A tile is cleared by the zeros of an earlier load, or by filling it with what no load brought.
  // That lasts through the loads that pass the spot by.
  Expr IsCleared(Holder holder, const Spot& wanted) {
    Expr is_cleared = false;
    for (Expr is_open = true; !is_open.Is(0);) {
      const std::vector<Source> older = SourcesOf(history_, holder, wanted);
      if (older.empty()) break;
      CountTrail();
      const auto& [fill, spot, has_spot] = older.front();
      const Expr delivers = fill->Delivers(spot.element);
      Expr clears = false;
      if (fill->first().from.view.tensor->space != Space::kGlobal) {
        clears = delivers && RelaysNoLoad(*fill, spot, holder.step);
      } else if (fill->FillsEdges()) {
        clears = !delivers && IsSurelyWritten(history_, *fill, spot, holder.step);
      }
      const Expr writes = fill->FillsEdges() ? fill->first().block_exists : delivers;
      is_cleared = is_cleared || (is_open && has_spot && clears);
      is_open = Folded(is_open && !(has_spot && writes));
      holder.step = fill->first_step();
    }
    return is_cleared;
  }

  // Whether a fill from the chip puts there what the document began with, or what was cleared.
  Expr RelaysNoLoad(const TileFill& fill, const Spot& spot, size_t end_step) {
    const std::vector<Expr> coordinate = fill.TileCoordinate(spot.element);
    Expr is_clear = true;
    for (const Use* read : ReadsOf(history_, fill, end_step)) {
      const Holder holder = Holder::Of(*read);
      const Spot from{holder.tensor, read->transfer->from.view.Locate(coordinate),
                      spot.bit_in_element};
      is_clear =
          is_clear && (!IsAnyLast(SourcesOf(history_, holder, from)) || IsCleared(holder, from));
    }
    return is_clear;
  }

  void RequireLoaded(const Trail& trail, const Source& source) {
    const TileFill& load = *source.fill;
    Expr is_skipped = trail.is_taken && !load.Delivers(source.spot.element);
    if (FeedsAnMma()) is_skipped = is_skipped && load.first().block_exists;
    if (Folded(is_skipped).Is(0)) return;
    Holder before = trail.holder;
    before.step = load.first_step();
    is_skipped = is_skipped && !IsCleared(before, trail.spot);
    if (Folded(is_skipped).Is(0)) return;
    const std::vector<const Use*> zeros = load.FillsEdges()
                                              ? WritesOf(history_, load, 0, trail.holder.step)
                                              : std::vector<const Use*>{};
    // A kernel that transposes through a view exchanges its block's indices too, which a document
    // cannot say.
    const bool is_certain =
        !FeedsAnMma() && (!trail.crosses_a_view || CountPoints(history_.grid.block) == 1);
    const Tensor& global = *load.first().from.view.tensor;
    const auto describe = [stored = StoredName(), skipped = NamerOf(source.spot),
                           step = load.first_step() + 1, source = global.name,
                           shape = global.shape(), is_by_threads = load.first().by_threads(),
                           runs = load.first().block_exists](const Assignment& at) {
      return Cat(stored(at), " gets ", skipped(at), ", which step ", step, " does not load: ",
                 is_by_threads || at(runs) != 0
                     ? Cat(source, " has the shape (", Join(at(shape), ","), ')')
                     : Cat("only one tile comes from ", source));
    };
    part_.requirements.push_back(
        {.rule = is_certain ? Rule::kNotCovered : Rule::kStaleRead,
         .location = store_.to.view.tensor->location,
         .claim = WrittenBy(history_, trail.variables, is_skipped, source.spot, zeros),
         .describe = describe,
         .shown = {{"thread", read_.access.thread}},
         .severity = is_certain ? Severity::kError : Severity::kWarning,
         .after = {Rule::kNotCovered, Rule::kOutOfBounds}});
  }

  // With tiles of two widths, only the first block stores where it has loaded.
  void RequireSameTiles(const Trail& trail, const Transfer& load) {
    if (FeedsAnMma() || trail.crosses_a_view || !load.by_threads() || !store_.by_threads()) return;
    const std::vector<Expr>& block = history_.grid.block;
    Expr stays_in_place = true;
    for (size_t i = 0; i < block.size(); ++i) {
      const auto width = [i](const Transfer& transfer) {
        return i < transfer.tile_shape.size() ? transfer.tile_shape[i] : 1;
      };
      if (width(load) != width(store_)) stays_in_place = stays_in_place && Equal(block[i], 0);
    }
    if (Folded(stays_in_place).Is(1)) return;
    const auto describe = [stored = StoredName(), source = load.from.view.tensor->name,
                           loaded = load.tile_shape,
                           shape = store_.tile_shape](const Assignment& at) {
      return Cat(stored(at), " does not come from the same place in ", source,
                 ": blocks load tiles of (", Join(loaded, ","), ") and store tiles of (",
                 Join(shape, ","), ')');
    };
    part_.requirements.push_back(
        {.rule = Rule::kNotCovered,
         .location = store_.to.view.tensor->location,
         .claim = Holds{Concat(block, trail.variables), trail.is_taken, stays_in_place},
         .describe = describe,
         .after = {Rule::kNotCovered, Rule::kOutOfBounds}});
  }

  Describe StoredName() const {
    return NamerOf(Spot{store_.to.view.tensor, store_.to.view.Locate(store_.coordinate)});
  }

  const History& history_;
  const Use& read_;
  const Transfer& store_;
  Pieces pieces_;
  Part& part_;
  size_t trails_followed_ = 0;
};

}  // namespace

void RequireStoresLoaded(const History& history, std::vector<Part>& parts) {
  for (const Use& read : history.uses) {
    if (!ReadsATensor(read) || read.access.space == Space::kGlobal) continue;
    const Space destination = read.fill->tensor().space;
    if (destination == Space::kGlobal || destination == Space::kOperand)
      StoreCheck(history, read, parts[read.step()]).Run();
  }
}

}  // namespace atomcheck
