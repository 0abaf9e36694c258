// Running atomcheck as a user does, within the test's process.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "src/verify/verify.h"

namespace atomcheck {

struct Ran {
  int status;
  std::string out, err;
};
Ran Atomcheck(std::vector<std::string> arguments);

// The path of a scratch file, which is written unless `contents` is empty.
std::string Scratch(const std::string& name, std::string_view contents = {});
std::string Contents(const std::string& path);
std::string Example(const std::string& name);
// Fails the test if `from` is absent.
std::string Changed(const std::string& text, std::string_view from, std::string_view to);

Report Verified(std::string_view text, bool finds_fixes = false);
// The verdict, then the findings' rules in alphabetical order: "refuted misaligned out-of-bounds".
std::string Summary(const Report& report);
std::string Summary(std::string_view text);
// Throws if there is none.
const Finding& FindingFor(const Report& report, Rule rule);
Int WitnessOf(const Finding& finding, std::string_view name);

// Matches a function that throws an InputError with these words.
inline auto Complains(const std::string& cause) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(cause));
}

// An environment variable's number, by which a campaign is made larger.
int64_t Setting(const char* name, int64_t otherwise);

}  // namespace atomcheck
