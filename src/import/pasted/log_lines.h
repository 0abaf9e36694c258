// Pasted text as lines, and the prefixes that launchers and loggers put before each.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace atomcheck {

// With plain spaces, and without a byte order mark or a terminal's colours.
std::string PlainText(std::string_view text);

// A carriage return starts a line too, as when a progress bar is redrawn, but `number` counts only
// line feeds, as an editor does. Blank lines are left out.
void ForEachLine(std::string_view text,
                 const std::function<void(std::string_view line, int number)>& visit);

// "(Worker pid=7) INFO 12-03 10:23:33 [run.py:9] sA: ..." was written by "Worker pid=7".
struct LoggedLine {
  std::string writer;  // What stays the same from line to line of one process. It may be empty.
  std::string_view message;
};
LoggedLine WithoutPrefix(std::string_view line);

}  // namespace atomcheck
