#include "src/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "src/base/file_identity.h"
#include "src/base/process.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  Files() { WriteFileAtomically(file_, "old"); }

  std::string At(const std::string& name) const { return folder_.path() / name; }
  int64_t Entries() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }
  struct stat Status() const {
    struct stat status{};
    EXPECT_EQ(stat(file_.c_str(), &status), 0);
    return status;
  }

  const TemporaryFolder folder_;
  const std::string file_ = At("file");
};

TEST_F(Files, OneThatChangedMeanwhileIsLeftAlone) {
  for (const char* read_before : {"ol", "old and more", "odd"})
    EXPECT_THAT([&] { RewriteFile(file_, read_before, "new"); }, Complains("has changed"));
  EXPECT_THAT([&] { RewriteFile(At("deleted"), "old", "new"); }, Complains("has changed"));
  EXPECT_EQ(Contents(file_), "old");
  EXPECT_EQ(Entries(), 1);
  RewriteFile(file_, "old", "new");
  EXPECT_EQ(Contents(file_), "new");
}

TEST_F(Files, AReadOnlyOneIsLeftAlone) {
  fs::permissions(file_, fs::perms{0444});
  fs::create_symlink("file", At("link"));
  EXPECT_THAT([&] { WriteFileAtomically(At("link"), "new"); }, Complains("read-only"));
  EXPECT_THAT([&] { RewriteFile(file_, "old", "new"); }, Complains("read-only"));
  EXPECT_EQ(Contents(file_), "old");
}

TEST_F(Files, EveryNameOfAHardLinkChanges) {
  fs::create_hard_link(file_, At("twin"));
  for (const char* contents : {"longer than before", "s", ""}) {
    WriteFileAtomically(file_, contents);
    EXPECT_EQ(Contents(At("twin")), contents);
  }
  EXPECT_EQ(Entries(), 2);
}

TEST_F(Files, AFailureHalfWayLeavesAHardLinkWhole) {
  fs::create_hard_link(file_, At("twin"));
  const auto fail = [](const ByteSink& write) {
    write("half");
    throw InputError("no more");
  };
  EXPECT_THAT([&] { WriteFileAtomically(file_, fail); }, Complains("no more"));
  EXPECT_EQ(Contents(At("twin")), "old");
  EXPECT_EQ(Entries(), 2);
}

TEST_F(Files, TheOwnerAndThePermissionsStay) {
  // Only root can give a file away.
  const uid_t owner = geteuid() == 0 && chown(file_.c_str(), 1234, 1234) == 0 ? 1234 : geteuid();
  const gid_t group = Status().st_gid;
  fs::permissions(file_, fs::perms{0640});
  RewriteFile(file_, "old", "new");
  EXPECT_EQ(Contents(file_), "new");
  EXPECT_EQ(Status().st_uid, owner);
  EXPECT_EQ(Status().st_gid, group);
  EXPECT_EQ(Status().st_mode & 0777, 0640);
}

TEST_F(Files, LinksAreFollowedToWhatIsNotThereYet) {
  fs::create_directory(At("out"));
  fs::create_symlink("out/second", At("first"));
  fs::create_symlink("picture", At("out/second"));
  EXPECT_EQ(IdentityOf(At("first")), IdentityOf(At("out/../out/picture")));
  WriteFileAtomically(At("first"), "new");
  EXPECT_EQ(Contents(At("out/picture")), "new");
  EXPECT_TRUE(fs::is_symlink(At("first")));

  fs::create_symlink("loop", At("loop"));
  EXPECT_THAT([&] { WriteFileAtomically(At("loop"), "new"); }, Complains("symbolic links"));
  fs::create_symlink("no folder/file", At("astray"));
  EXPECT_THAT([&] { WriteFileAtomically(At("astray"), "new"); }, Complains("No such file"));
}

TEST_F(Files, ADescriptorIsWrittenWhereItStands) {
  const int log = open(file_.c_str(), O_WRONLY | O_APPEND);
  const std::string name = Cat("/dev/fd/", log);
  WriteFileAtomically(name, " and new");
  EXPECT_THAT([&] { RewriteFile(name, "old and new", ""); }, Complains("not a regular file"));
  close(log);
  EXPECT_EQ(Contents(file_), "old and new");
  EXPECT_EQ(DescriptorNamed("/dev/stdout"), STDOUT_FILENO);
}

TEST_F(Files, APipeIsNotReplaced) {
  ASSERT_EQ(mkfifo(At("pipe").c_str(), 0600), 0);
  const int reader = open(At("pipe").c_str(), O_RDONLY | O_NONBLOCK);
  WriteFileAtomically(At("pipe"), "new");
  std::array<char, 4> received{};
  EXPECT_EQ(read(reader, received.data(), 3), 3);
  close(reader);
  EXPECT_STREQ(received.data(), "new");
  EXPECT_TRUE(fs::is_fifo(At("pipe")));
}

TEST_F(Files, ANameMayBeAsLongAsTheSystemAllows) {
  const std::string longest = At(std::string(255, 'n'));
  WriteFileAtomically(longest, "old");
  RewriteFile(longest, "old", "new");
  EXPECT_EQ(Contents(longest), "new");
}

}  // namespace
}  // namespace atomcheck
