#include "src/order/timeline.h"

#include <gtest/gtest.h>

namespace atomcheck {
namespace {

Actor LoadBy(int64_t cta, int64_t receiver) {
  return {.mover = Mover::kEngine,
          .cta = cta,
          .completion = Completion::kMbarrier,
          .signalled_cta = receiver};
}

TEST(Timeline, ABarrierOrdersItsOwnCta) {
  Timeline timeline(2);
  const Moment first = timeline.Start(0, {});
  const Order unordered = OrderOf(first, timeline.Start(1, {}));
  EXPECT_TRUE(unordered.Orders(5, 5, true).Is(1));
  EXPECT_TRUE(unordered.Orders(5, 6, true).Is(0));
  timeline.MeetAtBarrier(2, BarrierScope::kBlock);
  EXPECT_TRUE(OrderOf(first, timeline.Start(3, {})).always);
  const Order across = OrderOf(first, timeline.Start(4, {.cta = 1}));
  EXPECT_TRUE(across.Orders(5, 5, true).Is(0));
  EXPECT_EQ(across.missing, Missing::kClusterBarrier);
  timeline.MeetAtBarrier(5, BarrierScope::kCluster);
  EXPECT_TRUE(OrderOf(first, timeline.Start(6, {.cta = 1})).always);
}

TEST(Timeline, OnlyItsWaitOrdersALoad) {
  Timeline timeline(1);
  const Moment older = timeline.Start(0, LoadBy(0, 0));
  timeline.Signal(older, 64);
  const Moment newer = timeline.Start(1, LoadBy(0, 0));
  timeline.Signal(newer, 32);
  EXPECT_EQ(timeline.OldestWith(0, 64), 1);
  EXPECT_EQ(timeline.OldestWith(0, 96), 2);
  EXPECT_EQ(timeline.OldestWith(0, 32), std::nullopt);
  timeline.Await(2, 0, 1);
  timeline.MeetAtBarrier(3, BarrierScope::kCluster);
  const Moment read = timeline.Start(4, {});
  EXPECT_TRUE(OrderOf(older, read).always);
  EXPECT_TRUE(OrderOf(newer, read).Orders(0, 0, true).Is(0));
}

TEST(Timeline, AWaitLearnsWhatTheIssuerKnew) {
  Timeline timeline(2);
  const Moment before_barrier = timeline.Start(0, {});
  timeline.MeetAtBarrier(1, BarrierScope::kBlock);
  const Moment after_barrier = timeline.Start(2, {});
  timeline.Signal(timeline.Start(3, LoadBy(0, 1)), 16);
  timeline.Await(4, 1, 1);
  const Moment peer = timeline.Start(5, {.cta = 1});
  EXPECT_TRUE(OrderOf(before_barrier, peer).always);
  EXPECT_TRUE(OrderOf(after_barrier, peer).Orders(0, 7, true).Is(1));
  EXPECT_TRUE(OrderOf(after_barrier, peer).Orders(0, 7, false).Is(0));
  EXPECT_TRUE(OrderOf(after_barrier, peer).Orders(7, 7, true).Is(0));
}

TEST(Timeline, CopiesOfOneKindAreInFlightTogether) {
  Timeline timeline(1);
  const Actor copy{.completion = Completion::kCopyGroup};
  const Moment first = timeline.Start(0, copy);
  EXPECT_TRUE(OrderOf(first, timeline.Start(1, copy)).Orders(3, 3, true).Is(0));
  EXPECT_TRUE(OrderOf(first, timeline.Start(2, {})).Orders(3, 3, true).Is(1));
  EXPECT_TRUE(OrderOf(first, timeline.Start(3, copy)).Orders(3, 3, true).Is(1));
}

}  // namespace
}  // namespace atomcheck
