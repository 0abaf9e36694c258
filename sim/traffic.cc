#include "sim/traffic.h"

#include <algorithm>
#include <tuple>

#include "sim/warp_traffic.h"
#include "src/expr/sweep.h"

namespace atomcheck {
namespace {

constexpr int kMostLaneCallsBits = 21;

std::vector<WarpAccess> AccessesOf(const LaneIssue& issue, Side side, int64_t warp_lanes,
                                   const Assignment& values) {
  const Instruction& instruction = *issue.instruction;
  const std::vector<Expr> own = {issue.call, issue.thread};
  if (CountPoints(own) > Int{1} << kMostLaneCallsBits) {
    throw InputError(Cat("this step makes ", Count(ExtentOf(issue.call), "call"), " in each of ",
                         Count(ExtentOf(issue.thread), "thread"),
                         ", and calls times threads may be at most 2^", kMostLaneCallsBits));
  }
  const bool is_fixed = Mentioned(own, {issue.active}).size() == VariablesIn({issue.active}).size();
  const int64_t line_bits = issue.phases ? issue.phases->source_line_bytes * kByteBits : 0;
  const std::vector<Expr> outputs = {
      (is_fixed ? issue.active : true) &&
          issue.thread % instruction.lanes < instruction.operand(side).lanes,
      issue.given_bits(side), line_bits == 0 ? 0 : issue.from_bits / line_bits};
  Substitution fixed;
  for (const Expr& variable : VariablesIn(outputs)) {
    if (!Contains(own, variable)) fixed.emplace_back(variable, values(variable));
  }
  const auto table = Tabulate(own, Substitute(outputs, fixed));
  const int64_t threads = ExtentOf(issue.thread);
  std::vector<WarpAccess> accesses;
  for (int64_t i = 0; i < std::ssize(table[0]); ++i) {
    if (i % threads % warp_lanes == 0) accesses.push_back({i % threads / warp_lanes, i / threads});
    accesses.back().addresses.push_back(table[0][i] != 0 ? table[1][i] : kInactiveLane);
    accesses.back().source_lines.push_back(table[2][i]);
  }
  return accesses;
}

}  // namespace

Traffic MeasureTraffic(const LaneIssue& issue, const Architecture& architecture,
                       const Assignment& values) {
  const Instruction& instruction = *issue.instruction;
  Traffic traffic;
  for (const Side side : kSides) {
    const Operand& operand = instruction.operand(side);
    if (operand.space == Space::kGlobal) {
      if (operand.runs || operand.lane_pitch_bits != 0) continue;  // Not one run at each address.
      for (const WarpAccess& access : AccessesOf(issue, side, architecture.warp_lanes, values)) {
        const SectorUse use = CountSectors(access.addresses, operand.bits);
        if (!traffic.sectors || use.sectors > traffic.sectors->sectors) traffic.sectors = use;
      }
    } else if (operand.space == Space::kShared && !issue.phases) {
      traffic.has_unknown_phases = true;
    } else if (operand.space == Space::kShared) {
      BankCounter counter(*issue.phases, operand, side);
      const auto badness = [](const BankUse& use) {
        return std::pair(use.wavefronts, -use.ideal_wavefronts);
      };
      for (const WarpAccess& access : AccessesOf(issue, side, architecture.warp_lanes, values)) {
        BankUse use = counter.Count(access);
        use.side = side;
        if (!traffic.banks || badness(use) > badness(*traffic.banks))
          traffic.banks = std::move(use);
      }
    }
  }
  return traffic;
}

std::vector<BankRequest> MapBanks(const LaneIssue& issue, const BankUse& use,
                                  const Architecture& architecture, const Assignment& values) {
  BankCounter counter(*issue.phases, issue.instruction->operand(use.side), use.side);
  std::vector<BankRequest> served;
  for (const WarpAccess& access : AccessesOf(issue, use.side, architecture.warp_lanes, values)) {
    if (access.warp == use.warp && access.call == use.call) counter.Count(access, &served);
  }
  return served;
}

std::function<bool(const Relocation&)> ConflictTest(const LaneIssue& issue, Side side,
                                                    const Architecture& architecture,
                                                    const Assignment& values) {
  const Operand& operand = issue.instruction->operand(side);
  if (!issue.phases) return [](const Relocation&) { return true; };
  return [accesses = AccessesOf(issue, side, architecture.warp_lanes, values),
          counter = BankCounter(*issue.phases, operand, side)](const Relocation& relocate) mutable {
    return std::ranges::all_of(accesses, [&](WarpAccess access) {
      for (int64_t& address : access.addresses) {
        if (address != kInactiveLane) address = relocate(address);
      }
      const BankUse use = counter.Count(access);
      return use.wavefronts == use.ideal_wavefronts;
    });
  };
}

}  // namespace atomcheck
