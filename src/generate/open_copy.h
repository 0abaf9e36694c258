// A document for asking which instructions can copy one layout to another.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace atomcheck {

// Each is a layout, which "global:", "shared:", "tmem:" or "registers:" may precede. Without that
// it is in the space that its text names, or else in shared memory.
std::string OpenCopyDocument(const std::string& from, const std::string& to,
                             const std::string& type, const std::vector<int64_t>& shape);

}  // namespace atomcheck
