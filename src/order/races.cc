#include "src/order/races.h"

#include <utility>

#include "src/expr/fold.h"
#include "src/ir/injectivity.h"

namespace atomcheck {
namespace {

bool AreBothWrites(const Touch& one, const Touch& other) {
  return one.access.writes() && other.access.writes();
}

// A store of less than a byte writes the whole byte back.
Expr ShareAByte(const Access& one, const Access& other) {
  const Expr first_bit = other.bit / kByteBits * kByteBits;
  const Expr end_bit = (other.bit + (other.run_bits + kByteBits - 1)) / kByteBits * kByteBits;
  return Overlaps(one, first_bit, end_bit - first_bit);
}

bool MaySplitBytes(const Touch& touch) {
  return touch.access.run_bits % kByteBits != 0 ||
         (touch.label && touch.label->tensor->type.bits % kByteBits != 0);
}

// Who makes an access: "thread 3", "the transfer", "the transfer of CTA 1".
std::string WhoAt(const Access& access, const Assignment& at) {
  if (access.actor.mover == Mover::kThreads) return Cat("thread ", at(access.thread));
  return access.actor.cta == 0 ? "the transfer" : Cat("the transfer of CTA ", access.actor.cta);
}

// Two touches, each at a point of its own.
class Meeting {
 public:
  Meeting(Touch earlier, Touch later, std::vector<Expr> blocks)
      : earlier_(std::move(earlier)), later_(std::move(later)), blocks_(std::move(blocks)) {}

  const Access& earlier() const { return earlier_.access; }
  const Access& later() const { return later_.access; }

  // Wherever the two meet, `is_safe`. `why_not` ends the message.
  void Require(const Expr& is_safe, Rule rule, Severity severity, const std::string& why_not,
               Part& part, std::source_location site = std::source_location::current()) const {
    const Expr both_happen = earlier().guard && later().guard;
    const Expr meet = both_happen && AddressesMeet();
    if (Folded(meet && !is_safe).Is(0)) return;
    std::vector<Holds> lemmas;
    if (MeetOnlyInElements()) {
      const TensorLayout& layout = earlier_.label->tensor->layout;
      const Expr one_element = AllEqual(earlier_.label->element, later_.label->element);
      if (Folded(one_element).Is(0) && IsPlainlyInjective(layout)) return;
      lemmas = InjectivityLemmas(layout);
      lemmas.insert(lemmas.begin(),
                    {Concat(blocks_, Concat(later_.variables(), earlier_.variables())),
                     both_happen && one_element, is_safe});
    }
    part.requirements.push_back(
        {.rule = rule,
         .location = later_.location,
         .claim = Holds{Concat(blocks_, Concat(later().index, earlier().index)), meet, is_safe},
         .describe = Wording(why_not),
         .shown = {{"thread", later().thread},
                   {"other_thread", earlier().thread},
                   {"address", FirstCommonBit() / kByteBits}},
         .severity = severity,
         .lemmas = std::move(lemmas),
         .after = {rule, Rule::kOutOfBounds, Rule::kNotContiguous},
         .site = site});
  }

 private:
  bool MayMeetWithinAByte() const {
    return AreBothWrites(earlier_, later_) && (MaySplitBytes(earlier_) || MaySplitBytes(later_));
  }

  Expr AddressesMeet() const {
    return MayMeetWithinAByte() ? ShareAByte(earlier(), later())
                                : Overlaps(earlier(), later().bit, later().run_bits);
  }

  // Elements are much easier to compare than addresses, above all where strides are symbols.
  bool MeetOnlyInElements() const {
    const auto is_proved = [](const Touch& touch) { return touch.label && touch.label->is_proved; };
    return is_proved(earlier_) && is_proved(later_) && !MayMeetWithinAByte() &&
           HaveOneGeometry(*earlier_.label->tensor, *later_.label->tensor);
  }

  Expr FirstCommonBit() const { return Max(earlier().bit, later().bit); }

  Describe Wording(const std::string& why_not) const {
    const bool is_one_step = earlier_.step() == later_.step();
    return [first = earlier(), second = later(), first_name = NamerOf(earlier_, FirstCommonBit()),
            second_name = NamerOf(later_, FirstCommonBit()), why_not,
            when = is_one_step ? " in the same step"
                               : Cat(" in step ", earlier_.step() + 1)](const Assignment& at) {
      const std::string name = second_name(at);
      const std::string other_name = first_name(at);
      return Cat(WhoAt(second, at), ' ', second.effect, ' ', name,
                 second.cta == second.actor.cta || second.space == Space::kGlobal
                     ? ""
                     : Cat(" in CTA ", second.cta),
                 ", which ", WhoAt(first, at), ' ', first.effect,
                 other_name == name ? "" : " as " + other_name, when, why_not);
    };
  }

  Touch earlier_, later_;
  std::vector<Expr> blocks_;
};

Rule RuleOf(const Touch& earlier, const Touch& later) {
  const auto is_asynchronous = [](const Touch& touch) {
    return touch.access.actor.completion != Completion::kAtOnce;
  };
  const bool both_in_flight = is_asynchronous(earlier) && is_asynchronous(later);
  return AreBothWrites(earlier, later) && both_in_flight ? Rule::kWriteRace : Rule::kMissingBarrier;
}

// The second block of a claim about two. Only global memory is common to them.
std::vector<Expr> OtherBlock(const Touch& touch, const BlockGrid& grid) {
  return touch.access.space == Space::kGlobal ? Twins(grid.block) : grid.block;
}

void RequireOneBlock(const Touch& earlier, const Touch& later, const BlockGrid& grid, Part& part) {
  if (earlier.access.space != Space::kGlobal || CountPoints(grid.block) == 1) return;
  const std::vector<Expr> other = OtherBlock(earlier, grid);
  const Meeting meeting(earlier.Twin(Pair(grid.block, other)), later, Concat(grid.block, other));
  meeting.Require(AllEqual(grid.block, other), RuleOf(earlier, later), Severity::kError,
                  " from another block, and no barrier orders blocks", part);
}

void RequireOrderedInBlock(const Touch& earlier, const Touch& later, const BlockGrid& grid,
                           Part& part) {
  const Order order = OrderOf(earlier.moment, later.moment);
  if (order.always) return;
  const Meeting meeting(earlier.Twin(), later, grid.block);
  const Expr& one = meeting.earlier().thread;
  const Expr& other = meeting.later().thread;
  const int64_t lanes = grid.target.architecture->warp_lanes;
  const Rule rule = RuleOf(earlier, later);
  const Expr in_first_block = AreInFirstBlock(earlier, later, grid);
  const auto require = [&](const std::string& why_not,
                           std::source_location site = std::source_location::current()) {
    meeting.Require(order.Orders(one / lanes, other / lanes, in_first_block), rule,
                    Severity::kError, why_not, part, site);
  };
  const Actor& actor = earlier.access.actor;
  switch (order.missing) {
    case Missing::kWait:
      return require(Cat(", with no expect_tx between for that load",
                         grid.target.cluster_ctas > 1 ? Cat(" in CTA ", actor.signalled_cta) : ""));
    case Missing::kPeersWait:
      return require(Cat(", and nothing tells CTA ", later.access.actor.cta,
                         " that it is done\nthat takes an expect_tx in CTA ", actor.signalled_cta,
                         ", and then barrier = \"cluster\""));
    case Missing::kOwnWait:
      return require(Cat(", and both may be in flight\n", actor.completion,
                         " is taken to stand before a barrier, if there is one between"));
    case Missing::kBarrier:
      require(", with no barrier between");
      break;
    case Missing::kClusterBarrier:
      require(
          ", with no cluster barrier between\nbarrier = true holds back only each CTA's own "
          "threads");
      break;
  }
  meeting.Require(order.Orders(one, other, in_first_block), rule, Severity::kWarning,
                  "; within a warp that needs __syncwarp() or a barrier", part);
}

}  // namespace

Expr AreInFirstBlock(const Touch& one, const Touch& other, const BlockGrid& grid) {
  if (one.access.actor.mover == Mover::kEngine || other.access.actor.mover == Mover::kEngine)
    return true;
  return AllEqual(grid.block, std::vector<Expr>(grid.block.size(), 0));
}

bool CanConflict(const Touch& one, const Touch& other) {
  // Reductions of one kind commute, as reads do. Each thread has registers of its own.
  const bool commute = one.access.effect == other.access.effect &&
                       one.access.effect != Effect::kWrite && one.treatment == other.treatment;
  const bool is_memory =
      one.region.space != Space::kRegisters && one.region.space != Space::kOperand;
  return one.region == other.region && is_memory && !commute;
}

void RequireOrdered(const Touch& earlier, const Touch& later, const BlockGrid& grid, Part& part) {
  RequireOrderedInBlock(earlier, later, grid, part);
  RequireOneBlock(earlier, later, grid, part);
}

void RequireSourceIntact(const Touch& read, const Touch& write, const BlockGrid& grid, Part& part) {
  // Both ends have the same variables, so this speaks of the piece that is written.
  const Expr stays_in_place = read.access.guard && Equal(read.access.bit, write.access.bit);
  const std::vector<Expr> other = OtherBlock(read, grid);
  const Meeting meeting(read.Twin(Pair(grid.block, other)), write,
                        VariablesIn(Concat(grid.block, other)));
  meeting.Require(stays_in_place, Rule::kWriteRace, Severity::kError,
                  ", so the copy overwrites its own source", part);
}

void RequireNeverWritten(const Touch& read, const Touch& write, const BlockGrid& grid, Part& part) {
  const std::vector<Expr> other = OtherBlock(write, grid);
  const Meeting meeting(write.Twin(Pair(grid.block, other)), read,
                        VariablesIn(Concat(grid.block, other)));
  meeting.Require(
      false, Rule::kNonCoherentRead, Severity::kError,
      "\nthis load is only for bytes that the kernel never writes, and no barrier helps", part);
}

}  // namespace atomcheck
