#include "src/origin/product_tags.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "src/origin/line_shapes.h"
#include "src/origin/product_faults.h"

namespace atomcheck {
namespace {

// What a shape of A's lines times one of B's comes to, where neither line is shifted.
struct ShapeProduct {
  bool is_worked_out = false;
  bool is_unknown = false;
  Quantity quantity;
  // The tags, less the lines' shifts, of the last accumulator that it was added to and of the sum.
  Tag before, after;
  Tag after_zero;
  // The same for an accumulator that is only a remark.
  uint32_t remark_before = 0, remark_after = 0;
};

struct ReadOperands {
  ProductReading reading;
  LineShapes a, b;
  std::vector<ShapeProduct> products;

  ShapeProduct& ProductOf(LineShapes::Line row, LineShapes::Line column) {
    return products[row.shape * b.shapes().size() + column.shape];
  }
};

ValueType TypeIn(const MatrixView& view) {
  const bool fills_slots = view.slot_bits == 0 || view.slot_bits == view.type->bits;
  return fills_slots ? ValueTypeOf(*view.type) : ValueType::kOther;
}

// tcgen05.mma takes its types and flags from a register.
const ProductMemory::Rule& RuleOf(Quantities& quantities, ProductMemory& memory,
                                  const PtxInstruction& place, const MatrixProduct& product) {
  const std::array types = {product.a.type, product.b.type, product.d.type,
                            product.c ? product.c->type : nullptr,
                            product.a_scales ? product.a_scales->type : nullptr};
  const int flags = product.c_halvings << 4 | static_cast<int>(product.bit_product) << 3 |
                    product.saturates << 2 | product.negates_a << 1 | product.negates_b;
  const auto [known, is_new] = memory.rules.try_emplace({&place, types, flags});
  if (!is_new) return known->second;
  uint64_t variant = flags;
  for (const ElementType* type : {types[0], types[1], types[2], types[4]}) {
    if (type != nullptr) variant = MixHash(variant, std::hash<std::string>{}(type->name));
  }
  ProductMemory::Rule rule{quantities.OperationAt(place, variant), TypeIn(product.a),
                           TypeIn(product.b), product.c ? TypeIn(*product.c) : ValueType::kOther,
                           ValueTypeOf(*product.d.type)};
  if (IsInteger(rule.d))
    rule.d = IntegerType(BitsOf(rule.d), IsSignedInteger(rule.a) || IsSignedInteger(rule.b));
  return known->second = rule;
}

uint64_t ValueAt(const MatrixView& view, uint32_t first_byte, int bytes) {
  uint64_t value = 0;
  for (int byte = 0; byte < bytes; ++byte)
    value |= uint64_t{view.bytes[first_byte + byte]} << 8 * byte;
  return value;
}

Lineage LineageOfAnyAt(const MatrixView& view, const Tag* tags, int64_t element) {
  const uint32_t bit = view.first_bits[element];
  const auto bytes =
      static_cast<int>((bit % 8 + std::max(view.type->bits, view.slot_bits) + 7) / 8);
  const Tag* const first = tags + bit / 8;
  const bool is_whole = !first->is_plain() && AreConsecutive(first, bytes);
  Lineage lineage = is_whole ? Lineage{first->bits(), *first, first->is_unknown()}
                             : Lineage::Of(first, bytes, ValueAt(view, bit / 8, bytes));
  if (bit % 8 != 0) lineage.hash = MixHash(lineage.hash, bit % 8);
  return lineage;
}

// The same, but quick for a whole number of 16 or 32 bits.
[[gnu::always_inline]] inline Lineage LineageAt(const MatrixView& view, const Tag* tags,
                                                int64_t element) {
  const uint32_t bit = view.first_bits[element];
  const Tag* const first = tags + bit / 8;
  const int64_t bits = std::max(view.type->bits, view.slot_bits);
  const bool is_whole =
      bit % 8 == 0 && !first->is_plain() &&
      (bits == 16 ? AreConsecutive(first, 2) : bits == 32 && AreConsecutive(first, 4));
  return is_whole ? Lineage{first->bits(), *first, first->is_unknown()}
                  : LineageOfAnyAt(view, tags, element);
}

void AddLineages(const MatrixView& view, const Tag* tags, std::vector<Lineage>& lines) {
  lines.resize(view.rows);
  // Lines are independent, so taking them in turn keeps the multiplier busy.
  for (int64_t k = 0; k < view.columns; ++k) {
    for (int64_t line = 0; line < view.rows; ++line)
      lines[line].Add(LineageAt(view, tags, line * view.columns + k));
  }
}

class ProductFollower {
 public:
  ProductFollower(Quantities& quantities, ProductMemory& memory, bool computes_products,
                  const ProductPlace& place, const MatrixProduct& product, const ProductTags& tags)
      : quantities_(quantities),
        memory_(memory),
        computes_(computes_products),
        place_(place),
        product_(product),
        tags_(tags),
        rule_(RuleOf(quantities, memory, *place.instruction, product)),
        operands_{{{&product.a, tags.a, rule_.a}, {&product.b, tags.b, rule_.b}}},
        accumulators_{product.c ? &*product.c : nullptr, tags.c, rule_.c, IsInteger(rule_.c)} {}

  void Run() {
    // D may lie over any operand, so it is written last.
    thread_local std::vector<Tag> results;
    results.resize(product_.d.rows * product_.d.columns);
    const bool is_plain_product = !product_.a_scales && !product_.b_scales &&
                                  product_.c_halvings == 0 &&
                                  product_.bit_product == BitProduct::kAnd;
    const bool has_known_types = operands_[0].type != ValueType::kOther &&
                                 operands_[1].type != ValueType::kOther &&
                                 rule_.d != ValueType::kOther;
    if (!quantities_.contractions().empty() && is_plain_product && has_known_types) {
      Follow(results.data());
    } else if (!quantities_.follows()) {
      Derive(results.data());
    } else {
      for (int64_t row = 0, next = 0; row < product_.d.rows; ++row) {
        for (int64_t column = 0; column < product_.d.columns; ++column)
          results[next++] = TagOf({}, row, column);
      }
    }
    const auto bytes = static_cast<int>(product_.d.type->bits / 8);
    const uint32_t* const first_bits = product_.d.first_bits;
    Tag* const tags = tags_.d;
    const Tag* const firsts = results.data();
    for (size_t i = 0, count = results.size(); i < count; ++i) {
      if (bytes == 4) {
        Spread(firsts[i], tags + first_bits[i] / 8, 4);
      } else {
        Spread(firsts[i], tags + first_bits[i] / 8, bytes);
      }
    }
  }

 private:
  // With no statement, a tag only has to tell results apart.
  void Derive(Tag* results) {
    ReadLines();
    const Remarks& remarks = quantities_.remarks();
    for (int64_t row = 0, next = 0; row < product_.d.rows; ++row) {
      for (int64_t column = 0; column < product_.d.columns; ++column, ++next) {
        Lineage all = lineages_[0][row];
        all.Add(lineages_[1][column]);
        all.Add(product_.c ? LineageAt(*product_.c, tags_.c, next) : Lineage{});
        results[next] = all.greatest.is_plain() && computes_ ? Tag{} : remarks.TagOf(all, 0);
      }
    }
  }

  void Follow(Tag* results) {
    FindReadings();
    ReadOperands& first = OperandsUnder(0);
    const std::vector<LineShapes::Line>& columns = first.b.lines();
    const auto bytes = static_cast<int>(product_.c ? product_.c->type->bits / 8 : 0);
    const uint32_t* first_bits = product_.c ? product_.c->first_bits : nullptr;
    for (int64_t row = 0; row < product_.d.rows; ++row) {
      const LineShapes::Line line = first.a.lines()[row];
      for (size_t column = 0; column < columns.size(); ++column, ++results) {
        const uint32_t byte = first_bits == nullptr ? 0 : *first_bits++ / 8;
        if (line.shape == LineShapes::Line::kLost ||
            columns[column].shape == LineShapes::Line::kLost) {
          *results = TagOf({}, row, static_cast<int64_t>(column));
          continue;
        }
        const ShapeProduct& known = first.ProductOf(line, columns[column]);
        const uint64_t shift = static_cast<uint64_t>(line.row_shift + columns[column].row_shift)
                               << kByteNumberBits;
        const Tag* const held = first_bits == nullptr ? nullptr : tags_.c + byte;
        if (!known.before.is_plain() && *held == known.before + shift &&
            (bytes == 4 ? AreConsecutive(held, 4) : AreConsecutive(held, bytes))) {
          *results = known.after + shift;
        } else if (!known.after_zero.is_plain() && (held == nullptr || IsPlainZero(byte, bytes))) {
          *results = known.after_zero + shift;
        } else if (known.remark_before != 0 &&
                   quantities_.remarks().NumberIn(*held) == known.remark_before &&
                   AreConsecutive(held, bytes)) {
          *results = quantities_.remarks().TagOf(LineageOf(row, static_cast<int64_t>(column)),
                                                 known.remark_after);
        } else {
          *results = FollowOne({row, static_cast<int64_t>(column)});
        }
      }
    }
  }

  bool IsPlainZero(uint32_t first_byte, int bytes) const {
    for (uint32_t at = first_byte; at < first_byte + bytes; ++at) {
      if (!tags_.c[at].is_plain() || product_.c->bytes[at] != 0) return false;
    }
    return true;
  }

  // The buffer of a side's first element, among a sample of its lines.
  std::optional<size_t> BufferOn(size_t side) const {
    const TaggedMatrix& matrix = operands_[side];
    for (int64_t line = 0; line < matrix.view->rows; line += kLinesPerSample) {
      for (int64_t k = 0; k < matrix.view->columns; ++k) {
        const TaggedNumber number = matrix.At(line, k);
        if (const auto buffer = quantities_.BufferOf(number.tags[number.bytes() - 1]))
          return buffer;
      }
    }
    return std::nullopt;
  }

  // All of them, the likeliest first. Each is worked out only if those before it fail somewhere.
  void FindReadings() {
    const std::span contractions = quantities_.contractions();
    const std::array buffers = {BufferOn(0), BufferOn(1)};
    const auto fits = [&](const ProductReading& reading, size_t side) {
      const std::optional<size_t> factor = reading.factors[side];
      return factor ? buffers[side] == contractions[reading.contraction].BufferOf(*factor)
                    : !buffers[side];
    };
    readings_.reserve(2 * contractions.size());
    for (const int fitting_sides : {2, 1, 0}) {
      for (size_t contraction = 0; contraction < contractions.size(); ++contraction) {
        const auto second =
            contractions[contraction].factors() == 2 ? std::optional<size_t>(1) : std::nullopt;
        for (const ProductReading& reading :
             {ProductReading{contraction, {0, second}}, ProductReading{contraction, {second, 0}}}) {
          if (fits(reading, 0) + fits(reading, 1) == fitting_sides) readings_.push_back(reading);
        }
      }
    }
    read_.resize(readings_.size());
  }

  ReadOperands& OperandsUnder(size_t number) {
    if (!read_[number]) {
      const ProductReading& reading = readings_[number];
      read_[number] = std::make_unique<ReadOperands>(
          reading,
          LineShapes(quantities_, memory_.cells, reading, 0, operands_[0], place_.instruction),
          LineShapes(quantities_, memory_.cells, reading, 1, operands_[1], place_.instruction));
      read_[number]->products.resize(read_[number]->a.shapes().size() *
                                     read_[number]->b.shapes().size());
    }
    return *read_[number];
  }

  // The terms that two lines give, in runs.
  Quantity Multiply(const ProductReading& reading, const LineShapes::Shape& a,
                    const LineShapes::Shape& b) {
    std::vector<std::pair<int64_t, HistoryStep>> runs;  // Each with the k where it starts.
    Quantity total{Quantity::Kind::kZero};
    std::optional<int64_t> position;
    std::optional<Quantity> spoiled;
    for (int64_t k = 0; k < std::ssize(a.cells); ++k) {
      const std::array cells = {&a.cells[k], &b.cells[k]};
      const Quantity &x = cells[0]->quantity, &y = cells[1]->quantity;
      if (x.kind == Quantity::Kind::kZero || y.kind == Quantity::Kind::kZero) {
        const Quantity nothing = quantities_.Multiply(x, y, rule_.d, rule_.operation, {});
        if (nothing.kind != Quantity::Kind::kZero) return {};
        total.provisos |= nothing.provisos;
        continue;
      }
      std::array<FactorShare, 2> shares;
      HistoryStep term{.count = 1,
                       .subject = static_cast<uint16_t>(reading.contraction),
                       .type = rule_.d,
                       .negates = product_.negates_a != product_.negates_b};
      bool is_term = true;
      for (size_t side = 0; side < 2; ++side) {
        const Quantity& quantity = cells[side]->quantity;
        const std::optional<size_t> factor = reading.factors[side];
        if (factor ? quantity.kind != Quantity::Kind::kElement && !quantity.is_spoiled()
                   : !quantity.is_unit())
          return {};
        if (quantity.kind == Quantity::Kind::kFault && !spoiled) spoiled = quantity;
        term.negates ^= quantity.kind == Quantity::Kind::kMinusOne;
        if (!factor) continue;
        is_term &= cells[side]->share.has_value();
        shares[*factor] = cells[side]->share.value_or(FactorShare{});
        (*factor == 0 ? term.first : term.second) = quantity.step;
      }
      const Contraction::Number number = Contraction::NumberOf(shares[0], shares[1]);
      const bool has_two = reading.factors[0] && reading.factors[1];
      if (!is_term || (has_two && !shares[0].GoesWith(shares[1])) ||
          number.position != position.value_or(number.position)) {
        spoiled = spoiled.value_or(Quantity{Quantity::Kind::kMismatch});
        continue;
      }
      position = number.position;
      term.detail = number.term;
      if (!runs.empty() && Continues(runs.back(), k, term)) {
        ++runs.back().second.count;
      } else {
        runs.emplace_back(k, term);
      }
    }
    if (spoiled) return *spoiled;
    for (const auto& [k, run] : runs)
      total = quantities_.Add(total, quantities_.Terms(run, *position, rule_.operation), rule_.d,
                              rule_.operation, kDetailOfK + k);
    return total;
  }

  static bool Continues(const std::pair<int64_t, HistoryStep>& run, int64_t k,
                        const HistoryStep& term) {
    const auto& [first_k, step] = run;
    return k == first_k + step.count && term.detail == step.detail + step.count &&
           term.first == step.first && term.second == step.second && term.negates == step.negates;
  }

  // Null if either line is lost.
  ShapeProduct* ProductUnder(size_t number, std::array<int64_t, 2> lines) {
    ReadOperands& operands = OperandsUnder(number);
    const LineShapes::Line row = operands.a.lines()[lines[0]],
                           column = operands.b.lines()[lines[1]];
    if (row.shape == LineShapes::Line::kLost || column.shape == LineShapes::Line::kLost)
      return nullptr;
    ShapeProduct& known = operands.ProductOf(row, column);
    const LineShapes::Shape &a = operands.a.shapes()[row.shape],
                            &b = operands.b.shapes()[column.shape];
    if (!known.is_worked_out)
      known = {true, a.is_unknown || b.is_unknown || !computes_, Multiply(operands.reading, a, b)};
    return &known;
  }

  int64_t ShiftUnder(size_t number, std::array<int64_t, 2> lines) const {
    return read_[number]->a.lines()[lines[0]].row_shift +
           read_[number]->b.lines()[lines[1]].row_shift;
  }

  // The first reading under which the lines give terms or nothing, or else the first that they
  // spoil.
  std::optional<size_t> ReadingFor(std::array<int64_t, 2> lines) {
    std::optional<size_t> spoiled;
    bool is_ambiguous = false;
    for (size_t number = 0; number < readings_.size(); ++number) {
      const ShapeProduct* known = ProductUnder(number, lines);
      if (known == nullptr) return std::nullopt;
      if (known->quantity.kind == Quantity::Kind::kZero ||
          known->quantity.kind == Quantity::Kind::kSum)
        return number;
      if (!known->quantity.is_spoiled()) continue;
      if (!spoiled) spoiled = number;
      is_ambiguous |= quantities_.contractions()[readings_[number].contraction].is_ambiguous();
    }
    return is_ambiguous ? std::nullopt : spoiled;
  }

  Tag FollowOne(std::array<int64_t, 2> lines) {
    const auto [row, column] = lines;
    const TaggedNumber number = product_.c ? accumulators_.At(row, column) : TaggedNumber{};
    const Quantity held =
        product_.c ? quantities_.Read(number, place_.instruction) : Quantity{Quantity::Kind::kZero};
    if (held.kind == Quantity::Kind::kLost || held.kind == Quantity::Kind::kFault)
      return TagOf(held, row, column);
    const std::optional<size_t> reading = ReadingFor(lines);
    if (!reading) return TagOf({}, row, column);
    ShapeProduct& known = *ProductUnder(*reading, lines);
    Quantity terms = known.quantity;
    const int64_t shift = terms.kind == Quantity::Kind::kSum ? ShiftUnder(*reading, lines) : 0;
    terms.position += shift;
    Quantity sum = quantities_.Add(
        held, terms, rule_.d, rule_.operation,
        held.kind == Quantity::Kind::kZero && number.value != 0 && number.tags->is_plain() ? 1 : 0);
    if (sum.kind == Quantity::Kind::kMismatch || sum.kind == Quantity::Kind::kMisread)
      sum = KeepFault(*reading, lines, held);
    if (held.kind == Quantity::Kind::kZero && terms.kind == Quantity::Kind::kSum)
      NoteOddLines(*reading);

    const bool is_whole =
        product_.c && !number.tags->is_plain() && AreConsecutive(number.tags, number.bytes());
    if (!sum.is_followed()) {
      const Tag tag = TagOf(sum, row, column);
      if (is_whole && terms.kind == Quantity::Kind::kZero && sum.kind == Quantity::Kind::kZero) {
        known.remark_before = quantities_.remarks().NumberIn(*number.tags);
        known.remark_after = quantities_.remarks().NumberIn(tag);
      }
      return tag;
    }
    const bool is_held_unknown =
        product_.c && Lineage::Of(number.tags, number.bytes(), 0).is_unknown;
    const Tag tag = Quantities::TagOfFollowed(sum, known.is_unknown || is_held_unknown);
    if (terms.kind != Quantity::Kind::kSum) return tag;
    // These steps are the same at every position.
    const uint64_t unshift = -(static_cast<uint64_t>(shift) << kByteNumberBits);
    if (!product_.c || IsPlainZero(static_cast<uint32_t>(number.tags - tags_.c), number.bytes())) {
      known.after_zero = tag + unshift;
    } else if (is_whole && held.kind == Quantity::Kind::kSum && held.position == terms.position &&
               quantities_.StepOf(held).subject == quantities_.StepOf(terms).subject) {
      known.before = *number.tags + unshift;
      known.after = tag + unshift;
    }
    return tag;
  }

  void NoteOddLines(size_t reading) {
    if (std::exchange(has_noted_lines_, true)) return;
    for (size_t side = 0; side < 2; ++side) {
      if (readings_[reading].factors[side])
        memory_.odd_lines.Note(place_, readings_[reading], side,
                               (side == 0 ? read_[reading]->a : read_[reading]->b).Leads());
    }
  }

  Quantity KeepFault(size_t reading, std::array<int64_t, 2> lines, const Quantity& held) {
    const uint32_t remark =
        quantities_.remarks().Fault(LineageOf(lines[0], lines[1]).hash, *place_.instruction,
                                    [&] { return ExplanationOf(reading, lines, held); });
    return remark == 0 ? Quantity{} : Quantity{Quantity::Kind::kFault, 0, remark};
  }

  // Null once there is no room for more operands.
  Explanation ExplanationOf(size_t reading, std::array<int64_t, 2> lines, const Quantity& held) {
    if (!kept_) {
      if (memory_.kept_cells > kMostKeptCells) return nullptr;
      memory_.kept_cells += (product_.a.rows + product_.b.rows) * product_.a.columns;
      kept_ = std::make_shared<KeptOperands>(place_, operands_);
    }
    SpoiledResult result{kept_, readings_[reading], lines, held, "", nullptr};
    if (held.kind != Quantity::Kind::kZero)
      result.accumulator_writer = place_.writer_of(ProductPlace::Operand::kC, lines[0], lines[1]);
    if (held.kind == Quantity::Kind::kMisread)
      result.accumulator_name = quantities_.NameOf(accumulators_.At(lines[0], lines[1]));
    return [&quantities = quantities_, &odd_lines = memory_.odd_lines, result](SumPosition wanted) {
      return ExplainProduct(quantities, odd_lines, result, wanted);
    };
  }

  void ReadLines() {
    AddLineages(product_.a, tags_.a, lineages_[0]);
    AddLineages(product_.b, tags_.b, lineages_[1]);
    if (product_.a_scales) AddLineages(*product_.a_scales, tags_.a_scales, lineages_[0]);
    if (product_.b_scales) AddLineages(*product_.b_scales, tags_.b_scales, lineages_[1]);
    for (Lineage& line : lineages_[0])
      line = {MixHash(rule_.operation.hash, line.hash), line.greatest,
              line.is_unknown || !computes_};
  }

  std::array<Lineage, 3> InputsOf(int64_t row, int64_t column) {
    if (lineages_[0].empty()) ReadLines();
    return {lineages_[0][row], lineages_[1][column],
            product_.c ? LineageAt(*product_.c, tags_.c, row * product_.c->columns + column)
                       : Lineage{}};
  }

  Lineage LineageOf(int64_t row, int64_t column) {
    auto [all, b, c] = InputsOf(row, column);
    all.Add(b);
    all.Add(c);
    return all;
  }

  // Of a result that is not followed.
  Tag TagOf(const Quantity& result, int64_t row, int64_t column) {
    const Lineage all = LineageOf(row, column);
    if (all.greatest.is_plain() && computes_) return {};
    Remarks& remarks = quantities_.remarks();
    if (result.kind == Quantity::Kind::kFault) return remarks.TagOf(all, result.step);
    if (result.kind == Quantity::Kind::kZero)
      return remarks.TagOf(all, remarks.Zero(rule_.d, result.provisos));
    return quantities_.DerivedTag(rule_.operation, InputsOf(row, column));
  }

  static constexpr int64_t kMostKeptCells = 1 << 20;
  static constexpr int64_t kLinesPerSample = 8;
  // Where a term stands among the K decides how it is rounded.
  static constexpr uint64_t kDetailOfK = 16;

  Quantities& quantities_;
  ProductMemory& memory_;
  bool computes_;
  const ProductPlace& place_;
  const MatrixProduct& product_;
  const ProductTags& tags_;
  const ProductMemory::Rule& rule_;
  std::array<TaggedMatrix, 2> operands_;
  TaggedMatrix accumulators_;
  std::vector<ProductReading> readings_;
  std::vector<std::unique_ptr<ReadOperands>> read_;
  std::shared_ptr<const KeptOperands> kept_;
  std::array<std::vector<Lineage>, 2> lineages_;
  bool has_noted_lines_ = false;
};

}  // namespace

void PropagateProduct(Quantities& quantities, ProductMemory& memory, bool computes_products,
                      const ProductPlace& place, const MatrixProduct& product,
                      const ProductTags& tags) {
  ProductFollower(quantities, memory, computes_products, place, product, tags).Run();
}

}  // namespace atomcheck
