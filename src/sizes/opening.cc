#include "src/sizes/opening.h"

#include "src/expr/tighten.h"
#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/launch/launch_limits.h"
#include "src/visits/boxes.h"

namespace atomcheck {
namespace {

constexpr Int kEndOfAddresses = Int{1} << 56;
constexpr int64_t kAddressBytes = 8;
constexpr Int kLargeSize = Int{1} << 24;

// An argument that is no struct, and where it lies.
struct PassedLeaf {
  const ArgumentDecl& decl;
  size_t parameter = 0;
  const ArgumentField& field;
};

void AddLeaves(const ArgumentDecl& argument, std::vector<const ArgumentDecl*>& leaves) {
  const auto* const fields = std::get_if<ArgumentDecl::Struct>(&argument.value);
  if (!fields) return leaves.push_back(&argument);
  for (const ArgumentDecl& field : *fields) AddLeaves(field, leaves);
}

std::vector<PassedLeaf> PassedLeaves(const SizeQuestion& question) {
  std::vector<PassedLeaf> passed;
  for (size_t parameter = 0; const ArgumentDecl& argument : question.document.kernel->arguments) {
    std::vector<const ArgumentDecl*> leaves;
    AddLeaves(argument, leaves);
    const std::vector<ArgumentField>& fields = question.prepared.arguments()[parameter].fields;
    for (size_t i = 0; i < leaves.size(); ++i)
      passed.push_back({*leaves[i], parameter, fields.at(i)});
    ++parameter;
  }
  return passed;
}

// Null unless it is a number with symbols.
const Expr* OpenNumberOf(const ArgumentDecl& argument) {
  const auto* const number = std::get_if<ArgumentDecl::Number>(&argument.value);
  const Expr* const value = number ? std::get_if<Expr>(&number->value) : nullptr;
  return value && !value->constant() ? value : nullptr;
}

bool AreNumbers(const std::vector<Expr>& exprs) { return VariablesIn(exprs).empty(); }

// Each mode begins where those with lesser strides end.
bool IsDense(const TensorView& leaves) {
  Formula span = 1;
  for (const size_t leaf : leaves.Order()) {
    const auto& [extent, stride] = leaves.modes[leaf];
    if (!extent.Is(1) && stride != span) return false;
    span = span * extent;
  }
  return true;
}

class Opener {
 public:
  Opener(const SizeQuestion& question, Algebra& algebra, Bridge& bridge)
      : question_(question), algebra_(algebra), bridge_(bridge), open_{question.launch} {}

  OpenLaunch Go(const Expr& assumed) try {
    const KernelDecl& kernel = *question_.document.kernel;
    if (!AreNumbers(Concat(Concat(kernel.block, kernel.cluster), {kernel.shared_bytes})))
      throw Unfollowed{.reason = "`block`, `cluster` or `shared_bytes` has a symbol"};
    const Substitution narrowed = Tighten(assumed);
    for (const Expr& symbol : question_.document.symbols)
      bridge_.AddSymbol(symbol, WithTrueBound(symbol, Substitute(symbol, narrowed), assumed));
    for (const TensorDecl& decl : question_.document.tensors) AddTensor(decl);
    for (size_t axis = 0; axis < open_.clusters.size(); ++axis) AddAxis(kernel.grid, axis);
    for (const PassedLeaf& leaf : PassedLeaves(question_)) AddField(leaf);
    for (const auto& [buffer, map] : question_.prepared.stored_maps())
      open_.stored_maps[buffer] = MapOf(map);
    return std::move(open_);
  } catch (const NoFormula&) {
    throw Unfollowed{
        .reason =
            "an expression of the document is more than sums, products, quotients and choices"};
  }

 private:
  // `K <= pitch` bounds K too, and much is plain only of numbers that fit in a register.
  Expr WithTrueBound(const Expr& symbol, const Expr& narrowed, const Expr& assumed) const {
    const Int high = narrowed.bounds().high;
    if (narrowed.constant() || high < kLargeSize) return narrowed;
    const Expr gap = Expr::Variable({.name = "gap", .bounds = {0, high - narrowed.bounds().low}});
    const Answer answer = question_.solver.Solve(assumed && Equal(symbol + gap, high), {gap},
                                                 Solver::kQuickEffort, IfNotLeast::kUnknown);
    const auto* const least = std::get_if<Assignment>(&answer);
    if (!least) return narrowed;
    VariableInfo info = narrowed.variable();
    info.bounds.high = high - (*least)(gap);
    return Expr::Variable(info);
  }

  void AddTensor(const TensorDecl& decl) {
    const GlobalBuffer& buffer = open_.sample.buffers[open_.tensors.size()];
    const TensorLayout& layout = decl.layout;
    const bool is_plain = layout.is_strided() && layout.offset.Is(0);
    if (decl.source.Find("written") || decl.source.Find("variable") ||
        layout.LeastPlainOffset().bounds().low < 0 ||
        (!is_plain && !AreNumbers({layout.GreatestPlainOffset(), layout.offset})))
      throw Unfollowed{
          .reason = Cat(
              decl.name,
              " is followed at one size only, since it is more than extents and positive strides")};
    OpenTensor& tensor = open_.tensors.emplace_back(decl.name, decl.type);
    tensor.align_bytes = Narrow(Gcd(decl.align_bytes, Int{buffer.address}));
    tensor.address = algebra_.NewVariable(
        decl.name + ".address",
        {buffer.address / tensor.align_bytes, kEndOfAddresses / tensor.align_bytes});
    const Expr& base_bytes = question_.program.FindTensor(decl.name)->base_bytes;
    if (!base_bytes.constant())
      bridge_.AddVariable(base_bytes, AddressOf(open_.tensors.size() - 1));
    tensor.size_bytes = buffer.size_bytes;
    if (is_plain) AddModes(layout, tensor);
    if (!decl.values) return;
    const Bounds held = IntegersOf(decl.type);
    tensor.values = {Most(bridge_.Import(decl.values->least), held.low),
                     Least(bridge_.Import(decl.values->most), held.high)};
  }

  void AddModes(const TensorLayout& layout, OpenTensor& tensor) const {
    TensorView leaves;
    Formula last = 0;
    for (const SymbolicLeaf& leaf : layout.leaves()) {
      const auto& [extent, stride] =
          leaves.modes.emplace_back(bridge_.Import(leaf.extent), bridge_.Import(leaf.stride));
      last = last + (extent - 1) * stride;
    }
    tensor.size_bytes =
        FloorQuotient(last * tensor.type.pitch_bits + tensor.type.bits + kByteBits - 1, kByteBits);
    tensor.is_dense = IsDense(leaves);
    if (leaves.modes.size() == layout.modes.size()) tensor.modes = std::move(leaves.modes);
  }

  Formula AddressOf(size_t tensor) const {
    return algebra_.Of(open_.tensors[tensor].address) * open_.tensors[tensor].align_bytes;
  }

  void AddAxis(const std::vector<Expr>& grid, size_t axis) {
    const int64_t ctas = open_.sample.cluster[axis];
    open_.clusters[axis] = axis < grid.size() ? FloorQuotient(bridge_.Import(grid[axis]), ctas) : 1;
    const Int most = std::min<Int>(open_.clusters[axis].bounds().high, kLargestGrid[axis] / ctas);
    if (most > 1)
      open_.cluster[axis] =
          algebra_.Of(algebra_.NewVariable(Cat("block_", kAxes[axis]), {0, most - 1}));
  }

  OpenMap MapOf(const MapArgument& argument) const {
    const TensorMap& map =
        *std::ranges::find(question_.program.tensor_maps, argument.map.name, &TensorMap::name);
    if (!argument.tensor || !AreNumbers(Concat(map.box, map.element_strides)))
      throw Unfollowed{.reason = Cat("the map ", map.name,
                                     " needs a tensor's address and a box with no symbols")};
    const size_t tensor = argument.tensor->buffer;
    const Expr& base_bytes = question_.program.FindTensor(open_.tensors[tensor].name)->base_bytes;
    OpenMap open{argument.map, bridge_.Import(map.address_bytes) - bridge_.Import(base_bytes) +
                                   AddressOf(tensor)};
    for (const Expr& dim : map.dims) open.dims.push_back(bridge_.Import(dim));
    for (const Expr& stride : map.strides_bytes)
      open.strides_bytes.push_back(bridge_.Import(stride));
    return open;
  }

  void AddField(const PassedLeaf& leaf) {
    OpenField field{leaf.parameter, leaf.field.offset_bytes};
    if (const auto* const map = std::get_if<MapArgument>(&leaf.field.value)) {
      field.size_bytes = kTensorMapBytes;
      field.value = MapOf(*map);
    } else if (const auto* const pointer = std::get_if<BufferPointer>(&leaf.field.value)) {
      const Formula offset_bytes =
          bridge_.Import(std::get<ArgumentDecl::Address>(leaf.decl.value).offset_bytes);
      const bool is_of_map = pointer->buffer >= open_.tensors.size();
      field.size_bytes = kAddressBytes;
      field.value = offset_bytes + (is_of_map ? open_.sample.buffers[pointer->buffer].address
                                              : AddressOf(pointer->buffer));
    } else if (const Expr* const number = OpenNumberOf(leaf.decl)) {
      field.size_bytes = std::ssize(std::get<std::string>(leaf.field.value));
      field.value = bridge_.Import(*number);
      field.is_float = !leaf.field.integers;
    } else {
      return;
    }
    open_.fields.push_back(std::move(field));
  }

  const SizeQuestion& question_;
  Algebra& algebra_;
  Bridge& bridge_;
  OpenLaunch open_;
};

}  // namespace

std::vector<Requirement> LaunchRequirements(const SizeQuestion& question) {
  Part part;
  const auto require = [&](Location location, const std::string& what, const Expr& value,
                           const Expr& holds, const std::string& why) {
    if (!holds.Is(1))
      ValueRequirement{Rule::kInvalidUse,    location, holds, what + " is ", value, ", but " + why,
                       Consequence::kRefusal}
          .AddTo(part);
  };
  const KernelDecl& kernel = *question.document.kernel;
  for (size_t axis = 0; const Expr& blocks : kernel.grid) {
    const Location location = kernel.source.LocationOf("grid");
    const std::string what = Cat("the grid's ", kAxes[axis]);
    require(location, what, blocks, blocks >= 1 && blocks <= kLargestGrid[axis],
            Cat("must be from 1 to ", kLargestGrid[axis]));
    const int64_t ctas = question.launch.cluster[axis++];
    require(location, what, blocks, IsMultiple(blocks, ctas),
            Cat("a cluster has ", ctas, " blocks along it"));
  }
  for (const PassedLeaf& leaf : PassedLeaves(question)) {
    const Expr* const number = OpenNumberOf(leaf.decl);
    if (!number || !leaf.field.integers) continue;
    const auto [least, most] = *leaf.field.integers;
    require(leaf.decl.location, "this argument", *number, *number >= least && *number <= most,
            Cat("parameter ", leaf.parameter + 1, " holds ", least, " to ", most));
  }
  return std::move(part.requirements);
}

OpenLaunch OpenedLaunch(const SizeQuestion& question, const Expr& assumed, Algebra& algebra,
                        Bridge& bridge) {
  return Opener(question, algebra, bridge).Go(assumed);
}

}  // namespace atomcheck
