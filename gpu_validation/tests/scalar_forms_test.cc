// The decoder of scalar instructions against ptxas: on the forms that it knows, and on those that
// are one word away from them.
#include <algorithm>
#include <iostream>
#include <set>

#include "gpu_validation/tests/ptxas.h"
#include "src/base/random.h"
#include "src/scalar/forms.h"

namespace atomcheck {
namespace {

constexpr size_t kStatementsAtOnce = 400;

// On one line, with registers of its own.
std::string BlockOf(const WrittenScalar& form, const std::string& mnemonic) {
  std::string block = "{";
  const auto declare = [&](const std::vector<ScalarOperand>& operands, std::string_view prefix) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const PtxType type = operands[i].type;
      block += Cat(" .reg .", type == PtxType::kPred ? "pred" : Cat('b', BitsOf(type)), ' ', prefix,
                   i, ';');
    }
  };
  declare(form.instruction.inputs, "%i");
  declare(form.instruction.outputs, "%o");
  return Cat(block, ' ', mnemonic, form.statement.substr(form.mnemonic.size()), "; }");
}

std::vector<WrittenScalar> FormsFirstOn(ScalarTarget target) {
  std::vector<WrittenScalar> forms;
  for (const ScalarFamily& family : AllScalarFamilies()) {
    if (family.target == target) std::ranges::move(FormsOf(family), std::back_inserter(forms));
  }
  return forms;
}

std::vector<std::string> ErrorsOf(const std::vector<std::string>& blocks, const char* target) {
  std::vector<std::string> errors;
  for (size_t first = 0; first < blocks.size(); first += kStatementsAtOnce) {
    const auto some =
        std::span(blocks).subspan(first, std::min(kStatementsAtOnce, blocks.size() - first));
    std::ranges::move(PtxasErrors({some.begin(), some.end()}, FindArchitecture(target)),
                      std::back_inserter(errors));
  }
  return errors;
}

void ExpectTaken(ScalarTarget first_target, const char* target, bool is_taken) {
  std::vector<std::string> blocks;
  for (const WrittenScalar& form : FormsFirstOn(first_target))
    blocks.push_back(BlockOf(form, form.mnemonic));
  ASSERT_FALSE(blocks.empty());
  const std::vector<std::string> errors = ErrorsOf(blocks, target);
  for (size_t i = 0; i < blocks.size(); ++i)
    EXPECT_EQ(errors[i].empty(), is_taken) << target << blocks[i] << errors[i];
}

TEST(ScalarForms, PtxasTakesEachFromItsTargetOn) {
  ExpectTaken(ScalarTarget::kHopper, "sm_90", true);
  ExpectTaken(ScalarTarget::kBlackwell, "sm_90a", false);
  ExpectTaken(ScalarTarget::kBlackwell, "sm_100a", true);
}

using MnemonicWords = std::vector<std::string>;

MnemonicWords WordsOf(const std::string& mnemonic) {
  const std::vector<std::string_view> words = Split(mnemonic, '.');
  return {words.begin(), words.end()};
}

MnemonicWords QualifiersOf(const std::vector<std::vector<WrittenScalar>>& families) {
  std::set<std::string> qualifiers;
  for (const std::vector<WrittenScalar>& forms : families) {
    for (const WrittenScalar& form : forms) {
      const MnemonicWords words = WordsOf(form.mnemonic);
      std::copy_if(words.begin() + 1, words.end(), std::inserter(qualifiers, qualifiers.end()),
                   [](const std::string& word) { return !PtxTypeNamed(word); });
    }
  }
  // The first are types to ptxas, and it ignores testp's classes in any instruction.
  static constexpr std::string_view kUnusable[] = {
      "u2", "s2", "u4", "s4", "finite", "infinite", "number", "notanumber", "normal", "subnormal"};
  std::erase_if(qualifiers, [](const std::string& word) {
    return word.ends_with("x4") || std::ranges::contains(kUnusable, word);
  });
  return {qualifiers.begin(), qualifiers.end()};
}

// A qualifier is added, dropped or replaced, or a type is replaced by one that fits its registers.
std::string Neighbour(const std::string& mnemonic, const MnemonicWords& qualifiers,
                      Random& random) {
  MnemonicWords words = WordsOf(mnemonic);
  // To ptxas's parser, shf.l and shf.r are opcodes.
  const auto first = words.begin() + (words[0] == "shf" ? 2 : 1);
  const auto chosen = first + random.Between(0, words.end() - first - 1);
  // The qualifiers of arithmetic are few among all, and the likeliest to be taken.
  const std::string qualifier =
      random.OneIn(2) ? random.Among(qualifiers)
                      : random.Pick<std::string>({"ftz", "sat", "relu", "satfinite", "rn", "rz"});
  if (random.OneIn(3) && !std::ranges::contains(words, qualifier)) {
    words.insert(first, qualifier);
  } else if (const std::optional<PtxType> type = PtxTypeNamed(*chosen)) {
    do {
      *chosen = random.Among(Spellings(PtxType{}));
    } while (BitsOf(*PtxTypeNamed(*chosen)) != BitsOf(*type));
  } else if (random.OneIn(2) || std::ranges::contains(words, qualifier)) {
    words.erase(chosen);
  } else {
    *chosen = qualifier;
  }
  return Join(words, ".");
}

bool IsDecoded(const std::string& block) {
  try {
    const PtxModule module =
        ReadPtx(Cat(".version 9.0\n.target sm_100a\n.address_size 64\n.entry k() {", block, '}'));
    return DecodeScalar(module.functions[0].instructions[0]).has_value();
  } catch (const InputError&) {
    return false;
  }
}

void ExpectDecodedIfTaken(const std::set<std::string>& distinct) {
  const std::vector<std::string> blocks(distinct.begin(), distinct.end());
  const std::vector<std::string> errors = ErrorsOf(blocks, "sm_100a");
  for (size_t i = 0; i < blocks.size(); ++i)
    EXPECT_TRUE(!errors[i].empty() || IsDecoded(blocks[i])) << blocks[i];
  EXPECT_GT(std::ranges::count(errors, ""), 0);
  std::cout << "ptxas took " << std::ranges::count(errors, "") << " of " << blocks.size() << '\n';
}

// docs/kernel_arithmetic.md lists these.
bool IsLeftOut(const std::string& mnemonic) {
  const MnemonicWords words = WordsOf(mnemonic);
  const auto has = [&](const char* word) { return std::ranges::contains(words, word); };
  const std::string& opcode = words[0];
  if (opcode == "fma") return !has("rn") && !has("f32") && mnemonic.contains("bf16");
  if (opcode == "rcp") return has("ftz") && has("f64") && !has("approx");
  if (opcode == "testp") return words.size() == 2;
  if (opcode == "addc" || opcode == "subc" || opcode == "madc") return has("sat");
  return opcode.starts_with('v');
}

TEST(ScalarForms, TheDecoderKnowsTheirNeighboursThatPtxasTakes) {
  std::vector<std::vector<WrittenScalar>> families;
  for (const ScalarFamily& family : AllScalarFamilies()) families.push_back(FormsOf(family));
  const MnemonicWords qualifiers = QualifiersOf(families);
  Random random(Setting("ATOMCHECK_SEED", 1));
  std::set<std::string> blocks;
  for (int64_t left = Setting("ATOMCHECK_CASES", 4000); left > 0; --left) {
    const WrittenScalar& form = random.Among(random.Among(families));
    const std::string mnemonic = Neighbour(form.mnemonic, qualifiers, random);
    if (!IsLeftOut(mnemonic)) blocks.insert(BlockOf(form, mnemonic));
  }
  ExpectDecodedIfTaken(blocks);
}

TEST(ScalarForms, TheDecoderTakesTheLiteralsThatPtxasTakes) {
  std::set<std::string> blocks;
  std::set<std::string> signatures;
  for (const ScalarTarget target : {ScalarTarget::kHopper, ScalarTarget::kBlackwell}) {
    for (const WrittenScalar& form : FormsFirstOn(target)) {
      // In these, ptxas lets a literal of the wrong type pass, and nothing says what it means.
      if (form.statement.contains('{') || form.mnemonic == "fns.b32" ||
          form.mnemonic.contains("ue8m0x2.bf16x2"))
        continue;
      for (size_t i = 0; i < form.instruction.inputs.size(); ++i) {
        const std::string name = Cat("%i", i);
        const std::string signature =
            Cat(WordsOf(form.mnemonic)[0], name, form.instruction.inputs[i].type);
        if (!form.statement.contains(name) || !signatures.insert(signature).second) continue;
        for (const char* literal : {"1", "0f3F800000", "0d3FF0000000000000", "1.0"}) {
          WrittenScalar changed = form;
          changed.statement = ReplaceAll(form.statement, name, literal);
          blocks.insert(BlockOf(changed, form.mnemonic));
        }
      }
    }
  }
  ExpectDecodedIfTaken(blocks);
}

}  // namespace
}  // namespace atomcheck
