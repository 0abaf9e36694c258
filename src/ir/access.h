// Accesses: which bits an issue touches, who touches them, and what tells that it is done.
//
// They are all that order is about. Two tensors that overlap, two stages of one, a bare address and
// a multicast are then one case.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "src/expr/expr.h"
#include "src/ir/hardware.h"
#include "src/ir/side.h"

namespace atomcheck {

// The path by which memory is reached. Generic and asynchronous accesses need a fence between them.
// No fence reaches the non-coherent cache, so it is only for bytes that the kernel never writes.
enum class Proxy : uint8_t { kGeneric, kNonCoherent, kAsync };
constexpr auto Spellings(Proxy) { return std::array{"generic", "non_coherent", "async"}; }

// What shows that an operation is done. Each is spelled as the instruction that waits for it.
enum class Completion : uint8_t {
  kAtOnce,
  kMbarrier,
  kCopyGroup,
  kBulkGroup,
  kTensorLoads,
  kTensorStores,
  kTensorCommit,
  kWarpgroupMma,
  kTensorMma,  // Apart from kTensorCommit, since an MMA follows a tcgen05.cp in a pipeline.
  kVectorMemoryCount,
  kAsyncLoadCount,
  kAsyncStoreCount,
  kTensorLoadCount,
  kTensorStoreCount,
};
constexpr auto Spellings(Completion) {
  return std::array{"at_once",
                    "mbarrier",
                    "cp.async.wait_group",
                    "cp.async.bulk.wait_group",
                    "tcgen05.wait::ld",
                    "tcgen05.wait::st",
                    "tcgen05.commit",
                    "wgmma.wait_group",
                    "tcgen05.commit",
                    "s_waitcnt vmcnt",
                    "s_wait_asynccnt for loads",
                    "s_wait_asynccnt for stores",
                    "s_wait_tensorcnt for loads",
                    "s_wait_tensorcnt for stores"};
}

// Whether the thread that starts such an operation must wait for it, and no other can.
constexpr bool IsAwaitedByItsThread(Completion completion) {
  return completion > Completion::kMbarrier;
}

enum class Effect : uint8_t { kRead, kWrite, kReduce };
constexpr auto Spellings(Effect) { return std::array{"reads", "writes", "reduces into"}; }

// Each thread may move its own data, or one may start the copy engine.
enum class Mover : uint8_t { kThreads, kEngine };

// Who runs an operation, and how it ends.
struct Actor {
  Mover mover = Mover::kThreads;
  int64_t cta = 0;  // In its cluster.
  Proxy proxy = Proxy::kGeneric;
  Completion completion = Completion::kAtOnce;
  int64_t signalled_cta = 0;  // Whose mbarrier counts its bytes, if one does.
};

// For each point of `index`, if `guard`: `thread` touches `run_bits` from `bit` on.
struct Access {
  Effect effect = Effect::kRead;
  Space space = Space::kGlobal;
  int64_t cta = 0;  // Whose memory, where each has its own.
  std::vector<Expr> index;
  Expr guard = true;
  Expr bit;  // As tensors count within that memory; registers are numbered thread by thread.
  int64_t run_bits = 0;
  Expr thread;
  Actor actor;
  int64_t tx_bytes = 0;  // What a write adds to the count of the mbarrier that it signals.

  bool writes() const { return effect != Effect::kRead; }
  Side side() const { return writes() ? Side::kDst : Side::kSrc; }
};

}  // namespace atomcheck
