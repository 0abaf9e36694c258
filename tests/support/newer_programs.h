// Random steps with Blackwell's and AMD's instructions, of which about half are wrong.
#pragma once

#include <cstdint>
#include <string>

namespace atomcheck {

std::string DrawNewerProgram(uint64_t seed, int64_t number);

}  // namespace atomcheck
