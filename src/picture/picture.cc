#include "src/picture/picture.h"

#include <algorithm>
#include <bit>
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

std::optional<std::pair<size_t, size_t>> Grid::FirstMark() const {
  const size_t at = std::ranges::find(cells, true, &Cell::is_marked) - cells.begin();
  if (at == cells.size()) return std::nullopt;
  return std::pair(at / columns.size(), at % columns.size());
}

std::pair<size_t, size_t> WindowAround(size_t all, size_t room, size_t wanted) {
  const size_t count = all <= room ? all : std::bit_floor(std::max<size_t>(room, 1));
  const size_t first = count == 0 ? 0 : wanted / count * count;
  return {first, std::min(first + count, all)};
}

std::vector<int64_t> Numbers(int64_t count, int64_t first) {
  if (count > kMostCells) throw InputError(Cat("a picture holds at most ", kMostCells, " cells"));
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace atomcheck
