#include "sim/image_sizes.h"

#include <algorithm>

#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

// Bounds are loose where a guard clips a box, so small moves are measured.
int64_t EndBit(const Step& step, const Move& move, const Expr& used, const Expr& bit) {
  constexpr Int kMostMeasuredPoints = 1 << 22;
  const std::vector<Expr> variables = Concat(step.block, move.index);
  if (CountPoints(variables) > kMostMeasuredPoints)
    return Narrow(bit.bounds().high + move.run_bits);
  int64_t end = 0;
  Sweep(Mentioned(variables, {used, bit}), {used, bit}).Run({}, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count; ++i) {
      if (columns[0][i] != 0) end = std::max(end, CheckedAdd(columns[1][i], move.run_bits));
    }
    return true;
  });
  return end;
}

}  // namespace

BySpace<int64_t> ImageBytes(const Program& program) {
  BySpace<int64_t> bytes;
  const auto reach = [&](Space space, int64_t end_bit) {
    bytes[space] = std::max(bytes[space], CeilDiv(end_bit, kByteBits));
    if (bytes[space] > kLargestImageBytes) {
      throw InputError(Cat("running this needs ", bytes[space], " bytes of ", space,
                           " memory; the limit is 16 GiB"));
    }
  };
  for (const Tensor& tensor : program.tensors) {
    if (tensor.in_memory() && tensor.space != Space::kTensorMemory)
      reach(tensor.space, ConcreteValue(tensor.EndBit(), "a layout"));
  }
  if (program.Uses(Space::kTensorMemory))
    bytes[Space::kTensorMemory] = program.cluster_ctas * kTmemImageBytes;
  reach(Space::kRegisters, program.threads * program.register_file_bytes * kByteBits);
  for (const Step& step : program.steps) {
    for (const Move& move : step.moves) {
      const auto measure = [&](Space space, const Expr& used, const Expr& bit) {
        if (bit.bounds().high + move.run_bits > Int{bytes[space]} * kByteBits) {
          reach(space, EndBit(step, move, used, bit));
        }
      };
      measure(move.from, move.guard && move.reads, move.from_bit);
      measure(move.to, move.guard, move.to_bit);
    }
  }
  return bytes;
}

}  // namespace atomcheck
