#include "src/catalogue/mnemonic.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

bool IsIn(const std::vector<Qualifiers>& groups, const std::string& word) {
  return std::ranges::any_of(
      groups, [&](const Qualifiers& group) { return std::ranges::contains(group, word); });
}

std::string Spelling(const std::string& word) {
  const auto& spellings = TheQualifierTables().spellings;
  const auto found = spellings.find(word);
  return found == spellings.end() ? word : found->second;
}

// ".cta, .gpu or .sys".
std::string Alternatives(const Qualifiers& words) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i)
    text += Cat(i == 0 ? "." : i + 1 == words.size() ? " or ." : ", .", Spelling(words[i]));
  return text;
}

Qualifiers SplitWords(std::string_view mnemonic) {
  std::string text = ReplaceAll(Lowercase(mnemonic), kNonBreakingSpace, " ");
  std::ranges::replace_if(text, [](char c) { return std::string_view(" ,;\t").contains(c); }, '.');
  const auto& same_as = TheQualifierTables().same_as;
  Qualifiers words;
  for (const std::string_view written : Split(text, '.')) {
    if (written.empty()) continue;
    const auto found = same_as.find(std::string(written));
    words.emplace_back(found == same_as.end() ? written : found->second);
  }
  return words;
}

// The longest that fits: "st.async" is not "st".
const OpcodeEntry& OpcodeOf(const Qualifiers& words) {
  const QualifierTables& tables = TheQualifierTables();
  const OpcodeEntry* longest = &tables.unlisted;
  for (const OpcodeEntry& opcode : tables.opcodes) {
    if (words.empty() || !opcode.name.starts_with(words[0])) continue;
    const std::vector<std::string_view> parts = Split(opcode.name, '.');
    const bool fits =
        parts[0] == words[0] && std::ranges::all_of(parts, [&](std::string_view part) {
          return std::ranges::contains(words, part);
        });
    if (fits && opcode.name.size() > longest->name.size()) longest = &opcode;
  }
  return *longest;
}

// "ld.global.b32 + st.shared.b32" and "ld.shared.u8 (4-bit value)" are the catalogue's own names.
bool NamesSeveralInstructions(std::string_view text) {
  return text.find_first_of("+(") != std::string_view::npos;
}

}  // namespace

Mnemonic::Mnemonic(std::string_view text)
    : words_(SplitWords(text)),
      opcode_(NamesSeveralInstructions(text) ? &TheQualifierTables().unlisted : &OpcodeOf(words_)) {
}

std::string Mnemonic::Key() const {
  const QualifierTables& tables = TheQualifierTables();
  Qualifiers kept;
  std::string spaces;  // They keep their order, since cp.async names its destination first.
  int64_t elements = 1, element_bits = 0;
  for (const std::string& word : words_) {
    if (word == "shared" || word == "global") {
      spaces += "." + word;
    } else if (!IsIn(opcode_->sized_by, word)) {
      if (!IsIn(opcode_->takes, word)) kept.push_back(word);
    } else if (tables.vector_elements.contains(word)) {
      elements = tables.vector_elements.at(word);
    } else {
      element_bits = tables.type_bits.at(word);
    }
  }
  if (!kept.empty()) std::sort(kept.begin() + 1, kept.end());
  return Cat(Join(kept, "."), spaces, ' ', elements * element_bits);
}

std::optional<std::string> Mnemonic::ForeignWord() const {
  const QualifierTables& tables = TheQualifierTables();
  if (opcode_ == &tables.unlisted) return std::nullopt;
  const auto is_own = [&](const std::string& word) {
    return IsIn(opcode_->takes, word) || IsIn(opcode_->sized_by, word) ||
           std::ranges::contains(opcode_->chosen_by, word);
  };
  for (const std::string& word : words_) {
    if (!tables.spellings.contains(word) || is_own(word)) continue;
    Qualifiers types;  // Of the same width, if there are any, as what was likely meant.
    for (const auto& [type, bits] : tables.type_bits) {
      if (is_own(type) && tables.type_bits.contains(word) && bits == tables.type_bits.at(word))
        types.push_back(type);
    }
    return Cat(opcode_->name, " takes no .", Spelling(word),
               types.empty() ? "" : "; write " + Alternatives(types));
  }
  return std::nullopt;
}

std::optional<std::string> Mnemonic::FirstAmong(const Qualifiers& wanted) const {
  const auto found = std::ranges::find_first_of(words_, wanted);
  return found == words_.end() ? std::nullopt : std::optional(*found);
}

std::optional<std::string> Mnemonic::Trigger(const QualifierRule& rule) const {
  if (!rule.opcodes.empty() && !std::ranges::contains(rule.opcodes, opcode_->name))
    return std::nullopt;
  for (const std::string& word : words_) {
    if (std::ranges::contains(rule.with, word) &&
        (IsIn(opcode_->takes, word) || IsIn(opcode_->sized_by, word)))
      return word;
  }
  return std::nullopt;
}

std::optional<std::string> Mnemonic::TwoOfOneGroup() const {
  for (const auto* groups : {&opcode_->takes, &opcode_->sized_by}) {
    for (const Qualifiers& group : *groups) {
      const auto first = std::ranges::find_first_of(words_, group);
      if (first == words_.end() || std::ranges::contains(TheQualifierTables().repeatable, *first))
        continue;
      const auto second = std::find_first_of(first + 1, words_.end(), group.begin(), group.end());
      if (second == words_.end()) continue;
      return *first == *second
                 ? Cat('.', Spelling(*first), " is given twice")
                 : Cat('.', Spelling(*first), " cannot be combined with .", Spelling(*second));
    }
  }
  return std::nullopt;
}

std::optional<std::string> Mnemonic::Breach(const QualifierRule& rule,
                                            const Instruction& entry) const {
  const std::optional<std::string> trigger = Trigger(rule);
  if (!trigger) return std::nullopt;
  const std::string subject = "." + Spelling(*trigger);
  if (const std::optional<std::string> excluded = FirstAmong(rule.excludes))
    return Cat(subject, " cannot be combined with .", Spelling(*excluded));
  if (!rule.needs.empty() && !FirstAmong(rule.needs)) {
    Qualifiers possible = rule.needs;
    std::erase_if(possible, [&](const std::string& word) {
      return TheQualifierTables().spellings.contains(word) && !IsIn(opcode_->takes, word) &&
             !IsIn(opcode_->sized_by, word);
    });
    return Cat(subject, " needs ", Alternatives(possible));
  }
  if (rule.space && entry.from.space != rule.space && entry.to.space != rule.space)
    return Cat(subject, " is only for ", *rule.space, " memory");
  if (rule.bits && entry.from.bits != rule.bits)
    return Cat(subject, " is only for accesses of ", *rule.bits, " bits");
  return std::nullopt;
}

std::optional<std::string> Mnemonic::Refusal(const Instruction& entry) const {
  if (std::optional<std::string> cause = TwoOfOneGroup()) return cause;
  for (const QualifierRule& rule : TheQualifierTables().rules) {
    if (std::optional<std::string> cause = Breach(rule, entry)) return cause;
  }
  return std::nullopt;
}

std::shared_ptr<const Instruction> Mnemonic::Qualified(
    std::shared_ptr<const Instruction> entry) const {
  for (const QualifierRule& rule : TheQualifierTables().rules) {
    const std::optional<std::string> trigger = Trigger(rule);
    if (!trigger) continue;
    Architectures left = entry->architectures;
    std::erase_if(left, [&](const Architecture* target) {
      return !rule.architectures.empty() && !std::ranges::contains(rule.architectures, target);
    });
    if (left == entry->architectures && !rule.proxy) continue;
    auto changed = std::make_shared<Instruction>(*entry);
    if (left != entry->architectures) changed->scarce_qualifier = Spelling(*trigger);
    changed->architectures = std::move(left);
    changed->proxy = rule.proxy.value_or(entry->proxy);
    entry = std::move(changed);
  }
  return entry;
}

}  // namespace atomcheck
