// A line on the terminal that says how far a long run has come. A short run shows nothing.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "src/base/interrupt.h"
#include "src/cli/commands.h"

namespace atomcheck {

class Progress {
 public:
  explicit Progress(const Console& console);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // A total of 0 is unknown. With no activity, the line is left to others.
  void Set(const std::string& activity, int64_t done = 0, int64_t total = 0);

  // Clears the line, and keeps it clear while `print` runs.
  void Interpose(const std::function<void()>& print);

 private:
  void Tick(const std::stop_token& stop);
  void Clear();

  const Console& console_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::string status_;
  bool is_shown_ = false;
  std::optional<OnInterrupt> on_interrupt_;
  std::jthread ticker_;
};

}  // namespace atomcheck
