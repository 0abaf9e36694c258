#include "src/expr/syntax.h"

#include <algorithm>
#include <array>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int kLargestShift = 62;

Expr TruncatingDiv(const Expr& a, const Expr& b) {
  if (b.bounds().high < 0) return -TruncatingDiv(a, -b);
  if (b.bounds().low <= 0) throw InputError(Cat("the divisor `", b, "` can be 0"));
  return a.bounds().low >= 0 ? a / b : Select(a < 0, -(-a / b), a / b);
}

Expr TruncatingMod(const Expr& a, const Expr& b) {
  return a.bounds().low >= 0 && b.bounds().low > 0 ? a % b : a - TruncatingDiv(a, b) * b;
}

Expr PowerOfTwo(const Expr& exponent) {
  if (exponent.bounds().low < 0 || exponent.bounds().high > kLargestShift) {
    throw InputError(Cat("the shift `", exponent, "` must stay between 0 and ", kLargestShift));
  }
  std::vector<int64_t> powers;
  for (int i = 0; i <= exponent.bounds().high; ++i) powers.push_back(int64_t{1} << i);
  return Expr::Lookup(std::move(powers), exponent);
}

struct Binary {
  std::string_view token;
  int precedence;
  Expr (*apply)(const Expr&, const Expr&);
};

// A token comes before any that is a prefix of it.
constexpr std::array<Binary, 18> kBinaries = {
    {{"||", 1, operator|| },
      {"&&", 2, operator&& },
       {"|", 3, operator| },
        {"^", 4, operator^ },
         {"&", 5, operator& }, {"==", 6, Equal},
          {"!=", 6, [](const Expr& a, const Expr& b) { return !Equal(a, b); }},
          {"<<", 8, [](const Expr& a, const Expr& b) { return a * PowerOfTwo(b); }},
          {">>", 8, [](const Expr& a, const Expr& b) { return a / PowerOfTwo(b); }},
          {"<=", 7, operator<= },
           {">=", 7, operator>= },
            {"<", 7, operator<},
             {">", 7, operator> },
              {"+", 9, operator+ },
               {"-", 9, operator- },
                {
                    "*",
                    10,
                    operator* },
                    {"/", 10, TruncatingDiv},
                    {"%", 10, TruncatingMod},
               }};

class Parser {
 public:
  Parser(Scanner& scanner, const Scope& scope) : scanner_(scanner), scope_(scope) {}

  Expr Conditional(int depth) {
    Expr condition = Binaries(1, depth);
    if (!scanner_.Accept("?")) return condition;
    const Expr if_true = Conditional(depth + 1);
    scanner_.Expect(":");
    return Select(condition, if_true, Conditional(depth + 1));
  }

  Expr Binaries(int least_precedence, int depth) {
    Expr left = Unary(depth);
    while (true) {
      const auto* const binary = std::ranges::find_if(
          kBinaries,
          [rest = scanner_.Rest()](const Binary& b) { return rest.starts_with(b.token); });
      if (binary == kBinaries.end() || binary->precedence < least_precedence) return left;
      scanner_.Expect(binary->token);
      left = binary->apply(left, Binaries(binary->precedence + 1, depth));
    }
  }

 private:
  Expr Unary(int depth) {
    scanner_.CheckNesting(depth);
    if (scanner_.Accept("-")) return -Unary(depth + 1);
    if (scanner_.Accept("+")) return Unary(depth + 1);
    if (scanner_.Accept("!")) return !Unary(depth + 1);
    if (scanner_.Accept("~")) return -Unary(depth + 1) - 1;
    if (scanner_.AtDigit()) return scanner_.Literal();
    if (scanner_.Accept("(")) {
      Expr inner = Conditional(depth + 1);
      scanner_.Expect(")");
      return inner;
    }
    const std::string_view name = scanner_.Name();
    if (name.empty()) scanner_.Fail("a number, a name or `(`");
    if (const auto found = scope_.find(name); found != scope_.end()) return found->second;
    if (name == "min" || name == "max" || name == "ceil_div") return Call(name, depth + 1);
    if (scanner_.Accept("("))
      throw InputError(Cat("unknown function `", name, "`: known are ceil_div, min, max"));
    std::vector<std::string> names;
    for (const auto& [known, value] : scope_) names.push_back(known);
    throw InputError(Cat("unknown name `", name,
                         "`: ", names.empty() ? "no symbols are declared" : "known are ",
                         Join(names, ", ")));
  }

  Expr Call(std::string_view function, int depth) {
    scanner_.Expect("(");
    const Expr a = Conditional(depth);
    scanner_.Expect(",");
    const Expr b = Conditional(depth);
    scanner_.Expect(")");
    if (function == "ceil_div") return TruncatingDiv(a + b - 1, b);
    return function == "min" ? Min(a, b) : Max(a, b);
  }

  Scanner& scanner_;
  const Scope& scope_;
};

// Subexpressions are shared, so the text of a short expression can be exponentially long.
class Printer {
 public:
  std::string Print(const Expr& expr, int outer_precedence) {
    if (--nodes_left_ < 0) return "...";
    const std::span<const Expr> operands = expr.operands();
    const auto infix = [&](std::string_view token, const Expr& a, const Expr& b) {
      const int precedence = std::ranges::find(kBinaries, token, &Binary::token)->precedence;
      std::string text = Cat(Print(a, precedence), ' ', token, ' ');
      text += Print(b, precedence + 1);
      return precedence < outer_precedence ? Cat('(', text, ')') : text;
    };
    switch (expr.op()) {
      case Op::kConstant:
        return ToString(expr.bounds().low);
      case Op::kVariable:
        return expr.variable().name;
      case Op::kLookup:
        return Cat('{', Join(expr.table(), ","), "}[", Print(operands[0], 0), ']');
      case Op::kSelect:
        return Cat('(', Print(operands[0], 1), " ? ", Print(operands[1], 0), " : ",
                   Print(operands[2], 0), ')');
      case Op::kNot: {
        const Expr& inner = operands[0];
        if (inner.op() != Op::kLess && inner.op() != Op::kEqual) {
          return Cat("!(", Print(inner, 0), ')');
        }
        const Expr& a = inner.operands()[0];
        const Expr& b = inner.operands()[1];
        if (inner.op() == Op::kEqual) return infix("!=", a, b);
        return a.constant() ? infix("<=", b, a) : infix(">=", a, b);
      }
      case Op::kLess:
        return operands[0].constant() ? infix(">", operands[1], operands[0])
                                      : infix("<", operands[0], operands[1]);
      case Op::kAdd:
        if (operands[1].constant() && operands[1].bounds().low < 0) {
          return infix("-", operands[0], -operands[1]);
        }
        [[fallthrough]];
      default:
        return infix(Token(expr.op()), operands[0], operands[1]);
    }
  }

 private:
  static std::string_view Token(Op op) {
    static const std::map<Op, std::string_view> kTokens = {
        {Op::kAdd, "+"},    {Op::kMul, "*"},    {Op::kDiv, "/"},  {Op::kMod, "%"}, {Op::kXor, "^"},
        {Op::kBitAnd, "&"}, {Op::kEqual, "=="}, {Op::kAnd, "&&"}, {Op::kOr, "||"}};
    return kTokens.at(op);
  }

  int nodes_left_ = 2000;
};

}  // namespace

Expr ParseExpr(std::string_view text, const Scope& scope) {
  Scanner scanner(text);
  Expr expr = Parser(scanner, scope).Conditional(0);
  scanner.ExpectEnd();
  return expr;
}

Expr ParseArithmetic(Scanner& scanner, const Scope& scope) {
  return Parser(scanner, scope).Binaries(1, 0);
}

std::string ToString(const Expr& expr) { return Printer().Print(expr, 0); }

}  // namespace atomcheck
