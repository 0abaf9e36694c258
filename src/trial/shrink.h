// Making a failing document small.
#pragma once

#include <functional>
#include <string>

namespace atomcheck {

// The smallest document found, by dropping keys and lowering numbers, of which `still_fails` is
// true.
std::string Shrink(std::string text, int most_tries,
                   const std::function<bool(const std::string&)>& still_fails);

}  // namespace atomcheck
