// Running one statement of PTX on one lane's values.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "src/base/text.h"
#include "src/scalar/scalar.h"

namespace atomcheck {

// Its registers are any of d, e, a, b and c, and the predicates p, q and r.
inline std::optional<ScalarInstruction> DecodeStatement(std::string_view statement) {
  const PtxModule module = ReadPtx(
      Cat(".version 9.0\n.target sm_100a\n.address_size 64\n",
          ".entry k() { .reg .b64 d, e, a, b, c; .reg .pred p, q, r;\n", statement, ";\n}"));
  return DecodeScalar(module.functions[0].instructions[0]);
}

// `values` are of the inputs that are no literals.
inline std::vector<uint64_t> OneLane(const ScalarInstruction& instruction,
                                     const std::vector<uint64_t>& values) {
  std::array<LaneValues, kMostScalarInputs> in{};
  std::array<LaneValues, kMostScalarOutputs> out{};
  size_t next = 0;
  for (size_t i = 0; i < instruction.inputs.size(); ++i) {
    const auto& [operand, type] = instruction.inputs[i];
    const bool is_given =
        operand.kind == PtxOperand::Kind::kRegister || operand.kind == PtxOperand::Kind::kCarry;
    in[i].back() = is_given ? values.at(next++) : ImmediateBits(operand, type);
  }
  instruction.Run(in.data(), out.data());
  std::vector<uint64_t> results;
  for (size_t i = 0; i < instruction.outputs.size(); ++i) results.push_back(out[i].back());
  return results;
}

}  // namespace atomcheck
