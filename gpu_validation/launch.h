// A kernel that hands a program's issues to the real hardware.
//
// It is made from Issues alone, never from Moves. Addresses and operands are worked out on the host
// and read from a table, so the kernel's only logic is the instructions under test. A barrier
// follows every step.
#pragma once

#include <string>
#include <vector>

#include "src/ir/images.h"
#include "src/ir/program.h"

namespace atomcheck {

// Table entries.
using Words = std::vector<int64_t>;

// An mbarrier, and 8 spare bytes.
inline constexpr int64_t kMbarrierBytes = 16;

struct Launch {
  std::string ptx;
  Words table;
  std::vector<TensorMap> maps;
  int64_t blocks = 1;
  int64_t threads = 1;
  int64_t launched_threads = 1;  // With those that only the scaffolding needs.
  int64_t cluster_ctas = 1;
  int64_t register_file_bytes = 0;
  int64_t mbarriers = 1;      // They follow the image of shared memory.
  int64_t scratch_bytes = 0;  // Of shared memory, after those.
  // The instructions under test and their operands, without the scaffolding round them.
  std::string essence;
};

// All that the driver is told of a map, as text.
std::string EssenceOf(const TensorMap& map);

inline constexpr const char* kKernelName = "atomcheck_program";

// How a wait ended, as the kernel reports it.
enum class WaitOutcome : uint8_t { kBalanced, kSurplus, kNeverEnded };
constexpr auto Spellings(WaitOutcome) { return std::array{"balanced", "surplus", "never ended"}; }

// `target` is such as "sm_90a". The program must be placed.
Launch PrepareLaunch(const Program& program, const std::string& target);

// Each thread calls the module's function with two generic pointers, into global or shared memory.
// `addresses` has the two for thread 0, then for thread 1, and so on, in bytes.
Launch PrepareCall(const std::string& module, const std::string& function, Space from, Space to,
                   const Words& addresses);

}  // namespace atomcheck
