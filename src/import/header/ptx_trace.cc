#include "src/import/header/ptx_trace.h"

#include <algorithm>
#include <unordered_map>

#include "src/import/header/ptx_values.h"

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;
using OperandKind = PtxOperand::Kind;
constexpr int kLaneBits = 5;
constexpr int64_t kMostStatements = 1 << 22;
constexpr const char* kTooWide = "it has registers of more than 64 bits";

// The trace cannot go on.
class Lost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// They order or await, and move nothing.
bool IsInert(const std::string& mnemonic) {
  static constexpr std::array kPrefixes = {"bar.warp",      "fence",         "membar",
                                           "tcgen05.wait",  "tcgen05.fence", "cp.async.commit",
                                           "cp.async.wait", "prefetch"};
  return std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return mnemonic.starts_with(prefix); });
}

bool IsLoadOrStore(const std::string& mnemonic) {
  return mnemonic.starts_with("ld.") || mnemonic.starts_with("st.");
}

bool HasWord(const PtxInstruction& statement, std::string_view word) {
  return std::ranges::contains(Split(statement.mnemonic, '.'), word);
}

bool AsksForLane(const PtxOperand& operand) {
  return operand.name == "%tid.x" || operand.name == "%laneid";
}

// {a,b} -> a and b; anything else -> itself.
std::span<const PtxOperand> ElementsOf(const PtxOperand& operand) {
  return operand.kind == OperandKind::kVector ? std::span(operand.parts) : std::span(&operand, 1);
}

class Tracer {
 public:
  Tracer(const PtxFunction& function, const TraceRequest& request)
      : function_(function),
        code_(function.instructions),
        request_(request),
        scalars_(code_.size()) {
    int64_t lanes = request.lanes;
    for (const PtxInstruction& statement : code_) {
      const auto meanings = IsLoadOrStore(statement.mnemonic)
                                ? std::vector<InstructionPtr>{}
                                : FindInstructions(statement.mnemonic);
      is_catalogued_.push_back(!meanings.empty());
      if (std::ranges::any_of(statement.operands, AsksForLane) ||
          (!meanings.empty() && meanings[0]->lanes > 1))
        lanes = kWarpLanes;
    }
    lanes_.resize(lanes);
    trace_.route = BitRoute::Idle(lanes, {.bits = request.source_bytes * kByteBits, .lanes = lanes},
                                  {.bits = request.destination_bytes * kByteBits, .lanes = lanes});
    for (int64_t i = 0; i < std::ssize(route().sources) && request.in_place; ++i)
      route().sources[i] = BitRoute::Source(i / route().to.bits, i % route().to.bits);
  }

  Trace Run() {
    try {
      for (const PtxInstruction& statement : code_) CheckQualifiers(statement.mnemonic);
      for (bool is_done = false; !is_done;) {
        for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) Advance(lane);
        if (std::ranges::any_of(lanes_,
                                [&](const Lane& lane) { return lane.next != lanes_[0].next; }))
          throw Lost("its lanes take different paths to an instruction");
        is_done = lanes_[0].next == code_.size();
        if (!is_done) RunCatalogued(code_[lanes_[0].next]);
      }
      if (std::ranges::contains(route().sources, Kind::kUnknown, &BitSource::kind))
        throw Lost("it computes its result in a way that cannot be followed");
      route().DropIgnoredLanes();
    } catch (const Lost& lost) {
      trace_.failure = lost.what();
    } catch (const InputError& error) {
      trace_.failure = error.what();
    }
    return std::move(trace_);
  }

 private:
  struct Lane {
    size_t next = 0;
    std::unordered_map<uint32_t, PtxValue> registers;
  };

  BitRoute& route() { return trace_.route; }
  Operand& OperandOf(Side side) { return side == Side::kSrc ? route().from : route().to; }

  PtxValue Read(int64_t lane, const PtxOperand& operand, PtxType type = PtxType::kB32) const {
    switch (operand.kind) {
      case OperandKind::kRegister: {
        const auto found = lanes_[lane].registers.find(operand.index);
        return found == lanes_[lane].registers.end() ? PtxValue{} : found->second;
      }
      case OperandKind::kInteger:
      case OperandKind::kFloat32:
      case OperandKind::kFloat64:
        return PtxValue::Number(ImmediateBits(operand, type));
      default:
        if (!AsksForLane(operand)) return {};
        PtxValue value = PtxValue::Number(lane);
        // Which warp it is must make no difference.
        if (operand.name == "%tid.x")
          std::fill(value.bits.begin() + kLaneBits, value.bits.end(), BitSource{});
        return value;
    }
  }

  void Write(int64_t lane, const PtxOperand& operand, const PtxValue& value) {
    if (operand.kind == OperandKind::kRegister) lanes_[lane].registers[operand.index] = value;
  }

  // {a,b} is the low bits of a and then of b.
  std::vector<BitSource> ReadBits(int64_t lane, const PtxOperand& operand, PtxType type) const {
    std::vector<BitSource> bits;
    for (const PtxOperand& element : ElementsOf(operand)) {
      const PtxValue part = Read(lane, element, type);
      bits.insert(bits.end(), part.bits.begin(), part.bits.begin() + BitsOf(type));
    }
    return bits;
  }

  void WriteBits(int64_t lane, const PtxOperand& operand, std::span<const BitSource> bits,
                 bool is_signed = false) {
    // shfl's second result says whether its partner was in range.
    const bool is_pair = operand.kind == OperandKind::kPair;
    if (is_pair) Write(lane, operand.parts[1], {});
    const std::span<const PtxOperand> elements = ElementsOf(is_pair ? operand.parts[0] : operand);
    const size_t part_bits = bits.size() / elements.size();
    if (part_bits == 0 || part_bits > kWidestValueBits) throw Lost(kTooWide);
    for (size_t i = 0; i < elements.size(); ++i) {
      PtxValue part;
      std::ranges::copy(bits.subspan(i * part_bits, part_bits), part.bits.begin());
      Write(lane, elements[i], Extended(part, static_cast<int>(part_bits), is_signed));
    }
  }

  TracedPointer Dereference(int64_t lane, const PtxOperand& address) const {
    const std::optional<TracedPointer> pointer =
        address.kind == OperandKind::kAddress
            ? Advanced(Read(lane, address.parts[0]).pointer, address.bits)
            : std::nullopt;
    if (!pointer) throw Lost("it uses an address other than its arguments'");
    return *pointer;
  }

  void Touch(const TracedPointer& pointer, int64_t bits, std::optional<Space> space,
             int64_t align_bits) {
    Operand& operand = OperandOf(pointer.side);
    if (pointer.offset_bytes * kByteBits + bits > operand.bits)
      throw Lost(
          Cat("it reaches beyond its ", pointer.side == Side::kSrc ? "SRegisters" : "DRegisters"));
    if (pointer.space == Space::kShared && space != Space::kShared)
      throw Lost("it uses a shared address in another space");
    if (!space) return;
    if (pointer.offset_bytes * kByteBits % align_bits != 0)
      throw Lost("it gives an instruction a misaligned address");
    if (*space == Space::kShared && pointer.space != space)
      throw Lost("it gives an instruction a generic address where a shared one is needed");
    operand.space = *space;
    operand.align_bits = std::max(operand.align_bits, align_bits);
  }

  BitSource Load(const TracedPointer& pointer, int64_t lane, int64_t bit) {
    bit += pointer.offset_bytes * kByteBits;
    return pointer.side == Side::kSrc && !request_.in_place ? BitRoute::Source(lane, bit)
                                                            : route().At(lane, bit);
  }

  void Store(const TracedPointer& pointer, int64_t lane, int64_t bit, BitSource value) {
    if (pointer.side == Side::kSrc) throw Lost("it writes to its source");
    route().At(lane, pointer.offset_bytes * kByteBits + bit) = value;
  }

  // Which of the function's two pointers an ld.param takes, if either.
  std::optional<Side> ArgumentAt(const PtxOperand& address) const {
    if (address.kind != OperandKind::kAddress || address.bits != 0 ||
        address.parts[0].kind != OperandKind::kVariable)
      return std::nullopt;
    for (const Side side : kSides) {
      if (address.parts[0].index == function_.parameters.at(side == Side::kSrc ? 0 : 1).index)
        return side;
    }
    return std::nullopt;
  }

  // With no space named, it is the compiler's way to the arrays that stand for registers.
  void LoadOrStore(int64_t lane, const PtxInstruction& statement) {
    const bool loads = statement.mnemonic.starts_with("ld");
    const PtxOperand& data = statement.operands[loads ? 0 : 1];
    const PtxOperand& address = statement.operands[loads ? 1 : 0];
    if (HasWord(statement, "param")) {
      const std::optional<Side> side = ArgumentAt(address);
      if (!side) throw Lost("it calls a function that is not inlined");
      return Write(lane, data, {.pointer = TracedPointer{*side}});
    }
    if (HasWord(statement, "async") || HasWord(statement, "bulk"))
      throw Lost(Cat("it uses `", statement.mnemonic, "`, which only a document's step can have"));
    const std::optional<Space> space =
        statement.mnemonic.contains(".shared") ? std::optional(Space::kShared)
        : HasWord(statement, "global")         ? std::optional(Space::kGlobal)
                                               : std::nullopt;
    const TracedPointer pointer = Dereference(lane, address);
    const PtxType type =
        PtxTypeNamed(Split(statement.mnemonic, '.').back()).value_or(PtxType::kB128);
    if (BitsOf(type) > kWidestValueBits) throw Lost(kTooWide);
    std::vector<BitSource> bits = ReadBits(lane, data, type);
    Touch(pointer, std::ssize(bits), space, std::ssize(bits));
    for (int64_t i = 0; i < std::ssize(bits); ++i) {
      if (loads) bits[i] = Load(pointer, lane, i);
      if (!loads) Store(pointer, lane, i, bits[i]);
    }
    if (loads) WriteBits(lane, data, bits, IsSigned(type));
    const std::vector<InstructionPtr> meanings =
        space && lane == 0 ? FindInstructions(statement.mnemonic) : std::vector<InstructionPtr>{};
    if (!meanings.empty()) trace_.used.push_back({meanings[0], statement.mnemonic});
  }

  // cvta.to gives a pointer its space.
  void ConvertAddress(int64_t lane, const PtxInstruction& statement) {
    std::optional<TracedPointer> pointer = Read(lane, statement.operands[1]).pointer;
    if (!HasWord(statement, "to")) pointer.reset();
    if (pointer) {
      const Space space = HasWord(statement, "global") ? Space::kGlobal : Space::kShared;
      pointer->space = OperandOf(pointer->side).space = space;
    }
    Write(lane, statement.operands[0], {.pointer = pointer});
  }

  void Calculate(int64_t lane, size_t place) {
    std::optional<ScalarInstruction>& scalar = scalars_[place];
    if (!scalar) scalar = DecodeScalar(code_[place]);
    if (!scalar) throw Lost(Cat("the catalogue has no `", code_[place].mnemonic, '`'));
    // It too works bit by bit, as an xor with ones.
    if (code_[place].mnemonic.starts_with("not.")) scalar->kind = ScalarKind::kXor;
    std::vector<PtxValue> inputs;
    for (const ScalarOperand& input : scalar->inputs)
      inputs.push_back(Read(lane, input.operand, input.type));
    const std::vector<PtxValue> outputs = FollowBits(*scalar, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) Write(lane, scalar->outputs[i].operand, outputs[i]);
  }

  bool IsEnabled(int64_t lane, const std::optional<PtxOperand>& guard) const {
    if (!guard) return true;
    const std::optional<uint64_t> value = Read(lane, *guard).AsNumber(1);
    if (!value) throw Lost("it branches on something other than the lane's number");
    return (*value != 0) != guard->is_negated;
  }

  // Up to the end, or to an instruction of the catalogue, which the lanes run together.
  void Advance(int64_t lane) {
    for (size_t& next = lanes_[lane].next; next < code_.size();) {
      if (++statements_ > kMostStatements) throw Lost("it does not end");
      const bool runs = !IsInert(code_[next].mnemonic) && IsEnabled(lane, code_[next].guard);
      if (runs && is_catalogued_[next]) return;
      next = runs ? RunAlone(lane, next) : next + 1;
    }
  }

  // It returns the place of the instruction that comes next.
  size_t RunAlone(int64_t lane, size_t place) {
    const PtxInstruction& statement = code_[place];
    const std::string_view name = Split(statement.mnemonic, '.')[0];
    trace_.traps =
        name == "trap" || name == "brkpt" || (name == "st" && HasWord(statement, "param"));
    if (trace_.traps) throw Lost("on this architecture it only traps or calls another function");
    if (name == "ret") return code_.size();
    if (name == "bra") {
      if (statement.operands.empty() || statement.operands[0].kind != OperandKind::kLabel)
        throw Lost("it branches to no label");
      return statement.operands[0].index;
    }
    if (IsLoadOrStore(statement.mnemonic) && statement.operands.size() >= 2) {
      LoadOrStore(lane, statement);
    } else if (name == "cvta" && statement.operands.size() == 2) {
      ConvertAddress(lane, statement);
    } else {
      Calculate(lane, place);
    }
    return place + 1;
  }

  int64_t Uniform(const PtxOperand& operand) const {
    const int bits = IsPredicate(operand) ? 1 : kRegisterBits;
    const std::optional<uint64_t> number = Read(0, operand).AsNumber(bits);
    for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) {
      if (!number || Read(lane, operand).AsNumber(bits) != number)
        throw Lost("it gives an instruction an operand that is no constant");
    }
    return static_cast<int64_t>(operand.is_negated ? *number ^ 1 : *number);
  }

  bool IsPredicate(const PtxOperand& operand) const {
    return operand.kind == OperandKind::kRegister &&
           function_.registers[operand.index].type == PtxType::kPred;
  }

  // PTX puts the destination first, then the source, and immediates before a store's registers.
  UsedInstruction Identify(const PtxInstruction& statement, PtxOperand& from) const {
    if (statement.operands.size() < 2)
      throw Lost(Cat('`', statement.mnemonic, "` has too few operands"));
    std::vector<PtxOperand> rest(statement.operands.begin() + 1, statement.operands.end());
    if (rest.back().kind == OperandKind::kVector) std::ranges::rotate(rest, rest.end() - 1);
    from = rest[0];
    rest.erase(rest.begin());
    std::string mnemonic = statement.mnemonic;
    if (mnemonic.starts_with("cp.async") && !rest.empty()) {
      if (mnemonic.contains("cache_hint")) rest.pop_back();
      mnemonic += Cat(' ', Uniform(rest.at(0)),
                      rest.size() == 1       ? ""
                      : IsPredicate(rest[1]) ? " ignore_src"
                                             : " src_size");
      rest.erase(rest.begin());
    }
    if (mnemonic.starts_with("shfl") && !rest.empty()) {
      if (Uniform(rest.back()) != UINT32_MAX)
        throw Lost("only part of the warp takes part in a shuffle");
      rest.pop_back();
    }
    const std::vector<InstructionPtr> meanings = FindInstructions(mnemonic);
    if (meanings.empty()) throw Lost(Cat("the catalogue has no `", mnemonic, '`'));
    UsedInstruction used{meanings[0], mnemonic};
    if (rest.size() > used.instruction->parameters.size())
      throw Lost(Cat('`', mnemonic, "` has too many operands"));
    for (size_t i = 0; i < rest.size(); ++i)
      used.operands[used.instruction->parameters[i].variable.variable().name] = Uniform(rest[i]);
    return used;
  }

  // A tensor-memory address or a descriptor is the value of an argument, which must arrive
  // untouched.
  TracedPointer Handle(Side side, const Operand& operand, const PtxOperand& given) {
    const int64_t bits =
        operand.form == AddressForm::kDescriptor ? 2 * kRegisterBits : kRegisterBits;
    for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) {
      const bool is_bare_address = given.kind == OperandKind::kAddress && given.bits == 0;
      const PtxValue value = Read(lane, is_bare_address ? given.parts[0] : given);
      for (int64_t bit = 0; bit < bits; ++bit) {
        const BitSource expected =
            side == Side::kSrc ? BitRoute::Source(lane, bit) : BitRoute::Kept(lane, bit);
        if (value.bits[bit] != expected || OperandOf(side).runs)
          throw Lost(
              "it does not hand its tensor-memory address or descriptor straight to one "
              "instruction");
      }
    }
    OperandOf(side) = operand;
    if (side == Side::kDst) route() = BitRoute::Idle(route().lanes, route().from, operand);
    return {side};
  }

  std::vector<TracedPointer> Pointers(Side side, const Operand& operand, const PtxOperand& given) {
    if (operand.runs) return std::vector(lanes_.size(), Handle(side, operand, given));
    std::vector<TracedPointer> pointers;
    for (int64_t lane = 0; lane < std::ssize(lanes_) && operand.in_memory(); ++lane) {
      Touch(pointers.emplace_back(Dereference(lane, given)), operand.bits, operand.space,
            operand.align_bits);
    }
    return pointers;
  }

  void RunCatalogued(const PtxInstruction& statement) {
    PtxOperand from;
    const UsedInstruction used = trace_.used.emplace_back(Identify(statement, from));
    const PtxOperand& to = statement.operands[0];
    const Instruction& instruction = *used.instruction;
    if (instruction.to.runs && instruction.lanes != std::ssize(lanes_))
      throw Lost("several lanes start one copy to tensor memory");
    const BitRoute own = BitRoute::Of(instruction, used.operands);
    const std::vector<TracedPointer> sources = Pointers(Side::kSrc, instruction.from, from);
    const std::vector<TracedPointer> targets = Pointers(Side::kDst, instruction.to, to);
    std::vector<std::vector<BitSource>> inputs, results(lanes_.size());
    for (int64_t lane = 0; lane < std::ssize(lanes_) && sources.empty(); ++lane) {
      if (std::ssize(inputs.emplace_back(ReadBits(lane, from, PtxType::kB32))) !=
          instruction.from.bits)
        throw Lost(Cat('`', statement.mnemonic, "` has the wrong number of registers"));
    }
    for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) {
      const int64_t first_lane = lane / instruction.lanes * instruction.lanes;
      for (int64_t bit = 0; bit < instruction.to.bits && lane - first_lane < instruction.to.lanes;
           ++bit) {
        BitSource source = own.At(lane - first_lane, bit);
        const int64_t giver = first_lane + source.lane;
        if (source.kind == Kind::kSource)
          source =
              sources.empty() ? inputs[giver][source.bit] : Load(sources[giver], giver, source.bit);
        results[lane].push_back(own.IsKept(lane - first_lane, bit) ? BitSource{} : source);
      }
    }
    for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) {
      if (targets.empty()) WriteBits(lane, to, results[lane]);
      for (int64_t bit = 0; bit < std::ssize(results[lane]) && !targets.empty(); ++bit)
        Store(targets[lane], lane, bit, results[lane][bit]);
      ++lanes_[lane].next;
    }
  }

  const PtxFunction& function_;
  const std::vector<PtxInstruction>& code_;
  TraceRequest request_;
  std::vector<std::optional<ScalarInstruction>> scalars_;  // Each is decoded when it first runs.
  std::vector<bool> is_catalogued_;
  std::vector<Lane> lanes_;
  int64_t statements_ = 0;
  Trace trace_;
};

}  // namespace

Trace TracePtx(const PtxFunction& function, const TraceRequest& request) {
  return Tracer(function, request).Run();
}

}  // namespace atomcheck
