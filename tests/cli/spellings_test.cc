// Names and numbers as people type them.
#include "src/catalogue/tables.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

TEST(Spellings, OfTypesInPython) {
  for (const char* name :
       {"torch.bfloat16", "jnp.bfloat16", "jax.numpy.bfloat16", "tl.bfloat16", "cutlass.BFloat16"})
    EXPECT_EQ(FindType(name).name, "bf16");
  EXPECT_EQ(FindType("numpy.float32").name, "f32");
  EXPECT_EQ(FindType("torch.float8_e4m3fn").name, "e4m3");
  EXPECT_EQ(FindType("torch.float").bits, 32);
  EXPECT_THROW(FindType("np.float"), InputError);
}

TEST(Spellings, OfArchitectures) {
  for (const char* name : {"sm90a", "compute_90a", "SM_90A", "9.0a"})
    EXPECT_EQ(FindArchitecture(name).name, "sm_90a");
  EXPECT_EQ(FindArchitecture("gfx942:sramecc+:xnack-").name, "gfx942");
  EXPECT_THROW(FindArchitecture("sm9"), InputError);
}

TEST(Spellings, OfATilingAsLists) {
  const auto run = [](const char* tiling) {
    const std::string document =
        Cat("type = 'f16'\nglobal.A = '(8,32):(32,1)'\nshared.s = '(8,32):(32,1)'\n",
            "step = [{ from = 'A', to = 's', atom = 'UniversalCopy<uint128_t>', ", tiling, " }]");
    EXPECT_THAT(Summary(document), testing::StartsWith("proved"));
    return Atomcheck({"sim", Scratch("lists.toml", document)}).out;
  };
  EXPECT_EQ(run("threads = [8, 4], values = [1, 8]"),
            run("threads = '(8,4):(1,8)', values = '(1,8)'"));
}

TEST(Spellings, OfASwizzleAsItsSpan) {
  const auto summary = [](const char* swizzle) {
    return Summary(
        Cat("tensor_map.m = { dtype = 'u8', dims = [256], box = [128], swizzle = ", swizzle, " }"));
  };
  EXPECT_EQ(summary("128"), "proved");
  EXPECT_EQ(summary("0"), "proved");
  EXPECT_EQ(summary("64"), summary("'64B'"));
  EXPECT_THAT(summary("64"), testing::StartsWith("refuted"));
  EXPECT_THAT(summary("3"), HasSubstr("unknown swizzle `3`"));
}

TEST(Numbers, AreThoseOfCEverywhere) {
  const std::string text = R"toml(type = "f16"
symbols.n = "010..0x10ui64"
assume = "(0xFFFF'FFFF'FFFF'FFFF >> 60) == 15 && n >= 8"
shared.sA = "(020,16i64):(1'6,1)"
registers.rA = { mma = "m16n8k16", operand = "A" }
step = [{ from = "sA", to = "rA", instruction = "ldmatrix.x4.m8n8.shared.b16", addresses = "(lane & 017) * 32 + (lane >> 4) * 16" }])toml";
  EXPECT_EQ(Verified(text).verdict, Verdict::kProved);
  const std::string path = Scratch("numbers.toml", text);
  EXPECT_EQ(Atomcheck({"sim", path, "--set", "n=010", "--thread", "037u"}).status, 0);
  EXPECT_THAT(Atomcheck({"sim", path, "--set", "n=021"}).err, HasSubstr("n = 17 is not among"));
  EXPECT_THAT(Atomcheck({"sim", path, "--set", "n=0x8000000000000008"}).err,
              HasSubstr("9223372036854775816 is too large"));
}

TEST(Numbers, ThatTomlLacksAreToGoInQuotes) {
  for (const char* number : {"017", "64u", "0xC000404000010000", "18446744073709551615"})
    EXPECT_THAT(Summary(Cat("symbols.n = ", number)), HasSubstr("in quotes")) << number;
}

TEST(Limits, SayWhichNumberAndWhichLimit) {
  EXPECT_THAT(
      Summary("step = [{ instruction = 'ld.shared.b32', addresses = '0', calls = 2049, "
              "launched_threads = 1024 }]"),
      HasSubstr("2049 calls in each of 1024 threads, and calls times threads may be at most 2^21"));
  EXPECT_THAT(
      Summary(R"toml(type = "f16"
global.A = "(16,64):(72057594037927936,1)"
shared.s = "(16,64):(64,1)"
step = [{ from = "A", to = "s", atom = "DefaultCopy", threads = "(4,8)" }])toml"),
      testing::ContainsRegex("in bits, that reaches [0-9]+ is too large: the limit here is 2.63"));
}

TEST(AsPeopleSave, AHintIsAboutTheFaultItself) {
  EXPECT_THAT(Summary("# Gr\xF6\xDF der Kachel\ntype = 'f16'"), HasSubstr("not UTF-8"));
  EXPECT_THAT(Summary("type = \u2018f16\u2019"), HasSubstr("curly quotes"));
  EXPECT_THAT(Summary("type = \"f16\u201D\n"), HasSubstr("curly quotes"));
  EXPECT_THAT(Summary("type\u200B = 'f16'"), HasSubstr("invisible"));
  EXPECT_THAT(Summary("cluster = \u22122"), HasSubstr("the value has a character outside ASCII"));
  EXPECT_THAT(Summary("type = f16  # Ren\u00E9\u2019s"), testing::Not(HasSubstr("quotes")));
}

}  // namespace
}  // namespace atomcheck
