// The second description of AMD's instructions.
#pragma once

#include <optional>

#include "tests/support/mnemonic_facts.h"

namespace atomcheck {

inline constexpr const char* kAllAmd = "gfx942, gfx950, gfx1250";

// A count in a mnemonic, which is 1 where it is left out.
inline int64_t Number(const std::string& word) { return word.empty() ? 1 : std::stoll(word); }

// Global memory asks for no more than a word, and LDS for the next power of two.
MnemonicFacts OnAmd(MnemonicFacts facts, Evidence evidence = Evidence::kAssembled);

std::optional<MnemonicFacts> AmdFactsOf(const std::string& mnemonic);

}  // namespace atomcheck
