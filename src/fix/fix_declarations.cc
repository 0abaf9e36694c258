// Fixes that change what is declared: symbols, alignments and traits.
#include <algorithm>

#include "src/catalogue/traits.h"
#include "src/fix/fixes.h"

namespace atomcheck {
namespace {

// Declares `name % divisor == 0` where the name's own declaration can say it.
bool DeclareMultiple(const Faulty& faulty, const Expr& condition, Editor& editor,
                     std::vector<std::string>& said) {
  if (condition.op() != Op::kEqual || condition.operands()[0].op() != Op::kMod) return false;
  const std::span<const Expr> operands = condition.operands()[0].operands();
  if (operands[0].op() != Op::kVariable || !operands[1].constant()) return false;
  const VariableInfo& info = operands[0].variable();
  const Int divisor = *operands[1].constant() / Gcd(*operands[1].constant(), info.step) * info.step;
  if (info.period != 0) {
    const TensorDecl& tensor = *faulty.TensorNamed(info.name.substr(0, info.name.rfind('.')));
    editor.SetOnTensor(tensor.source, {{"align", ToString(divisor)}});
    said.push_back(Cat("align ", tensor.name, " to ", divisor, " bytes"));
    return true;
  }
  const Node* symbols = faulty.document.source.Find("symbols");
  const Node* declaration = symbols ? symbols->Find(info.name) : nullptr;
  if (!declaration || !declaration->text.contains('?')) return false;
  editor.Replace(*declaration, Quoted(Cat("?{div=", divisor, '}')));
  said.push_back(Cat("make ", info.name, " a multiple of ", divisor));
  return true;
}

}  // namespace

void ProposeConditions(const Faulty& faulty, const Finding& finding, Candidates& out) {
  if (finding.conditions.empty()) return;
  Editor editor = faulty.Edit();
  std::vector<std::string> said, assumed;
  for (const Expr& condition : finding.conditions) {
    if (DeclareMultiple(faulty, condition, editor, said)) continue;
    said.push_back(Cat("require ", condition));
    assumed.push_back(Quoted(ToString(condition)));
  }
  if (!assumed.empty()) {
    const Node* assume = faulty.document.source.Find("assume");
    if (!assume) {
      editor.AddTopLevelLine(faulty.document.source, Cat("assume = [", Join(assumed, ", "), ']'));
    } else if (assume->kind == Node::Kind::kArray && !assume->children.empty()) {
      const Node& last = assume->children.back();
      editor.Replace(last, Cat(editor.TextOf(last), ", ", Join(assumed, ", ")));
    } else {
      if (assume->kind != Node::Kind::kArray)
        assumed.insert(assumed.begin(), editor.TextOf(*assume));
      editor.Replace(*assume, Cat('[', Join(assumed, ", "), ']'));
    }
  }
  out.push_back({Join(said, " and "), editor.Result()});
}

void ProposeTrueTraits(const Faulty& faulty, const Finding& finding, Candidates& out) {
  const auto is_subject = [&](const Atom& atom) {
    return finding.subject == Subject::OfAtom(atom.name);
  };
  const auto atom = std::ranges::find_if(faulty.document.atoms, is_subject);
  if (atom == faulty.document.atoms.end() || !atom->source.Find("src")) return;
  for (const auto& [side, layout] : TrueLayouts(*atom, *faulty.program.architecture)) {
    Editor editor = faulty.Edit();
    editor.Set(atom->source, ToString(side), Quoted(ToString(layout)));
    const Node* ref = atom->source.Find("ref");
    if (ref && ref->text.contains(':')) {
      editor.Replace(
          *ref, Quoted(ToString(atom->traits->ref == atom->traits->dst ? Side::kDst : Side::kSrc)));
    }
    out.push_back({Cat("use ", side, " = ", layout), editor.Result()});
  }
}

}  // namespace atomcheck
