// What the manuals allow on one target and not on another.
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

std::string On(const std::string& target, const std::string& text) {
  return Cat("arch = '", target, "'\n", text);
}

std::string MessageOf(const std::string& text, Rule rule) {
  return FindingFor(Verified(text), rule).message;
}

TEST(Targets, AFamilyHasItsLaterMembersAndTheirSpecificForms) {
  const std::string text = R"toml([instruction.own]
arch = ["sm_103f", "sm_120f", "sm_90"]
from = { space = "registers", bits = 32 }
to = { space = "registers", bits = 32 }
[[step]]
instruction = "own")toml";
  for (const char* target : {"sm_90", "sm_103f", "sm_103a", "sm_120a", "sm_121f"})
    EXPECT_EQ(Summary(On(target, text)), "proved") << target;
  for (const char* target : {"sm_90a", "sm_100f", "sm_103", "sm_110f", "sm_121"})
    EXPECT_EQ(Summary(On(target, text)), "refuted unsupported-arch") << target;
}

TEST(Targets, ClustersBeginWithHopper) {
  const std::string text = "cluster = [2, 1]\ntype = 'f32'\nshared.s = '32:1'";
  EXPECT_EQ(Summary(On("sm_120", text)), "proved");
  for (const char* target : {"sm_89", "gfx942"})
    EXPECT_THAT(MessageOf(On(target, text), Rule::kUnsupportedArch), HasSubstr("cluster"));
  EXPECT_EQ(Summary(On("sm_80", Changed(text, "2, 1", "1, 1"))), "proved");
  EXPECT_EQ(Summary(On("sm_80", "step = [{ barrier = 'cluster' }]")), "refuted unsupported-arch");
}

TEST(Targets, TuringChecksTheAddressesOfIdleLanes) {
  const auto raw = [](const char* count, const char* addresses) {
    return Cat("step = [{ instruction = 'ldmatrix.m8n8.", count,
               ".shared.b16', addresses = ", addresses, " }]");
  };
  EXPECT_EQ(Summary(On("sm_75", raw("x2", "'lane < 31 ? 16 * lane : 65520'"))), "proved");
  EXPECT_EQ(Summary(On("sm_75", raw("x2", "'lane < 31 ? 16 * lane : 65536'"))),
            "refuted out-of-bounds");
  EXPECT_EQ(Summary(On("sm_75", raw("x1", "'lane < 8 ? 16 * lane : -16'"))),
            "refuted out-of-bounds");
  EXPECT_EQ(Summary(On("sm_75", raw("x1", "'lane < 8 ? 16 * lane : 2'"))), "refuted misaligned");
  EXPECT_EQ(Summary(On("sm_75", raw("x1", "[0, 16, 32, 48, 64, 80, 96, 112]"))), "proved");
  EXPECT_EQ(Summary(On("sm_80", raw("x1", "'lane < 8 ? 16 * lane : -2'"))), "proved");

  const std::string tile = R"toml(type = "f16"
shared.s = "(8,8):(8,1)"
registers.r = { tv = "((4,8),2):((16,1),8)", tiler = [8, 8] }
step = [{ from = "s", to = "r", instruction = "ldmatrix.m8n8.x1.shared.b16", addresses = "16 * lane" }])toml";
  EXPECT_EQ(Summary(On("sm_80", tile)), "proved");
  EXPECT_THAT(MessageOf(On("sm_75", tile), Rule::kOutOfBounds), HasSubstr("thread 8 gives"));
  EXPECT_EQ(Summary(On("sm_75", Changed(tile, "16 * lane", "16 * (lane % 8)"))), "proved");
  EXPECT_EQ(Summary(On("sm_75", Changed(tile, "16 * lane", "8:16"))), "proved");
  EXPECT_EQ(
      Summary(On(
          "sm_75",
          Changed(tile, R"(instruction = "ldmatrix.m8n8.x1.shared.b16", addresses = "16 * lane")",
                  R"(atom = "SM75_U32x1_LDSM_N")"))),
      "proved");
}

TEST(Targets, TheSm120FamilyMulticastsNeitherPackedTypesNorWideAtoms) {
  for (const char* map :
       {"dtype = '16U4_ALIGN16B', dims = [128, 8], strides = [64], box = [128, 8]",
        "dtype = 'u8', dims = [128, 8], strides = [128], box = [128, 8], swizzle = "
        "'128B_atom_64B'"}) {
    const std::string text =
        Cat("cluster = 2\ntensor_map.m = { ", map,
            " }\nstep = [{ tma_load = 'm', coords = [0, 0], smem = 0, multicast = 3 }]");
    for (const char* target : {"sm_100", "sm_103f", "sm_110a"})
      EXPECT_EQ(Summary(On(target, text)), "proved");
    for (const char* target : {"sm_120", "sm_120a", "sm_121f"}) {
      EXPECT_EQ(Summary(On(target, text)), "refuted unsupported-arch");
      EXPECT_EQ(Summary(On(target, Changed(text, ", multicast = 3", ""))), "proved");
    }
  }
}

TEST(Descriptors, Sm103aStoresSixBitElementsInStepsOf64) {
  const std::string store =
      R"toml(tensor_map.m = { dtype = "16U6_ALIGN16B", address = 0, dims = [256, 8], strides = [224], box = [128, 8] }
step = [{ tma_store = "m", coords = [0, 0], smem = 0 }])toml";
  for (const auto& [from, to] : {std::pair{"address = 0", "address = 16"},
                                 {"[256, 8]", "[192, 8]"},
                                 {"[224]", "[208]"},
                                 {"[128, 8]", "[64, 8]"},
                                 {"[128, 8]", "[64, 8], swizzle = '64B'"},
                                 {"[0, 0]", "[64, 0]"}}) {
    SCOPED_TRACE(to);
    const std::string narrow = Changed(store, from, to);
    EXPECT_EQ(Summary(On("sm_103a", narrow)), "proved");
    EXPECT_THAT(Summary(On("sm_103f", narrow)), HasSubstr("refuted"));
    EXPECT_THAT(Summary(On("sm_103a", Changed(narrow, "tma_store", "tma_load"))),
                HasSubstr("refuted"));
  }
  EXPECT_EQ(Summary(On("sm_103a", Changed(store, "tma_store", "tma_load"))), "proved");
  for (const auto& [from, to] : {std::pair{"address = 0", "address = 8"},
                                 {"[256, 8]", "[224, 8]"},
                                 {"[224]", "[200]"},
                                 {"[128, 8]", "[96, 8]"},
                                 {"[128, 8]", "[128, 8], swizzle = '64B'"},
                                 {"[0, 0]", "[32, 0]"}}) {
    EXPECT_THAT(Summary(On("sm_103a", Changed(store, from, to))), HasSubstr("refuted")) << to;
  }
}

TEST(Targets, OnlyTcgen05MustKeepToOneCtaGroup) {
  const std::string text = R"toml(cluster = 2
tensor_map.m = { dtype = "u8", dims = [16], box = [16] }
step = [
  { instruction = "tcgen05.cp.cta_group::1.4x256b", from_addresses = 0, to_addresses = 0 },
  { tma_load = "m", coords = [0], smem = 4096, cta_group = 2 },
  { instruction = "tcgen05.cp.4x256b.cta_group::1", from_addresses = 0, to_addresses = 8 },
])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(
      MessageOf(Changed(text, "256b.cta_group::1", "256b.cta_group::2"), Rule::kClusterRank),
      HasSubstr("step 1 has cta_group::1"));
}

std::string RawStepWith(const std::string& mnemonic) {
  return Cat("step = [{ instruction = '", mnemonic, "', addresses = '32 * lane' }]");
}

TEST(Qualifiers, ARefusalNamesItsCause) {
  for (const auto& [mnemonic, cause] :
       {std::pair{"st.global.nc.b32", "st takes no .nc"},
        {"ld.shared.f16", "ld takes no .f16; write .b16, .s16 or .u16"},
        {"ld.global.cg.cs.b32", ".cg cannot be combined with .cs"},
        {"ld.global.nc.nc.b32", ".nc is given twice"},
        {"ld.volatile.global.nc.b32", ".nc cannot be combined with .volatile"},
        {"st.gpu.global.b32", ".gpu needs .relaxed or .release"},
        {"ld.shared.l2::128b.b32", ".L2::128B is only for global memory"},
        {"ld.global.L2::evict_last.b32", ".L2::evict_last is only for accesses of 256 bits"}}) {
    for (const std::string& text :
         {RawStepWith(mnemonic),
          Cat("atom.A = { src = '(1,8)', dst = '(1,8)', instruction = '", mnemonic, "' }"),
          Cat("instruction.A.sequence = [{ instruction = '", mnemonic, "' }]"),
          Cat("type = 'f32'\nglobal.a = '1:1'\nshared.b = '1:1'\nstep = "
              "[{ from = 'a', to = 'b', atom = '",
              mnemonic, "' }]")}) {
      const Ran ran = Atomcheck({"verify", Scratch("qualifiers.toml", text)});
      EXPECT_EQ(ran.status, 2) << text;
      EXPECT_THAT(ran.out + ran.err,
                  testing::AllOf(HasSubstr(cause), HasSubstr("qualifiers.toml:")));
    }
    EXPECT_THAT(Atomcheck({"show", mnemonic}).err, HasSubstr(cause));
  }
}

TEST(Qualifiers, MayNeedALaterTargetThanTheirEntry) {
  const std::string text = RawStepWith("ld.global.acquire.cluster.L2::256B.b32");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(MessageOf(On("sm_75", text), Rule::kUnsupportedArch),
            "ld.global.b32 with .cluster needs sm_90 or later, and the target is sm_75");
}

TEST(Qualifiers, DoNotHideANarrowerLoadFromTheFixes) {
  const Report report = Verified(R"toml(type = "f32"
global.x = { layout = "128:1", address = 8 }
registers.r = { tv = "(32,4):(4,1)" }
step = [{ from = "x", to = "r", atom = "ld.global.L2::256B.v4.f32" }])toml",
                                 true);
  EXPECT_THAT(FindingFor(report, Rule::kMisaligned).fixes,
              testing::Contains(testing::Field(&Fix::summary, HasSubstr("ld.global.v2.b32"))));
}

TEST(Qualifiers, ANonCoherentLoadReadsNothingThatIsWritten) {
  const auto program = [](const std::string& first, const std::string& second) {
    return Cat("step = [", first, ", { barrier = true }, ", second, "]");
  };
  const std::string load = "{ instruction = 'ld.global.nc.b32', addresses = '8 * lane' }";
  const std::string store = "{ instruction = 'st.global.b8', addresses = '8 * lane + 3' }";
  EXPECT_EQ(Summary(program(store, load)), "refuted non-coherent-read");
  EXPECT_EQ(Summary(program(load, store)), "refuted non-coherent-read");
  EXPECT_EQ(Summary(program(Changed(store, "+ 3", "+ 4"), load)), "proved");
  EXPECT_EQ(Summary(program(store, Changed(load, ".nc", ".cg"))), "proved");
  EXPECT_EQ(
      Summary(program("{ bulk_copy = 16, from = 'shared', to = 'global', to_offset = 240 }", load)),
      "refuted non-coherent-read");

  // Two names, in different blocks' tiles.
  const std::string tensors = R"toml(type = "f32"
global.in = { layout = "64:1", address = 0 }
global.out = { layout = "64:1", address = 256 }
registers.r = { threads = "32:1" }
step = [{ from = "in", to = "r", atom = "ld.global.nc.f32" }, { from = "r", to = "out", atom = "st.global.f32" }])toml";
  EXPECT_EQ(Summary(tensors), "proved");
  EXPECT_THAT(Summary(Changed(tensors, "256", "128")), HasSubstr("non-coherent-read"));
}

}  // namespace
}  // namespace atomcheck
