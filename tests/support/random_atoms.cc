#include <algorithm>

#include "src/base/random.h"
#include "src/catalogue/traits.h"
#include "src/layout/algebra.h"
#include "tests/support/binary_leaves.h"
#include "tests/support/random_documents.h"

namespace atomcheck {
namespace {

struct TrueAtom {
  InstructionPtr instruction;
  Traits traits;
};

// Those whose traits are layouts of powers of two, with no operand to choose.
const std::vector<TrueAtom>& TrueAtoms() {
  static const std::vector<TrueAtom> kAtoms = [] {
    std::vector<TrueAtom> atoms;
    for (const InstructionPtr& instruction : AllInstructions()) {
      const bool is_plain = instruction->lanes > 1 && instruction->parameters.empty() &&
                            !instruction->by_element && !instruction->from.is_uniform &&
                            !instruction->from.is_generic && !instruction->to.is_generic &&
                            !instruction->to.is_uniform && instruction->doubt.empty() &&
                            !TensorMemorySide(*instruction);
      if (is_plain && IsPowerOfTwo(instruction->to.bits))
        atoms.push_back({instruction, TrueTraits(*instruction, {})});
    }
    return atoms;
  }();
  return kAtoms;
}

void Slip(Random& random, std::vector<Leaf>& leaves) {
  int64_t& stride = leaves[random.Between(0, std::ssize(leaves) - 1)].stride;
  int64_t& other = leaves[random.Between(0, std::ssize(leaves) - 1)].stride;
  switch (random.Between(0, 5)) {
    case 0:
      stride = other;
      return;
    case 1:
      stride *= random.Pick({0, 2});
      return;
    case 2:
      stride += other;
      return;
    default:
      std::swap(stride, other);
  }
}

}  // namespace

std::string DrawAtom(uint64_t seed, int64_t number) {
  Random random(seed, number);
  const auto& [instruction, traits] = random.Among(TrueAtoms());
  // The bits of the numbering change places, and may leave a gap.
  const int bits = BitLength(traits.src.cosize()) - 1;
  const int64_t gap = random.Between(0, int64_t{2} * bits);
  std::vector<int64_t> weights;
  for (int i = 0; i < bits; ++i)
    weights.insert(weights.begin() + random.Between(0, i), (i < gap ? int64_t{1} : 3) << i);
  if (random.OneIn(16)) weights[0] = weights[1] + weights[2];

  std::array sides = {BinaryLeaves(traits.src), BinaryLeaves(traits.dst)};
  for (std::vector<Leaf>& leaves : sides) {
    for (Leaf& leaf : leaves)
      leaf.stride = leaf.stride == 0 ? 0 : weights[BitLength(leaf.stride) - 1];
  }
  for (int64_t slips = random.Pick({0, 0, 0, 1, 1, 2}); slips > 0; --slips)
    Slip(random, sides[random.Between(0, 1)]);
  const auto text = [&](const std::vector<Leaf>& leaves) {
    return ToString(CoalesceModes(ByThread(leaves, instruction->lanes)));
  };
  return Cat("[atom.A]\ninstruction = '", instruction->name, "'\nsrc = '", text(sides[0]),
             "'\ndst = '", text(sides[1]), "'\n");
}

}  // namespace atomcheck
