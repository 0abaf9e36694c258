#include "tests/kernel/campaign/protocols.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "tests/kernel/campaign/links.h"

namespace atomcheck::drawn {
namespace {

enum class Fill : uint8_t {
  kStore,
  kCopyAndWait,
  kCopyAndArrive,
  kBulkLoad,
  kMulticast,
  kAsyncStore,
  kBulkFromShared,  // Into the other block, or into global memory.
};
enum class Drain : uint8_t { kLoad, kBulkStore, kWgmma, kTensorMma, kCopy, kBulkLoad };

struct Plan {
  Fill fill = Fill::kStore;
  Drain drain = Drain::kLoad;
  Strands producer = 0, consumers = 0;
  Memory memory = Memory::kShared;
  int home = 0;  // The block that has the stages. A multicast's are in both.
};

std::vector<Strands> EachWarp(Strands strands) {
  std::vector<Strands> warps;
  for (int warp = 0; warp < kMostStrands / 2; ++warp) {
    if ((strands & OfWarp(warp)) != 0) warps.push_back(OfWarp(warp));
  }
  return warps;
}

Strands SomeWarps(Random& random, Strands among, int64_t most) {
  Strands some = 0;
  for (int64_t i = 0; i < most; ++i) some |= random.Among(EachWarp(among));
  return some;
}

Plan PlanInBlock(Random& random, DrawnKernel& kernel, bool may_multiply) {
  Plan plan;
  plan.fill = random.Pick<Fill>({Fill::kStore, Fill::kStore, Fill::kCopyAndWait,
                                 Fill::kCopyAndArrive, Fill::kBulkLoad, Fill::kBulkLoad});
  plan.drain = random.OneIn(3) ? Drain::kBulkStore : Drain::kLoad;
  if (may_multiply && random.OneIn(2)) {
    plan.drain = random.OneIn(2) ? Drain::kWgmma : Drain::kTensorMma;
    if (plan.drain == Drain::kWgmma) kernel.block_warps = random.OneIn(4) ? 4 : 5;
  }
  plan.home = static_cast<int>(random.Between(0, kernel.blocks() - 1));
  const Strands block = kernel.OfBlock(plan.home);
  plan.producer = SomeWarps(random, block, 1);
  plan.consumers = SomeWarps(random, block, plan.drain == Drain::kTensorMma ? 1 : 3);
  if (plan.drain == Drain::kWgmma) plan.consumers = kWarpgroup;
  if (plan.drain == Drain::kWgmma && kernel.block_warps == 5) plan.producer = OfWarp(4);
  return plan;
}

Plan PlanInCluster(Random& random, const DrawnKernel& kernel) {
  Plan plan;
  const int sender = static_cast<int>(random.Between(0, 1));
  plan.fill = random.Pick<Fill>({Fill::kStore, Fill::kStore, Fill::kBulkLoad, Fill::kMulticast,
                                 Fill::kMulticast, Fill::kAsyncStore, Fill::kBulkFromShared});
  plan.drain = random.OneIn(4) ? Drain::kBulkStore : Drain::kLoad;
  plan.producer = SomeWarps(random, kernel.OfBlock(sender), 1);
  plan.consumers = SomeWarps(random, kernel.OfBlock(1 - sender), 2);
  if (plan.fill == Fill::kMulticast) plan.consumers |= SomeWarps(random, kernel.OfBlock(sender), 1);
  const bool is_pulled = plan.fill == Fill::kStore && plan.drain == Drain::kLoad && random.OneIn(2);
  plan.home = is_pulled || plan.fill == Fill::kMulticast ? sender : 1 - sender;
  return plan;
}

Plan PlanThroughGlobal(Random& random, const DrawnKernel& kernel) {
  return {.fill = random.OneIn(3) ? Fill::kBulkFromShared : Fill::kStore,
          .drain = random.Pick<Drain>({Drain::kLoad, Drain::kLoad, Drain::kCopy, Drain::kBulkLoad}),
          .producer = SomeWarps(random, kernel.Everyone(), 1),
          .consumers = SomeWarps(random, kernel.Everyone(), 2),
          .memory = Memory::kGlobal};
}

// One producer fills a ring of stages, and its consumers drain them. The steps are listed in an
// order in which they could run one by one.
class Pipeline {
 public:
  Pipeline(Draft& draft, const Plan& plan, int most_rounds)
      : draft_(draft),
        random_(draft.random),
        plan_(plan),
        stages_(random_.OneIn(2) ? 1 : 2),
        rounds_(std::min(most_rounds, static_cast<int>(random_.Between(stages_, 2 * stages_ + 2)))),
        lag_(static_cast<int>(random_.Between(0, stages_ - 1))),
        first_stage_(Take(plan.memory == Memory::kGlobal ? draft.global_tiles : draft.shared_tiles,
                          stages_)),
        first_source_(Take(draft.global_tiles, rounds_)),
        fences_at_producer_(random_.OneIn(2)),
        increments_(random_.OneIn(3)) {
    DrawLinks();
  }

  void Draw() {
    const bool waits_at_once = empty_[0].HasMbarriers() && empty_.size() == 1 && random_.OneIn(2);
    int filled = 0;
    for (; filled < std::min(stages_, rounds_); ++filled) {
      if (waits_at_once) empty_[0].Await(filled - stages_);
      Produce(filled);
    }
    const bool waits_to_the_end = random_.OneIn(2);
    for (int round = 0; round < rounds_ + lag_; ++round) {
      if (round < rounds_) Consume(round, filled - 1 - round);
      const int done = round - lag_;
      if (done < 0) continue;
      const bool refills = filled < rounds_;
      const bool frees = refills || waits_to_the_end || plan_.drain == Drain::kTensorMma;
      FinishDrain(round < rounds_ ? lag_ : 0);
      if (frees) Free(done);
      if (refills) Produce(filled++);
    }
    if (plan_.drain == Drain::kTensorMma) ReadAccumulator();
  }

 private:
  bool SignalsItself() const {
    return plan_.fill != Fill::kStore && plan_.fill != Fill::kCopyAndWait &&
           plan_.memory == Memory::kShared;
  }
  bool NeedsProxyFence() const {
    const bool multiplies = plan_.drain == Drain::kWgmma || plan_.drain == Drain::kTensorMma;
    const bool is_bulk = plan_.drain == Drain::kBulkStore || plan_.drain == Drain::kBulkLoad;
    switch (plan_.fill) {
      case Fill::kStore:
      case Fill::kAsyncStore:
        return multiplies || is_bulk;
      case Fill::kCopyAndWait:
      case Fill::kCopyAndArrive:
        return is_bulk;
      default:
        return false;
    }
  }
  int BlockOf(Strands warp) const { return draft_.BlocksOf(warp)[0]; }
  Tile Stage(int round, int block) const {
    return {plan_.memory, plan_.memory == Memory::kGlobal ? 0 : block,
            first_stage_ + round % stages_};
  }
  Tile NewGlobal() { return {Memory::kGlobal, 0, Take(draft_.global_tiles, 1)}; }
  Tile NewShared(Strands warp) {
    return {Memory::kShared, BlockOf(warp), Take(draft_.shared_tiles, 1)};
  }

  // Now and then the word goes by way of a third warp.
  std::vector<Link> Route(Strands from, Strands to) {
    if (!random_.OneIn(6)) return {Link(draft_, from, to, stages_)};
    const Strands relay = SomeWarps(random_, draft_.kernel.Everyone(), 1);
    return {Link(draft_, from, relay, stages_), Link(draft_, relay, to, stages_)};
  }

  void DrawLinks() {
    const int arrivals = plan_.fill == Fill::kCopyAndArrive ? draft_.Lanes(plan_.producer) : 1;
    if (SignalsItself()) {
      full_ = {Link(draft_, plan_.consumers, stages_, arrivals)};
    } else {
      full_ = Route(plan_.producer, plan_.consumers);
    }
    if (plan_.drain == Drain::kTensorMma) {
      empty_ = {Link(draft_, plan_.producer, stages_, 1)};
    } else if (plan_.drain == Drain::kWgmma && random_.OneIn(2)) {
      empty_ = {Link(draft_, SomeWarps(random_, kWarpgroup, 1), plan_.producer, stages_)};
    } else {
      empty_ = Route(plan_.consumers, plan_.producer);
    }
  }

  void Await(const std::vector<Link>& route, int round) const {
    for (size_t hop = 0; hop < route.size(); ++hop) {
      if (hop > 0) route[hop].Signal(round);
      route[hop].Peek();
      route[hop].Await(round);
    }
  }

  void FenceProxies(Strands who, const Tile& tile) {
    FencedSpace space = FencedSpace::kGlobal;
    if (tile.memory == Memory::kShared)
      space = tile.block == BlockOf(who) ? FencedSpace::kOwnShared : FencedSpace::kClusterShared;
    draft_.Add(
        {.op = Op::kProxyFence, .who = who, .space = random_.OneIn(2) ? space : FencedSpace::kAll});
  }

  void Expect(Strands leader, int round, int block) {
    Step arrive{.op = Op::kArrive,
                .who = leader,
                .id = full_[0].Id(round),
                .block = block,
                .count = 1,
                .slices = draft_.kernel.tile_slices()};
    if (random_.OneIn(4)) {
      Step expect = arrive;
      expect.op = Op::kExpect;
      draft_.Add(expect);
      arrive.slices = 0;
    }
    draft_.Add(arrive);
  }

  void Store(const Tile& source, const Tile& to) {
    const int constant = random_.OneIn(4) ? static_cast<int>(random_.Between(1, 2)) : 0;
    if (constant == 0) draft_.Add({.op = Op::kLoad, .who = plan_.producer, .from = source});
    draft_.Add({.op = Op::kStore, .who = plan_.producer, .to = to, .count = constant});
  }

  void Produce(int round) {
    const Strands warp = plan_.producer, leader = warp & kLeaders;
    const Tile source{Memory::kGlobal, 0, first_source_ + round}, stage = Stage(round, plan_.home);
    const Step signalling{
        .who = leader, .from = source, .to = stage, .id = full_[0].Id(round), .block = plan_.home};
    const auto add = [&](Op op, Strands who, const Tile& from) {
      Step step = signalling;
      step.op = op, step.who = who, step.from = from;
      draft_.Add(step);
    };
    if (SignalsItself() && plan_.fill != Fill::kCopyAndArrive &&
        (plan_.consumers & draft_.kernel.OfBlock(BlockOf(warp))) != 0)
      Expect(leader, round, BlockOf(warp));
    switch (plan_.fill) {
      case Fill::kStore:
        Store(source, stage);
        break;
      case Fill::kCopyAndWait:
        add(Op::kCopy, warp, source);
        draft_.Add({.op = Op::kCopyCommit, .who = warp});
        break;
      case Fill::kCopyAndArrive: {
        add(Op::kCopy, warp, source);
        Step arrive{.who = warp, .id = signalling.id, .block = plan_.home, .count = 1};
        arrive.op = increments_ ? Op::kCopyArrive : Op::kCopyArriveNoIncrement;
        draft_.Add(arrive);
        arrive.op = Op::kArrive;
        if (increments_) draft_.Add(arrive);
        break;
      }
      case Fill::kBulkLoad:
        add(Op::kBulkCopy, leader, source);
        break;
      case Fill::kMulticast:
        add(Op::kMulticast, leader, source);
        break;
      case Fill::kAsyncStore:
        draft_.Add({.op = Op::kLoad, .who = warp, .from = source});
        add(Op::kAsyncStore, warp, {});
        break;
      case Fill::kBulkFromShared: {
        const Tile outgoing = NewShared(warp);
        Store(source, outgoing);
        FenceProxies(warp, outgoing);
        draft_.Add({.op = Op::kWarpSync, .who = warp});
        add(Op::kBulkCopy, leader, outgoing);
        if (!SignalsItself()) draft_.Add({.op = Op::kBulkCommit, .who = leader});
        break;
      }
    }
    if (plan_.fill == Fill::kStore) Publish(round, 0);
  }

  void Publish(int round, int later_fills) {
    const Strands warp = plan_.producer;
    if (plan_.fill == Fill::kCopyAndWait)
      draft_.Add({.op = Op::kCopyWait, .who = warp, .count = later_fills});
    if (plan_.fill == Fill::kBulkFromShared)
      draft_.Add({.op = Op::kBulkWait, .who = warp & kLeaders, .count = later_fills});
    if (NeedsProxyFence() && fences_at_producer_) FenceProxies(warp, Stage(round, plan_.home));
    full_[0].Signal(round);
  }

  void Consume(int round, int later_fills) {
    if (!SignalsItself() && plan_.fill != Fill::kStore) Publish(round, later_fills);
    const int far = 1 - BlockOf(plan_.producer);
    if (SignalsItself() && draft_.BlocksOf(plan_.consumers | plan_.producer).size() == 2) {
      const Strands waiting = plan_.consumers & draft_.kernel.OfBlock(far);
      Expect(EachWarp(waiting)[0] & kLeaders, round, far);
    }
    Await(full_, round);
    const bool fences = NeedsProxyFence() && (SignalsItself() || !fences_at_producer_);
    if (plan_.drain == Drain::kWgmma) {
      if (fences) FenceProxies(kWarpgroup, Stage(round, 0));
      draft_.Add({.op = Op::kWgmma, .who = kWarpgroup, .from = Stage(round, 0)});
      draft_.Add({.op = Op::kWgmmaCommit, .who = kWarpgroup});
      return;
    }
    for (const Strands warp : EachWarp(plan_.consumers)) {
      const Tile stage = Stage(round, plan_.fill == Fill::kMulticast ? BlockOf(warp) : plan_.home);
      if (fences) FenceProxies(warp & kLeaders, stage);
      DrainStage(warp, stage, round);
    }
  }

  void DrainStage(Strands warp, const Tile& stage, int round) {
    const Strands leader = warp & kLeaders;
    switch (plan_.drain) {
      case Drain::kLoad:
        draft_.Add({.op = Op::kLoad, .who = warp, .from = stage, .is_crossed = random_.OneIn(2)});
        if (random_.OneIn(2)) draft_.Add({.op = Op::kStore, .who = warp, .to = NewGlobal()});
        break;
      case Drain::kBulkStore:
        draft_.Add({.op = Op::kBulkCopy, .who = leader, .from = stage, .to = NewGlobal()});
        draft_.Add({.op = Op::kBulkCommit, .who = leader});
        break;
      case Drain::kCopy:
        draft_.Add({.op = Op::kCopy, .who = warp, .from = stage, .to = NewShared(warp)});
        draft_.Add({.op = Op::kCopyCommit, .who = warp});
        break;
      case Drain::kBulkLoad: {
        const Link landed(draft_, warp, 1, 1);
        Step step{.op = Op::kArrive, .who = leader, .id = landed.Id(0), .block = BlockOf(warp)};
        step.count = 1, step.slices = draft_.kernel.tile_slices();
        draft_.Add(step);
        step.op = Op::kBulkCopy, step.from = stage, step.to = NewShared(warp);
        draft_.Add(step);
        landed.Await(0);
        break;
      }
      case Drain::kTensorMma:
        draft_.Add({.op = Op::kTensorMma, .who = leader, .from = stage, .to = {Memory::kTensor}});
        draft_.Add({.op = Op::kTensorCommit, .who = leader, .id = empty_[0].Id(round)});
        break;
      case Drain::kWgmma:
        break;
    }
  }

  void FinishDrain(int unfinished) {
    Step wait{.who = plan_.consumers, .count = unfinished};
    switch (plan_.drain) {
      case Drain::kBulkStore:
        wait.op = Op::kBulkReadWait, wait.who &= kLeaders;
        break;
      case Drain::kWgmma:
        wait.op = Op::kWgmmaWait;
        break;
      case Drain::kCopy:
        wait.op = Op::kCopyWait;
        break;
      default:
        return;
    }
    draft_.Add(wait);
  }

  void Free(int round) {
    empty_[0].Signal(round);
    Await(empty_, round);
  }

  // The producer has seen the last MMA end.
  void ReadAccumulator() {
    const Strands readers = SomeWarps(random_, draft_.kernel.Everyone(), 2);
    const Link ready(draft_, plan_.producer, readers, 1), read(draft_, readers, OfWarp(0), 1);
    ready.Signal(0);
    ready.Await(0);
    draft_.Add({.op = Op::kTensorLoad, .who = readers, .from = {Memory::kTensor}});
    draft_.Add({.op = Op::kTensorLoadWait, .who = readers});
    read.Signal(0);
    read.Await(0);
    draft_.Add({.op = Op::kTensorFree, .who = OfWarp(0)});
  }

  Draft& draft_;
  Random& random_;
  Plan plan_;
  int stages_, rounds_;
  int lag_;  // How many later rounds are begun before a stage is freed.
  int first_stage_, first_source_;
  bool fences_at_producer_, increments_;
  std::vector<Link> full_, empty_;
};

// Each list keeps its order, and a peek or a cluster's arrival stays beside what follows it.
std::vector<Step> Interleaved(Random& random, const std::vector<Step>& a,
                              const std::vector<Step>& b) {
  std::vector<Step> steps;
  for (auto i = a.begin(), j = b.begin(); i != a.end() || j != b.end();) {
    auto& next = j == b.end() || (i != a.end() && random.OneIn(2)) ? i : j;
    do {
      steps.push_back(*next++);
    } while (steps.back().op == Op::kPeek || steps.back().op == Op::kClusterArrive);
  }
  return steps;
}

std::vector<Step> Opening(Draft& draft) {
  std::vector<Step> steps = draft.inits;
  const Strands everyone = draft.kernel.Everyone();
  if (draft.kernel.grid != Grid::kCluster) {
    if (!steps.empty()) steps.push_back({.op = Op::kBarrierSync, .who = everyone});
    return steps;
  }
  const bool is_relaxed = draft.random.OneIn(2);
  if (is_relaxed) steps.push_back({.op = Op::kInitFence, .who = everyone});
  steps.push_back({.op = Op::kClusterArrive, .who = everyone, .is_relaxed = is_relaxed});
  steps.push_back({.op = Op::kClusterWait, .who = everyone});
  return steps;
}

void Close(Draft& draft) {
  const Strands everyone = draft.kernel.Everyone();
  if (draft.kernel.grid == Grid::kCluster && !draft.random.OneIn(4)) {
    draft.Add({.op = Op::kClusterArrive, .who = everyone});
    draft.Add({.op = Op::kClusterWait, .who = everyone});
  }
  if (draft.inits.empty() || !draft.random.OneIn(6)) return;
  draft.Add({.op = Op::kBarrierSync, .who = everyone});
  Step invalidate = draft.random.Among(draft.inits);
  invalidate.op = Op::kInvalidate;
  draft.Add(invalidate);
}

Plan DrawPlan(Random& random, DrawnKernel& kernel, bool is_first) {
  if (random.OneIn(kernel.grid == Grid::kTwoBlocks ? 1 : 8))
    return PlanThroughGlobal(random, kernel);
  if (kernel.grid == Grid::kCluster && !random.OneIn(6)) return PlanInCluster(random, kernel);
  return PlanInBlock(random, kernel,
                     is_first && kernel.grid == Grid::kOneBlock && kernel.followers == 31);
}

}  // namespace

void DrawProtocols(Random& random, DrawnKernel& kernel) {
  Draft draft{random, kernel};
  const bool has_two = random.OneIn(4);
  Pipeline(draft, DrawPlan(random, kernel, true), has_two ? 3 : 5).Draw();
  if (has_two) {
    const std::vector<Step> first = std::exchange(draft.steps, {});
    Pipeline(draft, DrawPlan(random, kernel, false), 2).Draw();
    draft.steps = Interleaved(random, first, draft.steps);
  }
  Close(draft);
  kernel.steps = Opening(draft);
  kernel.steps.insert(kernel.steps.end(), draft.steps.begin(), draft.steps.end());
}

}  // namespace atomcheck::drawn
