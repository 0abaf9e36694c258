// Stands in for libcudart and libcuda within the user's program. It knows nothing of CUDA: every
// exported function jumps to AtomcheckForward. It uses no C++ library, so that any program can load
// it.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "src/runtime/protocol.h"

namespace atomcheck {
namespace {

constexpr int kCannotGoOn = 2;

pthread_mutex_t channel_mutex = PTHREAD_MUTEX_INITIALIZER;
// Bytes pass through here, so that a wild pointer crashes the program as it would with a real
// driver.
std::array<char, 1 << 16> buffer;

[[noreturn]] void Abandon(const char* reason) {
  std::fprintf(stderr, "error: %s\n", reason);
  _exit(kCannotGoOn);
}

template <typename Transfer>
void TransferAll(size_t count_bytes, Transfer transfer) {
  for (size_t done = 0; done < count_bytes;) {
    const ssize_t moved = transfer(done);
    if (moved <= 0 && (moved == 0 || errno != EINTR))
      Abandon("this program's CUDA calls need `atomcheck run`, which is not there");
    done += moved > 0 ? moved : 0;
  }
}

void Send(const void* bytes, size_t count) {
  TransferAll(count, [&](size_t done) {
    return send(kChannelDescriptor, static_cast<const char*>(bytes) + done, count - done,
                MSG_NOSIGNAL);
  });
}

void Receive(void* bytes, size_t count) {
  TransferAll(count, [&](size_t done) {
    return recv(kChannelDescriptor, static_cast<char*>(bytes) + done, count - done, 0);
  });
}

template <typename Pointer>
Pointer PointerAt(uint64_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
}

void Answer(const void* pointer) { Send(static_cast<const void*>(&pointer), sizeof pointer); }

void MoveBytes(const OrderMessage& order) {
  for (uint64_t done = 0; done < order.count_bytes; done += buffer.size()) {
    const size_t count =
        order.count_bytes - done < buffer.size() ? order.count_bytes - done : buffer.size();
    char* const place = PointerAt<char*>(order.address + done);
    if (order.kind == OrderMessage::Kind::kRead) {
      Send(std::memcpy(buffer.data(), place, count), count);
      continue;
    }
    Receive(buffer.data(), count);
    if (order.kind == OrderMessage::Kind::kWrite) std::memcpy(place, buffer.data(), count);
    if (order.kind == OrderMessage::Kind::kPrint) std::fwrite(buffer.data(), 1, count, stdout);
  }
}

void Obey(const OrderMessage& order) {
  using enum OrderMessage::Kind;
  void* const place = PointerAt<void*>(order.address);
  switch (order.kind) {
    case kAllocate:
      return Answer(std::malloc(order.count_bytes));
    case kFind:
      return Answer(dlsym(dlopen("libcudart.so.13", RTLD_NOW | RTLD_NOLOAD),
                          static_cast<const char*>(place)));
    case kMap:
      return Answer(PointerAt<void*>(mmap(place, order.count_bytes, PROT_READ | PROT_WRITE,
                                          MAP_SHARED, kSharedMemoryDescriptor,
                                          static_cast<off_t>(order.detail)) == place));
    case kUnmap:
      munmap(place, order.count_bytes);
      return;
    case kCall:
      PointerAt<void (*)(uint64_t, uint64_t, uint64_t)>(order.address)(order.count_bytes,
                                                                       order.detail, order.extra);
      return Answer(nullptr);
    default:
      return MoveBytes(order);
  }
}

// The lock lasts as long as the process, and a child does not inherit it.
void ClaimChannel() {
  static pid_t owner = 0;
  if (owner == getpid()) return;
  const flock whole{.l_type = F_WRLCK};
  if (fcntl(kSharedMemoryDescriptor, F_SETLK, &whole) != 0)
    Abandon(errno == EBADF
                ? "this program's CUDA calls need `atomcheck run`, which is not there"
                : "`atomcheck run` serves one process at a time, and another is using CUDA");
  owner = getpid();
}

}  // namespace

// `saved` has the six registers, a word of padding, the return address, and then the caller's
// stack.
extern "C" __attribute__((visibility("hidden"))) uint64_t AtomcheckForward(const char* name,
                                                                           const uint64_t* saved) {
  const int callers_errno = errno;
  CallMessage call{.process = getpid(), .thread = syscall(SYS_gettid)};
  std::strncpy(call.name.data(), name, call.name.size() - 1);
  std::memcpy(call.registers.data(), saved, sizeof call.registers);
  std::memcpy(call.stack.data(), saved + call.registers.size() + 2, sizeof call.stack);
  pthread_mutex_lock(&channel_mutex);
  ClaimChannel();
  Send(&call, sizeof call);
  OrderMessage order{};
  for (Receive(&order, sizeof order); order.kind != OrderMessage::Kind::kReturn;
       Receive(&order, sizeof order))
    Obey(order);
  pthread_mutex_unlock(&channel_mutex);
  errno = callers_errno;
  return order.address;
}

}  // namespace atomcheck
