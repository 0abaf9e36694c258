// Looks for changes that mend a finding. Candidates are cheap guesses; each is verified against the
// whole document before it is offered.
#pragma once

#include <string>
#include <vector>

#include "src/check/edits.h"
#include "src/check/verify.h"
#include "src/ir/program.h"

namespace atomcheck {

// A document in each of its forms.
struct Subject {
  std::string_view text;
  const Document& document;
  const Program& program;

  Editor Edit() const { return Editor(text); }
  const TensorDecl* TensorNamed(const std::string& name) const;
  // The step that a finding is about, if it is about one.
  std::optional<size_t> StepOf(const Finding& finding) const;
};

struct Candidate {
  std::string summary;
  std::string text;
  // It changes how TMA moves a box, and must be shown to leave the same bytes.
  bool reshapes_transfers = false;
};
using Candidates = std::vector<Candidate>;

void AddFixes(const Subject& subject, const VerifyOptions& options, Solver& solver, Report& report);

// The guesses, most welcome first.
void ProposeConditions(const Subject& subject, const Finding& finding, Candidates& out);
void ProposeTrueTraits(const Subject& subject, const Finding& finding, Candidates& out);
void ProposeForSteps(const Subject& subject, const Finding& finding, Candidates& out);
void ProposeForBanks(const Subject& subject, const TensorDecl& tensor, Candidates& out);
void ProposePitch(const Subject& subject, const TensorDecl& tensor, int64_t align_bits,
                  Candidates& out);
void ProposeForTma(const Subject& subject, const Finding& finding, Candidates& out);
void ProposeSmallerBoxes(const Subject& subject, size_t map_index, Candidates& out);

// A candidate that gives a tensor another layout.
Editor WithLayout(Editor editor, const TensorDecl& tensor, const TensorLayout& layout,
                  Entries more = {});

}  // namespace atomcheck
