#include "src/ptx/ptx_text.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

std::string WithoutComments(std::string_view text) {
  std::string code;
  for (const std::string_view line : Split(text, '\n')) {
    // A source position ends with its line, and has no semicolon.
    if (!Trim(line).starts_with(".loc ") && !Trim(line).starts_with(".loc\t"))
      code += Cat(line.substr(0, line.find("//")), '\n');
  }
  return code;
}

std::string_view TakeWord(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n{}"), text.size()));
  const std::string_view word =
      text.substr(0, std::min(text.find_first_of(kSpaces), text.find_first_of("{[", 1)));
  text.remove_prefix(word.size());
  return word;
}

std::vector<std::string> SplitOperands(std::string_view text) {
  std::vector<std::string> operands(1);
  int depth = 0;
  for (const char c : text) {
    depth += (c == '{' || c == '[' || c == '(') - (c == '}' || c == ']' || c == ')');
    if (c == ',' && depth == 0) {
      operands.emplace_back();
    } else if (!kSpaces.contains(c)) {
      operands.back() += c;
    }
  }
  std::erase(operands, "");
  return operands;
}

}  // namespace

std::optional<std::string_view> PtxFunctionBody(std::string_view module, const std::string& name) {
  const size_t head = module.find(Cat(' ', name, '('));
  const size_t open = head == std::string_view::npos ? head : module.find('{', head);
  int depth = 0;
  for (size_t at = open; at < module.size(); ++at) {
    depth += (module[at] == '{') - (module[at] == '}');
    if (depth == 0) return module.substr(open + 1, at - open - 1);
  }
  return std::nullopt;
}

std::vector<PtxStatement> ParsePtx(std::string_view body) {
  const std::string code = WithoutComments(body);
  std::vector<PtxStatement> statements;
  for (std::string_view rest : Split(code, ';')) {
    std::string_view word = TakeWord(rest);
    for (; word.ends_with(':'); word = TakeWord(rest))
      statements.push_back({std::string(word.substr(0, word.size() - 1))});
    PtxStatement statement;
    if (word.starts_with('@')) statement.predicate = std::exchange(word, TakeWord(rest)).substr(1);
    if (word.empty() || word.starts_with('.')) continue;
    statement.mnemonic = word;
    statement.operands = SplitOperands(rest);
    statements.push_back(std::move(statement));
  }
  return statements;
}

std::vector<std::string> PtxVector(const std::string& operand) {
  if (!operand.starts_with('{')) return {operand};
  return SplitOperands(std::string_view(operand).substr(1, operand.size() - 2));
}

std::string PtxString(std::string_view module, const std::string& name) {
  const size_t head = module.find(Cat(' ', name, '['));
  if (head == std::string_view::npos) return "";
  const std::string_view declaration = module.substr(head, module.find(';', head) - head);
  std::string text;
  for (const std::string_view number : Split(
           declaration.substr(std::min(declaration.find('{'), declaration.size() - 1) + 1), ',')) {
    int byte = 0;
    std::from_chars(Trim(number).begin(), number.end(), byte);
    if (byte == 0) break;
    text += static_cast<char>(byte);
  }
  return text;
}

}  // namespace atomcheck
