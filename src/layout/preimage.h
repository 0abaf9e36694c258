// Going back from an offset to an index, for any layout.
#pragma once

#include "src/layout/layout.h"

namespace atomcheck {

// An index below size() with layout(index) == offset wherever there is one, and any such index
// otherwise. Stride-0 modes take their first position.
Expr Preimage(const Layout& layout, const Expr& offset);

}  // namespace atomcheck
