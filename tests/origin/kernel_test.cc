// `ensure` on kernels that the interpreter runs.
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// The body finds its three tensors' addresses in %x, %y and %z, its lane in %t and its block in %b.
std::string KernelDocument(const std::string& declarations, int blocks, const std::string& body) {
  return Cat(declarations, "\n[kernel]\ngrid = ", blocks, R"(
block = 32
args = ["X", "Y", "Z"]
ptx = '''
.version 8.8
.target sm_90
.address_size 64
.entry k(.param .u64 x, .param .u64 y, .param .u64 z) {
.reg .b64 %x, %y, %z; .reg .b32 %t, %b, %r<12>; .reg .f32 %f<5>; .reg .pred %p;
.shared .align 16 .b8 tile[512];
ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; ld.param.u64 %z, [z];
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
)",
             body, "\nret;\n}'''\n");
}

// The verdict, and the message of each finding and doubt.
std::string Outcome(const std::string& document) {
  const Report report = Verified(document);
  std::string words = Summary(report);
  for (const Finding& finding : report.findings) words += Cat("; ", finding.message);
  for (const Doubt& doubt : report.doubts) words += Cat("; ", doubt.reason);
  return words;
}

// Each of two blocks sums its half of 64 products by shuffles, and adds that to Z.
const std::string& SplitDot() {
  static const std::string kDocument = KernelDocument(
      "type = 'f32'\nglobal.X = '64:1'\nglobal.Y = '64:1'\nglobal.Z = '1:1'\nensure = 'Z = X(k) * "
      "Y(k)'",
      2, R"(
mad.lo.u32 %r0, %b, 32, %t;
mad.wide.u32 %x, %r0, 4, %x; mad.wide.u32 %y, %r0, 4, %y;
ld.global.f32 %f0, [%x]; ld.global.f32 %f1, [%y];
mul.f32 %f0, %f0, %f1;
mov.u32 %r1, 16;
again:
shfl.sync.bfly.b32 %f1, %f0, %r1, 31, -1;
add.f32 %f0, %f0, %f1;
shr.u32 %r1, %r1, 1;
setp.gt.u32 %p, %r1, 0;
@%p bra again;
setp.lt.u32 %p, %t, 1;
@%p red.global.add.f32 [%z], %f0;)");
  return kDocument;
}

TEST(EnsureKernel, JoinsASplitSumInAnOutputOfZeros) {
  const auto verify = [](const std::string& document) {
    const Ran ran = Atomcheck({"verify", Scratch("dot.toml", document),
                               "--load=Z=" + Scratch("zero.bin", std::string(4, '\0'))});
    return ran.out + ran.err;
  };
  EXPECT_THAT(verify(SplitDot()), AllOf(HasSubstr(": proved"), HasSubstr("Z starts at zero")));
  EXPECT_THAT(verify(Changed(SplitDot(), "%r1, 0;", "%r1, 1;")),
              HasSubstr("Z(0) lacks the term X(1) * Y(1)"));
  EXPECT_THAT(verify(Changed(SplitDot(), "%t, 1;", "%t, 2;")),
              HasSubstr("X(0) * Y(0) (k = 0) twice"));
  EXPECT_THAT(verify(Changed(SplitDot(), "%b, 32", "%b, 31")),
              HasSubstr("X(31) * Y(31) (k = 31) twice"));
  EXPECT_THAT(Outcome(SplitDot()),
              AllOf(StartsWith("refuted uninitialized-read"), HasSubstr("--load")));
}

TEST(EnsureKernel, FollowsALoadThatExtendsItsSign) {
  const std::string document = KernelDocument(
      "type = 's8'\nglobal.X = '32:1'\nglobal.Y = '1:1'\nglobal.Z = { layout = '32:1', type = "
      "'f32' }\nensure = 'Z(i) = X(i)'",
      1, R"(
mad.wide.u32 %x, %t, 1, %x; mad.wide.u32 %z, %t, 4, %z;
ld.global.s8 %r0, [%x];
cvt.rn.f32.s32 %f0, %r0;
st.global.f32 [%z], %f0;)");
  EXPECT_EQ(Outcome(document), "proved");
  EXPECT_THAT(Outcome(Changed(document, "ld.global.s8", "ld.global.u8")),
              HasSubstr("is given X(0) in s8 and then 3 constant bytes"));
  EXPECT_THAT(Outcome(Changed(document, "st.global", "setp.lt.u32 %p, %t, 31; @%p st.global")),
              StartsWith("refuted not-covered; nothing writes Z(31)"));
}

// One mma.sync, with K = 12. X comes by cp.async with zero fill and ldmatrix, and Y by masked
// loads.
TEST(EnsureKernel, ProvesAProductWithARaggedK) {
  const std::string document = KernelDocument(
      "allow = ['bank-conflict']\n"
      "type = 'f16'\nglobal.X = '(16,12):(16,1)'\nglobal.Y = '(12,8):(1,12)'\n"
      "global.Z = { layout = '(16,8):(8,1)', type = 'f32' }\nensure = 'Z(m,n) = X(m,k) * Y(k,n)'",
      1, R"(
mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 16, %r0; mad.wide.u32 %x, %t, 16, %x;
and.b32 %r2, %t, 1; setp.eq.u32 %p, %r2, 0; selp.u32 %r2, 16, 8, %p;
cp.async.ca.shared.global [%r1], [%x], 16, %r2;
cp.async.wait_all;
bar.sync 0;
and.b32 %r2, %t, 15; mad.lo.u32 %r1, %r2, 32, %r0; and.b32 %r2, %t, 16; add.u32 %r1, %r1, %r2;
ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r1];
shr.u32 %r2, %t, 2; and.b32 %r3, %t, 3;
mad.wide.u32 %y, %r2, 24, %y; mad.wide.u32 %y, %r3, 4, %y;
ld.global.b32 %r8, [%y];
mov.b32 %r9, 0; setp.lt.u32 %p, %r3, 2; @%p ld.global.b32 %r9, [%y+16];
mov.f32 %f4, 0f00000000;
mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%f0, %f1, %f2, %f3}, {%r4, %r5, %r6, %r7}, {%r8, %r9}, {%f4, %f4, %f4, %f4};
mad.wide.u32 %z, %t, 8, %z;
st.global.v2.f32 [%z], {%f0, %f1};
st.global.v2.f32 [%z+256], {%f2, %f3};)");
  const auto outcome = [&](std::string_view from, std::string_view to) {
    return Outcome(Changed(document, from, to));
  };
  EXPECT_EQ(Outcome(document), "proved");
  EXPECT_THAT(outcome("16, 8, %p", "16, 4, %p"),
              HasSubstr("Z(0,0) lacks the term X(0,10) * Y(10,0)"));
  EXPECT_THAT(outcome("{%r4, %r5, %r6, %r7}, [", "{%r4, %r6, %r5, %r7}, ["),
              HasSubstr("mma's A(0,8) holds X(8,0), put there by the copy at line"));
  EXPECT_THAT(outcome("x4.shared", "x4.trans.shared"), HasSubstr("mma's A(0,1) holds X(1,0)"));
  EXPECT_THAT(outcome("f16.f16", "bf16.bf16"), HasSubstr("X(0,0), which is f16, read as bf16"));
  EXPECT_THAT(outcome("{%f2, %f3};", "{%f3, %f2};"),
              HasSubstr("Z(8,0) holds a sum of X(8,k) * Y(k,1)"));
  EXPECT_THAT(outcome("mov.b32 %r9, 0;", ""), StartsWith("refuted uninitialized-read"));
  EXPECT_THAT(outcome("mov.f32 %f4, 0f00000000;", ""), StartsWith("refuted uninitialized-read"));
}

// The manual shows this report.
TEST(EnsureKernel, BlamesTheDescriptorOfARealKernel) {
  const std::string path = "tests/data/kernels/matmul_tma_sm90";
  Scratch("matmul_tma_sm90.ptx", Changed(Contents(path + ".ptx"), "%rd21, 4611686293338849280",
                                         "%rd21, 4611686293322072064"));
  const Ran ran =
      Atomcheck({"verify", "--time-limit=3600", Scratch("matmul.toml", Contents(path + ".toml"))});
  const std::string manual = Contents("docs/ensure.md");
  for (const char* line :
       {"error[wrong-element]: wgmma's B(0,64) holds B(32,0), put there by the copy at line 99\n",
        "  note: it should hold B(0,64)\n"}) {
    EXPECT_THAT(ran.out + ran.err, HasSubstr(line));
    EXPECT_THAT(manual, HasSubstr(line));
  }
}

}  // namespace
}  // namespace atomcheck
