#include <algorithm>
#include <numeric>

#include "src/catalogue/omissions.h"
#include "src/catalogue/tma_tables.h"
#include "src/document/readers.h"

namespace atomcheck {
namespace {

// Well above the driver's limit, which is a rule's business.
constexpr size_t kMostDimensions = 16;

std::vector<Expr> ReadList(const Node& node, size_t length, const Scope& scope) {
  std::vector<Expr> values = node.Expressions(scope);
  if (values.size() != length) {
    node.Fail(Cat('`', node.key, "` needs ", length, " entries here, not ", values.size(),
                  node.key == "strides" ? ": dimension 0 has no stride" : ""));
  }
  return values;
}

const TmaType* ReadType(const Node& node) {
  return At(node.location, [&] { return &FindTmaType(node.String()); });
}

const TmaSwizzle* ReadSwizzle(const Node* node) {
  if (!node) return &FindTmaSwizzle("none");
  const std::string name =
      node->kind == Node::Kind::kInteger ? ToString(node->number) : node->String();
  RefuseIfLeftOut(Omission::kSwizzle, name, node->location);
  return At(node->location, [&] { return &FindTmaSwizzle(name); });
}

void ReadMapAddress(const Node& entry, const Document& document, MapDecl& decl) {
  const bool has_kernel = document.source.Find("kernel") != nullptr;
  const Node* address = entry.Find("address");
  if (!address && has_kernel)
    entry.Fail("a kernel's tensor map needs the tensor that it describes, as in address = \"A\"");
  if (!address) return;
  const std::string_view text = Trim(address->text);
  const bool is_tensor = std::ranges::contains(document.tensors, text, &TensorDecl::name);
  const bool is_name = !text.empty() && Scanner(text).Name() == text;
  const bool is_symbol = document.scope.contains(text);
  if (has_kernel && (is_tensor || (is_name && !is_symbol) || address->kind == Node::Kind::kTable)) {
    const auto [name, offset_bytes] = ReadAddress(*address, document);
    decl.addressed_tensor = name;
    decl.map.address_bytes = offset_bytes;
    return;
  }
  if (is_tensor && !is_symbol)
    address->Fail(
        "`address` names a tensor only beside a [kernel]; steps take `tensor` and `tile`");
  decl.map.address_bytes = address->Expression(document.scope);
}

void ReadDriverTerms(const Node& entry, const Document& document, MapDecl& decl) {
  TensorMap& map = decl.map;
  entry.ForbidKeys({"tile", "recast", "fold", "order"}, "a map that names no `tensor`");
  const Scope& scope = document.scope;
  map.type = entry.Find("dtype") || !document.type ? ReadType(entry.Get("dtype"))
                                                   : &FindTmaType(document.type->name);
  ReadMapAddress(entry, document, decl);
  map.dims = entry.Get("dims").Expressions(scope);
  const size_t rank = map.dims.size();
  if (rank > kMostDimensions) entry.Get("dims").Fail("`dims` has far too many entries");
  if (rank > 1 || entry.Find("strides")) {
    map.strides_bytes = ReadList(entry.Get("strides"), std::max<size_t>(rank, 1) - 1, scope);
  }
  if (map.mode == TmaMode::kTiled) {
    entry.ForbidKeys({"lower_corner", "upper_corner", "channels_per_pixel", "pixels_per_column"},
                     "a tiled map; add mode = \"im2col\"");
    map.box = ReadList(entry.Get("box"), rank, scope);
    return;
  }
  entry.ForbidKeys({"box"}, "im2col");
  map.box = {entry.Get("channels_per_pixel").Expression(scope),
             entry.Get("pixels_per_column").Expression(scope)};
  const auto corner = [&](std::string_view key) {
    const size_t length = std::max<size_t>(rank, 2) - 2;
    return entry.Find(key) ? ReadList(entry.Get(key), length, scope) : std::vector<Expr>(length);
  };
  map.lower_corner = corner("lower_corner");
  map.upper_corner = corner("upper_corner");
}

void ReadTensorTerms(const Node& entry, const Document& document, MapDecl& decl) {
  entry.ForbidKeys({"address", "dims", "strides", "box", "mode", "lower_corner", "upper_corner",
                    "channels_per_pixel", "pixels_per_column"},
                   "`tensor`");
  const TensorDecl& tensor = document.TensorNamed(entry.Get("tensor"));
  if (tensor.space != Space::kGlobal)
    entry.Get("tensor").Fail("a tensor map describes a global tensor");
  const int rank = tensor.layout.rank();
  decl.tensor = tensor.name;
  decl.tile = ReadList(entry.Get("tile"), rank, document.scope);
  if (entry.Find("recast")) entry.ForbidKeys({"dtype"}, "`recast`");
  const Node* type = entry.Find("recast") ? entry.Find("recast") : entry.Find("dtype");
  decl.map.type = type ? ReadType(*type) : &FindTmaType(tensor.type.name);
  if (const Node* order = entry.Find("order")) {
    decl.order = order->Integers(0);
    std::vector<int64_t> modes(rank);
    std::iota(modes.begin(), modes.end(), 0);
    if (!std::ranges::is_permutation(decl.order, modes)) {
      order->Fail("`order` lists each of the tensor's modes once, innermost first");
    }
  }
  if (const Node* fold = entry.Find("fold")) {
    fold->AllowKeys({"mode", "extent", "outermost"});
    decl.fold = Fold{static_cast<int>(fold->Get("mode").Integer(0, rank - 1)),
                     fold->Get("extent").Integer(1), fold->BooleanOr("outermost", false)};
  }
}

}  // namespace

MapDecl ReadTensorMap(const Node& entry, const Document& document) {
  entry.AllowKeys({"dtype",
                   "address",
                   "dims",
                   "strides",
                   "box",
                   "element_strides",
                   "interleave",
                   "swizzle",
                   "oob_fill",
                   "tensor",
                   "tile",
                   "order",
                   "recast",
                   "fold",
                   "mode",
                   "lower_corner",
                   "upper_corner",
                   "channels_per_pixel",
                   "pixels_per_column",
                   "l2_promotion"});
  MapDecl decl{.source = entry};
  TensorMap& map = decl.map;
  map.name = entry.key;
  RefuseIfLeftOut(Omission::kTmaMode, entry.StringOr("mode", ""), entry.LocationOf("mode"));
  map.mode = entry.AsOr("mode", TmaMode::kTiled);
  map.interleave = entry.AsOr("interleave", Interleave::kNone);
  map.fill = entry.AsOr("oob_fill", Fill::kZero);
  map.l2_promotion = entry.AsOr("l2_promotion", L2Promotion::kNone);
  map.swizzle = ReadSwizzle(entry.Find("swizzle"));
  if (entry.Find("tensor")) {
    ReadTensorTerms(entry, document, decl);
  } else {
    ReadDriverTerms(entry, document, decl);
  }
  const size_t rank = map.dims.size() + decl.tile.size() + (decl.fold ? 1 : 0);
  map.element_strides = entry.Find("element_strides")
                            ? ReadList(entry.Get("element_strides"), rank, document.scope)
                            : std::vector<Expr>(rank, 1);
  return decl;
}

// The result is read as a declaration would be, from the map's keys with the step's in their place.
ReplaceStep ReadReplacement(const Node& entry, const Document& document) {
  entry.AllowKeys({"tensormap_replace", "dtype", "address", "dims", "strides", "box",
                   "element_strides", "interleave", "swizzle", "oob_fill", "tensor", "tile",
                   "order", "recast", "fold"});
  const Node& name = entry.Get("tensormap_replace");
  ReplaceStep replace;
  Node whole = document.MapBefore(document.steps.size(), document.MapNamed(name).map.name).source;
  whole.location = entry.location;
  for (const Node& field : entry.Table()) {
    if (&field == &name) continue;
    std::erase_if(whole.children, [&](const Node& old) { return old.key == field.key; });
    whole.children.push_back(field);
    replace.fields.push_back(field);
  }
  if (replace.fields.empty())
    entry.Fail("give the fields to replace, as in `address = 4096` or `dims = [64, 32]`");
  replace.result = ReadTensorMap(whole, document);
  return replace;
}

}  // namespace atomcheck
