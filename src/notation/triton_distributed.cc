// Triton's layouts over threads. A matrix instruction's has rows and columns last, after any batch.
#include <algorithm>
#include <ranges>

#include "src/notation/spreader.h"
#include "src/notation/triton_families.h"

namespace atomcheck {
namespace {

using enum LinearAxis;
using Extents = std::vector<int64_t>;

constexpr int64_t kMfmaLanes = 64;
constexpr int64_t kWmmaRows = 16;

// An operand of a matrix instruction, whose accumulator is the layout's parent.
struct DotOperand {
  bool is_b = false;
  int64_t k_width = 1;

  // Counted from the end.
  size_t KOf(size_t rank) const { return rank - (is_b ? 2 : 1); }
  size_t OuterOf(size_t rank) const { return rank - (is_b ? 1 : 2); }
};
using Role = std::optional<DotOperand>;

// What the layouts of all matrix instructions have.
class MatrixSpreader : public Spreader {
 public:
  MatrixSpreader(const TritonFields& fields, const Extents& shape, const Role& role)
      : Spreader(Space::kRegisters, RankOf(fields), shape, BlocksOf(fields, role)),
        m(rank() - 2),
        n(rank() - 1),
        role_(role),
        warps_(fields.PowersOfTwo({"warpsPerCTA"}, rank())),
        tiles_(fields.Has({"tilesPerWarp"}) ? fields.PowersOfTwo({"tilesPerWarp"}, rank())
                                            : Extents(rank(), 1)) {}

  // Warps that differ only along K hold the same part of an operand.
  void AddWarps(size_t dimension) {
    const bool is_k = role_ && dimension == role_->KOf(rank());
    is_k ? Repeat(kWarp, warps_[dimension]) : Add(kWarp, dimension, warps_[dimension]);
  }

  // `first` and `second` are M and N, in the order in which the registers go on along them.
  LinearLayout Whole(size_t first, size_t second) {
    if (rank() > 2) AddWarps(0);
    Fill(kRegister, first);
    Fill(kRegister, second);
    if (rank() > 2) Fill(kRegister, 0);
    return Finish();
  }

  // AMD gives a warp neighbouring tiles, and takes all of `inner` before any more of the other.
  LinearLayout WholeOfTiles(size_t inner) {
    const size_t outer = m + n - inner;
    if (!role_) Add(kRegister, n, tiles_[n]), AddWarps(n);
    FillAsIfAlone(kRegister, inner);
    Add(kRegister, outer, tiles_[outer]);
    if (role_) AddWarps(n);
    AddWarps(m);
    return Whole(inner, outer);
  }

  const size_t m, n;

 private:
  static size_t RankOf(const TritonFields& fields) {
    const size_t rank = fields.Numbers({"warpsPerCTA"}).size();
    if (rank != 2 && rank != 3) throw InputError("`warpsPerCTA` needs 2 or 3 entries");
    return rank;
  }

  // NVIDIA's blocks each hold all of an operand's K. AMD's cut it as they cut the accumulator.
  static Bases BlocksOf(const TritonFields& fields, const Role& role) {
    Bases blocks = ClusterOf(fields);
    if (fields.family().starts_with("amd")) return blocks;
    for (std::vector<int64_t>& basis : blocks) {
      if (role && basis.size() > 1) basis[role->KOf(basis.size())] = 0;
    }
    return blocks;
  }

  Role role_;
  Extents warps_, tiles_;
};

LinearLayout Blocked(const TritonFields& fields, const Extents& shape, const Role& role) {
  const Extents order = fields.Order();
  const size_t rank = order.size();
  if (role && rank < 2) throw InputError("an operand needs two dimensions");
  const size_t k = role ? role->KOf(rank) : rank;
  Bases blocks = ClusterOf(fields);
  for (std::vector<int64_t>& basis : blocks) {
    if (k < basis.size()) basis[k] = 0;
  }
  Spreader spreader(Space::kRegisters, rank, shape, blocks);
  // With no matrix instruction, each thread holds all of K.
  for (const size_t d : order) {
    const int64_t size = fields.PowersOfTwo({"sizePerThread"}, rank)[d];
    spreader.Add(kRegister, d, d == k ? spreader.extent(k, size) : size);
  }
  for (const auto& [axis, name] : {std::pair{kLane, "threadsPerWarp"}, {kWarp, "warpsPerCTA"}}) {
    for (const size_t d : order) {
      const int64_t count = fields.PowersOfTwo({name}, rank)[d];
      d == k ? spreader.Repeat(axis, count) : spreader.Add(axis, d, count);
    }
  }
  for (const size_t d : order) spreader.Fill(kRegister, d);
  return spreader.Finish();
}

// mma.sync numbers its warps along N first, and wgmma along M.
LinearLayout NvidiaMma(const TritonFields& fields, const Extents& shape, const Role& role) {
  fields.Ignore({"versionMinor"});
  const Extents versions = fields.Has({"version"}) ? fields.Numbers({"version"})
                                                   : Extents{fields.Number({"versionMajor"})};
  const int64_t version = versions.empty() ? 0 : versions[0];
  if (version != 2 && version != 3)
    throw InputError("only versions 2 and 3 of nvidia_mma are known");
  MatrixSpreader spreader(fields, shape, role);
  const size_t rank = spreader.rank();
  if (version == 3 && rank != 2) throw InputError("version 3 of nvidia_mma has no batch");
  const Extents instruction = fields.PowersOfTwo({"instrShape"}, version == 3 ? 3 : rank);
  const size_t inner = role ? role->KOf(rank) : spreader.n;
  const size_t outer = role ? role->OuterOf(rank) : spreader.m;
  spreader.Add(kRegister, inner, role ? role->k_width : 2);
  spreader.Add(kLane, inner, 4);
  spreader.Add(kLane, outer, 8);
  spreader.Add(kRegister, outer, role ? (role->is_b ? 1 : 2) : instruction[outer] / 8);
  spreader.Add(kRegister, inner, role ? 2 : instruction[inner] / 8);
  spreader.AddWarps(version == 2 ? spreader.n : spreader.m);
  spreader.AddWarps(version == 2 ? spreader.m : spreader.n);
  return spreader.Whole(inner, outer);
}

LinearLayout AmdMfma(const TritonFields& fields, const Extents& shape, const Role& role) {
  fields.Ignore({"version", "versionMajor"});
  fields.Ignore({"versionMinor"});
  MatrixSpreader spreader(fields, shape, role);
  // Older versions leave K out.
  const Extents instruction = fields.Numbers({"instrShape"});
  const auto tile = instruction.size() < 2 ? std::pair<int64_t, int64_t>{}
                                           : std::pair{instruction[0], instruction[1]};
  if (!std::ranges::contains(
          std::array<std::pair<int64_t, int64_t>, 4>{{{32, 32}, {16, 16}, {64, 4}, {4, 64}}}, tile))
    throw InputError("amd_mfma has the shapes 32x32, 16x16, 64x4 and 4x64");
  const auto [rows, columns] = tile;
  const bool is_transposed = fields.Flag({"isTransposed", "transposed"});
  const bool is_wide = fields.Has({"elementBitWidth"}) && fields.Number({"elementBitWidth"}) == 64;
  const size_t rank = spreader.rank();
  const bool lanes_follow_rows = role ? !role->is_b : is_transposed;
  const size_t across = lanes_follow_rows ? spreader.m : spreader.n;
  const size_t along = spreader.m + spreader.n - across;
  const int64_t width = lanes_follow_rows ? rows : columns;
  const int64_t height = role ? role->k_width : is_wide ? 1 : 4;
  spreader.Add(kRegister, along, height);
  spreader.Add(kLane, across, width);
  spreader.Add(kLane, along, kMfmaLanes / width);
  if (!role) spreader.Add(kRegister, along, rows * columns / (kMfmaLanes * height));
  if (role && width == kMfmaLanes) spreader.Add(kRegister, along, kMfmaLanes / 4);
  return spreader.WholeOfTiles(role ? role->KOf(rank) : spreader.n);
}

LinearLayout AmdWmma(const TritonFields& fields, const Extents& shape, const Role& role) {
  const int64_t version = fields.Number({"version"});
  if (version < 1 || version > 3) throw InputError("only versions 1 to 3 of amd_wmma are known");
  MatrixSpreader spreader(fields, shape, role);
  const Extents instruction =
      fields.Has({"instrShape"}) ? fields.PowersOfTwo({"instrShape"}, 3) : Extents(3, kWmmaRows);
  if (instruction[0] != kWmmaRows || instruction[1] != kWmmaRows)
    throw InputError("amd_wmma is known for instructions of 16x16");
  const bool is_transposed = fields.Flag({"isTranspose", "transposed"});
  const size_t across = (role ? !role->is_b : is_transposed) ? spreader.m : spreader.n;
  const size_t along = spreader.m + spreader.n - across;
  const bool has_halves = version > 1;
  spreader.Add(kRegister, along, role ? role->k_width : has_halves ? kWmmaRows / 2 : 1);
  spreader.Add(kLane, across, kWmmaRows);
  role && !has_halves ? spreader.Repeat(kLane, 2) : spreader.Add(kLane, along, 2);
  if (!role && !has_halves) spreader.Add(kRegister, along, kWmmaRows / 2);
  if (role) spreader.Add(kRegister, along, instruction[2] / role->k_width / (has_halves ? 2 : 1));
  return spreader.WholeOfTiles(role ? along : spreader.n);
}

std::optional<LinearLayout> ReadPattern(const TritonFields& fields, const Extents& shape,
                                        const Role& role) {
  using Family = LinearLayout (*)(const TritonFields&, const Extents&, const Role&);
  static const std::map<std::string, Family> kFamilies = {{"blocked", Blocked},
                                                          {"nvidiamma", NvidiaMma},
                                                          {"nvmmadistributed", NvidiaMma},
                                                          {"amdmfma", AmdMfma},
                                                          {"amdwmma", AmdWmma}};
  if (!kFamilies.contains(fields.family())) return std::nullopt;
  return kFamilies.at(fields.family())(fields, shape, role);
}

LinearLayout Known(const std::optional<LinearLayout>& layout, const TritonFields& parent) {
  if (!layout) throw InputError(Cat('`', parent.family(), "` cannot be this layout's parent"));
  parent.CheckAllRead();
  return *layout;
}

LinearLayout OperandOfDot(const TritonFields& fields, const Extents& shape) {
  const int64_t index = fields.Number({"opIdx", "operand_index"});
  if (index > 1) throw InputError("`opIdx` is 0 for A and 1 for B");
  const TritonFields parent = fields.Parent();
  if (parent.family() == "blocked") fields.Ignore({"kWidth"});
  const int64_t k_width = parent.family() == "blocked" ? 1 : fields.PowerOfTwo({"kWidth"});
  return Known(ReadPattern(parent, shape, DotOperand{index == 1, k_width}), parent);
}

bool IsZero(const std::vector<int64_t>& basis) {
  return std::ranges::count(basis, 0) == std::ssize(basis);
}

LinearLayout Sliced(const TritonFields& fields, Extents shape) {
  const int64_t dimension = fields.Number({"dim"});
  const bool has_shape = !shape.empty();
  if (has_shape) shape.insert(shape.begin() + std::min(dimension, std::ssize(shape)), 1);
  const TritonFields parent = fields.Parent();
  LinearLayout layout = Known(ReadDistributed(parent, shape), parent);
  if (dimension >= std::ssize(layout.shape) || layout.shape.size() == 1)
    throw InputError(Cat("the parent has no dimension ", dimension, " to slice away"));
  layout.shape.erase(layout.shape.begin() + dimension);
  for (std::vector<int64_t>& basis : layout.bases | std::views::join)
    basis.erase(basis.begin() + dimension);
  std::erase_if(layout[kRegister], IsZero);
  return layout;
}

// At a smaller shape it repeats elements, and at a larger one its registers go on.
LinearLayout Listed(const TritonFields& fields, const Extents& shape) {
  LinearLayout layout;
  layout[kRegister] = fields.BasesOf({"register", "reg_bases"});
  layout[kLane] = fields.BasesOf({"lane", "lane_bases"});
  layout[kWarp] = fields.BasesOf({"warp", "warp_bases"});
  layout[kBlock] = fields.BasesOf({"block", "block_bases"});
  auto all = layout.bases | std::views::join;
  if (all.begin() == all.end()) throw InputError("a layout over threads needs some bases");
  const size_t rank = all.begin()->size();
  layout.shape =
      fields.Has({"shape"}) ? fields.PowersOfTwo({"shape"}, rank) : layout.LeastShape(rank);
  layout.Check();
  if (shape.empty()) return layout;
  if (shape.size() != rank)
    throw InputError(Cat("this layout needs a shape of ", Count(rank, "dimension")));
  std::vector<size_t> order;
  const auto follow = [&](size_t d) {
    std::ranges::contains(order, d) ? void() : order.push_back(d);
  };
  for (const std::vector<int64_t>& basis : layout[kRegister]) {
    if (!IsZero(basis)) follow(std::ranges::find_if(basis, std::identity{}) - basis.begin());
  }
  for (size_t d = rank; d-- > 0;) follow(d);
  const auto is_beyond = [&](const std::vector<int64_t>& basis) {
    return !IsZero(basis) && std::ranges::equal(basis, shape, [](int64_t entry, int64_t extent) {
      return entry % extent == 0;
    });
  };
  std::erase_if(layout[kRegister], is_beyond);
  for (const size_t d : order) {
    for (std::vector<int64_t>& basis : layout.bases | std::views::join) basis[d] %= shape[d];
    for (int64_t step = layout.shape[d]; step < shape[d]; step = CheckedMul<int64_t>(step, 2))
      layout[kRegister].emplace_back(rank)[d] = step;
  }
  layout.shape = shape;
  return layout;
}

}  // namespace

std::optional<LinearLayout> ReadDistributed(const TritonFields& fields, const Extents& shape) {
  const std::string& family = fields.family();
  if (family == "slice") return Sliced(fields, shape);
  if (family == "dotop" || family == "dotoperand") return OperandOfDot(fields, shape);
  if (family == "linear" || family == "distributedlinear") return Listed(fields, shape);
  return ReadPattern(fields, shape, std::nullopt);
}

}  // namespace atomcheck
