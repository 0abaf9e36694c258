// An entry by the name that its author knows.
#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "src/base/text.h"
#include "src/ptx/module.h"

namespace atomcheck {
namespace {

using Entries = std::vector<const PtxFunction*>;

// "_ZN2ns4copyILi4EEEvPf" -> "ns::copy". The demangler refuses names of over 1,024 characters,
// which CUTLASS's kernels have, so this much is read here.
std::string QualifiedName(std::string_view mangled) {
  if (!mangled.starts_with("_Z")) return std::string(mangled);
  const bool is_nested = mangled.starts_with("_ZN");
  std::string_view rest = mangled.substr(is_nested ? 3 : 2);
  std::vector<std::string_view> parts;
  while (is_nested || parts.empty()) {
    if (rest.starts_with('L')) rest.remove_prefix(1);  // It is static.
    size_t length = 0;
    rest = {std::from_chars(rest.begin(), rest.end(), length).ptr, rest.end()};
    if (length == 0 || length > rest.size()) break;
    const bool is_anonymous = rest.starts_with("_GLOBAL__N") || rest.starts_with("_INTERNAL_");
    if (!is_anonymous) parts.push_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return parts.empty() ? std::string(mangled) : Join(parts, "::");
}

// "ns::copy<4>(float*)", or no more than the qualified name if it cannot be demangled.
std::string Signature(const std::string& mangled) {
  if (!mangled.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!text) return QualifiedName(mangled);
  const std::string signature = ReplaceAll(text.get(), "(anonymous namespace)::", "");
  return signature.starts_with("void ") ? signature.substr(5) : signature;
}

// Without blanks, and without the suffixes that give a template's numbers their types.
std::string Comparable(std::string_view signature) {
  std::string text;
  bool is_in_number = false;
  char previous = ' ';
  for (const char c : signature) {
    const bool is_digit = c >= '0' && c <= '9';
    is_in_number = IsNameCharacter(c) && (IsNameCharacter(previous) ? is_in_number : is_digit);
    if (c != ' ' && !(is_in_number && !is_digit)) text += c;
    previous = c;
  }
  return text;
}

// `name` may leave out the parameters, or those and the template's arguments.
bool Abbreviates(std::string_view name, std::string_view signature) {
  if (!signature.starts_with(name)) return false;
  return signature.size() == name.size() || signature[name.size()] == '(' ||
         signature[name.size()] == '<';
}

bool AbbreviatesWithinNamespace(std::string_view name, std::string_view signature) {
  const size_t end_of_name = signature.find_first_of("<(");
  for (size_t at = signature.find("::"); at < end_of_name; at = signature.find("::", at + 2)) {
    if (Abbreviates(name, signature.substr(at + 2))) return true;
  }
  return false;
}

// Those that it names most exactly.
Entries EntriesNamed(const Entries& entries, std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  const bool needs_signature = name.find_first_of("<(") != std::string_view::npos;
  const std::string wanted = Comparable(ReplaceAll(name, "(anonymous namespace)::", ""));
  Entries qualified, unqualified;
  for (const PtxFunction* entry : entries) {
    if (entry->name == name) return {entry};
    const std::string known =
        Comparable(needs_signature ? Signature(entry->name) : QualifiedName(entry->name));
    if (Abbreviates(wanted, known)) qualified.push_back(entry);
    if (AbbreviatesWithinNamespace(wanted, known)) unqualified.push_back(entry);
  }
  return qualified.empty() ? unqualified : qualified;
}

// Each as it can be asked for.
std::string ListEntries(const Entries& entries) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(entries.size(), kMostListed); ++i) {
    const std::string& mangled = entries[i]->name;
    const std::string plain = QualifiedName(mangled);
    const std::string signature = Signature(mangled);
    const bool is_enough = EntriesNamed(entries, plain).size() == 1;
    names.push_back(Cat('`', is_enough ? plain : signature == plain ? mangled : signature, '`'));
  }
  if (entries.size() > kMostListed)
    names.push_back(Cat("and ", entries.size() - kMostListed, " more"));
  return Join(names, ", ");
}

}  // namespace

const PtxFunction& FindEntry(const PtxModule& module, std::string_view name) {
  Entries entries;
  for (const PtxFunction& function : module.functions) {
    if (function.is_entry && function.is_defined) entries.push_back(&function);
  }
  if (entries.empty())
    throw InputError(
        "the PTX has no entry; a template's kernel is there only if it is instantiated");
  const Entries found = name.empty() ? entries : EntriesNamed(entries, Trim(name));
  if (found.size() == 1) return *found[0];
  if (name.empty())
    throw InputError(
        Cat("the PTX has ", entries.size(), " entries, so name one: ", ListEntries(entries)));
  if (found.empty())
    throw InputError(Cat("the PTX has no entry `", name, "`; it has ", ListEntries(entries)));
  throw InputError(Cat('`', name, "` names ", found.size(), " entries: ", ListEntries(found)));
}

}  // namespace atomcheck
