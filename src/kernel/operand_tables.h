// Where the elements of an MMA's operands lie, as the catalogue and the semantics have it.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "src/kernel/machine.h"

namespace atomcheck {

// An operand in shared or tensor memory.
struct StoredOperand {
  struct Stretch {
    uint32_t first_byte = 0, size_bytes = 0;
  };
  int64_t rows = 0, columns = 0, element_bits = 0;
  std::vector<uint32_t> first_bits;  // Row by row.
  std::vector<Stretch> whole;
  std::vector<std::vector<Stretch>> by_warp;  // Of wgmma's A.
  std::vector<uint32_t> pair_first_bits;      // Of a pair's B: the rows of both CTAs.
};

// The table counts from `base_byte` of a CTA's memory.
struct PlacedOperand {
  const StoredOperand* table = nullptr;
  Window window = Window::kShared;
  uint64_t base_byte = 0;
};

// An operand in one warp's registers.
struct HeldOperand {
  int64_t rows = 0, columns = 0, slot_bits = 0;
  std::vector<uint32_t> first_bits;  // Row by row, in the register file.
};

// It ends the run on bits that are illegal.
MatrixDescriptor DescriptorGiven(Turn& turn, uint64_t bits, MatrixFamily family);

class OperandTables {
 public:
  // These check the operand too, and end the run if it has no meaning.
  PlacedOperand InShared(Turn& turn, const MatrixInstruction& instruction, MatrixOperand operand,
                         Major major, uint64_t descriptor);
  PlacedOperand InTensorMemory(Turn& turn, const MatrixInstruction& instruction,
                               MatrixOperand operand, int64_t address_bits);

  const HeldOperand& InRegisters(const Code& code, const MmaForm& form, MmaOperand operand,
                                 const std::vector<Reg>& registers);
  // One warp's 16 rows.
  const HeldOperand& InRegisters(const Code& code, const MatrixInstruction& instruction,
                                 MmaOperand operand, const std::vector<Reg>& registers);

 private:
  // For each lane and value, the element's place in a list of the warp's, row by row.
  struct Fragment {
    int64_t rows = 0, columns = 0;
    std::vector<uint32_t> elements;
  };
  using StoredKey =
      std::tuple<const MatrixKind*, std::array<int64_t, 6>, MatrixOperand, Space, Major, uint64_t>;

  const StoredOperand& Find(Turn& turn, const OperandIssue& issue, uint64_t given);
  const HeldOperand& Place(const Code& code, const Fragment& fragment,
                           const std::vector<Reg>& registers);
  static Fragment FirstWarpOf(const Layout& layout, int64_t all_rows, int64_t rows);

  std::map<StoredKey, StoredOperand> stored_;
  std::map<std::pair<const MmaForm*, MmaOperand>, Fragment> warp_fragments_;
  std::map<std::pair<std::string, MmaOperand>, Fragment> warpgroup_fragments_;
  std::map<std::pair<const Fragment*, std::vector<Reg>>, HeldOperand> held_;
  std::unordered_map<const std::vector<Reg>*, const HeldOperand*> by_operand_;
};

}  // namespace atomcheck
