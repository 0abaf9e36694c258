// The parts of the module atomcheck._native. _native.pyi has their signatures.
#pragma once

#include <nanobind/nanobind.h>

#include <future>
#include <thread>

#include "src/base/work_limit.h"

namespace atomcheck {

namespace nb = nanobind;

// With U+FFFD for each byte that is not UTF-8, since reports quote the files of users.
nb::object Decoded(std::string_view text);

void BindLayout(nb::module_& module);
void BindCommands(nb::module_& module);

// Runs `work` without the GIL. Python looks at signals only on its own threads, so the work gets
// another, and is stopped if a handler raises.
template <typename Work>
auto Interruptibly(Work work) {
  constexpr std::chrono::milliseconds kBetweenLooks{50};
  std::packaged_task task(std::move(work));
  auto result = task.get_future();
  std::jthread worker([&](const std::stop_token& stop) {
    const Limited limited(WorkLimit{.stop = stop});
    task();
  });
  while (true) {
    {
      const nb::gil_scoped_release released;
      if (result.wait_for(kBetweenLooks) == std::future_status::ready) break;
    }
    if (PyErr_CheckSignals() == 0) continue;
    {
      const nb::gil_scoped_release released;
      worker = {};
    }
    throw nb::python_error();
  }
  return result.get();
}

}  // namespace atomcheck
