#include "src/catalogue/mma.h"

#include <algorithm>
#include <map>
#include <set>

#include "src/catalogue/mma_forms.h"

namespace atomcheck {
namespace {

using Forms = std::vector<const MmaForm*>;

// Drops what does not change a fragment: a namespace, template arguments, saturation, and the
// qualifiers that every form has.
std::string BareName(std::string_view text) {
  std::string name = Lowercase(Trim(text.substr(0, text.find('<'))));
  if (name.contains('.')) {
    for (const std::string_view qualifier : {".sync", ".aligned", ".satfinite"})
      name = ReplaceAll(name, qualifier, "");
    return name;
  }
  if (const size_t colon = name.rfind(':'); colon != std::string::npos) name.erase(0, colon + 1);
  for (const std::string_view prefix : {"__builtin_amdgcn_", "v_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  constexpr std::string_view kSaturate = "_saturate";
  if (name.ends_with(kSaturate)) name.resize(name.size() - kSaturate.size());
  return name;
}

// What a bare name stands for.
struct Meant {
  Forms forms;
  bool is_shape = false;
  bool has_shared_a = false;
};

const std::map<std::string, Meant>& Index() {
  static const std::map<std::string, Meant> kIndex = [] {
    std::map<std::string, Meant> index;
    for (const MmaForm& form : AllMmaForms()) {
      const auto add = [&](const std::string& bare) -> Meant& {
        Meant& meant = index[bare];
        meant.forms.push_back(&form);
        return meant;
      };
      add(BareName(form.instruction));
      for (const std::string& name : form.names) add(Lowercase(name));
      for (const std::string& name : form.names_with_shared_a)
        add(Lowercase(name)).has_shared_a = true;
      for (const std::string& shape : form.shapes) add(shape).is_shape = true;
    }
    return index;
  }();
  return kIndex;
}

const Meant& Find(std::string_view name) {
  const auto found = Index().find(UsualMmaName(BareName(name)));
  if (found != Index().end()) return found->second;
  std::vector<std::string> known;
  for (const MmaForm& form : AllMmaForms()) {
    if (!form.fragments) continue;
    known.push_back(form.instruction);
    for (const auto* list : {&form.names, &form.names_with_shared_a, &form.shapes})
      known.insert(known.end(), list->begin(), list->end());
  }
  throw InputError(
      Cat("unknown MMA `", name, '`', Suggestion(name.substr(0, name.find('<')), known)));
}

// Kernels carry any element as an integer of its width, but s8 and s4 are inputs in their own
// right.
bool IsPlainBits(const ElementType& type) {
  return type.name == Cat('u', type.bits) ||
         (type.name == Cat('s', type.bits) && type.bits > kByteBits);
}

bool Takes(const MmaForm& form, MmaOperand input, const ElementType& type) {
  const auto stored = [](const ElementType& t) { return t.name == "tf32" ? "f32" : t.name; };
  return stored(form.type(input)) == stored(type) ||
         (IsPlainBits(type) && type.bits == form.item_bits);
}

// An epilogue converts its accumulators, so their tensor's type tells only f64 from the rest.
bool MayAccumulateFor(const MmaForm& form, const ElementType& type) {
  return (form.type(MmaOperand::kC).bits > kRegisterBits) == (type.bits > kRegisterBits);
}

Forms ChooseByType(std::string_view shape, const Forms& all, MmaOperand operand,
                   const ElementType& type) {
  Forms chosen = all;
  std::erase_if(chosen, [&](const MmaForm* form) {
    return operand == MmaOperand::kC ? !MayAccumulateFor(*form, type)
                                     : !Takes(*form, operand, type);
  });
  if (!chosen.empty()) return chosen;
  if (operand == MmaOperand::kC) return all;
  std::set<std::string> taken;
  for (const MmaForm* form : all) taken.insert(form->type(operand).name);
  throw InputError(Cat("no MMA of shape ", shape, " takes ", type.name, " as ", operand, ", only ",
                       Join(taken, ", "),
                       "; for elements that are converted first, name the instruction"));
}

void CheckHeldInRegisters(const MmaForm& form, bool has_shared_a, MmaOperand operand,
                          const ElementType& type) {
  if (!form.InRegisters(operand) || (has_shared_a && operand == MmaOperand::kA))
    throw InputError(Cat("this MMA reads operand ", operand, " from shared memory, not registers"));
  const bool is_padded = operand != MmaOperand::kC && form.type(operand).bits < form.item_bits;
  if (is_padded && type.bits < form.item_bits) {
    throw InputError(Cat("this MMA takes each element of ", operand, " in a byte of its own, but ",
                         type.name, " is packed; give the register tensor type = \"u8\""));
  }
}

}  // namespace

MmaFragment FindMmaFragment(std::string_view name, MmaOperand operand, const ElementType& type) {
  const Meant& meant = Find(name);
  const Forms forms = meant.is_shape ? ChooseByType(name, meant.forms, operand, type) : meant.forms;
  Forms known = forms;
  std::erase_if(known, [](const MmaForm* form) { return !form->fragments; });
  if (known.empty()) {
    throw InputError(Cat("for ", type.name, ", `", name, "` is ", forms[0]->no_fragments,
                         "; give the layout as `tv`"));
  }
  const MmaForm& first = *known[0];
  for (const MmaForm* form : known) {
    CheckHeldInRegisters(*form, meant.has_shared_a, operand, type);
    const bool is_same = form->fragments == first.fragments &&
                         (operand == MmaOperand::kC || form->item_bits == first.item_bits);
    if (is_same) continue;
    throw InputError(Cat("for ", type.name, ", `", name, "` could be ", first.instruction, " or ",
                         form->instruction, ", whose fragments differ; name one"));
  }
  return {operand, first.shape_mnk, first.FragmentOf(operand), forms};
}

}  // namespace atomcheck
