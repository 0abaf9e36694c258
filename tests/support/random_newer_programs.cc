#include "src/base/random.h"
#include "src/catalogue/tables.h"
#include "src/generate/atom_document.h"
#include "src/ir/tensor_memory.h"
#include "tests/support/random_documents.h"

namespace atomcheck {
namespace {

// Each draw makes a right document of one atom and one layout, and may then exchange either for the
// other.
struct Draw {
  std::string type;
  std::array<std::string, 2> atoms, layouts;
};

std::string SharedLayout(Random& random, int64_t rows, int64_t columns) {
  const int64_t pad = random.Pick({0, 0, 0, 1, 4, 16});
  const std::string swizzle =
      random.OneIn(3) ? Cat("Sw<", random.Between(1, 2), ',', random.Between(1, 4), ",3> o ") : "";
  return Cat(swizzle, '(', rows, ',', columns, "):(",
             random.OneIn(5) ? Cat("1,", rows + pad) : Cat(columns + pad, ",1"), ')');
}

Draw DrawRows(Random& random) {
  using Family = std::array<const char*, 3>;  // A type, and two atoms for it.
  static constexpr std::array<Family, 9> kFamilies = {
      {{"f16", "ds_read_b64_tr_b16", "ds_read_b64"},
       {"u8", "ds_read_b64_tr_b8", "ds_read_b64_tr_b16"},
       {"u4", "ds_read_b64_tr_b4", "ds_read_b64_tr_b8"},
       {"f16", "ds_load_tr16_b128", "ds_read_b128"},
       {"u8", "ds_load_tr8_b64", "ds_load_tr4_b64"},
       {"f16", "ds_write_b64", "ds_write_b32"},
       {"u8", "SM100_U8x8_LDSM_T", "ldmatrix.m16n16.x1.trans.shared.b8"},
       {"u8", "SM100_U8x8_STSM_T", "SM90_U32x2_STSM_N"},
       {"b4x16_p64", "SM100_SU4_DU8x16_x2_LDSM_N", "SM100_SU4_DU8x16_x1_LDSM_N"}}};
  const Family& family = random.Among(kFamilies);
  const int64_t rows = random.Pick({32, 64});
  return {family[0],
          {family[1], family[2]},
          {SharedLayout(random, rows, 32), SharedLayout(random, rows, 32)}};
}

Draw DrawTensorMemory(Random& random) {
  const std::string type = random.Pick<std::string>({"f32", "f16", "u8"});
  const int64_t bits = FindType(type).bits;
  const bool packs = bits == 16 && random.OneIn(2);
  const std::string operation = random.Pick<std::string>({"ld", "st"});
  const auto atom = [&] {
    return Cat("tcgen05.", operation, '.',
               random.Pick<std::string>({"32x32b", "16x64b", "16x128b", "16x256b", "16x32bx2"}),
               ".x", random.Between(1, 2),
               !packs              ? ""
               : operation == "ld" ? ".pack::16b"
                                   : ".unpack::16b",
               ".b32");
  };
  const int64_t lanes = random.Pick({32, 64});
  const int64_t pitch = kTmemLanePitchBits / bits;
  const std::string shape = Cat("((16,", lanes / 16, "),", 512 / bits, "):((");
  const std::string other =
      random.OneIn(2) ? Cat(lanes / 16 * pitch, ',', pitch, "),", packs ? 2 : 1)
                      : Cat(pitch, ',', random.Pick({16, 32}) * pitch, "),", random.Between(1, 2));
  return {type,
          {atom(), atom()},
          {Cat(shape, pitch, ',', 16 * pitch, "),", packs ? 2 : 1, ')'), Cat(shape, other, ')')}};
}

Draw DrawMatrixCopy(Random& random) {
  const auto atom = [&] {
    return "tcgen05.cp.cta_group::1." +
           random.Pick<std::string>({"128x256b", "128x128b", "32x128b.warpx4",
                                     "64x128b.warpx2::02_13", "64x128b.warpx2::01_23"});
  };
  const auto layout = [&] {
    const int64_t row_bytes = random.Pick({16, 32, 64});
    const int64_t bits = random.OneIn(5) ? random.Between(0, 2) : BitLength(row_bytes / 32);
    return Cat("Sw<", bits, ",4,3> o ((32,2,2),(16,2)):((", row_bytes, ',',
               random.Pick({0, 32}) * row_bytes, ',', random.Pick({0, 32, 64, 64}) * row_bytes,
               "),(1,", row_bytes == 16 ? 2048 : 16, "))");
  };
  return {"u8", {atom(), atom()}, {layout(), layout()}};
}

}  // namespace

std::string DrawNewerProgram(uint64_t seed, int64_t number) {
  Random random(seed, number);
  const Draw draw = number % 3 == 0   ? DrawRows(random)
                    : number % 3 == 1 ? DrawTensorMemory(random)
                                      : DrawMatrixCopy(random);
  std::string text = AtomDocument(draw.atoms[0], draw.layouts[0], draw.type);
  // The step comes last, so the registers keep the first atom's layout.
  if (random.OneIn(4)) text.replace(text.rfind(draw.atoms[0]), draw.atoms[0].size(), draw.atoms[1]);
  if (random.OneIn(4)) text = ReplaceAll(text, draw.layouts[0], draw.layouts[1]);
  return text;
}

}  // namespace atomcheck
