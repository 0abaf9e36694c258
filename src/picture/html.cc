#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "src/base/text.h"
#include "src/picture/render.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;

std::string Dumped(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

// A list for each of a cell's fields, each entry as its difference from the one before, which is
// short.
template <typename Field>
Json Differences(const Grid& grid, Field Cell::* field) {
  std::vector<int64_t> differences;
  int64_t previous = 0;
  for (const Cell& cell : grid.cells)
    differences.push_back(cell.*field - std::exchange(previous, cell.*field));
  return differences;
}

Json GridJson(const Grid& grid) {
  return {{"title", grid.title},
          {"tensor", grid.tensor},
          {"rowName", grid.row_name},
          {"columnName", grid.column_name},
          {"ownerTerm", {grid.owner.letter, grid.owner.name}},
          {"valueTerm", {grid.value.letter, grid.value.name}},
          {"addressName", grid.address_name},
          {"labelsOwner", grid.labels_owner},
          {"ownerNames", grid.owner_names},
          {"longestLabel", grid.LongestLabel()},
          {"rows", grid.rows},
          {"columns", grid.columns},
          {"owner", Differences(grid, &Cell::owner)},
          {"element", Differences(grid, &Cell::element)},
          {"value", Differences(grid, &Cell::value)},
          {"address", Differences(grid, &Cell::address)},
          {"marked", Differences(grid, &Cell::is_marked)}};
}

// An MMA lists up to 128 registers.
std::string Shortened(std::string_view line) {
  constexpr size_t kLongestLineBytes = 200;
  line = Trim(line);
  return Cat(line.substr(0, kLongestLineBytes), line.size() > kLongestLineBytes ? "..." : "");
}

Json PlaceJson(const CodePlace& place) {
  const SourceLine line =
      place.source.value_or(SourceLine{place.file, place.location.line, 0, place.text});
  return {{"ptxLine", place.location.line},
          {"ptx", Shortened(place.text)},
          {"file", line.file},
          {"line", line.line},
          {"text", Shortened(line.text)}};
}

Json TimelineJson(const KernelTimeline& timeline) {
  Json steps = Json::array(), places = Json::array();
  for (const TimelineStep& step : timeline.steps) {
    steps.push_back({ToString(step.kind), step.warp, step.column, step.count, step.place,
                     step.read.spans, step.written.spans, step.is_at_fault, step.is_unfinished});
  }
  for (const CodePlace& place : timeline.places) places.push_back(PlaceJson(place));
  return {{"block", timeline.block},
          {"warpsPerBlock", timeline.warps_per_block},
          {"isCut", timeline.is_cut},
          {"steps", steps},
          {"places", places}};
}

Json CopyJson(const CopyReport& copy) {
  const auto worst = [](const std::optional<CopyCost>& cost) {
    return cost ? Json{cost->worst, cost->ideal_of_worst} : Json();
  };
  return {{"instruction", copy.instruction},  {"place", PlaceJson(copy.place)},
          {"from", ToString(copy.from)},      {"to", ToString(copy.to)},
          {"fromLayout", copy.from_layout},   {"toLayout", copy.to_layout},
          {"elementBits", copy.element_bits}, {"wavefronts", worst(copy.wavefronts)},
          {"sectors", worst(copy.sectors)}};
}

std::string_view PagePart(std::string_view name) {
  return std::ranges::find_if(PageTemplate(),
                              [&](const EmbeddedFile& file) { return file.path.ends_with(name); })
      ->text;
}

}  // namespace

std::string AsValidUtf8(std::string_view text) { return Json::parse(Dumped(text)); }

std::string ToHtml(const Picture& picture) {
  constexpr int32_t kColourPeriod = 512;
  Json data = {
      {"title", picture.title}, {"findings", picture.findings}, {"figures", Json::array()}};
  for (int32_t owner = 0; owner < kColourPeriod; ++owner)
    data["colours"].push_back('#' + Hex(ColourOf(owner), 6));
  for (const Figure& figure : picture.figures) {
    Json grids = Json::array();
    for (const Grid& grid : figure.grids) grids.push_back(GridJson(grid));
    data["figures"].push_back(
        {{"title", figure.title}, {"caption", figure.caption}, {"grids", grids}});
  }
  if (picture.faulty_figure) data["fault"] = ToSvg(picture.figures[*picture.faulty_figure]);
  if (picture.timeline) data["timeline"] = TimelineJson(*picture.timeline);
  for (const CopyReport& copy : picture.copies) data["copies"].push_back(CopyJson(copy));
  const std::string page =
      ReplaceAll(PagePart("page.html"), "KERNEL_SCRIPT", PagePart("kernel.js"));
  // With no `<` in it, the data cannot end its script element.
  return ReplaceAll(page, "PICTURE_AS_JSON", ReplaceAll(Dumped(data), "<", "\\u003c"));
}

}  // namespace atomcheck
