#include "src/catalogue/catalogue.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <span>

#include "src/catalogue/family.h"
#include "src/catalogue/mnemonic.h"
#include "src/catalogue/read_instruction.h"
#include "src/catalogue/tables.h"

namespace atomcheck {
namespace {

// An entry is read when it is first asked for, which keeps start-up short.
class Entry {
 public:
  Entry(FamilyMember member, bool is_assignment)
      : member_(std::move(member)), name_(member_.name()), is_assignment_(is_assignment) {}

  const FamilyMember& member() const { return member_; }
  const std::string& name() const { return name_; }
  bool is_assignment() const { return is_assignment_; }
  const InstructionPtr& instruction() const {
    std::call_once(once_, [&] {
      instruction_ = std::make_shared<Instruction>(
          ReadInstruction(member_.Instantiate(), {}, CatalogueMeanings));
    });
    return instruction_;
  }

 private:
  FamilyMember member_;
  std::string name_;
  bool is_assignment_;
  mutable std::once_flag once_;
  mutable InstructionPtr instruction_;
};

struct Catalogue {
  Catalogue() {
    for (const Node& file : files) {
      for (const Node& family : file.EntriesOf("instruction")) {
        for (const FamilyMember& member : FamilyMember::Of(family)) {
          Index(entries.emplace_back(member, family.BooleanOr("assignment", false)));
        }
      }
    }
  }

  void Index(const Entry& entry) {
    std::vector<std::string> names = entry.member().aliases();
    names.push_back(entry.name());
    for (const std::string& name : names) {
      std::vector<const Entry*>& meanings = by_key[Mnemonic(name).Key()];
      if (!std::ranges::contains(meanings, &entry)) meanings.push_back(&entry);
    }
  }

  std::vector<Node> files = ParseSpecs("instructions/");
  std::deque<Entry> entries;
  std::map<std::string, std::vector<const Entry*>> by_key;
};

const Catalogue& TheCatalogue() {
  static const Catalogue kCatalogue;
  return kCatalogue;
}

std::span<const Entry* const> EntriesFor(const Mnemonic& mnemonic) {
  const auto& by_key = TheCatalogue().by_key;
  const auto found = by_key.find(mnemonic.Key());
  if (found == by_key.end()) return {};
  return found->second;
}

}  // namespace

std::vector<InstructionPtr> AllInstructions() {
  std::vector<InstructionPtr> all;
  for (const Entry& entry : TheCatalogue().entries) all.push_back(entry.instruction());
  return all;
}

std::vector<InstructionPtr> FindInstructions(std::string_view text) {
  const Mnemonic mnemonic(text);
  std::vector<InstructionPtr> meanings;
  for (const Entry* entry : EntriesFor(mnemonic)) {
    if (!mnemonic.Refusal(*entry->instruction()))
      meanings.push_back(mnemonic.Qualified(entry->instruction()));
  }
  return meanings;
}

void CheckQualifiers(std::string_view text) {
  if (!FindInstructions(text).empty()) return;
  const Mnemonic mnemonic(text);
  const std::span<const Entry* const> entries = EntriesFor(mnemonic);
  const std::optional<std::string> cause =
      entries.empty() ? mnemonic.ForeignWord() : mnemonic.Refusal(*entries[0]->instruction());
  if (cause) throw InputError(Cat("ptxas refuses `", Trim(text), "`: ", *cause));
}

std::vector<InstructionPtr> CatalogueMeanings(const Node& mnemonic) {
  At(mnemonic.location, [&] { CheckQualifiers(mnemonic.String()); });
  std::vector<InstructionPtr> meanings = FindInstructions(mnemonic.String());
  if (meanings.empty()) mnemonic.Fail(Cat("the catalogue has no `", mnemonic.text, '`'));
  return meanings;
}

std::vector<std::string> InstructionNames() {
  std::vector<std::string> names;
  for (const Entry& entry : TheCatalogue().entries) names.push_back(entry.name());
  return names;
}

std::vector<InstructionPtr> FindAssignments(Space from, Space to, int64_t bits) {
  std::vector<InstructionPtr> found;
  for (const Entry& entry : TheCatalogue().entries) {
    if (!entry.is_assignment()) continue;
    const InstructionPtr& instruction = entry.instruction();
    if (instruction->from.space == from && instruction->to.space == to &&
        instruction->from.bits == bits) {
      found.push_back(instruction);
    }
  }
  return found;
}

Node CatalogueEntry(std::string_view name) {
  const std::deque<Entry>& entries = TheCatalogue().entries;
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found == entries.end()) throw InputError(Cat("the catalogue has no `", name, '`'));
  Node entry = found->member().Instantiate();
  // It is still read, but nobody should learn it anew.
  std::erase_if(entry.children, [](const Node& child) { return child.key == "former_name"; });
  return entry;
}

}  // namespace atomcheck
