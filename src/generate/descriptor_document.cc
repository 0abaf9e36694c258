#include "src/generate/descriptor_document.h"

#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/tables.h"
#include "src/document/readers.h"
#include "src/document/writer.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

std::string MnemonicFor(MatrixFamily family, const ElementType& type) {
  for (const MatrixKind& kind : AllMatrixKinds()) {
    const auto input = std::ranges::find_if(
        kind.inputs, [&](const ElementType* each) { return each && each->bits == type.bits; });
    if (kind.family != family || input == kind.inputs.end()) continue;
    if (family == MatrixFamily::kTcgen05)
      return Cat("tcgen05.mma.cta_group::1.kind::", Split(kind.name, ' ').back());
    return Cat("wgmma.mma_async.sync.aligned.m64n64k", kind.dense_k(), '.',
               kind.accumulators.back()->name, '.', (*input)->name, '.', (*input)->name);
  }
  throw InputError(Cat(family, " reads no elements of ", type.bits, " bits"));
}

}  // namespace

std::string DescriptorDocument(const std::string& descriptor, const std::string& mnemonic,
                               const std::string& type) {
  const uint64_t bits = ReadDescriptorBits(ValueOf(descriptor));
  const std::optional<MatrixInstruction> instruction =
      FindMatrixInstruction(mnemonic.empty() ? MnemonicFor(FamilyOfDescriptor(bits),
                                                           FindType(type.empty() ? "f16" : type))
                                             : mnemonic);
  if (!instruction) throw InputError(Cat('`', mnemonic, "` is no wgmma or tcgen05.mma"));
  const DescriptorMode& mode = *DecodeDescriptor(bits, instruction->kind->family).mode;
  DocumentWriter writer;
  for (const Major major : {Major::kK, Major::kMn}) {
    const bool can_read = major == Major::kK
                              ? mode.k_major.has_value()
                              : std::ranges::contains(instruction->kind->mn_modes, &mode);
    // With neither major, the step that is left says why.
    if (!can_read && (major == Major::kK || mode.k_major)) continue;
    OperandStep step = OperandStep::Of(*instruction, MatrixOperand::kA);
    step.major = major;
    step.descriptor = bits;
    writer.Add(StepDecl{.action = step});
  }
  return writer.Text();
}

}  // namespace atomcheck
