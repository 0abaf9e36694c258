// Small kernels that each lack some order, and the edits that they are offered.
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// %own and %far are the shared addresses of this thread's 16 bytes and of those of thread
// (tid ^ distance). %in and %out are its 16 bytes of two tensors, and %first is true in thread 0.
std::string Kernel(const std::string& body, int distance = 32,
                   const std::string& launch = "grid = 1") {
  return Cat(R"(type = "u32"
allow = ["bank-conflict"]
global.In = "512:1"
global.Out = "512:1"
[kernel]
block = 128
args = ["In", "Out"]
)",
             launch, R"(
ptx = '''
.version 8.4
.target sm_90a
.address_size 64
.entry k(.param .u64 in, .param .u64 out) {
.reg .b32 %t, %own, %far, %v, %turn; .reg .b64 %in, %out; .reg .pred %first, %p;
.shared .align 128 .b8 tile[4096];
.shared .align 8 .b64 full;
mov.u32 %t, %tid.x; setp.eq.u32 %first, %t, 0; mov.u32 %v, tile;
mad.lo.u32 %own, %t, 16, %v; xor.b32 %far, %t, )",
             distance, R"(; mad.lo.u32 %far, %far, 16, %v;
ld.param.u64 %in, [in]; mad.wide.u32 %in, %t, 16, %in;
ld.param.u64 %out, [out]; mad.wide.u32 %out, %t, 16, %out;
)",
             body, "\nret;\n}'''\n");
}

// Each edit of the first finding's fix, as "PTX before|after|replace MNEMONIC". The mended PTX is
// checked once more.
std::vector<std::string> EditsFor(const std::string& document) {
  const Report report = Verified(document, true);
  std::vector<std::string> edits;
  if (report.findings.at(0).fixes.empty()) return edits;
  const Fix& fix = report.findings[0].fixes[0];
  EXPECT_EQ(Summary(Cat(document.substr(0, document.find("'''")), "'''", fix.ptx, "'''")),
            "proved");
  for (const CodeEdit& edit : fix.edits) {
    const std::string at = edit.place.text.substr(edit.place.location.column - 1);
    edits.push_back(Cat(edit.ptx, ' ', ReplaceAll(ToString(edit.kind), "insert-", ""), ' ',
                        at.substr(0, at.find_first_of(" ;"))));
  }
  return edits;
}

constexpr const char* kStore = "st.shared.v4.u32 [%own], {%t, %t, %t, %t};\n";
constexpr const char* kLoad = "ld.shared.u32 %v, [%far];\n";
constexpr const char* kCopyIn = "cp.async.cg.shared.global [%own], [%in], 16;\n";
constexpr const char* kCopyOut =
    "cp.async.bulk.global.shared::cta.bulk_group [%out], [%own], 16;\n";

TEST(Mend, AddsTheNarrowestBarrier) {
  EXPECT_THAT(EditsFor(Kernel(Cat(kStore, kLoad))),
              ElementsAre("bar.sync 0; before ld.shared.u32"));
  EXPECT_THAT(EditsFor(Kernel(Cat(kStore, kLoad), 1)),
              ElementsAre("bar.warp.sync 0xffffffff; before ld.shared.u32"));
}

TEST(Mend, TakesTheBarrierThatItsNeighboursUse) {
  const std::string half = "setp.ge.u32 %p, %t, 64; @%p bra done;\nbar.sync 3, 64;\n";
  EXPECT_THAT(EditsFor(Kernel(Cat(half, kStore, kLoad, "done: bar.sync 0;"))),
              ElementsAre("bar.sync 3, 64; before ld.shared.u32"));
}

TEST(Mend, KeepsABarrierOutOfABranch) {
  const std::string body =
      Cat("@!%first bra join;\n", kStore, "join: setp.ne.u32 %p, %t, 32;\n@%p bra done;\n", kLoad,
          "done: bar.sync 1;");
  EXPECT_THAT(EditsFor(Kernel(body)),
              ElementsAre(testing::AnyOf(HasSubstr("before setp"), HasSubstr("before @%p"))));
}

TEST(Mend, ClosesALoop) {
  const std::string body =
      Cat("mov.u32 %turn, 0;\nagain: st.shared.u32 [%own], %turn;\nbar.sync 0;\n", kLoad,
          "add.u32 %turn, %turn, 1; setp.lt.u32 %p, %turn, 3; @%p bra again;");
  EXPECT_THAT(EditsFor(Kernel(body)), ElementsAre("bar.sync 0; before st.shared.u32"));
}

TEST(Mend, WaitsForNoMoreGroupsThanItMust) {
  const std::string groups =
      Cat(kCopyIn, "cp.async.commit_group;\ncp.async.commit_group;\ncp.async.commit_group;\n");
  EXPECT_THAT(EditsFor(Kernel(Cat(groups, "cp.async.wait_group 5;\nbar.sync 0;\n", kLoad))),
              ElementsAre("cp.async.wait_group 2; replace cp.async.wait_group"));
  EXPECT_THAT(EditsFor(Kernel(Cat(groups, "bar.sync 0;\n", kLoad))),
              ElementsAre("cp.async.wait_group 2; before bar.sync"));
}

TEST(Mend, AddsACommit) {
  EXPECT_THAT(EditsFor(Kernel(Cat(kCopyIn, "cp.async.wait_group 0;\nbar.sync 0;\n", kLoad))),
              ElementsAre("cp.async.commit_group; before cp.async.wait_group"));
}

TEST(Mend, JoinsSeveralEdits) {
  EXPECT_THAT(
      EditsFor(Kernel(Cat(kCopyIn, kLoad))),
      ElementsAre(HasSubstr("commit_group"), HasSubstr("wait_group 0"), HasSubstr("bar.sync 0")));
}

TEST(Mend, FencesAndWaitsForBulkStores) {
  const std::string commit = "cp.async.bulk.commit_group;\n",
                    wait = "cp.async.bulk.wait_group.read 0;\n";
  EXPECT_THAT(EditsFor(Kernel(Cat(kStore, "bar.sync 0;\n", kCopyOut, commit, wait))),
              ElementsAre("fence.proxy.async.shared::cta; before bar.sync"));
  const std::string stored = Cat(kStore, "fence.proxy.async;\n", kCopyOut, commit);
  EXPECT_THAT(EditsFor(Kernel(Cat(stored, kStore, wait))),
              ElementsAre(HasSubstr("wait_group.read 0; before st.shared")));
  EXPECT_THAT(EditsFor(Kernel(Cat(stored, wait, "ld.global.u32 %v, [%out];"))),
              ElementsAre("cp.async.bulk.wait_group 0; replace cp.async.bulk.wait_group.read"));
}

TEST(Mend, WaitsForAnMbarrier) {
  const std::string body =
      Cat("@%first mbarrier.init.shared.b64 [full], 1;\nbar.sync 0;\n"
          "@%first mbarrier.arrive.expect_tx.shared.b64 _, [full], 2048;\n"
          "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], "
          "[%in], 2048, [full];\n",
          kLoad);
  EXPECT_THAT(EditsFor(Kernel(body)), ElementsAre(HasSubstr("arrived, [full], 0;")));
}

// Warp 0 loads six tiles through two stages, and warp 1 reads them.
std::string Pipeline(bool waits_for_empty, bool waits_for_full) {
  const auto wait = [](const char* barrier, const char* parity) {
    return Cat("{ .reg .pred ok; spin: mbarrier.try_wait.parity.shared.b64 ok, ", barrier, ", ",
               parity, "; @!ok bra spin; }\n");
  };
  const std::string stage =
      "and.b32 %stage, %turn, 1; bfe.u32 %lap, %turn, 1, 1;\n"
      "mov.u32 %bar, bars; mad.lo.u32 %bar, %stage, 8, %bar;\n"
      "mov.u32 %own, tile; mad.lo.u32 %own, %stage, 16, %own;\n";
  const std::string next = "add.u32 %turn, %turn, 1; setp.lt.u32 %p, %turn, 6; ";
  return Kernel(Cat(
      ".reg .b32 %stage, %lap, %bar; .shared .align 8 .b64 bars[4];\n"
      "@%first mbarrier.init.shared.b64 [bars], 1; @%first mbarrier.init.shared.b64 [bars+8], 1;\n"
      "@%first mbarrier.init.shared.b64 [bars+16], 1;\n"
      "@%first mbarrier.init.shared.b64 [bars+24], 1;\n"
      "bar.sync 0; mov.u32 %turn, 0;\n"
      "@%first bra produce; setp.eq.u32 %p, %t, 32; @%p bra consume; ret;\nproduce:\n",
      stage, "xor.b32 %lap, %lap, 1;\n", waits_for_empty ? wait("[%bar+16]", "%lap") : "",
      "mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 16;\n"
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%own], [%in], 16, "
      "[%bar];\n",
      next, "@%p bra produce; ret;\nconsume:\n", stage,
      waits_for_full ? wait("[%bar]", "%lap") : "",
      "ld.shared.u32 %v, [%own]; fence.proxy.async;\nmbarrier.arrive.shared.b64 _, [%bar+16];\n",
      next, "@%p bra consume;"));
}

TEST(Mend, WritesAPipelinesWait) {
  const auto summary = [](const std::string& document) {
    EXPECT_EQ(EditsFor(document).size(), 2U);
    return Verified(document, true).findings.at(0).fixes.at(0).summary;
  };
  EXPECT_EQ(Summary(Pipeline(true, true)), "proved");
  EXPECT_THAT(summary(Pipeline(true, false)),
              testing::MatchesRegex("count turns from 0, .* 2 mbarriers from bars"));
  EXPECT_THAT(summary(Pipeline(false, true)),
              testing::MatchesRegex("count turns from 2, .* 2 mbarriers from bars.16"));
}

TEST(Mend, OrdersACluster) {
  const std::string body =
      Cat(kStore, "barrier.cluster.arrive.relaxed; barrier.cluster.wait;\n",
          "mapa.shared::cluster.u32 %far, %far, 0;\nld.shared::cluster.u32 %v, [%far];\n",
          "barrier.cluster.arrive; barrier.cluster.wait;");
  EXPECT_THAT(EditsFor(Kernel(body, 32, "grid = 2\ncluster = 2")),
              ElementsAre("barrier.cluster.arrive; replace barrier.cluster.arrive.relaxed"));
}

TEST(Mend, OffersNothingThatLeavesAFault) {
  EXPECT_THAT(EditsFor(Kernel(Cat(kStore, kLoad, "bar.sync 1; ld.global.u32 %v, [%in+2];"))),
              IsEmpty());
  EXPECT_THAT(EditsFor(Kernel(Cat(kStore, kLoad, "bar.sync 1; frobnicate.b32 %v;"))), IsEmpty());
  // No barrier stands between two blocks, or within one instruction.
  EXPECT_THAT(EditsFor(Kernel("mov.u32 %v, %ctaid.x; st.global.u32 [%out], %v;", 32, "grid = 2")),
              IsEmpty());
  EXPECT_THAT(EditsFor(Kernel("st.shared.u32 [tile], %t;")), IsEmpty());
}

TEST(Mend, SpeaksTheLanguageOfTheSource) {
  const auto advice = [](const char* file) {
    const std::string document = Changed(Kernel(Cat(kStore, ".loc 1 7 3\n", kLoad)), "}'''",
                                         Cat("}\n.file 1 \"", file, "\"\n'''"));
    return Verified(document, true).findings.at(0).fixes.at(0).edits.at(0).advice;
  };
  EXPECT_THAT(advice("k.cu"), HasSubstr("__syncthreads()"));
  EXPECT_THAT(advice("k.py"), HasSubstr("tl.debug_barrier()"));
}

}  // namespace
}  // namespace atomcheck
