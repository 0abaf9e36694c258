// A step as it really runs: each piece of its move, at the element whose place it leaves and takes.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/picture/figures.h"

namespace atomcheck {
namespace {

constexpr int64_t kVectorColumns = 32;
// Beyond this, rows and columns that the step does not touch are left out.
constexpr int64_t kMostWindowCells = 1 << 18;

// One side of every piece that a move takes.
class End {
 public:
  End(const Program& program, const Step& step, Side side, int64_t piece_bits, const Expr& offset)
      : move_(step.moves[0]),
        space_(move_.space(side)),
        tensor_(program.FindTensor(step.tensor(side))),
        piece_bits_(piece_bits) {
    const Expr bit = move_.bit(side) + offset;
    const auto* lanes = std::get_if<LaneIssue>(&step.issue);
    const Expr thread = move_.thread(side);
    grid_ = {.title = tensor_ ? Cat(tensor_->name, " (", space_, ')') : ToString(space_),
             .value = {"c", "call"}};
    if (!lanes) grid_.owner = {"k", "chunk of its shared line"};
    outputs_ = {move_.touches(side), bit,
                lanes ? thread
                      : ((move_.to == Space::kShared ? move_.to_bit : move_.from_bit) + offset) %
                            kLineBits / kChunkBits,
                lanes ? lanes->call : Expr(kNone)};
    if (space_ == Space::kRegisters) {
      LocateInRegisters(bit - thread * (program.register_file_bytes * kByteBits), thread);
    } else {
      LocateInMemory(bit);
    }
  }

  void Tabulate(const std::vector<Expr>& variables, const Assignment& block) {
    table_ = atomcheck::Tabulate(variables, outputs_, block);
    std::set<int64_t> rows, columns;
    for (size_t i = 0; i < size(); ++i) {
      if (IsDrawn(i)) rows.insert(table_[kRow][i]), columns.insert(table_[kColumn][i]);
    }
    if (whole_rows_ != 0) {
      const int64_t first =
          columns.empty() ? 0 : *columns.begin() / whole_columns_ * whole_columns_;
      rows.insert({0, whole_rows_ - 1});
      columns.insert({first, first + whole_columns_ - 1});
    }
    const auto span = [](const std::set<int64_t>& numbers) {
      return numbers.empty() ? 0 : *numbers.rbegin() - *numbers.begin() + 1;
    };
    const bool is_dense = !rows.empty() && Int{span(rows)} * span(columns) <= kMostWindowCells;
    const auto numbers = [&](const std::set<int64_t>& used) {
      return is_dense ? Numbers(span(used), *used.begin()) : std::vector(used.begin(), used.end());
    };
    grid_.Lay(numbers(rows), numbers(columns));
  }

  size_t size() const { return table_[kHappens].size(); }
  bool Happens(size_t i) const { return table_[kHappens][i] != 0; }
  int64_t Bit(size_t i) const { return table_[kBit][i]; }

  void Draw(size_t i, int32_t element) {
    if (!IsDrawn(i)) return;
    Cell& cell = CellOf(i);
    // Of an element's pieces, the first speaks for it.
    if (cell.owner != kNone && cell.address <= Address(i)) return;
    cell = {static_cast<int32_t>(table_[kOwner][i]), element,
            space_ == Space::kRegisters || has_calls() ? table_[kValue][i] : kNone, Address(i),
            cell.is_marked};
  }

  void Mark(size_t i) {
    if (IsDrawn(i)) CellOf(i).is_marked = true;
  }

  // A finding names the thread that holds a value, or the one that gives an address in a call.
  bool IsAccused(size_t i, const Witness& witness) const {
    const bool is_held = witness("value") && !witness("call");
    if (!Happens(i) || is_held != (space_ == Space::kRegisters)) return false;
    if (!witness("thread")) return witness("address") == Bit(i) / kByteBits;
    const bool is_its_thread =
        witness("thread") == table_[kOwner][i] || witness("other_thread") == table_[kOwner][i];
    return is_its_thread &&
           witness(is_held ? "value" : "call").value_or(table_[kValue][i]) == table_[kValue][i];
  }

  // An element that a finding names by its place in the tile, which may be one that nothing moves.
  void MarkElement(const Witness& witness) {
    const auto row = static_cast<size_t>(witness("i0").value_or(-1));
    const auto column = static_cast<size_t>(witness("i1").value_or(-1));
    if (!grid_.tensor.empty() && row < grid_.rows.size() && column < grid_.columns.size())
      grid_.At(row, column).is_marked = true;
  }

  Grid& grid() { return grid_; }

 private:
  enum Column : uint8_t { kHappens, kBit, kOwner, kValue, kIsElement, kRow, kColumn };

  bool has_calls() const { return outputs_[kValue].bounds().high > 0; }
  bool IsDrawn(size_t i) const { return Happens(i) && table_[kIsElement][i] != 0; }
  int64_t Address(size_t i) const {
    return space_ == Space::kRegisters ? kNone : Bit(i) / kByteBits;
  }

  Cell& CellOf(size_t i) {
    return grid_.At(
        std::ranges::lower_bound(grid_.rows, table_[kRow][i]) - grid_.rows.begin(),
        std::ranges::lower_bound(grid_.columns, table_[kColumn][i]) - grid_.columns.begin());
  }

  void LocateInTensor(const Expr& is_element, const std::vector<Expr>& coordinate) {
    const std::vector<int64_t> shape = ConcreteValues(tensor_->shape(), "a shape");
    if (shape.size() == 1)
      return outputs_.append_range(
          std::array{is_element, coordinate[0] / kVectorColumns, coordinate[0] % kVectorColumns});
    outputs_.append_range(std::array{
        is_element, coordinate[0],
        Flatten({coordinate.begin() + 1, coordinate.end()}, {shape.begin() + 1, shape.end()})});
    grid_.tensor = tensor_->name;
    if (space_ == Space::kGlobal) return;
    whole_rows_ = shape[0];
    whole_columns_ = shape[1];
  }

  void LocateInRegisters(const Expr& own_bit, const Expr& thread) {
    grid_.value = {"V", "value"};
    if (!tensor_) {
      grid_.row_name = "thread";
      outputs_[kValue] = own_bit / piece_bits_;
      return outputs_.append_range(std::array<Expr, 3>{true, thread, own_bit / piece_bits_});
    }
    const Expr slot = (own_bit - tensor_->base_bytes * kByteBits) / tensor_->type.bits;
    const std::vector<Expr> coordinate = tensor_->CoordinateOfSlot(thread, slot);
    outputs_[kValue] = slot;
    LocateInTensor(AllBelow(coordinate, tensor_->shape()), coordinate);
  }

  void LocateInMemory(const Expr& bit) {
    const bool is_tmem = space_ == Space::kTensorMemory;
    if (!tensor_) {
      const int64_t row_bits = is_tmem ? kTmemLaneBits : kLineBits;
      grid_.row_name = is_tmem ? "lane" : "128-byte line";
      grid_.column_name = Cat(piece_bits_, "-bit piece");
      return outputs_.append_range(
          std::array<Expr, 3>{true, bit / row_bits, bit % row_bits / piece_bits_});
    }
    const Expr address =
        is_tmem ? bit / kTmemLaneBits * kTmemLanePitchBits + bit % kTmemLaneBits : bit;
    const std::vector<Expr> coordinate = tensor_->CoordinateAt(address);
    LocateInTensor(IsBelow(address - tensor_->BitAddress(coordinate), tensor_->type.bits),
                   coordinate);
  }

  const Move& move_;
  Space space_;
  const Tensor* tensor_;
  int64_t piece_bits_;
  int64_t whole_rows_ = 0, whole_columns_ = 0;
  Grid grid_;
  std::vector<Expr> outputs_;
  std::vector<std::vector<int64_t>> table_;
};

}  // namespace

std::optional<int64_t> Witness::operator()(std::string_view name) const {
  if (!finding) return std::nullopt;
  const auto found = std::ranges::find_if(finding->witness,
                                          [&](const auto& entry) { return entry.first == name; });
  return found == finding->witness.end() ? std::nullopt : std::optional(Narrow(found->second));
}

int32_t Elements::At(Space space, int64_t bit) {
  const auto [entry, is_new] = held_[space].try_emplace(bit, next_);
  next_ += is_new;
  return entry->second;
}

int32_t Elements::Find(Space space, int64_t bit) const {
  const auto found = held_[space].find(bit);
  return found == held_[space].end() ? kNone : found->second;
}

int32_t Elements::Reserve(int64_t count) {
  return std::exchange(next_, next_ + static_cast<int32_t>(count));
}

Figure DrawStep(const Program& program, const Step& step, const Assignment& block,
                const Witness& witness, Elements& elements) {
  const Move& move = step.moves[0];
  int64_t piece_bits = move.run_bits;
  for (const std::string& name : {step.from, step.to})
    piece_bits = std::gcd(piece_bits, name.empty() ? 0 : program.FindTensor(name)->type.bits);
  const Expr offset = Expr::Variable({"bit", {0, move.run_bits - piece_bits}, piece_bits});
  const std::vector<Expr> variables = Concat(move.index, {offset});
  if (CountPoints(variables) > kMostCells)
    throw InputError(
        Cat("this step moves more than ", kMostCells, " pieces, which is too many to draw"),
        step.location);
  End from(program, step, Side::kSrc, piece_bits, offset);
  End to(program, step, Side::kDst, piece_bits, offset);
  from.Tabulate(variables, block);
  to.Tabulate(variables, block);
  // All lanes read before any writes.
  std::vector<int32_t> moved(from.size(), kNone);
  for (size_t i = 0; i < moved.size(); ++i) {
    if (from.Happens(i)) moved[i] = elements.At(move.from, from.Bit(i));
  }
  for (size_t i = 0; i < moved.size(); ++i) {
    if (to.Happens(i)) elements.Put(move.to, to.Bit(i), moved[i]);
    const bool is_accused = from.IsAccused(i, witness) || to.IsAccused(i, witness);
    for (End* end : {&from, &to}) {
      end->Draw(i, moved[i]);
      if (is_accused) end->Mark(i);
    }
  }
  from.MarkElement(witness);
  to.MarkElement(witness);
  const bool by_threads = std::holds_alternative<LaneIssue>(step.issue);
  return {step.title,
          by_threads
              ? "In memory, the thread that gives the address; in registers, the thread and value "
                "that hold it."
              : "Coloured by the 16-byte chunk that it takes in a 128-byte line of shared memory.",
          {std::move(from.grid()), std::move(to.grid())}};
}

}  // namespace atomcheck
