// The matrix instructions of specs/matrix_readers.toml, and the descriptors that they take.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "src/ir/matrix.h"

namespace atomcheck {

const std::vector<DescriptorMode>& AllDescriptorModes();
const std::vector<MatrixKind>& AllMatrixKinds();

// Nothing unless it is a wgmma or a tcgen05.mma. It throws on one that does not exist.
std::optional<MatrixInstruction> FindMatrixInstruction(std::string_view mnemonic);

// It throws on bits that are illegal.
MatrixDescriptor DecodeDescriptor(uint64_t bits, MatrixFamily family);
MatrixFamily FamilyOfDescriptor(uint64_t bits);
// "0x4000004000010000".
std::string DescriptorText(uint64_t bits);
// "128B swizzle, leading offset 16, stride 1024, base offset 0".
std::string FieldsText(const MatrixDescriptor& descriptor);

// tcgen05.mma's instruction descriptor. These take one of the instruction's kind.
void ApplyInstructionDescriptor(uint32_t bits, MatrixInstruction& instruction);
uint32_t TransposeBit(MatrixOperand operand);
// The byte of a column at which the operand's scale factors begin.
int64_t FirstScaleByte(uint32_t bits, MatrixOperand operand);

}  // namespace atomcheck
