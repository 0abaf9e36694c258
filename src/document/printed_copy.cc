#include "src/document/printed_copy.h"

#include <algorithm>
#include <cctype>

#include "src/catalogue/tables.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {
namespace {

// C++ prints "TiledLayout_TV:" and the DSL "TV Layout tiled:", so each field has two labels.
using Labels = std::array<std::string_view, 2>;
constexpr Labels kThreads = {"thrid", "thrid"};
constexpr Labels kSrc = {"vallayoutsrc", "tvlayoutsrc"};
constexpr Labels kDst = {"vallayoutdst", "tvlayoutdst"};
constexpr Labels kRef = {"vallayoutref", "tvlayoutref"};
constexpr Labels kType = {"valuetype", "valuetype"};
constexpr Labels kTiler = {"tilermn", "tilermn"};
constexpr Labels kTv = {"tiledlayouttv", "tvlayouttiled"};
constexpr Labels kWarps = {"thrlayoutvmnk", "thrlayoutvmnk"};
constexpr Labels kPermutation = {"permutationmnk", "permutationmnk"};
constexpr Labels kShape = {"shapemnk", "shapemnk"};
constexpr std::array<Labels, 3> kOperands = {
    {{"layoutatv", "tvlayouta"}, {"layoutbtv", "tvlayoutb"}, {"layoutctv", "tvlayoutc"}}};
constexpr Labels kThreadIndex = {"thridx", "thrvmnk"};

std::string LabelOf(std::string_view line) {
  std::string label = line.contains(':') ? Lowercase(line.substr(0, line.find(':'))) : "";
  std::erase_if(label, [](unsigned char c) { return std::isalpha(c) == 0; });
  return label;
}

std::optional<std::string_view> Field(std::string_view text, const Labels& labels) {
  for (const std::string_view line : Split(text, '\n')) {
    if (std::ranges::contains(labels, LabelOf(line))) return Trim(line.substr(line.find(':') + 1));
  }
  return std::nullopt;
}

std::string_view Needed(std::string_view text, const Labels& labels, std::string_view name) {
  const std::optional<std::string_view> value = Field(text, labels);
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
  const auto side = [&](const Labels& labels, std::string_view name) {
    return InBits(ReadTv(Needed(text, labels, name)), bits);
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
  for (const std::optional<Layout>& mode : ReadTile(Needed(text, kTiler, "Tiler_MN"))) {
    if (!mode || (mode->size() > 1 && Coalesce(*mode) != Layout(mode->size(), 1)))
      throw InputError("a Tiler_MN that skips or permutes elements cannot be read");
    tiling.tiler.push_back(mode->size());
  }
  return tiling;
}

std::optional<TiledMma> ReadPrintedMma(std::string_view text, MmaOperand operand) {
  if (!Field(text, kShape)) return std::nullopt;
  const std::vector<int64_t> shape = ParseLayout(*Field(text, kShape)).mode_sizes();
  if (shape.size() != 3) throw InputError("Shape_MNK should have three extents");
  TiledMma mma{{operand,
                {shape[0], shape[1], shape[2]},
                ReadTv(Needed(text, kOperands[static_cast<size_t>(operand)],
                              Cat("Layout", operand, "_TV")))}};
  if (!Field(text, kWarps)) return mma;
  mma.warps = WarpsOf(ParseLayout(*Field(text, kWarps)), mma.fragment.tv.mode(0).size());
  std::vector<std::optional<Layout>> tile = ReadTile(Needed(text, kPermutation, "PermutationMNK"));
  tile.resize(shape.size());
  for (int i = 0; i < std::ssize(shape); ++i)
    mma.tile.push_back(tile[i].value_or(Layout(CheckedMul(shape[i], mma.warps.mode(i).size()), 1)));
  return mma;
}

bool IsPrintedField(std::string_view line) {
  const std::string label = LabelOf(line);
  return std::ranges::any_of(
      std::array{kThreads, kSrc, kDst, kRef, kType, kTiler, kTv, kWarps, kPermutation, kShape,
                 kOperands[0], kOperands[1], kOperands[2], kThreadIndex},
      [&](const Labels& labels) { return std::ranges::contains(labels, label); });
}

}  // namespace atomcheck
