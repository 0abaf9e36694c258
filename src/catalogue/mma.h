// The MMA fragments of specs/mma.toml.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "src/base/spelling.h"
#include "src/layout/layout.h"

namespace atomcheck {

enum class MmaOperand : uint8_t { kA, kB, kC };
constexpr auto Spellings(MmaOperand) { return std::array{"A", "B", "C"}; }

// Which of M, N and K are an operand's two modes.
constexpr std::array<int, 2> ModesOf(MmaOperand operand) {
  return {operand == MmaOperand::kB ? 1 : 0, operand == MmaOperand::kC ? 1 : 2};
}

struct MmaFragment {
  MmaOperand operand;
  std::array<int64_t, 3> shape_mnk;
  Layout tv;  // (thread, value) -> column-major index within the operand.
};

// By CuTe's name, or by a shape such as "m16n8k16", whose types `element_bits` then decides.
MmaFragment FindMmaFragment(std::string_view name, MmaOperand operand, int64_t element_bits);

// With `*` for wgmma's N.
std::vector<std::string> MmaNames();

}  // namespace atomcheck
