// Inputs of every kind with their model-labelled answers. An index.json lists for each file the
// acceptable verdicts; rules, of which one must be found; text that the JSON report says or never
// says; and why.
#include <nlohmann/json.hpp>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;
using Strings = std::vector<std::string>;

void ExpectAnswer(const std::string& folder, const Json& answer) {
  const auto list = [&](const char* key) { return answer.value(key, Strings{}); };
  Strings arguments = list("args");
  arguments.insert(arguments.begin(),
                   {"verify", "--format", "json", folder + answer["file"].get<std::string>()});
  const std::string text = Atomcheck(arguments).out;
  const Json report = Json::parse(text);
  EXPECT_THAT(list("verdicts"), testing::Contains(report["verdict"].get<std::string>()));
  Strings rules;
  for (const Json& finding : report["findings"]) rules.push_back(finding["rule"]);
  if (!list("rules").empty()) {
    EXPECT_THAT(rules, testing::Contains(testing::AnyOfArray(list("rules"))));
  }
  for (const std::string& words : list("says")) EXPECT_THAT(text, testing::HasSubstr(words));
  for (const std::string& words : list("never"))
    EXPECT_THAT(text, testing::Not(testing::HasSubstr(words)));
}

class Answers : public testing::TestWithParam<const char*> {};

TEST_P(Answers, AreGiven) {
  const std::string folder = Cat("tests/data/answers/", GetParam(), '/');
  const Json index = Json::parse(Contents(folder + "index.json"));
  ASSERT_FALSE(index.empty());
  for (const Json& answer : index) {
    SCOPED_TRACE(answer.dump());
    ExpectAnswer(folder, answer);
  }
}

INSTANTIATE_TEST_SUITE_P(Areas, Answers,
                         testing::Values("documents", "cute", "stress", "reports", "manuals", "ir"),
                         [](const auto& area) { return std::string(area.param); });

}  // namespace
}  // namespace atomcheck
