// The catalogue's copies: the source is gathered into an image, routed, and scattered.
#include <algorithm>

#include "src/ir/tensor_memory.h"
#include "src/kernel/actions.h"
#include "src/kernel/tables.h"
#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

using Stretch = RouteTable::Stretch;

Channel ChannelOf(Proxy proxy) {
  return proxy == Proxy::kAsync         ? Channel::kAsync
         : proxy == Proxy::kNonCoherent ? Channel::kNonCoherent
                                        : Channel::kGeneric;
}

bool IsInCatalogue(Window window) {
  return window == Window::kGlobal || window == Window::kShared || window == Window::kTensor;
}

void FillPiece(Turn& turn, const RouteTable::Piece& piece, const Data& to) {
  const bool is_undefined = piece.source == RouteTable::Piece::Source::kUndefined;
  if ((piece.to_bit | piece.bits) % kByteBits == 0) {
    const Data first = to + piece.to_bit / kByteBits;
    std::fill_n(first.bytes, piece.bits / kByteBits, 0);
    std::fill_n(first.tags, piece.bits / kByteBits,
                is_undefined ? Birthplace{Birthplace::Kind::kOperation, turn.pc}.tag() : Tag{});
    return;
  }
  if (is_undefined)
    turn.run.findings.Assume("nothing uses the bits that pad an unpacked element to a byte");
  Scratch<1> zero{};
  for (uint32_t bit = 0; bit < piece.bits; ++bit)
    CopyDataBits(to, piece.to_bit + bit, zero.data(), 0, 1);
}

// One warp's run of a copy. A team is the lanes that the entry speaks of: one, or the whole warp.
class LaneCopier {
 public:
  LaneCopier(const action::LaneCopy& copy, Turn& turn)
      : copy_(copy),
        turn_(turn),
        registers_(turn.warp.registers),
        tables_(turn.run.tables),
        is_by_warp_(copy.entries[0]->lanes > 1) {}

  LaneMask Go() {
    // A destination may be an address's register too, so every lane's operands are read first.
    for (const int lane : LanesOf(turn_.lanes)) ReadOperands(lane);
    for (const Reg reg : copy_.from.registers) registers_.TagsOf(reg);
    LaneMask done = 0;
    for (const int lane : LanesOf(is_by_warp_ ? OneLane(FirstLane(turn_.lanes)) : turn_.lanes)) {
      if (RunTeam(lane)) done |= is_by_warp_ ? turn_.lanes : OneLane(lane);
    }
    for (const Reg reg : copy_.to.registers) registers_.NoteTags(reg, done);
    if (turn_.run.options.observer) TellObserver(done);
    if (turn_.run.tells_landings)
      TellRegisterLandings(turn_, copy_.to.registers, done, copy_.register_bits / kByteBits);
    return done;
  }

 private:
  Pointer& PointerOf(Side side, int lane) { return OnSide(side, from_, to_)[lane]; }
  Side memory_side() const { return copy_.to.address ? Side::kDst : Side::kSrc; }

  // A generic address chooses among the entries.
  const InstructionPtr& EntryOf(int lane) {
    if (!copy_.from.address && !copy_.to.address) return copy_.entries[0];
    const Window window = PointerOf(memory_side(), lane).window;
    const Space space = window == Window::kShared   ? Space::kShared
                        : window == Window::kTensor ? Space::kTensorMemory
                                                    : Space::kGlobal;
    for (const InstructionPtr& entry : copy_.entries) {
      if (entry->operand(memory_side()).space == space) return entry;
    }
    turn_.Misuse(OneLane(lane), Cat("gives an address that is not in ",
                                    copy_.entries[0]->operand(memory_side()).space, " memory"));
  }

  void ReadParameters(const Instruction& entry, int lane) {
    parameters_[lane] = {};
    for (size_t i = 0; i < copy_.parameters.size(); ++i) {
      if (!copy_.parameters[i]) continue;
      const VariableInfo& info = entry.parameters[i].variable.variable();
      const uint64_t value = parameters_[lane][i] =
          turn_.Steering(*copy_.parameters[i], lane, "an operand of a copy");
      if (value < info.bounds.low || value > info.bounds.high || value % info.step != 0) {
        turn_.Misuse(
            OneLane(lane),
            Cat("gives ", value, " as ", info.name, ", which is between ", info.bounds.low, " and ",
                info.bounds.high, info.step == 1 ? "" : Cat(" and a multiple of ", info.step)));
      }
    }
  }

  void ReadDescriptor(const Instruction& entry, int lane) {
    const MatrixDescriptor descriptor =
        DescriptorGiven(turn_, turn_.Steering(copy_.from.address->base, lane, "a descriptor"),
                        MatrixFamily::kTcgen05);
    if (descriptor.mode->swizzle->has_wide_atoms())
      turn_.run.findings.GiveUp(turn_.pc, Cat("no source says how this copy reads the swizzle ",
                                              descriptor.mode->swizzle->name));
    const Scope fields = {{"swizzle_bytes", descriptor.mode->swizzle->span_bytes},
                          {"leading_bytes", descriptor.leading_bytes},
                          {"stride_bytes", descriptor.stride_bytes},
                          {"base_offset", descriptor.base_offset}};
    std::ranges::copy(ConcreteValues(entry.ParameterValues(fields), "a descriptor"),
                      parameters_[lane].begin());
    from_[lane] = {Window::kShared,
                   static_cast<uint64_t>(ConcreteValue(descriptor.start_bytes, "a descriptor")),
                   turn_.cta.rank};
  }

  void ReadOperands(int lane) {
    const Instruction& entry = *copy_.entries[0];
    ReadParameters(entry, lane);
    for (const Side side : kSides) {
      const std::optional<Address>& address = OnSide(side, copy_.from, copy_.to).address;
      const Operand& operand = entry.operand(side);
      Pointer& pointer = PointerOf(side, lane);
      pointer = {operand.space == Space::kShared ? Window::kShared : Window::kGlobal};
      if (!address) continue;
      if (operand.form == AddressForm::kDescriptor) {
        ReadDescriptor(entry, lane);
      } else if (operand.is_uniform) {
        if (lane == FirstLane(turn_.lanes)) turn_.Uniform(address->base, "the address");
        pointer = Resolve(turn_, *address, lane);
      } else if (IsAddressUsed(entry, side, lane)) {
        pointer = Resolve(turn_, *address, lane);
        RequireAligned(turn_, pointer, CeilDiv(operand.align_bits, kByteBits), lane);
      }
    }
  }

  // Any other may be anything at all.
  bool IsAddressUsed(const Instruction& entry, Side side, int lane) {
    const Operand& operand = entry.operand(side);
    if (is_by_warp_)
      return lane < operand.lanes ||
             std::ranges::contains(operand.checks_idle_lanes, turn_.run.target.architecture);
    const bool may_be_masked = side == Side::kSrc && !copy_.parameters.empty();
    return !may_be_masked || !tables_.routes.Of(entry, parameters_[lane]).reads.empty();
  }

  Accessor AccessorFor(const Instruction& entry, Effect effect, const Pointer& pointer,
                       LaneMask lanes) {
    WarpOrder& order = turn_.warp.order;
    AccessManner manner{
        effect, pointer.window == Window::kTensor ? Channel::kGeneric : ChannelOf(entry.proxy),
        copy_.order.scope, entry.completion};
    const int lane = FirstLane(lanes);
    switch (entry.completion) {
      case Completion::kCopyGroup:
        return {order.ViewOf(lane), turn_.Now(lanes, Track::kCopies), manner};
      case Completion::kMbarrier:
        if (entry.reduction) manner.scope = SyncScope::kCluster;
        return {order.ViewOf(lane),
                MbarrierAt(turn_, Resolve(turn_, *copy_.mbarrier, lane), lane)
                    .Completion(turn_.Now(lanes)),
                manner};
      case Completion::kTensorCommit:
        return {order.ViewOf(lane),
                order.NowIn(turn_.StreamOf(lane, ThreadStream::kTensorPipe), lanes, turn_.pc),
                manner};
      case Completion::kTensorLoads:
      case Completion::kTensorStores: {
        const WarpStream stream =
            effect == Effect::kRead ? WarpStream::kTensorLoads : WarpStream::kTensorStores;
        return {order.ViewOfAll(kAllLanes),
                order.NowIn(SlotOf(turn_.warp.number, stream), kAllLanes, turn_.pc), manner};
      }
      default:
        manner.is_dealt = is_by_warp_;
        return {is_by_warp_ ? order.ViewOfAll(lanes) : order.ViewOf(lane), turn_.Now(lanes),
                manner};
    }
  }

  void RequireReachable(const Operand& operand, const Pointer& given, const Stretch& stretch) {
    constexpr int64_t kLaneBytes = kTmemLaneBits / kByteBits;
    const auto first_lane =
        static_cast<int64_t>((given.address + stretch.offset_bytes) / kLaneBytes);
    const auto last_lane = static_cast<int64_t>(
        (given.address + stretch.offset_bytes + stretch.size_bytes - 1) / kLaneBytes);
    if (first_lane != last_lane || first_lane != static_cast<int64_t>(given.address / kLaneBytes) +
                                                     stretch.offset_bytes / kLaneBytes) {
      turn_.run.findings.Fault(
          Rule::kOutOfBounds, Consequence::kIllegalAddress, turn_.pc,
          Cat(turn_.Who(turn_.lanes), " would go on from ", DescribePlace(turn_.run, given, 1),
              " beyond its ", kTmemColumns, " columns"));
    }
    const int64_t owned = operand.tmem_lanes_per_warp,
                  first_owned = turn_.executed().warp * owned % kTmemLanes;
    if (owned == 0 || (first_lane >= first_owned && first_lane < first_owned + owned)) return;
    turn_.run.findings.Fault(
        Rule::kOutOfBounds, Consequence::kWrongResult, turn_.pc,
        Cat(turn_.Who(turn_.lanes), " would touch ",
            DescribePlace(turn_.run, given + stretch.offset_bytes, 1),
            ", but that warp can reach only lanes ", first_owned, " to ", first_owned + owned - 1));
  }

  // Where a stretch lies, and who touches it.
  std::pair<Pointer, Accessor> Reach(const Instruction& entry, Side side, const Stretch& stretch,
                                     int lane, std::optional<int64_t> cta) {
    Pointer given =
        PointerOf(side, is_by_warp_ && !entry.operand(side).is_uniform ? stretch.giver : lane);
    given.cta = cta.value_or(given.cta);
    if (given.window == Window::kTensor) RequireReachable(entry.operand(side), given, stretch);
    const Effect effect = side == Side::kSrc ? Effect::kRead
                          : entry.reduction  ? Effect::kReduce
                                             : Effect::kWrite;
    return {given + stretch.offset_bytes,
            AccessorFor(entry, effect, given,
                        is_by_warp_ ? stretch.holders & turn_.lanes : OneLane(lane))};
  }

  void GatherRegisters(const Data& image, int lane) const {
    const Data file{registers_.bytes(), registers_.tags()};
    const size_t count = copy_.register_bits / kByteBits;
    for (size_t i = 0; i < copy_.from.registers.size(); ++i)
      (image + i * count).CopyFrom(file + registers_.ByteOf(copy_.from.registers[i], lane), count);
  }

  void ScatterRegisters(const Data& image, int lane) const {
    const Data file{registers_.bytes(), registers_.tags()};
    const int count = static_cast<int>(copy_.register_bits / kByteBits);
    for (size_t i = 0; i < copy_.to.registers.size(); ++i) {
      const Reg reg = copy_.to.registers[i];
      const Data to = file + registers_.ByteOf(reg, lane);
      to.CopyFrom(image + i * count, count);
      const RegisterInfo& info = registers_.info(reg);
      for (int byte = count; byte < info.pitch_bytes; ++byte) {
        const bool extends = copy_.extends_sign && byte * kByteBits < info.bits;
        to.bytes[byte] = extends && to.bytes[count - 1] > INT8_MAX ? UINT8_MAX : 0;
        to.tags[byte] = extends ? SignFill(to.tags[count - 1]) : Tag{};
      }
    }
  }

  Data Routed(const RouteTable& table, const Data& from) {
    if (table.is_identity) return from;
    const Data to = tables_.to_image.Reserve(table.to_bytes);
    for (const RouteTable::Piece& piece : table.pieces) {
      if (piece.source == RouteTable::Piece::Source::kOperand) {
        CopyDataBits(to, piece.to_bit, from, piece.from_bit, piece.bits);
      } else {
        FillPiece(turn_, piece, to);
      }
    }
    return to;
  }

  void Store(const Instruction& entry, const Accessor& accessor, const Pointer& pointer,
             uint64_t count, const Data& data, int lane) {
    if (entry.reduction) {
      ReduceMemory(turn_, accessor, pointer, count, data, *entry.reduction, entry.format,
                   static_cast<int64_t>(count));
    } else if (copy_.order.scope != SyncScope::kWeak) {
      StoreFlag(turn_, accessor, pointer, count, copy_.order, data);
    } else {
      WriteMemory(turn_, accessor, pointer, count, data);
    }
    if (const int spoiled_bytes = static_cast<int>(entry.to.spoiled_bits / kByteBits);
        spoiled_bytes != 0) {
      Scratch<sizeof(uint64_t)> spoiled;
      spoiled.data().Set(0, Birthplace{Birthplace::Kind::kOperation, turn_.pc}.tag(),
                         spoiled_bytes);
      WriteMemory(turn_, accessor, pointer + count, spoiled_bytes, spoiled.data());
    }
    if (!copy_.mbarrier) return;
    const Pointer counter = Resolve(turn_, *copy_.mbarrier, lane);
    if (counter.cta != pointer.cta)
      turn_.Misuse(OneLane(lane), Cat("writes to CTA ", pointer.cta,
                                      ", but gives an mbarrier of CTA ", counter.cta));
    LandBytes(turn_, counter, lane, accessor.instant, static_cast<int64_t>(count));
  }

  // False if the lane polls, and must wait. `cta` is for a copy that each CTA of a pair makes.
  bool Move(const Instruction& entry, int lane, std::optional<int64_t> cta) {
    const RouteTable& table =
        tables_.routes.Of(entry, parameters_[lane],
                          entry.reads_descriptor() ? from_[lane].address % kSwizzlePeriodBytes : 0);
    const LaneMask team = is_by_warp_ ? turn_.lanes : OneLane(lane);
    const auto place_in = [&](const Operand& operand, int member) {
      return is_by_warp_ ? member * operand.bits / kByteBits : 0;
    };
    const Data from = tables_.from_image.Reserve(table.from_bytes);
    for (const int member : LanesOf(copy_.from.registers.empty() ? 0 : team))
      GatherRegisters(from + place_in(entry.from, member), member);
    for (const Stretch& stretch : table.reads) {
      const auto [pointer, accessor] = Reach(entry, Side::kSrc, stretch, lane, cta);
      const Data into = from + stretch.image_byte;
      ReadMemory(turn_, accessor, pointer, stretch.size_bytes, &into);
      if (copy_.order.scope != SyncScope::kWeak &&
          !ObserveFlag(turn_, lane, pointer, stretch.size_bytes, copy_.order, into))
        return false;
    }
    const Data to = Routed(table, from);
    for (const int member : LanesOf(copy_.to.registers.empty() ? 0 : team))
      ScatterRegisters(to + place_in(entry.to, member), member);
    for (const Stretch& stretch : table.writes) {
      const auto [pointer, accessor] = Reach(entry, Side::kDst, stretch, lane, cta);
      Store(entry, accessor, pointer, stretch.size_bytes, to + stretch.image_byte, lane);
    }
    return true;
  }

  bool RunTeam(int lane) {
    const Instruction& entry = *EntryOf(lane);
    if (entry.ctas == 1) return Move(entry, lane, std::nullopt);
    for (int64_t cta = 0; cta < entry.ctas; ++cta)
      Move(entry, lane, turn_.cta.rank / entry.ctas * entry.ctas + cta);
    return true;
  }

  void TellObserver(LaneMask lanes) {
    std::array<uint64_t, kLanes> from_addresses{}, to_addresses{};
    std::array<std::array<uint64_t, kLanes>, kMostRouteParameters> values{};
    const std::optional<size_t> rank_parameter = copy_.entries[0]->cta_parameter();
    for (const int lane : LanesOf(lanes)) {
      if (!IsInCatalogue(PointerOf(memory_side(), lane).window)) lanes &= ~OneLane(lane);
      from_addresses[lane] = AddressAsGiven(from_[lane]);
      to_addresses[lane] = AddressAsGiven(to_[lane]);
      for (size_t i = 0; i < copy_.parameters.size(); ++i)
        values[i][lane] =
            i == rank_parameter ? PointerOf(memory_side(), lane).cta : parameters_[lane][i];
    }
    while (lanes != 0) {
      const InstructionPtr& entry = EntryOf(FirstLane(lanes));
      Executed executed = turn_.executed();
      executed.lanes = 0;
      for (const int lane : LanesOf(lanes))
        executed.lanes |= is_by_warp_ || EntryOf(lane) == entry ? OneLane(lane) : 0;
      turn_.run.options.observer->OnLaneCopy(
          executed,
          {entry, from_addresses, to_addresses, std::span(values).first(copy_.parameters.size())});
      lanes &= ~executed.lanes;
    }
  }

  const action::LaneCopy& copy_;
  Turn& turn_;
  RegisterFile& registers_;
  Tables& tables_;
  const bool is_by_warp_;
  std::array<Pointer, kLanes> from_, to_;
  std::array<RouteParameters, kLanes> parameters_;
};

}  // namespace

void CheckEntry(Turn& turn, const Instruction& entry) {
  if (!turn.IsFirstRun()) return;
  Part part;
  RequireAvailable(entry, {}, turn.run.target, part);
  part.Require(Rule::kClusterRank, {}, turn.run.target.cluster_ctas % entry.ctas == 0,
               Cat(entry.name, " needs a cluster with an even number of CTAs"),
               Consequence::kLaunchFailure);
  turn.Judge(part, turn.lanes);
  if (!entry.doubt.empty()) turn.run.findings.GiveUp(turn.pc, entry.doubt);
  turn.run.findings.RestOn(entry.evidence);
}

void TellRegisterLandings(Turn& turn, std::span<const Reg> registers, LaneMask lanes,
                          size_t count_bytes) {
  const Executed executed = turn.executed();
  for (const Reg reg : registers) {
    for (const int lane : LanesOf(lanes)) {
      turn.run.options.observer->OnLanding(
          executed, {.space = Space::kRegisters,
                     .block = executed.block,
                     .name = turn.warp.registers.info(reg).declared,
                     .thread = executed.warp * kLanes + lane,
                     .tags = {turn.warp.registers.TagsOf(reg, lane), count_bytes}});
    }
  }
}

LaneMask Execute(const action::LaneCopy& copy, Turn& turn) {
  const Instruction& entry = *copy.entries[0];
  CheckEntry(turn, entry);
  if (entry.from.space == Space::kTensorMemory || entry.to.space == Space::kTensorMemory)
    NoteTensorOperation(turn);
  return LaneCopier(copy, turn).Go();
}

}  // namespace atomcheck
