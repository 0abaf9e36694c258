#include "src/base/file_identity.h"

#include <sys/stat.h>

#include <charconv>

namespace atomcheck {
namespace {

namespace fs = std::filesystem;

// As many as Linux follows.
constexpr int kMostLinks = 40;

bool NamesDescriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/proc/self/fd", ignored);
}

}  // namespace

fs::path FollowLinks(const std::string& path) {
  fs::path followed = fs::path(".") / path;
  for (int links = 0; links < kMostLinks && !NamesDescriptor(followed); ++links) {
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(followed, is_no_link);
    if (is_no_link) break;
    followed = followed.parent_path() / target;
  }
  return followed;
}

std::optional<int> DescriptorNamed(const std::string& path) {
  const fs::path followed = FollowLinks(path);
  if (!NamesDescriptor(followed)) return std::nullopt;
  const std::string name = followed.filename();
  const char* const end = name.data() + name.size();
  int descriptor = 0;
  const auto read = std::from_chars(name.data(), end, descriptor);
  return read.ec == std::errc() && read.ptr == end ? std::optional(descriptor) : std::nullopt;
}

std::optional<FileIdentity> IdentityOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return FileIdentity{status.st_dev, status.st_ino};
  }
  const fs::path followed = FollowLinks(path);
  if (stat(followed.parent_path().c_str(), &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino, followed.filename()};
}

}  // namespace atomcheck
