#include "src/generate/open_copy.h"

#include "src/catalogue/tables.h"
#include "src/notation/printed_layout.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

std::string OpenTensorLine(std::string_view name, std::string_view text, const LayoutUse& use) {
  std::optional<Space> space;
  for (const Space named : kSpaces) {
    if (text.starts_with(Cat(named, ':'))) space = named;
  }
  if (space) text = Trim(text.substr(text.find(':') + 1));
  if (!space) space = ReadPrintedLayout(text, use).space.value_or(Space::kShared);
  Node table;
  Put(table, space == Space::kRegisters ? "tv" : "layout", text);
  if (!use.shape.empty() && space != Space::kGlobal) Put(table, "shape", use.shape);
  return Cat(*space, '.', name, " = ", ValueText(table), '\n');
}

}  // namespace

std::string OpenCopyDocument(const std::string& from, const std::string& to,
                             const std::string& type, const std::vector<int64_t>& shape) {
  if (type.empty()) throw InputError("give the element type, as in --type f16");
  const LayoutUse use{shape, FindType(type).bits};
  return Cat("type = ", ValueText(ValueOf(type)), '\n', OpenTensorLine("source", from, use),
             OpenTensorLine("destination", to, use));
}

}  // namespace atomcheck
