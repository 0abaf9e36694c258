// A document in which one matrix descriptor is read, so that it can be drawn.
#pragma once

#include <string>

namespace atomcheck {

// It has a step for each major that the instruction can read with it. `mnemonic` and `type` may be
// empty: the descriptor's bits then tell wgmma from tcgen05.mma, and the elements are f16.
std::string DescriptorDocument(const std::string& descriptor, const std::string& mnemonic,
                               const std::string& type);

}  // namespace atomcheck
