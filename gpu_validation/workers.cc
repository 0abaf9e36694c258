#include "gpu_validation/workers.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <deque>
#include <system_error>
#include <utility>

namespace atomcheck {
namespace {

bool Transfer(int descriptor, void* data, size_t bytes, bool writes) {
  for (char* at = static_cast<char*>(data); bytes > 0;) {
    const ssize_t count = writes ? write(descriptor, at, bytes) : read(descriptor, at, bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    at += count;
    bytes -= count;
  }
  return true;
}

// Sends or receives, so that the two cannot disagree about the format.
bool Transfer(int descriptor, CaseResult& result, bool writes) {
  std::array<size_t, 2> header = {result.fields.size(), result.spoils_process};
  if (!Transfer(descriptor, header.data(), sizeof header, writes)) return false;
  result.fields.resize(header[0]);
  result.spoils_process = header[1] != 0;
  for (std::string& field : result.fields) {
    size_t bytes = field.size();
    if (!Transfer(descriptor, &bytes, sizeof bytes, writes)) return false;
    field.resize(bytes);
    if (!Transfer(descriptor, field.data(), bytes, writes)) return false;
  }
  return true;
}

// Takes the cases first, first + stride, ...
class Worker {
 public:
  Worker(int64_t first, int64_t stride, int64_t end, const std::function<CaseResult(int64_t)>& run)
      : next_(first), stride_(stride), end_(end), run_(run) {
    Start();
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { Stop(); }

  // Negative once it has no cases left, which poll ignores.
  int descriptor() const { return descriptor_; }

  std::pair<int64_t, std::vector<std::string>> Take() {
    CaseResult result;
    if (!Transfer(descriptor_, result, false)) result = {{}, true};
    const int64_t finished = std::exchange(next_, next_ + stride_);
    if (result.spoils_process || next_ >= end_) {
      Stop();
      Start();
    }
    return {finished, std::move(result.fields)};
  }

 private:
  void Start() {
    if (next_ >= end_) return;
    std::array<int, 2> ends{};
    child_ = pipe(ends.data()) == 0 ? fork() : -1;
    if (child_ < 0) throw std::system_error(errno, std::generic_category());
    if (child_ == 0) Serve(ends[1]);
    close(ends[1]);
    descriptor_ = ends[0];
  }

  // An exception must not unwind into the parent's frames, which this process shares.
  [[noreturn]] void Serve(int descriptor) const noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int64_t i = next_; i < end_; i += stride_) {
      CaseResult result = run_(i);
      if (!Transfer(descriptor, result, true) || result.spoils_process) break;
    }
    _exit(0);
  }

  void Stop() {
    if (descriptor_ < 0) return;
    close(std::exchange(descriptor_, -1));
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  int64_t next_, stride_, end_;
  const std::function<CaseResult(int64_t)>& run_;
  pid_t child_ = 0;
  int descriptor_ = -1;
};

}  // namespace

void RunInWorkers(int64_t cases, int workers, const std::function<CaseResult(int64_t)>& run,
                  const std::function<bool(int64_t, const std::vector<std::string>&)>& collect) {
  std::deque<Worker> pool;
  for (int i = 0; i < workers; ++i) pool.emplace_back(i, workers, cases, run);
  for (int64_t done = 0; done < cases;) {
    std::vector<pollfd> waiting;
    waiting.reserve(pool.size());
    for (const Worker& worker : pool) waiting.push_back({worker.descriptor(), POLLIN, 0});
    if (poll(waiting.data(), waiting.size(), -1) < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category());
    for (size_t i = 0; i < pool.size(); ++i) {
      if (waiting[i].revents == 0) continue;
      const auto [index, fields] = pool[i].Take();
      if (!collect(index, fields)) return;
      ++done;
    }
  }
}

}  // namespace atomcheck
