// Verdicts on drawn programs of several steps, against a simulation that tries their schedules.
// ATOMCHECK_CASES and ATOMCHECK_SEED make it a campaign, and ATOMCHECK_FIRST starts it at a later
// case.
#include <gtest/gtest.h>

#include <iostream>
#include <ranges>
#include <unordered_set>

#include "src/lower/lower.h"
#include "tests/order/campaign/cluster.h"
#include "tests/order/campaign/draw.h"
#include "tests/order/campaign/oracle.h"
#include "tests/support/commands.h"
#include "tests/support/sites.h"

namespace atomcheck::campaign {
namespace {

const VerifyOptions kQuickly = {.findings_with_conditions = 0, .minimizes_witnesses = false};

TEST(Campaign, VerdictsAreThoseOfSimulation) {
  const int64_t cases = Setting("ATOMCHECK_CASES", 300);
  std::map<std::string, int64_t> counts;
  std::unordered_set<size_t> seen;
  Solver solver;
  for (int64_t i = Setting("ATOMCHECK_FIRST", 0); std::ssize(seen) < cases; ++i) {
    const std::string text = DrawSteps(Setting("ATOMCHECK_SEED", 1), i);
    if (!seen.insert(std::hash<std::string>()(text)).second) continue;
    const Report report = Verify(text, kQuickly, solver);
    ASSERT_NE(report.verdict, Verdict::kInvalid) << report.findings[0].message << '\n' << text;
    Oracle oracle(text);
    std::string disagreement;
    EXPECT_NO_THROW(disagreement = oracle.Disagreement(report)) << text;
    if (!disagreement.empty())
      ADD_FAILURE() << "case " << i << ": " << disagreement << '\n' << text;
    counts["simulations"] += oracle.simulations();
    ++counts[ToString(report.verdict)];
    ++counts[Cat("with ", report.steps.size(), " steps")];
    std::set<std::string> seen_here;
    for (const Finding& finding : report.findings)
      seen_here.insert(Cat(report.verdict, " with the ", finding.severity, ' ', finding.rule));
    for (const Fault& fault : oracle.Observe(oracle.instances()[0]).faults)
      seen_here.insert(Cat("simulated: ", fault.is_harmless ? "harmless " : "", fault.harm));
    for (const std::string& what : seen_here) ++counts[what];
  }
  for (const auto& [what, count] : counts) std::cout << count << ' ' << what << '\n';
  EXPECT_GT(counts["proved"], cases / 5);
  EXPECT_GT(counts["refuted"], cases / 5);
}

// Drawn documents on which the two once disagreed, each after its verdict as a comment.
std::vector<std::string> EarlierFindings() {
  const std::string all = Contents("tests/data/order_findings.txt");
  std::vector<std::string> texts;
  for (const auto text : all | std::views::split(std::string_view("\n\n")))
    texts.emplace_back(text.begin(), text.end());
  return texts;
}

TEST(Campaign, AgreesOnEarlierFindings) {
  Solver solver;
  for (const std::string& text : EarlierFindings()) {
    const Report report = Verify(text, kQuickly, solver);
    EXPECT_TRUE(text.starts_with(Cat("# ", report.verdict))) << text;
    EXPECT_EQ(Oracle(text).Disagreement(report), "") << text;
  }
}

// For each event, the most that each agent has done in any state that lacks the event.
std::map<Event, Progress> FurthestWithout(const Schedules& schedules) {
  const std::vector<Event> events = schedules.Events();
  std::map<Event, Progress> furthest;
  for (const Progress& state : schedules.Explore()) {
    for (const Event& event : events) {
      if (state[event.agent] > event.action) continue;
      Progress& most = furthest.try_emplace(event, state).first->second;
      std::ranges::transform(most, state, most.begin(), std::ranges::max);
    }
  }
  return furthest;
}

TEST(Campaign, DelayingOneEventShowsWhatAllSchedulesShow) {
  constexpr size_t kMostEvents = 30;
  int64_t swaps = 0, orders = 0;
  for (int64_t i = 0, tried = 0; tried < Setting("ATOMCHECK_CASES", 300) / 5; ++i) {
    const std::string text = DrawSteps(Setting("ATOMCHECK_SEED", 1), i);
    const Settings instance = Oracle(text).instances()[0];
    const Document document = ReadConcrete(text, "", instance);
    const Program program = Place(document, instance);
    Cluster cluster(document, program, 0, kWarpLanes);
    Schedules& schedules = cluster.schedules();
    const std::vector<Event> events = schedules.Events();
    if (events.size() > kMostEvents || program.cluster_ctas > 2) continue;
    ++tried;
    for (const auto& [delayed, most] : FurthestWithout(schedules)) {
      for (const Event& event : events) {
        const bool overtakes = most[event.agent] > event.action;
        ASSERT_EQ(schedules.CanOvertake(event, delayed), overtakes) << text;
        if (event.agent != delayed.agent) ++(overtakes ? swaps : orders);
      }
    }
  }
  EXPECT_GT(swaps, 0);
  EXPECT_GT(orders, 0);
}

bool IsBetweenSteps(const Requirement& requirement) {
  if (requirement.consequence == Consequence::kRefusal) return false;  // An operand's range.
  const std::string_view file = requirement.site.file_name();
  return file.contains("src/order/") || file.ends_with("src/lower/wait_step.cc") ||
         (file.contains("src/contents/") && !file.ends_with("transfer.cc") &&
          !file.ends_with("broadcast.cc"));
}

// The oracle would be worth nothing if the product could lose a rule and still agree with it.
TEST(Campaign, DisagreesWithoutAnyOneRule) {
  if (Setting("ATOMCHECK_SANITIZED", 0) != 0) GTEST_SKIP() << "it needs hundreds of documents";
  constexpr int64_t kLeastRules = 22, kMostCases = 5000;
  std::map<std::string, bool> is_missed;
  const auto missed_rules = [&] {
    return std::ranges::count(is_missed | std::views::values, true);
  };
  Solver solver;
  // Some rules matter in only one of many thousands.
  const std::vector<std::string> rare = EarlierFindings();
  for (int64_t i = 0;
       i < kMostCases && missed_rules() < std::max(kLeastRules, std::ssize(is_missed)); ++i) {
    const std::string text = i < std::ssize(rare) ? rare[i] : DrawSteps(1, i);
    const Document document = ReadDocument(text);
    const Program program = Lower(document);
    std::set<std::string> sites;
    for (const Part& part : program.parts) {
      for (const Requirement& requirement :
           part.requirements | std::views::filter(IsBetweenSteps)) {
        if (!is_missed[SiteOf(requirement)]) sites.insert(SiteOf(requirement));
      }
    }
    for (const std::string& site : sites) {
      Program without = program;
      Drop(site, without);
      Oracle oracle(text);
      is_missed[site] = !oracle.Disagreement(Verify(document, without, kQuickly, solver)).empty() &&
                        oracle.Disagreement(Verify(document, program, kQuickly, solver)).empty();
    }
  }
  for (const auto& [site, missed] : is_missed) EXPECT_TRUE(missed) << site;
  EXPECT_GE(missed_rules(), kLeastRules);
}

}  // namespace
}  // namespace atomcheck::campaign
