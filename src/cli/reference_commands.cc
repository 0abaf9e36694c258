// The commands that print from specs/ alone.
#include <algorithm>

#include "src/catalogue/atom.h"
#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/tables.h"
#include "src/cli/commands.h"
#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

std::string Padded(std::string text, size_t width) {
  text.resize(std::max(width, text.size() + 1), ' ');
  return text;
}

std::string Indented(std::string_view text) {
  return "    " + ReplaceAll(Trim(text), "\n", "\n    ") + '\n';
}

std::string ValueText(const Node& node) {
  if (node.kind == Node::Kind::kString) return Cat('"', ReplaceAll(node.text, "\n", " "), '"');
  if (node.kind == Node::Kind::kBoolean) return node.Boolean() ? "true" : "false";
  if (node.kind == Node::Kind::kInteger) return ToString(node.number);
  std::vector<std::string> parts;
  for (const Node& child : node.children)
    parts.push_back((node.kind == Node::Kind::kTable ? child.key + " = " : "") + ValueText(child));
  return node.kind == Node::Kind::kTable ? Cat("{ ", Join(parts, ", "), " }")
                                         : Cat('[', Join(parts, ", "), ']');
}

}  // namespace

std::string CatalogueText() {
  std::string text;
  for (const InstructionPtr& instruction : AllInstructions()) {
    text += Cat(Padded(instruction->name, 68),
                Padded(DescribeArchitectures(instruction->architectures), 28),
                instruction->evidence, instruction->doubt.empty() ? "" : "; route not known", '\n');
  }
  for (const MatrixKind& kind : AllMatrixKinds())
    text += Cat(Padded(kind.name + ", as a reader of its operands", 68),
                Padded(DescribeArchitectures(kind.architectures), 28), kind.evidence, '\n');
  return Cat(text, "\nCuTe's atoms: ", Join(CuteAtomNames(), ", "), '\n');
}

std::string EntryText(const std::string& name) {
  const std::optional<Atom> atom = FindCuteAtom(name);
  std::string text;
  if (atom && atom->traits)
    text = Printable(Cat("# CuTe's ", name, " claims src = ", atom->traits->src,
                         ", dst = ", atom->traits->dst, '\n'));
  for (const InstructionPtr& instruction : atom ? atom->instructions : FindInstructions(name)) {
    if (instruction->is_wrapper) {
      text += Cat("# It is a wrapper: ", instruction->source, '\n');
      continue;
    }
    text += Cat("[instruction.\"", instruction->name, "\"]\n");
    for (const Node& entry : CatalogueEntry(instruction->name).children)
      text += Cat(entry.key, " = ", ValueText(entry), '\n');
  }
  return text;
}

int RunExplain(const std::string& rule, const Console& console) {
  if (rule.empty()) {
    for (const char* id : Spellings(Rule{}))
      console.out(Cat(Padded(id, 21), PageOf(ParseSpelling<Rule>(id, "rule")).summary, '\n'));
    return kExitProved;
  }
  const Rule known = ParseSpelling<Rule>(rule, "rule");
  const RulePage page = PageOf(known);
  console.out(Cat(known, ": ", page.summary, "\n\n", Trim(page.explanation), "\n\nExample:\n\n",
                  Indented(page.example), "\nSource: ", page.source, '\n'));
  return kExitProved;
}

}  // namespace atomcheck
