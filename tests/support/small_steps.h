// Short ways to write documents whose steps are right by themselves. Tiles are 2 rows of 64 f32.
#pragma once

#include <string>
#include <vector>

#include "src/base/text.h"

namespace atomcheck {

inline constexpr const char* kBarrierStep = "barrier = true";
inline constexpr const char* kClusterBarrierStep = "barrier = 'cluster'";
inline constexpr const char* kWaitStep = "expect_tx = 512";
// Thread t has column t. In the other tilings the two warps, or two neighbours, have each other's.
inline constexpr const char* kColumns = "(64,2):(2,1)";
inline constexpr const char* kOtherWarps = "((2,32),2):((64,2),1)";
inline constexpr const char* kNeighbours = "(((2,16),2),2):(((32,2),64),1)";

inline std::string CopyOf(const std::string& from, const std::string& to,
                          const std::string& more = "", const char* tv = kColumns) {
  return Cat("from = '", from, "', to = '", to, "', atom = 'UniversalCopy<float>', tv = '", tv,
             "', tiler = [2, 64]", more.empty() ? "" : ", ", more);
}

// One row, by a raw cp.async.
inline std::string RowOf(const std::string& from, const std::string& to, int row,
                         const std::string& more = "") {
  return Cat(
      "from = '", from, "', to = '", to,
      "', instruction = 'cp.async.ca.shared.global.4', launched_threads = 64, from_addresses = '",
      256 * row, " + 4 * thread', to_addresses = '", 256 * row, " + 4 * thread'",
      more.empty() ? "" : ", ", more);
}

inline std::string BulkOf(const std::string& from, const std::string& to,
                          const std::string& more = "") {
  return Cat("bulk_copy = 512, from = '", from, "', to = '", to, "'", more.empty() ? "" : ", ",
             more);
}

// It has the global tiles A, B and X, the shared tile s, the two stages st, and the registers r.
inline std::string DocumentOf(const std::string& declarations,
                              const std::vector<std::string>& steps) {
  return Cat("type = 'f32'\n", declarations, R"toml(
global.A = "(2,64):(64,1)"
global.B = "(2,64):(64,1)"
global.X = "(2,64):(64,1)"
shared.s = "(2,64):(64,1)"
shared.st = "(2,64,2):(64,1,128)"
registers.r = { tv = "(64,2):(2,1)", tiler = [2, 64] }
step = [{ )toml",
             Join(steps, " },\n{ "), " }]\n");
}

}  // namespace atomcheck
