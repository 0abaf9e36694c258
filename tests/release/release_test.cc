// What version 0.1.0 offered, as tests/data/release has it. A later version may only add to it.
#include <nlohmann/json.hpp>
#include <set>

#include "src/base/hash.h"
#include "src/toml/node.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;

std::string Released(std::string_view name) { return Cat("tests/data/release/", name); }

const Node& Offered() {
  static const Node kOffered = ParseToml(Contents(Released("offered.toml")));
  return kOffered;
}

// Adds such as "findings.fixes.summary: string".
void AddFields(const Json& json, const std::string& prefix, std::set<std::string>& fields) {
  if (json.is_array()) {
    for (const Json& item : json) AddFields(item, prefix, fields);
  } else if (json.is_object()) {
    for (const auto& [key, value] : json.items()) {
      fields.insert(Cat(prefix, key, ": ", value.type_name()));
      AddFields(value, Cat(prefix, key, '.'), fields);
    }
  }
}

std::string VerdictAndErrors(const Json& report) {
  std::set<std::string> rules;
  for (const Json& finding : report["findings"]) {
    if (finding["severity"] == "error") rules.insert(finding["rule"].get<std::string>());
  }
  return std::string(Trim(Cat(report["verdict"].get<std::string>(), ' ', Join(rules, " "))));
}

// The lines of a file of recordings that were released, all of which must still be there.
std::vector<std::string> ReleasedLines(const std::string& name) {
  const std::string recorded = Contents(Cat("gpu_validation/recordings/", name, ".jsonl"));
  std::map<std::string, std::string_view, std::less<>> line_of_hash;
  for (const std::string_view line : Split(recorded, '\n')) {
    Hash hash;
    hash.Add(line);
    line_of_hash[hash.Text()] = line;
  }
  const std::string hashes = ReplaceAll(Contents(Released(name + ".hashes")), "\n", " ");
  std::vector<std::string> lines;
  for (const std::string_view hash : Split(Trim(hashes), ' ')) {
    const auto found = line_of_hash.find(hash);
    if (found == line_of_hash.end())
      throw std::runtime_error(
          Cat("line ", lines.size() + 1, " of ", name, ", as released, is gone"));
    lines.emplace_back(found->second);
  }
  return lines;
}

TEST(Release, ExamplesKeepTheirVerdictsAndJsonItsFields) {
  std::set<std::string> fields;
  for (const Node& example : Offered().EntriesOf("verdicts")) {
    const Json report =
        Json::parse(Atomcheck({"verify", "--format", "json", Released(example.key)}).out);
    EXPECT_EQ(VerdictAndErrors(report), example.String()) << example.key;
    EXPECT_EQ(report["schema"], 1);
    AddFields(report, "", fields);
  }
  for (const std::string& field : Offered().Get("json_fields").Strings())
    EXPECT_TRUE(fields.contains(field)) << field;
}

TEST(Release, JsonKeepsTheFieldsThatNoExampleShows) {
  const auto fields_of = [](std::string_view text) {
    std::set<std::string> fields;
    AddFields(
        Json::parse(Atomcheck({"verify", "--format", "json", Scratch("released.toml", text)}).out),
        "", fields);
    return fields;
  };
  EXPECT_THAT(
      fields_of("allow = ['misaligned']\n" + Contents(Released("examples/padded_rows.toml"))),
      testing::Contains("checks.waived: boolean"));
  EXPECT_THAT(fields_of("symbols = { a = '?', b = '?', c = '?' }\n"
                        "tensor_map.m = { dtype = 'u8', dims = [64], box = [16], address = 'a*a*a "
                        "+ b*b*b == c*c*c' }"),
              testing::Contains("checks.reason: string"));
}

TEST(Release, CommandsKeepTheirFlags) {
  for (const Node& command : Offered().EntriesOf("flags")) {
    const Ran help = Atomcheck({command.key, "--help"});
    EXPECT_THAT(help.out, testing::HasSubstr("atomcheck " + command.key));
    for (const std::string_view flag : Split(command.String(), ' '))
      EXPECT_THAT(help.out, testing::ContainsRegex(Cat("\n +(-[a-z], +)?", flag, "[ ,\n]")))
          << command.key;
  }
}

TEST(Release, RulesKeepTheirIds) {
  for (const std::string& rule : Offered().Get("rules").Strings())
    EXPECT_EQ(Atomcheck({"explain", rule}).status, 0) << rule;
}

TEST(Release, RecordingsReplayUnchanged) {
  for (const char* name : {"catalogue", "examples", "random"}) {
    const std::vector<std::string> lines = ReleasedLines(name);
    std::string sample;
    for (size_t i = 0; i < lines.size(); i += Setting("ATOMCHECK_STRIDE", 1))
      sample += lines[i] + '\n';
    const Ran ran = Atomcheck({"gpu", "--replay", Scratch("released.jsonl", sample)});
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  }
  // These are measurements, which the simulator's own tests compare with.
  EXPECT_EQ(ReleasedLines("wavefronts").size(), 1340);
}

}  // namespace
}  // namespace atomcheck
