// Fixes that change what is declared: symbols, alignments and traits.
#include <algorithm>

#include "src/catalogue/traits.h"
#include "src/document/tables_of.h"
#include "src/document/writer.h"
#include "src/fix/narrowing.h"
#include "src/fix/proposals.h"

namespace atomcheck {
namespace {

const Tensor* TensorBasedAt(const Program& program, const Expr& symbol) {
  const auto found = std::ranges::find_if(program.tensors, [&](const Tensor& tensor) {
    return Contains(VariablesIn({tensor.base_bytes}), symbol);
  });
  return found == program.tensors.end() ? nullptr : &*found;
}

// In the declaration of a tensor or a symbol where that can say it, and else as an assumption.
Change Declare(const Version& faulty, const Expr& condition) {
  const std::optional<Divisibility> multiple = AsDivisibility(condition);
  if (multiple && multiple->value.op() == Op::kVariable) {
    const VariableInfo& info = multiple->value.variable();
    const Int divisor = multiple->divisor / Gcd(multiple->divisor, info.step) * info.step;
    if (const Tensor* tensor = TensorBasedAt(faulty.program, multiple->value))
      return Align(tensor->name, Narrow(divisor));
    if (IsAnySize(multiple->value)) {
      return {Cat("make ", info.name, " a multiple of ", divisor),
              [name = info.name, divisor](Draft& draft) {
                draft.document().scope[name] = SizeSymbol(name, divisor);
              }};
    }
  }
  return {Cat("require ", condition),
          [condition](Draft& draft) { draft.document().assumptions.push_back({condition}); }};
}

}  // namespace

Change Align(const std::string& tensor, int64_t bytes) {
  return {Cat("align ", tensor, " to ", bytes, " bytes"),
          [=](Draft& draft) { draft.tensor(tensor).align_bytes = bytes; }};
}

void ProposeConditions(const Version& faulty, const Finding& finding, Proposals& out) {
  Changes changes;
  for (const Expr& condition : finding.conditions) changes.push_back(Declare(faulty, condition));
  if (!changes.empty()) out.Add({changes});
}

void ProposeTrueTraits(const Version& faulty, const Finding& finding, Proposals& out) {
  for (size_t i = 0; i < faulty.document.atoms.size(); ++i) {
    const Atom& atom = faulty.document.atoms[i];
    const bool has_own_layouts = atom.source.Find("src");
    if (finding.subject != Subject::OfAtom(atom.name) || !has_own_layouts) continue;
    for (const auto& [side, layout] : TrueLayouts(atom, *faulty.program.architecture)) {
      out.Add(Cat("use ", side, " = ", layout), [=](Draft& draft) {
        Traits& traits = *draft.document().atoms[i].traits;
        const Side reference = traits.ref == traits.dst ? Side::kDst : Side::kSrc;
        OnSide(side, traits.src, traits.dst) = layout;
        traits.ref = traits.of(reference);
      });
    }
  }
}

}  // namespace atomcheck
