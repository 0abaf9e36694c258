#include <filesystem>
#include <nlohmann/json.hpp>

#include "src/base/npy.h"
#include "src/base/process.h"
#include "src/catalogue/tables.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kProved = "examples/custom_traits.toml";
constexpr const char* kRefuted = "examples/padded_rows.toml";
constexpr const char* kFragment = "examples/fragment_load.toml";

// True for all sizes, by a theorem of number theory that no solver knows.
constexpr std::string_view kTooHard = R"toml(symbols = { a = "?", b = "?", c = "?" }
tensor_map.m = { dtype = "u8", dims = [64], box = [16], address = "a * a * a + b * b * b == c * c * c" })toml";

TEST(Verify, ExitStatusIsTheFirstOfTwoOneThree) {
  const std::string hard = Scratch("hard.toml", kTooHard);
  EXPECT_EQ(Atomcheck({"verify", kProved}).status, 0);
  EXPECT_EQ(Atomcheck({"verify", kProved, hard}).status, 3);
  EXPECT_EQ(Atomcheck({"verify", kRefuted, kProved}).status, 1);
  EXPECT_EQ(Atomcheck({"verify", kRefuted, "absent.toml"}).status, 2);
  EXPECT_EQ(Atomcheck({"verify", kFragment}).status, 0);
  EXPECT_EQ(Atomcheck({"verify", "--deny-warnings", kFragment}).status, 1);
  EXPECT_EQ(Atomcheck({"verify", "--arch", "sm_80", kProved}).status, 1);
  EXPECT_EQ(Atomcheck({"verify", "--nonsense"}).status, 2);
}

TEST(Verify, JsonHasALineForEachFile) {
  const std::string out =
      Atomcheck({"verify", "--format", "json", "examples/any_size.toml", "absent\xFF.toml"}).out;
  const std::vector<std::string_view> lines = Split(Trim(out), '\n');
  ASSERT_EQ(lines.size(), 2);
  const Json report = Json::parse(lines[0]);
  EXPECT_EQ(report["schema"], 1);
  EXPECT_EQ(report["evidence"], "hardware");
  EXPECT_EQ(report["assumptions"][1], "A is 256-byte aligned");
  EXPECT_EQ(report["checks"][0]["method"], "z3");
  EXPECT_EQ(report["findings"][0]["witness"]["ld"], 65);
  EXPECT_EQ(report["findings"][0]["holds_if"][0], "ld % 8 == 0");
  EXPECT_EQ(report["steps"][0]["ideal_wavefronts"], 4);
  EXPECT_EQ(Json::parse(lines[1])["verdict"], "invalid");
  EXPECT_EQ(
      Atomcheck({"verify", "--format", "json", "examples/any_size.toml", "absent\xFF.toml"}).out,
      out);
}

TEST(Verify, AnotherProcessAgreesOnTheEmittedScripts) {
  const std::string folder = Scratch("smt");
  std::vector<std::string> arguments = {"verify", "--emit-smt", folder, "SM75_U32x1_MOVM_T"};
  for (const auto& entry : std::filesystem::directory_iterator("examples")) {
    if (entry.path().extension() == ".toml") arguments.push_back(entry.path());
  }
  for (const char* rule : Spellings(Rule{})) {
    arguments.push_back(
        Scratch(Cat(rule, ".toml"), PageOf(ParseSpelling<Rule>(rule, "rule")).example));
  }
  Atomcheck(arguments);
  std::string scripts, expected;
  int64_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string script = Contents(entry.path());
    // Z3 does not finish a quantifier over a swizzle, which is why such claims are enumerated.
    if (script.contains("forall") && script.contains("bvxor")) continue;
    const bool holds = Split(script, '\n')[0].ends_with("proved");
    if (holds && (!script.contains("declare-fun") || count++ % Setting("ATOMCHECK_STRIDE", 1) != 0))
      continue;
    scripts += script + "(reset)\n";
    expected += holds ? "unsat\n" : "sat\n";
  }
  EXPECT_GT(count, 500);
  const std::string answers = Scratch("answers");
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are the test's own.
  ASSERT_EQ(
      std::system(Cat("\"$Z3\" '", Scratch("all.smt2", scripts), "' >'", answers, '\'').c_str()),
      0);
  EXPECT_EQ(Contents(answers), expected);
}

TEST(Verify, FixKeepsEverythingElse) {
  for (const std::string& text :
       {Example("fragment_load"),
        "\xEF\xBB\xBF# größe\r\n" + Changed(Example("fragment_load"), "\n", "\r\n")}) {
    const std::string path = Scratch("fix me.toml", text);
    EXPECT_EQ(Atomcheck({"verify", "--fix", "--deny-warnings", path}).status, 0);
    EXPECT_EQ(Contents(path), Changed(text, "\"(32,16)", "\"Sw<1,3,3> o (32,16)"));
  }
}

TEST(Verify, BadInputNamesItsLineAndCause) {
  const auto complaint = [](std::string_view from, std::string_view to) {
    const Ran ran =
        Atomcheck({"verify", Scratch("bad.toml", Changed(Example("fragment_load"), from, to))});
    EXPECT_EQ(ran.status, 2);
    return ran.err;
  };
  EXPECT_THAT(complaint("warps =", "wraps ="),
              testing::AllOf(HasSubstr("did you mean `warps`"), HasSubstr("bad.toml:6:")));
  EXPECT_THAT(complaint("U32x2_LDSM_N", "U32x2_LDSM"),
              HasSubstr("did you mean `SM75_U32x2_LDSM_N`"));
  EXPECT_THAT(complaint("\"f16\"", "\"f61\""), HasSubstr("unknown type"));
  EXPECT_THAT(complaint("(16,1)", "(16,1"), HasSubstr("bad.toml:5:"));
  EXPECT_THAT(complaint("(16,1)", "(9223372036854775807,1)"), HasSubstr("too large"));
  EXPECT_THAT(complaint("to = \"rA\"", "to = \"r\\u001b[2JA\""), Not(HasSubstr("\x1b")));
  EXPECT_THAT(complaint("type =", "format = 2\ntype ="), HasSubstr("reads format 1"));
  EXPECT_THAT(Summary("# nothing"), HasSubstr("nothing to verify"));
}

TEST(Explain, EachExampleBreaksItsRule) {
  for (const char* id : Spellings(Rule{})) {
    const Rule rule = ParseSpelling<Rule>(id, "rule");
    EXPECT_NO_THROW(FindingFor(Verified(PageOf(rule).example), rule)) << id;
    EXPECT_THAT(Atomcheck({"explain", id}).out, HasSubstr("Source: "));
  }
  EXPECT_THAT(Atomcheck({"explain", "misalined"}).err, HasSubstr("did you mean `misaligned`"));
}

TEST(Help, SaysWhatThereIs) {
  EXPECT_THAT(Atomcheck({"--version"}).out, testing::StartsWith("atomcheck 0."));
  EXPECT_THAT(Atomcheck({"sim", "--help"}).out, HasSubstr("--trace"));
  EXPECT_THAT(Atomcheck({"show"}).out,
              testing::ContainsRegex("stmatrix.* sm_90 or later +hardware"));
  EXPECT_THAT(Atomcheck({"show", "SM75_U32x1_LDSM_N"}).out, HasSubstr("comes_from"));
}

TEST(Verify, SpeaksToEditors) {
  EXPECT_THAT(Atomcheck({"verify", "--format", "line", kRefuted, kProved}).out,
              testing::MatchesRegex(
                  "examples/padded_rows.toml:3:13: error: thread 1 [^\n]* "
                  "\\[misaligned\\]\nexamples/padded_rows.toml:3:13: note: fix: [^\n]*\n"));
  EXPECT_THAT(Atomcheck({"verify", "--format", "line", Scratch("bad.toml", "\ntyp = 1")}).out,
              HasSubstr("bad.toml:2:1: error: unknown key"));
}

TEST(Verify, AStageMustExist) {
  const std::string text = R"toml(type = "f32"
global.g = "(32,4):(4,1)"
shared.s = "(32,4,2):(4,1,128)"
step = [{ from = "g", to = "s", atom = "DefaultCopy", threads = "(8,4):(4,1)", stage = 1 }])toml";
  EXPECT_EQ(Summary(text), "proved");
  for (const char* stage : {"stage = 2", "stage = -1"})
    EXPECT_EQ(Summary(Changed(text, "stage = 1", stage)), "refuted out-of-bounds");
}

TEST(Completion, WorksInBash) {
  const std::string script = Scratch("completion.bash", Atomcheck({"completion", "bash"}).out);
  const auto completed = [&](const std::string& words) {
    const std::string commands =
        Cat("source \"$0\"; COMP_WORDS=(atomcheck ", words,
            "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _atomcheck; echo -n \"${COMPREPLY[*]}\"");
    return RunProcess({"/bin/bash", "-c", commands, script}, ".", std::chrono::seconds(60)).output;
  };
  EXPECT_EQ(completed("ver"), "verify");
  EXPECT_EQ(completed("verify --deny"), "--deny-warnings");
  EXPECT_EQ(completed("verify --arch gfx9"), "gfx942 gfx950");
  EXPECT_EQ(completed("explain misal"), "misaligned");
  EXPECT_EQ(completed("show SM75_U32x1_M"), "SM75_U32x1_MOVM_T");
  EXPECT_EQ(completed("verify exam"), "");
}

TEST(Sim, TriesAnAtomWithNoFile) {
  const auto table = [](const char* atom, const char* layout) {
    const Ran ran =
        Atomcheck({"sim", "--atom", atom, "--layout", layout, "--type", "f16", "--thread", "5"});
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
    return ran.out;
  };
  EXPECT_THAT(table("SM75_U32x4_LDSM_N", "(16,16):(16,1)"),
              HasSubstr("T5  src(1,2)  src(1,3)  src(9,2)  src(9,3)  src(1,10)"));
  EXPECT_THAT(table("ldmatrix.m8n8.x1.trans.shared.b16", "(8,8):(8,1)"),
              HasSubstr("T5  src(2,1)  src(3,1)"));
  EXPECT_THAT(table("UniversalCopy<uint64_t>", "(8,16):(16,1)"),
              HasSubstr("T5  src(1,4)  src(1,5)"));
  EXPECT_EQ(Atomcheck({"sim", "--atom", "SM75_U32x4_LDSM_N", "--layout", "(16,16):(20,1)", "--type",
                       "f16"})
                .status,
            1);
}

TEST(Sim, RunsAWrongCopyAsTheHardwareWould) {
  const std::string wrong =
      Scratch("wrong.toml", Changed(Example("hand_swizzle"), " ^ (lane % 8)", ""));
  const Ran ran = Atomcheck({"sim", wrong, "--thread", "4"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.out, HasSubstr("T4  sA(1,8)"));
  EXPECT_EQ(Atomcheck({"sim", kRefuted}).status, 1);
}

TEST(Sim, KnowsWhatIsUndefined) {
  const std::string race = Scratch(
      "race.toml", "step = [{ instruction = 'st.shared.b32', addresses = 'lane / 2 * 4' }]");
  EXPECT_THAT(Atomcheck({"sim", race}).out, HasSubstr("undefined"));
}

TEST(Sim, TracesAnElementThroughItsSteps) {
  const Ran ran = Atomcheck({"sim", "examples/gemm.toml", "--set", "M=128", "--set", "N=128",
                             "--set", "K=64", "--trace", "rA(8,0)"});
  EXPECT_THAT(ran.out, testing::ContainsRegex("A\\(8,0\\) -> shared byte 1024 = sA\\(8,0,0\\)"));
  EXPECT_THAT(ran.out, HasSubstr("-> thread 0, register 1, bit 0 = rA(8,0)"));
  EXPECT_THAT(Atomcheck({"sim", "examples/gemm.toml"}).err, HasSubstr("--set M=N"));
  EXPECT_EQ(Atomcheck({"sim", kFragment, "--trace", "sA(32,0)"}).status, 2);
}

TEST(Sim, LoadsAndSavesByLogicalCoordinate) {
  const std::string path = Scratch("t.toml", R"toml(type = "u8"
global.a = "(2,4):(1,2)"
global.b = "(2,4):(8,1)"
step = [{ from = "a", to = "b", atom = "DefaultCopy", threads = "(2,2)" }])toml");
  const auto saved = [&](const std::string& file) {
    return Atomcheck({"sim", path, "--load", "a=" + file, "--save", "b=-"});
  };
  const std::string header = NpyHeader("|u1", {2, 4});
  EXPECT_EQ(saved(Scratch("a.raw", "abcdefgh")).out, "abcdefgh");
  EXPECT_EQ(saved(Scratch("a.npy", Changed(header, "False", "True ") + "aebfcgdh")).out,
            "abcdefgh");
  EXPECT_THAT(saved(Scratch("a.npy", NpyHeader("|u1", {4, 2}) + "abcdefgh")).err,
              HasSubstr("needs (2,4)"));
  EXPECT_THAT(saved(Scratch("a.npy", header.substr(0, 20))).err, HasSubstr("cut short"));
  EXPECT_THAT(saved(Scratch("a.raw", "abc")).err, HasSubstr("needs 8"));
  const std::string output = Scratch("b.npy");
  Atomcheck({"sim", path, "--save", "b=" + output});
  EXPECT_EQ(Contents(output), header + std::string({0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(Atomcheck({"sim", path, "--save", "b=" + output + "/impossible"}).status, 2);
}

TEST(Help, EachCommandHasAnExampleAndALineForEachFlag) {
  const std::string top = Atomcheck({"--help"}).out;
  for (const char* command :
       {"verify", "run", "show", "suggest", "import", "explain", "sim", "gpu", "completion"}) {
    EXPECT_THAT(top, HasSubstr(Cat("\n  ", command, ' ')));
    const std::string help = Atomcheck({command, "--help"}).out;
    EXPECT_THAT(help, HasSubstr(Cat("\nExample: atomcheck ", command, ' ')));
    EXPECT_LE(Split(help, '\n').size(), 40);
  }
}

// tests/python/test_manual.py runs its commands.
TEST(Manual, ItsDocumentsHaveTheVerdictsThatItStates) {
  int documents = 0;
  for (const auto& entry : std::filesystem::directory_iterator("docs")) {
    const std::string page = ReplaceAll(Contents(entry.path()), "```", "\f");
    for (const std::string_view block : Split(page, '\f')) {
      if (!block.starts_with("toml\n# ")) continue;
      ++documents;
      EXPECT_EQ("# " + Summary(block.substr(5)), Split(block, '\n')[1]) << entry.path();
    }
  }
  EXPECT_GT(documents, 0);
}

}  // namespace
}  // namespace atomcheck
