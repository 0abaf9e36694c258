#include "src/import/pasted/driver_errors.h"

#include <algorithm>
#include <charconv>

#include "src/base/text.h"

namespace atomcheck {
namespace {

struct DriverError {
  int64_t code;
  std::string_view name;   // Without CUDA_ERROR_.
  std::string_view words;  // Those of cuGetErrorString that tell it from the others.
  std::string_view advice;
};

constexpr std::initializer_list<DriverError> kErrors = {
    {kInvalidValue, "INVALID_VALUE", "invalid argument",
     "check that the GPU is of the generation that this was checked for, and that the address is "
     "of device memory"},
    {3, "NOT_INITIALIZED", "initialization error",
     "nothing had initialised the driver in this process, or the process was forked after it was"},
    {4, "DEINITIALIZED", "shutting down", "the driver was shutting down"},
    {34, "STUB_LIBRARY", "stub library",
     "the toolkit's stub of libcuda was loaded instead of the driver"},
    {100, "NO_DEVICE", "no CUDA-capable device", "the process sees no GPU"},
    {201, "INVALID_CONTEXT", "invalid device context",
     "this thread has no current context; call cudaSetDevice in it first"},
    {700, "ILLEGAL_ADDRESS", "illegal memory access"},
    {702, "LAUNCH_TIMEOUT", "launch timed out"},
    {710, "ASSERT", "device-side assert"},
    {714, "HARDWARE_STACK_ERROR", "hardware stack error"},
    {715, "ILLEGAL_INSTRUCTION", "illegal instruction"},
    {716, "MISALIGNED_ADDRESS", "misaligned address"},
    {717, "INVALID_ADDRESS_SPACE", "global/shared address space"},
    {718, "INVALID_PC", "invalid program counter"},
    {719, "LAUNCH_FAILED", "unspecified launch failure"},
    {801, "NOT_SUPPORTED", "operation not supported", "this GPU or driver has no TMA"},
    {999, "UNKNOWN", "unknown error",
     "CUTLASS gives it when it cannot reach cuTensorMapEncodeTiled, as with no driver or one older "
     "than CUDA 12"}};

// Once a kernel has faulted, every later call in the process returns its error.
bool IsSticky(int64_t code) { return code >= 700 && code <= 719; }

}  // namespace

std::optional<int64_t> ReadDriverError(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" .:"), text.size()));
  int64_t code = 0;
  if (std::from_chars(text.begin(), text.end(), code).ec == std::errc()) return code;
  for (const DriverError& error : kErrors) {
    if (text.contains(error.words) || text.contains(Cat("CUDA_ERROR_", error.name)))
      return error.code;
  }
  return std::nullopt;
}

std::string ExplainDriverError(int64_t code) {
  if (IsSticky(code)) {
    return Cat("Error ", code,
               " is left over from an earlier kernel that faulted; find it with "
               "CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer.");
  }
  const auto known = std::ranges::find(kErrors, code, &DriverError::code);
  if (known == kErrors.end())
    return Cat("Error ", code, " is not about these arguments; cuGetErrorName will name it.");
  return Cat("Error ", code, " is CUDA_ERROR_", known->name, ": ", known->advice, '.');
}

}  // namespace atomcheck
