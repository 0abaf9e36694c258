#include <algorithm>

#include "src/base/random.h"
#include "src/generate/atom_document.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/semantics/instructions.h"
#include "src/verify/decide.h"
#include "tests/support/binary_leaves.h"
#include "tests/support/commands.h"
#include "tests/support/cutlass_atoms.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

std::vector<CutlassAtom> MatrixAtoms() {
  std::vector<CutlassAtom> atoms = CutlassAtoms();
  std::erase_if(atoms, [](const CutlassAtom& a) {
    return a.family != "sm75_ldmatrix" && a.family != "sm90_stmatrix";
  });
  EXPECT_EQ(atoms.size(), 12);
  return atoms;
}

std::string Text(const std::string& instruction, const Layout& src, const Layout& dst) {
  return Cat("[atom.A]\nsrc = \"", src, "\"\ndst = \"", dst, "\"\n",
             instruction.empty() ? "" : Cat("instruction = \"", instruction, "\"\n"));
}

TEST(Atoms, CutlassMatrixTraitsAreProvedUnderAnyNumbering) {
  Random random(1);
  for (const CutlassAtom& atom : MatrixAtoms()) {
    EXPECT_EQ(Summary(Text(atom.instruction, atom.traits.src, atom.traits.dst)), "proved")
        << atom.name;
    for (int trial = 0; trial < 4; ++trial) {
      std::vector<int64_t> weights;
      for (int64_t weight = 1; weight < atom.traits.src.cosize(); weight *= 2) {
        weights.insert(weights.begin() + random.Between(0, std::ssize(weights)),
                       weight * (trial + 1));
      }
      const auto renumbered = [&](const Layout& layout) {
        std::vector<Leaf> leaves = BinaryLeaves(layout);
        for (Leaf& leaf : leaves)
          leaf.stride = leaf.stride == 0 ? 0 : weights[BitLength(leaf.stride) - 1];
        return ByThread(leaves);
      };
      EXPECT_EQ(
          Summary(Text(atom.instruction, renumbered(atom.traits.src), renumbered(atom.traits.dst))),
          "proved")
          << atom.name;
    }
  }
}

TEST(Atoms, EveryExchangeOfStridesIsAWrongRoute) {
  int64_t count = 0;
  const int64_t stride = Setting("ATOMCHECK_STRIDE", 1);
  for (const CutlassAtom& atom : MatrixAtoms()) {
    for (const Side side : {Side::kSrc, Side::kDst}) {
      const std::vector<Leaf> leaves = BinaryLeaves(atom.traits.of(side));
      for (size_t i = 0; i < leaves.size(); ++i) {
        for (size_t j = 0; j < i; ++j) {
          if (leaves[i].stride == leaves[j].stride || count++ % stride != 0) continue;
          std::vector<Leaf> mutant = leaves;
          std::swap(mutant[i].stride, mutant[j].stride);
          const std::string text = side == Side::kSrc
                                       ? Text(atom.instruction, ByThread(mutant), atom.traits.dst)
                                       : Text(atom.instruction, atom.traits.src, ByThread(mutant));
          // Moving a stride of 0 to a lane that counts loses bits as well.
          const bool moves_zero = leaves[i].stride == 0 || leaves[j].stride == 0;
          EXPECT_EQ(Summary(text),
                    moves_zero ? "refuted not-bijective wrong-route" : "refuted wrong-route")
              << text;
        }
      }
    }
  }
  EXPECT_GT(count, 1000);
}

TEST(Atoms, MovmatrixTraitsAreRefutedWithTheTrueLayout) {
  const Ran ran = Atomcheck({"verify", "SM75_U32x1_MOVM_T"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out,
              HasSubstr("lane 0, register 0, bits 16-31 come from lane 4, register 0, bits 0-15"));
  EXPECT_THAT(ran.out, HasSubstr("the true dst is ((4,8),(16,2)):((256,16),(1,128))"));
}

TEST(Atoms, AWrongRouteIsLocatedAndMended) {
  const Report report =
      Verified(Changed(Example("custom_traits"), "dst = \"(32,(32,2)):(32,(1,1024))\"",
                       "dst = \"(32,(32,2)):(64,(1,32))\""),
               true);
  const Finding& finding = FindingFor(report, Rule::kWrongRoute);
  EXPECT_EQ(finding.location.line, 6);
  EXPECT_THAT(finding.message, HasSubstr("lane 0, register 1, bits 0-15 come from row 8, bytes "
                                         "0-1, but your dst says row 0, bytes 4-5"));
  ASSERT_FALSE(finding.fixes.empty());
  EXPECT_EQ(finding.fixes[0].document, Example("custom_traits"));
}

TEST(Atoms, EveryStoreUndoesItsLoadAndNoOther) {
  for (const CutlassAtom& store : MatrixAtoms()) {
    if (store.family != "sm90_stmatrix") continue;
    const std::string load = Changed(Changed(store.name, "SM90", "SM75"), "STSM", "LDSM");
    EXPECT_EQ(Summary(Cat("atom.A = { instruction = \"", store.instruction, "\", inverse_of = \"",
                          load, "\" }")),
              "proved");
    EXPECT_EQ(Summary(Cat("atom.A = { cute = \"", store.name, "\", inverse_of = \"", load, "\" }")),
              "proved");
  }
  EXPECT_EQ(
      Summary(
          R"toml(atom.A = { cute = "SM90_U32x4_STSM_N", inverse_of = "SM75_U16x8_LDSM_T" })toml"),
      "refuted wrong-route");
  EXPECT_EQ(
      Summary(
          R"toml(atom.A = { cute = "SM90_U32x4_STSM_N", inverse_of = "SM75_U32x2_LDSM_N" })toml"),
      "refuted atom-shape");
  EXPECT_THAT(Summary("atom.A.inverse_of = 'B'\natom.B.inverse_of = 'A'"), HasSubstr("circle"));
}

TEST(Atoms, AllOfCutlassIsWellFormed) {
  for (const CutlassAtom& atom : CutlassAtoms()) {
    const Report report = Verified(atom.Document(""));
    EXPECT_EQ(Summary(report), "proved") << atom.name;
    EXPECT_THAT(report.assumptions, testing::Contains(HasSubstr("names no instruction")));
  }
}

TEST(Atoms, TheTableOfCutesNamesSaysWhatCutlassDoes) {
  EXPECT_EQ(CutlassAtoms().size(), 202);
  for (const CutlassAtom& atom : CutlassAtoms()) {
    const Atom ours = FindCuteAtom(atom.name).value();
    EXPECT_TRUE(AreSame(ours.traits.value_or(Traits::OfRun(1)), atom.traits)) << atom.name;
    const bool is_untrue = atom.name.contains("MOVM") || atom.name.contains("_DU8x16");
    EXPECT_EQ(Summary(Cat("atom.A.cute = '", atom.name, '\'')),
              is_untrue ? "refuted wrong-route" : "proved")
        << atom.name;
  }
}

// A layout, and a type, that the atom fits.
std::pair<const char*, const char*> FittingTile(const std::string& name) {
  if (name.contains("TMEM"))
    return name.ends_with("_16b") ? std::pair("(128,512):(131072,2)", "f16")
                                  : std::pair("(128,256):(65536,1)", "f32");
  for (const auto& [part, layout] : {std::pair{"_128dp", "Sw<3,4,3> o (128,128):(128,1)"},
                                     {"_4dp", "((32,4),(16,2)):((0,16),(1,128))"},
                                     {"_4x32dp", "((32,4),16):((16,0),1)"},
                                     {"lw0213", "((64,2),(16,2)):((16,0),(1,1024))"},
                                     {"lw0123", "((32,2,2),16):((16,0,512),1)"}}) {
    if (name.contains(part)) return {layout, "u8"};
  }
  return {"(64,64):(64,1)", name.contains("SU4")                              ? "b4x16_p64"
                            : name.contains("SU6")                            ? "b6x16_p32"
                            : name.contains("Shuffle")                        ? "u32"
                            : name.contains("_U8x") || name.contains("uint8") ? "u8"
                                                                              : "f16"};
}

TEST(Atoms, EachOfCutlassWorksInAStep) {
  const std::vector<CutlassAtom> atoms = CutlassAtoms();
  for (size_t i = 0; i < atoms.size(); i += Setting("ATOMCHECK_STRIDE", 1)) {
    const auto [layout, type] = FittingTile(atoms[i].name);
    const std::string summary =
        Summary("allow = ['bank-conflict']\n" + AtomDocument(atoms[i].name, layout, type));
    EXPECT_EQ(summary,
              atoms[i].name.contains("MOVM") ? "refuted wrong-element wrong-route" : "proved")
        << atoms[i].name;
  }
}

TEST(Atoms, ShapeFaults) {
  const std::string good =
      "[atom.A]\ninstruction = 'ldmatrix.x1.m8n8.shared.b16'\nsrc = '((8,4),128):((128,0),1)'\ndst "
      "= '(32,32):(32,1)'\n";
  EXPECT_EQ(Summary(good), "proved");
  EXPECT_EQ(Summary(good + "threads = '16:1'"), "refuted atom-shape");
  EXPECT_EQ(Summary(good + "ref = '(32,32):(1,32)'"), "refuted atom-shape");
  EXPECT_EQ(Summary(good + "threads = '(4,8):(8,1)'"), "refuted not-bijective wrong-route");
  EXPECT_EQ(Summary(Changed(good, "(32,32):(32,1)", "1024:1")), "refuted atom-shape");
  EXPECT_EQ(Summary(Changed(good, "((8,4),128):((128,0),1)", "(32,128):(128,1)")),
            "refuted not-bijective");
  EXPECT_EQ(Summary("[atom.A]\nsrc = '(32,32):(0,1)'\ndst = '(32,32):(0,1)'"),
            "refuted not-bijective");
}

TEST(Atoms, InjectivityDoesNotGrowWithSize) {
  const Report report = Verified(
      "[atom.A]\nsrc = '(4096,(4096,4096)):(1,(4096,16777216))'\ndst = "
      "'(4096,16777216):(16777216,1)'");
  EXPECT_EQ(Summary(report), "proved");
  for (const Check& check : report.checks) EXPECT_EQ(check.method, Method::kZ3);
  EXPECT_EQ(Summary("[atom.A]\nsrc = '(4096,16777216):(1,4096)'\ndst = '(4096,16777216):(1,8192)'"),
            "refuted not-bijective");
}

constexpr std::string_view kOwnInstruction = R"toml(
[instruction.swap]
lanes = 32
from = { space = "registers", bits = 32 }
to = { space = "registers", bits = 32 }
element_bits = 16
comes_from = { lane = "lane / 2 * 2 + element", element = "lane % 2" }
[atom.A]
instruction = "swap"
src = "(32,32):(32,1)"
dst = "((2,16),(16,2)):((16,64),(1,32))"
)toml";

TEST(Instructions, ADocumentMayBringItsOwn) {
  const std::string text(kOwnInstruction);
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Verified(Changed(text, "lanes = 32", "lanes = 32\nevidence = 'hardware'")).evidence,
            Evidence::kUser);
  EXPECT_EQ(Summary(Changed(text, "\"lane % 2\"", "\"1 - lane % 2\"")), "refuted wrong-route");
  EXPECT_THAT(Summary(Changed(text, "\"lane % 2\"", "\"lane % 3\"")), HasSubstr("atom-shape"));
}

TEST(Instructions, MnemonicsComeInAnySpelling) {
  const auto name = [](std::string_view mnemonic) {
    return FindInstructions(mnemonic).at(0)->name;
  };
  EXPECT_EQ(name("LDMATRIX.x4.trans.shared::cta.m8n8.b16"),
            "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16");
  EXPECT_EQ(name("ld.global.nc.L1::no_allocate.v2.f64"), "ld.global.v4.b32");
  EXPECT_EQ(name("cp.async.ca.shared.global.L2::128B, 8"), "cp.async.ca.shared.global 8");
  EXPECT_TRUE(FindInstructions("cp.async.ca.global.shared").empty());
}

constexpr std::string_view kShuffle = R"toml([atom.A]
in_place = true
src = "(32,64):(64,1)"
dst = "((2,16),(32,2)):((32,128),(1,64))"
sequence = [
  { instruction = "shfl.sync.bfly.b32", operands = { b = 1 }, from = ["from0"], to = ["x"] },
  { instruction = "shfl.sync.bfly.b32", operands = { b = 1 }, from = ["from1"], to = ["y"] },
  { bytes = [0, 1, 2, 3], from = ["x"], to = ["to1"], when = "lane % 2 == 0" },
  { bytes = [0, 1, 2, 3], from = ["y"], to = ["to0"], when = "lane % 2 == 1" },
]
)toml";

TEST(Wrappers, TheShuffleIsTrueOnlyInPlace) {
  const std::string text(kShuffle);
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Verified(text).assumptions, testing::Contains(HasSubstr("in place")));
  EXPECT_THAT(FindingFor(Verified(Changed(text, "in_place = true", "")), Rule::kWrongRoute).message,
              HasSubstr("never written"));
  EXPECT_EQ(Summary(Changed(text, "b = 1 }, from = [\"from1", "b = 3 }, from = [\"from1")),
            "refuted wrong-route");
  EXPECT_EQ(Summary(Changed(text, "from = [\"x\"]", "from = [\"never_set\"]")),
            "refuted wrong-route");
}

TEST(Wrappers, InPlaceAnEarlyWriteSpoilsALaterRead) {
  const std::string swap = R"toml([instruction.swap]
sequence = [{ bytes = [0, 1, 2, 3], from = ["from1"], to = ["to0"] }, { bytes = [4, 5, 6, 7], from = ["from1", "from0"], to = ["to1"] }]
[atom.A]
instruction = "swap"
src = "(1,(32,2)):(0,(1,32))"
dst = "(1,(32,2)):(0,(1,32))"
)toml";
  // Exchanged twice, the registers are as they were, unless the first exchange loses one.
  const std::string twice =
      Changed(Changed(swap, "[\"to0\"] }", "[\"a\"] }"), "[\"to1\"] }]",
              R"toml(["b"] }, { bytes = [4, 5, 6, 7, 0, 1, 2, 3], from = ["a", "b"] }])toml");
  EXPECT_EQ(Summary(twice), "proved");
  const auto source_of_second = [](const std::string& text) {
    const Route route = ReadDocument(text).instructions[0].value->route;
    Assignment at;
    at.Set(route.each.element, 4);
    return at(route.from.element);
  };
  EXPECT_EQ(source_of_second(swap), 0);
  EXPECT_EQ(source_of_second(Changed(swap, "sequence =", "in_place = true\nsequence =")), 4);
}

TEST(Wrappers, ASourceUsedInPlaceIsGone) {
  const std::string text = R"toml(type = "u32"
registers.a = { tv = "(32,2):(2,1)", tiler = [64] }
registers.b = { tv = "((2,16),2):((1,4),2)", tiler = [64] }
global.g = "64:1"
step = [{ from = "a", to = "b", atom = "SM50_Shuffle_U32_2x2Trans_XOR1" }, { from = "b", to = "g", atom = "DefaultCopy" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(
      FindingFor(Verified(Changed(text, "from = \"b\"", "from = \"a\"")), Rule::kWrongElement)
          .message,
      HasSubstr("overwritten in place"));
}

TEST(Wrappers, BadSequencesAreExplained) {
  for (const auto& [sequence, words] :
       {std::pair{"[]", "between 1 and"},
        {"[{ bytes = [0, 1, 2] }]", "whole registers"},
        {"[{ bytes = [0, 1, 2, 9] }]", "only 4 bytes"},
        {"[{ bytes = [0, 1, 2, 3] }, { instruction = 'ld.shared.b32' }]", "only the first stage"},
        {"[{ instruction = 'ld.shared.b32', to = ['a', 'b'] }]", "not 2 registers"},
        {"[{ instruction = 'ds_read_b32' }, { instruction = 'movmatrix.m8n8.trans.b16' }]",
         "no architecture"}}) {
    EXPECT_THAT(Summary(Cat("instruction.w.sequence = ", sequence)), HasSubstr(words));
  }
}

}  // namespace
}  // namespace atomcheck
