#include "src/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

constexpr std::chrono::seconds kPatience{120};

// A pipe in a folder. It hangs up once every process that had it open has ended.
class Lifeline {
 public:
  Lifeline() {
    const std::string path = folder_.path() / "lifeline";
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
    end_.fd = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  }
  ~Lifeline() { close(end_.fd); }
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;

  // The shell starts a program, as nvcc does, and then runs `command`.
  void HoldAndRun(const std::string& command, std::chrono::seconds limit) const {
    RunProcess({"/bin/sh", "-c", Cat("exec 3>lifeline; sleep 600 & ", command, "; wait")},
               folder_.path(), limit);
  }
  bool HangsUp() { return poll(&end_, 1, std::chrono::milliseconds(kPatience).count()) == 1; }

 private:
  TemporaryFolder folder_;
  pollfd end_{};
};

TEST(Process, GivesBothStreamsAndTheOutcome) {
  const ProcessResult result =
      RunProcess({"/bin/sh", "-c", "cat; pwd; echo \"$0\" >&2; exit 3", "a $b"}, "/", kPatience);
  EXPECT_EQ(result.output, "/\na $b\n");
  EXPECT_FALSE(result.succeeded);
  EXPECT_TRUE(RunProcess({"/bin/sh", "-c", "true"}, ".", kPatience).succeeded);
  EXPECT_FALSE(RunProcess({"/no/such/program"}, ".", kPatience).succeeded);
}

TEST(Process, ATimeOutEndsWhatItStartedToo) {
  Lifeline lifeline;
  EXPECT_THAT([&] { lifeline.HoldAndRun("true", std::chrono::seconds(2)); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("did not finish within 2 s")));
  EXPECT_TRUE(lifeline.HangsUp());
}

TEST(Process, CtrlCEndsWhatItStartedToo) {
  Lifeline lifeline;
  const auto run_until_stopped = [&] {
    std::signal(SIGINT, SIG_DFL);
    HandleInterrupts();
    // More than a pipe holds, so that the signal comes only once the output is being read.
    lifeline.HoldAndRun("head -c 200000 /dev/zero; kill -INT $PPID", kPatience);
  };
  EXPECT_EXIT(run_until_stopped(), testing::KilledBySignal(SIGINT), "");
  EXPECT_TRUE(lifeline.HangsUp());
}

}  // namespace
}  // namespace atomcheck
