#include "src/origin/outputs.h"

#include <algorithm>

#include "src/base/text.h"
#include "src/origin/blame_words.h"
#include "src/origin/output_cursor.h"
#include "src/origin/sums.h"

namespace atomcheck {
namespace {

// Once `wrong-element` cannot be proved, this many more elements are searched for an earlier cause.
constexpr int64_t kElementsAfterFault = int64_t{1} << 18;

// A fault of the cursor's element.
EnsureFault WithIndices(EnsureFault fault, const BoundStatement& statement,
                        const OutputCursor& cursor) {
  fault.statement = statement.source;
  for (size_t index = statement.free_indices; index-- > 0;)
    fault.witness.emplace(fault.witness.begin(), statement.indices[index].name,
                          cursor.indices()[index]);
  return fault;
}

EnsureFault NotCovered(const OutputCursor& cursor) {
  const bool is_whole = cursor.UntouchedBytes() == cursor.tags().size();
  return {.rule = Rule::kNotCovered,
          .message = Cat("nothing writes ", is_whole ? "" : "all the bytes of ", cursor.Name())};
}

// An output that is also a factor may be right where it is left alone, as a transpose's diagonal
// is.
std::optional<EnsureFault> FirstNotCovered(const Quantities& quantities,
                                           const BoundStatement& statement,
                                           const FinalMemory& memory) {
  const TrackedBuffer& output = quantities.buffers()[*statement.left.buffer];
  if (output.is_factor) return std::nullopt;
  OutputCursor cursor(output, statement, memory);
  while (cursor.Advance()) {
    if (cursor.UntouchedBytes() > 0) return WithIndices(NotCovered(cursor), statement, cursor);
  }
  return std::nullopt;
}

class OutputCheck {
 public:
  OutputCheck(Quantities& quantities, const OddLines& odd_lines,
              const std::unordered_set<const PtxInstruction*>& blind_reductions,
              const BoundStatement& statement, const FinalMemory& memory)
      : quantities_(quantities),
        odd_lines_(odd_lines),
        blind_reductions_(blind_reductions),
        statement_(statement),
        output_(quantities.buffers()[*statement.left.buffer]),
        form_(quantities.contractions()[statement.contraction]),
        terms_(quantities, statement),
        cursor_(output_, statement, memory),
        is_copy_(statement.factors.size() == 1 &&
                 statement.indices.size() == statement.free_indices),
        keeps_type_(is_copy_ &&
                    Source().buffer->tensor->type.name == output_.buffer->tensor->type.name) {}

  OutputFindings Run() {
    int64_t elements_left = kElementsAfterFault;
    while (elements_left > 0 && cursor_.Advance()) {
      CheckElement();
      if (Has(Rule::kWrongElement) || Has(std::nullopt)) --elements_left;
    }

    if (Has(Rule::kWrongElement)) faults_.erase(std::nullopt);
    OutputFindings findings;
    if (!Has(Rule::kWrongElement) && !Has(std::nullopt))
      findings.assumptions = AssumptionsOf(quantities_, statement_, is_marked_);
    for (auto& [rule, fault] : faults_) findings.faults.push_back(std::move(fault));
    return findings;
  }

 private:
  const TrackedBuffer& Source() const {
    return quantities_.buffers()[*statement_.factors[0].buffer];
  }
  bool Has(std::optional<Rule> rule) const { return faults_.contains(rule); }

  void Report(EnsureFault fault) {
    const std::optional<Rule> rule = fault.rule;
    faults_[rule] = WithIndices(std::move(fault), statement_, cursor_);
  }

  void Undecide(const PtxInstruction* place, const std::string& why) {
    if (!Has(std::nullopt)) Report({.place = place, .message = cursor_.Name() + why});
  }

  void CheckElement() {
    for (size_t factor = 0; factor < form_.factors(); ++factor) {
      if (const auto reason = FindCoordinate(statement_.factors[factor], cursor_.indices(),
                                             quantities_.buffers(), factor_coordinates_[factor]))
        return Undecide(nullptr, " cannot be checked: " + *reason);
    }
    if (keeps_type_ && IsExactCopy()) return;
    const Quantity held = ReadElement();
    if (held.is_followed() && IsRight(held)) return;
    Explain(held);
  }

  Quantity ReadElement() {
    const Quantity held = quantities_.Read(cursor_.number(), nullptr);
    if (held.is_followed() || !cursor_.number().ignores_sign) return held;
    // Storing only an integer's low bytes converts it.
    TaggedNumber cut = cursor_.number();
    cut.ignores_sign = false;
    const Quantity narrowed = quantities_.Read(cut, nullptr);
    return narrowed.is_followed() ? narrowed : held;
  }

  bool IsExactCopy() const {
    const int64_t bit = Source().map.FirstBitOf(Source().map.SlotOf(factor_coordinates_[0]));
    return bit % kByteBits == cursor_.number().first_bit &&
           cursor_.tags()[0].kind() == Tag::Kind::kOrigin &&
           cursor_.tags()[0].payload() == Source().buffer->address + bit / kByteBits &&
           AreConsecutive(cursor_.tags().data(), static_cast<int>(cursor_.tags().size()));
  }

  int64_t WantedPosition() const {
    return Contraction::NumberOf(
               form_.ShareOf(0, factor_coordinates_[0]),
               form_.factors() == 2 ? form_.ShareOf(1, factor_coordinates_[1]) : FactorShare{})
        .position;
  }

  // It leaves what is wrong with the terms of a sum at the right position in `wrong_terms_`.
  bool IsRight(const Quantity& held) {
    wrong_terms_.reset();
    const HistoryStep step = quantities_.StepOf(held);
    if (is_copy_ && held.kind == Quantity::Kind::kElement) {
      const bool is_it = step.subject == statement_.factors[0].buffer &&
                         held.position == Source().map.SlotOf(factor_coordinates_[0]);
      return is_it && !step.is_negative && Accept(held);
    }
    // With a fault to report, only one of an earlier place is still of use.
    if (Has(Rule::kWrongElement)) return true;
    const int64_t position = WantedPosition();
    const auto fits = [&](const Quantity& sum) {
      if (sum.kind != Quantity::Kind::kSum || sum.position != position ||
          quantities_.StepOf(sum).subject != statement_.contraction)
        return false;
      std::optional<EnsureFault> fault = terms_.Compare(sum, cursor_.indices());
      if (!fault) return Accept(sum);
      if (!wrong_terms_) wrong_terms_ = std::move(fault);
      return false;
    };
    if (fits(held)) return true;
    // Restating a sum is slow, and cannot give a proof any more.
    if (held.kind == Quantity::Kind::kSum && Has(std::nullopt)) return false;
    return std::ranges::any_of(quantities_.AsSums(held), fits);
  }

  bool Accept(Quantity held) {
    // Storing an integer as one of the other signedness converts it.
    if (held.kind == Quantity::Kind::kElement && quantities_.StepOf(held).type != output_.type)
      held = quantities_.Convert(held, output_.type, {});
    quantities_.history().MarkAncestry(held.step, is_marked_);
    return held.is_followed();
  }

  std::string Wanted() const {
    if (statement_.indices.size() > statement_.free_indices)
      return "the sum of " + form_.NameOfSum(WantedPosition());
    std::vector<std::string> names;
    for (size_t factor = 0; factor < form_.factors(); ++factor)
      names.push_back(
          quantities_.buffers()[form_.BufferOf(factor)].map.NameOf(factor_coordinates_[factor]));
    return Join(names, " * ");
  }

  void Explain(const Quantity& held) {
    if (held.kind == Quantity::Kind::kFault) return ReportRemark(held.step);
    const Tag greatest = *std::ranges::max_element(cursor_.tags(), {}, &Tag::bits);
    if (cursor_.UntouchedBytes() > 0) {
      if (!Has(Rule::kNotCovered)) Report(NotCovered(cursor_));
    } else if (greatest.kind() == Tag::Kind::kUnwritten) {
      ReportUnwritten();
    } else if (greatest.kind() > Tag::Kind::kDerived) {
      Undecide(cursor_.Writer(), " holds a value that depends on the schedule");
    } else if (held.kind != Quantity::Kind::kLost) {
      ReportWrongValue(held);
    } else if (greatest.is_plain() || (keeps_type_ && greatest.kind() == Tag::Kind::kOrigin)) {
      ReportWrongBytes(greatest);
    } else {
      ReportLoss(greatest);
    }
  }

  // The earliest fault of all is the likeliest cause.
  void ReportRemark(uint32_t number) {
    if (number >= earliest_remark_) return;
    earliest_remark_ = number;
    ReportBlame(quantities_.remarks()[number].explain({statement_.contraction, WantedPosition()}));
  }

  void ReportBlame(const Blame& blame) {
    Report({.rule = Rule::kWrongElement,
            .place = blame.place,
            .other = blame.writer,
            .message = Cat(blame.message, "\nthe result reaches ", cursor_.Name())});
  }

  void ReportUnwritten() {
    if (Has(Rule::kUninitializedRead)) return;
    const PtxInstruction* writer = cursor_.Writer();
    const std::string& name = output_.buffer->name;
    Report(
        {.rule = Rule::kUninitializedRead,
         .place = writer,
         .message =
             blind_reductions_.contains(writer)
                 ? Cat('`', writer->mnemonic, "` adds to ", cursor_.Name(),
                       ", which nothing has written\n", name,
                       " must start at zero; if the host clears it, give it as zeros with --load")
                 : Cat(cursor_.Name(), " is made of bits that nothing has written")});
  }

  void ReportHolding(const std::string& what) {
    const PtxInstruction* writer = cursor_.Writer();
    Report({.rule = Rule::kWrongElement,
            .place = writer,
            .message = Cat(cursor_.Name(), " holds ", what, PutThereBy(writer), "\nit should hold ",
                           Wanted())});
  }

  void ReportWrongValue(const Quantity& held) {
    if (Has(Rule::kWrongElement)) return;
    if (held.is_followed() && wrong_terms_) {
      if (wrong_terms_->place == nullptr) wrong_terms_->place = cursor_.Writer();
      wrong_terms_->message.insert(0, cursor_.Name());
      if (!Has(wrong_terms_->rule)) Report(*wrong_terms_);
      return;
    }
    if (held.kind == Quantity::Kind::kSum) {
      if (form_.is_ambiguous() || quantities_.history().is_full() || Has(std::nullopt))
        return Undecide(cursor_.Writer(), Cat(" holds ", quantities_.NameOf(held),
                                              ", which may or may not be ", Wanted()));
      if (quantities_.StepOf(held).subject == statement_.contraction) {
        if (const auto blame = odd_lines_.Explain(
                quantities_, {statement_.contraction, held.position}, WantedPosition()))
          return ReportBlame(*blame);
      }
    }
    ReportHolding(quantities_.NameOf(cursor_.number()));
  }

  // In a type that only copies keep.
  void ReportWrongBytes(Tag greatest) {
    if (Has(Rule::kWrongElement)) return;
    if (greatest.is_plain()) return ReportHolding("a constant");
    const int64_t byte = static_cast<int64_t>(greatest.payload() - Source().buffer->address);
    const bool is_within = byte >= 0 && byte < Source().buffer->size_bytes;
    ReportHolding(is_within
                      ? "bytes of " + Source().map.NameOf(byte) + " that are not in their place"
                      : "bytes of another tensor");
  }

  void ReportLoss(Tag greatest) {
    if (Has(std::nullopt)) return;
    const Remark& remark = quantities_.remarks()[quantities_.remarks().NumberIn(greatest)];
    if (quantities_.history().is_full()) {
      Undecide(remark.place, Cat(" cannot be checked: the kernel forms more than ",
                                 quantities_.history().size(), " different partial sums"));
    } else if (form_.is_ambiguous()) {
      Undecide(remark.place,
               " cannot be checked: the strides of a factor overlap, so an address does not tell "
               "its element");
    } else if (remark.place != nullptr) {
      Undecide(remark.place,
               Cat(" comes by way of `", remark.place->mnemonic, "` at line ",
                   remark.place->location.line, ", whose arithmetic `ensure` does not follow"));
    } else {
      Undecide(cursor_.Writer(), " holds bits that `ensure` cannot follow back to an element");
    }
  }

  Quantities& quantities_;
  const OddLines& odd_lines_;
  const std::unordered_set<const PtxInstruction*>& blind_reductions_;
  const BoundStatement& statement_;
  const TrackedBuffer& output_;
  const Contraction& form_;
  TermCheck terms_;
  OutputCursor cursor_;
  bool is_copy_, keeps_type_;

  // Of the element at hand.
  std::array<std::vector<int64_t>, 2> factor_coordinates_;
  std::optional<EnsureFault> wrong_terms_;

  std::map<std::optional<Rule>, EnsureFault> faults_;
  uint32_t earliest_remark_ = UINT32_MAX;
  std::vector<bool> is_marked_;  // The steps that led to what is right.
};

}  // namespace

OutputFindings CheckOutput(Quantities& quantities, const OddLines& odd_lines,
                           const std::unordered_set<const PtxInstruction*>& blind_reductions,
                           const BoundStatement& statement, const FinalMemory& memory) {
  OutputFindings findings;
  if (statement.obstacle.empty()) {
    findings = OutputCheck(quantities, odd_lines, blind_reductions, statement, memory).Run();
  } else {
    findings.faults.push_back(
        {.statement = statement.source,
         .message = Cat('`', statement.source->text, "` cannot be checked: ", statement.obstacle)});
  }
  // Not every element has been looked at, but no fault of this rule would count as its proof.
  if (!findings.faults.empty() &&
      !std::ranges::contains(findings.faults, Rule::kNotCovered, &EnsureFault::rule)) {
    if (auto fault = FirstNotCovered(quantities, statement, memory))
      findings.faults.push_back(std::move(*fault));
  }
  return findings;
}

}  // namespace atomcheck
