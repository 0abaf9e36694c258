#include "src/catalogue/omissions.h"

#include "src/catalogue/tables.h"

namespace atomcheck {

void RefuseIfLeftOut(Omission kind, std::string_view name, Location location) {
  static const Node kFile = ParseSpecs("omissions.toml").at(0);
  const std::string lower = Lowercase(Trim(name));
  for (const Node& entry : kFile.ItemsOf(ToString(kind))) {
    for (const std::string& known : entry.Get("names").Strings()) {
      const std::string stem = Lowercase(known);
      if (lower == stem || lower.starts_with(stem + '.'))
        throw InputError(Cat('`', Trim(name), "` ", entry.Get("why").String()), location);
    }
  }
}

}  // namespace atomcheck
