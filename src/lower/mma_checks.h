// What a register tensor that is made from one of the catalogue's MMAs asks of the target.
#pragma once

#include "src/document/document.h"
#include "src/ir/program.h"

namespace atomcheck {

// The target must have the MMA, and the verdict rests on the evidence for its fragment.
void RequireMma(const Document& document, const TensorDecl& decl, Program& program, Part& part);

}  // namespace atomcheck
