// Finds Copy_Traits specialisations and copy operations in preprocessed C++.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace atomcheck {

struct Declaration {
  std::string name;   // The traits' template arguments as written, or an operation's own name.
  std::string scope;  // What opens its namespaces: "namespace a { namespace b { ".
  int line = 0;
  bool is_template = false;
  bool has_traits = true;  // Else it is a struct with SRegisters, for which none were found.
  std::map<std::string, int> alias_lines;  // Of SrcLayout and the like.
};

struct Declarations {
  std::vector<Declaration> own;        // The header's, in order.
  std::vector<std::string> described;  // The bare names of the operations with traits in any file.
};
// Takes TranslationUnit::header_lines.
Declarations FindDeclarations(std::string_view reduced);

// "a::Op<int>" -> "Op".
std::string BareOperationName(std::string_view name);

}  // namespace atomcheck
