// The tensor maps of MLIR's nvgpu dialect: their types, and the operations that create them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/import/imported/import_draft.h"

namespace atomcheck {

// It takes statements whose aliases are expanded, in order.
class MlirMaps {
 public:
  // Whether the operation has no bearing on any copy but what Read finds in it.
  static bool Understands(std::string_view operation);

  // The result is whether the statement has a map's type.
  bool Read(std::string_view statement, Location origin);
  bool empty() const { return maps_.empty(); }
  void Import(ImportDraft& out) const;

 private:
  struct Map {
    std::string type;  // "tensor = memref<...>, swizzle = ...".
    Location origin;
    // Of one that an operation creates. The box has kDynamic for an operand that is not known.
    std::optional<std::vector<int64_t>> box;
    std::string source;  // What stands within its memref<>, if that is known.
  };

  static void Import(const Map& given, const std::string& name, ImportDraft& out);
  void ReadCreation(std::string_view operands, Map& map) const;

  std::map<std::string, int64_t, std::less<>> constants_;
  std::map<std::string, std::string, std::less<>> casts_;  // The type that each started as.
  std::vector<Map> maps_;
};

}  // namespace atomcheck
