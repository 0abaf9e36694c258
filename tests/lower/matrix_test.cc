// wgmma and tcgen05.mma as readers of their operands.
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kWgmma = "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16";
constexpr const char* kSwizzled = "layout = 'Sw<3,3,3> o (64,64):(64,1)', align = 1024";

std::string Reading(const std::string& tensor, const std::string& keys,
                    const std::string& mnemonic = kWgmma) {
  return Cat("type = 'f16'\nshared.s = { ", tensor, " }\nstep = [{ instruction = '", mnemonic,
             "', from = 's', ", keys, " }]\n");
}

std::string MessageOf(const std::string& text) { return Verified(text).findings.at(0).message; }

TEST(Descriptors, AreDerivedWithTheirSteps) {
  const Report report = Verified(Reading(kSwizzled, "operand = 'A'"));
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_THAT(report.steps[0].descriptors, ElementsAre(0x4000004000010000, 0x4000004000010002,
                                                       0x4000004000010004, 0x4000004000010006));
  EXPECT_THAT(
      report.calls.at(0),
      HasSubstr(
          "0x4000004000010000 (128B swizzle, leading offset 16, stride 1024, base offset 0)"));
  EXPECT_THAT(report.calls.at(0), HasSubstr("along K its start advances by 32, 64, 96 bytes"));
}

TEST(Descriptors, NeedABaseOffsetWhereThePatternBeginsLate) {
  const char* const late = "layout = 'Sw<3,3,3> o (64,64):(64,1)', address = 384";
  EXPECT_EQ(Verified(Reading(late, "operand = 'A'")).steps.at(0).descriptors.at(0),
            0x4006004000010018);
  EXPECT_EQ(Summary(Reading(late, "operand = 'A', descriptor = '0x4006004000010018'")), "proved");
  EXPECT_EQ(Summary(Reading(late, "operand = 'A', descriptor = '0x4000004000010018'")),
            "refuted wrong-element");
  const char* const anywhere = "layout = 'Sw<3,3,3> o (64,64):(64,1)'";
  EXPECT_EQ(Summary(Reading(anywhere, "operand = 'A'")), "proved");
  EXPECT_EQ(Summary(Reading(anywhere, "operand = 'A', descriptor = '0x4000004000010000'")),
            "refuted wrong-element");
}

TEST(Descriptors, ThatAreWrongNameAnElement) {
  EXPECT_THAT(MessageOf(Reading(kSwizzled, "operand = 'A', descriptor = '0x4000002000010000'")),
              HasSubstr("mma.A(8,0) holds s(4,0), at byte 576, and not s(8,0)"));
  for (const char* keys : {"descriptor = '0x8000004000010000'", "descriptor = '0x4000004000010001'",
                           "major = 'MN', descriptor = '0x4000004000010000'",
                           "advance = '16 * k_step'", "descriptor = '0x4002004000010000'"})
    EXPECT_EQ(Summary(Reading(kSwizzled, Cat("operand = 'A', ", keys))), "refuted wrong-element")
        << keys;
  EXPECT_EQ(Summary(Reading(kSwizzled, "operand = 'A', advance = '8 * k_step'")),
            "refuted misaligned");
  EXPECT_EQ(Summary(Reading(kSwizzled, "operand = 'B', advance = '32 * k_step + 4096 * row_step'")),
            "proved");
}

TEST(Descriptors, StartAtAnAbsoluteAddress) {
  const char* const staged =
      "layout = 'Sw<3,3,3> o (8,64):(64,1)', shape = [64, 64, 2], address = 16384";
  EXPECT_EQ(Summary(Reading(staged, "operand = 'A', descriptor = '0x4000004000010400'")), "proved");
  EXPECT_EQ(Summary(Reading(staged, "operand = 'A', stage = 1, descriptor = '0x4000004000010600'")),
            "proved");
  EXPECT_EQ(Summary(Reading(staged, "operand = 'A', stage = 1, descriptor = '0x4000004000010400'")),
            "refuted wrong-element");
  EXPECT_EQ(Summary(Reading(staged, "operand = 'A', descriptor = '0x4000004000010000'")),
            "refuted wrong-element");
  EXPECT_EQ(Summary(Reading(staged, "operand = 'A', stage = 2")), "refuted out-of-bounds");
  EXPECT_THAT(
      Verified(Reading(kSwizzled, "operand = 'A', descriptor = '0x4000004000010400'")).assumptions,
      testing::Contains(HasSubstr("taken to lie at 16384")));
}

TEST(Descriptors, CannotExpressEveryLayout) {
  const std::vector<std::pair<const char*, const char*>> obstacles = {
      {"(64,64):(72,1)",
       "with no swizzle its rows must lie 16 bytes apart within each group, and they lie 144"},
      {"Sw<2,3,3> o (64,64):(64,1)", "with the 64B swizzle its rows must lie 64 bytes apart"},
      {"Sw<3,3,4> o (64,128):(128,1)", "on bytes its swizzle is Sw<3,4,4>"},
      {"(64,16):(32,2)", "to adjoin"},
      {"((8,8),(8,2)):((8,132),(1,64))", "an offset of 264 bytes"},
      {"((8,2,4),(8,2)):((8,512,128),(1,64))", "not evenly spaced"}};
  for (const auto& [layout, why] : obstacles)
    EXPECT_THAT(MessageOf(Reading(Cat("layout = '", layout, "', align = 2048"), "operand = 'A'")),
                HasSubstr(why));
}

TEST(Descriptors, AloneAreHeldToSharedMemory) {
  const auto bare = [](const char* bits) {
    return Summary(
        Cat("[[step]]\ninstruction = '", kWgmma, "'\noperand = 'A'\ndescriptor = '", bits, "'"));
  };
  EXPECT_EQ(bare("0x4000004000010000"), "proved");
  EXPECT_EQ(bare("0x4000004000013800"), "refuted out-of-bounds");
}

TEST(Descriptors, OfTensorMemoryCopiesHaveABaseOffsetToo) {
  const auto copy = [](const char* bits) {
    return Summary(
        Cat("type = 'f16'\nshared.s = { layout = 'Sw<3,3,3> o (128,16):(64,1)', address = 384 "
            "}\ntmem.t = '(128,16):(131072,1)'\n",
            "step = [{ instruction = 'tcgen05.cp.cta_group::1.128x256b', from = 's', to = 't', "
            "to_addresses = 0, descriptor = '",
            bits, "' }]"));
  };
  EXPECT_EQ(copy("0x4006404000010018"), "proved");
  EXPECT_THAT(copy("0x4000404000010018"), HasSubstr("wrong-element"));
}

TEST(MatrixInstructions, ExistOnlyInTheirShapesAndTargets) {
  const auto with = [](const char* mnemonic, const char* keys = "operand = 'A'") {
    return Summary(Reading(kSwizzled, keys, mnemonic));
  };
  EXPECT_EQ(Summary("arch = 'sm_80'\n" + Reading(kSwizzled, "operand = 'A'")),
            "refuted unsupported-arch");
  EXPECT_EQ(with("wgmma.mma_async.sync.aligned.m64n12k16.f32.f16.f16"), "refuted atom-shape");
  EXPECT_EQ(with("wgmma.mma_async.sync.aligned.m64n24k16.f32.f16.f16", "operand = 'B'"),
            "refuted atom-shape");
  EXPECT_EQ(with("wgmma.mma_async.sync.aligned.m64n32k32.f32.e4m3.e4m3"), "refuted atom-shape");
  EXPECT_EQ(with("wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16"), "proved atom-shape");
  EXPECT_EQ(with("wgmma.mma_async.sp.sync.aligned.m64n32k32.f32.f16.f16", "operand = 'B'"),
            "proved");
  EXPECT_THAT(with("wgmma.mma_async.sync.aligned.m64n32k8.f32.f16.f16"), HasSubstr("K is 16"));
  EXPECT_THAT(with("wgmma.mma_async.sync.aligned.m64n32k16.f16.bf16.bf16"),
              HasSubstr("types of D, A and B"));
  EXPECT_THAT(with("tcgen05.mma.cta_group::1.kind::f16.ashift"),
              HasSubstr("no qualifier `.ashift`"));
  EXPECT_THAT(with("tcgen05.mma.kind::mxf4nvf4.block_scale"), HasSubstr(".block16 or .block32"));
  EXPECT_EQ(with("tcgen05.mma.cta_group::1.kind::f16"), "proved");
  EXPECT_EQ(with("tcgen05.mma.cta_group::1.kind::f16", "operand = 'A', shape = [128, 64]"),
            "refuted atom-shape");
  EXPECT_EQ(with("tcgen05.mma.cta_group::2.kind::f16", "operand = 'B', shape = [256, 128]"),
            "proved");
  EXPECT_EQ(with("tcgen05.mma.cta_group::2.kind::f16", "operand = 'B', shape = [64, 128]"),
            "refuted atom-shape");
  EXPECT_EQ(Summary("cluster = 1\n" +
                    Reading(kSwizzled, "operand = 'B'", "tcgen05.mma.cta_group::2.kind::f16")),
            "refuted cluster-rank");
  EXPECT_THAT(with("tcgen05.mma.cta_group::1.kind::f16",
                   "operand = 'A', descriptor = '0x4000004000010000'"),
              HasSubstr("bits 46-48"));
}

TEST(MatrixInstructions, TransposeOnlySomeTypes) {
  const auto transposed = [](const char* tensor, const char* mnemonic) {
    return Summary(Reading(Cat(tensor, ", align = 1024"), "operand = 'A'", mnemonic));
  };
  const char* const bytes = "type = 'e4m3', layout = 'Sw<3,4,3> o (128,32):(1,128)'";
  EXPECT_EQ(transposed(bytes, "wgmma.mma_async.sync.aligned.m64n32k32.f32.e4m3.e4m3"),
            "refuted atom-shape");
  EXPECT_EQ(transposed(bytes, "tcgen05.mma.kind::f8f6f4"), "proved");
  EXPECT_EQ(transposed("type = 'tf32', layout = 'Sw<3,2,3> o (32,8):(1,32)', shape = [128, 8]",
                       "tcgen05.mma.kind::tf32"),
            "refuted atom-shape");
  EXPECT_EQ(transposed("type = 'tf32', layout = 'Sw<2,3,2> o (32,4):(1,32)', shape = [128, 8]",
                       "tcgen05.mma.kind::tf32"),
            "proved");
}

TEST(MatrixInstructions, TakeShapeAndMajorFromAnInstructionDescriptor) {
  const auto with = [](const char* idesc) {
    return Summary(Reading(kSwizzled, Cat("operand = 'B', idesc = ", idesc),
                           "tcgen05.mma.cta_group::1.kind::f16"));
  };
  EXPECT_EQ(with("0x08100010"), "proved");
  EXPECT_EQ(with("0x08108010"), "proved");
  EXPECT_EQ(with("0x08110010"), "refuted wrong-element");
  EXPECT_EQ(with("0x08200010"), "refuted atom-shape");
  EXPECT_EQ(with("0x08100490"), "proved atom-shape");
  EXPECT_THAT(with("0x08100810"), HasSubstr("type code 2"));
}

TEST(MatrixInstructions, ReadNarrowElementsPaddedOrDense) {
  const auto with = [](const char* tensor, const char* kind) {
    return Summary(
        Reading(Cat(tensor, ", align = 1024"), "operand = 'A'", Cat("tcgen05.mma.kind::", kind)));
  };
  const char* const padded = "type = 'b4x16_p64', layout = 'Sw<3,4,3> o (128,128):(128,1)'";
  const char* const dense = "type = 'e2m1', layout = 'Sw<3,5,3> o (128,256):(256,1)'";
  EXPECT_EQ(with(padded, "mxf8f6f4.block_scale"), "proved");
  EXPECT_EQ(with("type = 'b6x16_p32', layout = 'Sw<3,4,3> o (128,128):(128,1)'", "f8f6f4"),
            "proved");
  EXPECT_EQ(with(dense, "mxf4.block_scale"), "proved");
  EXPECT_EQ(with(dense, "f8f6f4"), "refuted atom-shape");
  EXPECT_EQ(with(padded, "mxf4.block_scale"), "refuted atom-shape");
}

TEST(MatrixInstructions, AreUndecidedWhereNoSourceSays) {
  EXPECT_EQ(Summary(Reading("layout = 'Sw<1,3,3> o (8,16):(16,1)', shape = [64, 32], align = 256",
                            "operand = 'B'", "tcgen05.mma.sp.kind::f16")),
            "undecided");
}

TEST(MatrixOperands, InRegistersMustBeTheFragment) {
  const auto with = [](const char* registers, const char* mnemonic, const char* keys) {
    return Summary(Cat("registers.r = { ", registers,
                       " }\nstep = [{ instruction = 'wgmma.mma_async.sync.aligned.", mnemonic,
                       "', ", keys, " }]"));
  };
  const char* const accumulator =
      "mma = 'SM90_64x64x16_F32F16F16_SS', operand = 'C', warps = [2, 1, 1]";
  EXPECT_EQ(with(Cat(accumulator, ", type = 'f32'").c_str(), "m64n64k16.f32.f16.f16",
                 "operand = 'D', to = 'r'"),
            "proved");
  EXPECT_EQ(with(Cat(accumulator, ", type = 'f16'").c_str(), "m64n64k16.f32.f16.f16",
                 "operand = 'A', from = 'r'"),
            "proved");
  EXPECT_THAT(with(Cat(accumulator, ", type = 'e4m3'").c_str(), "m64n64k32.f32.e4m3.e4m3",
                   "operand = 'A', from = 'r'"),
              HasSubstr("wrong-element"));
  EXPECT_EQ(with("mma = 'm16n8k16', operand = 'A', type = 'f16'", "m64n64k16.f32.f16.f16",
                 "operand = 'A', from = 'r'"),
            "refuted atom-shape");
}

TEST(MatrixOperands, InTensorMemoryStartInTheirLanes) {
  const auto with = [](const char* tensor, const char* keys) {
    return Summary(Cat("tmem.t = { ", tensor,
                       " }\nstep = [{ instruction = 'tcgen05.mma.cta_group::1.kind::", keys,
                       " }]"));
  };
  const char* const half = "type = 'f32', layout = '((16,4),64):((65536,2097152),1)'";
  EXPECT_EQ(with(Cat(half, ", address = 0x100000").c_str(), "f16', operand = 'D', to = 't'"),
            "proved");
  EXPECT_EQ(with(Cat(half, ", address = 0x80000").c_str(), "f16', operand = 'D', to = 't'"),
            "refuted misaligned");
  EXPECT_EQ(with("type = 'f32', layout = '(64,64):(65536,1)'", "f16', operand = 'D', to = 't'"),
            "refuted wrong-element");
  EXPECT_THAT(with("type = 'f16', layout = '(128,64):(131072,1)'", "f16', operand = 'D', to = 't'"),
              HasSubstr("wrong-element"));
  EXPECT_THAT(with("type = 'f32', layout = '(128,16):(65536,1)', address = 500",
                   "f16', operand = 'D', to = 't'"),
              HasSubstr("out-of-bounds"));
  const char* const scales = "type = 'ue8m0', layout = '((32,4,4),4):((262144,4,8388608),1)'";
  EXPECT_EQ(with(scales, "mxf8f6f4.block_scale', operand = 'SFA', from = 't', idesc = 0x08a00000"),
            "proved");
  EXPECT_EQ(with(scales, "mxf8f6f4.block_scale', operand = 'SFA', from = 't', idesc = 0x28a00000"),
            "refuted wrong-element");
}

TEST(MatrixOperands, AreOrderedLikeOtherReads) {
  const std::string text = Example("hopper_gemm");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Summary(Changed(text, "expect_tx = 24576", "barrier = true")),
              HasSubstr("missing-barrier"));
  const std::string reload = "\n[[step]]\ntma_load = 'a'\nat = [0, 0]\nto = 'sA'\n";
  EXPECT_EQ(Summary(text + reload), "proved");
  EXPECT_EQ(
      Summary(Changed(text, "[[step]]\nbarrier = true\n", reload + "[[step]]\nbarrier = true\n")),
      "refuted missing-barrier");
  EXPECT_EQ(Summary(Changed(Example("blackwell_gemm"), "them.\n  { barrier = true },", "them.")),
            "refuted missing-barrier");
}

TEST(MatrixOperands, OfAPairNeedThePeersLoad) {
  const auto with = [](const char* group) {
    return Summary(Cat(
        "arch = 'sm_100a'\ncluster = 2\ntype = 'f16'\nglobal.B = '(128,64):(64,1)'\nshared.s = { ",
        kSwizzled,
        " }\ntensor_map.b = { tensor = 'B', tile = [64, 64], swizzle = '128B' }\nstep = [{ "
        "tma_load = 'b', at = [0, 0], to = 's'",
        group, " }, { tma_load = 'b', at = [64, 0], to = 's', cta = 1", group,
        " }, { expect_tx = ", *group ? 16384 : 8192,
        " }, { instruction = 'tcgen05.mma.cta_group::2.kind::f16', operand = 'B', from = 's' }]"));
  };
  EXPECT_EQ(with(", cta_group = 2"), "proved");
  EXPECT_EQ(with(""), "refuted missing-barrier");
}

TEST(MatrixOperands, MustBeLoadedAlongK) {
  const auto with = [](const char* shape) {
    return Summary(Cat("type = 'f16'\nglobal.A = '", shape, ":(64,1)'\nshared.s = { ", kSwizzled,
                       " }\nstep = [{ from = 'A', to = 's', atom = 'UniversalCopy<uint128_t>', "
                       "threads = '(16,8):(8,1)', values = '(1,8)', predicated = true }, "
                       "{ barrier = true }, { instruction = '",
                       kWgmma, "', operand = 'A', from = 's' }]"));
  };
  EXPECT_EQ(with("(50,64)"), "proved");
  EXPECT_EQ(with("(64,48)"), "proved stale-read");
}

}  // namespace
}  // namespace atomcheck
