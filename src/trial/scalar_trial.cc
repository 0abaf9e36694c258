#include "src/trial/scalar_trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "src/scalar/error_bounds.h"
#include "src/scalar/lanes.h"
#include "src/trial/scalar_values.h"

namespace atomcheck {
namespace {

constexpr int64_t kDrawnThreads = 8192;
// Half of all forms are comparisons, which have little to find beyond the pairs of edges.
constexpr int64_t kComparingThreads = 3072;
constexpr int64_t kSampledFirstThreads = 40;
constexpr int64_t kSampledOtherThreads = 152;

StatementRegister RegisterOf(const WrittenScalar& form, const ScalarOperand& operand) {
  if (operand.operand.kind == PtxOperand::Kind::kCarry) return {StatementRegister::Kind::kCarry};
  if (operand.type == PtxType::kPred) return {StatementRegister::Kind::kPredicate};
  // ptxas takes no wider register in an instruction with bf16.
  return {.bits =
              form.mnemonic.contains("bf16") ? BitsOf(operand.type) : RegisterBitsOf(operand.type)};
}

// Each value takes only the bytes that its register has, since hashing is most of a replay's time.
void AddColumn(const ThreadValues& column, const StatementRegister& place, Hash& hash) {
  const size_t value_bytes = place.kind == StatementRegister::Kind::kBits ? place.bits / 8 : 1;
  std::string bytes(column.size() * value_bytes + sizeof(uint64_t), '\0');
  for (size_t i = 0; i < column.size(); ++i)
    std::memcpy(bytes.data() + i * value_bytes, &column[i], sizeof(uint64_t));
  hash.Add({bytes.data(), column.size() * value_bytes});
}

// Those whose results a recording keeps of an approximate form. The first have the edge values.
std::vector<int64_t> SampledThreads(int64_t threads) {
  std::vector<int64_t> sampled;
  for (int64_t i = 0; i < kSampledFirstThreads; ++i) sampled.push_back(i);
  for (int64_t i = 1; i <= kSampledOtherThreads; ++i)
    sampled.push_back(i * (threads - 1) / kSampledOtherThreads);
  return sampled;
}

}  // namespace

ScalarTrial::ScalarTrial(const ScalarFamily& family, uint64_t seed)
    : family_(family), seed_(seed), forms_(FormsOf(family)) {
  const int64_t threads = family.syntax.starts_with("set") ? kComparingThreads : kDrawnThreads;
  for (const WrittenScalar& form : forms_) {
    ScalarStatement& statement = statements_.emplace_back(form.statement);
    std::vector<PtxType> types;
    for (const ScalarOperand& input : form.instruction.inputs) {
      types.push_back(input.type);
      statement.inputs.push_back(RegisterOf(form, input));
    }
    for (const ScalarOperand& output : form.instruction.outputs)
      statement.outputs.push_back(RegisterOf(form, output));
    if (!values_.contains(types)) values_[types] = DrawScalarValues(types, threads, seed);
    statement.values = &values_[types];
  }
}

ScalarTrial::ScalarTrial(const Recording& recording)
    : ScalarTrial({recording.name, ParseSpelling<ScalarTarget>(recording.scalar->target, "target")},
                  recording.scalar->seed) {}

std::vector<ThreadValues> ScalarTrial::Predict(size_t statement) const {
  const ScalarInstruction& instruction = forms_[statement].instruction;
  const std::vector<ThreadValues>& inputs = *statements_[statement].values;
  std::vector<ThreadValues> outputs(instruction.outputs.size(), ThreadValues(inputs[0].size()));
  std::array<LaneValues, kMostScalarInputs> in{};
  std::array<LaneValues, kMostScalarOutputs> out{};
  for (size_t first = 0; first < inputs[0].size(); first += scalar::kWarpLanes) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto& [operand, type] = instruction.inputs[i];
      std::memcpy(in[i].data(), &inputs[i][first], sizeof(LaneValues));
      if (operand.kind == PtxOperand::Kind::kInteger) in[i].fill(ImmediateBits(operand, type));
    }
    instruction.Run(in.data(), out.data());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const uint64_t mask = scalar::LowBits(statements_[statement].outputs[i].bits);
      const uint64_t* const from = out[i].data();
      uint64_t* const to = &outputs[i][first];
      for (size_t lane = 0; lane < scalar::kWarpLanes; ++lane) to[lane] = from[lane] & mask;
    }
  }
  return outputs;
}

std::string ScalarTrial::LaunchHash() const {
  Hash hash;
  std::vector<const std::vector<ThreadValues>*> hashed;
  for (const ScalarStatement& statement : statements_) {
    hash.Add(statement.text);
    if (std::ranges::contains(hashed, statement.values)) continue;
    hashed.push_back(statement.values);
    for (size_t i = 0; i < statement.inputs.size(); ++i)
      AddColumn((*statement.values)[i], statement.inputs[i], hash);
  }
  return hash.Text();
}

double ScalarTrial::Distance(size_t statement, int64_t thread, uint64_t predicted,
                             uint64_t seen) const {
  const WrittenScalar& form = forms_[statement];
  if (predicted == seen) return 0;
  if (!form.instruction.is_approximate) return std::numeric_limits<double>::infinity();
  return ShareOfErrorBound(form.mnemonic, form.instruction,
                           (*statements_[statement].values)[0][thread], predicted, seen);
}

std::string ScalarTrial::Describe(size_t statement, size_t output, int64_t thread,
                                  uint64_t predicted, uint64_t seen) const {
  std::vector<std::string> inputs;
  for (const ThreadValues& column : *statements_[statement].values)
    inputs.push_back("0x" + Hex(column[thread], 1));
  return Cat('`', statements_[statement].text, "` of ", Join(inputs, ", "), " gives %o", output,
             " 0x", Hex(seen, 1), " on the device and 0x", Hex(predicted, 1), " in the simulator");
}

TrialResult ScalarTrial::RunOn(Device& device) const {
  TrialResult result = Compare(RunStatements(statements_, device));
  result.recording.device = device.name();
  result.recording.driver = device.driver_version();
  return result;
}

TrialResult ScalarTrial::Compare(const ScalarSighting& sighting) const {
  TrialResult result{{.name = family_.syntax,
                      .launch_hash = LaunchHash(),
                      .error = sighting.error,
                      .scalar = ScalarRecording{ToString(family_.target), seed_}}};
  if (sighting.error != 0) {
    result.difference = Cat("the kernel ended with CUDA error ", sighting.error);
    return result;
  }
  Hash hash;
  int64_t values = 0;
  double farthest = 0;
  for (size_t i = 0; i < forms_.size(); ++i) {
    const std::vector<ThreadValues> predicted = Predict(i);
    values += std::ssize(predicted[0]);
    for (size_t output = 0; output < predicted.size(); ++output) {
      const ThreadValues& seen = sighting.outputs[i][output];
      if (forms_[i].instruction.is_approximate) {
        for (const int64_t thread : SampledThreads(std::ssize(seen)))
          result.recording.scalar->samples.push_back(seen[thread]);
      } else {
        AddColumn(seen, statements_[i].outputs[output], hash);
      }
      if (seen == predicted[output]) continue;
      for (int64_t thread = 0; thread < std::ssize(seen) && farthest <= 1; ++thread) {
        farthest = std::max(farthest, Distance(i, thread, predicted[output][thread], seen[thread]));
        if (farthest > 1)
          result.difference = Describe(i, output, thread, predicted[output][thread], seen[thread]);
      }
    }
  }
  result.recording.image_hashes[Space::kRegisters] = hash.Text();
  result.agreement = Cat(Count(std::ssize(forms_), "form"), " on ", Count(values, "value"));
  if (farthest > 0 && farthest <= 1)
    result.agreement += Cat(", within ", std::lround(std::ceil(farthest * 100)), "% of the bound");
  return result;
}

std::string ScalarTrial::Replay(const Recording& recording) const {
  if (LaunchHash() != recording.launch_hash)
    return "the syntax no longer makes the launch that was recorded";
  if (recording.error != 0) return Cat("the kernel ended with CUDA error ", recording.error);
  Hash hash;
  std::span<const uint64_t> samples = recording.scalar->samples;
  for (size_t i = 0; i < forms_.size(); ++i) {
    const std::vector<ThreadValues> predicted = Predict(i);
    if (!forms_[i].instruction.is_approximate) {
      for (size_t output = 0; output < predicted.size(); ++output)
        AddColumn(predicted[output], statements_[i].outputs[output], hash);
      continue;
    }
    for (const int64_t thread : SampledThreads(std::ssize(predicted[0]))) {
      if (samples.empty()) throw InputError("it has too few samples");
      if (Distance(i, thread, predicted[0][thread], samples[0]) > 1)
        return Describe(i, 0, thread, predicted[0][thread], samples[0]);
      samples = samples.subspan(1);
    }
  }
  if (!samples.empty()) throw InputError("it has too many samples");
  return hash.Text() == recording.image_hashes[Space::kRegisters]
             ? ""
             : "the simulator's results are not the device's";
}

}  // namespace atomcheck
