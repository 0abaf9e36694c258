// Whole-file reads and all-or-nothing writes. Failures are InputErrors that name the cause.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace atomcheck {

// "-" is standard input.
std::string ReadFile(const std::string& path, int64_t limit_bytes);

// Leaves either the old file or the whole new one. Follows links and keeps permissions.
void WriteFileAtomically(const std::string& path, std::string_view contents);

void CreateDirectories(const std::string& path);

bool FileExists(const std::string& path);

}  // namespace atomcheck
