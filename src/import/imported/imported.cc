#include "src/import/imported/imported.h"

namespace atomcheck {

Location Imported::OriginOf(const Location& location) const {
  if (origins.empty()) return location;
  return location.line >= 1 && location.line <= std::ssize(origins) ? origins[location.line - 1]
                                                                    : Location{};
}

}  // namespace atomcheck
