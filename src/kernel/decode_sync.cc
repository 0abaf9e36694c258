// Barriers, fences, waits and votes.
#include "src/kernel/decoder.h"

namespace atomcheck {
namespace {

using action::Fence;
using action::Queue;

action::Any DecodeBarrier(Decoder& decoder, bool is_aligned) {
  using enum action::BlockBarrier::Kind;
  Words& words = decoder.words;
  if (words.Take("warp") && words.Take("sync")) return action::WarpBarrier{decoder.Read()};
  if (words.Take("aligned") || is_aligned) decoder.operation.gathering = Gathering::kLiveLanes;
  if (words.Take("cluster")) {
    const bool releases = words.TakeOrder({.releases = true}).releases;
    if (words.Take("arrive")) return action::ClusterArrive{releases};
    if (words.Take("wait")) return action::ClusterWait{};
    throw NotKnown{};
  }
  const std::optional<size_t> kind = words.TakeOneOf({"sync", "arrive", "popc", "and", "or"});
  if (!kind) throw NotKnown{};
  words.Skip({"cta", "red", "u32", "pred"});
  action::BlockBarrier barrier{static_cast<action::BlockBarrier::Kind>(*kind)};
  const bool votes = barrier.kind >= kCount;
  if (votes) decoder.Write(decoder.Next());
  barrier.id = decoder.Read();
  if (barrier.kind == kArrive || decoder.text.operands.size() > (votes ? 3 : 1))
    barrier.threads = decoder.Read();
  if (votes) barrier.vote = decoder.ReadPredicate(barrier.negates);
  return barrier;
}

action::Any DecodeMbarrier(Decoder& decoder) {
  Words& words = decoder.words;
  words.Take("b64");
  const Window window = words.TakeWindow();
  // Its scope is left out: every working kernel arrives across CTAs with .cta.
  const MemoryOrder order = words.TakeOrder({SyncScope::kCluster, true, true});
  if (words.Take("inval")) return action::MbarrierInit{decoder.ReadAddress(window)};
  if (words.Take("init")) return action::MbarrierInit{decoder.ReadAddress(window), decoder.Read()};
  if (words.TakeOneOf({"test_wait", "try_wait"})) {
    decoder.Write(decoder.Next());
    const action::MbarrierWait wait{decoder.ReadAddress(window), decoder.Read(PtxType::kB64),
                                    words.Take("parity"), order.acquires};
    if (decoder.HasNext()) decoder.Next();
    return wait;
  }
  const std::optional<size_t> arrival = words.TakeOneOf({"arrive", "arrive_drop"});
  if (arrival) decoder.Write(decoder.Next());
  if (!arrival && !words.Has("expect_tx") && !words.Has("complete_tx")) throw NotKnown{};
  action::MbarrierSignal signal{.address = decoder.ReadAddress(window),
                                .drops = arrival == 1,
                                .releases = arrival && order.releases,
                                .must_not_complete = words.Take("noComplete")};
  if (words.Take("expect_tx")) signal.expected_bytes = decoder.Read();
  if (words.Take("complete_tx")) signal.landed_bytes = decoder.Read();
  if (arrival)
    signal.arrivals =
        decoder.HasNext() ? decoder.Read() : decoder.symbols.Literal(1, kRegisterBits);
  return signal;
}

action::Any DecodeFence(Decoder& decoder) {
  Words& words = decoder.words;
  const MemoryOrder order = words.TakeOrder({SyncScope::kGpu, true, true});
  if (words.Take("mbarrier_init")) return Fence{Fence::Kind::kMbarrierInit};
  // A restricted fence leaves global memory out, so to take it for a whole one would order too
  // much.
  if (!words.Take("proxy")) return Fence{Fence::Kind::kMemory, order};
  if (words.Take("async")) return Fence{Fence::Kind::kAsync, {}, words.TakeWindow()};
  // No memory has two addresses here.
  if (words.Take("alias")) return action::Idle{};
  if (!words.Take("tensormap::generic")) throw NotKnown{};
  if (order.releases) return Fence{Fence::Kind::kMapRelease, order};
  const action::AcquireMap acquire{decoder.ReadAddress(Window::kGeneric), order.scope};
  decoder.Immediate();
  return acquire;
}

std::optional<action::Any> DecodeGroups(Decoder& decoder, Queue queue) {
  Words& words = decoder.words;
  if (words.Take("commit_group")) return action::Groups{queue, true};
  if (words.Take("wait_all")) return action::Groups{queue, true, 0};
  if (words.Take("wait_group")) return action::Groups{queue, false, decoder.Immediate()};
  return std::nullopt;
}

std::optional<action::Any> DecodeCopyWait(Decoder& decoder) {
  Words& words = decoder.words;
  if (words.Take("mbarrier")) {
    words.Skip({"cp", "async", "arrive", "b64"});
    return action::SignalCopies{decoder.ReadAddress(words.TakeWindow()), !words.Take("noinc")};
  }
  const Queue queue = words.Has("read")   ? Queue::kBulkReads
                      : words.Has("bulk") ? Queue::kBulk
                                          : Queue::kCopies;
  std::optional<action::Any> groups = DecodeGroups(decoder, queue);
  if (groups) words.Skip({"cp", "async", "bulk", "read"});
  return groups;
}

action::Any DecodeWarpgroupSync(Decoder& decoder) {
  decoder.words.Skip({"wgmma", "sync", "aligned"});
  decoder.operation.gathering = Gathering::kWholeWarp;
  if (decoder.words.Take("fence")) return Fence{Fence::Kind::kWgmma};
  std::optional<action::Any> groups = DecodeGroups(decoder, Queue::kWgmma);
  if (!groups) throw NotKnown{};
  return std::move(*groups);
}

action::Any DecodeTensorSync(Decoder& decoder) {
  using enum action::TensorColumns::Kind;
  Words& words = decoder.words;
  if (words.Take("aligned")) decoder.operation.gathering = Gathering::kWholeWarp;
  const int64_t ctas = words.Take("cta_group::2") ? 2 : 1;
  words.Skip({"tcgen05", "sync", "cta_group::1", "b32", "b64", "mbarrier::arrive::one"});
  if (words.Take("wait::ld")) return action::Groups{Queue::kTensorLoads, true, 0};
  if (words.Take("wait::st")) return action::Groups{Queue::kTensorStores, true, 0};
  if (words.Take("fence::before_thread_sync")) return Fence{Fence::Kind::kTensorBefore};
  if (words.Take("fence::after_thread_sync")) return Fence{Fence::Kind::kTensorAfter};
  if (words.Take("relinquish_alloc_permit")) return action::TensorColumns{kRelinquish, ctas};
  if (words.Take("alloc"))
    return action::TensorColumns{kAllocate, ctas, decoder.ReadAddress(words.TakeWindow()),
                                 decoder.Read()};
  if (words.Take("dealloc"))
    return action::TensorColumns{kFree, ctas, {decoder.Read(), 0, Window::kTensor}, decoder.Read()};
  if (!words.Take("commit")) throw NotKnown{};
  // Triton names no space, and gives a shared address all the same. The low bits are alike in both
  // forms.
  words.TakeWindow();
  action::TensorCommit commit{decoder.ReadAddress(Window::kCluster)};
  if (words.Take("multicast::cluster")) commit.multicast = decoder.Read(PtxType::kU16);
  return commit;
}

action::Vote DecodeVote(Decoder& decoder) {
  using enum action::Vote::Kind;
  Words& words = decoder.words;
  action::Vote vote{kActiveMask};
  decoder.WriteVector();
  if (words.Take("vote")) {
    const std::optional<size_t> mode = words.TakeOneOf({"all", "any", "uni", "ballot"});
    if (!mode) throw NotKnown{};
    vote.kind = static_cast<action::Vote::Kind>(*mode);
    decoder.ReadPredicate(vote.negates);
  } else if (words.Take("match")) {
    vote.kind = words.TakeOneOf({"any", "all"}) == 0 ? kMatchAny : kMatchAll;
    decoder.Read(PtxType::kB64);
  } else if (words.Take("redux")) {
    const std::optional<Reduction> reduction = words.TakeSpelled<Reduction>();
    if (!reduction) throw NotKnown{};
    vote = {kReduce, false, *reduction,
            words.Take("s32")   ? NumberFormat::kSigned
            : words.Take("f32") ? NumberFormat::kF32
                                : NumberFormat::kUnsigned};
    vote.passes_nan = words.Take("NaN");
    vote.takes_magnitudes = words.Take("abs");
    decoder.Read();
  } else if (words.Take("elect")) {
    vote.kind = kElect;
  }
  if (words.Take("sync")) {
    decoder.GatherByMask();
  } else if (!words.Take("activemask")) {
    throw NotKnown{};
  }
  words.Skip({"pred", "b32", "b64", "u32"});
  return vote;
}

action::Any DecodeLaunchControl(Decoder& decoder) {
  Words& words = decoder.words;
  const Window window = words.TakeWindow();
  const bool is_multicast = words.Has("multicast::cluster::all"), tries = words.Has("try_cancel");
  words.TakeAll();
  if (tries)
    return action::TryCancel{decoder.ReadAddress(window), decoder.ReadAddress(window),
                             is_multicast};
  decoder.WriteVector();
  decoder.Read(PtxType::kB64);
  return action::QueryCancel{};
}

}  // namespace

std::optional<action::Any> DecodeSync(Decoder& decoder) {
  Words& words = decoder.words;
  const std::string_view opcode = words.left().at(0);
  if (opcode == "cp") return DecodeCopyWait(decoder);
  if (opcode == "wgmma") return DecodeWarpgroupSync(decoder);
  if (opcode == "tcgen05" && !words.Has("ld") && !words.Has("st") && !words.Has("cp"))
    return DecodeTensorSync(decoder);
  if (opcode == "clusterlaunchcontrol") return DecodeLaunchControl(decoder);
  if (opcode == "vote" || opcode == "match" || opcode == "redux" || opcode == "elect" ||
      opcode == "activemask")
    return DecodeVote(decoder);
  if (words.TakeOneOf({"bar", "barrier"})) return DecodeBarrier(decoder, opcode == "bar");
  if (words.Take("mbarrier")) return DecodeMbarrier(decoder);
  if (words.TakeOneOf({"fence", "membar"})) return DecodeFence(decoder);
  if (words.Take("setmaxnreg")) {
    words.Skip({"inc", "dec", "sync", "aligned", "u32"});
    decoder.operation.gathering = Gathering::kLiveLanes;
    return action::SetRegisters{decoder.Immediate()};
  }
  return std::nullopt;
}

}  // namespace atomcheck
