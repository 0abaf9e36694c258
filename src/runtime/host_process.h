// The user's program while it runs, as atomcheck reaches into it.
#pragma once

#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/base/interrupt.h"
#include "src/runtime/protocol.h"

namespace atomcheck {

// The program has ended in the middle of a call.
struct ProgramGone {};

struct ProgramEnd {
  int status = 0;  // As a shell gives it: 128 and the signal, if one killed it.
  int signal = 0;
};

class HostProcess {
 public:
  // `library_folder` has the stand-in under each of its names.
  HostProcess(const std::string& executable, const std::vector<std::string>& arguments,
              const std::string& library_folder);
  ~HostProcess();
  HostProcess(const HostProcess&) = delete;
  HostProcess& operator=(const HostProcess&) = delete;

  // Nothing once the program has ended.
  std::optional<CallMessage> NextCall();
  void Return(uint64_t result);
  ProgramEnd Wait();
  void Kill() const;

  // The rest are for the time between NextCall and Return.
  void Read(uint64_t address, std::span<uint8_t> bytes);
  void Write(uint64_t address, std::span<const uint8_t> bytes);
  std::string ReadBytes(uint64_t address, size_t count);
  std::string ReadText(uint64_t address);
  void Print(std::string_view text);
  // The address of a lasting copy.
  uint64_t Keep(const std::string& text);
  uint64_t FindFunction(const std::string& name);
  void CallBack(uint64_t function, uint64_t first, uint64_t second = 0, uint64_t third = 0);
  bool Map(uint64_t address, uint64_t count_bytes, uint64_t offset_bytes);
  void Unmap(uint64_t address, uint64_t count_bytes);

  int shared_file() const { return *shared_file_; }

 private:
  void Send(const void* bytes, size_t count) const;
  void Receive(void* bytes, size_t count) const;
  void Order(const OrderMessage& order) const { Send(&order, sizeof order); }
  uint64_t Ask(const OrderMessage& order) const;

  std::shared_ptr<const int> channel_, shared_file_;
  int process_ = 0;
  int64_t caller_ = 0;
  std::map<std::string, uint64_t> kept_;
  OnInterrupt on_interrupt_{[this] { Kill(); }};
};

}  // namespace atomcheck
