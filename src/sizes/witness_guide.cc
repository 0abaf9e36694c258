#include "src/sizes/witness_guide.h"

#include "src/formula/division.h"

namespace atomcheck {
namespace {

// Turns are skipped in multiples of this, which leaves any usual pipeline at the stage it was at.
constexpr Int kSkippedAtOnce = 1680;
// Enough to come from a wrap to the access that it spoils. A loop that has wrapped may never end.
constexpr int64_t kTriesAfterOverflow = 1 << 18;

bool Has(const Bounds& range, Int value) { return range.low <= value && value <= range.high; }

Int WrappedInto(const Bounds& range, Int value) {
  return range.low + FloorMod(value - range.low, range.high - range.low + 1);
}

// A hash wraps on purpose and is then divided or shifted. An index is widened or compared.
bool TakesAnIndex(const Operation& operation) {
  const auto* const compute = operation.As<action::Compute>();
  if (!compute) return true;
  const int result_bits = BitsOf(compute->scalar.outputs[0].type);
  return result_bits != BitsOf(compute->scalar.inputs[0].type);
}

}  // namespace

WitnessGuide::WitnessGuide(const SizeAttempt& attempt, const Suspect& suspect)
    : attempt_(attempt),
      suspect_(suspect),
      failing_(*suspect.failing),
      threads_(attempt.loops(), attempt.outline()) {
  for (const Induction* loop : InductionsAround(failing_.passage)) {
    const auto turn = suspect.at.values().find(loop->turn);
    if (turn != suspect.at.values().end() && turn->second > 2 * kSkippedAtOnce)
      skips_[loop] = (turn->second - 1) / kSkippedAtOnce * kSkippedAtOnce;
  }
}

void WitnessGuide::OnStart(Run& run) {
  threads_.Start(run.warps_per_cta * run.target.cluster_ctas * kLanes);
  wraps_.clear();
}

void WitnessGuide::SkipTurns(Turn& turn) {
  threads_.Follow(turn);
  for (const int lane : LanesOf(turn.lanes)) {
    const size_t thread = Whereabouts::ThreadOf(turn, lane);
    const LoopFrame& frame = threads_.FramesOf(thread).back();
    const auto skip = skips_.find(frame.passage->induction ? &*frame.passage->induction : nullptr);
    if (frame.turn != 0 || skip == skips_.end()) continue;
    Valuation at = suspect_.at;
    threads_.SetTurns(thread, at);
    const Induction& loop = *skip->first;
    // A thread that would have left by then goes as near to its end as it can.
    const Int turns =
        std::min(skip->second, at(loop.last_turn[thread]) / kSkippedAtOnce * kSkippedAtOnce);
    RegisterFile& registers = turn.warp.registers;
    for (const auto& [reg, strides] : loop.strides) {
      if (const Int added = at(strides[thread]) * turns; added != 0)
        registers.Set(reg, lane, static_cast<uint64_t>(registers.Value(reg, lane) + added));
    }
    threads_.Skip(thread, turns);
  }
}

std::optional<WitnessGuide::Wrap> WitnessGuide::WrapOf(const Turn& turn, int lane) const {
  const auto* const compute = turn.operation.As<action::Compute>();
  const Bounds& range = failing_.reading->range;
  if (!compute || !compute->scalar.on_formulas ||
      compute->scalar.reading != ScalarReading::kLowBits ||
      Int{1} << BitsOf(compute->scalar.outputs[0].type) != range.high - range.low + 1)
    return std::nullopt;
  std::array<Formula, kMostScalarInputs> inputs;
  const Wrap* earlier = nullptr;
  for (size_t i = 0; const Reg reg : turn.operation.reads) {
    const RegisterInfo& info = turn.warp.registers.info(reg);
    const Int bits = turn.warp.registers.Value(reg, lane);
    const auto wrap = wraps_.find(reg);
    if (wrap != wraps_.end() && !earlier) earlier = &wrap->second;
    const bool is_signed = info.bits > 1 && (range.low < 0 || info.literal);
    inputs[i++] = wrap != wraps_.end() ? wrap->second.meant
                                       : LowField(bits, std::min(info.bits, 64), is_signed);
  }
  const std::optional<Int> meant =
      compute->scalar.on_formulas(compute->scalar, inputs.data()).constant();
  if (!meant || Has(range, *meant) || Abs(*meant) > Int{UINT64_MAX}) return std::nullopt;
  return earlier ? Wrap{*meant, earlier->first_pc, earlier->first_meant}
                 : Wrap{*meant, turn.pc, *meant};
}

void WitnessGuide::Watch(Turn& turn, int lane) {
  const auto& [pc, reg, formula, range] = *failing_.reading;
  const Int meant = suspect_.at(formula);
  const Int held = WrappedInto(range, turn.warp.registers.Value(reg, lane));
  if (turn.pc == pc && held == WrappedInto(range, meant)) {
    const Wrap wrap = wraps_.contains(reg) ? wraps_.at(reg) : Wrap{meant, pc, meant};
    const Findings& findings = turn.run.findings;
    const std::string type =
        Cat(range.low < 0 ? "a signed " : "an unsigned ",
            std::bit_width(static_cast<uint64_t>(range.high - range.low)), "-bit number");
    overflow_ = {
        .rule = Rule::kOverflow,
        .place = findings.TextAt(wrap.first_pc),
        .other = wrap.first_pc == pc ? nullptr : findings.TextAt(pc),
        .message = Cat(turn.Who(OneLane(lane)), wrap.first_pc == pc ? " reads " : " computes ",
                       wrap.first_meant, ", which does not fit in ", type, ", so line ",
                       findings.LineOf(pc), " takes ", held, " for ", meant)};
    return;
  }
  const Operation& operation = turn.operation;
  if (operation.guard &&
      ((turn.warp.registers.Value(*operation.guard, lane) & 1) != 0) == operation.is_guard_negated)
    return;
  const std::optional<Wrap> wrap = WrapOf(turn, lane);
  for (const Reg written : operation.writes) wraps_.erase(written);
  if (wrap) wraps_[operation.writes[0]] = *wrap;
}

bool WitnessGuide::Before(Turn& turn) {
  if (overflow_) {
    if (++tries_since_overflow_ > kTriesAfterOverflow) throw Halt{};
    return true;
  }
  if (skips_turns()) SkipTurns(turn);
  const int lane = static_cast<int>(failing_.thread % kLanes);
  if (!failing_.reading || turn.warp.number != failing_.thread / kLanes ||
      (turn.lanes & OneLane(lane)) == 0)
    return true;
  const Dim3 block = turn.run.PlaceOf(turn.cluster.number, 0);
  Dim3 cluster{};
  std::ranges::transform(block, turn.run.launch.cluster, cluster.begin(), std::divides());
  if (cluster == suspect_.clusters[0]) Watch(turn, lane);
  return true;
}

void WitnessGuide::Conclude(KernelOutcome& outcome) const {
  const std::vector<Operation>& operations = attempt_.code().operations;
  if (skips_turns()) {
    std::erase_if(outcome.findings, [&](const KernelFinding& found) {
      return found.rule != suspect_.requirement->rule ||
             found.place != operations[suspect_.pc].text;
    });
  }
  const bool has_fault =
      std::ranges::contains(outcome.findings, Severity::kError, &KernelFinding::severity);
  if (overflow_ && (has_fault || TakesAnIndex(operations[failing_.reading->pc])))
    outcome.findings.insert(outcome.findings.begin(), *overflow_);
}

}  // namespace atomcheck
