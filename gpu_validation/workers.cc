#include "gpu_validation/workers.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <optional>
#include <span>
#include <system_error>
#include <utility>

namespace atomcheck {
namespace {

// `move` is read or write, either of which may do only a part.
template <typename Byte, typename Move>
bool MoveAll(int descriptor, std::span<Byte> bytes, Move move) {
  while (!bytes.empty()) {
    const ssize_t count = move(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

template <typename T>
bool Send(int descriptor, std::span<const T> items) {
  return MoveAll(descriptor, std::as_bytes(items), write);
}

template <typename T>
bool Receive(int descriptor, std::span<T> items) {
  return MoveAll(descriptor, std::as_writable_bytes(items), read);
}

// The count of fields, whether the process is spoiled, each field's size, and then the fields.
bool SendResult(int descriptor, const CaseResult& result) {
  std::vector<size_t> numbers = {result.fields.size(), result.spoils_process};
  for (const std::string& field : result.fields) numbers.push_back(field.size());
  return Send<size_t>(descriptor, numbers) &&
         std::ranges::all_of(result.fields, [&](const std::string& field) {
           return Send<char>(descriptor, field);
         });
}

std::optional<CaseResult> ReceiveResult(int descriptor) {
  std::array<size_t, 2> header{};
  if (!Receive<size_t>(descriptor, header)) return std::nullopt;
  std::vector<size_t> sizes(header[0]);
  if (!Receive<size_t>(descriptor, sizes)) return std::nullopt;
  CaseResult result{.spoils_process = header[1] != 0};
  for (const size_t bytes : sizes) {
    if (!Receive<char>(descriptor, result.fields.emplace_back(bytes, '\0'))) return std::nullopt;
  }
  return result;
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
    CaseResult result = ReceiveResult(descriptor_).value_or(CaseResult{.spoils_process = true});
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
      const CaseResult result = run_(i);
      if (!SendResult(descriptor, result) || result.spoils_process) break;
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
