// A line of the instruction set: how it is spelled, which operands it takes, and what it computes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "src/scalar/forms.h"
#include "src/scalar/scalar.h"

namespace atomcheck::scalar {

// What the words of a mnemonic say, besides its types. `.le` is kLess and kEqual, `.rzi` is kRz and
// kToInteger, and `.finite` is kNormal and kSubnormal.
// clang-format off
enum Flag : uint8_t {
  kLess, kEqual, kGreater, kUnordered,
  kNormal, kSubnormal, kInfinite, kNotANumber,
  kRz, kRm, kRp, kRna, kRs, kToInteger,
  kFtz, kSat, kSatfinite, kRelu, kKeepsNan, kXorsign, kAbs, kOob,
  kHi, kClamp, kShiftamt, kAnd, kOr, kXor,
  kF4e, kB4e, kRc8, kEcl, kEcr, kRc16,
  kThenAdd, kThenMin, kThenMax,
  kE4m3x4, kE5m2x4, kE2m3x4, kE3m2x4, kE2m1x4,
};
// clang-format on

template <typename... Flags>
constexpr uint64_t MaskOf(Flags... flags) {
  return (uint64_t{0} | ... | (uint64_t{1} << flags));
}

struct ScalarTraits {
  ScalarKind kind = ScalarKind::kOther;
  bool is_commutative = false;
  bool is_approximate = false;
  ScalarTarget target = ScalarTarget::kHopper;
  // Where the syntax alone would allow too much. It is given the first two types named.
  bool (*allows)(PtxType, PtxType) = nullptr;

  constexpr ScalarTraits OnBlackwell() const {
    return {kind, is_commutative, is_approximate, ScalarTarget::kBlackwell, allows};
  }
};

inline constexpr ScalarTraits kCommutative{.is_commutative = true};
inline constexpr ScalarTraits kApproximate{.is_approximate = true};
inline constexpr ScalarTraits kBlackwell{.target = ScalarTarget::kBlackwell};
inline constexpr ScalarTraits kAdds{ScalarKind::kAdd, true};
inline constexpr ScalarTraits kSubtracts{ScalarKind::kSubtract};
inline constexpr ScalarTraits kMultiplies{ScalarKind::kMultiply, true};
inline constexpr ScalarTraits kMultipliesAndAdds{ScalarKind::kMultiplyAdd, true};
inline constexpr ScalarTraits kNegates{ScalarKind::kNegate};
inline constexpr ScalarTraits kMoves{ScalarKind::kMove};
inline constexpr ScalarTraits kConverts{ScalarKind::kConvert};

struct ScalarMeaning {
  // NOLINTNEXTLINE(google-explicit-constructor): most lines give only a function.
  constexpr ScalarMeaning(ScalarInstruction::Function function,
                          ScalarInstruction::OnFormulas on_formulas = nullptr,
                          ScalarReading reading = ScalarReading::kNumbers)
      : function(function), on_formulas(on_formulas), reading(reading) {}

  ScalarInstruction::Function function;
  ScalarInstruction::OnFormulas on_formulas;
  ScalarReading reading;
};

// The first line that fits an instruction is taken, so a quick special case precedes its rule.
struct ScalarDefinition {
  // As in the manual, "mul{.rnd}{.ftz}.f32|f32x2": braces are optional, and `rnd` is one of the
  // sets that syntax.cc names. Types must come in this order, and other words may come in any.
  std::string_view syntax;
  // Their types, as in "pred|pred = T T pred" or "b64 = {b32,b32}". T, U and V are the types that
  // the mnemonic names, W is twice as wide as T, `carry` is an operand that is never written,
  // and `literal` is a byte that no register may give.
  std::string_view operands;
  ScalarMeaning meaning;
  ScalarTraits traits = {};
};

std::span<const ScalarDefinition> IntegerDefinitions();
std::span<const ScalarDefinition> BitDefinitions();
std::span<const ScalarDefinition> VideoDefinitions();
std::span<const ScalarDefinition> FloatDefinitions();
std::span<const ScalarDefinition> ComparisonDefinitions();
std::span<const ScalarDefinition> ConversionDefinitions();

}  // namespace atomcheck::scalar
