// The catalogue's fragments against what a device did with them.
#include <algorithm>
#include <set>

#include "src/generate/probes.h"
#include "src/trial/fragment_trial.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

constexpr const char* kRecordings = "gpu_validation/recordings/fragments.jsonl";

// With two bits of the thread's number exchanged in the formulas of these operands.
std::string ReplayExchanged(const Recording& recording, const std::vector<std::string>& operands,
                            int low_bit) {
  MmaForm form = *ProbedMma(ReadDocument(recording.document));
  const int low = 1 << low_bit;
  const std::string exchanged =
      Cat("(thread + (thread / ", low, " % 2 - thread / ", 2 * low, " % 2) * ", low, ')');
  Node fragments = *form.fragments;
  for (Node& formulas : fragments.children) {
    if (!std::ranges::contains(operands, formulas.key)) continue;
    for (Node& formula : formulas.children)
      formula.text = ReplaceAll(formula.text, "thread", exchanged);
  }
  form.fragments = &fragments;
  return FragmentTrial(form).Replay(recording);
}

TEST(Fragments, AgreeWithEveryRecording) {
  const Ran ran = Atomcheck({"gpu", "--replay", kRecordings});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST(Fragments, HardwareEvidenceMeansARecording) {
  std::set<std::string> recorded;
  for (const Recording& recording : ParseRecordings(Contents(kRecordings))) {
    EXPECT_THAT(recording.document, HasSubstr('"' + recording.name + '"'));
    recorded.insert(recording.name);
  }
  for (const MmaForm& form : AllMmaForms()) {
    EXPECT_EQ(recorded.contains(form.instruction), form.evidence == Evidence::kHardware)
        << form.instruction;
  }
}

TEST(Fragments, ACorruptedOneFails) {
  std::set<std::pair<std::array<int64_t, 3>, int64_t>> tried;
  for (const Recording& recording : ParseRecordings(Contents(kRecordings))) {
    const MmaMnemonic mma = MmaMnemonic::Parse(recording.name);
    if (mma.n > 16 || !tried.insert({{mma.m, mma.n, mma.k}, mma.a.bits}).second) continue;
    for (const std::string operand : {"A", "B", "C"}) {
      if (mma.is_wgmma && operand == "B") continue;
      // The low bits of a lane choose its columns, and the next its row.
      for (const int bit : {0, 2}) {
        EXPECT_THAT(ReplayExchanged(recording, {operand}, bit), HasSubstr("other inputs meet"))
            << recording.name << ", " << operand << ", bit " << bit;
      }
    }
  }
  EXPECT_GT(tried.size(), 20);
}

// Renumbering the rows of both A and C changes no product. Only shared memory can tell.
TEST(Fragments, OnlyWgmmaPinsTheNumbersOfRows) {
  for (const Recording& recording : ParseRecordings(Contents(kRecordings))) {
    if (!recording.name.contains("n8k16.") || !recording.name.contains("bf16")) continue;
    EXPECT_EQ(ReplayExchanged(recording, {"A", "C"}, 2).empty(), recording.name.starts_with("mma"))
        << recording.name;
  }
}

TEST(Fragments, ADocumentWithNoStepsRunsThoseOfItsTarget) {
  const auto probes = RunnableDocuments(
      "arch = 'sm_75'\ntype = 'u16'\nregisters.a = { mma = 'm16n8k8', operand = 'A' }", {});
  ASSERT_EQ(probes.size(), 2);
  EXPECT_EQ(ProbedMma(ReadDocument(probes[1].second))->instruction,
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32");
}

}  // namespace
}  // namespace atomcheck
