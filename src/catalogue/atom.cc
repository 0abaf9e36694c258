#include "src/catalogue/atom.h"

#include <algorithm>

#include "src/catalogue/family.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/wrapper.h"

namespace atomcheck {
namespace {

struct CuteAtom {
  FamilyMember member;
  std::string name = member.name();
  std::string lowercase_name = Lowercase(name);
};

const std::vector<CuteAtom>& CuteAtoms() {
  static const Node kFile = ParseSpecs("cute_atoms.toml").at(0);
  static const std::vector<CuteAtom> kAtoms = [] {
    std::vector<CuteAtom> atoms;
    for (const Node& family : kFile.EntriesOf("atom")) {
      for (FamilyMember& member : FamilyMember::Of(family)) atoms.push_back({std::move(member)});
    }
    return atoms;
  }();
  return kAtoms;
}

struct TemplateName {
  std::string name;  // Lowercase, without a namespace.
  std::string_view first_argument;
};

TemplateName SplitTemplate(std::string_view text) {
  const size_t open = text.find('<');
  std::string_view name = Trim(text.substr(0, open));
  if (name.starts_with("cute::")) name.remove_prefix(std::string_view("cute::").size());
  if (open == std::string_view::npos) return {Lowercase(name), {}};
  int depth = 0;
  for (size_t i = open; i < text.size(); ++i) {
    depth += (text[i] == '<') - (text[i] == '>');
    if (depth == 0 || (depth == 1 && text[i] == ',')) {
      return {Lowercase(name), Trim(text.substr(open + 1, i - open - 1))};
    }
  }
  throw InputError(Cat("`<` is never closed in `", text, '`'));
}

int64_t WidthBits(std::string_view argument) {
  // As a template argument, these are CUDA's vectors.
  if (argument == "uint4" || argument == "int4") return 128;
  if (argument == "uint2" || argument == "int2") return 64;
  const TemplateName inner = SplitTemplate(argument);
  const int64_t unit = inner.name == "uint_byte_t" ? kByteBits : 1;
  Scanner scanner(inner.name == "uint_byte_t" || inner.name == "uint_bit_t" ? inner.first_argument
                                                                            : argument);
  if (!scanner.AtDigit()) return FindType(argument).bits;
  const int64_t bits = CheckedMul(scanner.Number(), unit);
  scanner.ExpectEnd();
  if (bits < 1) throw InputError("an atom's width must be positive");
  return bits;
}

}  // namespace

Traits Traits::OfRun(int64_t bits) {
  const Layout run({Layout(), Layout(bits, 1)});
  return {run, run, run, Layout()};
}

Traits ReadTraits(const Node& table) {
  Traits traits{.src = table.Get("src").AsLayout(), .dst = table.Get("dst").AsLayout()};
  const std::string ref = Lowercase(Trim(table.StringOr("ref", "dst")));
  traits.ref = ref == "src" ? traits.src : ref == "dst" ? traits.dst : table.Get("ref").AsLayout();
  const Node* threads = table.Find("threads");
  if (!threads) {
    traits.threads = Layout(traits.src.mode(0).size(), 1);
  } else if (threads->kind == Node::Kind::kInteger) {
    traits.threads = Layout(threads->Integer(1), 1);
  } else {
    traits.threads = threads->AsLayout();
  }
  if (table.Find("val_id")) traits.val_id = table.Get("val_id").AsLayout();
  return traits;
}

std::optional<Atom> FindCuteAtom(std::string_view name) {
  TemplateName wanted = SplitTemplate(name);
  if (wanted.name == "copy_atom") wanted = SplitTemplate(wanted.first_argument);
  if (wanted.name == "copy_traits") wanted = SplitTemplate(wanted.first_argument);
  const auto found = std::ranges::find(CuteAtoms(), wanted.name, &CuteAtom::lowercase_name);
  if (found == CuteAtoms().end()) return std::nullopt;

  const Node entry = found->member.Instantiate();
  Atom atom{.name = std::string(Trim(name)),
            .is_assignment = !entry.Find("instruction") && !entry.Find("sequence"),
            .vectorizes_to_bits = entry.IntegerOr("vectorizes_to_bits", 0)};
  if (entry.Find("sequence")) {
    atom.instructions = {std::make_shared<Instruction>(ReadWrapper(entry, CatalogueMeanings))};
  } else if (!atom.is_assignment) {
    atom.instructions = FindInstructions(entry.Get("instruction").String());
  }
  for (const Node& operand : entry.EntriesOf("operands")) {
    atom.operands[operand.key] = operand.Integer();
  }
  if (entry.Find("src")) {
    atom.traits = ReadTraits(entry);
  } else if (wanted.first_argument.empty()) {
    if (atom.vectorizes_to_bits == 0) {
      throw InputError(Cat('`', name, "` needs a type, as in ", entry.key, "<uint128_t>"));
    }
  } else if (atom.vectorizes_to_bits != 0) {
    atom.vectorizes_to_bits = WidthBits(wanted.first_argument);
  } else {
    atom.traits = Traits::OfRun(WidthBits(wanted.first_argument));
  }
  return atom;
}

std::vector<std::string> CuteAtomNames() {
  std::vector<std::string> names;
  for (const CuteAtom& atom : CuteAtoms()) names.push_back(atom.name);
  return names;
}

}  // namespace atomcheck
