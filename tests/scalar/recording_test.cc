// Every form that Hopper has against what a GPU did, and that the comparison can fail.
#include <algorithm>
#include <set>

#include "src/scalar/error_bounds.h"
#include "src/trial/campaign.h"
#include "src/trial/scalar_trial.h"
#include "tests/scalar/one_lane.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

const std::vector<Recording>& ScalarRecordings() {
  static const std::vector<Recording> kRecordings =
      ParseRecordings(Contents("gpu_validation/recordings/scalar.jsonl"));
  return kRecordings;
}

Recording RecordingOf(std::string_view syntax) {
  const auto found = std::ranges::find(ScalarRecordings(), syntax, &Recording::name);
  if (found == ScalarRecordings().end()) throw std::logic_error(Cat("no recording of ", syntax));
  return *found;
}

Ran Replayed(const std::string& line) {
  return Atomcheck({"gpu", "--replay", Scratch("scalar.jsonl", line)});
}

TEST(ScalarRecordings, AgreeWithTheSimulator) {
  const std::vector<Recording>& recordings = ScalarRecordings();
  ASSERT_FALSE(recordings.empty());
  // A family is as large as some dozens of the other tests' cases, so it is sampled more thinly.
  const int64_t stride = Setting("ATOMCHECK_SANITIZED", 0) != 0 ? 29 : 1;
  for (size_t i = 0; i < recordings.size(); i += stride)
    EXPECT_EQ(ReplayRecording(recordings[i]), "") << recordings[i].name;
}

TEST(ScalarRecordings, HoldEveryFormThatHopperHas) {
  std::set<std::string> recorded;
  for (const Recording& recording : ScalarRecordings()) {
    EXPECT_FALSE(recording.device.empty() || recording.driver.empty()) << recording.name;
    recorded.insert(recording.name);
  }
  for (const ScalarFamily& family : AllScalarFamilies()) {
    if (family.target != ScalarTarget::kHopper) continue;
    EXPECT_TRUE(recorded.contains(family.syntax)) << family.syntax;
  }
}

TEST(ScalarRecordings, DifferFromAnotherInstructionsResults) {
  Recording sum = RecordingOf("add.sat.s32");
  EXPECT_EQ(Replayed(ToJsonLine(sum)).status, 0);
  sum.image_hashes = RecordingOf("sub.sat.s32").image_hashes;
  const Ran ran = Replayed(ToJsonLine(sum));
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out, HasSubstr("the simulator's results are not the device's"));
}

TEST(ScalarRecordings, DifferFromAnotherLaunch) {
  Recording recording = RecordingOf("add.sat.s32");
  ++recording.scalar->seed;
  EXPECT_THAT(ReplayRecording(recording), HasSubstr("no longer makes the launch"));
}

TEST(ScalarRecordings, DifferFromAResultBeyondItsBound) {
  Recording recording = RecordingOf("rcp.approx{.ftz}.f32");
  for (uint64_t& sample : recording.scalar->samples) {
    if (sample == 0x3F80'0000) sample += 3;
  }
  EXPECT_THAT(ReplayRecording(recording), HasSubstr("gives %o0 0x3f800003 on the device"));
}

TEST(ScalarRecordings, AreRefusedIfMalformed) {
  const std::string exact = ToJsonLine(RecordingOf("add.sat.s32"));
  const std::string approximate = ToJsonLine(RecordingOf("rcp.approx{.ftz}.f32"));
  const std::pair<std::string, const char*> cases[] = {
      {Changed(exact, "add.sat.s32", "add.novel.s32"), "no scalar instruction is spelled"},
      {Changed(exact, "add.sat.s32", ""), "no scalar instruction is spelled"},
      {Changed(exact, "add.sat.s32", "add.any.any.any.any"), "too many mnemonics"},
      {Changed(exact, "sm_90", "sm_9"), "target"},
      {Changed(exact, "\"seed\":1", "\"seed\":1,\"samples\":\"1\""), "too many samples"},
      {Changed(approximate, "\"samples\":", "\"others\":"), "too few samples"},
      {Changed(approximate, "\"samples\":\"", "\"samples\":\"x"), "no 64-bit number"}};
  for (const auto& [line, message] : cases) {
    const Ran ran = Replayed(line);
    EXPECT_EQ(ran.status, 2) << message;
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
}

TEST(ScalarTrial, NamesTheOperandsOfOneWrongBit) {
  const ScalarTrial trial(ScalarFamily{"add.sat.s32"}, 1);
  ScalarSighting sighting{{trial.Predict(0)}};
  EXPECT_EQ(trial.Compare(sighting).difference, "");
  sighting.outputs[0][0][2] ^= 1;
  EXPECT_EQ(trial.Compare(sighting).difference,
            "`add.sat.s32 %o0, %i0, %i1` of 0x2, 0x0 gives %o0 0x3 on the device and 0x2 in the "
            "simulator");
}

TEST(ErrorBounds, AllowNoOtherKindOfResult) {
  const auto agrees = [](const char* mnemonic, uint64_t input, uint64_t computed, uint64_t seen) {
    const ScalarInstruction instruction = DecodeStatement(Cat(mnemonic, " d, a")).value();
    return ShareOfErrorBound(mnemonic, instruction, input, computed, seen) <= 1;
  };
  EXPECT_TRUE(agrees("ex2.approx.f32", 0, 0x3F80'0000, 0x3F80'0003));
  EXPECT_FALSE(agrees("ex2.approx.f32", 0, 0x3F80'0000, 0x3F80'0004));
  EXPECT_FALSE(agrees("ex2.approx.f32", 0, 0x3F80'0000, 0x7FFF'FFFF));
  EXPECT_FALSE(agrees("ex2.approx.f16x2", 0, 0x3C00'3C00, 0x3C08'3C00));
  // The manual promises nothing of the sine of 1,024, and much of that of 1.
  EXPECT_TRUE(agrees("sin.approx.f32", 0x4480'0000, 0xBE22'56B7, 0));
  EXPECT_FALSE(agrees("sin.approx.f32", 0x3F80'0000, 0x3F57'6AA4, 0x3F57'6AC4));
}

}  // namespace
}  // namespace atomcheck
