// Z3's verdict against exhaustive simulation. ATOMCHECK_PROGRAMS and ATOMCHECK_SEED make it a
// campaign.
#include <iostream>
#include <map>

#include "src/check/probes.h"
#include "tests/support/commands.h"
#include "tests/support/newer_programs.h"
#include "tests/support/oracle.h"

namespace atomcheck {
namespace {

void ExpectVerdictsOfSimulation(
    const std::function<std::string(uint64_t seed, int64_t number)>& draw) {
  const int64_t programs = Setting("ATOMCHECK_PROGRAMS", 200);
  std::map<std::string, int64_t> counts;
  Solver solver;
  for (int64_t i = 0; i < programs; ++i) {
    const std::string text = draw(Setting("ATOMCHECK_SEED", 1), i);
    const Report report = Verify(
        text, {.finds_fixes = false, .findings_with_conditions = 0, .minimizes_witnesses = false},
        solver);
    // A register layout cannot be derived from a tensor that its atom does not fit.
    if (report.verdict == Verdict::kInvalid && report.findings[0].message.contains(" reaches ")) {
      ++counts["without a tiling"];
      continue;
    }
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

TEST(Soundness, VerdictsEqualExhaustiveSimulation) {
  ExpectVerdictsOfSimulation(
      [](uint64_t seed, int64_t number) { return DrawProgram(seed, number, number % 2 == 1); });
}

TEST(Soundness, TheSameForBlackwellAndAmd) { ExpectVerdictsOfSimulation(DrawNewerProgram); }

}  // namespace
}  // namespace atomcheck
