// The meaning of a tensor copy: the modes that exist, the operands that fault, and the box.
#include <algorithm>

#include "src/semantics/delivery.h"
#include "src/semantics/instructions.h"
#include "src/semantics/map_rules.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

constexpr int64_t kPaddedCoordinateMultiple = 128;
constexpr int64_t kNarrowCoordinateMultiple = 64;

class TensorRules {
 public:
  TensorRules(const TensorIssue& issue, const EngineSource& source, Part& part)
      : issue_(issue), map_(issue.map), type_(*issue.map.type), source_(source), part_(part) {}

  // False if the copy is of no kind that has a meaning.
  bool RequireMode(const Target& target) {
    RequireReduction(issue_.delivery, type_, type_.tensor_reductions, source_.reduction, part_);
    if (is_padded()) {
      RequireInMode(issue_.is_load() || type_.bits == 6, Cat(type_.name, " can only be loaded"));
      RequireInMode(!issue_.is_load() || map_.swizzle->pattern.base != 6,
                    Cat(type_.name, " with ", map_.swizzle->name, " can only be stored"));
    }
    if (issue_.delivery.multicast) RequireMulticast(target);
    if (issue_.is_load() && HasNarrowStores(map_, *target.architecture)) {
      ValueRequirement{
          Rule::kTmaMode,
          source_.instruction,
          IsLoadableSixBitMap(map_),
          "box[0] is ",
          map_.box[0],
          ", and a load of 6-bit elements needs 128, dims[0] a multiple of 128, an address "
          "and strides that are multiples of 32, and a swizzle other than 64B",
          Consequence::kIllegalInstruction}
          .AddTo(part_);
    }
    if (issue_.gathered_rows.empty()) return true;
    const Feature gather = issue_.delivery.multicast ? Feature::kGatherToCluster : Feature::kGather;
    RequireAvailable(issue_.is_load() ? gather : Feature::kScatter, source_.rows, target, part_);
    return RequireInMode(
        map_.mode == TmaMode::kTiled && map_.rank() == 2 && map_.box[1].Is(1) &&
            map_.interleave == Interleave::kNone && !issue_.delivery.reduction,
        "gather4 and scatter4 need a tiled map of rank 2 with box[1] = 1, no interleave "
        "and no reduction");
  }

  void RequireSharedAddress() {
    ValueRequirement{Rule::kTmaSharedAddress,
                     OnSide(SharedSide(issue_.direction), source_.from_address, source_.to_address),
                     IsMultiple(issue_.shared_bytes, kTmaSharedAlignBytes),
                     "the shared address is ",
                     issue_.shared_bytes,
                     ", which is not a multiple of 128",
                     Consequence::kMisalignedAddress}
        .AddTo(part_);
  }

  void RequireCoordinates(const Target& target) {
    const std::vector<Expr> coords = Concat(issue_.coords, issue_.gathered_rows);
    for (size_t i = 0; i < coords.size(); ++i) {
      const std::string name = i < issue_.coords.size() ? Cat("coords[", i, ']') : "a row";
      RequireCoordinate(coords[i] >= INT32_MIN && coords[i] <= INT32_MAX, name, coords[i],
                        ", but a coordinate is a signed 32-bit integer", Consequence::kRefusal);
      if (!issue_.is_load())
        RequireCoordinate(coords[i] >= 0, name, coords[i], ", but a store cannot start below 0");
    }
    if (!coords.empty() && is_padded()) {
      const bool is_narrow = !issue_.is_load() && HasNarrowStores(map_, *target.architecture);
      const int64_t multiple = is_narrow ? kNarrowCoordinateMultiple : kPaddedCoordinateMultiple;
      RequireCoordinate(IsMultiple(coords[0], multiple), "coords[0]", coords[0],
                        Cat(", but a padded type starts at a multiple of ", multiple));
    } else if (!coords.empty() && map_.interleave == Interleave::kNone) {
      RequireCoordinate(IsMultiple(coords[0] * type_.bits, kChunkBits), "coords[0]", coords[0],
                        Cat(", but a box starts at a multiple of 16 bytes, which is ",
                            kChunkBits / type_.bits, " elements"));
    }
    if (map_.mode != TmaMode::kIm2col || map_.rank() < 3) return;
    for (size_t corner = 0; corner < map_.lower_corner.size(); ++corner) RequireIm2colStart(corner);
  }

 private:
  bool is_padded() const { return type_.bits != type_.shared_bits; }

  // What a target lacks altogether is reported at the map.
  void RequireMulticast(const Target& target) {
    const auto require = [&](bool applies, const Architectures& available, Feature feature) {
      if (applies && std::ranges::contains(available, target.architecture))
        RequireAvailable(feature, source_.receivers, target, part_);
    };
    require(type_.bits < kByteBits, type_.architectures, Feature::kMulticastOfPackedTypes);
    require(map_.swizzle->has_wide_atoms(), map_.swizzle->architectures,
            Feature::kMulticastWithSwizzleAtoms);
  }

  bool RequireInMode(bool holds, const std::string& message,
                     std::source_location site = std::source_location::current()) {
    return part_.Require(Rule::kTmaMode, source_.instruction, holds, message,
                         Consequence::kIllegalInstruction, site);
  }

  void RequireCoordinate(const Expr& holds, const std::string& name, const Expr& value,
                         const std::string& why,
                         Consequence consequence = Consequence::kIllegalInstruction,
                         std::source_location site = std::source_location::current()) {
    ValueRequirement{Rule::kTmaCoordinate, source_.coords, holds, name + " is ", value, why,
                     consequence}
        .AddTo(part_, site);
  }

  void RequireIm2colStart(size_t corner) {
    const size_t dimension = DimensionOfCorner(map_, corner);
    const Expr& start = issue_.coords[dimension];
    const Expr& lower = map_.lower_corner[corner];
    const Expr& upper = map_.upper_corner[corner];
    RequireCoordinate(start >= lower && start < map_.dims[dimension] + upper,
                      Cat("coords[", dimension, ']'), start,
                      ", which is not between the map's corners");
    if (!issue_.is_load()) {
      constexpr const char* kWhy = ", but a store's corners must lie within the tensor";
      RequireCoordinate(lower >= 0, Cat("lower_corner[", corner, ']'), lower, kWhy);
      RequireCoordinate(upper <= 0, Cat("upper_corner[", corner, ']'), upper, kWhy);
    }
    if (issue_.im2col_offsets.empty()) return;
    const Int limit = Int{1} << (map_.rank() == 3 ? 16 : map_.rank() == 4 ? 8 : 5);
    const Expr& offset = issue_.im2col_offsets[corner];
    RequireCoordinate(IsBelow(offset, limit), Cat("im2col_offsets[", corner, ']'), offset,
                      Cat(", but at this rank it is between 0 and ", limit - 1),
                      Consequence::kRefusal);
  }

  const TensorIssue& issue_;
  const TensorMap& map_;
  const TmaType& type_;
  const EngineSource& source_;
  Part& part_;
};

}  // namespace

TensorMeaning MeaningOf(const TensorIssue& issue, const Target& target, const EngineSource& source,
                        Part& part) {
  TensorRules rules(issue, source, part);
  const bool has_mode = rules.RequireMode(target);
  rules.RequireSharedAddress();
  rules.RequireCoordinates(target);
  const std::vector<int64_t> receivers =
      Receivers(issue.delivery, issue.delivery.cta, target, source, part);
  std::optional<BoxWalk> walk = has_mode ? WalkBox(issue) : std::nullopt;
  if (!walk) return {};
  return {Deliver(walk->move, issue.delivery, receivers, walk->tx_bytes, target), std::move(walk)};
}

void RequireNoOverrun(const TensorIssue& issue, const BoxWalk& walk, Location location,
                      Part& part) {
  const TensorMap& map = issue.map;
  if (issue.is_load() || map.interleave != Interleave::kNone) return;
  const Expr row_end_bits = map.dims[0] * map.type->bits;
  const Expr extra_bytes = -row_end_bits % kChunkBits / kByteBits;
  const auto describe = [=, extent = map.dims[0]](const Assignment& at) {
    return Cat("the store writes ", Count(at(extra_bytes), "byte"),
               " of each row beyond dims[0] = ", at(extent),
               ", since it clips only at multiples of 16 bytes");
  };
  part.requirements.push_back({.rule = Rule::kTmaStoreOverrun,
                               .location = location,
                               .claim = Holds{walk.move.index, walk.move.guard,
                                              walk.coords[0] + walk.move.run_bits <= row_end_bits},
                               .describe = describe,
                               .shown = {{"dims[0]", map.dims[0]}, {"extra_bytes", extra_bytes}},
                               .after = {Rule::kTmaCoordinate}});
}

}  // namespace atomcheck
