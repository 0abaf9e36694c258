#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/spec/readers.h"
#include "src/spec/tables.h"

namespace atomcheck {
namespace {

constexpr int64_t kGlobalAlignBytes = 256;
constexpr int64_t kSharedAlignBytes = 128;
constexpr int64_t kLargestAlignBytes = int64_t{1} << 21;
constexpr int64_t kHighestAddress = int64_t{1} << 56;
constexpr size_t kMostModes = 16;

// [32, 16] or "(32,16)".
std::vector<int64_t> ReadExtents(const Node& node) {
  const std::vector<int64_t> extents =
      node.kind == Node::Kind::kString ? node.AsLayout().mode_sizes() : node.Integers(1);
  if (extents.empty() || extents.size() > kMostModes) {
    node.Fail(Cat('`', node.key, "` needs between 1 and ", kMostModes, " extents"));
  }
  At(node.location, [&] { return Product(extents); });
  return extents;
}

Layout ReadTv(const Node& node) {
  Layout tv = node.AsLayout();
  if (tv.rank() != 2) node.Fail("a (thread, value) layout has two modes");
  return tv;
}

TiledMma ReadTiledMma(const Node& table, const ElementType& type) {
  table.ForbidKeys({"tv", "tiler", "threads", "values"}, "`mma`");
  const Node& name = table.Get("mma");
  const auto operand = table.Get("operand").As<MmaOperand>();
  TiledMma mma{
      At(name.location, [&] { return FindMmaFragment(name.String(), operand, type.bits); })};
  if (const Node* warps = table.Find("warps")) {
    mma.warps = warps->kind == Node::Kind::kString ? warps->AsLayout()
                                                   : Layout::ColumnMajor(ReadExtents(*warps));
    if (mma.warps.rank() > 3) warps->Fail("`warps` has at most three modes: M, N and K");
    if (RightInverse(mma.warps).size() != mma.warps.size()) {
      warps->Fail("`warps` must number the warps from 0, each once");
    }
  }
  for (const Node& item : table.ItemsOf("tile")) {
    mma.tile.push_back(item.kind == Node::Kind::kString ? item.AsLayout()
                                                        : Layout(item.Integer(1), 1));
  }
  if (table.Find("tile") && mma.tile.size() != 3) table.Get("tile").Fail("`tile` is [M, N, K]");
  return mma;
}

void ReadRegisters(const Node& entry, TensorDecl& tensor) {
  if (entry.kind != Node::Kind::kTable) {
    tensor.tiling = TvAndTiler{ReadTv(entry)};
    return;
  }
  entry.AllowKeys(
      {"type", "tv", "tiler", "threads", "values", "mma", "operand", "warps", "tile", "shape"});
  if (entry.Find("mma")) {
    tensor.tiling = ReadTiledMma(entry, tensor.type);
  } else {
    entry.ForbidKeys({"operand", "warps", "tile"}, "a register tensor that has no `mma`");
    tensor.tiling = ReadCopyTiling(entry);
  }
  if (!tensor.tiling) entry.Fail("a register tensor needs `tv`, `threads` or `mma`");
  if (entry.Find("shape")) tensor.register_shape = ReadExtents(entry.Get("shape"));
}

void RepeatToShape(const Node& shape, TensorLayout& layout) {
  const std::optional<Layout> block = layout.Concrete();
  if (!block) shape.Fail("`shape` cannot repeat a layout that has symbols");
  const Layout repeated =
      At(shape.location, [&] { return TileToShape(*block, ReadExtents(shape)); });
  layout.modes = TensorLayout::From(CoalesceModes(repeated)).modes;
}

void ReadMemory(const Node& entry, const Document& document, TensorDecl& tensor) {
  const bool is_table = entry.kind == Node::Kind::kTable;
  if (is_table) entry.AllowKeys({"layout", "shape", "type", "align", "address"});
  const Node& text = is_table ? entry.Get("layout") : entry;
  tensor.layout =
      At(text.location, [&] { return ParseTensorLayout(text.String(), document.scope); });
  if (tensor.layout.pointer_bits != 0 && tensor.layout.pointer_bits != tensor.type.bits) {
    text.Fail(Cat("the pointer is to ", tensor.layout.pointer_bits, "-bit elements, but ",
                  tensor.type.name, " has ", tensor.type.bits));
  }
  if (entry.Find("shape")) RepeatToShape(entry.Get("shape"), tensor.layout);
  tensor.align_bytes = entry.IntegerOr(
      "align", tensor.space == Space::kGlobal ? kGlobalAlignBytes : kSharedAlignBytes, 1,
      kLargestAlignBytes);
  if (!IsPowerOfTwo(tensor.align_bytes)) entry.Get("align").Fail("`align` must be a power of two");
  if (entry.Find("address")) {
    entry.ForbidKeys({"align"}, "a fixed `address`");
    tensor.address_bytes = entry.Get("address").Integer(0, kHighestAddress);
  }
}

}  // namespace

std::optional<TilingDecl> ReadCopyTiling(const Node& table) {
  if (table.Find("threads") || table.Find("values")) {
    table.ForbidKeys({"tv", "tiler"}, "`threads` and `values`");
    return ThreadsAndValues{table.Get("threads").AsLayout(),
                            table.Find("values") ? table.Get("values").AsLayout() : Layout()};
  }
  if (!table.Find("tv") && !table.Find("tiler")) return std::nullopt;
  return TvAndTiler{ReadTv(table.Get("tv")),
                    table.Find("tiler") ? ReadExtents(table.Get("tiler")) : std::vector<int64_t>{}};
}

TensorDecl ReadTensor(const Node& entry, Space space, const Document& document) {
  TensorDecl tensor{.name = entry.key, .source = entry, .space = space};
  if (const Node* type = entry.Find("type")) {
    tensor.type = At(type->location, [&] { return FindType(type->String()); });
  } else if (document.type) {
    tensor.type = *document.type;
  } else {
    entry.Fail(
        Cat('`', entry.key, "` has no element type; add type = \"f16\" or the like at the top"));
  }
  if (space == Space::kRegisters) {
    ReadRegisters(entry, tensor);
  } else {
    ReadMemory(entry, document, tensor);
  }
  return tensor;
}

}  // namespace atomcheck
