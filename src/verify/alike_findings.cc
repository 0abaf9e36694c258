#include "src/verify/alike_findings.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kMostListedLines = 8;

struct KindOfPlace {
  std::string mnemonic, source_file;
  int source_line = 0;

  auto operator<=>(const KindOfPlace&) const = default;
};

std::string_view MnemonicAt(const CodePlace& place) {
  constexpr std::string_view kEnds = " \t;{[";
  std::string_view rest = place.text;
  rest.remove_prefix(std::min<size_t>(std::max(place.location.column - 1, 0), rest.size()));
  if (rest.starts_with('@'))
    rest = Trim(rest.substr(std::min(rest.find_first_of(kEnds), rest.size())));
  return rest.substr(0, rest.find_first_of(kEnds));
}

KindOfPlace KindOf(const std::optional<CodePlace>& place) {
  if (!place) return {};
  const SourceLine source = place->source.value_or(SourceLine{});
  return {std::string(MnemonicAt(*place)), source.file, source.line};
}

struct AlikeFindings {
  size_t first = 0;  // Among those that stay.
  int64_t others = 0;
  std::set<int> lines, other_lines;
};

std::string LinesText(const std::set<int>& lines) {
  return Cat(lines.size() == 1 ? "line " : "lines ",
             Join(lines | std::views::take(kMostListedLines), ", "),
             lines.size() > kMostListedLines ? ", ..." : "");
}

}  // namespace

std::vector<Finding> WithAlikeFolded(const std::vector<Finding>& findings) {
  std::vector<Finding> kept;
  std::map<std::tuple<Rule, Severity, KindOfPlace, KindOfPlace>, AlikeFindings> groups;
  for (const Finding& finding : findings) {
    if (!finding.code) {
      kept.push_back(finding);
      continue;
    }
    const KindOfPlace here = KindOf(finding.code), there = KindOf(finding.other);
    const auto [entry, is_new] = groups.try_emplace(
        {finding.rule, finding.severity, std::min(here, there), std::max(here, there)},
        AlikeFindings{kept.size()});
    AlikeFindings& group = entry->second;
    if (is_new) {
      kept.push_back(finding);
      continue;
    }
    ++group.others;
    const bool is_reversed = here != KindOf(kept[group.first].code);
    (is_reversed ? group.other_lines : group.lines).insert(finding.code->location.line);
    if (finding.other)
      (is_reversed ? group.lines : group.other_lines).insert(finding.other->location.line);
  }
  for (const AlikeFindings& group : groups | std::views::values) {
    if (group.others == 0) continue;
    kept[group.first].message +=
        Cat('\n', group.others, " more like this, at PTX ", LinesText(group.lines),
            group.other_lines.empty() ? "" : " with " + LinesText(group.other_lines));
  }
  return kept;
}

}  // namespace atomcheck
