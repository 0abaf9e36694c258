#include "src/verify/banks.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "src/expr/multiples.h"

namespace atomcheck {
namespace {

// Z3's claim leaves out how phases merge and split, so the counter has the last word on each
// answer.
constexpr int kMostFalseSuspects = 16;
// For as few values as a pipeline has stages, counting is quicker than Z3.
constexpr Int kMostCountedValues = 16;

// Moving all lanes by whole words only renames the banks.
Expr WithoutUniformShift(const Expr& address_bits, const Expr& thread) {
  const bool is_uniform = Mentioned({thread}, {address_bits}).empty();
  if (is_uniform) return IsSurelyMultiple(address_bits, kWordBits) ? 0 : address_bits;
  if (address_bits.op() != Op::kAdd) return address_bits;
  return WithoutUniformShift(address_bits.operands()[0], thread) +
         WithoutUniformShift(address_bits.operands()[1], thread);
}

// That two lanes of one phase never ask one bank for different words.
Holds NoConflict(const LaneIssue& issue, Side side, const Expr& address_bits, int64_t warp_lanes) {
  const Operand& operand = issue.instruction->operand(side);
  const Phases& phases = *issue.phases;
  const Expr warp = Expr::Index("warp", CeilDiv(ExtentOf(issue.thread), warp_lanes));
  const std::vector<Expr> point = {
      Expr::Index("lane", std::min(warp_lanes, ExtentOf(issue.thread))),
      Expr::Index("word", CeilDiv(operand.bits, kWordBits))};
  const std::vector<Expr> other = Twins(point);
  const Expr thread = warp * warp_lanes + point[0];
  const bool is_fixed = Mentioned({issue.thread, issue.call}, {issue.active}).size() ==
                        VariablesIn({issue.active}).size();
  const Expr gives =
      (is_fixed ? issue.active : true) && issue.thread % issue.instruction->lanes < operand.lanes;
  const std::vector<Expr> one =
      Substitute({gives && issue.thread < ExtentOf(issue.thread),
                  address_bits / kWordBits + point[1], phases.phase,
                  side == Side::kSrc ? phases.merged_phase.value_or(phases.phase) : phases.phase},
                 {{issue.thread, thread}, {phases.lane, point[0]}});
  const std::vector<Expr> two = Substitute(one, Pair(point, other));
  const Expr pairs_up = Equal(Substitute(one[1], {{point[0], point[0] ^ 1}}), one[1]) ||
                        Equal(Substitute(one[1], {{point[0], point[0] ^ 2}}), one[1]);
  const Expr is_one_phase = Equal(one[2], two[2]) ||
                            (phases.merged_phase ? Equal(one[3], two[3]) && pairs_up : Expr(false));
  return {Concat(Concat(Concat(issue.block, {issue.call, warp}), point), other),
          one[0] && two[0] && is_one_phase && IsMultiple(one[1] - two[1], phases.banks),
          Equal(one[1], two[1])};
}

// How many of the symbol's first values give all that the address can be. A stage is only ever
// taken modulo the number of stages.
Int ValuesThatMatter(const Expr& symbol, const Expr& address_bits) {
  const Int all = CountPoints({symbol});
  if (Mentioned({symbol}, {address_bits}).empty()) return 1;
  const auto operands = address_bits.operands();
  if (address_bits.op() == Op::kMod && Contains({symbol}, operands[0]) && operands[1].constant())
    return std::min(all, Abs(*operands[1].constant()));
  Int values = operands.empty() ? all : 1;
  for (const Expr& operand : operands) {
    const Int more = ValuesThatMatter(symbol, operand);
    if (more > kMostCountedValues) return all;
    values = std::min<Int>(all, std::lcm(Narrow(values), Narrow(more)));
  }
  return values;
}

// For every value, whatever is assumed. It is false too if there are too many to count.
bool IsCountedFree(const LaneIssue& issue, const Expr& address_bits,
                   const std::vector<Expr>& symbols, const Architecture& architecture,
                   const Assignment& least) {
  if (!Mentioned(issue.block, {address_bits}).empty()) return false;
  std::vector<Assignment> cases = {least};
  for (const Expr& symbol : symbols) {
    const Int values = ValuesThatMatter(symbol, address_bits);
    if (values > kMostCountedValues / std::ssize(cases)) return false;
    const VariableInfo& info = symbol.variable();
    for (const Assignment& others : std::exchange(cases, {})) {
      for (Int i = 0; i < values; ++i)
        cases.emplace_back(others).Set(symbol, info.bounds.low + i * info.step);
    }
  }
  return std::ranges::none_of(cases, [&](const Assignment& values) {
    return HasConflict(MeasureTraffic(issue, architecture, values));
  });
}

}  // namespace

bool HasConflict(const Traffic& traffic) {
  return traffic.banks && traffic.banks->wavefronts > traffic.banks->ideal_wavefronts;
}

MeasuredStep MeasureForAllSymbols(const LaneIssue& issue, const Program& program, Decider decider,
                                  const Assignment& least) {
  const Architecture& architecture = *program.architecture;
  MeasuredStep measured{MeasureTraffic(issue, architecture, least), least};
  decider.effort = Solver::kQuickEffort;
  decider.minimizes = true;
  decider.writes_scripts = false;
  for (const Side side : kSides) {
    if (!issue.phases || issue.instruction->operand(side).space != Space::kShared) continue;
    const Expr address_bits = WithoutUniformShift(issue.given_bits(side), issue.thread);
    const std::vector<Expr> symbols = Mentioned(program.symbols, {address_bits});
    measured.mentioned = Concat(measured.mentioned, symbols);
    if (symbols.empty() || HasConflict(measured.traffic)) continue;
    if (IsCountedFree(issue, address_bits, symbols, architecture, least)) continue;
    Holds claim = NoConflict(issue, side, address_bits, architecture.warp_lanes);
    for (int suspects = 0;; ++suspects) {
      const Decision decision = decider.Decide({.rule = Rule::kBankConflict, .claim = claim});
      if (decision.proved()) break;
      if (!decision.refuted() || suspects == kMostFalseSuspects) {
        measured.is_open = true;
        break;
      }
      const Assignment& suspect = decision.refuted()->smallest;
      Traffic there = MeasureTraffic(issue, architecture, suspect);
      if (HasConflict(there)) return {std::move(there), suspect, symbols};
      Expr is_suspect = true;
      for (const Expr& symbol : symbols) {
        const Int period = symbol.variable().period;
        is_suspect = is_suspect && (period == 0 ? Equal(symbol, suspect(symbol))
                                                : IsMultiple(symbol - suspect(symbol), period));
      }
      claim.premise = claim.premise && !is_suspect;
    }
  }
  return measured;
}

}  // namespace atomcheck
