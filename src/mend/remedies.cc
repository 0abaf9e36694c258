#include "src/mend/remedies.h"

#include <algorithm>
#include <ranges>

namespace atomcheck {
namespace {

using Kind = CodeEdit::Kind;

constexpr size_t kMostWeighedFindings = 64;
constexpr size_t kMostGaps = 5;
constexpr size_t kMostNeighbours = 2;
constexpr size_t kMostSignals = 3;

bool StartsWith(const PtxInstruction* instruction, std::string_view mnemonic) {
  return instruction->mnemonic.starts_with(mnemonic);
}

bool IsBlockBarrier(const PtxInstruction* instruction) {
  const std::string plain = ReplaceAll(instruction->mnemonic, ".cta", "");
  return plain.starts_with("bar.sync") || plain.starts_with("barrier.sync");
}

// Whether it passes on to other threads what its own has seen.
bool Releases(const PtxInstruction* instruction) {
  return (StartsWith(instruction, "bar") && !StartsWith(instruction, "barrier.cluster.wait")) ||
         StartsWith(instruction, "mbarrier.arrive");
}

bool Signals(const PtxInstruction* instruction) {
  return instruction->mnemonic.contains("mbarrier.arrive") ||
         instruction->mnemonic.contains("mbarrier::");
}

template <typename Predicate>
PtxInstructions FirstFew(const PtxInstructions& instructions, size_t most, Predicate is_wanted) {
  PtxInstructions found;
  for (const PtxInstruction* instruction : instructions) {
    if (found.size() < most && is_wanted(instruction)) found.push_back(instruction);
  }
  return found;
}

bool HasOnlyNumbers(const PtxInstruction* instruction) {
  return !instruction->operands.empty() &&
         std::ranges::all_of(instruction->operands, [](const PtxOperand& operand) {
           return operand.kind == PtxOperand::Kind::kInteger;
         });
}

std::string NumbersText(const PtxInstruction* instruction) {
  return Join(instruction->operands | std::views::transform(&PtxOperand::bits), ", ");
}

// A place between two instructions.
struct PtxGap {
  Kind side = Kind::kInsertBefore;
  const PtxInstruction* anchor = nullptr;
  int64_t weight = 0;  // Of the findings whose accesses it parts.
  int rank = 0;        // Among gaps of one weight, the least is tried first.
};

class Remedies {
 public:
  Remedies(const std::vector<KernelFinding>& findings, const PtxModule& module, FlowGraph& flow,
           MbarrierRings& rings)
      : findings_(findings),
        module_(module),
        flow_(flow),
        rings_(rings),
        missing_(findings[0].missing),
        later_(findings[0].place),
        earlier_(findings[0].other ? findings[0].other : later_) {}

  std::vector<PtxEdits> All() {
    FindGaps();
    switch (missing_) {
      case MissingOrder::kNothingKnown:
        break;
      case MissingOrder::kWarpBarrier:
        AtGaps({Ordering::kWarpBarrier});
        BlockBarriers();
        break;
      case MissingOrder::kBlockBarrier:
        BlockBarriers();
        break;
      case MissingOrder::kClusterBarrier:
        ClusterBarriers();
        break;
      case MissingOrder::kProxyFence:
        ProxyFences();
        break;
      case MissingOrder::kMapFence:
        MapFences();
        break;
      case MissingOrder::kWgmmaFence:
        AtGaps({Ordering::kWgmmaFence});
        break;
      case MissingOrder::kCopyWait:
        GroupWaits(Ordering::kCopyCommit, Ordering::kCopyWait);
        break;
      case MissingOrder::kBulkReadWait:
        GroupWaits(Ordering::kBulkCommit, Ordering::kBulkReadWait);
        break;
      case MissingOrder::kBulkWait:
        GroupWaits(Ordering::kBulkCommit, Ordering::kBulkWait);
        break;
      case MissingOrder::kWgmmaWait:
        GroupWaits(Ordering::kWgmmaCommit, Ordering::kWgmmaWait);
        break;
      case MissingOrder::kTensorLoadWait:
        BeforeOthersLearn({Ordering::kTensorLoadWait});
        break;
      case MissingOrder::kTensorStoreWait:
        BeforeOthersLearn({Ordering::kTensorStoreWait});
        break;
      case MissingOrder::kMbarrierWait:
      case MissingOrder::kTensorCommitWait:
        break;
    }
    MbarrierWaits();
    return std::move(remedies_);
  }

 private:
  // With no barrier, the access that ran later may be the one that was meant to come first.
  bool IsOrderOpen() const { return missing_ <= MissingOrder::kClusterBarrier; }

  void Weigh(const PtxInstruction* first, const PtxInstruction* second,
             std::map<const PtxInstruction*, int64_t>& weights) {
    const PtxInstructions path = flow_.Path(first, second);
    if (path.empty() && IsOrderOpen() && !flow_.Path(second, first).empty()) return;
    const bool is_ordered = IsOrderOpen() && std::ranges::any_of(path, IsBlockBarrier);
    for (const PtxInstruction* step : path) weights[step] += is_ordered ? 1 : kMostWeighedFindings;
    const auto add = [&](Kind side, const PtxInstruction* anchor, int rank) {
      const auto is_same = [&](const PtxGap& gap) {
        return gap.side == side && gap.anchor == anchor;
      };
      if (std::ranges::none_of(gaps_, is_same)) gaps_.push_back({side, anchor, 0, rank});
    };
    add(Kind::kInsertBefore, second, 0);
    add(Kind::kInsertAfter, first, 1);
    // An access may stand in a branch that only some threads take.
    for (const PtxInstruction* step : path) {
      if (flow_.IsJoin(step) || (step->guard && StartsWith(step, "bra")))
        add(Kind::kInsertBefore, step, 2);
    }
  }

  void FindGaps() {
    std::map<const PtxInstruction*, int64_t> weights;  // Of the gap before each.
    for (const KernelFinding& finding : findings_ | std::views::take(kMostWeighedFindings)) {
      if (finding.missing != missing_) continue;
      const PtxInstruction* other = finding.other ? finding.other : finding.place;
      Weigh(other, finding.place, weights);
      if (IsOrderOpen()) Weigh(finding.place, other, weights);
    }
    for (PtxGap& gap : gaps_)
      gap.weight = weights[gap.anchor + (gap.side == Kind::kInsertAfter ? 1 : 0)];
    std::ranges::stable_sort(gaps_, {},
                             [](const PtxGap& gap) { return std::pair(-gap.weight, gap.rank); });
    // However little they weigh, the first finding's own places stay.
    size_t kept = 0;
    std::erase_if(gaps_, [&](const PtxGap& gap) {
      const bool is_own = gap.anchor == (gap.side == Kind::kInsertBefore ? later_ : earlier_);
      return kept++ >= kMostGaps && !is_own;
    });
  }

  void Offer(const PtxEdits& edits) {
    if (!std::ranges::contains(remedies_, edits)) remedies_.push_back(edits);
  }

  void Insert(Kind side, const PtxInstruction* anchor, const std::vector<Ordering>& orderings) {
    PtxEdits edits;
    for (const Ordering ordering : orderings) edits.push_back({side, anchor, ordering});
    Offer(edits);
  }

  void AtGaps(const std::vector<Ordering>& orderings) {
    for (const PtxGap& gap : gaps_) Insert(gap.side, gap.anchor, orderings);
  }

  // What the earlier access's thread does must precede the barrier that tells the others.
  void AtReleases(const std::vector<Ordering>& orderings, size_t most) {
    for (const PtxInstructions& near : {flow_.Before(later_), flow_.After(earlier_)}) {
      for (const PtxInstruction* release : FirstFew(near, most, Releases))
        Insert(Kind::kInsertBefore, release, orderings);
    }
  }

  void BeforeOthersLearn(const std::vector<Ordering>& orderings) {
    // Registers are their own thread's, so with no barrier on the way none is needed.
    const PtxInstructions path = flow_.Path(earlier_, later_);
    if (path.empty() || std::ranges::any_of(path, Releases)) AtReleases(orderings, 1);
    Insert(gaps_[0].side, gaps_[0].anchor, orderings);
    AtReleases(orderings, kMostNeighbours);
    AtGaps(orderings);
  }

  // The ids and counts of the barriers nearby, and then the whole block's.
  std::vector<std::string> BarriersNear(const PtxInstruction* anchor) {
    std::vector<std::string> barriers;
    const auto add = [&](const std::string& operands) {
      if (!std::ranges::contains(barriers, operands)) barriers.push_back(operands);
    };
    for (const PtxInstructions& near : {flow_.Before(anchor), flow_.After(anchor)}) {
      for (const PtxInstruction* barrier : FirstFew(near, 1, IsBlockBarrier)) {
        if (HasOnlyNumbers(barrier)) add(NumbersText(barrier));
      }
    }
    add("0");
    return barriers;
  }

  void BlockBarriers() {
    for (size_t choice = 0; choice <= kMostNeighbours; ++choice) {
      for (const PtxGap& gap : gaps_) {
        const std::vector<std::string> barriers = BarriersNear(gap.anchor);
        if (choice < barriers.size())
          Offer({{gap.side, gap.anchor, Ordering::kBlockBarrier, barriers[choice]}});
      }
    }
  }

  void ClusterBarriers() {
    const auto is_relaxed = [](const PtxInstruction* instruction) {
      return StartsWith(instruction, "barrier.cluster.arrive.relaxed");
    };
    for (const PtxInstruction* arrival : FirstFew(flow_.Before(later_), 1, is_relaxed))
      Offer({{Kind::kReplace, arrival, Ordering::kClusterRelease}});
    AtGaps({Ordering::kClusterBarrier});
  }

  void ProxyFences() {
    if (!earlier_->mnemonic.contains(".global")) BeforeOthersLearn({Ordering::kSharedProxyFence});
    BeforeOthersLearn({Ordering::kProxyFence});
  }

  // "[%rd1+16]", without a tensor copy's coordinates.
  std::string AddressText(const PtxInstruction* instruction, const PtxOperand& address) const {
    const PtxOperand& base = address.parts.at(0);
    const bool is_register = base.kind == PtxOperand::Kind::kRegister;
    if (!is_register && base.kind != PtxOperand::Kind::kVariable) return "[0]";
    const auto offset_bytes = static_cast<int64_t>(address.bits + base.bits);
    return Cat('[',
               is_register ? flow_.FunctionOf(instruction).registers[base.index].name
                           : module_.variables[base.index].name,
               offset_bytes == 0 ? "" : Cat('+', offset_bytes), ']');
  }

  void MapFences() {
    const auto map = std::ranges::find_if(later_->operands, [](const PtxOperand& operand) {
      return operand.kind == PtxOperand::Kind::kAddress && operand.parts.size() > 1;
    });
    if (map == later_->operands.end()) return;
    const PtxEdit acquire{Kind::kInsertBefore, later_, Ordering::kMapAcquire,
                          AddressText(later_, *map)};
    const PtxEdit release{Kind::kInsertAfter, earlier_, Ordering::kMapRelease};
    for (const PtxEdits& edits : {PtxEdits{acquire}, PtxEdits{release}, PtxEdits{release, acquire}})
      Offer(edits);
  }

  void GroupWaits(Ordering commit, Ordering wait) {
    const std::string_view family = MnemonicOf(wait).substr(0, MnemonicOf(wait).find(".read"));
    const auto is_wait = [&](const PtxInstruction* instruction) {
      return StartsWith(instruction, family) && HasOnlyNumbers(instruction);
    };
    PtxInstructions waits = FirstFew(flow_.Before(later_), kMostNeighbours, is_wait);
    waits.append_range(FirstFew(flow_.After(earlier_), kMostNeighbours, is_wait));
    for (const PtxInstruction* old : waits) {
      const bool only_reads = old->mnemonic.contains(".read");
      const bool is_strictest =
          old->operands[0].bits == 0 && (!only_reads || wait == Ordering::kBulkReadWait);
      const Ordering stricter =
          wait == Ordering::kBulkReadWait && !only_reads ? Ordering::kBulkWait : wait;
      if (!is_strictest) Offer({{Kind::kReplace, old, stricter}});
    }
    const auto is_commit = [&](const PtxInstruction* instruction) {
      return StartsWith(instruction, MnemonicOf(commit));
    };
    const PtxInstructions path = flow_.Path(earlier_, later_);
    if (std::ranges::any_of(path.empty() ? flow_.After(earlier_) : path, is_commit))
      BeforeOthersLearn({wait});
    for (const PtxInstruction* old : FirstFew(flow_.After(earlier_), 1, is_wait))
      Insert(Kind::kInsertBefore, old, {commit});
    BeforeOthersLearn({commit, wait});
  }

  // What `access`, or the first arrival after it, tells its waiters through.
  std::vector<MbarrierRing> RingsAfter(const PtxInstruction* access) {
    PtxInstructions signals = {access};
    if (!Signals(access)) signals = FirstFew(flow_.After(access), kMostSignals, Signals);
    std::vector<MbarrierRing> found;
    for (const PtxInstruction* signal : signals) {
      const std::optional<MbarrierRing> ring = rings_.SignalledBy(signal);
      if (!ring || std::ranges::contains(found, *ring)) continue;
      found.push_back(*ring);
      // A run that hangs may not have come to every stage.
      for (const MbarrierRing& other : rings_.OfArrivals()) {
        const MbarrierRing whole{ring->variable, ring->first_byte, other.pitch_bytes, other.stages};
        if (other.stages > ring->stages && !std::ranges::contains(found, whole))
          found.push_back(whole);
      }
    }
    return found;
  }

  // A copy's bytes are announced before it is issued, and that too must come after the wait.
  const PtxInstruction* StartOf(const PtxInstruction* access) {
    const auto announces = [](const PtxInstruction* instruction) {
      return instruction->mnemonic.contains("expect_tx");
    };
    if (!access->mnemonic.contains("complete_tx")) return access;
    const PtxInstructions before = FirstFew(flow_.Before(access), 1, announces);
    return before.empty() ? access : before[0];
  }

  // Outside a loop the wait is for any one turn. Within one, a consumer waits for the turn that it
  // is about to read, and a producer for that of the lap before, which is turn `stages` as parities
  // go.
  void WaitsOnRing(const PtxInstruction* anchor, const MbarrierRing& ring) {
    if (flow_.Path(anchor, anchor).empty()) {
      for (int64_t turn = 0; turn < 2 * ring.stages; ++turn) {
        Offer({{Kind::kInsertBefore, anchor, Ordering::kMbarrierWait,
                ring.AddressText(turn % ring.stages), turn / ring.stages}});
      }
      return;
    }
    const std::string counter = Cat("turn_", anchor->location.line, '_', ring.first_byte);
    const PtxInstruction* const start = flow_.FunctionOf(anchor).instructions.data();
    for (const int64_t first_turn : {int64_t{0}, ring.stages}) {
      Offer({{Kind::kInsertBefore, start, Ordering::kTurnCounter, counter, first_turn},
             {Kind::kInsertBefore, anchor, Ordering::kPipelineWait, counter, first_turn, ring}});
    }
  }

  // Nobody can wait on an mbarrier once it is invalidated.
  const PtxInstruction* LastChanceToWait(const PtxInstruction* signaller,
                                         const PtxInstruction* waiter) {
    const auto invalidates = [](const PtxInstruction* instruction) {
      return StartsWith(instruction, "mbarrier.inval");
    };
    const PtxInstructions first = FirstFew(flow_.Path(signaller, waiter), 1, invalidates);
    return first.empty() ? waiter : first[0];
  }

  // Either access may be the one that was meant to wait.
  void MbarrierWaits() {
    // A producer that runs into its own last lap has not waited for a consumer, whichever that is.
    if (Signals(earlier_) && Signals(later_)) {
      for (const MbarrierRing& ring : rings_.OfArrivals()) WaitsOnRing(StartOf(later_), ring);
    }
    const std::array sides = {std::pair(earlier_, later_), std::pair(later_, earlier_)};
    for (const auto& [signaller, waiter] : sides) {
      for (const MbarrierRing& ring : RingsAfter(signaller)) {
        const PtxInstruction* const last_chance = LastChanceToWait(signaller, waiter);
        WaitsOnRing(StartOf(last_chance), ring);
        // Where other threads wait too, a barrier must tell this one that they have.
        for (const PtxInstruction* barrier : FirstFew(flow_.Before(last_chance), 1, IsBlockBarrier))
          WaitsOnRing(barrier, ring);
      }
    }
  }

  const std::vector<KernelFinding>& findings_;
  const PtxModule& module_;
  FlowGraph& flow_;
  MbarrierRings& rings_;
  MissingOrder missing_;
  const PtxInstruction *later_, *earlier_;
  std::vector<PtxGap> gaps_;
  std::vector<PtxEdits> remedies_;
};

}  // namespace

std::vector<PtxEdits> RemediesFor(const std::vector<KernelFinding>& findings,
                                  const PtxModule& module, FlowGraph& flow, MbarrierRings& rings) {
  return Remedies(findings, module, flow, rings).All();
}

}  // namespace atomcheck
