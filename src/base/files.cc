#include "src/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "src/base/text.h"

namespace atomcheck {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int number() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void Fail(std::string_view action, const std::string& path, int error) {
  throw InputError(Cat("cannot ", action, ' ', path, ": ", std::strerror(error)));
}

bool WriteAll(const Descriptor& file, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(file.number(), contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) contents.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::string ReadFile(const std::string& path, int64_t limit_bytes) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY));
  if (file.number() < 0) Fail("read", path, errno);
  std::string contents;
  struct stat status{};
  if (fstat(file.number(), &status) == 0 && status.st_size <= limit_bytes) {
    contents.reserve(status.st_size);
  }
  std::array<char, 1 << 16> buffer;
  while (true) {
    const ssize_t count = read(file.number(), buffer.data(), buffer.size());
    if (count == 0) return contents;
    if (count < 0 && errno != EINTR) Fail("read", path, errno);
    if (count > 0) contents.append(buffer.data(), count);
    if (std::ssize(contents) > limit_bytes) {
      throw InputError(Cat(path, " is larger than the limit of ", limit_bytes, " bytes"));
    }
  }
}

void WriteFileAtomically(const std::string& path, std::string_view contents) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    // A pipe or a device must not be replaced by a file.
    const Descriptor stream(open(path.c_str(), O_WRONLY));
    if (stream.number() < 0 || !WriteAll(stream, contents)) Fail("write", path, errno);
    return;
  }
  std::error_code error;
  const std::string target = exists ? std::filesystem::canonical(path, error).string() : path;
  if (error) Fail("write", path, error.value());
  const std::string temporary = Cat(target, ".tmp", getpid());
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666));
  if (file.number() < 0) Fail("write", path, errno);
  if (!WriteAll(file, contents) || (exists && fchmod(file.number(), status.st_mode) != 0) ||
      (exists && fsync(file.number()) != 0) || rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    Fail("write", path, cause);
  }
}

void CreateDirectories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) Fail("create the folder", path, error.value());
}

bool FileExists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace atomcheck
