#include "src/origin/product_faults.h"

#include <algorithm>
#include <compare>

#include "src/origin/blame_words.h"

namespace atomcheck {
namespace {

class ProductBlame {
 public:
  ProductBlame(Quantities& quantities, const OddLines& odd_lines, const SpoiledResult& result)
      : quantities_(quantities),
        odd_lines_(odd_lines),
        result_(result),
        operands_(*result.operands),
        form_(quantities.contractions()[result.reading.contraction]) {
    for (int64_t k = 0; k < operands_.depth(); ++k) {
      if (Cell(0, k).quantity.kind != Quantity::Kind::kZero &&
          Cell(1, k).quantity.kind != Quantity::Kind::kZero)
        live_ks_.push_back(k);
    }
  }

  Blame Explain(SumPosition wanted) {
    position_ =
        wanted.contraction == result_.reading.contraction ? wanted.position : PositionOfFirstTerm();
    if (!IsAccumulatorRight()) return BlameAccumulator();
    for (const int64_t k : live_ks_) {
      for (size_t side = 0; side < 2; ++side) {
        if (!IsInRow(side, k)) return BlameRow(side, k);
      }
      if (form_.factors() == 2 && !Cell(0, k).share->GoesWith(*Cell(1, k).share))
        return BlameTerm(k);
    }
    return BlameAccumulator();
  }

 private:
  OperandCell Cell(size_t side, int64_t line, int64_t k) const {
    return ReadCell(quantities_, result_.reading, side, operands_.At(side, line, k),
                    &operands_.place());
  }
  OperandCell Cell(size_t side, int64_t k) const { return Cell(side, result_.lines[side], k); }
  size_t FactorOn(size_t side) const { return *result_.reading.factors[side]; }
  FactorShare WantedOn(size_t side) const {
    return form_.ShareOf(FactorOn(side), Contraction::Number{position_, 0});
  }

  // For want of an output of this contraction.
  int64_t PositionOfFirstTerm() const {
    if (HasLikeSum()) return result_.accumulator.position;
    if (live_ks_.empty()) return 0;
    std::array<FactorShare, 2> shares;
    for (size_t side = 0; side < 2; ++side) {
      if (const auto share = Cell(side, live_ks_[0]).share) shares[FactorOn(side)] = *share;
    }
    return Contraction::NumberOf(shares[0], shares[1]).position;
  }

  bool HasLikeSum() const {
    return result_.accumulator.kind == Quantity::Kind::kSum &&
           quantities_.StepOf(result_.accumulator).subject == result_.reading.contraction;
  }
  bool IsAccumulatorRight() const {
    return result_.accumulator.kind == Quantity::Kind::kZero ||
           (HasLikeSum() && result_.accumulator.position == position_);
  }

  bool IsInRow(size_t side, int64_t k) const {
    if (!result_.reading.factors[side]) return true;
    const std::optional<FactorShare> share = Cell(side, k).share;
    return share && share->row == WantedOn(side).row && share->batch == WantedOn(side).batch;
  }

  Blame BlameAccumulator() const {
    const std::array lines = {operands_.NumberOf(0, result_.lines[0]), result_.lines[1]};
    if (HasLikeSum()) {
      const SumPosition held{result_.reading.contraction, result_.accumulator.position};
      if (std::optional<Blame> earlier = odd_lines_.Explain(quantities_, held, position_, lines))
        return *earlier;
    }
    return {
        &operands_.place(), result_.accumulator_writer,
        Cat(NameOfUnit(operands_.place()), "'s accumulator (", lines[0], ',', lines[1], ") holds ",
            result_.accumulator_name.empty() ? quantities_.NameOf(result_.accumulator)
                                             : result_.accumulator_name,
            PutThereBy(result_.accumulator_writer), "\nit should hold a sum of ",
            form_.NameOfSum(position_), "\nthis is in ", operands_.who())};
  }

  std::string NameOfHeld(size_t side, int64_t k) const {
    return quantities_.NameOf(operands_.At(side, result_.lines[side], k));
  }
  std::string NameOfPlace(size_t side, int64_t k) const {
    return NameOfCell(operands_.place(), side, operands_.NumberOf(side, result_.lines[side]), k);
  }
  const PtxInstruction* WriterOf(size_t side, int64_t k) const {
    return operands_.WriterOf(side, result_.lines[side], k);
  }

  Blame BlameCell(size_t side, int64_t k, const std::string& wanted,
                  const std::string& why = "") const {
    return {&operands_.place(), WriterOf(side, k),
            Cat(ShouldHold(NameOfPlace(side, k), NameOfHeld(side, k), WriterOf(side, k), wanted),
                why, "\nthis is in ", operands_.who())};
  }

  // The element of the wanted row that makes a term with `partner`.
  std::string NameOfWanted(size_t side, int64_t k, const FactorShare& partner) const {
    FactorShare right = WantedOn(side);
    right.shared_term = partner.shared_term;
    right.own_term = Cell(side, k).share.value_or(FactorShare{}).own_term;
    return form_.NameOf(FactorOn(side), right);
  }

  Blame BlameRow(size_t side, int64_t k) const {
    const OperandCell cell = Cell(side, k);
    const std::optional<FactorShare> partner = Cell(1 - side, k).share;
    if (partner && IsInRow(1 - side, k) && cell.quantity.kind == Quantity::Kind::kElement)
      return BlameCell(side, k, NameOfWanted(side, k, *partner));
    if (cell.share) return BlameCell(side, k, NameOfWanted(side, k, *cell.share));
    return BlameCell(
        side, k,
        "an element of " + quantities_.buffers()[form_.BufferOf(FactorOn(side))].buffer->name);
  }

  // Signs that a cell has the right summed index, the strongest first.
  struct Standing {
    bool is_like_most_lines = false;
    double share_of_like_lines = 0;
    int64_t steps_of_one = 0;  // Along its line.
    bool is_new_to_sum = true;
    bool continues_sum = false;

    auto operator<=>(const Standing&) const = default;
  };

  Standing StandingOf(size_t side, int64_t k) const {
    const int64_t term = Cell(side, k).share->shared_term;
    std::vector<int64_t> votes;
    for (int64_t line = 0; line < operands_.lines(side); ++line) {
      if (const auto share = Cell(side, line, k).share) votes.push_back(share->shared_term);
    }
    const auto [winner, count] = Commonest(votes);
    Standing standing{winner == term,
                      static_cast<double>(count) / static_cast<double>(votes.size())};
    for (int64_t next = 1; next < operands_.depth(); ++next) {
      const auto before = Cell(side, next - 1).share, after = Cell(side, next).share;
      if (before && after && after->shared_term == before->shared_term + 1) ++standing.steps_of_one;
    }
    standing.continues_sum = term == k;
    if (!HasLikeSum()) return standing;
    for (const TermRun& run : quantities_.history().TermsOf(result_.accumulator.step)) {
      standing.is_new_to_sum &= term < run.first || term >= run.first + run.count;
      standing.continues_sum = term == run.first + run.count + k;
    }
    return standing;
  }

  // A and B are in the right rows, and differ on a summed index.
  Blame BlameTerm(int64_t k) const {
    const Standing of_a = StandingOf(0, k), of_b = StandingOf(1, k);
    if (of_a == of_b) {
      return {
          &operands_.place(), WriterOf(0, k),
          Cat(NameOfUnit(operands_.place()), " multiplies ", NameOfHeld(0, k), " by ",
              NameOfHeld(1, k), ", which is no term of the statement\n", NameOfPlace(0, k),
              " holds the one", PutThereBy(WriterOf(0, k)), '\n', NameOfPlace(1, k),
              " holds the other", PutThereBy(WriterOf(1, k)), "\nthis is in ", operands_.who())};
    }
    const size_t side = of_b < of_a ? 1 : 0;
    return BlameCell(side, k, NameOfWanted(side, k, *Cell(1 - side, k).share),
                     ", since it is multiplied by " + NameOfHeld(1 - side, k));
  }

  Quantities& quantities_;
  const OddLines& odd_lines_;
  const SpoiledResult& result_;
  const KeptOperands& operands_;
  const Contraction& form_;
  std::vector<int64_t> live_ks_;  // Where neither line has a zero.
  int64_t position_ = 0;          // Of the sum that is wanted.
};

}  // namespace

KeptOperands::KeptOperands(const ProductPlace& place, const std::array<TaggedMatrix, 2>& operands)
    : place_(place.instruction),
      who_(place.who()),
      first_row_(place.first_row),
      depth_(operands[0].view->columns) {
  for (size_t side = 0; side < 2; ++side) {
    Side& kept = sides_[side];
    kept.type = operands[side].type;
    for (int64_t line = 0; line < operands[side].view->rows; ++line) {
      for (int64_t k = 0; k < depth_; ++k) {
        const TaggedNumber number = operands[side].At(line, k);
        kept.cells.push_back({place.writer_of(static_cast<ProductPlace::Operand>(side), line, k),
                              number.value, static_cast<uint32_t>(kept.tags.size()),
                              number.first_bit});
        kept.tags.insert(kept.tags.end(), number.tags, number.tags + number.bytes());
      }
    }
  }
}

TaggedNumber KeptOperands::At(size_t side, int64_t line, int64_t k) const {
  const Side& kept = sides_[side];
  const Cell& cell = kept.cells[line * depth_ + k];
  return {&kept.tags[cell.first_tag], cell.value, kept.type, cell.first_bit};
}

Blame ExplainProduct(Quantities& quantities, const OddLines& odd_lines, const SpoiledResult& result,
                     SumPosition wanted) {
  return ProductBlame(quantities, odd_lines, result).Explain(wanted);
}

}  // namespace atomcheck
