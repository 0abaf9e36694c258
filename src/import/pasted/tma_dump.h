// What CUTLASS, TileLang, TensorRT-LLM and FlashInfer print when the driver refuses a tensor map.
#pragma once

#include "src/import/imported/import_draft.h"

namespace atomcheck {

bool HasTmaDump(std::string_view text);
// The dumps may stand in a longer log, with a prefix on each line.
void ImportTmaDumps(std::string_view plain_text, const ImportOptions& options, ImportDraft& out);

}  // namespace atomcheck
