#include "tests/mutation/survey.h"

#include <algorithm>

#include "tests/support/sites.h"

namespace atomcheck {

void Survey::Watch(Program& program) {
  const std::scoped_lock lock(mutex_);
  for (Part& part : program.parts) {
    for (Requirement& requirement : part.requirements) {
      requirement.describe = [this, &tests = tests_[SiteOf(requirement)],
                              describe = std::move(requirement.describe)](const Assignment& at) {
        const std::scoped_lock noting(mutex_);
        tests.insert(testing::UnitTest::GetInstance()->current_test_info());
        return describe(at);
      };
    }
  }
}

std::string Survey::Text() const {
  std::vector<std::string> lines;
  for (const auto& [site, tests] : tests_) {
    std::vector<const testing::TestInfo*> sorted(tests.begin(), tests.end());
    std::ranges::sort(sorted, {}, [](const auto* test) { return test->result()->elapsed_time(); });
    std::string& line = lines.emplace_back(site);
    for (const testing::TestInfo* test : sorted)
      line += Cat(' ', test->test_suite_name(), '.', test->name());
  }
  return Join(lines, "\n");
}

std::map<std::string, std::vector<std::string>> Survey::Parse(std::string_view text) {
  std::map<std::string, std::vector<std::string>> tests;
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');
    tests[std::string(words.at(0))] = std::vector<std::string>(words.begin() + 1, words.end());
  }
  return tests;
}

}  // namespace atomcheck
