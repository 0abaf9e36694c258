// `gpu` for a [kernel] document: against recordings, and against a stand-in for a device.
#include <cmath>
#include <cstring>

#include "src/trial/campaign.h"
#include "src/trial/kernel_trial.h"
#include "tests/trial/recorded_runs.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

TEST(Kernels, AgreeWithEveryRecording) {
  ExpectAllReplay("kernels");
  ExpectAllReplay("mma_kernels");
}

TEST(Kernels, AnEditedRecordingFails) {
  const Recording recorded = RecordedRun("kernels", "gather_sm90");
  Recording edited = recorded;
  edited.kernel->rounds[1][0].hash = recorded.kernel->rounds[0][0].hash;
  EXPECT_THAT(ReplayRecording(edited), HasSubstr("other bytes in Out"));
  edited.kernel->rounds[1][0].sample[0] ^= 1;
  EXPECT_THAT(ReplayRecording(edited), HasSubstr("on random numbers, Out(0,"));
  edited = recorded;
  edited.kernel->inputs.seed = 2;
  EXPECT_THAT(ReplayRecording(edited), HasSubstr("no longer makes the launch"));
  edited.kernel.reset();
  EXPECT_THROW(ReplayRecording(edited), InputError);
}

constexpr const char* kRowsDocument = R"toml(type = "f32"
global.X = "(4,8):(8,1)"
global.Y = "(4,8):(10,1)"
[kernel]
file = "rows.ptx"
grid = [1]
block = [8, 4]
args = ["X", "Y"]
)toml";

constexpr const char* kRowsPtx = R"ptx(.version 8.0
.target sm_80
.address_size 64
.visible .entry rows(.param .u64 x, .param .u64 y) {
  .reg .b32 %column, %row, %i;
  .reg .b64 %from, %to;
  .reg .f32 %f;
  ld.param.u64 %from, [x];
  ld.param.u64 %to, [y];
  mov.u32 %column, %tid.x;
  mov.u32 %row, %tid.y;
  mad.lo.u32 %i, %row, 8, %column;
  mad.wide.u32 %from, %i, 4, %from;
  mad.lo.u32 %i, %row, 10, %column;
  mad.wide.u32 %to, %i, 4, %to;
  ld.global.f32 %f, [%from];
  neg.f32 %f, %f;
  st.global.f32 [%to], %f;
  ret;
}
)ptx";

// It is given Y after the results have been put there.
using Slip = std::function<void(std::span<float>)>;

// Finds its tensors by its arguments, as a device would.
KernelTrial::Launcher StandIn(float (*function)(float), const Slip& slip) {
  return [=](const EntryLaunch& launch) {
    std::vector<uint64_t> addresses;
    addresses.reserve(launch.buffers.size());
    for (const EntryBuffer& buffer : launch.buffers)
      addresses.push_back(reinterpret_cast<uint64_t>(buffer.bytes.data()));
    const std::vector<std::string> arguments = launch.bind(addresses, {});
    float *x = nullptr, *y = nullptr;
    std::memcpy(static_cast<void*>(&x), arguments.at(0).data(), sizeof x);
    std::memcpy(static_cast<void*>(&y), arguments.at(1).data(), sizeof y);
    for (int i = 0; i < 32; ++i) y[i / 8 * 10 + i % 8] = function(x[i]);
    if (slip) slip({y, 38});
    return 0;
  };
}

float Negated(float x) { return -x; }
float Exponential(float x) { return std::exp2(x); }

KernelTrial RowsTrial(const std::string& ptx = kRowsPtx, std::vector<LoadedFile> loads = {}) {
  return {ReadDocument(kRowsDocument), {"rows.ptx", ptx, std::move(loads)}, kUsualTimeLimit};
}

// Through a line of JSON.
std::string Replayed(TrialResult result) {
  result.recording.document = kRowsDocument;
  return ReplayRecording(ParseRecordings(ToJsonLine(result.recording)).at(0));
}

TEST(KernelTrial, WantsEveryBitOfAnExactKernel) {
  const TrialResult right = RowsTrial().RunOn(StandIn(Negated, {}), true);
  EXPECT_EQ(right.difference, "");
  EXPECT_EQ(right.agreement, "every tensor, bit for bit, on small integers and on random numbers");
  EXPECT_EQ(Replayed(right), "");
  const std::vector<std::pair<Slip, const char*>> slips = {
      {[](auto y) { y[23] = std::nextafter(y[23], INFINITY); }, "Y(2,3) is"},
      {[](auto y) { y[9] = 77; }, "the padding at byte 36 of Y is 77"}};
  for (const auto& [slip, place] : slips) {
    const TrialResult wrong = RowsTrial().RunOn(StandIn(Negated, slip), true);
    EXPECT_THAT(wrong.difference, HasSubstr(place));
    EXPECT_EQ(Replayed(wrong), wrong.difference);
  }
}

TEST(KernelTrial, GivesAnApproximateKernelItsToleranceAndNoMore) {
  const KernelTrial trial = RowsTrial(Changed(kRowsPtx, "neg.f32", "ex2.approx.f32"));
  const auto run = [&](float error) {
    return trial.RunOn(StandIn(Exponential, [=](auto y) { y[11] += error; }), true);
  };
  const TrialResult close = run(0x1p-12F);
  EXPECT_EQ(close.difference, "");
  EXPECT_THAT(close.agreement, HasSubstr("the tolerance that ex2.approx.f32 at line 17"));
  EXPECT_EQ(Replayed(close), "");
  for (const float error : {0x1p-7F, INFINITY, NAN}) {
    EXPECT_THAT(run(error).difference, HasSubstr("Y(1,1) is"));
    EXPECT_THAT(Replayed(run(error)), HasSubstr("Y(1,1) is"));
  }
}

TEST(KernelTrial, RecordsWhatWasLoaded) {
  const std::string bytes(128, '\xBF');
  const TrialResult result =
      RowsTrial(kRowsPtx, {{"X", "x.bin", bytes}, {"Y", "y.bin", bytes}})
          .RunOn(StandIn([](float) { return std::bit_cast<float>(0x3FBFBFBF); }, {}), true);
  EXPECT_EQ(result.difference, "");
  EXPECT_THAT(result.agreement, HasSubstr("on the given data"));
  EXPECT_EQ(Replayed(result), "");
}

TEST(KernelTrial, KeepsAFaultingKernelFromTheDevice) {
  int launches = 0;
  const auto count = [&](const EntryLaunch&) { return ++launches; };
  EXPECT_THROW(RowsTrial(Changed(kRowsPtx, "[%to]", "[%to+2]")).RunOn(count, true), KernelWithheld);
  EXPECT_EQ(launches, 0);
}

TEST(KernelTrial, NeverAgreesOnWhatItCannotRun) {
  const KernelTrial trial = RowsTrial(Changed(kRowsPtx, "neg.f32", "novel.f32"));
  EXPECT_THROW(trial.RunOn(StandIn(Negated, {}), false), KernelWithheld);
  const TrialResult recorded = trial.RunOn(StandIn(Negated, {}), true);
  EXPECT_THAT(recorded.doubt, HasSubstr("novel.f32"));
  EXPECT_EQ(recorded.recording.kernel->rounds.size(), 2);
  EXPECT_THAT(Replayed(recorded), HasSubstr("cannot run it to its end"));
}

TEST(KernelTrial, DiffersFromADeviceThatFaults) {
  const TrialResult result = RowsTrial().RunOn([](const EntryLaunch&) { return 700; }, true);
  EXPECT_THAT(result.difference, HasSubstr("CUDA error 700"));
  EXPECT_THAT(Replayed(result), HasSubstr("CUDA error 700"));
}

TEST(KernelTrial, BadInputNeedsNoDevice) {
  Scratch("rows.ptx", kRowsPtx);
  const std::string rows = Scratch("rows.toml", kRowsDocument), four = Scratch("four.bin", "1234");
  const auto changed = [](const char* name, std::string_view from, std::string_view to) {
    return Scratch(name, Changed(kRowsDocument, from, to));
  };
  const std::vector<std::pair<std::vector<std::string>, const char*>> mistakes = {
      {{"gpu", changed("few.toml", ", \"Y\"", "")}, "few.toml:8"},
      {{"gpu", changed("absent.toml", "rows.ptx", "absent.ptx")}, "absent.ptx"},
      {{"gpu", changed("large.toml", "(8,1)", "(800000000,1)")}, "2 GiB"},
      {{"gpu", rows, "--load", "Z=" + four}, "no tensor `Z`"},
      {{"gpu", rows, "--load", "X=" + four}, "cannot load"},
      {{"gpu", "examples/gemm.toml", "--load", "A=" + four}, "with a [kernel]"},
      {{"gpu", "--seed", "3"}, "--seed requires"}};
  for (const auto& [arguments, cause] : mistakes) {
    const Ran ran = Atomcheck(arguments);
    EXPECT_EQ(ran.status, 2) << cause;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace atomcheck
