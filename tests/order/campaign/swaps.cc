#include "tests/order/campaign/swaps.h"

#include <algorithm>
#include <ranges>

#include "tests/order/campaign/cluster.h"

namespace atomcheck::campaign {
namespace {

bool Conflict(const Touch& a, const Touch& b, const Cell& cell) {
  if (a.effect == Effect::kRead && b.effect == Effect::kRead) return false;
  if (a.effect == Effect::kReduce && b.effect == Effect::kReduce) return a.reduction != b.reduction;
  if (a.step != b.step) return true;
  // A step's reads come first in the list. It may put each piece back where it was.
  return a.effect == Effect::kWrite || b.source != cell;
}

bool WriteTheSameValue(const Touch& a, const Touch& b) {
  return a.effect == Effect::kWrite && b.effect == Effect::kWrite && a.value == b.value;
}

class Grid {
 public:
  Grid(const Document& document, const Program& program) : document_(document), program_(program) {}

  Cluster& Block(int64_t block, int64_t agent_lanes) {
    return clusters_.try_emplace({block, agent_lanes}, document_, program_, block, agent_lanes)
        .first->second;
  }

  // Blocks share no counter, and the pieces of one step move in any order.
  bool CanSwap(const Touch& earlier, const Touch& later, int64_t agent_lanes) {
    if (earlier.block != later.block || earlier.step == later.step) return true;
    Cluster& cluster = Block(earlier.block, agent_lanes);
    return cluster.schedules().CanOvertake(cluster.EventOf(later.step, later.part),
                                           cluster.EventOf(earlier.step, earlier.part));
  }

 private:
  const Document& document_;
  const Program& program_;
  std::map<std::pair<int64_t, int64_t>, Cluster> clusters_;
};

void FindRaces(const Touches& touches, Grid& grid, Observed& observed) {
  for (const auto& [cell, list] : touches) {
    if (cell.space == Space::kRegisters) continue;  // Each has one thread, and a scoreboard.
    for (auto later = list.begin(); later != list.end(); ++later) {
      for (auto earlier = list.begin(); earlier != later; ++earlier) {
        if (!Conflict(*earlier, *later, cell)) continue;
        Fault fault{Harm::kRace, later->step, WriteTheSameValue(*earlier, *later)};
        if (grid.CanSwap(*earlier, *later, kWarpLanes)) {
          observed.faults.insert(fault);
          continue;
        }
        fault.harm = Harm::kLaneRace;
        if (!observed.faults.contains(fault) && grid.CanSwap(*earlier, *later, 1))
          observed.faults.insert(fault);
      }
    }
  }
}

// The first block's use of one tensor in shared memory.
struct Tenant {
  std::map<std::pair<size_t, int64_t>, Touch> touches;  // One for each step and part.
  std::set<size_t> kept_steps;                          // In which it holds what will be read.
};

std::map<const Tensor*, Tenant> TenantsOf(const Program& program, const Touches& touches) {
  std::map<const Tensor*, Tenant> tenants;
  for (const auto& [cell, list] : touches) {
    if (cell.space != Space::kShared || cell.block != 0 || CtaAt(cell.image_bit) != 0) continue;
    size_t written_step = 0;
    for (const Touch& touch : list) {
      const Side side = touch.effect == Effect::kRead ? Side::kSrc : Side::kDst;
      const Tensor* const tensor = program.FindTensor(program.steps[touch.step].tensor(side));
      if (side == Side::kDst) written_step = touch.step;
      if (!tensor) continue;
      Tenant& tenant = tenants[tensor];
      tenant.touches.try_emplace({touch.step, touch.part}, touch);
      for (size_t step = written_step; step <= touch.step; ++step) tenant.kept_steps.insert(step);
    }
  }
  return tenants;
}

int64_t SpanBytes(const Tensor& tensor) {
  return ConcreteValue(tensor.EndBit() - tensor.FirstBit(), "a layout") / kByteBits;
}

// A write may take the room of a tensor that is done with in every schedule.
void FindCrowding(const Program& program, const Touches& touches, Grid& grid, Observed& observed) {
  int64_t all_bytes = 0;
  for (const Tensor& tensor : program.tensors)
    all_bytes += tensor.space == Space::kShared ? SpanBytes(tensor) : 0;
  if (all_bytes <= program.architecture->shared_bytes) return;
  const std::map<const Tensor*, Tenant> tenants = TenantsOf(program, touches);
  const auto is_in_use = [&](const Tenant& tenant, const Touch& now) {
    return tenant.kept_steps.contains(now.step) ||
           (now.effect != Effect::kRead &&
            std::ranges::any_of(tenant.touches | std::views::values, [&](const Touch& touch) {
              return touch.step < now.step && grid.CanSwap(touch, now, 1);
            }));
  };
  for (const Tenant& user : tenants | std::views::values) {
    for (const Touch& now : user.touches | std::views::values) {
      int64_t bytes = 0;
      for (const auto& [tensor, tenant] : tenants)
        bytes += is_in_use(tenant, now) ? SpanBytes(*tensor) : 0;
      if (bytes > program.architecture->shared_bytes)
        observed.faults.insert({Harm::kNoRoom, now.step});
    }
  }
}

}  // namespace

void TrySchedules(const Document& document, const Program& program, const Touches& touches,
                  Observed& observed) {
  Grid grid(document, program);
  if (const std::optional<size_t> wait = grid.Block(0, kWarpLanes).miscounted_wait()) {
    observed.faults.insert({Harm::kMiscount, *wait});
    return;
  }
  FindRaces(touches, grid, observed);
  FindCrowding(program, touches, grid, observed);
}

}  // namespace atomcheck::campaign
