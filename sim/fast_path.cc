#include "sim/fast_path.h"

#include <algorithm>
#include <utility>

#include "src/expr/separation.h"

namespace atomcheck {
namespace {

constexpr int64_t kLeastBlocks = 3;
// These two keep all plans within some tens of MiB.
constexpr Int kMostBlockBytes = 1 << 20;
constexpr Int kMostPlannedBytes = 8 << 20;
constexpr size_t kMostPlans = 256;
constexpr int64_t kLongestBatch = 128;

// The most that any one move carries, and all that go to global memory together.
Int BlockBytes(std::span<const CompiledMove> moves) {
  Int largest = 1;
  Int leaving = 0;
  for (const CompiledMove& compiled : moves) {
    const Move& move = compiled.move();
    const Int bytes =
        std::min(CountPoints(move.index), kMostPlannedBytes) * CeilDiv(move.run_bits, kByteBits);
    largest = std::max(largest, bytes);
    if (move.to == Space::kGlobal) leaving += bytes;
  }
  return std::max(largest, leaving);
}

// Adds the move's keys, and gives its two shifts.
std::vector<Expr> Separate(const CompiledMove& compiled, const std::vector<Expr>& place,
                           Separation& separation) {
  const Step& step = compiled.step();
  const Move& move = compiled.move();
  Substitution here;
  for (size_t i = 0; i < place.size() && !step.stays_on_chip; ++i) {
    separation.Determine(place[i] < (i < step.block.size() ? ExtentOf(step.block[i]) : 1));
    if (i < step.block.size()) here.emplace_back(step.block[i], place[i]);
  }
  const std::vector<Expr> parts =
      Substitute({move.from_bit, move.to_bit, move.guard, move.reads}, here);
  separation.Determine(parts[2]);
  separation.Determine(parts[3]);
  const auto shift = [&](Space space, const Expr& bit) {
    const Expr bytes = space == Space::kGlobal ? separation.OuterPart(bit) / kByteBits : 0;
    separation.Determine(separation.OuterPart(bit) - bytes * kByteBits);
    return bytes;
  };
  return {shift(move.from, parts[0]), shift(move.to, parts[1])};
}

// Gathers blocks, as they come from last to first, for as long as they are evenly spaced.
class Batcher {
 public:
  Batcher(Bytes& global, const std::function<void(int64_t)>& interpret)
      : global_(global), interpret_(interpret) {}

  void Add(int64_t block, BlockPlan* plan, const std::vector<Shifts>& shifts) {
    step_.resize(shifts.size());
    for (size_t i = 0; i < batch_.first.size(); ++i)
      step_[i] = {batch_.first[i].from - shifts[i].from, batch_.first[i].to - shifts[i].to};
    if (!plan || plan != plan_ || batch_.count == kLongestBatch ||
        (batch_.count > 1 && step_ != batch_.step))
      Flush();
    if (!plan) return interpret_(block);
    plan_ = plan;
    first_block_ = block;
    batch_.first = shifts;
    batch_.step = step_;
    ++batch_.count;
  }

 private:
  void Flush() {
    if (batch_.count > 0 && !plan_->Run(batch_, global_)) {
      for (int64_t i = batch_.count; i-- > 0;) {
        Batch alone{1, batch_.first, batch_.step};
        for (size_t k = 0; k < alone.first.size(); ++k)
          alone.first[k] = {alone.first[k].from + i * alone.step[k].from,
                            alone.first[k].to + i * alone.step[k].to};
        if (!plan_->Run(alone, global_)) interpret_(first_block_ + i);
      }
    }
    batch_.count = 0;
  }

  Bytes& global_;
  const std::function<void(int64_t)>& interpret_;
  BlockPlan* plan_ = nullptr;
  int64_t first_block_ = 0;
  Batch batch_;
  std::vector<Shifts> step_;
};

}  // namespace

std::optional<FastPath> FastPath::For(const Program& program, std::span<CompiledMove> moves,
                                      const Images& initial) {
  const std::vector<int64_t> grid = program.Grid();
  int64_t on_chip_bytes = 0;
  for (const Space space : kOnChip) on_chip_bytes += std::ssize(initial[space]);
  if (Product(grid) < kLeastBlocks ||
      std::max<Int>(on_chip_bytes, BlockBytes(moves)) > kMostBlockBytes)
    return std::nullopt;

  std::vector<Expr> counters, place;
  for (const int64_t extent : grid) {
    counters.push_back(Expr::Index("from_last", extent));
    place.push_back(extent - 1 - counters.back());
  }
  Separation separation(counters);
  std::vector<Expr> shifts;
  for (const CompiledMove& compiled : moves)
    shifts = Concat(shifts, Separate(compiled, place, separation));
  const std::vector<Expr> outputs = Concat(separation.keys(), shifts);
  if (!Sweep::Fits(outputs)) return std::nullopt;
  return FastPath(moves, initial, Product(grid), separation.keys().size(),
                  Sweep(counters, outputs));
}

BlockPlan* FastPath::PlanFor(const std::vector<int64_t>& keys, int64_t block,
                             const Shifts* shifts) {
  auto found = plans_.find(keys);
  if (found == plans_.end()) {
    if (plans_.size() == kMostPlans || std::ssize(plans_) * BlockBytes(moves_) > kMostPlannedBytes)
      return nullptr;
    found = plans_.emplace(keys, BlockPlan::Make(moves_, block, shifts, initial_)).first;
  }
  return found->second ? &*found->second : nullptr;
}

void FastPath::Run(Bytes& global, const std::function<void(int64_t block)>& interpret,
                   const std::function<void(int64_t)>& report) {
  Batcher batcher(global, interpret);
  std::vector<int64_t> keys(key_count_);
  std::vector<Shifts> shifts(moves_.size());
  BlockPlan* plan = nullptr;
  int64_t block = blocks_;
  sweep_.Run({}, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count; ++i) {
      for (size_t k = 0; k < key_count_; ++k) {
        if (std::exchange(keys[k], columns[k][i]) != columns[k][i]) plan = nullptr;
      }
      for (size_t k = 0; k < shifts.size(); ++k)
        shifts[k] = {columns[key_count_ + 2 * k][i], columns[key_count_ + 2 * k + 1][i]};
      if (--block != 0 && !plan) plan = PlanFor(keys, block, shifts.data());
      batcher.Add(block, block == 0 ? nullptr : plan, shifts);
    }
    report(blocks_ - block);
    return true;
  });
  FinishStreaming();
}

}  // namespace atomcheck
