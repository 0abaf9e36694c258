#include <nlohmann/json.hpp>
#include <set>

#include "sim/bits.h"
#include "src/catalogue/mma.h"
#include "src/catalogue/mma_forms.h"
#include "src/catalogue/tables.h"
#include "src/import/pasted/ck_transpose.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

// Each lane reads its own run, and each element holds its source lane and its place in the run.
void ExpectRoute(const char* mnemonic, int64_t lanes, int64_t bits, int64_t count,
                 const std::function<int64_t(int64_t, int64_t)>& source_lane) {
  const std::string path = Scratch(
      "tr.toml", Cat("step = [{ instruction = '", mnemonic, "', addresses = '16 * lane' }]"));
  // Three bits at a time, since an element may have as few as four.
  for (int shift = 0; shift < 12; shift += 3) {
    std::string shared(16 * lanes, '\0');
    for (int64_t i = 0; i < lanes * count; ++i)
      WriteBits(shared.data(), i / count * 128 + i % count * bits, 3, i >> shift);
    const std::string registers =
        Atomcheck({"sim", path, "--load", "shared=" + Scratch("lds.raw", shared), "--save",
                   "registers=-"})
            .out;
    ASSERT_EQ(std::ssize(registers) * 8, lanes * count * bits) << mnemonic;
    for (int64_t i = 0; i < lanes * count; ++i) {
      const int64_t lane = i / count;
      ASSERT_EQ(ReadBits(registers.data(), i * bits, bits),
                (source_lane(lane, i % count) * count + lane % count) >> shift & 7)
          << mnemonic << " lane " << lane;
    }
  }
}

TEST(TransposingReads, ExchangeWithinSixteenLanes) {
  ExpectRoute("ds_read_b64_tr_b16", 64, 16, 4,
              [](int64_t l, int64_t j) { return (l & 48) | j << 2 | (l >> 2 & 3); });
  ExpectRoute("ds_read_b64_tr_b8", 64, 8, 8,
              [](int64_t l, int64_t j) { return (l & 48) | j << 1 | (l >> 3 & 1); });
  ExpectRoute("ds_read_b64_tr_b4", 64, 4, 16, [](int64_t l, int64_t j) { return (l & 48) | j; });
  ExpectRoute("ds_read_b96_tr_b6", 64, 6, 16, [](int64_t l, int64_t j) { return (l & 48) | j; });
  ExpectRoute("ds_load_tr16_b128", 32, 16, 8, [](int64_t l, int64_t j) { return (l & 24) | j; });
  ExpectRoute("ds_load_tr8_b64", 32, 8, 8, [](int64_t l, int64_t j) {
    return (l & 16) | (l & 8) >> 1 | (j & 3) | (j & 4) << 1;
  });
  ExpectRoute("ds_load_tr4_b64", 32, 4, 16,
              [](int64_t l, int64_t j) { return (l & 16) >> 1 | (j & 7) | (j & 8) << 1; });
  ExpectRoute("ds_load_tr6_b96", 32, 6, 16,
              [](int64_t l, int64_t j) { return (l & 16) >> 2 | (j & 3) | (j & 12) << 1; });
}

TEST(TransposingReads, TransposeWhereAPlainReadDoesNot) {
  const std::string text = Example("lds_transpose");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Verified(text).evidence, Evidence::kAssembled);
  EXPECT_EQ(Summary(Changed(text, "_tr_b16", "")), "refuted misaligned not-contiguous");
  EXPECT_EQ(Summary(Changed(text, "gfx950", "gfx942")), "refuted unsupported-arch");
  EXPECT_THAT(Summary("step = [{ instruction = 'ds_read_b64_tr_b16', addresses = '8 * lane', "
                      "active = 'lane < 32' }]"),
              HasSubstr("atom-shape"));
}

TEST(TransposingReads, TakeSixBitRowsWithTheirPadding) {
  const std::string text = R"toml(type = "b6x16_p32"
shared.s = "(64,16):(16,1)"
registers.r = "((16,4),16):((64,16),1)"
step = [{ from = "s", to = "r", atom = "ds_read_b96_tr_b6" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "b6x16_p32", "e2m3")), "refuted misaligned");
}

TEST(Mfma, OperandsComeFromTransposingReads) {
  for (const auto& [name, m] : {std::pair{"v_mfma_f32_16x16x32_f16", 16}, {"32x32x16", 32}}) {
    const std::string addresses =
        Cat("2 * (", m, " * (8 * (lane / ", m, ") + 4 * call + lane % 16 / 4) + 16 * (lane % ", m,
            " / 16) + 4 * (lane % 4))");
    const std::string text = Cat("type = 'f16'\nshared.s = '(", m, ',', 512 / m, "):(1,", m,
                                 ")'\nregisters.a = { mma = '", name, "', operand = 'A' }\n",
                                 "step = [{ from = 's', to = 'a', instruction = "
                                 "'ds_read_b64_tr_b16', calls = 2, addresses = '",
                                 addresses, "' }]");
    EXPECT_EQ(Summary(text), "proved") << name;
    EXPECT_THAT(Summary(Changed(text, "4 * call + lane % 16 / 4", "call + lane % 16 / 4 * 2")),
                HasSubstr("wrong-element"));
  }
  // Lane 37, item 6 of a 32x32 result is row 2 + 4 + 8, column 5.
  EXPECT_EQ(
      FindMmaFragment("mfma_f32_32x32x16_bf16", MmaOperand::kC, FindType("f32")).tv(37 + 64 * 6),
      14 + 32 * 5);
  EXPECT_EQ(FindMmaFragment("m16n16k32", MmaOperand::kC, FindType("f32")).tv(37 + 64 * 3),
            11 + 16 * 5);
  for (const MmaForm& form : AllMmaForms()) {
    const std::string& name = form.instruction;
    if (!name.starts_with("v_mfma")) continue;
    EXPECT_EQ(Summary(Cat("type = 'u8'\nregisters.b = { mma = '", name,
                          "', operand = 'B', warps = [2, 2] }")),
              "proved")
        << name;
  }
}

nlohmann::json StepOf(const std::string& architecture, const std::string& mnemonic,
                      const std::string& addresses, const std::string& active = "1") {
  const std::string text = Cat("arch = '", architecture, "'\nstep = [{ instruction = '", mnemonic,
                               "', addresses = '", addresses, "', active = '", active, "' }]");
  return nlohmann::json::parse(
      Atomcheck({"verify", "--format", "json", Scratch("lds.toml", text)}).out)["steps"][0];
}

TEST(Lds, LanesConflictOnlyWithinAPhase) {
  // The lanes that share lane 0's phase are those that make one phase with it.
  const auto phase_of_first = [](const char* architecture, const char* mnemonic) {
    std::set<int> lanes = {0};
    for (int lane = 1; lane < 64; ++lane) {
      if (StepOf(architecture, mnemonic, "16 * lane",
                 Cat("lane == 0 || lane == ", lane))["ideal_wavefronts"] == 1)
        lanes.insert(lane);
    }
    return lanes;
  };
  EXPECT_EQ(phase_of_first("gfx942", "ds_read_b128"), (std::set{0, 1, 2, 3, 20, 21, 22, 23}));
  EXPECT_EQ(phase_of_first("gfx950", "ds_read_b128"),
            (std::set{0, 1, 2, 3, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27}));
  EXPECT_EQ(StepOf("gfx942", "ds_read_b32", "4 * lane")["wavefronts"], 2);
  EXPECT_EQ(StepOf("gfx950", "ds_read_b32", "4 * lane")["wavefronts"], 1);
  EXPECT_EQ(StepOf("gfx950", "ds_read_b32", "8 * lane")["wavefronts"], 2);
  EXPECT_EQ(StepOf("gfx950", "ds_read_b64", "8 * lane")["wavefronts"], 2);
  EXPECT_EQ(StepOf("gfx942", "ds_write_b128", "16 * lane")["wavefronts"], 8);
  // This one sees 32 banks, though gfx950 has 64.
  EXPECT_EQ(StepOf("gfx950", "ds_write_b64", "16 * lane")["wavefronts"], 8);
}

TEST(Lds, UnknownPhasesGiveNoCount) {
  for (const auto& [architecture, mnemonic] : {std::pair{"gfx950", "ds_read_b64_tr_b16"},
                                               {"gfx942", "ds_write_b64"},
                                               {"gfx950", "ds_write_b128"},
                                               {"gfx1250", "ds_load_b32"}}) {
    EXPECT_TRUE(StepOf(architecture, mnemonic, "256 * lane").at("wavefronts").is_null())
        << mnemonic;
  }
  EXPECT_THAT(Atomcheck({"verify", "examples/lds_transpose.toml"}).out,
              HasSubstr("phases are not known"));
}

TEST(Lds, NothingFaults) {
  const std::string beyond =
      "arch = 'gfx942'\nstep = [{ instruction = 'ds_read_b32', addresses = '65532 + 4 * lane' }]";
  EXPECT_EQ(Summary(beyond), "refuted out-of-bounds");
  EXPECT_THAT(Atomcheck({"sim", Scratch("beyond.toml", beyond), "--thread", "1"}).out,
              testing::ContainsRegex("T1 +fill"));
  EXPECT_EQ(Summary(Changed(Changed(beyond, "gfx942", "gfx1250"), "65532", "300000")), "proved");
  const std::string misaligned = Changed(beyond, "65532", "2");
  EXPECT_EQ(Summary(misaligned), "refuted misaligned");
  EXPECT_THAT(Atomcheck({"sim", Scratch("odd.toml", misaligned)}).out, HasSubstr("undefined"));
}

TEST(Waves, HaveTheirArchitecturesLanes) {
  const std::string text =
      "step = [{ instruction = 'ds_store_b32', launched_threads = 64, addresses = '4 * lane' }]";
  EXPECT_EQ(Summary("arch = 'gfx950'\n" + text), "proved");
  EXPECT_EQ(Summary("arch = 'gfx1250'\n" + text), "refuted write-race");
  EXPECT_EQ(Summary("arch = 'gfx950'\ntype = 'f16'\nglobal.g = '(64,8):(8,1)'\nshared.s = "
                    "'(64,8):(8,1)'\nstep = [{ from = 'g', to = 's', atom = "
                    "'UniversalCopy<uint128_t>', threads = '(64,1)', values = '(1,8)' }]"),
            "proved");
}

std::string CkDocument(const CkTranspose& problem) {
  try {
    return ImportCkTranspose(problem).document;
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(CkTranspose, IsProvedForEverySize) {
  for (const CkTranspose& problem : {CkTranspose{"f16", {16, 16}, {1, 1}},
                                     {"bf16", {64, 64}, {2, 2}},
                                     {"f16", {256, 128}, {4, 2}},
                                     {"fp8", {32, 16}, {1, 1}},
                                     {"u8", {64, 128}, {2, 4}},
                                     {"f16", {32, 64}, {2, 1}, true, false},
                                     {"f16", {64, 32}, {1, 2}, false, true},
                                     {"e5m2", {64, 64}, {2, 2}, true, true}}) {
    EXPECT_EQ(Verified(CkDocument(problem)).verdict, Verdict::kProved) << CkDocument(problem);
  }
  const std::string padded = CkDocument({"f16", {64, 64}, {2, 2}, true, true});
  EXPECT_THAT(padded, HasSubstr("global_load_ushort"));
  EXPECT_EQ(Verified(Changed(padded, "predicated = true", "")).verdict, Verdict::kRefuted);
  EXPECT_EQ(Verified(Changed(padded, "_tr_b16", "")).verdict, Verdict::kRefuted);
  EXPECT_EQ(Verified(Changed(padded, "[[step]]\nbarrier = true", "")).verdict, Verdict::kRefuted);
}

TEST(CkTranspose, RunsOnBatches) {
  const Ran imported = Atomcheck({"import", "--ck-transpose", "--type", "u8", "--tile", "32x32",
                                  "--waves", "1x2", "--pad-m", "--pad-n"});
  EXPECT_EQ(Atomcheck({"import", Scratch("ck.txt",
                                         "ck_tile::BatchedTransposeLdsProblem<uint8_t, "
                                         "ck_tile::sequence<32, 32>, sequence<1, 2>, true, true>")})
                .out,
            imported.out);
  constexpr size_t kBatch = 3, kHeight = 45, kWidth = 70, kOutput = 9472;
  std::string memory(kOutput + kBatch * kHeight * kWidth, '\0');
  for (size_t i = 0; i < kBatch * kHeight * kWidth; ++i) memory[i] = static_cast<char>(i % 251);
  const std::string after = Atomcheck({"sim", Scratch("ck.toml", imported.out), "--set", "batch=3",
                                       "--set", "height=45", "--set", "width=70", "--load",
                                       "global=" + Scratch("x.raw", memory), "--save", "global=-"})
                                .out;
  ASSERT_EQ(after.size(), memory.size());
  for (size_t i = 0; i < kBatch * kHeight * kWidth; ++i) {
    ASSERT_EQ(after[kOutput + (i / (kHeight * kWidth) * kWidth + i % kWidth) * kHeight +
                    i / kWidth % kHeight],
              memory[i])
        << i;
  }
}

TEST(CkTranspose, IsRefusedInCksTerms) {
  EXPECT_THAT(CkDocument({"f16", {64, 64}, {1, 3}}),
              HasSubstr("kLeadSizePerBlock % kLeadNumWarps"));
  EXPECT_THAT(CkDocument({"f16", {64, 64}, {3, 1}}),
              HasSubstr("kSecondSizePerBlock % kSecondNumWarps"));
  EXPECT_THAT(CkDocument({"f16", {64, 48}, {1, 2}}),
              HasSubstr("kLeadSizePerWarp % kQuadrantLeadDim"));
  EXPECT_THAT(CkDocument({"u8", {24, 64}, {2, 1}}),
              HasSubstr("kSecondSizePerWarp % kQuadrantSecondDim"));
  EXPECT_THAT(CkDocument({"f32", {64, 64}, {1, 1}}), HasSubstr("1 or 2 bytes"));
  EXPECT_EQ(Atomcheck({"import", "--ck-transpose", "--type", "f16", "--tile", "64x40"}).status, 2);
}

TEST(CkTranspose, ATileThatPassesItsAssertionsLosesRows) {
  const Report report = Verified(CkDocument({"f16", {20, 32}, {1, 1}}));
  EXPECT_EQ(WitnessOf(FindingFor(report, Rule::kNotCovered), "i0"), 16);
  EXPECT_EQ(Verified(CkDocument({"f16", {80, 16}, {4, 1}})).verdict, Verdict::kRefuted);
  EXPECT_THAT(CkDocument({"f16", {4, 16}, {1, 1}}), HasSubstr("too weak"));
}

// Every wave's share up to 256 x 256, and one of its quadrants.
struct Shares {
  explicit Shares(int64_t quadrant_rows)
      : wave{Expr::Variable({"rows", {1, 256}}), Expr::Variable({"columns", {1, 256}}),
             quadrant_rows} {}

  // How many of the four groups of lanes take the quadrant in some read. A group's reads go
  // straight down.
  Expr Readers() const {
    Expr readers = 0;
    for (int group = 0; group < CkWave::kGroups; ++group)
      readers = readers + (Equal(wave.QuadrantColumn(group), column) &&
                           IsBelow(row - wave.QuadrantRow(group, 0), wave.reads()));
    return readers;
  }
  Expr IsLost() const {
    return wave.PassesAssertions() && row < wave.quadrants_down() &&
           column < wave.quadrants_across() && Equal(Readers(), 0);
  }

  // "columns x rows" of the share of least area for which `condition` can hold.
  std::string Smallest(const Expr& condition) const {
    const Expr area = Expr::Variable({"area", {1, Int{256} * 256}});
    const Answer answer = Solver().Solve(condition && Equal(area, wave.rows * wave.columns),
                                         {area, wave.columns}, 100 * Solver::kFullEffort);
    const auto* values = std::get_if<Assignment>(&answer);
    return values ? Cat((*values)(wave.columns), 'x', (*values)(wave.rows))
           : std::holds_alternative<NoSolution>(answer) ? "none"
                                                        : "unknown";
  }

  CkWave wave;
  Expr row = Expr::Index("row", 64), column = Expr::Index("column", 16);
};

TEST(CkTranspose, Z3FindsTheSmallestWeakTiles) {
  for (const auto& [quadrant_rows, no_read, some_reads, two_across] :
       {std::tuple{4, "16x4", "16x20", "32x12"}, {8, "16x8", "16x40", "32x24"}}) {
    const Shares shares(quadrant_rows);
    EXPECT_EQ(shares.Smallest(shares.IsLost()), no_read);
    EXPECT_EQ(shares.Smallest(shares.IsLost() && shares.wave.reads() > 0), some_reads);
    EXPECT_EQ(shares.Smallest(shares.IsLost() && shares.wave.reads() > 0 &&
                              Equal(shares.wave.columns, 32)),
              two_across);
  }
}

TEST(CkTranspose, Z3ProvesTheConditionSufficientAndNecessary) {
  for (const int64_t quadrant_rows : {4, 8}) {
    const Shares shares(quadrant_rows);
    const CkWave& wave = shares.wave;
    const Expr is_inside =
        shares.row < wave.quadrants_down() && shares.column < wave.quadrants_across();
    const Expr holds = wave.PassesAssertions() && wave.IsSufficient();
    EXPECT_EQ(shares.Smallest(holds), quadrant_rows == 4 ? "16x16" : "16x32");
    EXPECT_EQ(shares.Smallest(holds && !Equal(shares.Readers(), is_inside)), "none");
    // Otherwise the last quadrant is lost.
    const Expr is_last = Equal(shares.row + 1, wave.quadrants_down()) &&
                         Equal(shares.column + 1, wave.quadrants_across());
    EXPECT_EQ(shares.Smallest(wave.PassesAssertions() && !wave.IsSufficient() && is_last &&
                              !shares.IsLost()),
              "none");
  }
}

}  // namespace
}  // namespace atomcheck
