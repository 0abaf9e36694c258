#include "gpu_validation/mma_experiments.h"

#include <algorithm>
#include <cstring>

#include "gpu_validation/kernel_text.h"

namespace atomcheck {
namespace {

// Where an input lies in a block's images. D takes C's place.
struct Placement {
  MmaMnemonic::Type type;
  int64_t rows = 0, slots = 0;
  Space space = Space::kRegisters;
  int64_t first_byte = 0;  // In registers, among one thread's.
};

class Bench {
 public:
  Bench(const MmaMnemonic& mma, const WgmmaOperands& operands) : mma_(mma), operands_(operands) {
    // C comes first, which keeps an f64 aligned.
    Place(MmaInput::kC, {mma.c, mma.m, mma.m * mma.n});
    Place(MmaInput::kA,
          {mma.a, mma.m, mma.m * mma.k, operands.a_in_shared ? Space::kShared : Space::kRegisters});
    Place(MmaInput::kB,
          {mma.b, mma.n, mma.n * mma.k, mma.is_wgmma ? Space::kShared : Space::kRegisters});
  }

  const Placement& operator[](MmaInput input) const { return places_[static_cast<size_t>(input)]; }
  int64_t file_bytes() const { return bytes_[Space::kRegisters]; }
  int64_t BlockBytes(Space space) const {
    return bytes_[space] * (space == Space::kRegisters ? mma_.threads() : 1);
  }

  int64_t BitOf(const Placement& place, int64_t slot) const {
    const int64_t bits = place.type.bits;
    return place.first_byte * kByteBits +
           (place.space == Space::kShared
                ? PlainBit(slot % place.rows, slot / place.rows, bits)
                : slot % mma_.threads() * file_bytes() * kByteBits + slot / mma_.threads() * bits);
  }

  void SetToOne(MmaInput input, const std::vector<int64_t>& slots, Images& block) const {
    const Placement& place = (*this)[input];
    const uint64_t one = OneOf(place.type);
    for (const int64_t slot : slots)
      PutElement(block[place.space].data(), BitOf(place, slot), place.type.bits, one);
  }

  uint64_t ResultIn(const Images& images, int64_t block, int64_t slot) const {
    const Placement& results = (*this)[MmaInput::kC];
    const int64_t byte = block * BlockBytes(Space::kRegisters) + BitOf(results, slot) / kByteBits;
    uint64_t value = 0;
    std::memcpy(&value, &images[Space::kRegisters][byte], results.type.bits / kByteBits);
    return value;
  }

  Launch LaunchOf(int64_t blocks, const std::string& target) const {
    return {.ptx = KernelOf(Code(), target),
            .blocks = blocks,
            .threads = mma_.threads(),
            .launched_threads = mma_.threads(),
            .register_file_bytes = file_bytes()};
  }

 private:
  std::string Code() const {
    std::string code = DeclareMmaRegisters(mma_);
    if (mma_.is_wgmma) code += "  fence.proxy.async; barrier.sync 0;\n";
    code += Fetch(MmaInput::kA, "%a") + Fetch(MmaInput::kB, "%b");
    if (!mma_.is_wgmma) code += Fetch(MmaInput::kC, "%c");
    if (mma_.is_wgmma && operands_.adds_c) code += Fetch(MmaInput::kC, "%d");
    code += MmaStatement(mma_, operands_);
    for (int64_t i = 0; i < mma_.Registers(mma_.c, mma_.m * mma_.n); ++i)
      code += Cat("  st.global.b", register_bits(), ' ', Home(MmaInput::kC, i), ", %d", i, ";\n");
    return code;
  }

  void Place(MmaInput input, Placement place) {
    place.first_byte = bytes_[place.space];
    bytes_[place.space] += place.slots * place.type.bits / kByteBits /
                           (place.space == Space::kRegisters ? mma_.threads() : 1);
    places_[static_cast<size_t>(input)] = std::move(place);
  }

  int64_t register_bits() const { return std::max(mma_.c.bits, kRegisterBits); }

  std::string Home(MmaInput input, int64_t index) const {
    return Cat("[%file+", (*this)[input].first_byte + index * register_bits() / kByteBits, ']');
  }

  std::string Fetch(MmaInput input, std::string_view name) const {
    const Placement& place = (*this)[input];
    if (place.space == Space::kShared) {
      return Cat("  add.u64 %near, %shared, ", place.first_byte, "; shr.u64 %near, %near, 4;",
                 " or.b64 ", name, "_matrix, %near, ",
                 UnswizzledDescriptor(kPlainLeadingBytes, kPlainGroupBytes), ";\n");
    }
    std::string code;
    for (int64_t i = 0; i < mma_.Registers(place.type, place.slots); ++i)
      code += Cat("  ld.global.b", register_bits(), ' ', name, i, ", ", Home(input, i), ";\n");
    return code;
  }

  const MmaMnemonic& mma_;
  WgmmaOperands operands_;
  std::array<Placement, 3> places_;
  BySpace<int64_t> bytes_;
};

// Runs in which row r of an operand in shared memory is hot at k = r, then r + rows, and so on.
std::vector<std::vector<int64_t>> Diagonals(int64_t rows, int64_t depth) {
  std::vector<std::vector<int64_t>> runs;
  for (int64_t shift = 0; shift < depth; shift += rows) {
    runs.emplace_back();
    for (int64_t row = 0; row < rows; ++row)
      runs.back().push_back(row + rows * ((row + shift) % depth));
  }
  return runs;
}

// A block for each round of each run.
Images InputsOf(const Bench& bench, const MmaExperiment& experiment, int rounds) {
  std::vector<Images> spelling(rounds);
  for (int round = 0; round < rounds; ++round) {
    std::vector<int64_t> ones;
    for (int64_t slot = 0; slot < bench[experiment.spelled].slots; ++slot) {
      if (((slot + 1) >> round & 1) != 0) ones.push_back(slot);
    }
    for (const Space space : kSpaces) spelling[round][space] = ZeroBytes(bench.BlockBytes(space));
    bench.SetToOne(experiment.spelled, ones, spelling[round]);
  }
  Images all;
  for (const std::vector<int64_t>& hot_slots : experiment.hot_slots) {
    for (Images block : spelling) {
      if (experiment.hot) bench.SetToOne(*experiment.hot, hot_slots, block);
      for (const Space space : kSpaces) all[space] += block[space];
    }
  }
  return all;
}

}  // namespace

std::vector<MmaExperiment> ExperimentsOn(const MmaMnemonic& mma) {
  if (mma.is_wgmma) {
    return {{MmaInput::kA, MmaInput::kB, Diagonals(mma.n, mma.k), false},
            {MmaInput::kA, MmaInput::kB, Diagonals(mma.n, mma.k), true},
            {MmaInput::kB, MmaInput::kA, Diagonals(mma.m, mma.k), true}};
  }
  // The first run has no hot slot, and shows what the results are without one.
  std::vector<std::vector<int64_t>> each_alone = {{}};
  for (int64_t slot = 0; slot < mma.n * mma.k; ++slot) each_alone.push_back({slot});
  return {{MmaInput::kA, MmaInput::kB, each_alone}, {MmaInput::kC, std::nullopt, {{}}}};
}

Launch PrepareExperiment(const MmaMnemonic& mma, const MmaExperiment& experiment,
                         const std::string& target) {
  const Bench bench(mma, {.a_in_shared = experiment.a_in_shared});
  return bench.LaunchOf(
      std::ssize(experiment.hot_slots) * BitLength(bench[experiment.spelled].slots), target);
}

MmaSighting RunExperiment(const MmaMnemonic& mma, const MmaExperiment& experiment, Device& device) {
  const Bench bench(mma, {.a_in_shared = experiment.a_in_shared});
  const int rounds = BitLength(bench[experiment.spelled].slots);
  const Launch launch = PrepareExperiment(mma, experiment, device.target());
  const DeviceState state = device.Run(launch, InputsOf(bench, experiment, rounds));
  if (state.error != 0) return {.error = state.error};
  const Placement& results = bench[MmaInput::kC];
  const uint64_t one = OneOf(results.type);
  // xor.popc counts the bits that differ: a hot 1 takes one away where it meets a 1, and adds one
  // where it meets a 0.
  const bool counts_differences = experiment.hot && mma.text.contains(".xor.");
  SlotNames spelled(experiment.hot_slots.size() * results.slots);
  for (int64_t slot = 0; slot < results.slots; ++slot) {
    const auto result_in = [&](int64_t block) { return bench.ResultIn(state.images, block, slot); };
    for (int64_t block = 0; block < launch.blocks; ++block) {
      const int64_t round = block % rounds;
      const uint64_t product =
          counts_differences ? one * (result_in(block) + 1 == result_in(round)) : result_in(block);
      spelled[block / rounds * results.slots + slot] |= product == 0     ? 0
                                                        : product == one ? 1U << round
                                                                         : kGarbled;
    }
  }
  return {std::move(spelled)};
}

Launch PrepareProducts(const MmaMnemonic& mma, const WgmmaOperands& operands, int64_t blocks,
                       const std::string& target) {
  return Bench(mma, operands).LaunchOf(blocks, target);
}

SlotResults RunProducts(const MmaMnemonic& mma, const WgmmaOperands& operands,
                        const SlotInputs& inputs, Device& device) {
  const Bench bench(mma, operands);
  const int64_t blocks = std::ssize(inputs[0]) / bench[MmaInput::kA].slots;
  Images images;
  for (const Space space : kSpaces) images[space] = ZeroBytes(blocks * bench.BlockBytes(space));
  for (const MmaInput input : {MmaInput::kA, MmaInput::kB, MmaInput::kC}) {
    const Placement& place = bench[input];
    for (int64_t i = 0; i < blocks * place.slots; ++i) {
      PutElement(&images[place.space][i / place.slots * bench.BlockBytes(place.space)],
                 bench.BitOf(place, i % place.slots), place.type.bits,
                 inputs[static_cast<size_t>(input)][i]);
    }
  }
  const DeviceState state = device.Run(bench.LaunchOf(blocks, device.target()), std::move(images));
  if (state.error != 0) return {.error = state.error};
  SlotResults results;
  const int64_t slots = bench[MmaInput::kC].slots;
  for (int64_t i = 0; i < blocks * slots; ++i)
    results.d.push_back(bench.ResultIn(state.images, i / slots, i % slots));
  return results;
}

}  // namespace atomcheck
