#include "src/picture/picture.h"

#include <algorithm>
#include <numeric>

#include "src/base/text.h"

namespace atomcheck {

void Grid::Lay(std::vector<int64_t> row_numbers, std::vector<int64_t> column_numbers) {
  rows = std::move(row_numbers);
  columns = std::move(column_numbers);
  if (std::ssize(rows) * std::ssize(columns) > kMostCells)
    throw InputError(Cat(title, " has ", rows.size(), " x ", columns.size(),
                         " cells, and a picture holds ", kMostCells));
  cells.assign(rows.size() * columns.size(), {});
}

std::string Grid::Label(const Cell& cell) const {
  if (cell.owner == kNone) return "";
  if (!owner_names.empty()) return owner_names[cell.owner];
  return Cat(labels_owner ? Cat(owner.letter, cell.owner) : "",
             cell.value == kNone && labels_owner ? "" : Cat(value.letter, cell.value));
}

size_t Grid::LongestLabel() const {
  size_t longest = 1;
  for (const Cell& cell : cells) longest = std::max(longest, Label(cell).size());
  return longest;
}

std::vector<int64_t> Numbers(int64_t count, int64_t first) {
  if (count > kMostCells) throw InputError(Cat("a picture holds at most ", kMostCells, " cells"));
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace atomcheck
