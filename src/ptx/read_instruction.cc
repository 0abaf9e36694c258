// An instruction's guard, mnemonic and operands.
#include <algorithm>
#include <utility>

#include "src/base/text.h"
#include "src/ptx/constant.h"
#include "src/ptx/reading.h"

namespace atomcheck {
namespace {

bool IsSpecialRegister(std::string_view name) {
  static constexpr std::array kVectors = {"%tid",           "%ntid",          "%ctaid",
                                          "%nctaid",        "%clusterid",     "%nclusterid",
                                          "%cluster_ctaid", "%cluster_nctaid"};
  static constexpr std::array kScalars = {"%laneid",
                                          "%warpid",
                                          "%nwarpid",
                                          "%smid",
                                          "%nsmid",
                                          "%gridid",
                                          "%is_explicit_cluster",
                                          "%cluster_ctarank",
                                          "%cluster_nctarank",
                                          "%lanemask_eq",
                                          "%lanemask_le",
                                          "%lanemask_lt",
                                          "%lanemask_ge",
                                          "%lanemask_gt",
                                          "%clock",
                                          "%clock_hi",
                                          "%clock64",
                                          "%globaltimer",
                                          "%globaltimer_lo",
                                          "%globaltimer_hi",
                                          "%total_smem_size",
                                          "%aggr_smem_size",
                                          "%dynamic_smem_size",
                                          "%current_graph_exec",
                                          "%reserved_smem_offset_begin",
                                          "%reserved_smem_offset_end",
                                          "%reserved_smem_offset_cap"};
  static constexpr std::array kNumbered = {"%envreg", "%pm", "%reserved_smem_offset_"};
  const size_t dot = std::min(name.find('.'), name.size());
  if (std::ranges::contains(kVectors, name.substr(0, dot)))
    return std::ranges::contains(std::array{"", ".x", ".y", ".z", ".w"}, name.substr(dot));
  const size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  return std::ranges::contains(kScalars, name) ||
         (digits < name.size() && std::ranges::contains(kNumbered, name.substr(0, digits)));
}

class OperandReader {
 public:
  OperandReader(PtxReading& reading, std::string_view mnemonic)
      : reading_(reading), lexer_(reading.lexer), opcode_(mnemonic.substr(0, mnemonic.find('.'))) {}

  std::vector<PtxOperand> ReadAll() {
    std::vector<PtxOperand> operands;
    if (lexer_.Sees(';')) return operands;
    operands.reserve(3);
    do {
      operands.push_back(Whole(operands.size()));
    } while (lexer_.Accept(','));
    return operands;
  }

  PtxOperand Predicate() {
    const bool is_negated = lexer_.Accept('!');
    const PtxToken name = lexer_.Expect(PtxToken::Kind::kWord, "a predicate");
    PtxOperand predicate = Declared(name);
    if (predicate.kind != kRegister ||
        reading_.function.registers[predicate.index].type != PtxType::kPred)
      throw InputError(Cat(name, " is not a predicate register"), name.location());
    predicate.is_negated = is_negated;
    return predicate;
  }

 private:
  using enum PtxOperand::Kind;

  bool SeesName() const { return lexer_.Sees(PtxToken::Kind::kWord) && !SeesConstant(lexer_); }
  bool MayTakeMark() const { return opcode_ == "bra" || opcode_ == "brx" || opcode_ == "call"; }

  PtxOperand Whole(size_t position) {
    if (lexer_.Sees('[')) return Address();
    if (opcode_ == "call" && lexer_.Sees('(')) return Group(kList, ')');
    // A label may share its name with a register or a variable of an outer scope.
    if (MayTakeMark() && SeesName() && (opcode_ == "bra" || !reading_.Find(lexer_.next().text))) {
      reading_.names.AwaitMark(lexer_.Take(), reading_.function.instructions.size(), position);
      return {};
    }
    PtxOperand first = VectorOrScalar();
    if (!lexer_.Accept('|')) return first;
    return {.kind = kPair, .parts = {std::move(first), Scalar()}};
  }

  PtxOperand Address() {
    lexer_.Take();
    PtxOperand address = {.kind = kAddress};
    if (SeesName()) {
      address.parts.push_back(Declared(lexer_.Take()));
      address.bits = ReadAddressOffset(lexer_);
    } else {
      address.parts.push_back({.kind = kInteger, .bits = ReadIntegerConstant(lexer_)});
    }
    while (lexer_.Accept(',')) address.parts.push_back(VectorOrScalar());
    lexer_.Expect(']');
    lexer_.Accept(".unified");
    return address;
  }

  PtxOperand VectorOrScalar() { return lexer_.Sees('{') ? Group(kVector, '}') : Scalar(); }

  PtxOperand Group(PtxOperand::Kind kind, char close) {
    lexer_.Take();
    PtxOperand group = {.kind = kind};
    if (kind == kList && lexer_.Accept(close)) return group;
    group.parts.reserve(4);
    do {
      group.parts.push_back(Scalar());
    } while (lexer_.Accept(','));
    lexer_.Expect(close);
    return group;
  }

  PtxOperand Scalar() {
    if (SeesName()) {
      const PtxToken name = lexer_.Take();
      PtxOperand operand = Declared(name);
      if (operand.kind == kRegister && lexer_.Sees('+')) return RegisterPlusConstant(name);
      if (operand.kind != kVariable) return operand;
      if (lexer_.Sees('[')) return ArrayElement(std::move(operand));
      operand.bits = ReadAddressOffset(lexer_);
      return operand;
    }
    if (!SeesConstant(lexer_)) lexer_.FailExpecting("an operand");
    if (lexer_.Sees('!') || lexer_.Sees('-')) {
      const PtxToken after = lexer_.Peek();
      if (after.kind == PtxToken::Kind::kWord && after.text != "WARP_SZ")
        return lexer_.Sees('!') ? Predicate() : NegatedRegister();
    }
    return ReadConstant(lexer_);
  }

  // ptxas takes `%r1+4` outside brackets too, though no compiler writes it.
  PtxOperand RegisterPlusConstant(const PtxToken& name) {
    return {.kind = kOther,
            .name = Cat(name.text, '+', static_cast<int64_t>(ReadAddressOffset(lexer_)))};
  }

  // Only the video instructions have these.
  PtxOperand NegatedRegister() {
    lexer_.Take();
    const PtxToken name = lexer_.Take();
    Declared(name);
    return {.kind = kOther, .name = Cat('-', name.text)};
  }

  // `table[3]` is an address to mov and cvta, and the memory there to all others.
  PtxOperand ArrayElement(PtxOperand variable) {
    lexer_.Take();
    if (SeesName()) {
      const PtxToken index = lexer_.Take();
      Declared(index);
      const PtxOperand sum = RegisterPlusConstant(index);
      lexer_.Expect(']');
      return {.kind = kOther,
              .name = Cat(reading_.module.variables[variable.index].name, '[', sum.name, ']')};
    }
    const uint64_t offset_bytes =
        ReadIntegerConstant(lexer_) * (BitsOf(reading_.module.variables[variable.index].type) / 8);
    lexer_.Expect(']');
    if (opcode_ != "mov" && opcode_ != "cvta")
      return {.kind = kAddress, .bits = offset_bytes, .parts = {std::move(variable)}};
    variable.bits = offset_bytes;
    return variable;
  }

  PtxOperand Declared(const PtxToken& name) {
    if (name.text == "_") return {.kind = kSink};
    if (std::optional<PtxOperand> found = reading_.Find(name.text)) return *std::move(found);
    if (IsSpecialRegister(name.text)) return {.kind = kSpecial, .name = std::string(name.text)};
    const size_t dot = name.text.find('.');
    const std::optional<PtxOperand> whole = reading_.Find(name.text.substr(0, dot));
    if (!whole) PtxNames::FailUndeclared(name);
    const std::string_view selector = name.text.substr(dot + 1);
    const bool selects_bytes = selector.size() > 1 && (selector[0] == 'b' || selector[0] == 'h');
    if (whole->kind == kRegister && selects_bytes)
      return {.kind = kOther, .name = std::string(name.text)};
    const size_t element =
        std::min(std::string_view("xyzw").find(selector), std::string_view("rgba").find(selector));
    if (selector.size() != 1 || element >= whole->parts.size())
      throw InputError(Cat(name, " is not an element of a vector register"), name.location());
    return whole->parts[element];
  }

  PtxReading& reading_;
  PtxLexer& lexer_;
  std::string_view opcode_;
};

}  // namespace

void ReadPtxInstruction(PtxReading& reading, std::optional<uint32_t> source) {
  PtxLexer& lexer = reading.lexer;
  PtxInstruction instruction = {.location = lexer.next().location(), .source = source};
  if (lexer.Accept('@')) instruction.guard = OperandReader(reading, "").Predicate();
  const std::string_view first = lexer.next().text;
  if (first.empty() || first[0] < 'a' || first[0] > 'z') lexer.FailExpecting("an instruction");
  instruction.mnemonic = lexer.Take().text;
  // Inline assembly that is put together from several strings may have blanks between qualifiers.
  while (lexer.Sees(PtxToken::Kind::kDirective)) instruction.mnemonic += lexer.Take().text;
  instruction.operands = OperandReader(reading, instruction.mnemonic).ReadAll();
  const Location end = lexer.Expect(';').location();
  instruction.location.end_line = end.end_line;
  instruction.location.end_column = end.end_column;
  reading.function.instructions.push_back(std::move(instruction));
}

}  // namespace atomcheck
