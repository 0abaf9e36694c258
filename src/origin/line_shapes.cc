#include "src/origin/line_shapes.h"

#include <algorithm>

namespace atomcheck {
namespace {

// A wrong swizzle gives up to 8 shapes in turn.
constexpr int kMostShapesTried = 8;

template <int kBytes>
bool AreAtDistance(const Tag* tags, const uint32_t* first_bits, int64_t count, const Tag* model,
                   uint64_t distance) {
  uint64_t difference = 0;
  for (int64_t k = 0; k < count; ++k, model += kBytes) {
    const Tag* const element = tags + first_bits[k] / 8;
    for (int byte = 0; byte < kBytes; ++byte)
      difference |= element[byte].bits() - model[byte].bits() - distance;
  }
  return difference == 0;
}

const Tag* FirstThatIsNotPlain(const TaggedNumber& number) {
  return std::find_if_not(number.tags, number.tags + number.bytes() - 1,
                          std::mem_fn(&Tag::is_plain));
}

uint64_t KindAndKnowledge(Tag tag) { return tag.bits() >> Tag::kPayloadBits; }

}  // namespace

LineShapes::LineShapes(Quantities& quantities, CellCache& cells, const ProductReading& reading,
                       size_t side, const TaggedMatrix& matrix, const PtxInstruction* reader)
    : quantities_(quantities),
      cells_(cells),
      reading_(reading),
      side_(side),
      matrix_(matrix),
      reader_(reader) {
  lines_.reserve(matrix.view->rows);
  for (int64_t line = 0; line < matrix.view->rows; ++line) lines_.push_back(Classify(line));
}

LineShapes::Line LineShapes::Classify(int64_t line) {
  const int newest = static_cast<int>(shapes_.size()) - 1;
  for (int shape = newest; shape >= 0 && shape > newest - kMostShapesTried; --shape) {
    if (const std::optional<int64_t> shift = RowShift(shapes_[shape], line)) return {shape, *shift};
  }
  std::optional<Shape> shape = ReadShape(line);
  if (!shape) return {};
  shapes_.push_back(std::move(*shape));
  return {newest + 1, 0};
}

std::optional<int64_t> LineShapes::RowShift(const Shape& shape, int64_t line) {
  if (!shape.is_uniform) return std::nullopt;
  if (!shape.lead) return HasTagsOf(shape, line, 0) ? std::optional<int64_t>(0) : std::nullopt;
  const TaggedNumber number = matrix_.At(line, *shape.lead);
  const Tag* const lead = FirstThatIsNotPlain(number);
  const Tag model = shape.tags[*shape.lead * shape.bytes + (lead - number.tags)];
  if (KindAndKnowledge(*lead) != KindAndKnowledge(model) ||
      !HasTagsOf(shape, line, lead->bits() - model.bits()))
    return std::nullopt;
  const OperandCell& cell = cells_.Read(quantities_, reading_, side_, number, reader_);
  const OperandCell& first = shape.cells[*shape.lead];
  const bool differs_only_in_row = cell.share && cell.quantity.step == first.quantity.step &&
                                   cell.share->GoesWith(*first.share) &&
                                   cell.share->own_term == first.share->own_term;
  return differs_only_in_row ? std::optional(cell.share->row - first.share->row) : std::nullopt;
}

bool LineShapes::HasTagsOf(const Shape& shape, int64_t line, uint64_t distance) const {
  const MatrixView& view = *matrix_.view;
  const uint32_t* const first_bits = view.first_bits + line * view.columns;
  if (!shape.has_plain_bytes && BitsOf(matrix_.type) >= kByteBits) {
    if (shape.bytes == 1)
      return AreAtDistance<1>(matrix_.tags, first_bits, view.columns, shape.tags.data(), distance);
    if (shape.bytes == 2)
      return AreAtDistance<2>(matrix_.tags, first_bits, view.columns, shape.tags.data(), distance);
    if (shape.bytes == 4)
      return AreAtDistance<4>(matrix_.tags, first_bits, view.columns, shape.tags.data(), distance);
  }
  const uint32_t* const model_bits = view.first_bits + shape.first_line * view.columns;
  for (int64_t k = 0; k < view.columns; ++k) {
    if (first_bits[k] % 8 != model_bits[k] % 8) return false;
    const int bytes = static_cast<int>(first_bits[k] % 8 + BitsOf(matrix_.type) + 7) / 8;
    for (int byte = 0; byte < bytes; ++byte) {
      const uint32_t at = first_bits[k] / 8 + byte;
      const Tag model = shape.tags[k * shape.bytes + byte];
      const bool is_alike = model.is_plain()
                                ? matrix_.tags[at].is_plain() &&
                                      view.bytes[at] == view.bytes[model_bits[k] / 8 + byte]
                                : matrix_.tags[at] == model + distance;
      if (!is_alike) return false;
    }
  }
  return true;
}

std::optional<LineShapes::Shape> LineShapes::ReadShape(int64_t line) {
  const int64_t depth = matrix_.view->columns;
  const int bits = BitsOf(matrix_.type);
  Shape shape{.first_line = line, .bytes = bits == 6 ? 2 : CeilDiv(bits, 8)};
  Tag lead_tag;
  for (int64_t k = 0; k < depth; ++k) {
    const TaggedNumber number = matrix_.At(line, k);
    const OperandCell& cell = cells_.Read(quantities_, reading_, side_, number, reader_);
    if (cell.quantity.kind == Quantity::Kind::kLost) return std::nullopt;
    if (k == 0) {
      shape.cells.reserve(depth);
      shape.tags.resize(depth * shape.bytes);
    }
    shape.cells.push_back(cell);
    if (cell.share && !shape.lead) {
      shape.lead = k;
      lead_tag = *FirstThatIsNotPlain(number);
      const Contraction& form = quantities_.contractions()[reading_.contraction];
      shape.is_uniform &=
          quantities_.buffers()[form.BufferOf(*reading_.factors[side_])].map.is_linear();
    }
    for (int byte = 0; byte < number.bytes(); ++byte) {
      const Tag tag = shape.tags[k * shape.bytes + byte] = number.tags[byte];
      shape.is_unknown |= tag.is_unknown();
      shape.has_plain_bytes |= tag.is_plain();
      shape.is_uniform &=
          tag.is_plain() || (cell.share && KindAndKnowledge(tag) == KindAndKnowledge(lead_tag));
    }
    if (cell.share) {
      const FactorShare& lead = *shape.cells[*shape.lead].share;
      shape.is_uniform &= cell.share->row == lead.row && cell.share->batch == lead.batch;
    }
  }
  return shape;
}

std::vector<std::optional<LineLead>> LineShapes::Leads() const {
  std::vector<std::optional<LineLead>> leads(lines_.size());
  for (size_t line = 0; line < lines_.size(); ++line) {
    if (lines_[line].shape == Line::kLost) continue;
    const Shape& shape = shapes_[lines_[line].shape];
    if (!shape.lead) continue;
    leads[line] = {*shape.lead, *shape.cells[*shape.lead].share};
    leads[line]->share.row += lines_[line].row_shift;
  }
  return leads;
}

}  // namespace atomcheck
