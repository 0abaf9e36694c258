#include "src/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "src/base/descriptor.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int64_t kLeastReadBytes = 1 << 14;

}  // namespace

Reader::Reader(const std::string& path)
    : name_(path),
      descriptor_(Owned(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC),
                        "read", path)) {}

Reader Reader::OfContents(std::string name, std::string contents) {
  Reader reader;
  reader.name_ = std::move(name);
  reader.buffer_ = std::move(contents);
  return reader;
}

std::optional<int64_t> Reader::BytesLeft() const {
  const int64_t buffered_bytes = std::ssize(buffer_) - taken_bytes_;
  if (!descriptor_) return buffered_bytes;
  struct stat status{};
  if (fstat(*descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return buffered_bytes + std::max<int64_t>(status.st_size - lseek(*descriptor_, 0, SEEK_CUR), 0);
}

std::string_view Reader::Peek(int64_t bytes) {
  while (descriptor_ && std::ssize(buffer_) - taken_bytes_ < bytes) {
    buffer_.erase(0, std::exchange(taken_bytes_, 0));
    const int64_t held_bytes = std::ssize(buffer_);
    ssize_t count = 0;
    buffer_.resize_and_overwrite(std::max(bytes, kLeastReadBytes), [&](char* data, size_t size) {
      count = read(*descriptor_, data + held_bytes, size - held_bytes);
      return held_bytes + std::max<ssize_t>(count, 0);
    });
    if (count < 0 && errno != EINTR) ThrowFileError("read", name_, errno);
    if (count == 0) descriptor_.reset();
  }
  return std::string_view(buffer_).substr(taken_bytes_, bytes);
}

std::string_view Reader::Take(int64_t bytes) {
  const std::string_view taken = Peek(bytes);
  taken_bytes_ += std::ssize(taken);
  return taken;
}

std::string ReadFile(const std::string& path, int64_t limit_bytes) {
  Reader reader(path);
  const int64_t known_bytes = reader.BytesLeft().value_or(0);
  std::string contents;
  while (std::max(known_bytes, std::ssize(contents)) <= limit_bytes) {
    const std::string_view piece = reader.Take(kLeastReadBytes);
    if (piece.empty()) return contents;
    contents += piece;
  }
  throw InputError(Cat(path, " is larger than the limit of ", limit_bytes, " bytes"));
}

void CreateDirectories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) ThrowFileError("create the folder", path, error.value());
}

bool FileExists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace atomcheck
