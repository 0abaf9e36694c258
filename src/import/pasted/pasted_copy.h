// A printed Copy_Atom, TiledCopy or TiledMMA, as part of a document.
#pragma once

#include "src/document/printed_copy.h"
#include "src/import/imported/import_draft.h"

namespace atomcheck {

// The catalogue's instructions whose route these traits describe.
std::vector<InstructionPtr> MatchingInstructions(const Traits& traits, const Architecture& family);

// A tensor that the same text printed.
struct PastedTensor {
  std::string name;
  Space space;
};

// What a printed block is read with.
struct BlockSetting {
  Location origin;
  std::string suffix;  // Tells several blocks' names apart.
  const std::vector<PastedTensor>& tensors;
  const ImportOptions& options;
};

// With --instruction and fitting tensors a TiledCopy becomes a step. The result is whether it did.
bool ImportPrintedBlock(std::string_view block, const BlockSetting& setting, ImportDraft& out);

// "f16" for 16.
std::string UsualTypeOf(int64_t bits);

}  // namespace atomcheck
