// Small kernels, each beside the slip that breaks it.
#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Each body finds its thread in %t, its block in %b and its lane's word of each memory in %sw, %iw
// and %ow. %first is true for thread 0, and %low for warp 0. The mbarriers are at %m and %m+8.
struct SmallKernel {
  std::string body;
  std::string launch = "grid = 1\nblock = 64";
  std::string top;
  std::string target = "sm_90a";
  std::string functions;

  std::string Text() const {
    return Cat(
        "type = 'u32'\nglobal.In = '(8,32):(32,1)'\nglobal.Out = '(8,32):(32,1)'\n",
        "global.Flag = { layout = '64:1', values = '0..0' }\n",
        "tensor_map.map = { address = 'In', dims = [32, 8], strides = [128], box = [32, 2] }\n",
        top, "\n[kernel]\nargs = ['In', 'Out', 'Flag', 'map']\n", launch,
        "\nptx = '''\n.version 8.8\n.target ", target, R"(
.address_size 64
.shared .align 1024 .b8 tile[8192];
.shared .align 8 .b64 counters[2];
)",
        functions, R"(
.entry k(.param .u64 in, .param .u64 out, .param .u64 flag, .param .align 64 .b8 map[128]) {
.reg .b32 %t, %b, %s, %sw, %m, %r<16>; .reg .b64 %i, %o, %f, %map, %iw, %ow, %d<8>; .reg .pred %first, %low, %p<4>;
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %s, tile; mov.u32 %m, counters;
ld.param.u64 %i, [in]; ld.param.u64 %o, [out]; ld.param.u64 %f, [flag]; mov.b64 %map, map; cvta.param.u64 %map, %map;
mad.lo.u32 %sw, %t, 4, %s; mad.wide.u32 %iw, %t, 4, %i; mad.wide.u32 %ow, %t, 4, %o;
setp.eq.u32 %first, %t, 0; setp.lt.u32 %low, %t, 32;
)",
        body, "\nret;\n}'''\n");
  }

  SmallKernel With(std::string_view from, std::string_view to) const {
    SmallKernel changed = *this;
    changed.body = Changed(body, from, to);
    return changed;
  }
  SmallKernel Without(std::string_view text) const { return With(text, ""); }
};

nlohmann::json ReportOn(const SmallKernel& kernel, bool is_strict = false) {
  std::vector<std::string> arguments = {
      "verify", "--no-fixes", "--format=json", Scratch("k.toml", kernel.Text()),
      "--load=Flag=" + Scratch("flag.bin", std::string(256, '\0'))};
  if (is_strict) arguments.emplace_back("--strict");
  const Ran ran = Atomcheck(arguments);
  EXPECT_NE(ran.status, 2) << ran.out << ran.err;
  return nlohmann::json::parse(ran.out);
}

// The verdict, or for a refuted kernel the rules of its errors.
std::string Outcome(const SmallKernel& kernel, bool is_strict = false) {
  const nlohmann::json report = ReportOn(kernel, is_strict);
  std::set<std::string> rules;
  for (const nlohmann::json& finding : report["findings"]) {
    if (finding["severity"] == "error") rules.insert(finding["rule"].get<std::string>());
  }
  return rules.empty() ? report["verdict"].get<std::string>() : Join(rules, " ");
}

std::string Words(const SmallKernel& kernel) { return ReportOn(kernel).dump(); }

TEST(Operands, MayStandAloneInBraces) {
  const SmallKernel scaled{.body =
                               "mma.sync.aligned.kind::mxf4nvf4.block_scale.scale_vec::4X.m16n8k64."
                               "row.col.f32.e2m1.e2m1.f32.ue4m3 "
                               "{%r0, %r1, %r2, %r3}, {%t, %t, %t, %t}, {%t, %t}, {%b, %b, %b, "
                               "%b}, {%t}, {0, 0}, {%t}, {0, 0};",
                           .target = "sm_120a"};
  EXPECT_EQ(Outcome(scaled), "proved");
}

TEST(Operands, OfAWidenedLoadMayPassTheEndOfSharedMemory) {
  const SmallKernel widened{
      .body =
          "st.shared.v2.u32 [rest], {%t, %t}; st.shared.u32 [rest+8], %t;\n"
          "ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [rest]; st.global.u32 [%ow], %r2;",
      .launch = "grid = 1\nblock = 1\nshared_bytes = 12",
      .functions = ".extern .shared .align 16 .b8 rest[];"};
  EXPECT_EQ(Outcome(widened), "proved");
  EXPECT_EQ(Outcome(widened.With("[%ow], %r2", "[%ow], %r3")), "uninitialized-read");
  EXPECT_EQ(Outcome(widened.With("%r3}, [rest]", "%r3}, [rest+16]")), "out-of-bounds");
}

const std::string kWaitForPhase0 =
    "W: mbarrier.try_wait.parity.shared.b64 %p0, [%m], 0; @!%p0 bra W;\n";
const std::string kInitOne = "@%first mbarrier.init.shared.b64 [%m], 1; bar.sync 0;\n";
const std::string kStoreOwnWord = "ld.shared.u32 %r0, [%sw]; st.global.u32 [%ow], %r0;\n";
const std::string kTwoBlocks = "grid = 2\nblock = 32";
const std::string kPair = "grid = 2\ncluster = 2\nblock = 32";

TEST(Barriers, OrderWarps) {
  const SmallKernel kernel{
      "st.shared.u32 [%sw], %t; bar.sync 0; xor.b32 %r1, %sw, 128; ld.shared.u32 %r0, [%r1];"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.Without("bar.sync 0;")), "data-race");
  EXPECT_EQ(Outcome(kernel.With("bar.sync 0;", "bar.warp.sync -1;")), "data-race");
  EXPECT_EQ(Outcome(kernel.With("bar.sync 0;", "bar.sync 0, 96;")), "deadlock");
  EXPECT_EQ(Outcome(kernel.With("bar.sync 0;", "@%low bar.arrive 1, 64; @!%low bar.sync 1, 64;")),
            "data-race");
  EXPECT_EQ(Outcome(kernel.With("bar.sync 0;", "@%low bar.sync 1; @!%low bar.sync 2;")),
            "deadlock");
  EXPECT_EQ(Outcome({"@%low ret; bar.sync 0;"}), "proved");
}

TEST(Barriers, ThatMoreWarpsUseThanTheirCountPairBySchedule) {
  EXPECT_EQ(Outcome({"bar.sync 1, 64;", "grid = 1\nblock = 128"}), "data-race");
}

TEST(Lanes, AreSeparateThreads) {
  const SmallKernel kernel{
      "st.shared.u32 [%sw], %t; bar.warp.sync -1; xor.b32 %r1, %sw, 4; ld.shared.u32 %r0, [%r1];"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.Without("bar.warp.sync -1;")), "data-race");
  EXPECT_EQ(Outcome(kernel.With("bar.warp.sync -1;", "shfl.sync.bfly.b32 %r2, %t, 1, 31, -1;")),
            "data-race");
}

TEST(Lanes, ThatStoreAndLoadAMatrixNeedNoBarrierOnlyForTheirOwnElements) {
  const SmallKernel kernel{
      "mad.lo.u32 %r1, %t, 16, %s; stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r1], {%t};\n"
      "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.With("x1.shared.b16 {%r0}", "x1.trans.shared.b16 {%r0}")), "data-race");
}

TEST(Writes, OfOneValueAreALibertyAndOfEqualLookingDataARace) {
  const SmallKernel kernel{"st.shared.u32 [%s], 7;"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel, true), "write-race");
  EXPECT_EQ(Outcome({"ld.global.u32 %r0, [%iw]; st.shared.u32 [%s], %r0;"}), "write-race");
  EXPECT_EQ(Outcome({"ld.global.u32 %r0, [%i]; st.shared.u32 [%s], %r0;"}), "proved");
}

TEST(Blocks, RaceInGlobalMemory) {
  EXPECT_EQ(Outcome({"st.global.u32 [%ow], %b;", kTwoBlocks}), "write-race");
  EXPECT_EQ(
      Outcome(
          {"setp.eq.u32 %p0, %b, 0; @%p0 ld.global.u32 %r0, [%ow]; @!%p0 st.global.u32 [%ow], %t;",
           kTwoBlocks}),
      "data-race");
  EXPECT_EQ(Outcome({"red.global.add.u32 [%ow], 1;", kTwoBlocks}), "proved");
  EXPECT_EQ(Outcome({"red.cta.global.add.u32 [%ow], 1;", kTwoBlocks}), "write-race");
}

TEST(Addresses, AreHeldToBoundsAndAlignment) {
  EXPECT_EQ(Outcome({"ld.global.u32 %r0, [%iw+772];"}), "out-of-bounds");
  EXPECT_EQ(Outcome({"ld.global.u32 %r0, [%iw+768];"}), "proved");
  EXPECT_EQ(Outcome({"ld.shared.u32 %r0, [%sw+8192];"}), "out-of-bounds");
  EXPECT_EQ(Outcome({"ld.shared.v2.u32 {%r0, %r1}, [%sw];"}), "misaligned");
  EXPECT_EQ(Outcome({"cp.async.ca.shared.global [%sw], [%iw+4096], 4, 0; cp.async.wait_all;"}),
            "proved");
}

TEST(UnwrittenBits, MayBeCarriedButNotStoredOrSteeredBy) {
  const std::string load = "ld.shared.u32 %r0, [%sw]; mul.lo.u32 %r0, %r0, 3;";
  EXPECT_EQ(Outcome({load + "st.shared.u32 [%sw+256], %r0;"}), "proved");
  EXPECT_EQ(Outcome({load + "st.global.u32 [%ow], %r0;"}), "uninitialized-read");
  EXPECT_EQ(Outcome({load + "ld.shared.u32 %r1, [%r0];"}), "uninitialized-read");
  EXPECT_EQ(Outcome({"@%low mov.u32 %r0, 1; shfl.sync.idx.b32 %r1, %r0, 0, 31, -1; st.global.u32 "
                     "[%ow], %r1;"}),
            "uninitialized-read");
}

TEST(Data, ThatSteersMoreThanRegistersLeavesItUndecided) {
  const std::string test = "ld.global.u32 %r0, [%iw]; setp.eq.u32 %p0, %r0, 5;";
  EXPECT_EQ(Outcome({test + "@%p0 st.shared.u32 [%s], %t;"}), "undecided");
  const std::string choice = test + "mov.u32 %r1, %sw; @!%p0 bra E; mov.u32 %r1, %s; E: ";
  EXPECT_EQ(Outcome({choice + "st.global.u32 [%ow], %r1;"}), "proved");
  EXPECT_EQ(Outcome({choice + "st.shared.u32 [%r1], %t;"}), "undecided");
}

TEST(AsyncCopies, CompleteByTheirGroups) {
  const SmallKernel kernel{
      "cp.async.ca.shared.global [%sw], [%iw], 4; cp.async.commit_group;\n"
      "cp.async.ca.shared.global [%sw+256], [%iw], 4; cp.async.commit_group; cp.async.wait_group "
      "1;\n" +
      kStoreOwnWord};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.With("wait_group 1", "wait_group 2")), "data-race");
  EXPECT_EQ(Outcome(kernel.With("cp.async.wait_group 1;", "bar.sync 0;")), "data-race");
  EXPECT_EQ(Outcome(kernel.With("ld.shared.u32 %r0, [%sw]", "ld.shared.u32 %r0, [%s]")),
            "data-race");
}

const SmallKernel kTensorLoad{kInitOne +
                              R"(@%first mbarrier.arrive.expect_tx.shared.b64 _, [%m], 256;
@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%map, {0, 0}], [%m];
)" + kWaitForPhase0 + kStoreOwnWord};

TEST(TensorCopies, CompleteOnTheirMbarrier) {
  EXPECT_EQ(Outcome(kTensorLoad), "proved");
  EXPECT_THAT(Outcome(kTensorLoad.Without(kWaitForPhase0)), HasSubstr("data-race"));
  EXPECT_THAT(Outcome(kTensorLoad.With("[%m], 0;", "[%m], 1;")), HasSubstr("data-race deadlock"));
  EXPECT_EQ(Outcome(kTensorLoad.Without("bar.sync 0;")), "uninitialized-read");
  EXPECT_EQ(Outcome(kTensorLoad.With("256", "512")), "deadlock expect-tx");
  EXPECT_THAT(Words(kTensorLoad.With("256", "512")),
              HasSubstr("phase 0 has 1 of 1 arrival and 256 of 512 expected bytes"));
}

TEST(TensorCopies, AreHeldToTheRulesOfDocuments) {
  EXPECT_EQ(Outcome(kTensorLoad.With("[%s], [%map", "[%s+64], [%map")), "tma-shared-address");
  EXPECT_EQ(Outcome(kTensorLoad.With("{0, 0}", "{1, 0}")), "tma-coordinate");
  EXPECT_EQ(Outcome(kTensorLoad.With("[%map, {0, 0}]", "[%f, {0, 0}]")), "invalid-use");
}

TEST(Peeks, MaySkipOnlyAWaitForTheSamePhase) {
  const std::string peek = "mbarrier.try_wait.parity.shared.b64 %p1, [%m], 0; @%p1 bra E;\n";
  EXPECT_EQ(Outcome(kTensorLoad.With(kWaitForPhase0, peek + kWaitForPhase0 + "E:")), "proved");
  EXPECT_NE(
      Outcome(kTensorLoad.With(kWaitForPhase0, Changed(peek, "0;", "1;") + kWaitForPhase0 + "E:")),
      "proved");
  EXPECT_NE(Outcome(kTensorLoad.With(kWaitForPhase0, peek + kWaitForPhase0 + kStoreOwnWord +
                                                         "ret; E: st.shared.u32 [%s], %t;")),
            "proved");
}

TEST(Mbarriers, MustPairTheSameWayUnderEverySchedule) {
  const std::string arrive = "@%first mbarrier.arrive.shared.b64 _, [%m];\n";
  const SmallKernel kernel{kInitOne + arrive + kWaitForPhase0 + "bar.sync 1;" + arrive};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_THAT(Outcome(kernel.Without("bar.sync 1;")), HasSubstr("deadlock"));
}

TEST(Stores, NeedAProxyFenceOnThePathAndAWaitBeforeTheirSourceChanges) {
  const SmallKernel kernel{R"(st.shared.u32 [%sw], %t; fence.proxy.async; bar.sync 0;
@%first cp.async.bulk.global.shared::cta.bulk_group [%o], [%s], 256; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;
bar.sync 1; st.shared.u32 [%sw], 0;)"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.Without("fence.proxy.async;")), "proxy-fence");
  EXPECT_EQ(Outcome(kernel.With("fence.proxy.async;", "@%first fence.proxy.async;")),
            "proxy-fence");
  EXPECT_EQ(Outcome(kernel.With("fence.proxy.async;", "fence.proxy.async.global;")), "proxy-fence");
  EXPECT_EQ(Outcome(kernel.With("fence.proxy.async; bar.sync 0;",
                                "bar.sync 0; @%first fence.proxy.async;")),
            "proved");
  EXPECT_EQ(Outcome(kernel.Without("bar.sync 1;")), "data-race");
  const SmallKernel reads_back =
      kernel.With("st.shared.u32 [%sw], 0;", "ld.global.u32 %r0, [%ow];");
  EXPECT_EQ(Outcome(reads_back), "data-race");
  EXPECT_EQ(Outcome(reads_back.Without(".read")), "proved");
}

TEST(Maps, ThatAKernelWritesNeedBothFences) {
  const std::string acquire = "@%first fence.proxy.tensormap::generic.acquire.gpu [%f], 128;";
  const std::string release = "fence.proxy.tensormap::generic.release.gpu;";
  const SmallKernel kernel = kTensorLoad.With("[%map, {", "[%f, {")
                                 .With("bar.sync 0;", R"(
mad.wide.u32 %d0, %t, 4, %map; mad.wide.u32 %d1, %t, 4, %f; @%low ld.u32 %r1, [%d0]; @%low st.global.u32 [%d1], %r1;
bar.sync 1; @%first tensormap.replace.tile.global_dim.global.b1024.b32 [%f], 1, 4;)" +
                                                          release + "bar.sync 0;" + acquire);
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.Without(acquire)), "proxy-fence");
  EXPECT_EQ(Outcome(kernel.Without(release)), "proxy-fence");
  EXPECT_EQ(Outcome(kernel.With("[%f], 1, 4;", "[%f], 1, 0;")), "tma-dims");
}

TEST(Clusters, MustKnowThatAPeerHasStartedAndOutlivesAnAccess) {
  const std::string first = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;",
                    last = "barrier.cluster.arrive; barrier.cluster.wait;";
  const SmallKernel kernel{first +
                               "xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r1, %sw, %r1; "
                               "st.shared::cluster.u32 [%r1], %t;" +
                               last + "ld.shared.u32 %r0, [%sw];",
                           kPair};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.Without(first)), "data-race");
  EXPECT_EQ(Outcome(kernel.With(last, first)), "data-race");
  EXPECT_THAT(Words(kernel.Without(last + "ld.shared.u32 %r0, [%sw];")),
              HasSubstr("may exit while its memory is still in use"));
}

// Block `writer` hands a word to the other.
SmallKernel Handover(int writer) {
  return {Cat("@!%first ret; setp.eq.u32 %p0, %b, ", writer, R"(; @%p0 bra A;
W: ld.acquire.gpu.global.u32 %r0, [%f]; setp.eq.u32 %p1, %r0, 0; @%p1 bra W;
ld.global.u32 %r1, [%o]; ret;
A: st.global.u32 [%o], %t; st.release.gpu.global.u32 [%f], 1;)"),
          kTwoBlocks};
}

TEST(Flags, OrderBlocksByReleaseAndAcquire) {
  for (const int writer : {0, 1}) {
    const SmallKernel kernel = Handover(writer), relaxed = kernel.With("st.release", "st.relaxed");
    EXPECT_EQ(Outcome(kernel), "proved");
    EXPECT_EQ(Outcome(relaxed), "data-race");
    EXPECT_EQ(Outcome(relaxed.With("st.relaxed", "fence.acq_rel.gpu; st.relaxed")), "proved");
    EXPECT_EQ(Outcome(relaxed.With("st.relaxed", "fence.acq_rel.cta; st.relaxed")), "data-race");
    EXPECT_EQ(Outcome(kernel.With("ld.acquire", "ld.relaxed")), "data-race");
    EXPECT_EQ(Outcome(kernel.With("[%f], 1;", "[%f], 0;")), "deadlock");
    EXPECT_NE(Outcome(kernel.With("A:", "A: st.relaxed.gpu.global.u32 [%f], 2;")), "proved");
    EXPECT_NE(Outcome(kernel.Without("@%p1 bra W;")), "proved");
  }
}

TEST(Flags, ThatCountMustBeAwaitedToTheEnd) {
  const SmallKernel kernel{
      R"(@!%first ret; mad.wide.u32 %d0, %b, 4, %o; st.global.u32 [%d0], %b; red.release.gpu.global.add.u32 [%f], 1;
W: ld.acquire.gpu.global.u32 %r0, [%f]; setp.lt.u32 %p1, %r0, 3; @%p1 bra W;
ld.global.u32 %r1, [%o];)",
      "grid = 3\nblock = 32"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_NE(Outcome(kernel.With("%r0, 3", "%r0, 2")), "proved");
}

TEST(Atomics, WhoseResultsSteerLeaveItUndecided) {
  EXPECT_EQ(Outcome({"atom.global.add.u32 %r0, [%f], 1; st.global.u32 [%ow], %r0;"}), "proved");
  EXPECT_EQ(Outcome({"atom.global.add.u32 %r0, [%f], 1; mad.wide.u32 %d0, %r0, 4, %o; "
                     "st.global.u32 [%d0], %t;"}),
            "undecided");
  EXPECT_EQ(
      Outcome(
          {R"(L: atom.acquire.gpu.global.cas.b32 %r0, [%f], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra L;
st.global.u32 [%o], %t; st.release.gpu.global.u32 [%f], 0;)",
           "grid = 2\nblock = 2"}),
      "undecided");
}

TEST(Wgmma, HoldsItsRegistersAndOperandsUntilItsWait) {
  const SmallKernel kernel{
      R"(mad.lo.u32 %r8, %t, 16, %s; st.shared.v4.u32 [%r8], {%t, %t, %t, %t}; fence.proxy.async; bar.sync 0;
shr.u32 %r9, %s, 4; or.b32 %r9, %r9, 0x80000; mov.b64 %d0, {%r9, 16}; setp.eq.u32 %p0, 0, 1; wgmma.fence.sync.aligned;
wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3}, %d0, %d0, %p0, 1, 1, 0, 0;
wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; st.global.u32 [%ow], %r0;)",
      "grid = 1\nblock = 128"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.With("aligned 0;", "aligned 1;")), "data-race");
  EXPECT_EQ(Outcome(kernel.Without("wgmma.commit_group.sync.aligned;")), "data-race");
  EXPECT_EQ(Outcome(kernel.Without("wgmma.fence.sync.aligned;")), "data-race");
  EXPECT_EQ(Outcome(kernel.Without("fence.proxy.async;")), "proxy-fence");
  EXPECT_EQ(Outcome(kernel.With("wgmma.commit", "st.shared.u32 [%r8], 0; wgmma.commit")),
            "data-race");
  EXPECT_EQ(Outcome(kernel.With("%p0, 0, 1", "%p0, 1, 1")), "uninitialized-read");
  EXPECT_EQ(Outcome(kernel.With("{%r9, 16};", "{%r9, 16}; @%low add.u64 %d0, %d0, 1;")),
            "invalid-use");
}

TEST(TensorMemory, IsAllocatedAwaitedAndFreed) {
  const std::string free = "@%low tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r8, 32;";
  const SmallKernel kernel{
      .body =
          R"(@%low tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s], 32; bar.sync 0; ld.shared.u32 %r8, [%s];
and.b32 %r9, %t, 32; mad.lo.u32 %r9, %r9, 65536, %r8;
tcgen05.st.sync.aligned.32x32b.x1.b32 [%r9], {%t}; tcgen05.wait::st.sync.aligned;
tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r9]; tcgen05.wait::ld.sync.aligned; st.global.u32 [%ow], %r0; bar.sync 1;)" +
          free,
      .target = "sm_100a"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel, true), "data-race");
  EXPECT_THAT(Outcome(kernel.Without("tcgen05.wait::st.sync.aligned;")), HasSubstr("data-race"));
  EXPECT_EQ(Outcome(kernel.Without("tcgen05.wait::ld.sync.aligned;")), "data-race");
  EXPECT_NE(Outcome(kernel.Without("bar.sync 1;")), "proved");
  EXPECT_EQ(Outcome(kernel.Without(free)), "invalid-use");
  EXPECT_EQ(Outcome(kernel.With("%t, 32;", "%t, 0;")), "out-of-bounds");
  EXPECT_EQ(Outcome(kernel.With("65536, %r8;", "65536, 32;")), "out-of-bounds");
}

TEST(Control, FollowsCallsDivergenceAndLocalMemory) {
  const SmallKernel kernel{
      .body = R"(.local .align 4 .b8 own[8]; .param .b32 a; .param .b32 r;
and.b32 %r1, %t, 3; mov.u32 %r2, 0; L: setp.lt.u32 %p0, %r2, %r1; @%p0 add.u32 %r2, %r2, 1; @%p0 bra L;
ld.global.u32 %r0, [%iw]; st.local.u32 [own+4], %r0; st.param.b32 [a], %r2; call (r), twice, (a); ld.param.b32 %r3, [r];
mad.lo.u32 %r3, %r1, -2, %r3; mad.wide.u32 %d0, %r3, 4, %ow; ld.local.u32 %r4, [own+4]; st.global.u32 [%d0], %r4;)",
      .launch = "grid = 1\nblock = 256",
      .top = "ensure = 'Out(i,j) = In(i,j)'",
      .functions =
          ".func (.param .b32 y) twice(.param .b32 x) { .reg .b32 %v; ld.param.b32 %v, [x]; "
          "add.u32 %v, %v, %v; st.param.b32 [y], %v; ret; }"};
  EXPECT_EQ(Outcome(kernel), "proved");
  EXPECT_EQ(Outcome(kernel.With("%r4, [own+4]", "%r4, [own+64]")), "out-of-bounds");
  EXPECT_EQ(
      Outcome(kernel.With("st.global.u32 [%d0], %r4",
                          "shfl.sync.bfly.b32 %r4, %r4, 1, 31, -1; st.global.u32 [%d0], %r4")),
      "wrong-element");
}

TEST(Control, SaysWhereItCannotGoOn) {
  EXPECT_THAT(Words({"@%first frobnicate.b32 %r0;"}),
              AllOf(HasSubstr("undecided"), HasSubstr("`frobnicate.b32` is not known")));
  EXPECT_EQ(Outcome({"setp.eq.u32 %p0, %t, 99; @%p0 frobnicate.b32 %r0;"}), "proved");
  EXPECT_THAT(Words({"L: bra L;", "grid = 1\nblock = 1"}), HasSubstr("this loop may be endless"));
  EXPECT_EQ(Outcome({"@%first trap;"}), "invalid-use");
}

}  // namespace
}  // namespace atomcheck
