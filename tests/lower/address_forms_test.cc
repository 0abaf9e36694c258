// Generic, uniform and cluster addresses, and the instructions that write zeros.
#include "tests/support/commands.h"
#include "tests/support/small_steps.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

constexpr const char* kStoreAsync = "st.async.shared::cluster.mbarrier::complete_tx::bytes.f32";
constexpr const char* kReduceAsync =
    "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.";

std::string Tiled(const std::string& from, const std::string& to, const std::string& atom,
                  const std::string& more = "") {
  return Changed(CopyOf(from, to, more), "UniversalCopy<float>", atom);
}

std::string ToPeer(const std::string& from, const std::string& to, const std::string& atom) {
  return Tiled(from, to, atom, "operands = { cta_rank = 1 }");
}

std::string InPair(const std::vector<std::string>& steps) {
  return Summary(DocumentOf("cluster = 2", steps));
}

std::string Raw(const std::string& top, const std::string& instruction, const std::string& keys,
                const std::string& later_steps = "") {
  return Cat(top, "\nstep = [{ instruction = '", instruction, "', ", keys, " }, ", later_steps,
             ']');
}

std::string ErrorOf(const std::string& text) {
  const Ran ran = Atomcheck({"verify", Scratch("refused.toml", text)});
  EXPECT_EQ(ran.status, 2) << ran.out << ran.err;
  return ran.out + ran.err;
}

TEST(GenericAddress, LiesInTheSpaceOfItsTensor) {
  const Report report = Verified(DocumentOf(
      "", {Tiled("A", "r", "ld.f32"), Tiled("r", "s", "st.f32"), Tiled("s", "r", "ld.u32")}));
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_EQ(report.steps.at(0).title, "ld.b32 generic_global");
  EXPECT_EQ(report.steps.at(2).title, "ld.b32 generic_shared");
  EXPECT_EQ(Summary(DocumentOf("", {Tiled("A", "s", "ld.f32")})), "refuted atom-shape");
  EXPECT_THAT(Summary(DocumentOf("", {Tiled("s", "r", "ld.v2.f32")})), HasSubstr("not-contiguous"));
}

TEST(GenericAddress, OfAMatrixMustBeShared) {
  const std::string load = Changed(Example("hand_swizzle"), ".shared.b16", ".b16");
  EXPECT_EQ(Summary(load), "proved");
  EXPECT_EQ(Summary(Changed(load, "^ (lane % 8)", "")), "refuted bank-conflict wrong-element");
  EXPECT_EQ(Summary(Changed(load, "shared.sA", "global.sA")), "refuted atom-shape");
}

TEST(GenericAddress, NeedsItsSpaceWhereNoTensorHasOne) {
  const std::string far = "addresses = '(1 << 20) + 4 * lane'";
  EXPECT_EQ(Summary(Raw("", "st.b32", far + ", space = 'global'")), "proved");
  EXPECT_EQ(Summary(Raw("", "st.b32", far + ", space = 'shared'")), "refuted out-of-bounds");
  EXPECT_THAT(ErrorOf(Raw("", "st.b32", far)), HasSubstr("say where it points"));
  EXPECT_THAT(ErrorOf(Raw("", "st.b32", far + ", space = 'tmem'")), HasSubstr("cannot point"));
  EXPECT_THAT(ErrorOf(Raw("", "st.global.b32", far + ", space = 'shared'")), HasSubstr("`space`"));
}

TEST(UniformLoad, TakesOneAddressFromAWarp) {
  const std::string load = R"toml(type = "f32"
global.A = "2:1"
registers.r = { tv = "((32,2),1):((0,1),0)", shape = [2] }
step = [{ from = "A", to = "r", instruction = "ldu.global.f32", addresses = "4 * warp" }])toml";
  EXPECT_EQ(Summary(load), "proved");
  EXPECT_THAT(Summary(Changed(load, "4 * warp", "4 - 4 * warp")), HasSubstr("wrong-element"));
  EXPECT_THAT(Summary(Raw("", "st.global.f32", "addresses = '4 * lane'",
                          "{ barrier = true }, { instruction = 'ldu.f32', addresses = '0' }")),
              HasSubstr("non-coherent-read"));
  EXPECT_EQ(Summary(Raw("", "ldu.f32", "addresses = '4 * lane'")), "refuted atom-shape");
}

TEST(IgnoredSource, GivesZerosAndMayLieAnywhere) {
  const auto copy = [](const char* ignores) {
    return Summary(
        Raw("", "cp.async.cg.shared.global 16 ignore_src",
            Cat("from_addresses = 'lane < 8 ? 16 * lane : -4', to_addresses = '16 * lane', "
                "operands = { ignore_src = '",
                ignores, "' }")));
  };
  EXPECT_EQ(copy("lane >= 8"), "proved");
  EXPECT_EQ(copy("lane > 8"), "refuted misaligned out-of-bounds");
  const std::string tiled = Changed(Changed(Example("any_size"), "ld = \"?\"", "ld = 64"),
                                    "atom = \"SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>",
                                    "atom = \"cp.async.cg.shared.global ignore_src");
  EXPECT_EQ(Summary(tiled), "refuted out-of-bounds");
  EXPECT_EQ(Summary(tiled + "predicated = true\n"), "proved");
}

TEST(Cluster, AStoreToAPeerNeedsAClusterBarrier) {
  const std::string store = ToPeer("r", "s", "st.shared::cluster.f32");
  const std::string drain = BulkOf("s", "B", "cta = 1");
  EXPECT_EQ(InPair({store, kClusterBarrierStep, drain}), "proved");
  EXPECT_EQ(InPair({store, kBarrierStep, drain}), "refuted missing-barrier");
  EXPECT_EQ(InPair({store, kClusterBarrierStep, BulkOf("s", "B")}), "proved stale-read");
  EXPECT_EQ(Summary(DocumentOf("", {store})), "refuted cluster-rank");
}

TEST(Cluster, ALoadFromAPeerComesAfterThePeersWait) {
  const std::string fill = BulkOf("A", "s", "cta = 1");
  const std::string load = ToPeer("s", "r", "ld.shared::cluster.f32");
  EXPECT_EQ(InPair({fill, kWaitStep, kClusterBarrierStep, load}), "proved");
  EXPECT_EQ(InPair({fill, kWaitStep, load}), "refuted missing-barrier");
  EXPECT_EQ(InPair({fill, kWaitStep, kClusterBarrierStep, load, kBarrierStep,
                    BulkOf("X", "s", "cta = 1")}),
            "refuted missing-barrier");
}

TEST(Cluster, LanesRaceOnlyWithinOneCta) {
  const auto store = [](const char* rank) {
    return Summary(
        Raw("cluster = 4", "st.shared::cluster.b32",
            Cat("addresses = '4 * (lane / 4)', operands = { cta_rank = '", rank, "' }")));
  };
  EXPECT_EQ(store("lane % 4"), "proved");
  EXPECT_EQ(store("lane % 3"), "refuted write-race");
  EXPECT_EQ(store("lane % 4 + 1"), "refuted cluster-rank");
  EXPECT_THAT(
      ErrorOf(DocumentOf("cluster = 2", {Cat("from = 'r', to = 's', addresses = '4 * thread', ",
                                             "instruction = 'st.shared::cluster.b32', ",
                                             "operands = { cta_rank = 'lane % 2' }")})),
      HasSubstr("reaches one CTA"));
}

TEST(AsynchronousStore, IsOrderedByTheReceiversWaitAlone) {
  const std::string store = ToPeer("r", "s", kStoreAsync);
  const std::string drain = BulkOf("s", "B", "cta = 1");
  EXPECT_EQ(InPair({store, kWaitStep, drain}), "proved");
  EXPECT_EQ(InPair({store, kClusterBarrierStep, drain}), "refuted missing-barrier");
  EXPECT_EQ(InPair({store, "expect_tx = 256", drain}), "refuted expect-tx");
  EXPECT_EQ(InPair({store, "expect_tx = 512, cta = 0"}), "refuted expect-tx");
  EXPECT_EQ(InPair({store, kWaitStep, drain, store}), "refuted missing-barrier write-race");
  EXPECT_EQ(InPair({store, kWaitStep, drain, kClusterBarrierStep, store}), "proved");
}

// Thread 0 may have no part in the store, so the wait tells nothing of its earlier steps.
TEST(AsynchronousStore, CarriesOnlyWhatABarrierHasOrdered) {
  const auto after = [](const char* between) {
    return Summary(
        Raw("cluster = 2", "st.global.b32", "addresses = '0', launched_threads = 1",
            Cat(between, "{ instruction = '", kStoreAsync,
                "', addresses = '0', active = 'lane == 1', operands = { cta_rank = 1 } }, { "
                "expect_tx = 4 },",
                "{ bulk_copy = 16, from = 'global', to = 'shared', to_offset = 128, cta = 1 }")));
  };
  EXPECT_EQ(after(""), "refuted missing-barrier");
  EXPECT_EQ(after("{ barrier = true },"), "proved");
}

TEST(AsynchronousStore, BringsEachCtaItsOwnBytes) {
  const std::string text =
      Raw("cluster = 3\nsymbols.n = '1..2'", kStoreAsync,
          "addresses = '4 * lane', operands = { cta_rank = 'lane < 8 ? 1 : 2' }",
          "{ expect_tx = 32, cta = 1 }, { expect_tx = 96, cta = 2 }");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "< 8", "< 9")), "refuted expect-tx");
  EXPECT_THAT(ErrorOf(Changed(text, "< 8", "< n")), HasSubstr("cannot depend on symbols"));
  EXPECT_EQ(Summary(Raw("", kStoreAsync, "addresses = '4 * lane', operands = { cta_rank = 0 }")),
            "refuted cluster-rank");
}

TEST(AsynchronousReduction, GoesToAnotherCtaAndMayMeetItself) {
  const std::string text =
      Raw("cluster = 2", Cat(kReduceAsync, "add.u32"),
          "addresses = '0', operands = { cta_rank = 1 }", "{ expect_tx = 128 }");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "cta_rank = 1", "cta_rank = 0")), "refuted cluster-rank");
  EXPECT_EQ(Summary(Changed(text, Cat(kReduceAsync, "add.u32"), kStoreAsync)),
            "refuted write-race");
}

TEST(AsynchronousReduction, ComputesInTheTypeOfItsTensor) {
  const auto reduce = [](const char* type, const char* operation) {
    return Summary(
        Changed(DocumentOf("cluster = 2", {ToPeer("r", "s", Cat(kReduceAsync, operation))}),
                "'f32'", Cat('\'', type, '\'')));
  };
  EXPECT_EQ(reduce("s32", "min.s32"), "proved");
  EXPECT_EQ(reduce("s32", "add.u32"), "proved");
  EXPECT_EQ(reduce("f32", "xor.b32"), "proved");
  EXPECT_EQ(reduce("s32", "min.u32"), "refuted atom-shape");
  EXPECT_EQ(reduce("f32", "add.u32"), "refuted atom-shape");
}

TEST(AsynchronousReduction, WarnsOfAnElementThatIsHeldTwice) {
  const auto held_as = [](const char* tv, const char* layout = "32:1") {
    return Summary(Cat("type = 'u32'\ncluster = 2\nshared.s = '", layout,
                       "'\nregisters.r = { tv = '", tv,
                       "', shape = [32] }\nstep = [{ from = 'r', to = 's', atom = '", kReduceAsync,
                       "add.u32', operands = { cta_rank = 1 } }]"));
  };
  EXPECT_EQ(held_as("(32,1):(1,0)"), "proved");
  EXPECT_EQ(held_as("(32,2):(1,0)"), "proved wrong-element");
  EXPECT_EQ(held_as("((32,2),1):((1,0),0)"), "proved wrong-element");
  EXPECT_THAT(held_as("(32,1):(1,0)", "((16,2)):((1,8))"), testing::StartsWith("refuted"));
}

TEST(Clearing, TakesWholeWordsOfSharedMemory) {
  const std::string text =
      Raw("", "st.bulk.weak.shared::cta",
          "launched_threads = 2, addresses = '4096 * thread', operands = { size_bytes = 4096 }");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "= 4096", "= 4092")), "refuted bulk-size");
  EXPECT_EQ(Summary(Changed(text, "= 4096", "= 4104")), "refuted write-race");
  EXPECT_EQ(Summary(Changed(text, "4096 * thread", "230000 * thread")), "refuted out-of-bounds");
  EXPECT_EQ(Summary("arch = 'sm_90'" + text), "refuted unsupported-arch");
}

TEST(Wrapper, TakesNoStageThatItWouldMisdescribe) {
  const auto wrapping = [](const std::string& instruction) {
    return ErrorOf(Cat("instruction.w.sequence = [{ instruction = '", instruction, "' }]"));
  };
  EXPECT_THAT(wrapping("st.shared::cluster.b32"), HasSubstr("a step of its own"));
  EXPECT_THAT(wrapping("ld.b32"), HasSubstr("where the generic address points"));
}

TEST(Omission, IsRefusedWithItsReason) {
  const auto naming = [](const char* instruction) {
    return ErrorOf(Raw("", instruction, "addresses = '0'"));
  };
  EXPECT_THAT(naming("wmma.load.a.sync.aligned.row.m16n16k16.f16"), HasSubstr("which lane holds"));
  EXPECT_THAT(naming("tcgen05.shift.cta_group::1.down"), HasSubstr("how many rows"));
  EXPECT_THAT(naming("mapa.shared::cluster.u32"), HasSubstr("cta_rank"));
  const std::string map = "tensor_map.m = { dtype = 'u8', dims = [96], box = [96], ";
  EXPECT_THAT(ErrorOf(map + "swizzle = 96 }"), HasSubstr("only in a picture"));
  EXPECT_THAT(ErrorOf(map + "mode = 'im2col::w::128' }"), HasSubstr("halo"));
}

}  // namespace
}  // namespace atomcheck
