// Results of compiling, kept in the user's cache folder. One is used again only while every file
// that went into it has the same contents.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace atomcheck {

struct Compiled {
  std::string result;
  std::vector<std::string> files;
};

// `key` is all else that the result depends on. A cache that cannot be read or written is no error.
Compiled Cached(const std::string& key, const std::function<Compiled()>& compile);

}  // namespace atomcheck
