#include "src/import/input.h"

#include <algorithm>

#include "src/base/scanner.h"
#include "src/document/document.h"
#include "src/import/header/header.h"
#include "src/import/pasted/pasted.h"
#include "src/import/pasted/tma_dump.h"

namespace atomcheck {
namespace {

// One of a document's top-level keys or headings, or any key that is given a string.
bool IsDocumentLine(std::string_view line) {
  Scanner scanner(line);
  scanner.Accept(kByteOrderMark);
  const bool is_heading = scanner.Accept("[[") || scanner.Accept("[");
  const std::string_view name = scanner.Name();
  if (std::ranges::contains(kDocumentKeys, name))
    return is_heading || scanner.LooksAt("=") || scanner.LooksAt(".");
  return !name.empty() && scanner.Accept("=") && (scanner.LooksAt("\"") || scanner.LooksAt("'"));
}

}  // namespace

InputKind KindOf(std::string_view name, std::string_view text) {
  CheckPlainText(text);
  const std::string lower = Lowercase(name);
  if (lower.ends_with(".toml")) return InputKind::kDocument;
  for (const char* ending : {".h", ".hh", ".hpp", ".hxx", ".cuh", ".cu", ".cc", ".cpp", ".inl"}) {
    if (lower.ends_with(ending))
      return text.contains("BatchedTransposeLdsProblem") ? InputKind::kPasted : InputKind::kHeader;
  }
  const std::vector<std::string_view> lines = Split(text, '\n');
  if (HasTmaDump(text) && !text.contains("[tensor_map.")) return InputKind::kPasted;
  if (text.contains("Copy_Traits") && std::ranges::any_of(lines, [](std::string_view line) {
        return Trim(line).starts_with("#include");
      }))
    return InputKind::kHeader;
  return std::ranges::any_of(lines, IsDocumentLine) ? InputKind::kDocument : InputKind::kPasted;
}

Imported Import(const std::string& name, std::string_view text, const ImportOptions& options) {
  const InputKind kind = KindOf(name, text);
  if (kind == InputKind::kHeader) return ImportHeader(name, text, options);
  if (kind == InputKind::kPasted) return ImportPasted(text, options);
  if (std::ssize(text) > kLargestDocumentBytes)
    throw InputError(Cat("a document may have at most ", kLargestDocumentBytes, " bytes"));
  return {std::string(text)};
}

}  // namespace atomcheck
