#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/tma_tables.h"
#include "src/document/readers.h"
#include "src/expr/evaluate.h"
#include "src/layout/formula_layout.h"
#include "src/layout/parse.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostCalls = 1 << 16;
constexpr int64_t kMostRegisters = 1 << 16;
constexpr int64_t kLargestBulkBytes = 1 << 20;
constexpr size_t kGatheredRows = 4;

std::optional<int64_t> ReadLaunchedThreads(const Node& entry) {
  if (!entry.Find("launched_threads")) return std::nullopt;
  return entry.Get("launched_threads").Integer(1, kMostThreads);
}

// Each such tensor stands for one CTA's part, so a step between two must find the same part in
// both.
void CheckSameParts(const TensorDecl& from, const TensorDecl& to) {
  if (!from.linear || !to.linear) return;
  const auto parts = [](const LinearLayout& layout) {
    const bool is_split = layout.OfOneBlock().shape != layout.shape;
    return is_split ? layout[LinearAxis::kBlock] : Bases{};
  };
  if (parts(*from.linear) == parts(*to.linear)) return;
  throw InputError(Cat(from.name, " and ", to.name, " lie differently over the CTAs, so this copy ",
                       "goes between CTAs; write it for one CTA's tiles"));
}

void ReadBothTensors(const Document& document, StepDecl& step) {
  step.from = document.TensorNamed(step.source.Get("from")).name;
  step.to = document.TensorNamed(step.source.Get("to")).name;
  CheckSameParts(document.TensorNamed(step.source.Get("from")),
                 document.TensorNamed(step.source.Get("to")));
  if (const Node* stage = step.source.Find("stage")) step.stage = stage->Expression(document.scope);
}

bool IsGeneric(const InstructionPtr& instruction) {
  return instruction->from.is_generic || instruction->to.is_generic;
}

// A generic address lies in the space of the step's tensor, or else in `space`. Where no meaning
// has that space all are left, and the step is refuted for the first.
void SettleGenericSpace(const Document& document, const StepDecl& step, std::optional<Space> space,
                        std::vector<InstructionPtr>& meanings) {
  if (meanings.empty() || !IsGeneric(meanings[0])) return;
  const Side side = meanings[0]->from.is_generic ? Side::kSrc : Side::kDst;
  if (!step.tensor(side).empty()) space = document.TensorNamed(step.source.Get(KeyOf(side))).space;
  if (!space && meanings.size() > 1) {
    step.source.Get("instruction")
        .Fail("this takes a generic address; say where it points, as in space = \"shared\"");
  }
  const auto is_elsewhere = [&](const InstructionPtr& meaning) {
    return space && meaning->operand(side).space != *space;
  };
  if (!std::ranges::all_of(meanings, is_elsewhere)) {
    std::erase_if(meanings, is_elsewhere);
  } else if (const Node* key = step.source.Find("space")) {
    key->Fail(Cat("the address of this instruction cannot point into ", *space));
  } else {
    meanings.resize(1);
  }
}

CopyStep ReadCopy(const Document& document, StepDecl& step) {
  const Node& entry = step.source;
  entry.AllowKeys({"from", "to", "atom", "threads", "values", "tv", "tiler", "launched_threads",
                   "predicated", "repeats", "operands", "stage"});
  ReadBothTensors(document, step);
  CopyStep copy{.atom = entry.Find("atom") ? document.AtomNamed(entry.Get("atom")) : Atom{},
                .tiling = ReadCopyTiling(entry),
                .launched_threads = ReadLaunchedThreads(entry),
                .predicated = entry.BooleanOr("predicated", false)};
  SettleGenericSpace(document, step, std::nullopt, copy.atom.instructions);
  if (entry.Find("repeats")) copy.repeats = entry.Get("repeats").Integers(1);
  for (const Node& operand : entry.EntriesOf("operands")) {
    copy.atom.operands[operand.key] = operand.Expression(document.scope);
  }
  return copy;
}

// A list or a layout by lane, or by thread where it is longer than a warp; or an expression.
std::optional<Expr> ReadAddresses(const Node* node, const Scope& scope, RawStep& raw) {
  if (!node) return std::nullopt;
  const auto index = [&](int64_t length) {
    if (length < 1 || length > kMostThreads) {
      node->Fail(Cat('`', node->key, "` needs between 1 and ", kMostThreads, " addresses"));
    }
    if (raw.listed_lanes != 0 && raw.listed_lanes != length) {
      node->Fail("both lists of addresses must have the same length");
    }
    raw.listed_lanes = length;
    return raw.listed;
  };
  if (node->kind == Node::Kind::kArray) {
    return Expr::Lookup(node->Integers(INT64_MIN + 1), index(std::ssize(node->children)));
  }
  if (IsFormulaLayout(node->text)) {
    const TensorLayout layout = At(node->location, [&] { return ParseTensorLayout(node->text); });
    const Layout strides = *layout.Concrete();
    return layout.swizzle(
        layout.PlainOffset(Unflatten(index(strides.size()), strides.mode_sizes())));
  }
  if (node->text.contains(':') && !node->text.contains('?')) {
    const Layout layout = node->AsLayout();
    return layout(index(layout.size()));
  }
  return node->Expression(scope);
}

void ReadDescriptor(const Node& node, RawStep& raw) {
  if (!raw.instructions[0]->reads_descriptor())
    node.Fail(Cat(raw.instructions[0]->name, " takes no descriptor"));
  const MatrixDescriptor descriptor = At(node.location, [&] {
    return DecodeDescriptor(ReadDescriptorBits(node), MatrixFamily::kTcgen05);
  });
  if (!descriptor.mode->k_major)
    node.Fail("tcgen05.cp reads K-major tiles, whose swizzle modes are 0, 2, 4 and 6");
  if (!raw.from_addresses) raw.from_addresses = descriptor.start_bytes;
  raw.operands = {{"leading_bytes", descriptor.leading_bytes},
                  {"stride_bytes", descriptor.stride_bytes},
                  {"swizzle_bytes", descriptor.mode->swizzle->span_bytes},
                  {"base_offset", descriptor.base_offset}};
}

bool DependsOnCall(const RawStep& raw) {
  std::vector<Expr> written = {raw.active, raw.addresses.value_or(0),
                               raw.from_addresses.value_or(0), raw.to_addresses.value_or(0)};
  for (const auto& [name, value] : raw.operands) written.push_back(value);
  return Contains(VariablesIn(written), raw.call);
}

RawStep ReadRaw(const Document& document, StepDecl& step) {
  const Node& entry = step.source;
  entry.AllowKeys({"instruction", "addresses", "from_addresses", "to_addresses", "from", "to",
                   "launched_threads", "active", "calls", "register", "operands", "descriptor",
                   "stage", "space"});
  if (entry.Find("from") || entry.Find("to")) ReadBothTensors(document, step);
  if (step.from.empty()) entry.ForbidKeys({"stage"}, "a step that names no tensors");
  const Node& mnemonic = entry.Get("instruction");
  RawStep raw = RawStep::Of(mnemonic.String(), entry.IntegerOr("calls", 1, 1, kMostCalls));
  raw.instructions = document.InstructionsNamed(mnemonic);
  if (!IsGeneric(raw.instructions[0])) entry.ForbidKeys({"space"}, "a mnemonic that has its space");
  if (!step.from.empty()) entry.ForbidKeys({"space"}, "tensors");
  if (const Node* space = entry.Find("space")) raw.space = space->As<Space>();
  SettleGenericSpace(document, step, raw.space, raw.instructions);
  raw.launched_threads = ReadLaunchedThreads(entry);
  raw.first_register = entry.IntegerOr("register", 0, 0, kMostRegisters);

  Scope scope = document.scope;
  scope.insert({{"thread", raw.thread}, {"lane", raw.lane}, {"warp", raw.warp}});
  // A step that runs once has no use for a `call` of its own, so there a symbol may have the name.
  if (ExtentOf(raw.call) > 1 || !scope.contains("call")) scope["call"] = raw.call;
  raw.addresses = ReadAddresses(entry.Find("addresses"), scope, raw);
  raw.from_addresses = ReadAddresses(entry.Find("from_addresses"), scope, raw);
  raw.to_addresses = ReadAddresses(entry.Find("to_addresses"), scope, raw);
  raw.active = entry.ExpressionOr("active", true, scope);
  for (const Node& operand : entry.EntriesOf("operands")) {
    raw.operands[operand.key] = operand.Expression(scope);
  }
  if (document.scope.contains("call") && DependsOnCall(raw)) {
    throw InputError(
        "`call` names both a symbol and the number of this step's call; rename the symbol",
        entry.LocationOf("calls"));
  }
  if (const Node* descriptor = entry.Find("descriptor")) {
    entry.ForbidKeys({"operands"}, "`descriptor`");
    ReadDescriptor(*descriptor, raw);
  }
  return raw;
}

Delivery ReadDelivery(const Node& entry, const Document& document) {
  Delivery delivery{.cta = entry.IntegerOr("cta", 0, 0, document.cluster_ctas - 1),
                    .signals_pair_leader = entry.IntegerOr("cta_group", 1, 1, 2) == 2};
  if (entry.Find("multicast")) delivery.multicast = entry.Get("multicast").Integer(0, UINT16_MAX);
  if (entry.Find("reduce")) delivery.reduction = entry.Get("reduce").As<Reduction>();
  return delivery;
}

TmaStep ReadTma(const Document& document, StepDecl& step) {
  const Node& entry = step.source;
  const bool is_load = entry.Find("tma_load");
  const Direction direction = is_load ? Direction::kLoad : Direction::kStore;
  const std::string kind = Cat("tma_", direction);
  const std::string_view shared_key = KeyOf(SharedSide(direction));
  entry.AllowKeys({kind, "coords", "at", "smem", shared_key, "offset", "im2col_offsets", "rows",
                   "cta", "cta_group", "multicast", "reduce"});
  if (is_load) entry.ForbidKeys({"reduce"}, "a load");
  if (!is_load) entry.ForbidKeys({"multicast", "cta_group", "im2col_offsets"}, "a store");
  const MapDecl& map =
      document.MapBefore(document.steps.size(), document.MapNamed(entry.Get(kind)).map.name);
  const Scope& scope = document.scope;
  TmaStep tma{
      .map = map.map.name, .direction = direction, .delivery = ReadDelivery(entry, document)};
  OnSide(GlobalSide(direction), step.from, step.to) = map.tensor;
  if (const Node* name = entry.Find(shared_key)) {
    entry.ForbidKeys({"smem"}, Cat('`', shared_key, "`; use `offset`"));
    const TensorDecl& tensor = document.TensorNamed(*name);
    if (tensor.space != Space::kShared)
      name->Fail(Cat('`', tensor.name, "` is not in shared memory"));
    OnSide(SharedSide(direction), step.from, step.to) = tensor.name;
    tma.shared_bytes = entry.ExpressionOr("offset", 0, scope);
  } else {
    entry.ForbidKeys({"offset"}, "a bare address; use `smem`");
    tma.shared_bytes = entry.ExpressionOr("smem", 0, scope);
  }
  if (entry.Find("coords")) {
    entry.ForbidKeys({"at"}, "`coords`");
    tma.coords = entry.Get("coords").Expressions(scope);
  } else if (entry.Find("at")) {
    tma.at = entry.Get("at").Expressions(scope);
  } else {
    entry.Fail("a transfer needs `coords` or `at`");
  }
  if (const Node* offsets = entry.Find("im2col_offsets")) {
    tma.im2col_offsets = offsets->Expressions(scope);
    if (tma.im2col_offsets.size() != map.map.lower_corner.size()) {
      offsets->Fail("`im2col_offsets` needs an im2col map, and an entry for each of its corners'");
    }
  }
  if (const Node* rows = entry.Find("rows")) {
    tma.rows = rows->Expressions(scope);
    if (tma.rows.size() != kGatheredRows) rows->Fail("gather4 and scatter4 take four `rows`");
  }
  return tma;
}

// A tensor, or a bare space.
Space ReadBulkEnd(const Node& name, const Document& document, std::string& tensor_name) {
  if (name.String() == "global" || name.String() == "shared") return name.As<Space>();
  const TensorDecl& tensor = document.TensorNamed(name);
  tensor_name = tensor.name;
  return tensor.space;
}

BulkStep ReadBulk(const Document& document, StepDecl& step) {
  const Node& entry = step.source;
  entry.AllowKeys({"bulk_copy", "from", "to", "from_offset", "to_offset", "at", "cta", "to_cta",
                   "multicast", "reduce", "dtype", "byte_mask"});
  BulkStep bulk;
  BulkIssue& issue = bulk.issue;
  issue = {.from = ReadBulkEnd(entry.Get("from"), document, step.from),
           .to = ReadBulkEnd(entry.Get("to"), document, step.to),
           .from_bytes = entry.ExpressionOr("from_offset", 0, document.scope),
           .to_bytes = entry.ExpressionOr("to_offset", 0, document.scope),
           .size_bytes = entry.Get("bulk_copy").Integer(1, kLargestBulkBytes),
           .delivery = ReadDelivery(entry, document)};
  const auto is_reached = [](Space space) {
    return space == Space::kGlobal || space == Space::kShared;
  };
  const bool in_memory = is_reached(issue.from) && is_reached(issue.to);
  if (!in_memory || (issue.from == Space::kGlobal && issue.to == Space::kGlobal)) {
    entry.Fail(
        "a bulk copy goes between global and shared memory, or between two CTAs' shared memory");
  }
  if (step.from.empty() != step.to.empty()) entry.Fail("name two tensors, or two spaces");
  if (issue.from == Space::kShared) entry.ForbidKeys({"multicast"}, "a copy from shared memory");
  if (issue.from == Space::kGlobal) entry.ForbidKeys({"reduce"}, "a copy from global memory");
  if (issue.from != issue.to) entry.ForbidKeys({"to_cta"}, "global memory");
  if (issue.from == issue.to || step.from.empty()) entry.ForbidKeys({"at"}, "no global tensor");
  if (issue.to != Space::kGlobal) entry.ForbidKeys({"byte_mask"}, "a copy to shared memory");
  if (issue.delivery.reduction) entry.ForbidKeys({"byte_mask"}, "`reduce`");
  if (const Node* mask = entry.Find("byte_mask")) issue.byte_mask = mask->Integer(0, UINT16_MAX);
  issue.to_cta = entry.IntegerOr("to_cta", issue.delivery.cta, 0, kMostClusterCtas - 1);
  if (entry.Find("at")) {
    entry.ForbidKeys({issue.from == Space::kGlobal ? "from_offset" : "to_offset"}, "`at`");
    bulk.at = entry.Get("at").Expressions(document.scope);
  }
  if (!issue.delivery.reduction) {
    entry.ForbidKeys({"dtype"}, "a copy that has no `reduce`");
  } else if (entry.Find("dtype") || step.to.empty()) {
    issue.type = &FindTmaType(entry.Get("dtype").String());
  } else {
    issue.type = &FindTmaType(document.TensorNamed(entry.Get("to")).type.name);
  }
  return bulk;
}

// It names two tensors, and nothing to copy them with.
bool IsOpen(const Node& entry) {
  return entry.Find("from") && entry.Find("to") && !entry.Find("instruction") &&
         !entry.Find("bulk_copy") && !entry.Find("tma_load") && !entry.Find("tma_store");
}

BarrierStep ReadBarrier(const Node& barrier) {
  if (barrier.kind == Node::Kind::kString) return {barrier.As<BarrierScope>()};
  if (!barrier.Boolean()) barrier.Fail("for no barrier, remove the step");
  return {};
}

}  // namespace

StepDecl ReadStep(const Node& entry, const Document& document, bool may_be_open) {
  StepDecl step{.source = entry};
  if (entry.Find("atom") || (may_be_open && IsOpen(entry))) {
    step.action = ReadCopy(document, step);
  } else if (const Node* mnemonic = entry.Find("instruction")) {
    if (const auto matrix =
            At(mnemonic->location, [&] { return FindMatrixInstruction(mnemonic->String()); })) {
      step.action = ReadOperandStep(document, *matrix, step);
    } else {
      step.action = ReadRaw(document, step);
    }
  } else if (entry.Find("tma_load") || entry.Find("tma_store")) {
    step.action = ReadTma(document, step);
  } else if (entry.Find("bulk_copy")) {
    step.action = ReadBulk(document, step);
  } else if (entry.Find("tensormap_replace")) {
    step.action = ReadReplacement(entry, document);
  } else if (entry.Find("expect_tx")) {
    entry.AllowKeys({"expect_tx", "cta"});
    WaitStep wait{entry.Get("expect_tx").Expression(document.scope)};
    if (entry.Find("cta")) wait.cta = entry.Get("cta").Integer(0, document.cluster_ctas - 1);
    step.action = wait;
  } else if (entry.Find("barrier")) {
    entry.AllowKeys({"barrier"});
    step.action = ReadBarrier(entry.Get("barrier"));
  } else {
    const std::vector<std::string> kinds = {"atom",      "instruction",      "tma_load",
                                            "tma_store", "bulk_copy",        "expect_tx",
                                            "barrier",   "tensormap_replace"};
    for (const Node& key : entry.Table()) {
      const std::string suggestion = key.key.size() > 2 ? Suggestion(key.key, kinds) : "";
      if (suggestion.empty() || key.key == "from") continue;
      throw InputError(Cat("unknown key `", key.key, '`', suggestion), key.key_location);
    }
    entry.Fail(Cat("a step needs one of ", Join(kinds, ", "),
                   IsOpen(entry)
                       ? "\n`atomcheck suggest` lists the instructions that can make this copy"
                       : ""));
  }
  return step;
}

}  // namespace atomcheck
