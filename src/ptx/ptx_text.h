// Just enough of PTX's syntax to read what nvcc writes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace atomcheck {

// "@!%p1 ld.shared.v2.u32 {%r1, %r2}, [%r3+8];", or a label.
struct PtxStatement {
  std::string label;
  std::string predicate;  // With its `!`.
  std::string mnemonic;
  std::vector<std::string> operands;  // Without spaces; braces and brackets are kept.
};

// Between a function's braces, comments included. Nothing if the module does not define it.
std::optional<std::string_view> PtxFunctionBody(std::string_view module, const std::string& name);

// Declarations and scopes are left out.
std::vector<PtxStatement> ParsePtx(std::string_view body);

// "{a,b}" -> a and b; anything else -> itself.
std::vector<std::string> PtxVector(const std::string& operand);

// The bytes of a global variable, up to the first zero.
std::string PtxString(std::string_view module, const std::string& name);

}  // namespace atomcheck
