// Follows tags through arithmetic, and decides `ensure` on them. Copies need none of this: they
// move each tag with its byte.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/ir/ensure.h"
#include "src/ir/rule.h"
#include "src/ir/tensor_map.h"
#include "src/number/product.h"
#include "src/origin/buffer.h"
#include "src/origin/tag.h"
#include "src/scalar/scalar.h"

namespace atomcheck {

// Byte b of lane l has tags[l * lane_pitch + b]. Null if all are plain.
struct LaneTags {
  const Tag* tags = nullptr;
  int lane_pitch = 0;
};
// The eight bytes of each lane's LaneValues.
using ResultTags = std::array<std::array<Tag, 8>, 32>;

// Each lies as the bytes of the matrix's view do.
struct ProductTags {
  const Tag *a = nullptr, *b = nullptr, *c = nullptr, *a_scales = nullptr, *b_scales = nullptr;
  Tag* d = nullptr;
};

// Who multiplies. It is asked only where the operands part.
struct ProductPlace {
  enum class Operand : uint8_t { kA, kB, kC };
  const PtxInstruction* instruction = nullptr;
  int64_t first_row = 0;  // Of the views, within the instruction's A and D.
  std::function<const PtxInstruction*(Operand, int64_t row, int64_t column)> writer_of;
  std::function<std::string()> who;  // "warp 2 of block (1,0)"
};

// Counted from a buffer's start.
struct WrittenRun {
  int64_t first_byte = 0, end_byte = 0;
};

// Global memory after the run.
struct FinalMemory {
  std::function<void(uint64_t address, std::span<uint8_t> bytes, std::span<Tag> tags)> read;
  std::function<const PtxInstruction*(uint64_t address)> writer_of;  // Null if none wrote it.
  // If only a part of the grid has run: where it has written, in the buffer at this address.
  // Elements that it has left alone are then no fault.
  std::function<std::vector<WrittenRun>(uint64_t address)> written_in;
  // If other runs have the rest of the grid: whether these bytes of the buffer at this address are
  // written only by them. They then check the element.
  std::function<bool(uint64_t address, int64_t first_byte, int64_t count)> is_left_to_others;
};

// Why a statement is not proved. With a rule it is refuted, and without it is undecided.
struct EnsureFault {
  const Ensure* statement = nullptr;
  std::optional<Rule> rule;
  const PtxInstruction* place =
      nullptr;  // Where things part. Null if only the statement has a place.
  const PtxInstruction* other = nullptr;
  std::string message;
  std::vector<std::pair<std::string, Int>> witness;
};

class OriginTracker {
 public:
  // Both outlive it. Unless it `computes_products`, the values of MMAs' results are stand-ins.
  OriginTracker(std::span<const GlobalBuffer> buffers, std::span<const Ensure> statements,
                bool computes_products);
  OriginTracker(OriginTracker&&) noexcept;
  OriginTracker& operator=(OriginTracker&&) noexcept;
  ~OriginTracker();

  // For each lane in `lanes`, the tags of each output's first `output_bytes` bytes, which may be
  // more than its type has. Some input is not plain, and none is kPeek.
  void Propagate(const PtxInstruction& place, const ScalarInstruction& instruction, uint32_t lanes,
                 const LaneValues* values, const LaneTags* tags, const int* output_bytes,
                 ResultTags* results);

  // Before Multiply, if that is called at all, so C's values are still there.
  void Propagate(const ProductPlace& place, const MatrixProduct& product, const ProductTags& tags);

  // One element that an atomic or a reducing copy combines into memory.
  void Reduce(const PtxInstruction& place, Reduction reduction, NumberFormat format,
              uint64_t old_value, std::span<Tag> element, uint64_t operand_value,
              const Tag* operand);

  // Whether what the second tag stands for is as far on from the first as the third is from it.
  bool AreEvenlySpaced(Tag first, Tag second, Tag third);

  // At most one fault of each rule for each statement and place.
  std::vector<EnsureFault> Check(const FinalMemory& memory);
  // Such as the narrowing conversions on the way of what Check has proved.
  std::vector<std::string> Assumptions() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace atomcheck
