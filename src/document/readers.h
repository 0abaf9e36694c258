// The parts of ReadDocument that stand in files of their own.
#pragma once

#include "src/document/document.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {

inline constexpr int64_t kMostClusterCtas = 16;

// Reads `threads` and `values`, or `tv` and `tiler`, if the table has them.
std::optional<TilingDecl> ReadCopyTiling(const Node& table);
// Of a tensor in memory.
PrintedLayout PrintedLayoutOf(const Node& entry, const Document& document);
TensorDecl ReadTensor(const Node& entry, Space space, const Document& document);
MapDecl ReadTensorMap(const Node& entry, const Document& document);
ReplaceStep ReadReplacement(const Node& entry, const Document& document);
uint64_t ReadDescriptorBits(const Node& node);
OperandStep ReadOperandStep(const Document& document, MatrixInstruction instruction,
                            StepDecl& decl);
StepDecl ReadStep(const Node& entry, const Document& document, bool may_be_open);

// Rejects what cannot go with a [kernel], and what cannot go without one.
void CheckKernelSections(const Node& root);
// "A", or { address_of = "A", offset = 32 }.
ArgumentDecl::Address ReadAddress(const Node& node, const Document& document);
ValueRange ReadValueRange(const Node& node, const ElementType& type, const Document& document);
KernelDecl ReadKernel(const Node& entry, const Document& document);

}  // namespace atomcheck
