// A drawn kernel as each strand sees it, with all that needs no schedule worked out.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <vector>

#include "tests/kernel/campaign/drawn_kernel.h"
#include "tests/kernel/campaign/fault.h"

namespace atomcheck::drawn {

constexpr int kMostAccesses = 192, kMostSignals = 32, kMostNotes = 64;
using AccessSet = std::bitset<kMostAccesses>;

// A tile is two cells: the leader's slice, and then the followers'. An accumulator is one, and so
// is a flag or an mbarrier.
constexpr int kFirstGlobalCell = 2 * kMostBlocks * kSharedTiles;
constexpr int kFirstTensorCell = kFirstGlobalCell + 2 * kGlobalTiles;
constexpr int kFirstFlagCell = kFirstTensorCell + kAccumulators;
constexpr int kFirstMbarrierCell = kFirstFlagCell + kMostIds;
constexpr int kCells = kFirstMbarrierCell + kMostBlocks * kMostIds;

constexpr bool IsSharedCell(int cell) { return cell < kFirstGlobalCell; }
constexpr bool IsGlobalCell(int cell) { return !IsSharedCell(cell) && cell < kFirstTensorCell; }
constexpr bool IsTensorCell(int cell) { return cell >= kFirstTensorCell && cell < kFirstFlagCell; }
constexpr int OwnerOf(int shared_cell) { return shared_cell / 2 / kSharedTiles; }
constexpr int MbarrierOf(int block, int id) { return block * kMostIds + id; }

// Who makes an access.
enum class Engine : uint8_t { kThread, kCopy, kAsyncStore, kBulk, kMma };

struct CellAccess {
  int cell = 0;
  bool writes = false;
  Engine engine = Engine::kThread;
  int block = 0;               // The issuer's.
  std::optional<Scope> scope;  // Of a strong access.
};

// What an asynchronous operation does to an mbarrier, at any time after it is issued.
struct Signal {
  int mbarrier = 0;
  int issuer_block = 0;
  int arrivals = 0;
  int slices = 0;
  AccessSet completes;
  std::optional<int> after;  // A signal that comes first.
  bool is_commit = false;
};

struct Action {
  Step step;  // A kPeek has the operands of its wait.
  int place = 0;
  std::vector<int> reads, writes;  // Accesses. A copy's nth write takes read n % reads.size().
  std::vector<int> signals;
  AccessSet completes;  // Of a wait for the strand's own operations.
  // Where the state keeps what a wait saw, or what a wgmma's issuers had seen. The strands that
  // take such a step together share one note.
  std::optional<int> note;
  std::optional<int> peek_note;   // Of a wait that may be skipped.
  std::optional<int> last_wgmma;  // The place of the last that a kWgmmaWait completes.
};

struct Script {
  std::vector<std::vector<Action>> strands;  // Each ends with kExit.
  std::vector<CellAccess> accesses;
  std::vector<Signal> signals;
  int notes = 0;
  Rules rules = Rules::kManual;

  std::array<AccessSet, kCells> on_cell;
  AccessSet writes;
};

// Nothing, if it has more accesses, signals or notes than a state can hold.
std::optional<Script> ScriptOf(const DrawnKernel& kernel, Rules rules);

}  // namespace atomcheck::drawn
