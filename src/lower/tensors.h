// Declared tensors, given their shapes and base addresses.
#pragma once

#include "src/lower/lower.h"

namespace atomcheck {

// Fills the program's tensors, and adds their bases to its symbols.
void LowerTensors(const Document& document, const LowerOptions& options, Program& program);

// The tile that a (thread, value) layout with no tiler covers when it meets `tensor`.
std::vector<int64_t> WholeTile(const Layout& tv, const TensorLayout& tensor, Space space);

// The coordinate of the element at an address, if there is one. The layout must have no symbols.
std::vector<Expr> CoordinateAt(const Tensor& tensor, const Expr& address_bits);

// Claims that together show that no two coordinates share an address.
std::vector<Holds> InjectivityLemmas(const TensorLayout& layout);

}  // namespace atomcheck
