// What real CuTe kernels print and do. Each right document stands beside the wrong ones nearest to
// it.
#include "src/catalogue/catalogue.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Assumed(const std::string& text) {
  const Report report = Verified(text);
  EXPECT_EQ(Summary(report), "proved") << text;
  return Join(report.assumptions, "\n");
}

// A load of one box of 64 x 64, or of 128 rows of a column-major tensor, into stage s of `layout`.
std::string LoadInto(const std::string& layout, const char* map = "tensor = 'A', tile = [64, 64]") {
  return Cat(R"toml(type = "f16"
symbols.s = "0..1"
global = { A = "(256,256):(256,1)", T = "(256,256):(1,256)" }
shared.sA = { layout = "Sw<3,4,3>_smem_ptr[16b](0x400) o )toml",
             layout, "\" }\ntensor_map.a = { ", map, R"toml(, swizzle = "128B" }
step = [{ tma_load = "a", at = [0, 0], to = "sA", offset = "8192 * s" }, { expect_tx = 8192 }])toml");
}

TEST(MmaLayouts, OfOperandsAreRegrouped) {
  const std::string text = LoadInto("((_64,_16),_1,_4,(_1,_2)):((_64,_1),_0,_16,(_0,_4096))");
  EXPECT_THAT(Assumed(text), HasSubstr("(_64,_64,(_1,_2)):(_64,_1,(_0,_4096))"));
  EXPECT_THAT(Summary(Changed(text, "_0,_16,", "_0,_32,")), HasSubstr("wrong-element"));
  EXPECT_THAT(Summary(Changed(text, "128B", "none")), HasSubstr("wrong-element"));
  EXPECT_THAT(Summary(Changed(text, "_4096))\"", "_4096))\", regroup = false")),
              HasSubstr("refuted"));
  const std::string m_major = "((64,(8,2)),1,4,2):((1,(64,512)),0,1024,4096)";
  EXPECT_EQ(Summary(LoadInto(m_major, "tensor = 'T', tile = [64, 64]")), "proved");
  EXPECT_THAT(Summary(LoadInto(m_major)), HasSubstr("wrong-element"));
  EXPECT_EQ(Summary(LoadInto("((32,16),2,4,2):((64,1),2048,16,4096)")), "proved");
  const std::string unusual = LoadInto("((8,16),8,4,2):((64,1),512,16,4096)");
  EXPECT_EQ(Summary(Changed(unusual, "4096)\"", "4096)\", regroup = true")), "proved");
}

TEST(MmaLayouts, LeaveHierarchicalMatricesAlone) {
  EXPECT_THAT(Assumed(LoadInto("((_4,_16),(_64,_1),(_1,_2)):((_64,_256),(_1,_0),(_0,_4096))")),
              Not(HasSubstr("regroup")));
  const std::string copy = R"toml(type = "f16"
global.A = "((128,16),1,2):((32,1),0,16)"
shared.s = "((128,16),1,2):((16,1),0,2048)"
allow = ["bank-conflict"]
step = [{ from = "A", to = "s", atom = "DefaultCopy", threads = "(16,8)" }])toml";
  EXPECT_THAT(Assumed(copy), HasSubstr("A: its modes are taken"));
  const std::string flat = Changed(copy, "(16,8)", "256:1");
  EXPECT_THAT(Assumed(flat), Not(HasSubstr("regroup")));
  EXPECT_THAT(Assumed(Changed(Changed(flat, "256:1", "32:1"), "((128,16),1,2):((32,1),0,16)",
                              "(2048,1,2):(1,0,2048)")),
              Not(HasSubstr("regroup")));
  EXPECT_THAT(Summary("type = 'f16'\nshared.s = { layout = '((8,16),64)', regroup = true }"),
              HasSubstr("`regroup` needs"));
}

TEST(MmaLayouts, OfAccumulatorsAreRegrouped) {
  const auto epilogue = [](const char* accumulator, const char* global) {
    return Summary(
        Cat("type = 'f32'\ntmem.acc = '", accumulator, "'\nglobal.D = '", global, R"toml('
registers.r = { atom = "SM100_TMEM_LOAD_32dp32b8x", tensor = "acc" }
step = [{ from = "acc", to = "r", atom = "SM100_TMEM_LOAD_32dp32b8x" }, { from = "r", to = "D", atom = "UniversalCopy<uint128_t>" }])toml"));
  };
  const char* one = "((_128,_16),_1,_1):((_65536,_1),_0,_0)";
  EXPECT_EQ(epilogue(one, "(256,64):(64,1)"), "proved");
  EXPECT_EQ(epilogue(one, "((128,16),1,1):((64,1),0,0)"), "proved");
  EXPECT_EQ(epilogue("((_128,_16),_2,_1,_2):((_65536,_1),_16,_0,_32)", "(256,64):(64,1)"),
            "proved");
  EXPECT_EQ(epilogue("((64,(8,2)),1,1):((65536,(1,4194304)),0,0)", "(256,64):(64,1)"), "proved");
  EXPECT_THAT(epilogue(one, "(256,64):(1,256)"), HasSubstr("not-contiguous"));
  EXPECT_THAT(epilogue(one, "(192,64):(64,1)"), HasSubstr("out-of-bounds"));
}

// A tcgen05.cp from a tile of 4096 bytes, whose descriptor starts at `start_bytes`.
std::string DescriptorAt(int64_t start_bytes, const char* place, const char* stage = "") {
  return Cat("type = 'f16'\nshared.s = { layout = 'Sw<1,3,3> o (128,16,2):(16,1,2048)', ", place,
             R"toml( }
tmem.t = "(128,16):(131072,1)"
step = [{ from = "s", to = "t", instruction = "tcgen05.cp.cta_group::1.128x256b", to_addresses = "0", )toml",
             stage, "descriptor = '0xC000401000010000 + ", start_bytes / 16, "' }]");
}

TEST(Descriptors, StartAtAnAddress) {
  EXPECT_EQ(Summary(DescriptorAt(16384, "address = 16384")), "proved");
  EXPECT_EQ(Summary(DescriptorAt(20480, "address = 16384")), "proved");
  EXPECT_EQ(Summary(DescriptorAt(20480, "address = 16384", "stage = 1, ")), "proved");
  for (const int64_t start_bytes : {0, 4096, 16384 + 256, 16384 + 8192})
    EXPECT_THAT(Summary(DescriptorAt(start_bytes, "address = 16384")), HasSubstr("refuted"));
  EXPECT_THAT(Summary(DescriptorAt(16384, "address = 16384", "stage = 1, ")), HasSubstr("refuted"));
  EXPECT_THAT(Summary(DescriptorAt(20480, "address = 16384", "stage = 0, ")), HasSubstr("refuted"));
}

TEST(Descriptors, PlaceATensorThatHasNoAddress) {
  EXPECT_THAT(Assumed(DescriptorAt(0, "align = 256")), Not(HasSubstr("descriptor")));
  EXPECT_THAT(Assumed(DescriptorAt(0, "align = 256", "stage = 1, ")), Not(HasSubstr("descriptor")));
  EXPECT_THAT(Assumed(DescriptorAt(1024, "align = 256")), HasSubstr("lie at 1024"));
  EXPECT_THAT(Assumed(DescriptorAt(5120, "align = 256", "stage = 1, ")), HasSubstr("lie at 1024"));
  EXPECT_THAT(Summary(DescriptorAt(1024 + 32, "align = 256")), HasSubstr("refuted"));
  EXPECT_THAT(Summary(DescriptorAt(1024 + 128, "align = 128")), HasSubstr("wrong-element"));
  EXPECT_THAT(Summary(Changed(DescriptorAt(1024, "align = 256"), "4010", "4008")),
              HasSubstr("wrong-element"));
}

TEST(Broadcasts, NeedOneRepeatWhereBothEndsHaveThem) {
  const auto copy = [](const char* from, const char* to, const char* tiling) {
    return Summary(Cat(
        "type = 'f32'\nsymbols.M = '?{div=4}'\nglobal.g = '", from, "'\nshared.s = '", to,
        "'\nstep = [{ from = 'g', to = 's', atom = 'UniversalCopy<uint128_t>', values = '(1,4)', ",
        tiling, " }]"));
  };
  const char* row = "(4,32):(0,1)";
  const char* two_rows = "((2,2),32):((32,0),1)";
  const char* once = "threads = '(1,8)', repeats = [1, 1]";
  const char* twice = "threads = '(2,8):(8,1)', repeats = [1, 1]";
  const char* all = "threads = '(4,8):(8,1)'";
  for (const char* tiling : {once, twice, all}) {
    EXPECT_EQ(copy(row, row, tiling), "proved") << tiling;
    EXPECT_EQ(copy("(M,32):(0,1)", row, tiling), "proved") << tiling;
    EXPECT_THAT(copy("(4,32):(32,1)", row, tiling), HasSubstr("refuted")) << tiling;
    EXPECT_THAT(copy(two_rows, row, tiling), HasSubstr("refuted")) << tiling;
    EXPECT_THAT(copy("((2,2),32):((0,32),1)", two_rows, tiling), HasSubstr("refuted")) << tiling;
  }
  EXPECT_EQ(copy(two_rows, two_rows, twice), "proved");
  EXPECT_EQ(copy("((2,8),32):((32,0),1)", two_rows, twice), "proved");
  EXPECT_EQ(copy(row, two_rows, twice), "proved");
  EXPECT_EQ(copy(two_rows, two_rows, once), "refuted not-covered");
  EXPECT_EQ(copy(row, "(4,32):(32,1)", once), "refuted not-covered");
  EXPECT_EQ(copy(row, row, "threads = '(1,4)', repeats = [1, 1]"), "refuted not-covered");
}

TEST(Broadcasts, DoNotExcuseZeroFillOfSomeRepeats) {
  const std::string text = R"toml(type = "f32"
symbols.N = "?{div=4}"
global.g = "(4,N):(0,1)"
shared.s = "(4,32):(0,1)"
step = [{ from = "g", to = "s", atom = "SM80_CP_ASYNC_CACHEGLOBAL_ZFILL<uint128_t>", threads = "(4,8):(8,1)", values = "(1,4)", predicated = true }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "\"(4,8):(8,1)\"", "'(1,8)', repeats = [1, 1]")), "proved");
  const std::string short_of_a_row = Changed(text, "(4,N)", "(3,N)");
  EXPECT_EQ(Summary(short_of_a_row), "refuted write-race");
  // One thread then writes the row, and zeros over it.
  EXPECT_EQ(Summary(Changed(short_of_a_row, "(4,8):(8,1)", "(1,8)")), "refuted wrong-element");
}

TEST(Swizzles, WhoseFieldsOverlapAreUndone) {
  const std::string text = R"toml(type = "f16"
global.A = "(8,32):(32,1)"
shared.sA = "Sw<3,3,2> o (8,32):(32,1)"
step = [{ from = "A", to = "sA", instruction = "cp.async.cg.shared.global 16", from_addresses = "16 * lane", to_addresses = "16 * (lane ^ lane / 4)" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(Changed(text, "3,3,2", "3,3,1"), "lane / 4", "lane / 2 % 8")),
            "proved");
  EXPECT_EQ(Summary(Changed(Changed(text, "3,3,2", "3,3,-2"), "lane / 4", "lane % 8 * 4")),
            "proved");
  EXPECT_EQ(Summary(Changed(text, "lane / 4", "lane / 4 % 4")), "refuted wrong-element");
}

TEST(Swizzles, CapAutoVectorizing) {
  const auto instruction = [](const char* layout) {
    const Report report = Verified(Cat(R"toml(type = "f16"
allow = ["bank-conflict"]
global.A = "(16,64):(64,1)"
step = [{ from = "A", to = "sA", atom = "AutoVectorizingCopy", threads = "(16,8):(8,1)", values = "(1,8)" }]
shared.sA = ')toml",
                                       layout, " o (16,64):(64,1)'"));
    EXPECT_EQ(Summary(report), "proved") << layout;
    return report.steps[0].title;
  };
  EXPECT_EQ(instruction("Sw<3,3,3>"), "ld.global.v4.b32 + st.shared.v4.b32");
  EXPECT_EQ(instruction("Sw<3,2,4>"), "ld.global.v2.b32 + st.shared.v2.b32");
  EXPECT_EQ(instruction("Sw<3,3,4> o smem_ptr[16b](unset)"), "ld.global.v2.b32 + st.shared.v2.b32");
  EXPECT_EQ(instruction("Sw<3,0,6>"), "ld.global.b16 + st.shared.b16");
}

// The widths are those that CuTe's max_common_vector and max_alignment give for these slices.
TEST(AutoVectorizing, FindsARunInAnyOrderOfValuesAndRepeats) {
  const auto copy = [](const char* global, const char* shared, const char* tiling) {
    const Report report = Verified(Cat(
        "type = 'f16'\nallow = ['bank-conflict']\nglobal.A = '", global, "'\nshared.s = '", shared,
        "'\nstep = [{ from = 'A', to = 's', atom = 'AutoVectorizingCopy', ", tiling, " }]"));
    return Cat(Summary(report), ": ", report.steps[0].title);
  };
  const std::string wide = ": ld.global.v4.b32 + st.shared.v4.b32";
  const char* dense = "(32,64):(64,1)";
  const char* padded = "(32,64):(68,1)";
  const char* by_columns = "threads = '(8,8):(8,1)', values = [2, 8]";
  EXPECT_EQ(copy(dense, dense, by_columns), "proved" + wide);
  EXPECT_EQ(copy(dense, padded, by_columns), "proved: ld.global.v2.b32 + st.shared.v2.b32");
  EXPECT_EQ(copy("(_32,_64):(65,_1)", dense, by_columns), "refuted misaligned" + wide);
  EXPECT_EQ(copy(dense, dense, "threads = [32, 1]"), "proved" + wide);
  EXPECT_EQ(copy(dense, padded, "threads = [32, 1], values = [1, 2]"), "refuted misaligned" + wide);
  EXPECT_EQ(copy(dense, "(32,64):(1,32)", "threads = [32, 1]"),
            "proved: ld.global.b16 + st.shared.b16");
}

TEST(AutoVectorizing, KeepsTheOrderOfRegisters) {
  const std::string text = R"toml(type = "f32"
shared.s = "(32,8):(12,1)"
registers.r = { threads = [32, 1] }
step = [{ from = "s", to = "r", atom = "AutoVectorizingCopy" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Verified(text).steps[0].title, "ld.shared.v4.b32");
  EXPECT_EQ(Summary(Changed(text, "(12,1)", "(9,1)")), "refuted misaligned");
}

TEST(Names, OfAssignmentsAreThoseOfTheirInstructions) {
  EXPECT_THAT(Atomcheck({"show"}).out,
              testing::AllOf(HasSubstr(" + st.global"), Not(HasSubstr("assign."))));
  for (const char* former : {"assign.shared_to_global.b128", "assign.amd.global_to_shared.b8"}) {
    const Ran shown = Atomcheck({"show", former});
    EXPECT_THAT(shown.out, HasSubstr(FindInstructions(former).at(0)->name));
    EXPECT_THAT(shown.out, Not(HasSubstr("\"assign.")));
  }
}

TEST(Names, ASymbolMayBeCallUnlessItHidesAStepsOwn) {
  const std::string text =
      "symbols.call = '0..7'\nstep = [{ instruction = 'ld.shared.b32', addresses = '4 * lane + 128 "
      "* call' }]";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "128 *", "2 *")), "refuted misaligned");
  const std::string twice = Changed(text, "addresses", "calls = 2, addresses");
  EXPECT_THAT(Summary(twice), HasSubstr("rename the symbol"));
  EXPECT_EQ(Summary(Changed(twice, " + 128 * call", "")), "proved");
}

TEST(Names, InPlaceARegisterHasTwo) {
  const std::string text = R"toml([atom.Transpose2x2]
in_place = true
sequence = [
  { instruction = "shfl.sync.bfly.b32", operands = { b = 1 }, from = ["@0"], to = ["token"] },
  { instruction = "shfl.sync.bfly.b32", operands = { b = 1 }, from = ["@1"], to = ["#0"], when = "lane & 1" },
  { bytes = [0, 1, 2, 3], from = ["token"], to = ["#1"], when = "!(lane & 1)" },
]
src = "(32,64):(64,1)"
dst = "((2,16),(32,2)):((32,128),(1,64))")toml";
  for (const char* read_as : {"from", "to"}) {
    for (const char* written_as : {"from", "to"}) {
      const std::string named = ReplaceAll(ReplaceAll(text, "@", read_as), "#", written_as);
      EXPECT_EQ(Summary(named), "proved") << named;
      EXPECT_THAT(Summary(Changed(named, "!(lane & 1)", "lane & 1")), HasSubstr("wrong-route"));
    }
  }
}

}  // namespace
}  // namespace atomcheck
