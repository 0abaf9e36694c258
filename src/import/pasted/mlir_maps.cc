#include "src/import/pasted/mlir_maps.h"

#include <algorithm>
#include <charconv>

#include "src/base/scanner.h"
#include "src/catalogue/tma_tables.h"
#include "src/notation/mlir_text.h"

namespace atomcheck {
namespace {

constexpr std::string_view kCreation = "nvgpu.tma.create.descriptor";
constexpr size_t kMostMlirMaps = 256;

// What follows `marker`, or nothing.
std::string_view After(std::string_view text, std::string_view marker) {
  return text.contains(marker) ? Trim(text.substr(text.find(marker) + marker.size())) : "";
}

std::string_view FirstWord(std::string_view text) { return text.substr(0, text.find(' ')); }

std::string_view InsideMemref(std::string_view type) {
  if (!type.starts_with("memref<")) Scanner(type).Fail("`memref<`");
  return InsideBrackets(type.substr(type.find('<')));
}

// The keys of a map's type. An enumerator loses its prefix: swizzle_128b is 128b.
std::map<std::string_view, std::string_view> KeysOf(std::string_view type) {
  std::map<std::string_view, std::string_view> keys = {{"tensor", ""},
                                                       {"swizzle", "none"},
                                                       {"l2promo", "none"},
                                                       {"oob", "zero"},
                                                       {"interleave", "none"}};
  for (const std::string_view field : SplitOutsideBrackets(type)) {
    const std::string_view key = Trim(field.substr(0, field.find('='))), value = After(field, "=");
    if (!keys.contains(key)) throw InputError(Cat("a tensor map's type has no `", key, '`'));
    keys[key] = key == "tensor" ? value : value.substr(value.find('_') + 1);
  }
  return keys;
}

std::vector<Expr> InnermostFirst(const std::vector<int64_t>& extents) {
  return {extents.rbegin(), extents.rend()};
}

bool IsStatic(const std::vector<int64_t>& extents) {
  return !std::ranges::contains(extents, ShapedType::kDynamic);
}

// MLIR's runtime takes a tensor to be dense. With no tensor, the rows get a pitch that will do.
void SetTensor(const std::vector<int64_t>& shape, int64_t pitch_multiple_bytes, TensorMap& map) {
  map.dims = InnermostFirst(shape);
  int64_t bytes =
      RoundUp(CheckedMul(shape.back(), map.type->bits) / kByteBits, pitch_multiple_bytes);
  for (size_t i = shape.size() - 1; i-- > 0; bytes = CheckedMul(bytes, shape[i]))
    map.strides_bytes.emplace_back(bytes);
}

bool IsDense(const ShapedType& memref) {
  return std::ranges::none_of(memref.attributes, [](std::string_view attribute) {
    return attribute.starts_with("strided") || attribute.starts_with("affine_map");
  });
}

}  // namespace

bool MlirMaps::Understands(std::string_view operation) {
  return operation == kCreation || operation == "arith.constant" || operation == "memref.cast";
}

void MlirMaps::ReadCreation(std::string_view operands, Map& map) const {
  if (const auto cast = casts_.find(FirstWord(operands)); cast != casts_.end())
    map.source = cast->second;
  map.box.emplace();
  for (const std::string_view name :
       SplitOutsideBrackets(InsideBrackets(After(operands, " box")))) {
    const auto constant = constants_.find(name);
    map.box->push_back(constant == constants_.end() ? ShapedType::kDynamic : constant->second);
  }
}

bool MlirMaps::Read(std::string_view statement, Location origin) {
  if (statement.contains(".func ")) constants_.clear(), casts_.clear();
  const std::string result(statement.starts_with('%') ? FirstWord(statement) : "");
  const std::string_view number = After(statement, "= arith.constant ");
  if (int64_t value = 0; std::from_chars(number.begin(), number.end(), value).ec == std::errc() &&
                         value >= 0 && !number.starts_with("0x"))
    constants_[result] = value;
  const std::string_view cast = After(After(statement, "= memref.cast "), ":");
  if (cast.starts_with("memref<") && !cast.starts_with("memref<*"))
    casts_[result] = InsideMemref(cast);

  bool has_map = false;
  // A printer may leave the name of the type out.
  for (size_t at = 0; (at = statement.find('<', at)) != std::string_view::npos; ++at) {
    Scanner scanner(statement.substr(at + 1));
    if (!statement.substr(0, at).ends_with("tensormap.descriptor") &&
        (scanner.Name() != "tensor" || !scanner.Accept("=")))
      continue;
    has_map = true;
    Map map{std::string(Trim(InsideBrackets(statement.substr(at)))), origin};
    if (statement.contains(kCreation)) ReadCreation(After(statement, kCreation), map);
    const auto is_alike = [&](const Map& other) { return KeysOf(other.type) == KeysOf(map.type); };
    // A type's own box counts only where no operation says what the driver is given.
    if (map.box)
      std::erase_if(maps_, [&](const Map& other) { return !other.box && is_alike(other); });
    if (map.box || std::ranges::none_of(maps_, is_alike)) maps_.push_back(std::move(map));
    if (maps_.size() > kMostMlirMaps)
      throw InputError(Cat("paste at most ", kMostMlirMaps, " tensor maps"));
  }
  return has_map;
}

void MlirMaps::Import(const Map& given, const std::string& name, ImportDraft& out) {
  const auto keys = KeysOf(given.type);
  const ShapedType tile = ReadShapedType(InsideMemref(keys.at("tensor")));
  if (!IsStatic(tile.shape)) throw InputError("a tensor map's type needs a static shape");
  const auto miss = [&](Rule rule, std::string reason) {
    out.Miss({rule, Subject::OfMap(name), std::move(reason)});
  };
  std::vector<int64_t> box = tile.shape;
  if (given.box && (!IsStatic(*given.box) || given.box->size() != box.size())) {
    miss(Rule::kTmaBox,
         "its box operands are not one constant for each dimension, so the type's box was checked");
  } else if (given.box && *given.box != box) {
    box = *given.box;
    miss(Rule::kTmaBox,
         Cat("its box operands are ", Join(box, " x "),
             ", which the driver is given, but its type has ", Join(tile.shape, " x "),
             "; whether the loads fill that is not checked"));
  }
  TensorMap map{.name = name,
                .type = &FindTmaType(tile.type),
                .box = InnermostFirst(box),
                .interleave = ParseSpelling<Interleave>(keys.at("interleave"), "interleave"),
                .swizzle = &FindTmaSwizzle(keys.at("swizzle")),
                .fill = ParseSpelling<Fill>(keys.at("oob"), "oob"),
                .l2_promotion = ParseSpelling<L2Promotion>(keys.at("l2promo"), "l2promo")};
  const ShapedType source = given.source.empty() ? ShapedType{} : ReadShapedType(given.source);
  if (source.shape.size() == box.size() && IsStatic(source.shape) && IsDense(source) &&
      source.type == tile.type) {
    SetTensor(source.shape, 1, map);
    out.Ask("MLIR does not give a tensor's address, so it is taken to be aligned. Is it?");
  } else {
    SetTensor(tile.shape, 32, map);
    out.Ask(
        "An MLIR tensor-map type gives only the box. What are the tensor's address, dims and "
        "strides? Those below are placeholders.");
    if (given.box)
      miss(Rule::kTmaStride,
           "its tensor is no dense memref of a static shape and the map's type, so its strides are "
           "not known");
  }
  out.document().Add(MapDecl{.map = map}, {given.origin});
}

void MlirMaps::Import(ImportDraft& out) const {
  for (size_t i = 0; i < maps_.size(); ++i)
    At(maps_[i].origin,
       [&] { Import(maps_[i], maps_.size() > 1 ? Cat("map", i + 1) : "map", out); });
}

}  // namespace atomcheck
