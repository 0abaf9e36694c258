// The declarations of atomcheck.h in version 0.1.0. A program that was compiled against them holds
// these structs itself, so their members cannot move, change or be added to.
#include <gtest/gtest.h>

#include <type_traits>

#include "src/api/atomcheck.h"

namespace atomcheck::api {
namespace {

using std::string;
using std::vector;
using Files = std::map<string, string>;

template <typename... Types, typename... Members>
constexpr bool HaveTypes(const Members&...) {
  return (std::is_same_v<Types, Members> && ...);
}

static_assert(std::is_same_v<decltype(Verify), Report(const string&, const VerifyOptions&)>);
static_assert(std::is_same_v<decltype(Simulate), Simulated(const string&, const SimulateOptions&)>);
static_assert(std::is_same_v<std::underlying_type_t<Verdict>, std::uint8_t>);
static_assert(Verdict::kProved == Verdict{0} && Verdict::kUndecided == Verdict{1} &&
              Verdict::kRefuted == Verdict{2} && Verdict::kInvalid == Verdict{3});

// Designators compile only in the members' order, and a binding only with their number.
TEST(ReleasedLibrary, KeepsItsStructs) {
  const auto [summary, document] = Fix{.summary = {}, .document = {}};
  EXPECT_TRUE((HaveTypes<string, string>(summary, document)));

  const auto [rule, is_error, line, column, message, fixes] =
      Finding{.rule = {}, .is_error = {}, .line = {}, .column = {}, .message = {}, .fixes = {}};
  EXPECT_TRUE((HaveTypes<string, bool, int, int, string, vector<Fix>>(rule, is_error, line, column,
                                                                      message, fixes)));

  const auto [verdict, evidence, findings, text, json] =
      Report{.verdict = {}, .evidence = {}, .findings = {}, .text = {}, .json = {}};
  EXPECT_TRUE((HaveTypes<Verdict, string, vector<Finding>, string, string>(verdict, evidence,
                                                                           findings, text, json)));

  const auto [name, architecture, deny_warnings, finds_fixes, include_folders] =
      VerifyOptions{.name = {},
                    .architecture = {},
                    .deny_warnings = {},
                    .finds_fixes = {},
                    .include_folders = {}};
  EXPECT_TRUE((HaveTypes<string, string, bool, bool, vector<string>>(
      name, architecture, deny_warnings, finds_fixes, include_folders)));

  const auto [symbols, loads, saves] = SimulateOptions{.symbols = {}, .loads = {}, .saves = {}};
  EXPECT_TRUE(
      (HaveTypes<std::map<string, std::int64_t>, Files, vector<string>>(symbols, loads, saves)));

  const auto [error, saved] = Simulated{.error = {}, .saved = {}};
  EXPECT_TRUE((HaveTypes<string, Files>(error, saved)));
}

TEST(ReleasedLibrary, KeepsItsDefaults) {
  const Report report = Verify(R"toml(type = "f16"
shared.sA = "(32,16):(20,1)"
registers.rA = { mma = "m16n8k16", operand = "A" }
step = [{ from = "sA", to = "rA", atom = "SM75_U32x4_LDSM_N" }])toml");
  ASSERT_EQ(report.verdict, Verdict::kRefuted);
  const Report fixed = Verify(report.findings.at(0).fixes.at(0).document);
  EXPECT_EQ(fixed.verdict, Verdict::kProved);
  EXPECT_TRUE(fixed.text.contains("-: proved")) << fixed.text;
  EXPECT_EQ(Simulate(report.findings.at(0).fixes.at(0).document).error, "");
}

}  // namespace
}  // namespace atomcheck::api
