#include <nlohmann/json.hpp>

#include "src/base/random.h"
#include "src/copies/fit_offsets.h"
#include "src/layout/algebra.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

// `a` and `b` point to A and B, `s` to 4 KiB of shared memory, and `t` is the thread's number.
std::string Launching(const std::string& body, int threads = 32, int blocks = 1) {
  return Scratch("copies.toml", Cat(R"toml(type = "f32"
global.A = "(32,32):(32,1)"
global.B = "(32,32):(32,1)"
[kernel]
args = ["A", "B"]
)toml",
                                    "block = [", threads, "]\ngrid = [", blocks, R"(]
ptx = '''
.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 pa, .param .u64 pb) {
.shared .align 1024 .b8 tile[4096];
.reg .b64 a, b, g; .reg .b32 s, t, i, o, x<4>; .reg .pred p;
ld.param.u64 a, [pa]; ld.param.u64 b, [pb]; mov.u32 s, tile; mov.u32 t, %tid.x;
)",
                                    body, "\n}'''\n"));
}

// One warp takes a row at a time. `swizzle` may change the offset `o`, in elements.
std::string Transposing(const std::string& swizzle = "") {
  return Launching(ReplaceAll(R"(mov.u32 i, 0;
IN: mad.lo.u32 o, i, 32, t; mad.wide.u32 g, o, 4, a;
ld.global.f32 x0, [g];
SWIZZLE mad.lo.u32 o, o, 4, s;
st.shared.f32 [o], x0;
add.u32 i, i, 1; setp.lt.u32 p, i, 32; @p bra IN;
bar.sync 0; mov.u32 i, 0;
OUT: mad.lo.u32 o, t, 32, i; SWIZZLE mad.lo.u32 o, o, 4, s;
ld.shared.f32 x1, [o];
mad.lo.u32 o, i, 32, t; mad.wide.u32 g, o, 4, b;
st.global.f32 [g], x1;
add.u32 i, i, 1; setp.lt.u32 p, i, 32; @p bra OUT;)",
                              "SWIZZLE", swizzle));
}

Json ReportOf(const std::string& path) {
  return Json::parse(Atomcheck({"verify", "--format", "json", path}).out);
}

// The first whose mnemonic starts so.
Json CopyIn(const Json& report, std::string_view mnemonic) {
  for (const Json& copy : report["copies"]) {
    if (copy["instruction"].get<std::string>().starts_with(mnemonic)) return copy;
  }
  throw std::runtime_error(Cat("no ", mnemonic, " in ", report.dump()));
}

std::string Imported(const std::string& path, const Json& copy) {
  const Ran ran = Atomcheck({"import", path, "--copy", copy["line"].dump()});
  EXPECT_EQ(ran.err, "");
  return Scratch("copy.toml", ran.out);
}

TEST(KernelCopies, AreCountedWithTheirCosts) {
  const Json report = ReportOf(Transposing());
  EXPECT_EQ(report["verdict"], "proved");
  EXPECT_EQ(report["copies"].size(), 4U);
  const Json load = CopyIn(report, "ld.global"), column = CopyIn(report, "ld.shared");
  EXPECT_EQ(load["count"], 32);
  EXPECT_EQ(load["bytes"], 4096);
  EXPECT_EQ(load["sectors"], 4);
  EXPECT_EQ(load["total_sectors"], 128);
  EXPECT_EQ(load["wavefronts"], nullptr);
  EXPECT_EQ(column["wavefronts"], 32);
  EXPECT_EQ(column["total_wavefronts"], 1024);
  EXPECT_EQ(column["ideal_total_wavefronts"], 32);
  EXPECT_EQ(column["layouts"]["src"], "(32,1):(32,0)");
  ASSERT_EQ(report["findings"].size(), 1U);
  EXPECT_EQ(report["findings"][0]["rule"], "bank-conflict");
  EXPECT_EQ(report["findings"][0]["line"], column["line"]);
  EXPECT_EQ(Atomcheck({"verify", "--deny-warnings", Transposing()}).status, 1);
  EXPECT_THAT(Atomcheck({"verify", Transposing()}).out,
              testing::ContainsRegex(
                  "32 +32 wavefronts .ideal 1. +ld.shared.f32\n +.32,1.:.32,0. of 32 bits"));
}

TEST(KernelCopies, TheSwizzleFoundForOneMendsTheKernel) {
  const std::string copy = Imported(Transposing(), CopyIn(ReportOf(Transposing()), "ld.shared"));
  EXPECT_THAT(ReportOf(copy)["findings"].at(0)["fixes"].at(0)["summary"].get<std::string>(),
              HasSubstr("swizzle sX with Sw<5,0,5>"));
  EXPECT_EQ(Atomcheck({"show", copy}).status, 0);

  const Json mended = ReportOf(Transposing("bfe.u32 x2, o, 5, 5; xor.b32 o, o, x2;"));
  EXPECT_EQ(mended["findings"].size(), 0U);
  // One run of it walks the diagonal, as it would in rows of 33.
  EXPECT_EQ(CopyIn(mended, "ld.shared")["layouts"]["src"], "(32,1):(33,0)");
}

TEST(KernelCopies, TheWorstRunIsTheOneThatIsKept) {
  // The stride doubles with each turn, and only in the second block.
  const std::string path = Launching(R"(mov.u32 i, 4; mov.u32 x1, %ctaid.x; mov.u32 x2, 0;
TURN: mad.lo.u32 o, t, i, s;
st.shared.u32 [o], t;
bar.sync 0; shl.b32 i, i, x1; add.u32 x2, x2, 1; setp.lt.u32 p, x2, 4; @p bra TURN;)",
                                     64, 2);
  const Json store = CopyIn(ReportOf(path), "st.shared");
  EXPECT_THAT(Atomcheck({"verify", path}).out, HasSubstr("of warp 0 need different words"));
  EXPECT_EQ(store["count"], 16);
  EXPECT_EQ(store["total_wavefronts"], 2 * (4 + 1 + 2 + 4 + 8));
  EXPECT_EQ(store["layouts"]["dst"], "(64,1):(8,0)");
  EXPECT_EQ(ReportOf(Imported(path, store))["steps"].at(0)["wavefronts"], 8);
}

TEST(KernelCopies, AreImportedOverATileOfRowsAndColumns) {
  const auto tile_of = [](const std::string& offset) {
    const std::string path =
        Launching(offset + "\nmad.lo.u32 o, o, 4, s;\nst.shared.u32 [o], t;", 256);
    return Contents(Imported(path, CopyIn(ReportOf(path), "st.shared")));
  };
  EXPECT_THAT(tile_of("mov.u32 o, t;"), HasSubstr("layout = \"(8,32):(32,1)\""));
  EXPECT_THAT(tile_of("and.b32 o, t, 31; shr.u32 i, t, 5; mad.lo.u32 o, o, 8, i;"),
              HasSubstr("layout = \"(32,8):(8,1)\""));
}

// A document's counts come from its layouts, and a kernel's from the addresses that it gave.
TEST(KernelCopies, OfEveryKindCostAsMuchWhenImported) {
  const std::string path = "tests/data/ptx/medley.toml";
  const Json copies = ReportOf(path)["copies"];
  EXPECT_EQ(copies.size(), 15U);
  for (const Json& copy : copies) {
    const Json report = ReportOf(Imported(path, copy));
    EXPECT_EQ(report["verdict"], "proved") << copy;
    for (const char* cost : {"wavefronts", "sectors"})
      EXPECT_TRUE(copy[cost].is_null() || copy[cost] == report["steps"].at(0)[cost]) << copy;
  }
}

TEST(KernelCopies, LdmatrixHasALayoutOnEachSide) {
  const Json load = CopyIn(ReportOf(Launching(R"(and.b32 o, t, 7; mad.lo.u32 o, o, 128, s;
ldmatrix.sync.aligned.m8n8.x1.shared.b16 {x0}, [o];)")),
                           "ldmatrix");
  EXPECT_EQ(load["layouts"]["src"], "((8,4),8):((64,0),1)");
  EXPECT_EQ(load["layouts"]["dst"], "((4,8),2):((2,64),1)");
  EXPECT_EQ(load["wavefronts"], 8);
  EXPECT_EQ(load["bytes"], 128);
}

TEST(KernelCopies, OneWithNoLayoutIsImportedByItsAddresses) {
  const std::string path =
      Launching(R"(mul.lo.u32 o, t, t; mad.lo.u32 o, o, 4, s; setp.ne.u32 p, t, 3;
@p st.shared.u32 [o], t;)");
  const Json store = CopyIn(ReportOf(path), "st.shared");
  EXPECT_EQ(store["layouts"]["dst"], nullptr);
  EXPECT_EQ(store["wavefronts"], 8);  // 8 of the squares leave 4 when divided by 32.
  const std::string copy = Imported(path, store);
  EXPECT_THAT(Contents(copy), HasSubstr("addresses"));
  EXPECT_EQ(ReportOf(copy)["steps"].at(0)["wavefronts"], 8);
}

TEST(KernelCopies, MaskedLanesReadNoSectors) {
  const Json copy = CopyIn(ReportOf(Launching(R"(mad.lo.u32 o, t, 16, s; mad.wide.u32 g, t, 128, a;
setp.lt.u32 p, t, 5; selp.u32 x0, 16, 0, p;
cp.async.cg.shared.global [o], [g], 16, x0;
cp.async.wait_all;)")),
                           "cp.async");
  EXPECT_EQ(copy["sectors"], 5);
  EXPECT_EQ(copy["layouts"], (Json{{"src", nullptr}, {"dst", "(32,4):(4,1)"}}));
}

TEST(KernelCopies, TensorCopiesAndMmasHaveTheirMapsAndDescriptors) {
  const std::string path = "tests/data/kernels/matmul_tma_sm90.toml";
  const Json report = ReportOf(path);
  const Json load = CopyIn(report, "cp.async.bulk.tensor"), read = CopyIn(report, "wgmma");
  EXPECT_EQ(load["map"]["tensor"], "A");
  EXPECT_EQ(load["layouts"]["dst"], "Sw<3,3,3> o (64,128):(1,64)");
  EXPECT_EQ(read["operand"], "A");
  EXPECT_EQ(read["layouts"]["src"], "Sw<3,3,3> o (64,16):(64,1)");
  EXPECT_EQ(ReportOf(Imported(path, load))["steps"].at(0)["tx_bytes"],
            load["bytes"].get<int>() / load["count"].get<int>());
  EXPECT_EQ(ReportOf(Imported(path, read))["steps"].at(0)["descriptors"].at(0),
            read["descriptors"].at(0));
}

TEST(KernelCopies, ImportSaysWhereTheCopiesAre) {
  const Ran ran = Atomcheck({"import", Transposing(), "--copy", "1"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err,
              HasSubstr("no copy ran at line 1 of the PTX; the nearest are at 18 (ld.global.f32)"));
  EXPECT_THAT(Atomcheck({"import", Scratch("steps.toml", "type = \"f16\""), "--copy", "1"}).err,
              HasSubstr("with a [kernel]"));
}

TEST(KernelTrace, FollowsAnElementFromEitherEnd) {
  const auto hops = AllOf(HasSubstr("line 18, ld.global.f32: x0 of thread 8\n"),
                          HasSubstr("line 20, st.shared.f32: shared+"),
                          HasSubstr("line 24, ld.shared.f32: x1 of thread 3\n"),
                          HasSubstr("line 26, st.global.f32: B(8,3)\n"));
  EXPECT_THAT(Atomcheck({"sim", Transposing(), "--trace", "A(3,8)"}).out, hops);
  EXPECT_THAT(Atomcheck({"sim", Transposing(), "--trace", "B(8,3)"}).out,
              AllOf(HasSubstr("with a copy of A(3,8)"), hops));
  EXPECT_THAT(Atomcheck({"sim", Launching("ret;"), "--trace", "A(3,8)"}).out,
              HasSubstr("no copy moves A(3,8)"));
  for (const char* wrong : {"A(32,0)", "C(0,0)", "shared+4"})
    EXPECT_EQ(Atomcheck({"sim", Transposing(), "--trace", wrong}).status, 2) << wrong;
}

TEST(UndoSwizzle, PrefersASwizzleToOddStrides) {
  constexpr Swizzle kSwizzle{3, 3, 3};
  for (int64_t column = 0; column < 64; column += 8) {
    std::vector<int64_t> addresses(32);
    for (int64_t t = 0; t < 32; ++t) addresses[t] = 512 + kSwizzle(64 * t + column);
    const Unswizzled found = UndoSwizzle(addresses, 64).value();
    EXPECT_EQ(found.swizzle, kSwizzle);
    EXPECT_EQ(found.offset, column);
    EXPECT_EQ(ToString(FitLayout(found.steps).value()), "32:64");
  }
}

TEST(UndoSwizzle, FindsALayoutWhereverThereIsOneAndNeverAWrongOne) {
  constexpr int64_t kLine = 64;
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    const Swizzle swizzle{static_cast<int>(random.Between(0, 3)), 3, 3};
    const Layout layout =
        Layout::FromLeaves({{8, 64}, {2, 8 << random.Between(0, 1)}, {random.Between(1, 6), 512}});
    const int64_t base = kLine * random.Between(0, 100), offset = 32 * random.Between(0, 1);
    std::vector<int64_t> addresses(layout.size());
    for (int64_t t = 0; t < layout.size(); ++t) addresses[t] = base + swizzle(offset + layout(t));
    const std::optional<Unswizzled> found = UndoSwizzle(addresses, kLine);
    ASSERT_TRUE(found) << base << ' ' << ToString(swizzle) << ' ' << offset << ' '
                       << ToString(layout);
    const Layout fitted = FitLayout(found->steps).value();
    for (int64_t t = 0; t < layout.size(); ++t)
      ASSERT_EQ(found->base + found->swizzle(found->offset + fitted(t)), addresses[t]);
    addresses.back() += 4096;
    EXPECT_FALSE(UndoSwizzle(addresses, kLine));
  }
}

}  // namespace
}  // namespace atomcheck
