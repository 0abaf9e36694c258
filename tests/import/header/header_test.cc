#include <algorithm>
#include <filesystem>

#include "sim/bits.h"
#include "src/base/files.h"
#include "src/base/process.h"
#include "src/review/review.h"
#include "src/trial/own_operations.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

constexpr const char* kStores = "examples/headers/stmatrix_traits.hpp";
constexpr const char* kOwn = "tests/data/own_operations.hpp";

Report Checked(const std::string& path, const ImportOptions& options = {}) {
  static Solver solver;
  return ReviewInput(path, Contents(path), options, {}, solver);
}

Verdict VerdictOf(const Report& report, const std::string& name) {
  std::optional<Verdict> worst;
  for (const Check& check : report.checks) {
    if (check.subject == Subject::OfAtom(name))
      worst = std::max(worst.value_or(Verdict::kProved), check.verdict);
  }
  return worst.value_or(Verdict::kInvalid);
}

int LineOf(const std::string& text, std::string_view words) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, text.find(words)), '\n'));
}

TEST(Headers, StoresDerivedFromLoadsAreProved) {
  const Report report = Checked(kStores);
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_EQ(std::ranges::count(report.checks, Rule::kWrongRoute, &Check::rule), 6);
}

TEST(Headers, WithNAndTExchangedTheyAreNot) {
  std::string text = Contents(kStores);
  for (const int x : {1, 2, 4}) {
    const std::string plain = Cat("<SM75_U32x", x, "_LDSM_N>");
    const std::string transposing = Cat("<SM75_U16x", 2 * x, "_LDSM_T>");
    text = Changed(Changed(Changed(text, plain, "@"), transposing, plain), "@", transposing);
  }
  const Report report = Checked(Scratch("exchanged.hpp", text));
  EXPECT_EQ(Summary(report), "refuted wrong-route");
  ASSERT_EQ(report.findings.size(), 6);
  EXPECT_EQ(report.findings[2].location.line, LineOf(text, "<SM90_U32x4_STSM_N>"));
  EXPECT_THAT(
      report.findings[2].fixes.at(0).calls,
      testing::ElementsAre(
          "using SrcLayout = Layout<Shape<_32, Shape<_32, _4>>, Stride<_32, Stride<_1, _1024>>>;"));
}

TEST(Headers, TheCodeDecidesAndNotItsMnemonic) {
  const Report report = Checked(kOwn);
  EXPECT_EQ(VerdictOf(report, "mine::Exchanged"), Verdict::kRefuted);
  EXPECT_EQ(VerdictOf(report, "mine::Halves"), Verdict::kProved);
  for (const char* name : {"mine::Reversing", "mine::Adding", "mine::Plain<Word>"})
    EXPECT_EQ(VerdictOf(report, name), Verdict::kUndecided) << name;
  EXPECT_EQ(VerdictOf(report, "NeverDeclared"), Verdict::kInvalid);

  EXPECT_EQ(
      VerdictOf(Checked(kOwn, {.instruction = "movmatrix.m8n8.trans.b16"}), "mine::Reversing"),
      Verdict::kRefuted);
  EXPECT_EQ(Summary(Atomcheck({"import", kOwn}).out), "refuted wrong-route");
  EXPECT_EQ(Summary(Checked(kOwn, {.atoms = {"mine::Plain<double>"}})), "proved");
}

TEST(Headers, TheCacheSeesAChangeInAnIncludedFile) {
  // A shell would expand this folder's name.
  const std::string folder = testing::TempDir() + "a $(b), \'c\' é";
  std::filesystem::create_directories(folder);
  const std::string path =
      Scratch("includes.hpp", R"cpp(#include <choice.hpp>
#include <cute/atom/copy_traits_sm75.hpp>
                                    struct Load : cute::SM75_U32x1_LDSM_N {};
                                    template <>
                                    struct cute::Copy_Traits<Load>
                                        : cute::Copy_Traits<cute::CHOICE> {};)cpp");
  WriteFileAtomically(folder + "/choice.hpp", "#define CHOICE SM75_U32x1_LDSM_N");
  EXPECT_EQ(Summary(Checked(path, {.include_folders = {folder}})), "proved");
  // With nowhere to compile, only the cache can answer, though the file was saved again.
  WriteFileAtomically(path, Contents(path));
  const std::string scratch = EnvironmentVariable("TMPDIR");
  setenv("TMPDIR", "/absent", 1);
  EXPECT_EQ(Summary(Checked(path, {.include_folders = {folder}})), "proved");
  setenv("TMPDIR", scratch.empty() ? "/tmp" : scratch.c_str(), 1);
  WriteFileAtomically(folder + "/choice.hpp", "#define CHOICE SM75_U16x2_LDSM_T");
  EXPECT_EQ(Summary(Checked(path, {.include_folders = {folder}})), "refuted wrong-route");
}

TEST(Headers, FailuresAreShort) {
  const Report missing = Checked(Scratch("missing.hpp", "\n#include <absent.hpp>"));
  EXPECT_EQ(Summary(missing),
            "invalid: this does not compile: absent.hpp: No such file or directory");
  EXPECT_EQ(missing.findings[0].location.line, 2);
  const Report broken =
      Checked(Scratch("broken.hpp", "int fine;\n\nUnknown thing;"), {.architecture = "sm_90"});
  EXPECT_EQ(Summary(broken), "invalid: this does not compile: identifier \"Unknown\" is undefined");
  EXPECT_EQ(broken.findings[0].location.line, 3);
  setenv("ATOMCHECK_NVCC", "/absent/nvcc", 1);
  EXPECT_THAT(Summary(Checked(kStores)), HasSubstr("needs nvcc"));
  unsetenv("ATOMCHECK_NVCC");
}

// Stands in for a device, so that inference is tested without one: lane and word -> that word's new
// value.
using Behaviour =
    std::function<uint32_t(int64_t lane, int64_t word,
                           const std::function<uint32_t(int64_t, int64_t)>& source, uint32_t old)>;

CaseReport Inferred(const std::string& cute_atom, int64_t words, const Behaviour& behaviour) {
  const Operation operation{
      .declaration = {.name = "Op"},
      .traits = cute_atom.empty() ? std::nullopt : FindCuteAtom(cute_atom)->traits,
      .source_bytes = 4 * words,
      .destination_bytes = 4 * words};
  return InferTraits(
      operation, false, [&](Space, Space, const Words& addresses, const Images& before) {
        const auto read = [&](int64_t byte) {
          return static_cast<uint32_t>(ReadBits(before[Space::kGlobal].data(), 8 * byte, 32));
        };
        DeviceState after{before};
        for (int64_t i = 0; i < 32 * words; ++i) {
          const int64_t byte = addresses[2 * (i / words) + 1] + 4 * (i % words);
          WriteBits(
              after.images[Space::kGlobal].data(), 8 * byte, 32,
              behaviour(
                  i / words, i % words,
                  [&](int64_t lane, int64_t word) { return read(addresses[2 * lane] + 4 * word); },
                  read(byte)));
        }
        return after;
      });
}

TEST(Inference, FindsTheLayoutThatAnOperationHas) {
  const Behaviour transposes = [](int64_t lane, int64_t, const auto& source, uint32_t) {
    const auto half = [&](int64_t e) {
      return source(8 * (lane % 4) + 4 * e + lane / 8, 0) >> (lane / 4 % 2 * 16) & 0xFFFF;
    };
    return half(0) | half(1) << 16;
  };
  const CaseReport wrong = Inferred("SM75_U32x1_MOVM_T", 1, transposes);
  EXPECT_EQ(wrong.outcome, Outcome::kDiffers);
  EXPECT_THAT(wrong.message, HasSubstr("using DstLayout = Layout<Shape<Shape<_4, _8>, Shape<_16, "
                                       "_2>>, Stride<Stride<_256, _16>, Stride<_1, _128>>>;"));
  EXPECT_EQ(Inferred("", 1, transposes).outcome, Outcome::kAgrees);

  const CaseReport partial =
      Inferred("", 2, [](int64_t lane, int64_t word, const auto& source, uint32_t old) {
        return word == lane % 2 ? old : source(lane ^ 1, 1 - word);
      });
  EXPECT_THAT(partial.message, testing::AllOf(HasSubstr("1024 of 2048 bits unwritten"),
                                              HasSubstr("// ((2,16),(32,2)):((32,128),(1,64))")));
  EXPECT_THAT(Inferred("", 1,
                       [](int64_t lane, int64_t, const auto& source, uint32_t) {
                         return source(lane, 0) ^ source(lane ^ 1, 0);
                       })
                  .message,
              HasSubstr("no plain copy"));
}

}  // namespace
}  // namespace atomcheck
