#include "src/notation/spreader.h"

#include <algorithm>

namespace atomcheck {

Spreader::Spreader(Space space, size_t rank, std::vector<int64_t> shape, Bases blocks)
    : covered_(rank, 1), whole_(shape), part_(std::move(shape)), layout_{.space = space} {
  if (!part_.empty() && part_.size() != rank)
    throw InputError(Cat("this layout needs a shape of ", Count(rank, "dimension")));
  if (!std::ranges::all_of(part_, IsPowerOfTwo))
    throw InputError(Cat("Triton's extents are powers of two, not ", Join(part_, "x")));
  layout_[LinearAxis::kBlock] = std::move(blocks);
  layout_.LeastShape(rank);
  if (part_.empty()) return;
  for (std::vector<int64_t>& basis : layout_[LinearAxis::kBlock]) {
    for (size_t i = 0; i < rank; ++i) basis[i] %= part_[i];
  }
  const std::vector<int64_t> parts = layout_.LeastShape(rank);
  for (size_t i = 0; i < rank; ++i) part_[i] /= parts[i];
}

int64_t Spreader::extent(size_t dimension, int64_t otherwise) const {
  return part_.empty() ? otherwise : part_[dimension];
}

void Spreader::Add(LinearAxis axis, size_t dimension, int64_t count) {
  for (; count > 1; count /= 2) {
    int64_t& covered = covered_[dimension];
    layout_[axis].emplace_back(rank())[dimension] =
        covered < extent(dimension, INT64_MAX) ? covered : 0;
    covered = CheckedMul<int64_t>(covered, 2);
  }
}

void Spreader::Repeat(LinearAxis axis, int64_t count) {
  for (; count > 1; count /= 2) layout_[axis].emplace_back(rank());
}

void Spreader::Fill(LinearAxis axis, size_t dimension) {
  Add(axis, dimension, extent(dimension) / covered_[dimension]);
}

void Spreader::FillAsIfAlone(LinearAxis axis, size_t dimension) {
  if (!whole_.empty()) Add(axis, dimension, whole_[dimension] / covered_[dimension]);
}

LinearLayout Spreader::Finish() const {
  LinearLayout layout = layout_;
  for (std::vector<int64_t>& basis : layout[LinearAxis::kBlock]) {
    for (size_t i = 0; i < rank(); ++i) basis[i] = CheckedMul(basis[i], extent(i, covered_[i]));
  }
  layout.shape = layout.LeastShape(rank());
  return layout;
}

Bases ClusterOf(const TritonFields& fields) {
  if (!fields.Has({"CTAsPerCGA"})) return fields.BasesOf({"CGALayout"});
  const std::vector<int64_t> order = fields.Order({"CTAOrder"});
  const std::vector<int64_t> ctas = fields.PowersOfTwo({"CTAsPerCGA"}, order.size());
  const std::vector<int64_t> parts = fields.PowersOfTwo({"CTASplitNum"}, order.size());
  Spreader cluster(Space::kRegisters, order.size(), {}, {});
  for (const int64_t dimension : order) {
    cluster.Add(LinearAxis::kRegister, dimension, parts[dimension]);
    cluster.Repeat(LinearAxis::kRegister, ctas[dimension] / parts[dimension]);
  }
  return cluster.bases(LinearAxis::kRegister);
}

}  // namespace atomcheck
