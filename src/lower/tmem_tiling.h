// Laying threads over a tensor in tensor memory, and describing tcgen05.cp's source.
#pragma once

#include "src/lower/lanes.h"

namespace atomcheck {

// CuTe's make_tmem_copy and make_utccp_copy: each warp runs the atom in its own lanes, as often as
// it takes to cover `tile`. A thread's values are those of its registers, where it has any.
Tiling TileTensorMemory(const Atom& atom, const Layout& tile, int64_t element_bits);

// CuTe gives every lane the whole footprint of its warp as its values. This turns such a tiling
// into the one that the registers have, and leaves any other as it is.
Tiling OnRegisterSide(Tiling tiling, const Instruction& instruction, const Traits& traits,
                      int64_t element_bits);

// The descriptor's fields that the step leaves out, as the shared tensor's layout has them where
// the first call writes to `first_to_bits`.
Scope WithDescriptorFields(Scope operands, const Instruction& instruction, const Tile& tile,
                           const Expr& first_to_bits);

}  // namespace atomcheck
