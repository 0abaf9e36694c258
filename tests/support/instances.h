// The values of a document's symbols and base addresses at which an oracle runs it.
#pragma once

#include <vector>

#include "src/simulate/simulate.h"

namespace atomcheck {

// Every value of a symbol that has few. Of any other, the two least and the two greatest that the
// assumptions allow. And every base address that an alignment allows within a swizzle's period.
std::vector<Settings> InstancesOf(const Document& document);

Settings InstanceAt(const Document& document, const Finding& witness);

}  // namespace atomcheck
