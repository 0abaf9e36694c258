// Documents made to be run on a device.
#pragma once

#include <array>
#include <string>

#include "src/simulate/simulate.h"

namespace atomcheck {

// Runs one catalogue entry on two warps, with scattered addresses and varied operands.
std::string ProbeDocument(const Instruction& instruction);

// Declares the fragment of the instruction's results, and stands for all of its fragments.
std::string ProbeDocument(const MmaForm& form);
// The instruction that such a document is for; none for a document that has anything else to run.
const MmaForm* ProbedMma(const Document& document);

// The document itself if it has steps or tensor maps. Otherwise a probe for each instruction that
// it defines, or that its atoms or MMAs name. Each comes with a suffix for its name.
std::vector<std::pair<std::string, std::string>> RunnableDocuments(const std::string& text,
                                                                   const Settings& settings);

// Adds the expect_tx that the simulator predicts for the document's loads, if it has any unawaited.
std::string WithWait(const std::string& text);

}  // namespace atomcheck
