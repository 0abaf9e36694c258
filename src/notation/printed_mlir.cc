// MLIR's types that have a layout: Triton's tensors and descriptors, memrefs, and CuTe DSL's.
#include <algorithm>
#include <charconv>

#include "src/base/scanner.h"
#include "src/layout/formula_layout.h"
#include "src/notation/mlir_text.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {
namespace {

std::string ExtentText(int64_t extent) {
  return extent == ShapedType::kDynamic ? "?" : Cat(extent);
}

// "affine_map<(d0, d1) -> (d0 * 72 + d1 mod 8)>". Its operators take no negative numbers here.
PrintedLayout ReadAffineMap(std::string_view text, const std::vector<int64_t>& shape) {
  std::string formula(InsideBrackets(text.substr(text.find('<'))));
  formula = ReplaceAll(ReplaceAll(formula, " floordiv ", " / "), " mod ", " % ");
  if (std::ranges::contains(shape, ShapedType::kDynamic) || !IsFormulaLayout(formula))
    throw InputError("an affine_map needs a static shape, and no symbols");
  return ReadPrintedLayout(formula, {shape});
}

// "strided<[72, 1], offset: 8>".
std::string StridedText(std::string_view text, const std::vector<std::string>& extents) {
  const auto parts = SplitOutsideBrackets(InsideBrackets(text.substr(text.find('<'))));
  const std::string_view offset = parts.size() > 1 ? Trim(Split(parts[1], ':').back()) : "0";
  if (offset == "?") throw InputError("the offset of a strided memref must be a number");
  return Cat(offset == "0" ? "" : Cat("Sw<0,0,0> o ", offset, " o "), '(', Join(extents, ","),
             "):(", InsideBrackets(parts[0]), ')');
}

std::string RowMajorText(const std::vector<int64_t>& shape,
                         const std::vector<std::string>& extents) {
  std::vector<std::string> strides(shape.size());
  for (int64_t stride = 1, i = std::ssize(shape); i-- > 0;) {
    strides[i] = ExtentText(stride);
    const bool is_known = stride != ShapedType::kDynamic && shape[i] != ShapedType::kDynamic;
    stride = is_known ? CheckedMul(stride, shape[i]) : ShapedType::kDynamic;
  }
  return Cat('(', Join(extents, ","), "):(", Join(strides, ","), ')');
}

PrintedLayout ReadMemref(const ShapedType& memref) {
  std::vector<std::string> extents(memref.shape.size());
  std::ranges::transform(memref.shape, extents.begin(), ExtentText);
  PrintedLayout printed{.text = RowMajorText(memref.shape, extents)};
  Space space = Space::kGlobal;
  for (const std::string_view attribute : memref.attributes) {
    if (attribute.starts_with("strided<")) {
      printed.text = StridedText(attribute, extents);
    } else if (attribute.starts_with("affine_map<")) {
      printed = ReadAffineMap(attribute, memref.shape);
    } else if (attribute == "3" || attribute.starts_with("3 :") ||
               attribute.contains("workgroup")) {
      space = Space::kShared;
    } else if (attribute != "0" && attribute != "1" && !attribute.contains("<global>")) {
      throw InputError(
          Cat('`', attribute.substr(0, 40), "` is no known layout or space of a memref"));
    }
  }
  printed.space = space;
  return printed;
}

// Its first number, as in bf16 and f8E4M3FN.
int64_t BitsOfMlirType(std::string_view type) {
  const size_t first = std::min(type.find_first_of("0123456789"), type.size());
  int64_t bits = 0;
  std::from_chars(type.begin() + first, type.end(), bits);
  return bits;
}

// A view of part of an allocation ends in the shape of the whole, which decides the layout.
PrintedLayout ReadTritonType(const ShapedType& shaped) {
  if (shaped.attributes.empty() || std::ranges::contains(shaped.shape, ShapedType::kDynamic))
    throw InputError("this type needs a static shape and a layout");
  std::vector<int64_t> shape = shaped.shape;
  if (Scanner(shaped.attributes.back()).AtDigit())
    shape = ReadShapedType(Cat(shaped.attributes.back(), 'x', shaped.type)).shape;
  const std::optional<PrintedLayout> printed =
      ReadTritonLayout(shaped.attributes[0], {shape, BitsOfMlirType(shaped.type)});
  if (!printed)
    throw InputError(
        Cat("the layout `", shaped.attributes[0].substr(0, 40), "` is not defined here"));
  return *printed;
}

// !cute.memref<f16, smem, align<1024>, S<3,4,3>, "(64,64):(64,1)"> is a pointer and a layout.
PrintedLayout ReadCuteType(std::string_view name, std::string_view inside) {
  const std::vector<std::string_view> parts = Split(inside, '"');
  if (parts.size() != 3 || !Trim(parts[2]).empty())
    throw InputError(Cat('`', name, "` needs one layout, in quotes, at its end"));
  const std::string_view pointer = Trim(parts[0]);
  if (pointer.empty() || name != "!cute.memref") return ReadPrintedLayout(parts[1]);
  return ReadPrintedLayout(Cat("ptr<", pointer.substr(0, pointer.rfind(',')), "> o ", parts[1]));
}

}  // namespace

std::optional<PrintedLayout> ReadMlirLayout(std::string_view text, const LayoutUse& use) {
  const size_t open = text.find('<');
  if (open == std::string_view::npos) return std::nullopt;
  const std::string_view name = text.substr(0, open);
  if (name == "affine_map") return ReadAffineMap(text, use.shape);
  if (name.starts_with("!cute.")) return ReadCuteType(name, InsideBrackets(text.substr(open)));
  const bool is_shaped = name == "memref" || name.ends_with(".memdesc") ||
                         (name == "tensor" && Scanner(text.substr(open + 1)).AtDigit());
  if (!is_shaped) return std::nullopt;
  const ShapedType shaped = ReadShapedType(InsideBrackets(text.substr(open)));
  PrintedLayout printed = name == "memref" ? ReadMemref(shaped) : ReadTritonType(shaped);
  printed.type = shaped.type;
  printed.is_whole = true;
  return printed;
}

}  // namespace atomcheck
