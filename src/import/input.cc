#include "src/import/input.h"

#include <algorithm>

#include "src/base/scanner.h"
#include "src/document/document.h"
#include "src/import/header/header.h"
#include "src/import/pasted/items.h"
#include "src/import/pasted/log_lines.h"
#include "src/import/pasted/pasted.h"
#include "src/import/pasted/tma_dump.h"

namespace atomcheck {
namespace {

constexpr std::initializer_list<std::string_view> kCppEndings = {
    ".h", ".hh", ".hpp", ".hxx", ".cuh", ".cu", ".cc", ".cpp", ".inl"};
// The keys of a document that hold declarations. A program's settings may be named like the others.
constexpr std::initializer_list<std::string_view> kSections = {"symbols",   "instruction", "atom",
                                                               "global",    "shared",      "tmem",
                                                               "registers", "tensor_map",  "step"};

// "[global.A]", "[[step]]", "shared.sA = ..." or "step = [".
bool IsDeclaration(std::string_view line) {
  // Logs start lines with this word too, as in "kernel.cu(12): ...".
  if (Trim(line) == "[kernel]") return true;
  Scanner scanner(line);
  const bool is_heading = scanner.Accept("[[") || scanner.Accept("[");
  if (!std::ranges::contains(kSections, scanner.Name())) return false;
  if (scanner.Accept(".")) return is_heading || line.contains('=');
  const auto line_ends = [&] { return scanner.AtEnd() || scanner.LooksAt("#"); };
  if (is_heading) return (scanner.Accept("]]") || scanner.Accept("]")) && line_ends();
  if (!scanner.Accept("=")) return false;
  return (scanner.Accept("[") && line_ends()) || scanner.LooksAt("{");
}

// A key that is given a string, or one of a document's that is given anything but a layout.
bool IsSetting(std::string_view line) {
  Scanner scanner(line);
  const std::string_view key = scanner.Name();
  if (key.empty() || !scanner.Accept("=")) return false;
  return scanner.LooksAt("\"") || scanner.LooksAt("'") ||
         (std::ranges::contains(kDocumentKeys, key) && !LooksPrinted(line));
}

// A compiler's message quotes such words too, but starts no line with them.
bool IsCppLine(std::string_view line) {
  Scanner scanner(line);
  if (scanner.Accept("#")) return scanner.Name() == "include";
  const std::string_view word = scanner.Name();
  if (word == "using") return scanner.Name() == "SRegisters";
  return word == "namespace" ||
         ((word == "struct" || word == "template") && line.contains("Copy_Traits"));
}

// What the lines of a text are like.
struct Clues {
  bool has_cpp = false;
  bool has_declaration = false;
  bool has_setting = false;
  bool has_print = false;
};

Clues CluesIn(std::string_view plain_text) {
  const bool may_be_cpp = plain_text.contains("Copy_Traits") || plain_text.contains("SRegisters");
  Clues clues;
  ForEachLine(plain_text, [&](std::string_view line, int) {
    const bool is_setting = IsSetting(line);
    const bool is_comment = Trim(line).starts_with("# ");
    clues.has_cpp |= may_be_cpp && !is_comment && IsCppLine(line);
    clues.has_declaration |= IsDeclaration(line);
    clues.has_setting |= is_setting;
    clues.has_print = clues.has_print || (!is_setting && !is_comment && LooksPrinted(line));
  });
  return clues;
}

}  // namespace

InputKind KindOf(std::string_view name, std::string_view text) {
  CheckPlainText(text);
  const std::string lower = Lowercase(name);
  if (lower.ends_with(".toml")) return InputKind::kDocument;
  if (std::ranges::any_of(kCppEndings,
                          [&](std::string_view ending) { return lower.ends_with(ending); }))
    return text.contains("BatchedTransposeLdsProblem") ? InputKind::kPasted : InputKind::kHeader;
  const std::string plain = PlainText(text);
  if (HasTmaDump(plain) && !plain.contains("[tensor_map.")) return InputKind::kPasted;
  const Clues clues = CluesIn(plain);
  if (clues.has_cpp) return InputKind::kHeader;
  // Settings alone are a document that is yet to declare something, or that misspells a key.
  const bool is_document = clues.has_declaration || (clues.has_setting && !clues.has_print);
  return is_document ? InputKind::kDocument : InputKind::kPasted;
}

Imported Import(const std::string& name, std::string_view text, const ImportOptions& options) {
  const InputKind kind = KindOf(name, text);
  if (kind == InputKind::kHeader) return ImportHeader(name, text, options);
  if (Lowercase(name).ends_with(".ptx")) {
    throw InputError(
        "PTX does not say how it is launched, so give a document that does, such as\n"
        "kernel = { file = \"a.ptx\", grid = [1], block = [128], args = [\"A\", 64] }");
  }
  if (kind == InputKind::kPasted) return ImportPasted(text, options);
  if (std::ssize(text) > kLargestDocumentBytes)
    throw InputError(Cat("a document may have at most ", kLargestDocumentBytes, " bytes"));
  return {std::string(text)};
}

}  // namespace atomcheck
