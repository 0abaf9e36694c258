// Pasted text, and what atomcheck makes of it.
#pragma once

#include <string>

#include "src/review/review.h"
#include "tests/support/commands.h"

namespace atomcheck {

inline std::string Pasted(const std::string& name) {
  return Contents("tests/data/pasted/" + name + ".txt");
}

inline Report ReportOnPaste(const std::string& text, const ImportOptions& options = {}) {
  static Solver solver;
  return ReviewInput("-", text, options, {.verify = {.read = {options.architecture}}}, solver);
}

inline std::string DocumentOfPaste(const std::string& text, const ImportOptions& options = {}) {
  return Import("-", text, options).document;
}

}  // namespace atomcheck
