// A PTX module with every name resolved. It says nothing of what an instruction means.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "src/base/error.h"
#include "src/ptx/types.h"

namespace atomcheck {

enum class PtxSpace : uint8_t { kGlobal, kShared, kConst, kLocal, kParam };
constexpr auto Spellings(PtxSpace) {
  return std::array{"global", "shared", "const", "local", "param"};
}

struct PtxOperand {
  enum class Kind : uint8_t {
    kRegister,  // `index` is among the function's registers.
    kSpecial,   // `name` is such as "%tid.x".
    kInteger,
    kFloat32,   // 0f3F800000. `bits` are those of a float.
    kFloat64,   // 0d3FF0000000000000 or 1.0. `bits` are those of a double.
    kVariable,  // `index` is among the module's variables, and `bits` is added to its address.
    kFunction,  // `index` is among the module's functions.
    kLabel,     // `index` is the instruction that follows it, or one past the last.
    kSink,      // _
    kAddress,   // [parts[0] + bits], or [parts[0], parts[1], ...] as tensor copies have it.
    kVector,    // {parts...}
    kPair,      // parts[0]|parts[1]
    kList,      // (parts...) of a call, or the labels of a .branchtargets.
    kCarry,     // The flag that add.cc sets. No text names it.
    kOther,     // A texture, a call's prototype and the like, by `name`.
  };

  Kind kind = Kind::kSink;
  bool is_negated = false;  // !%p1
  uint32_t index = 0;
  uint64_t bits = 0;
  std::string name;
  std::vector<PtxOperand> parts;
};

// A place in the program that was compiled, from .loc.
struct PtxSource {
  std::string file;
  int line = 0;
  int column = 0;
  std::optional<uint32_t> inlined_at;  // Among the module's sources.
};

struct PtxInstruction {
  std::string mnemonic;             // "ld.shared.v2.b32"
  std::optional<PtxOperand> guard;  // A register.
  std::vector<PtxOperand> operands;
  Location location;               // In the PTX, from the guard to the semicolon.
  std::optional<uint32_t> source;  // Among the module's sources.
};

struct PtxRegister {
  std::string name;
  PtxType type = PtxType::kB32;
};

// Where an initializer holds an address, which only a launch can fill in.
struct PtxRelocation {
  int64_t offset_bytes = 0;
  int64_t size_bytes = 8;
  int64_t first_address_byte = 0;  // A mask such as 0xFF00(name) takes one byte of the address.
  PtxOperand target;               // A variable or a function.
  bool is_generic = false;
};

struct PtxVariable {
  std::string name;
  PtxSpace space = PtxSpace::kGlobal;
  PtxType type = PtxType::kB8;
  bool is_array = false;
  bool is_extern = false;  // In shared memory, it starts the launch's dynamic bytes.
  int64_t size_bytes = 0;
  int64_t align_bytes = 1;
  std::string initial_bytes;  // Zeros follow them.
  std::vector<PtxRelocation> relocations;
  Location location;
};

using Dim3 = std::array<int64_t, 3>;

struct PtxFunction {
  std::string name;
  Location location;
  bool is_entry = false;
  bool is_defined = false;
  // Variables in the param space, or registers.
  std::vector<PtxOperand> parameters, results;
  // Those that it uses. Two scopes' registers of one name are two; a vector's elements are one
  // each.
  std::vector<PtxRegister> registers;
  std::vector<PtxInstruction> instructions;
  std::optional<Dim3> required_threads, most_threads, required_cluster;
  std::optional<int64_t> most_registers;
};

struct PtxModule {
  std::string target;                  // "sm_90a"
  std::vector<PtxVariable> variables;  // Of every scope, parameters included.
  std::vector<PtxFunction> functions;
  std::vector<PtxSource> sources;
};

// It throws an InputError whose location is in `text`.
PtxModule ReadPtx(std::string_view text);

// By its plain or mangled name, or the only one if `name` is empty. It throws, and lists them.
const PtxFunction& FindEntry(const PtxModule& module, std::string_view name);

}  // namespace atomcheck
