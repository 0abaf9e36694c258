#include "src/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "src/base/error.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kMostOutputBytes = 1 << 20;
constexpr int kCannotRun = 127;

// False if the time ran out first.
bool Drain(int pipe, std::chrono::seconds limit, std::string& output) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::array<char, 4096> buffer{};
  while (true) {
    const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(
        deadline - std::chrono::steady_clock::now());
    pollfd readable{.fd = pipe, .events = POLLIN};
    if (left.count() <= 0) return false;
    if (poll(&readable, 1, static_cast<int>(left.count())) <= 0) continue;
    const ssize_t bytes = read(pipe, buffer.data(), buffer.size());
    if (bytes == 0 || (bytes < 0 && errno != EINTR)) return true;
    if (bytes > 0 && output.size() < kMostOutputBytes) output.append(buffer.data(), bytes);
  }
}

std::filesystem::path MakeFolder() {
  const std::string parent = EnvironmentVariable("TMPDIR");
  std::string name = (parent.empty() ? "/tmp" : parent) + "/atomcheck-XXXXXX";
  if (!mkdtemp(name.data()))
    throw InputError(Cat("cannot make the folder ", name, ": ", std::strerror(errno)));
  return std::filesystem::absolute(name);
}

}  // namespace

TemporaryFolder::TemporaryFolder() : path_(MakeFolder()) {}
TemporaryFolder::~TemporaryFolder() { Remove(); }

void TemporaryFolder::Remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ProcessResult RunProcess(const std::vector<std::string>& arguments,
                         const std::filesystem::path& folder, std::chrono::seconds limit) {
  std::vector<std::string> owned = arguments;
  std::vector<char*> pointers;
  for (std::string& argument : owned) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  std::array<int, 2> pipe{};
  const pid_t child = pipe2(pipe.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw InputError(Cat("cannot start ", arguments[0], ": ", std::strerror(errno)));
  if (child == 0) {
    // A group of its own, so that its children can be ended with it.
    setpgid(0, 0);
    RestoreInterrupts();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(pipe[1], STDOUT_FILENO);
    dup2(pipe[1], STDERR_FILENO);
    if (chdir(folder.c_str()) == 0) execv(pointers[0], pointers.data());
    _exit(kCannotRun);
  }
  close(pipe[1]);
  const OnInterrupt on_interrupt([child] {
    kill(-child, SIGKILL);
    waitpid(child, nullptr, 0);
  });
  ProcessResult result;
  const bool ended = Drain(pipe[0], limit, result.output);
  close(pipe[0]);
  if (!ended) kill(-child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!ended) throw InputError(Cat(arguments[0], " did not finish within ", limit.count(), " s"));
  result.succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
  return result;
}

std::string EnvironmentVariable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

}  // namespace atomcheck
