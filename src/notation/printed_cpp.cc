// CuTe's layouts as C++ types, from source code or from a compiler's message.
#include <algorithm>

#include "src/expr/syntax.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {
namespace {

// "cute::C<8>" has the name C and one argument, whose name is 8.
struct Type {
  std::string_view name;
  std::vector<Type> arguments;

  const Type& Argument(size_t i) const {
    if (i >= arguments.size()) throw InputError(Cat('`', name, "` has too few arguments"));
    return arguments[i];
  }
};

Type ParseType(std::string_view text, int depth) {
  if (depth > kDeepestNesting) throw InputError("this type is nested too deeply");
  text = Trim(text);
  if (text.starts_with("const ")) text = Trim(text.substr(text.find(' ')));
  if (text.ends_with("{}")) text = Trim(text.substr(0, text.size() - 2));
  // Some compilers print a number with its type, as in (int)8.
  if (text.starts_with('(') && !text.ends_with(')')) text.remove_prefix(text.find(')') + 1);
  const size_t open = text.find_first_of("<(");
  Type type{Trim(text.substr(0, open))};
  if (type.name.contains("::")) type.name.remove_prefix(type.name.rfind(':') + 1);
  if (open == std::string_view::npos || type.name.empty())
    return {text.contains("::") ? type.name : text};
  if (!text.ends_with(text[open] == '<' ? '>' : ')'))
    throw InputError(Cat('`', type.name, text[open], "` is never closed"));
  for (const std::string_view argument :
       SplitOutsideBrackets(text.substr(open + 1, text.size() - open - 2))) {
    type.arguments.push_back(ParseType(argument, depth + 1));
  }
  return type;
}

bool IsOneOf(const Type& type, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, type.name);
}

int64_t NumberOf(const Type& type) { return Narrow(ParseExpr(type.name, {}).bounds().low); }

std::string TupleText(const Type& type) {
  if (IsOneOf(type, {"tuple", "Shape", "Stride", "make_shape", "make_stride"})) {
    std::vector<std::string> entries;
    for (const Type& entry : type.arguments) entries.push_back(TupleText(entry));
    return Cat('(', Join(entries, ","), ')');
  }
  if (IsOneOf(type, {"C", "Int"})) return Cat('_', NumberOf(type.Argument(0)));
  if (IsOneOf(type, {"constant", "integral_constant"})) return Cat('_', NumberOf(type.Argument(1)));
  if (IsOneOf(type, {"ScaledBasis", "E"})) {
    std::string text = type.name == "E" ? "_1" : TupleText(type.Argument(0));
    for (size_t i = type.arguments.size(); i-- > (type.name == "E" ? 0 : 1);)
      text += Cat('@', NumberOf(type.arguments[i]));
    return text;
  }
  if (IsOneOf(type,
              {"int", "long", "long int", "long long", "unsigned", "unsigned int", "unsigned long",
               "long unsigned int", "int32_t", "uint32_t", "int64_t", "uint64_t", "size_t"}))
    return "?";
  if (type.name.starts_with("_m")) return Cat("_-", type.name.substr(2));
  if (type.name.starts_with('_') || Scanner(type.name).AtDigit()) return std::string(type.name);
  throw InputError(Cat('`', type.name,
                       "` is not a number of CuTe's; to have aliases resolved, print the layout"));
}

// CuTe's text, with whatever comes before the shape.
std::string LayoutText(const Type& type) {
  if (IsOneOf(type, {"Layout", "make_layout"}))
    return TupleText(type.Argument(0)) +
           (type.arguments.size() > 1 ? ":" + TupleText(type.arguments[1]) : "");
  if (type.name == "decltype") return LayoutText(type.Argument(0));
  if (type.name == "Swizzle")
    return Cat("Sw<", NumberOf(type.Argument(0)), ',', NumberOf(type.Argument(1)), ',',
               NumberOf(type.Argument(type.arguments.size() > 2 ? 2 : 0)), '>');
  if (type.name == "smem_ptr_flag_bits")
    return Cat("smem_ptr[", NumberOf(type.Argument(0)), "b](unset)");
  if (!IsOneOf(type, {"ComposedLayout", "composition"})) return TupleText(type);
  std::vector<std::string> parts;
  for (const Type& part : type.arguments) parts.push_back(LayoutText(part));
  return Join(parts, " o ");
}

}  // namespace

std::optional<PrintedLayout> ReadCppLayout(std::string_view text) {
  if (text.starts_with("using ")) text = Trim(text.substr(text.find('=') + 1));
  if (text.ends_with(';')) text.remove_suffix(1);
  Scanner scanner(text);
  scanner.Accept("const ");
  scanner.Accept("::");
  scanner.Accept("cute::");
  const Type head{scanner.Name()};
  if (!IsOneOf(head, {"Layout", "ComposedLayout", "decltype", "composition", "make_layout"}) ||
      (!scanner.LooksAt("<") && !scanner.LooksAt("(")))
    return std::nullopt;
  return ReadPrintedLayout(LayoutText(ParseType(text, 0)));
}

}  // namespace atomcheck
