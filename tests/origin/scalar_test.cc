// Copies, conversions and sums that one thread makes.
#include "tests/origin/bench.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string CopyDeclarations(const std::string& from, const std::string& to, int count = 1) {
  return Cat("global.A = { layout = '", count, ":1', type = '", from,
             "' }\nglobal.B = { layout = '", count, ":1', type = '", to,
             "' }\nensure = 'B(i) = A(i)'");
}

// A(0) goes through each statement, as its only register, and becomes B(0).
struct Chain {
  std::string from, to;
  std::vector<std::string> statements;

  Bench& RunOn(Bench& bench) const {
    Word word = bench.Load("A", {0});
    for (const std::string& statement : statements) word = bench.Run(statement, {word});
    bench.Store("B", {0}, word);
    return bench;
  }
  std::string Verdict() const {
    Bench bench(CopyDeclarations(from, to));
    return RunOn(bench).Verdict();
  }
  std::vector<std::string> Assumptions() const {
    Bench bench(CopyDeclarations(from, to));
    EXPECT_EQ(RunOn(bench).Verdict(), "proved") << testing::PrintToString(statements);
    return bench.Assumptions();
  }
};

TEST(EnsureStatement, IsRefusedUnlessItFitsItsTensors) {
  const auto refusal = [](const std::string& statement) -> std::string {
    try {
      Bench(
          "type = 'f32'\nglobal.A = '(2,3):(3,1)'\nglobal.B = '(2,3):(3,1)'\nglobal.V = "
          "'2:1'\nensure = '" +
          statement + "'");
    } catch (const InputError& error) {
      EXPECT_EQ(error.location().line, 5) << statement;
      return error.what();
    }
    return "accepted";
  };
  EXPECT_EQ(refusal("B[i, j] = A[i, j] * V[i]"), "accepted");
  EXPECT_THAT(refusal("B(i,j) = A(j,i)"),
              HasSubstr("the index `j` has 3 values in `B` but 2 in `A`"));
  EXPECT_THAT(refusal("B(i,j) = A(i)"), HasSubstr("`A` has 2 modes"));
  EXPECT_THAT(refusal("B(i,j) = X(i,j)"), HasSubstr("`X`, which is not a global tensor"));
  EXPECT_THAT(refusal("B(i,i) = V(i)"), HasSubstr("has the index `i` twice"));
  EXPECT_THAT(refusal("B(V(i),j) = A(i,j)"), HasSubstr("takes only indices"));
  EXPECT_THAT(refusal("B(i,j) = A(V(i),j)"), HasSubstr("needs an integer type"));
  EXPECT_THAT(refusal("B(i,j) = A(i,j) + V(i)"), HasSubstr("`*` or the end"));
  EXPECT_THAT(refusal("B(i,j) = A(i,j) * V(i) * V(i)"), HasSubstr("one factor or two"));
}

TEST(EnsureCopy, TransposesInPlace) {
  Bench bench("type = 'f32'\nglobal.A = '(2,2):(2,1)'\nensure = 'A(i,j) = A(j,i)'");
  const Word upper = bench.Load("A", {0, 1});
  bench.Store("A", {0, 1}, bench.Load("A", {1, 0}));
  EXPECT_EQ(bench.Verdict(), "not-covered: nothing writes A(1,0)");
  bench.Store("A", {1, 0}, bench.Load("A", {0, 1}));
  EXPECT_THAT(bench.Verdict(), StartsWith("wrong-element: A(1,0) holds A(1,0)"));
  bench.Store("A", {1, 0}, upper);
  EXPECT_EQ(bench.Verdict(), "proved");
}

TEST(EnsureCopy, HoldsThroughWhatKeepsTheValue) {
  for (const Chain& chain : std::vector<Chain>{
           {"f16", "f16", {"shl.b32 d, a, 16", "or.b32 d, a, 0x1234", "shr.u32 d, a, 16"}},
           {"f16", "f16", {"prmt.b32 d, a, 0, 0x0144", "prmt.b32 d, a, 0, 0x4423"}},
           {"f16", "f16", {"mad.lo.s32 d, a, 65536, 7", "bfe.u32 d, a, 16, 16"}},
           {"f16", "f16", {"bfi.b32 d, a, 0, 8, 16", "shf.r.wrap.b32 d, a, 0, 8"}},
           {"f32", "f32", {"and.b32 d, a, -1", "xor.b32 d, a, 0", "lop3.b32 d, a, -1, 0, 0xEA"}},
           {"f32", "f32", {"neg.f32 d, a", "mul.f32 d, a, 0fBF800000", "add.f32 d, a, 0f00000000"}},
           {"f32", "f32", {"fma.rn.f32 d, a, 0f3F800000, 0f80000000"}},
           {"f16", "f32", {"cvt.f32.f16 d, a"}},
           {"bf16", "f32", {"shl.b32 d, a, 16"}},
           {"e5m2", "f16", {"prmt.b32 d, a, 0, 0x4404"}},
           {"e4m3", "f16", {"cvt.rn.f16x2.e4m3x2 d, a"}},
           {"s8", "s32", {"cvt.s32.s8 d, a"}},
           {"s8", "s64", {"cvt.s32.s8 d, a", "cvt.s64.s32 d, a"}},
           {"u8", "s32", {"cvt.u32.u8 d, a"}},
           {"s8", "f32", {"cvt.s32.s8 d, a", "cvt.rn.f32.s32 d, a"}},
           {"u8", "f16", {"cvt.rn.f16.u8 d, a"}},
           {"f16", "f16", {"cvt.f32.f16 d, a", "cvt.rn.f16.f32 d, a"}},
           {"ue8m0", "ue8m0", {"mov.b32 d, a"}}}) {
    EXPECT_THAT(chain.Assumptions(), IsEmpty()) << testing::PrintToString(chain.statements);
  }
}

TEST(EnsureCopy, ListsWhatLosesBits) {
  const auto lists = [](const Chain& chain, const std::string& words) {
    EXPECT_THAT(chain.Assumptions(), ElementsAre(HasSubstr(words)));
  };
  lists({"f32", "f16", {"cvt.rn.f16.f32 d, a"}}, "f32 is narrowed to f16 by `cvt.rn.f16.f32`");
  lists({"f32", "f32", {"cvt.rn.bf16.f32 d, a", "cvt.f32.bf16 d, a"}}, "f32 is narrowed to bf16");
  lists({"f32", "bf16", {"shr.u32 d, a, 16"}}, "f32 is narrowed to bf16 by dropping bits");
  lists({"f32", "e4m3", {"cvt.rn.satfinite.e4m3x2.f32 d, 0f00000000, a"}}, "narrowed to e4m3");
  lists({"f32", "s32", {"cvt.rzi.s32.f32 d, a"}}, "f32 is narrowed to s32");
  lists({"s32", "s8", {}}, "s32 is narrowed to s8 by dropping bits");
  lists({"s32", "u32", {}}, "s32 is narrowed to u32");
  lists({"f32", "f32", {"mul.ftz.f32 d, a, 0f3F800000"}}, "subnormal numbers are flushed");
}

TEST(EnsureCopy, IsRefutedByAnotherValue) {
  const auto holds = [](const Chain& chain, const std::string& what) {
    EXPECT_THAT(chain.Verdict(), AllOf(StartsWith("wrong-element"), HasSubstr(what)));
  };
  holds({"f16", "bf16", {}}, "B(0) holds A(0), which is f16, read as bf16");
  holds({"f32", "s32", {}}, "A(0), which is f32, read as s32");
  holds({"f32", "f32", {"neg.f32 d, a"}}, "B(0) holds -A(0)");
  holds({"f32", "f32", {"sub.f32 d, 0f00000000, a"}}, "B(0) holds -A(0)");
  holds({"f32", "f32", {"mul.f32 d, a, 0f00000000"}}, "B(0) holds zero");
  holds({"f32", "f32", {"and.b32 d, a, 0"}}, "B(0) holds zero");
  holds({"f32", "f32", {"prmt.b32 d, a, 0, 0x1032"}}, "bytes 2 to 3 of A(0) and then bytes 0 to 1");
  holds({"f16", "f32", {"shl.b32 d, a, 16"}}, "2 constant bytes and then A(0) in f16");
  holds({"f32", "f16", {"shr.u32 d, a, 16"}}, "bytes 2 to 3 of A(0), read as f16");
  holds({"s8", "s32", {"cvt.u32.u8 d, a"}}, "A(0) in s8 and then 3 constant bytes");
  holds({"s32", "s32", {"and.b32 d, a, 0xFFFF"}}, "bytes 0 to 1 of A(0) and then 2 constant");
  holds({"bf16", "f32", {"cvt.f32.f16 d, a"}}, "`cvt.f32.f16` is given A(0), which is bf16");
  holds({"ue8m0", "ue8m0", {"shr.u32 d, a, 8"}}, "B(0) holds a constant");
}

TEST(EnsureCopy, IsUndecidedAfterOtherArithmetic) {
  for (const std::string statement :
       {"mul.f32 d, a, 0f3F000000", "add.f32 d, a, 0f3F800000", "abs.f32 d, a",
        "max.f32 d, a, 0f00000000", "add.sat.f32 d, a, 0f00000000", "cvt.rni.f32.f32 d, a",
        "cvt.sat.f32.f32 d, a", "xor.b32 d, a, 0x80000000", "and.b32 d, a, 0xFFFFE000",
        "add.s32 d, a, 1", "shl.b32 d, a, 1", "mul.f32 d, a, 0f7FC00000"}) {
    EXPECT_EQ((Chain{"f32", "f32", {statement, "mov.b32 d, a"}}.Verdict()),
              Cat("undecided: B(0) comes by way of `", statement.substr(0, statement.find(' ')),
                  "` at line 40, whose arithmetic `ensure` does not follow"));
  }
  EXPECT_THAT((Chain{"f32", "f16", {"cvt.rn.relu.f16.f32 d, a"}}.Verdict()),
              StartsWith("undecided"));
  EXPECT_THAT((Chain{"u8", "s32", {"cvt.s32.s8 d, a"}}.Verdict()), StartsWith("undecided"));
}

TEST(EnsureCopy, KeepsTheHalvesOfAPackedConversionApart) {
  for (const int low : {0, 1}) {
    Bench bench(CopyDeclarations("f32", "f16", 2));
    bench.Store(
        "B", {0},
        bench.Run("cvt.rn.f16x2.f32 d, a, b", {bench.Load("A", {1 - low}), bench.Load("A", {low})}),
        2);
    EXPECT_EQ(bench.Verdict(), low == 0
                                   ? "proved"
                                   : "wrong-element: B(0) holds A(1), put there by the copy at "
                                     "line 40\nit should hold A(0)");
  }
}

TEST(EnsureCopy, FollowsASelectionOnlyIfItsConditionIsKnown) {
  Bench bench(CopyDeclarations("f32", "f32"));
  const Word a = bench.Load("A", {0});
  const auto verdict = [&](const Word& other, const Word& condition) {
    bench.Store("B", {0}, bench.Run("selp.b32 d, a, b, p", {a, other, condition}));
    return bench.Verdict();
  };
  const Word is_positive = bench.Run("setp.gt.f32 p, a, 0f00000000", {a});
  ASSERT_EQ(is_positive.value, 1);
  EXPECT_EQ(verdict({0}, {1}), "proved");
  EXPECT_THAT(verdict({0}, {0}), HasSubstr("B(0) holds zero"));
  EXPECT_THAT(verdict({0}, is_positive), StartsWith("undecided"));
  EXPECT_EQ(verdict(a, is_positive), "proved");
}

TEST(EnsureCopy, WantsEveryByteOfTheOutputWritten) {
  Bench bench(CopyDeclarations("f32", "f32", 2));
  bench.Store("B", {0}, bench.Load("A", {0}));
  EXPECT_EQ(bench.Verdict(), "not-covered: nothing writes B(1)");
  Word half = bench.Load("A", {1});
  half.tags[3] = Tag(Tag::Kind::kUnwritten, false, 0);
  bench.Store("B", {1}, half);
  EXPECT_EQ(bench.Verdict(), "uninitialized-read: B(1) is made of bits that nothing has written");
  bench.Store("B", {1}, bench.Run("mul.f32 d, a, 0f00000000", {half}));
  EXPECT_THAT(bench.Verdict(), StartsWith("uninitialized-read"));
}

// `allow` may waive the one rule, and the other must then still have been checked.
TEST(EnsureCopy, ChecksTheElementsBeyondUnwrittenOnes) {
  constexpr int kCount = 270'000;
  Bench bench(CopyDeclarations("u8", "u8", kCount));
  bench.Store("B", {kCount - 1}, bench.Load("A", {0}));
  EXPECT_THAT(bench.Verdict(),
              AllOf(HasSubstr("nothing writes B(0)"), HasSubstr("B(269999) holds A(0)")));
  Bench small(CopyDeclarations("f32", "f32", 2));
  small.Store("B", {1}, small.Run("abs.f32 d, a", {small.Load("A", {1})}));
  EXPECT_THAT(small.Verdict(),
              AllOf(HasSubstr("nothing writes B(0)"), HasSubstr("undecided: B(1)")));
}

TEST(EnsureCopy, TransposesBetweenAnyLayouts) {
  for (const std::string layout :
       {"(4,6):(6,1)", "(4,6):(1,8)", "(4,6):(-6,1)", "(4,6):(0,1)", "((2,2),6):((1,16),2)",
        "(4,6):(1,1)", "Sw<1,0,2> o (4,6):(8,1)"}) {
    Bench bench(Cat("type = 'f16'\nglobal.A = '", layout,
                    "'\nglobal.B = '(6,4):(5,1)'\nensure = 'B(j,i) = A(i,j)'"));
    for (int64_t at = 0; at < 24; ++at)
      bench.Store("B", {at % 6, at / 6}, bench.Load("A", {at / 6, at % 6}));
    EXPECT_EQ(bench.Verdict(), "proved") << layout;
    bench.Store("B", {5, 3}, bench.Load("A", {0, 0}));
    EXPECT_THAT(bench.Verdict(), StartsWith("wrong-element: B(5,3) holds A(0,0)")) << layout;
  }
}

const char* const kGather =
    "type = 'f32'\nglobal.T = '4:1'\nglobal.I = { layout = '2:1', type = 's32' }\n"
    "global.Out = '2:1'\nensure = 'Out(i) = T(I(i))'";

TEST(EnsureGather, LooksUpTheGivenTable) {
  const auto verdict = [](const std::map<std::string, std::vector<int32_t>>& tables) {
    Bench bench(kGather, tables);
    bench.Store("Out", {0}, bench.Load("T", {3}));
    bench.Store("Out", {1}, bench.Load("T", {0}));
    return bench.Verdict();
  };
  EXPECT_EQ(verdict({{"I", {3, 0}}}), "proved");
  EXPECT_THAT(verdict({{"I", {3, 2}}}),
              AllOf(HasSubstr("Out(1) holds T(0)"), HasSubstr("hold T(2)")));
  EXPECT_EQ(verdict({{"I", {3, -1}}}),
            "undecided: Out(1) cannot be checked: I(1) is -1, but mode 0 of T runs from 0 to 3");
  EXPECT_THAT(verdict({}), AllOf(StartsWith("undecided"), HasSubstr("--load")));
}

TEST(EnsureGather, FindsUnwrittenElementsEvenWithNoTable) {
  Bench bench(kGather);
  bench.Store("Out", {0}, bench.Load("T", {3}));
  EXPECT_THAT(bench.Verdict(),
              AllOf(StartsWith("undecided"), HasSubstr("not-covered: nothing writes Out(1)")));
}

TEST(EnsureGather, SumsEachEntryAsOftenAsTheTableHasIt) {
  const auto verdict = [](const std::vector<int64_t>& rows) {
    Bench bench(
        "type = 'f32'\nglobal.T = '4:1'\nglobal.I = { layout = '3:1', type = 's32' }\n"
        "global.S = '1:1'\nensure = 'S = T(I(k))'",
        {{"I", {2, 0, 2}}});
    Word sum;
    for (const int64_t row : rows)
      sum = bench.Run("add.f32 d, a, b", {sum, bench.Load("T", {row})});
    bench.Store("S", {0}, sum);
    return bench.Verdict();
  };
  EXPECT_EQ(verdict({0, 2, 2}), "proved");
  EXPECT_THAT(verdict({0, 2}), HasSubstr("the term T(2) once, and should have it twice"));
  EXPECT_THAT(verdict({0, 2, 2, 1}), HasSubstr("the term T(1), which is not in its sum"));
}

TEST(EnsureGather, AddsNothingForWhatAGivenMaskClears) {
  for (const bool selects : {true, false}) {
    Bench bench(
        "type = 'f32'\nglobal.T = '4:1'\nglobal.I = { layout = '1:1', type = 's32' }\n"
        "global.Out = '1:1'\nensure = 'Out(i) = T(I(i))'",
        {{"I", {2}}});
    Word sum;
    for (const uint64_t row : {0, 1, 2, 3}) {
      const Word is_row = bench.Run("setp.eq.s32 p, a, b", {bench.Load("I", {0}), {row}});
      const Word entry = bench.Load("T", {static_cast<int64_t>(row)});
      const Word kept = selects ? bench.Run("selp.f32 d, a, 0f00000000, p", {entry, is_row})
                                : bench.Run("and.b32 d, a, b",
                                            {entry, bench.Run("selp.b32 d, -1, 0, p", {is_row})});
      sum = bench.Run("add.f32 d, a, b", {sum, kept});
    }
    bench.Store("Out", {0}, sum);
    EXPECT_EQ(bench.Verdict(), "proved") << selects;
  }
}

const char* const kDot =
    "type = 'f32'\nglobal.X = '4:1'\nglobal.Y = '4:1'\nglobal.S = '1:1'\nensure = 'S = X(k) * "
    "Y(k)'";

Word DotOf(Bench& bench, const std::vector<std::pair<int64_t, int64_t>>& terms) {
  Word sum;
  for (const auto& [x, y] : terms)
    sum = bench.Run("fma.rn.f32 d, a, b, c", {bench.Load("Y", {y}), bench.Load("X", {x}), sum});
  return sum;
}

TEST(EnsureSum, HasEachTermOnce) {
  const auto verdict = [](const std::vector<std::pair<int64_t, int64_t>>& terms) {
    Bench bench(kDot);
    bench.Store("S", {0}, DotOf(bench, terms));
    return bench.Verdict();
  };
  EXPECT_EQ(verdict({{3, 3}, {0, 0}, {2, 2}, {1, 1}}), "proved");
  EXPECT_EQ(
      verdict({{0, 0}, {1, 1}, {3, 3}}),
      "wrong-element: S(0) lacks the term X(2) * Y(2) (k = 2)\nit has 3 terms, and should have 4");
  EXPECT_THAT(verdict({{0, 0}, {1, 1}, {1, 1}, {3, 3}}),
              HasSubstr("has the term X(1) * Y(1) (k = 1) twice, and should have it once"));
  EXPECT_THAT(verdict({{0, 0}, {1, 2}, {2, 1}, {3, 3}}),
              HasSubstr("`fma.rn.f32` multiplies Y(2) by X(1), which is no term of the statement"));
}

TEST(EnsureSum, MindsSigns) {
  const auto verdict = [](const std::vector<std::pair<int64_t, int64_t>>& added) {
    Bench bench(kDot);
    bench.Store("S", {0},
                bench.Run("sub.f32 d, a, b", {DotOf(bench, added), DotOf(bench, {{3, 3}})}));
    return bench.Verdict();
  };
  EXPECT_THAT(verdict({{0, 0}, {1, 1}, {2, 2}}),
              HasSubstr("X(3) * Y(3) (k = 3) with the wrong sign"));
  EXPECT_THAT(verdict({{0, 0}, {1, 1}, {2, 2}, {3, 3}, {3, 3}}),
              AllOf(StartsWith("undecided"), HasSubstr("both added and subtracted")));
}

TEST(EnsureSum, IsJoinedByReductionsOntoZeros) {
  const auto verdict = [](const std::map<std::string, std::vector<int32_t>>& tables,
                          Reduction second) {
    Bench bench(kDot, tables);
    bench.Reduce(Reduction::kAdd, "S", {0}, DotOf(bench, {{0, 0}, {2, 2}}));
    bench.Reduce(second, "S", {0}, DotOf(bench, {{1, 1}, {3, 3}}));
    const std::string words = bench.Verdict();
    return Cat(words, "; ", Join(bench.Assumptions(), "; "));
  };
  EXPECT_EQ(verdict({{"S", {0}}}, Reduction::kAdd), "proved; S starts at zero, as it was given");
  EXPECT_THAT(verdict({}, Reduction::kAdd), HasSubstr("adds to S(0), which nothing has written"));
  EXPECT_THAT(verdict({{"S", {1}}}, Reduction::kAdd), StartsWith("undecided"));
  EXPECT_THAT(verdict({{"S", {0}}}, Reduction::kMax), StartsWith("undecided"));
}

TEST(EnsureSum, OfIntegersAssumesNoOverflow) {
  Bench bench(
      "type = 's8'\nglobal.X = '2:1'\nglobal.Y = '2:1'\nglobal.S = { layout = '1:1', type = 's32' "
      "}\n"
      "ensure = 'S = X(k) * Y(k)'");
  Word sum;
  for (const int64_t k : {0, 1}) {
    sum = bench.Run("mad.lo.s32 d, a, b, c",
                    {bench.Run("cvt.s32.s8 d, a", {bench.Load("X", {k})}),
                     bench.Run("cvt.s32.s8 d, a", {bench.Load("Y", {k})}), sum});
  }
  bench.Store("S", {0}, sum);
  EXPECT_EQ(bench.Verdict(), "proved");
  EXPECT_THAT(bench.Assumptions(), ElementsAre(HasSubstr("do not overflow")));
}

// Every word that random instructions make is offered as the result, and its value is the judge.
TEST(EnsureSum, AgreesWithTheValuesOfDrawnPrograms) {
  const std::vector<std::string> statements = {
      "add.f32 d, a, b",       "add.f32 d, a, b",     "sub.f32 d, a, b",
      "mul.f32 d, a, b",       "mul.f32 d, a, b",     "fma.rn.f32 d, a, b, c",
      "fma.rn.f32 d, a, b, c", "neg.f32 d, a",        "max.f32 d, a, b",
      "or.b32 d, a, b",        "and.b32 d, a, b",     "prmt.b32 d, a, b, 0x7610",
      "add.s32 d, a, b",       "selp.b32 d, a, b, 0", "lop3.b32 d, a, b, c, 0xCA"};
  const auto value_of = [](const Word& word) { return FloatToDouble(kF32Format, word.value); };
  std::map<std::string, int> counts;
  for (int64_t number = 0; number < Setting("ATOMCHECK_CASES", 60); ++number) {
    Random random(7, number);
    Bench bench(
        "type = 'f32'\nglobal.X = '2:1'\nglobal.Y = '2:1'\nglobal.S = '1:1'\nensure = 'S = X(k) * "
        "Y(k)'");
    std::vector<Word> words = {{0}, {0x3F800000}, {0xBF800000}, {0xFFFFFFFF}};
    double wanted = 0;
    for (const int64_t k : {0, 1}) {
      const Word x = bench.Load("X", {k}), y = bench.Load("Y", {k});
      const Word product = bench.Run("mul.f32 d, a, b", {x, y});
      words.insert(words.end(), {x, y, product, product, product});
      wanted += value_of(x) * value_of(y);
    }
    for (int step = 0; step < 40; ++step) {
      const Word word = bench.Run(random.Among(statements),
                                  {random.Among(words), random.Among(words), random.Among(words)});
      bench.Store("S", {0}, word);
      const std::string verdict = bench.Verdict();
      const std::string kind = verdict.substr(0, verdict.find(':'));
      ++counts[kind];
      if (kind == "undecided") continue;
      const bool is_narrowed = Join(bench.Assumptions(), "").contains("narrowed to bf16");
      if (kind == "proved") {
        ASSERT_NEAR(value_of(word), wanted, is_narrowed ? wanted / 32 : 0) << number << ' ' << step;
      }
      // Parts of other numbers can equal the right ones by chance.
      ASSERT_TRUE(kind == "proved" || value_of(word) != wanted || verdict.contains("byte"))
          << number << ' ' << step << ' ' << verdict;
      for (const Word& earlier : words) {
        ASSERT_TRUE(word.tags != earlier.tags || word.value == earlier.value ||
                    std::ranges::contains(std::span(word.tags).first(4), Tag{}))
            << "equal tags promise equal values: " << number << ' ' << step;
      }
      words.push_back(word);
    }
  }
  EXPECT_GT(counts["proved"], 0);
  EXPECT_GT(counts["wrong-element"], counts["proved"]);
}

}  // namespace
}  // namespace atomcheck
