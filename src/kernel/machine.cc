#include "src/kernel/machine.h"

#include "src/ir/tensor_memory.h"
#include "src/kernel/accesses.h"

namespace atomcheck {
namespace {

Dim3 PlaceIn(const Dim3& extents, int64_t number) {
  return {number % extents[0], number / extents[0] % extents[1], number / extents[0] / extents[1]};
}

// "thread 5", "threads 0-31", "threads 0, 4 and 6 more".
std::string ThreadsText(int64_t first_thread, LaneMask lanes) {
  const int count = std::popcount(lanes);
  const int64_t first = first_thread + FirstLane(lanes);
  if (count == 1) return Cat("thread ", first);
  if (std::countr_one(lanes >> FirstLane(lanes)) == count)
    return Cat("threads ", first, '-', first + count - 1);
  return Cat("threads ", first, count == 2 ? " and " : ", ",
             first_thread + FirstLane(lanes & (lanes - 1)),
             count == 2 ? "" : Cat(" and ", count - 2, " more"));
}

}  // namespace

Cluster::Cluster(const Code& code, int64_t cta_count, int64_t warps_per_cta)
    : ctas(cta_count),
      shared(cta_count, code.end_shared_byte),
      tensor(cta_count, code.uses_tensor_memory ? kTmemImageBytes : 0) {
  warps.reserve(cta_count * warps_per_cta);
  for (int64_t number = 0; number < cta_count * warps_per_cta; ++number)
    warps.emplace_back(code, number);
}

Run::Run(const KernelLaunch& launch, const RunOptions& options, const Code& code, Flow& flow,
         Tables& tables, Lessons& lessons)
    : launch(launch),
      options(options),
      code(code),
      flow(flow),
      tables(tables),
      lessons(lessons),
      target{launch.architecture, VolumeOf(launch.cluster)},
      warps_per_cta(CeilDiv<int64_t>(VolumeOf(launch.block), kLanes)),
      tells_landings(options.observer && options.observer->WantsLandings()),
      tells_steps(options.observer && options.observer->WantsSteps()),
      global(launch.buffers, code.variables),
      detector(warps_per_cta, code.reads_flags),
      tracker(launch.buffers, launch.statements, options.computes),
      findings(code),
      is_checked(code.operations.size()) {
  for (const auto& allocation : global.allocations()) {
    const uint64_t address = allocation->buffer.address;
    allocation->tracks_reads = lessons.read_and_written.contains(address);
    if (launch.written_bytes.contains(address))
      allocation->written = launch.written_bytes.at(address);
  }
}

FinalMemory Run::Memory() {
  return {[this](uint64_t address, std::span<uint8_t> bytes, std::span<Tag> tags) {
            global.Read(address, bytes, tags);
          },
          [this](uint64_t address) { return findings.TextAt(global.WriterAt(address)); }};
}

Dim3 Run::PlaceOf(uint32_t cluster, int64_t rank) const {
  Dim3 clusters;
  for (size_t axis = 0; axis < clusters.size(); ++axis)
    clusters[axis] = launch.grid[axis] / launch.cluster[axis];
  Dim3 place =
      launch.chosen_clusters.empty() ? PlaceIn(clusters, cluster) : launch.chosen_clusters[cluster];
  const Dim3 within = PlaceIn(launch.cluster, rank);
  for (size_t axis = 0; axis < place.size(); ++axis)
    place[axis] = place[axis] * launch.cluster[axis] + within[axis];
  return place;
}

std::string Run::Who(const Instant& instant) const {
  const std::string threads = ThreadsText(instant.warp % warps_per_cta * kLanes, instant.lanes);
  if (VolumeOf(launch.grid) == 1) return threads;
  const Dim3 place = PlaceOf(instant.cluster, instant.warp / warps_per_cta);
  const size_t rank = launch.grid[2] > 1 ? 3 : launch.grid[1] > 1 ? 2 : 1;
  const std::string coordinates = Join(std::span(place).first(rank), ",");
  return Cat(threads, " of block ", rank == 1 ? coordinates : Cat('(', coordinates, ')'));
}

std::string DescribeUnwritten(Run& run, Tag tag) {
  const auto [kind, number] = Birthplace::Of(tag);
  switch (kind) {
    case Birthplace::Kind::kRegister: {
      const PtxRegister* const declared = run.code.registers[number].declared;
      return Cat(declared ? declared->name : "the carry flag", ", which nothing has written");
    }
    case Birthplace::Kind::kShared:
      return Cat(DescribePlace(run,
                               {Window::kShared, number % kCtaPitchBytes,
                                static_cast<int64_t>(number / kCtaPitchBytes)},
                               1),
                 ", which nothing had written");
    case Birthplace::Kind::kTensorMemory:
      return Cat("tensor memory's ",
                 TmemPlaceText(number * kByteBits / kTmemLaneBits * kTmemLanePitchBits +
                               number * kByteBits % kTmemLaneBits),
                 ", which nothing had written");
    case Birthplace::Kind::kLocal:
      return "local memory that nothing had written";
    case Birthplace::Kind::kBuffer: {
      const Allocation& allocation = *run.global.Nearest(number);
      return Cat(
          allocation.elements.NameOf(static_cast<int64_t>(number - allocation.buffer.address)),
          ", which nothing had written");
    }
    case Birthplace::Kind::kOperation:
      break;
  }
  return Cat("what line ", run.findings.LineOf(static_cast<Pc>(number)), " leaves undefined");
}

bool Turn::IsFirstRun() {
  if (run.is_checked[pc]) return false;
  run.is_checked[pc] = true;
  return true;
}

void Turn::LearnScheduled(Pc place) const {
  if (run.lessons.scheduled.insert(place).second) throw Restart{};
}

void Turn::CheckSteering(const Lineage& lineage, int lane, const char* use) {
  const Tag tag = lineage.greatest;
  if (tag.kind() == Tag::Kind::kUnwritten) {
    run.findings.Fault(
        Rule::kUninitializedRead, Consequence::kWrongResult, pc,
        Cat("for ", Who(OneLane(lane)), ", ", use, " depends on ", DescribeUnwritten(run, tag)));
  }
  if (lineage.is_unknown && !run.options.computes) {
    const Allocation* const source =
        tag.kind() == Tag::Kind::kOrigin ? run.global.Nearest(tag.payload()) : nullptr;
    run.findings.GiveUp(pc,
                        Cat(use, " depends on ",
                            source ? Cat("the data of ", source->buffer.name) : "a tensor's data",
                            ", so it holds only for data that you give with --load"));
  }
  if (tag.kind() == Tag::Kind::kPeek) {
    for (const Peek& peek : warp.peeks) {
      if (peek.id == tag.payload() >> kRegisterBits) LearnScheduled(peek.pc);
    }
  }
  if (tag.kind() < Tag::Kind::kPeek) return;
  // From now on what was read is acquired too, so that this run is one that a GPU could make.
  if (run.code.reads_flags && !std::exchange(run.lessons.schedule_steers, true)) throw Restart{};
  const int line =
      tag.kind() == Tag::Kind::kScheduled ? run.findings.LineOf(static_cast<Pc>(tag.payload())) : 0;
  run.findings.Doubt(
      pc, Cat(use, " depends on a value that the schedule decides",
              line == 0 ? "" : Cat(", at line ", line), ", so only one schedule has been checked"));
}

uint64_t Turn::Uniform(Reg reg, const char* use) {
  const uint64_t value = Steering(reg, FirstLane(lanes), use);
  for (const int lane : LanesOf(lanes)) {
    if (Steering(reg, lane, use) != value)
      Misuse(OneLane(FirstLane(lanes)) | OneLane(lane),
             Cat("must agree on ", use, ", but give ", value, " and ",
                 warp.registers.Value(reg, lane)));
  }
  return value;
}

void Turn::Misuse(LaneMask some, const std::string& what, Pc other) const {
  run.findings.Fault(Rule::kInvalidUse, Consequence::kIllegalInstruction, pc,
                     Cat(Who(some), ' ', what), other);
}

uint32_t Turn::StreamOf(int lane, ThreadStream stream) {
  uint32_t& first = warp.first_stream[lane];
  if (first == 0) first = std::exchange(cluster.next_slot, cluster.next_slot + kThreadStreams);
  return first + static_cast<uint32_t>(stream);
}

}  // namespace atomcheck
