// The GPU that a program is shown.
#pragma once

#include "src/runtime/runtime.h"

namespace atomcheck {

cudaDeviceProp PropertiesOf(CudaRuntime& runtime);
int AttributeOf(CudaRuntime& runtime, int attribute);

// Registers are no limit here, since only ptxas knows how many a kernel takes.
int64_t BlocksOnMultiprocessor(const cudaDeviceProp& device, int64_t threads, int64_t shared_bytes);

}  // namespace atomcheck
