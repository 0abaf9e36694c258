#include "tests/kernel/campaign/print.h"

#include <algorithm>
#include <array>
#include <utility>

#include "src/base/text.h"

namespace atomcheck::drawn {
namespace {

using Lines = std::vector<std::string>;

// The N of a wgmma whose B is one tile. Its A is the same tile, with each eight rows alike.
int MmaColumns(const DrawnKernel& kernel) { return kernel.style.slice_bytes == 16 ? 16 : 8; }

std::string Registers(std::string_view name, int count) {
  Lines registers;
  for (int i = 0; i < count; ++i) registers.push_back(Cat(name, i));
  return count == 1 ? registers[0] : Cat('{', Join(registers, ", "), '}');
}

bool EverSplitsABarrier(const DrawnKernel& kernel) {
  return std::ranges::any_of(kernel.steps, [](const Step& step) {
    const bool is_barrier = step.op == Op::kBarrierSync || step.op == Op::kBarrierArrive;
    return is_barrier && step.who != WholeWarps(step.who);
  });
}

// The instructions of one step. `%slice` is the address of a lane's slice in its block's first
// tile,
// `%slice_in1` the same in block 1, and so on.
class StepText {
 public:
  StepText(const DrawnKernel& kernel, size_t place)
      : kernel_(kernel), place_(place), step_(kernel.steps[place]) {}

  // A wait's test, which sets `%done`. It is empty for any other step.
  Lines Test() const {
    const std::string poll =
        Cat("ld", Order("acquire"), ScopeName(), ".global.u32 %seen, ", Flag());
    switch (step_.op) {
      case Op::kWait:
        return {Cat(TryWait(".parity"), " %done, ", Mbarrier(), ", ", step_.count)};
      case Op::kTokenWait:
        return {Cat(TryWait(""), " %done, ", Mbarrier(), ", %token")};
      case Op::kPollAtLeast:
        return {poll, Cat("setp.ge.u32 %done, %seen, ", step_.count)};
      case Op::kPollEqual:
        return {poll, Cat("setp.eq.u32 %done, %seen, ", step_.count)};
      default:
        return {};
    }
  }

  Lines Instructions() const {
    const int count = step_.count;
    switch (step_.op) {
      case Op::kLoad:
        return {Cat("ld", SpaceOf(step_.from), Type(), ' ', Value(), ", ", Slice(step_.from))};
      case Op::kStore:
        return {Cat("st", SpaceOf(step_.to), Type(), ' ', Slice(step_.to), ", ", Value())};
      case Op::kExit:
        return {"exit"};
      case Op::kWarpSync:
        return {"bar.warp.sync %living"};
      case Op::kBarrierSync:
        return {Barrier("sync")};
      case Op::kBarrierArrive:
        return {Barrier("arrive")};
      case Op::kClusterArrive:
        return {Cat("barrier.cluster.arrive", Order("release"))};
      case Op::kClusterWait:
        return {"barrier.cluster.wait"};
      case Op::kInit:
        return {Cat("mbarrier.init.shared::cta.b64 ", Mbarrier(), ", ", count)};
      case Op::kInvalidate:
        return {Cat("mbarrier.inval.shared::cta.b64 ", Mbarrier())};
      case Op::kArrive:
        return {Arrive("arrive", "%token")};
      case Op::kArriveAndDrop:
        return {Arrive("arrive_drop", "_")};
      case Op::kExpect:
        return {Cat("mbarrier.expect_tx.relaxed.cluster", SharedSpace(step_.block), ".b64 ",
                    Mbarrier(), ", ", ExpectedBytes())};
      case Op::kPeek: {
        const StepText wait(kernel_, WaitAfter(kernel_, place_));
        return {
            Cat(wait.TryWait(".parity"), " %peeked, ", wait.Mbarrier(), ", ", wait.step_.count)};
      }
      case Op::kCopy:
        return {Cat("cp.async.ca.shared.global ", SharedSlice(step_.to), ", ", Slice(step_.from),
                    ", ", kernel_.style.slice_bytes)};
      case Op::kCopyCommit:
        return {"cp.async.commit_group"};
      case Op::kCopyWait:
        return {Cat("cp.async.wait_group ", count)};
      case Op::kCopyArrive:
        return {Cat("cp.async.mbarrier.arrive.shared.b64 ", Mbarrier())};
      case Op::kCopyArriveNoIncrement:
        return {Cat("cp.async.mbarrier.arrive.noinc.shared.b64 ", Mbarrier())};
      case Op::kBulkCopy:
      case Op::kMulticast:
        return {BulkCopy()};
      case Op::kBulkCommit:
        return {"cp.async.bulk.commit_group"};
      case Op::kBulkReadWait:
        return {Cat("cp.async.bulk.wait_group.read ", count)};
      case Op::kBulkWait:
        return {Cat("cp.async.bulk.wait_group ", count)};
      case Op::kAsyncStore:
        return {Cat("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes", Type(), ' ',
                    SharedSlice(step_.to), ", ", Value(), ", ", Mbarrier())};
      case Op::kWgmma:
        return {Descriptor("%a", "%a_fields"), Descriptor("%b", "%b_fields"),
                "wgmma.fence.sync.aligned",
                Cat("wgmma.mma_async.sync.aligned.m64n", MmaColumns(kernel_), "k16.f32.f16.f16 ",
                    Registers("%sum", MmaColumns(kernel_) / 2), ", %a, %b, %yes, 1, 1, 0, 0")};
      case Op::kWgmmaCommit:
        return {"wgmma.commit_group.sync.aligned"};
      case Op::kWgmmaWait:
        return {Cat("wgmma.wait_group.sync.aligned ", count)};
      case Op::kTensorMma:
        return TensorMma();
      case Op::kTensorCommit:
        return {Cat("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 ",
                    Mbarrier())};
      case Op::kTensorLoad:
        return {Cat("add.u32 %cells, %own_lanes, ", 16 * step_.from.index),
                Cat("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%loaded", place_, "}, [%cells]")};
      case Op::kTensorLoadWait:
        return {"tcgen05.wait::ld.sync.aligned"};
      case Op::kTensorFree:
        return {"tcgen05.dealloc.cta_group::1.sync.aligned.b32 %tensor, 32"};
      case Op::kProxyFence: {
        constexpr std::array kSpaces = {"", ".shared::cta", ".shared::cluster", ".global"};
        return {Cat("fence.proxy.async", kSpaces[std::to_underlying(step_.space)])};
      }
      case Op::kInitFence:
        return {"fence.mbarrier_init.release.cluster"};
      case Op::kFence:
        return {Cat("fence.acq_rel", ScopeName())};
      case Op::kFlagStore:
        return {Cat("st", Order("release"), ScopeName(), ".global.u32 ", Flag(), ", ", count)};
      case Op::kFlagAdd:
        return {Cat("red", Order("release"), ScopeName(), ".global.add.u32 ", Flag(), ", ", count)};
      default:
        return {};
    }
  }

 private:
  bool IsOwn(int block) const { return (step_.who & ~kernel_.OfBlock(block)) == 0; }
  bool IsGeneric(const Tile& tile) const {
    return kernel_.style.has_generic_addresses && tile.memory == Memory::kShared;
  }
  std::string Order(std::string_view strong) const {
    return Cat('.', step_.is_relaxed ? "relaxed" : strong);
  }
  const char* ScopeName() const { return step_.scope == Scope::kBlock ? ".cta" : ".gpu"; }
  const char* SharedSpace(int block) const {
    return IsOwn(block) ? ".shared::cta" : ".shared::cluster";
  }
  const char* SpaceOf(const Tile& tile) const {
    if (tile.memory == Memory::kGlobal) return ".global";
    return IsGeneric(tile) ? "" : SharedSpace(tile.block);
  }
  const char* Type() const { return kernel_.style.slice_bytes == 16 ? ".v4.b32" : ".b32"; }
  std::string Value() const {
    const int words = kernel_.style.slice_bytes / 4;
    if (step_.op == Op::kLoad || step_.count == 0) return Registers("%held", words);
    return Registers(Cat("%constant", step_.count, '_'), words);
  }

  std::string At(std::string_view base, const Tile& tile) const {
    const int offset_bytes = tile.index * TileBytes(kernel_);
    if (tile.memory == Memory::kGlobal) return Cat("[%global_", base, '+', offset_bytes, ']');
    return Cat("[%", base, Owner(tile.block), '+', offset_bytes, ']');
  }
  std::string Owner(int block) const { return IsOwn(block) ? "" : Cat("_in", block); }
  const char* Lane() const { return step_.is_crossed ? "crossed" : "slice"; }
  std::string SharedSlice(const Tile& tile) const { return At(Lane(), tile); }
  std::string Slice(const Tile& tile) const {
    return At(Cat(IsGeneric(tile) ? "generic_" : "", Lane()), tile);
  }
  std::string Mbarrier() const { return Cat("[%bars", Owner(step_.block), '+', 8 * step_.id, ']'); }
  std::string Flag() const { return Cat("[%flags+", 4 * step_.id, ']'); }
  int ExpectedBytes() const { return step_.slices * kernel_.style.slice_bytes; }

  std::string Barrier(std::string_view action) const {
    return Cat(EverSplitsABarrier(kernel_) ? "barrier." : "bar.", action, ' ', step_.id,
               step_.count == 0 ? "" : Cat(", ", 32 * step_.count));
  }
  std::string TryWait(std::string_view parity) const {
    return Cat("mbarrier.", kernel_.style.sleeps ? "test_wait" : "try_wait", parity,
               step_.is_relaxed ? ".relaxed.cta" : "", ".shared::cta.b64");
  }
  std::string Arrive(std::string_view name, std::string_view token) const {
    const bool expects = step_.slices > 0;
    return Cat("mbarrier.", name, expects ? ".expect_tx" : "", Order("release"), ".cluster",
               SharedSpace(step_.block), ".b64 ", IsOwn(step_.block) ? token : "_", ", ",
               Mbarrier(), ", ", expects ? ExpectedBytes() : step_.count);
  }
  std::string BulkCopy() const {
    const std::string operands =
        Cat(At("tiles", step_.to), ", ", At("tiles", step_.from), ", ", TileBytes(kernel_));
    if (step_.to.memory == Memory::kGlobal)
      return Cat("cp.async.bulk.global.shared::cta.bulk_group ", operands);
    const bool is_multicast = step_.op == Op::kMulticast;
    return Cat("cp.async.bulk.shared::cluster",
               step_.from.memory == Memory::kGlobal ? ".global" : ".shared::cta",
               ".mbarrier::complete_tx::bytes", is_multicast ? ".multicast::cluster " : " ",
               operands, ", ", Mbarrier(), is_multicast ? ", %both" : "");
  }
  std::string Descriptor(std::string_view name, std::string_view fields) const {
    return Cat("add.u64 ", name, ", ", fields, ", ", step_.from.index * TileBytes(kernel_) / 16);
  }
  Lines TensorMma() const {
    const int kind = 1 << 4 | MmaColumns(kernel_) / 8 << 17 | 64 / 16 << 24;
    return {Descriptor("%a", "%a_fields"), Descriptor("%b", "%b_fields"),
            Cat("add.u32 %cells, %tensor, ", 16 * step_.to.index), Cat("mov.u32 %kind, ", kind),
            "tcgen05.mma.cta_group::1.kind::f16 [%cells], %a, %b, %kind, %no"};
  }

  const DrawnKernel& kernel_;
  size_t place_;
  const Step& step_;
};

class Printer {
 public:
  explicit Printer(const DrawnKernel& kernel) : kernel_(kernel), style_(kernel.style) {}

  std::string Print() {
    Declare();
    NameStrands();
    FindAddresses();
    SetValues();
    if (kernel_.Uses(Op::kTensorFree)) AllocateTensorMemory();
    if (kernel_.followers == 1) Put("@%idle exit");
    const std::vector<Strands> roles = Roles();
    for (const Strands role : roles) {
      if (role == roles.back()) break;
      Select(role);
      Put("@%taken bra role", role);
    }
    for (auto role = roles.rbegin(); role != roles.rend(); ++role) {
      text_ += Cat("role", *role, ":\n");
      PrintRole(*role);
    }
    return text_ + "}\n";
  }

 private:
  void Put(const auto&... parts) { text_ += Cat("  ", parts..., ";\n"); }

  void Declare() {
    text_ = Cat(".version 8.7\n.target ", TargetOf(kernel_), "\n.address_size 64\n",
                ".shared .align 1024 .b8 tiles[", kSharedTiles * TileBytes(kernel_), "];\n",
                ".shared .align 8 .b64 bars[", kMostIds, "];\n.shared .align 4 .b32 allocation;\n",
                ".visible .entry drawn(.param .u64 data, .param .u64 flags) {\n");
    Put(".reg .pred %taken, %done, %peeked, %leads, %idle, %yes, %no");
    Put(".reg .b16 %both");
    Put(".reg .b32 %r, %lane, %warp, %strand, %living, %seen, %cells, %kind, %tensor, %own_lanes");
    Put(".reg .b32 %slice_bytes, %crossed_bytes, %held<4>, %constant1_<4>, %constant2_<4>");
    Put(".reg .b32 %loaded<", kernel_.steps.size() + 1, '>');
    Put(".reg .f32 %sum<8>");
    Put(".reg .b64 %wide, %flags, %token, %a, %b, %a_fields, %b_fields");
    Put(".reg .b64 %global_tiles, %global_slice, %global_crossed");
    for (const char* name : {"tiles", "bars", "slice", "crossed"})
      Put(".reg .b32 %", name, ", %", name, "_in<2>");
    for (const char* name : {"slice", "crossed"})
      Put(".reg .b64 %generic_", name, ", %generic_", name, "_in<2>");
  }

  int FollowerLane() const { return (style_.leader_lane + 13) % 32; }

  void NameStrands() {
    Put("mov.u32 %lane, %laneid");
    Put("mov.u32 %r, %tid.x");
    Put("shr.u32 %warp, %r, 5");
    Put("mov.u32 %r, %ctaid.x");
    Put("mad.lo.u32 %warp, %r, ", kernel_.block_warps, ", %warp");
    Put("setp.eq.u32 %leads, %lane, ", style_.leader_lane);
    Put("setp.ne.and.u32 %idle, %lane, ", FollowerLane(), ", !%leads");
    Put("selp.u32 %strand, 1, 2, %leads");
    Put("shl.b32 %r, %warp, 1");
    Put("shl.b32 %strand, %strand, %r");
    const uint32_t pair = 1U << style_.leader_lane | 1U << FollowerLane();
    Put("mov.u32 %living, ", kernel_.followers == 1 ? pair : ~0U);
  }

  void FindAddresses() {
    if (kernel_.followers == 1) {
      Put("selp.u32 %slice_bytes, 0, ", style_.slice_bytes, ", %leads");
    } else {
      Put("xor.b32 %r, %lane, ", style_.leader_lane);
      Put("mul.lo.u32 %slice_bytes, %r, ", style_.slice_bytes);
    }
    Put("selp.u32 %crossed_bytes, ", style_.slice_bytes, ", 0, %leads");
    Put("ld.param.u64 %flags, [flags]");
    Put("ld.param.u64 %global_tiles, [data]");
    Put("mov.u32 %tiles, tiles");
    Put("mov.u32 %bars, bars");
    for (const char* name : {"slice", "crossed"}) {
      Put("add.u32 %", name, ", %tiles, %", name, "_bytes");
      Put("cvt.u64.u32 %wide, %", name, "_bytes");
      Put("add.u64 %global_", name, ", %global_tiles, %wide");
      Put("cvt.u64.u32 %wide, %", name);
      Put("cvta.shared.u64 %generic_", name, ", %wide");
    }
    for (int block = 0; kernel_.grid == Grid::kCluster && block < kMostBlocks; ++block) {
      for (const char* name : {"tiles", "bars", "slice", "crossed"})
        Put("mapa.shared::cluster.u32 %", name, "_in", block, ", %", name, ", ", block);
      for (const char* name : {"generic_slice", "generic_crossed"})
        Put("mapa.u64 %", name, "_in", block, ", %", name, ", ", block);
    }
  }

  void SetValues() {
    for (int word = 0; word < 4; ++word) {
      Put("mov.u32 %held", word, ", 0");
      for (const int constant : {1, 2})
        Put("mov.u32 %constant", constant, '_', word, ", ", constant);
    }
    Put("mov.u16 %both, 3");
    Put("setp.lt.u32 %yes, %lane, 32");
    Put("not.pred %no, %yes");
    if (!kernel_.Uses(Op::kWgmma) && !kernel_.Uses(Op::kTensorMma)) return;
    for (int i = 0; i < 8; ++i) Put("mov.f32 %sum", i, ", 0f00000000");
    const uint64_t version = kernel_.Uses(Op::kTensorMma) ? uint64_t{1} << 46 : 0;
    const uint64_t second_half = style_.slice_bytes == 16 ? 256 / 16 << 16 : 0;
    const uint64_t next_rows = uint64_t{128 / 16} << 32;
    Put("bfe.u32 %r, %tiles, 4, 14");
    Put("cvt.u64.u32 %wide, %r");
    Put("or.b64 %a_fields, %wide, ", version | second_half);
    Put("or.b64 %b_fields, %a_fields, ", next_rows);
  }

  void AllocateTensorMemory() {
    Select(OfWarp(0));
    Put("@%taken tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [allocation], 32");
    Put("bar.sync 15");
    Put("ld.shared.u32 %tensor, [allocation]");
    Put("and.b32 %r, %warp, 3");
    Put("mad.lo.u32 %own_lanes, %r, ", 32 << 16, ", %tensor");
  }

  // The sets of strands that share their code.
  std::vector<Strands> Roles() const {
    if (!style_.is_specialised) return {kernel_.Everyone()};
    const bool has_warpgroup = std::ranges::any_of(kernel_.steps, [](const Step& step) {
      return step.op == Op::kWgmma || step.op == Op::kWgmmaCommit || step.op == Op::kWgmmaWait;
    });
    std::vector<Strands> roles;
    if (has_warpgroup) roles.push_back(kWarpgroup);
    for (int warp = has_warpgroup ? 4 : 0; warp < kernel_.warps(); ++warp)
      roles.push_back(OfWarp(warp));
    return roles;
  }

  void Select(Strands who) {
    Put("and.b32 %r, %strand, ", who);
    Put("setp.ne.u32 %taken, %r, 0");
  }

  void PrintRole(Strands role) {
    Strands selected = role;
    std::string end_of_branch;
    for (size_t place = 0; place < kernel_.steps.size(); ++place) {
      const Step& step = kernel_.steps[place];
      const Strands who = step.who & role;
      if (who == 0) continue;
      if (who != selected) text_ += std::exchange(end_of_branch, "");
      if (who != selected && who != role) Select(who);
      selected = who;
      const StepText step_text(kernel_, place);
      const std::string label = Cat("step", place, "_of", role);
      const bool needs_branch = style_.branches || !step_text.Test().empty();
      if (who != role && needs_branch && end_of_branch.empty()) {
        Put("@!%taken bra after_", label);
        end_of_branch = Cat("after_", label, ":\n");
      }
      const char* guard = who != role && end_of_branch.empty() ? "@%taken " : "";
      for (const std::string& instruction : step_text.Instructions()) Put(guard, instruction);
      if (!step_text.Test().empty()) PrintWait(place, label, step_text.Test());
    }
    text_ += end_of_branch;
    Put("ret");
  }

  bool WasPeekedAt(size_t wait) const {
    for (size_t place = 0; place < wait; ++place) {
      if (kernel_.steps[place].op == Op::kPeek && WaitAfter(kernel_, place) == wait) return true;
    }
    return false;
  }

  void PrintWait(size_t place, const std::string& label, const Lines& test) {
    if (WasPeekedAt(place)) Put("@%peeked bra done_", label);
    text_ += label + ":\n";
    for (const std::string& instruction : test) Put(instruction);
    if (style_.sleeps) {
      Put("@%done bra done_", label);
      Put("nanosleep.u32 20");
    }
    Put(style_.sleeps ? "bra " : "@!%done bra ", label);
    text_ += Cat("done_", label, ":\n");
  }

  const DrawnKernel& kernel_;
  const Style& style_;
  std::string text_;
};

}  // namespace

std::string PtxOf(const DrawnKernel& kernel) { return Printer(kernel).Print(); }

std::string_view TargetOf(const DrawnKernel& kernel) {
  return kernel.Uses(Op::kTensorFree) ? "sm_100a" : "sm_90a";
}

int TileBytes(const DrawnKernel& kernel) { return kernel.tile_slices() * kernel.style.slice_bytes; }

std::string Listing(const DrawnKernel& kernel) {
  constexpr std::array kGrids = {"One block", "A cluster of two blocks", "Two blocks"};
  std::string text = Cat(kGrids[std::to_underlying(kernel.grid)], " of ", kernel.block_warps,
                         " warps. In each, L is lane ", kernel.style.leader_lane, " and F is ",
                         kernel.followers, " more.\n");
  for (size_t place = 0; place < kernel.steps.size(); ++place) {
    for (int strand = 0; strand < kernel.strands(); ++strand) {
      if (strand % 2 == 0) text += strand == 2 * kernel.block_warps ? " | " : " ";
      text += Has(kernel.steps[place].who, strand) ? "LF"[strand % 2] : '.';
    }
    const StepText step(kernel, place);
    text += Cat("  ", Join(step.Instructions(), "; "), Join(step.Test(), "; "), '\n');
  }
  return text;
}

}  // namespace atomcheck::drawn
