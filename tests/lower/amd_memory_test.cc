// AMD's buffer accesses, and its copies between global memory and LDS.
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

std::string Printed(const std::string& text) {
  return Atomcheck({"verify", Scratch("amd.toml", text)}).out;
}

// What a space holds after the document has run on the bytes 1, 2, 3, ... of global memory.
std::string SpaceAfter(const std::string& text, const std::string& space, size_t global_bytes) {
  std::string global(global_bytes, '\0');
  for (size_t i = 0; i < global.size(); ++i) global[i] = static_cast<char>(i + 1);
  const Ran ran = Atomcheck({"sim", Scratch("amd.toml", text), "--load",
                             "global=" + Scratch("global.raw", global), "--save", space + "=-"});
  EXPECT_NE(ran.out, "") << ran.err;
  return ran.out;
}

constexpr const char* kBufferRoundTrip = R"toml(type = "f16"
symbols = { M = "?", N = "?{div=8}" }
global.A = "(M,N):(N,1)"
global.B = "(M,N):(N,1)"
registers.r = { threads = "(16,4):(4,1)", values = "(1,8)" }
step = [
  { from = "A", to = "r", atom = "buffer_load_dwordx4", predicated = true },
  { from = "r", to = "B", atom = "buffer_store_dwordx4", predicated = true },
])toml";

TEST(Buffers, MaskWhatIsOutsideAsCompilersDo) {
  EXPECT_EQ(Summary(kBufferRoundTrip), "proved");
  EXPECT_THAT(Printed(kBufferRoundTrip), HasSubstr("cover every address that is not masked"));
  EXPECT_THAT(
      Summary(Changed(kBufferRoundTrip, "load_dwordx4\", predicated = true", "load_b128\"")),
      HasSubstr("out-of-bounds"));
  EXPECT_THAT(Summary(Changed(kBufferRoundTrip, "div=8", "div=4")), HasSubstr("out-of-bounds"));
}

TEST(Buffers, ClipTheLastRowsButNotTheEndsOfRows) {
  const std::string text = R"toml(type = "f32"
symbols.M = "1..1000"
global.A = "(M,16):(16,1)"
global.B = "(M,16):(16,1)"
registers.r = { threads = "(16,4):(4,1)", values = "(1,4)" }
step = [
  { from = "A", to = "r", atom = "buffer_load_dwordx4", operands = { num_records = "64 * M" } },
  { from = "r", to = "B", atom = "buffer_store_dwordx4", operands = { num_records = "M * 64" } },
])toml";
  EXPECT_EQ(Summary(text), "proved");
  // The size in elements, and a size that is a dword too large.
  EXPECT_THAT(Summary(Changed(text, "64 * M", "16 * M")), HasSubstr("wrong-element"));
  EXPECT_THAT(Summary(Changed(text, "M * 64", "M * 16")), HasSubstr("not-covered"));
  EXPECT_THAT(Summary(Changed(text, "64 * M", "64 * M + 4")), HasSubstr("out-of-bounds"));
  EXPECT_THAT(Summary(Changed(text, "M * 64", "M * 64 + 4")), HasSubstr("out-of-bounds"));
  EXPECT_THAT(Summary(ReplaceAll(text, "(M,16):(16,1)", "(M,12):(16,1)")),
              HasSubstr("out-of-bounds"));
}

TEST(Buffers, LoseAnElementThatSharesItsDwordWithTheEnd) {
  const std::string text = R"toml(type = "f16"
global.A = "126:1"
registers.r = "(64,2):(2,1)"
step = [{ from = "A", to = "r", instruction = "buffer_load_dword", addresses = "4 * lane", operands = { num_records = 252 } }])toml";
  const std::string sized =
      Changed(text, "\"(64,2):(2,1)\"", "{ tv = '(64,2):(2,1)', tiler = [128] }");
  EXPECT_EQ(Summary(sized), "proved");
  EXPECT_THAT(Summary(Changed(Changed(sized, "126", "125"), "252", "250")),
              HasSubstr("wrong-element"));
}

TEST(Buffers, CheckEachDwordAndIgnoreAddressesOutOfRange) {
  const std::string text =
      "step = [{ instruction = 'buffer_load_dwordx2', launched_threads = 4, "
      "addresses = [0, 8, -1, 0x80000001], operands = { num_records = 12 } }]";
  const std::string unmasked = Changed(text, "-1, 0x80000001", "-8, 0x80000001");
  EXPECT_EQ(Summary(unmasked), "proved");
  EXPECT_EQ(SpaceAfter(unmasked, "registers", 16),
            std::string("\1\2\3\4\5\6\7\10\11\12\13\14") + std::string(20, '\0'));
  EXPECT_EQ(Summary(Changed(unmasked, "[0, 8", "[2, 8")), "refuted misaligned");
  EXPECT_EQ(Summary(Changed(unmasked, ", operands = { num_records = 12 }", "")),
            "refuted misaligned out-of-bounds");
  // Lanes that are masked to one address do not race.
  const std::string store =
      "step = [{ instruction = 'buffer_store_dword', addresses = 'lane < 8 ? 4 * lane : "
      "0xFFFFFFFF', "
      "operands = { num_records = 1024 } }]";
  EXPECT_EQ(Summary(store), "proved");
  EXPECT_EQ(Summary(Changed(store, "0xFFFFFFFF", "1020")), "refuted write-race");
}

constexpr const char* kDirect = R"toml(arch = "gfx950"
type = "f16"
symbols = { M = "?", N = "?{div=8}" }
global.A = "(M,N):(N,1)"
shared.s = "(32,64):(64,1)"
step = [{ from = "A", to = "s", atom = "global_load_lds_dwordx4", threads = "(16,8):(8,1)", values = "(1,8)", predicated = true }])toml";

TEST(DirectToLds, FillsOnlyATileThatFollowsItsLanes) {
  for (const char* name : {"global_load_lds_dwordx4", "buffer_load_dwordx4 offen lds"}) {
    const std::string text = Changed(kDirect, "global_load_lds_dwordx4", name);
    EXPECT_EQ(Summary(text), "proved") << name;
    EXPECT_THAT(Printed(text), HasSubstr("a thread waits (s_waitcnt vmcnt)"));
    EXPECT_THAT(Summary(Changed(text, "gfx950", "gfx942")), HasSubstr("unsupported-arch"));
    for (const char* layout : {"Sw<3,3,3> o (32,64):(64,1)", "(32,64):(72,1)"})
      EXPECT_THAT(Summary(Changed(text, "(32,64):(64,1)", layout)), HasSubstr("not-contiguous"))
          << layout;
    // Padding may lie between the shares of two waves.
    EXPECT_EQ(Summary(Changed(text, "(32,64):(64,1)", "((8,4),64):((64,528),1)")), "proved");
  }
  EXPECT_THAT(
      Printed(Changed(kDirect, "(32,64):(64,1)", "(32,64):(72,1)")),
      HasSubstr(
          "s(1,0) lies at byte 144, but for thread 8, global_load_lds_dwordx4 writes byte 128"));
}

TEST(DirectToLds, SwizzlesByItsSourceAddresses) {
  const std::string text = R"toml(type = "f16"
global.A = "(16,64):(64,1)"
shared.s = "Sw<3,3,3> o (16,64):(64,1)"
[[step]]
from = "A"
to = "s"
instruction = "global_load_lds_dwordx4"
launched_threads = 128
from_addresses = "16 * (thread ^ thread / 8 % 8)"
to_addresses = "1024 * warp")toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "1024 * warp", "16 * thread")), "proved");
  const std::string plain = Changed(text, "(thread ^ thread / 8 % 8)", "thread");
  EXPECT_EQ(Summary(plain), "refuted wrong-element");
  EXPECT_THAT(Summary(Changed(plain, "1024 * warp", "16 * (thread ^ thread / 8 % 8)")),
              HasSubstr("atom-shape"));
}

TEST(DirectToLds, SwizzlesTensorsOfEverySize) {
  const std::string text = R"toml(type = "f16"
symbols = { M = "?{div=64}", K = "?{div=64}" }
global.A = "(M,K):(K,1)"
shared.s = "Sw<3,3,3> o (64,64):(64,1)"
[[step]]
from = "A"
to = "s"
instruction = "buffer_load_dwordx4 lds"
launched_threads = 256
calls = 2
from_addresses = "2 * K * (32 * call + thread / 8) + 16 * ((thread ^ thread / 8) % 8)"
to_addresses = "4096 * call + 1024 * warp")toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_NE(Verified(Changed(text, "calls = 2", "calls = 2\nactive = 'thread != 77'")).verdict,
            Verdict::kProved);
}

TEST(DirectToLds, LetsLanesBeInactive) {
  const std::string text = R"toml(type = "f32"
global.A = "24:1"
shared.s = "24:1"
step = [{ from = "A", to = "s", instruction = "global_load_lds_dword", from_addresses = "4 * lane", to_addresses = "0", launched_threads = 24 }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "launched_threads = 24", "active = 'lane < 24'")), "proved");
  EXPECT_THAT(Summary(Changed(text, "launched_threads = 24", "active = 'lane < 23'")),
              HasSubstr("not-covered"));
  EXPECT_THAT(Summary(Changed(text, "launched_threads = 24", "calls = 1")),
              HasSubstr("out-of-bounds"));
  // The first active lane's address would be taken for lane 0's.
  const std::string own =
      "step = [{ instruction = 'global_load_lds_dword', addresses = '4 * lane', active = 'lane > "
      "3' }]";
  EXPECT_EQ(Summary(own), "refuted atom-shape");
  EXPECT_EQ(Summary(Changed(own, "lane > 3", "lane < 3")), "proved");
}

TEST(DirectToLds, GivesEachLaneADwordOrFour) {
  const std::string text =
      "step = [{ instruction = 'global_load_lds_ushort', launched_threads = 2, "
      "from_addresses = '2 * lane', to_addresses = '0' }]";
  EXPECT_EQ(SpaceAfter(text, "shared", 4).substr(0, 8), std::string("\1\2\0\0\3\4\0\0", 8));
  const std::string three = R"toml(type = "f32"
global.A = "(64,3):(3,1)"
shared.s = "(64,3):(4,1)"
step = [{ from = "A", to = "s", atom = "global_load_lds_dwordx3", threads = "(64,1)", values = "(1,3)" }])toml";
  EXPECT_EQ(Summary(three), "proved");
  EXPECT_THAT(Summary(Changed(three, "(4,1)", "(3,1)")), HasSubstr("not-contiguous"));
}

TEST(AsyncCopies, GiveEachLaneItsOwnPlace) {
  const std::string text = R"toml(type = "f16"
global.A = "(32,64):(64,1)"
global.B = "(32,64):(64,1)"
shared.s = "Sw<3,3,3> o (32,64):(64,1)"
step = [
  { from = "A", to = "s", atom = "global_load_async_to_lds_b128", threads = "(16,8):(8,1)", values = "(1,8)" },
  { from = "s", to = "B", atom = "global_store_async_from_lds_b128", tv = "((8,16),8):((128,1),16)", tiler = [16, 64] },
])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Printed(text), HasSubstr("s_wait_asynccnt for loads"));
  EXPECT_THAT(Printed(text), HasSubstr("s_wait_asynccnt for stores"));
  EXPECT_EQ(Summary(Changed(text, "((8,16),8):((128,1),16)", "((16,8),8):((1,128),16)")),
            "refuted missing-barrier");
  EXPECT_THAT(Summary(Changed(text, "Sw<3,3,3>", "Sw<3,2,3>")), HasSubstr("not-contiguous"));
  const std::string cluster = Changed(text, "global_load_async", "cluster_load_async");
  EXPECT_EQ(Summary(cluster), "proved");
  EXPECT_THAT(Printed(cluster), HasSubstr("the mask of a cluster load"));
}

TEST(TensorMover, PadsItsRowsAndClipsItsTile) {
  const std::string text = R"toml(type = "f16"
symbols.M = "1..32"
global.A = "(M,64):(256,1)"
shared.s = "(32,64):(72,1)"
[[step]]
from = "A"
to = "s"
instruction = "tensor_load_to_lds b16"
addresses = "0"
operands = { tile_dim0 = 64, tile_dim1 = 32, tensor_dim1 = "M", tensor_dim0_stride = 256, pad_interval_bytes = 128, pad_bytes = 16 })toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Printed(text), HasSubstr("s_wait_tensorcnt for loads"));
  for (const auto& [right, wrong, rule] :
       {std::tuple{"pad_bytes = 16", "pad_bytes = 8", "wrong-element"},
        {"stride = 256", "stride = 128", "wrong-element"},
        {"tensor_dim1 = \"M\"", "tensor_dim1 = \"M - 1\"", "wrong-element"},
        {"tensor_dim1 = \"M\", ", "", "out-of-bounds"},
        {"tile_dim1 = 32", "tile_dim1 = 16", "not-covered"},
        {"addresses = \"0\"", "addresses = '0'\nlaunched_threads = 64", "write-race"}}) {
    EXPECT_THAT(Summary(Changed(text, right, wrong)), HasSubstr(rule)) << wrong;
  }
}

TEST(TensorMover, StoresWithNoPadding) {
  const std::string text = R"toml(type = "f32"
shared.s = "(4,8,16):(128,16,1)"
global.B = "(3,8,10):(1000,20,1)"
[[step]]
from = "s"
to = "B"
instruction = "tensor_store_from_lds b32"
addresses = "0"
operands = { tile_dim0 = 16, tile_dim1 = 8, tile_dim2 = 4, tensor_dim0 = 10, tensor_dim2 = 3, tensor_dim0_stride = 20, tensor_dim1_stride = 1000 })toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Summary(Changed(text, "tensor_dim0 = 10", "tensor_dim0 = 11")),
              HasSubstr("out-of-bounds"));
  EXPECT_THAT(Summary(Changed(text, "(128,16,1)", "(160,20,1)")), HasSubstr("wrong-element"));
  const Ran padded = Atomcheck(
      {"verify", Scratch("padded.toml", Changed(text, "{ tile", "{ pad_bytes = 16, tile"))});
  EXPECT_EQ(padded.status, 2);
  EXPECT_THAT(padded.out + padded.err, HasSubstr("pad_bytes must stay between 0 and 0"));
}

TEST(TensorMover, MustFitInLds) {
  const std::string text =
      "step = [{ instruction = 'tensor_store_from_lds b64', addresses = '0', operands = "
      "{ tile_dim0 = 40000, tile_dim1 = 1, tensor_dim0 = 4, tensor_dim0_stride = 4 } }]";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Summary(Changed(text, "tile_dim1 = 1", "tile_dim1 = 3")), HasSubstr("out-of-bounds"));
}

}  // namespace
}  // namespace atomcheck
