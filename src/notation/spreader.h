// Builds a linear layout from the inside out, as Triton's families describe theirs.
#pragma once

#include "src/notation/triton_fields.h"

namespace atomcheck {

// Hands out the next bits of each dimension of one block's part. Those beyond it repeat what there
// is. With no shape the part is as large as the pattern.
class Spreader {
 public:
  // `blocks` are the bases of the cluster, which count whole parts.
  Spreader(Space space, size_t rank, std::vector<int64_t> shape, Bases blocks);

  size_t rank() const { return covered_.size(); }
  // Of one block's part. It is `otherwise` for a pattern with no shape.
  int64_t extent(size_t dimension, int64_t otherwise = 1) const;
  Bases& bases(LinearAxis axis) { return layout_[axis]; }

  // `count` places along the axis that step along the dimension.
  void Add(LinearAxis axis, size_t dimension, int64_t count);
  // `count` places that all hold the same.
  void Repeat(LinearAxis axis, int64_t count);
  // As many as take the dimension to its end.
  void Fill(LinearAxis axis, size_t dimension);
  // As many as one block would need for all of the dimension. Those beyond its part are repeats.
  void FillAsIfAlone(LinearAxis axis, size_t dimension);

  LinearLayout Finish() const;

 private:
  std::vector<int64_t> covered_, whole_, part_;
  LinearLayout layout_;
};

// The cluster's bases, in either of the ways in which Triton has printed them.
Bases ClusterOf(const TritonFields& fields);

}  // namespace atomcheck
