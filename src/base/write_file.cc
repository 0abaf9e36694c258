// A file is written as a draft beside it, which then takes its place.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <random>

#include "src/base/descriptor.h"
#include "src/base/file_identity.h"
#include "src/base/files.h"
#include "src/base/interrupt.h"

namespace atomcheck {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kPieceBytes = 1 << 20;

std::optional<struct stat> StatusOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT) ThrowFileError("write", path, errno);
  return std::nullopt;
}

ByteSink SinkOf(int descriptor, const std::string& path) {
  return [descriptor, &path](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) ThrowFileError("write", path, errno);
      if (written > 0) bytes.remove_prefix(written);
    }
  };
}

// Its length does not depend on the target's name, which may be as long as a name can be.
std::string DraftName() {
  std::random_device random;
  return Cat(".atomcheck-", Hex(random(), 8), Hex(random(), 8));
}

class Draft {
 public:
  explicit Draft(const std::string& path)
      : path_(path),
        target_(FollowLinks(path)),
        draft_(target_.parent_path() / DraftName()),
        // Until it has the old file's permissions, nobody else may read it.
        file_(Owned(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         FileExists(path) ? 0600 : 0666),
                    "write", path)) {}
  ~Draft() { unlink(draft_.c_str()); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  ByteSink sink() const { return SinkOf(*file_, path_); }

  // `check` has the last word, once all that is slow has been done.
  void Publish(const std::function<void()>& check) {
    const std::optional<struct stat> old = StatusOf(path_);
    if (old) Require(fsync(*file_) == 0);
    check();
    const std::scoped_lock uninterrupted(publishing_);
    if (old && !TakeAttributes(*old)) return CopyIntoTarget();
    if (rename(draft_.c_str(), target_.c_str()) == 0) return;
    // A file that is mounted by itself, as into a container, cannot be renamed over.
    Require(errno == EBUSY);
    CopyIntoTarget();
  }

 private:
  void Require(bool succeeded) const {
    if (!succeeded) ThrowFileError("write", path_, errno);
  }

  // False if the old file has something that the draft cannot be given.
  bool TakeAttributes(const struct stat& old) const {
    const bool has_other_names = old.st_nlink > 1;
    const bool has_access_list =
        getxattr(target_.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
    return !has_other_names && !has_access_list && fchown(*file_, old.st_uid, old.st_gid) == 0 &&
           fchmod(*file_, old.st_mode) == 0;
  }

  // Room is reserved first, so that a full disk fails before any byte has changed.
  void CopyIntoTarget() const {
    Reader draft(draft_);
    const int64_t bytes = draft.BytesLeft().value_or(0);
    const auto target = Owned(open(target_.c_str(), O_WRONLY | O_CLOEXEC), "write", path_);
    Require(bytes == 0 || fallocate(*target, FALLOC_FL_KEEP_SIZE, 0, bytes) == 0 ||
            errno == EOPNOTSUPP);
    const ByteSink write = SinkOf(*target, path_);
    while (!draft.Peek(1).empty()) write(draft.Take(kPieceBytes));
    Require(ftruncate(*target, bytes) == 0 && fsync(*target) == 0);
  }

  std::string path_;
  fs::path target_, draft_;
  std::mutex publishing_;
  // The lock is kept, so that nothing is half published when the program ends.
  OnInterrupt on_interrupt_{[this] {
    publishing_.lock();
    unlink(draft_.c_str());
  }};
  std::shared_ptr<const int> file_;
};

void CheckAccess(const fs::path& place, int wanted, const std::string& path) {
  if (faccessat(AT_FDCWD, place.c_str(), wanted, AT_EACCESS) != 0)
    ThrowFileError("write", path, errno);
}

}  // namespace

void CheckWritable(const std::string& path) {
  if (const std::optional<int> descriptor = DescriptorNamed(path)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) ThrowFileError("write", path, EBADF);
    return;
  }
  if (const std::optional<struct stat> status = StatusOf(path)) {
    if (S_ISDIR(status->st_mode)) ThrowFileError("write", path, EISDIR);
    if ((status->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0)
      throw InputError(Cat("cannot write ", path, ": it is read-only"));
    CheckAccess(path, W_OK, path);
    if (!S_ISREG(status->st_mode)) return;
  }
  CheckAccess(FollowLinks(path).parent_path(), W_OK | X_OK, path);
}

void WriteFileAtomically(const std::string& path,
                         const std::function<void(const ByteSink&)>& produce) {
  CheckWritable(path);
  if (const std::optional<int> descriptor = DescriptorNamed(path))
    return produce(SinkOf(*descriptor, path));
  if (const std::optional<struct stat> status = StatusOf(path);
      status && !S_ISREG(status->st_mode)) {
    const auto stream = Owned(open(path.c_str(), O_WRONLY | O_CLOEXEC), "write", path);
    return produce(SinkOf(*stream, path));
  }
  Draft draft(path);
  produce(draft.sink());
  draft.Publish([] {});
}

void WriteFileAtomically(const std::string& path, std::string_view contents) {
  WriteFileAtomically(path, [&](const ByteSink& write) { write(contents); });
}

void RewriteFile(const std::string& path, std::string_view old_contents,
                 std::string_view contents) {
  if (DescriptorNamed(path) || !IdentityOf(path))
    throw InputError(Cat("cannot write ", path, ": it is not a regular file"));
  CheckWritable(path);
  Draft draft(path);
  draft.sink()(contents);
  draft.Publish([&] {
    if (!FileExists(path) || Reader(path).Peek(std::ssize(old_contents) + 1) != old_contents)
      throw InputError(Cat(path, " has changed since it was read, so it is left as it is"));
  });
}

}  // namespace atomcheck
