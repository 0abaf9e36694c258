#include "src/notation/printed_layout.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <utility>

#include "src/base/scanner.h"
#include "src/layout/formula_layout.h"
#include "src/notation/mlir_text.h"

namespace atomcheck {
namespace {

// No hardware looks at higher bits of an address.
constexpr int64_t kLargestUsefulAlignBytes = 1024;

void SetAlignment(std::string_view address, PrintedLayout& printed) {
  Scanner scanner(address);
  if (!scanner.AtDigit() || printed.space == Space::kTensorMemory) return;
  printed.align_bytes = std::gcd(scanner.Number(), kLargestUsefulAlignBytes);
}

std::optional<Space> SpaceNamed(std::string_view name) {
  if (name.starts_with("gmem")) return Space::kGlobal;
  if (name.starts_with("smem")) return Space::kShared;
  if (name.starts_with("tmem")) return Space::kTensorMemory;
  return std::nullopt;
}

class LayoutReader {
 public:
  explicit LayoutReader(std::string_view text) : text_(text), scanner_(text) {}

  PrintedLayout Run() {
    const bool is_dsl_tensor = scanner_.Accept("tensor<");
    while (AcceptPrefix()) scanner_.Expect("o");
    std::string_view rest = Trim(text_.substr(scanner_.position()));
    if (is_dsl_tensor && rest.ends_with('>')) rest = Trim(rest.substr(0, rest.size() - 1));
    // "((128, 64) : (64, 1))" has brackets round the whole.
    if (rest.starts_with('(') && rest.ends_with(')') && IsOneGroup(rest) && rest.contains(':'))
      rest = rest.substr(1, rest.size() - 2);
    printed_.text = rest.contains('@') ? DenseCoordinates(rest) : std::string(rest);
    return std::move(printed_);
  }

 private:
  static bool IsOneGroup(std::string_view text) {
    int depth = 0;
    for (const char c : text.substr(0, text.size() - 1)) {
      depth += (c == '(') - (c == ')');
      if (depth == 0) return false;
    }
    return true;
  }

  std::string_view Through(std::string_view closer) {
    const size_t start = scanner_.position();
    scanner_.SkipPast(closer);
    return text_.substr(start, scanner_.position() - start - closer.size());
  }

  bool AcceptSwizzle() {
    struct Spelling {
      std::string_view open, separator, close;
      bool tells_unit;
    };
    // The DSL prints a swizzle that is meant for a pointer in the same way as one on offsets.
    static constexpr std::array<Spelling, 6> kSpellings = {{{"Sw<", ",", ">", true},
                                                            {"Swizzle<", ",", ">", true},
                                                            {"S<", ",", ">", false},
                                                            {"SW_", "_", " ", true},
                                                            {"(Swizzle(", ",", "))", true},
                                                            {"Swizzle(", ",", ")", true}}};
    const auto spelling = std::ranges::find_if(
        kSpellings, [&](const Spelling& known) { return scanner_.Accept(known.open); });
    if (spelling == kSpellings.end()) return false;
    if (has_swizzle_) throw InputError("a layout may have only one swizzle");
    has_swizzle_ = true;
    const auto number = [&](std::string_view then) {
      // Each is cut out first, since a scanner takes 3_3_3 for one number.
      Scanner piece(Through(then));
      const int64_t value = piece.Accept("-") ? -piece.Number() : piece.Number();
      piece.ExpectEnd();
      // What is too wide for a swizzle stays so, for the layout's parser to refuse.
      return static_cast<int>(std::clamp<int64_t>(value, INT16_MIN, INT16_MAX));
    };
    printed_.swizzle = {number(spelling->separator), number(spelling->separator),
                        number(spelling->close)};
    if (spelling->tells_unit || printed_.swizzle.bits == 0)
      printed_.swizzle_unit = SwizzleUnit::kElements;
    return true;
  }

  // "smem_ptr[16b](0x400)".
  bool AcceptPointer() {
    const size_t start = scanner_.position();
    scanner_.Accept("_");
    const std::string_view name = scanner_.Name();
    if ((!name.ends_with("ptr") && name != "tmem_") || !scanner_.Accept("[")) {
      scanner_.Rewind(start);
      return false;
    }
    printed_.space = SpaceNamed(name);
    printed_.element_bits = scanner_.Number();
    if (printed_.element_bits == 0) scanner_.Fail("a width above 0");
    scanner_.Expect("b]");
    scanner_.Expect("(");
    SetAlignment(Through(")"), printed_);
    if (has_swizzle_) printed_.swizzle_unit = SwizzleUnit::kBytes;
    return true;
  }

  // "ptr<f16, smem, align<1024>, S<3,4,3>>" or "raw_ptr(0x400: f16, smem, align<16>)".
  bool AcceptDslPointer() {
    const bool is_raw = scanner_.Accept("raw_ptr(");
    if (!is_raw && !scanner_.Accept("ptr<")) return false;
    if (is_raw) scanner_.SkipPast(":");
    printed_.type = scanner_.Name();
    while (scanner_.Accept(",")) {
      if (scanner_.Accept("align<")) {
        printed_.align_bytes = std::gcd(scanner_.Number(), kLargestUsefulAlignBytes);
        scanner_.Expect(">");
      } else if (AcceptSwizzle()) {
        printed_.swizzle_unit = SwizzleUnit::kBytes;
      } else {
        const std::string_view space = scanner_.Name();
        printed_.space = SpaceNamed(space);
        if (!printed_.space && space != "generic" && space != "rmem")
          throw InputError(Cat('`', space, "` is no known space or property of a pointer"));
      }
    }
    scanner_.Expect(is_raw ? ")" : ">");
    return true;
  }

  // Where a tensor of coordinates starts makes no difference to its layout.
  bool AcceptOrigin() {
    const size_t joint = text_.find(" o ", scanner_.position());
    if (joint == std::string_view::npos || !text_.contains('@') ||
        (!scanner_.LooksAt("ArithTuple") && !scanner_.LooksAt("(")))
      return false;
    scanner_.Rewind(joint);
    return true;
  }

  bool AcceptPrefix() {
    if (!AcceptSwizzle()) return AcceptPointer() || AcceptDslPointer() || AcceptOrigin();
    AcceptPointer();
    return true;
  }

  static std::vector<std::string_view> Leaves(std::string_view tuple) {
    std::vector<std::string_view> leaves = Split(tuple, ',');
    for (std::string_view& leaf : leaves) {
      leaf.remove_prefix(std::min(leaf.find_first_not_of("( "), leaf.size()));
      leaf = leaf.substr(0, leaf.find_first_of(") "));
    }
    return leaves;
  }

  // A stride of 64@0 is 64 steps of TMA coordinate 0. Laying the coordinates out one after another
  // gives offsets that are distinct exactly when the coordinates are.
  std::string DenseCoordinates(std::string_view layout) {
    const size_t colon = layout.find(':');
    const std::vector<std::string_view> extents = Leaves(layout.substr(0, colon));
    const std::vector<std::string_view> strides = Leaves(layout.substr(colon + 1));
    if (colon == std::string_view::npos || extents.size() != strides.size())
      throw InputError("the shape and the stride are not nested alike");
    const auto read = [](std::string_view leaf) {
      Scanner scanner(leaf);
      scanner.Accept("_");
      std::pair<int64_t, std::vector<int64_t>> scaled{scanner.Number(), {}};
      while (scanner.Accept("@")) scaled.second.insert(scaled.second.begin(), scanner.Number());
      scanner.ExpectEnd();
      return scaled;
    };
    std::map<std::vector<int64_t>, int64_t> pitches;
    for (size_t i = 0; i < strides.size(); ++i) {
      const auto [scale, basis] = read(strides[i]);
      pitches[basis] = CheckedAdd(pitches[basis], CheckedMul(read(extents[i]).first - 1, scale));
    }
    int64_t pitch = 1;
    for (auto& [basis, entry] : pitches)
      pitch = CheckedMul(pitch, CheckedAdd<int64_t>(std::exchange(entry, pitch), 1));
    std::string dense(layout);
    for (size_t i = strides.size(); i-- > 0;) {
      const auto [scale, basis] = read(strides[i]);
      dense.replace(strides[i].data() - layout.data(), strides[i].size(),
                    Cat(strides[i].starts_with('_') ? "_" : "", CheckedMul(scale, pitches[basis])));
    }
    printed_.questions.emplace_back(
        "These strides are TMA coordinates, not addresses, and are taken to be packed densely, "
        "coordinate 0 fastest. What are the tensor's real strides?");
    return dense;
  }

  std::string_view text_;
  Scanner scanner_;
  PrintedLayout printed_;
  bool has_swizzle_ = false;
};

// A formula that gives no extents takes the shape's.
PrintedLayout WithExtents(std::string_view formula, const std::vector<int64_t>& shape) {
  const std::string_view head = InsideBrackets(formula);
  if (head.contains(':') || shape.empty()) return {.text = std::string(formula)};
  std::vector<std::string> names;
  for (const std::string_view name : SplitOutsideBrackets(head)) names.emplace_back(name);
  if (names.size() != shape.size())
    throw InputError(Cat("this formula needs a shape of ", Count(std::ssize(names), "dimension")));
  for (size_t i = 0; i < names.size(); ++i) names[i] += Cat(':', shape[i]);
  return {.text = Cat('(', Join(names, ", "), formula.substr(head.size() + 1)), .is_whole = true};
}

std::string CppTuple(const Layout& layout, const char* name, int64_t Leaf::* part) {
  if (layout.is_leaf()) {
    const int64_t value = layout.leaves()[0].*part;
    // CuTe has names for the small numbers and for the powers of two up to 2^19.
    return (value >= 0 && value <= 10) || (IsPowerOfTwo(value) && value <= 1 << 19)
               ? Cat('_', value)
               : Cat("Int<", value, '>');
  }
  std::vector<std::string> entries;
  for (const Layout& mode : layout.modes()) entries.push_back(CppTuple(mode, name, part));
  return Cat(name, '<', Join(entries, ", "), '>');
}

}  // namespace

std::string PrintedLayout::CuteText(int64_t pitch_bits) const {
  if (swizzle == Swizzle{}) return text;
  return Cat(
      swizzle, " o ",
      swizzle_unit == SwizzleUnit::kBytes ? Cat("smem_ptr[", pitch_bits, "b](unset) o ") : "",
      text);
}

PrintedLayout ReadPrintedLayout(std::string_view text, const LayoutUse& use) {
  text = Trim(text);
  const std::string expanded = ReadAliasDefinition(text) ? WithoutAliases(text) : "";
  if (!expanded.empty()) text = expanded;
  if (IsFormulaLayout(text)) return WithExtents(text, use.shape);
  if (std::optional<PrintedLayout> mlir = ReadMlirLayout(text, use)) return std::move(*mlir);
  if (std::optional<PrintedLayout> triton = ReadTritonLayout(text, use)) return std::move(*triton);
  if (std::optional<PrintedLayout> cpp = ReadCppLayout(text)) return std::move(*cpp);
  // print_layout and print_tensor go on with a table.
  const std::string_view first_line = Trim(text.substr(0, text.find('\n')));
  if (text.contains("+--")) text = first_line;
  if (first_line.ends_with(':') && first_line.contains("ptr["))
    text = first_line.substr(0, first_line.size() - 1);

  return LayoutReader(text).Run();
}

NamedUnknowns NameUnknowns(std::string_view text, const std::string& tensor) {
  if (IsFormulaLayout(text)) return {std::string(text)};
  NamedUnknowns named;
  std::string stem = tensor;
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  const size_t colon = text.find(':');
  size_t done = 0;
  int leaf = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    leaf = at == colon ? 0 : leaf + (text[at] == ',');
    const size_t before = at == 0 ? std::string_view::npos : text.find_last_not_of(' ', at - 1);
    // Anywhere else, it is part of an expression's `?:`.
    if (text[at] != '?' ||
        (before != std::string_view::npos && !std::string_view("(,:o").contains(text[before])))
      continue;
    const size_t end = text.substr(at).starts_with("?{")
                           ? std::min(text.find('}', at), text.size() - 1) + 1
                           : at + 1;
    named.symbols.emplace_back(Cat(stem, at < colon ? "_extent" : "_stride", leaf),
                               text.substr(at, end - at));
    named.text += Cat(text.substr(done, at - done), named.symbols.back().first);
    done = end;
    at = end - 1;
  }
  named.text += text.substr(done);
  return named;
}

std::string CppType(const Layout& layout) {
  return Cat("Layout<", CppTuple(layout, "Shape", &Leaf::extent), ", ",
             CppTuple(layout, "Stride", &Leaf::stride), '>');
}

}  // namespace atomcheck
