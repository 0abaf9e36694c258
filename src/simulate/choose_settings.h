// Sizes at which to run or draw a document that has symbols.
#pragma once

#include "src/simulate/simulate.h"

namespace atomcheck {

// Values for the symbols that `given` leaves open: the least under which its findings are proved to
// vanish, or else the least that the assumptions allow.
Settings ChooseSettings(std::string_view text, const Settings& given);

}  // namespace atomcheck
