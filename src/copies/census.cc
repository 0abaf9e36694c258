#include "src/copies/census.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <tuple>
#include <utility>

namespace atomcheck {
namespace {

constexpr size_t kMostPatterns = 2048;
constexpr size_t kMostDescriptors = 16;
constexpr int64_t kMostEncodedRuns = 64;
constexpr uint64_t kLineBytes = kLineBits / kByteBits;

bool HasLane(uint32_t lanes, size_t lane) { return (lanes >> lane & 1) != 0; }

// Those whose address on this side is used. A masked cp.async writes zeros and reads nothing.
uint32_t LanesThatReach(const LaneCopyEvent& event, Side side, uint32_t lanes) {
  const Instruction& entry = *event.entry;
  if (const int64_t used = entry.operand(side).lanes; used < entry.lanes) lanes &= (1U << used) - 1;
  for (size_t i = 0; i < event.parameters.size() && side == Side::kSrc; ++i) {
    const std::optional<int64_t>& masked = entry.parameters[i].masked;
    for (size_t lane = 0; lane < kWarpLanes && masked; ++lane) {
      if (std::cmp_equal(event.parameters[i][lane], *masked)) lanes &= ~(1U << lane);
    }
  }
  return lanes;
}

// Each line of global memory that is read gets the number of the first lane that reads it.
std::array<int8_t, kWarpLanes> SourceLines(const LaneCopyEvent& event, uint32_t lanes,
                                           int64_t line_bytes) {
  const uint32_t readers = LanesThatReach(event, Side::kSrc, lanes);
  std::array<int8_t, kWarpLanes> numbers{};
  ByLane lines{};
  for (size_t lane = 0; lane < kWarpLanes; ++lane) {
    if (!HasLane(readers, lane)) {
      numbers[lane] = numbers[lane - (lane > 0 ? 1 : 0)];  // It splits no phase.
      continue;
    }
    lines[lane] = event.from_addresses[lane] / line_bytes;
    numbers[lane] = static_cast<int8_t>(std::ranges::find(lines, lines[lane]) - lines.begin());
  }
  return numbers;
}

int64_t BytesWritten(const LaneCopyEvent& event, uint32_t lanes) {
  const Instruction& entry = *event.entry;
  const bool is_sized_by_operand = entry.route.reads.Is(0) && !event.parameters.empty();  // st.bulk
  if (is_sized_by_operand) {
    int64_t bytes = 0;
    for (size_t lane = 0; lane < kWarpLanes; ++lane)
      bytes += HasLane(lanes, lane) ? static_cast<int64_t>(event.parameters[0][lane]) : 0;
    return bytes;
  }
  const int64_t writers =
      entry.to.is_uniform ? 1 : std::popcount(LanesThatReach(event, Side::kDst, lanes));
  return writers * entry.to.bits / kByteBits;
}

// The worst run is the one that wastes most, and among equals the dearest.
void AddCost(std::optional<CopyCost>& sum, const CopyCost& more) {
  const auto rank = [](const CopyCost& cost) {
    return std::pair(cost.worst - cost.ideal_of_worst, cost.worst);
  };
  CopyCost& all = sum ? *sum : sum.emplace();
  all.total += more.total;
  all.ideal_total += more.ideal_total;
  if (rank(more) <= rank(all)) return;
  all.worst = more.worst;
  all.ideal_of_worst = more.ideal_of_worst;
}

void AddCost(std::optional<CopyCost>& sum, int64_t cost, int64_t ideal) {
  AddCost(sum, {cost, ideal, cost, ideal});
}

int64_t SurplusOf(const BankUse& use) { return use.wavefronts - use.ideal_wavefronts; }

void KeepIfTelling(LaneRuns& sample, const Executed& executed, const LaneCopyEvent& event,
                   const BankUse* banks) {
  const int64_t surplus = banks ? SurplusOf(*banks) : 0;
  const std::optional<BankUse>& worst = sample.worst_conflict;
  const bool is_in_earlier_warp =
      worst && executed.block == sample.block && executed.warp < worst->warp;
  const int64_t worst_surplus = worst ? SurplusOf(*worst) : 0;
  if (surplus > worst_surplus || (surplus == worst_surplus && is_in_earlier_warp)) {
    sample.worst_conflict = *banks;
    sample.worst_conflict->warp = executed.warp;
    if (std::exchange(sample.block, executed.block) != executed.block) sample.runs.clear();
  }
  if (executed.block != sample.block) return;
  auto run = std::ranges::lower_bound(sample.runs, executed.warp, {}, &WarpRun::warp);
  if (run == sample.runs.end() || run->warp != executed.warp) {
    run = sample.runs.emplace(run);
  } else if (surplus <= run->surplus_wavefronts) {
    return;
  }
  *run = {executed.warp,
          executed.lanes,
          event.from_addresses,
          event.to_addresses,
          {event.parameters.begin(), event.parameters.end()},
          surplus};
}

void KeepIfNew(DescriptorReads& reads, uint64_t bits) {
  if (reads.descriptors.size() < kMostDescriptors &&
      !std::ranges::contains(reads.descriptors, bits))
    reads.descriptors.push_back(bits);
}

// What tells apart the copies of one instruction, in an order that does not depend on the run.
int RankOf(const SeenCopy& copy) {
  if (const auto* reads = std::get_if<DescriptorReads>(&copy.sample))
    return static_cast<int>(reads->first.operand);
  const auto* lanes = std::get_if<LaneRuns>(&copy.sample);
  return lanes ? static_cast<int>(std::min(lanes->entry->from.space, lanes->entry->to.space)) : 0;
}

bool AreOneCopy(const SeenCopy& a, const SeenCopy& b) {
  if (a.sample.index() != b.sample.index()) return false;
  const auto* lanes = std::get_if<LaneRuns>(&a.sample);
  return lanes ? lanes->entry == std::get<LaneRuns>(b.sample).entry : RankOf(a) == RankOf(b);
}

void AppendRuns(SeenCopy& copy, const SeenCopy& later) {
  if (auto* lanes = std::get_if<LaneRuns>(&copy.sample)) {
    const auto surplus = [](const LaneRuns& runs) {
      return runs.worst_conflict ? SurplusOf(*runs.worst_conflict) : 0;
    };
    const auto& theirs = std::get<LaneRuns>(later.sample);
    if (surplus(theirs) > surplus(*lanes)) *lanes = theirs;
  }
  if (auto* reads = std::get_if<DescriptorReads>(&copy.sample);
      reads && copy.count < kMostEncodedRuns) {
    for (const uint64_t bits : std::get<DescriptorReads>(later.sample).descriptors)
      KeepIfNew(*reads, bits);
  }
  copy.count += later.count;
  copy.moved_bytes += later.moved_bytes;
  if (later.wavefronts) AddCost(copy.wavefronts, *later.wavefronts);
  if (later.sectors) AddCost(copy.sectors, *later.sectors);
}

}  // namespace

const WarpRun& LaneRuns::WorstRun() const {
  return *std::ranges::max_element(runs, {}, &WarpRun::surplus_wavefronts);
}

size_t CopyCensus::PatternHash::operator()(const Pattern& pattern) const {
  uint64_t hash = 0;
  for (const int64_t bytes : pattern.bytes)
    hash = std::rotl(hash, 5) + static_cast<uint64_t>(bytes);
  return hash;
}

template <typename Sample, typename Matches, typename Make>
SeenCopy& CopyCensus::Find(const Executed& executed, Matches matches, Make make) {
  std::vector<SeenCopy>& copies = seen_[executed.instruction];
  const auto found = std::ranges::find_if(copies, [&](const SeenCopy& copy) {
    const auto* sample = std::get_if<Sample>(&copy.sample);
    return sample && matches(*sample);
  });
  SeenCopy& copy =
      found != copies.end() ? *found : copies.emplace_back(executed.instruction, make());
  ++copy.count;
  return copy;
}

CopyCensus::Counter& CopyCensus::CounterFor(const Instruction& entry, Side side) {
  const auto [counter, is_new] = counters_.try_emplace({&entry, side});
  if (!is_new || entry.operand(side).space != Space::kShared) return counter->second;
  if (const std::optional<Phases> phases = entry.PhasesOn(architecture_)) {
    counter->second.banks.emplace(*phases, entry.operand(side), side);
    counter->second.source_line_bytes = phases->source_line_bytes;
  }
  return counter->second;
}

const Traffic& CopyCensus::TrafficOf(const LaneCopyEvent& event, Side side, uint32_t lanes) {
  const Operand& operand = event.entry->operand(side);
  Counter& counter = CounterFor(*event.entry, side);
  const ByLane& addresses = OnSide(side, event.from_addresses, event.to_addresses);
  const uint64_t line = addresses[std::countr_zero(lanes)] / kLineBytes * kLineBytes;
  Pattern pattern;
  for (size_t lane = 0; lane < kWarpLanes; ++lane)
    pattern.bytes[lane] =
        HasLane(lanes, lane) ? static_cast<int64_t>(addresses[lane] - line) : kInactiveLane;
  if (counter.source_line_bytes != 0)
    pattern.source_lines = SourceLines(event, lanes, counter.source_line_bytes);
  if (const auto found = counter.known.find(pattern); found != counter.known.end())
    return found->second;

  WarpAccess access{.source_lines = {pattern.source_lines.begin(), pattern.source_lines.end()}};
  for (const int64_t bytes : pattern.bytes)
    access.addresses.push_back(bytes == kInactiveLane ? bytes : bytes * kByteBits);
  Traffic traffic;
  if (operand.space == Space::kGlobal)
    traffic.sectors = CountSectors(access.addresses, operand.bits);
  if (counter.banks) traffic.banks = counter.banks->Count(access);
  if (counter.known.size() == kMostPatterns) counter.known.clear();
  return counter.known[pattern] = std::move(traffic);
}

void CopyCensus::OnLaneCopy(const Executed& executed, const LaneCopyEvent& event) {
  if (executed.lanes == 0) return;
  SeenCopy& copy = Find<LaneRuns>(
      executed, [&](const LaneRuns& runs) { return runs.entry == event.entry; },
      [&] { return LaneRuns{event.entry, executed.block}; });
  copy.moved_bytes += BytesWritten(event, executed.lanes);
  const BankUse* banks = nullptr;
  for (const Side side : kSides) {
    const Operand& operand = event.entry->operand(side);
    if (operand.space != Space::kGlobal && operand.space != Space::kShared) continue;
    const uint32_t lanes = LanesThatReach(event, side, executed.lanes);
    if (lanes == 0) continue;
    const Traffic& traffic = TrafficOf(event, side, lanes);
    if (traffic.sectors)
      AddCost(copy.sectors, traffic.sectors->sectors, traffic.sectors->ideal_sectors);
    if (!traffic.banks) continue;
    banks = &*traffic.banks;
    AddCost(copy.wavefronts, banks->wavefronts, banks->ideal_wavefronts);
  }
  KeepIfTelling(std::get<LaneRuns>(copy.sample), executed, event, banks);
}

void CopyCensus::OnTensorCopy(const Executed& executed, const TensorIssue& issue,
                              int64_t moved_bytes) {
  Find<TensorIssue>(
      executed, [](const TensorIssue&) { return true; }, [&] { return issue; })
      .moved_bytes += moved_bytes;
}

void CopyCensus::OnBulkCopy(const Executed& executed, const BulkIssue& issue) {
  Find<BulkIssue>(
      executed, [](const BulkIssue&) { return true; }, [&] { return issue; })
      .moved_bytes += issue.size_bytes;
}

void CopyCensus::OnDescriptorRead(const Executed& executed, const OperandIssue& issue) {
  SeenCopy& copy = Find<DescriptorReads>(
      executed, [&](const DescriptorReads& reads) { return reads.first.operand == issue.operand; },
      [&] { return DescriptorReads{issue}; });
  const auto [rows, columns] = issue.instruction.ExtentOf(issue.operand, issue.space);
  copy.moved_bytes +=
      rows * columns * issue.instruction.ElementBits(issue.operand, issue.space) / kByteBits;
  // Encoding is slow, and the first few runs see every stage of a pipeline.
  if (copy.count > kMostEncodedRuns) return;
  const auto bits = static_cast<uint64_t>(
      issue.descriptor.Encoded(issue.instruction.kind->family).constant().value());
  KeepIfNew(std::get<DescriptorReads>(copy.sample), bits);
}

void CopyCensus::Append(const KernelObserver& later) {
  for (const auto& [instruction, theirs] : dynamic_cast<const CopyCensus&>(later).seen_) {
    std::vector<SeenCopy>& mine = seen_[instruction];
    for (const SeenCopy& copy : theirs) {
      const auto same = std::ranges::find_if(mine, std::bind_front(AreOneCopy, std::cref(copy)));
      same == mine.end() ? mine.push_back(copy) : AppendRuns(*same, copy);
    }
  }
}

std::vector<const SeenCopy*> CopyCensus::Copies() const {
  std::vector<const SeenCopy*> copies;
  for (const auto& [instruction, of_one] : seen_) {
    for (const SeenCopy& copy : of_one) copies.push_back(&copy);
  }
  std::ranges::sort(copies, {}, [](const SeenCopy* copy) {
    const Location& at = copy->instruction->location;
    return std::tuple(at.line, at.column, RankOf(*copy));
  });
  return copies;
}

}  // namespace atomcheck
