#include "src/mend/ptx_edit.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

// In each, `$` stands for the edit's operands, `#` for its count, and a name in capitals for that
// of its ring.
struct Wording {
  std::string_view ptx, cuda;
  std::string_view gluon;  // Empty where the compiler gives no way to ask for it.
};

Wording WordingOf(Ordering ordering) {
  switch (ordering) {
    case Ordering::kWarpBarrier:
      return {"bar.warp.sync 0xffffffff;", "__syncwarp()", "thread_barrier()"};
    case Ordering::kBlockBarrier:
      return {"bar.sync $;", "asm volatile(\"bar.sync $;\" ::: \"memory\")", "thread_barrier()"};
    case Ordering::kClusterBarrier:
      return {"barrier.cluster.arrive; barrier.cluster.wait;",
              "cooperative_groups::this_cluster().sync()"};
    case Ordering::kClusterRelease:
      return {"barrier.cluster.arrive;", "cute::cluster_arrive()"};
    case Ordering::kProxyFence:
      return {"fence.proxy.async;", "cuda::ptx::fence_proxy_async()"};
    case Ordering::kSharedProxyFence:
      return {"fence.proxy.async.shared::cta;",
              "cuda::ptx::fence_proxy_async(cuda::ptx::space_shared)", "fence_async_shared()"};
    case Ordering::kMapRelease:
      return {"fence.proxy.tensormap::generic.release.gpu;",
              "cute::tma_descriptor_fence_release()"};
    case Ordering::kMapAcquire:
      return {
          "fence.proxy.tensormap::generic.acquire.sys $, 128;",
          "cuda::ptx::fence_proxy_tensormap_generic(sem_acquire, scope_sys, map, n32_t<128>())"};
    case Ordering::kWgmmaFence:
      return {"wgmma.fence.sync.aligned;", "cute::warpgroup_arrive()"};
    case Ordering::kCopyCommit:
      return {"cp.async.commit_group;", "__pipeline_commit()", "async_copy.commit_group()"};
    case Ordering::kCopyWait:
      return {"cp.async.wait_group #;", "__pipeline_wait_prior(#)", "async_copy.wait_group(#)"};
    case Ordering::kBulkCommit:
      return {"cp.async.bulk.commit_group;", "cuda::ptx::cp_async_bulk_commit_group()"};
    case Ordering::kBulkReadWait:
      return {"cp.async.bulk.wait_group.read #;",
              "cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<#>())",
              "tma.store_wait(#)"};
    case Ordering::kBulkWait:
      return {"cp.async.bulk.wait_group #;",
              "cuda::ptx::cp_async_bulk_wait_group(cuda::ptx::n32_t<#>())"};
    case Ordering::kWgmmaCommit:
      return {"wgmma.commit_group.sync.aligned;", "cute::warpgroup_commit_batch()"};
    case Ordering::kWgmmaWait:
      return {"wgmma.wait_group.sync.aligned #;", "cute::warpgroup_wait<#>()",
              "warpgroup_mma_wait(#, deps)"};
    case Ordering::kTensorLoadWait:
      return {"tcgen05.wait::ld.sync.aligned;", "cuda::ptx::tcgen05_wait_ld()"};
    case Ordering::kTensorStoreWait:
      return {"tcgen05.wait::st.sync.aligned;", "cuda::ptx::tcgen05_wait_st()"};
    case Ordering::kMbarrierWait:
      return {
          "{ .reg .pred arrived; poll: mbarrier.try_wait.parity.shared.b64 arrived, [$], #; "
          "@!arrived bra poll; }",
          "while (!cuda::ptx::mbarrier_try_wait_parity(barrier, #)) {}",
          "mbarrier.wait(barrier, #)"};
    case Ordering::kTurnCounter:
      return {".reg .b32 $; mov.u32 $, #;"};
    case Ordering::kPipelineWait:
      return {
          "{ .reg .pred arrived; .reg .b32 stage, full, lap; rem.u32 stage, $, STAGES; "
          "mov.u32 full, FIRST; mad.lo.u32 full, stage, PITCH, full; div.u32 lap, $, STAGES; "
          "and.b32 lap, lap, 1; poll: mbarrier.try_wait.parity.shared.b64 arrived, [full], lap; "
          "@!arrived bra poll; add.u32 $, $, 1; }",
          "while (!cuda::ptx::mbarrier_try_wait_parity(&barriers[turn % STAGES], "
          "turn / STAGES % 2)) {}",
          "mbarrier.wait(barriers.index(turn % STAGES), turn // STAGES % 2)"};
  }
  std::unreachable();
}

std::string Filled(std::string_view wording, const PtxEdit& edit) {
  std::string text = ReplaceAll(wording, "#", Cat(edit.count));
  text = ReplaceAll(text, "STAGES", Cat(edit.ring.stages));
  text = ReplaceAll(text, "PITCH", Cat(edit.ring.pitch_bytes));
  // Names go last, since they may hold any of these marks.
  text = ReplaceAll(text, "$", edit.operands);
  return edit.ring.variable ? ReplaceAll(text, "FIRST", edit.ring.AddressText(0)) : text;
}

std::string PtxOf(const PtxEdit& edit) { return Filled(WordingOf(edit.ordering).ptx, edit); }

// A declaration is no instruction.
int64_t InstructionsIn(const PtxEdit& edit) {
  return std::ranges::count_if(Split(WordingOf(edit.ordering).ptx, ';'), [](std::string_view part) {
    return !part.contains(".reg ") && !part.empty() && !part.ends_with('}');
  });
}

std::string_view SideOf(const PtxEdit& edit) {
  return edit.kind == CodeEdit::Kind::kReplace        ? "in place of"
         : edit.kind == CodeEdit::Kind::kInsertBefore ? "before"
                                                      : "after";
}

bool IsFromTriton(const CodePlace& place, const PtxModule& module) {
  if (place.source) return place.source->file.ends_with(".py");
  return std::ranges::contains(module.variables, "global_smem", &PtxVariable::name);
}

// "wgmma.mma_async" or "st.shared": the qualifiers that follow would not help to find it.
std::string_view ShortMnemonic(std::string_view mnemonic) {
  const size_t second_dot = mnemonic.find('.', mnemonic.find('.') + 1);
  const bool says_enough = mnemonic.starts_with("cp.async.") && mnemonic.contains("_group");
  const std::string_view start = says_enough ? mnemonic : mnemonic.substr(0, second_dot);
  return start.ends_with(".sync") && !start.starts_with("bar") ? start.substr(0, start.find('.'))
                                                               : start;
}

std::string AdviceFor(const PtxEdit& edit, const CodePlace& place, const PtxModule& module) {
  if (edit.ordering == Ordering::kTurnCounter) return "";
  const Wording wording = WordingOf(edit.ordering);
  const std::string there = Cat(
      SideOf(edit), " the ", ShortMnemonic(edit.anchor->mnemonic),
      edit.ordering == Ordering::kPipelineWait ? Cat(", with turn counted from ", edit.count) : "");
  if (!IsFromTriton(place, module)) {
    const bool is_whole_block = edit.ordering == Ordering::kBlockBarrier && edit.operands == "0";
    return Cat(place.source ? "" : "in CUDA, ", "write ",
               is_whole_block ? "__syncthreads()" : Filled(wording.cuda, edit), ' ', there);
  }
  if (edit.ordering <= Ordering::kBlockBarrier)
    return Cat("in Triton, write tl.debug_barrier() ", there);
  if (wording.gluon.empty())
    return Cat("Triton's compiler should have put this ", there, ", so tell its authors");
  return Cat("Triton's compiler places this itself; in Gluon, write ", Filled(wording.gluon, edit),
             ' ', there);
}

// Columns count code points.
size_t OffsetOf(const PtxFile& ptx, int line, int column) {
  const std::string_view text = ptx.lines().at(line - 1);
  size_t byte = text.starts_with(kByteOrderMark) && line == 1 ? kByteOrderMark.size() : 0;
  const auto continues = [&] { return byte < text.size() && (text[byte] & 0xC0) == 0x80; };
  for (int at = 1; at < column && byte < text.size(); ++at) {
    for (++byte; continues();) ++byte;
  }
  return static_cast<size_t>(text.data() - ptx.text().data()) + byte;
}

std::string EditedText(const PtxFile& ptx, const PtxEdits& edits) {
  struct Splice {
    size_t first, end;
    std::string text;
  };
  const std::string line_break = ptx.text().contains("\r\n") ? "\r\n\t" : "\n\t";
  std::vector<Splice> splices;
  for (const PtxEdit& edit : edits) {
    const Location& at = edit.anchor->location;
    const size_t first = OffsetOf(ptx, at.line, at.column),
                 end = OffsetOf(ptx, at.end_line, at.end_column);
    const std::string_view old = std::string_view(ptx.text()).substr(first, end - first);
    const std::string_view guard =
        old.substr(0, edit.anchor->guard ? old.find_first_of(" \t\r\n") + 1 : 0);
    splices.push_back(edit.kind == CodeEdit::Kind::kReplace
                          ? Splice{first, end, Cat(guard, PtxOf(edit))}
                      : edit.kind == CodeEdit::Kind::kInsertBefore
                          ? Splice{first, first, PtxOf(edit) + line_break}
                          : Splice{end, end, line_break + PtxOf(edit)});
  }
  std::ranges::stable_sort(
      splices, {}, [](const Splice& splice) { return std::pair(splice.first, splice.end); });
  std::string text;
  size_t copied = 0;
  for (const Splice& splice : splices) {
    text += Cat(std::string_view(ptx.text()).substr(copied, splice.first - copied), splice.text);
    copied = splice.end;
  }
  return text + ptx.text().substr(copied);
}

}  // namespace

bool CountsGroups(Ordering ordering) { return MnemonicOf(ordering).contains("wait_group"); }

std::string_view MnemonicOf(Ordering ordering) {
  const std::string_view ptx = WordingOf(ordering).ptx;
  return ptx.substr(0, std::min(ptx.find_first_of(" ;"), ptx.find(".sync.aligned")));
}

CodeEdit Described(const PtxEdit& edit, const PtxFile& ptx) {
  const CodePlace place = ptx.PlaceOf(*edit.anchor);
  return {edit.kind, place, PtxOf(edit), AdviceFor(edit, place, ptx.module())};
}

std::string SummaryOf(const PtxEdit& edit) {
  const std::string line = Cat("line ", edit.anchor->location.line, " of the PTX");
  const std::string there = Cat(SideOf(edit), ' ', line);
  if (edit.ordering == Ordering::kTurnCounter) return Cat("count turns from ", edit.count);
  if (edit.ordering == Ordering::kPipelineWait) {
    return Cat("wait each turn, ", there, ", on the ",
               edit.ring.stages == 1 ? "mbarrier at "
                                     : Cat("next of the ", edit.ring.stages, " mbarriers from "),
               edit.ring.AddressText(0));
  }
  if (edit.ordering == Ordering::kMbarrierWait) {
    return Cat("wait ", there, " on the mbarrier at ", edit.operands,
               ", whose parity at this size is ", edit.count);
  }
  if (edit.kind == CodeEdit::Kind::kReplace) return Cat("change ", line, " to `", PtxOf(edit), '`');
  return Cat("insert `", PtxOf(edit), "` ", there);
}

EditedPtx::EditedPtx(const PtxFile& original, const PtxEdits& edits)
    : file_(original.name(), EditedText(original, edits)) {
  const std::vector<PtxFunction>& functions = original.module().functions;
  for (size_t i = 0; i < functions.size(); ++i) {
    const std::vector<PtxInstruction>& edited = file_.module().functions.at(i).instructions;
    size_t next = 0;
    for (const PtxInstruction& instruction : functions[i].instructions) {
      int64_t count = 1;
      for (const PtxEdit& edit : edits) {
        if (edit.anchor == &instruction)
          count += InstructionsIn(edit) - (edit.kind == CodeEdit::Kind::kReplace ? 1 : 0);
      }
      while (count-- > 0) originals_[&edited.at(next++)] = &instruction;
    }
  }
}

const PtxInstruction* EditedPtx::OriginalOf(const PtxInstruction* instruction) const {
  return instruction ? originals_.at(instruction) : nullptr;
}

}  // namespace atomcheck
