#include "src/scalar/forms.h"

#include <algorithm>

#include "src/base/text.h"
#include "src/scalar/syntax.h"

namespace atomcheck {
namespace {

using scalar::OperandShape;

// What a statement is free to choose.
struct OperandChoice {
  bool negates_predicates = false;
  uint64_t literal = 0;
};

WrittenScalar Written(const std::string& mnemonic, const std::vector<OperandShape>& shapes,
                      OperandChoice choice) {
  using enum PtxOperand::Kind;
  PtxInstruction instruction{.mnemonic = mnemonic};
  std::vector<std::string> texts;
  int inputs = 0, outputs = 0;
  for (const OperandShape& shape : shapes) {
    if (shape.kind == kCarry) continue;
    std::vector<std::string> names;
    std::vector<PtxOperand> parts;
    for (size_t i = 0; i < shape.parts; ++i) {
      const bool is_negated =
          choice.negates_predicates && !shape.is_output && shape.type == PtxType::kPred;
      names.push_back(shape.is_output ? Cat("%o", outputs++)
                                      : Cat(is_negated ? "!" : "", "%i", inputs++));
      parts.push_back({.kind = kRegister, .is_negated = is_negated});
    }
    if (shape.kind == kInteger) {
      names = {Cat(choice.literal)};
      parts = {{.kind = kInteger, .bits = choice.literal}};
    }
    texts.push_back(shape.kind == kVector ? Cat('{', Join(names, ", "), '}') : Join(names, "|"));
    instruction.operands.push_back(
        shape.parts == 1 ? parts[0] : PtxOperand{.kind = shape.kind, .parts = parts});
  }
  return {mnemonic, Cat(mnemonic, ' ', Join(texts, ", ")), DecodeScalar(instruction).value()};
}

}  // namespace

std::vector<ScalarFamily> AllScalarFamilies() {
  std::vector<ScalarFamily> families;
  for (const scalar::ScalarDefinition* definition : scalar::AllDefinitions()) {
    const ScalarFamily family{std::string(definition->syntax), definition->traits.target};
    if (!std::ranges::contains(families, family)) families.push_back(family);
  }
  return families;
}

std::vector<WrittenScalar> FormsOf(const ScalarFamily& family) {
  // Between them, lop3's tables set and clear each entry, and tell every two entries apart.
  constexpr OperandChoice kChoices[] = {{false, 0x96}, {true, 0xE4}, {false, 0x1B}, {true, 0xCA}};
  std::vector<WrittenScalar> forms;
  for (const std::string& mnemonic : scalar::MnemonicsOf(family.syntax)) {
    std::vector<std::string> statements;
    for (const scalar::SyntaxMatch& match : scalar::MatchMnemonic(mnemonic)) {
      if (match.definition->traits.target != family.target) continue;
      const bool has_literal =
          std::ranges::contains(match.operands, PtxOperand::Kind::kInteger, &OperandShape::kind);
      // set shares its way with predicates with setp, and has four times as many forms.
      const size_t choices = has_literal ? 4 : mnemonic.starts_with("set.") ? 1 : 2;
      for (const OperandChoice choice : std::span(kChoices).first(choices)) {
        WrittenScalar form = Written(mnemonic, match.operands, choice);
        if (std::ranges::contains(statements, form.statement)) continue;
        statements.push_back(form.statement);
        forms.push_back(std::move(form));
      }
    }
  }
  if (forms.empty()) throw InputError(Cat("no scalar instruction is spelled ", family.syntax));
  return forms;
}

}  // namespace atomcheck
