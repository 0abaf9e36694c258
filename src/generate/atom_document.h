// A document for trying one atom on one layout.
#pragma once

#include <string>

namespace atomcheck {

// Each side of the atom that is in memory has this layout. A warp's runs are laid over
// it as a kernel would: along the tensor's contiguous mode, and a matrix's rows down the other.
// For an atom between registers, `layout` gives only the shape.
std::string AtomDocument(const std::string& atom, const std::string& layout,
                         const std::string& type);

}  // namespace atomcheck
