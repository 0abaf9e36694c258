// Follows every bit through the PTX of a copy(), lane by lane.
//
// Naming the instruction is not enough: a wrapper may hand it registers in another order, or
// shuffle its result. The function takes two pointers, to the source's array and to the
// destination's.
#pragma once

#include <string>
#include <vector>

#include "src/catalogue/catalogue.h"
#include "src/import/imported/bit_route.h"
#include "src/ptx/module.h"

namespace atomcheck {

struct TraceRequest {
  int64_t lanes = 1;  // At least; an instruction for a whole warp asks for more.
  int64_t source_bytes = 0, destination_bytes = 0;
  bool in_place = false;
};

struct UsedInstruction {
  InstructionPtr instruction;
  std::string mnemonic;  // As the code has it.
  Scope operands;
};

struct Trace {
  BitRoute route;
  std::vector<UsedInstruction> used;  // Those of the catalogue, in order.
  std::string failure;                // Why the route is not known. Its spaces still may be.
  bool traps = false;
};

Trace TracePtx(const PtxFunction& function, const TraceRequest& request);

}  // namespace atomcheck
