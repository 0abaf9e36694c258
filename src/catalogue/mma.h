// How threads hold an operand of a matrix instruction.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "src/base/spelling.h"
#include "src/ir/hardware.h"
#include "src/layout/layout.h"

namespace atomcheck {

struct MmaForm;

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
  // The instructions that its name may mean. None if the document gave the layout itself.
  std::vector<const MmaForm*> forms;
};

// By an instruction or CuTe's name for it, for a tensor of any type, since a kernel may convert
// it. Or by a shape such as "m16n8k16", among whose instructions the type then decides.
MmaFragment FindMmaFragment(std::string_view name, MmaOperand operand, const ElementType& type);

}  // namespace atomcheck
