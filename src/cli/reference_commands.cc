// The commands that print from specs/ alone.
#include <algorithm>

#include "src/cli/commands.h"
#include "src/report/verdicts.h"
#include "src/spec/atom.h"
#include "src/spec/tables.h"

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

int RunShow(const std::string& name, const Console& console) {
  if (name.empty()) {
    for (const InstructionPtr& instruction : AllInstructions()) {
      console.out(Cat(Padded(instruction->name, 52),
                      Padded(DescribeArchitectures(instruction->architectures), 28),
                      instruction->evidence, '\n'));
    }
    console.out(Cat("\nCuTe's atoms: ", Join(CuteAtomNames(), ", "), '\n'));
    return kExitProved;
  }
  const std::optional<Atom> atom = FindCuteAtom(name);
  const std::vector<InstructionPtr> instructions =
      atom ? atom->instructions : FindInstructions(name);
  if (!atom && instructions.empty()) {
    std::vector<std::string> names = InstructionNames();
    for (const std::string& cute : CuteAtomNames()) names.push_back(cute);
    throw InputError(Cat("the catalogue has no `", name, '`', Suggestion(name, names)));
  }
  if (atom && atom->traits) {
    console.out(Printable(Cat("# CuTe's ", name, " claims src = ", atom->traits->src,
                              ", dst = ", atom->traits->dst, '\n')));
  }
  for (const InstructionPtr& instruction : instructions) {
    console.out(Cat("[instruction.\"", instruction->name, "\"]\n"));
    for (const Node& entry : CatalogueEntry(instruction->name).children)
      console.out(Cat(entry.key, " = ", ValueText(entry), '\n'));
  }
  return kExitProved;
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
