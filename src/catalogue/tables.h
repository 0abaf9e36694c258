// The small tables of specs/: architectures, element types and the pages that explain rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/ir/hardware.h"
#include "src/ir/rule.h"
#include "src/toml/node.h"

namespace atomcheck {

// The embedded files whose path under specs/ starts with `prefix`, parsed.
std::vector<Node> ParseSpecs(std::string_view prefix);

const std::vector<Architecture>& AllArchitectures();
const Architecture& FindArchitecture(std::string_view name);
const Architecture& DefaultArchitecture();
// A name stands for that generation and all later ones, and a list for those named. In both, an `f`
// target stands for all that have its features: "sm_100f" is also sm_100a, sm_103a and sm_103f.
Architectures ReadArchitectures(const Node& node);
Architectures ArchitecturesFrom(const Architecture& least);
// "sm_90 or later", "sm_100a, sm_103a".
std::string DescribeArchitectures(const Architectures& architectures);

// "cutlass::half_t" -> "half".
std::string BareTypeName(std::string_view name);
const ElementType& FindType(std::string_view name);

struct RulePage {
  std::string summary;
  std::string explanation;
  std::string example;  // A document that breaks the rule.
  std::string source;
};
RulePage PageOf(Rule rule);

}  // namespace atomcheck
