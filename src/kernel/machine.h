// The state of a running kernel.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "src/ir/program.h"
#include "src/kernel/findings.h"
#include "src/kernel/flow.h"
#include "src/kernel/memory.h"
#include "src/sync/mbarrier.h"

namespace atomcheck {

// Where lanes that have parted are to go on together. They wait there only while others can move.
struct Meeting {
  Pc pc = 0;
  LaneMask lanes = 0;
  bool operator==(const Meeting&) const = default;
};

// Lanes that run together.
struct Path {
  LaneMask lanes = 0;
  Pc pc = 0;
  std::vector<Pc> calls;
  std::vector<Meeting> meetings;
};

// A try_wait that was not in a loop of its own. It is answered with false.
struct Peek {
  uint32_t id = 0;
  Pc pc = 0;
  LaneMask lanes = 0;
  const Mbarrier* barrier = nullptr;
  int64_t parity = 0;
  bool acquires = true;
  Clock known;
  bool was_true = false;  // In this run.
};

// Lanes that have taken one way at a branch that could have gone the other.
struct Detour {
  struct Outcome {
    LaneValues values;
    std::array<Tag, kLanes> tags;
  };
  LaneMask lanes = 0;
  const BranchRegion* region = nullptr;
  std::optional<Peek> peek;
  // For each of the region's writes. After a peek it is what the other way gives, and else the tags
  // to give.
  std::vector<Outcome> outcomes;
};

// A thread's queues in the copy engine and the tensor core: slots of Track::kStreams.
enum class ThreadStream : uint8_t { kBulkReads, kBulkWrites, kMapReads, kTensorPipe };
inline constexpr uint32_t kThreadStreams = 4;

// How far a polling thread has read in a flag's writes.
struct PollCursor {
  Pc pc = kNoPc;
  uint64_t flag = 0;  // Its number.
  size_t writes = 0;
  Time time = 0;
  std::optional<uint64_t> value;  // The last that it read, if the flag is not orderly.
};

struct IssuedWgmma {
  Time time = 0;
  uint64_t operands_hash = 0;
};

inline constexpr int kNamedBarriers = 16;

// All of a warp that starts anew with each block.
struct WarpState {
  WarpOrder order;
  LaneMask live = 0;
  std::deque<Path> paths;
  std::vector<Detour> detours;
  std::deque<Peek> peeks;
  int64_t idle_turns = 0;  // Of loops, since it last did more than compute.

  std::array<LaneMask, kNamedBarriers> at_barrier{};  // Those that wait for the rest of the warp.
  LaneMask at_warp_barrier = 0, past_arrival = 0, released = 0;
  std::array<LaneMask, kLanes> warp_barrier_masks{};
  std::array<const Operation*, kLanes> barrier_operations{};
  LaneMask at_cluster_arrive = 0, at_cluster_wait = 0;
  LaneMask in_cluster_barrier = 0, through_cluster_barrier = 0;
  int64_t register_quota = 0;
  Clock executed_at_exit;  // A barrier that does without the warp comes after this.
  Instant exit;            // Of its last lanes, which stands for its arrival there.

  GroupQueue copy_groups, bulk_groups, wgmma_groups;
  std::array<uint32_t, kLanes> first_stream{};  // 0 until the lane needs any.
  // Its wgmmas from number `first_wgmma` on, and how many it has waited for.
  std::deque<IssuedWgmma> wgmmas;
  Time first_wgmma = 0, awaited_wgmmas = 0;
  Time wgmmas_issued_at = 0, wgmmas_done_at = 0, wgmma_fence_at = 0, wgmma_wait_at = 0;
  bool lacks_tensor_fence = false;
  bool has_fenced_inits = false, has_late_init = false;

  LaneMask busy = 0;  // They have done more than compute since they last polled.
  LaneMask waits_for_flag = 0;
  std::array<PollCursor, kLanes> cursors{};
};

struct Warp : WarpState {
  Warp(const Code& code, uint16_t number) : number(number), registers(code) {}

  uint16_t number;  // In its cluster.
  RegisterFile registers;
  std::vector<uint8_t> local_bytes;
  std::vector<Tag> local_tags;
};

struct NamedBarrier {
  int64_t expected_threads = 0;  // 0 for all that are alive.
  bool is_voting = false;
  std::vector<Instant> arrivals, last_arrivals;
  std::vector<Instant> lone_arrivals;  // With a count of one warp, since the last with a larger.
  std::vector<std::pair<Warp*, LaneMask>> waiters;
  Clock gathered;
  int64_t votes = 0, voters = 0;
  Lineage lineage;
};

struct TensorColumnsHeld {
  int64_t first = 0, count = 0;
  Instant allocation;
};

// The writes to a tensor map in global memory that an acquiring fence has seen.
struct AcquiredMap {
  uint32_t slot = 0;
  Time version = 0;
  std::vector<Instant> writes;
};

struct Cta {
  int64_t rank = 0, number = 0;
  std::span<Warp> warps;
  std::array<NamedBarrier, kNamedBarriers> barriers;
  std::map<uint64_t, Mbarrier> mbarriers;
  std::map<uint64_t, AcquiredMap> acquired_maps;
  int64_t spare_registers = 0;
  std::vector<TensorColumnsHeld> columns;
  int64_t most_columns = 0;                 // That it may still ask for.
  std::vector<TensorColumnsHeld> requests;  // Each warp's last of each size.
  int64_t pair_calls = 0;                   // To allocate or free, with its peer.
  bool awaits_peer = false;
  // What must be over when its last thread leaves, and what those that have left knew.
  std::vector<ChunkFootprint> visits;
  Clock at_exit;
  Pc last_exit = kNoPc;
  bool has_exited = false;
};

// A location that strong operations use.
struct Flag {
  struct Write {
    Instant instant;
    uint64_t value = 0;
    Tag tag;
    std::optional<uint64_t> addend;
    std::array<Clock, 3> released;  // To each scope.
  };
  uint64_t number = 0;  // A location gets a new one after a plain write.
  uint64_t first_value = 0;
  Tag first_tag;
  uint64_t size_bytes = 0;
  // All its writes are listed, and its values come in this order under every schedule. If not, only
  // the last is.
  bool is_orderly = true;
  std::vector<Write> writes;
  std::vector<Instant> polls;  // Each thread's last, and the one that ended its loop before.
};

// All of a cluster that starts anew.
struct ClusterState {
  uint32_t number = 0;
  uint32_t next_slot = 0;
  Clock barrier_gathered, barrier_ended;
  std::map<uint64_t, Flag> flags;  // In shared memory.
  uint64_t steps = 0;              // It grows whenever something happens.
  int64_t scheduled_reads = 0;
};

struct Cluster : ClusterState {
  Cluster(const Code& code, int64_t cta_count, int64_t warps_per_cta);

  std::vector<Warp> warps;
  std::vector<Cta> ctas;
  BlockMemory shared, tensor;
};

// Lanes, by load and warp. idle_reads.h says what they are.
using IdleReads = std::map<std::pair<Pc, uint16_t>, LaneMask>;

// What earlier attempts at a run have shown.
struct Lessons {
  std::set<uint64_t> read_and_written;  // Buffers, by address.
  std::set<Pc> scheduled;               // Their results depend on the schedule.
  bool schedule_steers = false;
  IdleReads idle_reads;
  bool uses_every_read = false;
};
// The run must start over, now that it has a lesson more.
struct Restart {};

struct Tables;

struct Run {
  Run(const KernelLaunch& launch, const RunOptions& options, const Code& code, Flow& flow,
      Tables& tables, Lessons& lessons);

  Dim3 PlaceOf(uint32_t cluster, int64_t rank) const;
  // "threads 32-63 of block (1,0)".
  std::string Who(const Instant& instant) const;
  // As it now stands.
  FinalMemory Memory();
  void NoteMapFence(SyncScope scope) { narrowest_map_fence = std::min(narrowest_map_fence, scope); }

  const KernelLaunch& launch;
  const RunOptions& options;
  const Code& code;
  Flow& flow;
  Tables& tables;
  Lessons& lessons;
  const Target target;
  const int64_t warps_per_cta;
  const bool tells_landings, tells_steps;
  GlobalMemory global;
  RaceDetector detector;
  OriginTracker tracker;
  Findings findings;
  std::map<uint64_t, Flag> flags;  // In global memory.
  // Polls that may have missed a write, by cluster and thread. One is cleared if its loop turns
  // again.
  std::multimap<std::pair<uint32_t, uint32_t>, Instant> hasty_polls;
  IdleReads suspected_reads;
  std::vector<bool> is_checked;  // By operation.
  uint32_t peeks = 0;
  uint64_t flags_made = 0;
  SyncScope narrowest_map_fence = SyncScope::kGpu;
  uint64_t clock = 0;
  bool has_reused_mbarrier = false, has_mbarrier = false, has_approximated = false;
};

// Some lanes at one operation.
struct Turn {
  Run& run;
  Cluster& cluster;
  Cta& cta;
  Warp& warp;
  const Operation& operation;
  Pc pc;
  LaneMask lanes;
  size_t told_clashes = 0;
  SharedSpans shared_read, shared_written;  // Only if the run tells its steps.
  // Another strong write is not ordered with it, and with some such write it does not commute.
  bool meets_strong_write = false, is_contended = false;

  Instant Now(LaneMask some, Track track = Track::kThreads) const {
    return warp.order.Now(track, some, pc);
  }
  std::string Who(LaneMask some) const { return run.Who(Now(some)); }
  Executed executed() const {
    return {operation.text, cta.number, warp.number % run.warps_per_cta, lanes};
  }
  // True once for each operation, for checks that do not depend on who runs it.
  bool IsFirstRun();

  // A value that decides an address, a branch or the like. It must be known, and the same under
  // every schedule.
  uint64_t Steering(Reg reg, int lane, const char* use) {
    if (!warp.registers.IsPlain(reg, OneLane(lane)))
      CheckSteering(warp.registers.LineageOf(reg, lane), lane, use);
    return warp.registers.Value(reg, lane);
  }
  void CheckSteering(const Lineage& lineage, int lane, const char* use);
  // One that all the lanes must agree on.
  uint64_t Uniform(Reg reg, const char* use);
  // "`thread 3 of block 0` `what`", which the manual leaves undefined.
  [[noreturn]] void Misuse(LaneMask some, const std::string& what, Pc other = kNoPc) const;
  void Judge(const Part& part, LaneMask some) const {
    run.findings.Judge(part, pc, [&] { return Who(some); });
  }
  uint32_t StreamOf(int lane, ThreadStream stream);
  // Marks this operation's result as one that the schedule decides.
  void LearnScheduled(Pc place) const;
};

// "shared byte 2048, which nothing has written".
std::string DescribeUnwritten(Run& run, Tag tag);

}  // namespace atomcheck
