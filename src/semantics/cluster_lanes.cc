#include "src/semantics/cluster_lanes.h"

#include <algorithm>
#include <utility>

#include "src/expr/sweep.h"

namespace atomcheck {
namespace {

void RequireRanks(const LaneIssue& issue, const Target& target, const LaneSource& source,
                  Part& part) {
  const Instruction& instruction = *issue.instruction;
  const Expr cta = CtaReached(issue, issue.thread);
  const auto require = [&](const Expr& holds, const std::string& why_not, Consequence consequence,
                           std::source_location site = std::source_location::current()) {
    part.requirements.push_back(
        {.rule = Rule::kClusterRank,
         .location = source.operands,
         .claim = Holds{Concat(issue.block, {issue.thread, issue.call}), issue.active, holds},
         .describe =
             [=, thread = issue.thread](const Assignment& at) {
               return Cat("thread ", at(thread), " reaches CTA ", at(cta), why_not);
             },
         .shown = {{"thread", issue.thread}, {"call", issue.call}, {"cta", cta}},
         .consequence = consequence,
         .after = {Rule::kClusterRank},
         .site = site});
  };
  require(cta < target.cluster_ctas,
          Cat(", but the cluster has ", Count(target.cluster_ctas, "CTA")),
          Consequence::kLaunchFailure);
  if (instruction.completion != Completion::kMbarrier) return;
  // The manual leaves both of these undefined.
  if (instruction.reduction) {
    require(cta > 0, ", its own, but an asynchronous reduction must go to another",
            Consequence::kRefusal);
  } else {
    require(target.cluster_ctas > 1, ", but an asynchronous store needs a cluster of two or more",
            Consequence::kRefusal);
  }
}

int64_t WrittenBytes(const Move& move, Location location) {
  const std::vector<Expr> used = VariablesIn({move.guard});
  if (!std::ranges::all_of(used, [&](const Expr& each) { return Contains(move.index, each); })) {
    throw InputError(
        "an mbarrier counts these bytes, so which threads store, and to which CTA, cannot depend "
        "on symbols",
        location);
  }
  const std::vector<int64_t> writes = Tabulate(move.index, {move.guard})[0];
  return (std::ssize(writes) - std::ranges::count(writes, 0)) * move.run_bits / kByteBits;
}

}  // namespace

Expr CtaReached(const LaneIssue& issue, const Expr& thread) {
  const std::optional<size_t> parameter = issue.instruction->cta_parameter();
  return parameter ? Substitute(issue.parameters[*parameter], {{issue.thread, thread}}) : 0;
}

void SpreadOverCluster(const LaneIssue& issue, const Target& target, const LaneSource& source,
                       Meaning& meaning, Part& part) {
  RequireRanks(issue, target, source, part);
  const Meaning local = std::exchange(meaning, {.evidence = meaning.evidence});
  const Side far = issue.instruction->to.in_memory() ? Side::kDst : Side::kSrc;
  const Expr reached = CtaReached(issue, local.moves[0].thread(far));
  for (int64_t cta = 0; cta < target.cluster_ctas; ++cta) {
    const Expr is_reached = Equal(reached, cta);
    if (is_reached.Is(0)) continue;
    Move move = local.moves[0];
    move.guard = move.guard && is_reached;
    Expr& far_bit = OnSide(far, move.from_bit, move.to_bit);
    far_bit = far_bit + cta * kCtaPitchBytes * kByteBits;

    Access read = local.accesses[0], write = local.accesses[1];
    OnSide(far, read, write).cta = cta;
    for (Access* access : {&read, &write}) {
      access->guard = access->guard && is_reached;
      access->actor.signalled_cta = cta;
    }
    if (write.actor.completion == Completion::kMbarrier)
      write.tx_bytes = WrittenBytes(move, source.instruction);
    meaning.tx_bytes = std::max(meaning.tx_bytes, write.tx_bytes);
    meaning.moves.push_back(std::move(move));
    meaning.accesses.insert(meaning.accesses.end(), {read, write});
  }
}

}  // namespace atomcheck
