// mma.sync and wgmma, whose results are in registers.
#include "src/kernel/products.h"

#include <algorithm>

#include "src/kernel/actions.h"
#include "src/semantics/instructions.h"
#include "src/semantics/meaning.h"

namespace atomcheck {
namespace {

constexpr int64_t kWarpsOfWarpgroup = kWarpgroupThreads / kLanes;
constexpr int kLanesOfQuad = 4;
constexpr int kQuads = kLanes / kLanesOfQuad;

void TellOperandLandings(Turn& turn, const Factor& factor, MatrixOperand operand,
                         int64_t first_row) {
  const MatrixView& view = factor.view;
  const auto count = static_cast<size_t>(CeilDiv(view.type->bits, kByteBits));
  for (int64_t i = 0; i < view.rows * view.columns; ++i) {
    turn.run.options.observer->OnLanding(
        turn.executed(), {.space = Space::kOperand,
                          .block = turn.cta.number,
                          .address = static_cast<uint64_t>(first_row + i / view.columns),
                          .thread = i % view.columns,
                          .operand = operand,
                          .tags = {factor.tags + view.first_bits[i] / kByteBits, count}});
  }
}

Factor FactorIn(RegisterFile& file, const HeldOperand& held, const ElementType& type,
                const std::vector<Reg>& registers) {
  for (const Reg reg : registers) file.TagsOf(reg);
  const auto writer_of = [&file, &registers](uint32_t byte) {
    const auto holds_it = [&](Reg reg) {
      return byte >= file.ByteOf(reg, 0) && byte < file.ByteOf(reg, kLanes);
    };
    return file.use(*std::ranges::find_if(registers, holds_it)).writer;
  };
  return {{&type, held.rows, held.columns, held.first_bits.data(), file.bytes(), held.slot_bits},
          file.tags(),
          writer_of};
}

// Quad q gives the scales of row q, and of row q + 8 from its next lane. `first_bits` gets their
// places.
Factor ScalesOf(Turn& turn, const action::WarpMma& mma, const action::ScaleSource& source,
                int64_t rows, std::vector<uint32_t>& first_bits) {
  RegisterFile& file = turn.warp.registers;
  const uint64_t first_byte = turn.Uniform(source.byte, "which bytes are scales"),
                 giver = turn.Uniform(source.thread, "which threads give scales");
  const uint64_t givers = rows / kQuads;
  if (first_byte % mma.scales != 0 || first_byte >= sizeof(uint32_t) ||
      giver >= kLanesOfQuad / givers)
    turn.Misuse(turn.lanes, Cat("cannot take scales from byte ", first_byte, " of thread ", giver));
  for (int64_t row = 0; row < rows; ++row) {
    const auto lane = static_cast<int>(row % kQuads * kLanesOfQuad + giver * givers + row / kQuads);
    for (int64_t i = 0; i < mma.scales; ++i)
      first_bits.push_back(
          static_cast<uint32_t>((file.ByteOf(source.data, lane) + first_byte + i) * kByteBits));
  }
  file.TagsOf(source.data);
  return {{mma.scale_type, rows, mma.scales, first_bits.data(), file.bytes(), kByteBits},
          file.tags()};
}

// ptxas itself fences arithmetic that a compiler has moved below a wgmma.fence.
void CheckFenced(Turn& turn, const action::WarpgroupMma& mma) {
  Warp& warp = turn.warp;
  Findings& findings = turn.run.findings;
  RegisterUse last;
  for (const std::vector<Reg>* registers : {&mma.a, &turn.operation.writes}) {
    for (const Reg reg : *registers) {
      if (warp.registers.use(reg).written_at > last.written_at) last = warp.registers.use(reg);
    }
  }
  if (last.written_at < warp.wgmma_fence_at) return;
  if (warp.wgmma_fence_at > warp.wgmma_wait_at && !turn.run.options.is_strict)
    return findings.Assume(
        "a register that is written between a wgmma.fence and its wgmma needs no second fence");
  const bool is_first = warp.wgmma_fence_at == 0;
  // One finding does for the wgmmas that follow too.
  warp.wgmma_fence_at = warp.order.now();
  if (!findings.IsNew(Rule::kDataRace, Severity::kError, turn.pc, last.writer)) return;
  findings
      .Add(Rule::kDataRace, turn.pc, last.writer,
           is_first ? Cat("no wgmma.fence comes before the first wgmma of ", turn.Who(turn.lanes))
                    : Cat("for ", turn.Who(turn.lanes),
                          ", no wgmma.fence lies between this wgmma and line ",
                          findings.LineOf(last.writer), ", which uses one of its registers"))
      .missing = MissingOrder::kWgmmaFence;
}

void HoldRegisters(Turn& turn, const action::WarpgroupMma& mma) {
  RegisterFile& file = turn.warp.registers;
  const Time now = turn.warp.order.now();
  for (const Reg reg : mma.a) {
    CheckNotHeld(turn, reg, Effect::kRead);
    file.use(reg) = {file.use(reg).writer, 0, now, turn.pc, Effect::kRead};
  }
  uint16_t index = 0;
  for (const Reg reg : turn.operation.writes) {
    const RegisterUse& use = file.use(reg);
    const bool accumulates =
        use.held_for == Effect::kReduce && use.held_as == index &&
        turn.run.code.operations[use.holder].writes.size() == turn.operation.writes.size();
    if (!accumulates) CheckNotHeld(turn, reg, Effect::kWrite);
    file.use(reg) = {turn.pc, 0, now, turn.pc, Effect::kReduce, index++};
  }
}

// The four warps must make the same wgmmas.
void JoinWarpgroup(Turn& turn, uint64_t operands_hash) {
  Warp& warp = turn.warp;
  const int64_t first_warp = turn.executed().warp / kWarpsOfWarpgroup * kWarpsOfWarpgroup;
  if (first_warp + kWarpsOfWarpgroup > turn.run.warps_per_cta)
    turn.Misuse(turn.lanes, "cannot run a wgmma without a whole warpgroup of 128 threads");
  for (const Warp& other : turn.cta.warps.subspan(first_warp, kWarpsOfWarpgroup)) {
    const size_t index = warp.first_wgmma + warp.wgmmas.size() - other.first_wgmma;
    if (index < other.wgmmas.size() && other.wgmmas[index].operands_hash != operands_hash)
      turn.Misuse(turn.lanes,
                  "must give this wgmma the same shape and descriptors as the other warps of its "
                  "warpgroup");
  }
  warp.wgmmas_issued_at = warp.order.now();
  warp.wgmmas.push_back({warp.order.now(), operands_hash});
}

}  // namespace

Factor FactorIn(Turn& turn, const PlacedOperand& operand, const ElementType& type, int64_t cta) {
  BlockMemory& memory =
      operand.window == Window::kShared ? turn.cluster.shared : turn.cluster.tensor;
  const uint64_t base = cta * kCtaPitchBytes + operand.base_byte;
  const StoredOperand& table = *operand.table;
  const std::vector<uint32_t>& first_bits =
      table.pair_first_bits.empty() ? table.first_bits : table.pair_first_bits;
  return {{&type, std::ssize(first_bits) / table.columns, table.columns, first_bits.data(),
           memory.bytes() + base, table.element_bits},
          memory.tags() + base,
          [&memory, base](uint32_t byte) {
            return WriterOf(memory.ChunkAt(base + byte), base + byte);
          }};
}

void TouchOperand(Turn& turn, const Accessor& accessor, const PlacedOperand& operand,
                  std::span<const StoredOperand::Stretch> stretches, int64_t cta) {
  for (const StoredOperand::Stretch& stretch : stretches)
    TouchMemory(turn, accessor, {operand.window, operand.base_byte + stretch.first_byte, cta},
                stretch.size_bytes);
}

void RunProduct(Turn& turn, MatrixProduct product, const ProductFactors& factors,
                int64_t first_row) {
  Run& run = turn.run;
  const auto view_of = [](const std::optional<Factor>& factor) {
    return factor ? std::optional(factor->view) : std::nullopt;
  };
  const auto tags_of = [](const std::optional<Factor>& factor) {
    return factor ? factor->tags : nullptr;
  };
  product.architecture = run.target.architecture;
  product.a = factors.a.view;
  product.b = factors.b.view;
  product.d = factors.d.view;
  product.c = view_of(factors.c);
  product.a_scales = view_of(factors.a_scales);
  product.b_scales = view_of(factors.b_scales);
  if (run.tells_landings) {
    TellOperandLandings(turn, factors.a, MatrixOperand::kA, first_row);
    TellOperandLandings(turn, factors.b, MatrixOperand::kB, 0);
  }
  const auto writer_of = [&](ProductPlace::Operand operand, int64_t row, int64_t column) {
    const Factor& factor = operand == ProductPlace::Operand::kA   ? factors.a
                           : operand == ProductPlace::Operand::kB ? factors.b
                           : factors.c                            ? *factors.c
                                                                  : factors.d;
    return run.findings.TextAt(
        factor.writer_of(factor.view.first_bits[row * factor.view.columns + column] / kByteBits));
  };
  run.tracker.Propagate(
      {turn.operation.text, first_row, writer_of, [&] { return turn.Who(turn.lanes); }}, product,
      {factors.a.tags, factors.b.tags, tags_of(factors.c), tags_of(factors.a_scales),
       tags_of(factors.b_scales), factors.d.tags});
  if (!run.options.computes) return;
  run.findings.RestOn(EvidenceOfRounding(product));
  Multiply(product);
}

LaneMask Execute(const action::WarpMma& mma, Turn& turn) {
  const MmaForm& form = *mma.form;
  if (turn.IsFirstRun()) {
    Part part;
    RequireArchitecture(form.instruction, form.architectures, {}, turn.run.target, part);
    turn.Judge(part, turn.lanes);
    turn.run.findings.RestOn(form.evidence);
  }
  RegisterFile& file = turn.warp.registers;
  const auto factor = [&](MmaOperand operand, const std::vector<Reg>& registers) {
    return FactorIn(file,
                    turn.run.tables.operands.InRegisters(turn.run.code, form, operand, registers),
                    form.type(operand), registers);
  };
  ProductFactors factors{factor(MmaOperand::kA, mma.a), factor(MmaOperand::kB, mma.b),
                         factor(MmaOperand::kC, turn.operation.writes),
                         factor(MmaOperand::kC, mma.c)};
  std::vector<uint32_t> a_scale_bits, b_scale_bits;
  if (mma.a_scales)
    factors.a_scales = ScalesOf(turn, mma, *mma.a_scales, form.shape_mnk[0], a_scale_bits);
  if (mma.b_scales)
    factors.b_scales = ScalesOf(turn, mma, *mma.b_scales, form.shape_mnk[1], b_scale_bits);
  RunProduct(turn,
             {.unit = MatrixUnit::kMmaSync,
              .saturates = mma.saturates,
              .bit_product = mma.counts_differences ? BitProduct::kXor : BitProduct::kAnd,
              .rounding = mma.rounding},
             factors, 0);
  for (const Reg reg : turn.operation.writes) file.NoteTags(reg, kAllLanes);
  return turn.lanes;
}

// Each warp works out its own 16 rows.
LaneMask Execute(const action::WarpgroupMma& mma, Turn& turn) {
  const MatrixInstruction& instruction = mma.instruction;
  Run& run = turn.run;
  if (turn.IsFirstRun()) {
    Part part;
    RequireExists(instruction, run.target, {}, part);
    turn.Judge(part, turn.lanes);
  }
  const uint64_t a_descriptor =
      mma.a.empty() ? turn.Uniform(mma.a_descriptor, "A's descriptor") : 0;
  const uint64_t b_descriptor = turn.Uniform(mma.b_descriptor, "B's descriptor");
  const bool keeps_d = turn.Uniform(mma.keeps_d, "scale-d") != 0;
  JoinWarpgroup(turn, MixHash(MixHash(instruction.n, a_descriptor), b_descriptor));
  CheckFenced(turn, mma);

  RegisterFile& file = turn.warp.registers;
  OperandTables& tables = run.tables.operands;
  WarpOrder& order = turn.warp.order;
  const Accessor reader{
      order.ViewOfAll(kAllLanes),
      order.NowIn(SlotOf(turn.warp.number, WarpStream::kWgmma), kAllLanes, turn.pc),
      {Effect::kRead, Channel::kAsync, SyncScope::kWeak, Completion::kWarpgroupMma}};
  const std::vector<Reg>& d = turn.operation.writes;
  ProductFactors factors{.d = FactorIn(file,
                                       tables.InRegisters(run.code, instruction, MmaOperand::kC, d),
                                       *instruction.d, d)};
  if (keeps_d) factors.c = factors.d;
  const int64_t part = turn.executed().warp % kWarpsOfWarpgroup, rows = factors.d.view.rows;
  if (mma.a.empty()) {
    const PlacedOperand a =
        tables.InShared(turn, instruction, MatrixOperand::kA, mma.a_major, a_descriptor);
    if (!run.options.is_strict)
      run.findings.Assume("each warp of a wgmma reads only its own 16 rows of A");
    TouchOperand(turn, reader, a, run.options.is_strict ? a.table->whole : a.table->by_warp[part],
                 turn.cta.rank);
    factors.a = FactorIn(turn, a, *instruction.a, turn.cta.rank);
    factors.a.view.first_bits += part * rows * factors.a.view.columns;
    factors.a.view.rows = rows;
  } else {
    factors.a = FactorIn(file, tables.InRegisters(run.code, instruction, MmaOperand::kA, mma.a),
                         *instruction.a, mma.a);
  }
  const PlacedOperand b =
      tables.InShared(turn, instruction, MatrixOperand::kB, mma.b_major, b_descriptor);
  TouchOperand(turn, reader, b, b.table->whole, turn.cta.rank);
  factors.b = FactorIn(turn, b, *instruction.b, turn.cta.rank);
  RunProduct(turn,
             {.unit = MatrixUnit::kWgmma,
              .negates_a = mma.negates_a,
              .negates_b = mma.negates_b,
              .saturates = mma.saturates},
             factors, part * rows);
  for (const Reg reg : d) file.NoteTags(reg, kAllLanes);
  HoldRegisters(turn, mma);
  return turn.lanes;
}

}  // namespace atomcheck
