// A lowered document: the one meaning that the simulator, the solver and the GPU harness read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/ir/access.h"
#include "src/ir/issue.h"
#include "src/ir/move.h"
#include "src/ir/requirement.h"
#include "src/ir/tensor.h"

namespace atomcheck {

struct Step {
  Location location;
  std::string title;
  std::string from, to;  // Tensors, where it names any.
  Issue issue;
  std::vector<Move> moves;
  std::vector<Access> accesses;
  // Variables for the block's place along each mode of a global tensor. Only blocks within their
  // bounds run the step, unless it stays on the chip, which every block does.
  std::vector<Expr> block;
  bool stays_on_chip = false;
  int64_t tx_bytes = 0;
  // Of a load or a wait. Loads that are awaited together share one.
  int64_t mbarrier = 0;

  const std::string& tensor(Side side) const { return OnSide(side, from, to); }
  // The values of `block` in the block at `place`, if that block runs this step.
  std::optional<Assignment> InBlock(const std::vector<int64_t>& place) const;
};

// The machine that issues run on.
struct Target {
  const Architecture* architecture = nullptr;
  int64_t cluster_ctas = 1;
};

struct Program : Target {
  std::vector<Expr> symbols;  // The document's, then base addresses and stages.
  Expr assumed = true;
  std::vector<Tensor> tensors;
  std::vector<TensorMap> tensor_maps;
  std::vector<Step> steps;
  std::vector<Part> parts;
  int64_t threads = 1;
  int64_t register_file_bytes = 0;  // Of one thread.
  Evidence evidence = Evidence::kHardware;
  std::vector<std::string> assumptions;  // In words, for the report.

  const Tensor* FindTensor(std::string_view name) const;
  void Assume(const std::string& words);
  void RestOn(Evidence weaker) { evidence = std::min(evidence, weaker); }

  bool Uses(Space space) const;

  // Blocks along each mode, and the place of block `number`. For a program without symbols.
  std::vector<int64_t> Grid() const;
  std::vector<int64_t> PlaceOfBlock(int64_t number) const;
};

}  // namespace atomcheck
