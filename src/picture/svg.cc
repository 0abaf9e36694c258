#include <algorithm>
#include <bit>

#include "src/base/text.h"
#include "src/picture/render.h"

namespace atomcheck {
namespace {

constexpr int64_t kMarginPixels = 16;
constexpr int64_t kLinePixels = 20;
constexpr int64_t kAxisPixels = 40;
constexpr int64_t kCharacterPixels = 6;
constexpr int64_t kLabelledRowPixels = 16;
// A grid beyond either of these is shown in part, beside an overview.
constexpr int64_t kWidestGridPixels = 640;
constexpr int64_t kMostGridRows = 32;
constexpr int64_t kPartPixels = 440;
constexpr int64_t kPartRows = 16;
constexpr int64_t kOverviewPixels = 128;
constexpr int64_t kLongestLineCharacters = 170;

// Within a page or a notebook it must leave the rest alone.
constexpr std::string_view kStyle = R"(<style>
.atomcheck text{font:13px sans-serif;fill:#111}
.atomcheck .h{font-weight:bold;font-size:15px}
.atomcheck .c,.atomcheck .a,.atomcheck .e,.atomcheck .s{font:10px monospace}
.atomcheck .n,.atomcheck .a,.atomcheck .e,.atomcheck .s{fill:#555}
.atomcheck .c,.atomcheck .a{text-anchor:middle}
.atomcheck .e{text-anchor:end}
.atomcheck rect{shape-rendering:crispEdges}
.atomcheck .l rect{stroke:#fff}
.atomcheck .m{fill:none;stroke:#000;stroke-width:2}
</style>
)";

// XML has no way to write a control character, U+FFFE, U+FFFF, or bytes that are not UTF-8.
std::string Escaped(std::string_view text) {
  const std::string characters =
      ReplaceAll(ReplaceAll(AsValidUtf8(text), "\xEF\xBF\xBE", "?"), "\xEF\xBF\xBF", "?");
  std::string escaped;
  for (const char c : characters)
    escaped += c == '&'   ? "&amp;"
               : c == '<' ? "&lt;"
               : c == '>' ? "&gt;"
                          : std::string(1, c >= 0 && c < ' ' ? '?' : c);
  return escaped;
}

// Some of a grid's rows, or of its columns.
struct Stretch {
  size_t first = 0, end = 0, step = 1;
};

// With an odd step, since layouts repeat at powers of two.
Stretch Sampled(size_t count) {
  const size_t step = CeilDiv<size_t>(count, kOverviewPixels / 2);
  return {0, count, step == 1 ? 1 : step | 1};
}

Grid PartOf(const Grid& grid, Stretch rows, Stretch columns) {
  Grid part{.owner = grid.owner,
            .value = grid.value,
            .labels_owner = grid.labels_owner,
            .owner_names = grid.owner_names};
  for (size_t column = columns.first; column < columns.end; column += columns.step)
    part.columns.push_back(grid.columns[column]);
  for (size_t row = rows.first; row < rows.end; row += rows.step) {
    part.rows.push_back(grid.rows[row]);
    for (size_t column = columns.first; column < columns.end; column += columns.step)
      part.cells.push_back(grid.At(row, column));
  }
  return part;
}

int64_t LabelPixels(const Grid& grid) {
  return static_cast<int64_t>(grid.LongestLabel() + 1) * kCharacterPixels;
}

class Canvas {
 public:
  // A long one is broken at spaces.
  void Line(std::string_view text, const char* style, int64_t character_pixels) {
    for (size_t end = 0; end != text.npos; text.remove_prefix(end + 1)) {
      end = std::ssize(text) > kLongestLineCharacters ? text.rfind(' ', kLongestLineCharacters)
                                                      : text.npos;
      const std::string line(text.substr(0, end));
      y_ += kLinePixels;
      Text(kMarginPixels, y_, style, line);
      width_ = std::max(width_, 2 * kMarginPixels + std::ssize(line) * character_pixels);
    }
  }

  void Draw(const Figure& figure) {
    y_ += kLinePixels / 2;
    Line(figure.title, "h", 9);
    Line(figure.caption, "n", 7);
    int64_t x = kMarginPixels;
    bottom_ = y_;
    for (const Grid& grid : figure.grids) x = Draw(grid, x) + kMarginPixels;
    width_ = std::max(width_, x);
    y_ = bottom_;
  }

  std::string Finish() const {
    const int64_t height = y_ + kMarginPixels;
    return Cat("<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"atomcheck\" width=\"", width_,
               "\" height=\"", height, "\" viewBox=\"0 0 ", width_, ' ', height, "\">\n", kStyle,
               "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", body_, "</svg>\n");
  }

 private:
  struct Frame {
    int64_t left, top, cell_width, cell_height;
  };

  void Text(int64_t x, int64_t y, const char* style, const std::string& text) {
    body_ +=
        Cat("<text x=\"", x, "\" y=\"", y, "\" class=\"", style, "\">", Escaped(text), "</text>\n");
  }

  // Neighbours in a row that look alike become one rectangle, which keeps a large grid small.
  template <typename Look>
  void Runs(const Grid& grid, const Frame& frame, bool merges, Look look_of) {
    for (int64_t row = 0; row < std::ssize(grid.rows); ++row) {
      for (int64_t first = 0, end = 1; first < std::ssize(grid.columns); first = end++) {
        const std::string look = look_of(grid.At(row, first));
        while (merges && end < std::ssize(grid.columns) && look_of(grid.At(row, end)) == look)
          ++end;
        if (look.empty()) continue;
        body_ += Cat("<rect x=\"", frame.left + first * frame.cell_width, "\" y=\"",
                     frame.top + row * frame.cell_height, "\" width=\"",
                     (end - first) * frame.cell_width, "\" height=\"", frame.cell_height, "\" ",
                     look, "/>\n");
      }
    }
  }

  void Axes(const Grid& grid, const Frame& frame) {
    const auto every = [](int64_t cell_pixels, int64_t label_pixels) {
      return static_cast<int64_t>(std::bit_ceil<uint64_t>(CeilDiv(label_pixels, cell_pixels)));
    };
    const int64_t digits = grid.columns.empty() ? 1 : std::ssize(ToString(grid.columns.back()));
    for (int64_t i = 0; i < std::ssize(grid.columns);
         i += every(frame.cell_width, (digits + 1) * kCharacterPixels)) {
      Text(frame.left + i * frame.cell_width + frame.cell_width / 2, frame.top - 4, "a",
           ToString(grid.columns[i]));
    }
    for (int64_t i = 0; i < std::ssize(grid.rows);
         i += every(frame.cell_height, kLabelledRowPixels)) {
      Text(frame.left - 4, frame.top + i * frame.cell_height + frame.cell_height / 2 + 4, "e",
           ToString(grid.rows[i]));
    }
  }

  void Colours(const Grid& grid, const Frame& frame, bool has_labels) {
    body_ += has_labels ? "<g class=\"l\">\n" : "<g>\n";
    Runs(grid, frame, !has_labels, [](const Cell& cell) {
      return Cat("fill=\"#", cell.owner == kNone ? "f2f2f2" : Hex(ColourOf(cell.owner), 6), '"');
    });
    body_ += "</g>\n";
  }

  // Each of these gives its right edge.
  int64_t DrawWhole(const Grid& grid, int64_t x) {
    const int64_t rows = std::ssize(grid.rows), columns = std::ssize(grid.columns);
    const Frame frame{x + kAxisPixels, y_ + 2 * kLinePixels, LabelPixels(grid), kLabelledRowPixels};
    Axes(grid, frame);
    Colours(grid, frame, true);
    for (int64_t i = 0; i < rows * columns; ++i) {
      const std::string label = grid.Label(grid.cells[i]);
      if (!label.empty())
        Text(frame.left + i % columns * frame.cell_width + frame.cell_width / 2,
             frame.top + i / columns * frame.cell_height + 12, "c", label);
    }
    Runs(grid, frame, true,
         [](const Cell& cell) { return std::string(cell.is_marked ? "class=\"m\"" : ""); });
    bottom_ = std::max(bottom_, frame.top + rows * frame.cell_height);
    return frame.left + columns * frame.cell_width;
  }

  int64_t DrawOverview(const Grid& grid, Stretch rows, Stretch columns, int64_t x) {
    const Stretch all_rows = Sampled(grid.rows.size()), all_columns = Sampled(grid.columns.size());
    const Grid sample = PartOf(grid, all_rows, all_columns);
    const int64_t side =
        kOverviewPixels / std::max(std::ssize(sample.rows), std::ssize(sample.columns));
    const Frame frame{x + kMarginPixels / 2, y_ + 2 * kLinePixels, side, side};
    Colours(sample, frame, false);
    const auto pixels = [&](size_t cells, const Stretch& all) {
      return static_cast<int64_t>(cells) * side / static_cast<int64_t>(all.step);
    };
    body_ +=
        Cat("<rect x=\"", frame.left + pixels(columns.first, all_columns), "\" y=\"",
            frame.top + pixels(rows.first, all_rows), "\" width=\"",
            std::max<int64_t>(pixels(columns.end - columns.first, all_columns), 2), "\" height=\"",
            std::max<int64_t>(pixels(rows.end - rows.first, all_rows), 2), "\" class=\"m\"/>\n");
    const std::string size = Cat("all ", grid.rows.size(), " x ", grid.columns.size());
    Text(frame.left, frame.top - 4, "s", size);
    bottom_ = std::max(bottom_, frame.top + std::ssize(sample.rows) * side);
    return frame.left +
           std::max(std::ssize(sample.columns) * side, std::ssize(size) * kCharacterPixels);
  }

  int64_t Draw(const Grid& grid, int64_t x) {
    const std::string title = Cat(grid.title, ": ", grid.row_name, " by ", grid.column_name);
    Text(x + kAxisPixels, y_ + kLinePixels, "t", title);
    const int64_t title_end = x + kAxisPixels + std::ssize(title) * 7;
    if (grid.cells.empty() || (std::ssize(grid.rows) <= kMostGridRows &&
                               std::ssize(grid.columns) * LabelPixels(grid) <= kWidestGridPixels))
      return std::max(title_end, DrawWhole(grid, x));
    const auto [row, column] = grid.FirstMark().value_or(std::pair<size_t, size_t>{});
    const auto [first_row, end_row] = WindowAround(grid.rows.size(), kPartRows, row);
    const auto [first_column, end_column] =
        WindowAround(grid.columns.size(), kPartPixels / LabelPixels(grid), column);
    const Stretch rows{first_row, end_row}, columns{first_column, end_column};
    return std::max(title_end,
                    DrawOverview(grid, rows, columns, DrawWhole(PartOf(grid, rows, columns), x)));
  }

  std::string body_;
  int64_t y_ = 0, bottom_ = 0;  // The second is of the figure at hand.
  int64_t width_ = 0;
};

}  // namespace

std::string ToSvg(const Picture& picture) {
  Canvas canvas;
  canvas.Line(picture.title, "h", 9);
  for (const std::string& finding : picture.findings) canvas.Line(finding, "t", 7);
  if (picture.faulty_figure) canvas.Draw(picture.figures[*picture.faulty_figure]);
  for (size_t i = 0; i < picture.figures.size(); ++i) {
    if (i != picture.faulty_figure) canvas.Draw(picture.figures[i]);
  }
  return canvas.Finish();
}

std::string ToSvg(const Figure& figure) {
  Canvas canvas;
  canvas.Draw(figure);
  return canvas.Finish();
}

}  // namespace atomcheck
