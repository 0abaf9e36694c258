// An instruction with addresses written by hand.
#include <algorithm>

#include "src/catalogue/traits.h"
#include "src/ir/tensor_memory.h"
#include "src/lower/lanes.h"
#include "src/lower/tensors.h"
#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

// One mnemonic may have an entry for each size of a warp.
InstructionPtr MeaningOn(const Architecture& architecture, const RawStep& raw, const Node& name) {
  std::vector<InstructionPtr> meanings = raw.instructions;
  std::erase_if(meanings, [&](const InstructionPtr& meaning) {
    return !std::ranges::contains(meaning->architectures, &architecture);
  });
  if (meanings.size() > 1)
    name.Fail(Cat("say which size is meant, as in `", meanings[0]->name, '`'));
  return meanings.empty() ? raw.instructions[0] : meanings[0];
}

int64_t ThreadsOf(const RawStep& raw, const Instruction& instruction, const Tile* tile,
                  int64_t warp_lanes) {
  if (raw.launched_threads) return *raw.launched_threads;
  if (instruction.reads_descriptor()) return 1;
  if (raw.listed_lanes > warp_lanes) return raw.listed_lanes;
  if (raw.listed_lanes != 0 && raw.listed_lanes < warp_lanes && instruction.lanes == 1) {
    return raw.listed_lanes;
  }
  if (tile && !tile->to.tensor->in_memory()) return tile->to.tensor->tiling.threads();
  if (tile && !tile->from.tensor->in_memory()) return tile->from.tensor->tiling.threads();
  return warp_lanes;
}

void CheckAddressKeys(const Node& source, const RawStep& raw, const Instruction& instruction,
                      int64_t threads, int64_t warp_lanes) {
  const bool reads = instruction.from.in_memory();
  const bool writes = instruction.to.in_memory();
  if (!reads) source.ForbidKeys({"from_addresses"}, "an instruction that reads registers");
  if (!writes) source.ForbidKeys({"to_addresses"}, "an instruction that writes registers");
  if (raw.addresses && (raw.from_addresses || raw.to_addresses) && reads != writes) {
    source.ForbidKeys({"from_addresses", "to_addresses"}, "`addresses`");
  }
  if ((reads && !raw.from_addresses && !raw.addresses) ||
      (writes && !raw.to_addresses && !raw.addresses)) {
    source.Fail(Cat(instruction.name, " needs ",
                    reads && writes ? "`from_addresses` and `to_addresses`" : "`addresses`"));
  }

  const int64_t lanes = (writes ? instruction.to : instruction.from).lanes;
  const int64_t needed = raw.listed_lanes > warp_lanes ? threads
                         : instruction.lanes > 1       ? lanes
                                                       : std::min(threads, warp_lanes);
  if ((reads || writes) && raw.listed_lanes != 0 && raw.listed_lanes < needed) {
    throw InputError(
        Cat(instruction.name, " takes ", needed, " addresses here, not ", raw.listed_lanes),
        source.LocationOf("addresses"));
  }
}

LaneIssue MakeIssue(const RawStep& raw, const InstructionPtr& instruction, const Tile* tile,
                    int64_t threads, int64_t warp_lanes) {
  LaneIssue issue{.instruction = instruction,
                  .thread = Expr::Index("thread", ThreadsInWholeWarps(*instruction, threads)),
                  .call = raw.call,
                  .bit = Expr::Index("bit", std::max(instruction->from.bits, instruction->to.bits)),
                  .block = tile ? tile->block : std::vector<Expr>{}};
  const auto here = [&](const Expr& expr) {
    const Expr lane = issue.thread % warp_lanes;
    return Substitute(expr, {{raw.thread, issue.thread},
                             {raw.lane, lane},
                             {raw.warp, issue.thread / warp_lanes},
                             {raw.listed, raw.listed_lanes > warp_lanes ? issue.thread : lane}});
  };
  const auto operand_bits = [&](const Operand& operand, const View* view,
                                const std::optional<Expr>& own_addresses) {
    const Expr base_bits = view ? view->tensor->base_bytes * kByteBits : 0;
    if (!operand.in_memory()) {
      return base_bits + raw.first_register * kRegisterBits + raw.call * operand.bits + issue.bit;
    }
    const Expr corner = view ? view->tensor->layout.PlainOffset(view->origin) -
                                   view->tensor->layout.FirstPlainOffset()
                             : 0;
    const Expr given =
        here(own_addresses ? *own_addresses : *raw.addresses) * AddressUnitBits(operand.space);
    return base_bits + corner * (view ? view->tensor->type.pitch_bits : 0) + given;
  };
  issue.from_bits =
      operand_bits(instruction->from, tile ? &tile->from : nullptr, raw.from_addresses);
  issue.to_bits = operand_bits(instruction->to, tile ? &tile->to : nullptr, raw.to_addresses);
  issue.active =
      RunningThreads(issue, threads, here(raw.active)) && (tile ? tile->block_exists : Expr(true));
  Scope operands = raw.operands;
  for (auto& [name, value] : operands) value = here(value);
  issue.parameters = ParametersOf(issue, tile, operands);
  return issue;
}

// A short list does not say what the other lanes give, and some targets look at that too.
void RepeatForIdleLanes(const RawStep& raw, LaneIssue& issue, Program& program) {
  const Instruction& instruction = *issue.instruction;
  if (raw.listed_lanes == 0 || raw.listed_lanes >= instruction.lanes ||
      !std::ranges::contains(instruction.from.checks_idle_lanes, program.architecture)) {
    return;
  }
  const Expr lane = issue.thread % instruction.lanes;
  issue.from_bits =
      Substitute(issue.from_bits, {{issue.thread, issue.thread - lane + lane % raw.listed_lanes}});
  program.Assume(
      Cat("the lanes that are not listed give ", instruction.name, " the listed addresses again"));
}

void RequireTensorsAgree(Context& context, const LaneIssue& issue, const Routed& routed,
                         const Tile& tile, Location location, Part& part) {
  Transfer transfer = TransferOf(issue, routed, tile, location);
  if (transfer.coordinate.empty()) {
    const End& near = IsBlockMemory(tile.to.tensor->space) ? transfer.to : transfer.from;
    if (!IsBlockMemory(near.view.tensor->space))
      throw InputError("between two global tensors, use a tiled copy or name no tensors");
    LocateByAddress(transfer, near);
  }
  for (const Side side : kSides) RequireAddressesInside(transfer, side, part);
  RequireTransferRight(context, issue, std::move(transfer), Manner::kRaw, part);
}

}  // namespace

void LowerStep(Context& context, const StepDecl& decl, const RawStep& raw, Step& step, Part& part) {
  const Node& name = decl.source.Get("instruction");
  const InstructionPtr instruction = MeaningOn(*context.program.architecture, raw, name);
  step.title = instruction->name;
  RequireAvailable(*instruction, name.location, context.program, part);
  const std::optional<Tile> cut =
      decl.from.empty() ? std::nullopt : std::optional(CutTile(context, decl, {1}));
  const Tile* tile = cut ? &*cut : nullptr;
  if (tile && !RequireEndsFit(*tile, *instruction, name.location, part)) return;
  const int64_t warp_lanes = context.program.architecture->warp_lanes;
  const int64_t threads = ThreadsOf(raw, *instruction, tile, warp_lanes);
  CheckAddressKeys(decl.source, raw, *instruction, threads, warp_lanes);
  if (!part.Require(Rule::kAtomShape, name.location,
                    ThreadsInWholeWarps(*instruction, threads) % instruction->lanes == 0,
                    Cat(instruction->name, " takes ", instruction->lanes,
                        " threads at a time, and the step has ", threads))) {
    return;
  }
  LaneIssue issue = MakeIssue(raw, instruction, tile, threads, warp_lanes);
  RepeatForIdleLanes(raw, issue, context.program);
  const Routed routed = RouteIssue(issue, context.program.register_file_bytes);
  const Location location = decl.source.LocationOf(raw.addresses ? "addresses" : "instruction");
  RunLaneIssue(context, issue, routed, SourceOfLanes(context, decl, tile, location, location), step,
               part);
  if (tile) return RequireTensorsAgree(context, issue, routed, *tile, location, part);
  if (!instruction->doubt.empty()) context.program.Assume(instruction->doubt);
  RequireLanesApart(issue, routed, location, part);
}

}  // namespace atomcheck
