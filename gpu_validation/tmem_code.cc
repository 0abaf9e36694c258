#include "gpu_validation/tmem_code.h"

#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

// The harness has 8 spare bytes behind its mbarrier.
constexpr const char* kSpare = "[%barrier+8]";
constexpr int64_t kMostPolls = 1 << 20;

}  // namespace

std::string AllocateTensorMemory(int64_t ctas, const std::string& barrier) {
  return Cat("  .reg .b32 %tmem;\n  setp.lt.u32 %p, %thread, 32;\n",
             "  @%p tcgen05.alloc.cta_group::", ctas, ".sync.aligned.shared::cta.b32 ", kSpare,
             ", ", kTmemColumns, ";\n", "  @%p tcgen05.relinquish_alloc_permit.cta_group::", ctas,
             ".sync.aligned;\n", barrier, "  ld.shared.u32 %tmem, ", kSpare, ";\n");
}

std::string FreeTensorMemory(int64_t ctas) {
  return Cat("  setp.lt.u32 %p, %thread, 32;\n  @%p tcgen05.dealloc.cta_group::", ctas,
             ".sync.aligned.b32 %tmem, ", kTmemColumns, ";\n");
}

std::string CopyTensorMemory(Direction direction) {
  return Cat("  { .reg .b32 %cell, %column;\n  setp.ge.u32 %p, %thread, ", kTmemThreads,
             "; @%p bra done;\n",
             "  ld.param.u64 %far, [tmem_images]; mov.u32 %at, %ctaid.x; mad.lo.u32 %at, %at, ",
             kTmemLanes, ", %thread;\n", "  mad.wide.u32 %far, %at, ", kTmemLaneBits / kByteBits,
             ", %far;\n",
             "  and.b32 %cell, %thread, 96; shl.b32 %cell, %cell, 16; add.u32 %cell, %cell, %tmem; "
             "mov.u32 %column, 0;\n",
             "column:\n",
             direction == Direction::kLoad
                 ? "  ld.global.u32 %value, [%far]; tcgen05.st.sync.aligned.32x32b.x1.b32 "
                   "[%cell], {%value}; tcgen05.wait::st.sync.aligned;\n"
                 : "  tcgen05.ld.sync.aligned.32x32b.x1.b32 {%value}, [%cell]; "
                   "tcgen05.wait::ld.sync.aligned; st.global.u32 [%far], %value;\n",
             "  add.u64 %far, %far, 4; add.u32 %cell, %cell, 1; add.u32 %column, %column, 1;\n",
             "  setp.lt.u32 %p, %column, ", kTmemColumns, "; @%p bra column;\ndone:\n  }\n");
}

std::string AwaitMatrixCopy(int64_t ctas) {
  return Cat("  { .reg .b32 %polls;\n  mbarrier.init.shared::cta.b64 ", kSpare,
             ", 1; fence.proxy.async;\n", "  tcgen05.commit.cta_group::", ctas,
             ".mbarrier::arrive::one.shared::cluster.b64 ", kSpare, ";\n",
             "  mov.u32 %polls, 0;\npoll:\n  mbarrier.test_wait.parity.shared::cta.b64 %p, ",
             kSpare, ", 0; @%p bra arrived;\n",
             "  add.u32 %polls, %polls, 1; setp.lt.u32 %p, %polls, ", kMostPolls,
             "; @%p bra poll;\n", "arrived:\n  mbarrier.inval.shared::cta.b64 ", kSpare,
             ";\n  }\n");
}

}  // namespace atomcheck
