// Issues get their meaning with no document.
#include "src/semantics/meaning.h"

#include <gtest/gtest.h>

#include "sim/enumerate.h"
#include "src/catalogue/catalogue.h"
#include "src/catalogue/tables.h"

namespace atomcheck {
namespace {

std::vector<Rule> BrokenRules(const Part& part) {
  std::vector<Rule> broken;
  for (const Requirement& requirement : part.requirements) {
    if (Enumerate(requirement.claim, {})) broken.push_back(requirement.rule);
  }
  return broken;
}

Meaning MeaningOfRows(int64_t pitch_bytes, Part& part) {
  LaneIssue issue{.instruction = FindInstructions("ldmatrix.m8n8.x1.shared.b16").at(0),
                  .thread = Expr::Index("thread", kWarpLanes),
                  .call = Expr::Index("call", 1),
                  .bit = Expr::Index("bit", kChunkBits)};
  issue.from_bits = issue.thread * pitch_bytes * kByteBits;
  issue.to_bits = issue.bit;
  return MeaningOf(issue, RouteIssue(issue, 4), {&DefaultArchitecture()}, {}, part);
}

TEST(Meaning, OfLanesSaysWhoReadsWhat) {
  Part part;
  const Access read = MeaningOfRows(48, part).accesses.at(0);
  EXPECT_TRUE(BrokenRules(part).empty());
  Assignment lane_5;
  lane_5.Set(read.index.at(1), 5);
  EXPECT_EQ(read.space, Space::kShared);
  EXPECT_EQ(lane_5(read.thread), 1);
  EXPECT_EQ(lane_5(read.bit), (48 + 4) * kByteBits);
}

TEST(Meaning, OfLanesHasTheirAlignment) {
  Part part;
  MeaningOfRows(40, part);
  EXPECT_EQ(BrokenRules(part), std::vector{Rule::kMisaligned});
}

TEST(Meaning, OfAMulticastHasAWriteForEachReceiver) {
  Part part;
  const BulkIssue issue{.size_bytes = 64, .delivery = {.cta = 1, .multicast = 0b101}};
  const Meaning meaning = MeaningOf(issue, {&DefaultArchitecture(), 4}, {}, part);
  EXPECT_TRUE(BrokenRules(part).empty());
  EXPECT_EQ(meaning.tx_bytes, 64);
  std::vector<int64_t> signalled;
  for (const Access& access : meaning.accesses) {
    EXPECT_EQ(access.actor.cta, 1);
    EXPECT_EQ(access.actor.proxy, Proxy::kAsync);
    if (access.writes()) signalled.push_back(access.actor.signalled_cta);
  }
  EXPECT_EQ(signalled, (std::vector<int64_t>{0, 2}));
}

}  // namespace
}  // namespace atomcheck
