#include "tests/kernel/campaign/draw.h"

#include <algorithm>
#include <utility>

#include "src/base/random.h"
#include "tests/kernel/campaign/protocols.h"

namespace atomcheck::drawn {
namespace {

int Below(Random& random, int64_t limit) { return static_cast<int>(random.Between(0, limit - 1)); }

DrawnKernel DrawLaunch(Random& random) {
  DrawnKernel kernel;
  kernel.grid =
      random.Pick<Grid>({Grid::kOneBlock, Grid::kOneBlock, Grid::kOneBlock, Grid::kOneBlock,
                         Grid::kCluster, Grid::kCluster, Grid::kTwoBlocks});
  kernel.block_warps = kernel.blocks() == 1 ? 2 + Below(random, 3) : 1 + Below(random, 2);
  kernel.followers = random.OneIn(4) ? 1 : 31;
  kernel.style = {.leader_lane = random.OneIn(2) ? 0 : Below(random, 32),
                  .slice_bytes = kernel.followers == 1 || random.OneIn(2) ? 16 : 4,
                  .branches = random.OneIn(2),
                  .is_specialised = random.OneIn(2),
                  .has_generic_addresses = random.OneIn(4),
                  .sleeps = random.OneIn(4)};
  return kernel;
}

// Changes that keep no protocol in mind. What they make may be ill formed.
class Editor {
 public:
  Editor(Random& random, DrawnKernel& kernel)
      : random_(random), kernel_(kernel), steps_(kernel.steps) {}

  void Edit() {
    if (steps_.empty()) return Insert();
    const auto step = steps_.begin() + Below(random_, std::ssize(steps_));
    switch (Below(random_, 10)) {
      case 0:
      case 1:
        steps_.erase(step);
        break;
      case 2:
        step->who ^= random_.OneIn(2) ? 1U << Below(random_, kernel_.strands()) : Warp();
        break;
      case 3:
      case 4:
        Move(step);
        break;
      case 5:
        InsertAnywhere(Step(*step));
        break;
      case 6:
        Insert();
        break;
      default:
        Alter(*step);
    }
  }

  // One step, or a signal and its wait.
  void Insert() {
    Step step = AnyStep();
    const size_t place = InsertAnywhere(step);
    const Strands signallers = step.who;
    step.who = Who(step.block);
    switch (step.op) {
      case Op::kBarrierArrive:
        step.op = Op::kBarrierSync;
        step.who = WholeWarps(step.who) & ~signallers;
        break;
      case Op::kClusterArrive:
        step.op = Op::kClusterWait, step.who = signallers;
        break;
      case Op::kArrive:
        step.op = random_.OneIn(4) ? Op::kTokenWait : Op::kWait;
        if (step.op == Op::kTokenWait) step.who = signallers;
        step.count = Below(random_, 2);
        break;
      case Op::kFlagStore:
      case Op::kFlagAdd:
        step.op = random_.OneIn(4) ? Op::kPollEqual : Op::kPollAtLeast;
        break;
      case Op::kCopy:
        step = {.op = Op::kCopyCommit, .who = signallers};
        break;
      case Op::kBulkCopy:
      case Op::kMulticast:
        step.op = NamesMbarrier(step) ? Op::kArrive : Op::kBulkCommit;
        step = {.op = step.op, .who = signallers, .id = step.id, .block = step.block, .count = 1};
        step.slices = kernel_.tile_slices();
        break;
      default:
        return;
    }
    if (!random_.OneIn(4)) InsertAnywhere(step, place + 1);
  }

 private:
  Strands Warp() { return OfWarp(Below(random_, kernel_.warps())); }

  Strands Who(int block) {
    const Strands warp = OfWarp(block * kernel_.block_warps + Below(random_, kernel_.block_warps));
    return random_.Pick<Strands>({warp, warp, warp, warp & kLeaders, warp & kLeaders,
                                  warp & ~kLeaders, (warp | Warp()) & kernel_.OfBlock(block),
                                  kernel_.OfBlock(block)});
  }

  int NearBlock(int block) {
    return kernel_.grid == Grid::kCluster && random_.OneIn(3) ? 1 - block : block;
  }
  Tile Shared(int block) { return {Memory::kShared, block, Below(random_, 2)}; }
  Tile Global() { return {Memory::kGlobal, 0, Below(random_, 3)}; }

  Step AnyStep() {
    const int block = Below(random_, kernel_.blocks()), near = NearBlock(block);
    Step step{.who = Who(block), .id = Below(random_, 2), .block = block, .count = 1};
    step.op = random_.Pick<Op>({Op::kLoad,          Op::kLoad,
                                Op::kLoad,          Op::kLoad,
                                Op::kStore,         Op::kStore,
                                Op::kStore,         Op::kStore,
                                Op::kExit,          Op::kWarpSync,
                                Op::kBarrierSync,   Op::kBarrierSync,
                                Op::kBarrierArrive, Op::kClusterArrive,
                                Op::kArrive,        Op::kArrive,
                                Op::kArrive,        Op::kArriveAndDrop,
                                Op::kExpect,        Op::kPeek,
                                Op::kWait,          Op::kWait,
                                Op::kCopy,          Op::kCopyWait,
                                Op::kCopyArrive,    Op::kCopyArriveNoIncrement,
                                Op::kBulkCopy,      Op::kBulkCopy,
                                Op::kMulticast,     Op::kBulkReadWait,
                                Op::kBulkWait,      Op::kAsyncStore,
                                Op::kProxyFence,    Op::kFence,
                                Op::kFlagStore,     Op::kFlagAdd,
                                Op::kPollAtLeast});
    switch (step.op) {
      case Op::kLoad:
      case Op::kStore:
        (step.op == Op::kLoad ? step.from : step.to) = random_.OneIn(4) ? Global() : Shared(near);
        step.is_crossed = random_.OneIn(4);
        step.count = Below(random_, 3);
        break;
      case Op::kBarrierSync:
      case Op::kBarrierArrive:
        step.count = step.who == kernel_.OfBlock(block) ? 0 : 2;
        if (!random_.OneIn(8)) step.who = WholeWarps(step.who);
        break;
      case Op::kWarpSync:
        step.who = WholeWarps(step.who);
        break;
      case Op::kClusterArrive:
        step.who = kernel_.Everyone();
        break;
      case Op::kExpect:
        step.slices = kernel_.tile_slices();
        [[fallthrough]];
      case Op::kArrive:
      case Op::kArriveAndDrop:
        step.block = near;
        break;
      case Op::kCopy:
      case Op::kMulticast:
        step.from = Global(), step.to = Shared(block);
        break;
      case Op::kBulkCopy:
        step.from = Global(), step.to = Shared(near), step.block = near;
        if (random_.OneIn(2)) step.to = std::exchange(step.from, Shared(block));
        break;
      case Op::kAsyncStore:
        step.to = Shared(near), step.block = near;
        break;
      case Op::kWait:
      case Op::kCopyWait:
      case Op::kBulkReadWait:
      case Op::kBulkWait:
        step.count = random_.OneIn(3) ? 1 : 0;
        break;
      default:
        break;
    }
    return step;
  }

  size_t InsertAnywhere(const Step& step, size_t first = 0) {
    // Later places are likelier, since little can be right before the mbarriers are.
    const auto any = [&] {
      return random_.Between(static_cast<int64_t>(first), std::ssize(steps_));
    };
    const int64_t one = any(), place = std::max(one, any());
    steps_.insert(steps_.begin() + place, step);
    return place;
  }

  // Past a few steps of the same strands, since to pass others changes nothing.
  void Move(std::vector<Step>::iterator step) {
    const int direction = random_.OneIn(2) ? 1 : -1;
    for (int64_t passes = random_.Pick({1, 1, 2, 4}); passes > 0; step += direction) {
      if (step == (direction > 0 ? steps_.end() - 1 : steps_.begin())) return;
      if ((step[direction].who & step->who) != 0) --passes;
      std::iter_swap(step, step + direction);
    }
  }

  void Alter(Step& step) {
    const int sign = random_.OneIn(2) ? 1 : -1;
    if (random_.OneIn(4)) return AlterOp(step);
    switch (step.op) {
      case Op::kLoad:
      case Op::kStore:
      case Op::kCopy:
      case Op::kBulkCopy:
      case Op::kMulticast:
      case Op::kAsyncStore:
      case Op::kWgmma:
      case Op::kTensorMma:
      case Op::kTensorLoad: {
        const bool has_both = step.from.memory != Memory::kNone && step.to.memory != Memory::kNone;
        const bool is_source = has_both ? sign > 0 : step.to.memory == Memory::kNone;
        (is_source ? step.from : step.to).index = Below(random_, 3);
        break;
      }
      case Op::kProxyFence:
        step.space = static_cast<FencedSpace>(Below(random_, 4));
        break;
      case Op::kFence:
        step.scope = Scope::kBlock;
        break;
      case Op::kClusterArrive:
        step.is_relaxed = !step.is_relaxed;
        break;
      default:
        switch (Below(random_, 5)) {
          case 0:
            step.id += sign;
            break;
          case 1:
            step.is_relaxed = !step.is_relaxed;
            break;
          case 2:
            step.scope = Scope::kBlock, step.slices *= 1 + sign;
            break;
          default:
            step.count += sign;
        }
    }
  }

  // Into the instruction that is most easily taken for it.
  static void AlterOp(Step& step) {
    constexpr std::pair<Op, Op> kTwins[] = {
        {Op::kBarrierSync, Op::kBarrierArrive}, {Op::kBulkWait, Op::kBulkReadWait},
        {Op::kArrive, Op::kArriveAndDrop},      {Op::kCopyArrive, Op::kCopyArriveNoIncrement},
        {Op::kFlagStore, Op::kFlagAdd},         {Op::kPollAtLeast, Op::kPollEqual},
        {Op::kFence, Op::kProxyFence},          {Op::kWait, Op::kTokenWait}};
    for (const auto& [one, other] : kTwins) {
      if (step.op == one || step.op == other) step.op = step.op == one ? other : one;
    }
    if (step.op == Op::kLoad || step.op == Op::kStore) step.is_crossed = !step.is_crossed;
  }

  Random& random_;
  DrawnKernel& kernel_;
  std::vector<Step>& steps_;
};

void OpenBare(Random& random, DrawnKernel& kernel) {
  for (int block = 0; block < kernel.blocks(); ++block) {
    for (const int id : {0, 1}) {
      const int lanes = kernel.tile_slices();
      kernel.steps.push_back({.op = Op::kInit,
                              .who = 1U << 2 * kernel.block_warps * block,
                              .id = id,
                              .block = block,
                              .count = random.Pick<int>({1, 1, 2, 2, lanes, 2 * lanes})});
    }
  }
  if (kernel.grid == Grid::kCluster) {
    for (const Op op : {Op::kClusterArrive, Op::kClusterWait})
      kernel.steps.push_back({.op = op, .who = kernel.Everyone()});
  } else {
    kernel.steps.push_back({.op = Op::kBarrierSync, .who = kernel.Everyone()});
  }
}

// A walk among correct kernels, which takes a change only if the kernel stays correct.
class Walk {
 public:
  Walk(Random& random, Case& drawn) : random_(random), case_(drawn) {}

  // Whether the kernel became the case.
  bool Try(const DrawnKernel& kernel, bool must_be_correct) {
    if (!IsWellFormed(kernel)) return false;
    const std::optional<Exploration> exploration = Explore(kernel, {.most_states = kMostStates});
    if (!exploration) ++case_.too_large;
    if (!exploration || (must_be_correct && exploration->harm)) return false;
    case_.kernel = kernel;
    case_.exploration = *exploration;
    return true;
  }

  void Change(void (Editor::*change)(), bool must_be_correct) {
    DrawnKernel changed;
    do {
      changed = case_.kernel;
      (Editor(random_, changed).*change)();
    } while (!IsWellFormed(changed));
    Try(changed, must_be_correct);
  }

  // Large kernels get few changes, since each costs a search.
  void Wander(void (Editor::*change)(), int64_t changes) {
    for (int64_t states = 0; changes > 0 && states < kMostStates / 4; --changes) {
      Change(change, true);
      states += case_.exploration.states;
    }
  }

 private:
  static constexpr int64_t kMostStates = 4000;
  Random& random_;
  Case& case_;
};

}  // namespace

Case DrawCase(uint64_t seed, uint64_t index) {
  Random random(seed, index);
  Case drawn;
  Walk walk(random, drawn);
  const bool has_protocols = !random.OneIn(3);
  DrawnKernel kernel;
  do {
    kernel = DrawLaunch(random);
    has_protocols ? DrawProtocols(random, kernel) : OpenBare(random, kernel);
  } while (!walk.Try(kernel, !random.OneIn(8)));
  if (!has_protocols) walk.Wander(&Editor::Insert, random.Between(5, 40));
  walk.Wander(&Editor::Edit, random.Pick({0, 0, 3, 10, 20}));
  // Half of the cases take changes until one goes wrong, so that most have a single fault.
  const int64_t last_changes = random.OneIn(2) ? 8 : 0;
  for (int64_t i = 0; i < last_changes && !drawn.exploration.harm; ++i)
    walk.Change(has_protocols || random.OneIn(2) ? &Editor::Edit : &Editor::Insert, false);
  return drawn;
}

DrawnKernel Shrunk(DrawnKernel kernel, const std::function<bool(const DrawnKernel&)>& wanted) {
  const auto takes = [&](const auto& change) {
    DrawnKernel smaller = kernel;
    change(smaller);
    std::erase_if(smaller.steps, [](const Step& step) { return step.who == 0; });
    const bool is_wanted = IsWellFormed(smaller) && wanted(smaller);
    if (is_wanted) kernel = smaller;
    return is_wanted;
  };
  takes([](DrawnKernel& plain) { plain.style = {}; });
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    for (size_t i = kernel.steps.size(); i-- > 0;) {
      // Steps often go in pairs: a signal and its wait, or a commit and its wait.
      for (size_t j = i; j < std::min(i + 8, kernel.steps.size()); ++j)
        has_shrunk |= takes([&](DrawnKernel& less) { less.steps[i].who = less.steps[j].who = 0; });
      for (int strand = 0; strand < kernel.strands() && i < kernel.steps.size(); ++strand) {
        const Op op = kernel.steps[i].op;
        if (Has(kernel.steps[i].who, strand) && (op == Op::kLoad || op == Op::kStore))
          has_shrunk |= takes([&](DrawnKernel& less) { less.steps[i].who &= ~(1U << strand); });
      }
    }
  }
  return kernel;
}

}  // namespace atomcheck::drawn
