// Bad input, and where in the user's file it is.
#pragma once

#include <stdexcept>
#include <string>

namespace atomcheck {

// Lines and columns count from 1, columns in code points; the end is exclusive. Line 0 is nowhere.
struct Location {
  int line = 0;
  int column = 0;
  int end_line = 0;
  int end_column = 0;
};

template <typename T>
struct Located {
  T value{};
  Location location;
};

// The user's mistake: exit status 2. Our own mistakes are std::logic_error.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message, Location location = {})
      : std::runtime_error(message), location_(location) {}

  Location location() const { return location_; }

 private:
  Location location_;
};

// Runs `action`, giving `location` to any error that does not have one yet.
template <typename Action>
decltype(auto) At(Location location, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    if (error.location().line != 0) throw;
    throw InputError(error.what(), location);
  }
}

}  // namespace atomcheck
