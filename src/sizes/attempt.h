// One try at proving a kernel for all the sizes that some assumptions allow.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "src/outline/roles.h"
#include "src/sizes/question.h"
#include "src/sizes/suspect.h"
#include "src/verify/decide.h"
#include "src/visits/tiles.h"

namespace atomcheck {

class SizeAttempt {
 public:
  // A glance ends at the first failure, and does not make that small.
  enum class Depth : uint8_t { kThorough, kGlance };

  SizeAttempt(const SizeQuestion& question, const Expr& assumed, Depth depth);

  // What the kernel does to its tensors, by Z3.
  void ProveClaims();
  // Then, if `can_rehearse`, what it does on the chip.
  void ProveOnChip();

  bool can_rehearse() const { return roles_.has_value() && !obstacle_; }
  bool is_proved() const { return is_rehearsed_ && suspects_.empty() && !obstacle_; }
  const std::optional<Unfollowed>& obstacle() const { return obstacle_; }
  // With those failures that were no bar to going on, the least sizes first.
  std::vector<Suspect> Leads() const;
  const std::vector<Suspect>& suspects() const { return suspects_; }
  // Where a rehearsal had a warning that the least sizes have not.
  const std::vector<Suspect>& warned() const { return warned_; }

  const Decider& decider() const { return decider_; }
  const Code& code() const { return code_; }
  const OpenLaunch& launch() const { return launch_; }
  const Algebra& algebra() const { return algebra_; }
  const LoopNest& loops() const { return *loops_; }
  const Outline& outline() const { return outline_; }

  struct Grounds {
    std::set<Rule> rules;  // That Z3 has had a claim of.
    std::vector<Obligation> obligations;
    std::vector<std::string> assumptions;
    Evidence evidence = Evidence::kHardware;
    int64_t rehearsals = 0;
  };
  const Grounds& grounds() const { return grounds_; }

 private:
  struct Ended {};
  ClaimContext context() { return {launch_, outline_, algebra_, bridge_}; }
  template <typename Stage>
  void Run(Stage stage);

  // attempt.cc
  void Draw();
  void ChooseView(size_t tensor, std::vector<Box>& boxes);
  std::vector<Suspect> FailuresAmong(const std::vector<SizeClaim>& claims);
  void Require(const std::vector<SizeClaim>& claims);
  void NoteProof(const SizeClaim& claim, const Decision& decision);
  Suspect SuspectAt(const Assignment& values, const std::vector<ClusterPlace>& clusters) const;
  void AddSuspect(Suspect suspect);

  // on_chip.cc
  Answer Find(const Formulas& conditions, bool is_least);
  bool Judge(const Formulas& conditions, const KernelOutcome& outcome);
  std::vector<Suspect> SuspectsOf(Formulas conditions, const KernelFinding& found);
  Pc PcOf(const PtxInstruction* text) const;

  const SizeQuestion& question_;
  const Depth depth_;
  Decider decider_;
  Algebra algebra_;
  Bridge bridge_{algebra_};
  OpenLaunch launch_;
  Code code_;
  std::unique_ptr<LoopNest> loops_;
  Outline outline_;
  std::vector<TensorView> views_;
  Tiles tiles_;
  std::optional<Roles> roles_;
  bool is_rehearsed_ = false;
  std::optional<Unfollowed> obstacle_;
  std::vector<Suspect> suspects_, hints_, warned_;
  std::set<std::pair<Rule, const PtxInstruction*>> warnings_;
  Grounds grounds_;
};

template <typename Stage>
void SizeAttempt::Run(Stage stage) try {
  stage();
} catch (const Unfollowed& unfollowed) {
  obstacle_ = unfollowed;
} catch (const NoFormula&) {
  obstacle_ = {.reason = "its index arithmetic is too involved"};
} catch (const InputError& error) {
  // As when a product of sizes passes 128 bits.
  obstacle_ = {.reason = error.what()};
} catch (const Ended&) {
  roles_.reset();
}

}  // namespace atomcheck
