// What the steps of a document share while they are lowered, and the entry point for each kind.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/contents/transfer.h"
#include "src/lower/lower.h"
#include "src/semantics/meaning.h"

namespace atomcheck {

// A map's dimensions in terms of its tensor's modes.
struct MapGeometry {
  struct Axis {
    int mode = 0;
    int64_t weight = 1;  // How many of the tensor's elements one step covers.
  };
  std::vector<Axis> axes;
  bool refused = false;  // By the driver, whatever the symbols.
};

// A transfer, and the step that makes it.
struct PlacedTransfer {
  size_t step = 0;
  Transfer transfer;
  // Steps with one key fill one tile between them.
  std::string group;
  int64_t cta = 0;  // Whose shared memory it writes, or else reads.
};

struct Context {
  const Document& document;
  const LowerOptions& options;
  Program program;

  std::map<std::string, bool> usable_atoms;
  std::vector<MapGeometry> geometries;  // One for each of the program's maps.
  std::vector<PlacedTransfer> transfers;
  std::optional<Expr> stage;
  std::map<int64_t, int64_t> pending_tx_bytes;  // By CTA.
  // The views, global and shared, that the first transfer of each group of TMA transfers set.
  std::map<std::string, std::pair<View, View>> group_views;
  std::deque<Tensor> implied_tensors;  // What maps describe where the document names no tensor.

  // Whether the atom's shape is right. The first time, adds its requirements to the program.
  bool IsUsable(const Atom& atom, const InstructionPtr& instruction);
  // Gives the step the meaning of its issue.
  void Adopt(Meaning meaning, Step& step);
  const Tensor& TensorNamed(const std::string& name) const { return *program.FindTensor(name); }
  void Record(Transfer transfer, std::string group, int64_t cta = 0) {
    transfers.push_back({program.steps.size(), std::move(transfer), std::move(group), cta});
  }
};

void LowerStep(Context& context, const StepDecl& decl, const CopyStep& copy, Step& step,
               Part& part);
void LowerStep(Context& context, const StepDecl& decl, const RawStep& raw, Step& step, Part& part);
void LowerStep(Context& context, const StepDecl& decl, const TmaStep& tma, Step& step, Part& part);
void LowerStep(Context& context, const StepDecl& decl, const BulkStep& bulk, Step& step,
               Part& part);
void LowerStep(Context& context, const StepDecl& decl, const WaitStep& wait, Step& step,
               Part& part);

// Derives the descriptor where a tensor gives it, and adds the driver's rules as a part.
void LowerTensorMap(Context& context, const MapDecl& decl);

// What holds between steps: coverage, barriers, and tensors that overlap. `step_parts` has a part
// for each step.
void RequireBetweenSteps(const Context& context, std::vector<Part>& step_parts);

}  // namespace atomcheck
