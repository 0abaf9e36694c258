// An input's layouts as bases over bits, for a program to read.
#pragma once

#include <string>

#include "src/document/document.h"
#include "src/import/imported/imported.h"

namespace atomcheck {

// One line of JSON. The first layout's fields stand at the top as well as in the list.
std::string BasesJson(const Imported& imported, const ReadOptions& options);

}  // namespace atomcheck
