// Runs of the kernel itself at one size, on the clusters and turns that matter.
#pragma once

#include <string>

#include "src/sizes/attempt.h"

namespace atomcheck {

Document DocumentAt(std::string_view text, ReadOptions read, const Settings& sizes);
// "M = 1, N = 16".
std::string SizesText(const Settings& sizes);
Settings SettingsOf(const std::vector<Expr>& symbols, const std::vector<Int>& sizes);
// Puts the sizes before each finding's message, and in its witness.
void NoteSizes(const Settings& sizes, std::vector<KernelFinding>& findings);

// Gives a table some of its `values`, unless it is too large for that.
void MakeUpTable(PreparedLaunch& prepared, size_t buffer);

// What the run finds, with the sizes noted. Nothing if there can be no such run.
std::optional<KernelOutcome> Replay(const SizeQuestion& question, const SizeAttempt& attempt,
                                    const Suspect& suspect);

}  // namespace atomcheck
