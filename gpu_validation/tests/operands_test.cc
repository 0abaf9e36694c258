// What the catalogue says that wgmma reads, against what a device read.
#include <set>

#include "src/catalogue/matrix_readers.h"
#include "src/generate/random_cases.h"
#include "src/trial/trial.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

constexpr const char* kRecordings = "gpu_validation/recordings/operands.jsonl";

TEST(Operands, AgreeWithEveryRecording) {
  const Ran ran =
      Atomcheck({"gpu", "--replay", kRecordings, "gpu_validation/recordings/pipelines.jsonl"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

TEST(Operands, HardwareEvidenceMeansARecordingOfEachMode) {
  std::set<std::tuple<const MatrixKind*, MatrixOperand, Major, const DescriptorMode*>> recorded;
  for (const Recording& recording : ParseRecordings(Contents(kRecordings))) {
    EXPECT_TRUE(recording.ignored_bytes[Space::kOperand].empty()) << recording.name;
    EXPECT_NE(recording.image_hashes[Space::kOperand], "") << recording.name;
    const auto step = std::get<OperandStep>(ReadDocument(recording.document).steps[0].action);
    recorded.emplace(step.instruction.kind, step.operand, *step.major,
                     DecodeDescriptor(*step.descriptor, MatrixFamily::kWgmma).mode);
  }
  for (const MatrixKind& kind : AllMatrixKinds()) {
    bool has_all = true;
    for (const MatrixOperand operand : {MatrixOperand::kA, MatrixOperand::kB}) {
      for (const DescriptorMode& mode : AllDescriptorModes())
        has_all &= !mode.k_major || recorded.contains({&kind, operand, Major::kK, &mode});
      for (const DescriptorMode* mode : kind.mn_modes)
        has_all &= recorded.contains({&kind, operand, Major::kMn, mode});
    }
    EXPECT_EQ(has_all, kind.evidence == Evidence::kHardware) << kind.name;
  }
}

TEST(Operands, DrawnDescriptorsAreLegal) {
  for (int64_t number = 0; number < 20; ++number) {
    const std::string text = DrawCase(RandomKind::kOperands, 3, number).text;
    EXPECT_EQ(Summary(text), "proved") << text;
  }
}

}  // namespace
}  // namespace atomcheck
