// Bulk and tensor copies. The semantics give their Moves, as they do for a document's steps.
#include <algorithm>

#include "sim/arithmetic.h"
#include "src/expr/sweep.h"
#include "src/kernel/actions.h"
#include "src/kernel/guide.h"
#include "src/kernel/tables.h"
#include "src/semantics/instructions.h"
#include "src/semantics/meaning.h"

namespace atomcheck {
namespace {

// Runs of a Move that adjoin at both ends.
struct JoinedRun {
  int64_t from_bit = 0, to_bit = 0, bits = 0;
  bool reads = true;
};

std::vector<JoinedRun> JoinedRuns(const Move& move) {
  std::vector<JoinedRun> runs;
  Sweep(move.index, {move.guard, move.reads, move.from_bit, move.to_bit})
      .Run({}, [&](int64_t count, auto columns) {
        for (int64_t i = 0; i < count; ++i) {
          if (columns[0][i] == 0) continue;
          const JoinedRun next{columns[2][i], columns[3][i], move.run_bits, columns[1][i] != 0};
          JoinedRun* const last = runs.empty() ? nullptr : &runs.back();
          if (last && last->reads == next.reads && last->to_bit + last->bits == next.to_bit &&
              last->from_bit + last->bits == next.from_bit) {
            last->bits += next.bits;
          } else {
            runs.push_back(next);
          }
        }
        return true;
      });
  return runs;
}

// One thread's copy.
class EngineCopier {
 public:
  EngineCopier(const action::EngineCopy& copy, Turn& turn, int lane)
      : copy_(copy), turn_(turn), lane_(lane), is_store_(copy.is_store) {}

  void Go() {
    const bool is_tensor = !copy_.coords.empty();
    if (!is_tensor || is_store_) from_ = Resolve(turn_, copy_.from, lane_);
    if (!is_tensor || !is_store_) to_ = Resolve(turn_, copy_.to, lane_);
    Delivery delivery{.cta = is_tensor && !is_store_ ? to_.cta : turn_.cta.rank,
                      .signals_pair_leader = copy_.signals_pair,
                      .reduction = copy_.reduction};
    if (copy_.multicast)
      delivery.multicast = static_cast<uint16_t>(Given(*copy_.multicast, "a mask of CTAs"));
    const auto [move, meaning] =
        is_tensor ? MeaningOfTensorCopy(delivery) : MeaningOfBulkCopy(delivery);
    turn_.run.findings.RestOn(meaning.evidence);
    FindReceivers(meaning);
    Transfer(move);
    WarpOrder& order = turn_.warp.order;
    Clock map_is_read;
    if (is_tensor)
      map_is_read[Track::kStreams].Raise(turn_.StreamOf(lane_, ThreadStream::kMapReads),
                                         order.now());
    for (const Receiver& receiver : receivers_) {
      if (!is_store_)
        LandBytes(turn_, receiver.mbarrier, lane_, receiver.read, meaning.tx_bytes, map_is_read);
    }
  }

 private:
  // `read` and `written` are what shows each end to be over.
  struct Receiver {
    int64_t cta = 0;
    Instant read, written;
    Pointer mbarrier;
  };

  uint64_t Given(Reg reg, const char* use) { return turn_.Steering(reg, lane_, use); }

  template <typename Value>
  std::vector<Expr> GivenAll(const std::vector<Reg>& registers) {
    std::vector<Expr> values;
    values.reserve(registers.size());
    for (const Reg reg : registers)
      values.emplace_back(static_cast<Value>(Given(reg, "a coordinate")));
    return values;
  }

  std::pair<Move, Meaning> MeaningOfTensorCopy(const Delivery& delivery) {
    TensorIssue issue{FetchTensorMap(turn_, is_store_ ? copy_.to : copy_.from, lane_,
                                     is_store_ ? Completion::kBulkGroup : Completion::kMbarrier),
                      is_store_ ? Direction::kStore : Direction::kLoad,
                      {},
                      GivenAll<uint16_t>(copy_.im2col_offsets),
                      GivenAll<int32_t>(copy_.gathered_rows),
                      (is_store_ ? from_ : to_).address,
                      delivery};
    Guide* const guide = turn_.run.options.guide;
    if (!guide || !guide->Redirect(turn_, issue, lane_))
      issue.coords = GivenAll<int32_t>(copy_.coords);
    Part part;
    RequireAvailable(Feature::kTensorCopy, {}, turn_.run.target, part);
    const bool fits =
        issue.map.mode == copy_.mode && std::cmp_equal(issue.map.rank(), issue.coords.size());
    if (!fits) {
      part.Require(
          Rule::kTmaMode, {}, false,
          Cat("the copy is ", copy_.mode, " with ", Count(issue.coords.size(), "coordinate"),
              ", but its map is ", issue.map.mode, " with rank ", issue.map.rank()),
          Consequence::kIllegalInstruction);
    }
    TensorMeaning meaning = fits ? MeaningOf(issue, turn_.run.target, {}, part) : TensorMeaning{};
    if (meaning.walk && !IsMultiple(issue.map.dims[0] * issue.map.type->bits, kChunkBits).Is(1))
      RequireNoOverrun(issue, *meaning.walk, {}, part);
    turn_.Judge(part, OneLane(lane_));
    if (!meaning.walk) turn_.run.findings.GiveUp(turn_.pc, "this map's box has no meaning");
    if (!issue.map.swizzle->is_known)
      turn_.run.findings.GiveUp(turn_.pc, Cat("no source says where the swizzle ",
                                              issue.map.swizzle->name, " puts each byte"));
    if (turn_.run.options.observer)
      turn_.run.options.observer->OnTensorCopy(Executed(), issue, meaning.walk->tx_bytes);
    Move move = std::move(meaning.walk->move);
    return {std::move(move), std::move(meaning)};
  }

  std::pair<Move, Meaning> MeaningOfBulkCopy(const Delivery& delivery) {
    const auto space_of = [](const Pointer& pointer) {
      return pointer.window == Window::kGlobal ? Space::kGlobal : Space::kShared;
    };
    BulkIssue issue{space_of(from_),
                    space_of(to_),
                    from_.address,
                    to_.address,
                    static_cast<uint32_t>(Given(*copy_.size_bytes, "a copy's size")),
                    is_store_ ? turn_.cta.rank : to_.cta,
                    copy_.type,
                    delivery};
    if (copy_.byte_mask)
      issue.byte_mask = static_cast<uint16_t>(Given(*copy_.byte_mask, "a mask of bytes"));
    if (issue.size_bytes > kCtaPitchBytes ||
        std::max(from_.address, to_.address) >= kFirstUnusedAddress) {
      turn_.run.findings.Fault(
          Rule::kOutOfBounds, Consequence::kIllegalAddress, turn_.pc,
          Cat(turn_.Who(OneLane(lane_)), " would copy ", issue.size_bytes, " bytes from ",
              DescribePlace(turn_.run, from_, 1), " to ", DescribePlace(turn_.run, to_, 1)));
    }
    if (issue.size_bytes == 0) turn_.run.findings.Assume("a bulk copy of no bytes does nothing");
    BulkIssue checked = issue;
    checked.size_bytes = issue.size_bytes == 0 ? kChunkBytes : issue.size_bytes;
    Part part;
    Meaning meaning = MeaningOf(checked, turn_.run.target, {}, part);
    turn_.Judge(part, OneLane(lane_));
    Move move = MoveWithinCta(checked);
    if (issue.size_bytes == 0) {
      meaning.accesses.clear();
      move.guard = false;
    }
    if (turn_.run.options.observer) turn_.run.options.observer->OnBulkCopy(Executed(), issue);
    return {std::move(move), std::move(meaning)};
  }

  atomcheck::Executed Executed() const {
    atomcheck::Executed executed = turn_.executed();
    executed.lanes = OneLane(lane_);
    return executed;
  }

  // A multicast signals at the same offset in each receiver, or in the CTA of its pair that has the
  // given one's parity.
  Pointer MbarrierFor(int64_t receiver) {
    Pointer mbarrier = Resolve(turn_, *copy_.mbarrier, lane_);
    const int64_t signalled = copy_.signals_pair ? receiver / 2 * 2 + mbarrier.cta % 2 : receiver;
    if (!copy_.multicast && mbarrier.cta != signalled)
      turn_.Misuse(OneLane(lane_), Cat("copies to CTA ", receiver,
                                       ", but gives an mbarrier of CTA ", mbarrier.cta));
    mbarrier.cta = signalled;
    return mbarrier;
  }

  void FindReceivers(const Meaning& meaning) {
    const auto in_stream = [&](ThreadStream stream) {
      return turn_.warp.order.NowIn(turn_.StreamOf(lane_, stream), OneLane(lane_), turn_.pc);
    };
    for (const Access& access : meaning.accesses) {
      if (!access.writes()) continue;
      if (is_store_) {
        receivers_.push_back(
            {0, in_stream(ThreadStream::kBulkReads), in_stream(ThreadStream::kBulkWrites)});
        continue;
      }
      const Pointer mbarrier = MbarrierFor(access.cta);
      const Instant done = MbarrierAt(turn_, mbarrier, lane_).Completion(turn_.Now(OneLane(lane_)));
      receivers_.push_back({access.cta, done, done, mbarrier});
    }
  }

  AccessManner MannerOf(Effect effect) const {
    return {effect, Channel::kAsync, effect == Effect::kReduce ? SyncScope::kGpu : SyncScope::kWeak,
            is_store_ ? Completion::kBulkGroup : Completion::kMbarrier};
  }

  void RoundElements(const Data& data, uint64_t count_bytes) {
    constexpr int kBytes = sizeof(uint32_t);
    turn_.run.findings.Assume(
        "a tensor map of type tf32 rounds what it loads, which still stands for its element");
    for (uint64_t at = 0; at < count_bytes; at += kBytes) {
      const uint32_t rounded = RoundToTf32(static_cast<uint32_t>((data + at).Value(kBytes)));
      std::memcpy(data.bytes + at, &rounded, kBytes);
    }
  }

  // Puts a run `staged_bits` into `staged`.
  void Fetch(const Move& move, const JoinedRun& run, const Data& staged, int64_t staged_bits) {
    const uint64_t count = CeilDiv(run.from_bit % kByteBits + run.bits, kByteBits);
    const bool is_whole = (run.from_bit | run.bits | staged_bits) % kByteBits == 0;
    const Data into = is_whole ? staged + staged_bits / kByteBits
                               : turn_.run.tables.from_image.Reserve(count + 1);
    if (run.reads) {
      const Pointer pointer{move.from == Space::kGlobal ? Window::kGlobal : Window::kShared,
                            static_cast<uint64_t>(run.from_bit / kByteBits), turn_.cta.rank};
      for (const Receiver& receiver : receivers_)
        ReadMemory(turn_, {view_, receiver.read, MannerOf(Effect::kRead)}, pointer, count,
                   &receiver == receivers_.data() ? &into : nullptr);
      if (move.rounds_to_tf32) RoundElements(into, count);
    } else {
      for (uint64_t i = 0; i < count; ++i)
        (into + i).Set(move.fill >> (run.to_bit / kByteBits + i) % 2 * kByteBits, {}, 1);
    }
    if (!is_whole)
      CopyDataBits(staged, staged_bits, into, run.reads ? run.from_bit % kByteBits : 0, run.bits);
  }

  void Deliver(const Move& move, uint64_t address, uint64_t count, const Data& staged) {
    for (const Receiver& receiver : receivers_) {
      const Pointer pointer{is_store_ ? Window::kGlobal : Window::kShared, address, receiver.cta};
      const Accessor accessor{view_, receiver.written,
                              MannerOf(move.reduction ? Effect::kReduce : Effect::kWrite)};
      if (!move.reduction) WriteMemory(turn_, accessor, pointer, count, staged);
      for (uint64_t at = 0; move.reduction && at < count; at += kChunkBytes)
        ReduceMemory(turn_, accessor, pointer + at, std::min<uint64_t>(kChunkBytes, count - at),
                     staged + at, *move.reduction, move.format, move.run_bits / kByteBits);
    }
  }

  void Transfer(const Move& move) {
    const std::vector<JoinedRun> runs = JoinedRuns(move);
    view_ = turn_.warp.order.ViewOf(lane_);
    int64_t staged_bits = 0;
    for (size_t i = 0; i < runs.size(); ++i) {
      const JoinedRun& run = runs[i];
      const Data staged =
          turn_.run.tables.to_image.Reserve(CeilDiv(staged_bits + run.bits, kByteBits));
      Fetch(move, run, staged, staged_bits);
      staged_bits += run.bits;
      // What adjoins at the destination is written together, so that narrow elements fill their
      // bytes.
      const int64_t end_bit = run.to_bit + run.bits;
      if (i + 1 < runs.size() && runs[i + 1].to_bit == end_bit) continue;
      Deliver(move, (end_bit - staged_bits) / kByteBits, CeilDiv(staged_bits, kByteBits), staged);
      staged_bits = 0;
    }
  }

  static constexpr uint64_t kFirstUnusedAddress = uint64_t{1} << 57;

  const action::EngineCopy& copy_;
  Turn& turn_;
  const int lane_;
  const bool is_store_;
  Pointer from_, to_;
  std::vector<Receiver> receivers_;
  Viewpoint view_;
};

}  // namespace

LaneMask Execute(const action::EngineCopy& copy, Turn& turn) {
  for (const int lane : LanesOf(turn.lanes)) EngineCopier(copy, turn, lane).Go();
  return turn.lanes;
}

}  // namespace atomcheck
