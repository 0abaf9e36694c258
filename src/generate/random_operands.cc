// Random matrix descriptors for wgmma. Each draw is sequenced, so that every compiler draws the
// same case.
#include <algorithm>

#include "src/base/random.h"
#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/mma_forms.h"
#include "src/document/writer.h"
#include "src/generate/random_cases.h"

namespace atomcheck {
namespace {

// Leaves Hopper's shared memory room for a swizzle's reach, and for the harness.
constexpr int64_t kFarthestBytes = 220 << 10;

const MatrixKind& DrawKind(Random& random) {
  std::vector<const MatrixKind*> kinds;
  for (const MatrixKind& kind : AllMatrixKinds()) {
    // Those with two majors have twice as much to try.
    if (kind.family == MatrixFamily::kWgmma)
      kinds.insert(kinds.end(), kind.mn_modes.empty() ? 1 : 2, &kind);
  }
  return *random.Among(kinds);
}

MatrixInstruction DrawInstruction(Random& random) {
  const MatrixKind& kind = DrawKind(random);
  std::vector<const MmaForm*> forms;
  for (const MmaForm& form : AllMmaForms()) {
    if (form.instruction.starts_with("wgmma") &&
        std::ranges::contains(kind.inputs, form.type(MmaOperand::kA).name, &ElementType::name))
      forms.push_back(&form);
  }
  const std::string& name = random.Among(forms)->instruction;
  const MatrixInstruction sparse = *FindMatrixInstruction(
      ReplaceAll(ReplaceAll(name, ".sync", ".sp.sync"), Cat('k', kind.dense_k(), '.'),
                 Cat('k', 2 * kind.dense_k(), '.')));
  return random.OneIn(6) && sparse.HasShape() ? sparse : *FindMatrixInstruction(name);
}

// A power of two or 0, as kernels have them, or anything that the field can hold.
int64_t DrawField(Random& random) {
  const int64_t bound = kDescriptorUnitBytes << random.Between(0, 14);
  if (random.OneIn(3)) return bound % kDescriptorReachBytes;
  return random.Between(0, bound / kDescriptorUnitBytes - 1) * kDescriptorUnitBytes;
}

// Those of which the catalogue says what they read.
std::vector<const DescriptorMode*> ModesOf(const OperandStep& step) {
  const MatrixKind& kind = *step.instruction.kind;
  if (step.major == Major::kMn) return kind.mn_modes;
  const int64_t row_bytes =
      step.instruction.ExtentOf(step.operand, Space::kShared)[1] * kind.slot_bits / kByteBits;
  std::vector<const DescriptorMode*> modes;
  for (const DescriptorMode& mode : AllDescriptorModes()) {
    const int64_t span_bytes = mode.swizzle->span_bytes;
    if (mode.k_major && (span_bytes == 0 || row_bytes <= span_bytes)) modes.push_back(&mode);
  }
  return modes;
}

MatrixDescriptor DrawDescriptor(Random& random, const OperandStep& step) {
  const std::vector<const DescriptorMode*> modes = ModesOf(step);
  MatrixDescriptor descriptor{.mode = random.Among(modes)};
  descriptor.base_offset = random.OneIn(2) ? 0 : random.Between(1, 7);
  const auto [rows, columns] = step.instruction.ExtentOf(step.operand, Space::kShared);
  while (true) {
    descriptor.start_bytes = DrawField(random);
    descriptor.leading_bytes = DrawField(random);
    descriptor.stride_bytes = DrawField(random);
    const Expr last_bytes =
        descriptor.start_bytes + descriptor.OffsetBytes(*step.major, rows - 1, columns - 1,
                                                        step.instruction.kind->slot_bits);
    if (ConcreteValue(last_bytes, "an offset") < kFarthestBytes) return descriptor;
  }
}

}  // namespace

RandomCase DrawOperand(uint64_t seed, int64_t number) {
  Random random(seed, number);
  const MatrixInstruction instruction = DrawInstruction(random);
  OperandStep step =
      OperandStep::Of(instruction, random.OneIn(2) ? MatrixOperand::kA : MatrixOperand::kB);
  step.major = !instruction.kind->mn_modes.empty() && random.OneIn(2) ? Major::kMn : Major::kK;
  step.descriptor = static_cast<uint64_t>(
      DrawDescriptor(random, step).Encoded(MatrixFamily::kWgmma).bounds().low);
  DocumentWriter out;
  out.Add(StepDecl{.action = step});
  return {Cat(instruction.kind->name, ", ", *step.major, "-major",
              instruction.is_sparse ? ", sparse" : ""),
          out.Text()};
}

}  // namespace atomcheck
