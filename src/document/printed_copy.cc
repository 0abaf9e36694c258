#include "src/document/printed_copy.h"

#include <algorithm>
#include <cctype>
#include <functional>

#include "src/catalogue/tables.h"
#include "src/expr/sweep.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {
namespace {

using enum PrintedField;

// No tile is larger, and each element is looked at to put a permuted one in order.
constexpr int64_t kMostPermutedValues = 1 << 21;
constexpr size_t kLongestPrefixBytes = 256;

// C++ prints "TiledLayout_TV:" and the DSL "TV Layout tiled:", so a field may have two labels.
using Label = std::pair<std::string_view, PrintedField>;
constexpr std::initializer_list<Label> kLabels = {{"thridx", kThreadIndex},
                                                  {"thrvmnk", kThreadIndex},
                                                  {"tilermn", kTiler},
                                                  {"tiledlayouttv", kTv},
                                                  {"tvlayouttiled", kTv},
                                                  {"thrlayoutvmnk", kWarps},
                                                  {"permutationmnk", kPermutation},
                                                  {"thrid", kThreads},
                                                  {"vallayoutsrc", kSrc},
                                                  {"tvlayoutsrc", kSrc},
                                                  {"vallayoutdst", kDst},
                                                  {"tvlayoutdst", kDst},
                                                  {"vallayoutref", kRef},
                                                  {"tvlayoutref", kRef},
                                                  {"valuetype", kType},
                                                  {"shapemnk", kShape},
                                                  {"layoutatv", kOperandA},
                                                  {"tvlayouta", kOperandA},
                                                  {"layoutbtv", kOperandB},
                                                  {"tvlayoutb", kOperandB},
                                                  {"layoutctv", kOperandC},
                                                  {"tvlayoutc", kOperandC}};

bool IsLetter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

// The words at the end of the text, back to a sign, a digit or an indent.
std::string_view LastWords(std::string_view text) {
  size_t first = text.size();
  while (first > 0 &&
         (IsLetter(text[first - 1]) || text[first - 1] == '_' || text[first - 1] == ' '))
    --first;
  text = Trim(text.substr(first));
  return text.contains("  ") ? Trim(text.substr(text.rfind("  "))) : text;
}

std::optional<std::string_view> Field(std::string_view text, PrintedField field) {
  for (const std::string_view line : Split(text, '\n')) {
    const std::optional<PrintedLine> printed = ReadPrintedLine(line);
    if (printed && printed->field == field) return printed->value;
  }
  return std::nullopt;
}

std::string_view Needed(std::string_view text, PrintedField field, std::string_view name) {
  const std::optional<std::string_view> value = Field(text, field);
  if (!value) throw InputError(Cat("the line with ", name, " is missing"));
  return *value;
}

Layout ReadTv(std::string_view text) {
  Layout layout = ParseLayout(text);
  if (layout.rank() != 2) throw InputError(Cat(layout, " should have two modes, (thread, value)"));
  return layout;
}

Layout InBits(const Layout& elements, int64_t element_bits) {
  const auto scaled = [&](const Layout& mode, std::vector<Leaf> leaves) {
    for (const Leaf& leaf : mode.leaves())
      leaves.push_back({leaf.extent, CheckedMul(leaf.stride, element_bits)});
    return Coalesce(Layout::FromLeaves(leaves));
  };
  return Layout({scaled(elements.mode(0), {}), scaled(elements.mode(1), {{element_bits, 1}})});
}

// "(_64,_16:_1,_)": a layout for each entry, and none for `_`.
std::vector<std::optional<Layout>> ReadTile(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  std::vector<std::optional<Layout>> tile;
  for (const std::string_view entry : SplitOutsideBrackets(text))
    tile.push_back(entry == "_" ? std::nullopt : std::optional(ParseLayout(entry)));
  return tile;
}

bool IsInOrder(const Layout& mode) {
  return mode.size() == 1 || Coalesce(mode) == Layout(mode.size(), 1);
}

// CuTe's `tv` counts the elements that the tiler picks, in the tiler's order. The result counts
// those of a plain tile. With (4,32):(32,1) for the rows, what `tv` calls row 1 is row 32. The rows
// that a tiler skips are taken in further turns, as CuTe's partition does, so they are more values.
TvAndTiler OverPlainTile(const Layout& tv, const Tiler& tiler) {
  TvAndTiler plain;
  std::vector<Leaf> picked;
  std::vector<Leaf> skipped;
  for (const Layout& mode : tiler) {
    if (Filter(mode).size() != mode.size())
      throw InputError(Cat("the mode ", mode, " of Tiler_MN picks an element twice"));
    const Layout rest = Complement(mode, mode.cosize());
    const int64_t weight = Product(plain.tiler);
    for (const Leaf& leaf : mode.leaves())
      picked.push_back({leaf.extent, CheckedMul(leaf.stride, weight)});
    for (const Leaf& leaf : rest.leaves()) {
      if (leaf.extent > 1) skipped.push_back({leaf.extent, CheckedMul(leaf.stride, weight)});
    }
    plain.tiler.push_back(CheckedMul(mode.size(), rest.size()));
  }
  const Layout order = Layout::FromLeaves(picked);
  plain.tv = Composition(order, tv);
  const Layout distinct = Filter(tv);
  if (distinct.size() > kMostPermutedValues)
    throw InputError(Cat("a permuted tile may have at most ", kMostPermutedValues, " elements"));
  const Expr index = Expr::Index("index", distinct.size());
  const Expr agrees = Equal(order(distinct(index)), Filter(plain.tv)(index));
  if (std::ranges::contains(Tabulate({index}, {agrees})[0], 0))
    throw InputError("TiledLayout_TV does not fit the way that Tiler_MN permutes the tile");
  if (!skipped.empty())
    plain.tv = Layout({plain.tv.mode(0), Layout({plain.tv.mode(1), Layout::FromLeaves(skipped)})});
  return plain;
}

// VMNK's first mode is the atom's own threads.
Layout WarpsOf(const Layout& vmnk, int64_t atom_threads) {
  if (vmnk.rank() != 4 || Coalesce(vmnk.mode(0)) != Layout(atom_threads, 1))
    throw InputError("only an MMA whose threads are consecutive can be read");
  std::vector<Layout> modes;
  for (int i = 1; i < vmnk.rank(); ++i) {
    std::vector<Leaf> leaves = vmnk.mode(i).leaves();
    for (Leaf& leaf : leaves) leaf.stride /= atom_threads;
    modes.push_back(Layout::FromLeaves(leaves));
  }
  Layout warps(modes);
  if (RightInverse(warps).size() != warps.size())
    throw InputError("ThrLayoutVMNK must number the warps from 0, each once");
  return warps;
}

}  // namespace

std::optional<PrintedAtom> ReadPrintedAtom(std::string_view text) {
  if (!Field(text, kSrc)) return std::nullopt;
  const std::string_view type = Needed(text, kType, "ValueType");
  Scanner width(type);
  const int64_t bits = width.AtDigit() ? width.Number() : FindType(type).bits;
  if (bits < 1) throw InputError("ValueType must have some bits");
  const auto side = [&](PrintedField field, std::string_view name) {
    return InBits(ReadTv(Needed(text, field, name)), bits);
  };
  const Layout dst = side(kDst, "ValLayoutDst");
  return PrintedAtom{
      {side(kSrc, "ValLayoutSrc"), dst, Field(text, kRef) ? side(kRef, "ValLayoutRef") : dst,
       ParseLayout(Needed(text, kThreads, "ThrID"))},
      bits};
}

std::optional<TvAndTiler> ReadPrintedTiling(std::string_view text) {
  if (!Field(text, kTv)) return std::nullopt;
  TvAndTiler tiling{ReadTv(*Field(text, kTv))};
  Tiler tiler;
  for (const std::optional<Layout>& mode : ReadTile(Needed(text, kTiler, "Tiler_MN"))) {
    if (!mode) throw InputError("a Tiler_MN with `_` does not say how large its tile is");
    tiler.push_back(*mode);
    tiling.tiler.push_back(mode->size());
  }
  return std::ranges::all_of(tiler, IsInOrder) ? tiling : OverPlainTile(tiling.tv, tiler);
}

std::optional<TiledMma> ReadPrintedMma(std::string_view text, MmaOperand operand) {
  if (!Field(text, kShape)) return std::nullopt;
  const std::vector<int64_t> shape = ParseLayout(*Field(text, kShape)).mode_sizes();
  if (shape.size() != 3) throw InputError("Shape_MNK should have three extents");
  TiledMma mma{{operand,
                {shape[0], shape[1], shape[2]},
                ReadTv(Needed(
                    text, std::array{kOperandA, kOperandB, kOperandC}[static_cast<size_t>(operand)],
                    Cat("Layout", operand, "_TV")))}};
  if (!Field(text, kWarps)) return mma;
  mma.warps = WarpsOf(ParseLayout(*Field(text, kWarps)), mma.fragment.tv.mode(0).size());
  std::vector<std::optional<Layout>> tile = ReadTile(Needed(text, kPermutation, "PermutationMNK"));
  tile.resize(shape.size());
  for (int i = 0; i < std::ssize(shape); ++i)
    mma.tile.push_back(tile[i].value_or(Layout(CheckedMul(shape[i], mma.warps.mode(i).size()), 1)));
  return mma;
}

std::optional<PrintedLine> ReadPrintedLine(std::string_view line) {
  for (size_t colon = line.find(':'); colon < kLongestPrefixBytes;
       colon = line.find(':', colon + 1)) {
    const std::string_view label = LastWords(line.substr(0, colon));
    std::string letters = Lowercase(label);
    std::erase_if(letters, std::not_fn(IsLetter));
    const auto known = std::ranges::find(kLabels, letters, &Label::first);
    if (known != kLabels.end())
      return PrintedLine{known->second, label, Trim(line.substr(colon + 1))};
  }
  return std::nullopt;
}

}  // namespace atomcheck
