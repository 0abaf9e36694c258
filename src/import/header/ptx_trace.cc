#include "src/import/header/ptx_trace.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <unordered_map>

#include "src/import/header/ptx_values.h"

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;
constexpr int kLaneBits = 5;
constexpr int64_t kMostStatements = 1 << 22;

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

class Tracer {
 public:
  Tracer(const std::vector<PtxStatement>& code, const TraceRequest& request)
      : code_(code), request_(request) {
    int64_t lanes = request.lanes;
    for (const PtxStatement& statement : code) {
      const auto meanings = IsLoadOrStore(statement.mnemonic)
                                ? std::vector<InstructionPtr>{}
                                : FindInstructions(statement.mnemonic);
      is_catalogued_.push_back(!meanings.empty() && !statement.mnemonic.empty());
      const bool asks_lane = std::ranges::contains(statement.operands, "%tid.x") ||
                             std::ranges::contains(statement.operands, "%laneid");
      if (asks_lane || (is_catalogued_.back() && meanings[0]->lanes > 1)) lanes = kWarpLanes;
    }
    lanes_.resize(lanes);
    trace_.route = BitRoute::Idle(lanes, {.bits = request.source_bytes * kByteBits, .lanes = lanes},
                                  {.bits = request.destination_bytes * kByteBits, .lanes = lanes});
    for (int64_t i = 0; i < std::ssize(route().sources) && request.in_place; ++i)
      route().sources[i] = BitRoute::Source(i / route().to.bits, i % route().to.bits);
  }

  Trace Run() {
    try {
      for (const PtxStatement& statement : code_) CheckQualifiers(statement.mnemonic);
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
    std::unordered_map<std::string, PtxValue> registers;
  };

  BitRoute& route() { return trace_.route; }
  Operand& OperandOf(Side side) { return side == Side::kSrc ? route().from : route().to; }

  PtxValue Read(int64_t lane, const std::string& name) const {
    if (const auto found = lanes_[lane].registers.find(name); found != lanes_[lane].registers.end())
      return found->second;
    PtxValue value = PtxValue::Number(lane);
    if (name == "%laneid") return value;
    // Which warp it is must make no difference.
    std::fill(value.bits.begin() + kLaneBits, value.bits.end(), BitSource{});
    if (name == "%tid.x") return value;
    char* end = nullptr;
    const uint64_t number = std::strtoull(name.c_str(), &end, 0);
    return end != name.c_str() && (*end == '\0' || *end == 'U') ? PtxValue::Number(number)
                                                                : PtxValue{};
  }

  // "{a,b}" is the low bits of a and then of b.
  std::vector<BitSource> ReadBits(int64_t lane, const std::string& operand,
                                  int64_t part_bits) const {
    std::vector<BitSource> bits;
    for (const std::string& name : PtxVector(operand)) {
      const PtxValue part = Read(lane, name);
      bits.insert(bits.end(), part.bits.begin(), part.bits.begin() + part_bits);
    }
    return bits;
  }

  void WriteBits(int64_t lane, const std::string& operand, std::span<const BitSource> bits,
                 bool is_signed = false) {
    // shfl's second result says whether its partner was in range.
    const std::vector<std::string> names = PtxVector(operand.substr(0, operand.find('|')));
    const size_t part_bits = names.empty() ? 0 : bits.size() / names.size();
    if (part_bits == 0 || part_bits > PtxValue().bits.size())
      throw Lost("it has registers of more than 64 bits");
    for (size_t i = 0; i < names.size(); ++i) {
      PtxValue part;
      std::ranges::copy(bits.subspan(i * part_bits, part_bits), part.bits.begin());
      lanes_[lane].registers[names[i]] = Extended(part, static_cast<int>(part_bits), is_signed);
    }
  }

  // "[%rd1+8]".
  Pointer Dereference(int64_t lane, const std::string& operand) const {
    const std::string inner = operand.starts_with('[') ? operand.substr(1, operand.size() - 2) : "";
    const size_t plus = inner.find('+');
    const std::optional<PtxValue> sum = Compute(
        {{"add", "u64"}},
        {Read(lane, inner.substr(0, plus)),
         plus == std::string::npos ? PtxValue::Number(0) : Read(lane, inner.substr(plus + 1))});
    if (!sum->pointer) throw Lost("it uses an address other than its arguments'");
    return *sum->pointer;
  }

  void Touch(const Pointer& pointer, int64_t bits, std::optional<Space> space, int64_t align_bits) {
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

  BitSource Load(const Pointer& pointer, int64_t lane, int64_t bit) {
    bit += pointer.offset_bytes * kByteBits;
    return pointer.side == Side::kSrc && !request_.in_place ? BitRoute::Source(lane, bit)
                                                            : route().At(lane, bit);
  }

  void Store(const Pointer& pointer, int64_t lane, int64_t bit, BitSource value) {
    if (pointer.side == Side::kSrc) throw Lost("it writes to its source");
    route().At(lane, pointer.offset_bytes * kByteBits + bit) = value;
  }

  // With no space named, it is the compiler's way to the arrays that stand for registers.
  void LoadOrStore(int64_t lane, const PtxStatement& statement, const PtxOperation& operation) {
    const bool loads = operation.words[0] == "ld";
    const std::string& data = statement.operands[loads ? 0 : 1];
    const std::string& address = statement.operands[loads ? 1 : 0];
    if (operation.Has("param") && loads &&
        (address.ends_with("_param_0]") || address.ends_with("_param_1]"))) {
      lanes_[lane].registers[data] = {
          .pointer = Pointer{address.ends_with("0]") ? Side::kSrc : Side::kDst}};
      return;
    }
    if (operation.Has("async") || operation.Has("bulk"))
      throw Lost(Cat("it uses `", statement.mnemonic, "`, which only a document's step can have"));
    if (operation.Has("param")) throw Lost("it calls a function that is not inlined");
    const std::optional<Space> space = statement.mnemonic.contains(".shared")
                                           ? std::optional(Space::kShared)
                                       : operation.Has("global") ? std::optional(Space::kGlobal)
                                                                 : std::nullopt;
    const Pointer pointer = Dereference(lane, address);
    std::vector<BitSource> bits = ReadBits(lane, data, operation.width());
    if (bits.empty()) throw Lost("it has registers of more than 64 bits");
    Touch(pointer, std::ssize(bits), space, std::ssize(bits));
    for (int64_t i = 0; i < std::ssize(bits); ++i) {
      if (loads) bits[i] = Load(pointer, lane, i);
      if (!loads) Store(pointer, lane, i, bits[i]);
    }
    if (loads) WriteBits(lane, data, bits, operation.is_signed());
    const std::vector<InstructionPtr> meanings =
        space && lane == 0 ? FindInstructions(statement.mnemonic) : std::vector<InstructionPtr>{};
    if (!meanings.empty()) trace_.used.push_back({meanings[0], statement.mnemonic});
  }

  void Calculate(int64_t lane, const PtxStatement& statement, const PtxOperation& operation) {
    const std::vector<std::string>& operands = statement.operands;
    const int width = operation.width();
    if (operation.words[0] == "mov" && operands.size() == 2 && width != 0 &&
        (operands[0].starts_with('{') || operands[1].starts_with('{'))) {
      return WriteBits(lane, operands[0],
                       ReadBits(lane, operands[1],
                                width / std::max<int64_t>(std::ssize(PtxVector(operands[1])), 1)));
    }
    std::vector<PtxValue> inputs;
    for (size_t i = 1; i < operands.size(); ++i) inputs.push_back(Read(lane, operands[i]));
    const std::optional<PtxValue> result = Compute(operation, inputs);
    if (!result) throw Lost(Cat("the catalogue has no `", statement.mnemonic, '`'));
    if (result->pointer && result->pointer->space)
      OperandOf(result->pointer->side).space = *result->pointer->space;
    lanes_[lane].registers[operands[0]] = *result;
  }

  bool IsEnabled(int64_t lane, const std::string& predicate) const {
    if (predicate.empty()) return true;
    const std::optional<uint64_t> value =
        Read(lane, predicate.substr(predicate.starts_with('!'))).AsNumber(1);
    if (!value) throw Lost("it branches on something other than the lane's number");
    return (*value != 0) != predicate.starts_with('!');
  }

  // Up to the end, or to an instruction of the catalogue, which the lanes run together.
  void Advance(int64_t lane) {
    for (size_t& next = lanes_[lane].next; next < code_.size(); ++next) {
      const PtxStatement& statement = code_[next];
      if (++statements_ > kMostStatements) throw Lost("it does not end");
      if (statement.mnemonic.empty() || IsInert(statement.mnemonic) ||
          !IsEnabled(lane, statement.predicate))
        continue;
      if (is_catalogued_[next]) return;
      const PtxOperation operation{Split(statement.mnemonic, '.')};
      const std::string_view name = operation.words[0];
      trace_.traps = name == "trap" || name == "brkpt" || (operation.Has("param") && name == "st");
      if (trace_.traps) throw Lost("on this architecture it only traps or calls another function");
      if (name == "ret") {
        next = code_.size() - 1;
      } else if (name == "bra") {
        next = std::ranges::find(code_, statement.operands.at(0), &PtxStatement::label) -
               code_.begin();
        if (next == code_.size()) throw Lost("it branches to no label");
      } else if (IsLoadOrStore(statement.mnemonic) && statement.operands.size() >= 2) {
        LoadOrStore(lane, statement, operation);
      } else {
        Calculate(lane, statement, operation);
      }
    }
  }

  int64_t Uniform(const std::string& operand) const {
    const std::optional<uint64_t> number = Read(0, operand).AsNumber(kRegisterBits);
    for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) {
      if (!number || Read(lane, operand).AsNumber(kRegisterBits) != number)
        throw Lost("it gives an instruction an operand that is no constant");
    }
    return static_cast<int64_t>(*number);
  }

  bool IsPredicate(const std::string& operand) const {
    return std::ranges::any_of(code_, [&](const PtxStatement& statement) {
      return (statement.mnemonic.starts_with("setp") || statement.mnemonic.ends_with(".pred")) &&
             !statement.operands.empty() && statement.operands[0] == operand;
    });
  }

  // PTX puts the destination first, then the source, and immediates before a store's registers.
  UsedInstruction Identify(const PtxStatement& statement, std::string& from) const {
    if (statement.operands.size() < 2)
      throw Lost(Cat('`', statement.mnemonic, "` has too few operands"));
    std::vector<std::string> rest(statement.operands.begin() + 1, statement.operands.end());
    if (rest.back().starts_with('{')) std::ranges::rotate(rest, rest.end() - 1);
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
  Pointer Handle(Side side, const Operand& operand, const std::string& text) {
    const int64_t bits =
        operand.form == AddressForm::kDescriptor ? 2 * kRegisterBits : kRegisterBits;
    for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) {
      const PtxValue value =
          Read(lane, text.starts_with('[') ? text.substr(1, text.size() - 2) : text);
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

  std::vector<Pointer> Pointers(Side side, const Operand& operand, const std::string& text) {
    if (operand.runs) return std::vector(lanes_.size(), Handle(side, operand, text));
    std::vector<Pointer> pointers;
    for (int64_t lane = 0; lane < std::ssize(lanes_) && operand.in_memory(); ++lane) {
      Touch(pointers.emplace_back(Dereference(lane, text)), operand.bits, operand.space,
            operand.align_bits);
    }
    return pointers;
  }

  void RunCatalogued(const PtxStatement& statement) {
    std::string from;
    const std::string& to = statement.operands.empty() ? from : statement.operands[0];
    const UsedInstruction used = trace_.used.emplace_back(Identify(statement, from));
    const Instruction& instruction = *used.instruction;
    if (instruction.to.runs && instruction.lanes != std::ssize(lanes_))
      throw Lost("several lanes start one copy to tensor memory");
    const BitRoute own = BitRoute::Of(instruction, used.operands);
    const std::vector<Pointer> sources = Pointers(Side::kSrc, instruction.from, from);
    const std::vector<Pointer> targets = Pointers(Side::kDst, instruction.to, to);
    std::vector<std::vector<BitSource>> inputs, results(lanes_.size());
    for (int64_t lane = 0; lane < std::ssize(lanes_) && sources.empty(); ++lane) {
      if (std::ssize(inputs.emplace_back(ReadBits(lane, from, kRegisterBits))) !=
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

  const std::vector<PtxStatement>& code_;
  TraceRequest request_;
  std::vector<bool> is_catalogued_;
  std::vector<Lane> lanes_;
  int64_t statements_ = 0;
  Trace trace_;
};

}  // namespace

Trace TracePtx(const std::vector<PtxStatement>& code, const TraceRequest& request) {
  return Tracer(code, request).Run();
}

}  // namespace atomcheck
