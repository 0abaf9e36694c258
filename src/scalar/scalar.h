// The instructions that compute each lane's results from that lane's operands and nothing else.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "src/ptx/module.h"

namespace atomcheck {

// An input holds its register's bits, zero-extended, and they may be more than its type's. An
// output is extended to 64 bits as its type's sign asks. A predicate is 0 or 1.
using LaneValues = std::array<uint64_t, 32>;

inline constexpr size_t kMostScalarInputs = 6;
inline constexpr size_t kMostScalarOutputs = 4;

// What those who follow data through a kernel need to tell apart.
enum class ScalarKind : uint8_t {
  kMove,  // The outputs are the inputs' bits, low first, however either are cut into registers.
  kSelect,
  kPermute,
  kAnd,
  kOr,
  kXor,
  kLogic3,
  kShiftLeft,
  kShiftRight,
  kFunnelShift,
  kExtractBits,
  kInsertBits,
  kConvert,
  kAdd,
  kSubtract,
  kMultiply,
  kMultiplyAdd,
  kNegate,
  kOther,
};

class Formula;

// What an integer instruction's result depends on.
enum class ScalarReading : uint8_t {
  kLowBits,     // As many of each operand's as the result has, so signs do not matter.
  kNumbers,     // The numbers that their types make of the operands.
  kDivision,    // The same, of which the second must be positive.
  kDifference,  // Only whether the first two have the same bits.
};

struct ScalarOperand {
  PtxOperand operand;  // Never a vector or a pair: their parts are operands of their own.
  PtxType type = PtxType::kB32;
};

struct ScalarInstruction {
  // It computes all lanes, whatever they hold, and never traps.
  using Function = void (*)(const ScalarInstruction&, const LaneValues* inputs,
                            LaneValues* outputs);
  // The same meaning, before its result is wrapped into its type. It may throw NoFormula.
  using OnFormulas = Formula (*)(const ScalarInstruction&, const Formula* inputs);

  ScalarKind kind = ScalarKind::kOther;
  std::vector<ScalarOperand> inputs, outputs;  // In the order in which they are written.
  bool is_commutative = false;                 // In its first two inputs.
  bool is_approximate = false;                 // A GPU's result may differ, within a stated bound.
  bool is_plain_form =
      true;  // No .sat, .relu, .ftz, .hi, mode or the like alters what `kind` says.
  Function function = nullptr;
  OnFormulas on_formulas = nullptr;  // Only index arithmetic has it.
  ScalarReading reading = ScalarReading::kNumbers;
  uint64_t modifiers = 0;  // For the two functions.

  void Run(const LaneValues* in, LaneValues* out) const { function(*this, in, out); }
};

// Nothing if it is no scalar instruction, or a form that is not known. It throws if its operands do
// not fit. A register of 128 bits is never an operand.
std::optional<ScalarInstruction> DecodeScalar(const PtxInstruction& instruction);

// What a literal is as an operand of this type.
uint64_t ImmediateBits(const PtxOperand& literal, PtxType type);

}  // namespace atomcheck
