#include "sim/block_plan.h"

#include <algorithm>
#include <map>

namespace atomcheck {

namespace {

// A job that fits in the cache is better left there.
constexpr int64_t kLeastStreamedBytes = int64_t{16} << 20;
constexpr size_t kMostComparedStretches = 1 << 16;
constexpr size_t kMostRememberedBatches = 1024;

}  // namespace

class BlockPlan::Builder {
 public:
  Builder(const Shifts* shifts, const Images& initial) : shifts_(shifts) {
    for (const Space space : kOnChip) {
      labels_[space].resize(initial[space].size());
      std::ranges::transform(initial[space], labels_[space].begin(),
                             [](char byte) { return Label(kConstant, byte); });
    }
  }

  bool Add(CompiledMove& compiled, size_t number, int64_t block) {
    const Move& move = compiled.move();
    const int64_t bytes = move.run_bits / kByteBits;
    // Within one space, lanes all read before any writes.
    const std::vector<Label> before =
        move.from == move.to ? labels_[move.from] : std::vector<Label>{};
    const std::vector<Label>& source = move.from == move.to ? before : labels_[move.from];
    Reach read{number, INT64_MAX, INT64_MIN};
    std::vector<Label> leaving;
    std::vector<ByteRun> written;  // From `leaving`.
    bool is_plain = !move.reduction && !move.rounds_to_tf32;
    compiled.ForEachRun(block, [&](const MovedRun& run) {
      const int64_t from = run.from_bit / kByteBits;
      const int64_t to = run.to_bit / kByteBits;
      is_plain &= ((run.reads ? run.from_bit : 0) | run.to_bit | move.run_bits) % kByteBits == 0 &&
                  (!run.reads || Holds(move.from, from, bytes)) && Holds(move.to, to, bytes);
      if (!is_plain) return;
      if (move.to == Space::kGlobal) {
        written.push_back({to - shifts_[number].to, std::ssize(leaving), bytes});
        leaving.resize(leaving.size() + bytes);
      }
      Label* const target =
          move.to == Space::kGlobal ? &leaving[written.back().from] : &labels_[move.to][to];
      if (!run.reads) {
        for (int64_t i = 0; i < bytes; ++i)
          target[i] = {kConstant, move.fill >> (i % 2 * kByteBits)};
      } else if (move.from != Space::kGlobal) {
        std::copy_n(&source[from], bytes, target);
      } else {
        const int64_t offset = from - shifts_[number].from;
        read = {number, std::min(read.begin, offset), std::max(read.end, offset + bytes)};
        for (int64_t i = 0; i < bytes; ++i) target[i] = {static_cast<int64_t>(number), offset + i};
      }
    });
    if (read.begin < read.end) plan_.reads_.push_back(read);
    return is_plain && (written.empty() || AddPieces(number, std::move(written), leaving));
  }

  BlockPlan Take() { return std::move(plan_); }

 private:
  static constexpr int64_t kConstant = -1;

  // A byte of global memory, by the move that read it and its offset; or a constant.
  class Label {
   public:
    Label() = default;
    Label(int64_t reader, int64_t value) : packed_(value * kReaders + reader + 1) {}
    int64_t reader() const { return (packed_ & (kReaders - 1)) - 1; }
    int64_t value() const { return packed_ >> kReaderBits; }

   private:
    static constexpr int kReaderBits = 20;
    static constexpr int64_t kReaders = 1 << kReaderBits;
    int64_t packed_ = 0;
  };

  bool Holds(Space space, int64_t first, int64_t bytes) const {
    return space == Space::kGlobal || (first >= 0 && first + bytes <= std::ssize(labels_[space]));
  }

  bool AddPieces(size_t writer, std::vector<ByteRun> written, const std::vector<Label>& leaving) {
    std::ranges::sort(written, {}, &ByteRun::to);
    std::map<int64_t, std::vector<ByteRun>> by_reader;
    auto last = by_reader.end();
    int64_t end = INT64_MIN;
    for (const ByteRun& run : written) {
      if (run.to < end) return false;
      if (run.to > end) plan_.stretches_.push_back({writer, run.to});
      plan_.stretches_.back().end = end = run.to + run.bytes;
      for (int64_t i = 0; i < run.bytes; ++i) {
        const Label label = leaving[run.from + i];
        const bool is_constant = label.reader() == kConstant;
        if (last == by_reader.end() || last->first != label.reader())
          last = by_reader.try_emplace(label.reader()).first;
        AppendRun(last->second,
                  {run.to + i, is_constant ? std::ssize(plan_.constants_) : label.value(), 1});
        if (is_constant) plan_.constants_ += static_cast<char>(label.value());
      }
    }
    plan_.writes_.push_back({writer, written.front().to, end});
    for (const auto& [reader, runs] : by_reader) {
      plan_.pieces_.push_back({writer,
                               reader == kConstant ? std::nullopt : std::optional<size_t>(reader),
                               Gather(runs)});
    }
    return true;
  }

  const Shifts* shifts_;
  BySpace<std::vector<Label>> labels_;
  BlockPlan plan_;
};

std::optional<BlockPlan> BlockPlan::Make(std::span<CompiledMove> moves, int64_t block,
                                         const Shifts* shifts, const Images& initial) {
  Builder builder(shifts, initial);
  for (size_t i = 0; i < moves.size(); ++i) {
    if (!builder.Add(moves[i], i, block)) return std::nullopt;
  }
  return builder.Take();
}

// Tiles interleave, so this looks at every stretch. The answer depends only on the batch's shape.
bool BlockPlan::WritesApart(const Batch& batch) {
  std::vector<int64_t> shape = {batch.count};
  for (const Reach& write : writes_)
    shape.insert(shape.end(), {batch.first[write.move].to - batch.first[writes_[0].move].to,
                               batch.step[write.move].to});
  if (const auto known = writes_apart_.find(shape); known != writes_apart_.end())
    return known->second;
  if (stretches_.size() * batch.count > kMostComparedStretches ||
      writes_apart_.size() == kMostRememberedBatches)
    return false;
  std::vector<std::pair<int64_t, int64_t>> all;
  for (int64_t block = 0; block < batch.count; ++block) {
    for (const Reach& stretch : stretches_) {
      const int64_t shift = batch.first[stretch.move].to + block * batch.step[stretch.move].to;
      all.emplace_back(stretch.begin + shift, stretch.end + shift);
    }
  }
  std::ranges::sort(all);
  return writes_apart_[shape] = std::ranges::adjacent_find(all, [](const auto& a, const auto& b) {
                                  return b.first < a.second;
                                }) == all.end();
}

bool BlockPlan::Run(const Batch& batch, Bytes& global) {
  const auto whole = [&](const Reach& reach, int64_t Shifts::* end) {
    const int64_t first = batch.first[reach.move].*end;
    const int64_t last = first + (batch.count - 1) * (batch.step[reach.move].*end);
    return Reach{reach.move, reach.begin + std::min(first, last),
                 reach.end + std::max(first, last)};
  };
  const auto is_inside = [&](const Reach& reach) {
    return reach.begin >= 0 && reach.end <= std::ssize(global);
  };
  for (const Reach& unshifted : writes_) {
    const Reach write = whole(unshifted, &Shifts::to);
    const auto is_safe = [&](const Reach& other) {
      const Reach read = whole(other, &Shifts::from);
      return is_inside(read) && (write.end <= read.begin || read.end <= write.begin);
    };
    if (!is_inside(write) || !std::ranges::all_of(reads_, is_safe)) return false;
  }
  // Within a block, pieces run in the order of their moves.
  if (batch.count > 1 && !WritesApart(batch)) return false;

  for (Piece& piece : pieces_) {
    piece.gather.Run(
        {.from = piece.reader ? global.data() + batch.first[*piece.reader].from : constants_.data(),
         .to = global.data() + batch.first[piece.writer].to,
         .count = batch.count,
         .from_step = piece.reader ? batch.step[*piece.reader].from : 0,
         .to_step = batch.step[piece.writer].to,
         .streams = std::ssize(global) >= kLeastStreamedBytes});
  }
  return true;
}

}  // namespace atomcheck
