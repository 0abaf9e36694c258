#include "gpu_validation/launch.h"

#include <algorithm>

#include "gpu_validation/kernel_text.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostBlocks = 1 << 16;

// Each CTA copies its image into shared memory first and out again last. The mbarrier follows the
// image.
constexpr std::string_view kPrologue = R"(
.address_size 64
.extern .shared .align 1024 .b8 dynamic_shared[];
.visible .entry atomcheck_program(.param .u64 global_image, .param .u64 shared_images, .param .u64 register_files,
    .param .u64 table, .param .u64 maps, .param .u64 outcome, .param .u32 shared_bytes, .param .u32 file_bytes,
    .param .u32 cluster_ctas) {
  .reg .b64 %global, %shared, %barrier, %file, %maps, %outcome, %table, %step, %image, %near, %far;
  .reg .b32 %thread, %threads, %block, %cta, %size, %at, %value;
  .reg .pred %p;
  ld.param.u64 %global, [global_image]; ld.param.u64 %image, [shared_images]; ld.param.u64 %file, [register_files];
  ld.param.u64 %table, [table]; ld.param.u64 %maps, [maps]; ld.param.u64 %outcome, [outcome];
  ld.param.u32 %size, [shared_bytes];
  mov.u32 %thread, %tid.x; mov.u32 %threads, %ntid.x; mov.u32 %block, %ctaid.x;
  mad.wide.u32 %image, %block, %size, %image;
  ld.param.u32 %value, [cluster_ctas]; rem.u32 %cta, %block, %value; div.u32 %block, %block, %value;
  ld.param.u32 %value, [file_bytes]; mad.lo.u32 %at, %block, %threads, %thread; mad.wide.u32 %file, %at, %value, %file;
  mov.u64 %shared, dynamic_shared; mad.wide.u32 %barrier, %size, 1, %shared;
)";

std::string CopyShared(bool inwards) {
  const std::string label = inwards ? "copy_in" : "copy_out";
  return Cat("  mul.lo.u32 %at, %thread, 4;\n", label, ":\n  setp.ge.u32 %p, %at, %size; @%p bra ",
             label, "_end;\n",
             "  mad.wide.u32 %near, %at, 1, %shared; mad.wide.u32 %far, %at, 1, %image;\n",
             inwards ? "  ld.global.u32 %value, [%far]; st.shared.u32 [%near], %value;\n"
                     : "  ld.shared.u32 %value, [%near]; st.global.u32 [%far], %value;\n",
             "  mad.lo.u32 %at, %threads, 4, %at; bra ", label, ";\n", label, "_end:\n");
}

bool UsesEngine(const Step& step) {
  return std::holds_alternative<TensorIssue>(step.issue) ||
         std::holds_alternative<BulkIssue>(step.issue) ||
         std::holds_alternative<WaitIssue>(step.issue);
}

bool SignalsBarrier(const Issue& issue) {
  if (const auto* tensor = std::get_if<TensorIssue>(&issue)) return tensor->is_load;
  const auto* bulk = std::get_if<BulkIssue>(&issue);
  return bulk && bulk->to == Space::kShared;
}

// A load that the program does not wait for next must still land before anything looks at it.
bool NeedsSettling(const Program& program, size_t step) {
  if (!SignalsBarrier(program.steps[step].issue)) return false;
  if (step + 1 == program.steps.size()) return true;
  const Issue& next = program.steps[step + 1].issue;
  return !std::holds_alternative<WaitIssue>(next) && !SignalsBarrier(next);
}

StepCode CodeOf(const Program& program, const Step& step, const std::string& label) {
  if (const auto* lanes = std::get_if<LaneIssue>(&step.issue))
    return CodeFor(program, step, *lanes, label);
  if (const auto* tensor = std::get_if<TensorIssue>(&step.issue))
    return CodeFor(program, *tensor, label);
  if (const auto* bulk = std::get_if<BulkIssue>(&step.issue)) return CodeFor(*bulk, label);
  if (const auto* wait = std::get_if<WaitIssue>(&step.issue)) return CodeFor(*wait, label);
  return {};
}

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

}  // namespace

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
  const std::string barrier =
      Cat(uses_engine ? "  fence.proxy.async;\n" : "",
          launch.cluster_ctas > 1 ? "  barrier.cluster.arrive; barrier.cluster.wait;\n"
                                  : "  barrier.sync 0;\n");
  launch.ptx = Cat(".version 8.8\n.target ", target, kPrologue, CopyShared(true));
  if (uses_engine)
    launch.ptx +=
        "  setp.eq.u32 %p, %thread, 0; @%p mbarrier.init.shared::cta.b64 [%barrier], 1;\n";
  launch.ptx += barrier;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const std::string label = Cat("step", i + 1);
    const StepCode step =
        At(program.steps[i].location, [&] { return CodeOf(program, program.steps[i], label); });
    launch.ptx +=
        Cat("  add.u64 %step, %table, ", launch.table.size() * sizeof(int64_t), ";\n  {\n",
            step.code, NeedsSettling(program, i) ? "  nanosleep.u32 500000;\n" : "", label,
            "_end:\n  }\n", barrier);
    launch.table.insert(launch.table.end(), step.entries.begin(), step.entries.end());
    launch.essence += step.instruction + '\n';
  }
  launch.ptx += CopyShared(false) + "  ret;\n}\n";
  return launch;
}

}  // namespace atomcheck
