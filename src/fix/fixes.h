// Looks for changes that mend a finding. Candidates are cheap guesses; each is verified against the
// whole document before it is offered.
#pragma once

#include <string>
#include <vector>

#include "src/document/edits.h"
#include "src/ir/program.h"
#include "src/verify/verify.h"

namespace atomcheck {

// The document that has the findings, in each of its forms.
struct Faulty {
  std::string_view text;
  const Document& document;
  const Program& program;

  Editor Edit() const { return Editor(text); }
  const TensorDecl* TensorNamed(const std::string& name) const;
};

struct Candidate {
  std::string summary;
  std::string text;
  // It changes how TMA moves a box, and must be shown to leave the same bytes.
  bool reshapes_transfers = false;
};
using Candidates = std::vector<Candidate>;

void AddFixes(const Faulty& faulty, const VerifyOptions& options, Solver& solver, Report& report);

// The guesses, most welcome first.
void ProposeConditions(const Faulty& faulty, const Finding& finding, Candidates& out);
void ProposeTrueTraits(const Faulty& faulty, const Finding& finding, Candidates& out);
void ProposeForSteps(const Faulty& faulty, const Finding& finding, Candidates& out);
void ProposeForBanks(const Faulty& faulty, const TensorDecl& tensor, Candidates& out);
void ProposePitch(const Faulty& faulty, const TensorDecl& tensor, int64_t align_bits,
                  Candidates& out);
void ProposeForTma(const Faulty& faulty, const Finding& finding, Candidates& out);
void ProposeSmallerBoxes(const Faulty& faulty, size_t map_index, Candidates& out);

// A candidate that gives a tensor another layout.
Editor WithLayout(Editor editor, const TensorDecl& tensor, const TensorLayout& layout,
                  Entries more = {});

}  // namespace atomcheck
