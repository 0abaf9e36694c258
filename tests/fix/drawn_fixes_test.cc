#include <iostream>

#include "src/generate/random_cases.h"
#include "tests/support/commands.h"
#include "tests/support/random_documents.h"

namespace atomcheck {
namespace {

std::string DrawAny(uint64_t seed, int64_t number) {
  switch (number % 6) {
    case 0:
      return DrawProgram(seed, number, number % 12 == 0);
    case 1:
      return DrawNewerProgram(seed, number);
    case 2:
      return DrawAtom(seed, number);
    case 3:
      return DrawChain(seed, number);
    case 4:
      return DrawSymbolicMap(seed, number);
    default:
      return DrawCase(RandomKind::kMixed, seed, number).text;
  }
}

// ATOMCHECK_FIXED_DOCUMENTS makes it larger.
TEST(DrawnFixes, AreProvedAfreshAndComeCheapestFirst) {
  const auto dearest = [](const Fix& fix) {
    return fix.costs.empty() ? std::nullopt : std::optional(fix.costs[0].kind);
  };
  int64_t refuted = 0, mended = 0;
  for (int64_t number = 0; number < Setting("ATOMCHECK_FIXED_DOCUMENTS", 24); ++number) {
    const std::string text = DrawAny(1, number);
    SCOPED_TRACE(text);
    const Report report = Verified(text, true);
    if (report.verdict != Verdict::kRefuted) continue;
    const std::vector<Fix>& fixes = report.findings[0].fixes;
    ++refuted;
    mended += !fixes.empty();
    EXPECT_TRUE(std::ranges::is_sorted(fixes, {}, dearest));
    for (const Fix& fix : fixes) {
      EXPECT_EQ(Verified(fix.document).verdict, Verdict::kProved) << fix.document;
    }
  }
  std::cout << mended << " of " << refuted << " refuted documents have a fix\n";
  EXPECT_GT(4 * mended, refuted);
}

}  // namespace
}  // namespace atomcheck
