#include "src/cli/progress.h"

#include <chrono>
#include <utility>

#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

constexpr std::chrono::milliseconds kTick{500};
constexpr std::string_view kClearLine = "\r\x1b[K";
// A line that wraps could not be cleared.
constexpr size_t kLongestActivity = 50;

}  // namespace

Progress::Progress(const Console& console) : console_(console) {
  if (!console.shows_progress) return;
  on_interrupt_.emplace([&console] { console.err(kClearLine); });
  ticker_ = std::jthread([this](const std::stop_token& stop) { Tick(stop); });
}

Progress::~Progress() {
  ticker_ = {};
  Clear();
}

void Progress::Set(const std::string& activity, int64_t done, int64_t total) {
  if (!console_.shows_progress) return;
  const std::scoped_lock lock(mutex_);
  status_ = Printable(ReplaceAll(activity.substr(0, kLongestActivity), "\n", " "));
  if (activity.empty()) Clear();
  if (total > 1) status_ += Cat(": ", done, " of ", total);
}

void Progress::Interpose(const std::function<void()>& print) {
  const std::scoped_lock lock(mutex_);
  Clear();
  print();
}

void Progress::Clear() {
  if (std::exchange(is_shown_, false)) console_.err(kClearLine);
}

void Progress::Tick(const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
    if (status_.empty()) continue;
    const auto seconds =
        std::chrono::round<std::chrono::seconds>(std::chrono::steady_clock::now() - start);
    console_.err(Cat(kClearLine, status_, " (", seconds.count(), " s)"));
    is_shown_ = true;
  }
}

}  // namespace atomcheck
