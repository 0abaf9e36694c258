// No command loses a file.
#include <filesystem>

#include "src/base/files.h"
#include "src/base/npy.h"
#include "src/base/process.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Outputs : public testing::Test {
 protected:
  std::string At(const std::string& name) const { return folder_.path() / name; }
  std::string Written(const std::string& name, std::string_view contents) const {
    WriteFileAtomically(At(name), contents);
    return At(name);
  }
  // The real program is "$0", and the script runs in the folder.
  std::string InShell(const std::string& script) const {
    return RunProcess({"/bin/sh", "-c", script, fs::absolute("src/cli/atomcheck")}, folder_.path(),
                      std::chrono::seconds(120))
        .output;
  }
  void ExpectRefusal(std::vector<std::string> arguments, const std::string& cause) const {
    const Ran ran = Atomcheck(std::move(arguments));
    EXPECT_EQ(ran.status, 2) << cause;
    EXPECT_THAT(ran.err, HasSubstr(cause));
    EXPECT_EQ(Contents(sound_), Example("fragment_load"));
    EXPECT_EQ(Contents(faulty_), Example("padded_rows"));
  }

  const TemporaryFolder folder_;
  const std::string sound_ = Written("sound.toml", Example("fragment_load"));
  const std::string faulty_ = Written("faulty.toml", Example("padded_rows"));
};

TEST_F(Outputs, NoneIsAnInputUnderAnyName) {
  fs::create_symlink("sound.toml", At("soft.svg"));
  fs::create_hard_link(sound_, At("hard.svg"));
  for (const std::string& name : {sound_, At("./sound.toml"), At("soft.svg"), At("hard.svg")}) {
    ExpectRefusal({"sim", sound_, "--save", "rA=" + name}, "which is an input");
    ExpectRefusal({"gpu", sound_, "--record", name}, "which is an input");
    if (name.ends_with(".svg")) ExpectRefusal({"show", sound_, "-o", name}, "which is an input");
  }
  EXPECT_THAT(InShell("\"$0\" sim - --save rA=sound.toml <sound.toml"),
              HasSubstr("which is an input"));
  EXPECT_THAT(InShell("\"$0\" sim - --load shared=- <sound.toml"), HasSubstr("standard input"));
}

TEST_F(Outputs, ALoadedFileIsSavedOverOnlyByWhatItFilled) {
  const std::string data(1024, 'x');
  const std::string file = Written("sA.bin", data);
  ExpectRefusal({"sim", sound_, "--load", "sA=" + file, "--save", "rA=" + file},
                "which is an input");
  ExpectRefusal(
      {"sim", sound_, "--load", "sA=" + file, "--save", "sA=" + file, "--save", "rA=" + file},
      "the same file");
  EXPECT_EQ(Atomcheck({"sim", sound_, "--load", "sA=" + file, "--save", "sA=" + file}).status, 0);
  EXPECT_EQ(Contents(file), data);
}

TEST_F(Outputs, AllAreCheckedBeforeAnyIsWritten) {
  fs::create_symlink("x.npy", At("link.npy"));
  fs::permissions(faulty_, fs::perms{0444});
  for (const auto& [second, cause] :
       std::map<std::string, std::string>{{"x.npy", "the same file"},
                                          {"link.npy", "the same file"},
                                          {"faulty.toml", "read-only"},
                                          {"absent/y.npy", "No such file"},
                                          {".", "Is a directory"},
                                          {"y.npz", "archive"}}) {
    ExpectRefusal({"sim", sound_, "--save", "rA=" + At("x.npy"), "--save", "sA=" + At(second)},
                  cause);
    EXPECT_FALSE(FileExists(At("x.npy")));
  }
  EXPECT_EQ(Atomcheck({"sim", sound_, "--save", "rA=/dev/null", "--save", "sA=/dev/null"}).status,
            0);
}

TEST_F(Outputs, StandardOutputIsAppendedTo) {
  const std::string log = Written("log", "keep");
  EXPECT_EQ(InShell("\"$0\" sim sound.toml --save sA=/dev/stdout >>log"), "");
  EXPECT_EQ(Contents(log), "keep" + Atomcheck({"sim", sound_, "--save", "sA=-"}).out);
  EXPECT_THAT(InShell("\"$0\" sim sound.toml --save sA=log >>log"), HasSubstr("the same file"));
}

TEST_F(Outputs, ANpyIsNamedInAnyLetterCase) {
  Atomcheck({"sim", sound_, "--save", "rA=" + At("OUT.NPY")});
  EXPECT_TRUE(IsNpy(Contents(At("OUT.NPY"))));
}

TEST_F(Outputs, ARecordingReplacesOnlyRecordings) {
  ExpectRefusal({"gpu", "--record", At("my_ops.hpp")}, "a C++ file");
  ExpectRefusal({"gpu", "--random", "1", "--record", sound_}, "a document");
  ExpectRefusal({"gpu", "--record", Written("crash.log", "a dump")}, "other than recordings");
  ExpectRefusal({"gpu", "--record", At("absent/r.jsonl")}, "No such file");
}

TEST_F(Outputs, AFixThatIsRefusedChangesNothing) {
  ExpectRefusal({"verify", "--fix", faulty_, "--emit-smt", sound_}, "cannot create the folder");
  fs::permissions(faulty_, fs::perms{0444});
  ExpectRefusal({"verify", "--fix", faulty_}, "read-only");
}

TEST_F(Outputs, AnObligationNeverTakesAnInputsPlace) {
  Atomcheck({"verify", sound_, "--emit-smt", At("smt")});
  const fs::path script = fs::directory_iterator(At("smt"))->path();
  fs::remove(script);
  fs::create_symlink(sound_, script);
  ExpectRefusal({"verify", sound_, "--emit-smt", At("smt")}, "which is an input");
}

// An obligation is a pipe here, so the run waits, between reading and fixing, until it is read. A
// second pipe, which comes first, tells when the document has been read.
TEST_F(Outputs, AFixKeepsAnEditMadeMeanwhile) {
  const std::string output = InShell(R"sh(
    cp faulty.toml saved; "$0" verify --fix faulty.toml --emit-smt smt >/dev/null 2>&1; cp saved faulty.toml
    first=$(ls smt/faulty-1-*) second=$(ls smt/faulty-2-*)
    rm smt/*; mkfifo "$first" "$second"
    { cat "$first"; echo '# mine' >>faulty.toml; cat "$second"; } >/dev/null &
    "$0" verify --fix faulty.toml --emit-smt smt)sh");
  EXPECT_THAT(output, HasSubstr("has changed since it was read"));
  EXPECT_EQ(Contents(faulty_), Example("padded_rows") + "# mine\n");
}

TEST_F(Outputs, AFixTakesTheLongestName) {
  const std::string path = Written(std::string(250, 'n') + ".toml", Example("padded_rows"));
  EXPECT_EQ(Atomcheck({"verify", "--fix", path, "--emit-smt", At("smt")}).status, 0);
  EXPECT_EQ(Verified(Contents(path)).verdict, Verdict::kProved);
}

TEST_F(Outputs, AnSvgHasOnlyCharactersThatXmlAllows) {
  const std::string path =
      Written("\xEF\xBF\xBE.toml", "type = 'u8'\nshared.\"a\\uFFFFb\" = '(2,2)'");
  ASSERT_EQ(Atomcheck({"show", path, "-o", At("x.svg")}).status, 0);
  EXPECT_THAT(Contents(At("x.svg")),
              testing::AllOf(HasSubstr("a?b"), testing::Not(HasSubstr("\xEF\xBF"))));
}

}  // namespace
}  // namespace atomcheck
