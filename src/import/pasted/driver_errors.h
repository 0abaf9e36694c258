// The CUresults that cuTensorMapEncodeTiled is seen to return.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace atomcheck {

// CUDA_ERROR_INVALID_VALUE, the only one that speaks of the arguments.
inline constexpr int64_t kInvalidValue = 1;

// From " 700", " due to an illegal memory access was encountered" or " CUDA_ERROR_ILLEGAL_ADDRESS".
std::optional<int64_t> ReadDriverError(std::string_view text);

// A sentence on where to look, for arguments that the driver accepts.
std::string ExplainDriverError(int64_t code);

}  // namespace atomcheck
