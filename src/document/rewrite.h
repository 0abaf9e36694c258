// Changes to an existing document. A change is made to a copy of the typed Document, and only what
// differs is written into the text, so comments, order and spelling stay as the author had them.
//
//   Document changed = document;
//   changed.tensors[0].align_bytes = 1024;
//   changed.steps.insert(changed.steps.begin() + 1, {.action = BarrierStep{}});
//   text = Rewritten(text, document, changed);
#pragma once

#include <string>
#include <string_view>

#include "src/document/document.h"

namespace atomcheck {

// It carries over changes to a symbol in `scope`, to the assumptions, to the layouts that an atom
// gives itself, and to tensors, tensor maps and steps. Steps and assumptions may be added, and a
// step that is a copy of another is spelled like it. A step may be moved to an earlier place, and
// nothing may be removed.
std::string Rewritten(std::string_view text, const Document& document, const Document& changed);

}  // namespace atomcheck
