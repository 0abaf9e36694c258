#include "src/origin/routing.h"

namespace atomcheck {
namespace {

// Input bit i is given the number i + 1, one binary digit in each lane.
constexpr int kProbeLanes = 8;
static_assert(kMostRoutedBytes * 8 < 1 << kProbeLanes);

ByteRoute RouteOfByte(const LaneValues& output, int first_bit) {
  std::array<int, 8> numbers{};
  ByteRoute route{ByteRoute::Kind::kMixed};
  bool is_copy = true, is_one_bit = true;
  for (int bit = 0; bit < 8; ++bit) {
    for (int lane = 0; lane < kProbeLanes; ++lane)
      numbers[bit] |= static_cast<int>(output[lane] >> (first_bit + bit) & 1) << lane;
    is_copy &= numbers[bit] == numbers[0] + bit;
    is_one_bit &= numbers[bit] == numbers[0];
    if (numbers[bit] != 0) route.sources |= 1 << (numbers[bit] - 1) / 8;
    route.pattern = route.pattern << 8 | numbers[bit];
  }
  if (route.sources == 0) return {};
  const auto source = static_cast<uint8_t>((numbers[0] - 1) / 8);
  if (is_copy && numbers[0] % 8 == 1) return {ByteRoute::Kind::kCopy, source};
  if (is_one_bit && numbers[0] % 8 == 0) return {ByteRoute::Kind::kSign, source};
  return route;
}

}  // namespace

ByteRoutes FindRoutes(const ScalarInstruction& instruction, uint32_t data_inputs,
                      const std::array<uint64_t, kMostScalarInputs>& controls) {
  std::array<LaneValues, kMostScalarInputs> inputs{};
  uint64_t number = 1;
  for (size_t input = 0; input < instruction.inputs.size(); ++input) {
    if ((data_inputs >> input & 1) == 0) {
      inputs[input].fill(controls[input]);
      continue;
    }
    for (int bit = 0; bit < BytesOf(instruction.inputs[input]) * 8; ++bit, ++number) {
      for (int lane = 0; lane < kProbeLanes; ++lane)
        inputs[input][lane] |= (number >> lane & 1) << bit;
    }
  }
  std::array<LaneValues, kMostScalarOutputs> outputs{};
  instruction.Run(inputs.data(), outputs.data());
  ByteRoutes routes;
  size_t next = 0;
  for (size_t output = 0; output < instruction.outputs.size(); ++output) {
    for (int byte = 0; byte < BytesOf(instruction.outputs[output]); ++byte)
      routes.at(next++) = RouteOfByte(outputs[output], byte * 8);
  }
  return routes;
}

uint8_t TruthTableOf(const ScalarInstruction& instruction, uint64_t fourth_input) {
  std::array<LaneValues, kMostScalarInputs> inputs{};
  for (uint64_t row = 0; row < 8; ++row) {
    for (size_t input = 0; input < 3; ++input) inputs[input][row] = row >> (2 - input) & 1;
  }
  inputs[3].fill(fourth_input);
  std::array<LaneValues, kMostScalarOutputs> outputs{};
  instruction.Run(inputs.data(), outputs.data());
  uint8_t table = 0;
  for (int row = 0; row < 8; ++row) table |= (outputs[0][row] & 1) << row;
  return table;
}

}  // namespace atomcheck
