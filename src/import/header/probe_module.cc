#include "src/import/header/probe_module.h"

#include <algorithm>
#include <utility>

#include "src/base/text.h"

namespace atomcheck {
namespace {

// Between a function's braces. It is found in the text, since it may not be readable.
std::optional<std::string_view> BodyOf(std::string_view text, const std::string& function) {
  const size_t head = text.find(Cat(' ', function, '('));
  const size_t open = head == std::string_view::npos ? head : text.find('{', head);
  int depth = 0;
  for (size_t at = open; at < text.size(); ++at) {
    depth += (text[at] == '{') - (text[at] == '}');
    if (depth == 0) return text.substr(open + 1, at - open - 1);
  }
  return std::nullopt;
}

void EmptyBody(std::string& text, const std::string& function) {
  if (const std::optional<std::string_view> body = BodyOf(text, function))
    text.replace(body->data() - text.data(), body->size(), "\nret;\n");
}

std::optional<std::string> CopyFunctionAt(std::string_view text, int line) {
  const char* const start = Split(text, '\n').at(line - 1).data();
  for (size_t i = 0;; ++i) {
    const std::optional<std::string_view> body = BodyOf(text, CopyFunctionName(i));
    if (!body) return std::nullopt;
    if (body->data() <= start && start <= body->data() + body->size()) return CopyFunctionName(i);
  }
}

}  // namespace

std::string CopyFunctionName(size_t operation) { return Cat("atomcheck_copy_", operation); }

ProbeModule::ProbeModule(std::string text) : text_(std::move(text)) {
  for (std::string readable = text_;;) {
    try {
      module_ = ReadPtx(readable);
      return;
    } catch (const InputError& error) {
      const std::optional<std::string> function = CopyFunctionAt(readable, error.location().line);
      if (!function || !faults_.emplace(*function, error.what()).second)
        throw InputError(Cat("the header's inline assembly is not PTX: ", error.what()));
      EmptyBody(readable, *function);
    }
  }
}

std::string ProbeModule::String(const std::string& variable) const {
  const auto found = std::ranges::find(module_.variables, variable, &PtxVariable::name);
  if (found == module_.variables.end()) return "";
  return found->initial_bytes.substr(0, found->initial_bytes.find('\0'));
}

bool ProbeModule::CanCall(const std::string& function) const {
  const std::optional<std::string_view> body = BodyOf(text_, function);
  return body && !body->contains("atomcheck cannot call");
}

std::optional<std::string> ProbeModule::FaultIn(const std::string& function) const {
  const auto found = faults_.find(function);
  return found == faults_.end() ? std::nullopt : std::optional(found->second);
}

const PtxFunction& ProbeModule::Function(const std::string& function) const {
  const auto found = std::ranges::find(module_.functions, function, &PtxFunction::name);
  if (found == module_.functions.end()) throw InputError("nvcc left copy() out of its output");
  return *found;
}

std::string ProbeModule::TextWithOnly(const std::string& function) const {
  std::string text = text_;
  for (size_t i = 0; BodyOf(text, CopyFunctionName(i)); ++i) {
    if (CopyFunctionName(i) != function) EmptyBody(text, CopyFunctionName(i));
  }
  return text;
}

}  // namespace atomcheck
