#include "src/catalogue/wrapper.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "src/catalogue/catalogue.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/wrapper_stage.h"
#include "src/expr/evaluate.h"
#include "src/expr/sweep.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

constexpr size_t kMostStages = 16;
constexpr int64_t kRegisterBytes = kRegisterBits / kByteBits;
constexpr int64_t kMostRegisters = 256;

// What a piece of a register holds.
struct Piece {
  enum class Kind : uint8_t { kUndefined, kKept, kZero, kSource };

  Kind kind = Kind::kUndefined;
  int64_t lane = 0, element = 0;  // In the source; or, for kKept, in the destination.
};

// Result byte i is source byte bytes[i]. Each byte is one bit-field insertion.
InstructionPtr Permutation(const Node& list, int64_t source_registers) {
  const std::vector<int64_t> bytes = list.Integers(0);
  const int64_t count = std::ssize(bytes);
  if (count == 0 || count % kRegisterBytes != 0 || count > kMostRegisters * kRegisterBytes)
    list.Fail("`bytes` must fill whole registers, 256 at most");
  const int64_t source_bytes = source_registers == 0 ? count : source_registers * kRegisterBytes;
  if (std::ranges::max(bytes) >= source_bytes)
    list.Fail(Cat("there are only ", source_bytes, " bytes to take from"));
  const Position each{Expr::Index("lane", 1), Expr::Index("element", count)};
  Instruction permutation{
      .name = "a permutation of bytes",
      .from = {.bits = source_bytes * kByteBits, .lanes = 1},
      .to = {.bits = count * kByteBits, .lanes = 1},
      .route = {each, kByteBits, {each.lane, Expr::Lookup(bytes, each.element)}, each},
      .assembly = ".reg .b32 piece;",
      .evidence = Evidence::kHardware};
  for (int64_t i = 0; i < count; ++i) {
    permutation.assembly +=
        Cat(" shr.b32 piece, %from", bytes[i] / kRegisterBytes, ", ",
            bytes[i] % kRegisterBytes * kByteBits, "; bfi.b32 %to", i / kRegisterBytes,
            ", piece, %to", i / kRegisterBytes, ", ", i % kRegisterBytes * kByteBits, ", 8;");
  }
  return std::make_shared<Instruction>(std::move(permutation));
}

Registers ReadRegisters(const Node& stage, std::string_view key, const Operand& operand,
                        Registers usual) {
  const Node* given = stage.Find(key);
  Registers names = given ? given->Strings() : std::move(usual);
  const size_t needed = Numbered("", operand).size();
  if (needed > kMostRegisters)
    stage.Fail(Cat("a stage may have at most ", kMostRegisters, " registers"));
  if (names.size() != needed || (needed != 0 && operand.bits % kRegisterBits != 0)) {
    throw InputError(Cat("this stage's `", key, "` is ",
                         operand.in_memory() ? "memory" : Cat(operand.bits, " bits"), ", not ",
                         Count(std::ssize(names), "register")),
                     stage.LocationOf(key));
  }
  for (const std::string& name : names) {
    if (name.empty() || Scanner(name).Name() != name)
      given->Fail(Cat('`', name, "` cannot name a register"));
  }
  return names;
}

// Without `from`, a stage takes what the one before it gave.
Stage ReadStage(const Node& table, const Registers& previous, size_t number, bool is_last,
                const InstructionLookup& lookup) {
  table.AllowKeys({"instruction", "operands", "bytes", "from", "to", "when"});
  Stage stage{table};
  if (const Node* bytes = table.Find("bytes")) {
    table.ForbidKeys({"instruction", "operands"}, "`bytes`");
    stage.instruction = Permutation(
        *bytes, table.Find("from") ? std::ssize(table.ItemsOf("from")) : std::ssize(previous));
  } else {
    const std::vector<std::shared_ptr<const Instruction>> meanings =
        lookup(table.Get("instruction"));
    stage.instruction = meanings.at(0);
    if (meanings.size() > 1 && (meanings[0]->from.is_generic || meanings[0]->to.is_generic))
      table.Fail(Cat("say where the generic address points, as in `", meanings.back()->name, '`'));
  }
  const Instruction& instruction = *stage.instruction;
  if (instruction.is_wrapper || instruction.by_element || instruction.reads_descriptor() ||
      !instruction.doubt.empty() || !instruction.assumption.empty() || instruction.checks_range() ||
      instruction.route.lanes_may_collide) {
    table.Fail(Cat(instruction.name, " cannot be a stage of a wrapper"));
  }
  if (instruction.cta_parameter() || instruction.reduction || instruction.route.reads.Is(0))
    table.Fail(Cat("a wrapper only copies, and within one CTA, so ", instruction.name,
                   " needs a step of its own"));
  if ((instruction.from.in_memory() && number > 0) || (instruction.to.in_memory() && !is_last)) {
    table.Fail("only the first stage may read memory, and only the last may write it");
  }
  Scope operands;
  for (const Node& operand : table.EntriesOf("operands")) operands[operand.key] = operand.Integer();
  stage.parameters = At(table.location, [&] { return instruction.ParameterValues(operands); });
  stage.from = ReadRegisters(table, "from", instruction.from,
                             number == 0 ? Numbered("from", instruction.from) : previous);
  stage.to = ReadRegisters(table, "to", instruction.to,
                           Numbered(is_last ? "to" : Cat("stage", number, '_'), instruction.to));
  if (instruction.to.in_memory()) table.ForbidKeys({"when"}, "a store");
  stage.when = table.ExpressionOr("when", true, {{"lane", stage.lane}});
  return stage;
}

// The operand that the registers of one side make up: from0, from1, ..., or to0, to1, .... In place
// a register has both names, and either counts.
Operand RegistersOn(Side side, const std::vector<Stage>& stages, const Instruction& wrapper) {
  const auto is_named = [&](Side as, int64_t number) {
    const std::string name = Cat(KeyOf(as), number);
    return std::ranges::any_of(stages, [&](const Stage& stage) {
      return std::ranges::contains(OnSide(as, stage.from, stage.to), name) ||
             (wrapper.works_in_place &&
              std::ranges::contains(OnSide(as, stage.to, stage.from), name));
    });
  };
  Operand operand;
  for (int64_t i = 0; i < kMostRegisters; ++i) {
    if (is_named(side, i) || (wrapper.works_in_place && is_named(Opposite(side), i)))
      operand.bits = (i + 1) * kRegisterBits;
  }
  if (operand.bits == 0)
    stages.back().source.Fail(Cat("no stage names the register ", KeyOf(side), 0));
  return operand;
}

// A memory operand as the wrapper has it: one that a lane uses alone is there for every lane.
Operand ForLanes(Operand operand, const Instruction& part, int64_t lanes) {
  if (!operand.in_memory() || part.lanes == 1) operand.lanes = lanes;
  return operand;
}

// Follows every piece of every lane through the stages.
class Composer {
 public:
  Composer(const Instruction& wrapper, int64_t piece_bits)
      : wrapper_(wrapper), piece_bits_(piece_bits), register_pieces_(kRegisterBits / piece_bits) {
    Fill(Numbered("to", wrapper.to), Piece::Kind::kKept);
    Fill(Numbered("from", wrapper.from), Piece::Kind::kSource);
    for (int64_t lane = 0; lane < wrapper.to.lanes && wrapper.to.in_memory(); ++lane) {
      for (int64_t element = 0; element < wrapper.to.bits / piece_bits; ++element)
        memory_.push_back({Piece::Kind::kKept, lane, element});
    }
  }

  void Run(const Stage& stage) {
    const Instruction& part = *stage.instruction;
    const Route route = part.BoundRoute(stage.parameters);
    const int64_t pieces = route.element_bits / piece_bits_;
    const Expr group = Expr::Index("group", wrapper_.lanes / part.lanes);
    const Expr piece = Expr::Index("piece", pieces);
    const Expr to_lane = group * part.lanes + route.to.lane;
    const auto table =
        Tabulate({group, route.each.lane, route.each.element, piece},
                 {route.writes && Substitute(stage.when, {{stage.lane, to_lane}}), route.defined,
                  route.reads, group * part.lanes + route.from.lane,
                  route.from.element * pieces + piece, to_lane, route.to.element * pieces + piece});
    enum Column : uint8_t {
      kWrites,
      kDefined,
      kReads,
      kFromLane,
      kFromElement,
      kToLane,
      kToElement
    };
    // All lanes read before any writes.
    std::vector<std::pair<Piece*, Piece>> writes;
    for (size_t i = 0; i < table[kWrites].size(); ++i) {
      if (table[kWrites][i] == 0) continue;
      const Piece value =
          table[kDefined][i] == 0 ? Piece{}
          : table[kReads][i] == 0 ? Piece{Piece::Kind::kZero}
          : part.from.in_memory()
              ? Piece{Piece::Kind::kSource, table[kFromLane][i], table[kFromElement][i]}
              : Slot(stage.from, table[kFromLane][i], table[kFromElement][i]);
      writes.emplace_back(&Slot(stage.to, table[kToLane][i], table[kToElement][i]), value);
    }
    for (const auto& [place, value] : writes) *place = value;
  }

  Route Result() {
    const int64_t elements = wrapper_.to.bits / piece_bits_;
    const Registers to = Numbered("to", wrapper_.to);
    std::vector<int64_t> writes, reads, defined, lanes, sources;
    for (int64_t i = 0; i < wrapper_.to.lanes * elements; ++i) {
      const Piece& piece = Slot(to, i / elements, i % elements);
      const bool is_kept = piece.kind == Piece::Kind::kKept;
      const bool is_copy = piece.kind == Piece::Kind::kSource;
      writes.push_back(!is_kept || piece.lane * elements + piece.element != i);
      // What the destination held before is nothing that a route can name.
      defined.push_back(is_copy || piece.kind == Piece::Kind::kZero || writes.back() == 0);
      reads.push_back(piece.kind != Piece::Kind::kZero);
      lanes.push_back(is_copy ? piece.lane : 0);
      sources.push_back(is_copy ? piece.element : 0);
    }
    const Position each{Expr::Index("lane", wrapper_.to.lanes), Expr::Index("element", elements)};
    const auto formula = [&](const std::vector<int64_t>& values) {
      return FormulaOf(values, each.lane * elements + each.element);
    };
    return {
        each,           piece_bits_,     {formula(lanes), formula(sources)}, each, formula(writes),
        formula(reads), formula(defined)};
  }

 private:
  // Most wrappers only move the bits of an index about, which a solver finds easier than a table.
  static Expr FormulaOf(const std::vector<int64_t>& values, const Expr& index) {
    const std::optional<Layout> layout = FitLayout(values);
    if (layout) return (*layout)(index);
    return std::ranges::min(values) == std::ranges::max(values) ? Expr(values[0])
                                                                : Expr::Lookup(values, index);
  }

  void Fill(const Registers& names, Piece::Kind kind) {
    for (int64_t lane = 0; lane < wrapper_.lanes; ++lane) {
      for (int64_t element = 0; element < std::ssize(names) * register_pieces_; ++element)
        Slot(names, lane, element) = {kind, lane, element};
    }
  }

  // With no names, in the memory that the wrapper writes.
  Piece& Slot(const Registers& names, int64_t lane, int64_t element) {
    const int64_t elements =
        names.empty() ? wrapper_.to.bits / piece_bits_ : std::ssize(names) * register_pieces_;
    if (lane < 0 || lane >= (names.empty() ? wrapper_.to.lanes : wrapper_.lanes) || element < 0 ||
        element >= elements) {
      throw InputError("a stage's route leaves its operands");
    }
    if (names.empty()) return memory_[lane * elements + element];
    std::vector<Piece>& pieces = registers_[StoredAs(names[element / register_pieces_], wrapper_)];
    pieces.resize(wrapper_.lanes * register_pieces_);
    return pieces[lane * register_pieces_ + element % register_pieces_];
  }

  const Instruction& wrapper_;
  int64_t piece_bits_;
  int64_t register_pieces_;
  std::map<std::string, std::vector<Piece>> registers_;
  std::vector<Piece> memory_;
};

// What all the stages have in common.
void Inherit(const std::vector<Stage>& stages, Instruction& wrapper) {
  for (const Stage& stage : stages) {
    const Instruction& part = *stage.instruction;
    if (!VariablesIn({stage.when}).empty()) wrapper.lanes = std::max(wrapper.lanes, kWarpLanes);
    wrapper.lanes = std::max(wrapper.lanes, part.lanes);
    wrapper.evidence = std::min(wrapper.evidence, part.evidence);
    // A later stage cannot use what an earlier one has yet to bring, so only the last is in flight.
    wrapper.completion = part.completion;
    wrapper.proxy = std::max(wrapper.proxy, part.proxy);
    wrapper.cta_group = std::max(wrapper.cta_group, part.cta_group);
    if (!part.scarce_qualifier.empty()) wrapper.scarce_qualifier = part.scarce_qualifier;
    if (!part.phases.empty()) wrapper.phases = part.phases;
    if (part.architectures.empty()) continue;
    std::erase_if(wrapper.architectures, [&](const Architecture* a) {
      return !std::ranges::contains(part.architectures, a);
    });
    if (wrapper.architectures.empty()) stage.source.Fail("no architecture has all these stages");
  }
  for (const Stage& stage : stages) {
    const Instruction& part = *stage.instruction;
    const bool has_memory = part.from.in_memory() || part.to.in_memory();
    if (has_memory && part.lanes != 1 && part.lanes != wrapper.lanes)
      stage.source.Fail("the stages differ in their number of lanes");
  }
}

// A run's place may depend on the stage's operands, which the wrapper does not have.
Operand BoundOperand(const Stage& stage, Operand operand) {
  if (operand.runs)
    operand.runs->start = stage.instruction->Bound(operand.runs->start, stage.parameters);
  return operand;
}

}  // namespace

Instruction ReadWrapper(const Node& table, const InstructionLookup& lookup) {
  Node only_stage{.key = table.key, .location = table.location};
  for (const Node& entry : table.children) {
    if (entry.key == "instruction" || entry.key == "operands") only_stage.children.push_back(entry);
  }
  const Node* sequence = table.Find("sequence");
  const std::span<const Node> tables =
      sequence ? std::span(sequence->Array()) : std::span<const Node>(&only_stage, 1);
  if (tables.empty() || tables.size() > kMostStages)
    sequence->Fail(Cat("a sequence has between 1 and ", kMostStages, " stages"));
  std::vector<Stage> stages;
  for (const Node& stage : tables) {
    stages.push_back(ReadStage(stage, stages.empty() ? Registers{} : stages.back().to,
                               stages.size(), stages.size() + 1 == tables.size(), lookup));
  }

  Instruction wrapper{.name = table.key,
                      .is_wrapper = true,
                      .works_in_place = table.BooleanOr("in_place", false),
                      .source = table.StringOr("source", ""),
                      .evidence = Evidence::kHardware};
  for (const Architecture& architecture : AllArchitectures())
    wrapper.architectures.push_back(&architecture);
  Inherit(stages, wrapper);
  std::vector<std::string> names;
  for (const Stage& stage : stages) names.push_back(stage.instruction->name);
  if (wrapper.source.empty()) wrapper.source = Join(names, ", then ");
  const Instruction& first = *stages.front().instruction;
  const Instruction& last = *stages.back().instruction;
  wrapper.from = ForLanes(first.from.in_memory() ? BoundOperand(stages.front(), first.from)
                                                 : RegistersOn(Side::kSrc, stages, wrapper),
                          first, wrapper.lanes);
  wrapper.to = ForLanes(last.to.in_memory() ? BoundOperand(stages.back(), last.to)
                                            : RegistersOn(Side::kDst, stages, wrapper),
                        last, wrapper.lanes);
  if (wrapper.from.in_memory() && wrapper.to.in_memory() && (wrapper.from.runs || wrapper.to.runs))
    table.Fail("a wrapper takes an operand of several runs to or from registers only");
  if (wrapper.works_in_place && (wrapper.from.in_memory() || wrapper.to.in_memory()))
    table.Get("in_place").Fail("only registers can be copied in place");

  int64_t piece_bits = kRegisterBits;
  for (const Stage& stage : stages)
    piece_bits = std::gcd(piece_bits, stage.instruction->route.element_bits);
  Composer composer(wrapper, piece_bits);
  for (const Stage& stage : stages) At(stage.source.location, [&] { composer.Run(stage); });
  wrapper.route = composer.Result();
  wrapper.assembly = AssemblyOf(stages, wrapper);
  return wrapper;
}

}  // namespace atomcheck
