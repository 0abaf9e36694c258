// cp.async.bulk: one run of bytes, with no clipping and no swizzle.
#include "src/catalogue/tables.h"
#include "src/lower/engine.h"
#include "src/lower/tensors.h"
#include "src/semantics/instructions.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

BulkIssue PlacedIssue(const Context& context, const StepDecl& decl, const BulkStep& bulk) {
  BulkIssue issue = bulk.issue;
  if (decl.from.empty()) return issue;
  const auto place = [&](const Tensor& tensor, Expr& bytes) {
    if (tensor.space != Space::kGlobal || bulk.at.empty()) {
      bytes = bytes + tensor.base_bytes;
    } else if (std::ssize(bulk.at) == tensor.layout.rank()) {
      bytes = tensor.BitAddress(bulk.at) / kByteBits;
    } else {
      decl.source.Get("at").Fail(Cat(tensor.name, " has ", Count(tensor.layout.rank(), "mode")));
    }
  };
  place(context.TensorNamed(decl.from), issue.from_bytes);
  place(context.TensorNamed(decl.to), issue.to_bytes);
  return issue;
}

Move MoveOf(const BulkIssue& issue) {
  const int64_t run_bits = issue.type                            ? issue.type->bits
                           : issue.size_bytes % kChunkBytes == 0 ? kChunkBits
                                                                 : kByteBits;
  const Expr run = Expr::Index("run", CeilDiv(issue.size_bytes * kByteBits, run_bits));
  return {.index = {run},
          .from = issue.from,
          .to = issue.to,
          .from_bit = issue.from_bytes * kByteBits + run * run_bits,
          .to_bit = issue.to_bytes * kByteBits + run * run_bits,
          .run_bits = run_bits,
          .reduction = issue.delivery.reduction,
          .format = issue.type ? issue.type->format : NumberFormat::kUnsigned};
}

void RequireTile(Context& context, const StepDecl& decl, const BulkStep& bulk, const Move& move,
                 int64_t cta, Part& part) {
  const bool fills_shared = move.to == Space::kShared;
  const Tensor& near = context.TensorNamed(fills_shared ? decl.to : decl.from);
  const Tensor& far = context.TensorNamed(fills_shared ? decl.from : decl.to);
  const Location location = decl.source.LocationOf("bulk_copy");
  if (!RequireSameWidth(near, far, location, part)) return;
  if (near.type.pitch_bits != near.type.bits || far.type.pitch_bits != far.type.bits) {
    throw InputError("a bulk copy moves a padded type's padding too, so declare its tensors as u8");
  }
  const Expr& far_offset = fills_shared ? bulk.issue.from_bytes : bulk.issue.to_bytes;
  View view = View::Leading(far, std::min(far.layout.rank(), near.layout.rank()));
  if (far.space == Space::kGlobal && !bulk.at.empty()) {
    view.origin = bulk.at;
  } else if (!far_offset.Is(0)) {
    view.origin = CoordinateAt(far, (far.base_bytes + far_offset) * kByteBits);
  }
  const Expr& near_offset = fills_shared ? bulk.issue.to_bytes : bulk.issue.from_bytes;
  const EngineTile tile = JoinGroup(context, view, near, near_offset, fills_shared, cta);
  Transfer transfer = EngineTransfer(move, tile, fills_shared, location);
  const Expr& near_bit = (fills_shared ? transfer.to : transfer.from).bit;
  transfer.coordinate = CoordinateAt(near, near_bit);
  transfer.coordinate.resize(tile.shape.size());
  transfer.bit_in_element = (near_bit - near.base_bytes * kByteBits) % near.type.bits;
  for (const Side side : kSides) RequireAddressesInside(transfer, side, part);
  RequireRightElements(transfer, part);
  RequireSeparateElements(transfer, part);
  context.Record(std::move(transfer), tile.group, cta);
}

}  // namespace

void LowerStep(Context& context, const StepDecl& decl, const BulkStep& bulk, Step& step,
               Part& part) {
  const BulkIssue issue = PlacedIssue(context, decl, bulk);
  const Location location = decl.source.LocationOf("bulk_copy");
  Program& program = context.program;
  step.title = issue.delivery.reduction ? "cp.reduce.async.bulk" : "cp.async.bulk";
  step.issue = issue;
  RequireArchitecture(step.title, ArchitecturesFrom(DefaultArchitecture()), location, program,
                      part);
  if (program.architecture->generation > kHopperGeneration) program.RestOn(Evidence::kManual);
  part.Require(Rule::kBulkSize, location, issue.size_bytes % kChunkBytes == 0,
               Cat("a bulk copy moves a multiple of 16 bytes, not ", issue.size_bytes));
  for (const auto& [end, address] : {std::pair{"from", issue.from_bytes}, {"to", issue.to_bytes}}) {
    ValueRequirement{Rule::kMisaligned,
                     decl.source.LocationOf(Cat(end, "_offset")),
                     IsMultiple(address, kChunkBytes),
                     Cat("the copy goes ", end, " address "),
                     address,
                     ", which is not a multiple of 16",
                     Consequence::kMisalignedAddress}
        .AddTo(part);
  }
  if (issue.type) {
    RequireReduction(
        decl, issue.delivery, *issue.type,
        issue.to == Space::kGlobal ? issue.type->bulk_reductions : issue.type->cluster_reductions,
        part);
  }
  if (issue.from == issue.to) {
    part.Require(
        Rule::kClusterRank, decl.source.LocationOf("to_cta"), issue.to_cta != issue.delivery.cta,
        "a bulk copy within shared memory must go to another CTA of the cluster; set `to_cta`");
  }
  const std::vector<int64_t> receivers =
      Receivers(context, decl, issue.delivery, issue.to_cta, part);
  const Move move = MoveOf(issue);
  Deliver(context, move, issue.delivery, receivers, issue.size_bytes, step);
  if (decl.from.empty()) return;
  for (const int64_t cta : receivers) RequireTile(context, decl, bulk, move, cta, part);
}

}  // namespace atomcheck
