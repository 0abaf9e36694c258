// The documents that `suggest` tries. None has to be right, since each is then verified.
#pragma once

#include <string>
#include <vector>

#include "src/document/document.h"

namespace atomcheck {

struct CandidateCopy {
  std::string instruction, arrangement;
  Document document;
};

// `open` has an architecture, and one step with no atom. One instruction may come several times.
std::vector<CandidateCopy> CandidatesFor(const Document& open);

}  // namespace atomcheck
