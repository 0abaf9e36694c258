#include <algorithm>
#include <filesystem>

#include "sim/bits.h"
#include "src/base/files.h"
#include "src/base/process.h"
#include "src/import/header/detours.h"
#include "src/import/header/probe_module.h"
#include "src/import/header/ptx_trace.h"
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

// Each body turns the word `x` into `y`.
ProbeModule ProbeOf(const std::vector<std::string>& bodies) {
  std::string text = ".version 8.0\n.target sm_90\n";
  for (size_t i = 0; i < bodies.size(); ++i) {
    text += Cat(".func ", CopyFunctionName(i), "(.param .b64 from, .param .b64 to) {\n",
                ".reg .b64 p; .reg .b32 x, y; ld.param.u64 p, [from]; ld.u32 x, [p];\n", bodies[i],
                "\nld.param.u64 p, [to]; st.u32 [p], y; ret;\n}\n");
  }
  return ProbeModule(text);
}

// For the first bit of each byte of lane 1's result: the source's bit, "0", "1", or why not.
std::string TracedBytes(const std::string& body) {
  const Trace trace = TracePtx(ProbeOf({body}).Function(CopyFunctionName(0)), {2, 4, 4});
  if (!trace.failure.empty()) return trace.failure;
  std::vector<std::string> bits;
  for (int bit = 0; bit < 32; bit += 8) {
    const BitSource source = trace.route.At(1, bit);
    bits.push_back(source.kind == BitSource::Kind::kSource ? Cat('x', source.bit)
                   : source.kind == BitSource::Kind::kOne  ? "1"
                                                           : "0");
  }
  return Join(bits, " ");
}

TEST(Tracer, FollowsBitsThroughScalarInstructions) {
  EXPECT_EQ(TracedBytes("prmt.b32 y, x, 1, 0x4B03;"), "x24 x0 x31 1");
  EXPECT_EQ(TracedBytes("shr.s32 y, x, 12;"), "x12 x20 x28 x31");
  EXPECT_EQ(TracedBytes("shf.l.wrap.b32 y, x, x, 40;"), "x24 x0 x8 x16");
  EXPECT_EQ(TracedBytes("shl.b32 y, x, 8; lop3.b32 y, x, y, 0xFFFF, 0xE4;"), "x0 x8 x8 x16");
  EXPECT_EQ(TracedBytes("mov.u32 y, %tid.x; not.b32 y, y; and.b32 y, y, 2; mad.lo.u32 y, y, 3, 2;"
                        "shr.u32 y, x, y;"),
            "x8 x16 x24 0");
  for (const char* mixing :
       {"not.b32 y, x;", "shl.b32 y, x, 1; xor.b32 y, x, y;", "add.u32 y, x, 1;",
        "shl.b32 y, x, x;", "cvt.sat.u8.u32 y, x;", "mov.u32 y, %tid.x;"})
    EXPECT_THAT(TracedBytes(mixing), HasSubstr("cannot be followed")) << mixing;
}

TEST(Tracer, OneOperationsBadAssemblyLeavesTheOthers) {
  const ProbeModule module = ProbeOf({"mov.b32 y, x;", "mov.b32 y, {x,, x};", "mov.b32 y, z;"});
  EXPECT_EQ(module.FaultIn(CopyFunctionName(0)), std::nullopt);
  EXPECT_EQ(module.Function(CopyFunctionName(0)).instructions.size(), 6);
  EXPECT_THAT(module.FaultIn(CopyFunctionName(1)).value_or(""), HasSubstr("expected an operand"));
  EXPECT_THAT(module.FaultIn(CopyFunctionName(2)).value_or(""), HasSubstr("`z` is not"));
  EXPECT_EQ(ReadPtx(module.TextWithOnly(CopyFunctionName(0))).functions[1].instructions.size(), 1);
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

TEST(Headers, CodeThatIsNotFollowedIsNeverProved) {
  constexpr const char* kDetours = "tests/data/detours.hpp";
  const Report report = Checked(kDetours);
  for (const char* name : {"mine::Load", "mine::WithUnusedMember", "mine::WithUnchosenFriend"})
    EXPECT_EQ(VerdictOf(report, name), Verdict::kProved) << name;
  for (const char* name :
       {"mine::WithFriend", "mine::WithInheritedFriend", "mine::WithOwnNamespace",
        "mine::WithFreeOverload", "mine::WithPredicate", "mine::WithConstOverload"})
    EXPECT_EQ(VerdictOf(report, name), Verdict::kUndecided) << name;
  EXPECT_EQ(VerdictOf(report, "mine::WithOtherCallee"), Verdict::kRefuted);
  EXPECT_EQ(VerdictOf(Checked(kDetours, {.instruction = "ldmatrix.x2.m8n8.shared.b16"}),
                      "mine::WithFriend"),
            Verdict::kUndecided);
}

// Why an atom for which the compiler sees nothing special may still take another way.
std::string DetourBeside(const std::string& code) {
  const Compiled reduced = Reduce("# 7 \"/absent/ops.hpp\"\n" + code + '\n', "/absent/other.hpp");
  return DetourOf({}, FindOverrides(TranslationUnit::From(reduced.result))).value_or("");
}

TEST(Detours, WhatDependsOnTheTensorsCountsAgainstEveryAtom) {
  const std::string head = "template <class E, class L, class F, class M";
  const std::string unpack = " void copy_unpack(Traits const&, Tensor<E, L> const&, Tensor<F, M>&)";
  EXPECT_EQ(DetourBeside(Cat(head, '>', unpack, " {}")), "");
  for (const std::string& code : std::vector<std::string>{
           Cat(head, "> requires is_smem<E>::value", unpack, " {}"),
           Cat(head, ", enable_if_t<is_smem<E>::value>* = nullptr>", unpack, ';'),
           Cat(head, '>', Changed(unpack, "<E, L>", "<ViewEngine<smem_ptr<E*>>, L>"), " {}"),
           Cat(head, '>', Changed(unpack, "<F, M>", "<F, L>"), " {}"),
           Cat(head, '>', Changed(unpack, "void", "enable_if_t<rank_v<L> == 2>"), " {}"),
           Cat("struct T { ", head, "> friend", unpack, " requires (sizeof(E) > 8) {} };"),
           "template <> void cute::copy_unpack<Traits>(Traits const&, Rows const&, Fragment&) {}",
           "namespace cute { using mine::copy_unpack; }"})
    EXPECT_THAT(DetourBeside(code), HasSubstr("ops.hpp:7 declares a copy_unpack")) << code;
  EXPECT_THAT(
      DetourBeside(head + "> void copy(Copy_Atom<Op, E> const&, Tensor<E, L>, Tensor<F, M>);"),
      HasSubstr("overloads CuTe's copy"));
  EXPECT_THAT(DetourBeside("template <class T> struct cute::Copy_Atom<Op, T> {};"),
              HasSubstr("specialises Copy_Atom"));
  for (const char* harmless :
       {"void f(Traits t, Tensor<E, L> a) { copy_unpack(t, a, a); copy(Copy_Atom<Op, E>{}, a, a); "
        "}",
        "using Atom = Copy_Atom<Op, half_t>;", "const char* name = \"copy_unpack(\";",
        "void copy(TiledCopy, Tensor<E, L>, Tensor<E, L>, Tensor<E, L>, int rows = 0);"})
    EXPECT_EQ(DetourBeside(harmless), "") << harmless;
}

TEST(Headers, AreReadAsTheyArePasted) {
  const std::string traits =
      "struct Load : cute::SM75_U32x1_LDSM_N {};\ntemplate <> struct cute::Copy_Traits<Load> : "
      "cute::Copy_Traits<cute::SM75_U32x1_LDSM_N> {};\n";
  for (const std::string& text : {traits, Cat(kByteOrderMark, "#include <ops.hpp>\n// Copy_Traits"),
                                  Cat("```cpp\n", traits, "```\n")})
    EXPECT_EQ(KindOf("-", text), InputKind::kHeader) << text;
  EXPECT_EQ(KindOf("-", "a.cu: In instantiation of 'struct cute::Copy_Traits<Op>':\nLayout<_8>"),
            InputKind::kPasted);
  // Only with CuTe included does the #ifdef let this overload through.
  const std::string hidden =
      "#ifdef CUTE_DEVICE\ntemplate <class E, class L> void copy_unpack(cute::Copy_Traits<Load> "
      "const&, cute::Tensor<E, L> const&, cute::Tensor<E, L>&);\n#endif\n";
  const Report report = Checked(Scratch(
      "pasted.txt", Cat("```cpp\n", ReplaceAll(traits, " ", kNonBreakingSpace), hidden, "```\n")));
  EXPECT_EQ(report.verdict, Verdict::kUndecided);
  EXPECT_THAT(report.checks.back().reason, HasSubstr("a copy_unpack of their own"));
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

CaseReport Inferred(const std::string& cute_atom, int64_t words, const Behaviour& behaviour,
                    const std::optional<std::string>& detour = {}) {
  const TracedOperation operation{
      .declaration = {.name = "Op"},
      .traits = cute_atom.empty() ? std::nullopt : FindCuteAtom(cute_atom)->traits,
      .source_bytes = 4 * words,
      .destination_bytes = 4 * words,
      .detour = detour};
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
  EXPECT_THAT(Inferred("", 1, transposes, "it has a friend").message,
              HasSubstr("copy() alone: it has a friend"));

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
