// Limits, files as people save them, full disks and Ctrl-C.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "src/base/files.h"
#include "src/base/process.h"
#include "src/expr/fingerprint.h"
#include "src/expr/syntax.h"
#include "src/review/review.h"
#include "tests/support/commands.h"
#include "tests/support/large_copies.h"
#include "tests/support/oversized_inputs.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

constexpr const char* kProgram = "src/cli/atomcheck";
constexpr std::chrono::seconds kPatience{120};

// The real program, through a script that has it as "$@". Its exit status ends the output.
std::string InShell(const std::string& script, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {"/bin/sh", "-c", script + "; echo status $?", "sh", kProgram});
  return RunProcess(arguments, ".", kPatience).output;
}

std::vector<std::string> NamesIn(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.push_back(entry.path().filename());
  return names;
}

TEST(Limits, EachIsRefusedWithinTwoGiB) {
  // ASan reserves terabytes of addresses.
  const std::string cap = Setting("ATOMCHECK_SANITIZED", 0) != 0 ? "" : "ulimit -v 2097152; ";
  for (const OversizedInput& input : OversizedInputs()) {
    const std::string output =
        InShell(cap + "\"$@\"", {"verify", Scratch(input.name, input.text())});
    EXPECT_THAT(output.substr(0, 300), HasSubstr(input.refusal)) << input.name;
    EXPECT_TRUE(output.ends_with("status 2\n")) << input.name;
  }
}

TEST(Limits, DotsInStringsAndCommentsAreNoKeys) {
  EXPECT_EQ(Summary(Cat("# ", std::string(99, '.'), "\ntype = 'u8'\nglobal.\"\\\"",
                        std::string(99, '.'), "\" = '''8:1'''")),
            "proved");
}

TEST(Limits, WhatTheSolverCannotFinishIsUndecided) {
  EXPECT_EQ(Summary("symbols = { a = '?', b = '?', c = '?' }\nassume = 'a*a*a + b*b*b == "
                    "c*c*c'\ntype = 'u8'\nglobal.A = '8:1'"),
            "undecided");
  Solver solver;
  const Report late = Verify(Example("gemm"), {.time_limit = std::chrono::seconds(0)}, solver);
  EXPECT_EQ(late.verdict, Verdict::kUndecided);
  EXPECT_THAT(late.doubts.at(0).reason, HasSubstr("--time-limit"));
  EXPECT_EQ(Verify(Example("gemm"), {}, solver).verdict, Verdict::kProved);
}

TEST(Fixes, AreSoughtOnlyOnceTheVerdictIsTold) {
  std::optional<Report> told;
  Solver solver;
  const Report report = ReviewDocument(
      Example("padded_rows"), {.on_verdict = [&](const Report& early) { told = early; }}, solver);
  EXPECT_EQ(Summary(told.value()), "refuted misaligned");
  EXPECT_TRUE(told->findings[0].fixes.empty());
  EXPECT_FALSE(report.findings[0].fixes.empty());
}

TEST(Solver, RemembersOnlyWhatIsTheSameClaim) {
  const Expr a = Expr::Index("a", 8), b = Expr::Index("b", 8);
  const Expr even = Expr::Variable({"even", {0, 6}, 2});
  EXPECT_EQ(Fingerprint(a * 3 < b), Fingerprint(b * 3 < a));
  const std::vector<std::pair<Expr, Expr>> never_and_sometimes = {
      {a + 1 < a, a + 1 < b},
      {a > 7, Expr::Index("a", 9) > 7},
      {Equal(even, 3), Equal(Expr::Index("all", 7), 3)},
      {a < -64, a < 64},
      {a + 128 < 0, a + -128 < 0},
      {Expr::Lookup({0, 2}, a) > 2, Expr::Lookup({0, 3}, a) > 2},
      {a * b > 49, a + b > 13}};
  Solver solver;
  for (const auto& [never, sometimes] : never_and_sometimes) {
    EXPECT_TRUE(std::holds_alternative<NoSolution>(solver.Solve(never, {}))) << ToString(never);
    EXPECT_TRUE(std::holds_alternative<Assignment>(solver.Solve(sometimes, {})))
        << ToString(sometimes);
  }
}

TEST(AsPeopleSave, TheVerdictIsTheSame) {
  const std::string text = Example("padded_rows");
  const std::string nbsp(kNonBreakingSpace);
  for (const std::string& variant :
       {ReplaceAll(text, "\n", "\r\n"), Cat(kByteOrderMark, text),
        Changed(text, "\"f16\"", Cat("\" F16", nbsp, '"')),
        Changed(text, "SM75_U32x4_LDSM_N", Cat(nbsp, "sm75_u32X4_ldsm_n ")),
        Changed(text, "SM75_U32x4_LDSM_N", Cat("LDMATRIX.SYNC.aligned.m8n8.X4.shared.b16", nbsp)),
        Changed(text, "(32,16):(20,1)", Cat("( 32,", nbsp, "16 ) : (20, 1) ")),
        Changed(text, "(20,1)", "((16+4),1)"),
        Changed(text, "from = \"sA\"", Cat("from = \"sA", nbsp, '"')),
        ReplaceAll(text, "\n", " \t\n")}) {
    const std::string path = Scratch("r\xC3\xA9sum\xC3\xA9 of a copy.TOML", variant);
    EXPECT_THAT(Atomcheck({"verify", path}).out, HasSubstr("[misaligned]: thread 1")) << variant;
    EXPECT_EQ(Atomcheck({"verify", "--fix", path}).status, 0) << variant;
  }
}

TEST(AsPeopleSave, OrTheMessageNamesTheCause) {
  const std::string text = Example("padded_rows");
  for (const auto& [from, to, cause] : std::vector<std::array<std::string, 3>>{
           {"type = ", Cat("type", kNonBreakingSpace, "= "), "non-breaking space"},
           {"\"f16\"",
            "\xE2\x80\x9C"
            "f16\xE2\x80\x9D",
            "curly quotes"},
           {"shared.sA", "shared.\xC3\xA9", "needs quotes"},
           {"\n", "\r", "CR alone"},
           {"shared.", "shard.", "did you mean `shared`"},
           {"\"f16\"", "\"bff16\"", "did you mean `bf16`"},
           {"LDSM_N", "LSDM_N", "did you mean `SM75_U32x4_LDSM_N`"},
           {"atom =", "atomm =", "did you mean `atom`"}}) {
    EXPECT_THAT(Summary(Changed(text, from, to)), HasSubstr(cause));
  }
  EXPECT_THAT(Summary("\xFF\xFEt"), HasSubstr("UTF-16"));
}

TEST(Writing, AFullDiskLeavesTheOldFile) {
  const TemporaryFolder folder;
  const std::string saved = folder.path() / "B.npy";
  WriteFileAtomically(saved, "old");
  const std::string document =
      Scratch("copy.toml", LargeCopyDocument(LargeCopy::kLdmatrix, 128, 64));
  EXPECT_THAT(InShell("ulimit -f 8; \"$@\"", {"sim", document, "--save", "B=" + saved}),
              testing::AllOf(HasSubstr("cannot write"), HasSubstr("status 2")));
  EXPECT_EQ(Contents(saved), "old");
  EXPECT_THAT(NamesIn(folder.path()), testing::ElementsAre("B.npy"));
  EXPECT_THAT(InShell("\"$@\" >/dev/full", {"verify", document}),
              testing::AllOf(HasSubstr("No space left"), HasSubstr("status 2")));
}

TEST(Writing, AClosedPipeEndsQuietly) {
  const std::string document =
      Scratch("copy.toml", LargeCopyDocument(LargeCopy::kLdmatrix, 1024, 512));
  EXPECT_EQ(InShell("{ \"$@\"; echo first $? >&2; } | true", {"sim", document, "--save", "B=-"}),
            "first 2\nstatus 0\n");
}

TEST(Interrupts, RemoveWhatWasBegun) {
  const std::filesystem::path folder = Scratch("interrupted");
  std::filesystem::create_directories(folder);
  const auto write_until_stopped = [&] {
    std::signal(SIGINT, SIG_DFL);
    HandleInterrupts();
    setenv("TMPDIR", folder.c_str(), 1);
    const TemporaryFolder inner;
    WriteFileAtomically(folder / "result", [](const ByteSink& write) {
      write("half");
      kill(getpid(), SIGINT);
      std::this_thread::sleep_for(kPatience);
    });
  };
  EXPECT_EXIT(write_until_stopped(), testing::KilledBySignal(SIGINT), "");
  EXPECT_THAT(NamesIn(folder), testing::IsEmpty());
}

// The run cannot end by itself, since it waits for a tensor that never comes.
TEST(Interrupts, ClearTheProgressLine) {
  const std::string document =
      Scratch("copy.toml", LargeCopyDocument(LargeCopy::kLdmatrix, 128, 64));
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "there is no terminal to be had";
  const int screen = open(ptsname(terminal), O_RDWR | O_NOCTTY);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGINT, SIG_DFL);
    dup2(screen, STDIN_FILENO);
    dup2(screen, STDERR_FILENO);
    execl(kProgram, kProgram, "sim", document.c_str(), "--load", "A=-", nullptr);
    _exit(1);
  }
  std::string shown;
  const auto await = [&](std::string_view ending) {
    pollfd readable{terminal, POLLIN};
    for (char c = 0;
         !shown.ends_with(ending) && poll(&readable, 1, 60'000) > 0 && read(terminal, &c, 1) == 1;)
      shown += c;
    return shown.ends_with(ending);
  };
  EXPECT_TRUE(await("filling the tensors (")) << shown;
  kill(child, SIGINT);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
  EXPECT_TRUE(await("\r\x1b[K")) << shown;
}

}  // namespace
}  // namespace atomcheck
