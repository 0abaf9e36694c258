#pragma once

#include <string_view>

namespace atomcheck {

// The shared library that stand_in/build.sh makes.
std::string_view StandInLibrary();

}  // namespace atomcheck
