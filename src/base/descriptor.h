// What reading and writing files have in common.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "src/base/text.h"

namespace atomcheck {

// "cannot read a.toml: No such file or directory".
[[noreturn]] inline void ThrowFileError(std::string_view action, const std::string& path,
                                        int error) {
  throw InputError(Cat("cannot ", action, ' ', path, ": ", std::strerror(error)));
}

// Closes the descriptor that a call has just returned, or throws if that call failed.
inline std::shared_ptr<const int> Owned(int descriptor, std::string_view action,
                                        const std::string& path) {
  if (descriptor < 0) ThrowFileError(action, path, errno);
  return {new int(descriptor), [](const int* number) {
            close(*number);
            delete number;
          }};
}

}  // namespace atomcheck
