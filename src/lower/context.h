// What the steps of a document share while they are lowered, and the entry point for each kind.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/contents/history.h"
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

struct LoweredMap {
  TensorMap map;
  MapGeometry geometry;
};

struct Context {
  const Document& document;
  const LowerOptions& options;
  Program program;

  std::map<std::string, bool> usable_atoms;
  std::map<std::string, LoweredMap> maps;  // As the steps so far have left them.
  std::optional<Expr> stage;
  Fills fills;
  Timeline timeline{1};
  std::map<size_t, std::vector<Moment>> moments;  // By step, one for each access.
  std::vector<std::pair<size_t, size_t>>
      awaited;                         // The steps of a load and of a wait that takes it.
  std::deque<Tensor> implied_tensors;  // What maps describe where the document names no tensor.
  std::map<size_t, std::string> operand_tensors;  // By step.

  // Whether the atom's shape is right. The first time, adds its requirements to the program.
  bool IsUsable(const Atom& atom, const InstructionPtr& instruction);
  // Gives the step the meaning of its issue.
  void Adopt(Meaning meaning, Step& step);
  const Tensor& TensorNamed(const std::string& name) const { return *program.FindTensor(name); }
  // The number of the step that is being lowered.
  size_t step() const { return program.steps.size(); }
};

void LowerStep(Context& context, const StepDecl& decl, const CopyStep& copy, Step& step,
               Part& part);
void LowerStep(Context& context, const StepDecl& decl, const RawStep& raw, Step& step, Part& part);
void LowerStep(Context& context, const StepDecl& decl, const TmaStep& tma, Step& step, Part& part);
void LowerStep(Context& context, const StepDecl& decl, const BulkStep& bulk, Step& step,
               Part& part);
void LowerStep(Context& context, const StepDecl& decl, const ReplaceStep& replace, Step& step,
               Part& part);
void LowerStep(Context& context, const StepDecl& decl, const OperandStep& operand, Step& step,
               Part& part);
void LowerStep(Context& context, const StepDecl& decl, const WaitStep& wait, Step& step,
               Part& part);
void LowerStep(Context& context, const StepDecl& decl, const BarrierStep& barrier, Step& step,
               Part& part);

// Gives loads that are in flight together, but awaited apart, an mbarrier each.
void NumberMbarriers(const Context& context, std::vector<Step>& steps);

// Derives the descriptor where a tensor gives it, and adds the driver's rules as a part.
void LowerTensorMap(Context& context, const MapDecl& decl);

// Order and contents. `step_parts` has a part for each step.
void RequireBetweenSteps(Context& context, std::vector<Part>& step_parts);
// Adds the waits and fences that the uses need, and the like, to the program's assumptions.
void StateWhatIsGranted(Context& context, const std::vector<Use>& uses);

}  // namespace atomcheck
