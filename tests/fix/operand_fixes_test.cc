#include "tests/fix/fixes_of.h"

namespace atomcheck {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::string Reading(const char* tensor, const char* swizzle, const char* keys) {
  return Cat("type = 'f16'\nglobal.A = '(64,32):(32,1)'\nshared.s = { layout = ", tensor,
             " }\ntensor_map.a = { tensor = 'A', tile = [64, 32], swizzle = '", swizzle,
             "' }\nstep = [{ tma_load = 'a', at = [0, 0], to = 's' }, { expect_tx = 4096 },\n"
             "{ instruction = 'wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16', operand = 'A', "
             "from = 's'",
             keys, " }]\n");
}

TEST(OperandFixes, GiveTheDescriptorThatWorks) {
  const char* const placed = "'Sw<2,3,3> o (64,32):(32,1)', address = 1024";
  EXPECT_THAT(FixesOf(Reading(placed, "64B", ", descriptor = '0x4000004000010040'")).at(0),
              HasSubstr("the descriptor 0x8000002000010040"));
  EXPECT_THAT(FixesOf(Reading(placed, "64B", ", major = 'MN'")).at(0), HasSubstr("read s K-major"));
  EXPECT_THAT(FixesOf(Reading(placed, "64B", ", advance = '16 * k_step'")).at(0),
              HasSubstr("advance the descriptor"));
}

TEST(OperandFixes, GiveTheMapAndTheLayoutThatSuit) {
  for (const char* keys : {"", ", descriptor = '0x8000002000010000'"})
    EXPECT_THAT(FixesOf(Reading("'(64,32):(32,1)'", "none", keys)),
                Contains(HasSubstr("use swizzle = \"64B\" in a")));
}

TEST(OperandFixes, RestoreTheSwizzleOfAGemm) {
  for (const auto& [example, swizzle] :
       {std::pair{"hopper_gemm", "none"}, {"blackwell_gemm", "64B"}}) {
    const std::string text = Changed(Example(example), R"("A", tile = [128, 64], swizzle = "128B")",
                                     Cat(R"("A", tile = [128, 64], swizzle = ")", swizzle, '"'));
    EXPECT_EQ(FixesOf(text).at(0), "use swizzle = \"128B\" in a") << example;
  }
}

}  // namespace
}  // namespace atomcheck
