#include "src/trial/scalar_values.h"

#include <algorithm>

#include "src/base/random.h"
#include "src/scalar/float_lanes.h"

namespace atomcheck {
namespace {

using scalar::LowBits;

// Of shift counts, of each width's range, and of what f16, f32 and f64 hold exactly.
// clang-format off
constexpr int64_t kIntegerEdges[] = {
    0, 1, 2, 3, 7, 8, 16, 24, 31, 32, 33, 63, 64, 65, 127, 128, 255, 256, 257, 2049, 0x7FFF, 0x8000,
    65519, 65520, 0xFFFF, 0x10000, 0x7F'FFFF, 0x80'0000, 0x100'0001, 0x100'0003, 0x7FFF'FFFF,
    0x8000'0000, 0xFFFF'FFFF, 0x1'0000'0000, 0x20'0000'0000'0001, 0x5555'5555'5555'5555, INT64_MAX,
    INT64_MIN, -1, -2, -32, -128, -129, -0x8000, -0x8001, -0x7FFF'FFFF, -0x8000'0000LL, -0x8000'0001LL};
// clang-format on

std::vector<uint64_t> FloatEdges(const FloatFormat& format) {
  const uint64_t unit = uint64_t{1} << format.fraction_bits, one = format.one();
  const uint64_t infinity = format.exponent_mask(), all_ones = format.magnitude_mask();
  std::vector<uint64_t> edges;
  for (const uint64_t magnitude : {uint64_t{0},
                                   uint64_t{1},
                                   unit - 1,
                                   unit,
                                   unit + 1,
                                   one - unit,
                                   one - 2,
                                   one - 1,
                                   one,
                                   one + 1,
                                   one + unit / 2,
                                   one + unit,
                                   one + unit + unit / 4,
                                   infinity - unit,
                                   infinity - 1,
                                   infinity,
                                   infinity + 1,
                                   infinity + unit / 2,
                                   all_ones - 8,
                                   all_ones}) {
    edges.push_back(magnitude);
    edges.push_back(magnitude | format.sign_mask());
  }
  return edges;
}

std::vector<uint64_t> EdgesOf(PtxType type) {
  if (type == PtxType::kPred) return {0, 1};
  if (IsFloat(type)) return FloatEdges(scalar::PackingOf(type).format);
  return {std::begin(kIntegerEdges), std::end(kIntegerEdges)};
}

// Some leading bits, and after them zeros, or one less or one more than that.
uint64_t NearTie(Random& random, int bits) {
  const uint64_t leading = random.Next() & ~LowBits(static_cast<int>(random.Between(0, bits)));
  return (leading + random.Pick<int64_t>({-1, 0, 0, 1})) & LowBits(bits);
}

uint64_t DrawInteger(Random& random) {
  const uint64_t bits = random.Next();
  switch (random.Between(0, 5)) {
    case 0:
      return random.Between(-8, 72);
    case 1:
      return static_cast<int64_t>(bits) >> random.Between(0, 63);
    case 2:
      return NearTie(random, static_cast<int>(random.Between(1, 64)));
    case 3:  // Each byte is 0x00, 0x7F, 0x80 or 0xFF.
      return (bits & 0x8080'8080'8080'8080) | (bits & 0x0101'0101'0101'0101) * 0x7F;
    default:
      return bits;
  }
}

uint64_t DrawFloat(Random& random, const FloatFormat& format) {
  if (random.OneIn(5)) return random.Next() & LowBits(format.bits());
  // Where some type's range starts or ends.
  const int64_t landmark = random.Pick({0, 0, 0, 0, -8, -16, -23, 7, 15, 23, 31, 63, 127, -127,
                                        -133, -148, format.bias(), -format.bias()});
  const int64_t field =
      std::clamp<int64_t>(format.bias() + landmark + random.Between(-3, 3), 0, 2L * format.bias());
  const uint64_t fraction = random.OneIn(2) ? NearTie(random, format.fraction_bits)
                                            : random.Next() & LowBits(format.fraction_bits);
  return (random.Next() & format.sign_mask()) | field << format.fraction_bits | fraction;
}

// Makes the last operand one that nearly cancels the others, or takes them to where they underflow.
void RelateFloats(Random& random, const FloatFormat& format, std::span<uint64_t> operands) {
  const double a = FloatToDouble(format, operands[0]), b = FloatToDouble(format, operands[1]);
  const double least = FloatToDouble(format, uint64_t{1} << format.fraction_bits);
  const double related =
      operands.size() == 3 ? -a * b : random.Pick<double>({a, -a, least / a, a / least});
  operands.back() =
      (DoubleToFloat(format, related) + random.Between(-2, 2)) & LowBits(format.bits());
}

// What one element of each operand holds.
void DrawElements(Random& random, const std::vector<PtxType>& types,
                  const std::vector<std::vector<uint64_t>>& edges, std::span<uint64_t> elements) {
  for (size_t i = 0; i < types.size(); ++i) {
    const bool takes_edge = types[i] == PtxType::kPred || random.OneIn(8);
    elements[i] = takes_edge          ? random.Among(edges[i])
                  : IsFloat(types[i]) ? DrawFloat(random, scalar::PackingOf(types[i]).format)
                                      : DrawInteger(random);
  }
  const auto alike = static_cast<size_t>(std::ranges::count(types, types[0]));
  if (IsFloat(types[0]) && alike > 1 && types[1] == types[0] && random.OneIn(4))
    RelateFloats(random, scalar::PackingOf(types[0]).format, elements.first(alike));
}

int ElementsOf(PtxType type) {
  if (type == PtxType::kU16x2 || type == PtxType::kS16x2) return 2;
  return IsFloat(type) ? scalar::PackingOf(type).elements : 1;
}

ThreadValues EveryValue(PtxType type) {
  ThreadValues values(size_t{1} << std::clamp(BitsOf(type), 10, 16));
  // An odd factor gives the upper half every value too, and a byte's register other bits above it.
  for (uint64_t i = 0; i < values.size(); ++i)
    values[i] = (i | i * 40503 << 16) & LowBits(RegisterBitsOf(type));
  return values;
}

}  // namespace

int RegisterBitsOf(PtxType type) {
  return type == PtxType::kU8 || type == PtxType::kS8 ? 32 : BitsOf(type);
}

std::vector<ThreadValues> DrawScalarValues(const std::vector<PtxType>& types, int64_t threads,
                                           uint64_t seed) {
  if (types.size() == 1 && BitsOf(types[0]) / ElementsOf(types[0]) <= 16)
    return {EveryValue(types[0])};
  std::vector<std::vector<uint64_t>> edges;
  for (const PtxType type : types) edges.push_back(EdgesOf(type));
  const int64_t first_edges = std::ssize(edges[0]);
  const int64_t second_edges = types.size() > 1 ? std::ssize(edges[1]) : 1;

  Random random(seed);
  std::vector<ThreadValues> columns(types.size(), ThreadValues(threads));
  std::vector<uint64_t> elements(types.size());
  for (int element = 0; element < ElementsOf(types[0]); ++element) {
    for (int64_t thread = 0; thread < threads; ++thread) {
      DrawElements(random, types, edges, elements);
      // The upper elements have their edges in the last threads, beside drawn lower ones.
      const int64_t pair = element == 0 ? thread : threads - 1 - thread;
      if (pair < first_edges * second_edges) {
        elements[0] = edges[0][pair % first_edges];
        if (types.size() > 1) elements[1] = edges[1][pair / first_edges];
      }
      for (size_t i = 0; i < types.size(); ++i) {
        if (element >= ElementsOf(types[i])) continue;
        const int bits = RegisterBitsOf(types[i]) / ElementsOf(types[i]);
        columns[i][thread] |= (elements[i] & LowBits(bits)) << (element * bits);
      }
    }
  }
  return columns;
}

}  // namespace atomcheck
