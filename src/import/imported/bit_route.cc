#include "src/import/imported/bit_route.h"

#include <algorithm>
#include <bit>

#include "src/expr/sweep.h"
#include "src/toml/quoted.h"

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;

bool KeepsWhole(const BitRoute& route, int64_t element_bits) {
  if (route.from.bits % element_bits != 0 || route.to.bits % element_bits != 0) return false;
  for (size_t i = 0; i < route.sources.size(); ++i) {
    const auto offset = static_cast<int32_t>(i % element_bits);
    BitSource expected = route.sources[i - offset];
    const bool has_place = expected.kind == Kind::kSource || expected.kind == Kind::kKept;
    if (has_place && expected.bit % element_bits != 0) return false;
    if (has_place) expected.bit += offset;
    if (route.sources[i] != expected) return false;
  }
  return true;
}

std::string OperandText(const Operand& operand) {
  return Cat("{ space = \"", operand.space, "\", bits = ", operand.bits,
             operand.in_memory() ? Cat(", align = ", CeilDiv(operand.align_bits, kByteBits),
                                       ", lanes = ", operand.lanes)
                                 : "",
             " }");
}

}  // namespace

BitRoute BitRoute::Idle(int64_t lanes, const Operand& from, const Operand& to) {
  BitRoute route{lanes, from, to};
  for (int64_t i = 0; i < to.lanes * to.bits; ++i)
    route.sources.push_back(Kept(i / to.bits, i % to.bits));
  return route;
}

BitRoute BitRoute::Of(const Instruction& instruction, const Scope& operands) {
  BitRoute result = Idle(instruction.lanes, instruction.from, instruction.to);
  const Route route = instruction.BoundRoute(instruction.ParameterValues(operands));
  enum Column : uint8_t { kWrites, kDefined, kReads, kFromLane, kFromElement, kToLane, kToElement };
  const auto table = Tabulate({route.each.lane, route.each.element},
                              {route.writes, route.defined, route.reads, route.from.lane,
                               route.from.element, route.to.lane, route.to.element});
  for (size_t i = 0; i < table[kWrites].size(); ++i) {
    for (int64_t bit = 0; bit < route.element_bits && table[kWrites][i] != 0; ++bit) {
      result.At(table[kToLane][i], table[kToElement][i] * route.element_bits + bit) =
          table[kDefined][i] == 0 ? BitSource{Kind::kUndefined}
          : table[kReads][i] == 0
              ? BitSource{Kind::kZero}
              : Source(table[kFromLane][i], table[kFromElement][i] * route.element_bits + bit);
    }
  }
  return result;
}

void BitRoute::DropIgnoredLanes() {
  uint64_t read_lanes = 1;
  uint64_t written_lanes = 1;
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    if (sources[i].kind == Kind::kSource)
      read_lanes = std::max<uint64_t>(read_lanes, sources[i].lane + 1);
    if (!IsKept(i / to.bits, i % to.bits)) written_lanes = i / to.bits + 1;
  }
  if (from.in_memory()) from.lanes = static_cast<int64_t>(std::bit_ceil(read_lanes));
  if (to.in_memory()) to.lanes = static_cast<int64_t>(std::bit_ceil(written_lanes));
  sources.resize(to.lanes * to.bits);
}

void WriteInstruction(const std::string& name, const BitRoute& route, Location origin,
                      Imported& out) {
  int64_t element_bits = kRegisterBits;
  while (!KeepsWhole(route, element_bits)) element_bits /= 2;
  std::vector<int64_t> lanes, elements, writes, reads, defined;
  for (int64_t i = 0; i < std::ssize(route.sources); i += element_bits) {
    const BitSource& source = route.sources[i];
    const bool is_copy = source.kind == Kind::kSource;
    lanes.push_back(is_copy ? source.lane : 0);
    elements.push_back(is_copy ? source.bit / element_bits : 0);
    writes.push_back(!route.IsKept(i / route.to.bits, i % route.to.bits));
    reads.push_back(source.kind != Kind::kZero);
    defined.push_back(is_copy || source.kind == Kind::kZero || writes.back() == 0);
  }
  out.Line(Cat("[instruction.", Quoted(name), "]\nlanes = ", route.lanes,
               "\nfrom = ", OperandText(route.from), "\nto = ", OperandText(route.to),
               "\nelement_bits = ", element_bits, "\ncomes_from.lane = [", Join(lanes, ", "),
               "]\ncomes_from.element = [", Join(elements, ", "), ']'),
           origin);
  for (const auto& [key, values] :
       {std::pair{"writes", writes}, {"reads", reads}, {"defined", defined}}) {
    if (std::ranges::contains(values, 0))
      out.Line(Cat(key, " = [", Join(values, ", "), ']'), origin);
  }
}

}  // namespace atomcheck
