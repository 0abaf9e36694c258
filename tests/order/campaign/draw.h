// Seeded documents of 2 to 8 steps. Each copy is right by itself, so that the verdict turns on
// order and contents.
#pragma once

#include <cstdint>
#include <string>

namespace atomcheck::campaign {

// A chain of copies with its barriers and waits, in which tensors may share bytes and steps may be
// dropped, moved or repeated. No call has two draws among its arguments, since compilers differ in
// which they would make first.
std::string DrawSteps(uint64_t seed, int64_t number);

}  // namespace atomcheck::campaign
