#include "src/visits/inverse.h"

#include "src/formula/division.h"
#include "src/formula/substitution.h"

namespace atomcheck {
namespace {

// It takes each sum apart as digits, the heaviest first. A quotient of the variables, such as the
// row of `tile / across`, is an unknown of its own.
class Inversion {
 public:
  explicit Inversion(const std::vector<AtomId>& variables) : variables_(variables) {}

  void Add(const Formula& origin, const Formula& target) { excesses_.push_back(origin - target); }

  std::map<AtomId, Formula> Solve() {
    while (!excesses_.empty()) {
      const auto simplest = std::ranges::min_element(
          excesses_, {}, [&](const Formula& excess) { return UnknownsIn(excess).size(); });
      const Formula excess = *simplest;
      excesses_.erase(simplest);
      TakeApart(excess);
    }
    for (const AtomId variable : variables_) solved_.try_emplace(variable, 0);
    return solved_;
  }

 private:
  bool IsUnknown(const Formula& formula) const {
    return std::ranges::any_of(variables_,
                               [&](AtomId variable) { return formula.Mentions(variable); });
  }

  std::vector<AtomId> UnknownsIn(const Formula& excess) const {
    std::vector<AtomId> unknowns = excess.atoms();
    std::erase_if(unknowns, [&](AtomId atom) { return !IsUnknown(excess.algebra().Of(atom)); });
    return unknowns;
  }

  void Set(Algebra& algebra, AtomId atom, const Formula& value) {
    solved_[atom] = value;
    Replacement replacement(atom, value);
    std::ranges::transform(excesses_, excesses_.begin(), std::ref(replacement));
    const FormulaAtom& quotient = algebra[atom];
    // If nothing else fixes the dividend, its least value will do.
    if (quotient.kind == FormulaAtom::Kind::kQuotient)
      excesses_.push_back(quotient.first - value * quotient.second);
  }

  void TakeApart(Formula excess) {
    for (std::vector<AtomId> unknowns; !(unknowns = UnknownsIn(excess)).empty();) {
      Algebra& algebra = excess.algebra();
      const auto weight = [&](AtomId atom) {
        return DivideTerms(excess, algebra.Of(atom)).quotient;
      };
      const AtomId heaviest = std::ranges::max(unknowns, {}, [&](AtomId atom) {
        return std::pair(weight(atom).bounds().low, weight(atom).bounds().high);
      });
      Replacement zeros;
      for (const AtomId atom : unknowns) zeros.Set(atom, 0);
      if (weight(heaviest).bounds().low < 1 || IsUnknown(weight(heaviest))) return;
      const Formula digit = FloorQuotient(-zeros(excess), weight(heaviest));
      Set(algebra, heaviest, digit);
      excess = Replacement(heaviest, digit)(excess);
    }
  }

  const std::vector<AtomId>& variables_;
  std::vector<Formula> excesses_;  // Each origin less its target.
  std::map<AtomId, Formula> solved_;
};

}  // namespace

std::map<AtomId, Formula> GuessInstance(const std::vector<AtomId>& variables,
                                        const std::vector<Formula>& origins,
                                        const std::vector<Formula>& targets) {
  Inversion inversion(variables);
  for (size_t i = 0; i < origins.size(); ++i) inversion.Add(origins[i], targets[i]);
  return inversion.Solve();
}

}  // namespace atomcheck
