#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/document/readers.h"

namespace atomcheck {
namespace {

constexpr size_t kLaunchRank = 3;
constexpr int kDeepestStruct = 16;

bool IsTensor(const Document& document, std::string_view name) {
  return std::ranges::contains(document.tensors, name, &TensorDecl::name);
}

bool IsMap(const Document& document, std::string_view name) {
  return std::ranges::contains(document.maps, name,
                               [](const MapDecl& decl) { return decl.map.name; });
}

std::vector<std::string> NamesIn(const Document& document) {
  std::vector<std::string> names;
  for (const TensorDecl& tensor : document.tensors) names.push_back(tensor.name);
  for (const MapDecl& decl : document.maps) names.push_back(decl.map.name);
  for (const auto& [name, value] : document.scope) names.push_back(name);
  return names;
}

ArgumentDecl::Number ReadNumber(const Node& node, const Document& document) {
  if (node.kind == Node::Kind::kReal) return {node.real};
  if (node.kind == Node::Kind::kBoolean) return {Expr(node.number), FindType("u8")};
  if (node.kind != Node::Kind::kInteger && node.kind != Node::Kind::kString)
    node.Fail("an argument is a tensor, a tensor map, a number, or a list of a struct's fields");
  return {node.Expression(document.scope)};
}

ArgumentDecl ReadNamedArgument(const Node& node, const Document& document) {
  const std::string name(Trim(node.text));
  const bool is_tensor = IsTensor(document, name), is_map = IsMap(document, name);
  const int meanings = int{is_tensor} + int{is_map} + int{document.scope.contains(name)};
  if (meanings > 1) {
    node.Fail(Cat('`', name, "` names both ", is_tensor ? "a tensor" : "a symbol", " and ",
                  is_map ? "a tensor map" : "a symbol", "; rename one of them"));
  }
  if (is_tensor) return {node.location, ArgumentDecl::Address{name}};
  if (is_map) return {node.location, ArgumentDecl::Map{name}};
  const std::string_view first_name = Scanner(name).Name();
  if (meanings == 0 && first_name == name) {
    node.Fail(Cat("there is no tensor, tensor map or symbol `", name, '`',
                  Suggestion(name, NamesIn(document))));
  }
  if (IsTensor(document, first_name) && !document.scope.contains(first_name)) {
    node.Fail(Cat("a place within a tensor is written { address_of = \"", first_name,
                  "\", offset = BYTES }"));
  }
  return {node.location, ReadNumber(node, document)};
}

ArgumentDecl ReadArgumentTable(const Node& node, const Document& document) {
  node.AllowKeys({"address_of", "offset", "value", "type"});
  if (const Node* name = node.Find("address_of")) {
    node.ForbidKeys({"value", "type"}, "`address_of`");
    if (IsTensor(document, name->String()) || !IsMap(document, name->text))
      return {node.location, ReadAddress(node, document)};
    node.ForbidKeys({"offset"}, "the address of a tensor map");
    return {node.location, ArgumentDecl::Address{name->text}};
  }
  node.ForbidKeys({"offset"}, "a `value`");
  ArgumentDecl::Number number = ReadNumber(node.Get("value"), document);
  const Node& type = node.Get("type");
  number.type = At(type.location, [&] { return FindType(type.String()); });
  return {node.location, number};
}

ArgumentDecl ReadArgumentAt(const Node& node, const Document& document, int depth) {
  if (node.kind == Node::Kind::kString) return ReadNamedArgument(node, document);
  if (node.kind == Node::Kind::kTable) return ReadArgumentTable(node, document);
  if (node.kind != Node::Kind::kArray) return {node.location, ReadNumber(node, document)};
  if (depth == kDeepestStruct) node.Fail(Cat("structs nest at most ", kDeepestStruct, " deep"));
  ArgumentDecl::Struct fields;
  for (const Node& field : node.children)
    fields.push_back(ReadArgumentAt(field, document, depth + 1));
  return {node.location, fields};
}

std::vector<Expr> ReadLaunchExtents(const Node& node, const Scope& scope) {
  std::vector<Expr> extents;
  if (node.kind != Node::Kind::kTable) {
    for (const Node& item : node.OneOrMany()) extents.push_back(item.Expression(scope));
  }
  if (extents.empty() || extents.size() > kLaunchRank)
    node.Fail(Cat('`', node.key, "` has one, two or three extents, as in [x, y, z]"));
  return extents;
}

Ensure ReadStatement(const Node& node) {
  const std::string& text = node.String();
  try {
    return ParseEnsure(text, node.location);
  } catch (const InputError& error) {
    node.Fail(Cat(error.what(), "\na statement is a copy or a product, as in B(j,i) = A(i,j) or ",
                  "C(m,n) = A(m,k) * B(k,n)"));
  }
}

std::vector<Ensure> ReadStatements(const Node& node, const Document& document) {
  std::vector<Tensor> tensors;
  tensors.reserve(document.tensors.size());
  for (const TensorDecl& decl : document.tensors)
    tensors.push_back({.name = decl.name, .type = decl.type, .layout = decl.layout});
  std::vector<Ensure> statements;
  for (const Node& item : node.OneOrMany()) {
    statements.push_back(ReadStatement(item));
    CheckEnsure(statements.back(), tensors);
  }
  return statements;
}

// In TOML a key that follows a table's header belongs to that table.
void RefuseStrayKeys(const Node& table, const std::string& header) {
  for (const char* key : {"ensure", "arch", "type", "allow", "symbols", "assume", "global"}) {
    if (const Node* stray = table.Find(key))
      stray->Fail(Cat('`', key, "` goes at the top of the document, above [", header, ']'));
  }
}

void ReadCode(const Node& entry, KernelDecl& kernel) {
  if (const Node* ptx = entry.Find("ptx")) {
    entry.ForbidKeys({"file"}, "`ptx`");
    kernel.ptx = ptx->String();
    return;
  }
  if (!entry.Find("file")) entry.Fail("a kernel needs the `file` of its PTX, or the `ptx` itself");
  kernel.file = entry.Get("file").String();
  if (kernel.file.empty() || kernel.file.contains('\0'))
    entry.Get("file").Fail("`file` must name a file");
}

}  // namespace

void CheckKernelSections(const Node& root) {
  if (const Node* kernel = root.Find("kernel")) {
    if (kernel->kind == Node::Kind::kArray)
      kernel->Fail("a document has one launch, under [kernel]");
    RefuseStrayKeys(*kernel, "kernel");
    for (const Node& map : root.EntriesOf("tensor_map"))
      RefuseStrayKeys(map, "tensor_map." + map.key);
    if (const Node* cluster = root.Find("cluster"))
      cluster->Fail("a kernel's `cluster` goes under [kernel], as in cluster = [2]");
    root.ForbidKeys({"step", "shared", "tmem", "registers", "atom", "instruction"},
                    "a [kernel], whose PTX says all that happens on the chip");
  } else if (const Node* ensure = root.Find("ensure")) {
    ensure->Fail("`ensure` says what a [kernel] computes, and this document has none");
  }
}

ArgumentDecl::Address ReadAddress(const Node& node, const Document& document) {
  if (node.kind != Node::Kind::kTable) return {document.TensorNamed(node).name};
  node.AllowKeys({"address_of", "offset"});
  return {document.TensorNamed(node.Get("address_of")).name,
          node.ExpressionOr("offset", 0, document.scope)};
}

ValueRange ReadValueRange(const Node& node, const ElementType& type, const Document& document) {
  if (!document.source.Find("kernel"))
    node.Fail("`values` bounds a table that a [kernel] reads, and this document has none");
  if (!IsInteger(type)) node.Fail(Cat("`values` is for a tensor of integers, not of ", type.name));
  const std::string_view text = node.String();
  const size_t dots = text.find("..");
  if (dots == std::string::npos) node.Fail("`values` is a range, such as \"0..P-1\"");
  const ValueRange range = At(node.location, [&] {
    return ValueRange{ParseExpr(text.substr(0, dots), document.scope),
                      ParseExpr(text.substr(dots + 2), document.scope)};
  });
  if (range.least.bounds().low > range.most.bounds().high) node.Fail("this range is empty");
  return range;
}

bool IsInteger(const ElementType& type) {
  return type.name.size() > 1 && (type.name[0] == 's' || type.name[0] == 'u') &&
         std::isdigit(static_cast<unsigned char>(type.name[1]));
}

KernelDecl ReadKernel(const Node& entry, const Document& document) {
  entry.AllowKeys({"file", "ptx", "name", "grid", "block", "cluster", "shared_bytes", "args"});
  const Scope& scope = document.scope;
  KernelDecl kernel{.source = entry, .name = entry.StringOr("name", "")};
  ReadCode(entry, kernel);
  kernel.grid = ReadLaunchExtents(entry.Get("grid"), scope);
  kernel.block = ReadLaunchExtents(entry.Get("block"), scope);
  if (entry.Find("cluster")) kernel.cluster = ReadLaunchExtents(entry.Get("cluster"), scope);
  kernel.shared_bytes = entry.ExpressionOr("shared_bytes", 0, scope);
  for (const Node& item : entry.ItemsOf("args"))
    kernel.arguments.push_back(ReadArgumentAt(item, document, 0));
  if (const Node* ensure = document.source.Find("ensure"))
    kernel.statements = ReadStatements(*ensure, document);
  return kernel;
}

}  // namespace atomcheck
