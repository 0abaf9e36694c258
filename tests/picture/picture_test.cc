#include <algorithm>

#include "src/import/input.h"
#include "src/picture/draw.h"
#include "src/picture/render.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Picture Drawn(const std::string& text) { return Draw("a.toml", Import("-", text, {}), "", {}); }

const Figure& Titled(const Picture& picture, std::string_view words) {
  const auto found = std::ranges::find_if(
      picture.figures, [&](const Figure& figure) { return figure.title.contains(words); });
  if (found == picture.figures.end()) throw std::runtime_error(Cat("no figure is titled ", words));
  return *found;
}

int64_t Marks(const Grid& grid) { return std::ranges::count(grid.cells, true, &Cell::is_marked); }

TEST(Pictures, ShowWhoMovesWhatAndTheCounterexample) {
  const Picture picture = Drawn(Example("padded_rows"));
  const std::vector<Grid>& sides = Titled(picture, "ldmatrix").grids;
  EXPECT_EQ(sides[0].Label(sides[0].At(9, 2)), "T9");
  EXPECT_EQ(sides[1].Label(sides[1].At(9, 2)), "T5V2");
  EXPECT_EQ(sides[0].At(9, 2).element, sides[1].At(9, 2).element);
  EXPECT_EQ(sides[0].At(9, 2).address, 9 * 40 + 4);
  // Thread 1's row, on both sides.
  for (const Grid& side : sides) {
    EXPECT_EQ(Marks(side), 8);
    EXPECT_TRUE(side.At(1, 7).is_marked);
  }
  EXPECT_EQ(Marks(Drawn(Example("hand_swizzle")).figures.at(0).grids[0]), 0);
  EXPECT_EQ(Marks(Drawn("(2,3):(2,1)").figures.at(0).grids[0]), 2);
}

TEST(Pictures, FollowAnElementThroughEveryStep) {
  const Picture picture = Drawn(Example("lds_transpose"));
  const int32_t element = picture.figures[0].grids[0].At(3, 7).element;
  int grids = 0;
  for (const Figure& figure : picture.figures) {
    for (const Grid& grid : figure.grids) {
      if (grid.tensor.empty()) continue;
      EXPECT_EQ(grid.At(3, 7).element, element) << grid.title;
      EXPECT_EQ(std::ranges::count(grid.cells, element, &Cell::element), 1);
      ++grids;
    }
  }
  EXPECT_EQ(grids, 8);
}

TEST(Pictures, MapBanksByPhase) {
  const Grid conflicting = Titled(Drawn(Example("fragment_load")), "banks").grids[0];
  EXPECT_EQ(conflicting.rows, (std::vector<int64_t>{0, 0, 1, 1}));
  EXPECT_EQ(conflicting.At(1, 0).owner, 4);
  EXPECT_TRUE(conflicting.At(1, 0).is_marked);
  const Grid clean = Titled(Drawn(Example("hand_swizzle")), "banks").grids[0];
  EXPECT_EQ(clean.rows.size(), 4);
  EXPECT_EQ(Marks(clean), 0);
}

TEST(Pictures, PutABoxOverItsTensor) {
  const Figure figure = Titled(
      Drawn(
          R"toml(tensor_map.m = { dtype = "f16", dims = [96, 64], strides = [192], box = [64, 16], swizzle = "128B" }
step = [{ tma_load = "m", coords = [64, 16], smem = 0 }])toml"),
      "box");
  const Grid& tensor = figure.grids[0];
  const auto label = [&](int64_t row, int64_t column) {
    return tensor.Label(
        tensor.At(std::ranges::find(tensor.rows, row) - tensor.rows.begin(),
                  std::ranges::find(tensor.columns, column) - tensor.columns.begin()));
  };
  EXPECT_EQ(label(16, 64), "box");
  EXPECT_EQ(label(16, 96), "out");
  EXPECT_EQ(label(0, 64), "");
  EXPECT_EQ(figure.grids[1].Label(figure.grids[1].At(3, 1)), "k2r3");
}

TEST(Pictures, KeepUsersTextAsText) {
  const Picture picture = Drawn("type = 'f16'\nshared.\"</script><b>&\\u001b\" = '(2,2):(1,1)'");
  for (const std::string& rendered : {ToSvg(picture), ToHtml(picture)})
    EXPECT_THAT(rendered, testing::Not(testing::AnyOf(HasSubstr("<b>"), HasSubstr("\x1b"))));
  EXPECT_THAT(ToTerminal(picture, false, 80), testing::Not(HasSubstr("\x1b")));
  EXPECT_THAT(ToSvg(Picture{"stray \xFF"}), HasSubstr("stray \xEF\xBF\xBD"));
}

TEST(Show, DrawsAFileAnAtomOrALayout) {
  EXPECT_THAT(Atomcheck({"show", "examples/padded_rows.toml"}).out,
              testing::ContainsRegex("\n 1 +\\*T1 +\\*T1"));
  EXPECT_THAT(Atomcheck({"show", "Sw<3,3,3> o (8,64):(64,1)"}).out,
              testing::ContainsRegex("\n1 +72 +73"));
  EXPECT_THAT(Atomcheck({"show", "movmatrix.m8n8.trans.b16"}).out,
              testing::ContainsRegex("T0V0 +T4V0"));
  EXPECT_EQ(Atomcheck({"show", "SM100_TMEM_LOAD_16dp256b2x"}).status, 0);
  EXPECT_THAT(Atomcheck({"show"}).out,
              testing::ContainsRegex("ds_read_b64_tr_b16 +gfx950 +assembled"));
  EXPECT_THAT(Atomcheck({"show", "SM75_U32x4_LDSM"}).err, HasSubstr("did you mean"));
  EXPECT_EQ(Atomcheck({"show", "examples/gemm.toml", "-o", Scratch("a.png")}).status, 2);
  const std::string path = Scratch("readme.svg");
  Atomcheck({"show", "examples/padded_rows.toml", "-o", path});
  EXPECT_TRUE(Contents(path) == Contents("docs/padded_rows.svg"));
}

TEST(Svg, OpensOnTheFaultOfALargeTile) {
  const Picture picture = Drawn(R"toml(type = "f16"
global.A = "(256,128):(128,1)"
shared.s = "((128,2),128):((128,16388),1)"
step = [{ from = "A", to = "s", atom = "UniversalCopy<uint128_t>", threads = "(16,8):(8,1)", values = "(1,8)" }]
)toml");
  const Figure& figure = picture.figures.at(picture.faulty_figure.value());
  EXPECT_EQ(figure.grids[1].FirstMark().value().first, 128);
  const std::string svg = ToSvg(figure);
  EXPECT_THAT(svg, AllOf(HasSubstr("all 256 x 128"), HasSubstr(">128</text>"), HasSubstr(">T0c")));
  EXPECT_LT(std::stoi(svg.substr(svg.find("height=\"") + 8)), 500);
}

std::vector<TimelineStep> Faults(const KernelTimeline& timeline) {
  std::vector<TimelineStep> steps = timeline.steps;
  std::erase_if(steps, [](const TimelineStep& step) { return !step.is_at_fault; });
  return steps;
}

KernelTimeline TimelineOf(const std::string& ptx) {
  Scratch("transpose.ptx", ptx);
  const std::string text = Contents("examples/kernels/transpose.toml"),
                    path = Scratch("k.toml", text);
  return Draw(path, Import(path, text, {}), "", {}).timeline.value();
}

TEST(Timeline, MarksBothAccessesOfARaceOnEitherSideOfTheBarrier) {
  const KernelTimeline timeline = TimelineOf(Contents("examples/kernels/transpose.ptx"));
  const std::vector<TimelineStep> faults = Faults(timeline);
  ASSERT_EQ(faults.size(), 2);
  EXPECT_EQ(std::pair(faults[0].kind, faults[0].warp), std::pair(StepKind::kAsyncCopy, int64_t{0}));
  EXPECT_EQ(std::pair(faults[1].kind, faults[1].warp), std::pair(StepKind::kLoad, int64_t{31}));
  EXPECT_EQ(timeline.places[faults[1].place].source.value().line, 11);
  for (const TimelineStep& step : timeline.steps) {
    if (step.kind == StepKind::kBarrier) {
      EXPECT_EQ(step.column, faults[1].column - 1);
    }
  }
}

TEST(Timeline, MarksEveryWarpOfADeadlockAndNoneOfAProof) {
  const std::string ptx = Contents("examples/kernels/transpose.ptx");
  EXPECT_THAT(Faults(TimelineOf(Changed(ptx, "bar.sync", "cp.async.wait_all; bar.sync"))),
              testing::IsEmpty());
  const std::vector<TimelineStep> stuck = Faults(TimelineOf(
      Changed(ptx, "bar.sync",
              "{ .reg .b32 y; mov.u32 y, %tid.y; and.b32 y, y, 1; bar.sync y, 1024; } bar.sync")));
  EXPECT_EQ(stuck.size(), 32);
  EXPECT_TRUE(std::ranges::all_of(stuck, &TimelineStep::is_unfinished));
}

}  // namespace
}  // namespace atomcheck
