// Issues: what a program hands the hardware. They say nothing of where any bit will go.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "src/ir/instruction.h"
#include "src/ir/matrix.h"
#include "src/ir/tensor_map.h"

namespace atomcheck {

// Every thread runs one instruction a number of times.
struct LaneIssue {
  std::shared_ptr<const Instruction> instruction;
  // Variables. `bit` counts through a register operand.
  Expr thread, call, bit;
  std::vector<Expr> block;  // Variables for the block's place, where the operands depend on it.
  Expr active = true;
  // For memory, the address that the thread gives. For registers, where `bit` lies among the
  // thread's.
  Expr from_bits, to_bits;
  // Register operands are made of aligned pieces of this width, each contiguous.
  int64_t piece_bits = 0;
  std::vector<Expr> parameters;
  std::optional<Phases> phases;  // On the program's architecture.

  const Expr& given_bits(Side side) const { return OnSide(side, from_bits, to_bits); }
};

// What a copy that one thread starts does beyond moving bytes.
struct Delivery {
  int64_t cta = 0;                   // The issuer's rank in its cluster.
  std::optional<int64_t> multicast;  // Bit r: CTA r receives the data.
  bool signals_pair_leader = false;  // cta_group::2.
  std::optional<Reduction> reduction;
};

// cp.async.bulk.tensor and cp.reduce.async.bulk.tensor.
struct TensorIssue {
  TensorMap map;
  Direction direction = Direction::kLoad;
  std::vector<Expr> coords;
  std::vector<Expr> im2col_offsets;
  std::vector<Expr> gathered_rows;  // gather4 and scatter4: these replace coords[1].
  Expr shared_bytes;
  Delivery delivery;

  bool is_load() const { return direction == Direction::kLoad; }
};

// cp.async.bulk and cp.reduce.async.bulk.
struct BulkIssue {
  Space from = Space::kGlobal, to = Space::kShared;
  Expr from_bytes, to_bytes;
  int64_t size_bytes = 0;
  int64_t to_cta = 0;
  const TmaType* type = nullptr;  // Of a reduction.
  Delivery delivery;
  std::optional<int64_t> byte_mask;  // .cp_mask. Bit i: byte i of each 16 is stored.

  const char* mnemonic() const {
    return delivery.reduction ? "cp.reduce.async.bulk" : "cp.async.bulk";
  }
};

// A tensormap.replace for each field that differs, on a copy of the map in shared memory, and the
// tensormap.cp_fenceproxy that puts the copy back.
struct ReplaceIssue {
  TensorMap before, after;
};

// Each of `ctas` waits until its mbarrier has counted this many bytes.
struct WaitIssue {
  Expr expected_bytes;
  std::vector<int64_t> ctas;
};

// Who meets at a barrier: the threads of each CTA, or those of the whole cluster.
enum class BarrierScope : uint8_t { kBlock, kCluster };
constexpr auto Spellings(BarrierScope) { return std::array{"block", "cluster"}; }

struct BarrierIssue {
  BarrierScope scope = BarrierScope::kBlock;
};

// A step whose atom does not fit issues nothing.
using Issue = std::variant<std::monostate, LaneIssue, TensorIssue, BulkIssue, OperandIssue,
                           ReplaceIssue, WaitIssue, BarrierIssue>;

}  // namespace atomcheck
