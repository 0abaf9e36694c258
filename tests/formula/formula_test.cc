// The normal form against plain arithmetic on drawn expressions.
#include <random>

#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/formula/substitution.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

// A formula, and what it should be at one point.
struct Valued {
  Formula formula;
  Int value = 0;
};

Valued DrawnOperation(std::mt19937_64& random, const Valued& a, const Valued& b, const Valued& c) {
  const int count = static_cast<int>(random() % 9);
  const Int divisor = 1 + random() % 12, mask = static_cast<Int>(random() % 128) - 64;
  const Formula less = a.formula < b.formula;
  switch (random() % 14) {
    case 0:
      return {a.formula + b.formula, a.value + b.value};
    case 1:
      return {a.formula - b.formula, a.value - b.value};
    case 2:
      return {a.formula * b.formula, a.value * b.value};
    case 3:
      return {FloorQuotient(a.formula, divisor), FloorDiv(a.value, divisor)};
    case 4:
      return {TruncatedQuotient(a.formula, divisor), a.value / divisor};
    case 5:
      return {FloorRemainder(a.formula, Most(b.formula, 1)),
              FloorMod(a.value, std::max<Int>(b.value, 1))};
    case 6:
      return {a.formula & mask, a.value & mask};
    case 7:
      return {a.formula ^ mask, a.value ^ mask};
    case 8:
      return {(a.formula << count) | b.formula, a.value * (1 << count) | b.value};
    case 9:
      return {a.formula >> count, a.value >> count};
    case 10:
      return {Equal(a.formula, b.formula), a.value == b.value};
    case 11:
      return {Least(a.formula, b.formula), std::min(a.value, b.value)};
    case 12:
      return {Choose(less, Given(less, c.formula), Given(Not(less), c.formula)), c.value};
    default:
      return {(a.formula * 0xAAAAAAAB) >> 33, a.value * 0xAAAAAAAB >> 33};
  }
}

TEST(Formula, KeepsValuesAndBounds) {
  std::mt19937_64 random(Setting("ATOMCHECK_SEED", 1));
  int64_t checked = 0;
  for (int64_t round = Setting("ATOMCHECK_CASES", 3000); round > 0; --round) {
    Algebra algebra;
    Valuation at;
    Replacement numbers;
    std::vector<Valued> made = {{3, 3}, {-1, -1}, {16, 16}};
    for (const Bounds bounds : {Bounds{0, 40}, Bounds{-9, 9}, Bounds{1, 1000}}) {
      const AtomId atom = algebra.NewVariable("x", bounds);
      const Int value = bounds.low + random() % (bounds.high - bounds.low + 1);
      at.Set(atom, value);
      numbers.Set(atom, value);
      made.push_back({algebra.Of(atom), value});
    }
    for (int step = 0; step < 12; ++step) {
      const auto pick = [&] {
        return made[made.size() - 1 - random() % std::min<size_t>(made.size(), 7)];
      };
      const Valued a = pick(), b = pick(), c = pick();
      try {
        const Valued result = DrawnOperation(random, a, b, c);
        const Bounds bounds = result.formula.bounds();
        ASSERT_TRUE(at(result.formula) == result.value && numbers(result.formula).Is(result.value))
            << round << ' ' << step;
        ASSERT_TRUE(bounds.low <= result.value && result.value <= bounds.high)
            << round << ' ' << step;
        if (std::max(-bounds.low, bounds.high) < Int{1} << 24) made.push_back(result);
        ++checked;
      } catch (const NoFormula&) {
        continue;
      }
    }
  }
  EXPECT_GT(checked, Setting("ATOMCHECK_CASES", 3000) * 9);
}

TEST(Formula, SeesThroughACompilersDivision) {
  Algebra algebra;
  const AtomId turn = algebra.NewVariable("turn", {0, 1 << 30});
  const Formula stage = algebra.Of(turn) - 3 * ((algebra.Of(turn) * 0xAAAAAAAB) >> 33);
  EXPECT_EQ(stage, FloorRemainder(algebra.Of(turn), 3));
  EXPECT_EQ(Replacement(turn, algebra.Of(turn) + 3)(stage), stage);
  EXPECT_NE(Replacement(turn, algebra.Of(turn) + 2)(stage), stage);
}

}  // namespace
}  // namespace atomcheck
