#include <algorithm>

#include "src/catalogue/family.h"
#include "src/catalogue/read_instruction.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/wrapper.h"
#include "src/document/descriptor_starts.h"
#include "src/document/mma_layouts.h"
#include "src/document/printed_copy.h"
#include "src/document/readers.h"

namespace atomcheck {
namespace {

constexpr int64_t kFormat = 1;
constexpr size_t kMostDeclarations = 1024;

// "?", "?{div=8}", "0..3" or a number.
VariableInfo ReadSymbol(const Node& node) {
  VariableInfo info{.name = node.key, .bounds = {1, kLargestSymbol}};
  if (node.kind == Node::Kind::kInteger) return {node.key, {node.number, node.number}};
  Scanner scanner(node.String());
  if (!scanner.Accept("?")) {
    if (!scanner.AtDigit()) scanner.Fail("`?`, `?{div=8}` or a range such as `0..3`");
    info.bounds.high = info.bounds.low = scanner.Number();
    if (scanner.Accept("..")) info.bounds.high = scanner.Number();
  } else if (scanner.Accept("{")) {
    if (!scanner.Accept("i32")) scanner.Accept("i64");
    if (scanner.Accept("div")) {
      scanner.Expect("=");
      info.step = scanner.Number();
      if (info.step < 1) node.Fail("a divisor must be positive");
      info.bounds = {info.step, kLargestSymbol / info.step * info.step};
    }
    scanner.Expect("}");
  }
  scanner.ExpectEnd();
  if (info.bounds.low > info.bounds.high || info.bounds.high > kLargestSymbol) {
    node.Fail("a symbol needs some value, and none above 2^40");
  }
  return info;
}

// Those that are declared, and one for each `?` in a tensor's layout.
std::vector<Node> SymbolEntries(const Document& document) {
  const Node& root = document.source;
  std::vector<Node> entries = root.EntriesOf("symbols");
  for (const std::string_view space : {"global", "shared"}) {
    for (const Node& tensor : root.EntriesOf(space)) {
      const Node* layout = tensor.kind == Node::Kind::kTable ? tensor.Find("layout") : &tensor;
      if (!layout || !layout->text.contains('?')) continue;
      for (const auto& [name, declaration] :
           NameUnknowns(PrintedLayoutOf(tensor, document).text, tensor.key).symbols) {
        if (std::ranges::contains(entries, name, &Node::key)) continue;
        entries.push_back({.kind = Node::Kind::kString,
                           .key = name,
                           .key_location = tensor.key_location,
                           .location = tensor.location,
                           .text = declaration});
      }
    }
  }
  return entries;
}

void ReadSymbols(const ReadOptions& options, Document& document) {
  for (const Node& node : SymbolEntries(document)) {
    const bool reserved =
        std::ranges::contains(std::array<std::string_view, 3>{"lane", "warp", "thread"}, node.key);
    if (node.key.empty() || Scanner(node.key).Name() != node.key || reserved) {
      throw InputError(Cat('`', node.key, "` cannot name a symbol"), node.key_location);
    }
    VariableInfo info = At(node.location, [&] { return ReadSymbol(node); });
    if (const auto set = options.symbol_values.find(node.key); set != options.symbol_values.end()) {
      const int64_t value = set->second;
      if (value < info.bounds.low || value > info.bounds.high || value % info.step != 0) {
        node.Fail(Cat(node.key, " = ", value, " is not among the values declared for it"));
      }
      info.bounds = {value, value};
    }
    const bool is_constant = info.bounds.low == info.bounds.high;
    document.scope[node.key] = is_constant ? Expr(info.bounds.low) : Expr::Variable(info);
    if (!is_constant) document.symbols.push_back(document.scope[node.key]);
  }
  for (const auto& [name, value] : options.symbol_values) {
    if (!document.scope.contains(name)) throw InputError(Cat("there is no symbol `", name, '`'));
  }
  if (const Node* assume = document.source.Find("assume")) {
    for (const Node& item : assume->OneOrMany()) {
      document.assumptions.push_back({item.Expression(document.scope), item.location});
    }
  }
}

void ReadHeader(const ReadOptions& options, Document& document) {
  const Node& root = document.source;
  if (root.IntegerOr("format", kFormat) != kFormat) {
    root.Get("format").Fail(Cat("this version of atomcheck reads format ", kFormat));
  }
  if (const Node* type = root.Find("type")) {
    document.type = At(type->location, [&] { return FindType(type->String()); });
  }
  if (const Node* arch = root.Find("arch")) {
    document.architecture = At(arch->location, [&] { return &FindArchitecture(arch->String()); });
  }
  if (!options.architecture.empty())
    document.architecture = &FindArchitecture(options.architecture);
  for (const Node& rule : root.ItemsOf("allow")) {
    document.allowed.push_back(
        At(rule.location, [&] { return ParseSpelling<Rule>(rule.String(), "rule"); }));
  }
  if (const Node* cluster = root.Find("cluster")) {
    document.cluster_ctas = At(cluster->location, [&] {
      return cluster->kind == Node::Kind::kArray ? Product(cluster->Integers(1))
                                                 : cluster->Integer(1);
    });
    if (document.cluster_ctas > kMostClusterCtas) {
      cluster->Fail(Cat("a cluster has at most ", kMostClusterCtas, " CTAs"));
    }
  }
}

InstructionLookup LookupIn(const Document& document) {
  return [&document](const Node& name) { return document.InstructionsNamed(name); };
}

Traits TraitsNamed(const Node& name, const Document& document) {
  const Atom other = document.AtomNamed(name);
  if (!other.traits) name.Fail(Cat('`', other.name, "` has no layouts of its own"));
  return *other.traits;
}

Atom ReadAtom(const Node& entry, const Document& document) {
  entry.AllowKeys({"instruction", "src", "dst", "ref", "threads", "val_id", "inverse_of", "cute",
                   "operands", "sequence", "in_place", "printed"});
  Atom atom;
  const Node* inverse_of = entry.Find("inverse_of");
  if (const Node* cute = entry.Find("cute")) {
    entry.ForbidKeys({"src", "dst", "ref", "threads", "val_id"}, "`cute`");
    atom = document.AtomNamed(*cute);
  } else if (const Node* printed = entry.Find("printed")) {
    entry.ForbidKeys({"src", "dst", "ref", "threads", "val_id"}, "`printed`");
    const std::optional<PrintedAtom> read =
        At(printed->location, [&] { return ReadPrintedAtom(printed->String()); });
    if (!read) printed->Fail("`printed` takes CuTe's print of a Copy_Atom");
    atom.traits = read->traits;
  } else if (inverse_of && !entry.Find("src") && !entry.Find("dst")) {
    entry.ForbidKeys({"threads", "val_id"}, "`inverse_of` alone");
    Traits traits = TraitsNamed(*inverse_of, document).Inverse();
    if (entry.Find("ref")) traits.ref = traits.of(entry.Get("ref").As<Side>());
    atom.traits = traits;
    inverse_of = nullptr;
  } else {
    atom.traits = ReadTraits(entry);
  }
  atom.name = entry.key;
  atom.source = entry;
  if (inverse_of) atom.undoes = {TraitsNamed(*inverse_of, document), inverse_of->location};
  if (entry.Find("sequence") || entry.BooleanOr("in_place", false)) {
    if (entry.Find("sequence")) entry.ForbidKeys({"instruction", "operands"}, "`sequence`");
    atom.instructions = {std::make_shared<Instruction>(ReadWrapper(entry, LookupIn(document)))};
    atom.operands.clear();
    atom.is_assignment = false;
    return atom;
  }
  if (entry.Find("cute")) entry.ForbidKeys({"in_place"}, "`cute` alone; give the `sequence` too");
  if (const Node* instruction = entry.Find("instruction")) {
    atom.operands.clear();
    atom.instructions = document.InstructionsNamed(*instruction);
    atom.is_assignment = false;
  }
  for (const Node& operand : entry.EntriesOf("operands")) {
    atom.operands[operand.key] = operand.Integer();
  }
  return atom;
}

// An atom may name one that is declared later, so each is read after those that it needs.
void ReadAtoms(Document& document) {
  std::vector<const Node*> waiting;
  for (const Node& entry : document.source.EntriesOf("atom")) waiting.push_back(&entry);
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(waiting, [&](const Node* entry) {
      const std::string needed = entry->StringOr("inverse_of", "");
      return !entry->Find("inverse_of") ||
             std::ranges::none_of(waiting, [&](const Node* other) { return other->key == needed; });
    });
    if (ready == waiting.end()) waiting[0]->Get("inverse_of").Fail("`inverse_of` goes in a circle");
    document.atoms.push_back(ReadAtom(**ready, document));
    waiting.erase(ready);
  }
}

void ReadInstructions(Document& document) {
  const Architecture& target =
      document.architecture ? *document.architecture : DefaultArchitecture();
  const Architectures usual = ArchitecturesFrom(
      *std::ranges::find(AllArchitectures(), target.family, &Architecture::family));
  for (const Node& family : document.source.EntriesOf("instruction")) {
    family.ForbidKeys({"aliases", "former_name", "assignment"}, "a document's own instruction");
    for (const FamilyMember& member : FamilyMember::Of(family)) {
      if (document.instructions.size() == kMostDeclarations)
        family.Fail(Cat("a document may have at most ", kMostDeclarations, " instructions"));
      Instruction instruction = ReadInstruction(member.Instantiate(), usual, LookupIn(document));
      // Only a recording in the project earns more, and a wrapper has what its stages have.
      if (!instruction.is_wrapper) instruction.evidence = Evidence::kUser;
      document.instructions.push_back(
          {std::make_shared<Instruction>(std::move(instruction)), family.location});
    }
  }
}

void ReadTensors(Document& document) {
  // Registers come last, since they may be laid over a tensor in tensor memory.
  for (const Space space :
       {Space::kGlobal, Space::kShared, Space::kTensorMemory, Space::kRegisters}) {
    for (const Node& entry : document.source.EntriesOf(ToString(space))) {
      if (entry.key.empty() || std::ranges::contains(Spellings(space), entry.key) ||
          std::ranges::contains(document.tensors, entry.key, &TensorDecl::name)) {
        throw InputError(Cat("the name `", entry.key, "` is taken"), entry.key_location);
      }
      document.tensors.push_back(
          At(entry.location, [&] { return ReadTensor(entry, space, document); }));
    }
  }
}

}  // namespace

Document ReadDocument(std::string_view text, const ReadOptions& options) {
  Document document{.source = ParseToml(text)};
  const Node& root = document.source;
  root.AllowKeys(kDocumentKeys);
  for (const Node& section : root.children) {
    if (section.children.size() > kMostDeclarations) {
      section.Fail(Cat('`', section.key, "` may have at most ", kMostDeclarations, " entries"));
    }
  }
  CheckKernelSections(root);
  ReadHeader(options, document);
  ReadSymbols(options, document);
  ReadInstructions(document);
  ReadAtoms(document);
  ReadTensors(document);
  for (const Node& entry : root.EntriesOf("tensor_map")) {
    document.maps.push_back(At(entry.location, [&] { return ReadTensorMap(entry, document); }));
  }
  for (const Node& entry : root.ItemsOf("step")) {
    document.steps.push_back(
        At(entry.location, [&] { return ReadStep(entry, document, options.allows_open_steps); }));
  }
  if (const Node* kernel = root.Find("kernel")) document.kernel = ReadKernel(*kernel, document);
  RegroupMmaLayouts(document);
  ResolveDescriptorStarts(document);
  return document;
}

}  // namespace atomcheck
