// What a warp-wide access costs: wavefronts in shared memory and sectors in global memory.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "src/expr/evaluate.h"
#include "src/ir/issue.h"

namespace atomcheck {

// The step's worst warp-wide instruction.
struct BankUse {
  int64_t wavefronts = 0;
  int64_t ideal_wavefronts = 0;
  Side side = Side::kSrc;
  // Where the most distinct words are asked of one bank.
  int64_t warp = 0, call = 0, bank = 0;
  std::vector<int64_t> lanes;
};

struct SectorUse {
  int64_t sectors = 0;  // Of 32 bytes.
  int64_t ideal_sectors = 0;
};

struct Traffic {
  std::optional<BankUse> banks;
  std::optional<SectorUse> sectors;
  bool has_unknown_phases = false;  // It uses shared memory, but no count can be given.
};

// `values` gives the symbols; the block is the first. A predicate that depends on symbols counts as
// true.
Traffic MeasureTraffic(const LaneIssue& issue, const Architecture& architecture,
                       const Assignment& values);

// One word that a warp-wide access asks of a bank. A phase's first word of each bank is served in
// its wavefront 0, its second in wavefront 1, and so on.
struct BankRequest {
  int64_t phase, wavefront, bank, word, lane;
};
// Those of the access that `use` is about, by phase and bank.
std::vector<BankRequest> MapBanks(const LaneIssue& issue, const BankUse& use,
                                  const Architecture& architecture, const Assignment& values);

// Whether the issue would have no bank conflict if `relocate` changed each of its shared addresses,
// which are in bits. The addresses are worked out once, so that many candidates can be tried.
using Relocation = std::function<int64_t(int64_t)>;
std::function<bool(const Relocation&)> ConflictTest(const LaneIssue& issue, Side side,
                                                    const Architecture& architecture,
                                                    const Assignment& values);

}  // namespace atomcheck
