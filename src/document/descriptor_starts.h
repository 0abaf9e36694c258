// Where the `descriptor` of a step starts within its shared tensor.
//
// A descriptor's start is an address in shared memory, while a raw step's addresses count from its
// tile. For a tensor at 16384, a start of 16416 is the step's address 32.
#pragma once

#include "src/document/document.h"

namespace atomcheck {

// A tensor with no `address` gets the one that its descriptors imply. If they start at 0, they
// count from the tile, wherever that lies.
void ResolveDescriptorStarts(Document& document);

}  // namespace atomcheck
