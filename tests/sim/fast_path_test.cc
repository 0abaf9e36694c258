// The simulator's fast ways, each against a plain one.
#include <gmock/gmock.h>

#include "sim/bits.h"
#include "sim/gather.h"
#include "src/base/random.h"
#include "src/expr/separation.h"
#include "src/expr/syntax.h"
#include "src/generate/random_cases.h"
#include "src/import/pasted/ck_transpose.h"
#include "src/simulate/simulate.h"
#include "src/simulate/tensor_files.h"
#include "tests/support/commands.h"
#include "tests/support/large_copies.h"

namespace atomcheck {
namespace {

Bytes Noise(int64_t count, Random& random) {
  Bytes bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.Next());
  return bytes;
}

// The reference: one bit at a time, for programs that only copy and fill.
Images BitByBit(const Program& program, const Images& initial) {
  Images images = initial;
  std::vector<CompiledMove> moves = CompiledMove::AllOf(program);
  for (int64_t block = Product(program.Grid()); block-- > 0;) {
    for (const Space space : kOnChip) images[space] = initial[space];
    for (CompiledMove& compiled : moves) {
      const Move& move = compiled.move();
      const Bytes before = move.from == Space::kGlobal ? Bytes() : images[move.from];
      const char* const from =
          move.from == Space::kGlobal ? images[move.from].data() : before.data();
      compiled.ForEachRun(block, [&](const MovedRun& run) {
        for (int64_t bit = 0; bit < move.run_bits; ++bit)
          SetBit(images[move.to].data(), run.to_bit + bit,
                 run.reads ? GetBit(from, run.from_bit + bit) : (move.fill >> bit % 16 & 1) != 0);
      });
    }
  }
  return images;
}

// Gives the number of blocks that the fast path took.
int64_t ExpectSameAsReference(const std::string& text, const Settings& settings = {}) {
  const Simulation simulation(ReadDocument(text, {.symbol_values = SymbolValues(settings)}),
                              settings, {});
  if (!simulation.faults().empty()) return 0;
  const Program& program = simulation.program();
  Random random(1);
  Images initial;
  for (const Space space : kSpaces) initial[space] = Noise(ImageBytes(program)[space], random);
  const Images expected = BitByBit(program, initial);
  int64_t interpreted = 0;
  for (const bool wide : {false, true}) {
    UseWideVectors(wide);
    Machine machine(program, initial, false);
    machine.Run();
    for (const Space space : kSpaces)
      EXPECT_TRUE(machine.images()[space] == expected[space]) << ToString(space) << '\n' << text;
    interpreted = machine.interpreted_blocks();
  }
  return Product(program.Grid()) - interpreted;
}

TEST(FastPath, TakesAllButTheFirstBlockOfTheBenchmarks) {
  for (const LargeCopy kind :
       {LargeCopy::kTma, LargeCopy::kLdmatrix, LargeCopy::kLdmatrixTrans, LargeCopy::kTranspose}) {
    const std::string text = LargeCopyDocument(kind, 256, 192);
    EXPECT_EQ(Verified(text).verdict, Verdict::kProved) << text;
    EXPECT_EQ(ExpectSameAsReference(text), 5) << text;
  }
}

TEST(FastPath, TakesEdgesAndFill) {
  for (const char* type : {"u8", "f16"}) {
    const std::string text = ImportCkTranspose({type, {32, 32}, {1, 2}, true, true}).document;
    EXPECT_EQ(ExpectSameAsReference(text, {{"batch", 2}, {"height", 100}, {"width", 70}}), 23);
  }
  const std::string beyond = Changed(LargeCopyDocument(LargeCopy::kTma, 256, 128),
                                     "(256,128):(128,1)", "(150,100):(128,1)");
  EXPECT_EQ(ExpectSameAsReference(Changed(beyond, "'128B'", "'128B', oob_fill = 'nan'")), 3);
}

TEST(FastPath, KeepsTheOrderOfBlocksThatMeet) {
  const std::string text = LargeCopyDocument(LargeCopy::kLdmatrix, 256, 192);
  // In place, and then with tiles of B that overlap.
  EXPECT_LT(ExpectSameAsReference(text, {{"A.address", 0}, {"B.address", 4096}}), 5);
  EXPECT_EQ(ExpectSameAsReference(Changed(text, "256,8192))", "256,4096))")), 5);
}

TEST(FastPath, EqualsTheReferenceOnRandomPrograms) {
  int64_t fast_blocks = 0;
  for (int64_t i = 0; i < std::max<int64_t>(Setting("ATOMCHECK_CASES", 200), 30); ++i) {
    // A taller global tensor makes a grid, and a way back out makes the whole copy visible.
    std::string text = DrawProgram(Setting("ATOMCHECK_SEED", 1), i, false);
    if (!text.contains("global.g")) continue;
    text = Changed(text, "[global.g]\nlayout = \"(", "[global.g]\nlayout = \"(3*");
    const size_t start = text.find("[global.g]");
    const std::string tensor = text.substr(start, text.find("\n[", start) + 1 - start);
    const std::string step = text.substr(text.find("[[step]]"));
    const bool loads = step.contains("from = \"g\"");
    const std::string rest =
        ReplaceAll(ReplaceAll(step.substr(step.find("atom")), "SM80_CP_ASYNC_CACHEALWAYS_ZFILL",
                              "UniversalCopy"),
                   "SM80_CP_ASYNC_CACHEALWAYS", "UniversalCopy");
    if (loads)
      text = Cat(text, Changed(tensor, "global.g", "global.h"), "[[step]]\nfrom = 's'\nto = 'h'\n",
                 rest);
    fast_blocks += ExpectSameAsReference(text);
  }
  EXPECT_GT(fast_blocks, 20);
}

TEST(Gather, MovesAnyPermutationOfAddressBits) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    constexpr int kBits = 11;
    constexpr int64_t kBytes = 1 << kBits, kPlaces = 3;
    // Low bits often stay, as those within an element do.
    const int64_t kept = random.Between(0, 5);
    std::vector<int64_t> weights;
    for (int64_t bit = 0; bit < kBits; ++bit)
      weights.insert(weights.begin() + random.Between(std::min(bit, kept), bit),
                     (bit > 6 ? kPlaces + 1 : 1) << bit);
    const int64_t flipped = random.OneIn(3) ? random.Between(0, 15) : 0;
    const Bytes source = Noise(kBytes * (kPlaces + 1), random);
    Bytes expected((kPlaces + 1) * kBytes, '\0');
    const int64_t first = random.Pick({0, 0, 3, 16});
    std::vector<ByteRun> runs;
    for (int64_t to = 0; to < kBytes - first; ++to) {
      int64_t from = 0;
      for (int bit = 0; bit < kBits; ++bit) from += (to >> bit & 1) * weights[bit];
      AppendRun(runs, {first + to, from ^ flipped, 1});
      for (int64_t place = 0; place < kPlaces; ++place)
        expected[place * kBytes + first + to] = source[place * 128 + (from ^ flipped)];
    }
    UseWideVectors(trial % 2 == 1);
    Bytes actual(expected.size(), '\0');
    Gather(runs).Run({.from = source.data(),
                      .to = actual.data(),
                      .count = kPlaces,
                      .from_step = 128,
                      .to_step = kBytes,
                      .streams = random.OneIn(2)});
    FinishStreaming();
    EXPECT_TRUE(actual == expected) << Join(weights, " ");
  }
}

TEST(Separation, BlocksWithEqualKeysDifferByTheOuterPart) {
  const Expr block = Expr::Index("block", 24), row = Expr::Index("row", 9);
  for (const char* text :
       {"block * 8 + row < 77", "(block * 6 + row) / 4 * 3 + (block + row) % 5",
        "(block * 24 + row) ^ (block * 8 + row) / 16 % 4", "row * 3 == block * 2 - 7",
        "block * row", "block > 9 ? row - block : (20 - 3 * block - row) / 7",
        "(block * 8 + row) / 3 <= 31"}) {
    const Expr expr = ParseExpr(text, {{"block", block}, {"row", row}});
    Separation separation({block});
    const Expr inner = expr - separation.OuterPart(expr);
    std::map<std::vector<Int>, std::vector<int64_t>> by_keys;
    for (int64_t value = 0; value < ExtentOf(block); ++value) {
      Assignment at;
      at.Set(block, value);
      const std::vector<int64_t> values = Tabulate({row}, {inner}, at)[0];
      EXPECT_EQ(by_keys.try_emplace(at(separation.keys()), values).first->second, values) << text;
    }
  }
}

TEST(Each, RunsATransferForEveryTile) {
  const std::string path = Scratch(
      "tiles.toml", "assume = 'm != 1 || n != 2'\n" + LargeCopyDocument(LargeCopy::kTma, 256, 192));
  const Ran ran = Atomcheck({"sim", path, "--each", "m", "--each", "n", "--save", "B=-"});
  ASSERT_EQ(ran.out.size(), 2 * 256 * 192) << ran.err;
  for (int64_t i = 0; i < int64_t{256} * 192; ++i)
    ASSERT_EQ(ReadBits(ran.out.data(), 16 * i, 16), i / 192 >= 128 && i % 192 >= 128 ? 0 : i);
  EXPECT_THAT(Atomcheck({"sim", path, "--each", "m"}).err, testing::HasSubstr("--set n=N"));
  EXPECT_THAT(Atomcheck({"sim", path, "--each", "k"}).err, testing::HasSubstr("no symbol `k`"));
  const Ran faulty = Atomcheck(
      {"sim", Scratch("odd.toml", Changed(Contents(path), "'64 * n'], to", "'63 * n'], to")),
       "--each", "m", "--each", "n"});
  EXPECT_EQ(faulty.status, 1);
  EXPECT_THAT(faulty.out, testing::HasSubstr("with n = 1"));
}

TEST(TensorFiles, SlabsPutEachElementAtItsAddress) {
  for (const char* type : {"u4", "u8", "f16", "f32", "u128"}) {
    for (const char* layout :
         {"(6,10):(12,1)", "(6,10):(1,8)", "((2,3),(2,5),3):((2,-40),(1,4),200)", "(4,6):(0,1)",
          "(6,1,10):(10,0,1)"}) {
      const Program program =
          Place(ReadDocument(Cat("type = '", type, "'\nglobal.A = '", layout, '\'')), {});
      const Tensor& tensor = program.tensors[0];
      const ElementWalk walk = WalkElements(program, tensor);
      const std::vector<int64_t> addresses = Tabulate(walk.variables, {walk.address_bits})[0];
      Random random(3);
      const std::string file(Noise(std::ssize(addresses) * tensor.type.bits / 8, random));
      Bytes expected = ZeroBytes(ImageBytes(program)[Space::kGlobal]), image = expected;
      for (int64_t i = 0; i < std::ssize(addresses); ++i)
        CopyBits(expected.data(), addresses[i], file.data(), i * tensor.type.bits,
                 tensor.type.bits);
      Reader reader = Reader::OfContents("A", file);
      LoadTensor(program, tensor, reader, image);
      EXPECT_TRUE(image == expected) << type << layout;
      std::string saved;
      SaveTensor(program, tensor, image, false, [&](std::string_view bytes) { saved += bytes; });
      EXPECT_EQ(saved == file, !std::string_view(layout).contains("(0,")) << type << layout;
    }
  }
}

TEST(TensorFiles, SpanSeveralSlabs) {
  for (const char* layout :
       {"(3,700000):(700008,1)", "(1100,1000):(1,1104)", "(2,1100000):(1,2)"}) {
    const Program program =
        Place(ReadDocument(Cat("type = 'u32'\nglobal.A = '", layout, '\'')), {});
    const Tensor& tensor = program.tensors[0];
    Bytes image = ZeroBytes(ImageBytes(program)[Space::kGlobal]);
    FillWithIndexes(program, tensor, image);
    std::string saved;
    SaveTensor(program, tensor, image, false, [&](std::string_view bytes) { saved += bytes; });
    const int64_t columns = ConcreteValue(tensor.shape()[1], "");
    for (int64_t i = 0; i < std::ssize(saved) / 4; i += 9973) {
      ASSERT_EQ(ReadBits(saved.data(), 32 * i, 32), i) << layout;
      ASSERT_EQ(ReadBits(image.data(),
                         ConcreteValue(tensor.BitAddress({i / columns, i % columns}), ""), 32),
                i)
          << layout;
    }
  }
}

}  // namespace
}  // namespace atomcheck
