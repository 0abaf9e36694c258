#include "src/catalogue/read_instruction.h"

#include <algorithm>
#include <numeric>

#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/wrapper.h"
#include "src/expr/evaluate.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostOperandBits = 1 << 17;
// An instruction that has no source may clear all of shared memory.
constexpr int64_t kMostClearedBits = kCtaPitchBytes * kByteBits;
constexpr int64_t kMostBitsOfRuns = 1 << 22;  // More than any shared memory holds.
constexpr int64_t kMostBanks = 64;
constexpr int64_t kLargestRunAddress = int64_t{1} << 44;
constexpr int64_t kLargestAlignBytes = 1024;

// The names that the expressions of `table` may use: these, the parameters, and its own `let`.
Scope ScopeOf(const Node& table, Scope scope, const std::vector<Parameter>& parameters) {
  const auto define = [&](const std::string& name, const Expr& value) {
    if (!scope.emplace(name, value).second) table.Fail(Cat('`', name, "` is defined twice"));
  };
  for (const Parameter& parameter : parameters)
    define(parameter.variable.variable().name, parameter.variable);
  for (const Node& name : table.EntriesOf("let")) define(name.key, name.Expression(scope));
  return scope;
}

// The runs of a K-major matrix, row by row. The instruction's operands are its descriptor's fields.
Expr StartInMatrix(const Node& row_runs, const Runs& runs, const Scope& scope) {
  const auto field = [&](const char* name) {
    return At(row_runs.location, [&] { return ParseExpr(name, scope); });
  };
  const auto in_units = [&](const char* name) {
    return field(name) / kDescriptorUnitBytes * kDescriptorUnitBytes;
  };
  const int64_t count = row_runs.Integer(1, kMostOperandBits);
  std::optional<Expr> start;
  for (const DescriptorMode& mode : AllDescriptorModes()) {
    if (!mode.k_major) continue;
    const MatrixDescriptor descriptor{&mode, runs.address, in_units("leading_bytes"),
                                      in_units("stride_bytes"), field("base_offset")};
    const Expr address =
        descriptor.AddressBytes(Major::kK, runs.run / count, runs.run % count, runs.run_bits);
    start = start ? Select(Equal(field("swizzle_bytes"), mode.swizzle->span_bytes), address, *start)
                  : address;
  }
  return start.value();
}

Runs ReadRuns(const Node& node, int64_t operand_bits, const std::vector<Parameter>& parameters) {
  const int64_t run_bits = node.Get("run_bits").Integer(kByteBits, operand_bits);
  if (operand_bits % run_bits != 0) node.Get("run_bits").Fail("`run_bits` must divide `bits`");
  Runs runs{run_bits, Expr::Index("address", kLargestRunAddress),
            Expr::Index("run", operand_bits / run_bits)};
  const Scope scope = ScopeOf(node, {{"address", runs.address}, {"run", runs.run}}, parameters);
  if (node.Find("row_runs")) node.ForbidKeys({"run_at"}, "`row_runs`");
  runs.start = node.Find("row_runs") ? StartInMatrix(node.Get("row_runs"), runs, scope)
                                     : node.Get("run_at").Expression(scope);
  return runs;
}

Operand ReadOperand(const Node& node, const Instruction& instruction, int64_t most_memory_bits) {
  const int64_t lanes = instruction.lanes;
  if (node.Get("space").As<Space>() == Space::kOperand)
    node.Get("space").Fail("only wgmma and tcgen05.mma reach this space");
  if (node.Get("space").As<Space>() == Space::kRegisters) {
    node.AllowKeys({"space", "bits"});
    return {.bits = node.Get("bits").Integer(1, kMostOperandBits), .lanes = lanes};
  }
  node.AllowKeys({"space", "bits", "align", "lanes", "lane_pitch", "misalignment_faults",
                  "run_bits", "run_at", "row_runs", "let", "uniform", "descriptor",
                  "lanes_per_warp", "spoiled_bits", "packed_bits", "checks_idle_lanes", "generic"});
  const bool is_uniform = node.BooleanOr("uniform", false);
  if (is_uniform) node.ForbidKeys({"lanes"}, "`uniform`");
  const int64_t pitch_bytes = node.IntegerOr("lane_pitch", 0, 1, kLargestAlignBytes);
  if (pitch_bytes != 0) node.ForbidKeys({"lanes", "uniform", "run_at"}, "`lane_pitch`");
  const bool has_placed_runs = node.Find("run_at") && !node.Find("descriptor") &&
                               node.Get("space").As<Space>() != Space::kTensorMemory;
  Operand operand{
      .space = node.Get("space").As<Space>(),
      .bits = node.Get("bits").Integer(1, has_placed_runs ? kMostBitsOfRuns : most_memory_bits),
      .lanes = node.IntegerOr("lanes", is_uniform ? 1 : lanes, 1, lanes),
      .misalignment_faults = node.BooleanOr("misalignment_faults", true),
      .is_uniform = is_uniform || pitch_bytes != 0,
      .lane_pitch_bits = pitch_bytes * kByteBits,
      .form =
          node.BooleanOr("descriptor", false) ? AddressForm::kDescriptor : AddressForm::kPointer,
      .tmem_lanes_per_warp = node.IntegerOr("lanes_per_warp", 0, 1, kTmemLanes),
      .spoiled_bits = node.IntegerOr("spoiled_bits", 0, 0, kTmemCellBits),
      .packed_bits = node.IntegerOr("packed_bits", 0, 0, kByteBits - 1),
      .is_generic = node.BooleanOr("generic", false)};
  if (const Node* where = node.Find("checks_idle_lanes"))
    operand.checks_idle_lanes = ReadArchitectures(*where);
  const bool is_tmem = operand.space == Space::kTensorMemory;
  operand.align_bits = node.Find("align")
                           ? node.Get("align").Integer(1, kLargestAlignBytes) * kByteBits
                       : is_tmem ? kTmemCellBits
                                 : operand.bits;
  if (!IsPowerOfTwo(operand.align_bits)) node.Fail("`align` must be a power of two");
  if (is_tmem || operand.form == AddressForm::kDescriptor) {
    if (operand.lanes != 1) node.Fail("this operand has one address, so it must be `uniform`");
    operand.runs = ReadRuns(node, operand.bits, instruction.parameters);
  } else if (has_placed_runs) {
    node.ForbidKeys({"packed_bits", "row_runs"}, "`run_at`");
    operand.runs = ReadRuns(node, operand.bits, instruction.parameters);
  } else {
    node.ForbidKeys({"run_bits", "run_at", "row_runs", "let"}, "an operand that is one run");
  }
  if (!is_tmem) node.ForbidKeys({"lanes_per_warp", "spoiled_bits"}, "a space other than tmem");
  return operand;
}

Parameter ReadParameter(const Node& node) {
  node.AllowKeys({"least", "most", "usual", "masked", "multiple_of", "immediate", "names_cta",
                  "swizzle_span", "distance_to_run", "checked_against"});
  const int64_t least = node.Get("least").Integer(INT32_MIN, UINT32_MAX);
  const int64_t most = node.Get("most").Integer(least, UINT32_MAX);
  if (Scanner(node.key).Name() != node.key) node.Fail("an operand's name must be an identifier");
  const int64_t step = node.IntegerOr("multiple_of", 1, 1, kLargestAlignBytes);
  if (least % step != 0 || most % step != 0)
    node.Fail("`least` and `most` must be multiples of `multiple_of`");
  Parameter parameter{.variable = Expr::Variable({node.key, {least, most}, step}),
                      .is_immediate = node.BooleanOr("immediate", false),
                      .names_cta = node.BooleanOr("names_cta", false),
                      .is_swizzle_span = node.BooleanOr("swizzle_span", false),
                      .checked_against = node.StringOr("checked_against", "")};
  if (node.Find("usual")) parameter.usual = node.Get("usual").Integer(least, most);
  if (node.Find("masked")) parameter.masked = node.Get("masked").Integer(least, most);
  if (node.Find("distance_to_run"))
    parameter.distance_to_run = node.Get("distance_to_run").Integer(0, kMostOperandBits);
  return parameter;
}

// An expression, or a list with a value for each element of lane 0, then of lane 1, and so on.
Expr ReadFormula(const Node& node, const Position& each, const Scope& scope) {
  if (node.kind != Node::Kind::kArray) return node.Expression(scope);
  const int64_t elements = ExtentOf(each.element);
  if (std::ssize(node.children) != ExtentOf(each.lane) * elements) {
    node.Fail(Cat('`', node.key, "` needs ", ExtentOf(each.lane) * elements, " values"));
  }
  return Expr::Lookup(node.Integers(0), each.lane * elements + each.element);
}

Route ReadRoute(const Node& entry, const Instruction& instruction) {
  const bool scatters = entry.Find("goes_to");
  if (scatters) entry.ForbidKeys({"comes_from"}, "`goes_to`");
  const Operand& walked = scatters ? instruction.from : instruction.to;
  Route route{.element_bits = entry.IntegerOr("element_bits", walked.bits, 1)};
  for (const Operand& operand : {instruction.from, instruction.to}) {
    if ((operand.runs ? operand.runs->run_bits : operand.bits) % route.element_bits == 0) continue;
    throw InputError("`element_bits` must divide the bits of both operands, and of their runs",
                     entry.LocationOf("element_bits"));
  }
  route.each = {Expr::Index("lane", walked.lanes),
                Expr::Index("element", walked.bits / route.element_bits)};
  const Scope scope = ScopeOf(entry, {{"lane", route.each.lane}, {"element", route.each.element}},
                              instruction.parameters);
  const auto position = [&](std::string_view key) -> Position {
    const Node* node = entry.Find(key);
    if (!node) return route.each;
    node->AllowKeys({"lane", "element"});
    return {ReadFormula(node->Get("lane"), route.each, scope),
            ReadFormula(node->Get("element"), route.each, scope)};
  };
  const auto condition = [&](std::string_view key) {
    return entry.Find(key) ? ReadFormula(entry.Get(key), route.each, scope) : Expr(true);
  };
  route.from = position("comes_from");
  route.to = position("goes_to");
  route.writes = condition("writes");
  route.reads = condition("reads");
  route.defined = condition("defined");
  route.lanes_may_collide = entry.BooleanOr("lanes_may_collide", false);
  const auto is_one_element = [&](const Operand& operand) {
    return !operand.in_memory() && operand.bits == route.element_bits;
  };
  if (route.lanes_may_collide &&
      !(scatters && is_one_element(instruction.from) && is_one_element(instruction.to))) {
    entry.Fail("`lanes_may_collide` needs `goes_to`, and one element of registers on each side");
  }
  return route;
}

// An entry speaks of packed elements as if each had a byte. This is where their bits really are.
Route UnpackingRoute(const Route& by_element, int64_t packed_bits, bool pads_with_zeros) {
  const int64_t piece_bits = std::gcd(packed_bits, kByteBits);
  const int64_t pieces = by_element.element_bits / piece_bits;
  const Position each{by_element.each.lane,
                      Expr::Index("element", Int{ExtentOf(by_element.each.element)} * pieces)};
  const auto here = [&](const Expr& expr) {
    return Substitute(expr, {{by_element.each.element, each.element / pieces}});
  };
  const Expr bit = (here(by_element.from.element) * pieces + each.element % pieces) * piece_bits;
  const Expr is_data = bit % kByteBits < packed_bits;
  const Expr packed =
      bit / kChunkBits * kChunkBits + bit % kChunkBits / kByteBits * packed_bits + bit % kByteBits;
  return {.each = each,
          .element_bits = piece_bits,
          .from = {here(by_element.from.lane), packed / piece_bits},
          .to = each,
          .writes = here(by_element.writes),
          .reads = here(by_element.reads) && is_data,
          .defined = here(by_element.defined) && (is_data || pads_with_zeros)};
}

void Unpack(const Node& entry, Instruction& instruction) {
  entry.ForbidKeys({"goes_to"}, "`packed_bits`");
  if (instruction.route.element_bits % kByteBits != 0)
    entry.Fail("with `packed_bits`, the route must move whole bytes");
  Instruction by_element = instruction;
  by_element.from.packed_bits = 0;
  instruction.by_element = std::make_shared<Instruction>(std::move(by_element));
  instruction.route = UnpackingRoute(instruction.route, instruction.from.packed_bits,
                                     !entry.ExpressionOr("pads_with_zeros", false, {}).Is(0));
}

Phases ReadPhases(const Node& node) {
  node.AllowKeys({"arch", "banks", "phase", "merged", "source_line", "caveat"});
  Phases phases{.banks = node.IntegerOr("banks", 0, 1, kMostBanks),
                .lane = Expr::Index("lane", kMostLanes),
                .source_line_bytes = node.IntegerOr("source_line", 0, 0, kLargestAlignBytes),
                .caveat = node.StringOr("caveat", "")};
  if (const Node* arch = node.Find("arch"))
    phases.architecture = At(arch->location, [&] { return &FindArchitecture(arch->String()); });
  const Scope scope = {{"lane", phases.lane}};
  phases.phase = node.Get("phase").Expression(scope);
  if (node.Find("merged")) phases.merged_phase = node.Get("merged").Expression(scope);
  return phases;
}

void CheckRangeOperands(const Node& entry, const Instruction& instruction) {
  const bool has_one_buffer =
      (instruction.from.space == Space::kGlobal) != (instruction.to.space == Space::kGlobal);
  for (const Node& operand : entry.EntriesOf("operands")) {
    const Node* size = operand.Find("checked_against");
    if (!size) continue;
    if (!entry.Get("operands").Find(size->String()))
      size->Fail(Cat("there is no operand `", size->text, '`'));
    if (!has_one_buffer) size->Fail("`checked_against` needs exactly one side in global memory");
  }
}

void ReadOperands(const Node& entry, Instruction& instruction) {
  for (const Node& operand : entry.EntriesOf("operands"))
    instruction.parameters.push_back(ReadParameter(operand));

  entry.Get("to").ForbidKeys({"descriptor", "packed_bits"}, "a destination");
  const bool clears =
      entry.Find("reads") && entry.Get("reads").text == "0" && instruction.lanes == 1;
  instruction.from = ReadOperand(entry.Get("from"), instruction, kMostOperandBits);
  instruction.to =
      ReadOperand(entry.Get("to"), instruction, clears ? kMostClearedBits : kMostOperandBits);
  const Operand& from = instruction.from;
  const Operand& to = instruction.to;
  if (from.spoiled_bits != 0 ||
      (to.spoiled_bits != 0 && to.runs->run_bits + to.spoiled_bits != kTmemCellBits)) {
    entry.Fail("`spoiled_bits` are the rest of a column that a store writes part of");
  }
  const bool is_matrix_copy = from.space == Space::kShared && to.space == Space::kTensorMemory;
  const bool has_registers = !from.in_memory() || !to.in_memory();
  const bool has_tmem = from.space == Space::kTensorMemory || to.space == Space::kTensorMemory;
  if (from.form == AddressForm::kDescriptor ? !is_matrix_copy || entry.Find("goes_to")
                                            : has_tmem && !has_registers) {
    entry.Fail("tensor memory goes to or from registers, or `comes_from` a shared `descriptor`");
  }
  if (from.runs || to.runs || from.lane_pitch_bits != 0 || to.lane_pitch_bits != 0) {
    if (!has_tmem) entry.ForbidKeys({"phases"}, "`run_at` or `lane_pitch`");
  }
  CheckRangeOperands(entry, instruction);
}

void ReadReduction(const Node& entry, Instruction& instruction) {
  const Node* reduce = entry.Find("reduce");
  if (!reduce) return entry.ForbidKeys({"format"}, "an instruction that has no `reduce`");
  instruction.reduction = reduce->As<Reduction>();
  instruction.format = entry.AsOr("format", NumberFormat::kUnsigned);
  const int64_t bits = instruction.route.element_bits;
  if (!instruction.to.in_memory() || instruction.format > NumberFormat::kSigned ||
      (bits != 32 && bits != 64) || !instruction.route.reads.Is(1))
    reduce->Fail("a reduction combines integers of 32 or 64 bits with those in memory");
}

void CheckPeer(const Node& entry, const Instruction& instruction) {
  const auto goes = [&](Space from, Space to) {
    return instruction.from.space == from && instruction.to.space == to;
  };
  const bool stores = goes(Space::kRegisters, Space::kShared);
  const bool is_plain = (stores || goes(Space::kShared, Space::kRegisters)) &&
                        instruction.lanes == 1 && instruction.ctas == 1;
  const auto named = std::ranges::count_if(instruction.parameters, &Parameter::names_cta);
  if (named > (is_plain ? 1 : 0)) {
    entry.Get("operands")
        .Fail("one operand may name a CTA, where a lane goes between registers and shared memory");
  }
  if (instruction.completion == Completion::kMbarrier && !(stores && named == 1)) {
    entry.Get("completion")
        .Fail("only a store to a CTA that an operand names completes on an mbarrier");
  }
}

}  // namespace

Instruction ReadInstruction(const Node& entry, const Architectures& usual_architectures,
                            const InstructionLookup& lookup) {
  if (entry.Find("sequence")) {
    entry.AllowKeys({"sequence", "in_place", "source"});
    return ReadWrapper(entry, lookup);
  }
  entry.AllowKeys({"aliases",
                   "arch",
                   "assignment",
                   "lanes",
                   "ctas",
                   "from",
                   "to",
                   "operands",
                   "let",
                   "element_bits",
                   "comes_from",
                   "goes_to",
                   "writes",
                   "reads",
                   "defined",
                   "pads_with_zeros",
                   "doubt",
                   "phases",
                   "assembly",
                   "source",
                   "evidence",
                   "proxy",
                   "completion",
                   "reduce",
                   "format",
                   "former_name",
                   "inactive_lanes",
                   "lanes_may_collide",
                   "in_place",
                   "assumes"});
  Instruction instruction{.name = entry.key,
                          .lanes = entry.IntegerOr("lanes", 1, 1, kMostLanes),
                          .ctas = entry.IntegerOr("ctas", 1, 1, 2),
                          .inactive_lanes = entry.AsOr("inactive_lanes", InactiveLanes::kRefused),
                          .proxy = entry.AsOr("proxy", Proxy::kGeneric),
                          .completion = entry.AsOr("completion", Completion::kAtOnce),
                          .works_in_place = entry.BooleanOr("in_place", false),
                          .doubt = entry.StringOr("doubt", ""),
                          .assumption = entry.StringOr("assumes", ""),
                          .assembly = entry.StringOr("assembly", ""),
                          .source = entry.StringOr("source", ""),
                          .evidence = entry.AsOr("evidence", Evidence::kUser)};
  if (instruction.name.contains(".cta_group::")) instruction.cta_group = instruction.ctas;
  if (!IsPowerOfTwo(instruction.lanes)) entry.Get("lanes").Fail("`lanes` must be a power of two");
  instruction.architectures =
      entry.Find("arch") ? ReadArchitectures(entry.Get("arch")) : usual_architectures;
  ReadOperands(entry, instruction);
  if (!instruction.reads_descriptor() && instruction.ctas > 1)
    entry.Get("ctas").Fail("only a copy from a `descriptor` runs in two CTAs");
  CheckPeer(entry, instruction);
  if (instruction.works_in_place && (instruction.from.in_memory() || instruction.to.in_memory()))
    entry.Get("in_place").Fail("only registers can be copied in place");
  instruction.route = ReadRoute(entry, instruction);
  ReadReduction(entry, instruction);
  if (const Node* phases = entry.Find("phases")) {
    for (const Node& table : phases->OneOrMany()) instruction.phases.push_back(ReadPhases(table));
  }
  if (instruction.from.packed_bits != 0) Unpack(entry, instruction);
  if (!instruction.doubt.empty()) instruction.route.defined = false;
  return instruction;
}

}  // namespace atomcheck
