// A printed Copy_Atom, TiledCopy or TiledMMA, as part of a document.
#pragma once

#include "src/document/printed_copy.h"
#include "src/import/imported/imported.h"

namespace atomcheck {

// The catalogue's instructions whose route these traits describe.
std::vector<InstructionPtr> MatchingInstructions(const Traits& traits, const Architecture& family);

// A tensor that the same text printed.
struct PastedTensor {
  std::string name;
  Space space;
};

// `suffix` tells several blocks' names apart. With --instruction and fitting tensors, a TiledCopy
// becomes a step.
void WritePastedBlock(std::string_view block, Location origin, const std::string& suffix,
                      const std::vector<PastedTensor>& tensors, const ImportOptions& options,
                      Imported& out);

// "f16" for 16.
std::string UsualTypeOf(int64_t bits);

}  // namespace atomcheck
