// A warp-level instruction, as the catalogue describes it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/expr/expr.h"
#include "src/expr/syntax.h"
#include "src/ir/access.h"
#include "src/ir/hardware.h"
#include "src/ir/side.h"
#include "src/ir/tensor_map.h"

namespace atomcheck {

// A memory operand that is not one contiguous run. Its bits are numbered run by run.
struct Runs {
  int64_t run_bits = 0;
  Expr address, run;  // Variables. Addresses are as the instruction counts them.
  Expr start;         // Of that run. It may use the instruction's parameters.
};

// How a memory operand is named. A matrix descriptor holds the address from before the swizzle.
enum class AddressForm : uint8_t { kPointer, kDescriptor };

// One side of an instruction. A lane's operand is `bits` of its registers, or the `bits` that
// follow the address it gives.
struct Operand {
  Space space = Space::kRegisters;
  int64_t bits = 0;
  int64_t align_bits = 1;
  int64_t lanes = 0;                // Later lanes' operands are ignored.
  bool misalignment_faults = true;  // Else what is moved is undefined.
  std::optional<Runs> runs;
  bool is_uniform = false;  // Every lane must give the first lane's address.
  // If not 0, that address is where the first lane's run starts, and each next lane's starts this
  // much further on.
  int64_t lane_pitch_bits = 0;
  AddressForm form = AddressForm::kPointer;
  // If not 0, the warps of a warpgroup take turns to own this many lanes of tensor memory.
  int64_t tmem_lanes_per_warp = 0;
  int64_t spoiled_bits = 0;  // A write leaves this many undefined after each run.
  // If not 0, elements of this width lie packed, and each arrives in the low bits of a byte.
  int64_t packed_bits = 0;
  bool is_generic = false;  // The mnemonic names no space, so the address tells it.
  // Where the lanes whose operands are ignored must give a valid address all the same.
  Architectures checks_idle_lanes;

  bool in_memory() const { return space != Space::kRegisters; }
};

// An integer operand, such as cp.async's src-size.
struct Parameter {
  Expr variable;  // Its name and legal range.
  std::optional<int64_t> usual;
  // With this value an instruction is predicated off without being skipped.
  std::optional<int64_t> masked;
  bool is_immediate = false;
  // It is the rank in the cluster of the CTA whose shared memory is reached, as mapa takes it.
  bool names_cta = false;
  // A descriptor's fields follow from the shared tensor's layout where a step leaves them out:
  // the span of its swizzle, or the bytes from the operand's first run to this one.
  bool is_swizzle_span = false;
  std::optional<int64_t> distance_to_run;
  // Where a step gives the operand of this name, this one is the lane's global address, in bytes
  // from the start of its tensor.
  std::string checked_against;
};

// A place among the operands of one side.
struct Position {
  Expr lane;
  Expr element;
};

// For every `each`, the element at `from` goes to `to`. One of the two is `each` itself.
// For ldmatrix.x1, (lane 5, element 1) takes `from` = (lane 1, element 3): halfword 3 of row 1.
struct Route {
  Position each;  // Two variables.
  int64_t element_bits = 0;
  Position from;
  Position to;
  Expr writes = true;   // Else the destination keeps its value.
  Expr reads = true;    // Else it becomes zero.
  Expr defined = true;  // Else the manual does not say what it becomes.
  // `to.lane` is each lane's own choice. A lane that several choose becomes undefined, and one that
  // none chooses zero.
  bool lanes_may_collide = false;
};

// What becomes of the lanes that are switched off while others of their warp run an instruction.
enum class InactiveLanes : uint8_t {
  kRefused,  // There must be none.
  kSkipped,  // They write nothing, and what is read from them is zero.
  kRun,      // They run it all the same.
};
constexpr auto Spellings(InactiveLanes) { return std::array{"refused", "skipped", "run"}; }

// Which lanes shared memory serves together, as a function of `lane`.
struct Phases {
  const Architecture* architecture = nullptr;  // If they hold for one only.
  int64_t banks = 0;                           // If not 0, instead of the architecture's.
  Expr lane;
  Expr phase;
  // Used instead when neighbouring lanes pair up on their addresses.
  std::optional<Expr> merged_phase;
  // If not 0, a phase also splits wherever its lanes read different global lines of this size.
  int64_t source_line_bytes = 0;
  std::string caveat;  // What a count rests on, where it is not exact.
};

struct Instruction {
  std::string name;
  Architectures architectures;
  // As it was spelled, it may have a qualifier that leaves it fewer architectures than its entry.
  std::string scarce_qualifier;
  int64_t cta_group = 0;  // What it names as .cta_group, if it does.
  int64_t lanes = 1;      // How many run it together.
  int64_t ctas = 1;       // How many CTAs of a cluster do the same when one issues it.
  Operand from;
  Operand to;
  Route route;
  std::optional<Reduction> reduction;  // How each element is combined with what it lands on.
  NumberFormat format = NumberFormat::kUnsigned;
  InactiveLanes inactive_lanes = InactiveLanes::kRefused;
  Proxy proxy = Proxy::kGeneric;
  Completion completion = Completion::kAtOnce;
  std::vector<Parameter> parameters;
  std::vector<Phases> phases;
  // For one that unpacks: the same, as if each source element had a byte of its own already.
  std::shared_ptr<const Instruction> by_element;
  bool is_wrapper = false;
  bool works_in_place = false;  // Its destination registers are its source's.
  std::string doubt;            // Why its route is not known. All that it writes is undefined.
  std::string assumption;       // What a proof takes for granted of operands that no step gives.
  std::string assembly;
  std::string source;
  Evidence evidence = Evidence::kUser;

  const Operand& operand(Side side) const { return OnSide(side, from, to); }
  bool reads_descriptor() const { return from.form == AddressForm::kDescriptor; }
  // The place among `parameters` of the one that names a CTA.
  std::optional<size_t> cta_parameter() const;
  // Whether it holds each global address to a buffer's size.
  bool checks_range() const;
  // With the banks filled in; nothing where they are not known.
  std::optional<Phases> PhasesOn(const Architecture& architecture) const;
  // The address, in bits, of an operand's bit.
  Expr AddressOf(const Operand& operand, const Expr& given_bits, const Expr& bit,
                 const std::vector<Expr>& parameter_values) const;
  // `expr` with values for the parameters.
  Expr Bound(const Expr& expr, const std::vector<Expr>& parameter_values) const;
  Route BoundRoute(const std::vector<Expr>& parameter_values) const;
  // A value for each parameter: from `operands`, or else the usual one.
  std::vector<Expr> ParameterValues(const Scope& operands) const;
};

// Assembly with these registers for the placeholders of `side`, which is "%from" or "%to".
std::string WithRegisters(std::string assembly, const std::string& side,
                          const std::vector<std::string>& registers);

}  // namespace atomcheck
