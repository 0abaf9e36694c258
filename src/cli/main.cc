#include <malloc.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "src/cli/commands.h"

namespace {

constexpr int kHeapStepBytes = 64 << 20;

[[noreturn]] void Quit(int status, const char* message, const char* detail) {
  std::fprintf(stderr, "error: %s%s\n", message, detail);
  std::_Exit(status);
}

// Unbuffered, so that the processes that `gpu` forks inherit nothing unwritten.
void Write(std::FILE* stream, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) {
    if (errno == EPIPE) std::_Exit(atomcheck::kExitBadInput);
    Quit(atomcheck::kExitBadInput, "cannot write the output: ", std::strerror(errno));
  }
}

}  // namespace

int main(int argc, char** argv) {
  // Z3 allocates and frees large tables; keeping them on one heap saves most of the start-up's page
  // faults.
  mallopt(M_MMAP_THRESHOLD, kHeapStepBytes / 2);
  mallopt(M_TRIM_THRESHOLD, 4 * kHeapStepBytes);
  mallopt(M_TOP_PAD, kHeapStepBytes);
  // A closed pipe or a file-size limit then fails the write, which removes its temporary file.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // `bazel run` starts the program elsewhere, but relative paths are the caller's.
  const char* const caller = std::getenv("BUILD_WORKING_DIRECTORY");
  if (caller && chdir(caller) != 0) Quit(atomcheck::kExitBadInput, "cannot enter ", caller);
  winsize window{};
  const bool has_window = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  const char* const no_colour = std::getenv("NO_COLOR");
  try {
    return atomcheck::RunCommandLine(
        {argv + 1, argv + argc},
        {.out = [](std::string_view text) { Write(stdout, text); },
         .err = [](std::string_view text) { Write(stderr, text); },
         .colour = isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) && (!no_colour || !*no_colour),
         .shows_progress = isatty(STDERR_FILENO) != 0,
         .width_columns = has_window ? window.ws_col : atomcheck::Console().width_columns});
  } catch (const std::bad_alloc&) {
    Quit(atomcheck::kExitBadInput, "this needs more memory than there is", "");
  } catch (const std::exception& error) {
    Quit(atomcheck::kExitUndecided, "this is a bug in atomcheck: ", error.what());
  }
}
