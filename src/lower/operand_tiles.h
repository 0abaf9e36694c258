// Settling what an operand step leaves open, and cutting its tensor into the parts that single
// instructions take.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "src/document/document.h"
#include "src/ir/program.h"

namespace atomcheck {

struct OperandTile {
  MatrixInstruction instruction;  // With its shape and its types.
  const Tensor* tensor = nullptr;
  Space space = Space::kShared;
  std::array<int64_t, 2> shape{};   // Of the tile, in one CTA.
  std::array<int64_t, 2> extent{};  // Of one instruction's part of it.
  // A tensor of scale factors may repeat each with a stride of 0, as CuTe's do, for this many
  // columns.
  int64_t column_step = 1;
  std::string misfit;  // If not empty, why the instruction cannot take the tensor.
};

// It throws where the step does not say enough.
OperandTile CutOperandTile(const Program& program, const StepDecl& decl, const OperandStep& step);

// Adds a tensor in the space `operand` for each operand step, such as "mma.A". It returns their
// names, by step.
std::map<size_t, std::string> DeclareOperandTensors(const Document& document, Program& program);

}  // namespace atomcheck
