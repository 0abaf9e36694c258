#include "src/ptx/constant.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <compare>
#include <optional>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr uint64_t kWarpSize = 32;

struct Constant {
  enum class Type : uint8_t { kSigned, kUnsigned, kSingle, kDouble };

  Type type = Type::kSigned;
  uint64_t bits = 0;

  static Constant Truth(bool holds) { return {Type::kSigned, holds ? 1U : 0U}; }
  static Constant Double(double value) { return {Type::kDouble, std::bit_cast<uint64_t>(value)}; }

  bool is_integer() const { return type == Type::kSigned || type == Type::kUnsigned; }
  Int integer() const { return type == Type::kSigned ? Int{static_cast<int64_t>(bits)} : bits; }
  double real() const {
    if (is_integer()) return static_cast<double>(integer());
    return type == Type::kDouble ? std::bit_cast<double>(bits)
                                 : std::bit_cast<float>(static_cast<uint32_t>(bits));
  }
};

template <typename Number, typename... Base>
Number ParseDigits(std::string_view digits, const PtxToken& token, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (error == std::errc::result_out_of_range)
    throw InputError(Cat(token, " does not fit in 64 bits"), token.location());
  if (error != std::errc{} || end != digits.end())
    throw InputError(Cat(token, " is not a number"), token.location());
  return value;
}

Constant ParseLiteral(const PtxToken& token) {
  using enum Constant::Type;
  std::string_view text = token.text;
  const int prefix = text.size() > 2 && text[0] == '0' ? text[1] | ' ' : 0;
  if (prefix == 'f' || prefix == 'd') {
    const size_t digits = prefix == 'f' ? 8 : 16;
    if (text.size() != 2 + digits)
      throw InputError(Cat(token, " needs ", digits, " hexadecimal digits"), token.location());
    return {prefix == 'f' ? kSingle : kDouble, ParseDigits<uint64_t>(text.substr(2), token, 16)};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos)
    return Constant::Double(ParseDigits<double>(text, token));
  const bool is_marked_unsigned = text.ends_with('U');
  if (is_marked_unsigned) text.remove_suffix(1);
  const uint64_t bits = prefix == 'x' || prefix == 'b'
                            ? ParseDigits<uint64_t>(text.substr(2), token, prefix == 'x' ? 16 : 2)
                            : ParseDigits<uint64_t>(text, token, text[0] == '0' ? 8 : 10);
  return {is_marked_unsigned || bits > INT64_MAX ? kUnsigned : kSigned, bits};
}

Constant RequireInteger(Constant value, const PtxToken& at) {
  if (!value.is_integer()) throw InputError("an integer is needed here", at.location());
  return value;
}

// 0 for what is no binary operator.
int PrecedenceOf(const PtxToken& token) {
  static constexpr std::array<std::pair<std::string_view, int>, 18> kOperators = {{{"||", 1},
                                                                                   {"&&", 2},
                                                                                   {"|", 3},
                                                                                   {"^", 4},
                                                                                   {"&", 5},
                                                                                   {"==", 6},
                                                                                   {"!=", 6},
                                                                                   {"<", 7},
                                                                                   {">", 7},
                                                                                   {"<=", 7},
                                                                                   {">=", 7},
                                                                                   {"<<", 8},
                                                                                   {">>", 8},
                                                                                   {"+", 9},
                                                                                   {"-", 9},
                                                                                   {"*", 10},
                                                                                   {"/", 10},
                                                                                   {"%", 10}}};
  if (token.kind != PtxToken::Kind::kSign || std::string_view(",;]").contains(token.text[0]))
    return 0;
  for (const auto& [text, precedence] : kOperators) {
    if (token.text == text) return precedence;
  }
  return 0;
}

std::optional<bool> Compare(std::string_view sign, std::partial_ordering order) {
  if (sign == "==") return std::is_eq(order);
  if (sign == "!=") return std::is_neq(order);
  if (sign == "<") return std::is_lt(order);
  if (sign == ">") return std::is_gt(order);
  if (sign == "<=") return std::is_lteq(order);
  if (sign == ">=") return std::is_gteq(order);
  return std::nullopt;
}

Constant ApplyToReals(const PtxToken& sign, double a, double b) {
  if (const auto holds = Compare(sign.text, a <=> b)) return Constant::Truth(*holds);
  if (sign.text == "+") return Constant::Double(a + b);
  if (sign.text == "-") return Constant::Double(a - b);
  if (sign.text == "*") return Constant::Double(a * b);
  if (sign.text != "/") throw InputError(Cat(sign, " takes integers"), sign.location());
  if (b == 0) throw InputError("this divides by zero", sign.location());
  return Constant::Double(a / b);
}

Constant ApplyToIntegers(const PtxToken& sign, Constant a, Constant b) {
  using enum Constant::Type;
  const std::string_view text = sign.text;
  if (text == "<<") return {a.type, a.bits << (b.bits % 64)};
  if (text == ">>") return {a.type, static_cast<uint64_t>(a.integer() >> (b.bits % 64))};
  if (text == "&&") return Constant::Truth(a.bits != 0 && b.bits != 0);
  if (text == "||") return Constant::Truth(a.bits != 0 || b.bits != 0);
  if (a.type != b.type) a.type = b.type = kUnsigned;
  if (const auto holds = Compare(text, a.integer() <=> b.integer())) return Constant::Truth(*holds);
  if (text == "+") return {a.type, a.bits + b.bits};
  if (text == "-") return {a.type, a.bits - b.bits};
  if (text == "*") return {a.type, a.bits * b.bits};
  if (text == "&") return {a.type, a.bits & b.bits};
  if (text == "|") return {a.type, a.bits | b.bits};
  if (text == "^") return {a.type, a.bits ^ b.bits};
  if (b.bits == 0) throw InputError("this divides by zero", sign.location());
  if (text == "/") return {a.type, static_cast<uint64_t>(a.integer() / b.integer())};
  return {kUnsigned, a.bits % b.bits};  // Unlike C's, PTX's remainder is always of unsigned values.
}

class ConstantReader {
 public:
  explicit ConstantReader(PtxLexer& lexer) : lexer_(lexer) {}

  Constant Conditional() {
    const PtxNesting nesting(depth_, lexer_.next());
    const Constant condition = Binary(1);
    if (!lexer_.Sees('?')) return condition;
    RequireInteger(condition, lexer_.Take());
    const Constant if_true = Conditional();
    lexer_.Expect(':');
    const Constant if_false = Conditional();
    return condition.bits != 0 ? if_true : if_false;
  }

 private:
  Constant Binary(int least_precedence) {
    Constant left = Unary();
    while (PrecedenceOf(lexer_.next()) >= least_precedence) {
      const PtxToken sign = lexer_.Take();
      const Constant right = Binary(PrecedenceOf(sign) + 1);
      left = left.is_integer() && right.is_integer()
                 ? ApplyToIntegers(sign, left, right)
                 : ApplyToReals(sign, left.real(), right.real());
    }
    return left;
  }

  Constant Unary() {
    using enum Constant::Type;
    const PtxToken first = lexer_.next();
    if (first.kind == PtxToken::Kind::kNumber) return ParseLiteral(lexer_.Take());
    if (!SeesConstant(lexer_)) lexer_.FailExpecting("a constant");
    const PtxNesting nesting(depth_, first);
    lexer_.Take();
    switch (first.text[0]) {
      case '.':
        return ParseLiteral(first);
      case '+':
        return Unary();
      case '-':
        return Negated(Unary());
      case '!':
        return Constant::Truth(RequireInteger(Unary(), first).bits == 0);
      case '~':
        return {kUnsigned, ~RequireInteger(Unary(), first).bits};
      case '(':
        return CastOrGroup();
      default:
        return {kSigned, kWarpSize};
    }
  }

  Constant CastOrGroup() {
    using enum Constant::Type;
    if (lexer_.Sees(".s64") || lexer_.Sees(".u64")) {
      const PtxToken type = lexer_.Take();
      lexer_.Expect(')');
      return {type.text == ".s64" ? kSigned : kUnsigned, RequireInteger(Unary(), type).bits};
    }
    const Constant value = Conditional();
    lexer_.Expect(')');
    return value;
  }

  static Constant Negated(Constant value) {
    if (value.is_integer()) return {value.type, -value.bits};
    const int sign_bit = value.type == Constant::Type::kSingle ? 31 : 63;
    return {value.type, value.bits ^ (uint64_t{1} << sign_bit)};
  }

  PtxLexer& lexer_;
  int depth_ = 0;
};

}  // namespace

bool SeesConstant(const PtxLexer& lexer) {
  const PtxToken& next = lexer.next();
  switch (next.kind) {
    case PtxToken::Kind::kNumber:
      return true;
    case PtxToken::Kind::kSign:
      return next.text.size() == 1 && std::string_view("+-!~(").contains(next.text[0]);
    case PtxToken::Kind::kDirective:  // Such as .5
      return next.text[1] >= '0' && next.text[1] <= '9';
    default:
      return next.text == "WARP_SZ";
  }
}

PtxOperand ReadConstant(PtxLexer& lexer) {
  using enum PtxOperand::Kind;
  const Constant value = ConstantReader(lexer).Conditional();
  if (value.is_integer()) return {.kind = kInteger, .bits = value.bits};
  return {.kind = value.type == Constant::Type::kSingle ? kFloat32 : kFloat64, .bits = value.bits};
}

uint64_t ReadIntegerConstant(PtxLexer& lexer) {
  const PtxToken first = lexer.next();
  return RequireInteger(ConstantReader(lexer).Conditional(), first).bits;
}

uint64_t ReadAddressOffset(PtxLexer& lexer) {
  return lexer.Accept('+') || lexer.Sees('-') ? ReadIntegerConstant(lexer) : 0;
}

int64_t ReadPtxCount(PtxLexer& lexer, std::string_view what, int64_t least, int64_t most) {
  const PtxToken token = lexer.Expect(PtxToken::Kind::kNumber, what);
  const Int value = RequireInteger(ParseLiteral(token), token).integer();
  if (value < least || value > most)
    throw InputError(Cat(what, " must be from ", least, " to ", most, ", not ", value),
                     token.location());
  return static_cast<int64_t>(value);
}

}  // namespace atomcheck
