// The architectures of specs/mma.toml against ptxas and LLVM, and the kernels that run its entries.
#include <algorithm>

#include "gpu_validation/mma_experiments.h"
#include "gpu_validation/tests/ptxas.h"
#include "src/catalogue/mma_forms.h"

namespace atomcheck {
namespace {

std::vector<const MmaForm*> FormsWithThreads(std::initializer_list<int64_t> threads) {
  std::vector<const MmaForm*> forms;
  for (const MmaForm& form : AllMmaForms()) {
    if (form.fragments && std::ranges::contains(threads, form.threads())) forms.push_back(&form);
  }
  return forms;
}

std::string Statement(const std::string& instruction) {
  const MmaMnemonic mma = MmaMnemonic::Parse(instruction);
  return ReplaceAll(Cat('{', DeclareMmaRegisters(mma), MmaStatement(mma), '}'), "\n", " ");
}

TEST(MmaTargets, NvidiasAreThoseOfPtxas) {
  std::vector<const MmaForm*> forms = FormsWithThreads({32, 128});
  std::erase_if(forms, [](const MmaForm* form) { return form->shape_mnk[1] > 8; });
  std::vector<std::string> statements;
  for (const MmaForm* form : forms) {
    statements.push_back(Statement(form->instruction));
    // The name says the same as the entry's keys.
    const MmaMnemonic mma = MmaMnemonic::Parse(form->instruction);
    EXPECT_EQ((std::array{mma.m, mma.n, mma.k}), form->shape_mnk) << form->instruction;
    EXPECT_EQ((std::array{&FindType(mma.a.name), &FindType(mma.b.name), &FindType(mma.c.name)}),
              form->types)
        << form->instruction;
    EXPECT_EQ(mma.a.bits, form->item_bits) << form->instruction;
  }
  for (const Architecture* target : NvidiasTargets()) {
    const std::vector<std::string> errors = PtxasErrors(statements, *target);
    for (size_t i = 0; i < forms.size(); ++i) {
      EXPECT_EQ(errors[i].empty(), std::ranges::contains(forms[i]->architectures, target))
          << forms[i]->instruction << " on " << target->name << errors[i];
    }
  }
}

TEST(MmaTargets, WgmmaHasTheNsThatPtxasTakes) {
  std::vector<std::string> instructions, statements;
  for (const MmaForm* form : FormsWithThreads({128})) {
    for (int64_t n = 8; n <= 264 && form->shape_mnk[1] == 8; n += 8) {
      instructions.push_back(ReplaceAll(form->instruction, "n8k", Cat('n', n, 'k')));
      statements.push_back(Statement(instructions.back()));
    }
  }
  const std::vector<std::string> errors = PtxasErrors(statements, FindArchitecture("sm_90a"));
  for (size_t i = 0; i < errors.size(); ++i) {
    EXPECT_EQ(errors[i].empty(),
              std::ranges::contains(AllMmaForms(), instructions[i], &MmaForm::instruction))
        << instructions[i] << errors[i];
  }
}

TEST(MmaTargets, AmdsAreThoseOfLlvm) {
  const std::vector<const MmaForm*> forms = FormsWithThreads({64});
  std::string text;
  for (const MmaForm* form : forms) {
    const auto registers = [&](MmaOperand operand) {
      const int64_t values = form->FragmentOf(operand).mode(1).size();
      const int64_t first = operand == MmaOperand::kC ? 16 : 0;
      return Cat("v[", first, ':', first + values * form->type(operand).bits / kRegisterBits - 1,
                 ']');
    };
    text += Cat(form->instruction, ' ', registers(MmaOperand::kC), ", ", registers(MmaOperand::kA),
                ", ", registers(MmaOperand::kB), ", 0\n");
  }
  for (const Architecture& target : AllArchitectures()) {
    if (std::ranges::contains(NvidiasTargets(), &target)) continue;
    const std::string errors =
        RunProcess({std::filesystem::canonical(EnvironmentVariable("CLANG")), "-c", "-target",
                    "amdgcn-amd-amdhsa", "-mcpu=" + target.name, "-o", Scratch("mfma.o"),
                    Scratch("mfma.s", text)},
                   ".", std::chrono::seconds(300))
            .output;
    for (size_t i = 0; i < forms.size(); ++i) {
      EXPECT_NE(errors.contains(Cat("mfma.s:", i + 1, ':')),
                std::ranges::contains(forms[i]->architectures, &target))
          << forms[i]->instruction << " on " << target.name;
    }
  }
}

TEST(MmaTargets, TheKernelsThatHopperCannotRunAssemble) {
  for (const char* name : {"SM120_16x8x32_TN", "SM120_16x8x32_TN_VS", "SM120_16x8x64_TN_VS"}) {
    const MmaMnemonic mma = MmaMnemonic::Parse(
        FindMmaFragment(name, MmaOperand::kC, FindType("f32")).forms.back()->instruction);
    const Launch launch = PrepareExperiment(mma, ExperimentsOn(mma)[0], "sm_120a");
    EXPECT_EQ(RunPtxas({"-O0", "-arch", "sm_120a", "-o", Scratch("mma.cubin"),
                        Scratch("mma.ptx", launch.ptx)}),
              "");
  }
}

}  // namespace
}  // namespace atomcheck
