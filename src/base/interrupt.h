// Ctrl-C: the program tidies up and then dies of the signal.
#pragma once

#include <functional>
#include <list>

namespace atomcheck {

// Call before any thread starts. A library's host keeps its own handling by not calling it.
void HandleInterrupts();

// Runs `tidy`, on another thread, if the program is interrupted within this object's scope.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> tidy);
  ~OnInterrupt();
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;

 private:
  std::list<std::function<void()>>::iterator entry_;
};

}  // namespace atomcheck
