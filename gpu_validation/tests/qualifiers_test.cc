// A drawn mnemonic is accepted on a target exactly when ptxas accepts it. ATOMCHECK_CASES is how
// many are drawn for each target.
#include <algorithm>
#include <iostream>

#include "gpu_validation/tests/ptxas.h"
#include "src/base/random.h"
#include "src/catalogue/catalogue.h"

namespace atomcheck {
namespace {

using Phrases = std::vector<std::string>;

Phrases PhrasesOf(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ' ');
  return {parts.begin(), parts.end()};
}

// These come from the manual and not from specs/, with some that only other instructions have.
const Phrases& QualifierPhrases() {
  static const Phrases kPhrases = PhrasesOf(
      "weak volatile relaxed acquire release acq_rel cta cluster gpu sys mmio nc sync aligned "
      "relaxed.cta relaxed.cluster relaxed.gpu relaxed.sys acquire.cta acquire.cluster acquire.sys "
      "release.cluster release.gpu release.sys mmio.relaxed.sys mmio.relaxed.gpu ca cg cs lu cv wb "
      "wt "
      "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
      "L2::evict_normal L2::evict_unchanged L2::evict_first L2::evict_last L2::cache_hint "
      "L2::64B L2::128B L2::256B");
  return kPhrases;
}

const Phrases& Types() {
  static const Phrases kTypes =
      PhrasesOf("b8 u8 s8 b16 u16 s16 f16 bf16 b32 u32 s32 f32 f16x2 b64 u64 s64 f64 b128");
  return kTypes;
}

// An instruction but for its qualifiers. In `operands`, @ is the data of the drawn type.
struct Form {
  std::string opcode;
  Phrases stems;     // One is drawn.
  std::string type;  // The usual one. With "any", a vector is drawn too.
  std::string operands;
  std::string size;  // What a document adds to the mnemonic.
};

const std::vector<Form>& Forms() {
  static const std::vector<Form> kForms = [] {
    const Phrases spaces = PhrasesOf("global global global shared shared::cta");
    const Form load{"ld", spaces, "any", "@, [%a]"}, store{"st", spaces, "any", "[%a], @"};
    const auto matrices = [](const std::string& shape) {
      return PhrasesOf(ReplaceAll("@ @.shared @.shared::cta @.shared::cluster @.global", "@",
                                  "sync.aligned." + shape));
    };
    const auto counted = [](const std::string& stem) {
      return PhrasesOf(
          ReplaceAll("@ shared::cluster.@", "@", stem + "mbarrier::complete_tx::bytes"));
    };
    const Phrases copies = PhrasesOf(
        "ca.shared.global cg.shared.global ca.shared::cta.global cg.shared::cluster.global");
    std::vector<Form> forms = {
        {"ldmatrix", matrices("m8n8.x1"), "b16", "{%r0}, [%a]"},
        {"ldmatrix", matrices("m16n16.x1.trans"), "b8", "{%r0, %r1}, [%a]"},
        {"ldmatrix", matrices("m8n16.x1.b8x16.b4x16_p64"), "", "{%r0}, [%a]"},
        {"stmatrix", matrices("m8n8.x2.trans"), "b16", "[%a], {%r0, %r1}"},
        {"stmatrix", matrices("m16n8.x1.trans"), "b8", "[%a], {%r0}"},
        {"ld", {"shared::cluster", ""}, "any", "@, [%a]"},
        {"st", {"shared::cluster", ""}, "any", "[%a], @"},
        {"ldu", {"global", ""}, "any", "@, [%a]"},
        {"st.async", counted(""), "any", "[%a], @, [%a]"},
        {"red.async", counted("relaxed.cluster.add."), "u32", "[%a], @, [%a]"},
        {"red.async", counted("relaxed.cluster.xor."), "b32", "[%a], @, [%a]"},
        {"st.bulk", {"shared::cta", "global", ""}, "", "[%a], 64, 0"},
        {"movmatrix", {"sync.aligned.m8n8.trans"}, "b16", "%r0, %r1"},
        {"shfl", PhrasesOf("sync.up sync.down sync.bfly sync.idx"), "b32", "%r0, %r1, 1, 31, -1"},
        {"cp.async", copies, "", "[%a], [%a], 16", " 16"},
        {"cp.async", copies, "", "[%a], [%a], 8, %r", " 8 src_size"},
        {"tcgen05.ld", PhrasesOf("sync.aligned.32x32b.x1 sync.aligned.16x64b.x1.pack::16b"), "b32",
         "{%r0}, [%r]"},
        {"tcgen05.ld.red",
         PhrasesOf(ReplaceAll("@.min @.max @.max.abs @.min.NaN @.max.abs.NaN", "@",
                              "sync.aligned.32x32b.x2")),
         "f32", "{%r0, %r1}, %r2, [%r]"},
        {"tcgen05.st", {"sync.aligned.32x32b.x1"}, "b32", "[%r], {%r0}"},
        {"tcgen05.cp", PhrasesOf("cta_group::1.128x256b cta_group::1.32x128b.warpx4"), "",
         "[%r], %a"},
    };
    // Loads and stores have the most to combine.
    forms.insert(forms.end(), 10, load);
    forms.insert(forms.end(), 6, store);
    return forms;
  }();
  return kForms;
}

std::string DataOf(const std::string& type, int64_t elements) {
  const int64_t bits =
      std::stoll(type.substr(type.find_first_of("0123456789"))) * (type.ends_with("x2") ? 2 : 1);
  Phrases registers;
  for (int64_t i = 0; i < elements; ++i)
    registers.push_back(Cat(bits <= 16 ? "%h" : bits == 32 ? "%r" : bits == 64 ? "%d" : "%q", i));
  return elements == 1 ? registers[0] : Cat('{', Join(registers, ", "), '}');
}

struct Drawn {
  std::string mnemonic;
  std::string statement;
};

Drawn Draw(Random& random) {
  const Form& form = random.Among(Forms());
  const bool is_any = form.type == "any";
  const std::string type = is_any || random.OneIn(6) ? random.Among(Types()) : form.type;
  const int64_t elements = is_any ? random.Pick({1, 1, 2, 4, 8}) : 1;
  Phrases phrases = {random.Among(form.stems)};
  for (int64_t count = is_any ? random.Pick({0, 1, 1, 2, 2, 2, 3, 4}) : random.Pick({0, 1, 1, 2});
       count > 0; --count)
    phrases.insert(phrases.begin() + random.Between(0, std::ssize(phrases)),
                   random.Among(QualifierPhrases()));
  if (elements > 1) phrases.push_back(Cat('v', elements));
  if (!type.empty()) phrases.push_back(type);
  std::erase(phrases, "");  // A generic address has no word.
  phrases.insert(phrases.begin(), form.opcode);
  const std::string mnemonic = Join(phrases, ".");
  const std::string operands = form.operands.contains('@')
                                   ? ReplaceAll(form.operands, "@", DataOf(type, elements))
                                   : form.operands;
  return {mnemonic + form.size,
          Cat(mnemonic, ' ', operands, mnemonic.contains("cache_hint") ? ", %a;" : ";")};
}

bool IsAccepted(const std::string& mnemonic, const Architecture* target) {
  return std::ranges::any_of(FindInstructions(mnemonic), [&](const InstructionPtr& meaning) {
    return std::ranges::contains(meaning->architectures, target);
  });
}

TEST(Qualifiers, AreAcceptedExactlyWhenPtxasAcceptsThem) {
  constexpr int64_t kBatch = 1500, kMostShown = 40;
  const int64_t cases = Setting("ATOMCHECK_CASES", 400);
  Random random(Setting("ATOMCHECK_SEED", 1));
  int64_t total = 0, accepted = 0, wrong = 0;
  for (const Architecture* target : NvidiasTargets()) {
    for (int64_t done = 0; done < cases; done += kBatch) {
      Phrases mnemonics, statements;
      while (std::ssize(statements) < std::min(kBatch, cases - done)) {
        Drawn drawn = Draw(random);
        mnemonics.push_back(std::move(drawn.mnemonic));
        statements.push_back(std::move(drawn.statement));
      }
      const Phrases errors = PtxasErrors(statements, *target);
      Phrases legal;
      for (size_t i = 0; i < errors.size(); ++i, ++total) {
        if (errors[i].empty()) legal.push_back(statements[i]);
        if (IsAccepted(mnemonics[i], target) == errors[i].empty()) continue;
        ADD_FAILURE() << statements[i] << " on " << target->name << ':'
                      << (errors[i].empty() ? " ptxas takes it" : errors[i]);
        ASSERT_LT(++wrong, kMostShown);
      }
      accepted += std::ssize(legal);
      EXPECT_THAT(PtxasOutput(legal, *target, "sm_"),
                  testing::Not(testing::ContainsRegex("error|fatal")));
    }
  }
  std::cout << total << " mnemonics, of which ptxas accepts " << accepted << '\n';
  EXPECT_GT(accepted, total / 10);
  EXPECT_LT(accepted, total / 2);
}

}  // namespace
}  // namespace atomcheck
