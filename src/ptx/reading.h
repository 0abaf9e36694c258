// What the readers of a module's statements share.
#pragma once

#include <cstdint>
#include <optional>

#include "src/ptx/lexer.h"
#include "src/ptx/module.h"
#include "src/ptx/names.h"

namespace atomcheck {

struct PtxReading {
  PtxLexer lexer;
  PtxNames names;
  PtxModule module;
  PtxFunction function;  // The one being read.
  int depth = 0;

  std::optional<PtxOperand> Find(std::string_view name) { return names.Find(name, function); }
};

bool SeesDeclaration(const PtxLexer& lexer);

// From the space to the semicolon.
void ReadDeclaration(PtxReading& reading, bool is_extern);

// One of a function's parameters or results.
PtxOperand ReadParameter(PtxReading& reading);

// From the guard to the semicolon. It is added to the function.
void ReadPtxInstruction(PtxReading& reading, std::optional<uint32_t> source);

}  // namespace atomcheck
