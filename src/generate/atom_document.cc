#include "src/generate/atom_document.h"

#include <numeric>

#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/document/document.h"
#include "src/document/edits.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {
namespace {

constexpr int64_t kMatrixRows = 8;

// Number of a row, and place within it -> column-major index in the tile, whose extents go to
// `tiler`.
Layout LayRows(const std::vector<int64_t>& shape, int along, int64_t row_elements, int64_t rows,
               bool is_matrix, std::vector<int64_t>& tiler) {
  if (shape.size() == 1) {
    tiler = {row_elements * rows};
    return {tiler[0], 1};
  }
  const int64_t fitting = std::max<int64_t>(shape[along] / row_elements, 1);
  // As in an MMA's A operand, matrices go down before they go across, two at most.
  const int64_t matrix_down =
      std::min(rows, shape[1 - along] >= 2 * kMatrixRows ? 2 * kMatrixRows : kMatrixRows);
  const int64_t across = std::gcd(is_matrix ? rows / matrix_down : rows, fitting);
  const int64_t down = rows / across;
  tiler = {row_elements * across, down};
  if (along == 1) std::swap(tiler[0], tiler[1]);
  const int64_t step = along == 0 ? 1 : tiler[0];
  const Leaf downwards{down, along == 0 ? tiler[0] : 1};
  const Leaf sideways{across, step * row_elements};
  return Layout::FromLeaves(
      {{row_elements, step}, is_matrix ? downwards : sideways, is_matrix ? sideways : downwards});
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

// The layout is that of the tensor in tensor memory, or of tcgen05.cp's source, whose rows go to
// lanes and whose columns to columns.
std::string TensorMemoryDocument(const std::string& atom, const Instruction& instruction,
                                 const std::string& layout, const std::vector<int64_t>& shape,
                                 const ElementType& type) {
  const std::string head = Cat("type = ", Quoted(type.name), '\n');
  const std::string step =
      Cat("step = [{ from = \"src\", to = \"dst\", atom = ", Quoted(atom), " }]\n");
  if (instruction.reads_descriptor()) {
    if (shape.size() != 2) throw InputError("the layout must have two modes: lanes and columns");
    const int64_t bits = instruction.by_element ? kByteBits : type.bits;
    const Layout rows = Layout::FromLeaves({{shape[0], kTmemLanePitchBits / bits}, {shape[1], 1}});
    return Cat(head, "shared.src = { layout = ", Quoted(layout),
               ", align = 1024 }\ntmem.dst = { layout = \"", rows, '"',
               instruction.by_element ? ", type = \"u8\"" : "", " }\n", step);
  }
  const bool loads = instruction.from.in_memory();
  const char* const tmem = loads ? "src" : "dst";
  return Cat(head, "tmem.", tmem, " = ", Quoted(layout), "\nregisters.", loads ? "dst" : "src",
             " = { atom = ", Quoted(atom), ", tensor = \"", tmem, "\" }\n", step);
}

}  // namespace

std::string AtomDocument(const std::string& atom_name, const std::string& layout_text,
                         const std::string& type) {
  int64_t element_bits = FindType(type).bits;
  const TensorLayout layout =
      ParseTensorLayout(ReadPrintedLayout(layout_text).CuteText(FindType(type).pitch_bits));
  const std::vector<int64_t> shape = ConcreteValues(layout.shape(), "an extent");
  Atom atom =
      Document().AtomNamed({.kind = Node::Kind::kString, .key = "--atom", .text = atom_name});
  if (atom.is_assignment) {
    atom.instructions = FindAssignments(Space::kShared, Space::kRegisters,
                                        atom.traits ? atom.traits->src.size() : element_bits);
    if (atom.instructions.empty())
      throw InputError(Cat("no instruction moves as many bits as ", atom_name));
  }
  const Instruction& instruction = *InstructionOf(atom, DefaultArchitecture());
  if (TensorMemorySide(instruction))
    return TensorMemoryDocument(atom_name, instruction, layout_text, shape, FindType(type));
  if (instruction.by_element) element_bits = kByteBits;
  const Traits traits = atom.traits
                            ? *atom.traits
                            : TrueTraits(instruction, instruction.ParameterValues(atom.operands));
  const bool stores = instruction.to.in_memory() && !instruction.from.in_memory();
  const Operand& rows = stores ? instruction.to : instruction.from;
  const bool is_matrix = instruction.lanes > 1;
  const int64_t row_elements =
      CeilDiv(rows.in_memory() || !is_matrix ? rows.bits : 128, element_bits);
  const int along = shape.size() > 1 && !(layout.modes[0][0].stride.Is(1) && shape[0] > 1) ? 1 : 0;
  const auto tiling = [&](const Layout& side) {
    Layout tv = InElements(side, element_bits, atom_name);
    if (!is_matrix) {
      const int64_t threads =
          std::gcd(instruction.architectures[0]->warp_lanes, CeilDiv(Product(shape), row_elements));
      tv = Layout({Layout(threads, row_elements), tv.mode(1)});
    }
    std::vector<int64_t> tiler;
    tv = CoalesceModes(Composition(
        LayRows(shape, along, row_elements, CeilDiv(tv.cosize(), row_elements), is_matrix, tiler),
        tv));
    return Cat("tv = ", Quoted(ToString(tv)), ", tiler = [", Join(tiler, ", "), ']');
  };
  const auto declare = [&](Side side) {
    const Operand& operand = instruction.operand(side);
    const std::string value =
        operand.in_memory() ? Quoted(layout_text)
                            : Cat("{ ", tiling(traits.of(side)), ", shape = [", Join(shape, ", "),
                                  ']', instruction.by_element ? ", type = \"u8\" }" : " }");
    return Cat(operand.space, '.', side, " = ", value, '\n');
  };
  return Cat("type = ", Quoted(type), '\n', declare(Side::kSrc), declare(Side::kDst),
             "step = [{ from = \"src\", to = \"dst\", atom = ", Quoted(atom_name), ", ",
             tiling(traits.ref), " }]\n");
}

}  // namespace atomcheck
