#include "src/toml/values.h"

#include <algorithm>
#include <charconv>

#include "src/expr/evaluate.h"
#include "src/toml/quoted.h"

namespace atomcheck {
namespace {

constexpr Int kLeastPointer = Int{1} << 32;
constexpr int kPointerDigits = 12;
// Subexpressions are shared, so the text of a short expression can be exponentially long.
constexpr int kMostWrittenOperators = 1000;

// C has no tables, and its division truncates where ours rounds down.
Expr InTermsOfC(const Expr& expr, int& operators_left) {
  if (expr.operands().empty()) return expr;
  if (--operators_left < 0) throw InputError("an expression is too long to be written");
  std::vector<Expr> operands;
  for (const Expr& operand : expr.operands())
    operands.push_back(InTermsOfC(operand, operators_left));
  const Expr& first = operands[0];
  if (expr.op() == Op::kLookup) {
    const std::vector<int64_t>& table = expr.table();
    Expr choice = table.back();
    for (int64_t i = std::ssize(table) - 1; i > 0; --i)
      choice = Select(first < i, table[i - 1], choice);
    return choice;
  }
  const bool divides = expr.op() == Op::kDiv || expr.op() == Op::kMod;
  if (!divides || first.bounds().low >= 0) return expr.With(operands);
  const Expr& divisor = operands[1];
  const Expr quotient = Select(first < 0, -((divisor - 1 - first) / divisor), first / divisor);
  return expr.op() == Op::kDiv ? quotient : first - quotient * divisor;
}

// The fewest digits that read back the same, and not as an integer.
std::string RealText(double real) {
  std::array<char, 32> digits{};
  const std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), real).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace

Node ValueOf(std::string_view text) {
  return {.kind = Node::Kind::kString, .text = std::string(text)};
}

Node ValueOf(int64_t number) { return {.kind = Node::Kind::kInteger, .number = number}; }

Node ValueOf(const Expr& expr) {
  // TOML's own integers are signed, so an unsigned one of 64 bits goes in quotes.
  if (expr.constant() && *expr.constant() > INT64_MAX) return ValueOf(ToString(*expr.constant()));
  if (expr.constant()) return ValueOf(Narrow(*expr.constant()));
  int operators_left = kMostWrittenOperators;
  return ValueOf(ToString(InTermsOfC(expr, operators_left)));
}

Node ValueOf(const Layout& layout) { return ValueOf(ToString(layout)); }

Node TrueValue() { return {.kind = Node::Kind::kBoolean, .number = 1}; }

Node AddressValue(const Expr& address) {
  Node value = ValueOf(address);
  if (value.kind != Node::Kind::kInteger || value.number < kLeastPointer) return value;
  const int digits = value.number >> (4 * kPointerDigits) == 0 ? kPointerDigits : 16;
  value.text = "0x" + Hex(value.number, digits);
  return value;
}

std::string KeyText(std::string_view key) {
  const bool is_bare = !key.empty() && std::ranges::all_of(key, IsNameCharacter);
  return is_bare ? std::string(key) : Quoted(key);
}

std::string ValueText(const Node& value) {
  std::vector<std::string> parts;
  switch (value.kind) {
    case Node::Kind::kString:
      return Quoted(value.text);
    case Node::Kind::kInteger:
      return value.text.empty() ? ToString(value.number) : value.text;
    case Node::Kind::kReal:
      return RealText(value.real);
    case Node::Kind::kBoolean:
      return value.number != 0 ? "true" : "false";
    case Node::Kind::kArray:
      for (const Node& item : value.children) parts.push_back(ValueText(item));
      return Cat('[', Join(parts, ", "), ']');
    case Node::Kind::kTable:
      for (const Node& entry : value.children) parts.push_back(AssignmentText(entry));
      return parts.empty() ? "{}" : Cat("{ ", Join(parts, ", "), " }");
    case Node::Kind::kOther:
      break;
  }
  value.Fail("a document has no use for a value of this kind");
}

std::string AssignmentText(const Node& entry) {
  return Cat(KeyText(entry.key), " = ", ValueText(entry));
}

}  // namespace atomcheck
