#include "src/notation/mlir_text.h"

#include <algorithm>

#include "src/base/scanner.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kLongestExpansionBytes = 1 << 20;

// Of the # or ! at the start of the text, and the name after it.
size_t AliasLength(std::string_view text) {
  const auto is_of_name = [](char c) { return IsNameCharacter(c) || c == '.' || c == '$'; };
  return std::find_if_not(text.begin() + 1, text.end(), is_of_name) - text.begin();
}

}  // namespace

std::optional<AliasDefinition> ReadAliasDefinition(std::string_view line) {
  if (!line.starts_with('#') && !line.starts_with('!')) return std::nullopt;
  const std::string_view name = line.substr(0, AliasLength(line));
  const std::string_view rest = Trim(line.substr(name.size()));
  if (name.size() == 1 || !rest.starts_with('=')) return std::nullopt;
  return AliasDefinition{name, Trim(rest.substr(1))};
}

void MlirAliases::Define(const AliasDefinition& alias) {
  values_[std::string(alias.name)] = Expanded(alias.value);
  used_.erase(std::string(alias.name));
}

std::string MlirAliases::Expanded(std::string_view text, std::string_view signs) {
  std::string expanded;
  for (size_t at; (at = text.find_first_of(signs)) != std::string_view::npos;) {
    const std::string_view name = text.substr(at, AliasLength(text.substr(at)));
    const auto alias = values_.find(name);
    if (alias != values_.end()) used_.emplace(name);
    expanded += Cat(text.substr(0, at), alias == values_.end() ? name : alias->second);
    text.remove_prefix(at + name.size());
    if (expanded.size() > kLongestExpansionBytes)
      throw InputError("these aliases expand to more than 1 MiB");
  }
  return expanded += text;
}

std::string WithoutAliases(std::string_view text) {
  MlirAliases aliases;
  std::string last, statement;
  for (const std::string_view line : Split(text, '\n')) {
    statement += Cat(' ', line);
    if (OpenBrackets(statement) > 0 || Trim(statement).empty()) continue;
    const std::optional<AliasDefinition> alias = ReadAliasDefinition(Trim(statement));
    last = aliases.Expanded(alias ? alias->value : Trim(statement));
    if (alias) aliases.Define(*alias);
    statement.clear();
  }
  return Trim(statement).empty() ? last : std::string(Trim(statement));
}

ShapedType ReadShapedType(std::string_view inside) {
  const std::vector<std::string_view> parts = SplitOutsideBrackets(inside);
  ShapedType shaped{.attributes = {parts.begin() + 1, parts.end()}};
  std::string_view rest = parts[0];
  while (rest.contains('x') && (rest.starts_with('?') || Scanner(rest).AtDigit())) {
    Scanner extent(rest.substr(0, rest.find('x')));
    shaped.shape.push_back(extent.Accept("?") ? ShapedType::kDynamic : extent.Number());
    extent.ExpectEnd();
    if (shaped.shape.back() == 0) throw InputError("an extent must be positive, not 0");
    rest = Trim(rest.substr(rest.find('x') + 1));
  }
  if (shaped.shape.empty()) Scanner(rest).Fail("a shape, such as 128x64xf16");
  shaped.type = rest.contains(".ptr") ? "u64" : rest;
  return shaped;
}

}  // namespace atomcheck
