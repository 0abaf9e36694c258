#include "src/report/copies_text.h"

#include <algorithm>
#include <array>
#include <map>

#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

constexpr size_t kMostRows = 40;

struct Row {
  const CopyReport* first = nullptr;
  int64_t instructions = 0;
  int64_t count = 0;
};

std::string SourceText(const CopyReport& copy) {
  const std::optional<SourceLine>& source = copy.place.source;
  return source ? Cat(Split(source->file, '/').back(), ':', source->line) : "";
}

std::string CostText(const CopyReport& copy) {
  std::vector<std::string> costs;
  const auto add = [&](const std::optional<CopyCost>& cost, std::string_view unit) {
    if (!cost) return;
    costs.push_back(Cat(Count(cost->worst, unit), cost->worst > cost->ideal_of_worst
                                                      ? Cat(" (ideal ", cost->ideal_of_worst, ')')
                                                      : ""));
  };
  add(copy.wavefronts, "wavefront");
  add(copy.sectors, "sector");
  if (costs.empty()) costs.push_back(Count(copy.moved_bytes / copy.count, "byte"));
  return Join(costs, ", ");
}

std::string LayoutsText(const CopyReport& copy) {
  std::vector<std::string> parts;
  if (copy.from_layout == copy.to_layout && !copy.to_layout.empty()) {
    parts.push_back(copy.to_layout);
  } else {
    if (!copy.from_layout.empty()) parts.push_back("from " + copy.from_layout);
    if (!copy.to_layout.empty()) parts.push_back("to " + copy.to_layout);
  }
  return parts.empty() ? "" : Cat(Join(parts, " "), " of ", copy.element_bits, " bits");
}

std::string DetailsText(const CopyReport& copy) {
  std::vector<std::string> parts;
  if (const std::optional<CopyMap>& map = copy.map) {
    parts.push_back(Cat("map", map->name.empty() ? "" : " of " + map->name, ", box ",
                        Join(map->box, "x"), ", swizzle ", map->swizzle));
  }
  if (const std::optional<CopyDescriptors>& read = copy.descriptors)
    parts.push_back(
        Cat(read->operand, ", ", read->major, "-major, 0x", Hex(read->values.at(0), 16)));
  if (std::string layouts = LayoutsText(copy); !layouts.empty())
    parts.push_back(std::move(layouts));
  return Join(parts, "; ");
}

// "Sw<3,3,3> o 8 o 32:64" without its offset of 8, which is all that unrolling changes.
std::string WithoutOffset(const std::string& layout) {
  const size_t last = layout.rfind(" o ");
  if (last == std::string::npos) return layout;
  return layout.substr(0, layout.find('>') + 1) + layout.substr(last + 3);
}

std::vector<Row> RowsOf(const std::vector<CopyReport>& copies) {
  std::vector<Row> rows;
  std::map<std::array<std::string, 7>, size_t> numbers;
  for (const CopyReport& copy : copies) {
    const auto [number, is_new] = numbers.try_emplace(
        {copy.instruction, SourceText(copy), CostText(copy), WithoutOffset(copy.from_layout),
         WithoutOffset(copy.to_layout), copy.map ? copy.map->name : "",
         copy.descriptors ? copy.descriptors->operand : ""},
        rows.size());
    Row& row = is_new ? rows.emplace_back(&copy) : rows[number->second];
    ++row.instructions;
    row.count += copy.count;
  }
  return rows;
}

}  // namespace

std::string CopiesText(const std::vector<CopyReport>& copies) {
  if (copies.empty()) return "";
  const std::vector<Row> rows = RowsOf(copies);
  using Cells = std::array<std::string, 5>;
  const bool has_sources = std::ranges::any_of(
      copies, [](const CopyReport& copy) { return copy.place.source.has_value(); });
  std::vector<Cells> table = {
      {"PTX line", has_sources ? "source" : "", "runs", "worst run", "copy"}};
  for (size_t i = 0; i < std::min(rows.size(), kMostRows); ++i) {
    const auto& [copy, instructions, count] = rows[i];
    table.push_back(
        {Cat(copy->place.location.line, instructions > 1 ? Cat(" +", instructions - 1) : ""),
         SourceText(*copy), Cat(count), CostText(*copy), copy->instruction});
  }
  std::array<size_t, 5> widths{};
  for (const Cells& cells : table) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (size_t row = 0; row < table.size(); ++row) {
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string& cell = table[row][i];
      text +=
          Cat("  ", cell, i + 1 < widths.size() ? std::string(widths[i] - cell.size(), ' ') : "\n");
    }
    const std::string details = row == 0 ? "" : DetailsText(*rows[row - 1].first);
    if (!details.empty()) text += Cat(std::string(widths[0] + 4, ' '), details, '\n');
  }
  if (rows.size() > kMostRows)
    text += Cat("  and ", Count(rows.size() - kMostRows, "more row"),
                "; --format json lists every copy\n");
  return Printable(text);
}

}  // namespace atomcheck
