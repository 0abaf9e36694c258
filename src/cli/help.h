// How --help is laid out.
#pragma once

#include <memory>

namespace CLI {
class FormatterBase;
}  // namespace CLI

namespace atomcheck {

// A line for each command or flag, in groups, and then the footer as it is written.
std::shared_ptr<CLI::FormatterBase> CompactHelpFormatter();

}  // namespace atomcheck
