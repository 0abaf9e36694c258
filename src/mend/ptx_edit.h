// Changes to the text of PTX, each at one of its instructions.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "src/launch/ptx_file.h"
#include "src/mend/mbarrier_rings.h"

namespace atomcheck {

// What an edit writes. None of these changes a value: they only order.
enum class Ordering : uint8_t {
  kWarpBarrier,
  kBlockBarrier,
  kClusterBarrier,
  kClusterRelease,
  kProxyFence,
  kSharedProxyFence,
  kMapRelease,
  kMapAcquire,
  kWgmmaFence,
  kCopyCommit,
  kCopyWait,
  kBulkCommit,
  kBulkReadWait,
  kBulkWait,
  kWgmmaCommit,
  kWgmmaWait,
  kTensorLoadWait,
  kTensorStoreWait,
  kMbarrierWait,
  kTurnCounter,   // The register that a kPipelineWait counts in.
  kPipelineWait,  // On the next stage of a ring each time.
};

struct PtxEdit {
  CodeEdit::Kind kind = CodeEdit::Kind::kInsertBefore;
  const PtxInstruction* anchor = nullptr;
  Ordering ordering = Ordering::kBlockBarrier;
  std::string operands;  // A barrier's "1, 128", an address, or a counter's name.
  // The groups that a wait leaves pending, an mbarrier's parity, or a pipeline's first turn.
  int64_t count = 0;
  MbarrierRing ring;

  bool operator==(const PtxEdit&) const = default;
};
using PtxEdits = std::vector<PtxEdit>;

bool CountsGroups(Ordering ordering);
// Of its first instruction, as far as all spellings agree.
std::string_view MnemonicOf(Ordering ordering);

// For a report: the PTX, and what to write in the language that it was compiled from.
CodeEdit Described(const PtxEdit& edit, const PtxFile& ptx);
// "insert `bar.sync 0;` before line 7 of the PTX"
std::string SummaryOf(const PtxEdit& edit);

class EditedPtx {
 public:
  // Edits at one instruction keep their order. It throws if the result cannot be read.
  EditedPtx(const PtxFile& original, const PtxEdits& edits);

  const PtxFile& file() const { return file_; }
  // For a new instruction, its edit's anchor. Null stays null.
  const PtxInstruction* OriginalOf(const PtxInstruction* instruction) const;

 private:
  PtxFile file_;
  std::unordered_map<const PtxInstruction*, const PtxInstruction*> originals_;
};

}  // namespace atomcheck
