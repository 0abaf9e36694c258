#include "src/copies/copy_document.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "src/catalogue/tables.h"
#include "src/copies/copy_layouts.h"
#include "src/document/writer.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

// Buffers lie further apart than this, so what is left of an address keeps its alignment.
constexpr int64_t kGlobalWindowBytes = int64_t{1} << 41;

// The elements that one run of a copy touches, as rows and columns.
struct Tile {
  Layout tv;  // (thread, value) -> column-major index.
  int64_t rows = 1, columns = 1;
};

// The columns are the elements that adjoin in memory, and the rows all others by growing stride.
// For (thread, value) -> offset ((4,8),2):((2,64),1), that makes the tile (8,8):(64,1). A row also
// ends where earlier threads take over from later ones, as when lanes walk down a column.
Tile TileUnder(const Layout& offsets) {
  std::vector<Leaf> leaves = offsets.leaves();
  std::vector<size_t> order(leaves.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return leaves[i].stride == 0; });
  std::ranges::stable_sort(order, {}, [&](size_t i) { return std::abs(leaves[i].stride); });
  Tile tile;
  const size_t thread_leaves = offsets.mode(0).leaves().size();
  auto first_of_rows = order.begin();
  for (size_t last_thread_leaf = 0; first_of_rows != order.end(); ++first_of_rows) {
    const size_t i = *first_of_rows;
    if (leaves[i].stride != tile.columns || i < last_thread_leaf) break;
    if (i < thread_leaves) last_thread_leaf = i;
    tile.columns *= leaves[i].extent;
  }
  for (const size_t i : std::span(first_of_rows, order.end())) {
    leaves[i].stride = tile.rows;
    tile.rows *= leaves[i].extent;
  }
  for (const size_t i : std::span(order.begin(), first_of_rows)) leaves[i].stride *= tile.rows;
  const auto first_of_values = leaves.begin() + static_cast<ptrdiff_t>(thread_leaves);
  tile.tv = Layout({Layout::FromLeaves({leaves.begin(), first_of_values}),
                    Layout::FromLeaves({first_of_values, leaves.end()})});
  return tile;
}

// One long row is easier to read as rows of `columns`.
Tile Folded(const Tile& tile, int64_t columns) {
  if (tile.rows > 1 || tile.columns % columns != 0) return tile;
  const int64_t rows = tile.columns / columns;
  std::vector<int64_t> indices(tile.tv.size());
  for (int64_t i = 0; i < tile.tv.size(); ++i)
    indices[i] = tile.tv(i) / columns + tile.tv(i) % columns * rows;
  const std::optional<Layout> tv = FitLayout(indices, tile.tv.mode(0).size());
  return tv ? Tile{*tv, rows, columns} : tile;
}

// (row, column) -> offset, if that is a layout.
std::optional<Layout> OverTile(const Tile& tile, const Layout& offsets) {
  std::vector<int64_t> table(tile.rows * tile.columns);
  for (int64_t i = 0; i < offsets.size(); ++i) table[tile.tv(i)] = offsets(i);
  for (int64_t i = 0; i < offsets.size(); ++i) {
    if (table[tile.tv(i)] != offsets(i)) return std::nullopt;
  }
  return FitLayout(table, tile.rows);
}

// A document's threads count from 0, and each must keep its lane.
bool KeepsLanes(const Instruction& entry, std::span<const WarpRun> runs) {
  const bool minds_warp = entry.from.tmem_lanes_per_warp != 0 || entry.to.tmem_lanes_per_warp != 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    const uint32_t lanes = runs[i].lanes;
    if (i + 1 < runs.size() ? lanes != UINT32_MAX : (lanes & (lanes + 1)) != 0) return false;
    if (minds_warp && (runs[i].warp - i) % (kWarpgroupThreads / kWarpLanes) != 0) return false;
  }
  return true;
}

std::string TensorName(Space space) {
  static constexpr std::array kNames = {"gX", "sX", "rX", "tX"};
  return kNames.at(static_cast<size_t>(space));
}

// As a function of `lane`.
Expr LaneTable(const ByLane& values, uint32_t lanes, const Expr& lane) {
  auto last = static_cast<int64_t>(values[std::countr_zero(lanes)]);
  Expr table = last;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int first = std::countr_zero(lanes);
    const auto value = static_cast<int64_t>(values[first]);
    if (std::exchange(last, value) != value) table = Select(lane < first, table, value);
  }
  return table;
}

class CopyWriter {
 public:
  CopyWriter(DocumentWriter& out, const PtxInstruction& instruction, const KernelLaunch& launch)
      : out_(out), instruction_(instruction), finder_(launch.buffers) {}

  void operator()(const LaneRuns& lanes) {
    const Instruction& entry = *lanes.entry;
    const WarpRun& worst = lanes.WorstRun();
    if (!AddTiled(entry, lanes.runs) && !AddTiled(entry, {&worst, 1})) AddRaw(entry, worst);
  }

  void operator()(const TensorIssue& issue) {
    MapDecl decl{.map = issue.map};
    decl.map.name = "map";
    decl.map.address_bytes = issue.map.address_bytes % kGlobalWindowBytes;
    out_.Add(decl);
    out_.Add(StepDecl{.action = TmaStep{.map = decl.map.name,
                                        .direction = issue.direction,
                                        .coords = issue.coords,
                                        .im2col_offsets = issue.im2col_offsets,
                                        .rows = issue.gathered_rows,
                                        .shared_bytes = issue.shared_bytes % kCtaPitchBytes,
                                        .delivery = {.reduction = issue.delivery.reduction}}});
  }

  void operator()(BulkIssue issue) {
    const auto within = [](Space space) {
      return space == Space::kGlobal ? kGlobalWindowBytes : kCtaPitchBytes;
    };
    issue.from_bytes = issue.from_bytes % within(issue.from);
    issue.to_bytes = issue.to_bytes % within(issue.to);
    issue.delivery = {.reduction = issue.delivery.reduction};
    issue.to_cta = issue.from == issue.to ? 1 : 0;
    if (issue.to_cta != 0) out_.SetCluster(2);
    out_.Add(StepDecl{.action = BulkStep{issue}});
  }

  void operator()(const DescriptorReads& reads) {
    const MatrixInstruction& matrix = reads.first.instruction;
    OperandStep step = OperandStep::Of(matrix, reads.first.operand);
    if (matrix.kind->family == MatrixFamily::kTcgen05) step.shape = {matrix.m, matrix.n};
    if (matrix.ctas > 1) out_.SetCluster(matrix.ctas);
    step.major = reads.first.major;
    step.descriptor = reads.descriptors.at(0);
    out_.Add(StepDecl{.action = step});
  }

 private:
  // A tiled copy's addresses follow from its tensors' layouts, so a fix can change those.
  bool AddTiled(const Instruction& entry, std::span<const WarpRun> runs) {
    if (!KeepsLanes(entry, runs) || entry.from.space == entry.to.space || entry.cta_parameter())
      return false;
    const CopyLayouts layouts = finder_.Find(instruction_, entry, runs);
    // Registers say which thread holds what. Else it is the shared side, which is the destination.
    const std::optional<PlacedLayout>& tiled = entry.from.in_memory() ? layouts.to : layouts.from;
    if (!tiled) return false;
    const Tile tile = Folded(TileUnder(tiled->layout), kLineBits / layouts.element_bits);
    const TvAndTiler tiling{tile.tv, {tile.rows, tile.columns}};
    const bool has_registers = !entry.from.in_memory() || !entry.to.in_memory();
    const ElementType& type =
        layouts.type ? *layouts.type : FindType(Cat('u', layouts.element_bits));
    std::vector<TensorDecl> tensors;
    for (const Side side : kSides) {
      const Space space = entry.operand(side).space;
      TensorDecl& tensor =
          tensors.emplace_back(TensorDecl{.name = TensorName(space), .space = space, .type = type});
      if (space == Space::kRegisters) {
        tensor.tiling = tiling;
        continue;
      }
      std::optional<PlacedLayout> placed = has_registers ? tiled : layouts.of(side);
      const std::optional<Layout> layout = placed ? OverTile(tile, placed->layout) : std::nullopt;
      if (!layout) return false;
      placed->layout = *layout;
      tensor.layout = placed->WithSwizzle();
      tensor.address_bytes = Narrow(placed->base_bits / kByteBits % kGlobalWindowBytes);
    }
    out_.SetType(type);
    for (const TensorDecl& tensor : tensors) out_.Add(tensor);
    CopyStep step{.atom = {.name = entry.name}};
    if (!has_registers) step.tiling = tiling;
    for (size_t i = 0; i < entry.parameters.size(); ++i) {
      if (entry.parameters[i].is_immediate)
        step.atom.operands[entry.parameters[i].variable.variable().name] =
            static_cast<int64_t>(runs[0].parameters[i][0]);
    }
    out_.Add(StepDecl{.from = tensors[0].name, .to = tensors[1].name, .action = step});
    return true;
  }

  void AddRaw(const Instruction& entry, const WarpRun& run) {
    RawStep raw = RawStep::Of(entry.name);
    raw.listed_lanes = kWarpLanes;
    for (const Side side : kSides) {
      if (!entry.operand(side).in_memory()) continue;
      std::vector<int64_t> addresses;
      for (size_t lane = 0; lane < kWarpLanes; ++lane) {
        const size_t giver = (run.lanes >> lane & 1) != 0 ? lane : std::countr_zero(run.lanes);
        addresses.push_back(static_cast<int64_t>(run.addresses(side)[giver] % kGlobalWindowBytes));
      }
      OnSide(side, raw.from_addresses, raw.to_addresses) = Expr::Lookup(addresses, raw.listed);
    }
    if (entry.reads_descriptor()) {
      raw.launched_threads = 1;
    } else if (entry.from.tmem_lanes_per_warp != 0 || entry.to.tmem_lanes_per_warp != 0) {
      raw.launched_threads = (run.warp + 1) * kWarpLanes;
      raw.active = Equal(raw.warp, run.warp);
    } else if (run.lanes != UINT32_MAX) {
      ByLane runs{};
      for (size_t lane = 0; lane < kWarpLanes; ++lane) runs[lane] = run.lanes >> lane & 1;
      raw.active = Equal(LaneTable(runs, UINT32_MAX, raw.lane), 1);
    }
    for (size_t i = 0; i < run.parameters.size(); ++i) {
      const Parameter& parameter = entry.parameters[i];
      raw.operands[parameter.variable.variable().name] =
          parameter.names_cta ? 1 : LaneTable(run.parameters[i], run.lanes, raw.lane);
      if (parameter.names_cta) out_.SetCluster(2);
    }
    out_.Comment(Cat("These are the operands that warp ", run.warp, " gave."));
    out_.Add(StepDecl{.action = raw});
  }

  DocumentWriter& out_;
  const PtxInstruction& instruction_;
  LayoutFinder finder_;
};

[[noreturn]] void FailForNoCopyAt(int line, std::vector<const SeenCopy*> copies) {
  constexpr size_t kMostOffered = 4;
  const auto line_of = [](const SeenCopy* copy) { return copy->instruction->location.line; };
  std::ranges::stable_sort(copies, {},
                           [&](const SeenCopy* copy) { return std::abs(line_of(copy) - line); });
  std::vector<std::string> nearest;
  for (const SeenCopy* copy : copies) {
    const std::string text = Cat(line_of(copy), " (", copy->instruction->mnemonic, ')');
    if (nearest.size() < kMostOffered && !std::ranges::contains(nearest, text))
      nearest.push_back(text);
  }
  throw InputError(Cat("no copy ran at line ", line, " of the PTX",
                       nearest.empty() ? "" : "; the nearest are at " + Join(nearest, ", ")));
}

}  // namespace

std::string CopyDocument(const CopyCensus& census, const KernelLaunch& launch, int line) {
  const std::vector<const SeenCopy*> copies = census.Copies();
  const auto is_there = [&](const SeenCopy* copy) {
    const Location& at = copy->instruction->location;
    return at.line <= line && line <= at.end_line;
  };
  const auto first = std::ranges::find_if(copies, is_there);
  if (first == copies.end()) FailForNoCopyAt(line, copies);
  const PtxInstruction& instruction = *(*first)->instruction;
  DocumentWriter out;
  out.SetArchitecture(*launch.architecture);
  out.Comment(Cat("One run of ", instruction.mnemonic, ", at line ", instruction.location.line,
                  " of the PTX."));
  CopyWriter writer(out, instruction, launch);
  // An MMA has a step for each of its operands.
  for (auto copy = first; copy != copies.end() && (*copy)->instruction == &instruction; ++copy) {
    if (copy == first || std::holds_alternative<DescriptorReads>((*copy)->sample))
      std::visit(writer, (*copy)->sample);
  }
  return out.Text();
}

}  // namespace atomcheck
