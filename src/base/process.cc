#include "src/base/process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <reproc++/drain.hpp>
#include <reproc++/reproc.hpp>

#include "src/base/error.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kMostOutputBytes = 1 << 20;
constexpr int kCannotRun = 127;

// reproc starts a program in the caller's process group, where the programs that it starts in turn
// could not be ended with it. So reproc only forks, and the child makes a group of its own.
pid_t StartInOwnGroup(reproc::process& process, const std::vector<std::string>& arguments,
                      const reproc::options& options) {
  const reproc::arguments pointers(arguments);
  const auto [is_child, error] = process.fork(options);
  if (error) throw InputError(Cat("cannot start ", arguments[0], ": ", error.message()));
  if (is_child) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execv(pointers.data()[0], const_cast<char* const*>(pointers.data()));
    _exit(kCannotRun);
  }
  // Either side may come first.
  const pid_t child = process.pid().first;
  setpgid(child, child);
  return child;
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
  reproc::options options;
  options.working_directory = folder.c_str();
  options.redirect.in.type = reproc::redirect::discard;
  options.redirect.err.type = reproc::redirect::stdout_;
  options.deadline = limit;
  reproc::process process;
  const pid_t group = StartInOwnGroup(process, arguments, options);
  const OnInterrupt on_interrupt([group] {
    kill(-group, SIGKILL);
    waitpid(group, nullptr, 0);
  });

  ProcessResult result;
  const auto keep = [&](reproc::stream, const uint8_t* bytes, size_t count) {
    if (result.output.size() < kMostOutputBytes) result.output.append(bytes, bytes + count);
    return std::error_code();
  };
  std::error_code error = reproc::drain(process, keep, keep);
  // A signal that a library's host handles is no reason to give up.
  while (error == std::errc::interrupted) error = reproc::drain(process, keep, keep);
  if (error) kill(-group, SIGKILL);
  result.succeeded = process.wait(reproc::infinite).first == 0;
  if (error == std::errc::timed_out)
    throw InputError(Cat(arguments[0], " did not finish within ", limit.count(), " s"));
  if (error) throw InputError(Cat("cannot read from ", arguments[0], ": ", error.message()));
  return result;
}

std::string EnvironmentVariable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

}  // namespace atomcheck
