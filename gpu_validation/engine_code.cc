// Copies that one thread starts, and the waits for them. Only the first block runs these.
#include <algorithm>

#include "gpu_validation/kernel_text.h"

namespace atomcheck {
namespace {

constexpr int64_t kDescriptorBytes = 128;
constexpr const char* kAwaitStores = "  cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n";

// Every operand comes from the table, so that one compiled kernel serves every case of its shape.
class EngineWriter {
 public:
  EngineWriter(int64_t cta_mask, const std::string& label) {
    const std::string mask = Value("b32", cta_mask);
    code_.code +=
        Cat("  shr.b32 ", mask, ", ", mask, ", %cta; and.b32 ", mask, ", ", mask,
            ", 1; setp.eq.u32 %p, ", mask, ", 0; @%p bra ", label, "_end;\n  or.b32 ", mask,
            ", %thread, %block; setp.ne.u32 %p, ", mask, ", 0; @%p bra ", label, "_end;\n");
  }

  std::string Value(std::string_view type, const Expr& value) {
    const std::string name = Cat("%operand", code_.entries.size());
    code_.code += Cat("  .reg .", type, ' ', name, "; ld.global.", type, ' ', name, ", [%step+",
                      code_.entries.size() * sizeof(int64_t), "];\n");
    code_.entries.push_back(ConcreteValue(value, "an operand"));
    return name;
  }

  std::string Values(std::string_view type, const std::vector<Expr>& values) {
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const Expr& value : values) names.push_back(Value(type, value));
    return Cat('{', Join(names, ", "), '}');
  }

  std::string Address(std::string_view base, const Expr& offset_bytes) {
    const std::string name = Value("b64", offset_bytes);
    code_.code += Cat("  add.u64 ", name, ", ", name, ", ", base, ";\n");
    return name;
  }

  // The same place in another CTA's shared memory.
  std::string InCta(const std::string& address, int64_t cta) {
    const std::string rank = Value("b32", cta);
    const std::string name = rank + "_mapped";
    code_.code += Cat("  .reg .b64 ", name, "; mapa.shared::cluster.u64 ", name, ", ", address,
                      ", ", rank, ";\n");
    return name;
  }

  StepCode Finish(const std::string& instruction, const std::string& afterwards) {
    code_.instruction = instruction;
    code_.code += Cat("  ", instruction, '\n', afterwards);
    return std::move(code_);
  }

 private:
  StepCode code_;
};

std::string ReductionType(const TmaType& type, Reduction reduction) {
  if (reduction >= Reduction::kAnd) return Cat(".b", type.bits);
  const bool is_half = type.is_float() && type.bits == 16;
  return Cat(is_half && reduction == Reduction::kAdd ? ".noftz." : ".", type.name);
}

}  // namespace

StepCode CodeFor(const Program& program, const TensorIssue& issue, const std::string& label) {
  const Delivery& delivery = issue.delivery;
  EngineWriter writer(int64_t{1} << delivery.cta, label);
  const auto index = std::ranges::find(program.tensor_maps, issue.map.name, &TensorMap::name) -
                     program.tensor_maps.begin();
  const bool gathers = !issue.gathered_rows.empty();
  const bool is_im2col = issue.map.mode == TmaMode::kIm2col;
  const std::string map = writer.Address("%maps", index * kDescriptorBytes);
  const std::string tensor = Cat(
      '[', map, ", ",
      writer.Values("s32", gathers ? Concat({issue.coords[0]}, issue.gathered_rows) : issue.coords),
      ']');
  const std::string shared = Cat('[', writer.Address("%shared", issue.shared_bytes), ']');
  const std::string shape = Cat(".async.bulk.tensor.", issue.map.rank(), 'd');
  if (!issue.is_load()) {
    return writer.Finish(
        Cat("cp", delivery.reduction ? ".reduce" : "", shape, ".global.shared::cta",
            delivery.reduction ? Cat('.', *delivery.reduction) : "",
            gathers     ? ".tile::scatter4"
            : is_im2col ? ".im2col_no_offs"
                        : ".tile",
            ".bulk_group ", tensor, ", ", shared, ';'),
        kAwaitStores);
  }
  std::vector<Expr> offsets = issue.im2col_offsets;
  offsets.resize(issue.map.lower_corner.size());
  const std::string barrier =
      delivery.signals_pair_leader ? writer.InCta("%barrier", delivery.cta / 2 * 2) : "%barrier";
  // Some targets have these only in the form that stays within the CTA.
  const bool needs_own_form =
      !delivery.multicast && !delivery.signals_pair_leader &&
      (gathers || issue.map.type->bits < kByteBits || issue.map.swizzle->has_wide_atoms());
  std::string operands = Cat(shared, ", ", tensor, ", [", barrier, ']');
  if (is_im2col) operands += ", " + writer.Values("b16", offsets);
  if (delivery.multicast) operands += ", " + writer.Value("b16", *delivery.multicast);
  return writer.Finish(
      Cat("cp", shape, needs_own_form ? ".shared::cta" : ".shared::cluster", ".global",
          gathers     ? ".tile::gather4"
          : is_im2col ? ".im2col"
                      : ".tile",
          ".mbarrier::complete_tx::bytes", delivery.multicast ? ".multicast::cluster" : "",
          delivery.signals_pair_leader ? ".cta_group::2" : "", ' ', operands, ';'),
      "");
}

StepCode CodeFor(const BulkIssue& issue, const std::string& label) {
  const Delivery& delivery = issue.delivery;
  EngineWriter writer(int64_t{1} << delivery.cta, label);
  const std::string from = writer.Address(Cat('%', issue.from), issue.from_bytes);
  std::string to = writer.Address(Cat('%', issue.to), issue.to_bytes);
  std::string barrier = "%barrier";
  if (issue.from == issue.to) {
    to = writer.InCta(to, issue.to_cta);
    barrier = writer.InCta(barrier, issue.to_cta);
  }
  const bool is_store = issue.to == Space::kGlobal;
  std::string operands = Cat('[', to, "], [", from, "], ", writer.Value("b32", issue.size_bytes));
  if (!is_store) operands += Cat(", [", barrier, ']');
  if (delivery.multicast) operands += ", " + writer.Value("b16", *delivery.multicast);
  return writer.Finish(Cat(delivery.reduction ? "cp.reduce" : "cp", ".async.bulk",
                           is_store ? ".global" : ".shared::cluster",
                           issue.from == Space::kGlobal ? ".global" : ".shared::cta",
                           is_store ? ".bulk_group" : ".mbarrier::complete_tx::bytes",
                           delivery.multicast ? ".multicast::cluster" : "",
                           delivery.reduction ? Cat('.', *delivery.reduction,
                                                    ReductionType(*issue.type, *delivery.reduction))
                                              : "",
                           ' ', operands, ';'),
                       is_store ? kAwaitStores : "");
}

// A phase that ends shows that enough bytes came. A second phase that expects none ends only if no
// more did. Both waits are bounded.
StepCode CodeFor(const WaitIssue& issue, const std::string& label) {
  int64_t mask = 0;
  for (const int64_t cta : issue.ctas) mask |= int64_t{1} << cta;
  EngineWriter writer(mask, label);
  const std::string bytes = writer.Value("b32", issue.expected_bytes);
  const auto report = [&](WaitOutcome outcome) {
    return Cat("  red.global.max.u32 [%outcome], ", static_cast<int>(outcome), "; bra ", label,
               "_end;\n");
  };
  return writer.Finish(
      Cat("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%barrier], ", bytes, ';'),
      Cat("  .reg .b32 %tries; mov.u32 %tries, 0;\n", label, "_poll:\n",
          "  mbarrier.test_wait.parity.shared::cta.b64 %p, [%barrier], 0; @%p bra ", label,
          "_arrived;\n",
          "  nanosleep.u32 200; add.u32 %tries, %tries, 1; setp.lt.u32 %p, %tries, 100000; @%p "
          "bra ",
          label, "_poll;\n", report(WaitOutcome::kNeverEnded), label, "_arrived:\n",
          "  nanosleep.u32 10000; mbarrier.arrive.shared::cta.b64 _, [%barrier];\n",
          "  mbarrier.test_wait.parity.shared::cta.b64 %p, [%barrier], 1; @%p bra ", label,
          "_end;\n", "  nanosleep.u32 500000;\n", report(WaitOutcome::kSurplus)));
}

}  // namespace atomcheck
