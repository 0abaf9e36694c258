#include "src/outline/roles.h"

#include "src/formula/conditions.h"

namespace atomcheck {
namespace {

class Casting {
 public:
  Casting(const Outline& outline, bool has_statements)
      : outline_(outline), has_statements_(has_statements) {
    for (const Visit& visit : outline.visits)
      guards_[{visit.passage, visit.pc}][visit.thread] = visit.moves;
  }

  Roles Go(const std::map<Formula, Pc, ByKey>& never_masks) {
    for (const Usage& use : outline_.uses) {
      if (use.role == Usage::Role::kSteers) Steers(use);
      if (use.role == Usage::Role::kData) IsData(use);
      if (use.role == Usage::Role::kGuards) roles_.exact.push_back(&use);
    }
    for (const auto& [comparison, pc] : never_masks) Steers(comparison, pc);
    for (const Passage* body : outline_.inductions) KeepTrue(*body->induction);
    FindMasks();
    return std::move(roles_);
  }

 private:
  const Opaque* OpaqueOf(AtomId atom) const {
    const auto found = outline_.opaques.find(atom);
    return found == outline_.opaques.end() ? nullptr : &found->second;
  }

  std::optional<AtomId> FirstOpaque(const Formula& formula) const {
    const auto found =
        std::ranges::find_if(formula.atoms(), [&](AtomId id) { return OpaqueOf(id); });
    return found == formula.atoms().end() ? std::nullopt : std::optional(*found);
  }

  void KeepTrue(const Formula& formula) {
    for (const AtomId atom : ConditionsIn(formula))
      true_families_.insert(formula.algebra()[atom].first);
  }

  void KeepTrue(const Induction& induction) {
    Replacement before_first(induction.turn, -1);
    for (const size_t thread : ThreadsOf(induction.entered)) {
      KeepTrue(induction.goes_on[thread]);
      KeepTrue(induction.last_turn[thread]);
      // Compilers test before a loop what they test at its end.
      const Formula starts = before_first(induction.goes_on[thread]);
      if (Implies((*induction.entered)[thread], starts)) Steers(starts, induction.header);
    }
  }

  void Steers(const Usage& use) {
    roles_.exact.push_back(&use);
    for (const size_t thread : ThreadsOf(use.site.guards))
      Steers((*use.values)[thread].value, use.site.pc);
  }

  // The interpreter works an opaque value out itself, from inputs that then steer.
  void Steers(const Formula& formula, Pc pc) {
    if (formula.constant() || !seen_steering_.insert(formula.varying()).second) return;
    const std::optional<AtomId> opaque = FirstOpaque(formula);
    if (!opaque) {
      roles_.steering.try_emplace(formula.varying(), pc);
      return KeepTrue(formula);
    }
    if (steering_opaques_.insert(*opaque).second) {
      for (const Usage& input : OpaqueOf(*opaque)->inputs) Steers(input);
    }
    const auto [factor, rest] = DivideTerms(formula, formula.algebra().Of(*opaque));
    Steers(factor, pc);
    Steers(rest, pc);
  }

  std::vector<uint64_t> Numbered(const std::vector<Held>& values) const {
    std::map<Formula, uint64_t, ByKey> firsts;
    std::vector<uint64_t> numbers;
    for (const auto& [value, provisos] : values) {
      const uint64_t own = numbers.size();
      numbers.push_back(outline_.IsClosed(value) ? firsts.try_emplace(value, own).first->second
                                                 : own);
    }
    return numbers;
  }

  // True if it may hold a size.
  bool IsData(const Usage& use) {
    bool holds_size = false, steers = false;
    FormulaSet seen;
    for (const size_t thread : ThreadsOf(use.site.guards)) {
      const Formula& value = (*use.values)[thread].value;
      if (value.constant() || IsFilledLoad(value, (*use.site.guards)[thread], thread) ||
          !seen.insert(value.varying()).second)
        continue;
      // Where no statement follows the data, a choice between numbers is just some number.
      if (outline_.IsClosed(value) && !has_statements_) {
        holds_size = true;
      } else {
        holds_size |= HoldsSize(value, use.site.pc, steers);
      }
    }
    if (steers) roles_.exact.push_back(&use);
    if (holds_size && use.reg)
      roles_.blurred[{use.site.passage, use.site.pc}][*use.reg] = Numbered(*use.values);
    return holds_size;
  }

  bool HoldsSize(const Formula& value, Pc pc, bool& steers) {
    if (const std::optional<AtomId> choice = FirstCondition(value)) {
      bool holds_size = false;
      if (OpaqueOf(*choice)) {
        holds_size = HoldsSize(*choice);
      } else {
        Steers(value.algebra().Of(*choice), pc);
        steers = true;
      }
      for (const bool side : {true, false})
        holds_size |= HoldsSize(Cofactor(value, *choice, side), pc, steers);
      return holds_size;
    }
    if (outline_.IsClosed(value)) return !value.constant();
    if (!value.atom()) throw Unfollowed{pc, "it takes a sum of data and sizes"};
    return HoldsSize(*value.atom());
  }

  // What is computed is blurred where it is computed. A loop may hand a size on as it is.
  bool HoldsSize(AtomId atom) {
    const auto [known, is_new] = data_opaques_.try_emplace(atom, false);
    if (!is_new) return known->second;
    const Opaque& opaque = *OpaqueOf(atom);
    bool holds_size = false;
    for (const Usage& input : opaque.inputs)
      holds_size |= IsData(input) && (opaque.kind == Opaque::Kind::kCarried || !input.reg);
    return data_opaques_[atom] = holds_size;
  }

  // `mask ? loaded : 0`, under the load's own mask.
  bool IsFilledLoad(const Formula& value, const Formula& guard, size_t thread) {
    const std::optional<AtomId> loaded = FirstOpaque(value);
    if (!loaded || value.atom() || OpaqueOf(*loaded)->kind != Opaque::Kind::kLoaded) return false;
    const Site& load = OpaqueOf(*loaded)->site;
    const Formula mask = Given(guard, guards_[{load.passage, load.pc}][thread]);
    const auto [factor, rest] = DivideTerms(value, value.algebra().Of(*loaded));
    const Formula fill = Given(Not(mask), rest);
    if (factor != mask || !fill.constant() || rest != Not(mask) * fill) return false;
    return roles_.fills.try_emplace({load.passage, load.pc}, fill.offset()).first->second ==
           fill.offset();
  }

  // A family is a mask if every access that it bears on is let through by the same side of it.
  void FindMasks() {
    std::map<Formula, Pc, ByKey> guards;
    for (const Visit& visit : outline_.visits) guards.try_emplace(visit.moves, visit.pc);
    for (const auto& [guard, pc] : guards) {
      if (!outline_.IsClosed(guard)) throw Unfollowed{pc, "whether it runs is not followed"};
      for (const AtomId atom : ConditionsIn(guard)) {
        const Formula& family = guard.algebra()[atom].first;
        const Formula yes = Cofactor(guard, atom, true), no = Cofactor(guard, atom, false);
        const bool opens = Implies(no, yes);
        if ((!opens && !Implies(yes, no)) ||
            roles_.masks.try_emplace(family, opens).first->second != opens)
          true_families_.insert(family);
      }
    }
    for (const Formula& family : true_families_) roles_.masks.erase(family);
    for (const auto& [guard, pc] : guards) Steers(roles_.WithMasksOpen(guard), pc);
  }

  const Outline& outline_;
  const bool has_statements_;
  Roles roles_;
  std::map<SiteKey, std::map<size_t, Formula>> guards_;
  FormulaSet seen_steering_, true_families_;
  std::set<AtomId> steering_opaques_;
  std::map<AtomId, bool> data_opaques_;
};

}  // namespace

Formula Roles::WithMasksOpen(Formula formula) const {
  for (const AtomId atom : ConditionsIn(formula)) {
    if (formula.constant()) break;
    const auto mask = masks.find(formula.algebra()[atom].first);
    if (mask != masks.end()) formula = Cofactor(formula, atom, mask->second);
  }
  return formula;
}

Roles AssignRoles(const Outline& outline, bool has_statements,
                  const std::map<Formula, Pc, ByKey>& never_masks) {
  return Casting(outline, has_statements).Go(never_masks);
}

}  // namespace atomcheck
