#include "sim/machine.h"

#include <algorithm>
#include <numeric>

#include "sim/arithmetic.h"
#include "sim/bits.h"
#include "sim/fast_path.h"

namespace atomcheck {
namespace {

int64_t WriterOf(const MovedRun& run) { return run.block * kMostThreads + run.writer; }

}  // namespace

int64_t GranuleBits(const Program& program) {
  int64_t bits = kByteBits;
  for (const Tensor& tensor : program.tensors) bits = std::gcd(bits, tensor.type.bits);
  for (const Step& step : program.steps) {
    for (const Move& move : step.moves) bits = std::gcd(bits, move.run_bits);
  }
  return bits;
}

Machine::Machine(const Program& program, Images images, bool track_origins)
    : program_(program), images_(std::move(images)), moves_(CompiledMove::AllOf(program)) {
  for (const Space space : kOnChip) initial_[space] = images_[space];
  if (track_origins) {
    origins_.emplace(GranuleBits(program));
  } else if (std::optional<FastPath> path = FastPath::For(program, moves_, initial_)) {
    fast_path_ = std::make_unique<FastPath>(std::move(*path));
  }
}

Machine::~Machine() = default;

void Machine::Run() {
  const auto report = [&](int64_t done) {
    if (on_progress) on_progress(done);
  };
  interpreted_blocks_ = 0;
  if (fast_path_ && !on_run && !after_block)
    return fast_path_->Run(
        images_[Space::kGlobal], [&](int64_t block) { Interpret(block); }, report);
  const int64_t blocks = Product(program_.Grid());
  for (int64_t block = blocks; block-- > 0;) {
    Interpret(block);
    report(blocks - block);
  }
}

void Machine::Interpret(int64_t block) {
  ++interpreted_blocks_;
  for (const Space space : kOnChip) {
    images_[space] = initial_[space];
    if (origins_) origins_->Reset(space);
  }
  for (CompiledMove& compiled : moves_) {
    const Move& move = compiled.move();
    // Within one space, lanes all read before any writes. Blocks do not, so global memory is left
    // out.
    const bool in_place = move.from == move.to && move.to != Space::kGlobal;
    const Bytes before = in_place ? images_[move.from] : Bytes();
    const std::optional<Origins> origins_before = in_place ? origins_ : std::nullopt;
    compiled.ForEachRun(block, [&](const MovedRun& run) {
      Apply(run, in_place ? before : images_[move.from]);
      if (origins_) Track(run, in_place ? *origins_before : *origins_);
      if (on_run) on_run(run);
    });
  }
  if (after_block) after_block(block);
}

void Machine::Apply(const MovedRun& run, const Bytes& source) {
  const Move& move = run.move;
  const auto lies_in = [&](const Bytes& image, int64_t bit) {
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

void Machine::Track(const MovedRun& run, const Origins& source_origins) {
  const Move& move = run.move;
  for (int64_t offset = 0; offset < move.run_bits; offset += origins_->granule_bits()) {
    Origin origin = !run.defined ? Origin{Origin::Kind::kUndefined}
                    : run.reads  ? source_origins.Of(move.from, run.from_bit + offset)
                                 : Origin{Origin::Kind::kFill};
    if (move.reduction && origin.kind != Origin::Kind::kUndefined)
      origin = {Origin::Kind::kComputed};
    if (move.to != Space::kRegisters && !move.reduction) NoteRace(run, run.to_bit + offset, origin);
    origins_->At(move.to, run.to_bit + offset) = {origin, static_cast<int32_t>(run.step),
                                                  WriterOf(run)};
  }
}

}  // namespace atomcheck
