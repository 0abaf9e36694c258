// What the manuals have and the catalogue leaves out on purpose. specs/omissions.toml says why.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "src/base/error.h"

namespace atomcheck {

enum class Omission : uint8_t { kInstruction, kSwizzle, kTmaMode };
constexpr auto Spellings(Omission) { return std::array{"instruction", "swizzle", "mode"}; }

// Throws, with the reason, if that is what `name` names. A mnemonic may have further qualifiers.
void RefuseIfLeftOut(Omission kind, std::string_view name, Location location);

}  // namespace atomcheck
