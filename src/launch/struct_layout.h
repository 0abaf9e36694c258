// PTX gives a struct only a size. What its numbers are is read off the kernel's loads of them: for
// ["A", 7, 9] and 24 bytes, an ld.param.u64 at byte 16 makes the 7 an int and the 9 a long.
#pragma once

#include <optional>
#include <vector>

#include "src/ptx/module.h"

namespace atomcheck {

// A vector's elements are one each.
struct ParameterLoad {
  int64_t offset_bytes = 0;
  PtxType type = PtxType::kB32;
};

// Those that name the parameter, which is among the module's variables.
std::vector<ParameterLoad> LoadsOfParameter(const PtxFunction& entry, uint32_t variable);

struct FieldRoom {
  int64_t size_bytes = 0;
  int64_t align_bytes = 1;
};

// A type for each field that has no room yet, such that the struct has the parameter's size and
// each of them is loaded whole or not at all. If there are no such types, they all get 32 bits.
std::vector<PtxType> TypesOfOpenFields(const std::vector<std::optional<FieldRoom>>& fields,
                                       const PtxVariable& parameter,
                                       const std::vector<ParameterLoad>& loads);

}  // namespace atomcheck
