#include "src/import/pasted/pasted.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/import/pasted/ck_transpose.h"
#include "src/import/pasted/mlir_types.h"
#include "src/import/pasted/pasted_copy.h"
#include "src/import/pasted/tma_dump.h"
#include "src/layout/parse.h"
#include "src/toml/quoted.h"

namespace atomcheck {
namespace {

constexpr size_t kMostItems = 256;
constexpr size_t kLongestItemBytes = 1 << 16;

// One printed thing, on one line or several.
struct Item {
  enum class Kind : uint8_t { kLayout, kBlock, kTensorMap };

  Kind kind;
  std::string text;
  Location origin;
  std::string name;  // What the text calls it.
};

bool IsHeading(std::string_view line) {
  const std::string word = ReplaceAll(ReplaceAll(Lowercase(line), "_", ""), " ", "");
  return std::ranges::any_of(
      std::array{"thrcopy", "tiledcopy", "copyatom", "thrmma", "tiledmma", "mmaatom"},
      [&](const char* heading) { return word.ends_with(heading); });
}

bool IsListing(std::string_view line) {
  return (line.contains("->") && line.contains('=') && line.ends_with(')') &&
          !line.contains('%')) ||
         line.contains("is a size 1 dimension") || line.contains("out dims are");
}

// "_32:_1".
bool IsBareLayout(std::string_view line) {
  return std::ranges::count(line, ':') == 1 && !line.ends_with(':') &&
         line.find_first_not_of("0123456789_:-@ ") == std::string_view::npos;
}

// Rules and rows of the table that print_layout or print_tensor adds.
bool IsTable(std::string_view line) {
  return line.find_first_not_of("0123456789+-|.e ") == std::string_view::npos;
}

bool LooksLikeLayout(std::string_view line) {
  const bool is_attribute = line.starts_with('#') && line.contains("<{");
  const bool is_type = line.contains("Layout<") || line.contains("Layout(") ||
                       line.contains("make_layout(") || line.starts_with("!cute.");
  return is_attribute || is_type || IsBareLayout(line) ||
         ReplaceAll(line, " ", "").contains("):(") || (line.contains(" o ") && line.contains(':'));
}

// "sA: LAYOUT", "[rank 0] tCsA = LAYOUT" and "#shared = ATTRIBUTE" give a name.
Item LayoutItem(std::string_view line, Location origin) {
  const std::string_view head = line.substr(0, line.find_first_of("(<"));
  size_t start = 0;
  for (const std::string_view joint : {": ", "= ", "] "}) {
    if (head.contains(joint)) start = std::max(start, head.rfind(joint) + joint.size());
  }
  // "sA:(4,8):(1,4)" has no space, and "8 : 1" no name.
  if (head.size() > 1 && head.size() < line.size() && (head.ends_with(':') || head.ends_with('=')))
    start = head.size();
  if (IsBareLayout(line)) start = 0;
  std::string_view label = line.substr(0, start);
  label = label.substr(0, label.find_last_not_of(":= ") + 1);
  Scanner last_word(label.substr(label.find_last_of(" #") + 1));
  const std::string_view name = last_word.Name();
  return {Item::Kind::kLayout, std::string(Trim(line.substr(start))), origin,
          last_word.AtEnd() ? std::string(name) : ""};
}

int64_t OpenBrackets(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return std::string_view("([<").contains(c); }) -
         std::ranges::count_if(text, [](char c) { return std::string_view(")]>").contains(c); });
}

std::vector<Item> FindItems(std::string_view text, std::vector<int>& skipped_lines) {
  std::vector<Item> items;
  enum class Open : uint8_t { kNothing, kBlock, kListing, kBrackets } open = Open::kNothing;
  int number = 0;
  for (const std::string_view raw : Split(text, '\n')) {
    const std::string_view line = Trim(raw);
    ++number;
    if (line.empty() || line.starts_with("```")) continue;
    const Location origin{number, 1, number + 1, 1};
    const bool is_field = IsPrintedField(line);
    // The atom comes last in a block, so a heading after its ThrID starts another.
    const bool block_goes_on =
        open == Open::kBlock &&
        (is_field || (IsHeading(line) && !Lowercase(items.back().text).contains("thrid:")));
    if (block_goes_on || open == Open::kBrackets || (open == Open::kListing && IsListing(line))) {
      items.back().text += Cat(open == Open::kBrackets ? ' ' : '\n', line);
    } else if (is_field || IsHeading(line)) {
      items.push_back({Item::Kind::kBlock, std::string(line), origin});
      open = Open::kBlock;
    } else if (line.contains("nvgpu.tensormap.descriptor<")) {
      items.push_back(
          {Item::Kind::kTensorMap, std::string(line.substr(line.find("nvgpu.tensormap"))), origin});
      open = Open::kBrackets;
    } else if (IsListing(line)) {
      items.push_back({Item::Kind::kLayout, std::string(line), origin});
      open = Open::kListing;
    } else if (LooksLikeLayout(line)) {
      items.push_back(LayoutItem(line, origin));
      open = Open::kBrackets;
    } else {
      if (!IsTable(line)) skipped_lines.push_back(number);
      open = Open::kNothing;
    }
    if ((open == Open::kBrackets && OpenBrackets(items.back().text) <= 0) ||
        line.contains("out dims are"))
      open = Open::kNothing;
    if (items.size() > kMostItems ||
        (!items.empty() && items.back().text.size() > kLongestItemBytes))
      throw InputError(Cat("paste at most ", kMostItems, " things, of at most 64 KiB each"),
                       origin);
  }
  return items;
}

// From a use such as "tensor<128x64xf16, #mma>".
std::optional<ShapedType> UseOf(std::string_view text, const std::string& alias) {
  for (const char* closer : {">", ","}) {
    const size_t use = text.find(Cat(", #", alias, closer));
    const size_t open = alias.empty() || use == std::string_view::npos ? std::string_view::npos
                                                                       : text.rfind('<', use);
    if (open != std::string_view::npos && Scanner(text.substr(open + 1)).AtDigit())
      return ReadShapedType(text.substr(open + 1));
  }
  return std::nullopt;
}

// With line feeds and plain spaces, and without a terminal's colours.
std::string PlainText(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const size_t code_end = rest.starts_with("\x1b[") ? rest.find_first_not_of("0123456789;", 2)
                                                      : std::string_view::npos;
    if (code_end != std::string_view::npos) {
      at += code_end;
    } else if (!rest.starts_with("\r\n")) {
      const bool is_no_break_space = rest.starts_with(kNonBreakingSpace);
      plain += rest[0] == '\r' ? '\n' : rest[0] == '\t' || is_no_break_space ? ' ' : rest[0];
      at += is_no_break_space;
    }
  }
  return plain;
}

class Paste {
 public:
  Paste(std::string_view text, const ImportOptions& options, Imported& out)
      : text_(text), options_(options), out_(out) {}

  void Run(const std::vector<Item>& items) {
    for (const Item& item : items) {
      if (item.kind == Item::Kind::kLayout)
        At(item.origin, [&] { ReadTensor(item, items.size() > 1); });
    }
    WriteSymbols();
    for (const Tensor& tensor : tensors_) WriteTensor(tensor);
    std::vector<PastedTensor> named;
    for (const Tensor& tensor : tensors_) named.push_back({tensor.name, tensor.space});
    const auto count = [&](Item::Kind kind) {
      return std::ranges::count(items, kind, &Item::kind);
    };
    int64_t number = 0;
    for (const Item& item : items) {
      const std::string suffix =
          count(item.kind) > 1 && item.kind != Item::Kind::kLayout ? ToString(++number) : "";
      At(item.origin, [&] {
        if (item.kind == Item::Kind::kBlock)
          WritePastedBlock(item.text, item.origin, suffix, named, options_, out_);
        if (item.kind == Item::Kind::kTensorMap)
          ImportMlirTensorMap(item.text, "map" + suffix, item.origin, out_);
      });
    }
    if (tensors_.empty() || out_.document.contains("[[step]]")) return;
    out_.Line("");
    out_.Ask(
        "A layout alone is checked only for giving each element a place of its own, or a thread. "
        "Which copy uses it? Add it as a step, for alignment, bounds and banks.");
  }

 private:
  struct Tensor {
    std::string name;
    Space space;
    PrintedLayout printed;
    Location origin;
  };

  std::string Unique(const std::string& wanted) {
    std::string name = wanted;
    for (int i = 2; std::ranges::contains(Spellings(Space{}), name) ||
                    std::ranges::contains(tensors_, name, &Tensor::name);
         ++i)
      name = Cat(wanted, '_', i);
    return name;
  }

  void ReadTensor(const Item& item, bool is_among_others) {
    const std::optional<ShapedType> use = UseOf(text_, item.name);
    PrintedLayout printed;
    try {
      const std::string_view text = item.text;
      printed = ReadPrintedLayout(text.ends_with(':') ? text.substr(0, text.size() - 1) : text,
                                  options_.shape.empty() && use ? use->shape : options_.shape);
    } catch (const InputError& error) {
      // A module has many attributes, and one that is not known should not hide the rest.
      if (!is_among_others || !item.text.starts_with('#')) throw;
      return out_.Miss({Rule::kNotBijective, Subject::OfLine(item.origin.line), error.what()});
    }
    if (use && !use->type.empty()) printed.type = use->type;
    if (!options_.type.empty()) printed.type = options_.type;
    if (!printed.swizzle_unit) printed.swizzle_unit = options_.swizzle_unit;
    const Space space =
        printed.space.value_or(printed.swizzle.bits != 0 ? Space::kShared : Space::kGlobal);
    const std::string name = Unique(
        item.name.empty() ? (space == Space::kRegisters ? "fragment" : "tensor") : item.name);
    const NamedUnknowns named = NameUnknowns(printed.text, name);
    printed.text = named.text;
    Scope scope;
    for (const auto& [symbol, declaration] : named.symbols) {
      symbols_.push_back(Cat(symbol, " = ", Quoted(declaration)));
      scope[symbol] = Expr::Variable({symbol, {1, kLargestSymbol}});
    }
    AssumeStridesApart(ParseTensorLayout(printed.CuteText(kByteBits), scope));
    tensors_.push_back({name, space, std::move(printed), item.origin});
  }

  // The text says nothing of how its unknowns are related, and almost any tensor has this.
  void AssumeStridesApart(const TensorLayout& layout) {
    std::vector<SymbolicLeaf> leaves = layout.leaves();
    std::ranges::stable_partition(
        leaves, [](const SymbolicLeaf& leaf) { return leaf.stride.constant().has_value(); });
    Expr reach = 0;
    for (const SymbolicLeaf& leaf : leaves) {
      if (!leaf.stride.constant() && !reach.Is(0))
        assumptions_.push_back(Quoted(Cat(leaf.stride, " > ", reach)));
      reach =
          reach + (leaf.extent - 1) *
                      (leaf.stride.constant() ? Expr(Abs(*leaf.stride.constant())) : leaf.stride);
    }
  }

  void WriteSymbols() {
    if (!symbols_.empty()) out_.Line(Cat("symbols = { ", Join(symbols_, ", "), " }"));
    if (assumptions_.empty()) return;
    out_.Ask(
        "The text does not say how its `?` are related, so each unknown stride is taken to step "
        "past the other modes. Is that so?");
    out_.Line(Cat("assume = [", Join(assumptions_, ", "), ']'));
  }

  void WriteTensor(const Tensor& tensor) {
    const PrintedLayout& printed = tensor.printed;
    out_.Line(Cat("\n[", tensor.space, '.', tensor.name, ']'), tensor.origin);
    if (!printed.space)
      out_.Ask(Cat("Which space is ", tensor.name, " in? The text does not tell, and ",
                   tensor.space, " is a guess."));
    for (const std::string& question : printed.questions) out_.Ask(question);
    if (printed.type.empty() && printed.element_bits == 0)
      out_.Ask(
          "What is the element type? The text does not tell, and f16 is a guess. Give --type.");
    const ElementType& type = At(tensor.origin, [&]() -> const ElementType& {
      return FindType(printed.type.empty()
                          ? UsualTypeOf(printed.element_bits == 0 ? 16 : printed.element_bits)
                          : printed.type);
    });
    if (printed.element_bits != 0 && type.pitch_bits != printed.element_bits)
      throw InputError(Cat("the text has ", printed.element_bits, "-bit elements, and ", type.name,
                           " has ", type.bits),
                       tensor.origin);
    out_.Line("type = " + Quoted(type.name), tensor.origin);
    if (!printed.tiler.empty())
      return out_.Line(
          Cat("tv = ", Quoted(printed.text), "\ntiler = [", Join(printed.tiler, ", "), ']'),
          tensor.origin);
    if (printed.swizzle.bits != 0 && !printed.swizzle_unit) {
      out_.Ask(Cat("Does S<", printed.swizzle.bits, ',', printed.swizzle.base, ',',
                   printed.swizzle.shift,
                   "> count elements or bytes? The text does not tell, and elements is a guess. "
                   "Give --swizzle-unit."));
    }
    out_.Line("layout = " + Quoted(printed.CuteText(type.pitch_bits)), tensor.origin);
    if (printed.align_bytes != 0) out_.Line(Cat("align = ", printed.align_bytes), tensor.origin);
  }

  std::string_view text_;
  const ImportOptions& options_;
  Imported& out_;
  std::vector<Tensor> tensors_;
  std::vector<std::string> symbols_, assumptions_;
};

}  // namespace

Imported ImportPasted(std::string_view text, const ImportOptions& options) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::string plain = PlainText(text);
  CheckPlainText(plain);
  if (const std::optional<CkTranspose> problem =
          HasTmaDump(plain) ? std::nullopt : FindCkTranspose(plain))
    return ImportCkTranspose(*problem);
  Imported out;
  if (!options.architecture.empty())
    out.Line("arch = " + Quoted(FindArchitecture(options.architecture).name));
  if (HasTmaDump(plain)) {
    ImportTmaDumps(plain, options, out);
    return out;
  }
  std::vector<int> skipped_lines;
  const std::vector<Item> items = FindItems(plain, skipped_lines);
  if (Trim(plain).empty()) throw InputError("there is nothing to verify: this is empty");
  if (items.empty())
    throw InputError(
        "this is no document, and holds no layout, atom, tensor map or TMA dump that atomcheck "
        "knows");
  if (!skipped_lines.empty()) {
    out.Ask(Cat("Nothing known was found on ", Count(std::ssize(skipped_lines), "line"),
                ", the first being line ", skipped_lines[0],
                ". Was something there meant to be checked?"));
  }
  Paste(plain, options, out).Run(items);
  return out;
}

}  // namespace atomcheck
