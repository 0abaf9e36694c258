// Which elements each visit touches, in the terms of `ensure`'s indices.
//
// Only tensors that are written, or that a statement names, need this. Modes that one index runs
// over share an axis. Of "Out(i,j) = Table(Index(i),j)", a visit to Table(Index(7),3) is at (7,3).
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/visits/boxes.h"

namespace atomcheck {

struct Axis {
  Formula extent;
  bool is_summed = false;
};

struct TiledTensor {
  std::vector<size_t> axes;
  std::vector<size_t> order;  // Of its axes' places, the innermost first.
  bool is_written = false, is_stated = false, is_output = false;
};

// A visit's box, with a side for each axis of its tensor.
struct VisitTile : Box {
  // Where an index is clamped or wrapped into its extent, this is true if that changes nothing.
  Formula is_as_meant = 1;
};

struct Tiles {
  std::vector<Axis> axes;
  std::map<size_t, TiledTensor> tensors;
  std::map<size_t, VisitTile> of_visits;
  std::vector<Ensure> statements;  // Over the axes, with no lookup.
  std::vector<std::pair<Formula, Formula>> equal_extents;

  // The comparisons of summed indices with their extents.
  std::map<Formula, Pc, ByKey> EdgesOfSums(const Outline& outline) const;
};

// With a view for each tensor and a box for each visit. It throws Unfollowed.
Tiles FindTiles(const OpenLaunch& launch, const Outline& outline,
                const std::vector<TensorView>& views, const std::vector<Box>& boxes);

}  // namespace atomcheck
