#include "src/catalogue/mma_forms.h"

#include <algorithm>

#include "src/catalogue/family.h"
#include "src/catalogue/tables.h"
#include "src/expr/sweep.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

// wgmma has every multiple of 8 up to 32 as its N, whatever its step after that.
constexpr int64_t kLeastN = 8;
constexpr int64_t kLastFineN = 32;

const Node& MmaSpecs() {
  static const Node kFile = ParseSpecs("mma.toml").at(0);
  return kFile;
}

std::vector<std::string> StringsOf(const Node& entry, std::string_view key) {
  return entry.Find(key) ? entry.Get(key).Strings() : std::vector<std::string>{};
}

MmaForm ReadForm(const Node& entry) {
  entry.AllowKeys({"names", "names_with_shared_a", "shapes", "shape", "n_step", "types",
                   "item_bits", "fragments", "no_fragments", "arch", "source", "evidence"});
  // The one capital that PTX insists on is that of `scale_vec::2X`.
  MmaForm form{.instruction = entry.key.contains("::") ? entry.key : Lowercase(entry.key),
               .names = StringsOf(entry, "names"),
               .names_with_shared_a = StringsOf(entry, "names_with_shared_a"),
               .shapes = StringsOf(entry, "shapes"),
               .no_fragments = entry.StringOr("no_fragments", ""),
               .architectures = ReadArchitectures(entry.Get("arch")),
               .evidence = entry.AsOr("evidence", Evidence::kManual)};
  for (size_t i = 0; i < form.types.size(); ++i) {
    form.shape_mnk[i] = entry.Get("shape").Array().at(i).Integer(1);
    form.types[i] = &FindType(entry.Get("types").Array().at(i).String());
  }
  form.item_bits = entry.IntegerOr("item_bits", form.type(MmaOperand::kA).bits);
  if (form.no_fragments.empty())
    form.fragments = &MmaSpecs().Get("fragments").Get(entry.Get("fragments").String());
  return form;
}

MmaForm WithN(MmaForm form, int64_t n) {
  const std::string digits = Cat(n);
  form.shape_mnk[1] = n;
  form.instruction = ReplaceAll(form.instruction, "*", digits);
  for (std::vector<std::string>* list : {&form.names, &form.names_with_shared_a, &form.shapes}) {
    for (std::string& name : *list) name = ReplaceAll(name, "*", digits);
  }
  return form;
}

void AddForms(const Node& entry, std::vector<MmaForm>& forms) {
  const MmaForm form = ReadForm(entry);
  if (!entry.Find("n_step")) return forms.push_back(form);
  const int64_t step = entry.Get("n_step").Integer(kLeastN);
  for (int64_t n = kLeastN; n <= form.shape_mnk[1]; n += n < kLastFineN ? kLeastN : step)
    forms.push_back(WithN(form, n));
}

}  // namespace

Layout MmaForm::FragmentOf(MmaOperand operand) const {
  const auto [row_mode, column_mode] = ModesOf(operand);
  const int64_t rows = shape_mnk[row_mode];
  const Expr thread = Expr::Index("thread", threads());
  const Expr value = Expr::Index("i", rows * shape_mnk[column_mode] / threads());
  const std::vector<Expr> place = fragments->Get(ToString(operand))
                                      .Expressions({{"thread", thread},
                                                    {"i", value},
                                                    {"m", shape_mnk[0]},
                                                    {"k", shape_mnk[2]},
                                                    {"p", CeilDiv(kRegisterBits, item_bits)}});
  return FitLayout(Tabulate({value, thread}, {place[0] + place[1] * rows})[0], threads()).value();
}

const std::vector<MmaForm>& AllMmaForms() {
  static const std::vector<MmaForm> kForms = [] {
    std::vector<MmaForm> forms;
    for (const Node& family : MmaSpecs().EntriesOf("mma")) {
      for (const FamilyMember& member : FamilyMember::Of(family))
        AddForms(member.Instantiate(), forms);
    }
    return forms;
  }();
  return kForms;
}

std::string UsualMmaName(const std::string& name) {
  for (const Node& other : MmaSpecs().EntriesOf("same_as")) {
    if (Lowercase(other.key) == name) return Lowercase(other.String());
  }
  return name;
}

Architectures ArchitecturesOf(const std::vector<const MmaForm*>& forms) {
  Architectures all;
  for (const Architecture& architecture : AllArchitectures()) {
    const auto has_it = [&](const MmaForm* form) {
      return std::ranges::contains(form->architectures, &architecture);
    };
    if (std::ranges::any_of(forms, has_it)) all.push_back(&architecture);
  }
  return all;
}

}  // namespace atomcheck
