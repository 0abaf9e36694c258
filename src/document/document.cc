#include "src/document/document.h"

#include <algorithm>

#include "src/catalogue/omissions.h"

namespace atomcheck {
namespace {

template <typename Decl, typename NameOf>
const Decl& Named(const std::vector<Decl>& declared, const Node& name, std::string_view what,
                  NameOf name_of) {
  std::vector<std::string> names;
  for (const Decl& decl : declared) {
    if (name_of(decl) == name.String() || name_of(decl) == Trim(name.text)) return decl;
    names.push_back(name_of(decl));
  }
  name.Fail(Cat("there is no ", what, " `", name.String(), '`', Suggestion(name.text, names)));
}

std::vector<InstructionPtr> Meanings(const Document& document, const std::string& mnemonic) {
  for (const Located<InstructionPtr>& own : document.instructions) {
    if (own.value->name == mnemonic) return {own.value};
  }
  // A wrapper goes by the name of its atom.
  const auto own = std::ranges::find(document.atoms, mnemonic, &Atom::name);
  std::vector<InstructionPtr> meanings = FindInstructions(mnemonic);
  if (!meanings.empty()) return meanings;
  const std::optional<Atom> atom = own == document.atoms.end() ? FindCuteAtom(mnemonic) : *own;
  if (atom && !atom->instructions.empty() && atom->instructions[0]->is_wrapper)
    return atom->instructions;
  RefuseIfLeftOut(Omission::kInstruction, mnemonic, {});
  CheckQualifiers(mnemonic);
  return {};
}

std::vector<std::string> Mnemonics(const Document& document) {
  std::vector<std::string> names = InstructionNames();
  for (const Located<InstructionPtr>& own : document.instructions) names.push_back(own.value->name);
  return names;
}

}  // namespace

RawStep RawStep::Of(std::string mnemonic, int64_t calls) {
  return {.thread = Expr::Index("thread", kMostThreads),
          .lane = Expr::Index("lane", kMostLanes),
          .warp = Expr::Index("warp", kMostThreads / kWarpLanes),
          .listed = Expr::Index("listed", kMostThreads),
          .call = Expr::Index("call", calls),
          .mnemonic = std::move(mnemonic)};
}

std::vector<const MmaForm*> TensorDecl::MmaForms() const {
  const auto* mma = tiling ? std::get_if<TiledMma>(&*tiling) : nullptr;
  return mma ? mma->fragment.forms : std::vector<const MmaForm*>{};
}

const TensorDecl& Document::TensorNamed(const Node& name) const {
  return Named(tensors, name, "tensor", [](const TensorDecl& tensor) { return tensor.name; });
}

const MapDecl& Document::MapNamed(const Node& name) const {
  return Named(maps, name, "tensor map", [](const MapDecl& decl) { return decl.map.name; });
}

const MapDecl& Document::MapBefore(size_t step, const std::string& name) const {
  while (step-- > 0) {
    const auto* replace = std::get_if<ReplaceStep>(&steps[step].action);
    if (replace && replace->result.map.name == name) return replace->result;
  }
  return *std::ranges::find(maps, name, [](const MapDecl& decl) { return decl.map.name; });
}

std::vector<InstructionPtr> Document::InstructionsNamed(const Node& name) const {
  std::vector<InstructionPtr> meanings =
      At(name.location, [&] { return Meanings(*this, name.String()); });
  if (meanings.empty()) {
    name.Fail(
        Cat("unknown instruction `", name.text, '`', Suggestion(name.text, Mnemonics(*this))));
  }
  return meanings;
}

Atom Document::AtomNamed(const Node& name) const {
  const auto own = std::ranges::find(atoms, name.String(), &Atom::name);
  if (own != atoms.end()) return *own;
  Atom atom =
      At(name.location, [&] { return FindCuteAtom(name.text); }).value_or(Atom{.name = name.text});
  atom.source = name;
  if (atom.is_assignment || !atom.instructions.empty()) return atom;
  atom.instructions = At(name.location, [&] { return Meanings(*this, name.text); });
  if (!atom.instructions.empty()) return atom;
  std::vector<std::string> names = Mnemonics(*this);
  for (const std::string& cute : CuteAtomNames()) names.push_back(cute);
  for (const Atom& other : atoms) names.push_back(other.name);
  name.Fail(Cat("unknown atom `", name.text, '`',
                Suggestion(name.text.substr(0, name.text.find('<')), names)));
}

}  // namespace atomcheck
