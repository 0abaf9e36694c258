#include "src/lower/lower.h"
#include "tests/support/commands.h"
#include "tests/support/small_steps.h"

namespace atomcheck {
namespace {

std::string Answer(const std::vector<std::string>& steps, const std::string& declarations = "") {
  return Summary(DocumentOf(declarations, steps));
}

TEST(Races, BetweenThreads) {
  EXPECT_EQ(Answer({CopyOf("A", "s"), CopyOf("s", "B")}), "proved");
  EXPECT_EQ(Answer({CopyOf("A", "s"), CopyOf("s", "B", "", kNeighbours)}),
            "proved missing-barrier");
  EXPECT_EQ(Answer({CopyOf("A", "s"), CopyOf("s", "B", "", kOtherWarps)}),
            "refuted bank-conflict missing-barrier");
  EXPECT_EQ(Answer({CopyOf("A", "s"), kBarrierStep, CopyOf("s", "B", "", kNeighbours)}), "proved");
}

TEST(Races, AreNotPreventedByAWaitInAnotherBlock) {
  const auto with_rows = [](int rows) {
    return Answer(
        {CopyOf("s", "tall", "", "(1,128):(0,1)"), BulkOf("A", "st"), kWaitStep, CopyOf("r", "s")},
        Cat("global.tall = '(", rows, ",64):(64,1)'"));
  };
  EXPECT_EQ(with_rows(2), "proved stale-read");
  EXPECT_EQ(with_rows(4), "refuted missing-barrier stale-read");
}

TEST(Races, BetweenReductionsOfTwoKinds) {
  const auto after_an_add = [](const char* reduction) {
    return Answer(
        {BulkOf("s", "B", "reduce = 'add', dtype = 'u32'"), BulkOf("st", "B", reduction)});
  };
  EXPECT_EQ(after_an_add("reduce = 'add', dtype = 'u32'"), "proved");
  EXPECT_EQ(after_an_add("reduce = 'min', dtype = 'u32'"), "refuted write-race");
  EXPECT_EQ(after_an_add("reduce = 'add', dtype = 'f32'"), "refuted write-race");
}

TEST(Races, BetweenLoadsOfOneTileThatDifferOnTheWay) {
  const auto with_second_map = [](const char* keys) {
    return Answer({"tma_load = 'a', at = [1, 0], to = 's'", "tma_load = 'b', at = [1, 0], to = 's'",
                   "expect_tx = 1024"},
                  Cat("tensor_map.a = { tensor = 'A', tile = [2, 64] }\n",
                      "tensor_map.b = { tensor = 'A', tile = [2, 64], ", keys, " }"));
  };
  EXPECT_EQ(with_second_map("oob_fill = 'zero'"), "proved");
  EXPECT_EQ(with_second_map("oob_fill = 'nan'"), "refuted write-race");
}

TEST(Races, WithAStoreInFlight) {
  EXPECT_EQ(Answer({CopyOf("A", "s"), BulkOf("s", "B")}), "refuted missing-barrier");
  EXPECT_EQ(Answer({CopyOf("A", "s"), kBarrierStep, BulkOf("s", "B"), CopyOf("X", "s")}),
            "refuted missing-barrier");
  EXPECT_EQ(
      Answer({CopyOf("A", "s"), kBarrierStep, BulkOf("s", "B"), kBarrierStep, CopyOf("X", "s")}),
      "proved");
  EXPECT_EQ(Answer({BulkOf("s", "B"), BulkOf("st", "B")}), "refuted write-race");
  EXPECT_EQ(Answer({BulkOf("s", "B"), kBarrierStep, BulkOf("st", "B")}), "proved");
  EXPECT_EQ(Answer({BulkOf("s", "B", "reduce = 'add'"), BulkOf("st", "B", "reduce = 'add'")}),
            "proved");
  EXPECT_EQ(Answer({BulkOf("s", "B"), BulkOf("s", "B", "reduce = 'add'")}), "refuted write-race");
}

TEST(Races, WithTheSourceOfALoad) {
  EXPECT_EQ(Answer({BulkOf("A", "s"), kBarrierStep, CopyOf("r", "A")}), "refuted missing-barrier");
  EXPECT_EQ(Answer({BulkOf("A", "s"), kWaitStep, CopyOf("r", "A")}), "proved");
}

TEST(Races, OfOneLoadMadeTwiceAreHarmless) {
  EXPECT_EQ(Answer({BulkOf("A", "s"), BulkOf("A", "s"), "expect_tx = 1024"}), "proved");
  EXPECT_EQ(Answer({BulkOf("A", "s"), BulkOf("X", "s"), "expect_tx = 1024"}), "refuted write-race");
}

TEST(Races, AcrossACluster) {
  const auto reload_after = [](const char* barrier) {
    return Answer({BulkOf("A", "s"), kWaitStep, CopyOf("s", "B"), barrier,
                   BulkOf("X", "s", "cta = 1, multicast = 3"), kWaitStep},
                  "cluster = 2");
  };
  EXPECT_EQ(reload_after(kBarrierStep), "refuted missing-barrier write-race");
  EXPECT_EQ(reload_after(kClusterBarrierStep), "proved");
  // The source of a copy to a peer is free only once the peer has waited and said so.
  const auto refill_after = [](const char* barrier) {
    return Answer({CopyOf("A", "s"), kBarrierStep, BulkOf("s", "st", "to_cta = 1"), kWaitStep,
                   barrier, CopyOf("X", "s")},
                  "cluster = 2");
  };
  EXPECT_EQ(refill_after(kBarrierStep), "refuted missing-barrier");
  EXPECT_EQ(refill_after(kClusterBarrierStep), "proved");
}

TEST(Races, BetweenBlocksForEverySize) {
  const auto in_place = [](const char* strides) {
    return Answer({CopyOf("G", "s"), kBarrierStep, CopyOf("s", "H")},
                  Cat("symbols.N = '?{div=64}'\nglobal.G = { layout = '(N,N):(N,1)', address = 0 "
                      "}\nglobal.H = { layout = '(N,N):",
                      strides, "', address = 0 }"));
  };
  EXPECT_EQ(in_place("(N,1)"), "proved");
  EXPECT_EQ(in_place("(1,N)"), "refuted missing-barrier");
}

TEST(Races, WithinAStepThatOverwritesItsSource) {
  const auto move_by = [](int bytes) {
    return Answer({CopyOf("u", "v")}, Cat("shared.u = { layout = '(2,64):(64,1)', address = 0 "
                                          "}\nshared.v = { layout = '(2,64):(64,1)', address = ",
                                          bytes, " }"));
  };
  EXPECT_EQ(move_by(0), "proved");
  EXPECT_EQ(move_by(128), "refuted write-race");
  EXPECT_EQ(move_by(512), "proved");
}

TEST(Races, BetweenBareAddresses) {
  const auto read_at = [](const char* address) {
    return Answer(
        {"instruction = 'st.shared.b32', launched_threads = 64, addresses = '4 * thread'",
         Cat("instruction = 'ld.shared.b32', launched_threads = 64, addresses = '", address, "'")});
  };
  EXPECT_EQ(read_at("4 * thread"), "proved");
  EXPECT_EQ(read_at("4 * (thread ^ 32)"), "refuted missing-barrier");
  EXPECT_EQ(read_at("256 + 4 * (thread ^ 32)"), "proved");
}

TEST(Races, OfMapsFollowTheirAddresses) {
  const auto stores = [](const char* one, const char* other) {
    const char* const rest = "dims = [64, 2], strides = [256], box = [64, 2] }\n";
    return Answer({"tma_store = 'a', coords = [0, 0], from = 's'",
                   "tma_store = 'b', coords = [0, 0], from = 'st'"},
                  Cat("symbols = { p = '?{div=16}', q = '?{div=16}' }\ntensor_map.a = { ", one,
                      rest, "tensor_map.b = { ", other, rest));
  };
  EXPECT_EQ(stores("", ""), "proved");
  EXPECT_EQ(stores("address = 'p', ", "address = 'q', "), "proved");
  EXPECT_EQ(stores("address = 'p', ", "address = 'p + 512', "), "proved");
  EXPECT_EQ(stores("address = 'p', ", "address = 'p + 256', "), "refuted write-race");
  EXPECT_EQ(stores("address = 0, ", "address = 256, "), "refuted write-race");
}

TEST(Waits, TakeTheOldestLoads) {
  const auto waits = [](int first, int second) {
    return Answer({BulkOf("A", "s"), "bulk_copy = 16, from = 'global', to = 'shared'",
                   Cat("expect_tx = ", first), Cat("expect_tx = ", second)});
  };
  EXPECT_EQ(waits(512, 16), "proved");
  EXPECT_EQ(waits(528, 0), "proved");
  EXPECT_EQ(waits(16, 512), "refuted expect-tx");
  EXPECT_EQ(waits(512, 0), "refuted expect-tx");
}

TEST(Waits, ShareAnMbarrierUnlessBothAreInFlight) {
  const std::string text = DocumentOf(
      "", {BulkOf("A", "s"), BulkOf("X", "st"), kWaitStep, BulkOf("A", "s"), kWaitStep, kWaitStep});
  std::vector<int64_t> mbarriers;
  for (const Step& step : Lower(ReadDocument(text)).steps) mbarriers.push_back(step.mbarrier);
  EXPECT_THAT(mbarriers, testing::ElementsAre(0, 1, 0, 0, 1, 0));
}

}  // namespace
}  // namespace atomcheck
