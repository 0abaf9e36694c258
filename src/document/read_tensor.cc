#include "src/catalogue/tables.h"
#include "src/document/printed_copy.h"
#include "src/document/readers.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/formula_layout.h"
#include "src/layout/parse.h"
#include "src/notation/printed_layout.h"
#include "src/notation/thread_layout.h"

namespace atomcheck {
namespace {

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

// A layout; or a bare shape, such as [1, 8] or 128, which is column-major.
Layout ReadLayoutOrShape(const Node& node) {
  if (node.kind == Node::Kind::kString) return node.AsLayout();
  if (node.kind == Node::Kind::kInteger) return {node.Integer(1), 1};
  return At(node.location,
            [&] { return ParseLayout(Cat('(', Join(ReadExtents(node), ","), ')')); });
}

// A layout; or a printed TiledCopy or Triton layout, which says what its tile is.
TvAndTiler ReadTv(const Node& node, const std::vector<int64_t>& shape) {
  return At(node.location, [&] {
    if (const std::optional<TvAndTiler> printed = ReadPrintedTiling(node.String())) return *printed;
    if (ReadPrintedMma(node.text, MmaOperand::kC))
      node.Fail("a TiledMMA goes under `mma`, with an `operand`");
    const Tiling tiling = ThreadLayoutOf(ReadPrintedLayout(node.text, {shape}), shape);
    return TvAndTiler{tiling.tv, tiling.tiler, tiling.map};
  });
}

TiledMma ReadTiledMma(const Node& table, const ElementType& type) {
  table.ForbidKeys({"tv", "tiler", "threads", "values"}, "`mma`");
  const Node& name = table.Get("mma");
  const auto operand = table.Get("operand").As<MmaOperand>();
  if (std::optional<TiledMma> printed =
          At(name.location, [&] { return ReadPrintedMma(name.String(), operand); })) {
    table.ForbidKeys({"warps", "tile"}, "a printed MMA");
    printed->name = name.text;
    return std::move(*printed);
  }
  TiledMma mma{At(name.location, [&] { return FindMmaFragment(name.String(), operand, type); })};
  mma.name = name.text;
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

TmemCopy ReadTmemCopy(const Node& table, const Document& document) {
  table.ForbidKeys({"tv", "tiler", "threads", "values", "mma", "operand", "warps", "tile"},
                   "`atom`");
  const TensorDecl& tensor = document.TensorNamed(table.Get("tensor"));
  if (tensor.space != Space::kTensorMemory)
    table.Get("tensor").Fail(Cat('`', tensor.name, "` is not in tensor memory"));
  std::vector<Layout> modes = tensor.layout.Concrete()->modes();
  modes.resize(std::min(
      modes.size(), table.Find("shape") ? ReadExtents(table.Get("shape")).size() : kMatrixRank));
  return {document.AtomNamed(table.Get("atom")), Layout(modes), tensor.type.bits, tensor.name};
}

// It has no name if neither the tensor nor the document states one.
ElementType StatedType(const Node& entry, const Document& document) {
  const Node* type = entry.Find("type");
  if (!type) return document.type.value_or(ElementType{});
  return At(type->location, [&] { return FindType(type->String()); });
}

std::vector<int64_t> ShapeOf(const Node& entry) {
  return entry.Find("shape") ? ReadExtents(entry.Get("shape")) : std::vector<int64_t>{};
}

// A type in the layout's text stands before the document's, but must agree with the tensor's own.
void TakePrinted(const PrintedLayout& printed, const Node& text, TensorDecl& tensor) {
  tensor.linear = printed.linear;
  tensor.guesses.append_range(printed.remarks);
  if (printed.type.empty()) return;
  const ElementType named = At(text.location, [&] { return FindType(printed.type); });
  if (named.bits == tensor.type.bits) return;
  if (tensor.source.Find("type")) {
    text.Fail(Cat("this layout is of ", named.bits, "-bit elements, but ", tensor.type.name,
                  " has ", tensor.type.bits));
  }
  tensor.type = named;
}

// Of Triton's, which may also say what the tensor's type is and which CTAs hold it.
void TakePrintedTv(const Node& tv, const std::vector<int64_t>& shape, TensorDecl& tensor) {
  if (ReadPrintedTiling(tv.text)) return;
  const PrintedLayout printed = ReadPrintedLayout(tv.text, {shape});
  TakePrinted(printed, tv, tensor);
  if (printed.linear && tensor.register_shape == printed.linear->shape)
    tensor.register_shape = printed.tiler;
}

void ReadRegisters(const Node& entry, const Document& document, TensorDecl& tensor) {
  if (entry.kind != Node::Kind::kTable) {
    tensor.tiling = ReadTv(entry, {});
    return TakePrintedTv(entry, {}, tensor);
  }
  entry.AllowKeys({"type", "tv", "tiler", "threads", "values", "mma", "operand", "warps", "tile",
                   "shape", "atom", "tensor"});
  if (entry.Find("atom") || entry.Find("tensor")) {
    tensor.tiling = ReadTmemCopy(entry, document);
  } else if (entry.Find("mma")) {
    tensor.tiling = ReadTiledMma(entry, tensor.type);
  } else {
    entry.ForbidKeys({"operand", "warps", "tile"}, "a register tensor that has no `mma`");
    tensor.tiling = ReadCopyTiling(entry);
  }
  if (!tensor.tiling) entry.Fail("a register tensor needs `tv`, `threads`, `mma` or `atom`");
  tensor.register_shape = ShapeOf(entry);
  if (const Node* tv = entry.Find("tv"))
    TakePrintedTv(*tv, entry.Find("tiler") ? ReadExtents(entry.Get("tiler")) : ShapeOf(entry),
                  tensor);
}

void RepeatToShape(const Node& shape, TensorLayout& layout) {
  const std::optional<Layout> block = layout.Concrete();
  if (!block) shape.Fail("`shape` cannot repeat a layout that has symbols");
  const Layout repeated =
      At(shape.location, [&] { return TileToShape(*block, ReadExtents(shape)); });
  if (layout.map) {
    // Each repeat starts where the one before it ends.
    const std::vector<int64_t> extents = repeated.mode_sizes();
    LayoutFormula formula = FormulaOver({extents.begin(), extents.end()});
    const Expr plain = TensorLayout::From(repeated).PlainOffset(formula.coordinate);
    formula.results = {(*layout.map)(plain % block->size()) +
                       plain / block->size() * (layout.map->greatest() + 1)};
    layout = At(shape.location, [&] { return LayoutOfFormula(formula); });
    return;
  }
  layout.modes = TensorLayout::From(CoalesceModes(repeated)).modes;
  layout.first_part_leaves = 0;
}

void ReadMemory(const Node& entry, const Document& document, TensorDecl& tensor) {
  const bool is_table = entry.kind == Node::Kind::kTable;
  if (is_table)
    entry.AllowKeys({"layout", "shape", "type", "align", "address", "swizzle_unit", "regroup",
                     "values", "data", "written", "variable"});
  const Node& text = is_table ? entry.Get("layout") : entry;
  PrintedLayout printed = PrintedLayoutOf(entry, document);
  if (!printed.tiler.empty())
    text.Fail("this layout is of threads, so it belongs under `registers`");
  if (printed.space &&
      (printed.space == Space::kTensorMemory) != (tensor.space == Space::kTensorMemory))
    text.Fail(Cat("this layout belongs under `", *printed.space, '`'));
  tensor.guesses = printed.questions;
  TakePrinted(printed, text, tensor);
  if (tensor.type.name.empty()) return;
  if (printed.element_bits != 0 && printed.element_bits != tensor.type.pitch_bits) {
    text.Fail(Cat("the pointer is to ", printed.element_bits, "-bit elements, but ",
                  tensor.type.name, " has ", tensor.type.pitch_bits));
  }
  if (const Node* unit = entry.Find("swizzle_unit")) printed.swizzle_unit = unit->As<SwizzleUnit>();
  if (printed.swizzle.bits != 0 && !printed.swizzle_unit) {
    tensor.guesses.push_back(
        Cat(printed.swizzle,
            " is taken to count elements; if it counts bytes, set swizzle_unit = \"bytes\""));
  }
  printed.text = NameUnknowns(printed.text, entry.key).text;
  tensor.layout = At(text.location, [&] {
    return ParseTensorLayout(printed.CuteText(tensor.type.pitch_bits), document.scope);
  });
  if (entry.Find("shape") && !printed.is_whole) RepeatToShape(entry.Get("shape"), tensor.layout);
  if (tensor.space == Space::kTensorMemory) {
    entry.ForbidKeys({"align"}, "tensor memory");
    if (!tensor.layout.Concrete()) text.Fail("a layout in tensor memory cannot have symbols");
    if (tensor.layout.map) text.Fail("a layout in tensor memory must be one of strides");
  }
  tensor.align_bytes = entry.IntegerOr(
      "align", printed.align_bytes != 0 ? printed.align_bytes : UsualAlignBytes(tensor.space), 1,
      kLargestAlignBytes);
  if (!IsPowerOfTwo(tensor.align_bytes)) entry.Get("align").Fail("`align` must be a power of two");
  if (const Node* values = entry.Find("values"))
    tensor.values = ReadValueRange(*values, tensor.type, document);
  if (!document.source.Find("kernel"))
    entry.ForbidKeys({"data", "written", "variable"}, "a document that has no [kernel]");
  if (entry.Find("address")) {
    entry.ForbidKeys({"align"}, "a fixed `address`");
    tensor.address_bytes = entry.Get("address").Integer(0, kHighestAddress) *
                           (AddressUnitBits(tensor.space) / kByteBits);
  }
}

}  // namespace

std::optional<TilingDecl> ReadCopyTiling(const Node& table) {
  if (table.Find("threads") || table.Find("values")) {
    table.ForbidKeys({"tv", "tiler"}, "`threads` and `values`");
    return ThreadsAndValues{
        ReadLayoutOrShape(table.Get("threads")),
        table.Find("values") ? ReadLayoutOrShape(table.Get("values")) : Layout()};
  }
  if (!table.Find("tv") && !table.Find("tiler")) return std::nullopt;
  const Node* extents = table.Find("tiler") ? table.Find("tiler") : table.Find("shape");
  TvAndTiler tiling =
      ReadTv(table.Get("tv"), extents ? ReadExtents(*extents) : std::vector<int64_t>{});
  if (table.Find("tiler")) tiling.tiler = ReadExtents(*extents);
  return tiling;
}

PrintedLayout PrintedLayoutOf(const Node& entry, const Document& document) {
  const Node& text = entry.kind == Node::Kind::kTable ? entry.Get("layout") : entry;
  if (text.kind == Node::Kind::kArray)
    text.Fail("a layout is a string of extents and strides, as in \"(64,32):(32,1)\"");
  const LayoutUse use{ShapeOf(entry), StatedType(entry, document).bits};
  return At(text.location, [&] { return ReadPrintedLayout(text.String(), use); });
}

TensorDecl ReadTensor(const Node& entry, Space space, const Document& document) {
  TensorDecl tensor{
      .name = entry.key, .source = entry, .space = space, .type = StatedType(entry, document)};
  // Only global and shared memory hold padded groups.
  if (space == Space::kRegisters || space == Space::kTensorMemory)
    tensor.type.pitch_bits = tensor.type.bits;
  if (space != Space::kRegisters) {
    ReadMemory(entry, document, tensor);
  } else if (!tensor.type.name.empty() || !entry.Find("mma")) {
    ReadRegisters(entry, document, tensor);
  }
  if (tensor.type.name.empty()) {
    entry.Fail(
        Cat('`', entry.key, "` has no element type; add type = \"f16\" or the like at the top"));
  }
  return tensor;
}

}  // namespace atomcheck
