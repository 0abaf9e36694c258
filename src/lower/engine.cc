#include "src/lower/engine.h"

#include <algorithm>
#include <numeric>

#include "src/catalogue/tables.h"
#include "src/layout/preimage.h"
#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostTxBytes = (1 << 20) - 1;

// Tells stages apart by their value at both ends of the symbols' ranges.
std::string StageKey(const std::vector<Expr>& stage) {
  Assignment highest;
  for (const Expr& symbol : VariablesIn(stage)) highest.Set(symbol, symbol.bounds().high);
  return Cat(Join(Assignment()(stage), ","), '/', Join(highest(stage), ","));
}

}  // namespace

void ValueRequirement::AddTo(Part& part) const {
  part.requirements.push_back(
      {.rule = rule,
       .location = location,
       .claim = Holds{.conclusion = holds},
       .describe = [*this](const Assignment& at) { return Cat(before, at(value), after); },
       .shown = {{"value", value}},
       .consequence = consequence});
}

std::vector<int64_t> Receivers(const Context& context, const StepDecl& decl,
                               const Delivery& delivery, int64_t unicast_cta, Part& part) {
  const int64_t ctas = context.program.cluster_ctas;
  const int64_t mask = delivery.multicast.value_or(int64_t{1} << unicast_cta);
  const Location location = decl.source.LocationOf(delivery.multicast ? "multicast" : "to_cta");
  part.Require(Rule::kClusterRank, location, mask >> ctas == 0 && mask != 0,
               mask == 0 ? "the multicast mask names no CTA"
                         : Cat("the copy goes to CTA ", BitLength(mask) - 1,
                               ", but the cluster has ", Count(ctas, "CTA")),
               Consequence::kLaunchFailure);
  if (delivery.signals_pair_leader) {
    RequireArchitecture("cta_group = 2",
                        {&FindArchitecture("sm_100a"), &FindArchitecture("sm_103a")},
                        decl.source.LocationOf("cta_group"), context.program, part);
    part.Require(Rule::kClusterRank, decl.source.LocationOf("cta_group"), ctas % 2 == 0,
                 "cta_group = 2 needs a cluster with an even number of CTAs",
                 Consequence::kLaunchFailure);
  }
  std::vector<int64_t> receivers;
  for (int64_t cta = 0; cta < ctas; ++cta) {
    if (mask >> cta & 1) receivers.push_back(cta);
  }
  return receivers;
}

void Deliver(Context& context, const Move& move, const Delivery& delivery,
             const std::vector<int64_t>& receivers, int64_t tx_bytes, Step& step) {
  constexpr int64_t kPitchBits = kCtaPitchBytes * kByteBits;
  Move issued = move;
  if (move.from == Space::kShared) issued.from_bit = move.from_bit + delivery.cta * kPitchBits;
  if (move.to == Space::kGlobal) return step.moves.push_back(issued);
  step.tx_bytes = tx_bytes;
  for (const int64_t cta : receivers) {
    step.moves.emplace_back(issued).to_bit = move.to_bit + cta * kPitchBits;
    context.pending_tx_bytes[delivery.signals_pair_leader ? cta / 2 * 2 : cta] += tx_bytes;
  }
}

void RequireReduction(const StepDecl& decl, const Delivery& delivery, const TmaType& type,
                      const std::vector<Reduction>& available, Part& part) {
  if (!delivery.reduction) return;
  part.Require(Rule::kTmaMode, decl.source.LocationOf("reduce"),
               std::ranges::contains(available, *delivery.reduction),
               Cat("this copy cannot reduce ", type.name, " with ", *delivery.reduction,
                   available.empty() ? "" : "; it has " + Join(available, ", ")),
               Consequence::kIllegalInstruction);
}

EngineTile JoinGroup(Context& context, const View& far, const Tensor& shared,
                     const Expr& offset_bytes, bool fills_shared, int64_t cta) {
  const size_t rank = far.modes.size();
  const Layout layout = shared.ConcreteLayout();
  EngineTile tile{far, View::Leading(shared, rank), layout.mode_sizes()};
  const std::vector<Expr> start =
      Unflatten(Preimage(layout, offset_bytes * kByteBits / shared.type.pitch_bits), tile.shape);
  std::copy(start.begin() + std::ssize(far.modes), start.end(),
            tile.near.origin.begin() + std::ssize(far.modes));
  tile.shape.resize(rank);
  // Once the tile has been used, the next transfer starts it afresh.
  const auto uses = std::ranges::count_if(context.transfers, [&](const PlacedTransfer& placed) {
    return (fills_shared ? placed.transfer.from : placed.transfer.to).view.tensor == &shared;
  });
  tile.group = Cat(far.tensor->name, fills_shared ? " to " : " from ", shared.name, ' ', uses, ' ',
                   cta, ' ', StageKey(tile.near.origin));
  std::tie(tile.far, tile.near) =
      context.group_views.try_emplace(tile.group, tile.far, tile.near).first->second;
  return tile;
}

Transfer EngineTransfer(const Move& move, const EngineTile& tile, bool fills_shared,
                        Location location) {
  const int64_t piece_bits = std::gcd(move.run_bits, tile.near.tensor->type.bits);
  const Expr bit = Expr::Variable({"bit", {0, move.run_bits - piece_bits}, piece_bits});
  return {.location = location,
          .index = Concat(move.index, {bit}),
          .guard = move.guard,
          .reads = move.reads,
          .defined = move.defined,
          .from = {fills_shared ? tile.far : tile.near, 0, move.from_bit + bit},
          .to = {fills_shared ? tile.near : tile.far, 0, move.to_bit + bit},
          .tile_shape = tile.shape,
          .by_threads = false};
}

void LowerStep(Context& context, const StepDecl& decl, const WaitStep& wait, Step& step,
               Part& part) {
  std::map<int64_t, int64_t>& pending = context.pending_tx_bytes;
  WaitIssue issue{wait.expected_bytes};
  if (wait.cta) {
    issue.ctas = {*wait.cta};
  } else {
    for (const auto& [cta, bytes] : pending) issue.ctas.push_back(cta);
    if (pending.empty()) issue.ctas = {0};
  }
  const Location location = decl.source.LocationOf("expect_tx");
  const Expr& expected = wait.expected_bytes;
  RequireArchitecture("expect_tx", ArchitecturesFrom(DefaultArchitecture()), location,
                      context.program, part);
  ValueRequirement{
      Rule::kExpectTx,      location, IsBelow(expected, kMostTxBytes + 1),
      "expect_tx is ",      expected, Cat(", but an mbarrier counts from 0 to ", kMostTxBytes),
      Consequence::kRefusal}
      .AddTo(part);
  for (const int64_t cta : issue.ctas) {
    const int64_t arriving = pending[cta];
    const std::string arrive = Cat(" bytes, but ", arriving, " arrive",
                                   context.program.cluster_ctas > 1 ? Cat(" at CTA ", cta) : "");
    ValueRequirement{Rule::kExpectTx,       location, expected <= arriving,
                     "the barrier awaits ", expected, arrive + ", so the wait never ends",
                     Consequence::kHang}
        .AddTo(part);
    ValueRequirement{Rule::kExpectTx,
                     location,
                     expected >= arriving,
                     "the barrier awaits ",
                     expected,
                     arrive + ", so the wait may end before the data is there, or never",
                     Consequence::kWrongResult}
        .AddTo(part);
    step.tx_bytes = std::max(step.tx_bytes, arriving);
    pending.erase(cta);
  }
  step.title = "expect_tx";
  step.issue = issue;
}

}  // namespace atomcheck
