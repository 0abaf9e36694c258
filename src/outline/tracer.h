// The registers of all of a cluster's threads as formulas, and what each operation does to them.
#pragma once

#include "src/kernel/route_tables.h"
#include "src/outline/outline.h"

namespace atomcheck {

using Helds = std::vector<Held>;

class Tracer {
 public:
  Tracer(const OutlineInput& input, Outline& outline);

  size_t threads() const { return threads_; }
  Guards AtStart() const;

  // What the register holds where the guards are true.
  Column Read(Reg reg, const Guards& guards);
  void Write(Reg reg, const Guards& guards, const Helds& values);
  // Sets it for threads that may run, whatever it is where they do not.
  void Overwrite(Reg reg, const Guards& guards, const Helds& values);
  Formula NewOpaque(Reg reg, Opaque opaque);
  // The guards of the threads whose predicate is true.
  Guards Guarded(const Site& site);
  // Any operation but a jump, a trap or an exit, under guards that have its predicate.
  void Execute(const Site& site);

  // All that trying a loop one way changes.
  struct State {
    std::vector<Column> registers;
    // Maps that the kernel builds, by their addresses in shared memory and then in global memory.
    struct Draft {
      std::string bytes = std::string(kTensorMapBytes, '\0');
      std::map<std::pair<action::MapPart, size_t>, Held> open_fields;
    };
    std::map<Int, Draft> drafts;
    std::map<Formula, Draft, ByKey> published;
  };
  State state;
  // Whether a register with one definition can be written by some threads that read an older value
  // later.
  bool keeps_old_values = false;
  // Carried values that may yet prove to be counters, so that adding to them is followed.
  std::set<AtomId> tentative;
  // Whether this time through a loop only serves to solve its counters, and will be forgotten.
  bool is_trial = false;

 private:
  const Operation& OperationAt(const Site& site) const { return code_.operations[site.pc]; }
  void Preset(Reg reg);
  void Act(const Site& site);
  Held Chosen(const Held& condition, const Held& if_true, const Held& if_false);
  bool HasData(const Formula& formula) const;
  Usage UseOf(Usage::Role role, const Site& site, Reg reg);
  void Record(Usage use);
  void Steer(const Site& site, const std::vector<Formula>& values);
  // The results become opaque, and the operands are used as data or as the results are.
  void ComputeOpaquely(const Site& site);
  void WriteOpaque(const Site& site, Reg reg, Opaque opaque);
  void NoteOnChip(const Site& site, const std::vector<Reg>& data, const std::vector<Reg>& others);

  // arithmetic.cc
  void Compute(const Site& site, const ScalarInstruction& scalar);
  void NoteDivisors(Demand positive);
  bool CanFollow(const ScalarInstruction& scalar, std::span<const Held> inputs) const;
  // The result is right only if the divisor, where there is one, `is_positive`.
  Held ComputeFormula(const Site& site, const ScalarInstruction& scalar, std::span<Held> inputs,
                      Formula& is_positive);
  Held AsNumber(const Site& site, Reg reg, const Held& held, PtxType type, bool widens);
  void Cast(const Site& site, const action::CastAddress& cast);
  void Shuffle(const Site& site, const action::Shuffle& shuffle);
  void Elect(const Site& site);

  // accesses.cc
  void Copy(const Site& site, const action::LaneCopy& copy);
  bool LoadParameters(const Site& site, const action::LaneCopy& copy);
  Formula ParameterAt(const Site& site, int64_t address, int64_t size_bytes) const;
  void LoadResults(const Site& site, const action::LaneCopy& copy, std::span<const Visit> visits);
  void Copy(const Site& site, const action::EngineCopy& copy);
  void CopyBox(const Site& site, const action::EngineCopy& copy);
  std::shared_ptr<const OpenMap> MapAt(const Site& site, Held& address) const;
  void Replace(const Site& site, const action::ReplaceInMap& replace);
  void Publish(const Site& site, const action::PublishMap& publish);
  // Adds one for each thread whose address is a tensor's, and has the other addresses steer.
  // `moves` is within the site's guards.
  std::span<Visit> AddVisits(const Site& site, const Address& address, const Guards& moves,
                             const Visit& model);
  void Locate(const Site& site, const Held& address, Visit& visit) const;

  const OpenLaunch& launch_;
  const Code& code_;
  Flow& flow_;
  const LoopNest& loops_;
  Algebra& algebra_;
  Outline& outline_;
  const size_t threads_per_cta_, threads_;
  RouteTables routes_;
  std::map<std::pair<Formula::Key, const FormulaNode*>, Formula> given_;
};

inline Column ColumnOf(Helds values) { return std::make_shared<const Helds>(std::move(values)); }
inline Guards GuardsOf(std::vector<Formula> guards) {
  return std::make_shared<const std::vector<Formula>>(std::move(guards));
}
inline bool HasAny(const Guards& guards) {
  return std::ranges::any_of(*guards, [](const Formula& guard) { return !guard.Is(0); });
}

// The bits of a register of this width as a number, with a sign unless it is a predicate.
Int AsHeld(Int bits, int width_bits);

}  // namespace atomcheck
