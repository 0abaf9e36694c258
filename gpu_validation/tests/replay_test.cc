#include <algorithm>

#include "gpu_validation/workers.h"
#include "src/document/writer.h"
#include "src/generate/probes.h"
#include "src/trial/campaign.h"
#include "src/trial/shrink.h"
#include "src/trial/trial.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

std::vector<Recording> CatalogueRuns() { return ParseRecordings(CatalogueRecordings()[0].text); }

// The document, with its one step's instruction changed.
template <typename Corrupt>
std::string ReplayCorrupted(const Recording& recording, Corrupt corrupt) {
  Document document = ReadDocument(recording.document);
  auto* raw = std::get_if<RawStep>(&document.steps[0].action);
  InstructionPtr& used = raw ? raw->instructions[0]
                             : std::get<CopyStep>(document.steps[0].action).atom.instructions[0];
  Instruction changed = *used;
  corrupt(changed.route);
  if (!raw)
    std::get<CopyStep>(document.steps[0].action).atom.traits = Traits::OfRun(changed.to.bits);
  used = std::make_shared<Instruction>(changed);
  return Trial(document, {}).Replay(recording);
}

TEST(Replay, TheSimulatorAgreesWithEveryRecording) {
  for (const char* name : {"catalogue", "examples", "random", "steps"}) {
    const Ran ran =
        Atomcheck({"gpu", "--replay", Cat("gpu_validation/recordings/", name, ".jsonl")});
    EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  }
}

TEST(Replay, HardwareEvidenceMeansARecording) {
  const std::vector<Recording> recordings = CatalogueRuns();
  for (const InstructionPtr& instruction : AllInstructions()) {
    const auto found = std::ranges::find(recordings, instruction, [](const Recording& recording) {
      return FindInstructions(recording.name).at(0);
    });
    EXPECT_EQ(found != recordings.end(), instruction->evidence == Evidence::kHardware)
        << instruction->name;
    if (found == recordings.end()) continue;
    EXPECT_EQ(DocumentText(ReadDocument(Changed(found->document, found->name, instruction->name))),
              DocumentText(ReadDocument(ProbeDocument(*instruction))));
    EXPECT_FALSE(found->device.empty() || found->driver.empty() || found->error != 0);
    for (const Space space : kSpaces)
      EXPECT_TRUE(found->ignored_bytes[space].empty()) << instruction->name;
  }
}

TEST(Replay, ACorruptedRouteFails) {
  for (const Recording& recording : CatalogueRuns()) {
    SCOPED_TRACE(recording.name);
    const Instruction& instruction = *FindInstructions(recording.name).at(0);
    const auto expect_failure = [&](auto corrupt) {
      EXPECT_THAT(ReplayCorrupted(recording, corrupt), HasSubstr("other bytes"));
    };
    const int64_t elements = instruction.from.bits / instruction.route.element_bits;
    if (instruction.from.lanes > 1)
      expect_failure([](Route& route) { route.from.lane = route.from.lane ^ 1; });
    if (elements > 1) {
      expect_failure([](Route& route) { route.from.element = route.from.element ^ 1; });
    } else if (instruction.from.bits > 1) {
      expect_failure([](Route& route) {
        route.element_bits /= 2;
        route.to.element = route.each.element = Expr::Index("element", 2);
        route.from.element = route.each.element ^ 1;
      });
    } else {
      expect_failure([](Route& route) { route.reads = false; });
    }
  }
}

// The simulator is given what the documentation says, by way of another type with the same launch.
TEST(Replay, TheDocumentedBehaviourFails) {
  int tried = 0;
  for (const Recording& recording :
       ParseRecordings(Contents("gpu_validation/recordings/examples.jsonl"))) {
    if (!recording.name.contains("tf32_load") && !recording.name.contains("keeps_subnormals"))
      continue;
    Document document = ReadDocument(recording.document);
    auto* bulk = std::get_if<BulkStep>(&document.steps[0].action);
    const TmaType*& used = bulk ? bulk->issue.type : document.maps[0].map.type;
    TmaType documented = *used;
    documented.rounds_to_tf32 = false;
    documented.format = NumberFormat::kF32Ftz;
    used = &documented;
    EXPECT_THAT(Trial(document, {}).Replay(recording), HasSubstr("other bytes")) << recording.name;
    ++tried;
  }
  EXPECT_EQ(tried, 2);
}

TEST(Replay, AnEditedLaunchIsNotTheRecordedOne) {
  Recording recording = CatalogueRuns()[0];
  recording.document = Changed(recording.document, "+ 11", "+ 13");
  const Ran ran = Atomcheck({"gpu", "--replay", Scratch("edited.jsonl", ToJsonLine(recording))});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out, HasSubstr("no longer makes the launch"));
  EXPECT_THAT(Atomcheck({"gpu", "--replay", Scratch("bad.jsonl", "\n{\"format\": 1}")}).err,
              HasSubstr("bad.jsonl:2:"));
}

TEST(Campaign, ShrinksToWhatMatters) {
  const auto fails = [](const std::string& text) {
    return text.contains("box = [") && !text.contains(", 0]") && !text.contains(", 1]");
  };
  EXPECT_EQ(Shrink("smem = 512\nbox = [64, 40]\n", 1000, fails), "box = [0, 2]\n");
}

TEST(Campaign, GoesOnAfterAWorkerIsLost) {
  std::map<int64_t, std::string> results;
  RunInWorkers(
      6, 2,
      [](int64_t i) {
        if (i == 2) _exit(1);
        return CaseResult{{Cat(i)}, i == 1};
      },
      [&](int64_t i, const std::vector<std::string>& fields) {
        return results.emplace(i, Join(fields, "")).second;
      });
  EXPECT_EQ(results, (std::map<int64_t, std::string>{
                         {0, "0"}, {1, "1"}, {2, ""}, {3, "3"}, {4, "4"}, {5, "5"}}));
}

}  // namespace
}  // namespace atomcheck
