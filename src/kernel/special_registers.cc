// What %tid and its like hold.
#include <algorithm>

#include "src/kernel/code.h"

namespace atomcheck {
namespace {

struct NamedSpecial {
  std::string_view name;
  SpecialRegister special;
};

// NOLINTBEGIN(readability-named-parameter)
constexpr SpecialValue kZero = [](const WarpPosition&, int, int) { return int64_t{0}; };
using Here = const WarpPosition&;
constexpr std::array kSpecials = std::to_array<NamedSpecial>({
    {"%tid", {[](Here at, int lane, int axis) {
       int64_t rest = at.first_thread + lane;
       for (int inner = 0; inner < axis; ++inner) rest /= at.launch->block[inner];
       return rest % at.launch->block[axis];
     }}},
    {"%ntid", {[](Here at, int, int axis) { return at.launch->block[axis]; }}},
    {"%ctaid",
     {.value = [](Here at, int, int axis) { return at.block[axis]; },
      .of_grid = GridNumber::kBlock}},
    {"%nctaid",
     {.value = [](Here at, int, int axis) { return at.launch->grid[axis]; },
      .of_grid = GridNumber::kBlocks}},
    {"%clusterid",
     {.value = [](Here at, int, int axis) { return at.block[axis] / at.launch->cluster[axis]; },
      .of_grid = GridNumber::kCluster}},
    {"%nclusterid",
     {.value = [](Here at, int,
                  int axis) { return at.launch->grid[axis] / at.launch->cluster[axis]; },
      .of_grid = GridNumber::kClusters}},
    {"%cluster_ctaid",
     {[](Here at, int, int axis) { return at.block[axis] % at.launch->cluster[axis]; }}},
    {"%cluster_nctaid", {[](Here at, int, int axis) { return at.launch->cluster[axis]; }}},
    {"%cluster_ctarank", {[](Here at, int, int) { return at.rank; }}},
    {"%cluster_nctarank", {[](Here at, int, int) { return VolumeOf(at.launch->cluster); }}},
    {"%is_explicit_cluster",
     {[](Here at, int, int) { return int64_t{VolumeOf(at.launch->cluster) > 1}; }}},
    {"%laneid", {[](Here, int lane, int) { return int64_t{lane}; }}},
    {"%lanemask_eq", {[](Here, int lane, int) { return int64_t{OneLane(lane)}; }}},
    {"%lanemask_lt", {[](Here, int lane, int) { return int64_t{OneLane(lane) - 1}; }}},
    {"%lanemask_le", {[](Here, int lane, int) { return int64_t{2 * OneLane(lane) - 1}; }}},
    {"%lanemask_ge", {[](Here, int lane, int) { return int64_t{~(OneLane(lane) - 1)}; }}},
    {"%lanemask_gt", {[](Here, int lane, int) { return int64_t{~(2 * OneLane(lane) - 1)}; }}},
    {"%dynamic_smem_size", {[](Here at, int, int) { return at.launch->dynamic_shared_bytes; }}},
    {"%total_smem_size", {[](Here at, int, int) { return at.shared_bytes; }}},
    // Where and when a warp runs is for the GPU to choose.
    {"%warpid",
     {.value = [](Here at, int, int) { return at.first_thread / kLanes; }, .is_scheduled = true}},
    {"%nwarpid", {.value = [](Here, int, int) { return int64_t{64}; }, .is_scheduled = true}},
    {"%smid", {.value = kZero, .is_scheduled = true}},
    {"%nsmid", {.value = [](Here, int, int) { return int64_t{1}; }, .is_scheduled = true}},
    {"%gridid", {.value = kZero, .is_scheduled = true}},
    {"%clock", {kZero, 0, true, true}},
    {"%clock_hi", {kZero, 0, true, true}},
    {"%clock64", {kZero, 0, true, true}},
    {"%globaltimer", {kZero, 0, true, true}},
    {"%globaltimer_lo", {kZero, 0, true, true}},
    {"%globaltimer_hi", {kZero, 0, true, true}},
});
// NOLINTEND(readability-named-parameter)

}  // namespace

std::optional<SpecialRegister> FindSpecialRegister(std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, '.');
  const auto* const found = std::ranges::find(kSpecials, parts.at(0), &NamedSpecial::name);
  const size_t axis = parts.size() > 1 ? std::string_view("xyz").find(parts[1]) : 0;
  if (found == kSpecials.end() || axis == std::string_view::npos) return std::nullopt;
  SpecialRegister special = found->special;
  special.axis = static_cast<int>(axis);
  return special;
}

}  // namespace atomcheck
