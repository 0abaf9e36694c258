#include "src/document/tables_of.h"

#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/document/printed_copy.h"
#include "src/expr/evaluate.h"
#include "src/ir/tensor_memory.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

template <typename T>
void PutIfAny(Node& table, std::string_view key, const std::optional<T>& value) {
  if (value) Put(table, key, *value);
}

// For a string or a list.
template <typename T>
void PutUnlessEmpty(Node& table, std::string_view key, const T& value) {
  if (!value.empty()) Put(table, key, value);
}

void PutUnlessZero(Node& table, std::string_view key, const Expr& value) {
  if (!value.Is(0)) Put(table, key, value);
}

void PutOperands(Node& table, const Scope& operands) {
  Node values;
  for (const auto& [name, value] : operands) Put(values, name, value);
  if (!operands.empty()) Put(table, "operands", values);
}

void PutTiling(Node& table, const ThreadsAndValues& tiling) {
  Put(table, "threads", tiling.threads);
  Put(table, "values", tiling.values);
}

void PutTiling(Node& table, const TvAndTiler& tiling) {
  Put(table, "tv", Tiling{.tv = tiling.tv, .map = tiling.map}.Text());
  PutUnlessEmpty(table, "tiler", tiling.tiler);
}

void PutTiling(Node& table, const TiledMma& mma) {
  Put(table, "mma", mma.name);
  Put(table, "operand", mma.fragment.operand);
  if (ReadPrintedMma(mma.name, mma.fragment.operand)) return;
  if (mma.warps != Layout()) Put(table, "warps", mma.warps);
  std::vector<Node> tile;
  tile.reserve(mma.tile.size());
  for (const Layout& mode : mma.tile)
    tile.push_back(mode == Layout(mode.size(), 1) ? ValueOf(mode.size()) : ValueOf(mode));
  PutUnlessEmpty(table, "tile", tile);
}

void PutTiling(Node& table, const TmemCopy& copy) {
  Put(table, "atom", copy.atom.name);
  Put(table, "tensor", copy.tensor);
}

void PutTiling(Node& table, const std::optional<TilingDecl>& tiling) {
  if (tiling) std::visit([&](const auto& kind) { PutTiling(table, kind); }, *tiling);
}

Node AddressTable(const ArgumentDecl::Address& address) {
  Node table;
  Put(table, "address_of", address.name);
  PutUnlessZero(table, "offset", address.offset_bytes);
  return table;
}

Node TensorAddressValue(const ArgumentDecl::Address& address) {
  return address.offset_bytes.Is(0) ? ValueOf(address.name) : AddressTable(address);
}

Node NumberValue(const ArgumentDecl::Number& number) {
  const auto* real = std::get_if<double>(&number.value);
  Node value =
      real ? Node{.kind = Node::Kind::kReal, .real = *real} : ValueOf(std::get<Expr>(number.value));
  if (!number.type) return value;
  Node table;
  Put(table, "value", value);
  Put(table, "type", number.type->name);
  return table;
}

Node ArgumentValue(const ArgumentDecl& argument, const Document& document) {
  if (const auto* address = std::get_if<ArgumentDecl::Address>(&argument.value)) {
    const bool is_tensor =
        std::ranges::contains(document.tensors, address->name, &TensorDecl::name);
    return is_tensor ? TensorAddressValue(*address) : AddressTable(*address);
  }
  if (const auto* map = std::get_if<ArgumentDecl::Map>(&argument.value)) return ValueOf(map->name);
  if (const auto* number = std::get_if<ArgumentDecl::Number>(&argument.value))
    return NumberValue(*number);
  Node list{.kind = Node::Kind::kArray};
  for (const ArgumentDecl& field : std::get<ArgumentDecl::Struct>(argument.value))
    list.children.push_back(ArgumentValue(field, document));
  return list;
}

void PutDriverTerms(Node& table, const MapDecl& decl) {
  const TensorMap& map = decl.map;
  Put(table, "dtype", map.type->name);
  Put(table, "address",
      decl.addressed_tensor.empty()
          ? AddressValue(map.address_bytes)
          : TensorAddressValue({decl.addressed_tensor, map.address_bytes}));
  Put(table, "dims", map.dims);
  Put(table, "strides", map.strides_bytes);
  if (map.mode == TmaMode::kTiled) {
    Put(table, "box", map.box);
  } else {
    Put(table, "mode", map.mode);
    Put(table, "channels_per_pixel", map.box.at(0));
    Put(table, "pixels_per_column", map.box.at(1));
    Put(table, "lower_corner", map.lower_corner);
    Put(table, "upper_corner", map.upper_corner);
  }
}

void PutTensorTerms(Node& table, const MapDecl& decl, const Document& document) {
  Put(table, "tensor", decl.tensor);
  Put(table, "tile", decl.tile);
  PutUnlessEmpty(table, "order", decl.order);
  const ElementType& own = document.TensorNamed(ValueOf(decl.tensor)).type;
  if (const TmaType* type = decl.map.type; type && type->name != own.name)
    Put(table, type->bits == own.bits ? "dtype" : "recast", type->name);
  if (!decl.fold) return;
  Node fold;
  Put(fold, "mode", int64_t{decl.fold->mode});
  Put(fold, "extent", decl.fold->extent);
  if (decl.fold->outermost) Put(fold, "outermost", TrueValue());
  Put(table, "fold", fold);
}

void PutTensors(Node& table, const StepDecl& step) {
  for (const Side side : kSides) PutUnlessEmpty(table, KeyOf(side), step.tensor(side));
}

void PutDelivery(Node& table, const Delivery& delivery) {
  PutUnlessZero(table, "cta", delivery.cta);
  if (delivery.signals_pair_leader) Put(table, "cta_group", int64_t{2});
  PutIfAny(table, "multicast", delivery.multicast);
  PutIfAny(table, "reduce", delivery.reduction);
}

void PutAction(Node& table, const StepDecl& step, const CopyStep& copy) {
  PutTensors(table, step);
  Put(table, "atom", copy.atom.name);
  PutOperands(table, copy.atom.operands);
  PutTiling(table, copy.tiling);
  PutUnlessEmpty(table, "repeats", copy.repeats);
  PutIfAny(table, "launched_threads", copy.launched_threads);
  if (copy.predicated) Put(table, "predicated", TrueValue());
}

void PutAddresses(Node& table, std::string_view key, const std::optional<Expr>& addresses,
                  const RawStep& raw) {
  if (!addresses) return;
  if (!Contains(VariablesIn({*addresses}), raw.listed)) return Put(table, key, *addresses);
  std::vector<Expr> list;
  list.reserve(raw.listed_lanes);
  for (int64_t place = 0; place < raw.listed_lanes; ++place)
    list.push_back(Substitute(*addresses, {{raw.listed, place}}));
  Put(table, key, list);
}

void PutAction(Node& table, const StepDecl& step, const RawStep& raw) {
  PutTensors(table, step);
  Put(table, "instruction", raw.mnemonic);
  PutIfAny(table, "space", raw.space);
  PutIfAny(table, "launched_threads", raw.launched_threads);
  if (ExtentOf(raw.call) != 1) Put(table, "calls", ExtentOf(raw.call));
  PutAddresses(table, "addresses", raw.addresses, raw);
  PutAddresses(table, "from_addresses", raw.from_addresses, raw);
  PutAddresses(table, "to_addresses", raw.to_addresses, raw);
  if (!raw.active.Is(1)) Put(table, "active", raw.active);
  PutUnlessZero(table, "register", raw.first_register);
  PutOperands(table, raw.operands);
}

void PutAction(Node& table, const StepDecl& step, const TmaStep& tma) {
  Put(table, Cat("tma_", tma.direction), tma.map);
  PutIfAny(table, "coords", tma.coords);
  PutIfAny(table, "at", tma.at);
  const Side shared = SharedSide(tma.direction);
  if (step.tensor(shared).empty()) {
    Put(table, "smem", tma.shared_bytes);
  } else {
    Put(table, KeyOf(shared), step.tensor(shared));
    PutUnlessZero(table, "offset", tma.shared_bytes);
  }
  PutUnlessEmpty(table, "im2col_offsets", tma.im2col_offsets);
  PutUnlessEmpty(table, "rows", tma.rows);
  PutDelivery(table, tma.delivery);
}

void PutAction(Node& table, const StepDecl& step, const BulkStep& bulk) {
  const BulkIssue& issue = bulk.issue;
  Put(table, "bulk_copy", issue.size_bytes);
  Put(table, "from", step.from.empty() ? ToString(issue.from) : step.from);
  Put(table, "to", step.to.empty() ? ToString(issue.to) : step.to);
  PutUnlessEmpty(table, "at", bulk.at);
  PutUnlessZero(table, "from_offset", issue.from_bytes);
  PutUnlessZero(table, "to_offset", issue.to_bytes);
  PutDelivery(table, issue.delivery);
  if (issue.from == issue.to) Put(table, "to_cta", issue.to_cta);
  if (issue.delivery.reduction) Put(table, "dtype", issue.type->name);
  PutIfAny(table, "byte_mask", issue.byte_mask);
}

void PutAction(Node& table, const StepDecl&, const ReplaceStep& replace) {
  Put(table, "tensormap_replace", replace.result.map.name);
  for (const Node& field : replace.fields) Put(table, field.key, field);
}

void PutAction(Node& table, const StepDecl& step, const OperandStep& operand) {
  Put(table, "instruction", operand.instruction.name);
  Put(table, "operand", operand.operand);
  PutUnlessEmpty(table, "from", step.from);
  PutUnlessEmpty(table, "to", step.to);
  PutUnlessEmpty(table, "shape", operand.shape);
  if (operand.instruction_descriptor)
    Put(table, "idesc", "0x" + Hex(*operand.instruction_descriptor, 8));
  PutIfAny(table, "major", operand.major);
  if (operand.descriptor) Put(table, "descriptor", DescriptorText(*operand.descriptor));
  PutIfAny(table, "advance", operand.advance_bytes);
}

void PutAction(Node& table, const StepDecl&, const WaitStep& wait) {
  Put(table, "expect_tx", wait.expected_bytes);
  PutIfAny(table, "cta", wait.cta);
}

void PutAction(Node& table, const StepDecl&, const BarrierStep& barrier) {
  Put(table, "barrier",
      barrier.scope == BarrierScope::kBlock ? TrueValue() : ValueOf(barrier.scope));
}

Node StageTable(const SequenceStage& stage) {
  Node table;
  if (const auto* invocation = std::get_if<Invocation>(&stage)) {
    Put(table, "instruction", invocation->mnemonic);
    PutOperands(table, invocation->operands);
  } else {
    Put(table, "bytes", std::get<BytePermutation>(stage).bytes);
  }
  return table;
}

Node OperandTable(const Operand& operand) {
  Node table;
  Put(table, "space", operand.space);
  Put(table, "bits", operand.bits);
  if (!operand.in_memory()) return table;
  Put(table, "align", CeilDiv(operand.align_bits, kByteBits));
  Put(table, "lanes", operand.lanes);
  return table;
}

}  // namespace

bool IsAnySize(const Expr& symbol) {
  const VariableInfo& info = symbol.variable();
  return info.bounds.low == info.step && info.bounds.high + info.step > kLargestSymbol;
}

Node SymbolValue(const Expr& symbol) {
  if (symbol.constant()) return ValueOf(symbol);
  const VariableInfo& info = symbol.variable();
  if (!IsAnySize(symbol)) return ValueOf(Cat(info.bounds.low, "..", info.bounds.high));
  return ValueOf(info.step == 1 ? "?" : Cat("?{div=", info.step, '}'));
}

Node TableOf(const TensorDecl& tensor, const Document& document) {
  Node table;
  if (!document.type || document.type->name != tensor.type.name)
    Put(table, "type", tensor.type.name);
  if (tensor.space == Space::kRegisters) {
    PutTiling(table, tensor.tiling);
    PutUnlessEmpty(table, "shape", tensor.register_shape);
    return table;
  }
  Put(table, "layout", ToString(tensor.layout));
  if (const Node* regroup = tensor.source.Find("regroup"); regroup && !regroup->Boolean())
    Put(table, "regroup", *regroup);
  for (const char* key : {"data", "written", "variable"}) {
    if (const Node* given = tensor.source.Find(key)) Put(table, key, *given);
  }
  if (tensor.values) Put(table, "values", Cat(tensor.values->least, "..", tensor.values->most));
  if (tensor.address_bytes) {
    Put(table, "address",
        AddressValue(*tensor.address_bytes / (AddressUnitBits(tensor.space) / kByteBits)));
  } else if (tensor.align_bytes != 0 && tensor.align_bytes != UsualAlignBytes(tensor.space)) {
    Put(table, "align", tensor.align_bytes);
  }
  return table;
}

// A map in the driver's terms says all that the driver is given, so that a finding about any of it
// has a line to point at.
Node TableOf(const MapDecl& decl, const Document& document) {
  const TensorMap& map = decl.map;
  const bool says_all = decl.tensor.empty();
  Node table;
  if (says_all) {
    PutDriverTerms(table, decl);
  } else {
    PutTensorTerms(table, decl, document);
  }
  const auto is_one = [](const Expr& stride) { return stride.Is(1); };
  if (says_all || !std::ranges::all_of(map.element_strides, is_one))
    PutUnlessEmpty(table, "element_strides", map.element_strides);
  if (says_all || map.interleave != Interleave::kNone) Put(table, "interleave", map.interleave);
  Put(table, "swizzle", map.swizzle ? map.swizzle->name : "none");
  if (says_all || map.fill != Fill::kZero) Put(table, "oob_fill", map.fill);
  if (map.l2_promotion != L2Promotion::kNone) Put(table, "l2_promotion", map.l2_promotion);
  return table;
}

Node TableOf(const StepDecl& step) {
  Node table;
  std::visit([&](const auto& action) { PutAction(table, step, action); }, step.action);
  PutIfAny(table, "stage", step.stage);
  return table;
}

Node TableOf(const KernelDecl& kernel, const Document& document) {
  Node table;
  PutUnlessEmpty(table, "file", kernel.file);
  PutUnlessEmpty(table, "name", kernel.name);
  Put(table, "grid", kernel.grid);
  Put(table, "block", kernel.block);
  PutUnlessEmpty(table, "cluster", kernel.cluster);
  PutUnlessZero(table, "shared_bytes", kernel.shared_bytes);
  Put(table, "args", ArgumentValue({.value = kernel.arguments}, document));
  if (kernel.file.empty()) Put(table, "ptx", kernel.ptx);
  return table;
}

Node TableOf(const Traits& traits) {
  Node table;
  Put(table, "threads", traits.threads);
  Put(table, "src", traits.src);
  Put(table, "dst", traits.dst);
  Put(table, "ref", traits.RefText());
  PutIfAny(table, "val_id", traits.val_id);
  return table;
}

Node TableOf(const AtomDecl& atom) {
  std::vector<Node> stages;
  stages.reserve(atom.runs.size());
  for (const SequenceStage& stage : atom.runs) stages.push_back(StageTable(stage));
  const bool is_bare = stages.size() == 1 && std::holds_alternative<Invocation>(atom.runs[0]);
  Node table = is_bare ? stages[0] : Node{};
  if (!is_bare) PutUnlessEmpty(table, "sequence", stages);
  PutUnlessEmpty(table, "cute", atom.cute);
  if (!atom.traits) return table;
  for (const Node& entry : TableOf(*atom.traits).children) Put(table, entry.key, entry);
  return table;
}

Node TableOf(const ListedInstruction& instruction) {
  const auto column = [&](auto member) {
    std::vector<int64_t> values;
    values.reserve(instruction.elements.size());
    for (const ListedElement& element : instruction.elements) values.push_back(element.*member);
    return values;
  };
  Node table, comes_from;
  Put(table, "lanes", instruction.lanes);
  Put(table, "from", OperandTable(instruction.from));
  Put(table, "to", OperandTable(instruction.to));
  Put(table, "element_bits", instruction.element_bits);
  Put(comes_from, "lane", column(&ListedElement::from_lane));
  Put(comes_from, "element", column(&ListedElement::from_element));
  Put(table, "comes_from", comes_from);
  for (const auto& [key, member] : {std::pair{"writes", &ListedElement::is_written},
                                    {"reads", &ListedElement::is_read},
                                    {"defined", &ListedElement::is_defined}}) {
    if (std::ranges::contains(instruction.elements, false, member)) Put(table, key, column(member));
  }
  return table;
}

}  // namespace atomcheck
