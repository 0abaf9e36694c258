#include "tests/support/large_copies.h"

#include "src/base/text.h"

namespace atomcheck {

std::string LargeCopyDocument(LargeCopy kind, int64_t rows, int64_t columns) {
  const int64_t down = rows / 128;
  const int64_t across = columns / 64;
  const std::string head =
      Cat("type = 'f16'\nglobal.A = '(", rows, ',', columns, "):(", columns, ",1)'\n",
          "shared.s = { layout = 'Sw<3,3,3> o (128,64):(64,1)', align = 1024 }\n");
  if (kind == LargeCopy::kTma) {
    return Cat(head, "symbols = { m = '0..", down - 1, "', n = '0..", across - 1, "' }\n",
               "global.B = 'Sw<3,3,3> o ((128,", down, "),(64,", across, ")):((64,", 8192 * across,
               "),(1,8192))'\n", R"toml(
tensor_map.a = { tensor = 'A', tile = [128, 64], swizzle = '128B' }
step = [{ tma_load = 'a', at = ['128 * m', '64 * n'], to = 's' }, { expect_tx = 16384 },
        { bulk_copy = 16384, from = 's', to = 'B', at = ['128 * m', '64 * n'] }])toml");
  }
  const bool transposes = kind != LargeCopy::kLdmatrix;
  const std::string target =
      kind == LargeCopy::kTranspose ? Cat('(', rows, ',', columns, "):(1,", rows, ')')
      : transposes ? Cat("((2,4,2,8,", down, "),(8,2,4,", across, ")):((1,8,2,1024,", 8192 * across,
                         "),(32,4,256,8192))")
                   : Cat("((8,2,8,", down, "),(2,4,2,4,", across, ")):((32,2,1024,", 8192 * across,
                         "),(1,8,4,256,8192))");
  const char* const fragment = transposes
                                   ? "((4,8,4),(2,2,2)):((2,64,16),(1,8,512))', tiler = [64, 16]"
                                   : "((4,8,4),(2,2,2)):((128,1,16),(64,8,512))', tiler = [64, 16]";
  return Cat(head, "global.B = '", target, "'\nregisters.r = { tv = '", fragment, " }\n", R"toml(
step = [{ from = 'A', to = 's', atom = 'SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>', threads = '(16,8):(8,1)', values = '(1,8)' },
        { barrier = true }, { from = 's', to = 'r', atom = ')toml",
             transposes ? "SM75_U16x8_LDSM_T" : "SM75_U32x4_LDSM_N",
             "' },\n { from = 'r', to = 'B', atom = 'UniversalCopy<",
             kind == LargeCopy::kTranspose ? "uint32_t" : "uint128_t", ">' }]");
}

}  // namespace atomcheck
