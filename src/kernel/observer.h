// What a run tells of the copies that it makes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "src/ir/issue.h"
#include "src/origin/tag.h"
#include "src/ptx/module.h"

namespace atomcheck {

struct Executed {
  const PtxInstruction* instruction = nullptr;
  int64_t block = 0;   // Counted with x fastest.
  int64_t warp = 0;    // Within the block.
  uint32_t lanes = 0;  // Those that ran it.
};

// One warp's run of an instruction of the catalogue.
struct LaneCopyEvent {
  const std::shared_ptr<const Instruction>& entry;
  // What each lane gave, where that side is in memory: a global address, a byte of its CTA's shared
  // memory, or lane << 16 | column.
  const std::array<uint64_t, 32>&from_addresses, &to_addresses;
  // Each lane's value for each of the entry's parameters.
  std::span<const std::array<uint64_t, 32>> parameters;
};

// Bytes that a copy has just written, or that an MMA has read.
struct Landing {
  Space space = Space::kGlobal;
  int64_t block = 0;                  // Whose memory it is.
  uint64_t address = 0;               // In a register, its byte. In an MMA, the row.
  const PtxRegister* name = nullptr;  // Of a register.
  int64_t thread = 0;                 // Whose register it is. In an MMA, the k.
  MatrixOperand operand = MatrixOperand::kA;
  std::span<const Tag> tags;
};

class KernelObserver {
 public:
  virtual ~KernelObserver() = default;

  // The run starts over, so all that it has told is to be forgotten.
  virtual void OnRestart() {}
  virtual void OnLaneCopy(const Executed&, const LaneCopyEvent&) {}
  virtual void OnTensorCopy(const Executed&, const TensorIssue&, int64_t /*moved_bytes*/) {}
  virtual void OnBulkCopy(const Executed&, const BulkIssue&) {}
  // One operand, read from shared memory through a descriptor.
  virtual void OnDescriptorRead(const Executed&, const OperandIssue&) {}
  // An arrival, or a copy's bytes, on the mbarrier at that offset of a shared variable.
  virtual void OnMbarrierSignal(const Executed&, const PtxVariable&, int64_t /*offset_bytes*/) {}

  // These are many, so they are told only to one who asks.
  virtual bool WantsLandings() const { return false; }
  virtual void OnLanding(const Executed&, const Landing&) {}
};

}  // namespace atomcheck
