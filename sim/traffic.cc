#include "sim/traffic.h"

#include <algorithm>
#include <tuple>

#include "src/expr/sweep.h"

namespace atomcheck {
namespace {

constexpr int64_t kSectorBits = 256;
constexpr int kMostLaneCallsBits = 21;
constexpr int64_t kInactive = INT64_MIN;

// One warp-wide instruction: each lane's address in bits, or kInactive.
struct WarpAccess {
  int64_t warp, call;
  std::vector<int64_t> addresses;
  std::vector<int64_t> source_lines;  // All 0 unless the phases depend on them.
};

bool PairsUp(const std::vector<int64_t>& access, size_t distance) {
  for (size_t lane = 0; lane < access.size(); ++lane) {
    const int64_t partner = (lane ^ distance) < access.size() ? access[lane ^ distance] : kInactive;
    if (access[lane] != kInactive && partner != kInactive && partner != access[lane]) return false;
  }
  return true;
}

class BankCounter {
 public:
  BankCounter(const Phases& phases, const Operand& operand, Side side)
      : bits_(operand.bits), banks_(phases.banks) {
    const auto table =
        Tabulate({phases.lane}, {phases.phase, phases.merged_phase.value_or(phases.phase)});
    phase_of_lane_ = table[0];
    // Only reads merge.
    merged_phase_of_lane_ = table[side == Side::kSrc ? 1 : 0];
  }

  // A phase costs the most distinct words that it asks of one bank.
  BankUse Count(const WarpAccess& warp, std::vector<BankRequest>* served = nullptr) {
    const std::vector<int64_t>& access = warp.addresses;
    const std::vector<int64_t>& phase_of =
        PairsUp(access, 1) || PairsUp(access, 2) ? merged_phase_of_lane_ : phase_of_lane_;
    requests_.clear();
    for (int64_t lane = 0; lane < std::ssize(access); ++lane) {
      if (access[lane] == kInactive) continue;
      const int64_t last = FloorDiv(access[lane] + bits_ - 1, kWordBits);
      for (int64_t word = FloorDiv(access[lane], kWordBits); word <= last; ++word) {
        requests_.push_back(
            {{phase_of[lane], warp.source_lines[lane]}, FloorMod(word, banks_), word, lane});
      }
    }
    std::ranges::sort(requests_);
    BankUse use{.warp = warp.warp, .call = warp.call};
    std::vector<int64_t> lanes;
    int64_t phase_cost = 0;
    for (size_t i = 0; i < requests_.size(); ++i) {
      const Request& request = requests_[i];
      const bool new_phase = i == 0 || request.phase != requests_[i - 1].phase;
      const bool new_bank = new_phase || request.bank != requests_[i - 1].bank;
      if (!new_bank && request.word == requests_[i - 1].word) continue;
      if (new_phase) phase_cost = 0;
      if (new_bank) lanes.clear();
      lanes.push_back(request.lane);
      use.ideal_wavefronts += new_phase;
      if (served)
        served->push_back({use.ideal_wavefronts - 1, std::ssize(lanes) - 1, request.bank,
                           request.word, request.lane});
      if (std::ssize(lanes) > phase_cost) ++phase_cost, ++use.wavefronts;
      if (lanes.size() > use.lanes.size()) use.lanes = lanes, use.bank = request.bank;
    }
    std::ranges::sort(use.lanes);
    return use;
  }

 private:
  struct Request {
    std::pair<int64_t, int64_t> phase;
    int64_t bank, word, lane;
    auto operator<=>(const Request&) const = default;
  };

  int64_t bits_;
  int64_t banks_;
  std::vector<int64_t> phase_of_lane_, merged_phase_of_lane_;
  std::vector<Request> requests_;
};

SectorUse CountSectors(const std::vector<int64_t>& access, int64_t bits) {
  std::vector<int64_t> addresses, sectors;
  for (const int64_t address : access) {
    if (address == kInactive) continue;
    addresses.push_back(address);
    const int64_t last = FloorDiv(address + bits - 1, kSectorBits);
    for (int64_t sector = FloorDiv(address, kSectorBits); sector <= last; ++sector)
      sectors.push_back(sector);
  }
  const auto distinct = [](std::vector<int64_t>& values) {
    std::ranges::sort(values);
    return std::ranges::unique(values).begin() - values.begin();
  };
  return {distinct(sectors), CeilDiv<int64_t>(distinct(addresses) * bits, kSectorBits)};
}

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
    accesses.back().addresses.push_back(table[0][i] != 0 ? table[1][i] : kInactive);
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
        if (address != kInactive) address = relocate(address);
      }
      const BankUse use = counter.Count(access);
      return use.wavefronts == use.ideal_wavefronts;
    });
  };
}

}  // namespace atomcheck
