// Reads of what no earlier step has put there. Each gets a warning, or is stated as an assumption.
#include <algorithm>

#include "src/contents/sources.h"
#include "src/expr/fold.h"

namespace atomcheck {
namespace {

void AddOnce(std::vector<std::string>& list, const std::string& entry) {
  if (!std::ranges::contains(list, entry)) list.push_back(entry);
}

// Whether what `read` took may be lost before `write` could put it back: a step that names no
// tensor takes the registers, or another tensor is written over it.
bool MayBeLostBetween(const History& history, const Use& read, const Use& write) {
  const Tensor& tensor = *read.label->tensor;
  return std::ranges::any_of(history.uses, [&](const Use& use) {
    if (!use.access.writes() || use.step() <= read.step() || use.step() >= write.step())
      return false;
    if (use.access.space == Space::kRegisters) return !use.fill;
    if (!use.label || use.region != read.region || use.IsOf(tensor)) return false;
    const Tensor& other = *use.label->tensor;
    return Folded(other.FirstBit() < tensor.EndBit() && tensor.FirstBit() < other.EndBit()).Is(1);
  });
}

// Whether the write suggests that the author meant to read what the document writes.
bool LooksMeantFor(const History& history, const Use& read, const Use& write) {
  const Tensor& tensor = *read.label->tensor;
  if (!write.access.writes() || !write.IsOf(tensor)) return false;
  // Updating a global tensor is ordinary. Passing another through it is not.
  if (tensor.space == Space::kGlobal) return write.fill->RelaysGlobalOtherThan(&tensor);
  const bool is_written_back = write.step() >= read.step() &&
                               write.fill->roots == std::set{&tensor} &&
                               !MayBeLostBetween(history, read, write);
  return !is_written_back;
}

class StaleRead {
 public:
  StaleRead(const History& history, const Use& read, Part& part)
      : history_(history),
        read_(read),
        holder_(Holder::Of(read)),
        pieces_(PiecesOf(history, read)),
        sources_(SourcesOf(history, holder_, pieces_.spot)),
        part_(part) {}

  // The other names under which what it reads was written.
  std::vector<std::string> ViewedTensors() const {
    std::vector<std::string> names;
    for (const Source& source : sources_) {
      if (source.spot.tensor != holder_.tensor) AddOnce(names, source.spot.tensor->name);
    }
    return names;
  }

  // False if nothing is asked, so that the tensor is taken as it is.
  bool WarnUnlessWritten() {
    const Expr is_unwritten = Folded(!IsAnyLast(sources_));
    if (is_unwritten.Is(0)) return true;
    const auto meant = std::ranges::find_if(
        history_.uses, [&](const Use& write) { return LooksMeantFor(history_, read_, write); });
    const std::vector<std::string> viewed = ViewedTensors();
    if (!viewed.empty()) {
      Warn(is_unwritten, {},
           Cat(", which lies beyond what was written through ", Join(viewed, " and ")));
    } else if (meant != history_.uses.end()) {
      Warn(is_unwritten, {},
           Cat(", which no earlier step writes; step ", meant->step() + 1, " writes ",
               WhereElse(*meant)));
    }
    return !viewed.empty() || meant != history_.uses.end();
  }

  void WarnIfWrittenOver() {
    for (const Use& write : history_.uses) {
      if (!IsByAnotherName(write)) continue;
      const Access other = write.Twin().access;
      Warn(!IsOwnOrWrittenAfter(write.step()) && other.guard &&
               Overlaps(other, pieces_.address_bits, pieces_.piece_bits),
           other.index,
           Cat(", which step ", write.step() + 1, " has written over",
               write.label ? " through " + write.label->tensor->name : ""));
      CheckEffort(part_, read_.location);
    }
  }

 private:
  bool IsByAnotherName(const Use& write) const {
    if (!write.access.writes() || write.step() >= read_.step() || write.region != read_.region)
      return false;
    if (!holder_.tensor->in_memory()) return !write.fill;
    if (write.named == holder_.tensor || write.IsOf(*holder_.tensor)) return false;
    return !write.label || !IsSeenThrough(history_, holder_, *write.fill);
  }

  // The loss of a tensor's own data is an error, which is looked for elsewhere.
  Expr IsOwnOrWrittenAfter(size_t step) const {
    Expr any = false;
    for (const Source& source : sources_) {
      if (source.spot.tensor == holder_.tensor || source.fill->first_step() > step)
        any = any || source.is_last;
    }
    return any;
  }

  std::string WhereElse(const Use& write) const {
    const std::string& name = holder_.tensor->name;
    if (write.step() >= read_.step()) return name + " only later";
    if (write.region != read_.region) return Cat(name, " in CTA ", write.region.cta);
    return (holder_.tensor->space == Space::kGlobal ? "another part of " : "another stage of ") +
           name;
  }

  void Warn(const Expr& is_stale, const std::vector<Expr>& variables, const std::string& why,
            std::source_location site = std::source_location::current()) {
    const Expr premise = pieces_.guard && is_stale;
    if (Folded(premise).Is(0)) return;
    part_.requirements.push_back(
        {.rule = Rule::kStaleRead,
         .location = read_.location,
         .claim =
             WrittenBy(history_, Concat(pieces_.variables, variables), premise, pieces_.spot, {}),
         .describe = [why, name = NamerOf(pieces_.spot)](
                         const Assignment& at) { return Cat("this step reads ", name(at), why); },
         .shown = {{"thread", read_.access.thread}},
         .severity = Severity::kWarning,
         .after = {Rule::kNotCovered, Rule::kOutOfBounds, Rule::kNotContiguous},
         .site = site});
  }

  const History& history_;
  const Use& read_;
  Holder holder_;
  Pieces pieces_;
  std::vector<Source> sources_;
  Part& part_;
};

// A box with a bare shared address, or of gathered rows, has no elements to follow in its global
// tensor. So any write under another name to the bytes that it needs is in doubt.
void WarnIfBoxIsWrittenOver(const History& history, const Use& box, std::vector<Part>& parts) {
  for (const Use& write : history.uses) {
    const bool is_in_the_way =
        box.access.writes() ? write.step() > box.step() && write.access.effect == Effect::kWrite
                            : write.step() < box.step() && write.access.writes();
    if (!is_in_the_way || write.region != box.region || write.named == box.named) continue;
    const Access other = write.Twin().access;
    const Expr meet =
        box.access.guard && other.guard && Overlaps(other, box.access.bit, box.access.run_bits);
    if (Folded(meet).Is(0)) continue;
    const std::string message =
        Cat("step ", write.step() + 1, " writes over what step ", box.step() + 1, ' ',
            box.access.writes() ? "has stored in " : "then reads of ", box.named->name);
    const Use& later = box.access.writes() ? write : box;
    parts[later.step()].requirements.push_back(
        {.rule = Rule::kStaleRead,
         .location = later.location,
         .claim =
             Holds{Concat(history.grid.block, Concat(box.access.index, other.index)), meet, false},
         .describe = [message](const Assignment&) { return message; },
         .severity = Severity::kWarning});
    CheckEffort(parts[later.step()], later.location);
  }
}

std::string NameOfUnlabelled(const Use& read) {
  const Access& access = read.access;
  if (access.space != Space::kGlobal && access.cta != access.actor.cta)
    return Cat("CTA ", access.cta, "'s ", access.space, " memory");
  return read.named ? read.named->name : Cat("what step ", read.step() + 1, " reads");
}

}  // namespace

std::vector<std::string> WarnOfStaleReads(const History& history, std::vector<Part>& parts) {
  std::vector<std::string> taken;
  std::vector<std::string> assumptions;
  for (const Use& use : history.uses) {
    if (use.named && !use.label && use.access.space == Space::kGlobal)
      WarnIfBoxIsWrittenOver(history, use, parts);
  }
  for (const Use& read : history.uses) {
    if (read.access.writes() || read.access.space == Space::kOperand) continue;
    if (!read.label) {
      AddOnce(taken, NameOfUnlabelled(read));
      continue;
    }
    const std::string& name = read.label->tensor->name;
    StaleRead stale(history, read, parts[read.step()]);
    stale.WarnIfWrittenOver();
    if (!stale.WarnUnlessWritten()) AddOnce(taken, name);
    if (const std::vector<std::string> viewed = stale.ViewedTensors(); !viewed.empty())
      AddOnce(assumptions, Cat(name, " is meant as a view of what is already written through ",
                               Join(viewed, " and ")));
  }
  if (!taken.empty())
    assumptions.insert(assumptions.begin(), "these already hold their data: " + Join(taken, ", "));
  return assumptions;
}

}  // namespace atomcheck
