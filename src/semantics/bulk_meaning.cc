// The meaning of cp.async.bulk: one run of bytes, with no clipping and no swizzle.
#include "src/semantics/delivery.h"
#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

Expr IsByteKept(int64_t mask, const Expr& byte) {
  Expr is_kept = false;
  for (int64_t i = 0; i < kChunkBytes; ++i) {
    if (mask >> i & 1) is_kept = is_kept || Equal(byte % kChunkBytes, i);
  }
  return is_kept;
}

}  // namespace

Move MoveWithinCta(const BulkIssue& issue) {
  const bool moves_chunks = issue.size_bytes % kChunkBytes == 0 && !issue.byte_mask;
  const int64_t run_bits = issue.type ? issue.type->bits : moves_chunks ? kChunkBits : kByteBits;
  const Expr run = Expr::Index("run", CeilDiv(issue.size_bytes * kByteBits, run_bits));
  return {.index = {run},
          .guard = issue.byte_mask ? IsByteKept(*issue.byte_mask, run) : true,
          .from = issue.from,
          .to = issue.to,
          .from_bit = issue.from_bytes * kByteBits + run * run_bits,
          .to_bit = issue.to_bytes * kByteBits + run * run_bits,
          .run_bits = run_bits,
          .reduction = issue.delivery.reduction,
          .format = issue.type ? issue.type->format : NumberFormat::kUnsigned};
}

Meaning MeaningOf(const BulkIssue& issue, const Target& target, const EngineSource& source,
                  Part& part) {
  RequireAvailable(issue.delivery.reduction ? Feature::kBulkReduction : Feature::kBulkCopy,
                   source.instruction, target, part);
  if (issue.byte_mask) RequireAvailable(Feature::kByteMask, source.instruction, target, part);
  part.Require(Rule::kBulkSize, source.instruction, issue.size_bytes % kChunkBytes == 0,
               Cat("a bulk copy moves a multiple of 16 bytes, not ", issue.size_bytes));
  for (const Side side : kSides) {
    const Expr& address = OnSide(side, issue.from_bytes, issue.to_bytes);
    ValueRequirement{Rule::kMisaligned,
                     OnSide(side, source.from_address, source.to_address),
                     IsMultiple(address, kChunkBytes),
                     Cat("the copy goes ", KeyOf(side), " address "),
                     address,
                     ", which is not a multiple of 16",
                     Consequence::kMisalignedAddress}
        .AddTo(part);
  }
  if (issue.type) {
    RequireReduction(
        issue.delivery, *issue.type,
        issue.to == Space::kGlobal ? issue.type->bulk_reductions : issue.type->cluster_reductions,
        source.reduction, part);
  }
  if (issue.from == issue.to) {
    part.Require(
        Rule::kClusterRank, source.receivers, issue.to_cta != issue.delivery.cta,
        "a bulk copy within shared memory must go to another CTA of the cluster; set `to_cta`");
  }
  return Deliver(MoveWithinCta(issue), issue.delivery,
                 Receivers(issue.delivery, issue.to_cta, target, source, part), issue.size_bytes,
                 target);
}

}  // namespace atomcheck
