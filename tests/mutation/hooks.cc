#include "tests/mutation/hooks.h"

namespace atomcheck {

std::vector<Node> RealParseSpecs(std::string_view prefix) asm(
    "__real__ZN9atomcheck10ParseSpecsESt17basic_string_viewIcSt11char_traitsIcEE");
std::vector<Node> HookedParseSpecs(std::string_view prefix) asm(
    "__wrap__ZN9atomcheck10ParseSpecsESt17basic_string_viewIcSt11char_traitsIcEE");
Program RealLower(const Document&, const LowerOptions&) asm(
    "__real__ZN9atomcheck5LowerERKNS_8DocumentERKNS_12LowerOptionsE");
Program HookedLower(const Document&, const LowerOptions&) asm(
    "__wrap__ZN9atomcheck5LowerERKNS_8DocumentERKNS_12LowerOptionsE");

Hooks& TheHooks() {
  static Hooks hooks;
  return hooks;
}

std::vector<Node> HookedParseSpecs(std::string_view prefix) {
  std::vector<Node> files = RealParseSpecs(prefix);
  if (TheHooks().after_parsing) TheHooks().after_parsing(prefix, files);
  return files;
}

Program HookedLower(const Document& document, const LowerOptions& options) {
  Program program = RealLower(document, options);
  if (TheHooks().after_lowering) TheHooks().after_lowering(program);
  return program;
}

}  // namespace atomcheck
