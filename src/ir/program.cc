#include "src/ir/program.h"

#include <algorithm>

namespace atomcheck {

std::optional<Assignment> Step::InBlock(const std::vector<int64_t>& place) const {
  Assignment values;
  for (size_t i = 0; i < place.size() && !stays_on_chip; ++i) {
    if (place[i] >= (i < block.size() ? ExtentOf(block[i]) : 1)) return std::nullopt;
    if (i < block.size()) values.Set(block[i], place[i]);
  }
  return values;
}

const Tensor* Program::FindTensor(std::string_view name) const {
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  return found == tensors.end() ? nullptr : &*found;
}

void Program::Assume(const std::string& words) {
  if (!std::ranges::contains(assumptions, words)) assumptions.push_back(words);
}

bool Program::Uses(Space space) const {
  return std::ranges::contains(tensors, space, &Tensor::space) ||
         std::ranges::any_of(steps, [&](const Step& step) {
           const auto* issue = std::get_if<LaneIssue>(&step.issue);
           return issue && (issue->instruction->from.space == space ||
                            issue->instruction->to.space == space);
         });
}

std::vector<int64_t> Program::Grid() const {
  std::vector<int64_t> grid;
  for (const Step& step : steps) {
    grid.resize(std::max(grid.size(), step.block.size()), 1);
    for (size_t i = 0; i < step.block.size(); ++i) {
      grid[i] = std::max(grid[i], ExtentOf(step.block[i]));
    }
  }
  return grid;
}

std::vector<int64_t> Program::PlaceOfBlock(int64_t number) const {
  std::vector<int64_t> place = Grid();
  // The last mode is fastest, which walks a row-major tensor in the order of its memory.
  for (size_t i = place.size(); i-- > 0;) {
    const int64_t extent = place[i];
    place[i] = number % extent;
    number /= extent;
  }
  return place;
}

}  // namespace atomcheck
