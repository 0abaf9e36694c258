#include "src/lower/atoms.h"

#include <algorithm>

#include "src/catalogue/traits.h"
#include "src/ir/injectivity.h"
#include "src/layout/algebra.h"
#include "src/layout/preimage.h"
#include "src/lower/atom_routes.h"
#include "src/semantics/instructions.h"

namespace atomcheck {
namespace {

// One thread, or a pair of CTAs, may start a whole copy, so that neither side is registers.
constexpr int64_t kMostUniformThreads = 2;

bool Repeats(const Layout& layout) { return Filter(layout).size() != layout.size(); }

// True at the first of the positions that differ only along stride-0 modes.
Expr IsFirstRepeat(const Layout& layout, const Expr& index) {
  Expr first = true;
  int64_t weight = 1;
  for (const Leaf& leaf : layout.leaves()) {
    if (leaf.stride == 0) first = first && Equal(index / weight % leaf.extent, 0);
    weight *= leaf.extent;
  }
  return first;
}

class AtomChecks {
 public:
  AtomChecks(const Atom& atom, const Traits& traits, InstructionPtr instruction, Part& part)
      : atom_(atom), traits_(traits), instruction_(std::move(instruction)), part_(part) {}

  bool Shape(int64_t element_bits) {
    bool fits = true;
    const auto require = [&](std::string_view key, bool holds, const std::string& message,
                             std::source_location site = std::source_location::current()) {
      fits &=
          part_.Require(Rule::kAtomShape, Where(key), holds, message, Consequence::kRefusal, site);
    };
    for (const Side side : kSides) {
      require(ToString(side), traits_.of(side).rank() == 2,
              Cat(side, " must have two modes, (thread, bit), not ", traits_.of(side).rank()));
    }
    if (!fits) return false;
    const int64_t threads = traits_.threads.size();
    for (const Side side : kSides) {
      const std::vector<int64_t> sizes = traits_.of(side).mode_sizes();
      require(ToString(side), sizes[0] == threads,
              Cat(side, " has ", Count(sizes[0], "thread"), ", but the atom has ", threads));
      if (instruction_) {
        require(ToString(side), sizes[1] == BitsOn(side),
                Cat(side, " gives each thread ", Count(sizes[1], "bit"), ", but ",
                    instruction_->name, side == Side::kSrc ? " reads " : " writes ", BitsOn(side)));
      } else if (traits_.of(side).size() > 1) {
        require(
            ToString(side), sizes[1] % element_bits == 0 || threads == 1,
            Cat(side, " gives each thread ", Count(sizes[1], "bit"), ", which is no multiple of ",
                element_bits, "; traits count bits, not elements"));
      }
    }
    if (instruction_) {
      require("threads", threads == instruction_->lanes * instruction_->ctas,
              Cat("the atom has ", Count(threads, "thread"), ", but ", instruction_->name,
                  " takes ", instruction_->lanes * instruction_->ctas));
      const int64_t distinct_bits = Filter(traits_.src.mode(1)).size();
      require("src", !instruction_->reads_descriptor() || distinct_bits == instruction_->from.bits,
              Cat("src names ", Count(distinct_bits, "bit"), ", but ", instruction_->name,
                  " reads ", instruction_->from.bits));
    }
    require(
        "threads",
        instruction_ ? RightInverse(traits_.threads).size() == threads : !Repeats(traits_.threads),
        Cat("threads = ", traits_.threads, " must name each lane once"));
    const Layout ref = CoalesceModes(traits_.ref);
    require("ref", ref == CoalesceModes(traits_.src) || ref == CoalesceModes(traits_.dst),
            "ref must be the same layout as src or as dst");
    if (atom_.undoes) {
      const Traits& other = atom_.undoes->value;
      require("inverse_of",
              other.src.mode_sizes() == traits_.dst.mode_sizes() &&
                  other.dst.mode_sizes() == traits_.src.mode_sizes(),
              "an inverse has the other atom's threads and bits, with src and dst exchanged");
    }
    return fits;
  }

  void Bijection() {
    for (const Side side : kSides) Injective(side);
    if (traits_.val_id) ValIdInjective(*traits_.val_id);
    if (Multicasts()) return;
    for (const Side side : kSides) InOtherImage(side);
    if (instruction_ || traits_.val_id || IsUniform()) return;
    const Layout named = Filter(traits_.src);
    part_.Require(
        Rule::kNotBijective, Where("src"), named.size() >= named.cosize(),
        Cat("the layouts name only ", named.size(), " of the ",
            RoundUp(named.cosize(), SmallestStride(named)),
            " bits that they span; is the innermost mode, the bits of an element, missing?"),
        Consequence::kWrongResult);
  }

  // Where the other atom takes a bit from p to q, this one must take it from q to p.
  void Undoes(const Located<Traits>& other) {
    const Layout& arrival = other.value.dst;
    const auto [thread, bit] = PointOf(arrival);
    const std::vector<Expr> start =
        Unflatten(Preimage(other.value.src, arrival(thread, bit)), other.value.src.mode_sizes());
    part_.requirements.push_back(
        {.rule = Rule::kWrongRoute,
         .location = other.location,
         .claim = Holds{{thread, bit},
                        true,
                        Equal(traits_.src(thread, bit), traits_.dst(start[0], start[1]))},
         .describe =
             [=](const Assignment& at) {
               return Cat("the other atom takes bit ", at(start[1]), " of thread ", at(start[0]),
                          " to bit ", at(bit), " of thread ", at(thread),
                          ", and this one does not take it back");
             },
         .shown = {{"thread", thread}, {"bit", bit}},
         .after = {Rule::kNotBijective}});
  }

 private:
  static std::pair<Expr, Expr> PointOf(const Layout& layout) {
    return {Expr::Index("thread", layout.mode(0).size()),
            Expr::Index("bit", layout.mode(1).size())};
  }

  static int64_t SmallestStride(const Layout& layout) {
    int64_t smallest = INT64_MAX;
    for (const Leaf& leaf : layout.leaves()) smallest = std::min(smallest, std::abs(leaf.stride));
    return std::max<int64_t>(smallest, 1);
  }

  Location Where(std::string_view key) const { return LocationIn(atom_, key); }

  // The copy engine's two sides pair up by bit index, so a multicast's source repeats.
  int64_t BitsOn(Side side) const {
    return instruction_->reads_descriptor() ? instruction_->to.bits
                                            : instruction_->operand(side).bits;
  }

  bool IsUniform() const {
    return traits_.threads.size() <= kMostUniformThreads &&
           Filter(traits_.src.mode(0)).size() == 1 && Filter(traits_.dst.mode(0)).size() == 1;
  }

  // Such traits pair their sides by bit index, and the source repeats.
  bool Multicasts() const {
    return (!instruction_ || instruction_->reads_descriptor()) && IsUniform() &&
           Repeats(traits_.src.mode(1)) && traits_.src.size() == traits_.dst.size() &&
           traits_.val_id;
  }

  // Whether a position counts. With no instruction to ask, threads may repeat on one side.
  Expr Counts(Side side, const Expr& thread, const Expr& bit) const {
    const Layout& layout = traits_.of(side);
    const Expr is_first =
        side == Side::kSrc && Multicasts() ? IsFirstRepeat(layout.mode(1), bit) : Expr(true);
    if (instruction_)
      return is_first && traits_.threads(thread) < instruction_->operand(side).lanes;
    const bool may_repeat = IsUniform() || !Repeats(traits_.of(Opposite(side)).mode(0));
    return is_first && (may_repeat ? IsFirstRepeat(layout.mode(0), thread) : Expr(true));
  }

  void Injective(Side side) {
    const Layout& layout = traits_.of(side);
    const auto [thread, bit] = PointOf(layout);
    const Distinct claim{.point = {thread, bit},
                         .other = Twins({thread, bit}),
                         .guard = Counts(side, thread, bit),
                         .key = layout(thread, bit),
                         .owner = {thread, bit}};
    std::vector<Holds> lemmas = InjectivityLemmas(TensorLayout::From(Filter(layout)));
    if (Repeats(layout)) {
      lemmas.push_back(
          {claim.point, claim.guard,
           IsFirstRepeat(layout.mode(0), thread) && IsFirstRepeat(layout.mode(1), bit)});
    }
    part_.requirements.push_back({.rule = Rule::kNotBijective,
                                  .location = Where(ToString(side)),
                                  .claim = claim,
                                  .describe =
                                      [=](const Assignment& at) {
                                        return Cat(side, " gives the number ", at(claim.key),
                                                   " both to bit ", at(bit), " of thread ",
                                                   at(thread), " and to bit ", at(claim.other[1]),
                                                   " of thread ", at(claim.other[0]));
                                      },
                                  .shown = {{"thread", thread},
                                            {"bit", bit},
                                            {"other_thread", claim.other[0]},
                                            {"other_bit", claim.other[1]}},
                                  .lemmas = lemmas,
                                  .side = side});
  }

  void ValIdInjective(const Layout& val_id) {
    const Expr bit = Expr::Index("bit", val_id.size());
    const Distinct claim{.point = {bit}, .other = Twins({bit}), .key = val_id(bit), .owner = {bit}};
    part_.requirements.push_back({.rule = Rule::kNotBijective,
                                  .location = Where("val_id"),
                                  .claim = claim,
                                  .describe =
                                      [=](const Assignment& at) {
                                        return Cat("val_id gives bits ", at(bit), " and ",
                                                   at(claim.other[0]), " one address");
                                      },
                                  .shown = {{"bit", bit}, {"other_bit", claim.other[0]}},
                                  .lemmas = InjectivityLemmas(TensorLayout::From(val_id))});
  }

  void InOtherImage(Side side) {
    const Layout& layout = traits_.of(side);
    const Layout& other = traits_.of(Opposite(side));
    const auto [thread, bit] = PointOf(layout);
    const Expr number = layout(thread, bit);
    const auto [other_thread, other_bit] = PointOf(other);
    part_.requirements.push_back(
        {.rule = Rule::kNotBijective,
         .location = Where(ToString(side)),
         .claim =
             Covers{
                 .variables = {thread, bit},
                 .target = {number},
                 .images = {{{other_thread, other_bit}, true, {other(other_thread, other_bit)}}}},
         .describe =
             [=](const Assignment& at) {
               return Cat(side, " gives bit ", at(bit), " of thread ", at(thread), " the number ",
                          at(number), ", which ", Opposite(side), " never uses, so that bit ",
                          side == Side::kSrc ? "goes nowhere" : "comes from nowhere");
             },
         .shown = {{"thread", thread}, {"bit", bit}},
         .after = {Rule::kNotBijective},
         .side = side});
  }

  const Atom& atom_;
  const Traits& traits_;
  InstructionPtr instruction_;
  Part& part_;
};

}  // namespace

bool LowerAtom(const Atom& atom, const InstructionPtr& instruction, int64_t element_bits,
               Program& program) {
  Part part{Subject::OfAtom(atom.name)};
  if (instruction) {
    RequireAvailable(*instruction, atom.source.LocationOf("instruction"), program, part);
    program.RestOn(instruction->evidence);
    if (instruction->works_in_place)
      program.Assume(
          Cat(atom.name, " is called in place: its destination registers are its source's"));
  }
  bool fits = true;
  if (atom.traits) {
    const bool has_tmem = instruction && TensorMemorySide(*instruction);
    const Traits traits = has_tmem ? WithValId(*atom.traits, *instruction,
                                               instruction->ParameterValues(atom.operands))
                                   : *atom.traits;
    AtomChecks checks(atom, traits, instruction, part);
    fits = checks.Shape(element_bits);
    if (fits || (!instruction && atom.traits->src.rank() == 2 && atom.traits->dst.rank() == 2)) {
      checks.Bijection();
    }
    if (fits && instruction) RequireTrueRoute(atom, traits, instruction, part);
    if (fits && atom.undoes) checks.Undoes(*atom.undoes);
  }
  if (!instruction && !atom.is_assignment) {
    program.Assume(Cat(
        atom.name, " names no instruction: only that it is well formed is checked, not its route"));
    program.RestOn(Evidence::kManual);
  }
  program.parts.push_back(std::move(part));
  return fits;
}

}  // namespace atomcheck
