// Fragments, and the addresses and registers of each call, against CuTe's own partitions.
#include "src/simulate/simulate.h"
#include "tests/cute/from_cute.h"

namespace atomcheck {
namespace {

using cute::_1, cute::_2, cute::_4, cute::_8, cute::_16, cute::_32, cute::_64, cute::Shape,
    cute::Stride, cute::half_t;

// Element offsets that one side of a document's only step gives, for a thread, a call and a value.
class Ours {
 public:
  explicit Ours(const std::string& text)
      : program_(Place(ReadDocument("type = 'f16'\n" + text), {})) {}

  int64_t Offset(Side side, int thread, int call, int value = 0) const {
    const auto& issue = std::get<LaneIssue>(program_.steps[0].issue);
    Assignment at;
    at.Set(issue.thread, thread);
    at.Set(issue.call, call);
    at.Set(issue.bit, Int{16} * value);
    return Narrow(at(issue.given_bits(side))) / 16;
  }

 private:
  Program program_;
};

// `offsets` holds each element's own offset, shaped ((atom values, atoms), rest...).
template <typename Partition>
void CompareAddresses(const Ours& ours, Side side, int thread, const Partition& offsets) {
  const int atom_values = cute::size<0, 0>(offsets);
  for (int call = 0; call < cute::size(offsets) / atom_values; ++call) {
    ASSERT_EQ(ours.Offset(side, thread, call), offsets(call * atom_values))
        << "thread " << thread << ", call " << call;
  }
}

template <typename CuteLayout>
auto OffsetsOf(const CuteLayout& layout) {
  return cute::make_tensor(cute::counting_iterator<int>(0), layout);
}

template <typename Threads, typename Values>
void CompareThreadCopy() {
  const cute::Layout<Shape<cute::Int<96>, cute::Int<96>>, Stride<cute::Int<104>, _1>> tile;
  const auto copy = cute::make_tiled_copy(cute::Copy_Atom<cute::UniversalCopy<uint32_t>, half_t>{},
                                          Threads{}, Values{});
  const Ours ours(Cat("global.g = '", TextOf(tile), "'\nshared.s = '", TextOf(tile),
                      "'\n[[step]]\nfrom = 'g'\nto = 's'\n",
                      "atom = 'UniversalCopy<uint32_t>'\nthreads = '", TextOf(Threads{}),
                      "'\nvalues = '", TextOf(Values{}), '\''));
  for (int thread = 0; thread < cute::size(Threads{}); ++thread) {
    CompareAddresses(ours, Side::kSrc, thread, copy.get_slice(thread).partition_S(OffsetsOf(tile)));
  }
}

TEST(CutePartitions, ThreadsAndValues) {
  CompareThreadCopy<cute::Layout<Shape<_16, _4>, Stride<_4, _1>>, cute::Layout<Shape<_1, _8>>>();
  CompareThreadCopy<cute::Layout<Shape<cute::_6, cute::_3>>,
                    cute::Layout<Shape<_2, _4>, Stride<_4, _1>>>();
  CompareThreadCopy<cute::Layout<Shape<Shape<_2, _4>, _8>, Stride<Stride<_32, _1>, _4>>,
                    cute::Layout<Shape<cute::_3, _2>, Stride<_2, _1>>>();
}

template <MmaOperand kOperand, typename Op, typename Mma>
void CompareMmaCopy(const Mma& mma, const std::string& keys, const char* atom_name) {
  const cute::Layout<Shape<_64, _64>, Stride<cute::Int<72>, _1>> tile;
  constexpr bool kStores = kOperand == MmaOperand::kC;
  const Ours ours(Cat("shared.s = '", TextOf(tile), "'\nregisters.r = { operand = '", kOperand,
                      "', ", keys, " }\n[[step]]\n",
                      kStores ? "from = 'r'\nto = 's'" : "from = 's'\nto = 'r'", "\natom = '",
                      atom_name, '\''));
  const auto compare = [&](const auto& copy, const auto& fragment_shape) {
    const auto slots = copy.get_slice(0).retile_D(OffsetsOf(cute::make_layout(fragment_shape)));
    const int atom_values =
        std::min<int>(cute::size<0>(slots), cute::Copy_Atom<Op, half_t>::NumValDst);
    for (int i = 0; i < cute::size(slots) && !kStores; ++i)
      ASSERT_EQ(ours.Offset(Side::kDst, 0, i / atom_values, i % atom_values), slots(i));
    for (int thread = 0; thread < cute::size(mma); ++thread) {
      if constexpr (kStores) {
        CompareAddresses(ours, Side::kDst, thread,
                         copy.get_slice(thread).partition_D(OffsetsOf(tile)));
      } else {
        CompareAddresses(ours, Side::kSrc, thread,
                         copy.get_slice(thread).partition_S(OffsetsOf(tile)));
      }
    }
  };
  const cute::Copy_Atom<Op, half_t> atom;
  if constexpr (kOperand == MmaOperand::kA)
    compare(cute::make_tiled_copy_A(atom, mma), cute::partition_shape_A(mma, tile.shape()));
  if constexpr (kOperand == MmaOperand::kB)
    compare(cute::make_tiled_copy_B(atom, mma), cute::partition_shape_B(mma, tile.shape()));
  if constexpr (kStores)
    compare(cute::make_tiled_copy_C(atom, mma), cute::partition_shape_C(mma, tile.shape()));
}

TEST(CutePartitions, MmaOperandsAndRetile) {
  const auto narrow =
      cute::make_tiled_mma(cute::SM80_16x8x8_F16F16F16F16_TN{}, cute::Layout<Shape<_2, _2>>{},
                           cute::Tile<_32, _32, _16>{});
  const std::string keys =
      "mma = 'SM80_16x8x8_F16F16F16F16_TN', warps = [2, 2], tile = [32, 32, 16]";
  CompareMmaCopy<MmaOperand::kA, cute::SM75_U32x4_LDSM_N>(narrow, keys, "SM75_U32x4_LDSM_N");
  CompareMmaCopy<MmaOperand::kB, cute::SM75_U32x2_LDSM_N>(narrow, keys, "SM75_U32x2_LDSM_N");
  CompareMmaCopy<MmaOperand::kC, cute::SM90_U32x4_STSM_N>(narrow, keys, "SM90_U32x4_STSM_N");
  const auto permuted = cute::make_tiled_mma(
      cute::SM80_16x8x16_F16F16F16F16_TN{}, cute::Layout<Shape<_2, _2>, Stride<_2, _1>>{},
      cute::Tile<_32, cute::Layout<Shape<_8, _2, _2>, Stride<_1, _16, _8>>, _16>{});
  CompareMmaCopy<MmaOperand::kB, cute::SM75_U32x4_LDSM_N>(
      permuted, "mma = 'm16n8k16', warps = '(2,2):(2,1)', tile = [32, '(8,2,2):(1,16,8)', 16]",
      "SM75_U32x4_LDSM_N");
}

}  // namespace
}  // namespace atomcheck
