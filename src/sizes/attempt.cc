#include "src/sizes/attempt.h"

#include "src/kernel/findings.h"
#include "src/sizes/opening.h"
#include "src/visits/patch_cover.h"
#include "src/visits/patch_races.h"
#include "src/visits/visit_claims.h"

namespace atomcheck {
namespace {

// The rest of a proof does not rest on these, so `allow` may waive them.
constexpr std::array kWaivableClaims = {Rule::kWriteRace, Rule::kDataRace, Rule::kNotCovered};

// Taking the symbols in their order.
Expr AreLess(const std::vector<Expr>& symbols, const std::vector<Int>& sizes) {
  Expr are_less = false;
  for (const auto& [symbol, size] : std::views::zip(symbols, sizes) | std::views::reverse)
    are_less = symbol < size || (Equal(symbol, size) && are_less);
  return are_less;
}

std::optional<SizeClaim::Case> FailingCase(const SizeClaim& claim, const Valuation& at) {
  const auto is_true = [&](const Formula& condition) { return at(condition) != 0; };
  for (const SizeClaim::Case& one : claim.cases) {
    if (std::ranges::all_of(one.given, is_true) && !std::ranges::all_of(one.holds, is_true))
      return one;
  }
  return std::nullopt;
}

}  // namespace

SizeAttempt::SizeAttempt(const SizeQuestion& question, const Expr& assumed, Depth depth)
    : question_(question),
      depth_(depth),
      decider_{.solver = question.solver,
               .domain = {question.document.symbols, assumed},
               .effort = question.verify.effort,
               .minimizes = depth == Depth::kThorough,
               .writes_scripts = depth == Depth::kThorough && question.verify.writes_obligations} {}

std::vector<Suspect> SizeAttempt::Leads() const {
  std::vector<Suspect> leads = suspects_;
  leads.append_range(hints_);
  // A wrap explains whatever else goes wrong at its size.
  std::ranges::stable_sort(
      leads, {}, [](const Suspect& lead) { return std::pair(lead.sizes, !lead.is_wrap()); });
  return leads;
}

void SizeAttempt::Draw() {
  launch_ = OpenedLaunch(question_, decider_.domain.assumed, algebra_, bridge_);
  code_ = Decode(launch_.sample);
  if (code_.reads_flags)
    throw Unfollowed{.reason = "its threads may learn from each other through flags or atomics"};
  Flow flow(code_);
  loops_ = std::make_unique<LoopNest>(code_, flow);
  DrawOutline({launch_, code_, flow, *loops_, algebra_, question_.solver.deadline()}, outline_);
  for (const Visit& visit : outline_.visits) {
    const auto is_closed = [&](const Formula& part) { return outline_.IsClosed(part); };
    if (!is_closed(visit.offset_bytes) || !is_closed(visit.size_bytes) ||
        !std::ranges::all_of(visit.coords, is_closed))
      throw Unfollowed{visit.pc,
                       "its address depends on data, or on arithmetic that is not followed"};
    if (!is_closed(visit.moves))
      throw Unfollowed{visit.pc,
                       "whether it runs depends on data, or on arithmetic that is not followed"};
  }
}

Suspect SizeAttempt::SuspectAt(const Assignment& values,
                               const std::vector<ClusterPlace>& clusters) const {
  Suspect suspect{values(question_.document.symbols), bridge_.ValuesIn(values)};
  for (const ClusterPlace& place : clusters) {
    Dim3 cluster{};
    std::ranges::transform(place, cluster.begin(),
                           [&](const Formula& part) { return Narrow(suspect.at(part)); });
    if (!std::ranges::contains(suspect.clusters, cluster)) suspect.clusters.push_back(cluster);
  }
  return suspect;
}

void SizeAttempt::AddSuspect(Suspect suspect) {
  suspects_.push_back(std::move(suspect));
  if (depth_ == Depth::kGlance) throw Ended{};
}

void SizeAttempt::NoteProof(const SizeClaim& claim, const Decision& decision) {
  const Rule rule = claim.requirement.rule;
  grounds_.rules.insert(rule);
  const int line = Findings(code_).LineOf(claim.pc);
  for (const std::string& script : decision.scripts) {
    grounds_.obligations.push_back(
        {Cat("line_", line, '-', rule),
         Cat("; ", rule, " at line ", line, " of the PTX: ",
             decision.proved() ? Verdict::kProved : Verdict::kRefuted, '\n', script)});
  }
}

// After a failure, the other claims are asked only for one at lesser sizes.
std::vector<Suspect> SizeAttempt::FailuresAmong(const std::vector<SizeClaim>& claims) {
  std::vector<Suspect> failures;
  Decider decider = decider_;
  for (const SizeClaim& claim : claims) {
    const Rule rule = claim.requirement.rule;
    if (question_.Allows(rule) && std::ranges::contains(kWaivableClaims, rule)) {
      grounds_.assumptions.push_back(Cat(rule, " is waived by `allow`"));
      continue;
    }
    for (const Requirement& part : claim.parts) {
      const Decision decision = decider.Decide(part);
      if (const auto* const undecided = std::get_if<Undecided>(&decision.outcome)) {
        if (!failures.empty() || !suspects_.empty()) break;
        throw Unfollowed{claim.pc,
                         Cat("Z3 could not decide whether ", claim.words, ": ", undecided->reason)};
      }
      NoteProof(claim, decision);
      if (decision.proved()) continue;
      Suspect& suspect =
          failures.emplace_back(SuspectAt(decision.refuted()->smallest, claim.clusters));
      suspect.pc = claim.pc;
      suspect.doubt = Cat("it was not shown that ", claim.words);
      suspect.requirement = claim.requirement;
      suspect.failing = FailingCase(claim, suspect.at);
      if (depth_ == Depth::kGlance) return failures;
      decider.domain.assumed =
          decider_.domain.assumed && AreLess(decider.domain.symbols, suspect.sizes);
      decider.effort = Solver::kQuickEffort;
      decider.writes_scripts = false;
    }
  }
  return failures;
}

void SizeAttempt::Require(const std::vector<SizeClaim>& claims) {
  for (Suspect& failure : FailuresAmong(claims)) AddSuspect(std::move(failure));
  // The proof has failed, so further claims can only give a smaller size.
  if (!suspects_.empty()) decider_.effort = Solver::kQuickEffort;
}

// The finest view whose bounds every visit keeps to. Failing that, the finest that has their boxes.
void SizeAttempt::ChooseView(size_t tensor, std::vector<Box>& boxes) {
  std::optional<std::pair<TensorView, std::vector<Box>>> first;
  std::vector<Suspect> failures;
  const Visit* unboxed = nullptr;
  const bool is_written = std::ranges::any_of(outline_.visits, [&](const Visit& visit) {
    return visit.tensor == tensor && visit.effect != Effect::kRead;
  });
  for (const TensorView& view : ViewsOf(launch_.tensors[tensor])) {
    // A load may take in the padding between elements, and a store may not.
    if (view.is_flat && is_written && !launch_.tensors[tensor].is_dense) break;
    unboxed = nullptr;
    for (size_t i = 0; i < boxes.size() && !unboxed; ++i) {
      const Visit& visit = outline_.visits[i];
      if (visit.tensor != tensor) continue;
      const std::optional<Box> box = BoxOf(visit, view);
      if (!box) unboxed = &visit;
      boxes[i] = box.value_or(Box{});
    }
    if (unboxed) continue;
    const size_t obligations = grounds_.obligations.size();
    std::vector<Suspect> own = FailuresAmong(BoundsClaims(context(), tensor, view, boxes));
    hints_.append_range(std::exchange(failures, std::move(own)));
    if (failures.empty()) return views_.push_back(view);
    if (!view.is_flat) grounds_.obligations.resize(obligations);
    if (!first) first = {view, boxes};
  }
  if (!first)
    throw Unfollowed{unboxed ? unboxed->pc : kNoPc,
                     Cat("what it touches of ", launch_.tensors[tensor].name, " is no box")};
  views_.push_back(first->first);
  boxes = std::move(first->second);
  for (Suspect& failure : failures) AddSuspect(std::move(failure));
}

void SizeAttempt::ProveClaims() {
  Run([&] {
    Draw();
    // An address that is plainly aligned makes no claim.
    Require(AlignmentClaims(context()));
    Require(TensorCopyClaims(context()));
    std::vector<Box> boxes(outline_.visits.size());
    for (size_t tensor = 0; tensor < launch_.tensors.size(); ++tensor) ChooseView(tensor, boxes);
    Require(DemandClaims(context()));
    const bool has_statements = !launch_.sample.statements.empty();
    Require(OverflowClaims(context(), AssignRoles(outline_, has_statements, {})));
    tiles_ = FindTiles(launch_, outline_, views_, boxes);
    const Roles roles = AssignRoles(outline_, has_statements, tiles_.EdgesOfSums(outline_));
    Require(MaskClaims(context(), roles, tiles_));
    Require(RaceClaims(context(), tiles_));
    Require(CoverClaims(context(), roles, tiles_));
    roles_ = roles;
  });
}

}  // namespace atomcheck
