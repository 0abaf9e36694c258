// tcgen05.mma, and the columns of tensor memory.
#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/tables.h"
#include "src/ir/tensor_memory.h"
#include "src/kernel/actions.h"
#include "src/kernel/products.h"
#include "src/semantics/instructions.h"
#include "src/semantics/meaning.h"

namespace atomcheck {
namespace {

constexpr int64_t kFewestColumns = 32;
constexpr int64_t kColumnBytes = kTmemCellBits / kByteBits;
constexpr int64_t kBytesOfLane = kTmemLaneBits / kByteBits;
// Of the instruction descriptor.
constexpr uint32_t kSaturatesBit = 1 << 3, kNegatesABit = 1 << 13, kNegatesBBit = 1 << 14,
                   kPowerScalesBit = 1 << 23, kLongRowsBit = 1U << 31;
// CUTLASS leaves which byte the scales start at in the top bits of their address too.
constexpr uint32_t kScaleAddressMask = (1U << 30) - 1;

// One thread's tcgen05.mma, for its own CTA or its pair.
class TensorMultiplier {
 public:
  TensorMultiplier(const action::TensorMma& mma, Turn& turn, int lane)
      : mma_(mma),
        turn_(turn),
        lane_(lane),
        instruction_(mma.instruction),
        first_cta_(turn.cta.rank / instruction_.ctas * instruction_.ctas),
        bits_(static_cast<uint32_t>(
            turn.Steering(mma.instruction_descriptor, lane, "an instruction descriptor"))) {}

  void Go() {
    ReadShape();
    const PlacedOperand a = mma_.a ? InTensorMemory(MatrixOperand::kA, *mma_.a)
                                   : InShared(MatrixOperand::kA, mma_.a_descriptor);
    const PlacedOperand b = InShared(MatrixOperand::kB, mma_.b_descriptor),
                        d = InTensorMemory(MatrixOperand::kD, mma_.d);
    const bool keeps_d = turn_.Steering(mma_.keeps_d, lane_, "enable-input-d") != 0;
    for (int64_t cta = first_cta_; cta < first_cta_ + instruction_.ctas; ++cta)
      Touch(b, Effect::kRead, cta);
    for (int64_t cta = first_cta_; cta < first_cta_ + instruction_.ctas; ++cta) {
      Touch(d, Effect::kReduce, cta);
      ProductFactors factors{Read(MatrixOperand::kA, a, *instruction_.a, cta),
                             FactorIn(turn_, b, *instruction_.b, first_cta_),
                             FactorIn(turn_, d, *instruction_.d, cta)};
      if (keeps_d) factors.c = factors.d;
      if (mma_.a_scales) factors.a_scales = ReadScales(MatrixOperand::kScaleA, *mma_.a_scales, cta);
      if (mma_.b_scales) factors.b_scales = ReadScales(MatrixOperand::kScaleB, *mma_.b_scales, cta);
      RunProduct(turn_,
                 {.unit = MatrixUnit::kTcgen05,
                  .negates_a = (bits_ & kNegatesABit) != 0,
                  .negates_b = (bits_ & kNegatesBBit) != 0,
                  .saturates = instruction_.scales == 0 && (bits_ & kSaturatesBit) != 0,
                  .c_halvings = mma_.halvings},
                 factors, (cta - first_cta_) * factors.d.view.rows);
    }
  }

 private:
  void ReadShape() {
    try {
      ApplyInstructionDescriptor(bits_, instruction_);
    } catch (const InputError& error) {
      if (instruction_.scales != 0 && (bits_ & kLongRowsBit) != 0)
        turn_.run.findings.GiveUp(turn_.pc, error.what());
      turn_.Misuse(OneLane(lane_), Cat("gives 0x", Hex(bits_, 8), ", but ", error.what()));
    }
    if (turn_.IsFirstRun() || !instruction_.HasShape()) {
      Part part;
      RequireExists(instruction_, turn_.run.target, {}, part);
      turn_.Judge(part, OneLane(lane_));
    }
    const auto disables = [&](Reg reg) {
      return static_cast<uint32_t>(turn_.Steering(reg, lane_, "disable-output-lane")) != 0;
    };
    if (std::ranges::any_of(mma_.disabled_lanes, disables))
      turn_.run.findings.GiveUp(turn_.pc, "disabled output lanes are not modelled");
  }

  PlacedOperand InShared(MatrixOperand operand, Reg descriptor) {
    const Major major = (bits_ & TransposeBit(operand)) != 0 ? Major::kMn : Major::kK;
    return turn_.run.tables.operands.InShared(turn_, instruction_, operand, major,
                                              turn_.Steering(descriptor, lane_, "a descriptor"));
  }

  PlacedOperand InTensorMemory(MatrixOperand operand, const Address& address) {
    const bool is_scale = operand >= MatrixOperand::kScaleA;
    const int64_t cell = static_cast<uint32_t>(ValueOf(turn_, address, lane_)) &
                         (is_scale ? kScaleAddressMask : UINT32_MAX);
    return turn_.run.tables.operands.InTensorMemory(
        turn_, instruction_, operand,
        cell * kTmemCellBits + (is_scale ? FirstScaleByte(bits_, operand) * kByteBits : 0));
  }

  void Touch(const PlacedOperand& operand, Effect effect, int64_t cta) {
    WarpOrder& order = turn_.warp.order;
    const AccessManner manner{
        effect, operand.window == Window::kShared ? Channel::kAsync : Channel::kGeneric,
        SyncScope::kWeak, Completion::kTensorMma};
    const Instant instant =
        order.NowIn(turn_.StreamOf(lane_, ThreadStream::kTensorPipe), OneLane(lane_), turn_.pc);
    TouchOperand(turn_, {order.ViewOf(lane_), instant, manner}, operand, operand.table->whole, cta);
  }

  // Tensor memory repeats an operand for each part that computes, and the first copy stands for
  // all.
  Factor Read(MatrixOperand which, const PlacedOperand& operand, const ElementType& type,
              int64_t cta) {
    Touch(operand, Effect::kRead, cta);
    Factor factor = FactorIn(turn_, operand, type, cta);
    MatrixView& view = factor.view;
    const int64_t all = view.rows * view.columns;
    view.rows /= instruction_.CopiesOf(
        which, operand.window == Window::kShared ? Space::kShared : Space::kTensorMemory);
    const auto hash_of = [&](int64_t element) {
      const size_t byte = view.first_bits[element] / kByteBits,
                   count = view.slot_bits < kByteBits ? 1 : view.slot_bits / kByteBits;
      const Lineage lineage = Lineage::Of(factor.tags + byte, static_cast<int>(count),
                                          Data{view.bytes + byte}.Value(count));
      return lineage.greatest.kind() == Tag::Kind::kUnwritten ? 0 : lineage.hash;
    };
    for (int64_t one = view.rows * view.columns, i = one; i < all; ++i) {
      if (hash_of(i) != hash_of(i % one))
        turn_.run.findings.GiveUp(turn_.pc,
                                  Cat("the copies of ", which, " in tensor memory differ, in row ",
                                      i % one / view.columns));
    }
    return factor;
  }

  Factor ReadScales(MatrixOperand which, const Address& address, int64_t cta) {
    return Read(which, InTensorMemory(which, address),
                FindType((bits_ & kPowerScalesBit) != 0 ? "ue8m0" : "ue4m3"), cta);
  }

  const action::TensorMma& mma_;
  Turn& turn_;
  const int lane_;
  MatrixInstruction instruction_;
  const int64_t first_cta_;
  const uint32_t bits_;
};

// The calls of a pair may wait for each other, and must be right whether or not they do.
bool HasPeerCome(Turn& turn) {
  Cta& cta = turn.cta;
  if (!std::exchange(cta.awaits_peer, true)) {
    ++cta.pair_calls;
    ++turn.cluster.steps;
  }
  cta.awaits_peer = turn.cluster.ctas[cta.rank ^ 1].pair_calls < cta.pair_calls;
  return !cta.awaits_peer;
}

std::optional<int64_t> FirstFreeColumn(const Cta& cta, int64_t count) {
  for (int64_t first = 0; first < kTmemColumns; first += count) {
    const auto overlaps = [&](const TensorColumnsHeld& held) {
      return held.first < first + count && first < held.first + held.count;
    };
    if (std::ranges::none_of(cta.columns, overlaps)) return first;
  }
  return std::nullopt;
}

// No larger request may follow this one, so all that are must come before it under every schedule.
void LowerMostColumns(Turn& turn, int64_t count) {
  turn.cta.most_columns = count;
  const Viewpoint view = turn.warp.order.ViewOfAll(turn.lanes);
  for (const auto& [first, asked, allocation] : turn.cta.requests) {
    if (asked <= count || allocation.warp == turn.warp.number || view.Knows(allocation)) continue;
    turn.run.findings.Error(Rule::kInvalidUse, turn.pc, allocation.place,
                            Cat(turn.Who(turn.lanes), " may come here before line ",
                                turn.run.findings.LineOf(allocation.place), " asks for ", asked,
                                " columns, which it then may not: no barrier lies between them"));
  }
}

bool Allocate(Turn& turn, const action::TensorColumns& action, int64_t count) {
  Cta& cta = turn.cta;
  if (count > cta.most_columns) {
    turn.Misuse(turn.lanes, cta.most_columns == 0
                                ? "cannot allocate after tcgen05.relinquish_alloc_permit"
                                : Cat("ask for ", count, " columns, which is more than the ",
                                      cta.most_columns, " of the allocation before"));
  }
  const std::optional<int64_t> first = FirstFreeColumn(cta, count);
  if (!first || (action.ctas > 1 && !HasPeerCome(turn))) return false;
  turn.run.findings.Assume(
      "tcgen05.alloc gives the lowest free columns, as it does when no other block holds any");
  LowerMostColumns(turn, count);
  cta.columns.push_back({*first, count, turn.Now(OneLane(0), Track::kExecuted)});
  std::erase_if(cta.requests, [&](const TensorColumnsHeld& earlier) {
    return earlier.allocation.warp == turn.warp.number && earlier.count == count;
  });
  cta.requests.push_back(cta.columns.back());
  for (int64_t lane = 0; lane < kTmemLanes; ++lane)
    turn.cluster.tensor.Spoil(cta.rank, lane * kBytesOfLane + *first * kColumnBytes,
                              count * kColumnBytes, Birthplace::Kind::kTensorMemory);
  const Pointer pointer = Resolve(turn, action.address, 0);
  RequireAligned(turn, pointer, kColumnBytes, 0);
  Scratch<kColumnBytes> address;
  address.data().Set(*first, {}, kColumnBytes);
  WriteMemory(turn, AccessorOf(turn, 0, {Effect::kWrite}), pointer, kColumnBytes, address.data());
  return true;
}

template <typename Visit>
void ForEachChunk(const TensorColumnsHeld& held, int64_t cta, Visit visit) {
  for (int64_t lane = 0; lane < kTmemLanes; ++lane) {
    for (int64_t byte = held.first * kColumnBytes; byte < (held.first + held.count) * kColumnBytes;
         byte += kChunkBytes)
      visit(Pointer{Window::kTensor, static_cast<uint64_t>(lane * kBytesOfLane + byte), cta});
  }
}

// Freeing is a write to every column, in both CTAs of a pair. It is strong, so that the pair's two
// calls do not race.
void CheckColumnsAreIdle(Turn& turn, const TensorColumnsHeld& held, int64_t ctas) {
  const Accessor accessor{turn.warp.order.ViewOfAll(kAllLanes),
                          turn.Now(kAllLanes),
                          {Effect::kWrite, Channel::kGeneric, SyncScope::kCluster}};
  for (int64_t i = 0; i < ctas; ++i) {
    ForEachChunk(held, turn.cta.rank ^ i, [&](const Pointer& chunk) {
      turn.run.detector.Visit(turn.cluster.tensor.ChunkAt(chunk.cluster_byte()),
                              Space::kTensorMemory, accessor, UINT16_MAX, UINT16_MAX);
      ReportClashes(turn, chunk);
    });
  }
}

bool Free(Turn& turn, const action::TensorColumns& action, int64_t count) {
  std::vector<TensorColumnsHeld>& columns = turn.cta.columns;
  const auto first = static_cast<uint32_t>(turn.Uniform(action.address.base, "the address"));
  const auto held = std::ranges::find(columns, first, &TensorColumnsHeld::first);
  if (held == columns.end())
    turn.Misuse(turn.lanes, Cat("would free tensor memory at 0x", Hex(first, 8),
                                ", where no allocation starts"));
  if (held->count != count)
    turn.Misuse(turn.lanes, Cat("would free ", count, " columns of an allocation of ", held->count),
                held->allocation.place);
  if (!turn.cta.awaits_peer) CheckColumnsAreIdle(turn, *held, action.ctas);
  if (action.ctas > 1 && !HasPeerCome(turn)) return false;
  ForEachChunk(*held, turn.cta.rank, [&](const Pointer& chunk) {
    turn.cluster.tensor.ChunkAt(chunk.cluster_byte()).clear();
  });
  columns.erase(held);
  return true;
}

}  // namespace

void NoteTensorOperation(Turn& turn) {
  if (!turn.warp.lacks_tensor_fence) return;
  if (!turn.run.options.is_strict)
    return turn.run.findings.Assume(
        "tcgen05 operations need no tcgen05.fence around the synchronization of threads");
  turn.run.findings.Error(Rule::kDataRace, turn.pc, kNoPc,
                          Cat("for ", turn.Who(turn.lanes),
                              ", no tcgen05.fence::after_thread_sync lies between the last "
                              "synchronization and this operation"));
  turn.warp.lacks_tensor_fence = false;
}

LaneMask Execute(const action::TensorMma& mma, Turn& turn) {
  NoteTensorOperation(turn);
  for (const int lane : LanesOf(turn.lanes)) TensorMultiplier(mma, turn, lane).Go();
  return turn.lanes;
}

LaneMask Execute(const action::TensorColumns& columns, Turn& turn) {
  using enum action::TensorColumns::Kind;
  if (turn.IsFirstRun()) {
    Part part;
    RequireAvailable(Feature::kTensorMemory, {}, turn.run.target, part);
    part.Require(Rule::kClusterRank, {}, turn.run.target.cluster_ctas % columns.ctas == 0,
                 "cta_group::2 needs a cluster with an even number of CTAs",
                 Consequence::kLaunchFailure);
    turn.Judge(part, turn.lanes);
    turn.run.findings.RestOn(Evidence::kManual);
  }
  if (columns.kind == kRelinquish) {
    LowerMostColumns(turn, 0);
    return turn.lanes;
  }
  const int64_t count = static_cast<uint32_t>(turn.Uniform(columns.columns, "a number of columns"));
  if (count < kFewestColumns || count > kTmemColumns || !IsPowerOfTwo(count))
    turn.Misuse(turn.lanes, Cat("give ", count, " columns, which is no power of two from ",
                                kFewestColumns, " to ", kTmemColumns));
  return (columns.kind == kAllocate ? Allocate(turn, columns, count) : Free(turn, columns, count))
             ? turn.lanes
             : 0;
}

}  // namespace atomcheck
