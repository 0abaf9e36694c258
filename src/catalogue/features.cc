#include "src/catalogue/features.h"

#include <algorithm>

#include "src/catalogue/tables.h"

namespace atomcheck {

const FeatureEntry& EntryOf(Feature feature) {
  static const std::vector<FeatureEntry> kEntries = [] {
    const Node file = ParseSpecs("architectures.toml").at(0);
    std::vector<FeatureEntry> entries;
    for (const char* name : Spellings(Feature{})) {
      const Node& entry = file.Get("feature").Get(name);
      entries.push_back({entry.Get("title").String(), ReadArchitectures(entry.Get("arch")),
                         entry.StringOr("ptx", "")});
    }
    return entries;
  }();
  return kEntries[static_cast<size_t>(feature)];
}

bool HasFeature(const Architecture& architecture, Feature feature) {
  return std::ranges::contains(EntryOf(feature).architectures, &architecture);
}

}  // namespace atomcheck
