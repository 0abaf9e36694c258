#include "src/document/writer.h"

#include <algorithm>
#include <utility>

#include "src/document/tables_of.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

constexpr size_t kCommentColumns = 98;

std::string Header(std::string_view section, std::string_view name) {
  return Cat('[', section, '.', KeyText(name), ']');
}

Location OriginOf(const Node& entry, const DeclOrigins& origins) {
  for (const auto& [part, origin] : origins.parts) {
    if (ToString(part) == entry.key) return origin;
  }
  return origins.whole;
}

template <typename T>
void AppendAll(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

void DocumentWriter::Comment(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  std::string line = "#";
  for (const std::string_view word : Split(plain, ' ')) {
    if (line.size() > 1 && line.size() + word.size() > kCommentColumns)
      comments_.push_back({std::exchange(line, "#")});
    if (!word.empty()) line += Cat(' ', word);
  }
  comments_.push_back({line});
}

void DocumentWriter::AddTopLine(std::string_view path, const Node& value, Location origin) {
  AppendAll(top_, std::exchange(comments_, {}));
  top_.push_back({Cat(path, " = ", ValueText(value)), origin});
}

void DocumentWriter::AddTable(const std::string& header, const Node& table,
                              const DeclOrigins& origins) {
  tables_.emplace_back();
  AppendAll(tables_, std::exchange(comments_, {}));
  tables_.push_back({header, origins.whole});
  for (const Node& entry : table.children)
    tables_.push_back({AssignmentText(entry), OriginOf(entry, origins)});
}

void DocumentWriter::SetArchitecture(const Architecture& architecture) {
  AddTopLine("arch", ValueOf(architecture.name));
}

void DocumentWriter::SetType(const ElementType& type) {
  declared_.type = type;
  AddTopLine("type", ValueOf(type.name));
}

void DocumentWriter::SetCluster(int64_t ctas) { AddTopLine("cluster", ValueOf(ctas)); }

void DocumentWriter::Allow(const std::vector<Rule>& rules) {
  if (!rules.empty()) AddTopLine("allow", ValueOf(rules));
}

void DocumentWriter::AddSymbol(const Expr& variable, Location origin) {
  AddTopLine("symbols." + KeyText(variable.variable().name), SymbolValue(variable), origin);
}

void DocumentWriter::AddConstant(std::string_view name, int64_t value) {
  AddTopLine("symbols." + KeyText(name), ValueOf(value));
}

void DocumentWriter::Assume(const std::vector<Expr>& conditions, Location origin) {
  if (!conditions.empty()) AddTopLine("assume", ValueOf(conditions), origin);
}

void DocumentWriter::Add(const ListedInstruction& instruction, const DeclOrigins& origins) {
  AddTable(Header("instruction", instruction.name), TableOf(instruction), origins);
}

void DocumentWriter::Add(const AtomDecl& atom, const DeclOrigins& origins) {
  AddTable(Header("atom", atom.name), TableOf(atom), origins);
}

void DocumentWriter::Add(TensorDecl tensor, const DeclOrigins& origins) {
  if (tensor.type.name.empty()) tensor.type = declared_.type.value();
  AddTable(Header(ToString(tensor.space), tensor.name), TableOf(tensor, declared_), origins);
  declared_.tensors.push_back(std::move(tensor));
}

void DocumentWriter::AddPrinted(const TensorDecl& tensor, std::string_view printed_layout) {
  TensorDecl& typed = declared_.tensors.emplace_back(tensor);
  if (typed.type.name.empty()) typed.type = declared_.type.value();
  Node table = TableOf(typed, declared_);
  std::ranges::find(table.children, "layout", &Node::key)->text = printed_layout;
  AddTable(Header(ToString(tensor.space), tensor.name), table, {});
}

void DocumentWriter::Add(const MapDecl& map, const DeclOrigins& origins) {
  AddTable(Header("tensor_map", map.map.name), TableOf(map, declared_), origins);
}

void DocumentWriter::Add(const StepDecl& step, const DeclOrigins& origins) {
  AddTable("[[step]]", TableOf(step), origins);
}

void DocumentWriter::Add(const KernelDecl& kernel) {
  std::vector<std::string> statements;
  statements.reserve(kernel.statements.size());
  for (const Ensure& statement : kernel.statements) statements.push_back(statement.text);
  if (!statements.empty()) AddTopLine("ensure", ValueOf(statements));
  AddTable("[kernel]", TableOf(kernel, declared_), {});
}

void DocumentWriter::AddOwnOf(const Document& document) {
  for (const std::string_view section : {"instruction", "atom"}) {
    for (const Node& entry : document.source.EntriesOf(section))
      AddTable(Header(section, entry.key), entry, {entry.location});
  }
}

void DocumentWriter::Append(const DocumentWriter& other) {
  if (!comments_.empty()) tables_.emplace_back();
  AppendAll(tables_, std::exchange(comments_, other.comments_));
  AppendAll(top_, other.top_);
  AppendAll(tables_, other.tables_);
  AppendAll(declared_.tensors, other.declared_.tensors);
}

WrittenDocument DocumentWriter::Written() const {
  WrittenDocument written;
  for (const Lines* lines : {&top_, &tables_, &comments_}) {
    for (const auto& [line, origin] : *lines) {
      if (line.empty() && written.text.empty()) continue;
      written.text += line + '\n';
      written.origins.push_back(origin);
    }
  }
  return written;
}

std::string DocumentText(const Document& document) {
  DocumentWriter out;
  if (document.architecture) out.SetArchitecture(*document.architecture);
  if (document.type) out.SetType(*document.type);
  // Without the key, a cluster is as large as the instructions need.
  if (document.cluster_ctas != 1 || document.source.Find("cluster"))
    out.SetCluster(document.cluster_ctas);
  out.Allow(document.allowed);
  for (const Expr& symbol : document.symbols) out.AddSymbol(symbol);
  for (const auto& [name, value] : document.scope) {
    if (value.constant()) out.AddConstant(name, Narrow(*value.constant()));
  }
  std::vector<Expr> assumptions;
  assumptions.reserve(document.assumptions.size());
  for (const Located<Expr>& assumption : document.assumptions)
    assumptions.push_back(assumption.value);
  out.Assume(assumptions);
  out.AddOwnOf(document);
  for (const TensorDecl& tensor : document.tensors) out.Add(tensor);
  for (const MapDecl& map : document.maps) out.Add(map);
  for (const StepDecl& step : document.steps) out.Add(step);
  if (document.kernel) out.Add(*document.kernel);
  return out.Text();
}

std::string LoneAtomText(const std::string& name, const std::optional<ElementType>& type) {
  DocumentWriter out;
  if (type) out.SetType(*type);
  out.Add(AtomDecl{.name = name, .cute = name});
  return out.Text();
}

Expr SizeSymbol(std::string name, Int multiple) {
  return Expr::Variable(
      {std::move(name), {multiple, kLargestSymbol / multiple * multiple}, multiple});
}

}  // namespace atomcheck
