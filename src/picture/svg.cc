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
// A grid that would be wider than this with labels is drawn without.
constexpr int64_t kWidestLabelledPixels = 1400;
constexpr int64_t kMostLabelledCells = 4096;
constexpr int64_t kUnlabelledPixels = 640;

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

class Canvas {
 public:
  void Line(const std::string& text, const char* style, int64_t character_pixels) {
    y_ += kLinePixels;
    Text(kMarginPixels, y_, style, text);
    width_ = std::max(width_, 2 * kMarginPixels + std::ssize(text) * character_pixels);
  }

  void Draw(const Figure& figure) {
    y_ += kLinePixels / 2;
    Line(figure.title, "h", 9);
    Line(figure.caption, "n", 7);
    int64_t x = kMarginPixels;
    int64_t bottom = y_;
    for (const Grid& grid : figure.grids) x = Draw(grid, x, bottom) + kMarginPixels;
    width_ = std::max(width_, x);
    y_ = bottom;
  }

  std::string Finish() const {
    const int64_t height = y_ + kMarginPixels;
    return Cat("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"", width_, "\" height=\"", height,
               "\" viewBox=\"0 0 ", width_, ' ', height, "\">\n",
               "<style>text{font:13px "
               "sans-serif;fill:#111}.h{font-weight:bold;font-size:15px}.n{fill:#555}.c,.a,.e{font:"
               "10px monospace;text-anchor:middle}.a,.e{fill:#555}.e{text-anchor:end}"
               "rect{shape-rendering:crispEdges}.l "
               "rect{stroke:#fff}.m{fill:none;stroke:#000;stroke-width:2}</style>\n<rect "
               "width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
               body_, "</svg>\n");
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

  // Gives its right edge.
  int64_t Draw(const Grid& grid, int64_t x, int64_t& bottom) {
    const int64_t rows = std::ssize(grid.rows);
    const int64_t columns = std::ssize(grid.columns);
    const int64_t label_pixels = static_cast<int64_t>(grid.LongestLabel() + 1) * kCharacterPixels;
    const bool has_labels =
        columns * label_pixels <= kWidestLabelledPixels && rows * columns <= kMostLabelledCells;
    const int64_t square = std::clamp<int64_t>(
        kUnlabelledPixels / std::max({rows, columns, int64_t{1}}), 3, kLabelledRowPixels);
    const Frame frame{x + kAxisPixels, y_ + 2 * kLinePixels, has_labels ? label_pixels : square,
                      has_labels ? kLabelledRowPixels : square};
    const std::string title = Cat(grid.title, ": ", grid.row_name, " by ", grid.column_name);
    Text(frame.left, y_ + kLinePixels, "t", title);
    Axes(grid, frame);
    body_ += has_labels ? "<g class=\"l\">\n" : "<g>\n";
    Runs(grid, frame, !has_labels, [](const Cell& cell) {
      return Cat("fill=\"#", cell.owner == kNone ? "f2f2f2" : Hex(ColourOf(cell.owner), 6), '"');
    });
    body_ += "</g>\n";
    for (int64_t i = 0; i < rows * columns && has_labels; ++i) {
      const std::string label = grid.Label(grid.cells[i]);
      if (!label.empty())
        Text(frame.left + i % columns * label_pixels + label_pixels / 2,
             frame.top + i / columns * kLabelledRowPixels + 12, "c", label);
    }
    Runs(grid, frame, true,
         [](const Cell& cell) { return std::string(cell.is_marked ? "class=\"m\"" : ""); });
    bottom = std::max(bottom, frame.top + rows * frame.cell_height);
    return frame.left + std::max(columns * frame.cell_width, std::ssize(title) * 7);
  }

  std::string body_;
  int64_t y_ = 0;
  int64_t width_ = 0;
};

}  // namespace

std::string ToSvg(const Picture& picture) {
  Canvas canvas;
  canvas.Line(picture.title, "h", 9);
  for (const std::string& finding : picture.findings) canvas.Line(finding, "t", 7);
  for (const Figure& figure : picture.figures) canvas.Draw(figure);
  return canvas.Finish();
}

}  // namespace atomcheck
