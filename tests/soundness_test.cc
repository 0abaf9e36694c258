// Z3's verdict against exhaustive simulation. ATOMCHECK_PROGRAMS and ATOMCHECK_SEED make it a
// campaign.
#include <iostream>
#include <map>

#include "src/check/probes.h"
#include "tests/support/commands.h"
#include "tests/support/oracle.h"

namespace atomcheck {
namespace {

TEST(Soundness, VerdictsEqualExhaustiveSimulation) {
  const int64_t programs = Setting("ATOMCHECK_PROGRAMS", 200);
  std::map<std::string, int64_t> counts;
  Solver solver;
  for (int64_t i = 0; i < programs; ++i) {
    const std::string text = DrawProgram(Setting("ATOMCHECK_SEED", 1), i, i % 2 == 1);
    const Report report = Verify(
        text, {.finds_fixes = false, .findings_with_conditions = 0, .minimizes_witnesses = false},
        solver);
    const std::string fault = FaultBySimulation(text);
    EXPECT_EQ(ToString(report.verdict), fault.empty() ? "proved" : "refuted")
        << "program " << i << ": " << fault
        << (report.findings.empty() ? "" : report.findings[0].message) << '\n'
        << text;
    ++counts[ToString(report.verdict)];
    for (const Check& check : report.checks) {
      ++counts["checks by " + ToString(check.method)];
      if (check.verdict != Verdict::kProved) ++counts[Cat(check.verdict, ": ", check.rule)];
      EXPECT_FALSE(check.reason.contains("bug")) << text;
    }
  }
  for (const auto& [what, count] : counts) std::cout << count << ' ' << what << '\n';
  EXPECT_GT(counts["proved"], programs / 5);
  EXPECT_GT(counts["refuted"], programs / 5);
}

}  // namespace
}  // namespace atomcheck
