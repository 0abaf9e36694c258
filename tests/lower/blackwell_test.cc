
#include "src/simulate/simulate.h"
#include "tests/support/commands.h"
#include "tests/support/cutlass_atoms.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

constexpr std::string_view kLoad = R"toml(type = "f32"
tmem.t = "(128,32):(65536,1)"
registers.r = "(128,32):(1,128)"
step = [{ from = "t", to = "r", instruction = "tcgen05.ld.32x32b.x32.b32", addresses = "32 * warp << 16" }]
)toml";

constexpr std::string_view kCopy = R"toml(type = "f16"
shared.s = { layout = "Sw<3,4,3> o smem_ptr[16b](unset) o (128,64):(64,1)", align = 1024 }
tmem.t = "(128,64):(131072,1)"
step = [{ from = "s", to = "t", atom = "SM100_UTCCP_128dp256bit_1cta" }]
)toml";

// What `sim` prints of one thread.
std::string PrintedFor(std::string_view text, const char* thread) {
  const Ran ran = Atomcheck({"sim", Scratch("run.toml", text), "--thread", thread});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  return ran.out;
}

TEST(TensorMemory, AWarpReachesOnlyItsOwnLanes) {
  const std::string text(kLoad);
  const Report report = Verified(text);
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_EQ(report.architecture, "sm_100a");
  EXPECT_EQ(report.evidence, Evidence::kAssembled);
  const std::string astray = Changed(text, "32 * warp << 16", "0");
  const Report refuted = Verified(astray);
  EXPECT_THAT(FindingFor(refuted, Rule::kOutOfBounds).message, HasSubstr("only lanes 32 to 63"));
  EXPECT_EQ(WitnessOf(FindingFor(refuted, Rule::kOutOfBounds), "thread"), 32);
  EXPECT_THAT(PrintedFor(astray, "32"), HasSubstr("undefined"));
  // The second warpgroup starts at lane 0 again.
  EXPECT_EQ(Summary("step = [{ instruction = 'tcgen05.ld.32x32b.x1.b32', launched_threads = 256, "
                    "addresses = 'warp % 4 << 21' }]"),
            "proved");
}

TEST(TensorMemory, HasItsLimits) {
  const std::string text(kLoad);
  EXPECT_THAT(Summary(Changed(text, "<< 16", "<< 16 | lane % 2")), HasSubstr("atom-shape"));
  EXPECT_EQ(Summary("arch = 'sm_120a'\n" + text), "refuted unsupported-arch");
  EXPECT_EQ(Summary("step = [{ instruction = 'tcgen05.ld.32x32b.x32.b32', addresses = '480' }]"),
            "proved");
  EXPECT_EQ(Summary("step = [{ instruction = 'tcgen05.ld.32x32b.x32.b32', addresses = '481' }]"),
            "refuted out-of-bounds");
  EXPECT_EQ(Summary("type = 'f32'\ntmem.t = '(128,512):(65536,1)'"), "proved");
  EXPECT_EQ(Summary("type = 'f32'\ntmem.t = { layout = '(128,512):(65536,1)', address = 1 }"),
            "refuted out-of-bounds");
  EXPECT_EQ(Summary("type = 'f32'\ntmem.t = '(129,8):(65536,1)'"), "refuted out-of-bounds");
  EXPECT_THAT(Summary("type = 'f32'\nsymbols.n = '?'\ntmem.t = '(128,n):(65536,1)'"),
              HasSubstr("cannot have symbols"));
}

TEST(TensorMemory, EachShapeGivesTheManualsCells) {
  const auto held = [](const char* shape) {
    return PrintedFor(
        Cat("type = 'u32'\ntmem.t = '(32,64):(65536,1)'\nregisters.r = { atom = 'tcgen05.ld.",
            shape, ".b32', tensor = 't' }\nstep = [{ from = 't', to = 'r', atom = 'tcgen05.ld.",
            shape, ".b32' }]"),
        "23");
  };
  EXPECT_THAT(held("32x32b.x2"), HasSubstr("T23  t(23,0)  t(23,1)"));
  EXPECT_THAT(held("16x64b.x2"), HasSubstr("T23  t(13,1)  t(13,3)"));
  EXPECT_THAT(held("16x128b.x2"), HasSubstr("T23  t(5,3)  t(13,3)  t(5,7)  t(13,7)"));
  EXPECT_THAT(held("16x256b.x2"), HasSubstr("T23  t(5,6)  t(5,7)  t(13,6)  t(13,7)  t(5,14)"));
  EXPECT_THAT(held("16x32bx2.x2"), HasSubstr("T23  t(7,2)  t(7,3)"));
}

TEST(TensorMemory, TakesCutesOwnTiling) {
  // make_tmem_copy gives every lane of a warp the warp's whole footprint.
  const std::string text = R"toml(type = "f32"
tmem.t = "(128,4):(65536,1)"
registers.r = "(128,4):(1,128)"
step = [{ from = "t", to = "r", atom = "SM100_TMEM_LOAD_32dp32b4x", tv = "((32,4),(4,32)):((0,32),(128,1))", tiler = [128, 4] }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Summary(Changed(text, "32dp32b4x", "16dp128b2x")), HasSubstr("not-contiguous"));
}

TEST(TensorMemory, WrongTraitsAreRefuted) {
  int mutants = 0;
  for (const CutlassAtom& atom : CutlassAtoms()) {
    if (!atom.traits.val_id || (!atom.name.contains("b2x") && !atom.name.contains("UTCCP")))
      continue;
    SCOPED_TRACE(atom.name);
    const std::string text = atom.Document(atom.instruction);
    EXPECT_THAT(Summary(Changed(text, "2097152", "4194304")), HasSubstr("wrong-route"));
    // Another instruction of the same size.
    for (const auto& [from, to] : {std::pair{".pack::16b", ""},
                                   {".unpack::16b", ""},
                                   {"16x64b", "32x32b"},
                                   {"16x32bx2", "16x64b"},
                                   {"02_13", "01_23"},
                                   {"01_23", "02_13"},
                                   {"32x128b.warpx4", "128x128b"}}) {
      if (!atom.instruction.contains(from)) continue;
      EXPECT_THAT(Summary(atom.Document(Changed(atom.instruction, from, to))),
                  testing::StartsWith("refuted"))
          << from;
      ++mutants;
    }
  }
  EXPECT_GT(mutants, 20);
}

TEST(TensorMemory, AnUnpackingStoreSpoilsHighHalves) {
  const std::string text = R"toml(type = "f16"
tmem.t = "(128,4):(131072,2)"
registers.r = "(128,4):(1,128)"
step = [{ from = "r", to = "t", instruction = "tcgen05.st.32x32b.x2.unpack::16b.b32", addresses = "32 * warp << 16" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  const std::string beside = Changed(text, "(128,4):(131072,2)", "(128,4,2):(131072,2,1)");
  EXPECT_THAT(FindingFor(Verified(Changed(beside, "addresses", "stage = 0, addresses")),
                         Rule::kWrongElement)
                  .message,
              HasSubstr("high half"));
  const Ran ran = Atomcheck(
      {"sim",
       Scratch(
           "spoil.toml",
           "step = [{ instruction = 'tcgen05.st.32x32b.x1.unpack::16b.b32', addresses = '0' }]")});
  EXPECT_THAT(ran.out, testing::ContainsRegex("T0.r0\\+0 +undefined +T0.r0\\+16 +undefined"));
}

TEST(TensorMemory, HalvesThatOverlapRace) {
  const std::string text =
      "step = [{ instruction = 'tcgen05.st.16x32bx2.x4.b32', addresses = '0', operands = { "
      "half_split_offset = 4 } }]";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "= 4 }", "= 3 }")), "refuted write-race");
  EXPECT_THAT(Summary(Changed(text, "= 4 }", "= 'lane' }")), HasSubstr("immediate"));
}

TEST(MatrixCopy, TakesItsDescriptorFromTheLayout) {
  const std::string text(kCopy);
  EXPECT_EQ(Summary(text), "proved");
  const auto with_layout = [&](const char* layout) {
    return Summary(Changed(text, "Sw<3,4,3> o smem_ptr[16b](unset) o (128,64):(64,1)", layout));
  };
  EXPECT_EQ(with_layout("Sw<2,3,3> o (128,(32,2)):(32,(1,4096))"), "proved");
  EXPECT_EQ(with_layout("Sw<1,3,3> o (128,(16,4)):(16,(1,2048))"), "proved");
  EXPECT_EQ(with_layout("((8,16),(8,8)):((8,512),(1,64))"), "proved");
  EXPECT_EQ(with_layout("(128,64):(64,1)"), "refuted wrong-element");
  EXPECT_EQ(with_layout("Sw<2,3,3> o (128,64):(64,1)"), "refuted wrong-element");
  EXPECT_EQ(Summary(Changed(text, "1cta\"", "1cta\", operands = { stride_bytes = 512 }")),
            "refuted wrong-element");
  // A swizzle of offsets is the hardware's only from a base where its pattern starts.
  const Report report = Verified(
      Changed(Changed(text, "Sw<3,4,3> o smem_ptr[16b](unset)", "Sw<3,3,3>"), "1024", "128"));
  EXPECT_EQ(Join(FindingFor(report, Rule::kWrongElement).conditions, ""), "s.address % 1024 == 0");
}

TEST(MatrixCopy, ReadsARawDescriptor) {
  const std::string text = Changed(
      std::string(kCopy), "atom = \"SM100_UTCCP_128dp256bit_1cta\"",
      R"toml(instruction = "tcgen05.cp.cta_group::1.128x256b", calls = 4, descriptor = "0x4000404000010000", from_addresses = "32 * call", to_addresses = "8 * call")toml");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "0x4000", "0x8000")), "refuted wrong-element");
  EXPECT_THAT(Summary(Changed(text, "0x40004040", "0x40000040")), HasSubstr("bits 46-48"));
  EXPECT_THAT(Summary(Changed(text, "0x4000", "0x14000")), HasSubstr("the limit here is 2^64"));
}

TEST(MatrixCopy, MulticastsAndServesBothCtas) {
  const std::string text =
      "step = [{ instruction = 'tcgen05.cp.cta_group::2.64x128b.warpx2::01_23', from_addresses = "
      "'0', to_addresses = '4', operands = { stride_bytes = 128 } }]";
  std::string shared(kCtaPitchBytes + 1024, '\0');
  for (int row = 0; row < 64; ++row) {
    shared[size_t{16} * row] = static_cast<char>(row);
    shared[kCtaPitchBytes + size_t{16} * row] = static_cast<char>(64 + row);
  }
  const std::string image =
      Atomcheck({"sim", Scratch("pair.toml", text), "--load",
                 "shared=" + Scratch("shared.raw", shared), "--save", "tmem=-"})
          .out;
  ASSERT_EQ(image.size(), 2 * 128 * 2048);
  for (int lane = 0; lane < 256; ++lane)
    EXPECT_EQ(image[lane * 2048 + 16], lane % 32 + 32 * (lane / 64)) << lane;
  EXPECT_THAT(Summary("cluster = 3\n" + text), HasSubstr("cluster-rank"));
}

constexpr std::string_view kPacked = R"toml(allow = ["bank-conflict"]
shared.s = { layout = "(8,16):(16,1)", type = "b6x16_p32" }
registers.r = { tv = "((4,8),4):((32,1),8)", type = "u8" }
step = [{ from = "s", to = "r", atom = "SM100_SU6_DU8x16_x1_LDSM_N" }]
)toml";

TEST(PackedRows, AreRightByElement) {
  const std::string text(kPacked);
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(Changed(text, "b6x16_p32", "b4x16_p64"), "SU6", "SU4")), "proved");
  EXPECT_EQ(Summary(Changed(text, "b6x16_p32", "u8")), "refuted atom-shape");
  EXPECT_EQ(Summary(Changed(text, "b6x16_p32", "b4x16_p64")), "refuted atom-shape");
  EXPECT_THAT(Summary(Changed(text, "(32,1),8)", "(8,1),32)")), HasSubstr("not-contiguous"));
}

TEST(PackedRows, LeaveUndefinedWhatNoSourceGives) {
  const auto undefined_bytes = [](const std::string& mnemonic) {
    Simulation simulation(
        ReadDocument(Cat("step = [{ instruction = '", mnemonic, "', addresses = '16 * lane' }]")),
        {}, {{"shared", Reader::OfContents("", std::string(512, '\xFF'))}});
    simulation.Run();
    return std::pair(simulation.machine().origins().UndefinedBytes(Space::kRegisters).size(),
                     simulation.machine().images()[Space::kRegisters][0] & 0x3F);
  };
  EXPECT_EQ(undefined_bytes("ldmatrix.m8n16.x1.shared.b8x16.b4x16_p64"),
            std::pair(size_t{0}, 0x0F));
  EXPECT_EQ(undefined_bytes("ldmatrix.m8n16.x1.shared.b8x16.b6x16_p32"),
            std::pair(size_t{128}, 0x3F));
  EXPECT_EQ(undefined_bytes("ldmatrix.m16n16.x1.trans.shared.b8x16.b4x16_p64").first, 256);
}

TEST(PackedRows, AGuessedRouteIsNeitherProvedNorRefuted) {
  const Report report = Verified(R"toml(allow = ["bank-conflict"]
shared.s = { layout = "(16,16):(16,1)", type = "b4x16_p64" }
registers.r = { tv = "((4,8),(4,2)):((4,16),(1,128))", type = "u8" }
step = [{ from = "s", to = "r", atom = "ldmatrix.m16n16.x1.trans.shared.b8x16.b4x16_p64" }])toml");
  EXPECT_EQ(Summary(report), "undecided");
  EXPECT_EQ(Summary(R"toml(shared.s = { layout = "(128,16):(16,1)", type = "b6x16_p32" }
tmem.t = { layout = "(128,16):(262144,1)", type = "u8" }
step = [{ from = "s", to = "t", atom = "tcgen05.cp.cta_group::1.128x128b.b8x16.b6x16_p32" }])toml"),
            "undecided");
}

TEST(PackedRows, ComeFromAPaddedTmaLoad) {
  const std::string text = R"toml(global.g = { layout = "(8,128):(128,1)", type = "e2m1" }
shared.s = { layout = "(8,128):(128,1)", type = "b4x16_p64" }
tensor_map.m = { tensor = "g", tile = [8, 128], dtype = "16U4_ALIGN16B" }
step = [{ tma_load = "m", at = [0, 0], to = "s" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Summary(Changed(text, "16U4_ALIGN16B", "16U4_ALIGN8B")), HasSubstr("wrong-element"));
}

TEST(WideAccesses, NeedBlackwellAnd32Bytes) {
  const std::string text = R"toml(type = "f32"
global.g = "(32,8):(8,1)"
registers.r = { tv = "(32,8):(1,32)", tiler = [32, 8] }
step = [{ from = "g", to = "r", atom = "SM100_LOAD_256bit_CACHE_NOALLOCATION" }, { from = "r", to = "g", atom = "st.global.v4.f64" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary("arch = 'sm_90'\n" + text), "refuted unsupported-arch");
  EXPECT_EQ(Summary(Changed(text, "(32,8):(8,1)", "(32,8):(12,1)")), "refuted misaligned");
}

}  // namespace
}  // namespace atomcheck
