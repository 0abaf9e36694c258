// The video instructions on whole registers, which is how CUDA's SIMD intrinsics and CUB use them.
// Those on one number are left out where they saturate or compare their 33 bits, since there a GPU
// departs from the manual.
#include "src/scalar/lanes.h"

namespace atomcheck::scalar {
namespace {

using F = const ScalarForm&;
using VideoOperation = Int (*)(F, Int, Int);

Int VideoSum(F, Int a, Int b) { return a + b; }
Int VideoDifference(F, Int a, Int b) { return a - b; }
Int VideoDistance(F, Int a, Int b) { return Abs(a - b); }
Int VideoMinimum(F, Int a, Int b) { return Least(a, b); }
Int VideoMaximum(F, Int a, Int b) { return Most(a, b); }
Int VideoAverage(F, Int a, Int b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }
Int VideoTest(F f, Int a, Int b) { return f.Has(RelationOf(a, b)) ? 1 : 0; }

int VideoShiftCount(F f, Int n) {
  return static_cast<int>(f.Has(kClamp) ? Least<Int>(n, 32) : n % 32);
}
Int VideoShiftLeft(F f, Int a, Int n) { return a * (Int{1} << VideoShiftCount(f, n)); }
Int VideoShiftRight(F f, Int a, Int n) { return a >> VideoShiftCount(f, n); }

Int SecondStage(F f, Int first, Int c) {
  return f.Has(kThenAdd) ? first + c : f.Has(kThenMin) ? Least(first, c) : Most(first, c);
}

// The elements' results are packed, or with .add summed onto `c`.
Int EachElement(F f, VideoOperation operation, int bits, Int a, Int b, Int c) {
  Int d = f.Has(kThenAdd) ? c : 0;
  for (int i = 0; i < 32 / bits; ++i) {
    Int element = operation(f, PackedElement(a, i, bits, IsSigned(f.input_type(0))),
                            PackedElement(b, i, bits, IsSigned(f.input_type(1))));
    if (f.Has(kSat)) element = IntegerCoding::Of(bits, IsSigned(f.output_type())).Clamp(element);
    d += f.Has(kThenAdd) ? element : (element & LowBits(bits)) << (i * bits);
  }
  return d;
}

template <VideoOperation kOperation>
constexpr auto kOneStage = Whole([](F f, Int a, Int b) { return kOperation(f, a, b); });

template <VideoOperation kOperation>
constexpr auto kTwoStages =
    Whole([](F f, Int a, Int b, Int c) { return SecondStage(f, kOperation(f, a, b), c); });

template <VideoOperation kOperation, int kElements>
constexpr auto kPacked = Whole(
    [](F f, Int a, Int b, Int c) { return EachElement(f, kOperation, 32 / kElements, a, b, c); });

// clang-format off
constexpr ScalarDefinition kVideoDefinitions[] = {
  {"vadd.int32.int32.int32",                 "T = U V",       kOneStage<VideoSum>},
  {"vsub.int32.int32.int32",                 "T = U V",       kOneStage<VideoDifference>},
  {"vabsdiff.int32.int32.int32",             "T = U V",       kOneStage<VideoDistance>},
  {"vmin.int32.int32.int32",                 "T = U V",       kOneStage<VideoMinimum>},
  {"vmax.int32.int32.int32",                 "T = U V",       kOneStage<VideoMaximum>},
  {"vshl.int32.int32.u32.clamp|wrap",        "T = U V",       kOneStage<VideoShiftLeft>},
  {"vshr.int32.int32.u32.clamp|wrap",        "T = U V",       kOneStage<VideoShiftRight>},
  {"vset.int32.int32.cmp",                   "u32 = T U",     kOneStage<VideoTest>},
  {"vadd.int32.int32.int32.add",             "T = U V T",     kTwoStages<VideoSum>},
  {"vsub.int32.int32.int32.add",             "T = U V T",     kTwoStages<VideoDifference>},
  {"vabsdiff.int32.int32.int32.add",         "T = U V T",     kTwoStages<VideoDistance>},
  {"vmin.int32.int32.int32.add",             "T = U V T",     kTwoStages<VideoMinimum>},
  {"vmax.int32.int32.int32.add",             "T = U V T",     kTwoStages<VideoMaximum>},
  {"vshl.int32.int32.u32.clamp|wrap.add",    "T = U V T",     kTwoStages<VideoShiftLeft>},
  {"vshr.int32.int32.u32.clamp|wrap.add",    "T = U V T",     kTwoStages<VideoShiftRight>},
  {"vset.int32.int32.cmp.add",               "u32 = T U u32", kTwoStages<VideoTest>},
  {"vmin.u32.u32.u32.min|max",               "T = U V T",     kTwoStages<VideoMinimum>},
  {"vmin.s32.s32.s32.min|max",               "T = U V T",     kTwoStages<VideoMinimum>},
  {"vmax.u32.u32.u32.min|max",               "T = U V T",     kTwoStages<VideoMaximum>},
  {"vmax.s32.s32.s32.min|max",               "T = U V T",     kTwoStages<VideoMaximum>},

  {"vadd2.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoSum, 2>},
  {"vsub2.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoDifference, 2>},
  {"vabsdiff2.int32.int32.int32{.sat|add}",  "T = U V T",     kPacked<VideoDistance, 2>},
  {"vmin2.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoMinimum, 2>},
  {"vmax2.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoMaximum, 2>},
  {"vavrg2.int32.int32.int32{.sat|add}",     "T = U V T",     kPacked<VideoAverage, 2>},
  {"vset2.int32.int32.cmp{.add}",            "u32 = T U u32", kPacked<VideoTest, 2>},
  {"vadd4.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoSum, 4>},
  {"vsub4.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoDifference, 4>},
  {"vabsdiff4.int32.int32.int32{.sat|add}",  "T = U V T",     kPacked<VideoDistance, 4>},
  {"vmin4.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoMinimum, 4>},
  {"vmax4.int32.int32.int32{.sat|add}",      "T = U V T",     kPacked<VideoMaximum, 4>},
  {"vavrg4.int32.int32.int32{.sat|add}",     "T = U V T",     kPacked<VideoAverage, 4>},
  {"vset4.int32.int32.cmp{.add}",            "u32 = T U u32", kPacked<VideoTest, 4>},
};
// clang-format on

}  // namespace

std::span<const ScalarDefinition> VideoDefinitions() { return kVideoDefinitions; }

}  // namespace atomcheck::scalar
