// Compiles the installed CUTLASS's copy traits, and holds each to its own code and to its bare
// instruction.
#include <algorithm>
#include <filesystem>
#include <map>

#include "src/import/header/header.h"
#include "src/review/review.h"
#include "tests/support/commands.h"
#include "tests/support/cutlass_atoms.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

// What templates are instantiated with. A template that is not listed fails the audit.
const std::map<std::string, std::vector<std::string>> kArguments = {
    {"UniversalCopy", {"uint8_t", "uint16_t", "uint32_t", "uint64_t", "uint128_t"}},
    {"AutoVectorizingCopyWithAssumedAlignment", {"128"}},
    {"SM80_CP_ASYNC_CACHEALWAYS", {"uint32_t", "uint64_t", "uint128_t"}},
    {"SM80_CP_ASYNC_CACHEALWAYS_ZFILL", {"uint32_t", "uint64_t", "uint128_t"}},
    {"SM80_CP_ASYNC_CACHEGLOBAL", {"uint128_t"}},
    {"SM80_CP_ASYNC_CACHEGLOBAL_ZFILL", {"uint128_t"}}};

// Every installed header of traits but TMA's, with the flags that reach all of its atoms.
std::vector<std::pair<std::string, ImportOptions>> TraitsHeaders() {
  std::vector<std::pair<std::string, ImportOptions>> headers;
  for (const auto& entry :
       std::filesystem::directory_iterator(ATOMCHECK_TOOLCHAIN "/include/cute/atom")) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("copy_traits") || name.contains("tma") || name.contains("im2col"))
      continue;
    ImportOptions options{.architecture = "sm_100a"};
    const Header plain = CompileHeader(entry.path(), "", options, false);
    if (!plain.operations.empty()) headers.emplace_back(entry.path(), options);
    for (const Declaration& declaration : plain.templates) {
      const std::string bare = BareOperationName(declaration.name);
      for (const std::string& argument : kArguments.at(bare))
        options.atoms.push_back(Cat(bare, '<', argument, '>'));
    }
    if (!options.atoms.empty()) headers.emplace_back(entry.path(), options);
  }
  return headers;
}

// The page must name the atom, or its family, and give its witness.
void ExpectListed(const std::string& page, const std::string& name, const Report& report) {
  const bool is_family = name.contains("_DU8x16_");
  EXPECT_THAT(page, HasSubstr(is_family ? name.substr(0, name.find("x16_") + 4) : name));
  EXPECT_THAT(page, HasSubstr(Split(report.findings.at(0).message, '\n')[0])) << name;
}

TEST(Audit, EveryTraitOfCutlassHasAVerdict) {
  const std::string page = Contents("docs/cutlass-audit.md");
  std::map<std::string, CutlassAtom> expected;
  for (const CutlassAtom& atom : CutlassAtoms()) expected[atom.name] = atom;
  std::vector<std::string> untrue_of_code, untrue_of_instruction;
  for (const auto& [path, options] : TraitsHeaders()) {
    const Imported imported = ImportHeader(path, "", options);
    for (const TracedOperation& operation : CompileHeader(path, "", options, false).operations) {
      const std::string& name = operation.declaration.name;
      SCOPED_TRACE(name);
      ASSERT_TRUE(expected.contains(name));
      const CutlassAtom atom = expected.extract(name).mapped();
      EXPECT_TRUE(AreSame(operation.traits.value(), atom.traits));
      EXPECT_EQ(operation.trace.failure, "");

      const Report against_code = Verified(imported.atom_documents.at(Subject::OfAtom(name)));
      if (against_code.verdict != Verdict::kProved) {
        untrue_of_code.push_back(name);
        ExpectListed(page, name, against_code);
      }
      if (atom.is_assignment()) continue;
      const UsedInstruction& used = operation.trace.used.at(0);
      EXPECT_THAT(FindInstructions(atom.instruction + (name.contains("ZFILL") ? " src_size" : "")),
                  testing::Contains(used.instruction));
      const Report against_bare = Verified(atom.Document(atom.instruction));
      if (against_bare.verdict == Verdict::kProved) continue;
      EXPECT_EQ(against_bare.verdict, Verdict::kRefuted);
      untrue_of_instruction.push_back(name);
      if (against_code.verdict == Verdict::kProved) ExpectListed(page, name, against_bare);
    }
  }
  EXPECT_TRUE(expected.empty());
  std::vector<std::string> untrue = {"SM75_U32x1_MOVM_T", "SM50_Shuffle_U32_2x2Trans_XOR1",
                                     "SM50_Shuffle_U32_2x2Trans_XOR4"};
  for (const int x : {1, 2, 4})
    untrue.insert(untrue.end(), {Cat("SM100_SU4_DU8x16_x", x, "_LDSM_N"),
                                 Cat("SM100_SU6_DU8x16_x", x, "_LDSM_N")});
  EXPECT_THAT(untrue_of_code, testing::UnorderedElementsAreArray(untrue));
  untrue.insert(untrue.end(), {"SM100_U8x8_LDSM_T", "SM100_U8x16_LDSM_T"});
  EXPECT_THAT(untrue_of_instruction, testing::UnorderedElementsAreArray(untrue));
}

TEST(Audit, TheShufflesAreTrueInPlace) {
  Solver solver;
  EXPECT_EQ(Summary(ReviewInput(ATOMCHECK_TOOLCHAIN "/include/cute/atom/copy_traits_sm50.hpp", "",
                                {.architecture = "sm_100a", .in_place = true}, {}, solver)),
            "proved");
}

}  // namespace
}  // namespace atomcheck
