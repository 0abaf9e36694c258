#include "src/import/header/detours.h"

#include <algorithm>
#include <set>
#include <span>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/import/header/tokens.h"

namespace atomcheck {
namespace {

using Tokens = std::span<const Token>;

size_t IndexOf(Tokens tokens, std::string_view text) {
  return std::ranges::find(tokens, text, &Token::text) - tokens.begin();
}

bool Has(Tokens tokens, std::string_view text) { return IndexOf(tokens, text) < tokens.size(); }

bool IsAt(Tokens tokens, size_t i, std::string_view text) {
  return i < tokens.size() && tokens[i].text == text;
}

// The entries of the list whose bracket is the first token, and what follows it.
struct List {
  std::vector<Tokens> entries;
  Tokens after;
};

List ReadList(Tokens tokens) {
  List list;
  int depth = 0;
  size_t first = 1;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    depth += (text == "(" || text == "<") - (text == ")" || text == ">");
    if (i > 0 && (depth == 0 || (depth == 1 && text == ","))) {
      list.entries.push_back(tokens.subspan(first, i - first));
      first = i + 1;
    }
    if (depth == 0) {
      list.after = tokens.subspan(i + 1);
      break;
    }
  }
  return list;
}

// The names in "template <class A, class... B>". Nothing if one has a default or a constraint.
std::optional<std::set<std::string_view>> FreeTypes(const List& parameters) {
  std::set<std::string_view> names;
  for (const Tokens parameter : parameters.entries) {
    const bool is_type = IsAt(parameter, 0, "class") || IsAt(parameter, 0, "typename");
    const bool is_pack = parameter.size() == 5 && IsAt(parameter, 1, ".");
    if (!is_type || (parameter.size() != 2 && !is_pack)) return std::nullopt;
    names.insert(parameter.back().text);
  }
  return names;
}

// "Tensor<E, L> const& name". It uses up E and L, since a type named twice is a constraint.
bool TakesAnyTensor(Tokens parameter, std::set<std::string_view>& free_types) {
  const size_t name = IndexOf(parameter, "Tensor");
  if (name > IndexOf(parameter, "<") || !IsAt(parameter, name + 1, "<")) return false;
  const List arguments = ReadList(parameter.subspan(name + 1));
  return arguments.entries.size() == 2 && !Has(arguments.after, "::") &&
         std::ranges::all_of(arguments.entries, [&](Tokens argument) {
           return argument.size() == 1 && free_types.erase(argument[0].text) == 1;
         });
}

// Whether only its first parameter decides if this copy_unpack is chosen.
bool IsForAllTensors(Tokens declaration) {
  if (!IsAt(declaration, 0, "template") || Has(declaration, "requires")) return false;
  const List head = ReadList(declaration.subspan(1));
  std::optional<std::set<std::string_view>> free_types = FreeTypes(head);
  const size_t name = IndexOf(head.after, "copy_unpack");
  if (!free_types || !IsAt(head.after, name + 1, "(")) return false;
  const Tokens specifiers = head.after.first(name);
  const List function = ReadList(head.after.subspan(name + 1));
  const bool returns_void = Has(specifiers, "void") && !Has(specifiers, "<");
  if (!returns_void || function.entries.size() != 3) return false;
  for (const Token& token : function.entries[0]) free_types->erase(token.text);
  return TakesAnyTensor(function.entries[1], *free_types) &&
         TakesAnyTensor(function.entries[2], *free_types);
}

// A function that a call of CuTe's with this many arguments might find.
bool Overloads(Tokens declaration, std::string_view function, size_t arguments) {
  const size_t name = IndexOf(declaration, function);
  if (!IsAt(declaration, name + 1, "(")) return false;
  const std::vector<Tokens> parameters = ReadList(declaration.subspan(name + 1)).entries;
  const size_t required =
      std::ranges::count_if(parameters, [](Tokens parameter) { return !Has(parameter, "="); });
  return required <= arguments && arguments <= parameters.size() &&
         (Has(parameters[0], "Copy_Atom") || Has(parameters[0], "TiledCopy") ||
          Has(parameters[arguments - 1], "Tensor"));
}

// "struct Copy_Atom<...>", or its call() alone.
bool Specialises(Tokens declaration, std::string_view type) {
  size_t name = IndexOf(declaration, type);
  if (!IsAt(declaration, name + 1, "<")) return false;
  const Tokens after = ReadList(declaration.subspan(name + 1)).after;
  if (IsAt(after, 0, "::") && IsAt(after, 1, "call")) return true;
  while (IsAt(declaration, name - 1, "::") || IsAt(declaration, name - 1, "cute")) --name;
  return IsAt(declaration, name - 1, "struct") || IsAt(declaration, name - 1, "class");
}

std::optional<Override::Kind> KindOfOverride(Tokens declaration) {
  if (Has(declaration, "copy_unpack"))
    return IsForAllTensors(declaration) ? Override::Kind::kUnpackForAllTensors
                                        : Override::Kind::kUnpackForSomeTensors;
  if (Overloads(declaration, "copy", 3) || Overloads(declaration, "copy_if", 4) ||
      (Has(declaration, "explode") && Has(declaration, "CallCOPY")))
    return Override::Kind::kCopy;
  if (Specialises(declaration, "Copy_Atom") || Specialises(declaration, "TiledCopy"))
    return Override::Kind::kAtom;
  return std::nullopt;
}

// Those of a namespace, and friends, each up to its body or its semicolon. Members and the calls
// within functions are left out.
std::vector<Tokens> FreeDeclarations(Tokens tokens) {
  std::vector<Tokens> declarations;
  int depth = 0;  // Of the braces that open no namespace.
  int parentheses = 0;
  size_t first = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    parentheses = std::max(parentheses + (text == "(") - (text == ")"), 0);
    if (parentheses > 0 || (text != "{" && text != "}" && text != ";")) continue;
    const Tokens statement = tokens.subspan(first, i - first);
    first = i + 1;
    if (!statement.empty() && (depth == 0 || Has(statement, "friend")))
      declarations.push_back(statement);
    const bool opens_namespace =
        depth == 0 &&
        (Has(statement, "namespace") || (statement.size() == 1 && Has(statement, "extern")));
    if (text == "{" && !opens_namespace) ++depth;
    if (text == "}" && depth > 0) --depth;
  }
  return declarations;
}

std::optional<std::string> CauseOfDetour(const Dispatch& dispatch,
                                         const std::vector<Override>& overrides) {
  const bool can_only_be_cutes =
      !std::ranges::contains(overrides, Override::Kind::kUnpackForAllTensors, &Override::kind) &&
      (dispatch.is_unpacked_by_cute || dispatch.all_have_special_unpack);
  if (dispatch.has_special_unpack && !can_only_be_cutes)
    return "its traits have a copy_unpack of their own";
  if (dispatch.changes_under_predicate && !dispatch.is_unpacked_by_cute)
    return "under a predicate its traits' with() gives another operation";
  if (dispatch.has_copy_for_const) return "a const source is given to another copy()";
  for (const auto& [kind, place] : overrides) {
    switch (kind) {
      case Override::Kind::kUnpackForAllTensors:
        continue;  // The compiler has said that it is not chosen.
      case Override::Kind::kUnpackForSomeTensors:
        return Cat(place, " declares a copy_unpack that may be chosen for some tensors");
      case Override::Kind::kCopy:
        return Cat(place, " overloads CuTe's copy");
      case Override::Kind::kAtom:
        return Cat(place, " specialises Copy_Atom or TiledCopy");
    }
  }
  return std::nullopt;
}

}  // namespace

Dispatch Dispatch::From(std::string_view answers) {
  if (answers.size() != 5)
    throw InputError("nvcc left the choice of copy_unpack out of its output");
  return {answers[0] == '1', answers[1] == '1', answers[2] == '1', answers[3] == '1',
          answers[4] == '1'};
}

std::vector<Override> FindOverrides(const TranslationUnit& unit) {
  std::vector<Override> overrides;
  for (const auto& [path, lines] : unit.own_files) {
    const std::vector<Token> tokens = Tokenize(lines);
    for (const Tokens declaration : FreeDeclarations(tokens)) {
      if (const std::optional<Override::Kind> kind = KindOfOverride(declaration))
        overrides.push_back(
            {*kind, Cat(path.substr(path.rfind('/') + 1), ':', declaration[0].line)});
    }
  }
  return overrides;
}

std::optional<std::string> DetourOf(const Dispatch& dispatch,
                                    const std::vector<Override>& overrides) {
  const std::optional<std::string> cause = CauseOfDetour(dispatch, overrides);
  if (!cause) return std::nullopt;
  return Cat("CuTe may not call copy() in the usual way, since ", *cause,
             "; that code is not followed");
}

}  // namespace atomcheck
