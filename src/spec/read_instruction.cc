#include "src/spec/read_instruction.h"

#include "src/spec/tables.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostLanes = 64;
constexpr int64_t kMostOperandBits = 8192;
constexpr int64_t kLargestAlignBytes = 1024;

Operand ReadOperand(const Node& node, int64_t lanes) {
  node.AllowKeys({"space", "bits", "align", "lanes", "misalignment_faults"});
  Operand operand{.space = node.Get("space").As<Space>(),
                  .bits = node.Get("bits").Integer(1, kMostOperandBits),
                  .lanes = node.IntegerOr("lanes", lanes, 1, lanes),
                  .misalignment_faults = node.BooleanOr("misalignment_faults", true)};
  if (!operand.in_memory()) {
    node.ForbidKeys({"align", "lanes", "misalignment_faults"}, "registers");
    return operand;
  }
  operand.align_bits = node.Find("align")
                           ? node.Get("align").Integer(1, kLargestAlignBytes) * kByteBits
                           : operand.bits;
  if (!IsPowerOfTwo(operand.align_bits)) node.Fail("`align` must be a power of two");
  return operand;
}

Parameter ReadParameter(const Node& node) {
  node.AllowKeys({"least", "most", "usual", "masked"});
  const int64_t least = node.Get("least").Integer(INT32_MIN, UINT32_MAX);
  const int64_t most = node.Get("most").Integer(least, UINT32_MAX);
  if (Scanner(node.key).Name() != node.key) node.Fail("an operand's name must be an identifier");
  Parameter parameter{Expr::Variable({node.key, {least, most}})};
  if (node.Find("usual")) parameter.usual = node.Get("usual").Integer(least, most);
  if (node.Find("masked")) parameter.masked = node.Get("masked").Integer(least, most);
  return parameter;
}

Position ReadPosition(const Node& node, const Scope& scope) {
  node.AllowKeys({"lane", "element"});
  return {node.Get("lane").Expression(scope), node.Get("element").Expression(scope)};
}

Route ReadRoute(const Node& entry, const Instruction& instruction) {
  const bool scatters = entry.Find("goes_to");
  if (scatters) entry.ForbidKeys({"comes_from"}, "`goes_to`");
  const Operand& walked = scatters ? instruction.from : instruction.to;
  Route route{.element_bits = entry.IntegerOr("element_bits", walked.bits, 1)};
  if (instruction.from.bits % route.element_bits != 0 ||
      instruction.to.bits % route.element_bits != 0) {
    throw InputError("`element_bits` must divide the bits of both operands",
                     entry.LocationOf("element_bits"));
  }
  route.each = {Expr::Index("lane", walked.lanes),
                Expr::Index("element", walked.bits / route.element_bits)};
  Scope scope = {{"lane", route.each.lane}, {"element", route.each.element}};
  const auto define = [&](const std::string& name, const Expr& value) {
    if (!scope.emplace(name, value).second) entry.Fail(Cat('`', name, "` is defined twice"));
  };
  for (const Parameter& parameter : instruction.parameters) {
    define(parameter.variable.variable().name, parameter.variable);
  }
  for (const Node& name : entry.EntriesOf("let")) define(name.key, name.Expression(scope));
  route.from = entry.Find("comes_from") ? ReadPosition(entry.Get("comes_from"), scope) : route.each;
  route.to = scatters ? ReadPosition(entry.Get("goes_to"), scope) : route.each;
  route.writes = entry.ExpressionOr("writes", true, scope);
  route.reads = entry.ExpressionOr("reads", true, scope);
  route.defined = entry.ExpressionOr("defined", true, scope);
  return route;
}

Phases ReadPhases(const Node& node) {
  node.AllowKeys({"phase", "merged", "source_line", "caveat"});
  Phases phases{.lane = Expr::Index("lane", kMostLanes),
                .source_line_bytes = node.IntegerOr("source_line", 0, 0, kLargestAlignBytes),
                .caveat = node.StringOr("caveat", "")};
  const Scope scope = {{"lane", phases.lane}};
  phases.phase = node.Get("phase").Expression(scope);
  if (node.Find("merged")) phases.merged_phase = node.Get("merged").Expression(scope);
  return phases;
}

}  // namespace

Instruction ReadInstruction(const Node& entry) {
  entry.AllowKeys({"aliases", "arch", "assignment", "lanes", "from", "to", "operands", "let",
                   "element_bits", "comes_from", "goes_to", "writes", "reads", "defined", "phases",
                   "assembly", "source", "evidence"});
  Instruction instruction{.name = entry.key,
                          .lanes = entry.IntegerOr("lanes", 1, 1, kMostLanes),
                          .assembly = entry.StringOr("assembly", ""),
                          .source = entry.StringOr("source", ""),
                          .evidence = entry.AsOr("evidence", Evidence::kUser)};
  if (!IsPowerOfTwo(instruction.lanes)) entry.Get("lanes").Fail("`lanes` must be a power of two");
  instruction.architectures = entry.Find("arch") ? ReadArchitectures(entry.Get("arch"))
                                                 : ArchitecturesFrom(AllArchitectures().front());
  instruction.from = ReadOperand(entry.Get("from"), instruction.lanes);
  instruction.to = ReadOperand(entry.Get("to"), instruction.lanes);
  for (const Node& operand : entry.EntriesOf("operands")) {
    instruction.parameters.push_back(ReadParameter(operand));
  }
  instruction.route = ReadRoute(entry, instruction);
  if (entry.Find("phases")) instruction.phases = ReadPhases(entry.Get("phases"));
  return instruction;
}

}  // namespace atomcheck
