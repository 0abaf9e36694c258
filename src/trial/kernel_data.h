// The data that a kernel gets on a device, and how its results are compared.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "src/base/random.h"
#include "src/document/document.h"
#include "src/origin/buffer.h"
#include "src/ptx/module.h"

namespace atomcheck {

// Sums of small integers are exact in any order, so they tell a wrong element from other rounding.
enum class SeededData : uint8_t { kSmallIntegers, kRandomNumbers, kGiven };
constexpr auto Spellings(SeededData) {
  return std::array{"small integers", "random numbers", "the given data"};
}

std::string_view ContentsOf(const GlobalBuffer& buffer);
bool HoldsFloats(const GlobalBuffer& buffer);

// Every byte of the buffer, its padding too. `values` bounds a table's entries.
void SeedBuffer(const GlobalBuffer& buffer, const std::optional<Bounds>& values, SeededData data,
                Random& random);

// An instruction whose results PTX does not pin to the bit, if the module has one.
const PtxInstruction* InexactInstructionOf(const PtxModule& module);

// Elements from all over a buffer with these bytes. It is all of a small one.
std::string SampleOf(const GlobalBuffer& buffer, std::string_view bytes);

// What a device left in a buffer: every byte, or SampleOf them.
struct SeenBytes {
  std::string_view bytes;
  bool is_sample = false;
};

struct BufferComparison {
  std::string difference;     // Empty if every element is within its tolerance.
  double tolerance_used = 0;  // The largest share of it.
};

// With `has_tolerance`, a floating-point element may be off by two units of its last place or by
// 2^-10, whichever is more, of its own size or of the root mean square of the buffer's elements.
BufferComparison CompareBuffer(const GlobalBuffer& simulated, const SeenBytes& seen,
                               bool has_tolerance);

}  // namespace atomcheck
