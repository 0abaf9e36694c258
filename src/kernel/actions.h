// What each action does. It gives the lanes that are through; the others wait, and try again later.
#pragma once

#include "src/kernel/accesses.h"
#include "src/kernel/route_tables.h"

namespace atomcheck {

// compute.cc
LaneMask Execute(const action::Compute& compute, Turn& turn);
LaneMask Execute(const action::Repack& repack, Turn& turn);
LaneMask Execute(const action::CastAddress& cast, Turn& turn);
LaneMask Execute(const action::Vote& vote, Turn& turn);
// `data-race`, if a wgmma that may still be running has the register.
void CheckNotHeld(Turn& turn, Reg reg, Effect effect);
// Before the next wgmma, they need a wgmma.fence as writes do.
void NoteReadsOfAccumulators(const Turn& turn);
// The lanes that give the same mask as the first of `lanes`.
LaneMask FirstMaskGroup(Turn& turn, LaneMask lanes);

// detours.cc. A branch on what is not known may be taken either way, if the ways only compute.
// This gives the lanes for which `reg` has been dealt with so.
LaneMask StartDetours(Turn& turn, Reg reg);
void EndDetours(Turn& turn);
Tag PeekTag(uint32_t id, uint32_t value_if_true);

// lane_copies.cc and shuffles.cc
LaneMask Execute(const action::LaneCopy& copy, Turn& turn);
LaneMask Execute(const action::Shuffle& shuffle, Turn& turn);
int SourceLane(RouteTables& routes, const action::Shuffle& shuffle, int lane, uint64_t b,
               uint64_t c);
// That the target has it, and that its route is known.
void CheckEntry(Turn& turn, const Instruction& entry);
void TellRegisterLandings(Turn& turn, std::span<const Reg> registers, LaneMask lanes,
                          size_t count_bytes);

// flags.cc
LaneMask Execute(const action::Atomic& atomic, Turn& turn);
// For `data`, which memory has just given. False if the lane polls, and must wait for another
// write.
bool ObserveFlag(Turn& turn, int lane, const Pointer& pointer, uint64_t count,
                 const MemoryOrder& order, const Data& data);
void StoreFlag(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
               const MemoryOrder& order, const Data& data);
void NoteUnorderedStrong(Turn& turn, const Clash& clash);
void DoubtPoll(Run& run, Pc poll);

// barriers.cc
LaneMask Execute(const action::WarpBarrier& barrier, Turn& turn);
LaneMask Execute(const action::BlockBarrier& barrier, Turn& turn);
LaneMask Execute(const action::ClusterArrive& arrive, Turn& turn);
LaneMask Execute(const action::ClusterWait& wait, Turn& turn);
LaneMask Execute(const action::SetRegisters& set, Turn& turn);
LaneMask Execute(const action::Fence& fence, Turn& turn);
LaneMask Execute(const action::Groups& groups, Turn& turn);

// mbarriers.cc
LaneMask Execute(const action::MbarrierInit& init, Turn& turn);
LaneMask Execute(const action::MbarrierSignal& signal, Turn& turn);
LaneMask Execute(const action::SignalCopies& signal, Turn& turn);
LaneMask Execute(const action::MbarrierWait& wait, Turn& turn);
LaneMask Execute(const action::TensorCommit& commit, Turn& turn);
LaneMask Execute(const action::TryCancel& cancel, Turn& turn);
LaneMask Execute(const action::QueryCancel& query, Turn& turn);
Mbarrier& MbarrierAt(Turn& turn, const Pointer& pointer, int lane);
// For one that is used no more.
void CheckLastPhase(Run& run, const Mbarrier& barrier);
// An asynchronous operation of this lane brings bytes to it. `done` is from Mbarrier::Completion.
void LandBytes(Turn& turn, const Pointer& pointer, int lane, const Instant& done, int64_t bytes,
               const Clock& released = {});

// engine_copies.cc and tensor_maps.cc
LaneMask Execute(const action::EngineCopy& copy, Turn& turn);
LaneMask Execute(const action::ReplaceInMap& replace, Turn& turn);
LaneMask Execute(const action::PublishMap& publish, Turn& turn);
LaneMask Execute(const action::AcquireMap& acquire, Turn& turn);
// The bytes of a map after a tensormap.replace.
std::string WithReplacedField(std::string_view map, const action::ReplaceInMap& replace,
                              uint64_t value);
// Reads it as the copy engine does, and holds it to the driver's rules.
const TensorMap& FetchTensorMap(Turn& turn, const Address& address, int lane,
                                Completion completion);

// products.cc and tensor_core.cc
LaneMask Execute(const action::WarpMma& mma, Turn& turn);
LaneMask Execute(const action::WarpgroupMma& mma, Turn& turn);
LaneMask Execute(const action::TensorMma& mma, Turn& turn);
LaneMask Execute(const action::TensorColumns& columns, Turn& turn);
// The liberty of ordering tcgen05 operations with no tcgen05.fence.
void NoteTensorOperation(Turn& turn);

// printing.cc
LaneMask Execute(const action::Print& print, Turn& turn);
LaneMask Execute(const action::Trap& trap, Turn& turn);

// deadlock.cc
[[noreturn]] void ReportDeadlock(Run& run, std::span<const std::unique_ptr<Cluster>> clusters);

// warps.cc. It runs the warp until it waits or has had its share of time.
void RunWarp(Run& run, Cluster& cluster, Warp& warp);
// Lets lanes go on that only wait to be together again. False if there are none.
bool GiveUpMeetings(Cluster& cluster);

}  // namespace atomcheck
