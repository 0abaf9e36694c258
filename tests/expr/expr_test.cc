#include <gtest/gtest.h>

#include "solver/solver.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/expr/digits.h"
#include "src/expr/sweep.h"
#include "src/expr/syntax.h"

namespace atomcheck {
namespace {

int64_t Value(std::string_view text, const Scope& scope = {}) {
  return Narrow(Assignment()(ParseExpr(text, scope)));
}

const std::vector<Expr>& Variables() {
  static const std::vector<Expr> kVariables = {Expr::Index("x", 24), Expr::Variable({"y", {-3, 4}}),
                                               Expr::Variable({"z", {8, 40}, 8})};
  return kVariables;
}

Expr Draw(Random& random, int depth) {
  if (depth == 0) return random.OneIn(3) ? Expr(random.Between(-9, 20)) : random.Among(Variables());
  const Expr a = Draw(random, depth - 1);
  const Expr b = Draw(random, static_cast<int>(random.Between(0, depth - 1)));
  const int64_t number = random.Pick({2, 3, 4, 6, 8, 16, 24});
  const std::vector<Expr> choices = {a + b,
                                     a - b,
                                     a * number + b,
                                     a * b,
                                     a / number,
                                     a % number,
                                     a ^ b,
                                     a & b,
                                     a ^ (b % 4) * 2,
                                     a / Max(b, 1),
                                     Min(a, b),
                                     a < b || !a,
                                     IsMultiple(a, number),
                                     Expr::Lookup({5, -2, 7, 1}, a)};
  return random.Among(choices);
}

TEST(Expr, ReadsAsCDoes) {
  EXPECT_EQ(Value("1 + 2 * 3 << 1"), 14);
  EXPECT_EQ(Value("6 & 3 ^ 1 | 8"), 11);
  EXPECT_EQ(Value("-7 / 2"), -3);
  EXPECT_EQ(Value("-7 % 2"), -1);
  EXPECT_EQ(Value("0x10u + 0b11"), 19);
  EXPECT_EQ(Value("21 & ~7"), 16);
  EXPECT_EQ(Value("1 < 2 == 1 ? min(4, 5) : 9"), 4);
  EXPECT_EQ(Value("ceil_div(9, 4)"), 3);
}

TEST(Expr, RefusesWhatHasNoMeaning) {
  const Scope scope = {{"x", Variables()[0]}};
  const std::vector<std::string> texts = {"1 / x", "1 << 63", "99999999999999999999", "q", "(1",
                                          "1 1",   "",        std::string(500, '(')};
  for (const std::string& text : texts) EXPECT_THROW(ParseExpr(text, scope), InputError) << text;
  EXPECT_THROW(Value("(1 << 62) * (1 << 62) * (1 << 62)"), InputError);
}

TEST(Expr, MinAndMaxKeepAValueWithinBounds) {
  const Bounds bounds = ParseExpr("min(max(x - 9, 0), 4)", {{"x", Variables()[0]}}).bounds();
  EXPECT_EQ(Cat(bounds.low, "..", bounds.high), "0..4");
}

TEST(Expr, BoundsAndSweepsAgreeWithEvaluation) {
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    const Expr expr = Draw(random, 3);
    const auto table = Tabulate(Variables(), Concat(Variables(), {expr}));
    for (size_t point = 0; point < table[0].size(); point += 7) {
      Assignment at;
      for (size_t k = 0; k < Variables().size(); ++k) at.Set(Variables()[k], table[k][point]);
      ASSERT_EQ(table[3][point], Narrow(at(expr))) << ToString(expr);
      ASSERT_TRUE(expr.bounds().low <= at(expr) && at(expr) <= expr.bounds().high)
          << ToString(expr);
    }
  }
}

// A false proof could hide here, so both directions are checked: no value changes and no point is
// lost.
TEST(Digits, RewriteExactly) {
  Random random(2);
  for (int i = 0; i < 1500; ++i) {
    const std::vector<Expr> exprs = Concat({Draw(random, 3), Draw(random, 2)}, Variables());
    const DigitForm form = ToDigits(exprs);
    const std::vector<Expr> originals = Substitute({exprs[0], exprs[1]}, form.variables);
    const auto table =
        Tabulate(VariablesIn(form.exprs), {form.domain, AllEqual(originals, form.exprs)});
    Int points = 0;
    for (size_t point = 0; point < table[0].size(); ++point) {
      points += table[0][point];
      ASSERT_TRUE(table[0][point] == 0 || table[1][point] == 1)
          << ToString(exprs[0]) << " and " << ToString(exprs[1]);
    }
    ASSERT_EQ(Narrow(points), Narrow(CountPoints(Variables())));
  }
}

TEST(Solver, FindsTheSmallestSolutionOrNone) {
  Random random(3);
  Solver solver;
  int answered = 0;
  for (int i = 0; i < 400; ++i) {
    const Expr left = Draw(random, 2);
    const Expr& narrowed = random.Among(Variables());
    const Expr number = random.Between(-2, 17);
    const std::vector<Expr> facts = {true,
                                     narrowed < number,
                                     narrowed >= number,
                                     number < narrowed,
                                     Equal(narrowed, number),
                                     IsMultiple(narrowed, 3)};
    const Expr& fact = random.Among(facts);
    const Expr condition = fact && Equal(left, Draw(random, 2));
    const auto table = Tabulate(Variables(), Concat(Variables(), {condition}));
    const auto first = std::ranges::find(table[3], 1) - table[3].begin();
    const Answer answer = solver.Solve(condition, Variables());
    if (std::holds_alternative<Unknown>(answer)) continue;
    ++answered;
    const auto* found = std::get_if<Assignment>(&answer);
    ASSERT_EQ(found != nullptr, first < std::ssize(table[3])) << ToString(condition);
    for (size_t k = 0; found && k < Variables().size(); ++k) {
      EXPECT_EQ(Narrow((*found)(Variables()[k])), table[k][first]) << ToString(condition);
    }
  }
  EXPECT_GT(answered, 390);
}

}  // namespace
}  // namespace atomcheck
