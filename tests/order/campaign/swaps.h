// What goes wrong in some schedule, because two accesses swap.
#pragma once

#include "tests/order/campaign/ledger.h"

namespace atomcheck::campaign {

// Adds the races and the lack of room, or else the wait that miscounts.
void TrySchedules(const Document& document, const Program& program, const Touches& touches,
                  Observed& observed);

}  // namespace atomcheck::campaign
