// Kernels that are wrong only at sizes that no small run has, and what the reports say of them.
#include "tests/sizes/drawn_sizes.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// %i is the thread's number in the grid, %n is N, and %a and %b are tensors of N bytes.
std::string Bytewise(const std::string& top, const std::string& grid, const std::string& body) {
  return Cat("type = 'u8'\nglobal.A = 'N:1'\nglobal.B = 'N:1'\n", top, "\n[kernel]\ngrid = ", grid,
             R"(
block = 32
args = ["A", "B", "N"]
ptx = '''
.version 8.4
.target sm_80
.address_size 64
.entry k(.param .u64 a, .param .u64 b, .param .u32 n) {
.reg .b64 %a, %b, %at; .reg .b32 %n, %i, %j, %v; .reg .pred %p;
ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u32 %n, [n];
mov.u32 %i, %tid.x; mov.u32 %j, %ctaid.x; mad.lo.s32 %i, %j, 32, %i;
)",
             body, "\ndone: ret;\n}'''\n");
}

constexpr const char* kGuard = "again: setp.ge.s32 %p, %i, %n; @%p bra done;\n";
constexpr const char* kLoadByte =
    "cvt.s64.s32 %at, %i; add.s64 %at, %at, %a; ld.global.u8 %v, [%at];\n";
constexpr const char* kStoreByte =
    "cvt.s64.s32 %at, %i; add.s64 %at, %at, %b; st.global.u8 [%at], %v;\n";
constexpr const char* kStride = "add.s32 %i, %i, 128; bra again;";
constexpr const char* kCopies = "\nensure = 'B(i) = A(i)'";

std::string Contract(const Report& report) {
  return Join(report.findings.at(0).conditions, " and ");
}

TEST(EverySize, ProvesALoopOfMillionsOfTurns) {
  const Report report = Verified(Bytewise(Cat("symbols.N = '1..2000000000'", kCopies), "4",
                                          Cat(kGuard, kLoadByte, kStoreByte, kStride)));
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_EQ(std::ranges::find(report.checks | std::views::reverse, Rule::kNotCovered, &Check::rule)
                ->method,
            Method::kZ3);
}

TEST(EverySize, ReplaysAWrapInALateTurn) {
  const Report report = Verified(
      Bytewise(Cat("symbols.N = '?'", kCopies), "4", Cat(kGuard, kLoadByte, kStoreByte, kStride)));
  const Finding& finding = FindingFor(report, Rule::kOverflow);
  EXPECT_EQ(WitnessOf(finding, "N"), (Int{1} << 31) - 127);
  EXPECT_THAT(finding.code->text, HasSubstr("add.s32 %i, %i, 128"));
  EXPECT_EQ(Contract(report), "N <= 2147483520");
}

TEST(EverySize, FindsAFaultInOneLateBlock) {
  const std::string slip = "setp.eq.s32 %p, %j, 1000000; @%p add.s64 %a, %a, 1;\n";
  const Report report = Verified(Bytewise("symbols.N = '1..2000000000'", "['ceil_div(N,32)']",
                                          Cat(kGuard, slip, kLoadByte, kStoreByte)));
  EXPECT_EQ(WitnessOf(FindingFor(report, Rule::kOutOfBounds), "N"), 32000001);
}

TEST(EverySize, FindsARaceBetweenDistantBlocks) {
  const Report report =
      Verified(Bytewise("symbols.N = '1..2000000000'", "['ceil_div(N,32)']",
                        Cat(kGuard, kLoadByte, "and.b32 %i, %i, 0xFFFFF;\n", kStoreByte)));
  EXPECT_EQ(WitnessOf(FindingFor(report, Rule::kWriteRace), "N"), (1 << 20) + 1);
}

TEST(EverySize, FindsALateStoreToPadding) {
  const std::string body =
      Cat("add.s32 %v, %n, -1; setp.ge.s32 %p, %i, %v; @%p bra done;\n"
          "shl.b32 %i, %i, 1; setp.eq.s32 %p, %j, 5000; @%p add.s32 %i, %i, 1; mov.u32 %v, 0;\n",
          kStoreByte);
  const std::string text = Bytewise("symbols.N = '1..1000000'", "['ceil_div(N,32)']", body);
  EXPECT_EQ(Summary(Changed(text, "B = 'N:1'", "B = '(2*N):1'")), "proved");
  EXPECT_NE(Verified(Changed(text, "B = 'N:1'", "B = 'N:2'")).verdict, Verdict::kProved);
}

TEST(EverySize, GivesTheContractOfAKernelWithNoMask) {
  const Report report = Verified(Bytewise(Cat("symbols.N = '1..1000000'", kCopies),
                                          "['ceil_div(N,32)']", Cat(kLoadByte, kStoreByte)));
  EXPECT_EQ(Summary(report), "refuted out-of-bounds");
  EXPECT_EQ(Contract(report), "N % 32 == 0");
}

TEST(EverySize, DoesNotBlameAHash) {
  const std::string hash =
      "mul.lo.u32 %j, %i, 2654435761; rem.u32 %j, %j, %n;\n"
      "cvt.u64.u32 %at, %j; add.s64 %at, %at, %a; ld.global.u8 %v, [%at];\n";
  EXPECT_NE(Verified(Bytewise("symbols.N = '1..1000000'", "['ceil_div(N,32)']",
                              Cat(kGuard, hash, kStoreByte)))
                .verdict,
            Verdict::kRefuted);
}

TEST(EverySize, SaysWhereTheInductionFails) {
  const Report report = Verified(Bytewise("symbols.N = '1..1000000'", "1",
                                          Cat(kGuard, kLoadByte, kStoreByte,
                                              "rem.u32 %j, %i, 96; and.b32 %j, %j, 96; add.s32 %j, "
                                              "%j, 32; add.s32 %i, %i, %j; bra again;")));
  ASSERT_EQ(Summary(report), "undecided");
  EXPECT_THAT(report.doubts.at(0).reason,
              AllOf(HasSubstr("no induction"), HasSubstr("N = 1;"), HasSubstr("N = 1025")));
  EXPECT_THAT(report.doubts[0].code->text, HasSubstr("again:"));
}

TEST(EverySize, WarnsOfSizesThatCannotBeLaunched) {
  const Report report = Verified(Bytewise("symbols.N = '1..10000000'", "[1, 'N']", ""));
  EXPECT_EQ(report.verdict, Verdict::kProved);
  EXPECT_THAT(FindingFor(report, Rule::kInvalidUse).message, HasSubstr("N = 65536"));
  EXPECT_THAT(report.assumptions, testing::Contains(HasSubstr("launched only where")));
}

TEST(EverySize, ProvesEachFamilyAtBoundsThatNoRunReaches) {
  for (const auto& [family, from, to] :
       {std::tuple(Family::kCopy, "N <= 1500", "N <= 1000000000"),
        std::tuple(Family::kTranspose, "M <= 70", "M <= 500000"),
        std::tuple(Family::kGather, "M <= 100", "M <= 100000000"),
        std::tuple(Family::kPipelinedSum, "M <= 48", "M <= 10000000"),
        std::tuple(Family::kRing, "M <= 60", "M <= 10000000")})
    EXPECT_EQ(Summary(Changed(PlainKernel(family, 1), from, to)), "proved") << to;
}

}  // namespace
}  // namespace atomcheck
