// Copies that one thread starts, and the waits for them. Only the first block runs these.
#include <algorithm>

#include "gpu_validation/kernel_text.h"

namespace atomcheck {
namespace {

constexpr int64_t kDescriptorBytes = 128;
constexpr const char* kAwaitStores = "  cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n";

enum class Runners : uint8_t { kFirstThread, kFirstWarp };

// Every operand comes from the table, so that one compiled kernel serves every case of its shape.
class EngineWriter {
 public:
  EngineWriter(int64_t cta_mask, const std::string& label,
               Runners runners = Runners::kFirstThread) {
    const std::string mask = Value("b32", cta_mask);
    code_.code +=
        Cat("  shr.b32 ", mask, ", ", mask, ", %cta; and.b32 ", mask, ", ", mask,
            ", 1; setp.eq.u32 %p, ", mask, ", 0; @%p bra ", label, "_end;\n  shr.u32 ", mask,
            ", %thread, ", runners == Runners::kFirstWarp ? 5 : 0, "; or.b32 ", mask, ", ", mask,
            ", %block; setp.ne.u32 %p, ", mask, ", 0; @%p bra ", label, "_end;\n");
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

  void Prepare(const std::string& code) { code_.code += code; }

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

std::string MapAddress(const Program& program, const TensorMap& map, EngineWriter& writer) {
  const auto index = std::ranges::find(program.tensor_maps, map.name, &TensorMap::name) -
                     program.tensor_maps.begin();
  return writer.Address("%maps", index * kDescriptorBytes);
}

// A field of a map, as tensormap.replace names it.
struct Field {
  enum class Kind : uint8_t { kImmediate, kWord, kStride, kAddress };
  std::string name;
  Kind kind = Kind::kImmediate;
  int64_t value = 0;
  std::optional<size_t> dimension;

  bool operator==(const Field&) const = default;
};

// PTX numbers the types in another order than the driver does.
int64_t ElementTypeNumber(const TmaType& type) {
  static constexpr std::array<std::string_view, 3> kReordered = {"f32_ftz", "f64", "bf16"};
  constexpr int64_t kFirstReordered = 8;
  const auto* const found = std::ranges::find(kReordered, type.name);
  return found == kReordered.end() ? type.code : kFirstReordered + (found - kReordered.begin());
}

std::vector<Field> FieldsOf(const TensorMap& map) {
  using enum Field::Kind;
  // The driver's later codes are the 128B swizzle with each atomicity in turn.
  constexpr int kWidestSwizzle = 3;
  std::vector<Field> fields = {
      {"global_address", kAddress, ConcreteValue(map.address_bytes, "an address")},
      {"rank", kWord, map.rank() - 1},
      {"elemtype", kImmediate, ElementTypeNumber(*map.type)},
      {"interleave_layout", kImmediate, static_cast<int64_t>(map.interleave)},
      {"swizzle_mode", kImmediate, std::min(map.swizzle->code, kWidestSwizzle)},
      {"swizzle_atomicity", kImmediate, std::max(map.swizzle->code - kWidestSwizzle, 0)},
      {"fill_mode", kImmediate, static_cast<int64_t>(map.fill)}};
  const auto add = [&](const char* name, Field::Kind kind, const std::vector<Expr>& values) {
    for (size_t i = 0; i < values.size(); ++i)
      fields.push_back({name, kind, ConcreteValue(values[i], "a tensor map's field"), i});
  };
  add("global_dim", kWord, map.dims);
  add("global_stride", kStride, map.strides_bytes);
  add("box_dim", kWord, map.box);
  add("element_stride", kWord, map.element_strides);
  return fields;
}

std::string Replacement(const Field& field, EngineWriter& writer) {
  using enum Field::Kind;
  const char* type = field.kind >= kStride ? "b64" : "b32";
  const std::string value = field.kind == kImmediate ? Cat(field.value)
                            : field.kind == kAddress ? writer.Address("%global", field.value)
                                                     : writer.Value(type, field.value);
  return Cat("@%p tensormap.replace.tile.", field.name, ".shared::cta.b1024.", type, " [%shared], ",
             field.dimension ? Cat(*field.dimension, ", ") : "", value, ";\n  ");
}

}  // namespace

// The first warp borrows the first bytes of shared memory for the copy of the map, a word a lane.
StepCode CodeFor(const Program& program, const ReplaceIssue& issue, const std::string& label) {
  EngineWriter writer(1, label, Runners::kFirstWarp);
  const std::string map = MapAddress(program, issue.after, writer);
  const std::vector<Field> kept = FieldsOf(issue.before);
  std::string instructions;
  for (const Field& field : FieldsOf(issue.after)) {
    if (!std::ranges::contains(kept, field)) instructions += Replacement(field, writer);
  }
  writer.Prepare(
      Cat("  .reg .b32 %borrowed; mad.wide.u32 %near, %thread, 4, %shared; mad.wide.u32 %far, "
          "%thread, 4, ",
          map, ";\n  ld.shared.u32 %borrowed, [%near]; ld.volatile.global.u32 %value, [%far];\n",
          "  st.shared.u32 [%near], %value; bar.warp.sync -1; setp.eq.u32 %p, %thread, 0;\n"));
  return writer.Finish(
      Cat(instructions, "bar.warp.sync -1;\n  tensormap.cp_fenceproxy.global.shared::cta",
          ".tensormap::generic.release.gpu.sync.aligned [", map, "], [%shared], ", kDescriptorBytes,
          ';'),
      "  bar.warp.sync -1; st.shared.u32 [%near], %borrowed;\n");
}

StepCode CodeFor(const Program& program, const TensorIssue& issue, const std::string& label) {
  const Delivery& delivery = issue.delivery;
  EngineWriter writer(int64_t{1} << delivery.cta, label);
  const bool gathers = !issue.gathered_rows.empty();
  const bool is_im2col = issue.map.mode == TmaMode::kIm2col;
  const std::string map = MapAddress(program, issue.map, writer);
  writer.Prepare(
      Cat("  fence.proxy.tensormap::generic.acquire.sys [", map, "], ", kDescriptorBytes, ";\n"));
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
  if (issue.byte_mask) operands += ", " + writer.Value("b16", *issue.byte_mask);
  return writer.Finish(
      Cat(delivery.reduction ? "cp.reduce" : "cp", ".async.bulk",
          is_store ? ".global" : ".shared::cluster",
          issue.from == Space::kGlobal ? ".global" : ".shared::cta",
          is_store ? ".bulk_group" : ".mbarrier::complete_tx::bytes",
          delivery.multicast ? ".multicast::cluster" : "", issue.byte_mask ? ".cp_mask" : "",
          delivery.reduction
              ? Cat('.', *delivery.reduction, ReductionType(*issue.type, *delivery.reduction))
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
