#include "sim/warp_traffic.h"

#include <algorithm>

#include "src/expr/sweep.h"

namespace atomcheck {
namespace {

constexpr int64_t kSectorBits = 256;

bool PairsUp(const std::vector<int64_t>& access, size_t distance) {
  for (size_t lane = 0; lane < access.size(); ++lane) {
    const int64_t partner =
        (lane ^ distance) < access.size() ? access[lane ^ distance] : kInactiveLane;
    if (access[lane] != kInactiveLane && partner != kInactiveLane && partner != access[lane])
      return false;
  }
  return true;
}

}  // namespace

BankCounter::BankCounter(const Phases& phases, const Operand& operand, Side side)
    : bits_(operand.bits), banks_(phases.banks) {
  const auto table =
      Tabulate({phases.lane}, {phases.phase, phases.merged_phase.value_or(phases.phase)});
  phase_of_lane_ = table[0];
  // Only reads merge.
  merged_phase_of_lane_ = table[side == Side::kSrc ? 1 : 0];
}

BankUse BankCounter::Count(const WarpAccess& warp, std::vector<BankRequest>* served) {
  const std::vector<int64_t>& access = warp.addresses;
  const std::vector<int64_t>& phase_of =
      PairsUp(access, 1) || PairsUp(access, 2) ? merged_phase_of_lane_ : phase_of_lane_;
  requests_.clear();
  for (int64_t lane = 0; lane < std::ssize(access); ++lane) {
    if (access[lane] == kInactiveLane) continue;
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

SectorUse CountSectors(const std::vector<int64_t>& access, int64_t bits) {
  std::vector<int64_t> addresses, sectors;
  for (const int64_t address : access) {
    if (address == kInactiveLane) continue;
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

std::string ConflictText(const std::string& instruction, const BankUse& use) {
  return Cat(instruction, " takes ", use.wavefronts, " wavefronts where ", use.ideal_wavefronts,
             " would do: lanes ", Join(use.lanes, ", "), " of warp ", use.warp,
             " need different words of bank ", use.bank);
}

}  // namespace atomcheck
