#include "tests/fix/fixes_of.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kLoadS = "{ tma_load = 'a', at = [0, 0], to = 's' }";
constexpr const char* kLoadT = "{ tma_load = 'b', at = [0, 0], to = 't' }";
constexpr const char* kMulticastS =
    "{ tma_load = 'a', at = [0, 0], to = 's', cta = 1, multicast = 3 }";
constexpr const char* kReadS = "{ from = 's', to = 'r', atom = 'UniversalCopy<uint128_t>' }";
constexpr const char* kWriteS = "{ from = 'r', to = 's', atom = 'UniversalCopy<uint128_t>' }";
constexpr const char* kStoreS = "{ tma_store = 'b', at = [0, 0], from = 's' }";
constexpr const char* kBarrier = "{ barrier = true }";

std::string Wait(int bytes) { return Cat("{ expect_tx = ", bytes, " }"); }

// Each load brings 2048 bytes.
std::string WithSteps(const std::vector<std::string>& steps, int ctas = 1) {
  return Cat("cluster = ", ctas, R"toml(
type = "f16"
global = { A = "(16,64):(64,1)", B = "(16,64):(64,1)" }
shared = { s = "(16,64):(64,1)", t = "(16,64):(64,1)" }
registers.r = { threads = "(16,8):(8,1)", values = "(1,8)" }
tensor_map.a = { tensor = "A", tile = [16, 64] }
tensor_map.b = { tensor = "B", tile = [16, 64] }
step = [)toml",
             Join(steps, ", "), ']');
}

TEST(OrderFixes, ThreadsGetABarrier) {
  for (const int ctas : {1, 2})
    EXPECT_THAT(FixesOf(WithSteps({kWriteS, kStoreS}, ctas)),
                ElementsAre("add a barrier before step 2"));
}

TEST(OrderFixes, ALoadGetsAWait) {
  EXPECT_THAT(FixesOf(WithSteps({kLoadS, kReadS})),
              ElementsAre("wait for 2048 bytes before step 2"));
  EXPECT_THAT(FixesOf(WithSteps({kLoadT, kLoadS, kReadS})),
              ElementsAre("wait for 4096 bytes before step 3"));
}

TEST(OrderFixes, AWaitThatComesTooLateIsMovedUp) {
  EXPECT_THAT(FixesOf(WithSteps({kLoadS, kReadS, Wait(2048)})),
              ElementsAre("move the wait of step 3 before step 2"));
}

TEST(OrderFixes, AWrongCountIsMadeThatOfTheOldestLoads) {
  EXPECT_THAT(FixesOf(WithSteps({kLoadS, kLoadT, Wait(1024), kReadS, Wait(2048)})),
              ElementsAre("in step 3, expect 2048 bytes"));
  EXPECT_THAT(FixesOf(WithSteps({kLoadS, kLoadT, Wait(2048)})),
              ElementsAre("in step 3, expect 4096 bytes"));
  EXPECT_THAT(FixesOf(WithSteps({kWriteS, Wait(2048)})), IsEmpty());
}

TEST(OrderFixes, EachCtaWaitsForItsOwnBytes) {
  EXPECT_THAT(FixesOf(WithSteps({kMulticastS, kLoadT, Wait(4096)}, 2)),
              ElementsAre("in step 3, expect 4096 bytes on CTA 0 and 2048 bytes on CTA 1"));
}

TEST(OrderFixes, AMulticastOverAPeersReaderGetsAClusterBarrier) {
  EXPECT_THAT(FixesOf(WithSteps({kMulticastS, Wait(2048), kReadS, kMulticastS, Wait(2048)}, 2)),
              ElementsAre("add a cluster barrier before step 4"));
  EXPECT_THAT(
      FixesOf(WithSteps({kMulticastS, Wait(2048), kReadS, kBarrier, kMulticastS, Wait(2048)}, 2)),
      ElementsAre("make step 4 a cluster barrier"));
}

TEST(OrderFixes, TwoLoadsToOnePlaceAreNotMerelyOrdered) {
  EXPECT_THAT(FixesOf(WithSteps({kLoadS, Changed(kLoadT, "'t'", "'s'"), Wait(4096)})), IsEmpty());
}

}  // namespace
}  // namespace atomcheck
