#include "src/trial/kernel_trial.h"

#include <algorithm>
#include <cmath>

#include "src/catalogue/tables.h"
#include "src/launch/simulate_kernel.h"

namespace atomcheck {
namespace {

// Each byte is held three times: as it was, as the device left it and as the interpreter did.
constexpr int64_t kLargestLaunchBytes = int64_t{2} << 30;

std::string HashOfBytes(std::string_view bytes) {
  Hash hash;
  hash.Add(bytes);
  return hash.Text();
}

std::string BriefFinding(const Finding& finding) {
  return Cat(finding.rule, " (", Split(finding.message, '\n').at(0), ')');
}

const Finding* FirstError(const KernelSimulation& simulation) {
  const auto found = std::ranges::find(simulation.findings, Severity::kError, &Finding::severity);
  return found == simulation.findings.end() ? nullptr : &*found;
}

// Whatever the addresses, it is the same for the same launch.
ArgumentTarget NeutralTarget(const PreparedLaunch& prepared) {
  ArgumentTarget target{.encode_map = [](const TensorMap& map) {
    std::string stand_in = Digest(EssenceOf(map));
    stand_in.resize(kTensorMapBytes);
    return stand_in;
  }};
  for (const GlobalBuffer& buffer : prepared.buffers()) {
    const uint64_t number = target.buffer_addresses.size() + 1;
    target.buffer_addresses.push_back(number << 48 | uint64_t{1}
                                                         << std::countr_zero(buffer.address));
  }
  return target;
}

// What several rounds' comparisons come to.
struct KernelAgreement {
  std::string difference;
  bool is_exact = true;
  double tolerance_used = 0;
  std::vector<std::string> left_out;
  std::string error_found;  // Such as a race, which one run on a device seldom shows.

  // `inexact` is what allowed a tolerance.
  std::string Describe(const PtxInstruction* inexact) const {
    const std::string tensors =
        left_out.empty() ? "every tensor"
                         : Cat("every tensor but ", Join(left_out, ", "), ", which holds maps");
    if (is_exact || !inexact) return tensors + ", bit for bit";
    return Cat(tensors, ", within ", static_cast<int64_t>(std::ceil(100 * tolerance_used)),
               "% of the tolerance that ", inexact->mnemonic, " at line ", inexact->location.line,
               " calls for");
  }
};

}  // namespace

// One launch, with one kind of seeded data.
class KernelTrial::Round {
 public:
  Round(const KernelTrial& trial, SeededData data)
      : trial_(trial), data_(data), prepared_(trial.Prepare()) {
    const std::vector<TensorDecl>& tensors = prepared_->document().tensors;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (buffers()[i].initial == InitialData::kGiven) continue;
      Random random(trial.inputs_.seed, 2 * i + static_cast<size_t>(data));
      SeedBuffer(buffers()[i],
                 tensors[i].values ? std::optional(ValuesOf(tensors[i])) : std::nullopt, data,
                 random);
    }
    for (const GlobalBuffer& buffer : buffers()) {
      images_.emplace_back(ContentsOf(buffer));
      hashes_before_.push_back(HashOfBytes(images_.back()));
    }
    simulation_ = SimulateKernel(
        *prepared_, {.deadline = std::chrono::steady_clock::now() + trial.time_limit_});
  }

  // Empty if the interpreter ran the kernel to its end.
  std::string WhyUnfinished() const {
    if (simulation_.end == RunEnd::kFinished) return "";
    if (faults())
      return Cat("on ", data_, " the simulator finds ", BriefFinding(*FirstError(simulation_)));
    return Cat("on ", data_,
               " the simulator cannot run it to its end: ", simulation_.doubts.at(0).reason);
  }
  bool faults() const { return simulation_.end == RunEnd::kFaulted; }

  void AddLaunch(Hash& hash) const {
    const KernelLaunch launch = prepared_->Launch();
    // A recording holds other bytes only if they are UTF-8, and they can only be in comments.
    std::string ascii = trial_.inputs_.ptx;
    std::erase_if(ascii, [](char byte) { return static_cast<uint8_t>(byte) > INT8_MAX; });
    hash.Add(Cat(ascii, launch.entry->name, ' ', Join(launch.grid, ","), ' ',
                 Join(launch.block, ","), ' ', Join(launch.cluster, ","), ' ',
                 launch.dynamic_shared_bytes, ' ', Join(hashes_before_, ",")));
    const ArgumentTarget target = NeutralTarget(*prepared_);
    for (const KernelArgument& argument : prepared_->arguments())
      hash.Add(target.BytesOf(argument));
    for (const StoredMap& stored : prepared_->stored_maps()) hash.Add(target.BytesOf(stored.map));
  }

  int LaunchBy(const Launcher& launcher) {
    const KernelLaunch shape = prepared_->Launch();
    EntryLaunch launch{trial_.inputs_.ptx, shape.entry->name, shape.grid,
                       shape.block,        shape.cluster,     shape.dynamic_shared_bytes,
                       trial_.time_limit_};
    for (size_t i = 0; i < images_.size(); ++i)
      launch.buffers.push_back({images_[i], int64_t{1} << std::countr_zero(buffers()[i].address)});
    launch.bind = [&](const std::vector<uint64_t>& addresses, const MapEncoder& encode_map) {
      const ArgumentTarget target{addresses, encode_map};
      for (const StoredMap& stored : prepared_->stored_maps())
        target.BytesOf(stored.map).copy(images_[stored.buffer].data(), kTensorMapBytes);
      std::vector<std::string> arguments;
      for (const KernelArgument& argument : prepared_->arguments())
        arguments.push_back(target.BytesOf(argument));
      return arguments;
    };
    return launcher(launch);
  }

  // Of the tensors that the device changed.
  std::vector<TensorResult> Results() const {
    std::vector<TensorResult> results;
    for (size_t i = 0; i < tensor_count(); ++i) {
      const std::string hash = HashOfBytes(images_[i]);
      if (hash == hashes_before_[i]) continue;
      results.push_back({buffers()[i].name, hash, SampleOf(buffers()[i], images_[i])});
    }
    return results;
  }

  void CompareWithDevice(KernelAgreement& agreement) const {
    if (const Finding* error = FirstError(simulation_))
      agreement.error_found = BriefFinding(*error);
    for (size_t i = 0; i < tensor_count(); ++i) {
      if (ContentsOf(buffers()[i]) == images_[i] || LeavesOut(i, agreement)) continue;
      Add(CompareBuffer(buffers()[i], {images_[i]}, trial_.inexact_), agreement);
    }
  }

  void CompareWithRecorded(const std::vector<TensorResult>& results,
                           KernelAgreement& agreement) const {
    for (size_t i = 0; i < tensor_count(); ++i) {
      const GlobalBuffer& buffer = buffers()[i];
      const auto found = std::ranges::find(results, buffer.name, &TensorResult::name);
      const TensorResult result =
          found == results.end() ? TensorResult{.hash = hashes_before_[i]} : *found;
      if (HashOfBytes(ContentsOf(buffer)) == result.hash || LeavesOut(i, agreement)) continue;
      const bool is_changed = found != results.end();
      if (is_changed) Add(CompareBuffer(buffer, {result.sample, true}, trial_.inexact_), agreement);
      if (is_changed && trial_.inexact_ && HoldsFloats(buffer)) continue;
      Add({Cat("the simulator leaves other bytes in ", buffer.name, " than the device did")},
          agreement);
    }
  }

 private:
  const std::vector<GlobalBuffer>& buffers() const { return prepared_->buffers(); }
  size_t tensor_count() const { return prepared_->document().tensors.size(); }

  // The bytes of a map that the kernel builds are the driver's secret.
  bool LeavesOut(size_t buffer, KernelAgreement& agreement) const {
    const std::string_view bytes = ContentsOf(buffers()[buffer]);
    const size_t first = -buffers()[buffer].address % kMapAlignBytes;
    for (size_t byte = first; byte + kTensorMapBytes <= bytes.size(); byte += kMapAlignBytes) {
      if (!IsTensorMap(bytes.substr(byte, kTensorMapBytes))) continue;
      if (!std::ranges::contains(agreement.left_out, buffers()[buffer].name))
        agreement.left_out.push_back(buffers()[buffer].name);
      return true;
    }
    return false;
  }

  void Add(const BufferComparison& comparison, KernelAgreement& agreement) const {
    agreement.is_exact = false;
    agreement.tolerance_used = std::max(agreement.tolerance_used, comparison.tolerance_used);
    if (comparison.difference.empty() || !agreement.difference.empty()) return;
    agreement.difference = Cat("on ", data_, ", ", comparison.difference);
  }

  static constexpr size_t kMapAlignBytes = 64;

  const KernelTrial& trial_;
  SeededData data_;
  std::unique_ptr<PreparedLaunch> prepared_;  // It has the interpreter's results.
  std::vector<std::string> images_;  // The inputs, and after a launch the device's results.
  std::vector<std::string> hashes_before_;
  KernelSimulation simulation_;
};

KernelTrial::KernelTrial(Document document, KernelInputs inputs, std::chrono::seconds time_limit)
    : document_(std::move(document)),
      inputs_(std::move(inputs)),
      time_limit_(time_limit),
      ptx_(std::make_shared<PtxFile>(inputs_.ptx_name, inputs_.ptx)),
      inexact_(InexactInstructionOf(ptx_->module())) {
  Prepare(&warnings_);
}

Architectures KernelTrial::architectures() const {
  const Architecture& target = FindArchitecture(ptx_->module().target);
  if (target.name.ends_with('a')) return {&target};
  Architectures later = ArchitecturesFrom(target);
  if (target.name.ends_with('f')) {
    std::erase_if(later, [&](const Architecture* other) {
      return other->generation / 10 != target.generation / 10;
    });
  }
  return later;
}

std::unique_ptr<PreparedLaunch> KernelTrial::Prepare(std::vector<std::string>* warnings) const {
  auto prepared = std::make_unique<PreparedLaunch>(document_, ptx_);
  Int total_bytes = 0;
  for (const GlobalBuffer& buffer : prepared->buffers()) total_bytes += buffer.size_bytes;
  if (total_bytes > kLargestLaunchBytes)
    throw InputError(Cat("its tensors span ", total_bytes, " bytes, and `gpu` takes 2 GiB"));
  for (const LoadedFile& load : inputs_.loads) {
    for (std::string& warning :
         prepared->Load({load.tensor, Reader::OfContents(load.path, load.contents)})) {
      if (warnings) warnings->push_back(std::move(warning));
    }
  }
  prepared->AllocateAll();
  return prepared;
}

std::vector<SeededData> KernelTrial::RoundsOfData() const {
  const bool seeds_an_input =
      std::ranges::contains(Prepare()->buffers(), InitialData::kAny, &GlobalBuffer::initial);
  if (!seeds_an_input) return {SeededData::kGiven};
  return {SeededData::kSmallIntegers, SeededData::kRandomNumbers};
}

TrialResult KernelTrial::RunOn(const Launcher& launcher, bool records) const {
  TrialResult result;
  KernelRecording& recorded = result.recording.kernel.emplace(KernelRecording{inputs_});
  KernelAgreement agreement;
  Hash launches;
  const std::vector<SeededData> rounds = RoundsOfData();
  for (const SeededData data : rounds) {
    Round round(*this, data);
    const std::string why_unfinished = round.WhyUnfinished();
    if (round.faults() || (!why_unfinished.empty() && !records))
      throw KernelWithheld(why_unfinished);
    round.AddLaunch(launches);
    result.recording.error = round.LaunchBy(launcher);
    if (result.recording.error != 0) {
      result.difference = Cat("on ", data, ", ", DescribeEnding(result.recording.error));
      return result;
    }
    recorded.rounds.push_back(round.Results());
    if (why_unfinished.empty()) round.CompareWithDevice(agreement);
    if (result.doubt.empty()) result.doubt = why_unfinished;
  }
  result.recording.launch_hash = launches.Text();
  const std::string found =
      agreement.error_found.empty() ? "" : "; the simulator finds " + agreement.error_found;
  if (!agreement.difference.empty()) result.difference = agreement.difference + found;
  result.agreement = Cat(agreement.Describe(inexact_), ", on ", Join(rounds, " and on "), found);
  return result;
}

std::string KernelTrial::Replay(const Recording& recording) const {
  if (recording.error != 0) return DescribeEnding(recording.error);
  const std::vector<SeededData> rounds = RoundsOfData();
  const std::string other_launch = "the document no longer makes the launch that was recorded";
  if (rounds.size() != recording.kernel->rounds.size()) return other_launch;
  KernelAgreement agreement;
  Hash launches;
  for (size_t i = 0; i < rounds.size(); ++i) {
    const Round round(*this, rounds[i]);
    if (std::string why = round.WhyUnfinished(); !why.empty()) return why;
    round.AddLaunch(launches);
    round.CompareWithRecorded(recording.kernel->rounds[i], agreement);
  }
  return launches.Text() == recording.launch_hash ? agreement.difference : other_launch;
}

}  // namespace atomcheck
