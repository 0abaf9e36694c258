#include "src/trial/trial.h"

#include <algorithm>
#include <cstring>

#include "sim/bits.h"
#include "sim/enumerate.h"
#include "src/base/random.h"

namespace atomcheck {
namespace {

// Room after the last byte that the simulator touches, where a stray write would show.
constexpr int64_t kGuardBytes = 256;
constexpr int64_t kMostIdentifiedBits = 1 << 19;
constexpr int64_t kLargestTrialBytes = int64_t{64} << 20;
constexpr int64_t kHarnessSharedBytes = 16;

// Zeros, infinities, NaNs, ties and the least and greatest numbers of each floating type.
constexpr std::array<uint64_t, 12> kAwkwardWords = {
    0x0000000000000000, 0x8000000080008000, 0x8000000000000000, 0x7F8000007C00FC00,
    0xFF8000007F80FF80, 0x7FF0000000000000, 0xFFF0000000000000, 0x7FF4000100000001,
    0x0080000000400001, 0x7F7FFFFF7BFF7F7F, 0x3F8010003F803000, 0x8000000180018002};

std::optional<int> ErrorCodeOf(Consequence consequence) {
  switch (consequence) {
    case Consequence::kIllegalAddress:
      return 700;
    case Consequence::kIllegalInstruction:
      return 715;
    case Consequence::kMisalignedAddress:
      return 716;
    case Consequence::kLaunchFailure:
      return 719;
    default:
      return std::nullopt;
  }
}

bool HasOnlyLanes(const Program& program) {
  return program.tensor_maps.empty() && std::ranges::none_of(program.steps, [](const Step& step) {
           return std::holds_alternative<BulkIssue>(step.issue) ||
                  std::holds_alternative<OperandIssue>(step.issue);
         });
}

// Arithmetic needs awkward numbers, not names for bits.
bool Reduces(const Program& program) {
  return std::ranges::any_of(program.steps, [](const Step& step) {
    return !step.moves.empty() && step.moves[0].reduction;
  });
}

void Ignore(const std::vector<int64_t>& bytes, Bytes& image) {
  for (const int64_t byte : bytes) {
    if (byte >= 0 && byte < std::ssize(image)) image[byte] = 0;
  }
}

// How much of each CTA's shared memory the moves reach.
int64_t CtaSharedBytes(const Program& program) {
  int64_t end_bits = 0;
  for (const Tensor& tensor : program.tensors) {
    if (tensor.space == Space::kShared)
      end_bits = std::max(end_bits, ConcreteValue(tensor.EndBit(), "a layout"));
  }
  for (const Step& step : program.steps) {
    for (const Move& move : step.moves) {
      for (const auto& [space, bit] :
           {std::pair{move.from, move.from_bit}, {move.to, move.to_bit}}) {
        if (space != Space::kShared) continue;
        // A store's box must lie in shared memory even where the tensor's edge clips it.
        const Expr used = std::holds_alternative<LaneIssue>(step.issue) ? move.guard : true;
        const Expr in_cta = Select(used, bit % (kCtaPitchBytes * kByteBits), 0);
        const auto table = Tabulate(Mentioned(Concat(step.block, move.index), {in_cta}), {in_cta});
        end_bits = std::max(end_bits, std::ranges::max(table[0]) + move.run_bits);
      }
    }
  }
  return CeilDiv(end_bits, kByteBits);
}

}  // namespace

Trial::Trial(const Document& document, const Settings& settings)
    : program_(Place(document, settings)), faults_(FindFaults(program_)) {
  for (const Part& part : program_.parts) {
    for (const Requirement& requirement : part.requirements) {
      miscounts_bytes_ |= requirement.rule == Rule::kExpectTx && Enumerate(requirement.claim, {});
    }
  }
  if (!launches()) return;
  image_bytes_ = ImageBytes(program_);
  if (program_.cluster_ctas > 1 || !HasOnlyLanes(program_))
    image_bytes_[Space::kShared] = CtaSharedBytes(program_);
  for (const Space space : {Space::kGlobal, Space::kShared}) {
    image_bytes_[space] = RoundUp(image_bytes_[space], kHarnessSharedBytes) + kGuardBytes;
  }
  const int64_t room_bytes = program_.architecture->shared_bytes - kHarnessSharedBytes;
  if (image_bytes_[Space::kShared] - kGuardBytes <= room_bytes ||
      Has(Consequence::kIllegalAddress)) {
    image_bytes_[Space::kShared] = std::min(image_bytes_[Space::kShared], room_bytes);
  }
  const int64_t on_chip_bytes = image_bytes_[Space::kShared] + image_bytes_[Space::kRegisters] +
                                image_bytes_[Space::kTensorMemory] + image_bytes_[Space::kOperand];
  if (image_bytes_[Space::kGlobal] + Int{on_chip_bytes} * Product(program_.Grid()) >
      kLargestTrialBytes) {
    throw InputError("this needs more than 64 MiB to compare on a GPU; set smaller sizes");
  }
  // Round r shows bit r of each bit's own number, so together the rounds name every bit.
  const int64_t bits = (image_bytes_[Space::kGlobal] + on_chip_bytes) * kByteBits;
  if (HasOnlyLanes(program_) && !Reduces(program_) && bits <= kMostIdentifiedBits)
    rounds_ = BitLength(bits + 1);
}

bool Trial::Has(Consequence consequence) const {
  return std::ranges::contains(faults_, consequence, &Fault::consequence);
}

bool Trial::expects_fault() const {
  return launches() && std::ranges::any_of(faults_, [](const Fault& fault) {
           return ErrorCodeOf(fault.consequence).has_value();
         });
}

Images Trial::InputOf(int round) const {
  Images images;
  Random random(round);
  int64_t number = 1;
  for (const Space space : kSpaces) {
    Bytes& image = images[space];
    image.resize(image_bytes_[space] * (space == Space::kShared ? program_.cluster_ctas : 1));
    for (size_t byte = 0; byte < image.size() && rounds_ == 1; byte += sizeof(uint64_t)) {
      const uint64_t word = random.OneIn(4) ? random.Among(kAwkwardWords) : random.Next();
      std::memcpy(&image[byte], &word, std::min(sizeof word, image.size() - byte));
    }
    for (int64_t bit = 0; bit < std::ssize(image) * kByteBits && rounds_ > 1; ++bit) {
      SetBit(image.data(), bit, (number++ >> round & 1) != 0);
    }
  }
  return images;
}

Images Trial::ForDevice(const Images& input) const {
  Images images = input;
  for (int64_t block = 1; block < Product(program_.Grid()); ++block) {
    for (const Space space : kOnChip) images[space] += input[space];
  }
  return images;
}

Trial::Prediction Trial::Predict(const Images& input) const {
  const int64_t cta_bytes = image_bytes_[Space::kShared];
  const int64_t ctas = program_.cluster_ctas;
  Images spread = input;
  spread[Space::kShared].assign((ctas - 1) * kCtaPitchBytes + cta_bytes, '\0');
  for (int64_t cta = 0; cta < ctas; ++cta) {
    spread[Space::kShared].replace(cta * kCtaPitchBytes, cta_bytes, input[Space::kShared],
                                   cta * cta_bytes, cta_bytes);
  }
  const bool may_be_undefined = std::ranges::any_of(program_.steps, [](const Step& step) {
    return std::holds_alternative<LaneIssue>(step.issue) ||
           (!step.moves.empty() && !step.moves[0].defined.Is(1));
  });
  Machine machine(program_, std::move(spread), may_be_undefined);
  Prediction prediction{ForDevice(input)};
  const auto note_undefined = [&](Space space, int64_t first_byte) {
    for (const int64_t byte :
         may_be_undefined ? machine.origins().UndefinedBytes(space) : std::vector<int64_t>{}) {
      const int64_t packed = space == Space::kShared
                                 ? byte / kCtaPitchBytes * cta_bytes + byte % kCtaPitchBytes
                                 : byte;
      prediction.undefined_bytes[space].push_back(first_byte + packed);
    }
  };
  machine.after_block = [&](int64_t block) {
    for (const Space space : {Space::kRegisters, Space::kTensorMemory, Space::kOperand}) {
      const Bytes& image = machine.images()[space];
      prediction.images[space].replace(block * image.size(), image.size(), image);
      note_undefined(space, block * std::ssize(image));
    }
    for (int64_t cta = 0; cta < ctas; ++cta) {
      prediction.images[Space::kShared].replace((block * ctas + cta) * cta_bytes, cta_bytes,
                                                machine.images()[Space::kShared],
                                                cta * kCtaPitchBytes, cta_bytes);
    }

    note_undefined(Space::kShared, block * ctas * cta_bytes);
  };
  machine.Run();
  prediction.images[Space::kGlobal] = machine.images()[Space::kGlobal];
  note_undefined(Space::kGlobal, 0);
  return prediction;
}

std::vector<Space> Trial::RecordedSpaces() const {
  std::vector<Space> spaces(kSpaces.begin(), kSpaces.end());
  for (const Space rare : {Space::kTensorMemory, Space::kOperand}) {
    if (image_bytes_[rare] == 0) std::erase(spaces, rare);
  }
  return spaces;
}

std::string Trial::LaunchHash(const Launch& launch) const {
  Hash hash;
  hash.Add(Cat(launch.essence, launch.blocks, ' ', launch.threads, ' ', launch.cluster_ctas, ' ',
               rounds_));
  hash.Add(
      {reinterpret_cast<const char*>(launch.table.data()), launch.table.size() * sizeof(int64_t)});
  for (const Space space : RecordedSpaces()) hash.Add(Cat(' ', image_bytes_[space]));
  return hash.Text();
}

std::string Trial::CompareVerdicts(const std::vector<bool>& accepted) const {
  if (accepted.size() != program_.tensor_maps.size())
    return "the recording has another number of tensor maps";
  for (size_t i = 0; i < accepted.size(); ++i) {
    const Subject subject = Subject::OfMap(program_.tensor_maps[i].name);
    const auto fault =
        std::ranges::find(faults_, subject, [](const Fault& f) { return f.finding.subject; });
    if (accepted[i] == (fault == faults_.end())) continue;
    return accepted[i] ? Cat("the driver accepts ", subject,
                             ", which the simulator refuses: ", fault->finding.message)
                       : Cat("the driver refuses ", subject, ", which the simulator accepts");
  }
  return "";
}

std::string Trial::CompareEnding(int error, WaitOutcome waits) const {
  const bool foreseen = std::ranges::any_of(
      faults_, [&](const Fault& fault) { return ErrorCodeOf(fault.consequence) == error; });
  if (error == 0 ? expects_fault() : !foreseen) {
    return Cat(
        error == 0 ? "the kernel ran to its end" : Cat("the kernel ended with CUDA error ", error),
        ", but the simulator expects ",
        expects_fault() ? "this: " + faults_.front().finding.message : "no fault");
  }
  if (error != 0 || miscounts_bytes_ == (waits != WaitOutcome::kBalanced)) return "";
  return Cat("on the device the byte count of a wait was: ", waits,
             "; the simulator expects it to be ", miscounts_bytes_ ? "wrong" : "balanced");
}

std::string Trial::DescribeByte(Space space, int64_t byte) const {
  if (space == Space::kGlobal) return Cat("global byte ", byte);
  const int64_t unit = byte / image_bytes_[space];
  const int64_t offset = byte % image_bytes_[space];
  if (space == Space::kShared) return Cat("shared byte ", offset, " of CTA ", unit);
  if (space == Space::kOperand) return Cat("byte ", offset, " of the operands in block ", unit);
  if (space == Space::kTensorMemory)
    return Cat("byte ", offset, " of tensor memory in block ", unit);
  return Cat("byte ", offset % program_.register_file_bytes, " of thread ",
             offset / program_.register_file_bytes, "'s registers in block ", unit);
}

TrialResult Trial::RunOn(Device& device) const {
  TrialResult result{{.device = device.name(), .driver = device.driver_version()}};
  Recording& recording = result.recording;
  for (const TensorMap& map : program_.tensor_maps)
    recording.accepted.push_back(device.Accepts(map));
  result.difference = CompareVerdicts(recording.accepted);
  const bool refused = std::ranges::contains(recording.accepted, false);
  result.agreement = refused ? "the driver refuses it" : "the driver accepts it";
  if (!result.difference.empty() || refused || program_.steps.empty()) return result;
  if (!launches())
    throw InputError("no kernel can be built: " + faults_.front().finding.message,
                     faults_.front().finding.location);
  const Launch launch = PrepareLaunch(program_, device.target());
  recording.launch_hash = LaunchHash(launch);
  BySpace<Hash> hashes;
  int64_t bytes = 0;
  for (int round = 0; round < rounds_; ++round) {
    const Images input = InputOf(round);
    DeviceState state = device.Run(launch, ForDevice(input));
    recording.error = state.error;
    recording.waits = state.waits;
    if (result.difference.empty()) result.difference = CompareEnding(state.error, state.waits);
    if (state.error != 0 || expects_fault()) {
      result.agreement = Cat("it faults with CUDA error ", state.error);
      return result;
    }
    Prediction prediction = Predict(input);
    recording.ignored_bytes = prediction.undefined_bytes;
    bytes = 0;
    for (const Space space : kSpaces) {
      Bytes& seen = state.images[space];
      Bytes& expected = prediction.images[space];
      Ignore(recording.ignored_bytes[space], seen);
      Ignore(recording.ignored_bytes[space], expected);
      hashes[space].Add(seen);
      bytes += std::ssize(seen);
      const int64_t at = std::ranges::mismatch(seen, expected).in1 - seen.begin();
      if (at == std::ssize(seen) || !result.difference.empty()) continue;
      const int64_t word = at / 8 * 8;
      const auto show = [&](const Bytes& image) {
        return Hex(
            ReadBits(image.data() + word, 0, std::min<int64_t>(64, (std::ssize(image) - word) * 8)),
            16);
      };
      result.difference = Cat(DescribeByte(space, at), " differs: its 8-byte word is ", show(seen),
                              " on the device and ", show(expected), " in the simulator, and was ",
                              show(ForDevice(input)[space]));
    }
  }
  for (const Space space : RecordedSpaces()) recording.image_hashes[space] = hashes[space].Text();
  result.agreement = Cat(bytes, " bytes, ", Count(rounds_, "round"),
                         miscounts_bytes_ ? Cat("; a wait: ", recording.waits) : "");
  return result;
}

std::string Trial::Replay(const Recording& recording) const {
  if (std::string difference = CompareVerdicts(recording.accepted); !difference.empty())
    return difference;
  if (!launches())
    return recording.launch_hash.empty() ? "" : "the simulator refuses what the device ran";
  if (LaunchHash(PrepareLaunch(program_, program_.architecture->name)) != recording.launch_hash) {
    return "the document no longer makes the launch that was recorded";
  }
  std::string difference = CompareEnding(recording.error, recording.waits);
  if (!difference.empty() || recording.error != 0) return difference;
  BySpace<Hash> hashes;
  for (int round = 0; round < rounds_; ++round) {
    Prediction prediction = Predict(InputOf(round));
    for (const Space space : kSpaces) {
      Ignore(recording.ignored_bytes[space], prediction.images[space]);
      hashes[space].Add(prediction.images[space]);
    }
  }
  for (const Space space : RecordedSpaces()) {
    if (hashes[space].Text() != recording.image_hashes[space])
      return Cat("the simulator leaves other bytes in ", space, " than the device did");
  }
  return "";
}

}  // namespace atomcheck
