#include "tests/support/commands.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "src/base/files.h"
#include "src/cli/commands.h"
#include "src/review/review.h"

namespace atomcheck {

namespace {

// A test has no home folder, and would otherwise compile each header every time.
class OwnCache : public testing::Environment {
  void SetUp() override { setenv("ATOMCHECK_CACHE", (testing::TempDir() + "cache").c_str(), 1); }
};

[[maybe_unused]] testing::Environment* const kOwnCache =
    testing::AddGlobalTestEnvironment(new OwnCache);

}  // namespace

Ran Atomcheck(std::vector<std::string> arguments) {
  Ran ran{};
  ran.status = RunCommandLine(std::move(arguments),
                              {.out = [&](std::string_view text) { ran.out += text; },
                               .err = [&](std::string_view text) { ran.err += text; }});
  return ran;
}

std::string Scratch(const std::string& name, std::string_view contents) {
  const std::string path = testing::TempDir() + name;
  std::remove(path.c_str());
  if (!contents.empty()) WriteFileAtomically(path, contents);
  return path;
}

std::string Contents(const std::string& path) { return ReadFile(path, INT32_MAX); }

std::string Example(const std::string& name) { return Contents("examples/" + name + ".toml"); }

std::string Changed(const std::string& text, std::string_view from, std::string_view to) {
  EXPECT_TRUE(text.contains(from)) << from;
  return ReplaceAll(text, from, to);
}

Report Verified(std::string_view text, bool finds_fixes) {
  static Solver solver;
  return ReviewDocument(text, {.finds_fixes = finds_fixes}, solver);
}

std::string Summary(const Report& report) {
  if (report.verdict == Verdict::kInvalid) return "invalid: " + report.findings[0].message;
  std::set<std::string> rules;
  for (const Finding& finding : report.findings) rules.insert(ToString(finding.rule));
  return std::string(Trim(Cat(report.verdict, ' ', Join(rules, " "))));
}

std::string Summary(std::string_view text) { return Summary(Verified(text)); }

const Finding& FindingFor(const Report& report, Rule rule) {
  const auto found = std::ranges::find(report.findings, rule, &Finding::rule);
  if (found == report.findings.end())
    throw std::runtime_error(Cat("no ", rule, " in: ", Summary(report)));
  return *found;
}

Int WitnessOf(const Finding& finding, std::string_view name) {
  for (const auto& [known, value] : finding.witness) {
    if (known == name) return value;
  }
  throw std::runtime_error(Cat("the witness has no ", name));
}

int64_t Setting(const char* name, int64_t otherwise) {
  const char* const value = std::getenv(name);
  return value ? std::stoll(value) : otherwise;
}

}  // namespace atomcheck
