#include "src/rehearsal/repetition.h"

#include <numeric>
#include <unordered_map>

#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

// Enough for a period of a dozen steps, after as many that differ.
constexpr size_t kMostMoments = 40;

void AddControl(const Warp& warp, std::vector<int64_t>& control) {
  for (const Path& path : warp.paths)
    control.insert(control.end(), {path.lanes, path.pc, std::ssize(path.meetings)});
  control.append_range(warp.at_barrier);
  control.insert(control.end(), {warp.live, warp.at_warp_barrier, warp.past_arrival, warp.released,
                                 warp.at_cluster_arrive, warp.at_cluster_wait,
                                 warp.in_cluster_barrier, warp.through_cluster_barrier,
                                 warp.register_quota, warp.wgmmas_done_at < warp.wgmmas_issued_at});
}

void AddControl(const Cta& cta, std::vector<int64_t>& control) {
  for (const NamedBarrier& barrier : cta.barriers) {
    control.push_back(barrier.expected_threads);
    for (const Instant& arrival : barrier.arrivals) control.push_back(arrival.warp);
  }
  for (const auto& [address, barrier] : cta.mbarriers) {
    control.insert(control.end(),
                   {static_cast<int64_t>(address), barrier.phase() % 2, barrier.expected_arrivals(),
                    barrier.pending_arrivals(), barrier.expected_bytes(), barrier.landed_bytes()});
  }
  for (const TensorColumnsHeld& held : cta.columns)
    control.insert(control.end(), {held.first, held.count});
  control.insert(control.end(), {cta.spare_registers, cta.most_columns, cta.awaits_peer});
}

}  // namespace

const Growth::OfLoop* Repetition::GrowthOf(const LoopFrame& frame) const {
  const auto found = frame.passage->induction ? growth_.loops.find(&*frame.passage->induction)
                                              : growth_.loops.end();
  return found == growth_.loops.end() ? nullptr : &found->second;
}

void Repetition::OnLeaving(const LoopFrame& frame) {
  released_.erase(frame.entry);
  if (GrowthOf(frame) && proved_.erase(frame.entry) == 0) unproved_ = &*frame.passage->induction;
}

// The moments are counted back from the last steady turn, since a loop's first turns often differ.
bool Repetition::Holds(const LoopFrame& frame, size_t depth) {
  const Growth::OfLoop* const growth = GrowthOf(frame);
  if (!growth || unproved_ || proved_.contains(frame.entry)) return false;
  const auto [low, high] = growth->steady;
  const Int apart = growth_.least_period * growth->turns;
  const bool is_moment =
      low <= frame.turn && frame.turn <= high && (high - frame.turn) % apart == 0;
  if (!is_moment || high - low < 2 * apart) return false;
  if (const auto last = released_.find(frame.entry);
      last != released_.end() && last->second == frame.turn)
    return false;
  held_[frame.entry] = frame.turn;
  held_depth_ = std::max(held_depth_, depth);
  return true;
}

Repetition::Moment Repetition::Capture(const Run& run, Cluster& cluster,
                                       const Whereabouts& threads) const {
  Moment moment{threads.all()};
  const auto add = [&](const uint8_t* bytes, const Tag* tags, size_t count) {
    moment.bytes.insert(moment.bytes.end(), bytes, bytes + count);
    moment.tags.insert(moment.tags.end(), tags, tags + count);
  };
  for (Warp& warp : cluster.warps) {
    AddControl(warp, moment.control);
    add(warp.local_bytes.data(), warp.local_tags.data(), warp.local_bytes.size());
    // The other registers are the outline's business, and so is one that no way on will read.
    for (const Reg reg : outline_.opaque_registers) {
      const auto reads_it = [&](const Path& path) { return threads.loops().IsLive(reg, path.pc); };
      if (std::ranges::any_of(warp.paths, reads_it))
        add(warp.registers.BytesOf(reg, 0), warp.registers.TagsOf(reg),
            size_t{kLanes} * warp.registers.info(reg).pitch_bytes);
    }
  }
  for (const Cta& cta : cluster.ctas) {
    AddControl(cta, moment.control);
    const int64_t first = cta.rank * kCtaPitchBytes;
    add(cluster.shared.bytes() + first, cluster.shared.tags() + first, run.code.end_shared_byte);
    for (const TensorColumnsHeld& held : cta.columns) {
      for (int64_t lane = 0; lane < kTmemLanes; ++lane) {
        const int64_t at = first + (lane * kTmemLaneBits + held.first * kTmemCellBits) / kByteBits;
        add(cluster.tensor.bytes() + at, cluster.tensor.tags() + at,
            held.count * kTmemCellBits / kByteBits);
      }
    }
  }
  return moment;
}

std::optional<std::vector<uint64_t>> Repetition::Advanced(
    const std::array<const Moment*, 3>& moments, int64_t steps) const {
  std::vector<uint64_t> advanced;
  for (size_t thread = 0; thread < moments[0]->frames.size(); ++thread) {
    const auto& [first, second, third] = std::tie(
        moments[0]->frames[thread], moments[1]->frames[thread], moments[2]->frames[thread]);
    if (first.size() != second.size() || first.size() != third.size()) return std::nullopt;
    bool is_within_advanced = false;
    for (size_t depth = 0; depth < first.size(); ++depth) {
      const LoopFrame &a = first[depth], &b = second[depth], &c = third[depth];
      const bool is_same_place = a.passage == b.passage && a.passage == c.passage &&
                                 a.is_past_header == b.is_past_header &&
                                 a.is_past_header == c.is_past_header;
      if (!is_same_place || (!is_within_advanced && a.entry != c.entry)) return std::nullopt;
      if (a.turn == b.turn && a.turn == c.turn) continue;
      const Growth::OfLoop* const growth = GrowthOf(a);
      if (!growth || is_within_advanced || proved_.contains(a.entry) ||
          b.turn - a.turn != steps * growth->turns || c.turn - b.turn != b.turn - a.turn ||
          a.turn < growth->steady.low || c.turn > growth->steady.high)
        return std::nullopt;
      advanced.push_back(a.entry);
      is_within_advanced = true;
    }
  }
  return advanced;
}

namespace {

template <typename Moment>
bool DataMoveEvenly(const std::array<const Moment*, 3>& moments, OriginTracker& tracker) {
  const auto& [a, b, c] = std::tie(*moments[0], *moments[1], *moments[2]);
  if (a.tags.size() != b.tags.size() || a.tags.size() != c.tags.size()) return false;
  // Results that are known to be equal must stay so, since equal writes may race.
  std::unordered_map<uint64_t, uint64_t> successors;
  for (size_t i = 0; i < a.tags.size(); ++i) {
    if (a.tags[i] == b.tags[i] && a.tags[i] == c.tags[i]) {
      if (a.tags[i].is_plain() && (a.bytes[i] != b.bytes[i] || a.bytes[i] != c.bytes[i]))
        return false;
    } else if (!tracker.AreEvenlySpaced(a.tags[i], b.tags[i], c.tags[i])) {
      return false;
    }
    if (b.tags[i].kind() != Tag::Kind::kDerived) continue;
    // Data that the kernel has made from numbers alone may steer it.
    if (!b.tags[i].is_unknown() && b.bytes[i] != c.bytes[i]) return false;
    if (successors.try_emplace(b.tags[i].bits(), c.tags[i].bits()).first->second !=
        c.tags[i].bits())
      return false;
  }
  return true;
}

}  // namespace

void Repetition::TakeMoment(Run& run, Cluster& cluster, const Whereabouts& threads) {
  for (const auto& [entry, turn] : std::exchange(held_, {})) released_[entry] = turn;
  held_depth_ = 0;
  if (moments_.size() == kMostMoments) moments_.pop_front();
  const Moment& last = moments_.emplace_back(Capture(run, cluster, threads));
  for (int64_t apart = 1; 2 * apart < std::ssize(moments_); ++apart) {
    const std::array<const Moment*, 3> moments = {&moments_.end()[-1 - 2 * apart],
                                                  &moments_.end()[-1 - apart], &last};
    if (moments[0]->control != last.control || moments[1]->control != last.control) continue;
    const int64_t steps = apart * growth_.least_period;
    const std::optional<std::vector<uint64_t>> advanced = Advanced(moments, steps);
    if (!advanced || !DataMoveEvenly(moments, run.tracker)) continue;
    proved_.insert(advanced->begin(), advanced->end());
    period_ = std::lcm(period_, steps);
    ++proofs_;
    return moments_.clear();
  }
}

}  // namespace atomcheck
