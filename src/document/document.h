// A document as its author wrote it, typed and with every name resolved. docs/documents.md is the
// reference. Each declaration keeps its TOML, for locations and for fixes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/catalogue/atom.h"
#include "src/catalogue/mma.h"
#include "src/document/kernel_decl.h"
#include "src/ir/issue.h"
#include "src/ir/rule.h"
#include "src/ir/tensor.h"
#include "src/notation/linear_layout.h"

namespace atomcheck {

inline constexpr int64_t kLargestDocumentBytes = int64_t{4} << 20;
inline constexpr Int kLargestSymbol = Int{1} << 40;
inline constexpr std::initializer_list<std::string_view> kDocumentKeys = {
    "format",    "type",        "arch", "allow",  "symbols", "assume",
    "cluster",   "instruction", "atom", "global", "shared",  "tmem",
    "registers", "tensor_map",  "step", "ensure", "kernel"};

// Further modes of a tensor in shared or tensor memory are the stages of a pipeline.
inline constexpr size_t kMatrixRank = 2;

// Of a tensor that states neither its alignment nor its address.
constexpr int64_t UsualAlignBytes(Space space) { return space == Space::kGlobal ? 256 : 128; }

bool IsInteger(const ElementType& type);

struct ThreadsAndValues {
  Layout threads, values;
};
struct TvAndTiler {
  Layout tv;
  std::vector<int64_t> tiler;  // If empty, the tile is the whole tensor.
  CoordinateMapPtr map;        // As a Tiling's.
};
struct TiledMma {
  MmaFragment fragment;
  Layout warps;
  std::vector<Layout> tile;  // A permutation for each of M, N and K, or none.
  std::string name;          // As `mma` gives it: a name, or CuTe's print of the whole TiledMMA.
};
// make_tmem_copy: each thread holds what this atom gives it of a tensor in tensor memory.
struct TmemCopy {
  Atom atom;
  Layout tile;
  int64_t element_bits = 0;
  std::string tensor;
};
using TilingDecl = std::variant<ThreadsAndValues, TvAndTiler, TiledMma, TmemCopy>;

struct TensorDecl {
  std::string name;
  Node source;
  Space space = Space::kGlobal;
  ElementType type;
  TensorLayout layout;
  int64_t align_bytes = 0;
  std::optional<int64_t> address_bytes;
  std::optional<TilingDecl> tiling;
  std::vector<int64_t> register_shape;
  std::optional<ValueRange> values;
  std::vector<std::string> guesses;    // Where its pasted layout left something open.
  std::optional<LinearLayout> linear;  // With all its CTAs, if its layout was given so.

  // The catalogue's instructions that its `mma` may mean, or none.
  std::vector<const MmaForm*> MmaForms() const;
};

// Splits one mode of a tensor into two dimensions of its map.
struct Fold {
  int mode = 0;
  int64_t extent = 1;
  bool outermost = false;  // Where the outer of the two goes.
};

struct MapDecl {
  Node source;
  TensorMap map;  // Without its geometry where `tensor` gives that.
  std::string tensor;
  std::vector<Expr> tile;
  std::vector<int64_t> order;  // The tensor's modes, innermost first.
  std::optional<Fold> fold;
  std::string addressed_tensor;  // If `address` names one. The map's address then counts from it.
};

struct CopyStep {
  Atom atom;
  std::optional<TilingDecl> tiling;
  std::optional<int64_t> launched_threads;
  bool predicated = false;
  std::vector<int64_t> repeats;
};

// Its expressions are over the variables below. `listed` is the place in a list of addresses: the
// lane, or the thread where the list is longer than a warp.
struct RawStep {
  std::vector<InstructionPtr> instructions;
  Expr thread, lane, warp, listed, call;
  std::optional<Expr> addresses, from_addresses, to_addresses;
  int64_t listed_lanes = 0;  // The length of a list of addresses.
  std::optional<int64_t> launched_threads;
  Expr active = true;
  int64_t first_register = 0;
  Scope operands;
  std::string mnemonic;        // As it was written, which may leave the size open.
  std::optional<Space> space;  // Of a generic address, where no tensor gives it.

  // With its variables, and no addresses yet.
  static RawStep Of(std::string mnemonic, int64_t calls = 1);
};

struct TmaStep {
  std::string map;
  Direction direction = Direction::kLoad;
  std::optional<std::vector<Expr>> coords, at;
  std::vector<Expr> im2col_offsets;
  std::vector<Expr> rows;
  Expr shared_bytes;  // From the shared tensor's base, or else from 0.
  Delivery delivery;
};

struct BulkStep {
  BulkIssue issue;  // Its addresses count from the tensors' bases, where it names any.
  std::vector<Expr> at;
};

// tensormap.replace.
struct ReplaceStep {
  std::vector<Node> fields;  // The keys of a tensor map that it gives new values.
  MapDecl result;            // The whole map afterwards.
};

// One operand of all the wgmma or tcgen05.mma instructions that cover a tensor, or of one with a
// bare descriptor.
struct OperandStep {
  MatrixInstruction instruction;  // With what `shape` or `idesc` says of it.
  MatrixOperand operand = MatrixOperand::kA;
  std::vector<int64_t> shape;
  std::optional<uint32_t> instruction_descriptor;
  std::optional<Major> major;
  std::optional<uint64_t> descriptor;  // The first instruction's.
  Expr start_bytes;                    // Its start, from the tile's base.
  Expr row_step, k_step;               // Variables, which count instructions.
  std::optional<Expr> advance_bytes;   // Of the start. Else it follows the tensor's layout.

  // With its variables.
  static OperandStep Of(MatrixInstruction instruction, MatrixOperand operand);
};

struct WaitStep {
  Expr expected_bytes;
  std::optional<int64_t> cta;
};

struct BarrierStep {
  BarrierScope scope = BarrierScope::kBlock;
};

struct StepDecl {
  Node source;
  std::string from, to;       // Tensors, or empty.
  std::optional<Expr> stage;  // Of a shared tensor that has stages; else every one.
  std::variant<CopyStep, RawStep, TmaStep, BulkStep, OperandStep, ReplaceStep, WaitStep,
               BarrierStep>
      action;

  const std::string& tensor(Side side) const { return OnSide(side, from, to); }
};

struct Document {
  Node source;
  std::optional<ElementType> type;
  const Architecture* architecture = nullptr;  // If it names one.
  std::vector<Rule> allowed;
  Scope scope;                // Symbols and constants.
  std::vector<Expr> symbols;  // The variables among them.
  std::vector<Located<Expr>> assumptions;
  int64_t cluster_ctas = 1;
  std::vector<Located<InstructionPtr>> instructions;
  std::vector<Atom> atoms;
  std::vector<TensorDecl> tensors;
  std::vector<MapDecl> maps;
  std::vector<StepDecl> steps;
  std::optional<KernelDecl> kernel;  // In place of steps.

  // The map as the steps before `step` have left it. It must exist.
  const MapDecl& MapBefore(size_t step, const std::string& name) const;

  // These throw, with the nearest name, if there is none.
  const TensorDecl& TensorNamed(const Node& name) const;
  const MapDecl& MapNamed(const Node& name) const;
  std::vector<InstructionPtr> InstructionsNamed(const Node& name) const;
  // The document's own, one of CuTe's, or a bare mnemonic.
  Atom AtomNamed(const Node& name) const;
};

struct ReadOptions {
  std::string architecture;  // Overrides the document's.
  std::map<std::string, int64_t> symbol_values;
  // A step may then name two tensors and no more. It is a CopyStep whose atom has no name.
  bool allows_open_steps = false;
};

Document ReadDocument(std::string_view text, const ReadOptions& options = {});

}  // namespace atomcheck
