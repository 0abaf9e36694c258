#include "src/copies/fit_offsets.h"

#include <algorithm>
#include <bit>
#include <map>

#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

// After this many lines, each of the usual swizzles repeats.
constexpr int64_t kLinesOfPattern = 8;

std::optional<Unswizzled> TryToUndo(std::span<const int64_t> addresses, int64_t base,
                                    Swizzle swizzle) {
  Unswizzled result{base, swizzle, swizzle.Undo(addresses[0] - base)};
  result.steps.reserve(addresses.size());
  for (const int64_t address : addresses)
    result.steps.push_back(swizzle.Undo(address - base) - result.offset);
  if (!FitLayout(result.steps)) return std::nullopt;
  return result;
}

// A bit of the thread's number flips one bit of a plain offset. Where it flips two, the lower is
// the swizzle's doing.
std::vector<Swizzle> LikelySwizzles(std::span<const int64_t> addresses, int64_t base) {
  std::map<int, uint64_t> lower_bits_by_shift;
  for (size_t thread = 1; thread < addresses.size(); thread *= 2) {
    const auto flipped = static_cast<uint64_t>((addresses[thread] - base) ^ (addresses[0] - base));
    if (std::popcount(flipped) != 2) continue;
    const int lower = std::countr_zero(flipped);
    lower_bits_by_shift[BitLength(flipped) - 1 - lower] |= uint64_t{1} << lower;
  }
  std::vector<Swizzle> swizzles;
  for (const auto& [shift, lower_bits] : lower_bits_by_shift) {
    const int lowest = std::countr_zero(lower_bits);
    const int bits = BitLength(lower_bits) - lowest;
    if (bits <= shift) swizzles.push_back({bits, lowest, shift});
  }
  return swizzles;
}

}  // namespace

std::optional<Unswizzled> UndoSwizzle(std::span<const int64_t> addresses, int64_t line) {
  if (auto plain = TryToUndo(addresses, addresses[0], {})) return plain;
  const int64_t least = std::ranges::min(addresses);
  std::vector<int64_t> bases = {0, least};
  for (int64_t back = 0; back < kLinesOfPattern && back <= least / line; ++back)
    bases.push_back((least / line - back) * line);
  for (const int64_t base : bases) {
    for (const Swizzle& swizzle : LikelySwizzles(addresses, base)) {
      const int64_t whole_periods = (least - base) / swizzle.period() * swizzle.period();
      if (auto found = TryToUndo(addresses, base + whole_periods, swizzle)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace atomcheck
