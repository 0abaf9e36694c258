// Which file a path leads to, however it is spelled.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace atomcheck {

// Where symbolic links lead, whether or not anything is there yet. It stops at a name for an open
// descriptor.
std::filesystem::path FollowLinks(const std::string& path);

// 1 for /dev/stdout, 5 for /dev/fd/5, and nothing for an ordinary path.
std::optional<int> DescriptorNamed(const std::string& path);

struct FileIdentity {
  uint64_t device = 0, inode = 0;
  // For a file that is yet to be made, its name; the numbers are then its folder's.
  std::string new_name;

  auto operator<=>(const FileIdentity&) const = default;
};

// Nothing for what cannot be overwritten, such as a pipe, a device or a path in no folder.
std::optional<FileIdentity> IdentityOf(const std::string& path);

}  // namespace atomcheck
