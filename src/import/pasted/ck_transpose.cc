#include "src/import/pasted/ck_transpose.h"

#include <numeric>

#include "src/base/scanner.h"
#include "src/catalogue/tables.h"
#include "src/import/imported/import_draft.h"
#include "src/ir/tensor.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

constexpr int64_t kWaveLanes = 64;
constexpr int64_t kWidestAccessBytes = 16;
constexpr int64_t kReadBytes = 8;
constexpr int64_t kLargestExtent = 1 << 16;

void Assert(bool holds, const std::string& condition, const std::string& numbers) {
  if (!holds) throw InputError(Cat("CK asserts ", condition, ", but ", numbers));
}

CkWave CheckedWave(const CkTranspose& problem, int64_t element_bytes) {
  const auto [rows, columns] = problem.tile;
  const auto [down, across] = problem.waves;
  if (std::min({rows, columns, down, across}) < 1 ||
      std::max({rows, columns, down, across}) > kLargestExtent) {
    throw InputError(
        Cat("the tile's and the wave grid's extents must be from 1 to ", kLargestExtent));
  }
  if (down * across * kWaveLanes > kMostThreads)
    throw InputError(Cat("a block has at most ", kMostThreads / kWaveLanes, " waves"));
  const int64_t quadrant_rows = kReadBytes / element_bytes;
  Assert(columns % across == 0, "kLeadSizePerBlock % kLeadNumWarps == 0",
         Cat("the tile's ", columns, " columns do not divide among ", across, " waves"));
  Assert(rows % down == 0, "kSecondSizePerBlock % kSecondNumWarps == 0",
         Cat("the tile's ", rows, " rows do not divide among ", down, " waves"));
  Assert(
      columns / across % CkWave::kQuadrantColumns == 0, "kLeadSizePerWarp % kQuadrantLeadDim == 0",
      Cat("a wave's ", columns / across, " columns are no multiple of ", CkWave::kQuadrantColumns));
  Assert(rows / down % quadrant_rows == 0, "kSecondSizePerWarp % kQuadrantSecondDim == 0",
         Cat("a wave's ", rows / down, " rows are no multiple of ", quadrant_rows));
  return {rows / down, columns / across, quadrant_rows};
}

std::string Weakness(const CkWave& wave) {
  return Cat(
      "this tile passes CK's four assertions, but they are too weak: a wave's share must be 1, 2 "
      "or 4 quadrants across and a multiple of 4 in all, and it is ",
      wave.quadrants_across(), " across by ", wave.quadrants_down(), " down");
}

// The widest vector with which a wave takes whole rows and the waves share the rows evenly.
int64_t LoadVector(const CkTranspose& problem, const CkWave& wave, int64_t element_bytes) {
  const auto [rows, columns] = problem.tile;
  for (int64_t vector = problem.pads_columns ? 1 : kWidestAccessBytes / element_bytes; vector >= 1;
       vector /= 2) {
    const int64_t lanes_in_row = columns / vector;
    if (kWaveLanes % lanes_in_row == 0 &&
        rows % (kWaveLanes / lanes_in_row * problem.waves[0] * problem.waves[1]) == 0)
      return vector;
  }
  throw InputError(Cat(
      "CK's load cannot be laid over ", rows, " x ", columns,
      problem.pads_columns ? " an element at a time, as padded columns ask" : " with any vector",
      ": the lanes of a row must divide 64, and the waves must share the rows evenly",
      wave.IsSufficient().Is(1) ? "" : "\nbesides, " + Weakness(wave)));
}

// Over the tile's column-major index: a row is 1 and a column is `rows`.
Layout LoadedLayout(const CkTranspose& problem, int64_t vector) {
  const auto [rows, columns] = problem.tile;
  const int64_t lanes_in_row = columns / vector;
  const int64_t row_groups = kWaveLanes / lanes_in_row * problem.waves[0] * problem.waves[1];
  return Layout(
      {Layout::FromLeaves({{lanes_in_row, vector * rows}, {row_groups, rows / row_groups}}),
       Layout::FromLeaves({{vector, rows}, {rows / row_groups, 1}})});
}

Layout TransposedLayout(const CkTranspose& problem, const CkWave& wave) {
  const auto number = [](const Expr& expr) { return ConcreteValue(expr, "an extent"); };
  const int64_t rows = problem.tile[0];
  const int64_t reads = number(wave.reads());
  const int64_t groups_down = reads == 0 ? 0 : number(wave.quadrants_down()) / reads;
  if (groups_down == 0)
    throw InputError(Weakness(wave) +
                     (reads == 0 ? "; no read is made at all" : "; no lane is left for its rows"));
  const Layout threads = Layout::FromLeaves({{number(wave.columns), rows},
                                             {groups_down, reads * wave.quadrant_rows},
                                             {problem.waves[0], number(wave.rows)},
                                             {problem.waves[1], number(wave.columns) * rows}});
  return CoalesceModes(Layout({threads, Layout(reads * wave.quadrant_rows, 1)}));
}

// "global_load_ushort", "global_store_dwordx4".
std::string GlobalAccess(Direction direction, int64_t bytes) {
  const std::string stem = Cat("global_", direction, '_');
  if (bytes > 4) return Cat(stem, "dwordx", bytes / 4);
  if (bytes == 4) return stem + "dword";
  return Cat(stem, direction == Direction::kLoad ? "u" : "", bytes == 1 ? "byte" : "short");
}

void DeclareMemory(const CkTranspose& problem, DocumentWriter& out) {
  const auto [rows, columns] = problem.tile;
  const Expr batch = SizeSymbol("batch");
  const Expr height = SizeSymbol("height", problem.pads_rows ? 1 : rows);
  const Expr width = SizeSymbol("width", problem.pads_columns ? 1 : columns);
  for (const Expr& symbol : {batch, height, width}) out.AddSymbol(symbol);
  const auto matrices = [&](const char* name, const Expr& row_stride, const Expr& column_stride) {
    TensorDecl tensor{.name = name};
    for (const SymbolicLeaf& leaf :
         {SymbolicLeaf{height, row_stride}, SymbolicLeaf{width, column_stride},
          SymbolicLeaf{batch, height * width}})
      tensor.layout.modes.push_back({leaf});
    out.Add(tensor);
  };
  matrices("x", width, 1);
  matrices("y", 1, height);
  out.Add(TensorDecl{
      .name = "lds",
      .space = Space::kShared,
      .layout = TensorLayout::From(Layout::FromLeaves({{rows, columns}, {columns, 1}}))});
}

std::array<int64_t, 2> ReadSequence(Scanner& scanner) {
  scanner.SkipPast("sequence");
  scanner.Expect("<");
  const int64_t first = scanner.Number();
  scanner.Expect(",");
  const int64_t second = scanner.Number();
  scanner.Expect(">");
  return {first, second};
}

bool ReadFlag(Scanner& scanner) {
  scanner.Expect(",");
  if (scanner.Accept("true") || scanner.Accept("1")) return true;
  if (!scanner.Accept("false") && !scanner.Accept("0")) scanner.Fail("true or false");
  return false;
}

}  // namespace

Expr CkWave::IsSufficient() const {
  const Expr across = quadrants_across();
  return (Equal(across, 1) || Equal(across, 2) || Equal(across, 4)) &&
         IsMultiple(across * quadrants_down(), kGroups);
}

Imported ImportCkTranspose(const CkTranspose& problem) {
  const ElementType& type = FindType(problem.type);
  if (type.bits != 8 && type.bits != 16)
    throw InputError(Cat("CK transposes through LDS only elements of 1 or 2 bytes, and ", type.name,
                         " has ", type.bits, " bits"));
  const int64_t element_bytes = type.bits / kByteBits;
  const CkWave wave = CheckedWave(problem, element_bytes);
  const Layout transposed = TransposedLayout(problem, wave);
  const int64_t load_bytes = LoadVector(problem, wave, element_bytes) * element_bytes;
  const int64_t store_bytes =
      problem.pads_rows ? element_bytes
                        : std::gcd(transposed.mode(1).size() * element_bytes, kWidestAccessBytes);
  const auto [rows, columns] = problem.tile;

  ImportDraft draft;
  DocumentWriter& out = draft.document();
  out.Comment(
      Cat("Composable Kernel's batched transpose through LDS: ", type.name, ", tiles of ", rows,
          " x ", columns, ", ", problem.waves[0], " x ", problem.waves[1],
          " waves. x is [batch][height][width] in memory, and y is [batch][width][height]."));
  if (!wave.IsSufficient().Is(1)) out.Comment(Cat("Note: ", Weakness(wave), '.'));
  if (!problem.pads_columns && load_bytes != kWidestAccessBytes)
    out.Comment(Cat("Loads are narrowed to ", load_bytes, " bytes, so that they divide the tile."));
  out.SetArchitecture(FindArchitecture("gfx950"));
  out.SetType(type);
  DeclareMemory(problem, out);
  const auto fragment = [&](const char* name, const Layout& tv) {
    out.Add(TensorDecl{.name = name, .space = Space::kRegisters, .tiling = TvAndTiler{tv}});
  };
  fragment("loaded", LoadedLayout(problem, load_bytes / element_bytes));
  fragment("transposed", transposed);

  const auto copy = [&](const char* from, const char* to, const std::string& atom, CopyStep step) {
    step.atom.name = atom;
    out.Add(StepDecl{.from = from, .to = to, .action = step});
  };
  const bool is_padded = problem.pads_rows || problem.pads_columns;
  // A block has its waves whatever the distribution asks for.
  const int64_t threads = kWaveLanes * problem.waves[0] * problem.waves[1];
  const std::optional<int64_t> launched =
      transposed.mode(0).size() == threads ? std::nullopt : std::optional(threads);
  copy("x", "loaded", GlobalAccess(Direction::kLoad, load_bytes), {.predicated = is_padded});
  copy("loaded", "lds", Cat("ds_write_b", load_bytes * kByteBits), {});
  out.Add(StepDecl{.action = BarrierStep{}});
  copy("lds", "transposed", Cat("ds_read_b64_tr_b", type.bits), {.launched_threads = launched});
  copy("transposed", "y", GlobalAccess(Direction::kStore, store_bytes),
       {.launched_threads = launched, .predicated = is_padded});
  return draft.Finish();
}

std::optional<CkTranspose> FindCkTranspose(std::string_view text) {
  constexpr std::string_view kName = "BatchedTransposeLdsProblem";
  const size_t start = text.find(kName);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + kName.size());
  Scanner scanner(text);
  scanner.Expect("<");
  const size_t type_start = scanner.position();
  scanner.SkipPast(",");
  CkTranspose problem{
      std::string(Trim(text.substr(type_start, scanner.position() - 1 - type_start)))};
  problem.tile = ReadSequence(scanner);
  problem.waves = ReadSequence(scanner);
  problem.pads_rows = ReadFlag(scanner);
  problem.pads_columns = ReadFlag(scanner);
  return problem;
}

}  // namespace atomcheck
