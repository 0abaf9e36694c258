// A tensor's own data must last from its fill to its reads.
#include <algorithm>
#include <ranges>

#include "src/contents/sources.h"
#include "src/expr/fold.h"
#include "src/ir/injectivity.h"

namespace atomcheck {
namespace {

constexpr size_t kEnd = SIZE_MAX;

// Whether the fill leaves something in the element.
Expr Writes(const TileFill& fill, const std::vector<Expr>& element) {
  if (fill.IsOfWholeTensor() && fill.tensor().in_memory()) return true;
  return Folded(fill.FillsEdges() ? fill.InTile(element) && fill.first().block_exists
                                  : fill.Delivers(element));
}

// A fill that repeats an earlier one at some values of the symbols need not cover its tile there.
bool MayLeanOnEarlier(const History& history, const TileFill& fill) {
  return fill.parts.front().contribution.manner != Manner::kWhole &&
         std::ranges::any_of(history.fills, [&](const TileFill& other) {
           return other.first_step() < fill.first_step() && !Folded(AreOneCopy(other, fill)).Is(0);
         });
}

// The pieces of a use are needed in `needed_step`, which may be the end of the program.
class Need {
 public:
  Need(const History& history, const Use& use, size_t needed_step)
      : history_(history),
        use_(use),
        tensor_(*use.label->tensor),
        pieces_(PiecesOf(history, use)),
        needed_step_(needed_step) {
    for (const Use& write : history.uses) {
      if (write.access.writes() && write.IsOf(tensor_) && write.region == use.region &&
          write.step() < needed_step && write.transfer == &write.fill->first()) {
        fills_.emplace_back(write.fill,
                            Writes(*write.fill, pieces_.spot.element) &&
                                !IsStillOwed(history, *write.fill, pieces_.spot, needed_step));
      }
    }
  }

  void RequireKept(std::vector<Part>& parts) const {
    if (fills_.empty()) return;
    for (const Use& write : history_.uses | std::views::reverse) {
      if (!MayClobber(write)) continue;
      // Data that a later fill renews is not the data that is needed.
      const Expr is_at_stake = IsFilledBefore(write.step()) && !IsRenewedAfter(write.step());
      if (!is_at_stake.Is(0)) RequireSpared(write, is_at_stake, parts[write.step()]);
      CheckEffort(parts[write.step()], write.location);
    }
  }

 private:
  bool MayClobber(const Use& write) const {
    if (!write.access.writes() || write.region != use_.region || write.step() >= needed_step_)
      return false;
    const bool adds_to_output = use_.access.writes() && write.access.effect == Effect::kReduce;
    if (adds_to_output) return false;
    // Register tensors lie apart, so only a step that names none can reach one's registers.
    if (!tensor_.in_memory()) return !write.fill;
    if (write.IsOf(tensor_)) return !IsPlainlyInjective(tensor_.layout);
    return write.named != &tensor_;
  }

  Expr IsFilledBefore(size_t step) const {
    Expr is_filled = false;
    for (const auto& [fill, writes] : fills_) {
      if (fill->first_step() < step) is_filled = is_filled || writes;
    }
    return is_filled;
  }

  Expr IsRenewedAfter(size_t step) const {
    Expr is_renewed = false;
    for (const auto& [fill, writes] : fills_) {
      if (fill->first_step() <= step) continue;
      is_renewed = is_renewed ||
                   (MayLeanOnEarlier(history_, *fill)
                        ? writes && IsSurelyWritten(history_, *fill, pieces_.spot, needed_step_)
                        : writes);
    }
    return is_renewed;
  }

  // What fills that had begun by `step` write afterwards. What is stored in global memory is the
  // program's result, so the reads that take it up before the end are among them too.
  std::vector<const Use*> ExcusesAt(size_t step) const {
    std::vector<const Use*> rest;
    for (const Use& read : history_.uses) {
      if (needed_step_ == kEnd && ReadsATensor(read) && read.IsOf(tensor_) &&
          read.step() > use_.step())
        rest.push_back(&read);
    }
    for (const auto& [fill, writes] : fills_) {
      if (fill->first_step() <= step)
        std::ranges::copy(WritesOf(history_, *fill, step + 1, needed_step_),
                          std::back_inserter(rest));
    }
    return rest;
  }

  void RequireSpared(const Use& write, const Expr& is_at_stake, Part& part) const {
    const bool is_own = write.IsOf(tensor_);
    const Access other = write.Twin().access;
    // Within its own tile a fill is held to its elements, so it can harm only the other stages.
    const Expr is_foreign = is_own ? !write.fill->InTile(pieces_.spot.element) : Expr(true);
    const Expr is_lost = pieces_.guard && is_at_stake && is_foreign && other.guard &&
                         Overlaps(other, pieces_.address_bits, pieces_.piece_bits);
    if (Folded(is_lost).Is(0)) return;
    const bool is_certain = tensor_.in_memory();
    const std::string writer =
        write.label
            ? Cat("writing ", is_own ? "another stage of " : "", write.label->tensor->name)
            : Cat("step ", write.step() + 1,
                  is_certain ? "" : ", which names no tensor and takes the first registers,");
    const std::string reader = needed_step_ == kEnd ? "" : Cat(" in step ", needed_step_ + 1);
    part.requirements.push_back(
        {.rule = is_certain ? Rule::kWriteRace : Rule::kStaleRead,
         .location = write.label ? write.label->tensor->location : write.location,
         .claim = WrittenBy(history_, Concat(pieces_.variables, other.index), is_lost, pieces_.spot,
                            ExcusesAt(write.step())),
         .describe =
             [=, name = NamerOf(pieces_.spot)](const Assignment& at) {
               return Cat(writer, " overwrites ", name(at), ", which is still needed", reader);
             },
         .shown = {{"thread", other.thread}},
         .severity = is_certain ? Severity::kError : Severity::kWarning,
         .lemmas =
             is_own && write.label->is_proved ? InjectivityLemmas(tensor_.layout) : LieApart(write),
         .after = {Rule::kWriteRace, Rule::kOutOfBounds, Rule::kNotContiguous}});
  }

  std::vector<Holds> LieApart(const Use& write) const {
    if (!write.label || !write.label->is_proved) return {};
    const Tensor& other = *write.label->tensor;
    return {{.conclusion =
                 other.EndBit() <= tensor_.FirstBit() || tensor_.EndBit() <= other.FirstBit()}};
  }

  const History& history_;
  const Use& use_;
  const Tensor& tensor_;
  Pieces pieces_;
  size_t needed_step_;
  std::vector<std::pair<const TileFill*, Expr>>
      fills_;  // The tensor's, and whether each writes the piece.
};

bool IsResult(const Use& use) {
  return use.label && use.access.writes() && use.access.space == Space::kGlobal;
}

}  // namespace

void RequireNoClobbering(const History& history, std::vector<Part>& parts) {
  for (const Use& use : history.uses) {
    const bool adds_to_a_tensor = use.label && use.access.effect == Effect::kReduce;
    if (ReadsATensor(use) || adds_to_a_tensor) Need(history, use, use.step()).RequireKept(parts);
    if (IsResult(use)) Need(history, use, kEnd).RequireKept(parts);
  }
}

}  // namespace atomcheck
