// Matrix products.
#include <functional>

#include "tests/origin/bench.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr int64_t kTileRows = 16, kTileColumns = 8, kTileDepth = 16;

// Of one MMA. B is N x K, as the instruction has it.
struct Operands {
  int64_t first_k = 0;
  Words a, b, c;
  Bench::Mma mma;
};

// C = A * B in one tile, with zeros beyond the tensors.
struct Gemm {
  int64_t rows = kTileRows, columns = kTileColumns, depth = 2 * kTileDepth;
  Bench::Mma mma;
  std::string a_layout = Cat('(', rows, ',', depth, "):(", depth, ",1)");
  std::string statements = "'C(m,n) = A(m,k) * B(k,n)'";

  std::string Declarations() const {
    return Cat("global.A = { layout = '", a_layout, "', type = '", mma.a_type,
               "' }\nglobal.B = { layout = '(", depth, ',', columns, "):(", columns,
               ",1)', type = '", mma.b_type, "' }\nglobal.C = { layout = '(", rows, ',', columns,
               "):(", columns, ",1)', type = '", mma.d_type, "' }\nensure = ", statements);
  }

  Operands OperandsAt(Bench& bench, int64_t first_k) const {
    const std::vector<Word> zeros(kTileDepth);
    Operands operands{first_k, Words(kTileRows, zeros), Words(kTileColumns, zeros), {}, mma};
    for (int64_t k = 0; k < std::min(kTileDepth, depth - first_k); ++k) {
      for (int64_t m = 0; m < rows; ++m) operands.a[m][k] = bench.Load("A", {m, first_k + k});
      for (int64_t n = 0; n < columns; ++n) operands.b[n][k] = bench.Load("B", {first_k + k, n});
    }
    return operands;
  }

  using Slip = std::function<void(Bench&, Operands&)>;
  Words Sum(Bench& bench, const Slip& slip = nullptr) const {
    Words sum;
    for (int64_t first_k = 0; first_k < depth; first_k += kTileDepth) {
      Operands operands = OperandsAt(bench, first_k);
      operands.c = sum;
      if (slip) slip(bench, operands);
      sum = bench.Multiply(operands.a, operands.b, operands.c, operands.mma);
    }
    return sum;
  }

  std::string VerdictOn(Bench& bench, const Words& sum) const {
    for (int64_t m = 0; m < rows; ++m) {
      for (int64_t n = 0; n < columns; ++n) bench.Store("C", {m, n}, sum[m][n]);
    }
    return bench.Verdict();
  }

  std::string Verdict(const Slip& slip = nullptr) const {
    Bench bench(Declarations());
    return VerdictOn(bench, Sum(bench, slip));
  }
};

Gemm::Slip AtK(int64_t first_k, const Gemm::Slip& slip) {
  return [=](Bench& bench, Operands& operands) {
    if (operands.first_k == first_k) slip(bench, operands);
  };
}

TEST(EnsureProduct, HoldsInEachType) {
  for (const Bench::Mma& mma : std::vector<Bench::Mma>{{},
                                                       {.d_type = "f16"},
                                                       {"bf16"},
                                                       {"tf32"},
                                                       {"e4m3", "e5m2"},
                                                       {"s8", "u8", "s32"},
                                                       {"u8", "u8", "s32"},
                                                       {"f64", "f64", "f64"}}) {
    EXPECT_EQ(Gemm{.mma = mma}.Verdict(), "proved") << mma.a_type;
  }
}

TEST(EnsureProduct, HoldsForAnyLayoutOfAFactor) {
  for (const std::string layout :
       {"(16,32):(1,24)", "(16,32):(-32,1)", "(16,32):(0,1)", "(16,32):(1,0)",
        "(16,(8,4)):(8,(1,128))", "Sw<2,3,2> o (16,32):(32,1)"}) {
    const Gemm gemm{.a_layout = layout};
    EXPECT_EQ(gemm.Verdict(), "proved") << layout;
    EXPECT_THAT(gemm.Verdict(AtK(16, [](Bench&, Operands& x) { x.a[9][3] = {}; })),
                StartsWith("wrong-element: C(9,0) lacks the term"))
        << layout;
  }
}

TEST(EnsureProduct, IsUndecidedForSlidingWindows) {
  EXPECT_THAT(Gemm{.a_layout = "(16,32):(1,1)"}.Verdict(),
              AllOf(StartsWith("undecided"), HasSubstr("the strides of a factor overlap")));
}

TEST(EnsureProduct, TakesTermsInAnyOrderAndFactorsOnEitherSide) {
  EXPECT_EQ(Gemm{}.Verdict([](Bench&, Operands& x) {
    for (Words* side : {&x.a, &x.b}) {
      for (std::vector<Word>& line : *side) std::swap(line[2], line[11]);
    }
  }),
            "proved");
  const Gemm gemm;
  Bench bench(gemm.Declarations());
  const Words transposed = gemm.Sum(bench, [](Bench&, Operands& x) { std::swap(x.a, x.b); });
  for (int64_t at = 0; at < kTileRows * kTileColumns; ++at)
    bench.Store("C", {at % kTileRows, at / kTileRows}, transposed[at / kTileRows][at % kTileRows]);
  EXPECT_EQ(bench.Verdict(), "proved");
}

TEST(EnsureProduct, AddsNothingForZeroFill) {
  const Gemm ragged{.rows = 13, .columns = 5, .depth = 21};
  const auto assumptions = [&](const Gemm::Slip& slip) {
    Bench bench(ragged.Declarations());
    EXPECT_EQ(ragged.VerdictOn(bench, ragged.Sum(bench, slip)), "proved");
    return bench.Assumptions();
  };
  EXPECT_THAT(assumptions(nullptr), IsEmpty());
  // Rows that are never stored may hold anything.
  EXPECT_THAT(assumptions([](Bench&, Operands& x) { x.a[15] = x.b[0]; }), IsEmpty());
  EXPECT_THAT(
      assumptions(AtK(16, [](Bench&, Operands& x) { x.a[0][9] = x.a[1][0]; })),
      ElementsAre(HasSubstr("multiplied by zero, which adds nothing only if they are finite")));
  EXPECT_THAT(ragged.Verdict(AtK(16,
                                 [](Bench&, Operands& x) {
                                   x.a[0][9].tags.fill(Tag(Tag::Kind::kUnwritten, false, 0));
                                 })),
              StartsWith("uninitialized-read"));
  EXPECT_THAT(ragged.Verdict(AtK(16, [](Bench&, Operands& x) { x.a[0][9] = {0x7C00}; })),
              StartsWith("undecided"));
}

TEST(EnsureProduct, NamesTheOperandThatIsWrong) {
  for (const int64_t first_k : {0, 16}) {
    EXPECT_THAT(Gemm{}.Verdict(AtK(first_k, [](Bench&, Operands& x) { x.a[8] = x.a[4]; })),
                StartsWith("wrong-element: wgmma's A(8,0) holds A(4,"));
    EXPECT_THAT(Gemm{}.Verdict(AtK(first_k, [](Bench&, Operands& x) { x.b[3][5] = x.b[3][6]; })),
                StartsWith(Cat("wrong-element: wgmma's B(5,3) holds B(", first_k + 6,
                               ",3), put there by the copy at line 40\nit should hold B(",
                               first_k + 5, ",3)")));
    EXPECT_THAT(Gemm{}.Verdict(AtK(first_k, [](Bench&, Operands& x) { x.a[2][0] = x.a[7][0]; })),
                StartsWith("wrong-element: wgmma's A(2,0) holds A(7,"));
  }
  EXPECT_EQ(Gemm{}.Verdict([](Bench&, Operands& x) { x.a[8] = x.a[4]; }),
            "wrong-element: wgmma's A(8,0) holds A(4,0), put there by the copy at line 40\n"
            "it should hold A(8,0)\nthe result reaches C(8,0)");
  EXPECT_THAT(Gemm{.a_layout = "(16,32):(40,1)"}.Verdict(AtK(
                  16, [](Bench& bench, Operands& x) { x.a[1][15] = bench.Load("A", {1, 32}); })),
              HasSubstr("wgmma's A(1,15) holds the padding at byte 144 of A"));
  EXPECT_THAT(Gemm{}.Verdict(AtK(16, [](Bench&, Operands& x) { std::swap(x.c[3][1], x.c[3][2]); })),
              HasSubstr("wgmma's accumulator (3,1) holds a sum of A(3,k) * B(k,2)"));
}

TEST(EnsureProduct, BlamesTheOperandThatDoesNotContinueTheSum) {
  const Gemm gemm{.depth = 4 * kTileDepth};
  const auto with_b_from = [&](int64_t wrong_k) {
    return gemm.Verdict(
        AtK(16, [&](Bench& bench, Operands& x) { x.b = gemm.OperandsAt(bench, wrong_k).b; }));
  };
  EXPECT_THAT(with_b_from(0),
              HasSubstr("wgmma's B(0,0) holds B(0,0) in place of B(16,0), put there"));
  EXPECT_THAT(with_b_from(32),
              HasSubstr("B(0,0) holds B(32,0), put there by the copy at line 40\n"
                        "it should hold B(16,0), since it is multiplied by A(0,16)"));
  EXPECT_THAT(gemm.Verdict(AtK(0,
                               [&](Bench& bench, Operands& x) {
                                 x.a = gemm.OperandsAt(bench, 16).a;
                                 x.b = gemm.OperandsAt(bench, 32).b;
                               })),
              HasSubstr("wgmma multiplies A(0,16) by B(32,0), which is no term of the statement"));
}

TEST(EnsureProduct, CountsItsTerms) {
  EXPECT_EQ(Gemm{}.Verdict([](Bench&, Operands& x) { x.c.clear(); }),
            "wrong-element: C(0,0) lacks the term A(0,0) * B(0,0) (k = 0)\n"
            "it has 16 terms, and should have 32");
  EXPECT_THAT(
      Gemm{}.Verdict(
          AtK(16, [](Bench& bench, Operands& x) { x.c = bench.Multiply(x.a, x.b, x.c, x.mma); })),
      HasSubstr("C(0,0) has the term A(0,16) * B(16,0) (k = 16) twice"));
}

TEST(EnsureProduct, MindsSignsTypesAndScales) {
  EXPECT_THAT(Gemm{}.Verdict(AtK(16, [](Bench&, Operands& x) { x.mma.negates_a = true; })),
              HasSubstr("(k = 16) with the wrong sign"));
  EXPECT_EQ(Gemm{}.Verdict([](Bench& bench, Operands& x) {
    x.mma.negates_a = true;
    for (Word& word : std::views::join(x.b)) word = bench.Run("neg.f16 d, a", {word});
  }),
            "proved");
  EXPECT_THAT(Gemm{}.Verdict([](Bench&, Operands& x) { x.mma = {"bf16"}; }),
              HasSubstr("wgmma's A(0,0) holds A(0,0), which is f16, read as bf16"));
  EXPECT_THAT(
      (Gemm{.mma = {"s8", "s8", "s32"}}.Verdict([](Bench&, Operands& x) { x.mma.b_type = "u8"; })),
      HasSubstr("wgmma's B(0,0) holds B(0,0), which is s8, read as u8"));
  EXPECT_THAT(Gemm{}.Verdict(AtK(16, [](Bench&, Operands& x) { x.mma.c_halvings = 1; })),
              StartsWith("undecided"));
  EXPECT_THAT(Gemm{}.Verdict(AtK(0,
                                 [](Bench&, Operands& x) {
                                   x.c = Words(kTileRows,
                                               std::vector<Word>(kTileColumns, {0x3F800000}));
                                 })),
              AllOf(StartsWith("undecided"), HasSubstr("wgmma")));
}

TEST(EnsureProduct, ListsTheNarrowingOfF32ToTf32) {
  const Gemm gemm{.mma = {"f32"}};
  Bench bench(gemm.Declarations());
  EXPECT_EQ(gemm.VerdictOn(bench, gemm.Sum(bench, [](Bench&, Operands& x) { x.mma = {"tf32"}; })),
            "proved");
  EXPECT_THAT(bench.Assumptions(), ElementsAre(HasSubstr("f32 is narrowed to tf32")));
}

TEST(EnsureProduct, JoinsThePartsOfASplitK) {
  const auto verdict = [](int64_t second_k, int64_t row_shift) {
    const Gemm gemm;
    Bench bench(gemm.Declarations());
    const Operands x = gemm.OperandsAt(bench, 0), y = gemm.OperandsAt(bench, second_k);
    Words sum = bench.Multiply(x.a, x.b, {}, x.mma);
    const Words rest = bench.Multiply(y.a, y.b, {}, y.mma);
    for (int64_t m = 0; m < kTileRows; ++m) {
      for (int64_t n = 0; n < kTileColumns; ++n)
        sum[m][n] = bench.Run("add.f32 d, a, b", {sum[m][n], rest[m ^ row_shift][n]});
    }
    return gemm.VerdictOn(bench, sum);
  };
  EXPECT_EQ(verdict(16, 0), "proved");
  EXPECT_THAT(verdict(15, 0), HasSubstr("(k = 15) twice"));
  EXPECT_THAT(verdict(17, 0), HasSubstr("lacks the term A(0,16) * B(16,0)"));
  EXPECT_THAT(verdict(16, 1),
              AllOf(HasSubstr("a sum of A(1,k) * B(k,0)"), HasSubstr("different sums")));
}

TEST(EnsureProduct, KeepsBatchesApart) {
  for (const int64_t batch_of_b : {0, 1}) {
    Bench bench(
        "type = 'f16'\nglobal.A = '(2,1,2):(2,2,1)'\nglobal.B = '(2,2,1):(2,1,1)'\n"
        "global.C = '(2,1,1):(1,1,1)'\nensure = 'C(b,m,n) = A(b,m,k) * B(b,k,n)'");
    const auto b = [&](int64_t batch, int64_t k) {
      return bench.Load("B", {batch ^ batch_of_b, k, 0});
    };
    const auto a = [&](int64_t batch, int64_t k) { return bench.Load("A", {batch, 0, k}); };
    const Words sum =
        bench.Multiply({{a(0, 0), a(0, 1)}, {a(1, 0), a(1, 1)}},
                       {{b(0, 0), b(0, 1)}, {b(1, 0), b(1, 1)}}, {}, {.d_type = "f16"});
    for (const int64_t batch : {0, 1}) bench.Store("C", {batch, 0, 0}, sum[batch][batch]);
    EXPECT_THAT(bench.Verdict(), StartsWith(batch_of_b == 0 ? "proved" : "wrong-element"));
  }
}

TEST(EnsureProduct, MayMirrorAGramMatrixAndSumByOnes) {
  Bench bench(
      "type = 'f16'\nglobal.A = '(2,2):(2,1)'\nglobal.G = '(2,2):(2,1)'\nglobal.S = '2:1'\n"
      "ensure = ['G(m,n) = A(m,k) * A(n,k)', 'S(m) = A(m,k)']");
  const Words a = {{bench.Load("A", {0, 0}), bench.Load("A", {0, 1})},
                   {bench.Load("A", {1, 0}), bench.Load("A", {1, 1})}};
  const Word one{0x3C00};
  const Words gram = bench.Multiply(a, a, {}, {.d_type = "f16"});
  const Words sums = bench.Multiply(a, {{one, one}}, {}, {.d_type = "f16"});
  for (const int64_t m : {0, 1}) {
    bench.Store("S", {m}, sums[m][0]);
    for (const int64_t n : {0, 1}) bench.Store("G", {m, n}, gram[std::max(m, n)][std::min(m, n)]);
  }
  EXPECT_EQ(bench.Verdict(), "proved");
  bench.Store("G", {0, 1}, gram[0][0]);
  EXPECT_THAT(bench.Verdict(), StartsWith("wrong-element: G(0,1) holds a sum of A(0,k) * A(0,k)"));
}

// Each product fits both statements, so a sum may have to be numbered again for its output.
TEST(EnsureProduct, TellsTwoStatementsOfTheSameFactorsApart) {
  Bench bench(
      "type = 'f32'\nglobal.A = '(2,2):(2,1)'\nglobal.B = '(2,2):(2,1)'\nglobal.R = "
      "'2:1'\nglobal.C = '2:1'\n"
      "ensure = ['R(i) = A(i,j) * B(i,j)', 'C(j) = B(i,j) * A(i,j)']");
  const auto term = [&](int64_t i, int64_t j) {
    return bench.Run("mul.f32 d, a, b", {bench.Load("A", {i, j}), bench.Load("B", {i, j})});
  };
  for (const int64_t at : {0, 1}) {
    bench.Store("R", {at}, bench.Run("add.f32 d, a, b", {term(at, 0), term(at, 1)}));
    bench.Store("C", {at}, bench.Run("add.f32 d, a, b", {term(0, at), term(1, at)}));
  }
  EXPECT_EQ(bench.Verdict(), "proved");
  bench.Store("C", {1}, bench.Load("R", {1}));
  EXPECT_THAT(bench.Verdict(), StartsWith("wrong-element: C(1) holds a sum of A(1,j) * B(1,j)"));
  bench.Store("C", {1}, term(0, 1));
  EXPECT_THAT(bench.Verdict(), StartsWith("wrong-element: C(1) lacks the term B(1,1) * A(1,1)"));
}

TEST(EnsureProduct, TakesGatheredRows) {
  Bench bench(
      "type = 'f16'\nglobal.A = '(4,2):(2,1)'\nglobal.B = '(2,1):(1,1)'\nglobal.C = '(2,1):(1,1)'\n"
      "global.Rows = { layout = '2:1', type = 's32' }\nensure = 'C(m,n) = A(Rows(m),k) * B(k,n)'",
      {{"Rows", {3, 1}}});
  const auto row = [&](int64_t m) {
    return std::vector{bench.Load("A", {m, 0}), bench.Load("A", {m, 1})};
  };
  const Words sum =
      bench.Multiply({row(3), row(1)}, {{bench.Load("B", {0, 0}), bench.Load("B", {1, 0})}}, {},
                     {.d_type = "f16"});
  for (const int64_t m : {0, 1}) bench.Store("C", {m, 0}, sum[m][0]);
  EXPECT_EQ(bench.Verdict(), "proved");
  bench.Store("C", {1, 0}, sum[0][0]);
  EXPECT_THAT(bench.Verdict(), HasSubstr("C(1,0) holds a sum of A(3,k) * B(k,0)"));
}

void DrawSlip(Random& random, Operands& x) {
  Words& side = random.OneIn(2) ? x.a : x.b;
  const auto line = [&]() -> std::vector<Word>& {
    return side[random.Between(0, std::ssize(side) - 1)];
  };
  const int64_t k = random.Between(0, kTileDepth - 1), other_k = random.Between(0, kTileDepth - 1);
  std::vector<Word>&first = line(), &second = line();
  switch (random.Between(0, 7)) {
    case 0:
      first[k] = second[other_k];
      break;
    case 1:
      first[k] = second[k];
      break;
    case 2:
      first[k] = {};
      break;
    case 3:
      std::swap(first, second);
      break;
    case 4:
      first[k] = x.b[0][k];
      break;
    case 5:
      for (std::vector<Word>& each : side) std::swap(each[k], each[other_k]);
      break;
    case 6:
      if (!x.c.empty()) x.c[k][other_k / 2] = x.c[other_k][k / 2];
      break;
    default:
      for (std::vector<Word>& each : x.a) std::swap(each[k], each[other_k]);
      for (std::vector<Word>& each : x.b) std::swap(each[k], each[other_k]);
  }
}

// The values are exact integers, and two elements are never equal but by rare chance.
TEST(EnsureProduct, IsProvedJustWhereDrawnSlipsLeaveTheValuesRight) {
  int proved = 0, refuted = 0;
  for (int64_t number = 0; number < Setting("ATOMCHECK_CASES", 150); ++number) {
    Random random(11, number);
    Gemm gemm{random.Between(1, kTileRows),
              random.Between(1, kTileColumns),
              random.Between(1, 40),
              {"f64", "f64", "f64"}};
    if (random.OneIn(2)) gemm.a_layout = Cat('(', gemm.rows, ',', gemm.depth, "):(1,17)");
    Bench bench(gemm.Declarations());
    const Words right = gemm.Sum(bench);
    const Words sum = gemm.Sum(bench, [&](Bench&, Operands& x) { DrawSlip(random, x); });
    bool is_right = true;
    for (int64_t m = 0; m < gemm.rows; ++m) {
      for (int64_t n = 0; n < gemm.columns; ++n) is_right &= sum[m][n].value == right[m][n].value;
    }
    const std::string verdict = gemm.VerdictOn(bench, sum);
    proved += verdict == "proved" ? 1 : 0;
    refuted += is_right ? 0 : 1;
    ASSERT_THAT(verdict, StartsWith(is_right ? "proved" : "wrong-element")) << number;
  }
  EXPECT_GT(proved, 0);
  EXPECT_GT(refuted, 0);
}

}  // namespace
}  // namespace atomcheck
