#include "src/base/text.h"

#include "src/base/hash.h"
#include "src/base/scanner.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;

std::string Literal(std::string_view text) {
  Scanner scanner(text);
  const Int value = scanner.Literal();
  scanner.ExpectEnd();
  return ToString(value);
}

TEST(Text, SplitsAndReplacesAtTheEdges) {
  EXPECT_THAT(Split("", ','), ElementsAre(""));
  EXPECT_THAT(Split(",a,,", ','), ElementsAre("", "a", "", ""));
  EXPECT_EQ(ReplaceAll("aaabaa", "aa", "<aa>"), "<aa>ab<aa>");
  EXPECT_EQ(ReplaceAll("", "a", "b"), "");
  EXPECT_EQ(Cat(Hex(0xAB, 4), ' ', -(Int{1} << 64)), "00ab -18446744073709551616");
}

// The values are the algorithms' published ones.
TEST(Hashes, AreFnv1aAndBlake2b) {
  Hash hash;
  EXPECT_EQ(hash.Text(), "cbf29ce484222325");
  hash.Add("foo");
  hash.Add("bar");
  EXPECT_EQ(hash.Text(), "85944171f73967e8");
  EXPECT_EQ(Digest("abc"), "ba80a53f981c4d0d6a2797b69f12f6e94c212f14685ac4b74b12bb6fdbffa2d1");
}

TEST(Literals, AreThoseOfC) {
  for (const char* text :
       {"1024", "02000", "0x400", "0X4'00", "0b100'0000'0000", "0B10000000000", "1'024", "1_024",
        "0'2000", "1024u", "1024ULL", "1024llu", "1024uz", "1024i64", "0x400Ui64", "1024ui32"})
    EXPECT_EQ(Literal(text), "1024") << text;
  EXPECT_EQ(Literal("0"), "0");
  EXPECT_EQ(Literal("0xFFFFFFFFFFFFFFFFull"), "18446744073709551615");
}

TEST(Literals, AreNeverCutShort) {
  EXPECT_THAT([] { Literal("089"); }, Complains("octal"));
  EXPECT_THAT([] { Literal("0b12"); }, Complains("the digit 2"));
  EXPECT_THAT([] { Literal("0x10000000000000000"); }, Complains("2^64"));
  EXPECT_THAT([] { Scanner("9223372036854775808").Number(); },
              Complains("9223372036854775808 is too large"));
  for (const char* text : {"0x", "0x 1", "0x'1", "1''0", "1'", "1uu", "1i6", "1.5", "1e3"})
    EXPECT_THAT([&] { Literal(text); }, Complains("expected")) << text;
}

}  // namespace
}  // namespace atomcheck
