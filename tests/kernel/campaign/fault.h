// What one schedule of a drawn kernel can do wrong.
#pragma once

#include <array>
#include <cstdint>

namespace atomcheck::drawn {

enum class Harm : uint8_t {
  kRace,
  kNoProxyFence,
  kUnwrittenStored,
  kDeadlock,
  kPairsDifferently,  // An arrival, a signal or a wait has another phase than in another schedule.
  kBarrierMisused,
  kMbarrierNotReady,
  kBlockNotAlive,
  kTensorMemoryFreed,
};
constexpr auto Spellings(Harm) {
  return std::array{"race",
                    "no proxy fence",
                    "unwritten bytes stored",
                    "deadlock",
                    "pairs differently",
                    "barrier misused",
                    "mbarrier not ready",
                    "block not alive",
                    "tensor memory freed"};
}

// The interpreter allows six things that the manual does not, and its report says so.
//  - A tcgen05.commit releases all that its thread has seen.
//  - An mbarrier.init may follow the fence.mbarrier_init that is meant for it.
//  - Unordered writes of unwritten bits count as writes of one value.
//  - An mbarrier may be invalidated before a commit arrives on it.
//  - A bulk copy needs no proxy fence to overwrite a generic write that has been read.
//  - A block that has used tensor memory may exit with a bulk store in flight.
enum class Rules : uint8_t { kManual, kWithLiberties };

// It is thrown by the move that meets it.
struct Fault {
  Harm harm;
};

}  // namespace atomcheck::drawn
