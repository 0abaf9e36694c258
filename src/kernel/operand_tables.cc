#include "src/kernel/operand_tables.h"

#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/kernel/route_tables.h"
#include "src/semantics/meaning.h"

namespace atomcheck {
namespace {

constexpr int64_t kRowsOfWarp = 16;
constexpr uint64_t kDescriptorStartMask = kDescriptorReachBytes / kDescriptorUnitBytes - 1;
constexpr uint64_t kAbsoluteLeadingBits = uint64_t{0x1FF} << 52;

std::vector<StoredOperand::Stretch> StretchesAt(std::span<const uint32_t> first_bits,
                                                int64_t element_bits) {
  std::vector<bool> is_used(
      CeilDiv<int64_t>(std::ranges::max(first_bits) + element_bits, kByteBits));
  for (const uint32_t bit : first_bits) {
    for (int64_t byte = bit / kByteBits; byte * kByteBits < bit + element_bits; ++byte)
      is_used[byte] = true;
  }
  std::vector<StoredOperand::Stretch> stretches;
  for (uint32_t byte = std::ranges::min(first_bits) / kByteBits; byte < is_used.size(); ++byte) {
    if (!is_used[byte]) continue;
    if (stretches.empty() || stretches.back().first_byte + stretches.back().size_bytes != byte)
      stretches.push_back({byte});
    ++stretches.back().size_bytes;
  }
  return stretches;
}

StoredOperand Tabulated(const OperandIssue& issue, const OperandMeaning& meaning) {
  const auto [rows, columns] = issue.instruction.ExtentOf(issue.operand, issue.space);
  StoredOperand table{rows, columns, issue.instruction.ElementBits(issue.operand, issue.space)};
  const Move& move = meaning.moves[0];
  const std::vector<std::vector<int64_t>> runs =
      Tabulate(move.index,
               {meaning.row * columns + meaning.column, ImageBit(issue.space, meaning.stored_bit)});
  table.first_bits.resize(rows * columns);
  for (size_t run = 0; run < runs[0].size(); ++run) {
    for (int64_t i = 0; i * table.element_bits < move.run_bits; ++i)
      table.first_bits[runs[0][run] + i] =
          static_cast<uint32_t>(runs[1][run] + i * table.element_bits);
  }
  table.whole = StretchesAt(table.first_bits, table.element_bits);
  if (issue.instruction.kind->family == MatrixFamily::kWgmma &&
      issue.operand == MatrixOperand::kA) {
    for (int64_t row = 0; row < rows; row += kRowsOfWarp)
      table.by_warp.push_back(
          StretchesAt(std::span(table.first_bits).subspan(row * columns, kRowsOfWarp * columns),
                      table.element_bits));
  }
  for (int64_t cta = 0; cta < issue.instruction.ctas && issue.instruction.ctas > 1 &&
                        issue.operand == MatrixOperand::kB;
       ++cta) {
    for (const uint32_t bit : table.first_bits)
      table.pair_first_bits.push_back(
          static_cast<uint32_t>(bit + cta * kCtaPitchBytes * kByteBits));
  }
  return table;
}

}  // namespace

MatrixDescriptor DescriptorGiven(Turn& turn, uint64_t bits, MatrixFamily family) {
  try {
    return DecodeDescriptor(bits, family);
  } catch (const InputError& error) {
    const std::string words = Cat("the descriptor ", DescriptorText(bits), ": ", error.what());
    if ((bits & kAbsoluteLeadingBits) != 0) turn.run.findings.GiveUp(turn.pc, words);
    turn.Misuse(turn.lanes, "must not give " + words);
  }
}

const StoredOperand& OperandTables::Find(Turn& turn, const OperandIssue& issue, uint64_t given) {
  const MatrixInstruction& shape = issue.instruction;
  const StoredKey key{shape.kind,
                      {shape.m, shape.n, shape.ctas, shape.scales, shape.is_weight_stationary,
                       shape.ElementBits(issue.operand, issue.space)},
                      issue.operand,
                      issue.space,
                      issue.major,
                      given};
  if (const auto found = stored_.find(key); found != stored_.end()) return found->second;
  Part part;
  const OperandMeaning meaning = MeaningOf(issue, turn.run.target, 0, {}, part);
  turn.Judge(part, turn.lanes);
  if (meaning.moves.empty() || !part.doubts.empty()) throw Halt{};
  turn.run.findings.RestOn(meaning.evidence);
  return stored_[key] = Tabulated(issue, meaning);
}

PlacedOperand OperandTables::InShared(Turn& turn, const MatrixInstruction& instruction,
                                      MatrixOperand operand, Major major, uint64_t descriptor) {
  const uint64_t base_byte = (descriptor & kDescriptorStartMask) * kDescriptorUnitBytes /
                             kSwizzlePeriodBytes * kSwizzlePeriodBytes;
  const uint64_t from_base = descriptor - base_byte / kDescriptorUnitBytes;
  static const Expr kOneCall = Expr::Index("call", 1);
  OperandIssue issue{instruction,    operand,
                     Space::kShared, kOneCall,
                     major,          DescriptorGiven(turn, descriptor, instruction.kind->family)};
  if (turn.run.options.observer)
    turn.run.options.observer->OnDescriptorRead(turn.executed(), issue);
  issue.descriptor.start_bytes = issue.descriptor.start_bytes - base_byte;
  return {&Find(turn, issue, from_base), Window::kShared, base_byte};
}

PlacedOperand OperandTables::InTensorMemory(Turn& turn, const MatrixInstruction& instruction,
                                            MatrixOperand operand, int64_t address_bits) {
  const OperandIssue issue{.instruction = instruction,
                           .operand = operand,
                           .space = Space::kTensorMemory,
                           .call = Expr::Index("call", 1),
                           .first_bit = address_bits};
  return {&Find(turn, issue, address_bits), Window::kTensor};
}

OperandTables::Fragment OperandTables::FirstWarpOf(const Layout& layout, int64_t all_rows,
                                                   int64_t rows) {
  const Expr lane = Expr::Index("lane", kLanes),
             value = Expr::Index("value", layout.mode(1).size());
  const int64_t columns = layout.size() / all_rows;
  const Expr element = layout(lane, value);
  const std::vector<int64_t> elements =
      Tabulate({lane, value}, {element % all_rows * columns + element / all_rows})[0];
  return {rows, columns, {elements.begin(), elements.end()}};
}

const HeldOperand& OperandTables::Place(const Code& code, const Fragment& fragment,
                                        const std::vector<Reg>& registers) {
  const auto [found, is_new] = held_.try_emplace({&fragment, registers});
  HeldOperand& held = found->second;
  by_operand_[&registers] = &held;
  if (!is_new) return held;
  const size_t values = fragment.elements.size() / kLanes,
               values_in_register = values / registers.size();
  held = {fragment.rows, fragment.columns,
          code.registers[registers[0]].bits / static_cast<int64_t>(values_in_register),
          std::vector<uint32_t>(fragment.elements.size())};
  for (size_t value = 0; value < values; ++value) {
    const RegisterInfo& info = code.registers[registers[value / values_in_register]];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      held.first_bits.at(fragment.elements[lane * values + value]) =
          static_cast<uint32_t>((info.first_byte + lane * info.pitch_bytes) * kByteBits +
                                value % values_in_register * held.slot_bits);
    }
  }
  return held;
}

const HeldOperand& OperandTables::InRegisters(const Code& code, const MmaForm& form,
                                              MmaOperand operand,
                                              const std::vector<Reg>& registers) {
  if (const auto found = by_operand_.find(&registers); found != by_operand_.end())
    return *found->second;
  Fragment& fragment = warp_fragments_[{&form, operand}];
  const int64_t rows = form.shape_mnk[ModesOf(operand)[0]];
  if (fragment.elements.empty()) fragment = FirstWarpOf(form.FragmentOf(operand), rows, rows);
  return Place(code, fragment, registers);
}

const HeldOperand& OperandTables::InRegisters(const Code& code,
                                              const MatrixInstruction& instruction,
                                              MmaOperand operand,
                                              const std::vector<Reg>& registers) {
  if (const auto found = by_operand_.find(&registers); found != by_operand_.end())
    return *found->second;
  const std::string shape =
      Cat('m', instruction.m, 'n', instruction.n, 'k', instruction.kind->dense_k());
  Fragment& fragment = warpgroup_fragments_[{shape, operand}];
  if (fragment.elements.empty())
    fragment =
        FirstWarpOf(FindMmaFragment(shape, operand, *instruction.a).tv, instruction.m, kRowsOfWarp);
  return Place(code, fragment, registers);
}

}  // namespace atomcheck
