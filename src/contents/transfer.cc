#include "src/contents/transfer.h"

#include <numeric>

#include "src/contents/broadcast.h"
#include "src/expr/digits.h"
#include "src/expr/syntax.h"
#include "src/ir/injectivity.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

// The program's tensors may move, so a description keeps copies.
struct Kept {
  explicit Kept(const Transfer& source)
      : transfer(source), from(*source.from.view.tensor), to(*source.to.view.tensor) {
    transfer.from.view.tensor = &from;
    transfer.to.view.tensor = &to;
  }
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;

  Transfer transfer;
  Tensor from, to;
};

template <typename Function>
Describe Describing(const Transfer& transfer, const Function& function) {
  return [kept = std::make_shared<const Kept>(transfer), function](const Assignment& at) {
    return function(kept->transfer, at);
  };
}

std::string Named(const View& view, const std::vector<Expr>& coordinate, const Assignment& at) {
  std::vector<Expr> located = view.Locate(coordinate);
  for (size_t i = 0; i < coordinate.size(); ++i) {
    if (view.modes[i] == View::kNoMode && at(coordinate[i]) != 0) located.push_back(coordinate[i]);
  }
  return ElementName(view.tensor->name, at(located));
}

std::string WhoMoves(const Transfer& transfer, const End& end, const Assignment& at) {
  return transfer.by_threads() ? Cat("thread ", at(end.thread)) : "the transfer";
}

std::string ShapeText(const Tensor& tensor, const Assignment& at) {
  return Cat('(', Join(at(tensor.shape()), ","), ')');
}

std::string OffsetText(const Tensor& tensor, const Expr& address_bits, const Assignment& at) {
  if (tensor.space == Space::kTensorMemory)
    return TmemPlaceText(at(address_bits - tensor.base_bytes * kByteBits));
  return Cat("byte ", FloorDiv<Int>(at(address_bits), kByteBits) - at(tensor.base_bytes));
}

// What the tensor really keeps at this end.
std::string Occupant(const End& end, const Assignment& at) {
  const Tensor& tensor = *end.view.tensor;
  if (!tensor.in_memory()) {
    const Expr slot = end.bit / tensor.type.bits;
    return Cat("value ", at(slot), " of thread ", at(end.thread), ", which is ",
               ElementName(tensor.name, at(tensor.CoordinateOfSlot(end.thread, slot))));
  }
  const std::string place = Cat(OffsetText(tensor, end.bit, at), " of ", tensor.name);
  if (!tensor.layout.Concrete()) return place;
  const std::vector<Expr> coordinate = tensor.CoordinateAt(end.bit);
  const Int bit = at(end.bit - tensor.BitAddress(coordinate));
  if (bit < 0 || bit >= tensor.type.bits) return place + ", which holds no element";
  return Cat(place, ", which is ", bit == 0 ? "" : Cat("bit ", bit, " of "),
             ElementName(tensor.name, at(coordinate)));
}

std::string DescribeWrongElement(const Transfer& t, const Assignment& at) {
  if (at(t.defined) == 0) return Cat(Occupant(t.to, at), ", gets an undefined value");
  if (at(t.reads) == 0) {
    return Cat(Occupant(t.to, at), ", is filled instead of getting ",
               Named(t.from.view, t.coordinate, at));
  }
  if (at(t.Matches(t.from)) == 0) {
    return Cat(Occupant(t.to, at), ", gets ", Occupant(t.from, at));
  }
  const Tensor& to = *t.to.view.tensor;
  std::string text = Cat(Named(t.from.view, t.coordinate, at), " lands on ", Occupant(t.to, at));
  if (!to.in_memory() || at(t.to.view.Contains(t.coordinate)) == 0) return text;
  return Cat(text, "; ", Named(t.to.view, t.coordinate, at), " is at ",
             OffsetText(to, t.to.view.BitAddress(t.coordinate), at));
}

std::vector<Expr> TileVariables(const Transfer& transfer) {
  return CoordinateVariables({transfer.tile_shape.begin(), transfer.tile_shape.end()});
}

std::vector<std::pair<std::string, Expr>> ShownVariables(const std::vector<Expr>& variables) {
  std::vector<std::pair<std::string, Expr>> shown;
  shown.reserve(variables.size());
  for (const Expr& variable : variables) shown.emplace_back(variable.variable().name, variable);
  return shown;
}

// The elements that the step owes: those of the tile that both tensors have, and all of a
// destination that is no smaller than its source.
Expr IsOwed(const Transfer& transfer, const std::vector<Expr>& coordinate) {
  const View& from = transfer.from.view;
  const View& to = transfer.to.view;
  const bool clipped = from.tensor->space == Space::kGlobal && to.tensor->space != Space::kGlobal;
  return transfer.block_exists && (clipped ? from.Contains(coordinate) : Expr(true)) &&
         to.Contains(coordinate);
}

void RequireSlotsFilled(const std::vector<Transfer>& transfers, Part& part) {
  const Transfer& first = transfers.front();
  const Tensor& to = *first.to.view.tensor;
  const Expr thread = Expr::Index("thread", to.tiling.threads());
  const Expr slot = Expr::Index("value", to.slots());
  const std::vector<Expr> coordinate = to.CoordinateOfSlot(thread, slot);
  Covers claim{first.block, {thread, slot}, IsOwed(first, coordinate), {thread, slot}};
  for (const Transfer& t : transfers) {
    claim.images.push_back({t.index, t.guard, {t.to.thread, t.to.bit / to.type.bits}});
  }
  part.requirements.push_back({.rule = Rule::kNotCovered,
                               .location = transfers.back().location,
                               .claim = claim,
                               .describe =
                                   [=, name = to.name](const Assignment& at) {
                                     return Cat("thread ", at(thread), " never receives its value ",
                                                at(slot), ", which is ",
                                                ElementName(name, at(coordinate)));
                                   },
                               .shown = ShownVariables({thread, slot}),
                               .after = {Rule::kNotCovered}});
}

}  // namespace

View View::Leading(const Tensor& tensor, size_t tile_rank) {
  const size_t rank = tensor.shape().size();
  View view{&tensor, std::vector<Expr>(rank), {}, std::vector<int64_t>(tile_rank, 1)};
  for (size_t i = 0; i < tile_rank; ++i)
    view.modes.push_back(i < rank ? static_cast<int>(i) : kNoMode);
  return view;
}

std::vector<Expr> View::Locate(const std::vector<Expr>& tile_coordinate) const {
  std::vector<Expr> coordinate = origin;
  for (size_t i = 0; i < modes.size(); ++i) {
    if (modes[i] != kNoMode)
      coordinate[modes[i]] = origin[modes[i]] + tile_coordinate.at(i) * step[i];
  }
  return coordinate;
}

Expr View::Contains(const std::vector<Expr>& tile_coordinate) const {
  Expr inside = AllBelow(Locate(tile_coordinate), tensor->shape());
  for (size_t i = 0; i < modes.size(); ++i) {
    if (modes[i] == kNoMode) inside = inside && Equal(tile_coordinate[i], 0);
  }
  return inside;
}

Expr View::BitAddress(const std::vector<Expr>& tile_coordinate) const {
  return tensor->BitAddress(Locate(tile_coordinate));
}

Expr Transfer::Matches(const End& end) const {
  const Tensor& tensor = *end.view.tensor;
  if (tensor.in_memory()) return Equal(end.bit, end.view.BitAddress(coordinate) + bit_in_element);
  return AllEqual(tensor.CoordinateOfSlot(end.thread, end.bit / tensor.type.bits),
                  end.view.Locate(coordinate)) &&
         Equal(end.bit % tensor.type.bits, bit_in_element);
}

bool RequireSameWidth(const Tensor& one, const Tensor& other, Location location, Part& part,
                      std::source_location site) {
  return part.Require(Rule::kAtomShape, location, one.type.bits == other.type.bits,
                      Cat("a copy does not convert, but ", one.name, " is ", one.type.name, " and ",
                          other.name, " is ", other.type.name),
                      Consequence::kRefusal, site);
}

void RequireCoordinatesInside(const Transfer& transfer, Part& part) {
  for (const Side side : kSides) {
    const End& end = transfer.end(side);
    const Tensor& tensor = *end.view.tensor;
    // Registers may be padded beyond the tensor's shape; only their number is limited.
    const Expr inside = tensor.in_memory() ? end.view.Contains(transfer.coordinate)
                                           : AllBelow({end.thread, end.bit / tensor.type.bits},
                                                      {tensor.tiling.threads(), tensor.slots()});
    const auto describe = [side](const Transfer& t, const Assignment& at) {
      const End& end = t.end(side);
      const Tensor& tensor = *end.view.tensor;
      const std::string action = Cat(WhoMoves(t, end, at), ' ', VerbOf(side), ' ');
      if (tensor.in_memory()) {
        return Cat(action, Named(end.view, t.coordinate, at), ", outside the shape ",
                   ShapeText(tensor, at));
      }
      return Cat(action, "its value ", at(end.bit) / tensor.type.bits, " of ", tensor.name,
                 ", which has ", Count(tensor.tiling.threads(), "thread"), " of ",
                 Count(tensor.slots(), "value"));
    };
    part.requirements.push_back(
        {.rule = Rule::kOutOfBounds,
         .location = transfer.location,
         .claim = Holds{transfer.variables(), transfer.touches(side), inside},
         .describe = Describing(transfer, describe),
         .shown = transfer.shown,
         .consequence = tensor.in_memory() ? Consequence::kWrongResult : Consequence::kRefusal,
         .after = {Rule::kOutOfBounds}});
  }
}

void RequireAddressesInside(const Transfer& transfer, Side side, Part& part) {
  const End& end = transfer.end(side);
  const Tensor& tensor = *end.view.tensor;
  if (!tensor.in_memory()) return;
  const auto describe = [side](const Transfer& t, const Assignment& at) {
    const End& end = t.end(side);
    const Tensor& tensor = *end.view.tensor;
    return Cat(WhoMoves(t, end, at), ' ', VerbOf(side), ' ', OffsetText(tensor, end.bit, at),
               " of ", tensor.name, ", which ends before ",
               OffsetText(tensor, tensor.EndBit() + (kByteBits - 1), at));
  };
  part.requirements.push_back(
      {.rule = Rule::kOutOfBounds,
       .location = transfer.location,
       .claim = Holds{transfer.variables(), transfer.touches(side),
                      end.bit >= tensor.FirstBit() && end.bit < tensor.EndBit()},
       .describe = Describing(transfer, describe),
       .shown = transfer.shown,
       // An element of the tensor lies within it.
       .lemmas = {{transfer.variables(), transfer.touches(side),
                   end.view.Contains(transfer.coordinate) && transfer.Matches(end)}},
       .after = {Rule::kOutOfBounds}});
}

void RequireRightElements(const Transfer& t, Part& part) {
  // Threads are told where they leave a tensor by a rule of their own.
  const Expr placed = t.by_threads() ? Expr(true) : t.to.view.Contains(t.coordinate);
  const Expr has_source = t.from.view.Contains(t.coordinate);
  const Expr sourced = t.by_threads() ? Expr(true) : has_source;
  const Expr right = t.defined && placed && t.Matches(t.to) &&
                     Select(t.reads, sourced && t.Matches(t.from), !has_source);
  const Expr in_bounds =
      t.by_threads() ? t.to.view.Contains(t.coordinate) && (!t.reads || has_source) : Expr(true);
  part.requirements.push_back({.rule = Rule::kWrongElement,
                               .location = t.location,
                               .claim = Holds{t.variables(), t.guard && in_bounds, right},
                               .describe = Describing(t, DescribeWrongElement),
                               .shown = t.shown,
                               .after = {Rule::kNotContiguous}});
  std::vector<Rule>& after = part.requirements.back().after;
  if (!t.by_threads()) after.push_back(Rule::kOutOfBounds);
  // A start within a byte moves other elements than the layout names, which `misaligned` has said.
  if (t.from.view.tensor->type.bits % kByteBits != 0) after.push_back(Rule::kMisaligned);
}

void RequireSingleWriter(const Transfer& t, Part& part) {
  const Tensor& to = *t.to.view.tensor;
  if (!to.in_memory()) return;
  // Each block has shared memory of its own. What leaves a global tensor is `out-of-bounds` alone.
  const bool is_global = to.space == Space::kGlobal;
  // The repeats of a broadcast bring one value, so only writers of the same repeat can race.
  const Broadcast broadcast = t.shares_bytes ? Broadcast() : Broadcast({&t, 1});
  Distinct claim{
      .common = is_global ? std::vector<Expr>{} : t.block,
      .point = is_global ? t.variables() : t.index,
      .guard = is_global ? t.guard && t.to.view.Contains(t.coordinate) : t.guard,
      .key = t.to.bit / kByteBits * broadcast.repeats() + broadcast.RepeatAt(t.coordinate),
      .owner = Concat({t.to.thread}, is_global ? t.block : std::vector<Expr>{})};
  claim.other = Twins(claim.point);
  const auto describe = [claim](const Transfer& t, const Assignment& at) {
    const auto writer = [&](const std::vector<Int>& owner) {
      const std::vector<Int> block(owner.begin() + 1, owner.end());
      const bool first_block = std::ranges::all_of(block, [](Int b) { return b == 0; });
      return Cat("thread ", owner[0], first_block ? "" : Cat(" of block (", Join(block, ","), ')'));
    };
    const Tensor& to = *t.to.view.tensor;
    return Cat(writer(at(claim.owner)), " and ",
               writer(at(Substitute(claim.owner, Pair(claim.point, claim.other)))), " both write ",
               OffsetText(to, t.to.bit, at), " of ", to.name,
               at(t.to.bit) == at(claim.AtOther(t.to.bit))
                   ? ""
                   : ": a store of less than a byte writes the whole byte back");
  };
  // Every piece lands on its element, an element has one writer, and elements do not overlap.
  const std::vector<Expr> tile(t.tile_shape.begin(), t.tile_shape.end());
  const std::vector<Expr> inverse = GuessInverse(t.index, t.coordinate, t.coordinate);
  std::vector<Holds> lemmas = InjectivityLemmas(to.layout);
  lemmas.push_back({t.variables(), claim.guard,
                    t.Matches(t.to) && t.to.view.Contains(t.coordinate) &&
                        AllBelow(t.coordinate, tile) &&
                        Equal(Substitute(t.to.thread, Pair(t.index, inverse)), t.to.thread)});
  auto shown = t.shown;
  shown.emplace_back("other_thread", claim.AtOther(t.to.thread));
  part.requirements.push_back({.rule = Rule::kWriteRace,
                               .location = t.location,
                               .claim = claim,
                               .describe = Describing(t, describe),
                               .shown = shown,
                               .lemmas = t.shares_bytes ? std::vector<Holds>{} : lemmas,
                               .after = {Rule::kNotContiguous}});
}

void RequireSeparateElements(const Transfer& t, Part& part) {
  const View& to = t.to.view;
  if (!to.tensor->in_memory()) return;
  const std::vector<Expr> coordinate = TileVariables(t);
  const bool is_global = to.tensor->space == Space::kGlobal;
  // Elements that share their source may share their destination too, and so may those that are
  // filled for want of one.
  const View& from = t.from.view;
  const bool may_fill = !t.reads.Is(1);
  std::vector<Expr> owner =
      from.tensor->in_memory() ? std::vector{from.BitAddress(coordinate)} : to.Locate(coordinate);
  if (may_fill) {
    const Expr has_source = from.Contains(coordinate);
    for (Expr& entry : owner) entry = Select(has_source, entry, 0);
    owner.push_back(has_source);
  }
  Distinct claim{
      .common = is_global ? std::vector<Expr>{} : t.block,
      .point = Concat(is_global ? t.block : std::vector<Expr>{}, coordinate),
      .guard = may_fill ? t.block_exists && to.Contains(coordinate) : IsOwed(t, coordinate),
      .key = to.BitAddress(coordinate),
      .owner = owner};
  claim.other = Twins(claim.point);
  const auto describe = [claim, coordinate](const Transfer& t, const Assignment& at) {
    const std::vector<Expr> first = t.to.view.Locate(coordinate);
    const Tensor& to = *t.to.view.tensor;
    return Cat(ElementName(to.name, at(first)), " and ",
               ElementName(to.name, at(Substitute(first, Pair(claim.point, claim.other)))),
               " both lie at ", OffsetText(to, claim.key, at), ", so one overwrites the other");
  };
  part.requirements.push_back({.rule = t.by_threads() ? Rule::kWrongElement : Rule::kWriteRace,
                               .location = to.tensor->location,
                               .claim = claim,
                               .describe = Describing(t, describe),
                               .shown = ShownVariables(coordinate),
                               .lemmas = InjectivityLemmas(to.tensor->layout),
                               .after = {Rule::kWriteRace, Rule::kWrongElement}});
}

void RequireCovered(const std::vector<Transfer>& transfers, Part& part) {
  const Transfer& first = transfers.front();
  const Tensor& to = *first.to.view.tensor;
  // A destination on the chip may be larger than what the step walks.
  std::vector<Expr> shape(first.tile_shape.begin(), first.tile_shape.end());
  for (size_t i = 0; i < shape.size() && to.space != Space::kGlobal; ++i) {
    if (first.to.view.modes[i] != View::kNoMode) shape[i] = to.shape()[first.to.view.modes[i]];
  }
  const std::vector<Expr> coordinate = CoordinateVariables(shape);
  // Where a piece is less than an element, every piece must arrive.
  const int64_t value_bits = std::min(to.type.bits, first.from.view.tensor->type.bits);
  int64_t piece_bits = value_bits;
  for (const Transfer& t : transfers) {
    piece_bits = std::gcd(piece_bits, Narrow(t.index.back().variable().step));
  }
  const Expr piece = Expr::Index("piece", CeilDiv(value_bits, piece_bits));
  const std::vector<Expr> target = Concat(coordinate, {piece});
  // Any repeat of a broadcast stands for all.
  const Broadcast broadcast(transfers);
  Covers claim{first.block, target,
               IsOwed(first, coordinate) && Equal(broadcast.RepeatAt(coordinate), 0), target};
  for (const Transfer& t : transfers) {
    claim.images.push_back(
        {t.index, t.guard,
         Concat(broadcast.FirstRepeat(t.coordinate), {t.bit_in_element / piece_bits})});
  }
  const auto describe = [coordinate](const Transfer& t, const Assignment& at) {
    return Cat(t.by_threads() ? "no thread copies " : "no transfer copies ",
               Named(t.from.view, coordinate, at), " to ", Named(t.to.view, coordinate, at));
  };
  part.requirements.push_back({.rule = Rule::kNotCovered,
                               .location = transfers.back().location,
                               .claim = claim,
                               .describe = Describing(first, describe),
                               .shown = ShownVariables(coordinate)});
  if (!to.in_memory()) RequireSlotsFilled(transfers, part);
}

}  // namespace atomcheck
