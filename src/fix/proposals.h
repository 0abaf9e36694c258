// Cheap guesses at what might mend a finding. The search verifies each, holds it to the author's
// intent and measures its cost, so a guess need not be right.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/expr/syntax.h"
#include "src/fix/version.h"
#include "src/verify/report.h"

namespace atomcheck {

struct Proposal {
  Changes changes;
  // A fault that it knowingly brings, for the next proposal to mend.
  std::optional<Rule> opens;
};

// Ever stronger doses of one remedy, such as narrower atoms. Only the first that helps is wanted.
using Ladder = std::vector<Proposal>;

// The most welcome first.
struct Proposals {
  std::vector<Ladder> ladders;

  void Add(Proposal proposal) { ladders.push_back({std::move(proposal)}); }
  void Add(std::string words, std::function<void(Draft&)> make) {
    Add({.changes = {{std::move(words), std::move(make)}}});
  }
};

void ProposeConditions(const Version& faulty, const Finding& finding, Proposals& out);
void ProposeTrueTraits(const Version& faulty, const Finding& finding, Proposals& out);
void ProposeForCopies(const Version& faulty, const Finding& finding, Proposals& out);
void ProposeForTma(const Version& faulty, const Finding& finding, Proposals& out);
void ProposeForOperands(const Version& faulty, const Finding& finding, Proposals& out);
void ProposeForOrder(const Version& faulty, const Finding& finding, Proposals& out);

// What several of those share.
void ProposeForBanks(const Version& faulty, const TensorDecl& tensor, Proposals& out);
void ProposePitch(const Version& faulty, const TensorDecl& tensor, int64_t align_bits,
                  Proposals& out);
void ProposeSmallerBoxes(const Version& faulty, size_t map_index, Proposals& out);

Change LayOut(const std::string& tensor, const TensorLayout& layout);
Change UseSwizzle(const TensorMap& map, const TmaSwizzle& swizzle);
Change Align(const std::string& tensor, int64_t bytes);

// "[64, N]".
inline std::string ListText(const std::vector<Expr>& values) {
  return Cat('[', Join(values, ", "), ']');
}

}  // namespace atomcheck
