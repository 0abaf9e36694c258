#include "src/trial/rounding_trial.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/trial/fragment_trial.h"

namespace atomcheck {
namespace {

constexpr std::array kMmaInputs = {MmaOperand::kA, MmaOperand::kB, MmaOperand::kC};
constexpr int64_t kSlotValueBits = 64;
constexpr int64_t kLargestWgmmaN = 256;

void AddLaunch(const RoundingTrial::Variant& variant, const SlotInputs& inputs, Hash& hash) {
  hash.Add(MmaStatement(variant.mma, variant.operands));
  for (const SlotValues& values : inputs) AddNumbers(values, hash);
}

}  // namespace

std::vector<const MmaForm*> FormsWhoseRoundingIsTried() {
  std::vector<const MmaForm*> forms;
  for (const MmaForm& form : AllMmaForms()) {
    const bool is_nvidias = form.architectures[0]->family == DefaultArchitecture().family;
    if (!is_nvidias || !form.fragments || form.instruction.contains(".kind::")) continue;
    const int64_t n = form.shape_mnk[1];
    const bool is_largest = n == kLargestWgmmaN && form.type(MmaOperand::kA).name == "f16";
    if (n == 8 || is_largest) forms.push_back(&form);
  }
  return forms;
}

std::vector<RoundingTrial::Variant> RoundingTrial::VariantsOf(const MmaForm& form) {
  const MmaMnemonic mma = MmaMnemonic::Parse(form.instruction);
  const Variant plain{
      "",
      mma,
      {.a_in_shared = mma.is_wgmma, .adds_c = true},
      {.unit = mma.is_wgmma ? MatrixUnit::kWgmma : MatrixUnit::kMmaSync,
       .architecture = &FindArchitecture("sm_90a"),
       .bit_product = mma.text.contains(".xor.") ? BitProduct::kXor : BitProduct::kAnd}};
  std::vector<Variant> variants = {plain};
  const auto add = [&](const std::string& how) -> Variant& {
    variants.push_back(plain);
    variants.back().name = " with " + how;
    if (how.starts_with('.')) variants.back().mma.text += how;
    return variants.back();
  };
  const FloatFormat* const result = FloatFormatOf(form.type(MmaOperand::kC));
  if (!result && mma.a.bits > 1) add(".satfinite").product.saturates = true;
  if (result && *result == kF64Format) {
    add(".rz").product.rounding = Rounding::kTowardZero;
    add(".rm").product.rounding = Rounding::kDown;
    add(".rp").product.rounding = Rounding::kUp;
  }
  if (!mma.is_wgmma || mma.n == kLargestWgmmaN) return variants;
  Variant& from_zero = add(Cat("no C", result ? " and -A" : ""));
  from_zero.operands.adds_c = false;
  from_zero.operands.negates_a = from_zero.product.negates_a = result != nullptr;
  Variant& in_registers = add(Cat("A in registers", result ? " and -B" : ""));
  in_registers.operands.a_in_shared = false;
  in_registers.operands.negates_b = in_registers.product.negates_b = result != nullptr;
  return variants;
}

RoundingTrial::RoundingTrial(const MmaForm& form, const RoundingRounds& rounds,
                             std::vector<Variant> variants)
    : form_(form), rounds_(rounds), variants_(std::move(variants)) {
  for (Variant& variant : variants_) {
    for (size_t i = 0; i < kMmaInputs.size(); ++i)
      variant.elements[i] = ElementsBySlot(form, kMmaInputs[i], variant.operands.a_in_shared);
  }
}

SlotInputs RoundingTrial::Draw(size_t variant, int64_t round) const {
  Random random(rounds_.seed, round * variants_.size() + variant);
  SlotInputs inputs;
  for (const ProductDistribution& distribution : ProductDistributions()) {
    const ProductInputs drawn = DrawProductInputs(form_, distribution, random);
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const int64_t element : variants_[variant].elements[i])
        inputs[i].push_back(drawn[i][element]);
    }
  }
  return inputs;
}

SlotValues RoundingTrial::Predict(const Variant& variant, SlotInputs inputs) const {
  std::array<std::vector<uint32_t>, 3> first_bits;
  std::array<MatrixView, 3> views;
  for (size_t i = 0; i < views.size(); ++i) {
    const auto [row_mode, column_mode] = ModesOf(kMmaInputs[i]);
    const int64_t rows = form_.shape_mnk[row_mode], columns = form_.shape_mnk[column_mode];
    first_bits[i].resize(rows * columns);
    uint32_t bit = 0;
    for (const int64_t element : variant.elements[i])
      first_bits[i][element % rows * columns + element / rows] =
          std::exchange(bit, bit + kSlotValueBits);
    views[i] = {form_.types[i], rows, columns, first_bits[i].data(), nullptr, form_.types[i]->bits};
  }
  MatrixProduct product = variant.product;
  for (size_t block = 0; block * first_bits[0].size() < inputs[0].size(); ++block) {
    for (size_t i = 0; i < views.size(); ++i)
      views[i].bytes = reinterpret_cast<uint8_t*>(&inputs[i][block * first_bits[i].size()]);
    product.a = views[0];
    product.b = views[1];
    product.d = views[2];
    if (variant.operands.adds_c) product.c = views[2];
    Multiply(product);
  }
  return std::move(inputs[2]);
}

std::string RoundingTrial::Describe(const Variant& variant, const SlotInputs& inputs, int64_t index,
                                    uint64_t seen, uint64_t expected) const {
  const auto [m, n, k] = form_.shape_mnk;
  const int64_t block = index / (m * n);
  const int64_t result = variant.elements[2][index % (m * n)];
  const auto row_of = [&](MmaOperand operand, int64_t row, int64_t rows) {
    const std::vector<int64_t>& elements = variant.elements[static_cast<size_t>(operand)];
    std::vector<std::string> words(k);
    for (int64_t slot = 0; slot < rows * k; ++slot) {
      if (elements[slot] % rows != row) continue;
      words[elements[slot] / rows] =
          Hex(inputs[static_cast<size_t>(operand)][block * rows * k + slot], 1);
    }
    return Join(words, " ");
  };
  return Cat("on ", ProductDistributions()[block].name, variant.name, ", the device gives ",
             Hex(seen, 1), " and the simulator ", Hex(expected, 1),
             " for A = ", row_of(MmaOperand::kA, result % m, m),
             ", B = ", row_of(MmaOperand::kB, result / m, n), ", C = ", Hex(inputs[2][index], 1));
}

TrialResult RoundingTrial::RunOn(Device& device) const {
  TrialResult result{
      {.device = device.name(), .driver = device.driver_version(), .rounding = rounds_}};
  Hash launches, results;
  int64_t count = 0;
  for (int64_t round = 0; round < rounds_.count; ++round) {
    for (size_t i = 0; i < variants_.size(); ++i) {
      const Variant& variant = variants_[i];
      const SlotInputs inputs = Draw(i, round);
      const SlotResults sighting = RunProducts(variant.mma, variant.operands, inputs, device);
      if (sighting.error != 0) {
        result.recording.error = sighting.error;
        result.difference = DescribeEnding(sighting.error);
        return result;
      }
      AddLaunch(variant, inputs, launches);
      AddNumbers(sighting.d, results);
      count += std::ssize(sighting.d);
      const SlotValues predicted = Predict(variant, inputs);
      const auto [seen, expected] = std::ranges::mismatch(sighting.d, predicted);
      if (expected != predicted.end() && result.difference.empty())
        result.difference =
            Describe(variant, inputs, expected - predicted.begin(), *seen, *expected);
    }
  }
  result.recording.launch_hash = launches.Text();
  result.recording.image_hashes[Space::kRegisters] = results.Text();
  result.agreement = Count(count, "result");
  return result;
}

std::string RoundingTrial::Replay(const Recording& recording) const {
  Hash launches, results;
  for (int64_t round = 0; round < rounds_.count; ++round) {
    for (size_t i = 0; i < variants_.size(); ++i) {
      SlotInputs inputs = Draw(i, round);
      AddLaunch(variants_[i], inputs, launches);
      AddNumbers(Predict(variants_[i], std::move(inputs)), results);
    }
  }
  if (launches.Text() != recording.launch_hash)
    return "the seed no longer makes the launch that was recorded";
  return results.Text() == recording.image_hashes[Space::kRegisters]
             ? ""
             : "the simulator computes other results than the device did";
}

}  // namespace atomcheck
