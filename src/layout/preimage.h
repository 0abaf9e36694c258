// Going back from an offset to an index, for any layout.
#pragma once

#include "src/layout/layout.h"

namespace atomcheck {

// Whether each stride exceeds all that the smaller ones can add up to. No two indexes then share an
// offset.
bool StridesNest(std::vector<Leaf> leaves);

// An index below size() with layout(index) == offset wherever there is one, and any such index
// otherwise. Stride-0 modes take their first position.
Expr Preimage(const Layout& layout, const Expr& offset);

}  // namespace atomcheck
