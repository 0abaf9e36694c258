// What a user may name in place of a file.
#pragma once

#include <string>

namespace atomcheck {

// A layout itself, or a document for an atom, a mnemonic or a matrix descriptor. `instruction` and
// `type` may be empty.
std::string TextOfSubject(const std::string& subject, const std::string& instruction,
                          const std::string& type);

}  // namespace atomcheck
