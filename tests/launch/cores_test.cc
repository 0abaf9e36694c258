// A launch gives the same on all cores as on one, above all where its halves meet.
#include "src/base/cores.h"

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

// Each of four blocks of one thread runs `body`, with %b its number and %p and %q the two tensors.
std::string FourBlocks(const std::string& body, const std::string& ensure) {
  return Cat("type = 'u16'\nglobal.A = '4:1'\nglobal.B = '4:1'\n", ensure, R"(
[kernel]
grid = [4]
block = [1]
args = ['A', 'B']
ptx = '''.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 a, .param .u64 b) {
  .reg .b64 %p, %q, %own, %from, %to;
  .reg .b32 %b, %n;
  .reg .b16 %v;
  .reg .pred %is;
  ld.param.u64 %p, [a];
  ld.param.u64 %q, [b];
  mov.u32 %b, %ctaid.x;
  mul.wide.u32 %own, %b, 2;
  add.u64 %from, %p, %own;
  add.u64 %to, %q, %own;
  ld.global.u16 %v, [%from];
)",
             body, "\n}'''\n");
}

struct SplitLaunch {
  const char *body, *ensure, *summary;
};

TEST(Cores, FindWhatOnlyTheTwoHalvesTogetherShow) {
  const char* const copies = "ensure = 'B(i) = A(i)'";
  for (const auto& [body, ensure, summary] : std::initializer_list<SplitLaunch>{
           {"st.global.u16 [%to], %v;", copies, "proved"},
           {"setp.ne.u32 %is, %b, 3; @%is st.global.u16 [%to], %v;", copies, "refuted not-covered"},
           {"setp.eq.u32 %is, %b, 3; @%is ld.global.u16 %v, [%p]; st.global.u16 [%to], %v;", copies,
            "refuted wrong-element"},
           {"setp.eq.u32 %is, %b, 3; @%is mov.u64 %to, %q; st.global.u16 [%to], %v;", "",
            "refuted write-race"},
           {"setp.eq.u32 %is, %b, 3; @%is ld.global.u16 %v, [%q]; st.global.u16 [%to], %v;", "",
            "refuted data-race"},
           {"setp.eq.u32 %is, %b, 3; @%is st.global.u16 [%p], %v;", "", "refuted data-race"},
           {"setp.eq.u32 %is, %b, 3; @%is st.global.u16 [%to+2], %v;", "", "refuted out-of-bounds"},
           // Blocks 0 and 3 each write one byte of B(0).
           {"setp.eq.u32 %is, %b, 0; @%is st.global.u8 [%to], %v; @!%is st.global.u16 [%to], %v;"
            "setp.eq.u32 %is, %b, 3; @%is st.global.u8 [%q+1], %v;",
            copies, "refuted wrong-element"}}) {
    EXPECT_EQ(Summary(FourBlocks(body, ensure)), summary) << body;
  }
}

TEST(Cores, ChangeNothingInAReportOrAResult) {
  for (const char* name : {"matmul_sm80", "matmul_tma_sm90", "matmul_device_maps_sm90",
                           "softmax_sm80", "transpose_sm80"}) {
    const auto report = [&] {
      return Atomcheck({"verify", "--format=json", Cat("tests/data/kernels/", name, ".toml")}).out;
    };
    const std::string on_all = report();
    const SpareCores taken(UsableCores());
    EXPECT_EQ(report(), on_all) << name;
  }
  const std::string path = Scratch("four.toml", FourBlocks("st.global.u16 [%to], %v;", ""));
  EXPECT_EQ(Atomcheck({"sim", path, "--load=A=" + Scratch("a.bin", "abcdefgh"), "--save=B=-"}).out,
            "abcdefgh");
}

}  // namespace
}  // namespace atomcheck
