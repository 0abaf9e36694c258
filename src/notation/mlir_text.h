// The parts of MLIR's syntax that layouts and types have in common.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace atomcheck {

// "#mma = #ttg.nvidia_mma<...>" or "!tile = memref<...>".
struct AliasDefinition {
  std::string_view name, value;  // The name has its # or !.
};
std::optional<AliasDefinition> ReadAliasDefinition(std::string_view line);

class MlirAliases {
 public:
  // It replaces any earlier one of the name, as in a file of several tests.
  void Define(const AliasDefinition& alias);
  // With the value of each alias that starts with one of `signs`.
  std::string Expanded(std::string_view text, std::string_view signs = "#!");
  bool WasUsed(std::string_view name) const { return used_.contains(name); }

 private:
  std::map<std::string, std::string, std::less<>> values_;
  std::set<std::string, std::less<>> used_;
};

// What is left of lines that define aliases, or else the last definition's value, with none in it.
std::string WithoutAliases(std::string_view text);

// What stands within "tensor<128x64xf16, #mma>" or "memref<?x64xf16, 3>".
struct ShapedType {
  static constexpr int64_t kDynamic = -1;

  std::vector<int64_t> shape;
  std::string type;  // A pointer is a u64.
  std::vector<std::string_view> attributes;
};
ShapedType ReadShapedType(std::string_view inside);

}  // namespace atomcheck
