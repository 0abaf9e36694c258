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
  // With no `<` in it, the data cannot end its script element.
  return ReplaceAll(PageTemplate()[0].text, "PICTURE_AS_JSON",
                    ReplaceAll(Dumped(data), "<", "\\u003c"));
}

}  // namespace atomcheck
