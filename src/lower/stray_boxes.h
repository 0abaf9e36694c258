// TMA boxes that miss their tensor. The hardware takes them without a word, and moves no data.
#pragma once

#include "src/document/document.h"
#include "src/ir/requirement.h"

namespace atomcheck {

// `tma-unwise`, along each dimension where the document says how far the coordinate goes.
void WarnOfBoxOutsideMap(const TensorIssue& issue, const Document& document, Location location,
                         Part& part);

}  // namespace atomcheck
