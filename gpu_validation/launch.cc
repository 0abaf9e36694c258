#include "gpu_validation/launch.h"

#include <algorithm>

#include "gpu_validation/kernel_text.h"
#include "gpu_validation/tmem_code.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostBlocks = 1 << 16;

// Each CTA copies its image into shared memory first and out again last. %barrier is the first
// mbarrier.
constexpr std::string_view kPrologue = R"(

.extern .shared .align 1024 .b8 dynamic_shared[];
.visible .entry atomcheck_program(.param .u64 global_image, .param .u64 shared_images, .param .u64 register_files,
    .param .u64 table, .param .u64 maps, .param .u64 outcome, .param .u32 shared_bytes, .param .u32 file_bytes,
    .param .u32 cluster_ctas, .param .u32 file_threads, .param .u64 tmem_images, .param .u64 operand_images,
    .param .u32 operand_bytes) {
  .reg .b64 %global, %shared, %barrier, %file, %maps, %outcome, %table, %step, %image, %near, %far, %scratch, %operand;
  .reg .b32 %thread, %threads, %block, %cta, %size, %at, %value;
  .reg .pred %p;
  ld.param.u64 %global, [global_image]; ld.param.u64 %image, [shared_images]; ld.param.u64 %file, [register_files];
  ld.param.u64 %table, [table]; ld.param.u64 %maps, [maps]; ld.param.u64 %outcome, [outcome];
  ld.param.u32 %size, [shared_bytes];
  mov.u32 %thread, %tid.x; mov.u32 %threads, %ntid.x; mov.u32 %block, %ctaid.x;
  mad.wide.u32 %image, %block, %size, %image;
  ld.param.u32 %value, [cluster_ctas]; rem.u32 %cta, %block, %value; div.u32 %block, %block, %value;
  ld.param.u32 %value, [file_threads]; mad.lo.u32 %at, %block, %value, %thread;
  ld.param.u32 %value, [file_bytes]; mad.wide.u32 %file, %at, %value, %file;
  ld.param.u64 %operand, [operand_images]; ld.param.u32 %value, [operand_bytes]; mad.wide.u32 %operand, %block, %value, %operand;
  mov.u64 %shared, dynamic_shared; mad.wide.u32 %barrier, %size, 1, %shared;
)";

bool SignalsBarrier(const Issue& issue) {
  if (const auto* lanes = std::get_if<LaneIssue>(&issue))
    return lanes->instruction->completion == Completion::kMbarrier;
  if (const auto* tensor = std::get_if<TensorIssue>(&issue)) return tensor->is_load();
  const auto* bulk = std::get_if<BulkIssue>(&issue);
  return bulk && bulk->to == Space::kShared;
}

bool UsesEngine(const Step& step) {
  return std::holds_alternative<TensorIssue>(step.issue) ||
         std::holds_alternative<BulkIssue>(step.issue) ||
         std::holds_alternative<WaitIssue>(step.issue) || SignalsBarrier(step.issue);
}

bool ReplacesFields(const Step& step) { return std::holds_alternative<ReplaceIssue>(step.issue); }

// A load that the program does not wait for next must still land before anything looks at it. Only
// the first block waits, while every block runs the lanes' stores.
bool NeedsSettling(const Program& program, size_t step) {
  const Issue& issue = program.steps[step].issue;
  if (!SignalsBarrier(issue)) return false;
  if (step + 1 == program.steps.size()) return true;
  if (std::holds_alternative<LaneIssue>(issue) && Product(program.Grid()) > 1) return true;
  const Issue& next = program.steps[step + 1].issue;
  return !std::holds_alternative<WaitIssue>(next) && !SignalsBarrier(next);
}

StepCode CodeOf(const Program& program, const Step& step, const std::string& label) {
  if (const auto* lanes = std::get_if<LaneIssue>(&step.issue))
    return CodeFor(program, step, *lanes, label);
  if (const auto* tensor = std::get_if<TensorIssue>(&step.issue))
    return CodeFor(program, *tensor, label);
  if (const auto* replace = std::get_if<ReplaceIssue>(&step.issue))
    return CodeFor(program, *replace, label);
  if (const auto* bulk = std::get_if<BulkIssue>(&step.issue)) return CodeFor(*bulk, label);
  if (const auto* wait = std::get_if<WaitIssue>(&step.issue)) return CodeFor(*wait, label);
  if (const auto* operand = std::get_if<OperandIssue>(&step.issue)) return CodeFor(*operand, label);
  return {};
}

// Makes %barrier the mbarrier that lies this many further on.
std::string MoveBarrier(int64_t mbarriers) {
  return mbarriers == 0 ? ""
                        : Cat("  add.s64 %barrier, %barrier, ", mbarriers * kMbarrierBytes, ";\n");
}

// The cta_group of the program's copies to tensor memory.
int64_t CtaGroup(const Program& program) {
  int64_t ctas = 0;
  for (const Step& step : program.steps) {
    const auto* issue = std::get_if<LaneIssue>(&step.issue);
    if (!issue || !issue->instruction->reads_descriptor()) continue;
    if (ctas != 0 && ctas != issue->instruction->ctas)
      throw InputError("one kernel cannot mix cta_group::1 and cta_group::2", step.location);
    ctas = issue->instruction->ctas;
  }
  return std::max<int64_t>(ctas, 1);
}

// An older version also loads on older drivers.
const char* LeastPtxVersion(std::string_view target) {
  return target.starts_with("sm_88") || target.starts_with("sm_110") ? "9.0" : "8.8";
}

}  // namespace

std::string EssenceOf(const TensorMap& map) {
  std::string text = Cat(map.mode, ' ', map.type->code, ' ', map.interleave, ' ', map.swizzle->code,
                         ' ', map.fill);
  for (const std::vector<Expr>& list : {{map.address_bytes},
                                        map.dims,
                                        map.strides_bytes,
                                        map.box,
                                        map.element_strides,
                                        map.lower_corner,
                                        map.upper_corner}) {
    text += Cat(" [", Join(ConcreteValues(list, "a tensor map's field"), ","), ']');
  }
  return text + '\n';
}

std::string CopyShared(Direction direction, const std::string& label, const std::string& change) {
  return Cat(
      "  mul.lo.u32 %at, %thread, 4;\n", label, ":\n  setp.ge.u32 %p, %at, %size; @%p bra ", label,
      "_end;\n", "  mad.wide.u32 %near, %at, 1, %shared; mad.wide.u32 %far, %at, 1, %image;\n",
      direction == Direction::kLoad
          ? Cat("  ld.global.u32 %value, [%far]; ", change, " st.shared.u32 [%near], %value;\n")
          : "  ld.shared.u32 %value, [%near]; st.global.u32 [%far], %value;\n",
      "  mad.lo.u32 %at, %threads, 4, %at; bra ", label, ";\n", label, "_end:\n");
}

std::string KernelOf(const std::string& code, const std::string& target) {
  return Cat(".version ", LeastPtxVersion(target), "\n.target ", target, "\n.address_size 64",
             kPrologue, CopyShared(Direction::kLoad, "copy_in"), code,
             CopyShared(Direction::kStore, "copy_out"), "  ret;\n}\n");
}

Launch PrepareLaunch(const Program& program, const std::string& target) {
  Launch launch{.maps = program.tensor_maps,
                .blocks = Product(program.Grid()),
                .threads = program.threads,
                .cluster_ctas = program.cluster_ctas,
                .register_file_bytes = program.register_file_bytes};
  if (launch.blocks > kMostBlocks)
    throw InputError("this has too many blocks to run on a GPU; set smaller sizes");
  for (const TensorMap& map : launch.maps) launch.essence += EssenceOf(map);
  const bool uses_engine = std::ranges::any_of(program.steps, UsesEngine);
  const bool uses_tmem = program.Uses(Space::kTensorMemory);
  const bool uses_wgmma = program.Uses(Space::kOperand);
  launch.launched_threads =
      std::max({launch.threads, uses_tmem ? kTmemThreads : 1, uses_wgmma ? kWarpgroupThreads : 1});
  if (std::ranges::any_of(program.steps, ReplacesFields))
    launch.launched_threads = std::max(kWarpLanes, launch.launched_threads);
  const std::string barrier =
      Cat(uses_engine || uses_tmem ? "  fence.proxy.async;\n" : "",
          uses_tmem ? "  tcgen05.fence::before_thread_sync;\n" : "",
          launch.cluster_ctas > 1 ? "  barrier.cluster.arrive; barrier.cluster.wait;\n"
                                  : "  barrier.sync 0;\n",
          uses_tmem ? "  tcgen05.fence::after_thread_sync;\n" : "");
  for (const Step& step : program.steps) {
    launch.mbarriers = std::max(launch.mbarriers, step.mbarrier + 1);
    if (const auto* operand = std::get_if<OperandIssue>(&step.issue))
      launch.scratch_bytes = std::max(launch.scratch_bytes, ScratchBytes(*operand));
  }
  launch.ptx = Cat("  add.u64 %scratch, %barrier, ", launch.mbarriers * kMbarrierBytes, ";\n");
  for (int64_t i = 0; i < launch.mbarriers && uses_engine; ++i) {
    launch.ptx += Cat("  setp.eq.u32 %p, %thread, 0; @%p mbarrier.init.shared::cta.b64 [%barrier+",
                      i * kMbarrierBytes, "], 1;\n");
  }
  if (uses_tmem)
    launch.ptx +=
        AllocateTensorMemory(CtaGroup(program), barrier) + CopyTensorMemory(Direction::kLoad);
  launch.ptx += barrier;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const std::string label = Cat("step", i + 1);
    const int64_t mbarrier = program.steps[i].mbarrier;
    const StepCode step =
        At(program.steps[i].location, [&] { return CodeOf(program, program.steps[i], label); });
    launch.ptx += Cat("  add.u64 %step, %table, ", launch.table.size() * sizeof(int64_t),
                      ";\n  {\n", MoveBarrier(mbarrier), step.code,
                      NeedsSettling(program, i) ? "  nanosleep.u32 500000;\n" : "", label,
                      "_end:\n", MoveBarrier(-mbarrier), "  }\n", barrier);
    launch.table.insert(launch.table.end(), step.entries.begin(), step.entries.end());
    launch.essence += step.instruction + '\n';
  }
  if (uses_tmem)
    launch.ptx +=
        CopyTensorMemory(Direction::kStore) + barrier + FreeTensorMemory(CtaGroup(program));
  launch.ptx = KernelOf(launch.ptx, target);
  return launch;
}

Launch PrepareCall(const std::string& module, const std::string& function, Space from, Space to,
                   const Words& addresses) {
  const auto argument = [](const char* name, Space space, int table_byte) {
    return Cat("  .param .b64 ", name, "; ld.global.u64 %near, [%step+", table_byte,
               "]; add.u64 %near, %near, %", space, ";\n  cvta.", space,
               ".u64 %near, %near; st.param.b64 [", name, "], %near;\n");
  };
  const int64_t threads = std::ssize(addresses) / 2;
  // The operation may be asynchronous, and the one kind that needs no barrier is cp.async.
  return {
      .ptx = Cat(module, kPrologue, CopyShared(Direction::kLoad, "copy_in"),
                 "  barrier.sync 0;\n  mad.wide.u32 %step, %thread, 16, %table;\n  {\n",
                 argument("source", from, 0), argument("destination", to, 8), "  call.uni ",
                 function, ", (source, destination);\n  }\n",
                 module.contains("cp.async") ? "  cp.async.wait_all;\n" : "", "  barrier.sync 0;\n",
                 CopyShared(Direction::kStore, "copy_out"), "  ret;\n}\n"),
      .table = addresses,
      .threads = threads,
      .launched_threads = threads};
}

}  // namespace atomcheck
