#include "src/base/files.h"
#include "src/base/npy.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

// Copies A to B, each of 2 by 8 elements, and prints B.
Ran Load(const std::string& type, const std::string& name, const std::string& path) {
  const std::string document = Cat("type = '", type, R"toml('
global = { A = "(2,8):(8,1)", B = "(2,8):(8,1)" }
step = [{ from = "A", to = "B", atom = "UniversalCopy<uint32_t>", threads = "(2,1)", values = "(1,8)" }])toml");
  return Atomcheck(
      {"sim", Scratch("load.toml", document), "--load", Cat(name, '=', path), "--save", "B=-"});
}

constexpr std::string_view kData = "abcdefghijklmnop";

std::string Npy(std::string_view descriptor, std::string_view data) {
  return Cat(NpyHeader(descriptor, {2, 8}), data);
}

TEST(Load, KnowsANpyByItsFirstBytes) {
  for (const char* name : {"A", "global"}) {
    for (const char* file : {"x.npy", "X.NPY", "x.bin"}) {
      const Ran ran = Load("u8", name, Scratch(file, Npy("|u1", kData)));
      EXPECT_EQ(ran.out, kData) << name << file;
      EXPECT_EQ(ran.err, "");
    }
  }
}

TEST(Load, RefusesWhatIsNotAWholeArray) {
  const std::string whole = Npy("|u1", kData);
  for (const char* name : {"A", "global", "shared", "registers"}) {
    for (const std::string& contents :
         {whole.substr(0, whole.size() - 2), whole + "qr", whole.substr(0, 30), whole.substr(0, 3),
          Cat("PK\3\4", kData.substr(4))}) {
      const Ran ran = Load("u8", name, Scratch("x.npy", contents));
      EXPECT_EQ(ran.status, 2) << name << contents;
      EXPECT_THAT(ran.err, HasSubstr("cannot load"));
    }
    const std::string empty = Scratch("empty.npy");
    WriteFileAtomically(empty, "");
    EXPECT_THAT(Load("u8", name, empty).err, HasSubstr("it is empty"));
  }
}

TEST(Load, NeverTransposesASpace) {
  const auto in_fortran_order = [](const std::vector<int64_t>& shape) {
    return Scratch("x.npy", Cat(Changed(NpyHeader("|u1", shape), "False", "True "), kData));
  };
  EXPECT_THAT(Load("u8", "global", in_fortran_order({2, 8})).err, HasSubstr("Fortran order"));
  EXPECT_EQ(Load("u8", "global", in_fortran_order({1, 16})).out, kData);
}

TEST(Load, WarnsOfRawBytesThatEndWithinASource) {
  const Ran ran = Load("u8", "global", Scratch("x.raw", kData.substr(0, 15)));
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.err, HasSubstr("15 bytes, but A ends at byte 16"));
}

TEST(Load, WarnsOfAnotherDtype) {
  const auto warning = [](const char* type, const char* descriptor) {
    const std::string data = Cat(kData, kData);
    const Ran ran = Load(type, "A", Scratch("x.npy", Npy(descriptor, data)));
    EXPECT_EQ(ran.out, data);
    return ran.err;
  };
  EXPECT_THAT(warning("bf16", "<f2"), HasSubstr("its dtype is float16, but A is bf16"));
  EXPECT_THAT(warning("f16", "<i2"), HasSubstr("its dtype is int16, but A is f16"));
  EXPECT_THAT(warning("u16", "<i2"), HasSubstr("its dtype is int16"));
  EXPECT_EQ(warning("f16", "<f2") + warning("bf16", "<u2") + warning("bf16", "<V2") +
                warning("s16", "<i2"),
            "");
}

TEST(Load, WarnsOfValuesThatANarrowTypeCannotHold) {
  const auto warning = [](const char* type, const char* descriptor, int last) {
    const Ran ran =
        Load(type, "A",
             Scratch("x.npy", Npy(descriptor, std::string(15, '\1') + static_cast<char>(last))));
    EXPECT_EQ(ran.status, 0);
    return ran.err;
  };
  EXPECT_THAT(warning("u4", "|u1", 200), HasSubstr("it holds 200, which does not fit in u4"));
  EXPECT_THAT(warning("u4", "|u1", 16), HasSubstr("it holds 16"));
  EXPECT_THAT(warning("u4", "|i1", -1), HasSubstr("it holds -1"));
  EXPECT_THAT(warning("s4", "|i1", 8), HasSubstr("it holds 8"));
  EXPECT_THAT(warning("s4", "|i1", -9), HasSubstr("it holds -9"));
  EXPECT_EQ(warning("u4", "|u1", 15) + warning("s4", "|i1", -8) + warning("s4", "|u1", 15), "");
}

}  // namespace
}  // namespace atomcheck
