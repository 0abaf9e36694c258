// Runs cases in child processes. A kernel that faults spoils the device for its whole process, so
// that process is replaced. The parent must never touch CUDA itself.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace atomcheck {

struct CaseResult {
  std::vector<std::string> fields;
  bool spoils_process = false;
};

// `run` is called in a child and `collect` in the parent, which gets no fields from a case that
// crashed. Stops early if `collect` returns false.
void RunInWorkers(int64_t cases, int workers, const std::function<CaseResult(int64_t)>& run,
                  const std::function<bool(int64_t, const std::vector<std::string>&)>& collect);

}  // namespace atomcheck
