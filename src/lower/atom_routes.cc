#include "src/lower/atom_routes.h"

#include <algorithm>

#include "src/catalogue/traits.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

std::string Range(std::string_view unit, Int first, Int count) {
  return count == 1 ? Cat(unit, ' ', first) : Cat(unit, "s ", first, '-', first + count - 1);
}

// "lane 5, register 1, bits 0-15" or "row 9, bytes 4-5". In tensor memory, `bit` is an address.
std::string DescribePlace(const Instruction& instruction, const Operand& operand, Int lane, Int bit,
                          Int bits) {
  if (!operand.in_memory())
    return Cat("lane ", lane, ", register ", bit / kRegisterBits, ", ",
               Range("bit", bit % kRegisterBits, bits));
  if (operand.space == Space::kTensorMemory)
    return Cat("tensor-memory ", TmemPlaceText(bit), ", ", Range("bit", bit % kTmemCellBits, bits));
  const bool whole_bytes = bit % kByteBits == 0 && bits % kByteBits == 0;
  return Cat(
      instruction.lanes > 1 ? Cat("row ", lane) : ToString(operand.space) + " memory", ", ",
      whole_bytes ? Range("byte", bit / kByteBits, bits / kByteBits) : Range("bit", bit, bits));
}

// One atom's claim. Descriptions outlive the document, so it holds copies.
struct RouteClaim {
  Atom atom;
  Traits traits;
  InstructionPtr instruction;
  std::vector<Expr> parameters = instruction->ParameterValues(atom.operands);
  Route route = instruction->BoundRoute(parameters);
  Expr bit = Expr::Index("bit", route.element_bits);

  const Position& On(Side side) const { return side == Side::kSrc ? route.from : route.to; }
  Expr BitOn(Side side) const { return On(side).element * route.element_bits + bit; }
  Expr NumberOn(Side side) const {
    return NumberAt(*instruction, parameters, traits, side, On(side).lane, BitOn(side));
  }
  Expr AddressOn(Side side) const {
    const Operand& operand = instruction->operand(side);
    return operand.space == Space::kTensorMemory
               ? instruction->AddressOf(operand, 0, BitOn(side), parameters)
               : BitOn(side);
  }

  Expr IsTrue() const {
    const Expr arrives = route.writes && route.reads && route.defined;
    const std::optional<Side> tmem = TensorMemorySide(*instruction);
    if (!tmem) return arrives && Equal(NumberOn(Side::kSrc), NumberOn(Side::kDst));
    // CuTe reads ValID both by logical bit and by position on this side, so the two must agree.
    const Expr number = NumberOn(Opposite(*tmem));
    return arrives && IsBelow(number, traits.val_id->size()) &&
           Equal((*traits.val_id)(number), AddressOn(*tmem)) &&
           Equal(traits.of(*tmem)(0, number), number);
  }

  // Where the traits put, on `side`, the bit that is on the other side of this point of the route.
  std::string ClaimedPlace(Side side, Int bits, const Assignment& at) const {
    const Operand& operand = instruction->operand(side);
    const int64_t number = Narrow(at(NumberOn(Opposite(side))));
    if (operand.space == Space::kTensorMemory)
      return DescribePlace(*instruction, operand, 0, (*traits.val_id)(number), bits);
    const int64_t index = Narrow(at(Preimage(traits.of(side), number)));
    const int64_t threads = traits.threads.size();
    if (traits.of(side)(index) != number) return "";
    return DescribePlace(*instruction, operand, traits.threads(index % threads), index / threads,
                         bits);
  }

  std::string Describe(const Assignment& at) const {
    const Int bits = at(bit) == 0 ? std::min(route.element_bits, kRegisterBits) : 1;
    const auto place = [&](Side side) {
      return DescribePlace(*instruction, instruction->operand(side), at(On(side).lane),
                           at(AddressOn(side)), bits);
    };
    // A store to tensor memory is told from the registers' side.
    const Side far = TensorMemorySide(*instruction).value_or(Side::kSrc);
    std::string text = place(Opposite(far));
    text += at(route.writes) == 0    ? " are never written"
            : at(route.defined) == 0 ? " are undefined"
            : at(route.reads) == 0   ? " become zero"
                                     : (far == Side::kSrc ? " come from " : " go to ") + place(far);
    const std::string claimed = ClaimedPlace(far, bits, at);
    if (claimed.empty()) return text + ", but your traits give them no source";
    if (claimed == place(far) && TensorMemorySide(*instruction)) {
      return Cat(text, ", as val_id says, but your ", far, " must then number its bits in order");
    }
    text += Cat(", but your ", LikelierAtFault(*instruction), " says ",
                at(route.writes && route.reads && route.defined) == 0 ? "they come from " : "",
                claimed);
    const auto layouts = TrueLayouts(atom, *instruction->architectures[0]);
    if (layouts.empty()) return text;
    return Cat(text, "\nwith that ", Opposite(layouts[0].first), ", the true ", layouts[0].first,
               " is ", layouts[0].second);
  }
};

// A route that walks the source may leave part of the destination alone.
void RequireAllWritten(const RouteClaim& claim, Part& part) {
  const Route& route = claim.route;
  if (route.to.lane.id() == route.each.lane.id() &&
      route.to.element.id() == route.each.element.id())
    return;
  const int64_t bits = route.element_bits;
  const Expr lane = Expr::Index("lane", claim.instruction->to.lanes);
  const Expr element = Expr::Index("element", claim.instruction->to.bits / bits);
  part.requirements.push_back({.rule = Rule::kWrongRoute,
                               .location = LocationIn(claim.atom, "dst"),
                               .claim = Covers{.variables = {lane, element},
                                               .target = {lane, element},
                                               .images = {{{route.each.lane, route.each.element},
                                                           true,
                                                           {route.to.lane, route.to.element}}}},
                               .describe =
                                   [=, instruction = claim.instruction](const Assignment& at) {
                                     return Cat(DescribePlace(*instruction, instruction->to,
                                                              at(lane), at(element) * bits, bits),
                                                " are never written, but your dst says they are");
                                   },
                               .shown = {{"thread", lane}, {"bit", element * bits}},
                               .after = {Rule::kWrongRoute}});
}

// Behind a descriptor the source has no order of its own. So for each bit index, dst names a place
// in tensor memory, and src names the place that receives the same source bit.
void RequireTrueFanOut(const RouteClaim& claim, Part& part) {
  const Route& route = claim.route;
  const Layout footprint = TrueValId(*claim.instruction, claim.parameters);
  const Expr bit = Expr::Index("bit", footprint.size());
  const auto address = [&](Side side) {
    return (*claim.traits.val_id)(claim.traits.of(side)(0, bit));
  };
  const auto is_written = [&](Side side) {
    return IsBelow(claim.traits.of(side)(0, bit), claim.traits.val_id->size()) &&
           Equal(footprint(Preimage(footprint, address(side))), address(side));
  };
  const auto at_place = [&](Side side, const Expr& expr) {
    const Expr index = Preimage(footprint, address(side));
    return Substitute(expr, {{route.each.lane, 0},
                             {route.each.element, index / route.element_bits},
                             {claim.bit, index % route.element_bits}});
  };
  const Expr source = claim.BitOn(Side::kSrc);
  part.requirements.push_back(
      {.rule = Rule::kWrongRoute,
       .location = LocationIn(claim.atom, "val_id"),
       .claim = Holds{{bit},
                      true,
                      is_written(Side::kDst) && is_written(Side::kSrc) &&
                          at_place(Side::kDst, route.writes && route.reads && route.defined) &&
                          Equal(at_place(Side::kDst, source), at_place(Side::kSrc, source))},
       .describe =
           [to = address(Side::kDst), from = address(Side::kSrc), writes = is_written(Side::kDst),
            name = claim.instruction->name](const Assignment& at) {
             const auto place = [&](const Expr& address_bits) {
               return Cat(TmemPlaceText(at(address_bits)), ", bit ",
                          at(address_bits) % kTmemCellBits);
             };
             if (at(writes) == 0)
               return Cat(name, " never writes ", place(to), ", but your traits say that it does");
             return Cat("your traits give ", place(to), " the source of ", place(from), ", but ",
                        name, " does not");
           },
       .shown = {{"bit", bit}}});
}

}  // namespace

Location LocationIn(const Atom& atom, std::string_view key) {
  return atom.source.LocationOf(atom.source.Find(key) ? key : "instruction");
}

void RequireTrueRoute(const Atom& atom, const Traits& traits, const InstructionPtr& instruction,
                      Part& part) {
  if (!instruction->doubt.empty()) {
    part.doubts.emplace_back(Rule::kWrongRoute, instruction->doubt);
    return;
  }
  const auto claim = std::make_shared<const RouteClaim>(atom, traits, instruction);
  if (instruction->reads_descriptor()) return RequireTrueFanOut(*claim, part);
  const Route& route = claim->route;
  part.requirements.push_back(
      {.rule = Rule::kWrongRoute,
       .location = LocationIn(atom, ToString(LikelierAtFault(*instruction))),
       .claim = Holds{{route.each.lane, route.each.element, claim->bit}, true, claim->IsTrue()},
       .describe = [claim](const Assignment& at) { return claim->Describe(at); },
       .shown = {{"thread", route.to.lane},
                 {"bit", claim->BitOn(Side::kDst)},
                 {"source_thread", route.from.lane},
                 {"source_bit", claim->BitOn(Side::kSrc)}}});
  RequireAllWritten(*claim, part);
}

}  // namespace atomcheck
