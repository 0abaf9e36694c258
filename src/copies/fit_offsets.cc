#include "src/copies/fit_offsets.h"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

// How far before the least address a swizzle's tile is sought.
constexpr int64_t kMostLinesBack = 64;
// A swizzle may act on this many more bits than the threads vary.
constexpr int kMostUnseenBits = 2;

// One way to explain the addresses.
struct Guess {
  int64_t base = 0;
  Swizzle swizzle;
  // Of the layout that it would give, judged by threads 1, 2, 4 and so on.
  int negative_strides = 0, modes = 0;
  bool has_binary_strides = true;  // Each is 0 or a power of two, so no guess is plainer.

  Guess(std::span<const int64_t> addresses, int64_t base, Swizzle swizzle)
      : base(base), swizzle(swizzle) {
    const int64_t first = OffsetOf(addresses[0]);
    std::optional<int64_t> last_stride;
    for (size_t thread = 1; thread < addresses.size(); thread *= 2) {
      const int64_t stride = OffsetOf(addresses[thread]) - first;
      negative_strides += stride < 0;
      modes += !last_stride || stride != 2 * *last_stride;
      has_binary_strides = has_binary_strides && (stride == 0 || IsPowerOfTwo(stride));
      last_stride = stride;
    }
  }

  int64_t OffsetOf(int64_t address) const { return swizzle.Undo(address - base); }
  auto awkwardness() const { return std::tuple(negative_strides, modes, swizzle.bits); }
};

std::optional<Unswizzled> TryGuess(std::span<const int64_t> addresses, const Guess& guess) {
  Unswizzled result{guess.base, guess.swizzle, guess.OffsetOf(addresses[0])};
  result.steps.reserve(addresses.size());
  for (const int64_t address : addresses)
    result.steps.push_back(guess.OffsetOf(address) - result.offset);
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
    const int seen = BitLength(lower_bits) - lowest;
    for (int bits = seen; bits <= std::min(seen + kMostUnseenBits, shift); ++bits)
      swizzles.push_back({bits, lowest, shift});
  }
  return swizzles;
}

}  // namespace

std::optional<Unswizzled> UndoSwizzle(std::span<const int64_t> addresses,
                                      std::optional<int64_t> line) {
  Guess best(addresses, addresses[0], {});
  std::optional<Unswizzled> found = TryGuess(addresses, best);
  if (!line) return found;
  const int64_t least = std::ranges::min(addresses);
  std::vector<int64_t> bases = {0, least};
  for (int64_t back = 0; back < kMostLinesBack && back <= least / *line; ++back)
    bases.push_back((least / *line - back) * *line);
  std::vector<std::pair<int64_t, Swizzle>> tried;
  for (const int64_t base : bases) {
    if (found && best.has_binary_strides) break;
    for (const Swizzle& swizzle : LikelySwizzles(addresses, base)) {
      const std::pair key(least - (least - base) % swizzle.period(), swizzle);
      if (std::ranges::contains(tried, key)) continue;
      tried.push_back(key);
      const Guess guess(addresses, key.first, swizzle);
      if (found && guess.awkwardness() >= best.awkwardness()) continue;
      if (std::optional<Unswizzled> better = TryGuess(addresses, guess)) {
        found = std::move(better);
        best = guess;
      }
    }
  }
  return found;
}

}  // namespace atomcheck
