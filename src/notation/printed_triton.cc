// Triton's and Gluon's layouts: MLIR attributes, Python objects, and LinearLayout's own listing.
#include <algorithm>

#include "src/base/scanner.h"
#include "src/notation/printed_layout.h"
#include "src/notation/triton_families.h"

namespace atomcheck {
namespace {

// " - register=1 -> (0, 1)" for each basis, then "where out dims are: [dim0 (size 128), ...]".
LinearLayout ReadListing(std::string_view text) {
  LinearLayout layout;
  for (const std::string_view line : Split(text, '\n')) {
    Scanner scanner(line);
    scanner.Accept("-");
    if (line.contains("->")) {
      layout[ParseSpelling<LinearAxis>(scanner.Name(), "axis of a linear layout")].push_back(
          ReadNumberList(Trim(line.substr(line.find("->") + 2))));
    }
    while (line.contains("out dims") && line.substr(scanner.position()).contains("(size")) {
      scanner.SkipPast("(size");
      layout.shape.push_back(scanner.Number());
    }
  }
  if (!layout[LinearAxis::kOffset].empty()) layout.space = Space::kShared;
  if (!layout[LinearAxis::kRow].empty()) layout.space = Space::kTensorMemory;
  LinearLayout of_its_space{layout.space, layout.shape};
  for (const LinearAxis axis : layout.axes()) of_its_space[axis] = layout[axis];
  if (of_its_space.bases != layout.bases || layout.shape.empty())
    throw InputError("a linear layout must go from threads or from memory to a shape");
  return layout;
}

PrintedLayout PrintedOf(const LinearLayout& linear, int64_t element_bits) {
  linear.Check();
  const LinearLayout own = linear.OfOneBlock();
  PrintedLayout printed{.space = linear.space, .linear = linear, .is_whole = true};
  if (linear.space == Space::kRegisters) {
    printed.text = ToString(ThreadLayoutOf(own));
    printed.tiler = own.shape;
  } else {
    TensorLayout layout = MemoryLayoutOf(own, element_bits);
    printed.swizzle = std::exchange(layout.swizzle, {});
    printed.swizzle_unit = SwizzleUnit::kElements;
    printed.text = ToString(layout);
  }
  if (own.shape != linear.shape) {
    printed.remarks.push_back(Cat("its ", Join(linear.shape, "x"),
                                  " elements lie in several CTAs, ", "and this is the ",
                                  Join(own.shape, "x"), " of one"));
  }
  if (!linear.buffers.empty()) {
    printed.remarks.push_back(Cat("the leading ", Join(linear.buffers, "x"),
                                  " of its shape counts buffers, which are its last mode here"));
  }
  return printed;
}

// The first target that has the instruction which an AMD layout is for.
std::string ArchitectureOf(const TritonFields& fields) {
  if (fields.Has({"parent"})) return ArchitectureOf(fields.Parent());
  if (fields.family() == "amdwmma") return "gfx1250";
  if (!fields.family().starts_with("amd")) return "";
  return fields.Has({"version"}) && fields.Number({"version"}) > 3 ? "gfx950" : "gfx942";
}

}  // namespace

std::optional<PrintedLayout> ReadTritonLayout(std::string_view text, const LayoutUse& use) {
  if (text.contains("out dims are")) return PrintedOf(ReadListing(text), use.element_bits);
  const std::optional<TritonFields> fields = TritonFields::Of(text);
  if (!fields) return std::nullopt;
  std::optional<LinearLayout> linear = ReadDistributed(*fields, use.shape);
  if (!linear) linear = ReadInMemory(*fields, use.shape);
  if (!linear) {
    throw InputError(Cat("Triton's `", fields->family(),
                         "` layout is not known; paste its linear form, as triton-tensor-layout or "
                         "to_linear_layout gives it"));
  }
  fields->CheckAllRead();
  PrintedLayout printed = PrintedOf(*linear, use.element_bits);
  printed.architecture = ArchitectureOf(*fields);
  if (printed.architecture.empty() &&
      std::ssize((*linear)[LinearAxis::kLane]) > BitLength(kWarpLanes - 1))
    printed.architecture = "gfx942";
  if (fields->Has({"alignment"})) printed.align_bytes = fields->PowerOfTwo({"alignment"});
  if (fields->family() == "nvmmashared") {
    printed.element_bits = fields->Number({"elementBitWidth"});
    printed.align_bytes = std::max(
        kLineBits / kByteBits, fields->Number({"swizzlingByteWidth", "swizzle_byte_width"}) * 8);
  }
  const bool lists_bases = fields->family().ends_with("linear") || !linear->padding.empty();
  if (use.shape.empty() && !lists_bases) {
    printed.questions.emplace_back(
        "This layout is a pattern, and is taken at the least shape that holds it. What is the "
        "tensor's shape? Give --shape, or `shape` in a document.");
  }
  return printed;
}

}  // namespace atomcheck
