// What tensor and bulk copies have in common: clusters, byte counts and reductions.
#pragma once

#include "src/semantics/meaning.h"

namespace atomcheck {

// The CTAs whose shared memory a copy writes, checked against the cluster. For a store, its issuer.
std::vector<int64_t> Receivers(const Delivery& delivery, int64_t unicast_cta, const Target& target,
                               const EngineSource& source, Part& part);

// `move` is within one CTA. It is made for each receiver, who then counts `tx_bytes`.
Meaning Deliver(const Move& move, const Delivery& delivery, const std::vector<int64_t>& receivers,
                int64_t tx_bytes, const Target& target);

// `tma-mode`, unless the reduction is among those that the type has.
void RequireReduction(const Delivery& delivery, const TmaType& type,
                      const std::vector<Reduction>& available, Location location, Part& part);

// The copy engine's recordings are Hopper's. For later GPUs there is only the manual.
Evidence EvidenceOfEngine(const Architecture& architecture);

}  // namespace atomcheck
