#include <malloc.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "src/base/interrupt.h"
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

// Z3 starts by filling some large tables. On one heap of huge pages, that takes few page faults.
void PrepareHeap() {
  constexpr uintptr_t kPageBytes = 4096;
  mallopt(M_MMAP_THRESHOLD, kHeapStepBytes / 2);
  mallopt(M_TRIM_THRESHOLD, 4 * kHeapStepBytes);
  mallopt(M_TOP_PAD, kHeapStepBytes);
  char* const start = static_cast<char*>(sbrk(0));
  void* volatile const growth = std::malloc(kHeapStepBytes / 4);
  std::free(growth);
  madvise(start - reinterpret_cast<uintptr_t>(start) % kPageBytes,
          static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
}

}  // namespace

int main(int argc, char** argv) {
  PrepareHeap();

  // A closed pipe or a file-size limit then fails the write, which removes its temporary file.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  atomcheck::HandleInterrupts();
  // `bazel run` starts the program elsewhere, but relative paths are the caller's.
  const char* const caller = std::getenv("BUILD_WORKING_DIRECTORY");
  if (caller && chdir(caller) != 0) Quit(atomcheck::kExitBadInput, "cannot enter ", caller);
  winsize window{};
  const bool has_window = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  const char* const no_colour = std::getenv("NO_COLOR");
  try {
    // All output is flushed, and taking the tables apart would only cost time.
    std::_Exit(atomcheck::RunCommandLine(
        {argv + 1, argv + argc},
        {.out = [](std::string_view text) { Write(stdout, text); },
         .err = [](std::string_view text) { Write(stderr, text); },
         .colour = isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) && (!no_colour || !*no_colour),
         .shows_progress = isatty(STDERR_FILENO) != 0,
         .width_columns = has_window ? window.ws_col : atomcheck::Console().width_columns,
         .ends_process = true}));
  } catch (const std::bad_alloc&) {
    Quit(atomcheck::kExitBadInput, "this needs more memory than there is", "");
  } catch (const std::exception& error) {
    Quit(atomcheck::kExitUndecided, "this is a bug in atomcheck: ", error.what());
  }
}
