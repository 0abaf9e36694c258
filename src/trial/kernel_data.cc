#include "src/trial/kernel_data.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "sim/bits.h"
#include "src/expr/sweep.h"
#include "src/number/float_format.h"
#include "src/simulate/tensor_files.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostSampledElements = 2048;
constexpr int kLeastToleranceExponent = -10;
// A wider integer with no `values` is often an index or a count.
constexpr int64_t kWidestRandomIntegerBits = 16;

// The units in which a buffer is filled and compared: its elements, where they are plain numbers.
struct BufferWords {
  explicit BufferWords(const GlobalBuffer& buffer) {
    const ElementType& type = buffer.tensor->type;
    const bool is_plain = type.bits == type.pitch_bits && type.bits <= 64;
    bits = is_plain ? type.bits : kByteBits;
    format = is_plain ? FloatFormatOf(type) : nullptr;
    count = buffer.size_bytes * kByteBits / bits;
  }

  uint64_t At(std::string_view bytes, int64_t word) const {
    return ReadBits(bytes.data(), word * bits, bits);
  }
  int64_t sampled() const { return std::min(count, kMostSampledElements); }
  // Each lies at another place of its stretch, so that no pitch hides a column.
  int64_t WordOfSample(int64_t i) const {
    const int64_t first = i * count / sampled(), end = (i + 1) * count / sampled();
    return Random(i).Between(first, end - 1);
  }
  std::string Text(uint64_t word) const {
    const std::string digits = "0x" + Hex(word, static_cast<int>(CeilDiv<int64_t>(bits, 4)));
    return format ? std::format("{:.9g} ({})", FloatToDouble(*format, word), digits) : digits;
  }

  int64_t bits = 0, count = 0;
  const FloatFormat* format = nullptr;
};

uint64_t SeededWord(const BufferWords& words, SeededData data, Random& random) {
  const bool is_small = data == SeededData::kSmallIntegers;
  if (!words.format)
    return is_small || words.bits > kWidestRandomIntegerBits ? random.Between(0, 3) : random.Next();
  constexpr int64_t kSteps = int64_t{1} << 52;
  const double value = is_small ? static_cast<double>(random.Between(-2, 2))
                                : 2 * static_cast<double>(random.Between(-kSteps, kSteps)) / kSteps;
  return DoubleToFloat(*words.format, value);
}

bool HasAnyOf(const std::vector<std::string_view>& words,
              std::initializer_list<std::string_view> wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

enum class Looseness : uint8_t { kNone, kOwn, kFusableProduct, kFusableSum };

Looseness LoosenessOf(const PtxInstruction& instruction) {
  const std::vector<std::string_view> words = Split(instruction.mnemonic, '.');
  if (!HasAnyOf(words, {"f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"}))
    return Looseness::kNone;
  const bool sums_in_any_order = HasAnyOf(words, {"atom", "red"}) && HasAnyOf(words, {"add"});
  if (sums_in_any_order || HasAnyOf(words, {"approx", "full"})) return Looseness::kOwn;
  if (HasAnyOf(words, {"rn", "rz", "rm", "rp"})) return Looseness::kNone;
  if (words[0] == "mul") return Looseness::kFusableProduct;
  return words[0] == "add" || words[0] == "sub" ? Looseness::kFusableSum : Looseness::kNone;
}

double RootMeanSquare(const BufferWords& words, std::string_view bytes) {
  double sum = 0, count = 0;
  for (int64_t i = 0; i < words.sampled(); ++i) {
    const double value = FloatToDouble(*words.format, words.At(bytes, words.WordOfSample(i)));
    if (!std::isfinite(value * value)) continue;
    sum += value * value / static_cast<double>(words.sampled());
    ++count;
  }
  return count == 0 ? 0 : std::sqrt(sum * static_cast<double>(words.sampled()) / count);
}

// Over 1 if the two are too far apart.
double ShareOfTolerance(const FloatFormat& format, uint64_t seen_bits, uint64_t expected_bits,
                        double usual_size) {
  const double seen = FloatToDouble(format, seen_bits);
  const double expected = FloatToDouble(format, expected_bits);
  if (seen == expected || (std::isnan(seen) && std::isnan(expected))) return 0;
  if (!std::isfinite(seen) || !std::isfinite(expected)) return INFINITY;
  const double size =
      std::max({std::abs(expected), usual_size, std::ldexp(1.0, format.least_exponent())});
  return std::abs(seen - expected) /
         std::ldexp(size, std::max(1 - format.fraction_bits, kLeastToleranceExponent));
}

// "C(3,5)", or the byte of its padding.
std::string PlaceOfBit(const Tensor& tensor, int64_t bit) {
  std::string place = Cat("the padding at byte ", bit / kByteBits, " of ", tensor.name);
  const ElementWalk walk = WalkElements({}, tensor);
  std::vector<Expr> wanted = walk.coordinate;
  wanted.push_back(walk.address_bits);
  Sweep(walk.variables, wanted).Run({}, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t within_bits = bit - columns[walk.coordinate.size()][i];
      if (within_bits < 0 || within_bits >= tensor.type.bits) continue;
      std::vector<int64_t> coordinate(walk.coordinate.size());
      for (size_t mode = 0; mode < coordinate.size(); ++mode) coordinate[mode] = columns[mode][i];
      place = Cat(tensor.name, '(', Join(coordinate, ","), ')');
      return false;
    }
    return true;
  });
  return place;
}

}  // namespace

std::string_view ContentsOf(const GlobalBuffer& buffer) {
  return {reinterpret_cast<const char*>(buffer.data), static_cast<size_t>(buffer.size_bytes)};
}

bool HoldsFloats(const GlobalBuffer& buffer) { return BufferWords(buffer).format != nullptr; }

void SeedBuffer(const GlobalBuffer& buffer, const std::optional<Bounds>& values, SeededData data,
                Random& random) {
  // A NaN in every float, so that an element which a kernel leaves out shows.
  if (buffer.initial == InitialData::kUnwritten) {
    std::fill_n(buffer.data, buffer.size_bytes, 0xFF);
    return;
  }
  const BufferWords words(buffer);
  for (int64_t i = 0; i < words.count; ++i) {
    const uint64_t word =
        values ? static_cast<uint64_t>(values->low +
                                       Int{random.Next()} % (values->high - values->low + 1))
               : SeededWord(words, data, random);
    WriteBits(reinterpret_cast<char*>(buffer.data), i * words.bits, words.bits,
              word & (UINT64_MAX >> (64 - words.bits)));
  }
}

const PtxInstruction* InexactInstructionOf(const PtxModule& module) {
  // ptxas may fuse a product and a sum that name no rounding.
  const PtxInstruction* fusable_product = nullptr;
  bool has_fusable_sum = false;
  for (const PtxFunction& function : module.functions) {
    for (const PtxInstruction& instruction : function.instructions) {
      const Looseness looseness = LoosenessOf(instruction);
      const bool reduces_by_map = instruction.mnemonic.starts_with("cp.reduce.async.bulk") &&
                                  instruction.mnemonic.contains(".add");
      if (looseness == Looseness::kOwn || reduces_by_map) return &instruction;
      if (looseness == Looseness::kFusableProduct && !fusable_product)
        fusable_product = &instruction;
      has_fusable_sum |= looseness == Looseness::kFusableSum;
    }
  }
  return has_fusable_sum ? fusable_product : nullptr;
}

std::string SampleOf(const GlobalBuffer& buffer, std::string_view bytes) {
  const BufferWords words(buffer);
  std::string sample(CeilDiv(words.sampled() * words.bits, kByteBits), '\0');
  for (int64_t i = 0; i < words.sampled(); ++i)
    WriteBits(sample.data(), i * words.bits, words.bits, words.At(bytes, words.WordOfSample(i)));
  return sample;
}

BufferComparison CompareBuffer(const GlobalBuffer& simulated, const SeenBytes& seen,
                               bool has_tolerance) {
  const std::string_view expected = ContentsOf(simulated);
  const BufferWords words(simulated);
  const int64_t count = seen.is_sample ? words.sampled() : words.count;
  if (std::ssize(seen.bytes) * kByteBits < count * words.bits)
    throw InputError(Cat("the sample of ", simulated.name, " is cut short"));
  has_tolerance &= words.format != nullptr;
  const double usual_size = has_tolerance ? RootMeanSquare(words, expected) : 0;
  BufferComparison comparison;
  int64_t differing = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t word = seen.is_sample ? words.WordOfSample(i) : i;
    const uint64_t on_device = words.At(seen.bytes, i), here = words.At(expected, word);
    if (on_device == here) continue;
    const double share =
        has_tolerance ? ShareOfTolerance(*words.format, on_device, here, usual_size) : INFINITY;
    if (share <= 1) {
      comparison.tolerance_used = std::max(comparison.tolerance_used, share);
    } else if (differing++ == 0) {
      comparison.difference =
          Cat(PlaceOfBit(*simulated.tensor, word * words.bits), " is ", words.Text(on_device),
              " on the device and ", words.Text(here), " in the simulator");
    }
  }
  if (differing > 1) comparison.difference += Cat(", and ", differing - 1, " more differ");
  return comparison;
}

}  // namespace atomcheck
