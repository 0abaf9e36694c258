// `verify`, `sim` and `show` on a document with a kernel.
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include "src/api/atomcheck.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

const char* const kExample = "examples/kernels/transpose.toml";

std::string FaultyPtx() { return Contents("examples/kernels/transpose.ptx"); }
std::string SoundPtx() { return Changed(FaultyPtx(), "bar.sync", "cp.async.wait_all; bar.sync"); }

std::string InScratch(const std::string& name) { return testing::TempDir() + name; }

// Gives the document's path.
std::string Launching(const std::string& ptx, const std::string& document = Contents(kExample)) {
  Scratch("transpose.ptx", ptx);
  return Scratch("transpose.toml", document);
}

Json JsonOf(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"verify", "--format", "json"});
  return Json::parse(Atomcheck(arguments).out);
}

std::string Int32s(const std::vector<int32_t>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int32_t)};
}

std::string Counting(bool is_transposed) {
  std::vector<int32_t> values(4096);
  for (int i = 0; i < 4096; ++i) values[i] = is_transposed ? i % 64 * 64 + i / 64 : i;
  return Int32s(values);
}

TEST(VerifyKernel, GivesBothAccessesAtTheUsersLines) {
  const Json finding = JsonOf({kExample})["findings"].at(0);
  EXPECT_EQ(finding["rule"], "data-race");
  EXPECT_THAT(finding["ptx"]["text"].get<std::string>(), testing::StartsWith("ld.shared"));
  EXPECT_EQ(finding["ptx"]["line"], finding["line"]);
  EXPECT_EQ(finding["source"]["file"], "transpose.cu");
  EXPECT_EQ(finding["source"]["line"], 11);
  EXPECT_EQ(finding["other"]["file"], "transpose.cu");
  EXPECT_EQ(finding["other"]["line"], 8);
  EXPECT_EQ(finding["other"]["source"]["inlined"].size(), 5U);
  EXPECT_EQ(finding["other"]["source"]["inlined"][0]["file"],
            "cuda/include/cuda_pipeline_helpers.h");
  EXPECT_THAT(Atomcheck({"verify", "--format", "line", kExample}).out,
              AllOf(testing::StartsWith("transpose.cu:11:3: error: "),
                    HasSubstr("transpose.cu:10:3: note: fix: ")));
}

TEST(VerifyKernel, TellsOneSlipOnceAsTheManualShows) {
  const std::string stem = "tests/data/kernels/matmul_sm90";
  Scratch("matmul.ptx", Changed(Contents(stem + ".ptx"), "aligned 1;", "aligned 2;"));
  const std::string document =
      Scratch("matmul.toml", Changed(Contents(stem + ".toml"), "matmul_sm90.ptx", "matmul.ptx"));
  const std::string text = Atomcheck({"verify", "--time-limit=3600", document}).out;
  EXPECT_THAT(text, HasSubstr("35 more like this"));
  EXPECT_THAT(Contents("docs/kernels.md"), HasSubstr(Changed(text, testing::TempDir(), "")));
  EXPECT_GE(JsonOf({"--no-fixes", document})["findings"].size(), 36U);
}

// Its pairs of instructions are all of one line, and some are within a warp.
TEST(VerifyKernel, GivesOneFindingForAPairOfSourceLines) {
  const std::string stem = "tests/data/kernels/transpose_sm80";
  Scratch("transpose_sm80.ptx", Changed(Contents(stem + ".ptx"), "bar.sync", "//"));
  const Json findings = JsonOf({Scratch("line.toml", Contents(stem + ".toml"))})["findings"];
  ASSERT_GT(findings.size(), 1U);
  EXPECT_NE(findings[1]["rule"], "data-race");
  EXPECT_THAT(findings[0]["message"].get<std::string>(),
              testing::EndsWith(": no barrier lies between them"));
}

TEST(VerifyKernel, PrefersALibrarysKernelToItsPrimitives) {
  std::string ptx = Changed(FaultyPtx(), "transpose.cu", "/x/include/cutlass/device_kernel.h");
  ptx = Changed(ptx, "cuda/include/cuda_pipeline_primitives.h", "/x/include/cutlass/gemm/loop.hpp");
  EXPECT_EQ(JsonOf({"--no-fixes", Launching(ptx)})["findings"].at(0)["other"]["file"],
            "/x/include/cutlass/gemm/loop.hpp");
}

TEST(VerifyKernel, AsksForSharedBytes) {
  const std::string stem = "tests/data/kernels/softmax_sm80";
  Scratch("softmax_sm80.ptx", Contents(stem + ".ptx"));
  const std::string text = Changed(Contents(stem + ".toml"), "shared_bytes", "#");
  EXPECT_THAT(Atomcheck({"verify", Scratch("none.toml", text)}).out,
              AllOf(HasSubstr("error[out-of-bounds]"), HasSubstr("`shared_bytes` gives")));
}

TEST(VerifyKernel, StopsAtTheTimeLimit) {
  const std::string loop = "again: ld.global.f32 %f1, [%rd1]; add.u32 %r1, %r1, 1; bra again;";
  const std::string document = Launching(Changed(SoundPtx(), "bar.sync", loop + "bar.sync"));
  const Json report = JsonOf({"--time-limit=1", document});
  EXPECT_EQ(report["verdict"], "undecided");
  EXPECT_THAT(report["doubts"].at(0)["reason"].get<std::string>(), HasSubstr("time limit"));
  EXPECT_GT(report["doubts"][0]["line"], 0);
}

TEST(VerifyKernel, IsStrictOnRequest) {
  const std::string document = "tests/data/kernels/matmul_fp8_sm90.toml";
  EXPECT_THAT(Atomcheck({"verify", document}).out,
              testing::ContainsRegex("assuming: .*proxy fence"));
  const Json finding = JsonOf({"--strict", "--time-limit=3600", document})["findings"].at(0);
  EXPECT_EQ(finding["rule"], "proxy-fence");
  EXPECT_THAT(finding["fixes"].at(0)["summary"].get<std::string>(), HasSubstr("fence.proxy.async"));
}

TEST(VerifyKernel, FixLeavesEveryFileAlone) {
  const std::string document = Launching(FaultyPtx());
  const Ran ran = Atomcheck({"verify", "--fix", document});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("leaves PTX alone"));
  EXPECT_EQ(Contents(InScratch("transpose.ptx")), FaultyPtx());
  EXPECT_EQ(Contents(document), Contents(kExample));
  const std::string mended = JsonOf({document})["findings"].at(0)["fixes"].at(0)["ptx"];
  EXPECT_EQ(Atomcheck({"verify", Launching(mended)}).status, 0);
}

TEST(VerifyKernel, TakesFilesAsPeopleSaveThem) {
  const std::string windows = Cat(kByteOrderMark, Changed(FaultyPtx(), "\n", "\r\n"));
  const Json plain = JsonOf({Launching(FaultyPtx())})["findings"].at(0);
  const Json saved = JsonOf({Launching(windows)})["findings"].at(0);
  EXPECT_EQ(saved["ptx"], plain["ptx"]);
  EXPECT_EQ(saved["fixes"].at(0)["ptx"],
            Cat(kByteOrderMark, Changed(plain["fixes"].at(0)["ptx"], "\n", "\r\n")));
}

TEST(VerifyKernel, ShowsBadPtxAtItsOwnLine) {
  const Ran ran =
      Atomcheck({"verify", Launching(Changed(FaultyPtx(), "%r4, %tid.y", "%q4, %tid.y"))});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("transpose.ptx:35:"), HasSubstr("%q4, %tid.y")));
  EXPECT_THAT(Atomcheck({"sim", InScratch("transpose.toml")}).err, HasSubstr("transpose.ptx:35:"));
  EXPECT_THAT(Atomcheck({"show", InScratch("transpose.toml")}).err, HasSubstr("transpose.ptx:35:"));
  const auto complaint = [](const char* file) {
    return Atomcheck({"verify",
                      Launching(SoundPtx(), Changed(Contents(kExample), "transpose.ptx", file))})
        .err;
  };
  EXPECT_THAT(complaint("absent.ptx"),
              AllOf(HasSubstr("absent.ptx"), HasSubstr("transpose.toml:7:")));
  EXPECT_THAT(complaint("k.py"), HasSubstr("not Python"));
  EXPECT_THAT(Atomcheck({"verify", InScratch("transpose.ptx")}).err,
              HasSubstr("how it is launched"));
  const Report inline_ptx =
      Verified("[kernel]\ngrid = 1\nblock = 1\nptx = '''\n.version 8.0\n.target sm_80\n?\n'''");
  EXPECT_EQ(inline_ptx.findings.at(0).location.line, 7);
}

TEST(VerifyKernel, NeverPassesADoubt) {
  const std::string document = Launching(Changed(SoundPtx(), "ret;", "frobnicate.b32 %r1; ret;"));
  const Ran ran = Atomcheck({"verify", document});
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("frobnicate"), HasSubstr("transpose.cu:12")));
  EXPECT_EQ(JsonOf({document})["doubts"].at(0)["source"]["line"], 12);
  EXPECT_EQ(Atomcheck({"sim", document, "--save", "B=" + Scratch("never.bin")}).status, 3);
  EXPECT_FALSE(std::filesystem::exists(InScratch("never.bin")));
}

TEST(VerifyKernel, IsNotProvedByWaivingWhatEndsTheRun) {
  const std::string waives = "allow = ['invalid-use', 'not-covered']\n" + Contents(kExample);
  EXPECT_EQ(
      Atomcheck({"verify", Launching(Changed(SoundPtx(), "bar.sync", "trap; bar.sync"), waives)})
          .status,
      3);
  const Ran half =
      Atomcheck({"verify", Launching(SoundPtx(), Changed(waives, "[2, 2]", "[2, 1]"))});
  EXPECT_EQ(half.status, 0);
  EXPECT_THAT(half.out, HasSubstr("not-covered is waived"));
}

TEST(VerifyKernel, TakesFreeSymbols) {
  std::string text =
      "symbols.N = '?{div=32}'\nassume = ['N <= 4096']\n" + Changed(Contents(kExample), "64", "N");
  text = Changed(Changed(text, "N]", "'N']"), "[2, 2]", "['N / 32', 'N / 32']");
  EXPECT_EQ(Atomcheck({"verify", Launching(SoundPtx(), text)}).status, 0);
  EXPECT_EQ(Atomcheck({"verify", "--set", "N=96", Launching(SoundPtx(), text)}).status, 0);
  EXPECT_EQ(JsonOf({Launching(FaultyPtx(), text)})["findings"].at(0)["witness"]["N"], 32);
}

TEST(VerifyKernel, NeedsTheTableThatSteersIt) {
  const std::string gather = "tests/data/kernels/gather_sm90.toml";
  std::vector<int32_t> rows(75);
  std::iota(rows.begin(), rows.end(), 125);
  const auto loading = [&] { return "--load=Index=" + Scratch("rows.bin", Int32s(rows)); };
  EXPECT_EQ(Atomcheck({"verify", gather}).status, 3);
  EXPECT_THAT(Atomcheck({"verify", gather, loading()}).out,
              HasSubstr("assuming: Index holds what"));
  Scratch("gather_sm90.ptx", Contents("tests/data/kernels/gather_sm90.ptx"));
  const auto bounded = [&](const char* values) {
    return Scratch("gather.toml",
                   Changed(Contents(gather), "\"s32\"", Cat("'s32', values = '", values, '\'')));
  };
  EXPECT_EQ(Atomcheck({"verify", bounded("0..199")}).status, 0);
  EXPECT_EQ(JsonOf({bounded("0..200")})["findings"].at(0)["rule"], "out-of-bounds");
  EXPECT_THAT(Atomcheck({"verify", bounded("0..198"), loading()}).err,
              HasSubstr("element 74 is 199"));
  ++rows.back();
  EXPECT_EQ(Atomcheck({"verify", gather, loading()}).status, 1);
  EXPECT_EQ(Atomcheck({"verify", "examples/gemm.toml", loading()}).status, 2);
}

TEST(VerifyKernel, HoldsItsMapsToTheDriversRules) {
  Scratch("matmul_tma_sm90.ptx", Contents("tests/data/kernels/matmul_tma_sm90.ptx"));
  const std::string text = Contents("tests/data/kernels/matmul_tma_sm90.toml");
  const std::string document = Scratch("maps.toml", Changed(text, "[864]", "[868]"));
  const Json finding = JsonOf({"--no-fixes", document})["findings"].at(0);
  EXPECT_EQ(finding["rule"], "tma-stride");
  EXPECT_EQ(finding["line"], 12);
  EXPECT_EQ(Atomcheck({"sim", document}).status, 1);
  const std::string unaligned =
      Changed(text, "\"(240,432):(432,1)\"", "{ layout = '(240,432):(432,1)', align = 8 }");
  EXPECT_EQ(JsonOf({"--no-fixes", Scratch("maps.toml", unaligned)})["findings"].at(0)["rule"],
            "tma-address");
}

TEST(SimKernel, LoadsAndSaves) {
  const std::string document = Launching(SoundPtx());
  const std::string load = "--load=A=" + Scratch("a.bin", Counting(false));
  EXPECT_EQ(Atomcheck({"sim", document, load, "--save=B=-"}).out, Counting(true));
  EXPECT_EQ(Atomcheck({"sim", document, load, "--save=B=" + Scratch("b.npy")}).status, 0);
  EXPECT_EQ(Atomcheck({"sim", document, "--load=A=" + InScratch("b.npy"), "--save=B=-"}).out,
            Counting(false));
  EXPECT_THAT(Atomcheck({"sim", document}).out, HasSubstr("A started as zeros"));
  EXPECT_THAT(Atomcheck({"sim", document, "--save=C=-"}).err, HasSubstr("the kernel has A, B"));
  EXPECT_THAT(Atomcheck({"sim", document, "--save=B=" + InScratch("transpose.ptx")}).err,
              HasSubstr("the PTX"));
  EXPECT_EQ(Contents(InScratch("transpose.ptx")), SoundPtx());
}

TEST(SimKernel, ShowsARaceAndStopsAtAFault) {
  const Ran racy = Atomcheck({"sim", kExample, "--save=B=-"});
  EXPECT_EQ(racy.status, 0);
  EXPECT_EQ(racy.out.size(), 16384U);
  EXPECT_THAT(racy.err, HasSubstr("error[data-race]"));
  const Ran trapped = Atomcheck({"sim", Launching(Changed(SoundPtx(), "ret;", "trap;"))});
  EXPECT_EQ(trapped.status, 1);
  EXPECT_THAT(trapped.out, HasSubstr("would not run this to its end"));
}

TEST(ShowKernel, DrawsItsTensors) {
  EXPECT_THAT(Atomcheck({"show", kExample}).out,
              AllOf(HasSubstr("error[data-race]"), HasSubstr("(64,64):(64,1)")));
}

TEST(Library, VerifiesAndRunsAKernel) {
  const api::KernelFinding finding =
      api::VerifyKernel(Contents(kExample), {.document_path = kExample}).findings.at(0);
  EXPECT_EQ(finding.place.ptx_file, "examples/kernels/transpose.ptx");
  EXPECT_EQ(finding.place.source_line, 11);
  EXPECT_EQ(finding.other.source_line, 8);
  const std::string document = Launching(finding.mended_ptx);
  EXPECT_EQ(api::Verify(Contents(document), {.name = document}).verdict, api::Verdict::kProved);
  api::Simulated run = api::SimulateKernel(
      Contents(document), {"B"}, {.document_path = document, .loads = {{"A", Counting(false)}}});
  EXPECT_EQ(run.saved["B"], Counting(true)) << run.error;
}

}  // namespace
}  // namespace atomcheck
