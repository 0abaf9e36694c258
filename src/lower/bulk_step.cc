// A bulk copy: its addresses, and the tile that it must leave.
#include "src/lower/engine.h"
#include "src/lower/stages.h"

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

// A copy between two shared memories is seen from its receiver.
Direction DirectionOf(const Move& move) {
  return move.to == Space::kShared ? Direction::kLoad : Direction::kStore;
}

void RequireTile(Context& context, const StepDecl& decl, const BulkStep& bulk, const Move& move,
                 const Leg& leg, Part& part) {
  const Direction direction = DirectionOf(move);
  const Side near_side = SharedSide(direction);
  const Side far_side = Opposite(near_side);
  const Tensor& near = context.TensorNamed(decl.tensor(near_side));
  const Tensor& far = context.TensorNamed(decl.tensor(far_side));
  const Location location = decl.source.LocationOf("bulk_copy");
  if (!RequireSameWidth(near, far, location, part)) return;
  if (near.type.pitch_bits != near.type.bits || far.type.pitch_bits != far.type.bits) {
    throw InputError("a bulk copy moves a padded type's padding too, so declare its tensors as u8");
  }
  const Expr& far_offset = OnSide(far_side, bulk.issue.from_bytes, bulk.issue.to_bytes);
  const Expr& near_offset = OnSide(near_side, bulk.issue.from_bytes, bulk.issue.to_bytes);
  View view = TileOfBulkCopy(context.document, decl, far, near, near_side,
                             LeastRankOfBox(context.document, context.program, near, near_offset));
  AssumeStagesOverBatch(view, View::Leading(near, view.modes.size()), context.program);
  if (far.space == Space::kGlobal && !bulk.at.empty()) {
    view.origin = bulk.at;
  } else if (!far_offset.Is(0)) {
    view.origin = far.CoordinateAt((far.base_bytes + far_offset) * kByteBits);
  }
  const EngineTile tile = TileOfBox(context, view, near, near_offset, direction, leg);
  Transfer transfer = EngineTransfer(move, tile, direction, location);
  const Expr& near_bit = transfer.end(near_side).bit;
  transfer.coordinate = near.CoordinateAt(near_bit);
  transfer.coordinate.resize(tile.shape.size());
  transfer.bit_in_element = (near_bit - near.base_bytes * kByteBits) % near.type.bits;
  for (const Side side : kSides) RequireAddressesInside(transfer, side, part);
  RequireRightElements(transfer, part);
  RequireSeparateElements(transfer, part);
  context.fills.Add(context.step(), tile.contribution, std::move(transfer));
}

}  // namespace

void LowerStep(Context& context, const StepDecl& decl, const BulkStep& bulk, Step& step,
               Part& part) {
  const BulkIssue issue = PlacedIssue(context, decl, bulk);
  step.title = issue.mnemonic();
  step.issue = issue;
  context.Adopt(
      MeaningOf(issue, context.program, SourceOfEngine(decl, issue.delivery, "bulk_copy"), part),
      step);
  if (decl.from.empty() || step.moves.empty()) return;
  // Elements are named over the variables of the accesses, so that a claim can speak of both.
  Move move = step.moves[0];
  move.from_bit = step.accesses[0].bit;
  move.to_bit = step.accesses[1].bit;
  for (const Leg& leg : LegsOf(step)) RequireTile(context, decl, bulk, move, leg, part);
}

}  // namespace atomcheck
