#include "src/review/review.h"
#include "tests/import/pasted/pastes.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kTensorRtDump =
    R"(Error: Failed to initialize the TMA descriptor due to misaligned address
tmaFormat: 9 dim: 3 gmem: 0x7f0000001000
Shape: 128 40 6 0 77
Stride: 256 10240 3 49
tileShapes: 64 8 1 0 4096
tileStrides: 1 1 1 99 4096
swizzleType: 3
)";

// The legal dump, with another value after this label.
std::string DumpWith(const std::string& label, const std::string& value) {
  std::string dump = Pasted("cutlass_tma_dump_valid");
  const size_t first = dump.find_first_not_of(' ', dump.find(label + ' ') + label.size());
  return dump.replace(first, dump.find('\n', first) - first, value);
}

// The dumps' lines in turn, each behind its writer's prefix.
std::string Interleaved(const std::vector<std::string>& dumps,
                        const std::function<std::string(size_t, size_t)>& prefix) {
  std::string log = "loading checkpoint, hidden dim 4096\n";
  for (size_t line = 0; line < Split(Trim(dumps[0]), '\n').size(); ++line) {
    for (size_t rank = 0; rank < dumps.size(); ++rank)
      log += Cat(prefix(rank, line), Split(dumps[rank], '\n')[line], '\n');
    if (line == 4) log += "step 7: format 2, swizzle 1\n";
  }
  return log + "Aborted (core dumped)\n";
}

TEST(TmaDumps, AFailingOneGetsAVerifiedFix) {
  const Report report = ReportOnPaste(Pasted("cutlass_tma_dump_inner_256_bytes"));
  const Finding& finding = FindingFor(report, Rule::kTmaSwizzleSpan);
  EXPECT_EQ(finding.location.line, 7);
  EXPECT_EQ(Summary(finding.fixes.at(0).document), "proved");
  EXPECT_TRUE(report.advice.empty());
  EXPECT_THAT(finding.fixes[0].document,
              HasSubstr("dims = [1000, 1024]\nstrides = [2048]\nbox = [64, 64]"));
}

TEST(TmaDumps, ALegalOnePointsElsewhere) {
  const std::string dump = Pasted("cutlass_tma_dump_valid");
  EXPECT_THAT(ReportOnPaste(dump).advice,
              testing::ElementsAre(
                  testing::AllOf(HasSubstr("fault lies elsewhere"), HasSubstr("no driver"))));
  EXPECT_THAT(ReportOnPaste(Changed(dump, "999", "700")).advice.at(0), HasSubstr("earlier kernel"));
  EXPECT_THAT(ReportOnPaste(Changed(dump, "9900", "9910")).advice.at(0),
              HasSubstr("not 64-byte aligned"));
  // What lies beyond the rank is not the driver's business.
  EXPECT_EQ(Summary(ReportOnPaste(Changed(dump, "(64,128,1,1,1)", "(64,128,999,0,1)"))), "proved");
  EXPECT_EQ(Summary(ReportOnPaste(Changed(dump, "(2,2048,", "(2,18446744073709549568,"))),
            "refuted tma-stride");
}

TEST(TmaDumps, AreFoundInLogs) {
  const std::string good = Pasted("cutlass_tma_dump_valid");
  const std::string bad = Pasted("cutlass_tma_dump_inner_256_bytes");
  const auto none = [](size_t, size_t) { return std::string(); };
  const auto timed = [](size_t rank, size_t line) {
    return Cat("2026-03-01 10:00:0", line / 3, '.', line, rank, " [rank", rank, "]: ");
  };
  EXPECT_EQ(DocumentOfPaste(Interleaved({bad}, timed)), DocumentOfPaste(bad));
  EXPECT_EQ(DocumentOfPaste(Interleaved({bad, bad, bad}, none)), DocumentOfPaste(bad));
  EXPECT_EQ(DocumentOfPaste(Cat("{\"log\": \"", ReplaceAll(bad, "\n", "\\n"), "\"}")),
            DocumentOfPaste(bad));
  for (const std::string& log : {Interleaved({good, bad, good}, timed), good + bad}) {
    const Report report = ReportOnPaste(log);
    EXPECT_EQ(FindingFor(report, Rule::kTmaSwizzleSpan).subject, Subject::OfMap("map2"));
    EXPECT_EQ(report.advice.size(), 1);
  }
  EXPECT_THAT(Summary(ReportOnPaste(Interleaved({good, bad}, none))),
              HasSubstr("interleaved beyond repair"));
  EXPECT_THAT(
      Summary(ReportOnPaste(Changed(bad, "dim            2", "dim            dim            22"))),
      HasSubstr("interleaved beyond repair"));
  EXPECT_THAT(Summary(ReportOnPaste(bad.substr(0, bad.find("interleave")))),
              HasSubstr("no `interleave` line"));
}

TEST(TmaDumps, PointersAreReadAsEachCompilerPrintsThem) {
  for (const char* pointer : {"0x1306400010", "0000001306400010", "0X1306400010", "81709236240"})
    EXPECT_THAT(DocumentOfPaste(DumpWith("gmem_address", pointer)), HasSubstr("0x001306400010"))
        << pointer;
  // Read as decimal, this one would be aligned.
  EXPECT_EQ(Summary(ReportOnPaste(DumpWith("gmem_address", "0000001306400016"))),
            "refuted tma-address");
  EXPECT_THAT(ReportOnPaste(DumpWith("gmem_address", "CDCDCDCDCDCDCDC0")).findings.at(0).message,
              HasSubstr("is 14829735431805717952, but an address is below 2^57"));
}

TEST(TmaDumps, AHugeNumberIsQuotedAsItStands) {
  for (const char* stride : {"18446744073709549568", "-2048", "2305843009213691904"}) {
    const Report report = ReportOnPaste(DumpWith("globalStrides", Cat("(2,", stride, ",0,0,0)")));
    ASSERT_EQ(report.findings.size(), 1);
    EXPECT_THAT(report.findings[0].message, HasSubstr(Cat("strides[0] is ", stride, ',')));
  }
  const std::string most = "18446744073709551615";
  EXPECT_THAT(
      FindingFor(ReportOnPaste(DumpWith("globalDim", Cat("(64,", most, ",1,1,1)"))), Rule::kTmaDims)
          .message,
      HasSubstr(most));
  EXPECT_THAT(FindingFor(ReportOnPaste(DumpWith("boxDim", Cat('(', most, ',', most, ",1,1,1)"))),
                         Rule::kTmaBox)
                  .message,
              HasSubstr(most));
}

TEST(TmaDumps, ANullAddressIsNamed) {
  for (const char* pointer : {"0", "(nil)", "0x0", "0000000000000000"}) {
    const std::string dump = DumpWith("gmem_address", pointer);
    const Report refused = ReportOnPaste(Changed(dump, "999", "1"));
    EXPECT_EQ(refused.verdict, Verdict::kUndecided);
    EXPECT_THAT(refused.checks.back().reason, HasSubstr("null"));
    EXPECT_TRUE(refused.advice.empty());
    EXPECT_THAT(ReportOnPaste(Changed(dump, "999", "700")).advice.at(0),
                testing::AllOf(HasSubstr("null"), HasSubstr("earlier kernel"),
                               Not(HasSubstr("elsewhere"))));
  }
  EXPECT_THAT(ReportOnPaste(DumpWith("gmem_address", "0x400")).advice.at(0),
              HasSubstr("1024 bytes past null"));
  // One rank's null is not lost among the others' good addresses.
  EXPECT_EQ(ReportOnPaste(ReplaceAll(DumpWith("gmem_address", "0x7f0000000000") +
                                         DumpWith("gmem_address", "0"),
                                     "999", "1"))
                .verdict,
            Verdict::kUndecided);
}

TEST(TmaDumps, TensorRtLlmsHaveNoFirstStrideAndJunkBeyondTheRank) {
  const std::string dump = kTensorRtDump;
  EXPECT_THAT(DocumentOfPaste(dump),
              HasSubstr("dims = [128, 40, 6]\nstrides = [256, 10240]\nbox = [64, 8, 1]"));
  for (const char* error : {" due to misaligned address", ". misaligned address", " 716"}) {
    EXPECT_THAT(ReportOnPaste(Changed(dump, " due to misaligned address", error)).advice,
                testing::ElementsAre(HasSubstr("Error 716 is left over")));
  }
  const std::string bad =
      Changed(Changed(dump, "10240", "10248"), "misaligned address", "invalid argument");
  EXPECT_EQ(FindingFor(ReportOnPaste(bad), Rule::kTmaStride).location.line, 4);
  EXPECT_EQ(
      DocumentOfPaste("Shape: 4 5\nhidden dim: 7\n" + dump + "Stride: 3\nShape: torch.Size([2])"),
      DocumentOfPaste(dump));
  EXPECT_EQ(DocumentOfPaste(Interleaved({dump, Changed(dump, " 49", " 81")},
                                        [](size_t, size_t) { return ""; })),
            DocumentOfPaste(dump));
  EXPECT_EQ(DocumentOfPaste(Changed(dump, "tmaFormat", "head dim: 2 tmaFormat")),
            DocumentOfPaste(dump));
  const auto ranked = [](size_t rank, size_t) { return Cat("(Worker pid=", rank, ") "); };
  for (const std::string& log : {Interleaved({bad, dump}, ranked), bad + dump}) {
    const Report report = ReportOnPaste(log);
    EXPECT_EQ(FindingFor(report, Rule::kTmaStride).subject, Subject::OfMap("map1"));
    EXPECT_THAT(report.advice, testing::ElementsAre(HasSubstr("Error 716")));
  }
  EXPECT_EQ(Summary(ReportOnPaste(Pasted("cutlass_tma_dump_valid") + bad)), "refuted tma-stride");
  EXPECT_EQ(Summary(ReportOnPaste(
                "tmaFormat: 0 dim: 1 gmem: 0x7f0000001000\nShape: 64 \nStride: \ntileShapes: 64 \n"
                "tileStrides: 1 \nswizzleType: 0")),
            "proved");
  EXPECT_THAT(Summary(ReportOnPaste(Changed(dump, "128 40 6 0 77", "128 40"))),
              HasSubstr("too few entries"));
}

TEST(TmaDumps, TileLangsHaveSquareBracketsAndTheErrorFirst) {
  const std::string dump = Pasted("cutlass_tma_dump_valid");
  const std::string fields = dump.substr(0, dump.find("Error"));
  const std::string own = ReplaceAll(ReplaceAll(ReplaceAll(fields, "(", "["), ")", "]"), ",", ", ");
  const std::string log = "Failed to initialize the TMA descriptor 700\n" + own;
  EXPECT_EQ(DocumentOfPaste(log), DocumentOfPaste(dump));
  EXPECT_THAT(
      ReportOnPaste(Changed(Changed(log, "700", "201"), "[64, 128", "[64, 64") + log).advice,
      testing::ElementsAre(HasSubstr("Error 201"), HasSubstr("Error 700")));
  EXPECT_EQ(Summary(ReportOnPaste(own + "Error: Failed to initialize the TMA descriptor A_desc")),
            "proved");
  EXPECT_THAT(Summary(ReportOnPaste(DumpWith("globalDim", "0x7fc24e6b5e40"))),
              HasSubstr("address of `globalDim`"));
}

TEST(TmaDumps, RowsThatOverlapAlongAnyDimensionAreWarnedOf) {
  const auto checked = [](const char* shape, const char* strides) {
    return ReportOnPaste(Cat("tmaFormat: 6 dim: 4 gmem: 0x7f0000001000\nShape: ", shape,
                             "\nStride: ", strides,
                             "\ntileShapes: 64 1 1 1\ntileStrides: 1 1 1 1\nswizzleType: 3"));
  };
  const auto warning = [&](const char* shape, const char* strides) {
    const Report report = checked(shape, strides);
    EXPECT_EQ(report.findings.size(), 1);
    return FindingFor(report, Rule::kTmaUnwise).message;
  };
  EXPECT_THAT(warning("64 16 4 2", "1024 256 64"),
              HasSubstr("strides[2] is 64, less than the 128"));
  EXPECT_THAT(warning("64 16 4 2", "128 2048 4096"), HasSubstr("index 1 of dimension 3"));
  EXPECT_THAT(warning("64 4 4 1", "384 256 0"), HasSubstr("index 2 of dimension 1"));
  // Dense, out of order, broadcast, with an extent of 1, and interleaved without touching.
  for (const auto& [shape, strides] : {std::pair{"64 16 4 2", "128 2048 8192"},
                                       {"64 16 4 2", "1024 128 512"},
                                       {"64 16 4 2", "128 0 2048"},
                                       {"64 16 1 2", "128 16 2048"},
                                       {"64 4 2 1", "256 384 0"}})
    EXPECT_EQ(Summary(checked(shape, strides)), "proved") << strides;
}

TEST(TmaDumps, ALayoutBesideOneIsOwnedUpTo) {
  const auto names_line = testing::Contains(HasSubstr("Line 8 seems to hold a layout"));
  EXPECT_THAT(ReportOnPaste(Cat(kTensorRtDump, "sA: (_8,_8):(_4,_1)")).unchecked, names_line);
  EXPECT_THAT(ReportOnPaste(Cat(kTensorRtDump, "loss: 0.3")).unchecked, Not(names_line));
}

TEST(TmaDumps, AProgressBarsRedrawsAreNotLines) {
  std::string log = "loading\n";
  for (int i = 0; i < 1'100'000; ++i) log += i % 1000 == 0 ? " 7%|##   |\r" : "\r";
  const Report report = ReportOnPaste(log + '\n' + Pasted("cutlass_tma_dump_inner_256_bytes"));
  EXPECT_EQ(FindingFor(report, Rule::kTmaSwizzleSpan).location.line, 9);
}

}  // namespace
}  // namespace atomcheck
