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

// ptxas's errors for each statement, which is empty for one that it takes. They may use %a, %r and
// the registers %h0, %r0, %d0 and %q0 onwards, of 16 to 128 bits.
inline std::vector<std::string> PtxasErrors(const std::vector<std::string>& statements,
                                            const Architecture& target) {
  constexpr size_t kFirstLine = 5;
  const std::string ptx = Cat(".version 9.0\n.target ", target.name, "\n.address_size 64\n",
                              ".entry k() { .reg .b64 %a, %d<8>; .reg .b32 %r, %r<128>; .reg .b16 "
                              "%h<8>; .reg .b128 %q<8>;\n",
                              Join(statements, "\n"), "\n}\n");
  // For a virtual architecture it checks everything and generates no code.
  const std::string output = RunPtxas({"-arch", ReplaceAll(target.name, "sm_", "compute_"), "-o",
                                       Scratch("statements.o"), Scratch("statements.ptx", ptx)});
  std::vector<std::string> errors(statements.size());
  for (const std::string_view line : Split(output, '\n')) {
    const size_t place = line.find(", line ");
    if (place == std::string_view::npos || line.contains("; warning")) continue;
    // After a fatal error the later statements would seem to be taken.
    EXPECT_TRUE(line.contains("; error")) << line;
    const std::string rest(line.substr(place + std::string_view(", line ").size()));
    errors.at(std::stoul(rest) - kFirstLine) += rest.substr(rest.find(':') + 1);
  }
  return errors;
}

}  // namespace atomcheck
