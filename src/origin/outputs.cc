#include "src/origin/outputs.h"

#include <algorithm>
#include <numeric>

#include "src/base/text.h"
#include "src/origin/sums.h"

namespace atomcheck {
namespace {

constexpr int64_t kWindowBytes = 512;
// After a first fault, this many more elements are searched for an earlier one or another kind.
constexpr int64_t kElementsAfterFault = int64_t{1} << 18;

class OutputCheck {
 public:
  OutputCheck(Quantities& quantities, const OddLines& odd_lines,
              const std::unordered_set<const PtxInstruction*>& blind_reductions,
              const BoundStatement& statement, const FinalMemory& memory)
      : quantities_(quantities),
        odd_lines_(odd_lines),
        blind_reductions_(blind_reductions),
        statement_(statement),
        memory_(memory),
        output_(quantities.buffers()[*statement.left.buffer]),
        form_(quantities.contractions()[statement.contraction]),
        terms_(quantities, statement),
        indices_(statement.indices.size()),
        is_copy_(statement.factors.size() == 1 &&
                 statement.indices.size() == statement.free_indices),
        keeps_type_(is_copy_ &&
                    Source().buffer->tensor->type.name == output_.buffer->tensor->type.name) {}

  OutputFindings Run() {
    // In the order of memory, as far as the modes allow.
    std::vector<size_t> order(statement_.free_indices);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t mode) { return output_.map.LeastStride(mode); });
    const auto advance = [&] {
      return std::ranges::any_of(order, [&](size_t index) {
        if (++indices_[index] == statement_.indices[index].extent) indices_[index] = 0;
        return indices_[index] != 0;
      });
    };
    int64_t elements_left = kElementsAfterFault;
    do {
      CheckElement();
      if (!faults_.empty()) --elements_left;
    } while (elements_left > 0 && advance());

    if (faults_.empty()) return {{}, AssumptionsOf(quantities_, statement_, is_marked_)};
    if (faults_.size() > 1) faults_.erase(std::nullopt);
    OutputFindings findings;
    for (auto& [rule, fault] : faults_) findings.faults.push_back(std::move(fault));
    return findings;
  }

 private:
  const TrackedBuffer& Source() const {
    return quantities_.buffers()[*statement_.factors[0].buffer];
  }
  std::string Name() const { return output_.map.NameOf(coordinate_); }
  const PtxInstruction* Writer() const { return memory_.writer_of(address_); }
  bool Has(std::optional<Rule> rule) const { return faults_.contains(rule); }

  void Report(EnsureFault fault) {
    fault.statement = statement_.source;
    for (size_t index = statement_.free_indices; index-- > 0;)
      fault.witness.emplace(fault.witness.begin(), statement_.indices[index].name, indices_[index]);
    faults_[fault.rule] = std::move(fault);
  }

  void Undecide(const PtxInstruction* place, const std::string& why) {
    if (!Has(std::nullopt)) Report({.place = place, .message = Name() + why});
  }

  void LoadElement() {
    FindCoordinate(statement_.left, indices_, quantities_.buffers(), coordinate_);
    const int64_t bit = output_.map.FirstBitOf(output_.map.SlotOf(coordinate_));
    const int64_t first = bit / kByteBits;
    const int64_t count = CeilDiv(bit + output_.buffer->tensor->type.bits, kByteBits) - first;
    if (first < window_first_ || first + count > window_first_ + window_bytes_) {
      window_first_ = first;
      window_bytes_ = std::min(kWindowBytes, output_.buffer->size_bytes - first);
      memory_.read(output_.buffer->address + first, std::span(bytes_).first(window_bytes_),
                   std::span(tags_).first(window_bytes_));
    }
    address_ = output_.buffer->address + first;
    element_ = std::span(tags_).subspan(first - window_first_, count);
    number_ = {element_.data(), 0, output_.type, static_cast<int>(bit % kByteBits),
               IsInteger(output_.type)};
    for (int64_t byte = 0; byte < std::min<int64_t>(count, 8); ++byte)
      number_.value |= uint64_t{bytes_[first - window_first_ + byte]} << 8 * byte;
  }

  void CheckElement() {
    LoadElement();
    for (size_t factor = 0; factor < form_.factors(); ++factor) {
      if (const auto reason = FindCoordinate(statement_.factors[factor], indices_,
                                             quantities_.buffers(), factor_coordinates_[factor]))
        return Undecide(nullptr, " cannot be checked: " + *reason);
    }
    if (keeps_type_ && IsExactCopy()) return;
    const Quantity held = ReadElement();
    if (held.is_followed() && IsRight(held)) return;
    Explain(held);
  }

  Quantity ReadElement() {
    const Quantity held = quantities_.Read(number_, nullptr);
    if (held.is_followed() || !number_.ignores_sign) return held;
    // Storing only an integer's low bytes converts it.
    TaggedNumber cut = number_;
    cut.ignores_sign = false;
    const Quantity narrowed = quantities_.Read(cut, nullptr);
    return narrowed.is_followed() ? narrowed : held;
  }

  bool IsExactCopy() const {
    const int64_t bit = Source().map.FirstBitOf(Source().map.SlotOf(factor_coordinates_[0]));
    return bit % kByteBits == number_.first_bit && element_[0].kind() == Tag::Kind::kOrigin &&
           element_[0].payload() == Source().buffer->address + bit / kByteBits &&
           AreConsecutive(element_.data(), static_cast<int>(element_.size()));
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
      std::optional<EnsureFault> fault = terms_.Compare(sum, indices_);
      if (!fault) return Accept(sum);
      if (!wrong_terms_) wrong_terms_ = std::move(fault);
      return false;
    };
    return fits(held) ||
           (!Has(std::nullopt) && std::ranges::any_of(quantities_.AsSums(held), fits));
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
    const Tag greatest = *std::ranges::max_element(element_, {}, &Tag::bits);
    const auto is_untouched = [&](const Tag& tag) {
      const uint64_t address = address_ + (&tag - element_.data());
      const bool may_be = tag.kind() == Tag::Kind::kUnwritten ||
                          (tag.kind() == Tag::Kind::kOrigin && tag.payload() == address);
      return may_be && memory_.writer_of(address) == nullptr;
    };
    if (std::ranges::any_of(element_, is_untouched)) {
      if (!Has(Rule::kNotCovered))
        Report(
            {.rule = Rule::kNotCovered,
             .message = Cat("nothing writes ",
                            std::ranges::all_of(element_, is_untouched) ? "" : "all the bytes of ",
                            Name())});
    } else if (greatest.kind() == Tag::Kind::kUnwritten) {
      ReportUnwritten();
    } else if (greatest.kind() > Tag::Kind::kDerived) {
      Undecide(Writer(), " holds a value that depends on the schedule");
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
    const Remark& remark = quantities_.remarks()[number];
    Report({.rule = Rule::kWrongElement,
            .place = remark.place,
            .other = remark.other,
            .message = Cat(remark.message, "\nthe result reaches ", Name())});
  }

  void ReportUnwritten() {
    if (Has(Rule::kUninitializedRead)) return;
    const PtxInstruction* writer = Writer();
    const std::string& name = output_.buffer->name;
    Report(
        {.rule = Rule::kUninitializedRead,
         .place = writer,
         .message =
             blind_reductions_.contains(writer)
                 ? Cat('`', writer->mnemonic, "` adds to ", Name(), ", which nothing has written\n",
                       name,
                       " must start at zero; if the host clears it, give it as zeros with --load")
                 : Cat(Name(), " is made of bits that nothing has written")});
  }

  void ReportHolding(const std::string& what) {
    const PtxInstruction* writer = Writer();
    Report({.rule = Rule::kWrongElement,
            .place = writer,
            .message = Cat(Name(), " holds ", what,
                           writer == nullptr ? "" : ", put there by " + NameOfWriter(*writer),
                           "\nit should hold ", Wanted())});
  }

  void ReportWrongValue(const Quantity& held) {
    if (Has(Rule::kWrongElement)) return;
    if (held.is_followed() && wrong_terms_) {
      if (wrong_terms_->place == nullptr) wrong_terms_->place = Writer();
      wrong_terms_->message.insert(0, Name());
      if (!Has(wrong_terms_->rule)) Report(*wrong_terms_);
      return;
    }
    if (held.kind == Quantity::Kind::kSum) {
      if (form_.is_ambiguous() || quantities_.history().is_full() || Has(std::nullopt))
        return Undecide(Writer(), Cat(" holds ", quantities_.NameOf(held),
                                      ", which may or may not be ", Wanted()));
      const bool is_like = quantities_.StepOf(held).subject == statement_.contraction;
      if (const auto remark = is_like ? odd_lines_.Blame(quantities_, statement_.contraction,
                                                         held.position, WantedPosition())
                                      : std::nullopt)
        return Report({.rule = Rule::kWrongElement,
                       .place = remark->place,
                       .other = remark->other,
                       .message = Cat(remark->message, "\nthe result reaches ", Name())});
    }
    ReportHolding(quantities_.NameOf(number_));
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
      Undecide(Writer(), " holds bits that `ensure` cannot follow back to an element");
    }
  }

  Quantities& quantities_;
  const OddLines& odd_lines_;
  const std::unordered_set<const PtxInstruction*>& blind_reductions_;
  const BoundStatement& statement_;
  const FinalMemory& memory_;
  const TrackedBuffer& output_;
  const Contraction& form_;
  TermCheck terms_;
  std::vector<int64_t> indices_;  // The summed ones stay 0.
  bool is_copy_, keeps_type_;

  std::array<uint8_t, kWindowBytes> bytes_{};
  std::array<Tag, kWindowBytes> tags_;
  int64_t window_first_ = 0, window_bytes_ = 0;

  // Of the element at hand.
  std::vector<int64_t> coordinate_;
  std::array<std::vector<int64_t>, 2> factor_coordinates_;
  uint64_t address_ = 0;
  std::span<const Tag> element_;
  TaggedNumber number_;
  std::optional<EnsureFault> wrong_terms_;

  std::map<std::optional<Rule>, EnsureFault> faults_;
  uint32_t earliest_remark_ = UINT32_MAX;
  std::vector<bool> is_marked_;  // The steps that led to what is right.
};

}  // namespace

OutputFindings CheckOutput(Quantities& quantities, const OddLines& odd_lines,
                           const std::unordered_set<const PtxInstruction*>& blind_reductions,
                           const BoundStatement& statement, const FinalMemory& memory) {
  if (statement.obstacle.empty())
    return OutputCheck(quantities, odd_lines, blind_reductions, statement, memory).Run();
  return {
      {{.statement = statement.source,
        .message = Cat('`', statement.source->text, "` cannot be checked: ", statement.obstacle)}},
      {}};
}

}  // namespace atomcheck
