#include "src/fix/intent.h"

#include <algorithm>
#include <set>

#include "src/document/tables_of.h"
#include "src/expr/syntax.h"
#include "src/fix/narrowing.h"
#include "src/fix/same_bytes.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

// Two readings of a text have their own variables, which only their names connect.
bool Same(const std::vector<Expr>& a, const std::vector<Expr>& b) {
  return Join(a, ",") == Join(b, ",");
}

bool HaveSameElements(const Tensor& a, const Tensor& b) {
  return a.name == b.name && a.space == b.space && a.type.name == b.type.name &&
         Same(a.shape(), b.shape());
}

// A recast or a fold counts the same bits in other units. It is exact at a size that all divide.
Int SampleBits(const TensorMap& map) {
  constexpr Int kRoundSize = 1 << 12;
  Assignment sample;
  for (const Expr& symbol : VariablesIn(map.dims)) sample.Set(symbol, kRoundSize);
  Expr bits = map.type->bits;
  for (const Expr& extent : map.dims) bits = bits * extent;
  return sample(bits);
}

bool OwnsWhatItStores(const Version& before, const TensorMap& was, const TensorMap& now) {
  const auto is_store = [&](size_t step) {
    return std::get<TmaStep>(before.document.steps[step].action).direction == Direction::kStore;
  };
  const std::vector<size_t> uses = before.UsesOfMap(was.name);
  return !uses.empty() && std::ranges::all_of(uses, is_store) && was.type == now.type &&
         Same(DimsAsStored(was), now.dims);
}

bool KeepsExtents(const Version& before, const Version& after) {
  const auto have_same_extents = [&](const MapDecl& a, const MapDecl& b) {
    if (a.tensor != b.tensor) return false;
    const bool is_unchanged = a.map.type == b.map.type && Same(a.map.dims, b.map.dims);
    return !a.tensor.empty() || is_unchanged || SampleBits(a.map) == SampleBits(b.map) ||
           OwnsWhatItStores(before, a.map, b.map);
  };
  return std::ranges::equal(before.program.tensors, after.program.tensors, HaveSameElements) &&
         std::ranges::equal(before.document.maps, after.document.maps, have_same_extents);
}

// Each of these takes out of a step how it is done, and leaves what it is for.
void ForgetMeans(CopyStep& copy) { copy = {.repeats = copy.repeats}; }
void ForgetMeans(WaitStep&) {}
void ForgetMeans(BarrierStep&) {}
void ForgetMeans(RawStep&) {}
void ForgetMeans(OperandStep& operand) {
  operand = OperandStep::Of(operand.instruction, operand.operand);
}
void ForgetMeans(BulkStep&) {}
void ForgetMeans(ReplaceStep&) {}
// An offset must still follow the symbols that it did. KeepsTransfers sees to the coordinates.
void ForgetMeans(TmaStep& tma) {
  tma.coords = tma.at = std::nullopt;
  const std::vector<Expr> symbols = VariablesIn({tma.shared_bytes});
  tma.shared_bytes = 0;
  for (const Expr& symbol : symbols) tma.shared_bytes = tma.shared_bytes + symbol;
}

bool OnlyOrders(const StepDecl& step) {
  return std::holds_alternative<WaitStep>(step.action) ||
         std::holds_alternative<BarrierStep>(step.action);
}

std::vector<std::string> PurposesOf(const Document& document) {
  std::vector<std::string> purposes;
  for (StepDecl step : document.steps) {
    if (OnlyOrders(step)) continue;
    std::visit([](auto& action) { ForgetMeans(action); }, step.action);
    purposes.push_back(ValueText(TableOf(step)));
  }
  return purposes;
}

size_t CountBuffers(const Document& document) {
  std::set<std::pair<std::string, std::string>> buffers;
  for (const StepDecl& step : document.steps) {
    if (const auto* tma = std::get_if<TmaStep>(&step.action))
      buffers.emplace(step.tensor(SharedSide(tma->direction)), ToString(tma->shared_bytes));
  }
  return buffers.size();
}

// Others may come between them. Waits and barriers may move, but none may go.
bool KeepsSteps(const Document& before, const Document& after) {
  const std::vector<std::string> kept = PurposesOf(after);
  auto next = kept.begin();
  for (const std::string& purpose : PurposesOf(before)) {
    next = std::find(next, kept.end(), purpose);
    if (next++ == kept.end()) return false;
  }
  return before.cluster_ctas == after.cluster_ctas &&
         std::ranges::count_if(after.steps, OnlyOrders) >=
             std::ranges::count_if(before.steps, OnlyOrders) &&
         CountBuffers(after) >= CountBuffers(before);
}

// Whether some step reads the tensor before any writes it by that name.
bool IsReadUnwritten(const Document& document, const std::string& name) {
  const auto first = std::ranges::find_if(
      document.steps, [&](const StepDecl& step) { return step.from == name || step.to == name; });
  return first != document.steps.end() && first->from == name;
}

bool MayOverlap(const Tensor& a, const Tensor& b) {
  const bool are_fixed =
      a.in_memory() && a.space == b.space && a.base_bytes.constant() && b.base_bytes.constant();
  return are_fixed && !(a.FirstBit() < b.EndBit() && b.FirstBit() < a.EndBit()).Is(0);
}

// How many places its elements have at most. It is less than their count in a broadcast, and where
// rows overlap.
int64_t CountPlaces(const Layout& layout) {
  int64_t places = 1;
  for (const Leaf& leaf : layout.leaves()) places *= leaf.stride == 0 ? 1 : leaf.extent;
  return std::min(places, layout.cosize());
}

// Elements of an input that share a place have one value, which they would lose if set apart.
bool KeepsSharedPlaces(const Version& before, const Version& after) {
  return std::ranges::all_of(before.document.tensors, [&](const TensorDecl& tensor) {
    if (tensor.layout.map && !tensor.layout.map->is_injective() &&
        IsReadUnwritten(before.document, tensor.name))
      return ToString(tensor.layout) == ToString(after.FindTensor(tensor.name)->layout);
    const std::optional<Layout> was = tensor.layout.Concrete();
    const std::optional<Layout> now = after.FindTensor(tensor.name)->layout.Concrete();
    return !was || !now || !IsReadUnwritten(before.document, tensor.name) ||
           CountPlaces(*was) == CountPlaces(*now);
  });
}

// What one tensor writes and another at the same address reads depends on both layouts.
bool KeepsViews(const Version& before, const Version& after) {
  const std::vector<Tensor>& tensors = before.program.tensors;
  const auto stays = [&](const Tensor& tensor) {
    const Tensor& now = *after.program.FindTensor(tensor.name);
    return ToString(tensor.layout) == ToString(now.layout) &&
           Same({tensor.base_bytes}, {now.base_bytes});
  };
  for (const Tensor& view : tensors) {
    if (!IsReadUnwritten(before.document, view.name)) continue;
    for (const Tensor& other : tensors) {
      const bool is_written =
          std::ranges::contains(before.document.steps, other.name, &StepDecl::to);
      if (&other != &view && is_written && MayOverlap(view, other) &&
          !(stays(view) && stays(other)))
        return false;
    }
  }
  return true;
}

// The rules whose breach means that an element does not arrive where it is read.
bool LosesData(Rule rule) {
  return rule == Rule::kNotCovered || rule == Rule::kWrongElement || rule == Rule::kOutOfBounds ||
         rule == Rule::kStaleRead;
}

int64_t CountHiddenLosses(const Report& report) {
  return std::ranges::count_if(
             report.checks,
             [](const Check& check) { return check.waived && LosesData(check.rule); }) +
         std::ranges::count_if(report.findings, [](const Finding& finding) {
           return finding.severity == Severity::kWarning && LosesData(finding.rule);
         });
}

}  // namespace

std::vector<Expr> DimsAsStored(const TensorMap& map) {
  const int64_t chunk = kChunkBits / Narrow(Gcd(kChunkBits, map.type->bits));
  std::vector<Expr> dims = map.dims;
  if (!dims.empty()) dims[0] = (dims[0] + chunk - 1) / chunk * chunk;
  return dims;
}

std::optional<Breach> FindBreach(const Version& before, const Version& after, Solver& solver) {
  if (!KeepsExtents(before, after)) return Breach::kExtents;
  if (!KeepsSteps(before.document, after.document)) return Breach::kSteps;
  if (!KeepsViews(before, after) || !KeepsSharedPlaces(before, after)) return Breach::kView;
  if (!IsHonestRestriction(before.document, AddedConditions(before.document, after.document),
                           solver))
    return Breach::kValues;
  return std::nullopt;
}

bool KeepsTransfers(const Version& before, const Version& after) {
  const auto has_same_box = [](const TensorMap& a, const TensorMap& b) {
    return a.type == b.type && Same(a.box, b.box);
  };
  if (std::ranges::equal(before.program.tensor_maps, after.program.tensor_maps, has_same_box))
    return true;
  return LeavesSameBytes(before.program, after.program) &&
         ReachesSameGlobalBytes(before.program, after.program);
}

bool HidesLoss(const Report& before, const Report& after) {
  return CountHiddenLosses(after) > CountHiddenLosses(before);
}

}  // namespace atomcheck
