// The PTX within the fat binaries that nvcc puts in a program.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace atomcheck {

inline constexpr size_t kFatBinaryHeaderBytes = 16;

// Of the whole, from its header. All of these throw on bytes that are no fat binary.
size_t FatBinaryBytes(std::string_view header);

// The newest target first.
std::vector<std::string> PtxIn(std::string_view fat_binary);

}  // namespace atomcheck
