// Says which element of an MMA's operands is the odd one out, and what it should hold.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "src/origin/quantity.h"
#include "src/origin/tracker.h"

namespace atomcheck {

// A row of A or of B is a line, and runs along K.
struct TaggedMatrix {
  const MatrixView* view = nullptr;
  const Tag* tags = nullptr;
  ValueType type = ValueType::kOther;
  bool ignores_sign = false;

  TaggedNumber At(int64_t row, int64_t column) const {
    const uint32_t bit = view->first_bits[row * view->columns + column];
    TaggedNumber number{tags + bit / 8, 0, type, static_cast<int>(bit % 8), ignores_sign};
    for (int byte = 0; byte < number.bytes(); ++byte)
      number.value |= uint64_t{view->bytes[bit / 8 + byte]} << 8 * byte;
    return number;
  }
};

// Which factors of a contraction A and B are taken for. A side with none must hold ones.
struct ProductReading {
  size_t contraction = 0;
  std::array<std::optional<size_t>, 2> factors;
};

// An element of A or B, under a reading.
struct OperandCell {
  Quantity quantity;
  std::optional<FactorShare> share;  // If it is an element of its side's factor.
};

OperandCell ReadCell(Quantities& quantities, const ProductReading& reading, size_t side,
                     const TaggedNumber& number, const PtxInstruction* reader);

// The MMA that starts a sum may take any rows for its lines, so a wrong one shows only later. Lines
// that break the pattern of their neighbours are kept here, to be blamed then.
class OddLines {
 public:
  // `leads` has an element of each line, with its k.
  using Lead = std::optional<std::pair<int64_t, FactorShare>>;
  void Note(const ProductPlace& place, const ProductReading& reading, size_t side,
            std::span<const Lead> leads);
  // Of a sum at `held`, which was to be at `wanted`.
  std::optional<Remark> Blame(const Quantities& quantities, size_t contraction, int64_t held,
                              int64_t wanted) const;

 private:
  struct Sighting {
    const PtxInstruction *place = nullptr, *writer = nullptr;
    size_t side = 0;
    int64_t line = 0, k = 0;
    FactorShare share;
  };

  // By contraction, factor, the row that it held, and the row that the pattern had there.
  std::map<std::tuple<size_t, size_t, int64_t, int64_t>, Sighting> sightings_;
};

// For one MMA. It reads the operands again, slowly.
class ProductBlame {
 public:
  ProductBlame(Quantities& quantities, const OddLines& odd_lines, const ProductPlace& place,
               const std::array<TaggedMatrix, 2>& operands, const TaggedMatrix& accumulators,
               const ProductReading& reading)
      : quantities_(quantities),
        odd_lines_(odd_lines),
        place_(place),
        operands_(operands),
        accumulators_(accumulators),
        reading_(reading),
        form_(quantities.contractions()[reading.contraction]) {}

  // Of the element of D that these lines of A and B give.
  Remark Explain(std::array<int64_t, 2> lines);

 private:
  // Among an operand's lines at one k.
  struct Poll {
    FactorShare winner;
    double share_of_votes = 0;
  };

  const OperandCell& Cell(size_t side, int64_t line, int64_t k);
  bool IsLive(std::array<int64_t, 2> lines, int64_t k);
  std::optional<int64_t> PositionOfAccumulator(std::array<int64_t, 2> lines);
  int64_t CommonestRow(size_t side, std::array<int64_t, 2> lines);
  int64_t RowInPattern(size_t side, int64_t line, int64_t k);
  Poll PollAt(size_t side, int64_t k);
  std::optional<Remark> ExplainStrangers(std::array<int64_t, 2> lines);
  std::optional<Remark> ExplainDisagreement(std::array<int64_t, 2> lines);
  std::optional<Remark> ExplainRows(std::array<int64_t, 2> lines);
  std::optional<Remark> BlameFirstOtherThan(size_t side, std::array<int64_t, 2> lines, int64_t row);
  bool IsAccumulatorOdd(size_t side, std::array<int64_t, 2> lines, int64_t row);
  Remark BlameAccumulator(std::array<int64_t, 2> lines, const std::string& why);
  Remark BlameCell(size_t side, int64_t line, int64_t k, const std::string& why);
  std::string ShouldHold(size_t side, const FactorShare& share) const;

  Quantities& quantities_;
  const OddLines& odd_lines_;
  const ProductPlace& place_;
  const std::array<TaggedMatrix, 2>& operands_;
  const TaggedMatrix& accumulators_;  // With no view if the sum starts here.
  ProductReading reading_;
  const Contraction& form_;
  std::array<std::vector<std::optional<OperandCell>>, 2> cells_;
};

// "the copy at line 40", or "`cvt.rn.f16.f32` at line 40".
std::string NameOfWriter(const PtxInstruction& writer);

}  // namespace atomcheck
