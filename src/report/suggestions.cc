#include "src/report/suggestions.h"

#include <format>
#include <nlohmann/json.hpp>

#include "src/report/verdicts.h"

namespace atomcheck {

std::string SuggestionsText(const Suggestions& found) {
  const std::string copy = Cat(found.from, " to ", found.to, " on ", found.architecture);
  std::string text =
      found.ways.empty()
          ? Cat("no instruction of the catalogue is proved to copy ", copy, '\n')
          : Cat(copy, ": each of these is proved\n\ninstructions  wavefronts  sectors\n");
  const auto cell = [](const std::optional<int64_t>& count) { return count ? Cat(*count) : "-"; };
  for (const ProvedWay& way : found.ways) {
    text += std::format("{:>12}  {:>10}  {:>7}  {}", way.instructions, cell(way.wavefronts),
                        cell(way.sectors), way.instruction);
    text += Cat(way.cute_atoms.empty() ? "" : Cat(" (", way.cute_atoms[0], ')'),
                way.arrangement.empty() ? "" : ", with " + way.arrangement, '\n');
  }
  if (found.swizzle) {
    text += Cat("\nfor ", *found.ways[0].ideal_wavefronts,
                " wavefronts with the first: ", found.swizzle->summary, " (verified)\n");
  }
  if (!found.undecided.empty()) text += Cat("\nundecided: ", Join(found.undecided, "; "), '\n');
  return Printable(text);
}

std::string SuggestionsJson(const Suggestions& found) {
  using Object = nlohmann::ordered_json;
  const auto count = [](const std::optional<int64_t>& value) {
    return value ? Object(*value) : Object();
  };
  Object ways = Object::array();
  for (const ProvedWay& way : found.ways) {
    ways.push_back({{"instruction", way.instruction},
                    {"cute_atoms", way.cute_atoms},
                    {"arrangement", way.arrangement},
                    {"instructions", way.instructions},
                    {"wavefronts", count(way.wavefronts)},
                    {"ideal_wavefronts", count(way.ideal_wavefronts)},
                    {"sectors", count(way.sectors)},
                    {"evidence", ToString(way.evidence)},
                    {"document", way.document}});
  }
  const Object swizzle = found.swizzle ? Object{{"summary", found.swizzle->summary},
                                                {"document", found.swizzle->document}}
                                       : Object();
  const Object all = {{"schema", 1},
                      {"from", found.from},
                      {"to", found.to},
                      {"arch", found.architecture},
                      {"ways", ways},
                      {"swizzle", swizzle},
                      {"undecided", found.undecided}};
  return all.dump(-1, ' ', false, Object::error_handler_t::replace) + '\n';
}

}  // namespace atomcheck
