// The lines of a TMA dump, wherever they stand in a log.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "src/base/integer.h"

namespace atomcheck {

// The arguments of cuTensorMapEncodeTiled in the order of printing, and then what it returned.
enum class DumpField : uint8_t {
  kDescriptor,
  kFormat,
  kRank,
  kAddress,
  kDims,
  kStrides,
  kBox,
  kElementStrides,
  kInterleave,
  kSwizzle,
  kPromotion,
  kFill,
  kError,
};

struct DumpLabel {
  DumpField field;
  std::string_view text;
  bool is_everyday = false;  // A log's other lines may have it too.
};

// How one family of programs prints the arguments.
struct DumpDialect {
  std::vector<DumpLabel> labels;  // In the order of printing. All but kDescriptor are needed.
  // Whether the strides start with dimension 0's, which the driver is not given.
  bool prints_first_stride = false;
  bool error_always_leads = false;
};
// Those whose rare labels the text has.
std::vector<const DumpDialect*> DialectsIn(std::string_view text);

struct DumpEntry {
  DumpField field;
  int line;
  std::string_view prefix;
  std::vector<Int> values;
};
// Throws on a line that can only be a dump's and cannot be read.
std::vector<DumpEntry> ReadDumpEntries(std::string_view plain_text, const DumpDialect& dialect);

inline constexpr std::string_view kHowToKeepRanksApart =
    "\ngive each rank a log of its own, or a prefix on each line (torchrun --tee 3, mpirun "
    "--tag-output, srun --label)";

}  // namespace atomcheck
