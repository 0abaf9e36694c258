#include "tests/support/commands.h"

namespace atomcheck {
namespace {

TEST(FieldReports, FaultyAndMended) {
  const Node reports = ParseToml(Contents("tests/data/field_reports.toml"));
  EXPECT_EQ(reports.children.size(), 30);
  for (const Node& entry : reports.children) {
    SCOPED_TRACE(entry.key);
    std::string text = entry.Get("document").String();
    const bool is_fixable = entry.BooleanOr("fixable", false);
    const Report report = Verified(text, is_fixable);
    EXPECT_EQ(Summary(report), entry.Get("faulty").String());
    std::string messages;
    for (const Finding& finding : report.findings) messages += finding.message + '\n';
    EXPECT_THAT(messages, testing::HasSubstr(entry.StringOr("says", "")));
    if (is_fixable) {
      const std::vector<Fix>& fixes = report.findings.at(0).fixes;
      EXPECT_EQ(fixes.empty() ? Verdict::kRefuted : Verified(fixes[0].document).verdict,
                Verdict::kProved);
    }
    for (const Node& change : entry.Get("mend").Array())
      text = Changed(text, change.Strings()[0], change.Strings()[1]);
    EXPECT_EQ(Summary(text), entry.StringOr("mended", "proved"));
  }
}

}  // namespace
}  // namespace atomcheck
