#include "src/lower/tiling.h"

#include "src/layout/algebra.h"
#include "src/lower/tmem_tiling.h"

namespace atomcheck {

Tiling TileThreads(const Layout& threads, const Layout& values) {
  for (const Layout& numbering : {threads, values}) {
    if (RightInverse(numbering).size() != numbering.size()) {
      throw InputError(Cat(numbering, " must give each number from 0 to ", numbering.size() - 1,
                           " to one coordinate"));
    }
  }
  const Layout owner_of_element = RakedProduct(threads, values);
  return {Composition(RightInverse(owner_of_element),
                      Layout::ColumnMajor({threads.size(), values.size()})),
          owner_of_element.mode_sizes()};
}

Tiling TileMma(const TiledMma& mma) {
  const MmaFragment& fragment = mma.fragment;
  const std::array<int, 2> modes = ModesOf(fragment.operand);
  std::vector<int64_t> warps = mma.warps.mode_sizes();
  warps.resize(3, 1);
  Tiling tiling;
  std::vector<Leaf> atom_leaves, repeat_leaves;
  std::vector<Leaf> warp_leaves = {{warps[0], 0}, {warps[1], 0}, {warps[2], 0}};
  std::vector<Layout> permutations;
  int64_t weight = 1;
  for (const int mode : modes) {
    const int64_t atom = fragment.shape_mnk[mode];
    const int64_t covered = CheckedMul(atom, warps[mode]);
    const Layout permutation = mma.tile.empty() ? Layout(covered, 1) : mma.tile[mode];
    const int64_t extent = permutation.size();
    if (extent % covered != 0 || RightInverse(permutation).size() != extent) {
      throw InputError(Cat("the tile's ", "MNK"[mode], " must be a multiple of ", covered,
                           ", which the warps cover at once, or a permutation of such"));
    }
    atom_leaves.push_back({atom, weight});
    warp_leaves[mode].stride = CheckedMul(atom, weight);
    repeat_leaves.push_back({extent / covered, CheckedMul(covered, weight)});
    permutations.push_back(Composition(Layout(extent, weight), permutation));
    tiling.tiler.push_back(extent);
    tiling.inner_repeats.push_back(extent / covered);
    weight = CheckedMul(weight, extent);
  }
  const Layout atom = Composition(Layout::FromLeaves(atom_leaves), fragment.tv);
  const Layout warp = Composition(Layout::FromLeaves(warp_leaves), RightInverse(mma.warps));
  const Layout tv(
      {Layout({atom.mode(0), warp}), Layout({atom.mode(1), Layout::FromLeaves(repeat_leaves)})});
  tiling.tv = CoalesceModes(Composition(Layout(std::move(permutations)), tv));
  return tiling;
}

Tiling MakeTiling(const TilingDecl& decl) {
  Tiling tiling;
  if (const auto* mma = std::get_if<TiledMma>(&decl)) {
    tiling = TileMma(*mma);
  } else if (const auto* copy = std::get_if<TmemCopy>(&decl)) {
    tiling = TileTensorMemory(copy->atom, copy->tile, copy->element_bits);
  } else if (const auto* given = std::get_if<TvAndTiler>(&decl)) {
    tiling = {.tv = given->tv, .tiler = given->tiler, .map = given->map};
  } else {
    const auto& [threads, values] = std::get<ThreadsAndValues>(decl);
    tiling = TileThreads(threads, values);
  }
  if (tiling.threads() > kMostThreads) {
    throw InputError(Cat("a block has at most ", kMostThreads, " threads, not ", tiling.threads()));
  }
  return tiling;
}

}  // namespace atomcheck
