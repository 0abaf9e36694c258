// Users' text as a TOML string.
#pragma once

#include <string>
#include <string_view>

namespace atomcheck {

std::string Quoted(std::string_view text);

}  // namespace atomcheck
