#include "tests/kernel/campaign/links.h"

#include <bit>

namespace atomcheck::drawn {
namespace {

int Warps(Strands strands) { return std::popcount(WholeWarps(strands)) / 2; }

}  // namespace

std::vector<int> Draft::BlocksOf(Strands strands) const {
  std::vector<int> blocks;
  for (int block = 0; block < kernel.blocks(); ++block) {
    if ((strands & kernel.OfBlock(block)) != 0) blocks.push_back(block);
  }
  return blocks;
}

int Draft::Lanes(Strands strands) const {
  return std::popcount(strands & kLeaders) + kernel.followers * std::popcount(strands & ~kLeaders);
}

Link::Link(Draft& draft, Strands from, Strands to, int stages)
    : draft_(&draft), from_(from), to_(to), stages_(stages) {
  Random& random = draft.random;
  const bool is_in_one_block = draft.BlocksOf(from | to).size() == 1;
  if (Warps(from | to) == 1 && random.OneIn(2)) {
    kind_ = Kind::kWarp;
  } else if (is_in_one_block) {
    kind_ = random.Pick<Kind>({Kind::kBlock, Kind::kNamed, Kind::kNamed, Kind::kMbarrier,
                               Kind::kMbarrier, Kind::kMbarrier, Kind::kFlag});
  } else if (draft.kernel.grid == Grid::kCluster) {
    kind_ = random.Pick<Kind>({Kind::kCluster, Kind::kMbarrier, Kind::kMbarrier, Kind::kFlag});
  } else {
    kind_ = Kind::kFlag;
  }
  DrawManner();
  if (is_in_one_block && random.OneIn(2)) scope_ = Scope::kBlock;
  leader_signals_ = kind_ == Kind::kFlag || !random.OneIn(Warps(from) > 2 ? 6 : 2);
  arrivals_each_ = random.OneIn(5) ? 2 : 1;
  if (kind_ == Kind::kNamed) first_id_ = Take(draft.barriers, stages);
  if (kind_ == Kind::kFlag) first_id_ = Take(draft.flags, stages);
  if (kind_ == Kind::kMbarrier) Initialize(arrivals_each_ * draft.Lanes(Signallers()));
}

Link::Link(Draft& draft, Strands to, int stages, int arrivals)
    : draft_(&draft), to_(to), stages_(stages) {
  DrawManner();
  Initialize(arrivals);
}

void Link::DrawManner() {
  Random& random = draft_->random;
  leader_waits_ = random.OneIn(kind_ == Kind::kFlag ? 2 : 5);
  fences_signal_ = random.OneIn(kind_ == Kind::kFlag ? 3 : 10);
  fences_wait_ = random.OneIn(kind_ == Kind::kFlag ? 3 : 10);
  peeks_ = random.OneIn(4);
}

void Link::Initialize(int arrivals) {
  first_id_ = Take(draft_->mbarriers, stages_);
  const DrawnKernel& kernel = draft_->kernel;
  for (const int block : draft_->BlocksOf(to_)) {
    const int64_t warp =
        int64_t{block} * kernel.block_warps + draft_->random.Between(0, kernel.block_warps - 1);
    for (int stage = 0; stage < stages_; ++stage) {
      draft_->inits.push_back({.op = Op::kInit,
                               .who = 1U << 2 * warp,
                               .id = Id(stage),
                               .block = block,
                               .count = arrivals});
    }
  }
}

void Link::Signal(int round) const {
  Draft& draft = *draft_;
  if (kind_ == Kind::kNamed) {
    draft.Add({.op = Op::kBarrierArrive,
               .who = from_ & ~to_,
               .id = Id(round),
               .count = Warps(from_ | to_)});
  }
  if (from_ == 0 || (kind_ != Kind::kMbarrier && kind_ != Kind::kFlag)) return;
  if (leader_signals_) draft.Add({.op = Op::kWarpSync, .who = from_});
  if (fences_signal_) draft.Add({.op = Op::kFence, .who = Signallers(), .scope = scope_});
  Step signal{.who = Signallers(), .id = Id(round), .is_relaxed = fences_signal_, .scope = scope_};
  if (kind_ == Kind::kFlag) {
    const bool stores = Warps(from_) == 1 && arrivals_each_ == 1;
    signal.op = stores ? Op::kFlagStore : Op::kFlagAdd;
    signal.count = stores ? round / stages_ + 1 : 1;
    draft.Add(signal);
    return;
  }
  signal.op = Op::kArrive;
  signal.count = arrivals_each_;
  for (const int block : draft.BlocksOf(to_)) {
    signal.block = block;
    draft.Add(signal);
  }
}

void Link::Peek() const {
  if (kind_ != Kind::kMbarrier || !peeks_) return;
  for (const int block : draft_->BlocksOf(to_))
    draft_->Add({.op = Op::kPeek, .who = Waiters() & draft_->kernel.OfBlock(block)});
}

void Link::Await(int round) const {
  Draft& draft = *draft_;
  const int uses = (round + stages_) / stages_;
  switch (kind_) {
    case Kind::kWarp:
      draft.Add({.op = Op::kWarpSync, .who = to_});
      return;
    case Kind::kBlock:
      draft.Add({.op = Op::kBarrierSync, .who = draft.kernel.OfBlock(draft.BlocksOf(to_)[0])});
      return;
    case Kind::kNamed:
      draft.Add({.op = Op::kBarrierSync, .who = to_, .id = Id(round), .count = Warps(from_ | to_)});
      return;
    case Kind::kCluster:
      if (fences_signal_) draft.Add({.op = Op::kFence, .who = from_});
      draft.Add(
          {.op = Op::kClusterArrive, .who = draft.kernel.Everyone(), .is_relaxed = fences_signal_});
      draft.Add({.op = Op::kClusterWait, .who = draft.kernel.Everyone()});
      return;
    case Kind::kMbarrier:
      for (const int block : draft.BlocksOf(to_)) {
        draft.Add({.op = Op::kWait,
                   .who = Waiters() & draft.kernel.OfBlock(block),
                   .id = Id(round),
                   .block = block,
                   .count = (uses + 1) % 2,
                   .is_relaxed = fences_wait_});
      }
      break;
    case Kind::kFlag:
      draft.Add({.op = peeks_ ? Op::kPollEqual : Op::kPollAtLeast,
                 .who = Waiters(),
                 .id = Id(round),
                 .count = uses * Warps(from_),
                 .is_relaxed = fences_wait_,
                 .scope = scope_});
      break;
  }
  if (fences_wait_) draft.Add({.op = Op::kFence, .who = Waiters(), .scope = scope_});
  if (leader_waits_) draft.Add({.op = Op::kWarpSync, .who = to_});
}

}  // namespace atomcheck::drawn
