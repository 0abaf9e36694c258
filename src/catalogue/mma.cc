#include "src/catalogue/mma.h"

#include <algorithm>
#include <charconv>

#include "src/catalogue/family.h"
#include "src/catalogue/tables.h"
#include "src/expr/sweep.h"
#include "src/ir/hardware.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

const Node& File() {
  static const Node kFile = ParseSpecs("mma.toml").at(0);
  return kFile;
}

const std::vector<FamilyMember>& Members() {
  static const std::vector<FamilyMember> kMembers = [] {
    std::vector<FamilyMember> all;
    for (const Node& family : File().EntriesOf("mma")) {
      for (const FamilyMember& member : FamilyMember::Of(family)) all.push_back(member);
    }
    return all;
  }();
  return kMembers;
}

// Drops what does not change a fragment: a namespace, template arguments, a variant's suffix.
std::string BareName(std::string_view text) {
  std::string name = Lowercase(Trim(text.substr(0, text.find('<'))));
  if (const size_t colon = name.rfind(':'); colon != std::string::npos) name.erase(0, colon + 1);
  for (const std::string_view prefix : {"__builtin_amdgcn_", "v_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  for (const std::string_view suffix : {"_saturate", "_xorpopc", "_andpopc"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  return name;
}

// The number that `*` stands for, or 0 if the pattern has none.
std::optional<int64_t> Match(const std::string& pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string::npos) return pattern == name ? std::optional<int64_t>(0) : std::nullopt;
  if (!name.starts_with(pattern.substr(0, star))) return std::nullopt;
  int64_t n = 0;
  const char* const end = std::from_chars(name.data() + star, name.end(), n).ptr;
  const bool fits = n >= 8 && n <= 256 && n % 8 == 0;
  if (!fits || std::string_view(end, name.end()) != pattern.substr(star + 1)) return std::nullopt;
  return n;
}

MmaFragment Build(const Node& entry, int64_t n, MmaOperand operand) {
  const std::vector<int64_t> shape = entry.Get("shape").Integers(0);
  MmaFragment fragment{operand, {shape[0], n == 0 ? shape[1] : n, shape[2]}};
  const Node& family = File().Get("fragments").Get(entry.Get("fragments").String());
  const Node* formulas = family.Find(ToString(operand));
  if (!formulas || (operand == MmaOperand::kA && entry.key.contains("_SS"))) {
    throw InputError(Cat("this MMA reads operand ", operand, " from shared memory, not registers"));
  }
  const int64_t rows = fragment.shape_mnk[ModesOf(operand)[0]];
  const int64_t threads = family.Get("threads").Integer();
  const Expr thread = Expr::Index("thread", threads);
  const Expr value = Expr::Index("i", rows * fragment.shape_mnk[ModesOf(operand)[1]] / threads);
  const std::vector<Expr> place =
      formulas->Expressions({{"thread", thread},
                             {"i", value},
                             {"m", fragment.shape_mnk[0]},
                             {"k", fragment.shape_mnk[2]},
                             {"p", CeilDiv(kRegisterBits, entry.Get("bits").Integer())}});
  fragment.tv =
      FitLayout(Tabulate({value, thread}, {place[0] + place[1] * rows})[0], threads).value();
  return fragment;
}

}  // namespace

MmaFragment FindMmaFragment(std::string_view name, MmaOperand operand, int64_t element_bits) {
  const std::string bare = BareName(name);
  for (const FamilyMember& member : Members()) {
    if (const auto n = Match(Lowercase(member.name()), bare)) {
      return Build(member.Instantiate(), *n, operand);
    }
  }
  for (const FamilyMember& member : Members()) {
    std::optional<int64_t> n;
    for (const std::string& alias : member.aliases()) n = n ? n : Match(alias, bare);
    if (!n) continue;
    const Node entry = member.Instantiate();
    if (operand == MmaOperand::kC || entry.Get("bits").Integer() == element_bits) {
      return Build(entry, *n, operand);
    }
  }
  throw InputError(Cat("unknown MMA `", name, "` for ", element_bits, "-bit elements",
                       Suggestion(bare, MmaNames())));
}

std::vector<std::string> MmaNames() {
  std::vector<std::string> names;
  for (const FamilyMember& member : Members()) names.push_back(member.name());
  return names;
}

}  // namespace atomcheck
