#include "src/semantics/delivery.h"

#include <algorithm>

#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

constexpr int64_t kHopperGeneration = 90;

Access AccessOn(Side side, const Move& move, int64_t owner_cta, const Actor& actor) {
  const Effect writing = move.reduction ? Effect::kReduce : Effect::kWrite;
  return {.effect = side == Side::kSrc ? Effect::kRead : writing,
          .space = move.space(side),
          .cta = move.space(side) == Space::kGlobal ? 0 : owner_cta,
          .index = move.index,
          .guard = move.touches(side),
          .bit = move.bit(side),
          .run_bits = move.run_bits,
          .actor = actor};
}

}  // namespace

std::vector<int64_t> Receivers(const Delivery& delivery, int64_t unicast_cta, const Target& target,
                               const EngineSource& source, Part& part) {
  const int64_t ctas = target.cluster_ctas;
  const int64_t mask = delivery.multicast.value_or(int64_t{1} << unicast_cta);
  part.Require(Rule::kClusterRank, source.receivers, mask >> ctas == 0 && mask != 0,
               mask == 0 ? "the multicast mask names no CTA"
                         : Cat("the copy goes to CTA ", BitLength(mask) - 1,
                               ", but the cluster has ", Count(ctas, "CTA")),
               Consequence::kLaunchFailure);
  if (delivery.signals_pair_leader) {
    RequireAvailable(Feature::kSignalToPair, source.cta_group, target, part);
    part.Require(Rule::kClusterRank, source.cta_group, ctas % 2 == 0,
                 "cta_group = 2 needs a cluster with an even number of CTAs",
                 Consequence::kLaunchFailure);
  }
  std::vector<int64_t> receivers;
  for (int64_t cta = 0; cta < ctas; ++cta) {
    if (mask >> cta & 1) receivers.push_back(cta);
  }
  return receivers;
}

Meaning Deliver(const Move& move, const Delivery& delivery, const std::vector<int64_t>& receivers,
                int64_t tx_bytes, const Target& target) {
  const bool is_store = move.to == Space::kGlobal;
  Meaning meaning{.tx_bytes = is_store ? 0 : tx_bytes,
                  .evidence = EvidenceOfEngine(*target.architecture)};
  for (const int64_t receiver : receivers) {
    const Actor actor{.mover = Mover::kEngine,
                      .cta = delivery.cta,
                      .proxy = Proxy::kAsync,
                      .completion = is_store ? Completion::kBulkGroup : Completion::kMbarrier,
                      .signalled_cta = delivery.signals_pair_leader ? receiver / 2 * 2 : receiver};
    const Access read = AccessOn(Side::kSrc, move, delivery.cta, actor);
    Access write = AccessOn(Side::kDst, move, receiver, actor);
    write.tx_bytes = meaning.tx_bytes;
    Move& placed = meaning.moves.emplace_back(move);
    placed.from_bit = move.from_bit + read.cta * kCtaPitchBytes * kByteBits;
    placed.to_bit = move.to_bit + write.cta * kCtaPitchBytes * kByteBits;
    meaning.accesses.insert(meaning.accesses.end(), {read, write});
  }
  return meaning;
}

void RequireReduction(const Delivery& delivery, const TmaType& type,
                      const std::vector<Reduction>& available, Location location, Part& part) {
  if (!delivery.reduction) return;
  part.Require(Rule::kTmaMode, location, std::ranges::contains(available, *delivery.reduction),
               Cat("this copy cannot reduce ", type.name, " with ", *delivery.reduction,
                   available.empty() ? "" : "; it has " + Join(available, ", ")),
               Consequence::kIllegalInstruction);
}

Evidence EvidenceOfEngine(const Architecture& architecture) {
  return architecture.generation <= kHopperGeneration ? Evidence::kHardware : Evidence::kManual;
}

}  // namespace atomcheck
