// Which instructions can make a copy between two layouts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/verify/verify.h"

namespace atomcheck {

// One way to make the copy, which is proved. Counts are of all the warps of a block together.
struct ProvedWay {
  std::string instruction;
  std::vector<std::string> cute_atoms;  // Those that run it.
  std::string arrangement;              // The threads or the box that were chosen for it, if any.
  int64_t instructions = 0;
  std::optional<int64_t> wavefronts, ideal_wavefronts, sectors;
  Evidence evidence = Evidence::kHardware;
  std::string document;
};

struct Suggestions {
  std::string from, to, architecture;
  std::vector<ProvedWay> ways;  // The fewest instructions first, and then the fewest wavefronts.
  // If the first has bank conflicts: a layout of the shared tensor under which it has none.
  std::optional<Fix> swizzle;
  std::vector<std::string> undecided;  // Instructions that were neither proved nor refuted.
};

// The document has one step that names `from` and `to` and no atom, or else just two tensors.
Suggestions Suggest(std::string_view text, const VerifyOptions& options, Solver& solver);

}  // namespace atomcheck
