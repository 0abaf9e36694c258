#include "src/lower/tmem_tiling.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/preimage.h"
#include "src/lower/tensors.h"
#include "src/semantics/derive_descriptor.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostTabulatedValues = 1 << 20;

int64_t WarpsOver(const Layout& tile, const Operand& operand, int64_t element_bits) {
  if (operand.tmem_lanes_per_warp == 0) return 1;
  const int64_t lanes = CeilDiv(CheckedMul(tile.cosize(), element_bits), kTmemLanePitchBits);
  return CeilDiv(std::min(lanes, kTmemLanes), operand.tmem_lanes_per_warp);
}

// 0 unless it is one that a K-major descriptor has.
int64_t SwizzleSpanBytes(const Tensor& tensor) {
  const DescriptorMode* mode = ModeOfSwizzle(tensor);
  return mode && mode->k_major ? mode->swizzle->span_bytes : 0;
}

// Where the shared tensor keeps, before its swizzle, what belongs wherever this source run goes.
std::optional<Int> PlainBitOfRun(int64_t run, const Instruction& instruction, const Tile& tile,
                                 const Expr& first_to_bits) {
  const Instruction& nominal = instruction.by_element ? *instruction.by_element : instruction;
  const Route& route = nominal.route;
  const auto sources = Tabulate({route.each.element}, {route.from.element * route.element_bits})[0];
  const auto found = std::ranges::find(sources, run * nominal.from.runs->run_bits);
  if (found == sources.end()) return std::nullopt;
  const Expr to_bits = nominal.AddressOf(nominal.to, first_to_bits,
                                         (found - sources.begin()) * route.element_bits, {});
  std::vector<Expr> coordinate = tile.to.tensor->CoordinateAt(to_bits);
  coordinate.resize(tile.shape.size());
  return Assignment()(tile.from.tensor->PlainBitAddress(tile.from.Locate(coordinate)));
}

}  // namespace

Tiling TileTensorMemory(const Atom& atom, const Layout& tile, int64_t element_bits) {
  const InstructionPtr instruction = InstructionOf(atom, DefaultArchitecture());
  const std::optional<Side> tmem = instruction ? TensorMemorySide(*instruction) : std::nullopt;
  if (!tmem) throw InputError(Cat(atom.name, " does not reach tensor memory"));
  // The instruction decides, so that wrong traits are one finding and not two.
  const Traits traits = TrueTraits(*instruction, instruction->ParameterValues(atom.operands));
  const Operand& operand = instruction->operand(*tmem);
  const int64_t thread_bits = traits.ref.mode(1).size();
  const Expr thread =
      Expr::Index("thread", Int{instruction->lanes} * WarpsOver(tile, operand, element_bits));
  const Expr value = Expr::Index("value", CeilDiv(thread_bits, element_bits));
  const Expr address_bits =
      thread / instruction->lanes * operand.tmem_lanes_per_warp * kTmemLanePitchBits +
      (*traits.val_id)(traits.ref(thread % instruction->lanes, value * element_bits));
  const Expr index = Preimage(tile, address_bits / element_bits);
  const auto table = Tabulate(
      {value, thread}, {index, Equal(tile(index) * element_bits, address_bits), address_bits});
  if (const auto missing = std::ranges::find(table[1], 0); missing != table[1].end()) {
    throw NotALayout(Cat(instruction->name, " reaches ",
                         TmemPlaceText(table[2][missing - table[1].begin()]),
                         " of tensor memory, where ", tile, " has no element"));
  }
  const std::optional<Layout> once = FitLayout(table[0], ExtentOf(thread));
  if (!once) throw NotALayout(Cat("what ", instruction->name, " reaches is no tile of ", tile));
  return {CoalesceModes(
              Layout({once->mode(0), Layout({once->mode(1), Complement(*once, tile.size())})})),
          tile.mode_sizes()};
}

Tiling OnRegisterSide(Tiling tiling, const Instruction& instruction, const Traits& traits,
                      int64_t element_bits) {
  const Layout threads = Coalesce(tiling.tv.mode(0));
  const Leaf lanes = threads.leaves().front();
  if (tiling.map || lanes.stride != 0 || lanes.extent % (instruction.lanes * instruction.ctas) != 0)
    return tiling;
  if (instruction.reads_descriptor()) {
    tiling.tv = Layout({Layout(), tiling.tv.mode(1)});
    return tiling;
  }
  const Side tmem = *TensorMemorySide(instruction);
  const int64_t warp_values = instruction.operand(tmem).bits / element_bits;
  const int64_t own_values = instruction.operand(Opposite(tmem)).bits / element_bits;
  if (own_values == 0 || tiling.values() % warp_values != 0 ||
      tiling.values() > kMostTabulatedValues)
    return tiling;
  const Expr thread = Expr::Index("thread", tiling.threads());
  const Expr value = Expr::Index("value", Int{tiling.values() / warp_values} * own_values);
  const Expr number =
      traits.of(Opposite(tmem))(thread % instruction.lanes, value % own_values * element_bits);
  const std::optional<Layout> tv = FitLayout(
      Tabulate({value, thread},
               {tiling.tv(thread, value / own_values * warp_values + number / element_bits)})[0],
      tiling.threads());
  if (tv) tiling.tv = *tv;
  return tiling;
}

Scope WithDescriptorFields(Scope operands, const Instruction& instruction, const Tile& tile,
                           const Expr& first_to_bits) {
  const auto plain_bit = [&](int64_t run) {
    return PlainBitOfRun(run, instruction, tile, first_to_bits);
  };
  for (const Parameter& parameter : instruction.parameters) {
    const VariableInfo& info = parameter.variable.variable();
    std::optional<Int> value;
    if (parameter.is_swizzle_span) value = SwizzleSpanBytes(*tile.from.tensor);
    const std::optional<Int> far =
        parameter.distance_to_run ? plain_bit(*parameter.distance_to_run) : std::nullopt;
    if (far) value = (*far - plain_bit(0).value_or(0)) / kByteBits;
    // A layout that no descriptor can express is found out by the elements that then go astray.
    if (value)
      operands.try_emplace(info.name, std::clamp(*value, info.bounds.low, info.bounds.high));
  }
  return operands;
}

}  // namespace atomcheck
