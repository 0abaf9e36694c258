// Every form that DecodeScalar knows, written out, so that an assembler and a GPU can be asked.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/scalar/scalar.h"

namespace atomcheck {

// What first has a form. Older targets have most of Hopper's, and the decoder asks for none.
enum class ScalarTarget : uint8_t { kHopper, kBlackwell, kBeyondPtx90 };
constexpr auto Spellings(ScalarTarget) { return std::array{"sm_90", "sm_100a", "PTX 9.1"}; }

// The forms of one line of syntax, such as "add{.rnd}{.ftz}{.sat}.f32".
struct ScalarFamily {
  std::string syntax;
  ScalarTarget target = ScalarTarget::kHopper;

  bool operator==(const ScalarFamily&) const = default;
};

struct WrittenScalar {
  std::string mnemonic;
  // "add.s32 %o0, %i0, %i1": %iN is input N, unless that is a literal or the carry.
  std::string statement;
  ScalarInstruction instruction;
};

std::vector<ScalarFamily> AllScalarFamilies();

// It throws if the syntax has no known form, or more than a family should.
std::vector<WrittenScalar> FormsOf(const ScalarFamily& family);

}  // namespace atomcheck
