#include "src/runtime/host_process.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "src/base/descriptor.h"
#include "src/base/process.h"

namespace atomcheck {
namespace {

constexpr int kStatusOfSignals = 128;
// No read of this many aligned bytes leaves its page.
constexpr uint64_t kTextStepBytes = 256;

std::vector<char*> PointersTo(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The stand-in is preloaded, since an executable's own search path would come before
// LD_LIBRARY_PATH.
std::vector<std::string> EnvironmentWith(const std::string& library_folder) {
  if (library_folder.find_first_of(" :;") != std::string::npos)
    throw InputError(Cat("the loader cannot use ", library_folder,
                         "; set TMPDIR to a folder with no space, colon or semicolon"));
  const auto before_own = [](const char* name, const std::string& first) {
    const std::string own = EnvironmentVariable(name);
    return Cat(name, '=', first, own.empty() ? "" : ":" + own);
  };
  std::vector<std::string> variables = {
      before_own("LD_PRELOAD", library_folder + "/libcudart.so.13"),
      before_own("LD_LIBRARY_PATH", library_folder)};
  for (char* const* variable = environ; *variable; ++variable) {
    const std::string_view text = *variable;
    if (!text.starts_with("LD_PRELOAD=") && !text.starts_with("LD_LIBRARY_PATH="))
      variables.emplace_back(text);
  }
  return variables;
}

}  // namespace

HostProcess::HostProcess(const std::string& executable, const std::vector<std::string>& arguments,
                         const std::string& library_folder)
    : shared_file_(
          Owned(memfd_create("managed", MFD_CLOEXEC), "make", "memory to share with the program")) {
  std::array<int, 2> ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  channel_ = Owned(ends[0], "make", "a socket for the program");
  const std::shared_ptr<const int> programs_end =
      Owned(ends[1], "make", "a socket for the program");
  std::vector<std::string> words = arguments, variables = EnvironmentWith(library_folder);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, *programs_end, kChannelDescriptor);
  posix_spawn_file_actions_adddup2(&actions, *shared_file_, kSharedMemoryDescriptor);
  // The program must not inherit what atomcheck blocks or ignores.
  posix_spawnattr_t attributes;
  sigset_t none, ignored;
  sigemptyset(&none);
  sigemptyset(&ignored);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&ignored, signal);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &ignored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawn(&process_, executable.c_str(), &actions, &attributes,
                                PointersTo(words).data(), PointersTo(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) ThrowFileError("start", arguments[0], error);
}

HostProcess::~HostProcess() {
  Kill();
  if (process_ != 0) Wait();
}

void HostProcess::Kill() const {
  if (process_ != 0) kill(process_, SIGKILL);
}

ProgramEnd HostProcess::Wait() {
  int status = 0;
  channel_.reset();
  TEMP_FAILURE_RETRY(waitpid(process_, &status, 0));
  process_ = 0;
  return WIFSIGNALED(status) ? ProgramEnd{kStatusOfSignals + WTERMSIG(status), WTERMSIG(status)}
                             : ProgramEnd{WEXITSTATUS(status)};
}

void HostProcess::Send(const void* bytes, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t sent = TEMP_FAILURE_RETRY(
        send(*channel_, static_cast<const char*>(bytes) + done, count - done, MSG_NOSIGNAL));
    if (sent <= 0) throw ProgramGone{};
    done += sent;
  }
}

void HostProcess::Receive(void* bytes, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t received =
        TEMP_FAILURE_RETRY(recv(*channel_, static_cast<char*>(bytes) + done, count - done, 0));
    if (received <= 0) throw ProgramGone{};
    done += received;
  }
}

uint64_t HostProcess::Ask(const OrderMessage& order) const {
  uint64_t answer = 0;
  Order(order);
  Receive(&answer, sizeof answer);
  return answer;
}

std::optional<CallMessage> HostProcess::NextCall() {
  CallMessage call;
  try {
    Receive(&call, sizeof call);
  } catch (const ProgramGone&) {
    return std::nullopt;
  }
  call.name.back() = 0;
  if (std::exchange(caller_, call.process) != call.process) kept_.clear();
  return call;
}

void HostProcess::Return(uint64_t result) { Order({OrderMessage::Kind::kReturn, result}); }

void HostProcess::Read(uint64_t address, std::span<uint8_t> bytes) {
  Order({OrderMessage::Kind::kRead, address, bytes.size()});
  Receive(bytes.data(), bytes.size());
}

void HostProcess::Write(uint64_t address, std::span<const uint8_t> bytes) {
  Order({OrderMessage::Kind::kWrite, address, bytes.size()});
  Send(bytes.data(), bytes.size());
}

std::string HostProcess::ReadBytes(uint64_t address, size_t count) {
  std::string bytes(count, 0);
  Read(address, {reinterpret_cast<uint8_t*>(bytes.data()), count});
  return bytes;
}

std::string HostProcess::ReadText(uint64_t address) {
  std::string text;
  while (!text.contains('\0'))
    text +=
        ReadBytes(address + text.size(), kTextStepBytes - (address + text.size()) % kTextStepBytes);
  return text.substr(0, text.find('\0'));
}

void HostProcess::Print(std::string_view text) {
  Order({OrderMessage::Kind::kPrint, 0, text.size()});
  Send(text.data(), text.size());
}

uint64_t HostProcess::Keep(const std::string& text) {
  const auto [found, is_new] = kept_.try_emplace(text);
  if (!is_new) return found->second;
  found->second = Ask({OrderMessage::Kind::kAllocate, 0, text.size() + 1});
  Write(found->second, {reinterpret_cast<const uint8_t*>(text.c_str()), text.size() + 1});
  return found->second;
}

uint64_t HostProcess::FindFunction(const std::string& name) {
  return Ask({OrderMessage::Kind::kFind, Keep(name)});
}

void HostProcess::CallBack(uint64_t function, uint64_t first, uint64_t second, uint64_t third) {
  Ask({OrderMessage::Kind::kCall, function, first, second, third});
}

bool HostProcess::Map(uint64_t address, uint64_t count_bytes, uint64_t offset_bytes) {
  return Ask({OrderMessage::Kind::kMap, address, count_bytes, offset_bytes}) != 0;
}

void HostProcess::Unmap(uint64_t address, uint64_t count_bytes) {
  Order({OrderMessage::Kind::kUnmap, address, count_bytes});
}

}  // namespace atomcheck
