// Asking ptxas about many statements in one run: it reports each error with its line.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "src/base/process.h"
#include "src/catalogue/tables.h"
#include "tests/support/commands.h"

namespace atomcheck {

inline Architectures NvidiasTargets() { return ArchitecturesFrom(FindArchitecture("sm_75")); }

inline std::string RunPtxas(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), std::filesystem::canonical(EnvironmentVariable("PTXAS")));
  return RunProcess(arguments, ".", std::chrono::seconds(300)).output;
}

inline constexpr size_t kFirstStatementLine = 5;

// What ptxas prints for one kernel of these statements. They may use %a, %r and the registers %h0,
// %r0, %d0 and %q0 onwards, of 16 to 128 bits. `machine` is "sm_", or "compute_" to generate no
// code.
inline std::string PtxasOutput(const std::vector<std::string>& statements,
                               const Architecture& target, std::string_view machine) {
  const std::string ptx = Cat(".version 9.0\n.target ", target.name, "\n.address_size 64\n",
                              ".entry k() { .reg .b64 %a, %d<8>; .reg .b32 %r, %r<128>; .reg .b16 "
                              "%h<8>; .reg .b128 %q<8>;\n",
                              Join(statements, "\n"), "\n}\n");
  return RunPtxas({"-O0", "-arch", ReplaceAll(target.name, "sm_", machine), "-o",
                   Scratch("statements.o"), Scratch("statements.ptx", ptx)});
}

// The errors for each statement, which are empty for one that ptxas takes.
inline std::vector<std::string> PtxasErrors(const std::vector<std::string>& statements,
                                            const Architecture& target) {
  const std::string output = PtxasOutput(statements, target, "compute_");
  // Only so much of a process's output is kept.
  EXPECT_TRUE(!output.contains("error") || output.ends_with("aborted due to errors\n"));
  std::vector<std::string> errors(statements.size());
  for (const std::string_view line : Split(output, '\n')) {
    const size_t place = line.find(", line ");
    if (place == std::string_view::npos || line.contains("; warning")) continue;
    // After a fatal error the later statements would seem to be taken.
    EXPECT_TRUE(line.contains("; error")) << line;
    const std::string rest(line.substr(place + std::string_view(", line ").size()));
    errors.at(std::stoul(rest) - kFirstStatementLine) += rest.substr(rest.find(':') + 1);
  }
  return errors;
}

}  // namespace atomcheck
