#include "src/generate/atom_document.h"

#include <numeric>

#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/document/writer.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {
namespace {

constexpr int64_t kMatrixRows = 8;
constexpr int64_t kSwizzledAlignBytes = 1024;

// How the runs of memory that one instruction moves are laid over a tensor.
struct Rows {
  int64_t elements = 0;  // Of each.
  int along = 0;         // The tensor's mode.
  bool form_matrices = false;
};

// Place within a row, and number of the row -> column-major index in the tile.
TvAndTiler LayRows(const std::vector<int64_t>& shape, const Rows& rows, int64_t count) {
  if (shape.size() == 1) return {Layout(rows.elements * count, 1), {rows.elements * count}};
  const int64_t fitting = std::max<int64_t>(shape[rows.along] / rows.elements, 1);
  // As in an MMA's A operand, matrices go down before they go across, two at most.
  const int64_t matrix_down =
      std::min(count, shape[1 - rows.along] >= 2 * kMatrixRows ? 2 * kMatrixRows : kMatrixRows);
  const int64_t across = std::gcd(rows.form_matrices ? count / matrix_down : count, fitting);
  const int64_t down = count / across;
  std::vector<int64_t> tiler = {rows.elements * across, down};
  if (rows.along == 1) std::swap(tiler[0], tiler[1]);
  const int64_t step = rows.along == 0 ? 1 : tiler[0];
  const Leaf downwards{down, rows.along == 0 ? tiler[0] : 1};
  const Leaf sideways{across, step * rows.elements};
  const Leaf in_row{rows.elements, step};
  return {rows.form_matrices ? Layout::FromLeaves({in_row, downwards, sideways})
                             : Layout::FromLeaves({in_row, sideways, downwards}),
          tiler};
}

Layout InElements(const Layout& bits, int64_t element_bits, const std::string& name) {
  std::vector<int64_t> numbers;
  for (int64_t bit = 0; bit < bits.mode(1).size(); bit += element_bits) {
    for (int64_t thread = 0; thread < bits.mode(0).size(); ++thread) {
      numbers.push_back((bits.mode(0)(thread) + bits.mode(1)(bit)) / element_bits);
    }
  }
  const std::optional<Layout> layout = FitLayout(numbers, bits.mode(0).size());
  const Leaf run = Coalesce(bits.mode(1)).leaves().front();
  if (!layout || run.stride != 1 || run.extent % element_bits != 0) {
    throw InputError(Cat(name, " does not keep ", element_bits, "-bit elements whole"));
  }
  return *layout;
}

Atom AtomWithInstructions(const std::string& name, int64_t element_bits) {
  Atom atom = Document().AtomNamed({.kind = Node::Kind::kString, .key = "--atom", .text = name});
  if (!atom.is_assignment) return atom;
  atom.instructions = FindAssignments(Space::kShared, Space::kRegisters,
                                      atom.traits ? atom.traits->src.size() : element_bits);
  if (atom.instructions.empty())
    throw InputError(Cat("no instruction moves as many bits as ", name));
  return atom;
}

// Its two tensors are named after the atom's sides.
class AtomTrial {
 public:
  AtomTrial(const std::string& atom, const std::string& layout, const ElementType& type)
      : printed_layout_(layout),
        layout_(ParseTensorLayout(
            ReadPrintedLayout(layout, {.element_bits = type.bits}).CuteText(type.pitch_bits))),
        shape_(ConcreteValues(layout_.shape(), "an extent")),
        atom_(AtomWithInstructions(atom, type.bits)),
        instruction_(InstructionOf(atom_, DefaultArchitecture())),
        // An instruction that unpacks gives each element a byte.
        unpacked_type_(instruction_->by_element ? FindType("u8") : type) {
    out_.SetType(type);
  }

  std::string Text() {
    CopyStep copy{.atom = {.name = atom_.name}};
    if (instruction_->reads_descriptor()) {
      DeclareMatrixCopy();
    } else if (const std::optional<Side> side = TensorMemorySide(*instruction_)) {
      DeclareTensorMemoryAccess(*side);
    } else {
      const Traits traits =
          atom_.traits ? *atom_.traits
                       : TrueTraits(*instruction_, instruction_->ParameterValues(atom_.operands));
      for (const Side each : kSides) Declare(each, traits);
      copy.tiling = TilingOf(traits.ref);
    }
    out_.Add(StepDecl{.from = ToString(Side::kSrc), .to = ToString(Side::kDst), .action = copy});
    return out_.Text();
  }

 private:
  TensorDecl TensorOn(Side side) const {
    return {.name = ToString(side), .space = instruction_->operand(side).space};
  }

  // The layout is that of tcgen05.cp's source, whose rows go to lanes and whose columns to columns.
  void DeclareMatrixCopy() {
    if (shape_.size() != 2) throw InputError("the layout must have two modes: lanes and columns");
    TensorDecl source = TensorOn(Side::kSrc);
    source.align_bytes = kSwizzledAlignBytes;
    out_.AddPrinted(source, printed_layout_);
    TensorDecl lanes = TensorOn(Side::kDst);
    lanes.type = unpacked_type_;
    lanes.layout = TensorLayout::From(Layout::FromLeaves(
        {{shape_[0], kTmemLanePitchBits / unpacked_type_.bits}, {shape_[1], 1}}));
    out_.Add(lanes);
  }

  void DeclareTensorMemoryAccess(Side in_memory) {
    out_.AddPrinted(TensorOn(in_memory), printed_layout_);
    TensorDecl registers = TensorOn(Opposite(in_memory));
    registers.tiling = TmemCopy{.atom = atom_, .tensor = ToString(in_memory)};
    out_.Add(registers);
  }

  void Declare(Side side, const Traits& traits) {
    TensorDecl tensor = TensorOn(side);
    if (tensor.space != Space::kRegisters) return out_.AddPrinted(tensor, printed_layout_);
    tensor.type = unpacked_type_;
    tensor.tiling = TilingOf(traits.of(side));
    tensor.register_shape = shape_;
    out_.Add(tensor);
  }

  Rows RowsOfInstruction() const {
    const Operand& from = instruction_->from;
    const Operand& row =
        instruction_->to.in_memory() && !from.in_memory() ? instruction_->to : from;
    const bool is_matrix = instruction_->lanes > 1;
    const bool is_column_major = layout_.modes[0][0].stride.Is(1) && shape_[0] > 1;
    return {CeilDiv(row.in_memory() || !is_matrix ? row.bits : kChunkBits, unpacked_type_.bits),
            shape_.size() > 1 && !is_column_major ? 1 : 0, is_matrix};
  }

  // `bits` is one of the traits' layouts.
  TvAndTiler TilingOf(const Layout& bits) const {
    const Rows rows = RowsOfInstruction();
    Layout tv = InElements(bits, unpacked_type_.bits, atom_.name);
    if (!rows.form_matrices) {
      const int64_t threads = std::gcd(instruction_->architectures[0]->warp_lanes,
                                       CeilDiv(Product(shape_), rows.elements));
      tv = Layout({Layout(threads, rows.elements), tv.mode(1)});
    }
    const TvAndTiler laid = LayRows(shape_, rows, CeilDiv(tv.cosize(), rows.elements));
    return {CoalesceModes(Composition(laid.tv, tv)), laid.tiler};
  }

  std::string printed_layout_;
  TensorLayout layout_;
  std::vector<int64_t> shape_;
  Atom atom_;
  InstructionPtr instruction_;
  ElementType unpacked_type_;
  DocumentWriter out_;
};

}  // namespace

std::string AtomDocument(const std::string& atom, const std::string& layout,
                         const std::string& type) {
  return AtomTrial(atom, layout, FindType(type)).Text();
}

}  // namespace atomcheck
