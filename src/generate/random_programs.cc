// Random tiled copies and raw instructions: a right program, and then perhaps an ordinary mistake.
#include <algorithm>

#include "src/base/random.h"
#include "src/base/text.h"
#include "src/catalogue/tables.h"
#include "src/document/writer.h"
#include "src/generate/random_cases.h"

namespace atomcheck {
namespace {

enum class Major : uint8_t { kRow, kColumn };

// An extent of 1 has the stride 0, as in CuTe.
Layout Matrix(int64_t rows, int64_t columns, Major major) {
  if (major == Major::kRow) return Layout::FromLeaves({{rows, columns}, {columns, 1}});
  return Layout::FromLeaves({{rows, rows == 1 ? 0 : 1}, {columns, columns == 1 ? 0 : rows}});
}

struct TileDraw {
  int64_t rows = 0, columns = 0;
  int64_t vector = 0;  // How many elements one access moves.
  Major major = Major::kRow;
};

// Threads in a grid, each with some rows of one vector.
struct ThreadGrid {
  int64_t vector = 0, across = 0, down = 0, value_rows = 0;
};

// `direction` is as seen from the memory that is farther from the registers.
StepDecl StepBetween(const std::string& far, const std::string& near, Direction direction) {
  return direction == Direction::kLoad ? StepDecl{.from = far, .to = near}
                                       : StepDecl{.from = near, .to = far};
}

class ProgramDraw {
 public:
  ProgramDraw(uint64_t seed, int64_t number, bool symbolic)
      : random_(seed, number), symbolic_(symbolic) {}

  std::string Text() {
    const int64_t kind = random_.Between(0, 9);
    bits_ = kind < 5 ? random_.Pick({4, 8, 16, 16, 32}) : 16;
    out_.SetType(FindType(Cat('u', bits_)));
    out_.Add(kind < 5 ? ThreadCopy() : kind < 9 ? FragmentCopy() : RawMatrixCopy());
    return out_.Text();
  }

 private:
  bool Slips() { return random_.OneIn(9); }
  Direction StoresOnceIn(int64_t odds) {
    return random_.OneIn(odds) ? Direction::kStore : Direction::kLoad;
  }

  Expr PerhapsSymbolic(const std::string& name, int64_t least, int64_t step) {
    if (!symbolic_ || !random_.OneIn(2)) return least;
    const Expr symbol = Expr::Index(name, 3);
    out_.AddSymbol(symbol);
    return least + step * symbol;
  }

  TensorLayout PitchedLayout(const std::string& name, Space space, const TileDraw& tile) {
    const bool is_row_major = (tile.major == Major::kRow) != Slips();
    const int64_t padding =
        Slips() ? random_.Pick({1, 2, 4, -tile.vector}) : tile.vector * random_.Pick({0, 0, 1});
    const int64_t least_pitch =
        std::max<int64_t>((is_row_major ? tile.columns : tile.rows) + padding, 0);
    const Expr pitch = PerhapsSymbolic(name + "_pitch", least_pitch, Slips() ? 1 : tile.vector);
    const Expr rows = space == Space::kGlobal
                          ? PerhapsSymbolic(name + "_rows", tile.rows, Slips() ? 1 : tile.rows)
                          : tile.rows;
    return {
        .modes = {{{rows, is_row_major ? pitch : 1}}, {{tile.columns, is_row_major ? 1 : pitch}}}};
  }

  void DrawSwizzle(int64_t vector, TensorLayout& layout) {
    const auto bits = static_cast<int>(random_.Between(1, 3));
    const int base = std::max(BitLength(vector) - 1 - (Slips() ? 1 : 0), 0);
    const auto shift = static_cast<int>(random_.Between(bits, 4));
    const bool is_on_addresses = random_.OneIn(3);
    layout.swizzle = is_on_addresses ? Swizzle{bits, 4, 3} : Swizzle{bits, base, shift};
    layout.pointer_bits = is_on_addresses ? bits_ : 0;
  }

  void Declare(const std::string& name, Space space, const TensorLayout& layout) {
    const int64_t align_bytes = Slips() && random_.OneIn(3) ? random_.Pick({4, 8}) : 0;
    out_.Add(
        TensorDecl{.name = name, .space = space, .layout = layout, .align_bytes = align_bytes});
  }

  void DeclareTile(const std::string& name, Space space, const TileDraw& tile) {
    TensorLayout layout = PitchedLayout(name, space, tile);
    if (space == Space::kShared && random_.OneIn(2)) DrawSwizzle(tile.vector, layout);
    Declare(name, space, layout);
  }

  TilingDecl DrawTiling(const ThreadGrid& grid) {
    if (!random_.OneIn(4)) {
      const Layout threads =
          Matrix(grid.down, grid.across, random_.OneIn(3) ? Major::kColumn : Major::kRow);
      return ThreadsAndValues{
          threads, Matrix(grid.value_rows, grid.vector, Slips() ? Major::kColumn : Major::kRow)};
    }
    const int64_t tile_rows = grid.down * grid.value_rows;
    const int64_t row_stride = Slips() ? random_.Pick({0, 2, 3}) : grid.value_rows;
    const Layout threads =
        Layout::FromLeaves({{grid.across, grid.vector * tile_rows}, {grid.down, row_stride}});
    const Layout values = Layout::FromLeaves({{grid.vector, tile_rows}, {grid.value_rows, 1}});
    return TvAndTiler{Layout({threads, values}), {tile_rows, grid.across * grid.vector}};
  }

  std::string DrawRunAtom(Direction direction, int64_t run_bits) {
    const bool is_async = direction == Direction::kLoad && run_bits >= 32 && !random_.OneIn(3);
    const std::string family = !is_async          ? "UniversalCopy"
                               : random_.OneIn(2) ? "SM80_CP_ASYNC_CACHEALWAYS"
                                                  : "SM80_CP_ASYNC_CACHEALWAYS_ZFILL";
    return Cat(family, "<uint", run_bits, "_t>");
  }

  StepDecl ThreadCopy() {
    const int64_t run_bits = std::max(bits_, random_.Pick({4, 16, 32, 64, 128, 128}));
    const ThreadGrid grid{.vector = run_bits / bits_,
                          .across = random_.Pick({1, 2, 3, 4, 8}),
                          .down = random_.Pick({2, 4, 6, 8}),
                          .value_rows = random_.Pick({1, 1, 2})};
    TileDraw tile{.rows = grid.down * grid.value_rows * random_.Pick({1, 1, 2}),
                  .vector = grid.vector};
    if (Slips()) ++tile.rows;
    tile.columns = grid.across * grid.vector * random_.Pick({1, 2});
    const Direction direction = StoresOnceIn(3);
    TileDraw whole = tile;
    whole.rows *= random_.Pick({1, 1, 2});
    if (random_.OneIn(4)) whole.rows += random_.Between(1, 3);
    if (Slips()) whole.columns += random_.Pick({1, grid.vector});
    DeclareTile("g", Space::kGlobal, whole);
    DeclareTile("s", Space::kShared, tile);
    CopyStep copy{.atom = {.name = DrawRunAtom(direction, run_bits)},
                  .tiling = DrawTiling(grid),
                  .predicated = random_.OneIn(3)};
    const int64_t threads = grid.down * grid.across;
    if (Slips()) copy.launched_threads = threads + random_.Pick({-1, grid.across, threads});
    StepDecl step = StepBetween("g", "s", direction);
    step.action = copy;
    return step;
  }

  std::string DrawMatrixAtom(Direction direction, Major major) {
    const int64_t matrices = random_.Pick({1, 2, 4});
    const bool transposes = major == Major::kColumn;
    if (random_.OneIn(6)) return transposes ? "UniversalCopy<uint16_t>" : "UniversalCopy<uint32_t>";
    const std::string size = transposes ? Cat("U16x", 2 * matrices) : Cat("U32x", matrices);
    return Cat(direction == Direction::kStore ? Cat("SM90_", size, "_STSM_")
                                              : Cat("SM75_", size, "_LDSM_"),
               transposes ? 'T' : 'N');
  }

  StepDecl FragmentCopy() {
    constexpr int64_t kWarpTile = 16;
    const Direction direction = StoresOnceIn(3);
    const MmaOperand operand = direction == Direction::kStore ? MmaOperand::kC
                               : random_.OneIn(2)             ? MmaOperand::kA
                                                              : MmaOperand::kB;
    const std::vector<int64_t> warps = {random_.Pick({1, 1, 2}), random_.Pick({1, 2}),
                                        operand == MmaOperand::kC && Slips() ? 2 : 1};
    const auto [row_mode, column_mode] = ModesOf(operand);
    TileDraw tile{.rows = kWarpTile * warps[row_mode] * random_.Pick({1, 1, 2, 3}), .vector = 8};
    if (Slips()) tile.rows += 8;
    tile.columns = kWarpTile * warps[column_mode] * random_.Pick({1, 2});
    tile.major = random_.OneIn(2) ? Major::kColumn : Major::kRow;
    DeclareTile("s", Space::kShared, tile);
    TiledMma mma{.fragment = {operand},
                 .warps = Layout::ColumnMajor(warps),
                 .name = "SM80_16x8x16_F16F16F16F16_TN"};
    for (const int64_t count : warps) mma.tile.emplace_back(kWarpTile * count, 1);
    out_.Add(TensorDecl{.name = "r", .space = Space::kRegisters, .tiling = mma});
    StepDecl step = StepBetween("s", "r", direction);
    step.action = CopyStep{.atom = {.name = DrawMatrixAtom(direction, tile.major)}};
    return step;
  }

  StepDecl RawMatrixCopy() {
    const int64_t pitch = random_.Pick({16, 24, 32, 64});
    const bool swizzled = pitch == 64 && random_.OneIn(2);
    const Direction direction = StoresOnceIn(2);
    TensorLayout layout = TensorLayout::From(Layout::FromLeaves({{16, pitch}, {16, 1}}));
    if (swizzled) layout.swizzle = {3, 3, 3};
    Declare("s", Space::kShared, layout);
    out_.Add(TensorDecl{.name = "r",
                        .space = Space::kRegisters,
                        .tiling = TiledMma{.fragment = {MmaOperand::kA}, .name = "m16n8k16"}});
    RawStep raw = RawStep::Of("");
    const Expr& lane = raw.lane;
    const Expr row = Slips() ? lane % 8 + lane / 16 * 8 : Slips() ? lane % 8 : lane % 16;
    const Expr chunk = swizzled != Slips() ? (lane / 16) ^ (lane % 8) : lane / 16;
    const int64_t offset_bytes = Slips() ? random_.Pick({8, 16}) : 0;
    raw.addresses = row * (2 * pitch) + chunk * kChunkBytes + offset_bytes;
    const std::string form = Slips() ? (random_.OneIn(2) ? "x2" : "x4.trans") : "x4";
    raw.mnemonic =
        Cat(direction == Direction::kStore ? "st" : "ld", "matrix.m8n8.", form, ".shared.b16");
    StepDecl step = StepBetween("s", "r", direction);
    step.action = raw;
    return step;
  }

  Random random_;
  bool symbolic_;
  int64_t bits_ = 0;
  DocumentWriter out_;
};

}  // namespace

std::string DrawProgram(uint64_t seed, int64_t number, bool symbolic) {
  return ProgramDraw(seed, number, symbolic).Text();
}

}  // namespace atomcheck
