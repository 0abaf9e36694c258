// The simulator's products against what a device computed from the same drawn numbers.
#include <algorithm>
#include <functional>

#include "src/catalogue/tables.h"
#include "src/generate/probes.h"
#include "src/trial/rounding_trial.h"
#include "tests/trial/recorded_runs.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

TEST(Rounding, AgreesWithEveryRecording) { ExpectAllReplay("rounding"); }

TEST(Rounding, HardwareEvidenceMeansARecording) {
  const std::vector<Recording> recordings = RecordedRuns("rounding");
  const Architecture* const hopper = &FindArchitecture("sm_90a");
  for (const MmaForm& form : AllMmaForms()) {
    const bool is_tried =
        form.instruction.contains("mma.sync.aligned.m") || form.instruction.starts_with("wgmma");
    if (!is_tried || form.shape_mnk[1] != 8) continue;
    const auto [m, n, k] = form.shape_mnk;
    const bool is_hoppers = std::ranges::contains(form.architectures, hopper);
    const MatrixProduct product{.architecture = is_hoppers ? hopper : form.architectures[0],
                                .a = {form.types[0], m, k},
                                .b = {form.types[1], n, k},
                                .d = {form.types[2], m, n}};
    EXPECT_EQ(EvidenceOfRounding(product) == Evidence::kHardware,
              std::ranges::contains(recordings, form.instruction, &Recording::name))
        << form.instruction;
  }
}

TEST(Rounding, AnotherArithmeticFails) {
  using Change = std::function<void(MatrixProduct&)>;
  const std::vector<std::pair<const char*, Change>> changes = {
      {"m64n8k32.f32.e4m3.e4m3", [](auto& product) { product.unit = MatrixUnit::kTcgen05; }},
      {"m16n8k32.row.col.f32.e5m2.e4m3",
       [](auto& product) { product.unit = MatrixUnit::kTcgen05; }},
      {"m16n8k16.row.col.f16.e4m3.e4m3", [](auto& product) { product.unit = MatrixUnit::kWgmma; }},
      {"m64n8k16.f32.bf16", [](auto& product) { product.negates_b = false; }},
      {"m16n8k32.row.col.s32.s8.u8", [](auto& product) { product.saturates = false; }},
      {"m8n8k32.row.col.s32.u4.u4", [](auto& product) { product.saturates = true; }},
      {"m8n8k128.row.col.s32.b1.b1.s32.xor",
       [](auto& product) { product.bit_product = BitProduct::kAnd; }},
      {"m8n8k4.row.col.f64", [](auto& product) { product.rounding = Rounding::kNearestEven; }}};
  for (const auto& [name, change] : changes) {
    const Recording recording = RecordedRun("rounding", name);
    const MmaForm& form = *ProbedMma(ReadDocument(recording.document));
    std::vector<RoundingTrial::Variant> variants = RoundingTrial::VariantsOf(form);
    for (RoundingTrial::Variant& variant : variants) change(variant.product);
    EXPECT_THAT(RoundingTrial(form, *recording.rounding, variants).Replay(recording),
                HasSubstr("other results"))
        << name;
  }
}

TEST(Rounding, AnEditedRecordingIsNotTheDevices) {
  const std::string line = ToJsonLine(RecordedRun("rounding", "m16n8k8.row.col.f32.tf32"));
  const auto replay = [&](std::string_view from, std::string_view to) {
    return Atomcheck({"gpu", "--replay", Scratch("edited.jsonl", Changed(line, from, to))});
  };
  EXPECT_THAT(replay("\"seed\":1", "\"seed\":2").out, HasSubstr("no longer makes the launch"));
  EXPECT_EQ(replay("\"rounds\":1", "\"rounds\":0").status, 2);
  EXPECT_EQ(replay("\"rounds\":1", "\"rounds\":1000000000000").status, 2);
}

}  // namespace
}  // namespace atomcheck
