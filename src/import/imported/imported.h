// A document made from something else, with what that left open.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/base/error.h"
#include "src/ir/hardware.h"
#include "src/ir/rule.h"
#include "src/ir/subject.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {

// What the command line adds to the text.
struct ImportOptions {
  std::string architecture;
  std::string type;
  std::string instruction;
  std::vector<int64_t> shape;
  std::optional<SwizzleUnit> swizzle_unit;
  // For C++.
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  std::vector<std::string> atoms;
  bool in_place = false;
};

// Something in the input that should have been checked and could not be. It is never a pass.
struct Gap {
  Rule rule;
  Subject subject;
  std::string reason;
};

struct Imported {
  std::string document;
  std::vector<Location> origins;       // In the input, for each line of the document.
  std::vector<std::string> unchecked;  // What the input does not speak of at all.
  std::vector<Gap> gaps;
  std::vector<std::string> remarks;
  std::map<std::string, LinearLayout> linear_layouts;  // By tensor, as the input had them.
  // What to add if a subject breaks no rule.
  std::vector<std::pair<Subject, std::string>> advice_if_sound;
  // For C++: each atom as a document of its own, since each is mended apart.
  std::map<Subject, std::string> atom_documents;
  std::optional<Evidence> evidence;  // Of the instructions that the document's own are made of.

  // A place in the document -> the place in the input that it came from.
  Location OriginOf(const Location& location) const;
};

}  // namespace atomcheck
