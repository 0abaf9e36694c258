// The forms of wgmma and tcgen05.mma that exist, against ptxas.
#include "gpu_validation/tests/ptxas.h"
#include "src/catalogue/matrix_readers.h"

namespace atomcheck {
namespace {

bool Exists(std::string_view statement, const Architecture& target) {
  try {
    const MatrixInstruction instruction =
        FindMatrixInstruction(Split(statement, ' ').front()).value();
    return (instruction.m == 0 || instruction.HasShape()) &&
           std::ranges::contains(instruction.architectures, &target);
  } catch (const InputError&) {
    return false;
  }
}

void ExpectSameAsPtxas(const std::vector<std::string>& statements, const Architecture& target) {
  const std::vector<std::string> errors = PtxasErrors(statements, target);
  for (size_t i = 0; i < statements.size(); ++i)
    EXPECT_EQ(Exists(statements[i], target), errors[i].empty())
        << target.name << ' ' << Split(statements[i], ' ').front() << errors[i];
}

std::string Wgmma(bool is_sparse, int n, int k, const std::string& d, const std::string& a,
                  const std::string& b) {
  std::vector<std::string> registers(n / (d == "f16" ? 4 : 2));
  for (size_t i = 0; i < registers.size(); ++i) registers[i] = Cat("%r", i);
  const bool transposes = a == "f16" || a == "bf16";
  return Cat("wgmma.mma_async", is_sparse ? ".sp" : "", ".sync.aligned.m64n", n, 'k', k, '.', d,
             '.', a, '.', b, a == "b1" ? ".and.popc" : "", " {", Join(registers, ","),
             "}, %a, %a, ", is_sparse ? "%r, 0, " : "", '1', d == "s32" ? "" : ", 1, 1",
             transposes ? ", 0, 0;" : ";");
}

TEST(MatrixForms, OfWgmma) {
  const std::vector<std::tuple<const char*, const char*, int>> inputs = {
      {"f16", "f16", 16},   {"bf16", "bf16", 16}, {"f16", "bf16", 16}, {"tf32", "tf32", 8},
      {"e4m3", "e5m2", 32}, {"e5m2", "e5m2", 32}, {"u8", "s8", 32},    {"s8", "s8", 32},
      {"s8", "e4m3", 32},   {"b1", "b1", 256}};
  for (const auto& [a, b, k] : inputs) {
    std::vector<std::string> statements;
    for (const char* d : {"f16", "f32", "s32"}) {
      for (const int n : {8, 24, 40, 48, 240, 256})
        statements.push_back(Wgmma(false, n, k, d, a, b));
      if (k == 256) continue;
      statements.insert(statements.end(),
                        {Wgmma(false, 16, 2 * k, d, a, b), Wgmma(true, 16, 2 * k, d, a, b),
                         Wgmma(true, 16, k, d, a, b)});
    }
    ExpectSameAsPtxas(statements, FindArchitecture("sm_90a"));
  }
  for (const Architecture* target : NvidiasTargets())
    ExpectSameAsPtxas({Wgmma(false, 8, 16, "f32", "f16", "f16")}, *target);
}

TEST(MatrixForms, OfTcgen05) {
  std::vector<std::string> statements;
  for (const std::string sparse : {"", ".sp"}) {
    const std::string operands = Cat(" [%r], %a, %a, ", sparse.empty() ? "" : "[%r], ", "%r, ");
    for (const char* kind : {"f16", "tf32", "f8f6f4", "i8"}) {
      for (const char* stationary : {"", ".ws"})
        statements.push_back(
            Cat("tcgen05.mma", stationary, sparse, ".cta_group::1.kind::", kind, operands, "1;"));
    }
    for (const char* kind : {"mxf8f6f4", "mxf4", "mxf4nvf4"}) {
      for (const char* scales :
           {"", ".scale_vec::1X", ".scale_vec::2X", ".scale_vec::4X", ".block16", ".block32"})
        statements.push_back(Cat("tcgen05.mma", sparse, ".cta_group::1.kind::", kind,
                                 ".block_scale", scales, operands, "[%r], [%r], 1;"));
    }
  }
  for (const Architecture* target : NvidiasTargets()) ExpectSameAsPtxas(statements, *target);
}

}  // namespace
}  // namespace atomcheck
