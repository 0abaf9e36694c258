// What the interpreter makes of a kernel, in its one run.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "src/ir/requirement.h"

namespace atomcheck::drawn {

// The kernel's parameters are the addresses of data, which may be anything, and of zeroed flags.
struct TestLaunch {
  std::string_view target = "sm_90a";
  int64_t blocks = 1, cluster_blocks = 1, block_warps = 1;
  int64_t data_bytes = 0, flag_bytes = 0;
};

enum class Answer : uint8_t { kProved, kRefuted, kUndecided };
inline std::string ToString(Answer answer) {
  return std::array{"proved", "refuted", "undecided"}[std::to_underlying(answer)];
}

struct Verdict {
  Answer answer = Answer::kProved;
  std::optional<Rule> rule;  // The first that is broken.
  std::string reasons;
  bool has_warning = false;
  std::string assumptions;
};

Verdict RunOnce(const std::string& ptx, const TestLaunch& launch);

}  // namespace atomcheck::drawn
