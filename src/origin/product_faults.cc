#include "src/origin/product_faults.h"

#include <algorithm>
#include <utility>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kMostSightings = 1 << 16;

// With its count. The earliest wins a tie.
template <typename T>
std::pair<T, int64_t> Commonest(const std::vector<T>& votes) {
  std::map<T, int64_t> counts;
  for (const T& vote : votes) ++counts[vote];
  std::pair<T, int64_t> best{};
  for (const T& vote : votes) {
    if (counts[vote] > best.second) best = {vote, counts[vote]};
  }
  return best;
}

// Most operands take rows at even steps: line l has the row `first + l * step`.
struct RowPattern {
  int64_t first = 0;
  int64_t step = 0;
};

RowPattern PatternOf(std::span<const OddLines::Lead> leads) {
  std::vector<int64_t> steps;
  for (size_t line = 1; line < leads.size(); ++line) {
    if (!leads[line] || !leads[line - 1]) continue;
    const int64_t step = leads[line]->second.row - leads[line - 1]->second.row;
    if (step != 0) steps.push_back(step);
  }
  // A wrong pitch changes the step within each group of 8 lines, but not from group to group.
  constexpr size_t kGroupLines = 8;
  std::vector<int64_t> candidates{Commonest(steps).first};
  if (leads.size() > kGroupLines && leads[0] && leads[kGroupLines])
    candidates.push_back((leads[kGroupLines]->second.row - leads[0]->second.row) /
                         int64_t{kGroupLines});
  RowPattern best;
  int64_t most_votes = 0;
  for (const int64_t step : candidates) {
    std::vector<int64_t> firsts;
    for (size_t line = 0; line < leads.size(); ++line) {
      if (leads[line])
        firsts.push_back(leads[line]->second.row - static_cast<int64_t>(line) * step);
    }
    const auto [first, votes] = Commonest(firsts);
    if (votes >= most_votes && (step != 0 || most_votes == 0)) best = {first, step};
    most_votes = std::max(most_votes, votes);
  }
  return best;
}

bool HasEvenSteps(std::span<const OddLines::Lead> leads) {
  for (size_t line = 2; line < leads.size(); ++line) {
    if (!leads[line] || !leads[line - 1] || !leads[line - 2]) continue;
    if (leads[line]->second.row + leads[line - 2]->second.row != 2 * leads[line - 1]->second.row)
      return false;
  }
  return true;
}

std::string UnitOf(const PtxInstruction& place) {
  return place.mnemonic.starts_with("tcgen05") ? "tcgen05.mma"
                                               : place.mnemonic.substr(0, place.mnemonic.find('.'));
}

std::string PutThereBy(const PtxInstruction* writer) {
  return writer == nullptr ? "" : ", put there by " + NameOfWriter(*writer);
}

// B is K by N, as the PTX manual has it.
std::string NameOfCell(const PtxInstruction& place, size_t side, int64_t line, int64_t k) {
  return Cat(UnitOf(place), "'s ",
             side == 0 ? ElementName("A", {line, k}) : ElementName("B", {k, line}));
}

const PtxInstruction* WriterOf(const ProductPlace& place, size_t operand, int64_t row,
                               int64_t column) {
  return place.writer_of ? place.writer_of(static_cast<ProductPlace::Operand>(operand), row, column)
                         : nullptr;
}

std::string InWarp(const ProductPlace& place) {
  return place.who ? "\nthis is in " + place.who() : "";
}

}  // namespace

std::string NameOfWriter(const PtxInstruction& writer) {
  constexpr std::array<std::string_view, 6> kCopies = {"ld",         "st",         "cp.",
                                                       "tcgen05.cp", "tcgen05.ld", "tcgen05.st"};
  const bool is_copy = std::ranges::any_of(
      kCopies, [&](std::string_view start) { return writer.mnemonic.starts_with(start); });
  return Cat(is_copy ? "the copy" : Cat('`', writer.mnemonic, '`'), " at line ",
             writer.location.line);
}

OperandCell ReadCell(Quantities& quantities, const ProductReading& reading, size_t side,
                     const TaggedNumber& number, const PtxInstruction* reader) {
  OperandCell cell{quantities.Read(number, reader), std::nullopt};
  const std::optional<size_t> factor = reading.factors[side];
  if (cell.quantity.kind != Quantity::Kind::kElement || !factor) return cell;
  const Contraction& form = quantities.contractions()[reading.contraction];
  if (quantities.StepOf(cell.quantity).subject == form.BufferOf(*factor))
    cell.share = form.ShareOfSlot(*factor, cell.quantity.position);
  return cell;
}

void OddLines::Note(const ProductPlace& place, const ProductReading& reading, size_t side,
                    std::span<const Lead> leads) {
  if (sightings_.size() >= kMostSightings || HasEvenSteps(leads)) return;
  const RowPattern pattern = PatternOf(leads);
  for (int64_t line = 0; line < std::ssize(leads); ++line) {
    const int64_t usual_row = pattern.first + line * pattern.step;
    if (!leads[line] || leads[line]->second.row == usual_row) continue;
    const auto& [k, share] = *leads[line];
    const auto [sighting, is_new] =
        sightings_.try_emplace({reading.contraction, *reading.factors[side], share.row, usual_row});
    if (is_new)
      sighting->second = {place.instruction,
                          WriterOf(place, side, line, k),
                          side,
                          line + (side == 0 ? place.first_row : 0),
                          k,
                          share};
  }
}

std::optional<Remark> OddLines::Blame(const Quantities& quantities, size_t contraction,
                                      int64_t held, int64_t wanted) const {
  const Contraction& form = quantities.contractions()[contraction];
  for (size_t factor = 0; factor < form.factors(); ++factor) {
    const int64_t wanted_row = form.ShareOf(factor, Contraction::Number{wanted, 0}).row;
    const auto found = sightings_.find(
        {contraction, factor, form.ShareOf(factor, Contraction::Number{held, 0}).row, wanted_row});
    if (found == sightings_.end()) continue;
    const Sighting& seen = found->second;
    FactorShare right = seen.share;
    right.row = wanted_row;
    return Remark{Remark::Kind::kFault, seen.place, seen.writer,
                  Cat(NameOfCell(*seen.place, seen.side, seen.line, seen.k), " holds ",
                      form.NameOf(factor, seen.share), PutThereBy(seen.writer), "\nit should hold ",
                      form.NameOf(factor, right)),
                  seen.side};
  }
  return std::nullopt;
}

const OperandCell& ProductBlame::Cell(size_t side, int64_t line, int64_t k) {
  const MatrixView& view = *operands_[side].view;
  cells_[side].resize(view.rows * view.columns);
  std::optional<OperandCell>& cell = cells_[side][line * view.columns + k];
  if (!cell)
    cell = ReadCell(quantities_, reading_, side, operands_[side].At(line, k), place_.instruction);
  return *cell;
}

bool ProductBlame::IsLive(std::array<int64_t, 2> lines, int64_t k) {
  return Cell(0, lines[0], k).quantity.kind != Quantity::Kind::kZero &&
         Cell(1, lines[1], k).quantity.kind != Quantity::Kind::kZero;
}

std::optional<int64_t> ProductBlame::PositionOfAccumulator(std::array<int64_t, 2> lines) {
  if (accumulators_.view == nullptr) return std::nullopt;
  const Quantity held = quantities_.Read(accumulators_.At(lines[0], lines[1]), place_.instruction);
  const bool is_like =
      held.kind == Quantity::Kind::kSum && quantities_.StepOf(held).subject == reading_.contraction;
  return is_like ? std::optional(held.position) : std::nullopt;
}

int64_t ProductBlame::CommonestRow(size_t side, std::array<int64_t, 2> lines) {
  std::vector<int64_t> rows;
  for (int64_t k = 0; k < operands_[side].view->columns; ++k) {
    if (const auto& share = Cell(side, lines[side], k).share; share && IsLive(lines, k))
      rows.push_back(share->row);
  }
  return Commonest(rows).first;
}

int64_t ProductBlame::RowInPattern(size_t side, int64_t line, int64_t k) {
  std::vector<OddLines::Lead> leads(operands_[side].view->rows);
  for (int64_t other = 0; other < std::ssize(leads); ++other) {
    if (const auto& share = Cell(side, other, k).share) leads[other] = {k, *share};
  }
  const RowPattern pattern = PatternOf(leads);
  return pattern.first + line * pattern.step;
}

ProductBlame::Poll ProductBlame::PollAt(size_t side, int64_t k) {
  std::vector<std::pair<int64_t, int64_t>> votes;
  int64_t voters = 0;
  for (int64_t line = 0; line < operands_[side].view->rows; ++line) {
    const OperandCell& cell = Cell(side, line, k);
    voters += cell.quantity.kind == Quantity::Kind::kZero ? 0 : 1;
    if (cell.share) votes.emplace_back(cell.share->batch, cell.share->shared_term);
  }
  const auto [winner, count] = Commonest(votes);
  return {{.batch = winner.first, .shared_term = winner.second},
          static_cast<double>(count) / static_cast<double>(std::max<int64_t>(voters, 1))};
}

std::string ProductBlame::ShouldHold(size_t side, const FactorShare& share) const {
  const size_t factor = *reading_.factors[side];
  const bool is_element =
      share.row >= 0 &&
      form_.ShareOfSlot(factor, form_.SlotOf(factor, share)).value_or(FactorShare{-1}).row ==
          share.row;
  return is_element ? "\nit should hold " + form_.NameOf(factor, share)
                    : "\nthe other lines say that it lies beyond the tensor";
}

Remark ProductBlame::BlameCell(size_t side, int64_t line, int64_t k, const std::string& why) {
  const PtxInstruction* writer = WriterOf(place_, side, line, k);
  return {Remark::Kind::kFault, place_.instruction, writer,
          Cat(NameOfCell(*place_.instruction, side, line + (side == 0 ? place_.first_row : 0), k),
              " holds ", quantities_.NameOf(operands_[side].At(line, k)), PutThereBy(writer), why,
              InWarp(place_)),
          side};
}

Remark ProductBlame::BlameAccumulator(std::array<int64_t, 2> lines, const std::string& why) {
  const PtxInstruction* writer = WriterOf(place_, 2, lines[0], lines[1]);
  return {
      Remark::Kind::kFault, place_.instruction, writer,
      Cat(UnitOf(*place_.instruction), "'s accumulator (", lines[0] + place_.first_row, ',',
          lines[1], ") holds ",
          accumulators_.view == nullptr ? "zero"
                                        : quantities_.NameOf(accumulators_.At(lines[0], lines[1])),
          PutThereBy(writer), why, InWarp(place_))};
}

// A cell that is no element of its factor.
std::optional<Remark> ProductBlame::ExplainStrangers(std::array<int64_t, 2> lines) {
  for (int64_t k = 0; k < operands_[0].view->columns; ++k) {
    for (size_t side = 0; side < 2; ++side) {
      if (!reading_.factors[side] || !IsLive(lines, k) || Cell(side, lines[side], k).share)
        continue;
      const std::optional<FactorShare>& partner = Cell(1 - side, lines[1 - side], k).share;
      const bool is_misread = Cell(side, lines[side], k).quantity.kind != Quantity::Kind::kElement;
      if (is_misread || !partner || PollAt(side, k).share_of_votes == 0) {
        const std::string& name =
            quantities_.buffers()[form_.BufferOf(*reading_.factors[side])].buffer->name;
        return BlameCell(side, lines[side], k, "\nit should hold an element of " + name);
      }
      return BlameCell(side, lines[side], k,
                       ShouldHold(side, {RowInPattern(side, lines[side], k), partner->batch,
                                         partner->shared_term}));
    }
  }
  return std::nullopt;
}

// A and B differ on a summed index or a batch. The operand whose lines agree the least is wrong.
std::optional<Remark> ProductBlame::ExplainDisagreement(std::array<int64_t, 2> lines) {
  if (form_.factors() != 2) return std::nullopt;
  const int64_t depth = operands_[0].view->columns;
  // How often a line's next term is the one after, as it mostly is.
  const auto orderliness = [&](size_t side) {
    int64_t count = 0;
    for (int64_t k = 1; k < depth; ++k) {
      const auto &before = Cell(side, lines[side], k - 1).share,
                 &after = Cell(side, lines[side], k).share;
      count += before && after && after->shared_term == before->shared_term + 1 ? 1 : 0;
    }
    return count;
  };
  for (int64_t k = 0; k < depth; ++k) {
    if (!IsLive(lines, k)) continue;
    const std::array shares = {*Cell(0, lines[0], k).share, *Cell(1, lines[1], k).share};
    if (shares[0].GoesWith(shares[1])) continue;
    const auto standing = [&](size_t side) {
      const Poll poll = PollAt(side, k);
      return std::tuple(poll.winner.GoesWith(shares[side]), poll.share_of_votes, orderliness(side));
    };
    const auto standing_of_a = standing(0), standing_of_b = standing(1);
    const size_t side = standing_of_b < standing_of_a ? 1 : 0;
    if (standing_of_a == standing_of_b) {
      return BlameCell(0, lines[0], k,
                       Cat("\nbut ", NameOfCell(*place_.instruction, 1, lines[1], k), " holds ",
                           form_.NameOf(*reading_.factors[1], shares[1]),
                           PutThereBy(WriterOf(place_, 1, lines[1], k)),
                           ", and the two make no term of the statement"));
    }
    const std::optional<int64_t> position = PositionOfAccumulator(lines);
    const int64_t row =
        position ? form_.ShareOf(*reading_.factors[side], Contraction::Number{*position, 0}).row
                 : RowInPattern(side, lines[side], k);
    const FactorShare& partner = shares[1 - side];
    return BlameCell(
        side, lines[side], k,
        Cat(ShouldHold(side, {row, partner.batch, partner.shared_term, shares[side].own_term}),
            ", since it is multiplied by ", form_.NameOf(*reading_.factors[1 - side], partner)));
  }
  return std::nullopt;
}

// A line has more than one row, or another than its accumulator.
std::optional<Remark> ProductBlame::ExplainRows(std::array<int64_t, 2> lines) {
  const std::optional<int64_t> position = PositionOfAccumulator(lines);
  for (size_t side = 0; side < 2; ++side) {
    if (!reading_.factors[side]) continue;
    const size_t factor = *reading_.factors[side];
    const int64_t commonest = CommonestRow(side, lines);
    for (int64_t k = 0; k < operands_[side].view->columns; ++k) {
      if (!IsLive(lines, k)) continue;
      const FactorShare share = *Cell(side, lines[side], k).share;
      FactorShare right = share;
      if (!position) {
        right.row = commonest;
        if (share.row == commonest) continue;
        // Where a line is split evenly, the lines beside it decide.
        const int64_t usual = RowInPattern(side, lines[side], k);
        if (usual == share.row) return BlameFirstOtherThan(side, lines, usual);
        return BlameCell(side, lines[side], k, ShouldHold(side, right));
      }
      const FactorShare summed = form_.ShareOf(factor, Contraction::Number{*position, 0});
      if (share.row == summed.row && share.batch == summed.batch) continue;
      const int64_t own_position = *position - summed.row + share.row;
      if (auto earlier =
              odd_lines_.Blame(quantities_, reading_.contraction, *position, own_position))
        return earlier;
      if (IsAccumulatorOdd(side, lines, share.row)) return std::nullopt;
      right.row = summed.row;
      right.batch = summed.batch;
      return BlameCell(side, lines[side], k,
                       Cat(ShouldHold(side, right), ", since its accumulator holds a sum of ",
                           form_.NameOfSum(*position)));
    }
  }
  return std::nullopt;
}

std::optional<Remark> ProductBlame::BlameFirstOtherThan(size_t side, std::array<int64_t, 2> lines,
                                                        int64_t row) {
  for (int64_t k = 0; k < operands_[side].view->columns; ++k) {
    if (!IsLive(lines, k)) continue;
    FactorShare share = *Cell(side, lines[side], k).share;
    if (std::exchange(share.row, row) != row)
      return BlameCell(side, lines[side], k, ShouldHold(side, share));
  }
  return std::nullopt;
}

// Whether most other accumulators of the line do have its row.
bool ProductBlame::IsAccumulatorOdd(size_t side, std::array<int64_t, 2> lines, int64_t row) {
  const int64_t count = operands_[1 - side].view->rows;
  int64_t agreeing = 0;
  for (lines[1 - side] = 0; lines[1 - side] < count; ++lines[1 - side]) {
    const std::optional<int64_t> position = PositionOfAccumulator(lines);
    agreeing +=
        position &&
                form_.ShareOf(*reading_.factors[side], Contraction::Number{*position, 0}).row == row
            ? 1
            : 0;
  }
  return 2 * agreeing >= count;
}

Remark ProductBlame::Explain(std::array<int64_t, 2> lines) {
  if (auto remark = ExplainStrangers(lines)) return *remark;
  if (auto remark = ExplainDisagreement(lines)) return *remark;
  if (auto remark = ExplainRows(lines)) return *remark;
  for (int64_t k = 0; k < operands_[0].view->columns; ++k) {
    if (!IsLive(lines, k)) continue;
    return BlameAccumulator(
        lines, Cat("\nbut ", quantities_.NameOf(Cell(0, lines[0], k).quantity), " * ",
                   quantities_.NameOf(Cell(1, lines[1], k).quantity), " is added to it"));
  }
  return BlameAccumulator(lines, "");
}

}  // namespace atomcheck
