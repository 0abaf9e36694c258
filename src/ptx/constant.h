// PTX's constant expressions, which are C's over 64 bits.
#pragma once

#include <cstdint>
#include <string_view>

#include "src/ptx/lexer.h"
#include "src/ptx/module.h"

namespace atomcheck {

bool SeesConstant(const PtxLexer& lexer);

// An integer or a float of either width.
PtxOperand ReadConstant(PtxLexer& lexer);

uint64_t ReadIntegerConstant(PtxLexer& lexer);

// The `+ 8` or `- 4 * 2` after an address, or 0 if there is none.
uint64_t ReadAddressOffset(PtxLexer& lexer);

// One literal, with no operator, so that a `>` may follow it. `what` names it in the error.
int64_t ReadPtxCount(PtxLexer& lexer, std::string_view what, int64_t least, int64_t most);

}  // namespace atomcheck
