#include "tests/support/commands.h"
#include "tests/support/small_steps.h"

namespace atomcheck {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::string Answer(const std::vector<std::string>& steps, const std::string& declarations = "") {
  return Summary(DocumentOf(declarations, steps));
}

std::vector<std::string> Assumed(const std::vector<std::string>& steps,
                                 const std::string& declarations = "") {
  return Verified(DocumentOf(declarations, steps)).assumptions;
}

std::string Fixed(const char* space, const char* name, int address_bytes,
                  const char* layout = "(2,64):(64,1)") {
  return Cat(space, '.', name, " = { layout = '", layout, "', address = ", address_bytes, " }\n");
}

TEST(Fills, AreEndedByAnotherSource) {
  EXPECT_EQ(Answer({RowOf("A", "s", 0), RowOf("A", "s", 1), CopyOf("s", "B")}), "proved");
  EXPECT_EQ(Answer({RowOf("A", "s", 0), CopyOf("X", "s"), RowOf("A", "s", 1), CopyOf("s", "B")}),
            "refuted not-covered");
}

TEST(Fills, StartAfreshWhenTheSourceHasChanged) {
  const auto after_a_change = [](std::vector<std::string> rows) {
    rows.insert(rows.begin(), {RowOf("A", "s", 0), RowOf("A", "s", 1), CopyOf("r", "A")});
    return Answer(rows);
  };
  EXPECT_EQ(after_a_change({RowOf("A", "s", 0), RowOf("A", "s", 1)}), "proved");
  EXPECT_EQ(after_a_change({RowOf("A", "s", 0)}), "refuted not-covered");
}

TEST(Fills, AreNotFullOfOneRowTwice) {
  EXPECT_EQ(Answer({RowOf("A", "s", 0), CopyOf("r", "A"), RowOf("A", "s", 0), RowOf("A", "s", 1)}),
            "proved");
}

TEST(Fills, HoldStagesThatOnlyLookAlikeToEachOther) {
  const auto second_row_in = [](const char* stage) {
    return Answer(
        {RowOf("A", "st", 0, "stage = 0"), RowOf("A", "st", 1, Cat("stage = '", stage, "'"))},
        "symbols.k = '0..3'");
  };
  EXPECT_EQ(second_row_in("k == 4"), "proved");
  EXPECT_EQ(second_row_in("k == 2"), "refuted not-covered");
}

TEST(Fills, AreEndedByAStageThatMayBeTheirs) {
  const auto around = [](const char* stage) {
    return Answer(
        {RowOf("A", "st", 0, "stage = 'k'"), CopyOf("X", "st", Cat("stage = '", stage, "'")),
         RowOf("A", "st", 1, "stage = 'k'")},
        "symbols.k = '0..1'");
  };
  EXPECT_EQ(around("1 - k"), "proved");
  EXPECT_EQ(around("1"), "refuted not-covered");
}

TEST(Fills, ComeFromOneStage) {
  const auto second_row_from = [](int stage) {
    const auto row = [](int row, int from) {
      return Cat("from = 'st', to = 'r', instruction = 'ld.shared.b32', stage = ", from,
                 ", register = ", row, ", addresses = '", 256 * row, " + 4 * thread'");
    };
    return Answer({row(0, 0), row(1, stage)});
  };
  EXPECT_EQ(second_row_from(0), "proved");
  EXPECT_EQ(second_row_from(1), "refuted not-covered");
}

TEST(Fills, TakeBoxesInAnyOrder) {
  const auto box = [](int row, int offset_bytes) {
    return Cat("tma_load = 'a', at = [", row, ", 0], to = 's', offset = ", offset_bytes);
  };
  const char* const map = "tensor_map.a = { tensor = 'A', tile = [1, 64] }";
  EXPECT_EQ(Answer({box(1, 256), box(0, 0), kWaitStep}, map), "proved");
  const auto staged = [&](int row) {
    return Cat("tma_load = 'a', at = [", row, ", 0], to = 'st', offset = '512 * ((k + 1) % 2) + ",
               256 * row, "'");
  };
  EXPECT_EQ(Answer({staged(1), staged(0), kWaitStep}, Cat("symbols.k = '0..2'\n", map)), "proved");
  EXPECT_THAT(Answer({box(0, 256), box(1, 0), kWaitStep}, map), HasSubstr("wrong-element"));
}

TEST(Fills, MustBeInTimeForARead) {
  EXPECT_EQ(Answer({RowOf("A", "s", 0), CopyOf("s", "B"), RowOf("A", "s", 1)}),
            "refuted not-covered");
  EXPECT_EQ(Answer({CopyOf("X", "s"), RowOf("A", "s", 0), CopyOf("s", "B"), RowOf("A", "s", 1)}),
            "proved stale-read");
  EXPECT_EQ(Answer({RowOf("A", "u", 0), CopyOf("v", "B"), RowOf("A", "u", 1)},
                   Fixed("shared", "u", 0) + Fixed("shared", "v", 0)),
            "refuted not-covered");
}

TEST(Fills, ByBulkCopiesAreFollowedPieceByPiece) {
  const auto load_row = [](int row) {
    return Cat("bulk_copy = 256, from = 'A', to = 's', at = [", row,
               ", 0], to_offset = ", 256 * row);
  };
  const auto reading = [&](int offset_bytes) {
    return Answer({load_row(0), "expect_tx = 256",
                   Cat("bulk_copy = 256, from = 's', to = 'B', at = [", offset_bytes / 256,
                       ", 0], from_offset = ", offset_bytes),
                   kBarrierStep, load_row(1), "expect_tx = 256",
                   Cat("bulk_copy = 256, from = 's', to = 'B', at = [", 1 - offset_bytes / 256,
                       ", 0], from_offset = ", 256 - offset_bytes)});
  };
  EXPECT_EQ(reading(0), "proved");
  EXPECT_EQ(reading(256), "refuted not-covered");
}

TEST(Fills, FromAnotherCtaReachOnlyTheFirstBlock) {
  const auto stored_in = [](const char* tensor) {
    return Answer({BulkOf("u", "s", "cta = 1, to_cta = 0"), kWaitStep, CopyOf("s", tensor)},
                  "cluster = 2\nshared.u = '(2,64):(64,1)'\nglobal.G = '(4,64):(64,1)'");
  };
  EXPECT_EQ(stored_in("B"), "proved");
  EXPECT_EQ(stored_in("G"), "refuted not-covered");
}

TEST(Fills, LeaveWhatWasNeverLoadedUntilTheyReachIt) {
  const auto with_first = [](int row) {
    return Answer({CopyOf("G", "s", "predicated = true"), kBarrierStep, RowOf("A", "s", row),
                   CopyOf("s", "B"), RowOf("A", "s", 1 - row)},
                  "global.G = '(1,64):(64,1)'");
  };
  EXPECT_EQ(with_first(1), "proved stale-read");
  EXPECT_EQ(with_first(0), "refuted not-covered stale-read");
}

TEST(Fills, ByRawStepsKnowTheirStageWhereStagesOverlap) {
  for (const char* stage : {"stage = 0", "stage = 1"}) {
    EXPECT_EQ(
        Answer({RowOf("A", "u", 0, stage), RowOf("A", "u", 1, stage), CopyOf("u", "B", stage)},
               "shared.u = '(2,64,2):(64,1,64)'"),
        "proved");
  }
}

TEST(Fills, OfOneStageAreNotEnoughForATileOfBoth) {
  const auto store = [](std::vector<std::string> steps) {
    steps.push_back(CopyOf("st", "G"));
    return Answer(steps, "global.G = '(2,64,2):(64,1,128)'");
  };
  EXPECT_EQ(store({CopyOf("A", "st", "stage = 0"), CopyOf("X", "st", "stage = 1")}), "proved");
  EXPECT_EQ(store({CopyOf("A", "st", "stage = 0")}), "refuted not-covered");
}

TEST(Clobbering, IsMendedByAnotherFill) {
  const std::string overlap = Fixed("shared", "u", 0) + Fixed("shared", "v", 256);
  const auto answer = [&](const std::vector<std::string>& steps) { return Answer(steps, overlap); };
  EXPECT_EQ(answer({CopyOf("A", "u"), CopyOf("X", "v"), CopyOf("u", "B")}), "refuted write-race");
  EXPECT_EQ(answer({CopyOf("A", "u"), CopyOf("X", "v"), CopyOf("A", "u"), CopyOf("u", "B")}),
            "proved");
  EXPECT_EQ(answer({RowOf("A", "u", 0), CopyOf("X", "v"), RowOf("A", "u", 1), CopyOf("u", "B")}),
            "proved");
  EXPECT_EQ(answer({RowOf("A", "u", 1), CopyOf("X", "v"), RowOf("A", "u", 0), CopyOf("u", "B")}),
            "refuted write-race");
}

TEST(Clobbering, OfAResult) {
  const std::string overlap = Fixed("global", "G", 0) + Fixed("global", "H", 256);
  EXPECT_EQ(Answer({CopyOf("r", "G"), CopyOf("r", "H")}, overlap), "refuted write-race");
  EXPECT_EQ(Answer({CopyOf("r", "G"), CopyOf("G", "s"), CopyOf("r", "H")}, overlap), "proved");
}

TEST(Clobbering, OfThePartOfAResultThatIsNotReadAgain) {
  const auto after_reading = [](int row) {
    return Answer({CopyOf("r", "G"), kBarrierStep,
                   Cat("bulk_copy = 256, from = 'G', to = 'row', at = [", row, ", 0]"),
                   "expect_tx = 256", CopyOf("r", "H")},
                  Fixed("global", "G", 0) + Fixed("global", "H", 256) + "shared.row = '(1,64)'");
  };
  EXPECT_EQ(after_reading(1), "proved");
  EXPECT_EQ(after_reading(0), "refuted write-race");
}

TEST(Clobbering, OfWhatAnUnfinishedFillHasYetToReplace) {
  const auto with_first = [](int row) {
    return Answer({CopyOf("A", "u"), CopyOf("X", "v"), RowOf("X", "u", row), CopyOf("u", "B"),
                   RowOf("X", "u", 1 - row)},
                  Fixed("shared", "u", 0) + Fixed("shared", "v", 256));
  };
  EXPECT_EQ(with_first(1), "proved stale-read");
  EXPECT_EQ(with_first(0), "refuted stale-read write-race");
}

TEST(Clobbering, OfRegistersByABareLoad) {
  const auto load_into = [](int first) {
    return Cat("instruction = 'ld.shared.b32', addresses = '4 * lane', register = ", first);
  };
  EXPECT_EQ(Answer({CopyOf("A", "r"), load_into(0), CopyOf("r", "B")}), "proved stale-read");
  EXPECT_EQ(Answer({CopyOf("A", "r"), load_into(2), CopyOf("r", "B")}), "proved");
  EXPECT_EQ(Answer({load_into(0), CopyOf("r", "B")}), "proved stale-read");
}

TEST(StaleReads, OfWhatIsWrittenElsewhereOrLater) {
  EXPECT_EQ(Answer({CopyOf("A", "st", "stage = 0"), CopyOf("st", "B", "stage = 1")}),
            "proved stale-read");
  EXPECT_EQ(Answer({CopyOf("s", "B"), CopyOf("A", "s")}), "proved stale-read");
  EXPECT_EQ(Answer({CopyOf("r", "B"), CopyOf("A", "r")}), "proved stale-read");
  EXPECT_EQ(Answer({BulkOf("A", "s", "cta = 1"), kWaitStep, CopyOf("s", "B")}, "cluster = 2"),
            "proved stale-read");
  EXPECT_EQ(Answer({CopyOf("X", "B"), CopyOf("A", "X")}), "proved stale-read");
}

TEST(StaleReads, NameTheTensorThatAnotherCtaLoadsToABareAddress) {
  EXPECT_THAT(Assumed({"tma_load = 'a', at = [0, 0], smem = 0, cta = 1", kWaitStep},
                      "cluster = 2\ntensor_map.a = { tensor = 'A', tile = [2, 64] }"),
              Contains("these already hold their data: A"));
}

TEST(StaleReads, OfABoxWithABareAddress) {
  const char* const store = "tma_store = 'g', at = [0, 0], smem = 0";
  const char* const load = "tma_load = 'g', at = [0, 0], smem = 0";
  for (const auto& [address_bytes, answer] :
       {std::pair{256, "proved stale-read"}, {512, "proved"}}) {
    const std::string tensors = Fixed("global", "G", 0) + Fixed("global", "H", address_bytes) +
                                "tensor_map.g = { tensor = 'G', tile = [2, 64] }";
    EXPECT_EQ(Answer({store, kBarrierStep, CopyOf("r", "H")}, tensors), answer);
    EXPECT_EQ(Answer({CopyOf("r", "H"), kBarrierStep, load, kWaitStep}, tensors), answer);
  }
}

TEST(StaleReads, AreNotUpdatesInPlace) {
  EXPECT_EQ(Answer({CopyOf("s", "r"), CopyOf("r", "s")}), "proved");
  EXPECT_EQ(Answer({CopyOf("A", "s"), CopyOf("s", "A")}), "proved");
  EXPECT_EQ(Answer({CopyOf("A", "s"), CopyOf("r", "A")}), "proved");
}

TEST(StaleReads, ThroughOtherNames) {
  for (const char* space : {"shared", "global"}) {
    const std::vector<std::string> steps = {CopyOf("r", "u"), kBarrierStep, CopyOf("v", "s")};
    EXPECT_EQ(Answer(steps, Fixed(space, "u", 0) + Fixed(space, "v", 256)), "proved stale-read");
    EXPECT_EQ(Answer(steps, Fixed(space, "u", 0) + Fixed(space, "v", 512)), "proved");
    EXPECT_EQ(Answer(steps, Fixed(space, "u", 0) + Fixed(space, "v", 0)), "proved");
    EXPECT_THAT(Assumed(steps, Fixed(space, "u", 0) + Fixed(space, "v", 0)),
                Contains("v is meant as a view of what is already written through u"));
  }
}

TEST(StaleReads, ThroughAViewOfSeveralTensors) {
  const std::string halves = Fixed("shared", "u", 0) + Fixed("shared", "v", 512) +
                             Fixed("shared", "w", 256) +
                             Fixed("shared", "both", 0, "(2,64,2):(64,1,128)");
  EXPECT_EQ(Answer({CopyOf("A", "u"), CopyOf("X", "v"), CopyOf("both", "B")}, halves), "proved");
  EXPECT_EQ(Answer({CopyOf("A", "u"), CopyOf("both", "B")}, halves), "proved stale-read");
  EXPECT_EQ(
      Answer({CopyOf("A", "u"), CopyOf("X", "v"), CopyOf("X", "w"), CopyOf("both", "B")}, halves),
      "proved stale-read");
}

TEST(StaleReads, OfAnInputThatIsWrittenOverBetweenTwoReads) {
  EXPECT_EQ(Answer({CopyOf("u", "r"), CopyOf("X", "v"), CopyOf("u", "B")},
                   Fixed("shared", "u", 0) + Fixed("shared", "v", 0)),
            "proved stale-read");
}

TEST(UnloadedStores, AreFollowedAcrossTheChip) {
  const char* const one_row = "global.G = '(1,64):(64,1)'\nglobal.H = '(1,64):(64,1)'";
  const std::string load = CopyOf("G", "s", "predicated = true");
  EXPECT_EQ(Answer({load, CopyOf("s", "r"), CopyOf("r", "st"), CopyOf("st", "B")}, one_row),
            "refuted not-covered");
  EXPECT_EQ(Answer({load, CopyOf("s", "r"), CopyOf("r", "H", "predicated = true")}, one_row),
            "proved");
  EXPECT_EQ(Answer({CopyOf("r", "s"), load, CopyOf("s", "B")}, one_row), "proved");
  EXPECT_EQ(Answer({CopyOf("X", "s"), load, CopyOf("s", "B")}, one_row), "refuted not-covered");
  EXPECT_EQ(Answer({CopyOf("G", "u", "predicated = true"), CopyOf("v", "B")},
                   Fixed("shared", "u", 0) + Fixed("shared", "v", 0) + one_row),
            "refuted not-covered");
}

TEST(UnloadedStores, AreZerosOnlyWhereABoxReaches) {
  const auto with_box_of = [](int rows) {
    return Answer({"tma_load = 'g', at = [0, 0], to = 's'", Cat("expect_tx = ", 256 * rows),
                   CopyOf("s", "B")},
                  Cat("global.G = '(1,64):(64,1)'\ntensor_map.g = { tensor = 'G', tile = [", rows,
                      ", 64] }"));
  };
  EXPECT_EQ(with_box_of(2), "proved");
  EXPECT_EQ(with_box_of(1), "refuted not-covered");
}

TEST(UnloadedStores, OfBlocksThatHaveOtherTiles) {
  const char* const tall =
      "global.G = '(8,64):(64,1)'\nglobal.H = '(8,64):(64,1)'\nshared.u = "
      "'(4,64):(64,1)'\nregisters.q = { tv = '(64,2):(2,1)', tiler = [2, 64], shape = [2, 64] }";
  EXPECT_EQ(Answer({CopyOf("A", "s"), CopyOf("s", "H")}, tall), "refuted not-covered");
  EXPECT_EQ(Answer({CopyOf("G", "u"), CopyOf("u", "q"), CopyOf("q", "B")}, tall), "proved");
  EXPECT_EQ(
      Answer({CopyOf("G", "u"), CopyOf("u", "q"), CopyOf("q", "H")},
             "global.H = '(4,64):(64,1)'\n" + Changed(tall, "global.H = '(8,64):(64,1)'\n", "")),
      "refuted not-covered");
}

TEST(Room, IsFreeAfterTheLastReadAndABarrier) {
  const std::string large = "shared.u = '(2,64):(32768,1)'\nshared.v = '(2,64):(32768,1)'\n";
  EXPECT_EQ(Answer({CopyOf("A", "u"), CopyOf("u", "r"), kBarrierStep, CopyOf("r", "v")}, large),
            "proved");
  EXPECT_EQ(Answer({CopyOf("A", "u"), CopyOf("u", "r"), CopyOf("r", "v")}, large),
            "refuted out-of-bounds");
  EXPECT_EQ(Answer({CopyOf("r", "v"), kBarrierStep, CopyOf("u", "B")}, large),
            "refuted out-of-bounds");
  EXPECT_EQ(Answer({CopyOf("A", "u"), CopyOf("X", "w")},
                   large + Fixed("shared", "w", 0, "(2,64):(32768,1)")),
            "refuted out-of-bounds");
}

TEST(Assumptions, NameWhatIsTakenForGranted) {
  EXPECT_THAT(Assumed({CopyOf("A", "s"), CopyOf("s", "B"), CopyOf("r", "X")}),
              Contains("these already hold their data: A, r"));
  EXPECT_THAT(Assumed({CopyOf("G", "s", "predicated = true")}, "global.G = '(1,64):(64,1)'"),
              Contains(HasSubstr("beyond the edge of G, s keeps what it already held")));
  EXPECT_THAT(Assumed({RowOf("A", "s", 0)}), Contains(HasSubstr("cp.async.wait_group")));
  EXPECT_THAT(Assumed({BulkOf("A", "s")}),
              testing::IsSupersetOf({HasSubstr("waits later"), HasSubstr("fence.proxy.async"),
                                     HasSubstr("overflow")}));
  EXPECT_THAT(Assumed({CopyOf("A", "s")}),
              testing::Not(Contains(testing::AnyOf(HasSubstr("wait"), HasSubstr("fence")))));
}

}  // namespace
}  // namespace atomcheck
