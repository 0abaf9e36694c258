// Ways to get one field of a catalogue entry wrong.
#pragma once

#include <string>
#include <vector>

#include "src/toml/node.h"

namespace atomcheck {

struct Corruption {
  std::string field;  // Such as "from.bits".
  Node entry;
};

// One for each value of an entry whose family's values are filled in. An alias that repeats a name
// is left out.
std::vector<Corruption> CorruptionsOf(const Node& entry);

}  // namespace atomcheck
