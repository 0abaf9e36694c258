// What one cluster of a kernel does at every size: its index arithmetic as formulas.
//
// Threads stay concrete, and all of them go through the code together. Each operation runs under a
// guard, the condition on which a thread comes to it. A loop whose length is a formula is gone
// through once, with a variable for its turn. Data are not followed: they get opaque variables.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <ranges>
#include <vector>

#include "src/outline/loop_nest.h"
#include "src/outline/open_launch.h"
#include "src/outline/provisos.h"

namespace atomcheck {

struct Held {
  Formula value;
  const Provisos* provisos = nullptr;
  bool operator==(const Held&) const = default;
};

// These have an entry for each thread of the cluster, whose warps are taken as whole.
using Column = std::shared_ptr<const std::vector<Held>>;
using Guards = std::shared_ptr<const std::vector<Formula>>;

// The threads that may run.
inline auto ThreadsOf(const Guards& guards) {
  return std::views::iota(size_t{0}, guards->size()) |
         std::views::filter([guards](size_t thread) { return !(*guards)[thread].Is(0); });
}

struct Passage;

// A loop that has been gone through once for all its turns.
struct Induction {
  AtomId turn = 0;
  Pc header = 0;
  Guards entered;
  std::vector<Formula> last_turn;               // Of each thread that enters it.
  std::vector<Formula> reached;                 // Whether that thread comes to `turn`.
  std::vector<Formula> goes_on;                 // Whether it comes to the next.
  std::map<Reg, std::vector<Formula>> strides;  // Of registers that grow evenly.
};

// One time through a loop's body, or through the function's.
struct Passage {
  const Passage* outer = nullptr;
  std::optional<Induction> induction;
  // By loop: one for each turn, or one with an induction.
  std::map<size_t, std::vector<const Passage*>> inner;
};

struct Site {
  const Passage* passage = nullptr;
  Pc pc = 0;
  Guards guards;
};

struct Usage {
  enum class Role : uint8_t {
    kSteers,  // It decides what happens on the chip.
    kData,
    kGuards,  // It is a branch's or an instruction's predicate.
  };

  Role role = Role::kSteers;
  Site site;
  std::optional<Reg> reg;
  Column values;
};

// A variable for what no formula follows.
struct Opaque {
  enum class Kind : uint8_t {
    kData,      // It comes from memory, or from nowhere.
    kLoaded,    // The same, straight from a tensor.
    kComputed,  // From its inputs.
    kCarried,   // Round a loop. Its inputs are its first value and its next.
  };

  Kind kind = Kind::kData;
  Site site;
  std::vector<Usage> inputs;
};

// One thread's access of a tensor.
struct Visit {
  const Passage* passage = nullptr;
  Pc pc = 0;
  size_t thread = 0;
  size_t tensor = 0;
  Effect effect = Effect::kRead;
  bool is_atomic_in_grid = false;
  Formula guard;         // On which its instruction runs.
  Formula moves;         // On which it touches the tensor too. A masked cp.async does not.
  Formula offset_bytes;  // Of a tensor copy, that of its map.
  Formula size_bytes;
  int64_t align_bytes = 1;
  const Provisos* provisos = nullptr;
  std::optional<Reg> base;  // The register that gives the address, unless a map does.
  std::shared_ptr<const OpenMap> map;
  std::vector<Formula> coords;
};

// A result with a comparison in it.
struct Comparison {
  Site site;
  Reg reg = 0;
  Column values;
};

// What must be true of each thread that comes to a place.
struct Demand {
  enum class Kind : uint8_t { kNoTrap, kLoopEnds, kPositiveDivisor };
  Kind kind;
  Site site;
  std::vector<Formula> holds;
};

struct Outline {
  std::deque<Passage> passages;  // The first is the function's.
  ProvisoPool provisos;
  std::map<AtomId, Opaque> opaques;
  std::vector<Usage> uses;
  std::vector<Visit> visits;
  std::vector<Comparison> comparisons;
  std::vector<Demand> demands;
  std::vector<const Passage*> inductions;
  std::set<Reg> opaque_registers;  // At some time they hold what is no function of the sizes.

  // Whether it has no opaque variable.
  bool IsClosed(const Formula& formula) const {
    return std::ranges::none_of(formula.atoms(), [&](AtomId id) { return opaques.contains(id); });
  }
};

// Those of the loops around it, the outermost first.
std::vector<const Induction*> InductionsAround(const Passage* passage);

struct OutlineInput {
  const OpenLaunch& launch;
  const Code& code;
  Flow& flow;
  const LoopNest& loops;
  Algebra& algebra;
  std::chrono::steady_clock::time_point deadline;
};

// It throws Unfollowed.
void DrawOutline(const OutlineInput& input, Outline& outline);

}  // namespace atomcheck
