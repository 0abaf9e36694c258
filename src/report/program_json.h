#pragma once

#include "src/runtime/program_report.h"

namespace atomcheck {

// ReportJson's object, with `launches` and `exit_status`.
std::string ProgramJson(std::string_view file_name, const ProgramReport& result);

}  // namespace atomcheck
