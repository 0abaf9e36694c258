// Where each bit of a copy operation's result comes from, found by tracing it or by running it.
#pragma once

#include <string>
#include <vector>

#include "src/document/own_decls.h"
#include "src/ir/instruction.h"

namespace atomcheck {

struct BitSource {
  // kKept is a bit that the destination held before; kUnknown, one that could not be followed.
  enum class Kind : uint8_t { kUnknown, kUndefined, kZero, kOne, kKept, kSource };

  Kind kind = Kind::kUnknown;
  int8_t lane = 0;
  int32_t bit = 0;

  bool operator==(const BitSource&) const = default;
};

struct BitRoute {
  int64_t lanes = 1;
  Operand from, to;
  std::vector<BitSource> sources;  // For each bit of lane 0's result, then of lane 1's, and so on.

  BitSource& At(int64_t lane, int64_t bit) { return sources[lane * to.bits + bit]; }
  const BitSource& At(int64_t lane, int64_t bit) const { return sources[lane * to.bits + bit]; }
  bool IsKept(int64_t lane, int64_t bit) const { return At(lane, bit) == Kept(lane, bit); }

  static BitSource Kept(int64_t lane, int64_t bit) {
    return {BitSource::Kind::kKept, static_cast<int8_t>(lane), static_cast<int32_t>(bit)};
  }
  static BitSource Source(int64_t lane, int64_t bit) {
    return {BitSource::Kind::kSource, static_cast<int8_t>(lane), static_cast<int32_t>(bit)};
  }
  // One that writes nothing.
  static BitRoute Idle(int64_t lanes, const Operand& from, const Operand& to);
  static BitRoute Of(const Instruction& instruction, const Scope& operands);

  // Memory behind the last lanes' addresses, if nothing touches it, is no part of the operands.
  void DropIgnoredLanes();
};

// The route as a document's own instruction, in the widest elements that it keeps whole.
ListedInstruction ListedAs(std::string name, const BitRoute& route);

}  // namespace atomcheck
