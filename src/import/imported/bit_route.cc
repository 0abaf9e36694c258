#include "src/import/imported/bit_route.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/expr/sweep.h"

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

ListedInstruction ListedAs(std::string name, const BitRoute& route) {
  int64_t element_bits = kRegisterBits;
  while (!KeepsWhole(route, element_bits)) element_bits /= 2;
  ListedInstruction listed{std::move(name), route.lanes, route.from, route.to, element_bits};
  for (int64_t i = 0; i < std::ssize(route.sources); i += element_bits) {
    const BitSource& source = route.sources[i];
    const bool is_copy = source.kind == Kind::kSource;
    const bool is_zero = source.kind == Kind::kZero;
    const bool is_kept = route.IsKept(i / route.to.bits, i % route.to.bits);
    listed.elements.push_back({.from_lane = is_copy ? source.lane : 0,
                               .from_element = is_copy ? source.bit / element_bits : 0,
                               .is_written = !is_kept,
                               .is_read = !is_zero,
                               .is_defined = is_copy || is_zero || is_kept});
  }
  return listed;
}

}  // namespace atomcheck
