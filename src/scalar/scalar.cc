#include "src/scalar/scalar.h"

#include <algorithm>

#include "src/base/text.h"
#include "src/scalar/float_lanes.h"
#include "src/scalar/syntax.h"

namespace atomcheck {
namespace {

using scalar::OperandShape;
using scalar::SyntaxMatch;
using OperandKind = PtxOperand::Kind;

constexpr uint64_t kAlteringFlags = [] {
  using namespace scalar;  // NOLINT(google-build-using-namespace)
  return MaskOf(kFtz, kSat, kRelu, kOob, kHi, kRs, kAnd, kOr, kF4e, kB4e, kRc8, kEcl, kEcr, kRc16);
}();

bool TakesFloatLiterals(PtxType type) {
  using enum PtxType;
  return type == kF32 || type == kF64 || type == kB32 || type == kB64;
}

bool CanBe(const PtxOperand& operand, bool is_output, PtxType type) {
  if (operand.is_negated && (is_output || type != PtxType::kPred)) return false;
  switch (operand.kind) {
    case OperandKind::kRegister:
      return true;
    case OperandKind::kSink:
      return is_output;
    case OperandKind::kInteger:
      return !is_output && type != PtxType::kF32 && type != PtxType::kF64;
    case OperandKind::kFloat32:
    case OperandKind::kFloat64:
      return !is_output && TakesFloatLiterals(type);
    case OperandKind::kSpecial:
    case OperandKind::kVariable:
    case OperandKind::kFunction:
      return !is_output;
    default:
      return false;
  }
}

bool Bind(const PtxOperand& operand, const OperandShape& shape, std::vector<ScalarOperand>& bound) {
  if (shape.kind == OperandKind::kInteger && operand.kind != shape.kind) return false;
  const bool is_braced_scalar = operand.kind == OperandKind::kVector && shape.parts == 1;
  const bool has_parts = is_braced_scalar || (shape.parts > 1 && operand.kind == shape.kind);
  const auto parts = has_parts ? std::span(operand.parts) : std::span(&operand, 1);
  if (parts.size() != shape.parts) return false;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!CanBe(parts[i], shape.is_output, shape.TypeOfPart(i))) return false;
    bound.push_back({parts[i], shape.TypeOfPart(i)});
  }
  return true;
}

std::optional<ScalarInstruction> Bind(const PtxInstruction& instruction, const SyntaxMatch& match) {
  const scalar::ScalarTraits& traits = match.definition->traits;
  const scalar::ScalarMeaning& meaning = match.definition->meaning;
  const uint64_t relations = match.flags & MaskOf(scalar::kLess, scalar::kEqual, scalar::kGreater);
  const bool tests_equality =
      relations == MaskOf(scalar::kEqual) || relations == MaskOf(scalar::kLess, scalar::kGreater);
  ScalarInstruction decoded{
      .kind = traits.kind,
      .is_commutative = traits.is_commutative,
      .is_approximate = traits.is_approximate,
      .function = meaning.function,
      .on_formulas = meaning.on_formulas,
      .reading = tests_equality ? ScalarReading::kDifference : meaning.reading,
      .modifiers = match.flags};
  auto next = instruction.operands.begin();
  for (const OperandShape& shape : match.operands) {
    std::vector<ScalarOperand>& bound = shape.is_output ? decoded.outputs : decoded.inputs;
    if (shape.kind == OperandKind::kCarry) {
      bound.push_back({{.kind = OperandKind::kCarry}, shape.type});
      continue;
    }
    if (next == instruction.operands.end() || !Bind(*next, shape, bound)) return std::nullopt;
    ++next;
  }
  if (next != instruction.operands.end()) return std::nullopt;
  decoded.is_plain_form =
      (match.flags & kAlteringFlags) == 0 &&
      std::ranges::none_of(decoded.inputs, [](auto& input) { return input.operand.is_negated; });
  return decoded;
}

// "d, a, b" or "d|d, a, {b, c}".
std::string Usage(const SyntaxMatch& match) {
  std::vector<std::string> operands;
  char next_input = 'a';
  for (const OperandShape& shape : match.operands) {
    if (shape.kind == OperandKind::kCarry) continue;
    std::vector<std::string> parts;
    for (size_t i = 0; i < shape.parts; ++i) {
      parts.push_back(shape.kind == OperandKind::kInteger ? "LITERAL"
                      : !shape.is_output                  ? Cat(next_input++)
                      : shape.parts == 1                  ? "d"
                                                          : Cat('d', i));
    }
    operands.push_back(shape.kind == OperandKind::kVector ? Cat('{', Join(parts, ", "), '}')
                                                          : Join(parts, "|"));
  }
  return Cat('`', Join(operands, ", "), '`');
}

// Such as a part of a register, which the video instructions can name, or a texture.
bool IsBeyondScalars(const PtxOperand& operand) {
  return operand.kind == OperandKind::kOther || operand.kind == OperandKind::kLabel ||
         std::ranges::any_of(operand.parts, IsBeyondScalars);
}

}  // namespace

std::optional<ScalarInstruction> DecodeScalar(const PtxInstruction& instruction) {
  const std::vector<SyntaxMatch> matches = scalar::MatchMnemonic(instruction.mnemonic);
  for (const SyntaxMatch& match : matches) {
    if (std::optional<ScalarInstruction> decoded = Bind(instruction, match)) return decoded;
  }
  if (matches.empty() || std::ranges::any_of(instruction.operands, IsBeyondScalars))
    return std::nullopt;
  std::vector<std::string> usages;
  for (const SyntaxMatch& match : matches) {
    if (!std::ranges::contains(usages, Usage(match))) usages.push_back(Usage(match));
  }
  throw InputError(Cat(instruction.mnemonic, " takes the operands ", Join(usages, " or "),
                       ", with registers for its results and literals of the right type"),
                   instruction.location);
}

uint64_t ImmediateBits(const PtxOperand& literal, PtxType type) {
  if (type == PtxType::kPred) return literal.bits != 0 ? 1 : 0;
  // A 0f literal is never widened: as an f64 it is the low word, as ptxas has it.
  if (literal.kind == OperandKind::kFloat64 && BitsOf(type) == kF32Format.bits())
    return DoubleToFloat(kF32Format, scalar::AsDouble(literal.bits));
  return literal.bits & scalar::LowBits(BitsOf(type));
}

}  // namespace atomcheck
