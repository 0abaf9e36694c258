// The files of this folder.
#pragma once

#include <span>

#include "src/base/embedded_file.h"

namespace atomcheck {

std::span<const EmbeddedFile> EmbeddedSpecs();

}  // namespace atomcheck
