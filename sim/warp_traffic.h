// The wavefronts and sectors of one warp's access, whoever worked out its addresses.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sim/traffic.h"

namespace atomcheck {

inline constexpr int64_t kInactiveLane = INT64_MIN;

// One warp-wide instruction: each lane's address in bits, or kInactiveLane.
struct WarpAccess {
  int64_t warp = 0, call = 0;
  std::vector<int64_t> addresses;
  std::vector<int64_t> source_lines;  // All 0 unless the phases depend on them.
};

class BankCounter {
 public:
  BankCounter(const Phases& phases, const Operand& operand, Side side);

  // A phase costs the most distinct words that it asks of one bank.
  BankUse Count(const WarpAccess& warp, std::vector<BankRequest>* served = nullptr);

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

SectorUse CountSectors(const std::vector<int64_t>& access, int64_t bits);

// The message of `bank-conflict`.
std::string ConflictText(const std::string& instruction, const BankUse& use);

}  // namespace atomcheck
