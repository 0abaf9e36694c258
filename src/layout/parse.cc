#include "src/layout/parse.h"

#include "src/layout/formula_layout.h"

namespace atomcheck {
namespace {

constexpr int kMostLeaves = 64;
constexpr int kWidestSwizzleBits = 40;

// A shape or a stride.
struct Tuple {
  Expr value;
  bool underscore = false;
  std::vector<Tuple> entries;
};

class Parser {
 public:
  Parser(std::string_view text, const Scope& symbols) : scanner_(text), symbols_(symbols) {}

  // Reads the swizzle, pointer and offset that may come before the shape.
  void Prefixes(TensorLayout& layout) {
    bool swizzled = false;
    while (true) {
      if (!swizzled && AcceptSwizzle(layout.swizzle)) {
        swizzled = true;
        if (scanner_.Accept("_smem_ptr")) layout.pointer_bits = Pointer();
      } else if (scanner_.Accept("smem_ptr") || scanner_.Accept("gmem_ptr")) {
        const int64_t bits = Pointer();
        if (swizzled) layout.pointer_bits = bits;
      } else if (!swizzled || !AcceptOffset(layout.offset)) {
        return;
      }
      scanner_.Expect("o");
    }
  }

  std::pair<Tuple, Tuple> ShapeAndStride() {
    Tuple shape = Read(0);
    Expr weight = 1;
    leaves_ = 0;
    Tuple stride = scanner_.Accept(":") ? Read(0) : ColumnMajor(shape, weight);
    scanner_.ExpectEnd();
    CheckCongruent(shape, stride);
    return {shape, stride};
  }

  bool saw_underscore() const { return saw_underscore_; }

 private:
  int64_t Signed() { return scanner_.Accept("-") ? -scanner_.Number() : scanner_.Number(); }

  bool AcceptSwizzle(Swizzle& swizzle) {
    if (!scanner_.Accept("Swizzle<") && !scanner_.Accept("Sw<") && !scanner_.Accept("S<")) {
      return false;
    }
    const int64_t bits = scanner_.Number();
    scanner_.Expect(",");
    const int64_t base = scanner_.Number();
    scanner_.Expect(",");
    const int64_t shift = Signed();
    scanner_.Expect(">");
    if (Int{bits} + base + Abs(shift) > kWidestSwizzleBits) {
      throw InputError(Cat("a swizzle may reach at most bit ", kWidestSwizzleBits));
    }
    swizzle = {static_cast<int>(bits), static_cast<int>(base), static_cast<int>(shift)};
    return true;
  }

  int64_t Pointer() {
    scanner_.Expect("[");
    const int64_t bits = scanner_.Number();
    if (bits == 0) scanner_.Fail("a width above 0");
    scanner_.Expect("b]");
    scanner_.Expect("(");
    scanner_.SkipPast(")");
    return bits;
  }

  bool AcceptOffset(Expr& offset) {
    const size_t start = scanner_.position();
    scanner_.Accept("_");
    if (scanner_.AtDigit()) {
      const int64_t value = scanner_.Number();
      if (scanner_.LooksAt("o")) {
        offset = offset + value;
        return true;
      }
    }
    scanner_.Rewind(start);
    return false;
  }

  Tuple Read(int depth) {
    scanner_.CheckNesting(depth);
    const size_t start = scanner_.position();
    if (scanner_.Accept("(")) {
      Tuple tuple;
      do {
        tuple.entries.push_back(Read(depth + 1));
      } while (scanner_.Accept(",") && !scanner_.LooksAt(")"));
      scanner_.Expect(")");
      if (!AtOperator()) return tuple;
      // The brackets belonged to an expression, as in (K+8)*2.
      scanner_.Rewind(start);
    }
    if (++leaves_ > kMostLeaves) scanner_.Fail(Cat("at most ", kMostLeaves, " modes"));
    if (scanner_.Accept("_") && (scanner_.AtDigit() || scanner_.LooksAt("-"))) {
      saw_underscore_ = true;
      return {Signed(), true};
    }
    scanner_.Rewind(start);
    return {ParseArithmetic(scanner_, symbols_)};
  }

  bool AtOperator() {
    for (const std::string_view token : {"*", "/", "%", "+", "-", "<<", ">>"}) {
      if (scanner_.LooksAt(token)) return true;
    }
    return false;
  }

  static Tuple ColumnMajor(const Tuple& shape, Expr& weight) {
    Tuple stride{shape.value.Is(1) ? 0 : weight, weight.constant().has_value()};
    if (shape.entries.empty()) weight = weight * shape.value;
    for (const Tuple& entry : shape.entries) stride.entries.push_back(ColumnMajor(entry, weight));
    return stride;
  }

  static void CheckCongruent(Tuple& shape, Tuple& stride) {
    // Opposite a bare number, brackets are an expression's, as in (M,K):((K+8),1).
    while (shape.entries.size() + stride.entries.size() == 1) {
      Tuple& bracketed = shape.entries.empty() ? stride : shape;
      bracketed = Tuple(bracketed.entries[0]);
    }
    if (shape.entries.size() != stride.entries.size()) {
      throw InputError("the shape and the stride are not nested alike");
    }
    if (shape.entries.empty() && shape.value.bounds().high < 1) {
      throw InputError(Cat("an extent must be positive, not ", shape.value));
    }
    for (size_t i = 0; i < shape.entries.size(); ++i) {
      CheckCongruent(shape.entries[i], stride.entries[i]);
    }
  }

  Scanner scanner_;
  const Scope& symbols_;
  int leaves_ = 0;
  bool saw_underscore_ = false;
};

Layout ToLayout(const Tuple& shape, const Tuple& stride) {
  if (shape.entries.empty()) {
    return {Narrow(shape.value.bounds().low), Narrow(stride.value.bounds().low)};
  }
  std::vector<Layout> modes;
  for (size_t i = 0; i < shape.entries.size(); ++i) {
    modes.push_back(ToLayout(shape.entries[i], stride.entries[i]));
  }
  return Layout(std::move(modes));
}

void AppendLeaves(const Tuple& shape, const Tuple& stride, bool underscores,
                  std::vector<SymbolicLeaf>& leaves) {
  const auto is_dynamic = [&](const Tuple& number) {
    return !number.value.constant() || (underscores && !number.underscore);
  };
  if (shape.entries.empty()) {
    leaves.push_back({shape.value, stride.value, is_dynamic(shape), is_dynamic(stride)});
  }
  for (size_t i = 0; i < shape.entries.size(); ++i) {
    AppendLeaves(shape.entries[i], stride.entries[i], underscores, leaves);
  }
}

// Once these fit, no offset of the layout overflows.
void CheckRange(const Layout& layout) { CheckedAdd(layout.size(), layout.cosize()); }

}  // namespace

Layout ParseLayout(std::string_view text) {
  if (IsFormulaLayout(text)) {
    const TensorLayout layout = ParseTensorLayout(text);
    if (!layout.is_strided() || !layout.offset.Is(0))
      throw InputError("here a formula must be what some shape and strides give");
    return *layout.Concrete();
  }
  const Scope no_symbols;
  const auto [shape, stride] = Parser(text, no_symbols).ShapeAndStride();
  Layout layout = ToLayout(shape, stride);
  CheckRange(layout);
  return layout;
}

TensorLayout ParseTensorLayout(std::string_view text, const Scope& symbols) {
  if (IsFormulaLayout(text)) {
    TensorLayout layout = LayoutOfFormula(ParseFormula(text, symbols));
    if (const std::optional<Layout> concrete = layout.Concrete()) CheckRange(*concrete);
    return layout;
  }
  Parser parser(text, symbols);
  TensorLayout layout;
  parser.Prefixes(layout);
  auto [shape, stride] = parser.ShapeAndStride();
  if (shape.entries.empty()) {
    shape = Tuple{.entries = {shape}};
    stride = Tuple{.entries = {stride}};
  }
  layout.underscores = parser.saw_underscore();
  layout.modes.resize(shape.entries.size());
  for (size_t i = 0; i < layout.modes.size(); ++i) {
    AppendLeaves(shape.entries[i], stride.entries[i], layout.underscores, layout.modes[i]);
  }
  if (shape.entries[0].entries.size() == 2) {
    std::vector<SymbolicLeaf> first_part;
    AppendLeaves(shape.entries[0].entries[0], stride.entries[0].entries[0], false, first_part);
    layout.first_part_leaves = first_part.size();
  }
  if (const std::optional<Layout> concrete = layout.Concrete()) CheckRange(*concrete);
  return layout;
}

}  // namespace atomcheck
