// Wrong kernels that are written out one by one, for what the drawer does not draw. Each has a twin
// that is right. tests/data/kernel_traps/README.md has the form.
#pragma once

#include <string>
#include <vector>

#include "tests/kernel/campaign/verdict.h"

namespace atomcheck::drawn {

struct Trap {
  std::string name;
  TestLaunch launch;
  std::string wrong, right;   // Instructions.
  bool can_be_proved = true;  // Of the right twin.
};

std::vector<Trap> AllTraps();

// The interpreter runs warps and blocks in the order of their numbers, so a mirrored kernel, which
// numbers them backwards, gets another schedule.
enum class Numbering : uint8_t { kForwards, kMirrored };
std::string PtxOf(const TestLaunch& launch, const std::string& instructions, Numbering numbering);

}  // namespace atomcheck::drawn
