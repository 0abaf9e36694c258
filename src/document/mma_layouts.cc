#include "src/document/mma_layouts.h"

#include <algorithm>
#include <set>

#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

using Mode = std::vector<SymbolicLeaf>;

// One tcgen05.mma takes 32 bytes of each row, or 64 of the dense operand if the other is sparse.
constexpr int64_t kOperandRowBits = 256;
constexpr int64_t kCoreMatrixRows = 8;
constexpr int64_t kMostMmaRows = 256;
constexpr int64_t kMostRowRepeats = 4;

Expr SizeOf(const Mode& mode) { return TensorLayout{.modes = {mode}}.shape()[0]; }

// The two parts of mode 0.
struct MmaTile {
  Mode rows, columns;

  bool HasShapeOf(const MmaTile& other) const {
    return (Equal(SizeOf(rows), SizeOf(other.rows)) &&
            Equal(SizeOf(columns), SizeOf(other.columns)))
        .Is(1);
  }
};

std::optional<MmaTile> MmaTileOf(const TensorLayout& layout) {
  if (layout.first_part_leaves == 0 || layout.modes.size() <= kMatrixRank) return std::nullopt;
  const Mode& first = layout.modes[0];
  const auto split = first.begin() + static_cast<ptrdiff_t>(layout.first_part_leaves);
  return MmaTile{{first.begin(), split}, {split, first.end()}};
}

template <typename Test>
bool HasStride(const Mode& mode, Test test) {
  return std::ranges::any_of(mode, [&](const SymbolicLeaf& leaf) {
    return !leaf.extent.Is(1) && test(leaf.stride).Is(1);
  });
}

// A matrix in tensor memory has only lanes in mode 0.
bool IsTmemFragment(const TensorDecl& tensor, const MmaTile& tile) {
  const auto steps_columns = [&](const Expr& stride) {
    return stride > 0 && stride * tensor.type.bits < kTmemLanePitchBits;
  };
  return !HasStride(tile.rows, steps_columns) && HasStride(tile.columns, steps_columns) &&
         (SizeOf(tile.rows) <= kTmemLanes).Is(1);
}

// Hopper's ((8,16),64,3) has such a mode 0 too, but its mode 1 is a whole row.
bool IsSharedOperand(const TensorDecl& tensor, const MmaTile& tile) {
  const TensorLayout& layout = tensor.layout;
  const Expr rows = SizeOf(tile.rows);
  const Expr row_bits = SizeOf(tile.columns) * tensor.type.pitch_bits;
  const Expr repeats = SizeOf(layout.modes[1]);
  const Expr is_one_mma =
      IsMultiple(rows, kCoreMatrixRows) && rows <= kMostMmaRows &&
      (Equal(row_bits, kOperandRowBits) || Equal(row_bits, 2 * kOperandRowBits));
  const Expr repeats_rows =
      Equal(repeats, 1) || (repeats <= kMostRowRepeats && rows > kCoreMatrixRows);
  return (is_one_mma && repeats_rows).Is(1) &&
         HasStride(layout.modes[0], [](const Expr& stride) { return Equal(stride, 1); });
}

bool HasMmaForm(const TensorDecl& tensor, const MmaTile& tile) {
  return (tensor.space == Space::kTensorMemory && IsTmemFragment(tensor, tile)) ||
         (tensor.space == Space::kShared && IsSharedOperand(tensor, tile));
}

// The tensors that steps join to this one, directly or through others.
std::set<std::string> ChainOf(const Document& document, const std::string& name) {
  std::set<std::string> chain = {name};
  for (size_t known = 0; known != chain.size();) {
    known = chain.size();
    for (const StepDecl& step : document.steps) {
      if (chain.contains(step.from) || chain.contains(step.to)) chain.insert({step.from, step.to});
      chain.erase("");
    }
  }
  return chain;
}

std::vector<Expr> TilerOf(const std::optional<TilingDecl>& tiling) {
  if (!tiling) return {};
  if (const auto* given = std::get_if<TvAndTiler>(&*tiling))
    return {given->tiler.begin(), given->tiler.end()};
  const auto* laid = std::get_if<ThreadsAndValues>(&*tiling);
  if (!laid) return {};
  std::vector<Expr> tiler(std::max(laid->threads.rank(), laid->values.rank()), 1);
  for (const Layout& factor : {laid->threads, laid->values}) {
    for (int i = 0; i < factor.rank(); ++i) tiler[i] = tiler[i] * factor.mode(i).size();
  }
  return tiler;
}

// The shapes that the chain is paired with or cut into, other than those with the same MMA tile.
std::vector<std::vector<Expr>> ShapesIn(const Document& document,
                                        const std::set<std::string>& chain, const MmaTile& tile) {
  std::vector<std::vector<Expr>> shapes;
  for (const TensorDecl& tensor : document.tensors) {
    if (!chain.contains(tensor.name)) continue;
    const std::optional<MmaTile> own = MmaTileOf(tensor.layout);
    const bool may_follow =
        own && own->HasShapeOf(tile) && tensor.source.BooleanOr("regroup", true);
    if (!may_follow) shapes.push_back(tensor.layout.shape());
    shapes.push_back(TilerOf(tensor.tiling));
    shapes.emplace_back(tensor.register_shape.begin(), tensor.register_shape.end());
  }
  for (const StepDecl& step : document.steps) {
    const auto* copy = std::get_if<CopyStep>(&step.action);
    if (copy && chain.contains(step.from)) shapes.push_back(TilerOf(copy->tiling));
  }
  return shapes;
}

// Whether the document takes mode 0 as it stands: it meets a shape that is too tall for the matrix,
// and no wider than mode 1.
bool IsUsedAsWritten(const Document& document, const std::set<std::string>& chain,
                     const TensorLayout& layout, const MmaTile& tile) {
  const Expr repeats = SizeOf(layout.modes[1]);
  return std::ranges::any_of(ShapesIn(document, chain, tile), [&](const std::vector<Expr>& shape) {
    return !shape.empty() && shape[0].bounds().high > (SizeOf(tile.rows) * repeats).bounds().high &&
           (shape.size() == 1 || (shape[1] <= repeats).Is(1));
  });
}

bool IsUsed(const Document& document, const std::string& name) {
  return std::ranges::any_of(
      document.steps, [&](const StepDecl& step) { return step.from == name || step.to == name; });
}

// What has the form by itself, and what is partitioned alike in its chain, as thr_mma.partition_C
// of a global tensor is.
std::set<std::string> TensorsToRegroup(const Document& document) {
  std::set<std::string> names;
  for (const TensorDecl& tensor : document.tensors) {
    const std::optional<MmaTile> tile = MmaTileOf(tensor.layout);
    const Node* asked = tensor.source.Find("regroup");
    if (asked && asked->Boolean() && !tile)
      asked->Fail("`regroup` needs a layout of the form ((rows,columns),m,n), with no `shape`");
    if (!tile || names.contains(tensor.name)) continue;
    if (asked ? !asked->Boolean() : !HasMmaForm(tensor, *tile) || !IsUsed(document, tensor.name))
      continue;
    const std::set<std::string> chain = ChainOf(document, tensor.name);
    if (!asked && IsUsedAsWritten(document, chain, tensor.layout, *tile)) continue;
    names.insert(tensor.name);
    for (const TensorDecl& other : document.tensors) {
      const std::optional<MmaTile> own = MmaTileOf(other.layout);
      if (chain.contains(other.name) && own && own->HasShapeOf(*tile) &&
          other.source.BooleanOr("regroup", true))
        names.insert(other.name);
    }
  }
  return names;
}

// The same function as one after the other, with as few leaves as the C++ compiler could give it.
Mode Joined(const Mode& inner, const Mode& outer) {
  const auto is_static = [](const SymbolicLeaf& leaf) {
    return !leaf.dynamic_extent && !leaf.dynamic_stride;
  };
  Mode joined(1);
  for (const Mode& part : {inner, outer}) {
    for (const SymbolicLeaf& leaf : part) {
      SymbolicLeaf& last = joined.back();
      if (leaf.extent.Is(1)) continue;
      if (last.extent.Is(1)) {
        last = leaf;
      } else if (is_static(last) && is_static(leaf) &&
                 Equal(last.extent * last.stride, leaf.stride).Is(1)) {
        last.extent = last.extent * leaf.extent;
      } else {
        joined.push_back(leaf);
      }
    }
  }
  return joined;
}

void Regroup(TensorDecl& tensor) {
  TensorLayout& layout = tensor.layout;
  const MmaTile tile = MmaTileOf(layout).value();
  layout.modes[0] = Joined(tile.rows, layout.modes[1]);
  layout.modes[1] = Joined(tile.columns, layout.modes[2]);
  layout.modes.erase(layout.modes.begin() + kMatrixRank);
  layout.first_part_leaves = 0;
  tensor.guesses.push_back(
      Cat("its modes are taken as an SM100 MMA's, ((rows,columns),m,n,...), and regrouped as ",
          layout, "; to keep them as written, set regroup = false"));
}

bool HasTensorMap(const Document& document, const std::string& tensor) {
  return std::ranges::contains(document.maps, tensor, &MapDecl::tensor) ||
         std::ranges::any_of(document.steps, [&](const StepDecl& step) {
           const auto* replace = std::get_if<ReplaceStep>(&step.action);
           return replace && replace->result.tensor == tensor;
         });
}

}  // namespace

void RegroupMmaLayouts(Document& document) {
  const std::set<std::string> names = TensorsToRegroup(document);
  for (TensorDecl& tensor : document.tensors) {
    if (!names.contains(tensor.name)) continue;
    if (HasTensorMap(document, tensor.name))
      tensor.source.Fail(
          Cat("a tensor map needs ", tensor.name, " as a matrix, not as an MMA partitions it"));
    Regroup(tensor);
    // Registers that are laid over it follow.
    for (TensorDecl& other : document.tensors) {
      auto* copy = other.tiling ? std::get_if<TmemCopy>(&*other.tiling) : nullptr;
      if (!copy || copy->tensor != tensor.name) continue;
      std::vector<Layout> modes = tensor.layout.Concrete()->modes();
      modes.resize(std::min<size_t>(modes.size(), copy->tile.rank()));
      copy->tile = Layout(modes);
    }
  }
}

}  // namespace atomcheck
