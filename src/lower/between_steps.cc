// What no step can check alone.
#include <algorithm>

#include "src/lower/context.h"

namespace atomcheck {
namespace {

// Steps with nothing between them are compared in pairs, which must not grow without end.
void CheckEffort(const Step& step, const Part& part) {
  constexpr size_t kMostRequirements = 400;
  if (part.requirements.size() <= kMostRequirements) return;
  throw InputError("too many earlier steps touch the same memory with no barrier or wait between",
                   step.location);
}

// A transfer with the block variables of another, where both are about the same block.
Transfer InBlockOf(Transfer transfer, const std::vector<Expr>& block) {
  Substitution same;
  for (size_t i = 0; i < std::min(block.size(), transfer.block.size()); ++i) {
    same.emplace_back(transfer.block[i], block[i]);
  }
  transfer.guard = Substitute(transfer.guard, same);
  return transfer;
}

void RequireGroupsCovered(const Context& context, std::vector<Part>& step_parts) {
  std::map<std::string, std::pair<size_t, std::vector<Transfer>>> groups;
  for (const PlacedTransfer& placed : context.transfers) {
    auto& [last_step, transfers] = groups[placed.group];
    last_step = placed.step;
    transfers.push_back(transfers.empty() ? placed.transfer
                                          : InBlockOf(placed.transfer, transfers[0].block));
  }
  for (const auto& [key, group] : groups) RequireCovered(group.second, step_parts[group.first]);
}

// Whether something between the two steps makes the first finish before the second starts.
bool AreOrdered(const Program& program, const PlacedTransfer& first, size_t second_step) {
  const bool needs_wait =
      !first.transfer.by_threads() && first.transfer.to.view.tensor->space == Space::kShared;
  for (size_t i = first.step + 1; i < second_step; ++i) {
    const Issue& issue = program.steps[i].issue;
    if (needs_wait ? std::holds_alternative<WaitIssue>(issue)
                   : std::holds_alternative<BarrierIssue>(issue)) {
      return true;
    }
  }
  return false;
}

struct Use {
  const PlacedTransfer& placed;
  bool writes;
  const End& end() const { return writes ? placed.transfer.to : placed.transfer.from; }
};

// `missing-barrier`: two steps touch one element from different threads, and one of them writes it.
void RequireOrdered(const Context& context, const Use& first, const Use& second, Part& part) {
  const Tensor& tensor = *first.end().view.tensor;
  const Transfer& a = first.placed.transfer;
  const Transfer& b = second.placed.transfer;
  const bool is_global = tensor.space == Space::kGlobal;
  const bool ordered = AreOrdered(context.program, first.placed, second.placed.step);
  if (!is_global && (ordered || first.placed.cta != second.placed.cta)) return;
  const bool both_engines = !a.by_threads() && !b.by_threads();
  if (both_engines && (is_global || !first.writes || second.writes)) return;

  Expr same_block = true;
  for (size_t i = 0; i < std::max(a.block.size(), b.block.size()); ++i) {
    if (!is_global && i >= std::min(a.block.size(), b.block.size())) break;
    same_block = same_block &&
                 Equal(i < a.block.size() ? a.block[i] : 0, i < b.block.size() ? b.block[i] : 0);
  }
  const std::vector<Expr> element = first.end().view.Locate(a.coordinate);
  const auto happens = [](const Use& access) {
    const Transfer& t = access.placed.transfer;
    return t.guard && (access.writes ? Expr(true) : t.reads);
  };
  const Expr meet = happens(first) && happens(second) && (is_global ? Expr(true) : same_block) &&
                    AllEqual(element, second.end().view.Locate(b.coordinate));
  const Expr one = first.end().thread;
  const Expr other = second.end().thread;
  const bool awaits_bytes = !a.by_threads() && first.writes && !is_global;
  const auto require = [&](const Expr& safe, Severity severity, std::string remedy) {
    const auto describe = [=, name = tensor.name, step = first.placed.step + 1,
                           wrote = first.writes, writes = second.writes,
                           by_threads = a.by_threads(),
                           remedy = std::move(remedy)](const Assignment& at) {
      return Cat(
          "thread ", at(other), writes ? " writes " : " reads ", ElementName(name, at(element)),
          ", which ", by_threads ? Cat("thread ", at(one)) : "the transfer",
          wrote ? " writes" : " reads", " in step ", step,
          at(same_block) == 0 ? " from another block, and no barrier orders blocks" : remedy);
    };
    part.requirements.push_back({.rule = Rule::kMissingBarrier,
                                 .location = b.location,
                                 .claim = Holds{Concat(b.variables(), a.variables()), meet, safe},
                                 .describe = describe,
                                 .shown = {{"thread", other}, {"other_thread", one}},
                                 .severity = severity,
                                 .after = {Rule::kMissingBarrier}});
  };
  if (awaits_bytes) return require(false, Severity::kError, ", with no expect_tx between");
  const int64_t warp_lanes = context.program.architecture->warp_lanes;
  require(same_block && (ordered || Equal(one / warp_lanes, other / warp_lanes)), Severity::kError,
          ", with no barrier between");
  if (!ordered) {
    require(Equal(one, other), Severity::kWarning,
            "; within a warp that needs __syncwarp() or a barrier");
  }
}

void RequireBarriers(const Context& context, std::vector<Part>& step_parts) {
  for (const PlacedTransfer& later : context.transfers) {
    for (const PlacedTransfer& earlier : context.transfers) {
      if (earlier.step >= later.step) break;
      // Two writes of one group store the same element in the same place.
      for (const auto& [wrote, writes] : {std::pair{true, false}, {false, true}, {true, true}}) {
        const Use first{earlier, wrote};
        const Use second{later, writes};
        const Tensor* tensor = first.end().view.tensor;
        if (tensor != second.end().view.tensor || !tensor->in_memory()) continue;
        if (wrote && writes && earlier.group == later.group) continue;
        RequireOrdered(context, first, second, step_parts[later.step]);
        CheckEffort(context.program.steps[later.step], step_parts[later.step]);
      }
    }
  }
}

// How much of a global tensor reaches the blocks' copies of an on-chip tensor.
struct Supply {
  std::string source;
  std::vector<Expr> extents;
  std::vector<int64_t> tile_shape;
};

// `not-covered`: a store must not write out tiles that no block loaded.
void RequireSupplied(const Supply& supply, const Transfer& store, Part& part) {
  const Tensor& to = *store.to.view.tensor;
  const std::vector<Expr> shape = to.shape();
  std::vector<Expr> supplied = supply.extents;
  supplied.resize(shape.size(), 1);
  Expr enough = true;
  for (size_t i = 0; i < shape.size(); ++i) {
    const auto width = [i](const std::vector<int64_t>& tile) {
      return i < tile.size() ? tile[i] : 1;
    };
    if (width(supply.tile_shape) != width(store.tile_shape)) {
      supplied[i] = Min(supplied[i], std::min(width(supply.tile_shape), width(store.tile_shape)));
    }
    enough = enough && shape[i] <= supplied[i];
  }
  part.requirements.push_back(
      {.rule = Rule::kNotCovered,
       .location = to.location,
       .claim = Holds{.conclusion = enough},
       .describe =
           [=, name = to.name, source = supply.source](const Assignment& at) {
             return Cat(name, " has the shape (", Join(at(shape), ","), "), but only (",
                        Join(at(supplied), ","), ") of it comes from ", source);
           },
       .after = {Rule::kNotCovered, Rule::kOutOfBounds}});
}

void RequireChainsSupplied(const Context& context, std::vector<Part>& step_parts) {
  std::map<const Tensor*, Supply> supplies;
  for (const PlacedTransfer& placed : context.transfers) {
    const Transfer& t = placed.transfer;
    const Tensor* from = t.from.view.tensor;
    const Tensor* to = t.to.view.tensor;
    const auto supply = supplies.find(from);
    if (to->space == Space::kGlobal) {
      if (supply != supplies.end() && t.by_threads())
        RequireSupplied(supply->second, t, step_parts[placed.step]);
    } else if (from->space == Space::kGlobal) {
      const std::vector<Expr> one_tile(t.tile_shape.begin(), t.tile_shape.end());
      std::vector<Expr> extents = t.by_threads() ? from->shape() : one_tile;
      // Zero fill supplies whole tiles.
      for (size_t i = 0; i < std::min(extents.size(), one_tile.size()) && !t.reads.Is(1); ++i) {
        extents[i] = (extents[i] + one_tile[i] - 1) / one_tile[i] * one_tile[i];
      }
      supplies[to] = {from->name, extents, t.tile_shape};
    } else if (supply != supplies.end()) {
      supplies[to] = Supply(supply->second);
    }
  }
}

// Whether the tensor holds something at `step` that the program still needs.
bool IsLive(const Context& context, const Tensor& tensor, size_t step) {
  bool filled = false;
  for (const PlacedTransfer& placed : context.transfers) {
    const bool reads = placed.transfer.from.view.tensor == &tensor;
    const bool writes = placed.transfer.to.view.tensor == &tensor;
    if (reads && (placed.step == step || (filled && placed.step > step))) return true;
    if (writes && placed.step > step) return false;
    filled |= writes && placed.step < step;
  }
  return filled && tensor.space == Space::kGlobal;
}

// `write-race`: tensors at fixed addresses may overlap, but not while both are in use.
void RequireNoClobbering(const Context& context, std::vector<Part>& step_parts) {
  const auto is_fixed = [&](const Tensor& tensor) {
    return std::ranges::any_of(context.document.tensors, [&](const TensorDecl& decl) {
      return decl.name == tensor.name && decl.address_bytes;
    });
  };
  for (const PlacedTransfer& placed : context.transfers) {
    const Transfer& t = placed.transfer;
    const Tensor& written = *t.to.view.tensor;
    for (const Tensor& other : context.program.tensors) {
      if (&other == &written || other.space != written.space || !is_fixed(other) ||
          !is_fixed(written) || !IsLive(context, other, placed.step)) {
        continue;
      }
      const std::vector<Expr> element = CoordinateVariables(other.shape());
      const Expr apart =
          other.EndBit() <= written.FirstBit() || written.EndBit() <= other.FirstBit();
      const Expr distance = t.to.bit - other.BitAddress(element);
      step_parts[placed.step].requirements.push_back(
          {.rule = Rule::kWriteRace,
           .location = written.location,
           .claim =
               Holds{Concat(t.variables(), element), t.guard && AllBelow(element, other.shape()),
                     distance <= -t.index.back().variable().step || distance >= other.type.bits},
           .describe =
               [=, name = other.name, writer = written.name](const Assignment& at) {
                 return Cat("writing ", writer, " overwrites ", ElementName(name, at(element)),
                            ", which is still needed");
               },
           .shown = t.shown,
           .lemmas = {{.conclusion = apart}},
           .after = {Rule::kOutOfBounds, Rule::kNotContiguous}});
    }
  }
}

// `write-race`: loads to bare addresses that are in flight together must not overlap.
void RequireLoadsApart(const Program& program, std::vector<Part>& step_parts) {
  std::vector<std::pair<size_t, const Move*>> in_flight;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (std::holds_alternative<WaitIssue>(step.issue)) in_flight.clear();
    if (step.tx_bytes == 0 || !step.to.empty()) continue;
    for (const Move& move : step.moves) {
      for (const auto& [earlier, other] : in_flight) {
        const Bounds& a = move.to_bit.bounds();
        const Bounds& b = other->to_bit.bounds();
        const bool may_meet = a.low < b.high + other->run_bits && b.low < a.high + move.run_bits;
        if (earlier == i || !may_meet || (move.reduction && other->reduction)) continue;
        step_parts[i].requirements.push_back(
            {.rule = Rule::kWriteRace,
             .location = step.location,
             .claim = Holds{Concat(move.index, other->index), true,
                            move.to_bit >= other->to_bit + other->run_bits ||
                                other->to_bit >= move.to_bit + move.run_bits},
             .describe =
                 [bit = Max(move.to_bit, other->to_bit), earlier](const Assignment& at) {
                   return Cat("this load and that of step ", earlier + 1,
                              " both write shared byte ", at(bit) / kByteBits);
                 },
             .shown = {{"address", Max(move.to_bit, other->to_bit) / kByteBits}},
             .after = {Rule::kWriteRace}});
      }
      in_flight.emplace_back(i, &move);
    }
    CheckEffort(step, step_parts[i]);
  }
}

}  // namespace

void RequireBetweenSteps(const Context& context, std::vector<Part>& step_parts) {
  RequireGroupsCovered(context, step_parts);
  RequireChainsSupplied(context, step_parts);
  RequireBarriers(context, step_parts);
  RequireNoClobbering(context, step_parts);
  RequireLoadsApart(context.program, step_parts);
}

}  // namespace atomcheck
