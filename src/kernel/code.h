// A kernel decoded once into typed operations. Every operand is a register: literals and special
// registers get ones of their own, which are set before a warp starts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/catalogue/catalogue.h"
#include "src/catalogue/mma_forms.h"
#include "src/ir/issue.h"
#include "src/kernel/launch.h"
#include "src/number/float_format.h"
#include "src/scalar/scalar.h"
#include "src/sync/warp_order.h"

namespace atomcheck {

using Reg = uint32_t;
using Pc = uint32_t;  // Counts the operations of all functions.

// Where an address points. kCluster is the shared memory of any CTA of the cluster.
enum class Window : uint8_t {
  kGeneric,
  kShared,
  kLocal,
  kConst,
  kParam,
  kCluster,
  kGlobal,
  kTensor
};

// A generic address is the window's base and the address within it.
inline constexpr int kWindowBits = 40;
constexpr uint64_t BaseOf(Window window) {
  const Window shown = window == Window::kCluster ? Window::kShared : window;
  return shown == Window::kGlobal ? 0 : uint64_t{static_cast<uint8_t>(shown)} << kWindowBits;
}
constexpr Window WindowOfGeneric(uint64_t address) {
  const uint64_t number = address >> kWindowBits;
  const bool is_global = number == 0 || number > static_cast<uint64_t>(Window::kParam);
  return is_global ? Window::kGlobal : static_cast<Window>(number);
}
// A shared address carries its CTA's rank from this bit up, and CUTLASS relies on it.
inline constexpr int kRankBit = 24;
// Calls' parameters lie in local memory, above any address of the kernel's own parameters.
inline constexpr uint64_t kFirstLocalAddress = 1 << 16;
inline constexpr uint64_t kFirstFunctionAddress = uint64_t{15} << kWindowBits;

struct Address {
  Reg base = 0;
  int64_t offset_bytes = 0;
  Window window = Window::kGeneric;
};

struct MemoryOrder {
  SyncScope scope = SyncScope::kWeak;
  bool acquires = false, releases = false;
};

// The actions. Where one names no registers, they are its Operation's `reads` and `writes`.
namespace action {

struct Unrecognized {
  std::string reason;
};
struct Idle {};  // A hint, or a sleep.
struct Compute {
  ScalarInstruction scalar;
  bool reads_clock = false;
};
struct Repack {};  // A move to or from a register of 128 bits.
struct CastAddress {
  enum class Kind : uint8_t { kToGeneric, kFromGeneric, kIsWithin, kMapToCta, kRankOf };
  Kind kind;
  Window window;
};

struct Jump {
  std::vector<Pc> targets;
};  // Among several, reads[0] chooses.
// A parameter or a result: a register, or bytes of local memory.
struct Passed {
  std::optional<Reg> reg;
  uint64_t address = 0;
  int64_t size_bytes = 0;
};
struct Call {
  Reg function = 0;
  std::vector<Passed> arguments, results;
};
struct Return {};
struct Exit {};
struct Trap {
  std::optional<Passed> assertion;  // Its text.
};
struct Print {
  Passed format, arguments;
  std::optional<Passed> result;
};

// One end of a copy of the catalogue.
struct CopyEnd {
  std::optional<Address> address;
  std::vector<Reg> registers;
};
struct LaneCopy {
  std::vector<InstructionPtr> entries;  // For a generic address, one for each space.
  CopyEnd from, to;
  int64_t register_bits = kRegisterBits;  // What each register gives or takes.
  bool extends_sign = false;
  std::vector<std::optional<Reg>> parameters;  // None for those that an address holds.
  MemoryOrder order;
  std::optional<Address> mbarrier;
};
struct Shuffle {
  enum class Mode : uint8_t { kUp, kDown, kButterfly, kIndex };
  Mode mode;
  InstructionPtr entry;
  Reg result = 0, source = 0, b = 0, c = 0;
  std::optional<Reg> in_range;
};
struct Atomic {
  enum class Kind : uint8_t { kReduce, kExchange, kCompareAndSwap };
  Kind kind = Kind::kReduce;
  Reduction reduction = Reduction::kAdd;
  NumberFormat format = NumberFormat::kUnsigned;
  int64_t element_bytes = 0, register_bytes = 0;
  Address address;
  std::vector<Reg> operands;
  Reg compared = 0;
  MemoryOrder order;
};
struct Vote {
  enum class Kind : uint8_t {
    kAll,
    kAny,
    kUniform,
    kBallot,
    kMatchAny,
    kMatchAll,
    kReduce,
    kElect,
    kActiveMask
  };
  Kind kind;
  bool negates = false;
  Reduction reduction = Reduction::kAdd;
  NumberFormat format = NumberFormat::kUnsigned;
  bool passes_nan = false, takes_magnitudes = false;
};

struct WarpBarrier {
  Reg mask = 0;
};
struct BlockBarrier {
  enum class Kind : uint8_t { kSync, kArrive, kCount, kAll, kAny };
  Kind kind = Kind::kSync;
  Reg id = 0;
  std::optional<Reg> threads, vote;
  bool negates = false;
};
struct ClusterArrive {
  bool releases = true;
};
struct ClusterWait {};
struct SetRegisters {
  int64_t count = 0;
};

struct MbarrierInit {
  Address address;
  std::optional<Reg> arrivals;
};  // With none, it is inval.
struct MbarrierSignal {
  Address address;
  std::optional<Reg> arrivals, expected_bytes, landed_bytes;
  bool drops = false, releases = false, must_not_complete = false;
};
// cp.async.mbarrier.arrive.
struct SignalCopies {
  Address address;
  bool adds_arrival = true;
};
struct MbarrierWait {
  Address address;
  Reg phase = 0;
  bool is_parity = false, acquires = true;
};

struct Fence {
  enum class Kind : uint8_t {
    kMemory,
    kMbarrierInit,
    kAsync,
    kMapRelease,
    kWgmma,
    kTensorBefore,
    kTensorAfter
  };
  Kind kind;
  MemoryOrder order;
  Window window = Window::kGeneric;
};
enum class Queue : uint8_t { kCopies, kBulk, kBulkReads, kWgmma, kTensorLoads, kTensorStores };
// It commits a group, waits for all but `pending`, or does both.
struct Groups {
  Queue queue;
  bool commits = false;
  std::optional<uint64_t> pending;
};

struct EngineCopy {
  bool is_store = false;
  Address from, to;  // A tensor map's address stands for the global end.
  std::optional<Address> mbarrier;
  std::optional<Reg> size_bytes, multicast, byte_mask;
  std::vector<Reg> coords, gathered_rows, im2col_offsets;
  TmaMode mode = TmaMode::kTiled;
  std::optional<Reduction> reduction;
  const TmaType* type = nullptr;
  bool signals_pair = false;
};
enum class MapPart : uint8_t {
  kAddress,
  kRank,
  kBox,
  kDim,
  kStride,
  kElementStride,
  kType,
  kInterleave,
  kSwizzle,
  kAtomicity,
  kFill
};
struct ReplaceInMap {
  Address map;
  MapPart part;
  size_t dimension = 0;
  Reg value = 0;
};
struct PublishMap {
  Address from, to;
  SyncScope scope = SyncScope::kGpu;
};
struct AcquireMap {
  Address map;
  SyncScope scope = SyncScope::kGpu;
};
struct TryCancel {
  Address response, mbarrier;
  bool is_multicast = false;
};
struct QueryCancel {};

// Of mma.sync: the registers, and which of their bytes and of each four lanes.
struct ScaleSource {
  Reg data = 0, byte = 0, thread = 0;
};
struct WarpMma {
  const MmaForm* form = nullptr;
  std::vector<Reg> a, b, c;
  bool saturates = false, counts_differences = false;
  std::optional<ScaleSource> a_scales, b_scales;
  int64_t scales = 0;
  const ElementType* scale_type = nullptr;
  Rounding rounding = Rounding::kNearestEven;
};
struct WarpgroupMma {
  MatrixInstruction instruction;
  std::vector<Reg> a;  // Empty if A has a descriptor.
  Reg a_descriptor = 0, b_descriptor = 0, keeps_d = 0;
  bool negates_a = false, negates_b = false, saturates = false;
  Major a_major = Major::kK, b_major = Major::kK;
};
struct TensorMma {
  MatrixInstruction instruction;
  Address d;
  std::optional<Address> a, a_scales, b_scales;
  Reg a_descriptor = 0, b_descriptor = 0, instruction_descriptor = 0, keeps_d = 0;
  std::vector<Reg> disabled_lanes;
  int halvings = 0;
};
struct TensorCommit {
  Address mbarrier;
  std::optional<Reg> multicast;
};
struct TensorColumns {
  enum class Kind : uint8_t { kAllocate, kFree, kRelinquish };
  Kind kind;
  int64_t ctas = 1;
  Address address;  // Where an allocation is noted, or what is freed.
  Reg columns = 0;
};

using Any = std::variant<Unrecognized, Idle, Compute, Repack, CastAddress, Jump, Call, Return, Exit,
                         Trap, Print, LaneCopy, Shuffle, Atomic, Vote, WarpBarrier, BlockBarrier,
                         ClusterArrive, ClusterWait, SetRegisters, MbarrierInit, MbarrierSignal,
                         SignalCopies, MbarrierWait, Fence, Groups, EngineCopy, ReplaceInMap,
                         PublishMap, AcquireMap, TryCancel, QueryCancel, WarpMma, WarpgroupMma,
                         TensorMma, TensorCommit, TensorColumns>;

}  // namespace action

// Which lanes must have come to an operation before any runs it.
enum class Gathering : uint8_t { kNone, kMask, kLiveLanes, kWholeWarp };

struct Operation {
  const PtxInstruction* text = nullptr;
  std::optional<Reg> guard;
  bool is_guard_negated = false;
  Gathering gathering = Gathering::kNone;
  Reg mask = 0;
  std::vector<Reg> reads, writes;
  action::Any action;

  template <typename Action>
  const Action* As() const {
    return std::get_if<Action>(&action);
  }
  // It touches nothing but its own lane's registers and place in the code.
  bool IsPure() const {
    return As<action::Compute>() || As<action::Jump>() || As<action::Idle>() ||
           As<action::Repack>() || As<action::CastAddress>();
  }
};

constexpr int64_t VolumeOf(const Dim3& extents) { return extents[0] * extents[1] * extents[2]; }

// Where a warp is in its launch.
struct WarpPosition {
  const KernelLaunch* launch = nullptr;
  Dim3 block{};
  int64_t rank = 0, first_thread = 0;
  int64_t shared_bytes = 0;
};
using SpecialValue = int64_t (*)(const WarpPosition&, int lane, int axis);
// What depends on the size of the grid, or on the cluster's place in it.
enum class GridNumber : uint8_t { kNone, kBlock, kBlocks, kCluster, kClusters };
struct SpecialRegister {
  SpecialValue value = nullptr;
  int axis = 0;
  bool is_scheduled = false, is_clock = false;
  GridNumber of_grid = GridNumber::kNone;
};
std::optional<SpecialRegister> FindSpecialRegister(std::string_view name);

struct RegisterInfo {
  const PtxRegister* declared = nullptr;
  int bits = 0;
  int pitch_bytes = 0;      // From one lane's to the next's.
  uint32_t first_byte = 0;  // In a warp's register file.
  int64_t definitions = 0;
  bool is_read = false;
  // At most one of these presets it. A shared address gets its CTA's rank added.
  std::optional<uint64_t> literal, shared_address;
  std::optional<SpecialRegister> special;
};

struct FunctionCode {
  Pc first = 0, end = 0;
  std::vector<action::Passed> parameters, results;
};

struct SharedVariable {
  const PtxVariable* declared = nullptr;
  uint64_t first_byte = 0, end_byte = 0;
};

struct Code {
  std::vector<Operation> operations;
  std::vector<std::optional<FunctionCode>> functions;  // As the module numbers them.
  Pc start = 0;
  std::vector<RegisterInfo> registers;
  uint32_t register_file_bytes = 0;
  int64_t first_shared_byte = 0, end_shared_byte = 0;
  std::vector<SharedVariable> shared_variables;
  int64_t local_bytes = 0;
  std::string parameters, constants;
  std::vector<uint64_t> parameter_addresses;
  std::vector<GlobalBuffer> variables;  // The module's own, in global memory.
  std::vector<std::string> variable_bytes;
  bool uses_tensor_memory = false;
  bool reads_flags = false;  // Some thread may learn something from another's strong write.
  bool loads_flags = false;  // It may do so with a load.

  // Null if the byte is in none.
  const SharedVariable* SharedVariableAt(uint64_t byte) const {
    for (const SharedVariable& variable : shared_variables) {
      if (variable.first_byte <= byte && byte < variable.end_byte) return &variable;
    }
    return nullptr;
  }
};

// An instruction that is not known becomes action::Unrecognized. It throws on one that is
// malformed.
Code Decode(const KernelLaunch& launch);

}  // namespace atomcheck
