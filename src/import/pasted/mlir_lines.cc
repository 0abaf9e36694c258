#include "src/import/pasted/mlir_lines.h"

#include <algorithm>
#include <set>

#include "src/base/scanner.h"
#include "src/import/pasted/log_lines.h"
#include "src/notation/mlir_text.h"

namespace atomcheck {
namespace {

constexpr size_t kLongestStatementBytes = 1 << 20;
constexpr size_t kMostMlirLayouts = 512;

bool IsOfDottedName(char c) { return IsNameCharacter(c) || c == '.'; }

// The names with a dot that stand where an operation's would: not a type's, an attribute's or a
// key's.
std::vector<std::string_view> OperationsIn(std::string_view statement) {
  std::vector<std::string_view> names;
  for (size_t at = 0; at < statement.size(); ++at) {
    if (at > 0 && !std::string_view(" {\"").contains(statement[at - 1])) continue;
    const std::string_view rest = statement.substr(at);
    const std::string_view name =
        rest.substr(0, std::ranges::find_if_not(rest, IsOfDottedName) - rest.begin());
    const std::string_view after = rest.substr(name.size());
    const bool ends_right = after.empty() || after.starts_with('(') || after.starts_with("\"(") ||
                            (after.starts_with(' ') && !Trim(after).starts_with('='));
    if (name.contains('.') && !Scanner(name).AtDigit() && ends_right) names.push_back(name);
    at += name.size();
  }
  return names;
}

bool HasValue(std::string_view line) {
  for (size_t at = 1; at + 1 < line.size(); ++at) {
    if ((line[at] == '%' || line[at] == '@') && IsNameCharacter(line[at + 1]) &&
        !IsNameCharacter(line[at - 1]))
      return true;
  }
  return false;
}

// Outside any region, where a log's own lines may stand too.
bool StartsOperation(std::string_view line) {
  if (line.starts_with('%')) return line.contains(" = ") && !OperationsIn(line).empty();
  if (line.starts_with("module ")) return line.ends_with('{');
  const std::vector<std::string_view> names = OperationsIn(line);
  return !names.empty() && names[0].data() <= line.data() + 1 &&
         (HasValue(line) || line.contains("\"("));
}

// These only hold others.
bool IsStructure(std::string_view operation) {
  return operation.ends_with(".func") || operation.ends_with(".return") ||
         operation.ends_with(".module");
}

bool IsLayoutText(std::string_view text) {
  const bool is_tritons =
      text.starts_with('#') && text.contains('<') &&
      (text.starts_with("#tt") || text.starts_with("#triton") || text.contains("<{"));
  return is_tritons || text.starts_with("memref<") ||
         (text.starts_with("!cute.") && text.contains('"'));
}

// Each of Triton's types that has a layout, and each of CuTe DSL's memrefs.
std::vector<std::string_view> TypesIn(std::string_view text) {
  std::vector<std::string_view> types;
  for (const std::string_view head : {"tensor<", "!ttg.memdesc<", "!cute.memref<"}) {
    for (size_t at = 0; (at = text.find(head, at)) != std::string_view::npos; at += head.size()) {
      const std::string_view rest = text.substr(at + head.size() - 1);
      const bool is_cutes = head.starts_with("!cute");
      if (!is_cutes && !Scanner(rest.substr(1)).AtDigit()) continue;
      const std::string_view inside = InsideBrackets(rest);
      if (is_cutes || SplitOutsideBrackets(inside).size() > 1)
        types.push_back(text.substr(at, head.size() + inside.size() + 1));
    }
  }
  return types;
}

// ttg.target = "cuda:90" or "hip:gfx942", or a chip of nvvm or rocdl.
std::string TargetIn(std::string_view statement) {
  for (const std::string_view head : {"\"cuda:", "\"hip:", "chip = \""}) {
    if (!statement.contains(head)) continue;
    const std::string_view rest = statement.substr(statement.find(head) + head.size());
    const std::string_view name = rest.substr(0, rest.find_first_of("\":"));
    if (head != "\"cuda:") return std::string(name);
    // From Hopper on, Triton compiles for just that generation.
    return Cat("sm_", name, name.size() > 2 || name == "90" ? "a" : "");
  }
  return "";
}

class MlirReader {
 public:
  explicit MlirReader(const std::vector<int64_t>& shape) : shape_(shape) {}

  // The result is whether the line is MLIR's.
  bool Read(std::string_view raw_line, int number) {
    auto [writer, line] = WithoutPrefix(raw_line);
    if (line.starts_with("//")) return true;
    const bool continues = open_.contains(writer);
    if (!continues && open_regions_ <= 0 && !LooksLikeMlir(line)) return false;
    if (line.contains(" //")) line = Trim(line.substr(0, line.find(" //")));
    Located<std::string>& statement =
        open_.try_emplace(writer, "", WholeLine(number)).first->second;
    statement.value += Cat(continues ? " " : "", line);
    if (statement.value.size() > kLongestStatementBytes)
      throw InputError("a statement of MLIR may have at most 1 MiB", statement.location);
    if (OpenBrackets(statement.value) <= 0 || line.ends_with('{'))
      Take(open_.extract(writer).mapped());
    return true;
  }

  PastedMlir Finish() {
    for (const auto& [writer, statement] : open_) Take(statement);
    while (!definitions_.empty()) Retire(definitions_.begin()->first);
    std::ranges::stable_sort(found_.layouts, {},
                             [](const PastedItem& item) { return item.origin.line; });
    return std::move(found_);
  }

 private:
  void Take(const Located<std::string>& statement) {
    At(statement.location, [&] { Take(statement.value, statement.location); });
  }

  void Take(std::string_view statement, Location origin) {
    const std::optional<AliasDefinition> alias = ReadAliasDefinition(statement);
    const std::string_view body = alias ? alias->value : statement;
    if (body.starts_with("loc(")) return;
    // An attribute keeps its alias a little longer, since that names the tensor.
    const std::string typed = aliases_.Expanded(body, "!");
    const std::vector<std::string_view> types = TypesIn(typed);
    for (const std::string_view type : types)
      AddType(type, alias ? alias->name.substr(1) : "", origin);
    const std::string whole = aliases_.Expanded(typed);
    const bool has_map = found_.maps.Read(whole, origin);
    const bool is_bare_layout = types.empty() && !has_map && IsLayoutText(whole);
    if (alias) {
      Retire(alias->name);
      aliases_.Define(*alias);
      if (is_bare_layout) definitions_[std::string(alias->name)] = {whole, origin};
    } else if (is_bare_layout) {
      Add(whole, "", origin);
    } else if (open_regions_ > 0 || StartsOperation(statement)) {
      TakeOperations(whole, origin);
    }
  }

  void TakeOperations(std::string_view statement, Location origin) {
    open_regions_ += std::ranges::count(statement, '{') - std::ranges::count(statement, '}');
    const std::string target = TargetIn(statement);
    if (!target.empty() && !found_.target.value.empty() && target != found_.target.value)
      throw InputError(Cat("this text is for both ", found_.target.value, " and ", target,
                           "; paste one module"));
    if (!target.empty()) found_.target = {target, origin};
    for (const std::string_view name : OperationsIn(statement)) {
      const bool is_generic_form = statement.contains(Cat('"', name, '"'));
      if (IsStructure(name) || (MlirMaps::Understands(name) && !is_generic_form)) continue;
      if (unread_.emplace(name).second)
        found_.unread_operations.push_back({std::string(name), origin});
    }
  }

  void AddType(std::string_view type, std::string_view name, Location origin) {
    if (type.starts_with("!cute")) return Add(std::string(type), name, origin);
    const std::string_view inside = InsideBrackets(type.substr(type.find('<')));
    const ShapedType shaped = ReadShapedType(inside);
    const std::string_view encoding = shaped.attributes[0];
    if (!encoding.contains('<') && encoding.starts_with('#')) name = encoding.substr(1);
    const std::string layout = aliases_.Expanded(encoding);
    const std::string extents = Join(shape_.empty() ? shaped.shape : shape_, "x");
    // Which thread holds an element is the same whatever its type.
    const bool is_in_memory = layout.contains("shared") || layout.contains("tensor_memory");
    if (!is_in_memory && !over_threads_.insert(extents + layout).second) return;
    const std::string_view whole_shape = shaped.attributes.back();
    const bool is_view = shape_.empty() && Scanner(whole_shape).AtDigit();
    Add(Cat("tensor<", is_view ? whole_shape : extents, 'x', shaped.type, ", ", layout, '>'), name,
        origin);
  }

  // An alias that nothing has used is there for its own sake.
  void Retire(std::string_view name) {
    const auto definition = definitions_.find(name);
    if (definition == definitions_.end()) return;
    if (!aliases_.WasUsed(name))
      Add(definition->second.value, name.substr(1), definition->second.location);
    definitions_.erase(definition);
  }

  void Add(const std::string& text, std::string_view name, Location origin) {
    if (!seen_.insert(text).second) return;
    if (found_.layouts.size() == kMostMlirLayouts)
      throw InputError(Cat("paste at most ", kMostMlirLayouts, " different layouts"), origin);
    found_.layouts.push_back({PastedItem::Kind::kLayout, text, origin, std::string(name)});
  }

  const std::vector<int64_t>& shape_;
  PastedMlir found_;
  MlirAliases aliases_;
  std::map<std::string, Located<std::string>> open_;  // By writer, a statement that goes on.
  std::map<std::string, Located<std::string>, std::less<>> definitions_;
  std::set<std::string> seen_, over_threads_, unread_;
  int64_t open_regions_ = 0;
};

}  // namespace

bool LooksLikeMlir(std::string_view line) {
  const size_t tensor = line.find("tensor<");
  const bool has_type =
      line.contains("!ttg.memdesc<") || line.contains("tensormap.descriptor<") ||
      (tensor != std::string_view::npos && line.contains(", #") &&
       Scanner(line.substr(tensor + std::string_view("tensor<").size())).AtDigit());
  return has_type || ReadAliasDefinition(line) || IsLayoutText(line) || StartsOperation(line);
}

PastedMlir FindMlir(std::string_view plain_text, const std::vector<int64_t>& shape) {
  MlirReader reader(shape);
  std::string rest(plain_text);
  ForEachLine(plain_text, [&](std::string_view line, int number) {
    if (reader.Read(line, number))
      rest.replace(line.data() - plain_text.data(), line.size(), line.size(), ' ');
  });
  PastedMlir found = reader.Finish();
  found.rest = std::move(rest);
  return found;
}

}  // namespace atomcheck
