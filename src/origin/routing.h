// Which bytes of an instruction's inputs each byte of its results is made of.
#pragma once

#include <array>
#include <cstdint>

#include "src/scalar/scalar.h"

namespace atomcheck {

// The data inputs' bytes are numbered one after another, and so are the outputs'.
inline constexpr int kMostRoutedBytes = 16;

struct ByteRoute {
  enum class Kind : uint8_t { kZero, kCopy, kSign, kMixed };

  Kind kind = Kind::kZero;
  uint8_t source = 0;    // Of a copy, or of the sign.
  uint16_t sources = 0;  // Of a mixed byte, as a mask.
  uint64_t pattern = 0;  // Of a mixed byte, the source of each bit.
};
using ByteRoutes = std::array<ByteRoute, kMostRoutedBytes>;

inline int BytesOf(const ScalarOperand& operand) { return (BitsOf(operand.type) + 7) / 8; }

// For an instruction each of whose result's bits is zero or a bit of a data input, once the other
// inputs have the values in `controls`. It finds out by running the instruction, so that shifts and
// selectors have their meaning in one place.
ByteRoutes FindRoutes(const ScalarInstruction& instruction, uint32_t data_inputs,
                      const std::array<uint64_t, kMostScalarInputs>& controls);

// Of a bitwise instruction. Bit a << 2 | b << 1 | c is the result for those bits of its inputs.
uint8_t TruthTableOf(const ScalarInstruction& instruction, uint64_t fourth_input);

}  // namespace atomcheck
