#include "src/document/rewrite.h"

#include <algorithm>

#include "src/document/tables_of.h"
#include "src/toml/patch.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

Node* Find(Node& table, std::string_view key) {
  const auto found = std::ranges::find(table.children, key, &Node::key);
  return found == table.children.end() ? nullptr : &*found;
}

void Set(Node& table, std::string_view key, Node value) {
  value.key = key;
  if (Node* old = Find(table, key)) {
    *old = std::move(value);
  } else {
    table.children.push_back(std::move(value));
  }
}

void Erase(Node& table, std::string_view key) {
  std::erase_if(table.children, [&](const Node& entry) { return entry.key == key; });
}

Node& Section(Node& root, std::string_view key, Node::Kind kind = Node::Kind::kTable) {
  if (!Find(root, key)) Set(root, key, {.kind = kind});
  return *Find(root, key);
}

bool Same(const Node& a, const Node& b) { return ValueText(a) == ValueText(b); }

// `before` is how the writer would say what the author's `source` says. Wherever `after` agrees
// with it, the author's spelling stays.
Node Merged(Node source, const Node& before, const Node& after) {
  if (Same(before, after)) return source;
  if (source.kind != after.kind || before.kind != after.kind) return after;
  if (after.kind == Node::Kind::kArray) {
    const size_t length = after.children.size();
    if (source.children.size() != length || before.children.size() != length) return after;
    for (size_t i = 0; i < length; ++i)
      source.children[i] = Merged(source.children[i], before.children[i], after.children[i]);
    return source;
  }
  if (after.kind != Node::Kind::kTable) return after;
  for (const Node& entry : before.children) {
    if (!after.Find(entry.key)) Erase(source, entry.key);
  }
  for (const Node& entry : after.children) {
    const Node* was = before.Find(entry.key);
    const Node* spelled = source.Find(entry.key);
    if (was && Same(*was, entry)) continue;
    Set(source, entry.key, was && spelled ? Merged(*spelled, *was, entry) : entry);
  }
  return source;
}

class Rewrite {
 public:
  Rewrite(const Document& before, const Document& after)
      : before_(before), after_(after), root_(before.source) {}

  Node Root() {
    Symbols();
    Assumptions();
    for (size_t i = 0; i < before_.atoms.size(); ++i) OwnAtom(before_.atoms[i], after_.atoms.at(i));
    for (size_t i = 0; i < before_.tensors.size(); ++i)
      Tensor(before_.tensors[i], after_.tensors.at(i));
    for (size_t i = 0; i < before_.maps.size(); ++i) Map(before_.maps[i], after_.maps.at(i));
    Steps();
    return root_;
  }

 private:
  void Symbols() {
    for (const auto& [name, symbol] : after_.scope) {
      const Node declaration = SymbolValue(symbol);
      const auto old = before_.scope.find(name);
      if (old == before_.scope.end() || !Same(SymbolValue(old->second), declaration))
        Set(Section(root_, "symbols"), name, declaration);
    }
  }

  // Each `?` of a printed layout declared its own symbol, which a written layout only names.
  void DeclareUnknowns() {
    for (const Expr& symbol : before_.symbols) {
      Node& symbols = Section(root_, "symbols");
      const std::string& name = symbol.variable().name;
      if (!symbols.Find(name)) Set(symbols, name, SymbolValue(symbol));
    }
  }

  void Assumptions() {
    const Node* given = before_.source.Find("assume");
    Node list{.kind = Node::Kind::kArray};
    bool differs = false;
    for (size_t i = 0; i < after_.assumptions.size(); ++i) {
      const Expr& condition = after_.assumptions[i].value;
      const bool is_old =
          i < before_.assumptions.size() && before_.assumptions[i].value.id() == condition.id();
      list.children.push_back(is_old ? given->OneOrMany()[i] : ValueOf(condition));
      differs |= !is_old;
    }
    if (differs) Set(root_, "assume", list);
  }

  void OwnAtom(const Atom& before, const Atom& after) {
    if (!before.traits || !after.traits) return;
    const Node was = TableOf(*before.traits);
    const Node wanted = TableOf(*after.traits);
    if (Same(was, wanted)) return;
    Node source = Merged(before.source, was, wanted);
    // A `ref` that spelled out one of the two layouts must follow it.
    const Node* ref = source.Find("ref");
    if (ref && ref->text.contains(':')) Set(source, "ref", wanted.Get("ref"));
    Set(Section(root_, "atom"), before.name, source);
  }

  void Tensor(const TensorDecl& before, const TensorDecl& after) {
    Node was = TableOf(before, before_);
    const Node wanted = TableOf(after, after_);
    if (Same(was, wanted)) return;
    const char* const bare_key = before.space == Space::kRegisters ? "tv" : "layout";
    const bool is_bare = before.source.kind != Node::Kind::kTable;
    Node source = is_bare ? Node{} : before.source;
    if (is_bare) Set(source, bare_key, before.source);
    if (ToString(before.layout) != ToString(after.layout)) {
      // The written layout is whole, and has no printed pointer to tell its alignment.
      for (const char* key : {"shape", "swizzle_unit"}) Erase(source, key);
      if (!source.Find("align")) Erase(was, "align");
      DeclareUnknowns();
    }
    source = Merged(source, was, wanted);
    // A printed pointer may tell another alignment than the usual one.
    if (before.align_bytes != after.align_bytes && !after.address_bytes)
      Set(source, "align", ValueOf(after.align_bytes));
    const bool stays_bare = is_bare && source.children.size() == 1;
    Set(Section(root_, ToString(before.space)), before.name,
        stays_bare ? source.children[0] : source);
  }

  void Map(const MapDecl& before, const MapDecl& after) {
    Node source = Merged(before.source, TableOf(before, before_), TableOf(after, after_));
    if (before.map.type != after.map.type && source.Find("recast")) Erase(source, "dtype");
    // The reader gives strides of 1 where they are not stated, whatever the rank.
    const auto is_one = [](const Expr& stride) { return stride.Is(1); };
    const bool is_dense = std::ranges::all_of(after.map.element_strides, is_one);
    if (is_dense && before.map.element_strides.size() != after.map.element_strides.size())
      Erase(source, "element_strides");
    Set(Section(root_, "tensor_map"), before.map.name, source);
  }

  void Steps() {
    if (after_.steps.empty()) return;
    std::vector<Node>& items = Section(root_, "step", Node::Kind::kArray).children;
    items.clear();
    for (const StepDecl& step : after_.steps) {
      const auto model = std::ranges::find_if(before_.steps, [&](const StepDecl& old) {
        return old.source.location.line == step.source.location.line &&
               old.source.location.column == step.source.location.column;
      });
      items.push_back(model == before_.steps.end()
                          ? TableOf(step)
                          : Merged(model->source, TableOf(*model), TableOf(step)));
    }
  }

  const Document& before_;
  const Document& after_;
  Node root_;
};

}  // namespace

std::string Rewritten(std::string_view text, const Document& document, const Document& changed) {
  return Patched(text, document.source, Rewrite(document, changed).Root());
}

}  // namespace atomcheck
