#include "tests/order/campaign/ledger.h"

#include <algorithm>

#include "tests/order/campaign/cluster.h"

namespace atomcheck::campaign {
namespace {

struct Held {
  Value value;
  std::optional<Element> writer;
  size_t version = 0;
  size_t replaced_version = 0;         // The last that a plain write made.
  const Tensor* skipped_in = nullptr;  // A load into this tensor has passed it by since.
  bool is_cleared = false;
};

struct Meant {
  Value value;
  size_t step = 0;
  size_t version = 0;  // Of the cell.
  bool is_skipped = false;
  bool is_read = false;
};

// The steps that write one tile between them.
struct Fill {
  Tile source;
  size_t first_step = 0, last_step = 0;
  std::set<Element> owed;
  std::set<Element> excused;  // Beyond the source's edge, and not yet written either.
  bool is_clipped = false;    // By a global destination's edge, beyond which boxes may yet be due.
};

// One element on its way.
struct Piece {
  Element from, to;
  Touch write;
};

// What one move does in one block.
struct Pass {
  Tile from, to;
  std::vector<Piece> pieces;
};

// Where the elements came from that a step reads of one tensor.
struct Provenance {
  bool own = false, untouched = false, other_name = false, bare = false;
  bool left_over_of_another = false;  // Which overlaps this tensor only in part.
};

Harm HarmOfLosing(const Element& element) {
  return element.cell.space == Space::kRegisters ? Harm::kRegisterTaken : Harm::kClobbered;
}

bool Spans(const Tensor& outer, const Tensor& inner) {
  return (outer.FirstBit() <= inner.FirstBit() && inner.EndBit() <= outer.EndBit()).Is(1);
}

Value ThroughView(Value value) {
  value.has_crossed_view = true;
  return value;
}

// A tile is cleared by filling it with data that does not come from global memory. A step that
// names no tensor fills none, so it can only leave it so.
bool IsClearedAfter(const Held& held, const Element& to, const Value& value) {
  return !value.has_been_loaded && value.kind != Value::Kind::kNeverLoaded &&
         (to.tensor || held.is_cleared);
}

// What a load leaves where it does not reach.
Value LeftOver(const Held& held) {
  return held.is_cleared ? held.value : Value{Value::Kind::kNeverLoaded};
}

class Ledger {
 public:
  Ledger(const Document& document, const Program& program, const Settings& settings,
         Observed& observed)
      : document_(document),
        program_(program),
        tiles_(document, program, settings),
        observed_(observed),
        provenances_(program.steps.size()) {}

  Touches Run() {
    std::vector<CompiledMove> moves = CompiledMove::AllOf(program_);
    for (step_ = 0; step_ < program_.steps.size(); ++step_) {
      std::vector<Pass> passes;
      for (CompiledMove& move : moves) {
        if (&move.step() == &step()) ReadEverywhere(move, passes);
      }
      for (const Pass& pass : passes) Write(pass);
    }
    Finish();
    return std::move(touches_);
  }

 private:
  const Step& step() const { return program_.steps[step_]; }
  bool IsTiledCopy(size_t step) const {
    return std::holds_alternative<CopyStep>(document_.steps[step].action);
  }
  void Note(Harm harm, size_t step, bool is_harmless = false) {
    observed_.faults.insert({harm, step, is_harmless});
  }
  Held& HeldAt(const Cell& cell) {
    return held_.try_emplace(cell, Held{.value = {.origin = cell}}).first->second;
  }

  // A block that has no part in the step gets an empty pass over the same tile.
  void ReadEverywhere(CompiledMove& move, std::vector<Pass>& passes) {
    const size_t first = passes.size();
    for (int64_t block = 0; block < Product(program_.Grid()); ++block) {
      Pass pass;
      move.ForEachRun(block, [&](const MovedRun& run) {
        if (pass.pieces.empty()) pass = {tiles_.Of(run, Side::kSrc), tiles_.Of(run, Side::kDst)};
        for (int64_t bit = -run.to_bit & (kCellBits - 1); bit < run.move.run_bits; bit += kCellBits)
          pass.pieces.push_back(Take(pass, run, bit));
      });
      if (const Delivery* delivery = DeliveryOf(step());
          delivery && block == 0 && pass.pieces.empty()) {
        // A store of a box that lies wholly beyond the edge still says which tile it means.
        const MovedRun none{step_, block, move.move(), false, true, delivery->cta * kCtaPitchBits};
        pass = {tiles_.Of(none, Side::kSrc), tiles_.Of(none, Side::kDst)};
      } else if (pass.pieces.empty()) {
        if (passes.size() == first || move.move().to == Space::kGlobal) continue;
        pass.to = passes[first].to;
        pass.to.block = block;
      }
      passes.push_back(std::move(pass));
    }
  }

  Piece Take(const Pass& pass, const MovedRun& run, int64_t bit) {
    const auto touch = [&](int64_t thread, Effect effect) {
      const int64_t part = DeliveryOf(step()) ? &run.move - step().moves.data() : thread;
      return Touch{step_, run.block, part, effect, run.move.reduction};
    };
    Piece piece{.to = tiles_.ElementAt(pass.to, Cell::At(run.move.to, run.block, run.to_bit + bit)),
                .write = touch(run.writer, run.move.reduction ? Effect::kReduce : Effect::kWrite)};
    if (!run.reads) {
      piece.write.value = {Value::Kind::kZero};
      return piece;
    }
    piece.from =
        tiles_.ElementAt(pass.from, Cell::At(run.move.from, run.block, run.from_bit + bit));
    touches_[piece.from.cell].push_back(touch(run.reader, Effect::kRead));
    piece.write.value = Read(piece.from);
    if (run.move.from == Space::kGlobal) {
      piece.write.value.loaded_at.reset();
      piece.write.value.has_crossed_view = false;
      piece.write.value.has_been_loaded = true;
      if (piece.from.tensor && !DeliveryOf(step()))
        piece.write.value.loaded_at = piece.from.coordinate;
    }
    piece.write.source = piece.from.cell;
    return piece;
  }

  Value Read(const Element& element) {
    const Held& held = HeldAt(element.cell);
    // A bare address promises nothing, so the report takes what lies there for granted.
    if (!element.tensor)
      return held.value.kind == Value::Kind::kNeverLoaded ? Value{.origin = element.cell}
                                                          : ThroughView(held.value);
    CheckNotOwed(element);
    Provenance& provenance = provenances_[step_];
    const auto meant = meant_.find(element);
    if (meant == meant_.end()) {
      // Another stage, or a tensor that is no view of the loaded one, may have data of its own
      // where the load does not reach.
      const bool is_skipped = held.skipped_in && held.skipped_in != element.tensor &&
                              Spans(*element.tensor, *held.skipped_in);
      (is_skipped            ? provenance.other_name
       : !held.writer        ? provenance.untouched
       : held.writer->tensor ? provenance.other_name
                             : provenance.bare) = true;
      // Whatever such a tensor has put there is not this one's data, loaded or not.
      if (!is_skipped && held.value.kind == Value::Kind::kNeverLoaded && held.writer->tensor &&
          !Spans(*element.tensor, *held.writer->tensor)) {
        provenance.left_over_of_another = true;
        return {.origin = element.cell};
      }
      return ThroughView(is_skipped ? LeftOver(held) : held.value);
    }
    provenance.own = meant->second.is_read = true;
    if (!meant->second.is_skipped) {
      CheckIntact(element, meant->second, step_);
      return held.value;
    }
    if (held.writer && held.writer != element) {
      Note(HarmOfLosing(element), step_, true);
      // A tensor is not cleared by clearing another that merely overlaps it.
      Note(Harm::kNeverLoaded, step_, true);
    }
    return LeftOver(held);
  }

  // A view of the whole tile reads too early, while a tensor that only overlaps it is stale.
  void CheckNotOwedToAnother(const Cell& cell) {
    for (const auto& [tile, fill] : fills_) {
      if (!std::ranges::contains(fill.owed, cell, &Element::cell)) continue;
      Note(Harm::kUnfilled, step_, true);
      Note(Harm::kOlderData, step_, true);
    }
  }

  void CheckNotOwed(const Element& element) {
    const auto owes = [&](const auto& entry) { return entry.second.owed.contains(element); };
    if (std::ranges::none_of(fills_, owes)) return CheckNotOwedToAnother(element.cell);
    const bool has_own_data = element.cell.space == Space::kGlobal || meant_.contains(element);
    const bool has_data = has_own_data || HeldAt(element.cell).writer;
    if (has_data) Note(Harm::kOlderData, step_);
    if (!has_own_data) Note(Harm::kUnfilled, step_, has_data);
  }

  void CheckStored(const Element& to, const Value& value) {
    if (value.kind == Value::Kind::kNeverLoaded) {
      const bool may_be_meant = value.has_crossed_view && Product(program_.Grid()) > 1;
      Note(may_be_meant ? Harm::kNeverLoadedInView : Harm::kNeverLoaded, step_);
    }
    const bool is_traced = value.loaded_at && !value.has_crossed_view && to.tensor;
    if (is_traced && !DeliveryOf(step()) && value.loaded_at != to.coordinate)
      Note(Harm::kMisplaced, step_);
  }

  void CheckIntact(const Element& element, const Meant& meant, size_t step) {
    const Held& held = HeldAt(element.cell);
    if (held.writer == element) return;
    const bool is_only_added_to = held.replaced_version <= meant.version;
    Note(HarmOfLosing(element), step, held.value == meant.value || is_only_added_to);
  }

  void Write(const Pass& pass) {
    if (pass.to.tensor && pass.from.tensor) JoinFill(pass);
    if (pass.to.tensor && pass.to.tensor->space != Space::kGlobal &&
        (pass.pieces.empty() || IsTiledCopy(step_))) {
      for (const Element& element : tiles_.ElementsOf(pass.to, pass.from)) Skip(element);
    }
    for (const Piece& piece : pass.pieces) Put(piece);
  }

  // A block that runs no step of a fill misses the whole tile.
  void Skip(const Element& element) {
    meant_[element].is_skipped = true;
    HeldAt(element.cell).skipped_in = element.tensor;
  }

  void Put(const Piece& piece) {
    const Element& to = piece.to;
    Value value = piece.write.value;
    if (to.cell.space == Space::kGlobal) CheckStored(to, value);
    Held& held = HeldAt(to.cell);
    const bool reduces = piece.write.effect == Effect::kReduce;
    const bool is_cleared = !reduces && IsClearedAfter(held, to, value);
    if (reduces) {
      if (meant_.contains(to)) CheckIntact(to, meant_[to], step_);
      value = {Value::Kind::kReduced, to.cell, held.version};
    }
    held = {value, to, held.version + 1, reduces ? held.replaced_version : held.version + 1};
    held.is_cleared = is_cleared;
    touches_[to.cell].push_back(piece.write);
    if (!to.tensor) return;
    meant_[to] = {value, step_, held.version};
    const bool may_be_own =
        value.kind == Value::Kind::kInitial && value.origin.space == to.cell.space;
    is_written_back_[to.tensor] |= may_be_own;
  }

  // Whether a step since the fill began has written its source: the tile, or else any of the
  // tensor.
  bool IsRewritten(const Fill& fill, bool in_its_tile) const {
    return std::ranges::any_of(fills_, [&](const auto& entry) {
      const auto& [tile, other] = entry;
      const bool is_its_tile =
          tile.tensor->space == Space::kGlobal ||
          (tile.cta == fill.source.cta && (tile.stage == fill.source.stage ||
                                           std::min(tile.stage, fill.source.stage) == kAllStages));
      return tile.tensor == fill.source.tensor && other.last_step > fill.first_step &&
             (is_its_tile || !in_its_tile);
    });
  }

  bool Continues(const Fill& fill, const Pass& pass) {
    const auto manner = [&](size_t step) { return std::pair(IsTiledCopy(step), IsBox(step)); };
    if (fill.source != pass.from || IsTiledCopy(step_) || manner(fill.last_step) != manner(step_))
      return false;
    // A box that lies wholly beyond the edge may be the rest of a tile that needs nothing more.
    const bool brings_data = std::ranges::any_of(
        pass.pieces, [](const Piece& piece) { return piece.from.tensor != nullptr; });
    if (fill.owed.empty() && brings_data && IsRewritten(fill, true)) return false;
    // A step that goes over its ground again may as well have begun the next tile.
    const auto is_owed = [&](const Piece& piece) { return fill.owed.contains(piece.to); };
    const bool is_all_new = !pass.pieces.empty() && std::ranges::all_of(pass.pieces, is_owed);
    if (IsRewritten(fill, false) && !is_all_new) Note(Harm::kUnfilled, step_, true);
    return true;
  }

  Fill NewFill(const Pass& pass) {
    Fill fill{pass.from, step_};
    if (IsTiledCopy(step_)) return fill;
    for (const Element& element : tiles_.ElementsOf(pass.to, pass.from)) {
      if (pass.to.tensor->space == Space::kGlobal || pass.from.Has(element.coordinate)) {
        fill.owed.insert(element);
      } else {
        Skip(element);
        fill.excused.insert(element);
      }
    }
    if (pass.to.tensor->space == Space::kGlobal)
      fill.is_clipped = fill.owed.size() < tiles_.ElementsOf(pass.from, pass.to).size();
    return fill;
  }

  template <typename Test>
  void EndFills(Test is_ended) {
    std::erase_if(fills_, [&](const auto& entry) {
      const auto& [tile, fill] = entry;
      if (!is_ended(tile, fill)) return false;
      if (!fill.owed.empty()) Note(Harm::kUnfilled, fill.last_step);
      return true;
    });
  }

  bool IsBox(size_t step) const { return DeliveryOf(program_.steps[step]) != nullptr; }

  // A copy of all stages overlaps each. Threads fill a global tensor as a whole, so they overlap
  // every box in it.
  void EndOverlappedFills(const Pass& pass) {
    EndFills([&](Tile tile, const Fill& fill) {
      if (tile.tensor->space == Space::kGlobal)
        return tile.tensor == pass.to.tensor && IsBox(fill.last_step) != IsBox(step_);
      tile.stage = kAllStages;
      return tile == pass.to;
    });
  }

  // A store that lies wholly beyond the edge moves nothing. Beside other stores to its tensor it
  // may be one of theirs, end them, or begin a tile.
  bool IsStrayStore(const Pass& pass) const {
    return pass.to.tensor->space == Space::kGlobal && pass.pieces.empty() &&
           !fills_.contains(pass.to) && std::ranges::any_of(fills_, [&](const auto& entry) {
             const auto& [tile, fill] = entry;
             return tile.tensor == pass.to.tensor &&
                    (IsBox(fill.last_step) ? fill.source == pass.from : !fill.owed.empty());
           });
  }

  // Boxes that leave one tile for one tensor are taken as one fill until that is complete, since a
  // box that goes elsewhere cannot be told from one with a wrong coordinate.
  bool InterruptsAStore(const Pass& pass) const {
    return pass.to.tensor->space == Space::kGlobal && IsBox(step_) &&
           std::ranges::any_of(fills_, [&](const auto& entry) {
             const auto& [tile, fill] = entry;
             return tile.tensor == pass.to.tensor && tile != pass.to && fill.source == pass.from &&
                    IsBox(fill.last_step) && (fill.is_clipped || !fill.owed.empty());
           });
  }

  void JoinFill(const Pass& pass) {
    if (IsStrayStore(pass)) return Note(Harm::kUnfilled, step_, true);
    if (InterruptsAStore(pass)) Note(Harm::kUnfilled, step_, true);
    EndOverlappedFills(pass);
    const auto [entry, is_first] = fills_.try_emplace(pass.to);
    Fill& fill = entry->second;
    if (is_first || !Continues(fill, pass)) {
      if (!fill.owed.empty()) Note(Harm::kUnfilled, fill.last_step);
      // Where boxes have not reached all of a tile, the next from that tensor is taken as one of
      // them, and any other fill as breaking in on them.
      const bool is_from_that_tensor = IsBox(step_) && fill.source.tensor == pass.from.tensor;
      if (!fill.excused.empty() && (is_from_that_tensor || IsBox(fill.last_step)))
        Note(Harm::kUnfilled, step_, true);
      fill = NewFill(pass);
    }
    fill.last_step = step_;
    for (const Piece& piece : pass.pieces) {
      fill.owed.erase(piece.to);
      fill.excused.erase(piece.to);
    }
  }

  void Finish() {
    EndFills([](const Tile&, const Fill&) { return true; });
    for (const auto& [element, meant] : meant_) {
      if (element.cell.space == Space::kGlobal && !meant.is_read)
        CheckIntact(element, meant, meant.step);
    }
    for (size_t step = 0; step < provenances_.size(); ++step) NoteForeignRead(step);
  }

  void NoteForeignRead(size_t step) {
    if (program_.steps[step].from.empty() && !program_.steps[step].moves.empty())
      observed_.foreign_reads.push_back({step, Cat("step ", step + 1)});
    const Provenance& found = provenances_[step];
    if (!found.untouched && !found.other_name && !found.bare) return;
    const Tensor& tensor = *program_.FindTensor(program_.steps[step].from);
    const bool is_on_chip = tensor.space != Space::kGlobal;
    // Where another name has written the rest, that is older data, for which a warning will do.
    if (found.own && is_on_chip) Note(Harm::kUnfilled, step, !found.untouched);
    const bool is_overlapped_in_part =
        (found.other_name && found.untouched) || found.left_over_of_another;
    const bool is_filled_otherwise = is_on_chip && found.untouched &&
                                     is_written_back_.contains(&tensor) &&
                                     !is_written_back_[&tensor];
    const Notice notice = found.bare || is_overlapped_in_part || is_filled_otherwise
                              ? Notice::kWarning
                          : found.other_name ? Notice::kTakenAsView
                                             : Notice::kTakenAsFilled;
    observed_.foreign_reads.push_back({step, tensor.name, notice});
  }

  const Document& document_;
  const Program& program_;
  Tiles tiles_;
  Observed& observed_;
  size_t step_ = 0;
  std::map<Cell, Held> held_;
  std::map<Element, Meant> meant_;
  std::map<Tile, Fill> fills_;  // The latest of each tile.
  std::vector<Provenance> provenances_;
  std::map<const Tensor*, bool> is_written_back_;  // Of each tensor that is written.
  Touches touches_;
};

}  // namespace

Touches RunInOrder(const Document& document, const Program& program, const Settings& settings,
                   Observed& observed) {
  return Ledger(document, program, settings, observed).Run();
}

}  // namespace atomcheck::campaign
