// The contents of a machine's spaces, as bytes from address 0.
#pragma once

#include <string>

#include "src/ir/hardware.h"

namespace atomcheck {

using Images = BySpace<std::string>;

}  // namespace atomcheck
