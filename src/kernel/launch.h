// A kernel's launch, and what running it finds.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "src/ir/ensure.h"
#include "src/ir/requirement.h"
#include "src/ir/tensor_map.h"
#include "src/kernel/byte_ranges.h"
#include "src/kernel/observer.h"
#include "src/origin/buffer.h"
#include "src/ptx/module.h"
#include "src/sync/clock.h"

namespace atomcheck {

// Where a document's buffer number `index` lies, before any offset of its own.
constexpr uint64_t UsualBufferAddress(size_t index) { return (uint64_t{index} + 8) << 42; }

// It is within the hardware's limits and the entry's directives, and its arguments fit.
struct KernelLaunch {
  const PtxModule* module = nullptr;
  const PtxFunction* entry = nullptr;
  const Architecture* architecture = nullptr;
  Dim3 grid{1, 1, 1}, block{1, 1, 1}, cluster{1, 1, 1};
  int64_t dynamic_shared_bytes = 0;
  std::vector<std::string> arguments;  // The bytes of each parameter.
  std::vector<GlobalBuffer> buffers;
  std::vector<Ensure> statements;
  // For a program, whose memory outlasts a launch. The module's variables, by their numbers, lie in
  // these buffers; and of these buffers, by their addresses, only some bytes have been written.
  std::map<uint32_t, uint64_t> variable_addresses;
  std::map<uint64_t, ByteRanges*> written_bytes;
  // If there are any, only these clusters run, and the statements are held only to what they write.
  std::vector<Dim3> chosen_clusters;
};

// What a variable starts as, where the module's variables have these addresses. Zeros follow.
std::string LeadingBytesOf(const PtxVariable& variable,
                           const std::map<uint32_t, uint64_t>& addresses);

inline constexpr int64_t kTensorMapBytes = 128;
// The bytes that stand for a map with no symbols. They are not the driver's.
std::string EncodeTensorMap(const TensorMap& map);
// Whether these bytes are such a map, or one that a kernel has built from zeros.
bool IsTensorMap(std::string_view bytes);
std::optional<TensorMap> DecodeTensorMap(std::string_view bytes);

struct KernelOutcome;
class Guide;

struct RunOptions {
  // Whether MMAs are worked out, results are left in the buffers, and unknown data may steer.
  bool computes = false;
  bool is_strict = false;  // What working kernels do against the manual is then an error too.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::function<void(int64_t blocks_done)> on_progress;
  KernelObserver* observer = nullptr;
  // It is asked at the end of a run that computes, while the buffers are still as they were.
  std::function<bool(KernelOutcome&)> keeps_results;
  Guide* guide = nullptr;
};

// What would order two accesses.
enum class MissingOrder : uint8_t {
  kNothingKnown,
  kWarpBarrier,
  kBlockBarrier,
  kClusterBarrier,
  kProxyFence,
  kMapFence,
  kWgmmaFence,
  kCopyWait,
  kBulkReadWait,
  kBulkWait,
  kMbarrierWait,
  kWgmmaWait,
  kTensorLoadWait,
  kTensorStoreWait,
  kTensorCommitWait,
};

struct KernelFinding {
  Rule rule;
  Severity severity = Severity::kError;
  Consequence consequence = Consequence::kWrongResult;
  const PtxInstruction* place = nullptr;  // Of a race, the access that ran later.
  const PtxInstruction* other = nullptr;
  const Ensure* statement = nullptr;
  std::string message;
  std::vector<std::pair<std::string, Int>> witness;
  MissingOrder missing = MissingOrder::kNothingKnown;
  std::optional<Instant> other_instant;  // When `other` ran, in a race.
};

// Why the verdict can be no better than undecided.
struct KernelDoubt {
  std::optional<Rule> rule;  // The only one that it leaves open, if it is only one.
  const PtxInstruction* place = nullptr;
  std::string reason;
};

inline constexpr std::string_view kNoStageIsReused =
    "no mbarrier ends a second phase at this size, so a pipeline's reuse of its stages is not "
    "checked";

struct KernelOutcome {
  bool is_finished = false;  // Every block ran to its end. If not, a finding or a doubt says why.
  std::vector<KernelFinding> findings;  // One for each rule and pair of places.
  std::vector<KernelDoubt> doubts;
  std::vector<std::string> assumptions;
  Evidence evidence = Evidence::kHardware;
  std::optional<Consequence> fault;  // Of the finding that ended the run.
  bool has_failed_assertion = false;
  std::string printed;
  std::set<uint64_t> written_buffers;  // By address.
};

// An InputError has its location in the PTX.
KernelOutcome RunKernel(const KernelLaunch& launch, const RunOptions& options);

}  // namespace atomcheck
