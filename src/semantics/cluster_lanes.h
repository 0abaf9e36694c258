// Lanes that reach the shared memory of any CTA of their cluster, as they do through mapa.
#pragma once

#include "src/semantics/meaning.h"

namespace atomcheck {

// The rank of the CTA whose shared memory `thread` reaches. CTA 0 runs the lanes.
Expr CtaReached(const LaneIssue& issue, const Expr& thread);

// `meaning` has one move, as if it stayed within CTA 0. It gets one for each CTA that is reached
// instead, each with its read, its write and the bytes that the CTA's mbarrier counts.
void SpreadOverCluster(const LaneIssue& issue, const Target& target, const LaneSource& source,
                       Meaning& meaning, Part& part);

}  // namespace atomcheck
