#include "tests/kernel/campaign/memory.h"

#include <limits>
#include <stdexcept>

#include "tests/kernel/campaign/fault.h"

namespace atomcheck::drawn {
namespace {

AccessSet Conflicting(const Script& script, int access) {
  const CellAccess& made = script.accesses[access];
  AccessSet others = script.on_cell[made.cell];
  others.reset(access);
  return made.writes ? others : others & script.writes;
}

bool AreMutuallyStrong(const CellAccess& a, const CellAccess& b) {
  return a.scope && b.scope &&
         (a.block == b.block || (a.scope == Scope::kGrid && b.scope == Scope::kGrid));
}

// Working kernels have no fence after a read, nor between cp.async and an MMA.
bool NeedsProxyFence(const CellAccess& earlier, const CellAccess& later) {
  if (!earlier.writes || earlier.cell >= kFirstTensorCell) return false;
  if (earlier.engine == Engine::kCopy) return later.engine == Engine::kBulk;
  const bool is_generic =
      earlier.engine == Engine::kThread || earlier.engine == Engine::kAsyncStore;
  return is_generic && (later.engine == Engine::kBulk || later.engine == Engine::kMma);
}

bool MayGoUnfenced(const Script& script, const CellAccess& later, const View& view) {
  return script.rules == Rules::kWithLiberties && later.writes &&
         (script.on_cell[later.cell] & ~script.writes & view.seen).any();
}

void Begin(const Script& script, int access, const AccessSet& excused, const View& view,
           Contents& contents) {
  const CellAccess& later = script.accesses[access];
  const AccessSet conflicting =
      Conflicting(script, access) & contents.begun & ~(excused & ~view.seen);
  contents.begun.set(access);
  if (conflicting.none()) return;
  for (size_t other = 0; other < script.accesses.size(); ++other) {
    if (!conflicting[other]) continue;
    const CellAccess& earlier = script.accesses[other];
    if (!view.seen[other] && !AreMutuallyStrong(earlier, later)) throw Fault{Harm::kRace};
    if (NeedsProxyFence(earlier, later) && !view.fenced[other] && !contents.outdated[other] &&
        !MayGoUnfenced(script, later, view))
      throw Fault{Harm::kNoProxyFence};
  }
}

}  // namespace

size_t Views::Hasher::operator()(const View& view) const {
  return std::hash<AccessSet>()(view.seen) * 31 + std::hash<AccessSet>()(view.fenced);
}

ViewId Views::Id(const View& view) {
  if (views_.size() >= std::numeric_limits<ViewId>::max()) throw std::length_error("views");
  const auto [entry, is_new] = ids_.try_emplace(view, views_.size());
  if (is_new) views_.push_back(view);
  return entry->second;
}

void Views::Add(ViewId& id, const View& more) {
  const View& old = views_[id];
  const View joined{old.seen | more.seen, old.fenced | more.fenced};
  if (joined != old) id = Id(joined);
}

Contents InitialContents(const DrawnKernel& kernel) {
  Contents contents;
  for (int16_t cell = kFirstGlobalCell; cell < kFirstTensorCell; ++cell) {
    const bool has_many = kernel.LanesOf(cell) > 1;
    contents.cells[cell] = {has_many ? Value::Kind::kLaneSlices : Value::Kind::kOneSlice, cell};
  }
  return contents;
}

Value Read(const Script& script, int access, const View& view, Contents& contents) {
  Begin(script, access, {}, view, contents);
  return contents.cells[script.accesses[access].cell];
}

void Write(const Script& script, int access, Value value, const View& view, Contents& contents) {
  const int cell = script.accesses[access].cell;
  const AccessSet writes = script.on_cell[cell] & script.writes & contents.begun;
  const bool is_same =
      value == contents.cells[cell] && value.kind != Value::Kind::kComputed &&
      (value.kind != Value::Kind::kUnwritten || script.rules == Rules::kWithLiberties);
  Begin(script, access, is_same ? writes & ~contents.outdated : AccessSet(), view, contents);
  if (IsGlobalCell(cell) && value.kind == Value::Kind::kUnwritten)
    throw Fault{Harm::kUnwrittenStored};
  if (!is_same) contents.outdated |= writes;
  contents.cells[cell] = value;
}

View Predecessors(const Script& script, int access, const View& view) {
  const AccessSet conflicting = Conflicting(script, access);
  return {view.seen & conflicting, view.fenced & conflicting};
}

}  // namespace atomcheck::drawn
