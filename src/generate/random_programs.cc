// Random tiled copies and raw instructions: a right program, and then perhaps an ordinary mistake.
#include <algorithm>

#include "src/base/random.h"
#include "src/base/text.h"
#include "src/generate/random_cases.h"

namespace atomcheck {
namespace {

class ProgramDraw {
 public:
  ProgramDraw(uint64_t seed, int64_t number, bool symbolic)
      : random_(seed, number), symbolic_(symbolic) {}

  std::string Text() {
    const int64_t kind = random_.Between(0, 9);
    bits_ = kind < 5 ? random_.Pick({4, 8, 16, 16, 32}) : 16;
    if (kind < 5) {
      ThreadCopy();
    } else if (kind < 9) {
      Fragments();
    } else {
      RawLoad();
    }
    return Cat("type = \"u", bits_, "\"\n", head_, steps_);
  }

 private:
  bool Slips() { return random_.OneIn(9); }

  std::string Symbol(const std::string& name, int64_t least, int64_t step) {
    if (!symbolic_ || !random_.OneIn(2)) return ToString(least);
    head_ += Cat("symbols.", name, " = \"0..2\"\n");
    return Cat(least, '+', step, '*', name);
  }

  // Mode 1 is contiguous unless `turned`.
  std::string MemoryLayout(const std::string& name, int64_t rows, int64_t columns, int64_t vector,
                           bool turned, bool is_global) {
    if (Slips()) turned = !turned;
    const int64_t inner = turned ? rows : columns;
    const int64_t padding =
        Slips() ? random_.Pick({1, 2, 4, -vector}) : vector * random_.Pick({0, 0, 1});
    const std::string pitch =
        Symbol(name + "_pitch", std::max<int64_t>(inner + padding, 0), Slips() ? 1 : vector);
    std::string text =
        Cat('(', is_global ? Symbol(name + "_rows", rows, Slips() ? 1 : rows) : ToString(rows), ',',
            columns, "):", turned ? Cat("(1,", pitch, ')') : Cat('(', pitch, ",1)"));
    if (is_global || !random_.OneIn(2)) return text;
    const int64_t bits = random_.Between(1, 3);
    const int64_t base = std::max<int64_t>(BitLength(vector) - 1 - (Slips() ? 1 : 0), 0);
    const int64_t shift = random_.Between(bits, 4);
    if (random_.OneIn(3)) return Cat("Sw<", bits, ",4,3> o smem_ptr[", bits_, "b](unset) o ", text);
    return Cat("Sw<", bits, ',', base, ',', shift, "> o ", text);
  }

  void Declare(std::string_view space, const std::string& name, const std::string& layout) {
    const std::string align =
        Slips() && random_.OneIn(3) ? Cat(", align = ", random_.Pick({4, 8})) : "";
    head_ += Cat(space, '.', name, " = { layout = \"", layout, '"', align, " }\n");
  }

  void Step(std::string_view from, std::string_view to, const std::string& rest) {
    steps_ += Cat("[[step]]\nfrom = \"", from, "\"\nto = \"", to, "\"\n", rest);
  }

  void ThreadCopy() {
    const int64_t run_bits = std::max(bits_, random_.Pick({4, 16, 32, 64, 128, 128}));
    const int64_t vector = run_bits / bits_;
    const int64_t across = random_.Pick({1, 2, 3, 4, 8});
    const int64_t down = random_.Pick({2, 4, 6, 8});
    const int64_t value_rows = random_.Pick({1, 1, 2});
    const int64_t rows = down * value_rows * random_.Pick({1, 1, 2}) + (Slips() ? 1 : 0);
    const int64_t columns = across * vector * random_.Pick({1, 2});
    const bool stores = random_.OneIn(3);
    int64_t global_rows = rows * random_.Pick({1, 1, 2});
    if (random_.OneIn(4)) global_rows += random_.Between(1, 3);
    Declare("global", "g",
            MemoryLayout("g", global_rows, columns + (Slips() ? random_.Pick({1, vector}) : 0),
                         vector, false, true));
    Declare("shared", "s", MemoryLayout("s", rows, columns, vector, false, false));
    const bool is_async = !stores && run_bits >= 32 && !random_.OneIn(3);
    const std::string family = !is_async          ? "UniversalCopy"
                               : random_.OneIn(2) ? "SM80_CP_ASYNC_CACHEALWAYS"
                                                  : "SM80_CP_ASYNC_CACHEALWAYS_ZFILL";
    std::string rest = Cat("atom = \"", family, "<uint", run_bits, "_t>\"\n");
    if (random_.OneIn(4)) {
      const int64_t tile_rows = down * value_rows;
      const int64_t row_stride = Slips() ? random_.Pick({0, 2, 3}) : value_rows;
      rest += Cat("tv = \"((", across, ',', down, "),(", vector, ',', value_rows, ")):((",
                  vector * tile_rows, ',', row_stride, "),(", tile_rows, ",1))\"\ntiler = [",
                  tile_rows, ", ", across * vector, "]\n");
    } else {
      rest += Cat("threads = \"(", down, ',', across, ')',
                  random_.OneIn(3) ? "" : Cat(":(", across, ",1)"), "\"\n");
      rest += Cat("values = \"(", value_rows, ',', vector, ')',
                  Slips() ? "" : Cat(":(", vector, ",1)"), "\"\n");
    }
    if (random_.OneIn(3)) rest += "predicated = true\n";
    if (Slips())
      rest += Cat("launched_threads = ", down * across + random_.Pick({-1, across, down * across}),
                  '\n');
    Step(stores ? "s" : "g", stores ? "g" : "s", rest);
  }

  void Fragments() {
    const bool stores = random_.OneIn(3);
    const std::string operand = stores ? "C" : random_.OneIn(2) ? "A" : "B";
    const int64_t warps_m = random_.Pick({1, 1, 2});
    const int64_t warps_n = random_.Pick({1, 2});
    const int64_t warps_k = stores && Slips() ? 2 : 1;
    const int64_t rows =
        (operand == "B" ? 16 * warps_n : 16 * warps_m) * random_.Pick({1, 1, 2, 3}) +
        (Slips() ? 8 : 0);
    const int64_t columns = (stores ? 16 * warps_n : 16) * random_.Pick({1, 2});
    const bool turned = random_.OneIn(2);
    Declare("shared", "s", MemoryLayout("s", rows, columns, 8, turned, false));
    head_ += Cat("registers.r = { mma = \"SM80_16x8x16_F16F16F16F16_TN\", operand = \"", operand,
                 "\", warps = [", warps_m, ", ", warps_n, ", ", warps_k, "], tile = [",
                 16 * warps_m, ", ", 16 * warps_n, ", ", 16 * warps_k, "] }\n");
    const int64_t matrices = random_.Pick({1, 2, 4});
    std::string atom =
        Cat(stores ? "SM90_" : "SM75_", turned ? Cat("U16x", 2 * matrices) : Cat("U32x", matrices),
            stores ? "_STSM_" : "_LDSM_", turned ? 'T' : 'N');
    if (random_.OneIn(6)) atom = turned ? "UniversalCopy<uint16_t>" : "UniversalCopy<uint32_t>";
    Step(stores ? "r" : "s", stores ? "s" : "r", Cat("atom = \"", atom, "\"\n"));
  }

  void RawLoad() {
    const int64_t pitch = random_.Pick({16, 24, 32, 64});
    const bool swizzled = pitch == 64 && random_.OneIn(2);
    const bool stores = random_.OneIn(2);
    Declare("shared", "s", Cat(swizzled ? "Sw<3,3,3> o " : "", "(16,16):(", pitch, ",1)"));
    head_ += "registers.r = { mma = \"m16n8k16\", operand = \"A\" }\n";
    const std::string row = Slips()   ? "(lane % 8 + lane / 16 * 8)"
                            : Slips() ? "(lane % 8)"
                                      : "(lane % 16)";
    const std::string chunk = swizzled != Slips() ? "(lane / 16 ^ lane % 8)" : "(lane / 16)";
    const int64_t offset = Slips() ? random_.Pick({8, 16}) : 0;
    const std::string form = Slips() ? (random_.OneIn(2) ? "x2" : "x4.trans") : "x4";
    Step(stores ? "r" : "s", stores ? "s" : "r",
         Cat("instruction = \"", stores ? "st" : "ld", "matrix.m8n8.", form,
             ".shared.b16\"\naddresses = \"", row, " * ", 2 * pitch, " + ", chunk, " * 16 + ",
             offset, "\"\n"));
  }

  Random random_;
  bool symbolic_;
  int64_t bits_ = 0;
  std::string head_, steps_;
};

}  // namespace

std::string DrawProgram(uint64_t seed, int64_t number, bool symbolic) {
  return ProgramDraw(seed, number, symbolic).Text();
}

}  // namespace atomcheck
