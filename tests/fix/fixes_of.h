// The fixes that a document is offered.
#pragma once

#include <string>
#include <vector>

#include "tests/support/commands.h"

namespace atomcheck {

// The summaries of the first finding's fixes, each of which must give a proved document.
inline std::vector<std::string> FixesOf(const std::string& text) {
  const Report report = Verified(text, true);
  std::vector<std::string> summaries;
  for (const Fix& fix : report.findings.at(0).fixes) {
    EXPECT_EQ(Verified(fix.document).verdict, Verdict::kProved) << fix.document;
    summaries.push_back(fix.summary);
  }
  return summaries;
}

}  // namespace atomcheck
