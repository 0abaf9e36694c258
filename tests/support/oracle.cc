#include "tests/support/oracle.h"

#include <map>

#include "src/simulate/simulate.h"
#include "src/simulate/tensor_files.h"

namespace atomcheck {
namespace {

using Coordinate = std::vector<int64_t>;

// Every place that holds each element.
std::map<Coordinate, std::vector<int64_t>> PlacesOf(const Program& program, const Tensor& tensor) {
  const ElementWalk walk = WalkElements(program, tensor);
  const auto table =
      Tabulate(walk.variables, {walk.coordinate[0], walk.coordinate[1], walk.address_bits});
  std::map<Coordinate, std::vector<int64_t>> places;
  for (size_t i = 0; i < table[0].size(); ++i)
    places[{table[0][i], table[1][i]}].push_back(table[2][i]);
  return places;
}

// No pointer can name such a place, even if the byte around it happens to hold what is needed.
bool StartsWithinAByte(const Step& step) {
  const LaneIssue& issue = std::get<LaneIssue>(step.issue);
  const auto is_split = [&](const Operand& operand, const Expr& address_bits) {
    if (operand.align_bits < kByteBits) return Expr(false);
    return issue.thread % issue.instruction->lanes < operand.lanes &&
           !IsMultiple(address_bits, kByteBits);
  };
  const Expr split = issue.active && (is_split(issue.instruction->from, issue.from_bits) ||
                                      is_split(issue.instruction->to, issue.to_bits));
  return std::ranges::contains(Tabulate(VariablesIn({split}), {split})[0], 1);
}

// One step between two matrices.
class Inspection {
 public:
  explicit Inspection(const Program& program)
      : program_(program),
        from_(*program.FindTensor(program.steps[0].from)),
        to_(*program.FindTensor(program.steps[0].to)),
        sources_(PlacesOf(program, from_)),
        targets_(PlacesOf(program, to_)),
        tile_(ConcreteValues((to_.space == Space::kGlobal ? from_ : to_).shape(), "a shape")) {}

  std::string Run() {
    Images images;
    for (const Space space : kSpaces) images[space].resize(ImageBytes(program_)[space]);
    Machine machine(program_, images, true);
    machine.on_run = [&](const MovedRun& run) {
      // What a store spoils is wrong only if an element lies there, which is looked at below.
      if (run.move.defined.Is(0)) return;
      for (int64_t bit = 0; bit < run.move.run_bits; bit += machine.origins().granule_bits()) {
        written_[run.to_bit + bit] = run.reads;
      }
    };
    machine.after_block = [&](int64_t block) { InspectBlock(machine.origins(), block); };
    machine.Run();
    return machine.races() > 0 ? "a race" : fault_;
  }

 private:
  bool Holds(const Origins& origins, int64_t target, const std::vector<int64_t>& sources) const {
    return std::ranges::any_of(sources, [&](int64_t source) {
      for (int64_t bit = 0; bit < from_.type.bits; bit += origins.granule_bits()) {
        if (origins.Of(to_.space, target + bit) !=
            Origin{.space = from_.space, .bit = source + bit})
          return false;
      }
      return true;
    });
  }

  void Excuse(int64_t place) {
    written_.erase(written_.lower_bound(place), written_.lower_bound(place + to_.type.bits));
  }

  void InspectElement(const Origins& origins, const Coordinate& near, const Coordinate& far) {
    const auto source = sources_.find(from_.space == Space::kGlobal ? far : near);
    const auto target = targets_.find(to_.space == Space::kGlobal ? far : near);
    if (target == targets_.end()) {
      if (to_.space != Space::kGlobal) fault_ = "no thread holds an element";
      return;
    }
    for (const int64_t place : target->second) {
      if (source == sources_.end()) {
        // Beyond the source's edge, an element may be filled or left alone.
        if (from_.space != Space::kGlobal) fault_ = "no thread has an element";
        if (written_.contains(place) && !written_[place]) Excuse(place);
        continue;
      }
      if (!Holds(origins, place, source->second))
        fault_ = Cat("element (", Join(near, ","), ") is wrong");
      Excuse(place);
    }
  }

  void InspectBlock(const Origins& origins, int64_t block) {
    std::vector<int64_t> place = program_.PlaceOfBlock(block);
    place.resize(2);
    for (int64_t i = 0; i < tile_[0] * tile_[1]; ++i) {
      const Coordinate near = {i / tile_[1], i % tile_[1]};
      InspectElement(origins, near, {place[0] * tile_[0] + near[0], place[1] * tile_[1] + near[1]});
    }
    if (!written_.empty()) fault_ = "a stray write";
    written_.clear();
  }

  const Program& program_;
  const Tensor& from_;
  const Tensor& to_;
  std::map<Coordinate, std::vector<int64_t>> sources_, targets_;
  std::vector<int64_t> tile_;
  std::map<int64_t, bool> written_;
  std::string fault_;
};

}  // namespace

std::string FaultOfOneStep(const Program& program) {
  return StartsWithinAByte(program.steps[0]) ? "an address within a byte"
                                             : Inspection(program).Run();
}

}  // namespace atomcheck
