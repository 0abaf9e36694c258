// The rules that a document can break. specs/rules.toml has the page that explains each.
#pragma once

#include <array>

#include "src/base/spelling.h"

namespace atomcheck {

enum class Rule : uint8_t {
  kAtomShape,
  kNotBijective,
  kWrongRoute,
  kUnsupportedArch,
  kMisaligned,
  kNotContiguous,
  kOutOfBounds,
  kNotCovered,
  kWriteRace,
  kWrongElement,
  kMissingBarrier,
  kBankConflict,
  kCuteRefuses,
  kTmaRank,
  kTmaAddress,
  kTmaDims,
  kTmaStride,
  kTmaBox,
  kTmaInnerBox,
  kTmaElementStride,
  kTmaSwizzleSpan,
  kTmaFill,
  kTmaBoxBytes,
  kTmaCorner,
  kTmaMode,
  kTmaUnwise,
  kTmaCoordinate,
  kTmaSharedAddress,
  kTmaStoreOverrun,
  kTmaRounding,
  kBulkSize,
  kClusterRank,
  kExpectTx,
  kInvalidInput,
  kStaleRead,
  kNonCoherentRead,
  kDataRace,
  kProxyFence,
  kUninitializedRead,
  kDeadlock,
  kInvalidUse,
  kOverflow,
};

constexpr auto Spellings(Rule) {
  return std::array{
      "atom-shape",        "not-bijective",  "wrong-route",        "unsupported-arch",
      "misaligned",        "not-contiguous", "out-of-bounds",      "not-covered",
      "write-race",        "wrong-element",  "missing-barrier",    "bank-conflict",
      "cute-refuses",      "tma-rank",       "tma-address",        "tma-dims",
      "tma-stride",        "tma-box",        "tma-inner-box",      "tma-element-stride",
      "tma-swizzle-span",  "tma-fill",       "tma-box-bytes",      "tma-corner",
      "tma-mode",          "tma-unwise",     "tma-coordinate",     "tma-shared-address",
      "tma-store-overrun", "tma-rounding",   "bulk-size",          "cluster-rank",
      "expect-tx",         "invalid-input",  "stale-read",         "non-coherent-read",
      "data-race",         "proxy-fence",    "uninitialized-read", "deadlock",
      "invalid-use",       "overflow"};
}

enum class Severity : uint8_t { kError, kWarning };
constexpr auto Spellings(Severity) { return std::array{"error", "warning"}; }

}  // namespace atomcheck
