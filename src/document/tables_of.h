// Each declaration as the TOML that says it: the reverse of readers.h. A key that has its usual
// value is left out.
#pragma once

#include "src/document/document.h"
#include "src/document/own_decls.h"

namespace atomcheck {

// Whether it is declared as "?" or "?{div=8}".
bool IsAnySize(const Expr& symbol);
// "?", "?{div=8}", "0..3" or a number.
Node SymbolValue(const Expr& symbol);

// `document` gives the types that go without saying.
Node TableOf(const TensorDecl& tensor, const Document& document);
Node TableOf(const MapDecl& decl, const Document& document);
Node TableOf(const KernelDecl& kernel, const Document& document);
Node TableOf(const StepDecl& step);
Node TableOf(const Traits& traits);
Node TableOf(const AtomDecl& atom);
Node TableOf(const ListedInstruction& instruction);

}  // namespace atomcheck
