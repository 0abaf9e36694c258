// Z3's verdict against simulation, on distinct random documents. ATOMCHECK_CASES and ATOMCHECK_SEED
// make it a campaign.
#include <gtest/gtest.h>

#include <iostream>
#include <unordered_set>

#include "src/generate/random_cases.h"
#include "tests/support/commands.h"
#include "tests/support/instances.h"
#include "tests/support/oracle.h"
#include "tests/support/random_documents.h"

namespace atomcheck {
namespace {

using Draw = std::string (*)(uint64_t seed, int64_t number);
using Oracle = std::string (*)(const Program&);

// An atom is its own only instance, and has no oracle of programs.
std::string FaultAt(const std::string& text, const Settings& instance, Oracle oracle) {
  const Document document = ReadConcrete(text, "", instance);
  if (!oracle) return FaultOfTraits(*document.atoms[0].traits, *document.atoms[0].instructions[0]);
  const Program program = Place(document, instance);
  const std::vector<Fault> faults = FindFaults(program);
  return faults.empty() ? oracle(program) : faults[0].finding.message;
}

// What is wrong with the verdict, if anything.
std::string Disagreement(const std::string& text, const Report& report, Oracle oracle,
                         int64_t& runs) {
  if (report.verdict == Verdict::kInvalid) return report.findings[0].message;
  for (const Check& check : report.checks) {
    if (check.reason.contains("bug") ||
        (check.verdict == Verdict::kUndecided && report.verdict != Verdict::kRefuted))
      return Cat(check.rule, " is undecided: ", check.reason);
  }
  const Document document = ReadDocument(text);
  if (report.verdict == Verdict::kRefuted) {
    ++runs;
    return FaultAt(text, InstanceAt(document, report.findings[0]), oracle).empty()
               ? "nothing goes wrong at this witness: " + report.findings[0].message
               : "";
  }
  for (const Settings& instance : InstancesOf(document)) {
    ++runs;
    if (const std::string fault = FaultAt(text, instance, oracle); !fault.empty())
      return "proved, but " + fault;
  }
  return "";
}

void ExpectVerdictsOfSimulation(Draw draw, Oracle oracle) {
  const int64_t cases = Setting("ATOMCHECK_CASES", 200);
  std::map<std::string, int64_t> counts;
  std::unordered_set<size_t> seen;
  Solver solver;
  for (int64_t i = 0; std::ssize(seen) < cases; ++i) {
    ASSERT_LT(i, 10 * cases) << "only " << seen.size() << " distinct documents were drawn";
    const std::string text = draw(Setting("ATOMCHECK_SEED", 1), i);
    if (!seen.insert(std::hash<std::string>()(text)).second) continue;
    const Report report =
        Verify(text, {.findings_with_conditions = 0, .minimizes_witnesses = i % 16 == 0}, solver);
    // A register layout cannot be derived from a tensor that its atom does not fit.
    if (report.verdict == Verdict::kInvalid && report.findings[0].message.contains(" reaches ")) {
      ++counts["without a tiling"];
      continue;
    }
    EXPECT_EQ(Disagreement(text, report, oracle, counts["simulations"]), "") << "case " << i << '\n'
                                                                             << text;
    ++counts[ToString(report.verdict)];
    for (const Check& check : report.checks) {
      ++counts["checks by " + ToString(check.method)];
      if (check.verdict != Verdict::kProved) ++counts[Cat(check.verdict, ": ", check.rule)];
    }
  }
  for (const auto& [what, count] : counts) std::cout << count << ' ' << what << '\n';
  EXPECT_GT(counts["proved"], cases / 8);
  EXPECT_GT(counts["refuted"], cases / 8);
}

TEST(Soundness, Atoms) { ExpectVerdictsOfSimulation(DrawAtom, nullptr); }

TEST(Soundness, Programs) {
  ExpectVerdictsOfSimulation(
      [](uint64_t seed, int64_t number) { return DrawProgram(seed, number, number % 2 == 1); },
      FaultOfOneStep);
}

TEST(Soundness, NewerPrograms) { ExpectVerdictsOfSimulation(DrawNewerProgram, FaultOfOneStep); }
TEST(Soundness, Chains) { ExpectVerdictsOfSimulation(DrawChain, FaultOfChain); }
TEST(Soundness, Maps) { ExpectVerdictsOfSimulation(DrawSymbolicMap, FaultOfChain); }

}  // namespace
}  // namespace atomcheck
