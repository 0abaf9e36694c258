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

EngineSource SourceOfEngine(const StepDecl& decl, const Delivery& delivery,
                            std::string_view instruction_key) {
  const Node& source = decl.source;
  return {.instruction = source.LocationOf(instruction_key),
          .rows = source.LocationOf("rows"),
          .from_address = source.LocationOf("from_offset"),
          .to_address = source.LocationOf("to_offset"),
          .receivers = source.LocationOf(delivery.multicast ? "multicast" : "to_cta"),
          .cta_group = source.LocationOf("cta_group"),
          .reduction = source.LocationOf("reduce")};
}

std::vector<int64_t> CtasOn(Side side, const Step& step) {
  std::vector<int64_t> ctas;
  for (const Access& access : step.accesses) {
    if (access.side() == side) ctas.push_back(access.cta);
  }
  return ctas;
}

EngineTile JoinGroup(Context& context, const View& far, const Tensor& shared,
                     const Expr& offset_bytes, Direction direction, int64_t cta) {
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
    return placed.transfer.end(GlobalSide(direction)).view.tensor == &shared;
  });
  tile.group = Cat(far.tensor->name, ' ', direction, ' ', shared.name, ' ', uses, ' ', cta, ' ',
                   StageKey(tile.near.origin));
  std::tie(tile.far, tile.near) =
      context.group_views.try_emplace(tile.group, tile.far, tile.near).first->second;
  return tile;
}

Transfer EngineTransfer(const Move& move, const EngineTile& tile, Direction direction,
                        Location location) {
  const int64_t piece_bits = std::gcd(move.run_bits, tile.near.tensor->type.bits);
  const Expr bit = Expr::Variable({"bit", {0, move.run_bits - piece_bits}, piece_bits});
  return {.location = location,
          .index = Concat(move.index, {bit}),
          .guard = move.guard,
          .reads = move.reads,
          .defined = move.defined,
          .from = {OnSide(GlobalSide(direction), tile.far, tile.near), 0, move.from_bit + bit},
          .to = {OnSide(SharedSide(direction), tile.far, tile.near), 0, move.to_bit + bit},
          .tile_shape = tile.shape,
          .mover = Mover::kEngine};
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
