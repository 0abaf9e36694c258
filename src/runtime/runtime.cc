#include "src/runtime/runtime.h"

namespace atomcheck {
namespace {

// 0 is the default stream, and these two are its legacy and its per-thread form.
constexpr Handle kLastDefaultStream = 2;

const CallTable& AllCalls() {
  static const CallTable kTable = [] {
    CallTable table;
    for (const auto add : {AddDeviceCalls, AddErrorCalls, AddLaunchCalls, AddMapCalls,
                           AddMemoryCalls, AddStreamCalls})
      add(table);
    return table;
  }();
  return kTable;
}

}  // namespace

const CallTable::Handler* CallTable::Find(const std::string& name) const {
  // These endings only choose which stream is the default.
  const bool is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
  const auto found = handlers_.find(is_per_thread ? name.substr(0, name.rfind('_')) : name);
  return found == handlers_.end() ? nullptr : &found->second;
}

uint64_t CudaRuntime::Serve(const CallMessage& call) {
  const std::string name = call.name.data();
  thread = &threads_[call.thread];
  cudaError_t error = cudaErrorNotSupported;
  try {
    const CallTable::Handler* const handler = AllCalls().Find(name);
    if (!handler) throw CallLacked{name};
    Demand(!handler->needs_device || !is_fault_seen, fault);
    return handler->run(*this, CallArguments(call));
  } catch (const CallError& failure) {
    error = failure.code;
  } catch (const CallLacked& lacked) {
    checks.Doubt(Cat(
        "atomcheck lacks ", lacked.what,
        ", so the call has failed; leave it out of the test, or check the kernel from a document"));
  }
  if (name.contains("cuda")) thread->last_error = error;
  return error;
}

void CudaRuntime::Synchronize() {
  is_fault_seen = fault != cudaSuccess;
  Demand(!is_fault_seen, fault);
}

void CudaRuntime::UseStream(Handle stream) {
  Demand(stream <= kLastDefaultStream || streams.contains(stream), cudaErrorInvalidResourceHandle);
  used_streams_.insert(stream <= kLastDefaultStream ? 0 : stream);
  if (used_streams_.size() > 1)
    checks.Assume("work in different streams runs in the order in which the host issues it");
}

}  // namespace atomcheck
