// Reads, and all-or-nothing writes. Failures are InputErrors that name the cause.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace atomcheck {

// A file or a pipe, read once from start to end.
class Reader {
 public:
  // "-" is standard input.
  explicit Reader(const std::string& path);
  static Reader OfContents(std::string name, std::string contents);

  const std::string& name() const { return name_; }

  // Unknown for a pipe.
  std::optional<int64_t> BytesLeft() const;

  // These give less than was asked for only at the end. A view lasts until the next call.
  std::string_view Peek(int64_t bytes);
  std::string_view Take(int64_t bytes);

 private:
  Reader() = default;

  std::string name_;
  std::shared_ptr<const int> descriptor_;
  std::string buffer_;
  int64_t taken_bytes_ = 0;
};

std::string ReadFile(const std::string& path, int64_t limit_bytes);

using ByteSink = std::function<void(std::string_view)>;

// Throws unless a file could be written there now. A read-only file is refused, even to root.
void CheckWritable(const std::string& path);

// Leaves either the old file or the whole new one, even on Ctrl-C. Follows symbolic links, and
// keeps the file's other names, its owner and its permissions. A pipe, a device or a name for an
// open descriptor, such as /dev/stdout, is written to as it is.
void WriteFileAtomically(const std::string& path,
                         const std::function<void(const ByteSink&)>& produce);
void WriteFileAtomically(const std::string& path, std::string_view contents);

// The same for a regular file, which is left alone unless it still holds `old_contents`.
void RewriteFile(const std::string& path, std::string_view old_contents, std::string_view contents);

void CreateDirectories(const std::string& path);

bool FileExists(const std::string& path);

}  // namespace atomcheck
