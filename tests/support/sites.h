// Claims by their place in the source.
#pragma once

#include <string>

#include "src/ir/program.h"

namespace atomcheck {

// "src/order/races.cc:41:7".
inline std::string SiteOf(const Requirement& requirement) {
  const std::source_location& site = requirement.site;
  return Cat(site.file_name(), ':', site.line(), ':', site.column());
}

inline void Drop(const std::string& site, Program& program) {
  for (Part& part : program.parts)
    std::erase_if(part.requirements, [&](const Requirement& each) { return SiteOf(each) == site; });
}

}  // namespace atomcheck
