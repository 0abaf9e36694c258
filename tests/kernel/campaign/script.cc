#include "tests/kernel/campaign/script.h"

#include <map>
#include <tuple>
#include <utility>

namespace atomcheck::drawn {
namespace {

int FirstCellOf(const Tile& tile) {
  if (tile.memory == Memory::kGlobal) return kFirstGlobalCell + 2 * tile.index;
  if (tile.memory == Memory::kTensor) return kFirstTensorCell + tile.index;
  return 2 * (tile.block * kSharedTiles + tile.index);
}

// A strand's queue of commit groups.
class Groups {
 public:
  struct Contents {
    AccessSet accesses;
    std::optional<int> last_place;
  };

  void Add(const AccessSet& accesses, int place) {
    issued_.accesses |= accesses;
    issued_.last_place = place;
  }
  void Commit() { committed_.push_back(issued_); }
  Contents AllBut(int newest) const {
    return newest < std::ssize(committed_) ? committed_.rbegin()[newest] : Contents();
  }
  const AccessSet& issued() const { return issued_.accesses; }

 private:
  Contents issued_;
  std::vector<Contents> committed_;  // Each holds those before it too.
};

// What several strands have in common, by the step's place and their first strand.
struct Common {
  std::map<std::tuple<int, int, size_t>, int> accesses;
  std::map<std::pair<int, int>, int> notes;
};

class StrandReader {
 public:
  StrandReader(const DrawnKernel& kernel, int strand, Script& script, Common& common)
      : kernel_(kernel), strand_(strand), script_(script), common_(common) {}

  std::vector<Action> Read() {
    std::vector<Action> actions;
    for (int place = 0; place < std::ssize(kernel_.steps); ++place) {
      const Step& step = kernel_.steps[place];
      if (Has(step.who, strand_) && step.op == Op::kExit) break;
      if (Has(step.who, strand_)) {
        action_ = {.step = step, .place = place};
        AddAccesses();
        AddCompletion();
        AddNotes();
        actions.push_back(action_);
      }
      FollowDivergence(step);
    }
    actions.push_back({.place = static_cast<int>(kernel_.steps.size())});
    return actions;
  }

 private:
  Strands Warp() const { return OfWarp(strand_ / 2); }

  // Once one strand has waited alone, only a barrier is sure to bring the two together again.
  void FollowDivergence(const Step& step) {
    const Strands here = step.who & Warp();
    if (here == 0) return;
    switch (step.op) {
      case Op::kWarpSync:
      case Op::kBarrierSync:
      case Op::kBarrierArrive:
        is_converged_ = here == Warp();
        break;
      case Op::kWait:
      case Op::kTokenWait:
      case Op::kClusterWait:
      case Op::kPollAtLeast:
      case Op::kPollEqual:
        is_converged_ = is_converged_ && here == Warp();
        break;
      default:
        is_converged_ = is_converged_ || TakesWholeWarp(step.op);
    }
  }

  // The first of the strands that make one access together.
  int Maker() const {
    if (action_.step.op == Op::kWgmma) return 0;
    return TakesWholeWarp(action_.step.op) ? strand_ & ~1 : strand_;
  }

  void Add(int cell, bool writes, Engine engine, std::optional<Scope> scope = std::nullopt) {
    const size_t nth = action_.reads.size() + action_.writes.size();
    const auto [entry, is_new] =
        common_.accesses.try_emplace({action_.place, Maker(), nth}, script_.accesses.size());
    if (is_new) script_.accesses.push_back({cell, writes, engine, kernel_.BlockOf(strand_), scope});
    (writes ? action_.writes : action_.reads).push_back(entry->second);
  }
  void AddSlice(const Tile& tile, bool writes, Engine engine) {
    Add(FirstCellOf(tile) + (strand_ + (action_.step.is_crossed ? 1 : 0)) % 2, writes, engine);
  }
  void AddTile(const Tile& tile, bool writes, Engine engine) {
    for (const int half : {0, 1}) Add(FirstCellOf(tile) + half, writes, engine);
  }

  void AddAccesses() {
    const Step& step = action_.step;
    switch (step.op) {
      case Op::kLoad:
        AddSlice(step.from, false, Engine::kThread);
        break;
      case Op::kStore:
        AddSlice(step.to, true, Engine::kThread);
        break;
      case Op::kAsyncStore:
        AddSlice(step.to, true, Engine::kAsyncStore);
        break;
      case Op::kCopy:
        AddSlice(step.from, false, Engine::kCopy);
        AddSlice(step.to, true, Engine::kCopy);
        break;
      case Op::kBulkCopy:
        AddTile(step.from, false, Engine::kBulk);
        AddTile(step.to, true, Engine::kBulk);
        break;
      case Op::kMulticast:  // Nothing promises that the source is read only once.
        for (const int block : {0, 1}) {
          AddTile(step.from, false, Engine::kBulk);
          AddTile({Memory::kShared, block, step.to.index}, true, Engine::kBulk);
        }
        break;
      case Op::kWgmma:
        AddTile(step.from, false, Engine::kMma);
        break;
      case Op::kTensorMma:
        AddTile(step.from, false, Engine::kMma);
        Add(FirstCellOf(step.to), true, Engine::kMma);
        break;
      case Op::kTensorLoad:
        Add(FirstCellOf(step.from), false, Engine::kMma);
        break;
      case Op::kTensorFree:
        for (int i = 0; i < kAccumulators; ++i) Add(kFirstTensorCell + i, true, Engine::kThread);
        break;
      case Op::kInit:
        Add(kFirstMbarrierCell + MbarrierOf(step.block, step.id), true, Engine::kThread);
        break;
      case Op::kFlagStore:
      case Op::kFlagAdd:
        Add(kFirstFlagCell + step.id, true, Engine::kThread, step.scope);
        break;
      case Op::kPollAtLeast:
      case Op::kPollEqual:
        Add(kFirstFlagCell + step.id, false, Engine::kThread, step.scope);
        break;
      default:
        break;
    }
  }

  // Those beyond the set's size are dropped, since the script is then refused.
  static AccessSet SetOf(const std::vector<int>& accesses) {
    AccessSet set;
    for (const int access : accesses) {
      if (access < kMostAccesses) set.set(access);
    }
    return set;
  }

  void AddSignal(int block, Signal signal) {
    signal.mbarrier = MbarrierOf(block, action_.step.id);
    signal.issuer_block = kernel_.BlockOf(strand_);
    action_.signals.push_back(static_cast<int>(script_.signals.size()));
    script_.signals.push_back(signal);
  }

  void AddCompletion() {
    const Step& step = action_.step;
    const AccessSet reads = SetOf(action_.reads), all = reads | SetOf(action_.writes);
    const int lanes = kernel_.LanesOf(strand_);
    switch (step.op) {
      case Op::kCopy:
        copies_.Add(all, action_.place);
        break;
      case Op::kCopyCommit:
        copies_.Commit();
        break;
      case Op::kCopyWait:
        action_.completes = copies_.AllBut(step.count).accesses;
        break;
      case Op::kCopyArrive:
      case Op::kCopyArriveNoIncrement:
        AddSignal(step.block, {.arrivals = lanes, .completes = copies_.issued()});
        break;
      case Op::kAsyncStore:
        AddSignal(step.block, {.slices = lanes, .completes = all});
        break;
      case Op::kBulkCopy:
        if (NamesMbarrier(step)) {
          AddSignal(step.block, {.slices = kernel_.tile_slices(), .completes = all});
        } else {
          stores_.Add(all, action_.place);
          store_reads_ |= reads;
        }
        break;
      case Op::kMulticast:
        for (const int block : {0, 1}) {
          const auto part = [&](const std::vector<int>& accesses) {
            const auto first = accesses.begin() + ptrdiff_t{2} * block;
            return SetOf({first, first + 2});
          };
          AddSignal(block, {.slices = kernel_.tile_slices(),
                            .completes = part(action_.reads) | part(action_.writes)});
        }
        break;
      case Op::kBulkCommit:
        stores_.Commit();
        break;
      case Op::kBulkWait:
        action_.completes = stores_.AllBut(step.count).accesses;
        break;
      case Op::kBulkReadWait:
        action_.completes = stores_.AllBut(step.count).accesses & store_reads_;
        break;
      case Op::kWgmma:
      case Op::kTensorMma:
        mmas_.Add(all, action_.place);
        break;
      case Op::kWgmmaCommit:
        mmas_.Commit();
        break;
      case Op::kWgmmaWait:
        action_.completes = mmas_.AllBut(step.count).accesses;
        action_.last_wgmma = mmas_.AllBut(step.count).last_place;
        break;
      case Op::kTensorCommit:
        AddSignal(
            step.block,
            {.arrivals = 1, .completes = mmas_.issued(), .after = last_commit_, .is_commit = true});
        last_commit_ = action_.signals[0];
        break;
      case Op::kTensorLoad:
        tensor_loads_ |= all;
        break;
      case Op::kTensorLoadWait:
        action_.completes = tensor_loads_;
        break;
      default:
        break;
    }
  }

  int Note(int place, int first_strand) {
    const auto [entry, is_new] = common_.notes.try_emplace({place, first_strand}, script_.notes);
    if (is_new) ++script_.notes;
    return entry->second;
  }

  void AddNotes() {
    const bool is_together = is_converged_ && (action_.step.who & Warp()) == Warp();
    const int first_strand = is_together ? strand_ & ~1 : strand_;
    switch (action_.step.op) {
      case Op::kPeek:
        action_.step = kernel_.steps[WaitAfter(kernel_, action_.place)];
        action_.step.op = Op::kPeek;
        action_.note = peek_note_ = Note(action_.place, first_strand);
        break;
      case Op::kWait:
        action_.peek_note = std::exchange(peek_note_, std::nullopt);
        [[fallthrough]];
      case Op::kTokenWait:
        action_.note = Note(action_.place, first_strand);
        break;
      case Op::kWgmma:
        action_.note = Note(action_.place, 0);
        break;
      case Op::kWgmmaWait:
        if (action_.last_wgmma) action_.note = Note(*action_.last_wgmma, 0);
        break;
      default:
        break;
    }
  }

  const DrawnKernel& kernel_;
  int strand_;
  Script& script_;
  Common& common_;

  Action action_;
  bool is_converged_ = true;
  Groups copies_, stores_, mmas_;
  AccessSet store_reads_, tensor_loads_;
  std::optional<int> last_commit_, peek_note_;
};

}  // namespace

std::optional<Script> ScriptOf(const DrawnKernel& kernel, Rules rules) {
  Script script{.rules = rules};
  Common common;
  for (int strand = 0; strand < kernel.strands(); ++strand)
    script.strands.push_back(StrandReader(kernel, strand, script, common).Read());
  if (script.accesses.size() > kMostAccesses || script.signals.size() > kMostSignals ||
      script.notes > kMostNotes)
    return std::nullopt;
  for (size_t access = 0; access < script.accesses.size(); ++access) {
    script.on_cell[script.accesses[access].cell].set(access);
    script.writes[access] = script.accesses[access].writes;
  }
  return script;
}

}  // namespace atomcheck::drawn
