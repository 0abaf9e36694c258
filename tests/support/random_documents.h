// Seeded random documents that only the tests draw. About half of each kind are wrong.
#pragma once

#include <cstdint>
#include <string>

namespace atomcheck {

// One step with Blackwell's or AMD's instructions.
std::string DrawNewerProgram(uint64_t seed, int64_t number);

// An instruction's true traits under another numbering, and perhaps with a slip.
std::string DrawAtom(uint64_t seed, int64_t number);

// TMA loads of a tile, their wait, and a store or a read of it. Sizes, strides and places may be
// symbols whose ranges end at, or just beyond, a limit of the hardware.
std::string DrawChain(uint64_t seed, int64_t number);

// A tensor map alone, with such symbols.
std::string DrawSymbolicMap(uint64_t seed, int64_t number);

}  // namespace atomcheck
