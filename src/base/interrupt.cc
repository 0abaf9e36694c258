#include "src/base/interrupt.h"

#include <pthread.h>

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace atomcheck {
namespace {

struct Chores {
  std::mutex mutex;
  std::list<std::function<void()>> latest_first;
};

// Never destroyed, since a signal may come while the program exits.
Chores& TheChores() {
  static auto* const kChores = new Chores;
  return *kChores;
}

// Those that the caller has not asked to have ignored, as nohup does.
sigset_t Interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&signals, number);
  }
  return signals;
}

// The lock is kept, so nothing that was tidied away can be finished afterwards.
[[noreturn]] void AwaitInterrupt(sigset_t signals) {
  int number = 0;
  while (sigwait(&signals, &number) != 0) {
  }
  TheChores().mutex.lock();
  for (const std::function<void()>& tidy : TheChores().latest_first) tidy();
  std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
  std::abort();
}

}  // namespace

void HandleInterrupts() {
  const sigset_t signals = Interrupts();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(AwaitInterrupt, signals).detach();
}

OnInterrupt::OnInterrupt(std::function<void()> tidy) {
  const std::scoped_lock lock(TheChores().mutex);
  TheChores().latest_first.push_front(std::move(tidy));
  entry_ = TheChores().latest_first.begin();
}

OnInterrupt::~OnInterrupt() {
  const std::scoped_lock lock(TheChores().mutex);
  TheChores().latest_first.erase(entry_);
}

}  // namespace atomcheck
