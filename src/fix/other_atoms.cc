#include "src/fix/other_atoms.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace atomcheck {
namespace {

constexpr std::array<int64_t, 5> kRunBits = {128, 64, 32, 16, 8};

// For an atom whose template argument gives its width. Only CACHEALWAYS has narrow forms.
std::vector<std::string> OtherWidths(const Atom& atom) {
  const std::string family = atom.name.substr(0, atom.name.find('<'));
  const std::string narrower =
      atom.is_assignment ? "UniversalCopy" : ReplaceAll(family, "CACHEGLOBAL", "CACHEALWAYS");
  std::vector<std::string> names;
  for (const int64_t bits : kRunBits) {
    if (!atom.traits || bits <= atom.traits->src.size())
      names.push_back(Cat(narrower, "<uint", bits, "_t>"));
  }
  return names;
}

// "sm75" or "ldmatrix".
std::string StemOf(std::string_view name) {
  return Lowercase(name.substr(0, name.find_first_of("._")));
}

int64_t WidthBits(const Instruction& instruction) {
  return std::min(instruction.from.bits, instruction.to.bits);
}

bool CanReplace(const Instruction& other, const Instruction& current) {
  const auto setting = [](const Instruction& i) {
    return std::tuple(i.from.space, i.to.space, i.lanes, i.ctas, i.from.is_generic, i.to.is_generic,
                      i.cta_parameter().has_value(), i.completion, i.reduction, i.format);
  };
  // A qualifier may have left `current` fewer targets than its entry has.
  const bool has_targets = current.scarce_qualifier.empty()
                               ? other.architectures == current.architectures
                               : std::ranges::includes(other.architectures, current.architectures);
  return has_targets && setting(other) == setting(current) &&
         WidthBits(other) <= WidthBits(current);
}

std::vector<std::string> OtherInstructions(const Atom& atom) {
  const Instruction& current = *atom.instructions[0];
  // Reading every entry would take longer than all the rest, so only those of the same stem.
  const std::string stem = StemOf(atom.traits ? ReplaceAll(atom.name, "cute::", "") : current.name);
  const bool is_named_outright = atom.source.kind == Node::Kind::kString;
  std::multimap<int64_t, std::string, std::greater<>> by_width;
  for (const std::string& name : atom.traits ? CuteAtomNames() : InstructionNames()) {
    if (is_named_outright && StemOf(name) != stem) continue;
    const std::vector<InstructionPtr> meanings =
        atom.traits ? FindCuteAtom(name + "<uint128_t>").value().instructions
                    : FindInstructions(name);
    if (!meanings.empty() && CanReplace(*meanings[0], current))
      by_width.emplace(WidthBits(*meanings[0]), name);
  }
  std::vector<std::string> names;
  for (const auto& [bits, name] : by_width) names.push_back(name);
  return names;
}

}  // namespace

std::optional<std::string> ZeroFillingForm(const Atom& atom) {
  const size_t width = atom.name.find('<');
  if (width == std::string::npos) return std::nullopt;
  const std::string name =
      Cat(ReplaceAll(atom.name.substr(0, width), "_ZFILL", ""), "_ZFILL", atom.name.substr(width));
  return FindCuteAtom(name) ? std::optional(name) : std::nullopt;
}

std::vector<std::string> OtherAtoms(const Atom& atom) {
  if (atom.name.contains('<') || atom.is_assignment) return OtherWidths(atom);
  return atom.instructions.empty() ? std::vector<std::string>{} : OtherInstructions(atom);
}

}  // namespace atomcheck
