#include <algorithm>
#include <bit>
#include <utility>

#include "src/base/text.h"
#include "src/picture/render.h"

namespace atomcheck {
namespace {

constexpr size_t kMostRows = 32;
constexpr size_t kMostLines = 64;
constexpr size_t kGapColumns = 3;

std::string Plain(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

std::string Right(const std::string& text, size_t width) {
  return std::string(width - std::min(width, text.size()), ' ') + text;
}

// Lines that all take `width` columns of the screen, whatever escapes they hold.
struct Block {
  std::vector<std::string> lines;
  size_t width = 0;
};

std::string CellText(const Grid& grid, const Cell& cell, size_t width, bool colour) {
  const std::string label = grid.Label(cell);
  const std::string text =
      Right(Cat(cell.is_marked ? "*" : "", label.empty() && cell.owner == kNone ? "-"
                                           : label.empty()                      ? "."
                                                                                : label),
            width);
  if (!colour || (cell.owner == kNone && !cell.is_marked)) return text;
  if (cell.is_marked) return Cat("\x1b[1;97;40m", text, "\x1b[0m");
  const uint32_t rgb = ColourOf(cell.owner);
  return Cat("\x1b[38;5;16;48;2;", rgb >> 16, ';', rgb >> 8 & 0xFF, ';', rgb & 0xFF, 'm', text,
             "\x1b[0m");
}

// A grid too wide for the screen goes on below, a few times at most.
Block BlockOf(const Grid& grid, bool colour, size_t room) {
  const auto mark = grid.FirstMark();
  const auto [marked_row, marked_column] = mark.value_or(std::pair<size_t, size_t>{});
  const size_t columns = std::max<size_t>(grid.columns.size(), 1);
  size_t margin = 1;
  size_t cell_width = grid.LongestLabel() + mark.has_value() + 1;
  for (const int64_t row : grid.rows) margin = std::max(margin, ToString(row).size() + 1);
  for (const int64_t column : grid.columns)
    cell_width = std::max(cell_width, ToString(column).size() + 1);
  const auto [first_row, end_row] = WindowAround(grid.rows.size(), kMostRows, marked_row);
  const size_t fitting = std::max<size_t>((room - std::min(room, margin)) / cell_width, 1);
  const size_t band = grid.columns.size() <= fitting ? columns : std::bit_floor(fitting);
  const size_t bands = kMostLines / std::max<size_t>(end_row - first_row, kMostRows / 2);
  const auto [first_column, end_column] =
      WindowAround(grid.columns.size(), band * bands, marked_column);

  std::vector<std::string> notes = {
      Plain(Cat(grid.title, ": ", grid.row_name, " by ", grid.column_name))};
  if ((end_row - first_row) * (end_column - first_column) < grid.cells.size())
    notes.push_back(
        Cat("part of ", grid.rows.size(), " x ", grid.columns.size(), "; -o FILE.html shows all"));
  Block block{.width = std::max(margin + band * cell_width,
                                std::ranges::max(notes, {}, &std::string::size).size())};
  const auto add = [&](const std::string& line, size_t width) {
    block.lines.push_back(line + std::string(block.width - width, ' '));
  };
  add(notes[0], notes[0].size());
  for (size_t first = first_column; first < end_column; first += band) {
    const size_t end = std::min(first + band, end_column);
    std::string heading(margin, ' ');
    for (size_t column = first; column < end; ++column)
      heading += Right(ToString(grid.columns[column]), cell_width);
    add(heading, heading.size());
    for (size_t row = first_row; row < end_row; ++row) {
      std::string line = Right(Cat(grid.rows[row], ' '), margin);
      for (size_t column = first; column < end; ++column)
        line += CellText(grid, grid.At(row, column), cell_width, colour);
      add(line, heading.size());
    }
  }
  if (notes.size() > 1) add(notes[1], notes[1].size());
  return block;
}

std::string SideBySide(const std::vector<Block>& blocks) {
  std::string text;
  size_t height = 0;
  for (const Block& block : blocks) height = std::max(height, block.lines.size());
  for (size_t i = 0; i < height; ++i) {
    std::string line;
    for (const Block& block : blocks)
      line += (i < block.lines.size() ? block.lines[i] : std::string(block.width, ' ')) +
              std::string(kGapColumns, ' ');
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text + '\n';
}

}  // namespace

std::string ToTerminal(const Picture& picture, bool colour, int64_t width_columns) {
  std::string text = Plain(picture.title) + '\n';
  for (const std::string& finding : picture.findings) text += Cat("  ", Plain(finding), '\n');
  if (picture.timeline)
    text +=
        "  these are the kernel's tensors and maps; -o FILE.html has its timeline and its copies\n";
  text += '\n';
  for (const Figure& figure : picture.figures) {
    text += Cat(Plain(figure.title), '\n', Plain(figure.caption), "\n\n");
    std::vector<Block> blocks;
    size_t width = 0;
    for (const Grid& grid : figure.grids)
      width += blocks.emplace_back(BlockOf(grid, colour, width_columns)).width + kGapColumns;
    if (std::cmp_less_equal(width - kGapColumns, width_columns)) {
      text += SideBySide(blocks);
      continue;
    }
    for (const Block& block : blocks) text += SideBySide({block});
  }
  return text;
}

}  // namespace atomcheck
