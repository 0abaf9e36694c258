// Requirements: what must be true of a program, as values that can be proved, evaluated and
// printed.
//
// Each claim is made for every value of the program's symbols that its assumptions allow. Variables
// are listed in the order in which a counterexample is made small.
#pragma once

#include <functional>
#include <source_location>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "src/base/error.h"
#include "src/expr/evaluate.h"
#include "src/ir/rule.h"
#include "src/ir/side.h"
#include "src/ir/subject.h"

namespace atomcheck {

// Wherever the premise is true, so is the conclusion.
struct Holds {
  std::vector<Expr> variables;
  Expr premise = true;
  Expr conclusion;
};

// Two guarded points with the same key have the same owner.
struct Distinct {
  std::vector<Expr> common;  // Variables that both points share.
  std::vector<Expr> point;
  std::vector<Expr> other;  // Twins of `point`, which name the second point of a counterexample.
  Expr guard = true;
  Expr key;
  std::vector<Expr> owner;

  Expr AtOther(const Expr& expr) const { return Substitute(expr, Pair(point, other)); }
  Holds AsHolds() const {
    const Expr same_owner = AllEqual(owner, Substitute(owner, Pair(point, other)));
    return {Concat(Concat(common, point), other), guard && AtOther(guard) && !same_owner,
            !Equal(key, AtOther(key))};
  }
};

// The values that `image` takes at the guarded points.
struct Image {
  std::vector<Expr> variables;
  Expr guard = true;
  std::vector<Expr> image;

  // True only where some point reaches `target`, and at all such places if the image is a sum of
  // digits, as the usual tilings are.
  Expr Reaches(const std::vector<Expr>& target) const;
};

// Wherever the premise is true, `target` is in one of the images.
struct Covers {
  std::vector<Expr> common;  // Variables that the images may use too.
  std::vector<Expr> variables;
  Expr premise = true;
  std::vector<Expr> target;
  std::vector<Image> images;
};

using Claim = std::variant<Holds, Distinct, Covers>;

// What a GPU does when a requirement is broken. The simulator runs only the first kind.
enum class Consequence : uint8_t {
  kWrongResult,
  kRefusal,  // By the compiler or the driver.
  kMisalignedAddress,
  kIllegalAddress,
  kIllegalInstruction,
  kLaunchFailure,
  kHang,
};

using Describe = std::function<std::string(const Assignment& counterexample)>;

struct Requirement {
  Rule rule;
  Location location;
  Claim claim;
  Describe describe;
  // Named values that belong in the witness, besides the symbols.
  std::vector<std::pair<std::string, Expr>> shown;
  Severity severity = Severity::kError;
  Consequence consequence = Consequence::kWrongResult;
  // Claims that settle it if they all hold, and that are mostly easier.
  std::vector<Holds> lemmas;
  // It says nothing new once one of these rules is broken in the same part.
  std::vector<Rule> after;
  std::optional<Side> side;  // Where it is about one of an atom's two layouts.
  // Where in atomcheck it is made, so that tests can drop each claim by itself.
  std::source_location site = std::source_location::current();
};

// The requirements of one atom, tensor map or step.
struct Part {
  Subject subject;
  std::vector<Requirement> requirements;
  // Rules that cannot be decided for want of a fact, and which fact that is.
  std::vector<std::pair<Rule, std::string>> doubts;

  // A fact that lowering has already worked out.
  bool Require(Rule rule, Location location, bool holds, std::string message,
               Consequence consequence = Consequence::kRefusal,
               std::source_location site = std::source_location::current());
  void Warn(Rule rule, Location location, std::string message,
            std::source_location site = std::source_location::current());
};

// A claim about symbols alone, whose message quotes `value` between `before` and `after`.
struct ValueRequirement {
  Rule rule;
  Location location;
  Expr holds;
  std::string before;
  Expr value;
  std::string after;
  Consequence consequence;

  void AddTo(Part& part, std::source_location site = std::source_location::current()) const;
};

}  // namespace atomcheck
