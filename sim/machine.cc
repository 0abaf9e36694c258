#include "sim/machine.h"

#include <algorithm>
#include <numeric>

#include "sim/arithmetic.h"
#include "sim/bits.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestImageBytes = int64_t{16} << 30;
constexpr std::array kOnChip = {Space::kShared, Space::kRegisters, Space::kTensorMemory};

enum Column : uint8_t { kGuard, kReads, kDefined, kFromBit, kToBit, kReader, kWriter };

// Bounds are loose where a guard clips a box, so small moves are measured.
int64_t EndBit(const Step& step, const Move& move, const Expr& used, const Expr& bit) {
  constexpr Int kMostMeasuredPoints = 1 << 22;
  const std::vector<Expr> variables = Concat(step.block, move.index);
  if (CountPoints(variables) > kMostMeasuredPoints)
    return Narrow(bit.bounds().high + move.run_bits);
  int64_t end = 0;
  Sweep(Mentioned(variables, {used, bit}), {used, bit}).Run({}, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count; ++i) {
      if (columns[0][i] != 0) end = std::max(end, CheckedAdd(columns[1][i], move.run_bits));
    }
    return true;
  });
  return end;
}

int64_t GranuleBits(const Program& program) {
  int64_t bits = kByteBits;
  for (const Tensor& tensor : program.tensors) bits = std::gcd(bits, tensor.type.bits);
  for (const Step& step : program.steps) {
    for (const Move& move : step.moves) bits = std::gcd(bits, move.run_bits);
  }
  return bits;
}

int64_t WriterOf(const MovedRun& run) { return run.block * kMostThreads + run.writer; }

}  // namespace

BySpace<int64_t> ImageBytes(const Program& program) {
  BySpace<int64_t> bytes;
  const auto reach = [&](Space space, int64_t end_bit) {
    bytes[space] = std::max(bytes[space], CeilDiv(end_bit, kByteBits));
    if (bytes[space] > kLargestImageBytes) {
      throw InputError(Cat("running this needs ", bytes[space], " bytes of ", space,
                           " memory; the limit is 16 GiB"));
    }
  };
  for (const Tensor& tensor : program.tensors) {
    if (tensor.in_memory() && tensor.space != Space::kTensorMemory)
      reach(tensor.space, ConcreteValue(tensor.EndBit(), "a layout"));
  }
  if (program.Uses(Space::kTensorMemory))
    bytes[Space::kTensorMemory] = program.cluster_ctas * kTmemImageBytes;
  reach(Space::kRegisters, program.threads * program.register_file_bytes * kByteBits);
  for (const Step& step : program.steps) {
    for (const Move& move : step.moves) {
      const auto measure = [&](Space space, const Expr& used, const Expr& bit) {
        if (bit.bounds().high + move.run_bits > Int{bytes[space]} * kByteBits) {
          reach(space, EndBit(step, move, used, bit));
        }
      };
      measure(move.from, move.guard && move.reads, move.from_bit);
      measure(move.to, move.guard, move.to_bit);
    }
  }
  return bytes;
}

Machine::Machine(const Program& program, Images images, bool track_origins)
    : program_(program), images_(std::move(images)) {
  if (track_origins) origins_.emplace(GranuleBits(program));
  for (size_t step = 0; step < program.steps.size(); ++step) {
    for (const Move& move : program.steps[step].moves) {
      moves_.push_back({step, &move,
                        Sweep(move.index, {move.guard, move.reads, move.defined, move.from_bit,
                                           move.to_bit, move.reader, move.writer})});
    }
  }
}

void Machine::Run() {
  const int64_t blocks = Product(program_.Grid());
  Images initial;
  for (const Space space : kOnChip) initial[space] = images_[space];
  for (int64_t block = blocks; block-- > 0;) {
    for (const Space space : kOnChip) {
      images_[space] = initial[space];
      if (origins_) origins_->Reset(space);
    }
    const std::vector<int64_t> place = program_.PlaceOfBlock(block);
    for (Compiled& compiled : moves_) {
      if (const auto parameters = program_.steps[compiled.step].InBlock(place)) {
        Execute(compiled, block, *parameters);
      }
    }
    if (after_block) after_block(block);
  }
}

void Machine::Execute(Compiled& compiled, int64_t block, const Assignment& parameters) {
  const Move& move = *compiled.move;
  // Within one space, lanes all read before any writes. Blocks do not, so global memory is left
  // out.
  const bool in_place = move.from == move.to && move.to != Space::kGlobal;
  const std::string before = in_place ? images_[move.from] : std::string();
  const std::optional<Origins> origins_before = in_place ? origins_ : std::nullopt;
  const std::string& source = in_place ? before : images_[move.from];
  const Origins* source_origins = !origins_ ? nullptr : in_place ? &*origins_before : &*origins_;
  compiled.sweep.Run(parameters, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count; ++i) {
      if (columns[kGuard][i] == 0) continue;
      Apply({compiled.step, block, move, columns[kReads][i] != 0, columns[kFromBit][i],
             columns[kToBit][i], columns[kReader][i], columns[kWriter][i]},
            columns[kDefined][i] != 0, source, source_origins);
    }
    return true;
  });
}

void Machine::Apply(const MovedRun& run, bool defined, const std::string& source,
                    const Origins* source_origins) {
  const Move& move = run.move;
  const auto lies_in = [&](const std::string& image, int64_t bit) {
    return bit >= 0 && bit <= std::ssize(image) * kByteBits - move.run_bits;
  };
  if (!lies_in(images_[move.to], run.to_bit) || (run.reads && !lies_in(source, run.from_bit))) {
    throw std::logic_error("the simulator was given a program that leaves its memory");
  }
  char* const to = images_[move.to].data();
  if (!run.reads) {
    for (int64_t bit = 0; bit < move.run_bits; bit += 16) {
      WriteBits(to, run.to_bit + bit, std::min<int64_t>(16, move.run_bits - bit), move.fill);
    }
  } else if (move.reduction || move.rounds_to_tf32) {
    const uint64_t value = ReadBits(source.data(), run.from_bit, move.run_bits);
    WriteBits(to, run.to_bit, move.run_bits,
              move.reduction ? Reduce(*move.reduction, move.format, move.run_bits,
                                      ReadBits(to, run.to_bit, move.run_bits), value)
                             : RoundToTf32(static_cast<uint32_t>(value)));
  } else {
    CopyBits(to, run.to_bit, source.data(), run.from_bit, move.run_bits);
  }
  if (source_origins) Track(run, defined, *source_origins);
  if (on_run) on_run(run);
}

// Which of two writers wins is not specified, and one that writes part of a byte may undo the
// other.
void Machine::NoteRace(const MovedRun& run, int64_t bit, Origin& arriving) {
  const int64_t first = bit / kByteBits * kByteBits;
  for (int64_t other = first; other < first + kByteBits; other += origins_->granule_bits()) {
    Origins::Record& record = origins_->At(run.move.to, other);
    if (record.step != static_cast<int32_t>(run.step) || record.writer == WriterOf(run)) continue;
    ++races_;
    if (other != bit || record.origin != arriving)
      record.origin = arriving = {Origin::Kind::kUndefined};
  }
}

void Machine::Track(const MovedRun& run, bool defined, const Origins& source_origins) {
  const Move& move = run.move;
  for (int64_t offset = 0; offset < move.run_bits; offset += origins_->granule_bits()) {
    Origin origin = !defined    ? Origin{Origin::Kind::kUndefined}
                    : run.reads ? source_origins.Of(move.from, run.from_bit + offset)
                                : Origin{Origin::Kind::kFill};
    if (move.reduction && origin.kind != Origin::Kind::kUndefined)
      origin = {Origin::Kind::kComputed};
    if (move.to != Space::kRegisters) NoteRace(run, run.to_bit + offset, origin);
    origins_->At(move.to, run.to_bit + offset) = {origin, static_cast<int32_t>(run.step),
                                                  WriterOf(run)};
  }
}

}  // namespace atomcheck
