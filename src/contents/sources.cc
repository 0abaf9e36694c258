#include "src/contents/sources.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "src/expr/fold.h"

namespace atomcheck {
namespace {

int64_t FinestPieceBits(const History& history) {
  int64_t bits = 0;
  for (const Use& use : history.uses) {
    if (use.label) bits = std::gcd(bits, use.label->piece_bits());
  }
  return bits;
}

// The addresses from a tensor's first to its last, where they are numbers.
struct Span {
  Int first_bit = 0, end_bit = 0;

  bool Has(const Span& inner) const {
    return first_bit <= inner.first_bit && inner.end_bit <= end_bit;
  }
  bool Meets(const Span& other) const {
    return first_bit < other.end_bit && other.first_bit < end_bit;
  }
  bool operator==(const Span&) const = default;
};

std::optional<Span> SpanOf(const Tensor& tensor) {
  if (!tensor.in_memory() || !tensor.layout.Concrete()) return std::nullopt;
  const std::optional<Int> first_bit = tensor.FirstBit().constant();
  const std::optional<Int> end_bit = tensor.EndBit().constant();
  return first_bit && end_bit ? std::optional(Span{*first_bit, *end_bit}) : std::nullopt;
}

// Whether some write before `step`, and not through `tensor`, may have reached its bytes.
bool IsWrittenByOthers(const History& history, const Region& region, const Tensor& tensor,
                       size_t step) {
  const std::optional<Span> span = SpanOf(tensor);
  return std::ranges::any_of(history.uses, [&](const Use& use) {
    if (use.step() >= step || !use.access.writes() || use.region != region || use.IsOf(tensor))
      return false;
    const Bounds& reach = use.access.bit.bounds();
    const std::optional<Span> other = use.label ? SpanOf(*use.label->tensor) : std::nullopt;
    return !span || span->Meets(other.value_or(Span{reach.low, reach.high + use.access.run_bits}));
  });
}

// A tensor that was read before anything had reached its bytes has data of its own.
bool WasReadAsInput(const History& history, const Holder& holder) {
  const auto first = std::ranges::find_if(history.uses, [&](const Use& use) {
    return use.IsOf(*holder.tensor) && use.region == holder.region;
  });
  return first != history.uses.end() && !first->access.writes() &&
         !IsWrittenByOthers(history, holder.region, *holder.tensor, first->step());
}

// The same bits, as `other` names them, and whether it has an element there.
std::pair<Spot, Expr> SeenIn(const Spot& spot, const Tensor& other) {
  if (HaveOneGeometry(*spot.tensor, other))
    return {{&other, spot.element, spot.bit_in_element}, true};
  const Expr address_bits = spot.tensor->BitAddress(spot.element) + spot.bit_in_element;
  const std::vector<Expr> element = other.CoordinateAt(address_bits);
  const Expr bit = address_bits - other.BitAddress(element);
  return {{&other, element, bit}, IsBelow(bit, other.type.bits)};
}

std::vector<const Use*> UsesOf(const History& history, const TileFill& fill, Side side,
                               size_t first_step, size_t end_step) {
  std::vector<const Use*> uses;
  for (const Use& use : history.uses) {
    if (use.fill == &fill && use.access.side() == side && use.label && use.step() >= first_step &&
        use.step() < end_step)
      uses.push_back(&use);
  }
  return uses;
}

}  // namespace

Pieces PiecesOf(const History& history, const Use& use) {
  const Label& label = *use.label;
  const int64_t piece_bits = FinestPieceBits(history);
  const Expr bit =
      Expr::Variable({"bit_in_piece", {0, label.piece_bits() - piece_bits}, piece_bits});
  const Expr finer = label.piece_bits() == piece_bits ? 0 : bit;
  return {.variables = Concat(use.variables(), {bit}),
          .guard = use.access.guard && use.transfer->touches(use.access.side()),
          .address_bits = use.access.bit + label.bit + finer,
          .piece_bits = piece_bits,
          .spot = {label.tensor, label.element, label.bit_in_element + finer}};
}

bool IsSeenThrough(const History& history, const Holder& holder, const TileFill& fill) {
  const Tensor& written = fill.tensor();
  if (&written == holder.tensor) return false;
  const std::optional<Span> view = SpanOf(*holder.tensor);
  const std::optional<Span> span = SpanOf(written);
  const bool has_same_bytes = HaveOneGeometry(written, *holder.tensor) || (view && view == span);
  // Tensors may lie side by side under one view, but not on each other.
  const auto is_one_of_several = [&] {
    return view && span && view->Has(*span) &&
           !IsWrittenByOthers(history, holder.region, written, fill.first_step());
  };
  return (has_same_bytes || is_one_of_several()) && !WasReadAsInput(history, holder);
}

std::vector<Source> SourcesOf(const History& history, const Holder& holder, const Spot& spot) {
  std::vector<Source> sources;
  Expr is_open = true;
  for (const Use& use : history.uses | std::views::reverse) {
    const bool starts_fill = use.label && use.access.writes() && use.transfer == &use.fill->first();
    if (!starts_fill || use.step() >= holder.step || use.region != holder.region) continue;
    if (!use.IsOf(*holder.tensor) && !IsSeenThrough(history, holder, *use.fill)) continue;
    const auto [seen, exists] = SeenIn(spot, use.fill->tensor());
    const Expr has = Folded(exists && use.fill->InTile(seen.element));
    if (has.Is(0)) continue;
    sources.push_back({use.fill, seen, is_open && has});
    is_open = is_open && !has;
    if (is_open.Is(0)) break;
  }
  return sources;
}

Expr IsAnyLast(const std::vector<Source>& sources) {
  Expr any = false;
  for (const Source& source : sources) any = any || source.is_last;
  return any;
}

Expr AreOneCopy(const TileFill& one, const TileFill& other) {
  const auto kind = [](const TileFill& fill) {
    const Contribution& first = fill.parts.front().contribution;
    return std::tuple(first.manner, first.from.tensor, first.to.tensor, first.from_cta,
                      first.to_cta);
  };
  const auto origins = [](const TileFill& fill) {
    return Concat(fill.first().from.view.origin, fill.first().to.view.origin);
  };
  if (kind(one) != kind(other) || one.first().has_stand_in || other.first().has_stand_in)
    return false;
  return AllEqual(origins(one), origins(other));
}

std::vector<const Use*> WritesOf(const History& history, const TileFill& fill, size_t first_step,
                                 size_t end_step) {
  return UsesOf(history, fill, Side::kDst, first_step, end_step);
}

std::vector<const Use*> ReadsOf(const History& history, const TileFill& fill, size_t end_step) {
  return UsesOf(history, fill, Side::kSrc, 0, end_step);
}

Claim WrittenBy(const History& history, const std::vector<Expr>& variables, const Expr& premise,
                const Spot& spot, const std::vector<const Use*>& writes) {
  if (writes.empty()) return Holds{Concat(history.grid.block, variables), premise, false};
  const int64_t piece_bits = FinestPieceBits(history);
  const auto place = [&](const Spot& at) {
    return Concat(at.element, {at.bit_in_element / piece_bits});
  };
  Covers claim{history.grid.block, variables, premise, place(spot)};
  for (const Use* write : writes) {
    const Pieces pieces = PiecesOf(history, *write);
    claim.images.push_back({pieces.variables, pieces.guard, place(pieces.spot)});
  }
  return claim;
}

Expr IsSurelyWritten(const History& history, const TileFill& fill, const Spot& spot, size_t step) {
  const Claim so_far = WrittenBy(history, {}, true, spot, WritesOf(history, fill, 0, step));
  Expr is_written = false;
  if (const auto* covers = std::get_if<Covers>(&so_far)) {
    for (const Image& image : covers->images)
      is_written = is_written || image.Reaches(covers->target);
  }
  return is_written;
}

Expr IsStillOwed(const History& history, const TileFill& fill, const Spot& spot, size_t step) {
  return fill.last_step() < step ? Expr(false) : !IsSurelyWritten(history, fill, spot, step);
}

Describe NamerOf(const Spot& spot) {
  return [name = spot.tensor->name, element = spot.element](const Assignment& at) {
    return ElementName(name, at(element));
  };
}

}  // namespace atomcheck
