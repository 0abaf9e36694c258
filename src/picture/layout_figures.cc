// A tensor or an atom by itself.
#include <algorithm>
#include <numeric>

#include "src/expr/sweep.h"
#include "src/layout/algebra.h"
#include "src/layout/preimage.h"
#include "src/picture/figures.h"

namespace atomcheck {
namespace {

constexpr int64_t kLongestRow = 64;
// Of a larger tensor, the corner is drawn.
constexpr int64_t kMostDrawn = 512;

int64_t WholeBits(const Layout& side) {
  const Leaf run = Coalesce(side.mode(1)).leaves().front();
  return run.stride == 1 ? run.extent : 1;
}

// Threads by values. Threads that only repeat others are left out, and a long row is folded.
Grid DrawSide(Side side, const Traits& traits, int64_t element_bits, const Witness& witness,
              int32_t first_element) {
  const Layout& layout = traits.of(side);
  const Leaf last = Coalesce(layout.mode(0)).leaves().back();
  const int64_t threads = layout.mode(0).size() / (last.stride == 0 ? last.extent : 1);
  const int64_t values = layout.mode(1).size() / element_bits;
  const int64_t columns =
      threads == 1 && values > kLongestRow ? std::gcd(values, kLongestRow / 2) : values;
  Grid grid{.title = Cat(side, ' ', layout),
            .row_name = threads == 1 ? "row" : "thread",
            .column_name = Cat(element_bits, "-bit value"),
            .owner = {"T", "source thread"},
            .value = {"V", "its value"}};
  grid.Lay(Numbers(CheckedMul(threads, values) / columns), Numbers(columns));
  const Expr thread = Expr::Index("thread", threads);
  const Expr value = Expr::Index("value", values);
  const Expr source = Preimage(traits.src, layout(thread, value * element_bits));
  const auto table = Tabulate(
      {thread, value}, {source, Equal(traits.src(source), layout(thread, value * element_bits))});
  const int64_t all_threads = traits.src.mode(0).size();
  for (size_t i = 0; i < grid.cells.size(); ++i) {
    const int64_t owner = table[0][i] % all_threads;
    const int64_t its_value = table[0][i] / all_threads / element_bits;
    if (table[1][i] != 0)
      grid.cells[i] = {static_cast<int32_t>(owner),
                       static_cast<int32_t>(first_element + owner + all_threads * its_value),
                       its_value};
  }
  const auto mark = [&](const std::string& prefix) {
    const int64_t marked = witness(prefix + "thread").value_or(-1);
    const int64_t bit = witness(prefix + "bit").value_or(0);
    if (marked >= 0 && marked < threads && bit / element_bits < values)
      grid.cells[marked * values + bit / element_bits].is_marked = true;
  };
  // A wrong route names a bit on each side, and any other fault two bits of one side.
  if (witness("source_thread")) {
    mark(side == Side::kSrc ? "source_" : "");
  } else if (witness.finding && witness.finding->side == side) {
    mark("");
    mark("other_");
  }
  return grid;
}

}  // namespace

Figure DrawTensor(const Tensor& tensor, const Witness& witness, Elements& elements) {
  std::vector<int64_t> shape = ConcreteValues(tensor.shape(), "a shape");
  if (shape.size() == 1) shape.insert(shape.begin(), 1);
  const int64_t all_columns = Product(shape) / shape[0];
  Grid grid{.title = Cat(tensor.name, " (", tensor.space, ')'),
            .tensor = tensor.shape().size() == 2 ? tensor.name : ""};
  grid.Lay(Numbers(std::min(shape[0], kMostDrawn)), Numbers(std::min(all_columns, kMostDrawn)));
  const int32_t first_element = elements.Reserve(std::ssize(grid.cells));
  Figure figure{tensor.in_memory() ? ToString(tensor.layout) : tensor.tiling.Text()};
  if (tensor.in_memory()) {
    const Expr row = Expr::Index("row", std::ssize(grid.rows));
    const Expr column = Expr::Index("column", std::ssize(grid.columns));
    const Expr bit = tensor.BitAddress(Unflatten(row + column * shape[0],
                                                 ConcreteValues(tensor.shape(), "a shape"))) -
                     tensor.base_bytes * kByteBits;
    const auto table = Tabulate(
        {row, column}, {bit % kLineBits / kChunkBits, bit / tensor.type.bits, bit / kByteBits});
    grid.labels_owner = false;
    grid.owner = {"", "16-byte chunk of its line"};
    grid.value = {"", "offset"};
    for (size_t i = 0; i < grid.cells.size(); ++i)
      grid.cells[i] = {static_cast<int32_t>(table[0][i]), first_element + static_cast<int32_t>(i),
                       table[1][i], table[2][i]};
    figure.caption = Cat("Offsets of ", tensor.type.name,
                         " elements, coloured by the four banks that they fall in.");
  } else {
    const Expr thread = Expr::Index("thread", tensor.tiling.threads());
    const Expr slot = Expr::Index("value", tensor.slots());
    if (CountPoints({thread, slot}) > kMostCells)
      throw InputError(Cat(tensor.name, " is too large to draw"), tensor.location);
    const Expr index = Flatten(tensor.CoordinateOfSlot(thread, slot), tensor.register_shape);
    const auto table = Tabulate({thread, slot}, {index % shape[0], index / shape[0], thread, slot});
    for (size_t i = table[0].size(); i-- > 0;) {
      if (table[0][i] >= std::ssize(grid.rows) || table[1][i] < 0 ||
          table[1][i] >= std::ssize(grid.columns))
        continue;
      Cell& cell = grid.At(table[0][i], table[1][i]);
      cell = {static_cast<int32_t>(table[2][i]),
              first_element + static_cast<int32_t>(&cell - grid.cells.data()), table[3][i]};
    }
    figure.caption = "The first thread that holds each element, and as which value.";
  }
  // Two elements at one address, or one that no thread holds.
  std::vector<int64_t> offsets;
  for (const Cell& cell : grid.cells) offsets.push_back(cell.value);
  std::ranges::sort(offsets);
  for (Cell& cell : grid.cells)
    cell.is_marked = witness.finding &&
                     (tensor.in_memory() ? std::ranges::equal_range(offsets, cell.value).size() > 1
                                         : cell.owner == kNone);
  if (std::ssize(grid.cells) < Product(shape))
    figure.caption += Cat(" This is a corner of ", shape[0], " x ", all_columns, '.');
  figure.grids.push_back(std::move(grid));
  return figure;
}

Figure DrawAtom(const std::string& name, const Traits& traits, int64_t element_bits,
                const Witness& witness, Elements& elements) {
  const int64_t whole_bits = std::gcd(WholeBits(traits.src), WholeBits(traits.dst));
  const int64_t bits = std::gcd(whole_bits, element_bits);
  if (traits.src.size() / bits > kMostCells * 32)
    throw InputError(Cat(name, " is too large to draw"));
  const int32_t first = elements.Reserve(traits.src.size() / bits);
  return {name,
          "What the traits say: each value is named by the thread and value that it starts as.",
          {DrawSide(Side::kSrc, traits, bits, witness, first),
           DrawSide(Side::kDst, traits, bits, witness, first)}};
}

}  // namespace atomcheck
