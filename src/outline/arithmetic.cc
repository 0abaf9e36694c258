// Operations within a warp's registers. Their meaning comes from src/scalar.
#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/kernel/actions.h"
#include "src/outline/tracer.h"

namespace atomcheck {
namespace {

Bounds RangeOf(int bits, bool is_signed) {
  const Int size = Int{1} << bits, least = is_signed ? -size / 2 : 0;
  return {least, least + size - 1};
}

bool Fits(const Formula& value, const Bounds& range) {
  return value.bounds().low >= range.low && value.bounds().high <= range.high;
}

// The number in the range that has the same bits, where bounds show which that is.
Formula MovedInto(const Bounds& range, const Formula& value) {
  return CaseByCase(value, 0, [&](const Formula& part, const Formula& /*none*/) {
    const Int size = range.high - range.low + 1;
    const Formula moved = part - FloorDiv(part.bounds().low - range.low, size) * size;
    return Fits(moved, range) ? moved : part;
  });
}

// All lanes of one warp, where their operands are numbers.
std::array<LaneValues, kMostScalarOutputs> RunOnNumbers(const ScalarInstruction& scalar,
                                                        const std::vector<Column>& inputs,
                                                        const std::vector<int>& input_bits,
                                                        size_t first_thread) {
  std::array<LaneValues, kMostScalarInputs> in;
  std::array<LaneValues, kMostScalarOutputs> out;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t lane = 0; lane < kLanes; ++lane)
      in[i][lane] = static_cast<uint64_t>((*inputs[i])[first_thread + lane].value.offset()) &
                    UINT64_MAX >> (64 - std::min(input_bits[i], 64));
  }
  scalar.Run(in.data(), out.data());
  return out;
}

}  // namespace

// Narrow types are cut on purpose. Of the others, a value that may not fit is taken to.
Held Tracer::AsNumber(const Site& site, Reg reg, const Held& held, PtxType type, bool widens) {
  const int bits = BitsOf(type);
  const Bounds range = RangeOf(bits, IsSigned(type));
  if (Fits(held.value, range)) return held;
  if (bits < kRegisterBits) return {LowField(held.value, bits, IsSigned(type)), held.provisos};
  const Formula moved = MovedInto(range, held.value);
  if (Fits(moved, range)) return {moved, held.provisos};
  // Compilers test both ends of a range with one unsigned comparison.
  if (!widens && !IsSigned(type) && Fits(held.value, RangeOf(bits, true)))
    return {held.value + (held.value < 0) * (range.high + 1), held.provisos};
  ProvisoPool& pool = outline_.provisos;
  return {moved, pool.Both(held.provisos, pool.Of({site.pc, reg, moved, range}))};
}

bool Tracer::CanFollow(const ScalarInstruction& scalar, std::span<const Held> inputs) const {
  const auto is_closed = [&](const Held& input) { return outline_.IsClosed(input.value); };
  const auto may_count = [&](const Held& input) {
    return std::ranges::all_of(input.value.atoms(), [&](AtomId atom) {
      return tentative.contains(atom) || !outline_.opaques.contains(atom);
    });
  };
  if (!scalar.on_formulas) return false;
  if (scalar.kind == ScalarKind::kMove || std::ranges::all_of(inputs, is_closed)) return true;
  // With no statement to prove, which side is chosen is as opaque as the sides are.
  if (scalar.kind == ScalarKind::kSelect)
    return is_closed(inputs[2]) &&
           (!launch_.sample.statements.empty() || inputs[2].value.constant() ||
            std::ranges::all_of(inputs, may_count));
  const bool adds =
      scalar.kind == ScalarKind::kAdd || scalar.kind == ScalarKind::kSubtract ||
      (scalar.kind == ScalarKind::kMultiplyAdd && is_closed(inputs[0]) && is_closed(inputs[1]));
  return adds && std::ranges::all_of(inputs, may_count);
}

Held Tracer::ComputeFormula(const Site& site, const ScalarInstruction& scalar,
                            std::span<Held> inputs, Formula& is_positive) {
  if (!CanFollow(scalar, inputs)) throw NoFormula{};
  const Operation& operation = OperationAt(site);
  const PtxType result_type = scalar.outputs[0].type;
  const int result_bits = BitsOf(result_type);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const PtxType type = scalar.inputs[i].type;
    const bool widens = BitsOf(type) < result_bits;
    Formula& value = inputs[i].value;
    if (type == PtxType::kPred) {
      if (value.constant()) value = value.offset() & 1;
      if (scalar.inputs[i].operand.is_negated) value = Not(value);
    } else if (widens || scalar.reading == ScalarReading::kNumbers ||
               scalar.reading == ScalarReading::kDivision) {
      inputs[i] = AsNumber(site, operation.reads[i], inputs[i], type, widens);
    }
  }
  if (scalar.reading == ScalarReading::kDifference) {
    // Equal bits are equal numbers unless those are a whole turn of the register apart.
    const Int size = Int{1} << BitsOf(scalar.inputs[0].type);
    const Bounds range{1 - size, size - 1};
    const bool are_near = Fits(inputs[0].value - inputs[1].value, range);
    for (size_t i = 0; i < 2 && !are_near; ++i)
      inputs[i] = AsNumber(site, operation.reads[i], inputs[i], scalar.inputs[i].type, false);
  }
  if (scalar.reading == ScalarReading::kDivision && !inputs[1].value.constant() &&
      inputs[1].value.bounds().low < 1) {
    is_positive = 0 < inputs[1].value;
    inputs[1].value = AsDivisor(inputs[1].value);
  }
  if (scalar.kind == ScalarKind::kSelect) return Chosen(inputs[2], inputs[0], inputs[1]);
  std::array<Formula, kMostScalarInputs> values;
  Held result;
  ProvisoPool& pool = outline_.provisos;
  for (size_t i = 0; i < inputs.size(); ++i) {
    values[i] = inputs[i].value;
    // One side of a conjunction does not count where the other is surely false.
    const bool is_conjunct = scalar.kind == ScalarKind::kAnd && result_type == PtxType::kPred;
    const Formula counts = is_conjunct && !inputs[1 - i].provisos ? inputs[1 - i].value : 1;
    result.provisos = pool.Both(result.provisos, pool.Where(counts, inputs[i].provisos));
  }
  result.value = scalar.on_formulas(scalar, values.data());
  const int register_bits = code_.registers[operation.writes[0]].bits;
  if (result_bits == 1 && !Fits(result.value, {0, 1})) result.value = result.value & 1;
  if (result_bits < register_bits)
    result = AsNumber(site, operation.writes[0], result, result_type, true);
  if (result.value.constant()) result.value = AsHeld(result.value.offset(), register_bits);
  return result;
}

// The register gets the atom that was divided by, so that `a - a / b * b` is seen to be a
// remainder.
void Tracer::NoteDivisors(Demand positive) {
  const Operation& operation = OperationAt(positive.site);
  const Reg reg = operation.reads[1];
  Helds divisors = *state.registers[reg];
  for (const size_t thread : ThreadsOf(positive.site.guards)) {
    const Formula& value = divisors[thread].value;
    const bool always_divides = (*positive.site.guards)[thread].Is(1) && reg != operation.writes[0];
    if (always_divides && !positive.holds[thread].constant() &&
        positive.holds[thread] == (0 < value))
      divisors[thread].value = AsDivisor(value);
  }
  state.registers[reg] = ColumnOf(std::move(divisors));
  outline_.demands.push_back(std::move(positive));
}

void Tracer::Compute(const Site& site, const ScalarInstruction& scalar) {
  const Operation& operation = OperationAt(site);
  std::vector<Column> inputs;
  std::vector<int> input_bits;
  for (const Reg reg : operation.reads) {
    inputs.push_back(Read(reg, site.guards));
    input_bits.push_back(code_.registers[reg].bits);
  }
  std::vector<Helds> results(operation.writes.size(), Helds(threads_));
  std::array<LaneValues, kMostScalarOutputs> numbers;
  size_t warp_of_numbers = SIZE_MAX;
  bool compares = false;
  Demand divisors{Demand::Kind::kPositiveDivisor, site, std::vector<Formula>(threads_, 1)};
  for (const size_t thread : ThreadsOf(site.guards)) {
    const auto is_number = [&](const Column& input) {
      return (*input)[thread].value.constant() && !(*input)[thread].provisos;
    };
    const auto is_as_last = [&](const Column& input) {
      return (*input)[thread] == (*input)[thread - 1];
    };
    if (std::ranges::all_of(inputs, is_number) && !scalar.is_approximate) {
      if (std::exchange(warp_of_numbers, thread / kLanes) != thread / kLanes)
        numbers = RunOnNumbers(scalar, inputs, input_bits, thread - thread % kLanes);
      for (size_t i = 0; i < results.size(); ++i)
        results[i][thread] = {
            AsHeld(numbers[i][thread % kLanes], code_.registers[operation.writes[i]].bits)};
    } else if (results.size() > 1) {
      return ComputeOpaquely(site);
    } else if (thread > 0 && !(*site.guards)[thread - 1].Is(0) &&
               std::ranges::all_of(inputs, is_as_last)) {
      results[0][thread] = results[0][thread - 1];
      divisors.holds[thread] = divisors.holds[thread - 1];
    } else {
      std::array<Held, kMostScalarInputs> own;
      for (size_t i = 0; i < inputs.size(); ++i) own[i] = (*inputs[i])[thread];
      try {
        results[0][thread] = ComputeFormula(site, scalar, std::span(own).first(inputs.size()),
                                            divisors.holds[thread]);
      } catch (const NoFormula&) {
        return ComputeOpaquely(site);
      }
      compares = compares || FirstCondition(results[0][thread].value);
    }
  }
  for (size_t i = 0; i < results.size(); ++i) Write(operation.writes[i], site.guards, results[i]);
  if (scalar.reading == ScalarReading::kDivision) NoteDivisors(std::move(divisors));
  if (compares && scalar.kind != ScalarKind::kMove && scalar.kind != ScalarKind::kSelect)
    outline_.comparisons.push_back({site, operation.writes[0], ColumnOf(std::move(results[0]))});
}

void Tracer::Cast(const Site& site, const action::CastAddress& cast) {
  using enum action::CastAddress::Kind;
  const Operation& operation = OperationAt(site);
  Helds addresses = *Read(operation.reads[0], site.guards);
  const bool keeps_address =
      cast.window == Window::kGlobal && (cast.kind == kToGeneric || cast.kind == kFromGeneric);
  for (const size_t thread : ThreadsOf(site.guards)) {
    Formula& address = addresses[thread].value;
    const bool is_of_kernel = address.constant() && address.offset() < kFirstLocalAddress;
    if (cast.kind == kToGeneric && cast.window == Window::kParam && is_of_kernel) {
      address = address + BaseOf(Window::kParam);
    } else if (!keeps_address) {
      return ComputeOpaquely(site);
    }
  }
  Write(operation.writes[0], site.guards, addresses);
}

void Tracer::Shuffle(const Site& site, const action::Shuffle& shuffle) {
  Steer(site, *site.guards);
  Record(UseOf(Usage::Role::kSteers, site, OperationAt(site).mask));
  const Column source = Read(shuffle.source, site.guards);
  const Column b = Read(shuffle.b, site.guards), c = Read(shuffle.c, site.guards);
  Helds results(threads_);
  for (const size_t thread : ThreadsOf(site.guards)) {
    const std::optional<Int> which = (*b)[thread].value.constant();
    const std::optional<Int> clamp = (*c)[thread].value.constant();
    if (!which || !clamp) return ComputeOpaquely(site);
    const size_t from = thread - thread % kLanes +
                        SourceLane(routes_, shuffle, static_cast<int>(thread % kLanes),
                                   static_cast<uint64_t>(*which), static_cast<uint64_t>(*clamp));
    results[thread] = (*source)[from];
    // Within a loop, the two may not be at the same turn.
    if ((*site.guards)[from] != (*site.guards)[thread] || !outline_.IsClosed(results[thread].value))
      return ComputeOpaquely(site);
  }
  Write(shuffle.result, site.guards, results);
  if (shuffle.in_range) WriteOpaque(site, *shuffle.in_range, {});
}

void Tracer::Elect(const Site& site) {
  const Operation& operation = OperationAt(site);
  const Column masks = Read(operation.mask, site.guards);
  std::array<Helds, 2> results{Helds(threads_), Helds(threads_)};
  for (const size_t thread : ThreadsOf(site.guards)) {
    const auto mask = static_cast<LaneMask>((*masks)[thread].value.constant().value_or(0));
    const size_t leader = thread - thread % kLanes + (mask == 0 ? 0 : FirstLane(mask));
    if (mask == 0 || (*site.guards)[leader] != (*site.guards)[thread]) return ComputeOpaquely(site);
    results[0][thread] = {leader % kLanes};
    results[1][thread] = {leader == thread};
  }
  for (size_t i = 0; i < operation.writes.size(); ++i)
    Write(operation.writes[i], site.guards, results[i]);
}

}  // namespace atomcheck
