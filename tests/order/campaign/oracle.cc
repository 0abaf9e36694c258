#include "tests/order/campaign/oracle.h"

#include <algorithm>
#include <numeric>

#include "tests/order/campaign/swaps.h"

namespace atomcheck::campaign {
namespace {

constexpr const char* kStage = "shared.stage";
// Drawn addresses lie below this. No drawn tensor is longer, except those whose rows lie so far
// apart that the others fit between them.
constexpr int64_t kApartBytes = 1 << 14;
constexpr std::array kWarningsOfOneStep = {Rule::kBankConflict, Rule::kCuteRefuses,
                                           Rule::kTmaUnwise};

// The rules by which a report may tell of it.
std::vector<Rule> RulesFor(Harm harm) {
  switch (harm) {
    case Harm::kRace:
    case Harm::kLaneRace:
      return {Rule::kMissingBarrier, Rule::kWriteRace};
    case Harm::kMiscount:
      return {Rule::kExpectTx};
    case Harm::kClobbered:
      return {Rule::kWriteRace};
    case Harm::kUnfilled:
      // A box that does not continue the tile that is being filled lands on the wrong elements.
      return {Rule::kNotCovered, Rule::kWrongElement};
    case Harm::kNeverLoaded:
    case Harm::kMisplaced:
      return {Rule::kNotCovered};
    case Harm::kNoRoom:
      return {Rule::kOutOfBounds};
    case Harm::kOlderData:
    case Harm::kRegisterTaken:
    case Harm::kNeverLoadedInView:
      break;
  }
  return {Rule::kStaleRead};
}

bool Tells(const Finding& finding, const Fault& fault) {
  // Other harms have a cause and an effect in different steps, and a finding may name either.
  const bool has_one_step =
      fault.harm == Harm::kRace || fault.harm == Harm::kLaneRace || fault.harm == Harm::kOlderData;
  if (has_one_step && finding.subject.step() != fault.step) return false;
  return (finding.severity == Severity::kWarning) == IsWarning(fault.harm) &&
         std::ranges::contains(RulesFor(fault.harm), finding.rule);
}

bool Notices(const Report& report, const ForeignRead& read) {
  const auto warns = [&](const Finding& finding) {
    return finding.rule == Rule::kStaleRead && finding.subject.step() == read.step;
  };
  const auto assumes = [&](const std::string& words) {
    if (read.notice == Notice::kTakenAsView)
      return words.starts_with(read.name + " is meant as a view");
    return read.notice == Notice::kTakenAsFilled && words.contains("already hold") &&
           words.contains(read.name);
  };
  return std::ranges::any_of(report.findings, warns) ||
         std::ranges::any_of(report.assumptions, assumes);
}

bool IsUsedInEveryStage(const TensorDecl& tensor, const Document& document) {
  return tensor.layout.modes.size() > kMatrixRank &&
         std::ranges::any_of(document.steps, [&](const StepDecl& step) {
           return !step.stage && (step.from == tensor.name || step.to == tensor.name) &&
                  (std::holds_alternative<CopyStep>(step.action) ||
                   std::holds_alternative<RawStep>(step.action));
         });
}

}  // namespace

Oracle::Oracle(std::string text) : text_(std::move(text)), instances_(1) {
  const Document document = ReadDocument(text_);
  const auto vary = [&](const std::string& name, int64_t least, int64_t most) {
    for (const Settings& instance : std::exchange(instances_, {})) {
      for (int64_t value = least; value <= most; ++value)
        instances_.emplace_back(instance)[name] = value;
    }
  };
  for (const Expr& symbol : document.symbols)
    vary(symbol.variable().name, Narrow(symbol.bounds().low), Narrow(symbol.bounds().high));
  BySpace<int64_t> last_bytes;
  for (const TensorDecl& tensor : document.tensors) {
    if (tensor.space != Space::kGlobal && tensor.space != Space::kShared) continue;
    if (IsUsedInEveryStage(tensor, document))
      stage_period_ = std::lcm(stage_period_, ConcreteValue(tensor.layout.shape()[2], "stages"));
    if (tensor.address_bytes) continue;
    const int64_t address = last_bytes[tensor.space] += kApartBytes;
    vary(tensor.name + ".address", address, address);
  }
  vary(kStage, 0, stage_period_ - 1);
  for (size_t step = 0; step < document.steps.size(); ++step) {
    if (const auto* wait = std::get_if<WaitStep>(&document.steps[step].action))
      least_wait_bytes_[step] = Assignment()(wait->expected_bytes);
  }
}

const Observed& Oracle::Observe(const Settings& instance) {
  const auto [entry, is_new] = observed_.try_emplace(instance);
  if (is_new) {
    const Document document = ReadConcrete(text_, "", instance);
    const Program program = Place(document, instance);
    const Touches touches = RunInOrder(document, program, instance, entry->second);
    TrySchedules(document, program, touches, entry->second);
    // A load names its mbarrier when it starts, so a larger count does not take more loads.
    for (const auto& [step, bytes] : least_wait_bytes_) {
      if (Assignment()(std::get<WaitStep>(document.steps[step].action).expected_bytes) != bytes)
        entry->second.faults.insert({Harm::kMiscount, step});
    }
  }
  return entry->second;
}

std::string Oracle::FalseAlarm(const Finding& finding) {
  if (std::ranges::contains(kWarningsOfOneStep, finding.rule)) return "";
  Settings instance = instances_[0];
  for (const auto& [name, value] : finding.witness) {
    if (instance.contains(name) && !name.ends_with(".address")) instance[name] = Narrow(value);
  }
  instance[kStage] %= stage_period_;
  const Observed& observed = Observe(instance);
  // After a wait that miscounts, nothing has an order that could be simulated.
  const bool is_shown =
      std::ranges::contains(observed.faults, Harm::kMiscount, &Fault::harm) ||
      std::ranges::any_of(observed.faults,
                          [&](const Fault& fault) { return Tells(finding, fault); }) ||
      (finding.rule == Rule::kStaleRead &&
       std::ranges::contains(observed.foreign_reads, finding.subject.step(), &ForeignRead::step));
  return is_shown ? "" : Cat("false alarm of ", finding.rule, ": ", finding.message);
}

std::string Oracle::Omission(const Report& report, const Settings& instance) {
  const Observed& observed = Observe(instance);
  for (const Fault& fault : observed.faults) {
    const auto tells = [&](const Finding& finding) { return Tells(finding, fault); };
    if (!fault.is_harmless && std::ranges::none_of(report.findings, tells))
      return Cat("proved, but ", fault.harm, " at step ", fault.step + 1);
  }
  for (const ForeignRead& read : observed.foreign_reads) {
    if (!Notices(report, read))
      return Cat("proved, but no ", read.notice, " where step ", read.step + 1, " reads ",
                 read.name);
  }
  return "";
}

std::string Oracle::Disagreement(const Report& report) {
  if (report.verdict == Verdict::kInvalid) return "invalid: " + report.findings[0].message;
  if (report.verdict == Verdict::kUndecided) {
    const Check& check = *std::ranges::find(report.checks, Verdict::kUndecided, &Check::verdict);
    return Cat("undecided ", check.rule, ": ", check.reason);
  }
  // What follows the first error may only be its consequence.
  if (report.verdict == Verdict::kRefuted) return FalseAlarm(report.findings[0]);
  for (const Settings& instance : instances_) {
    if (std::string omission = Omission(report, instance); !omission.empty()) return omission;
  }
  for (const Finding& warning : report.findings) {
    if (std::string alarm = FalseAlarm(warning); !alarm.empty()) return alarm;
  }
  return "";
}

}  // namespace atomcheck::campaign
