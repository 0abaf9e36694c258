#include "src/fix/cost.h"

#include <algorithm>
#include <map>

#include "src/expr/syntax.h"
#include "src/fix/narrowing.h"

namespace atomcheck {
namespace {

// How much a step takes, and how little it could.
struct Usage {
  int64_t actual = 1, ideal = 1;

  int64_t percent() const { return 100 * actual / std::max<int64_t>(ideal, 1); }
};

Usage WavefrontsOf(const Traffic& traffic) {
  return traffic.banks ? Usage{traffic.banks->wavefronts, traffic.banks->ideal_wavefronts}
                       : Usage{};
}

Usage SectorsOf(const Traffic& traffic) {
  return traffic.sectors ? Usage{traffic.sectors->sectors, traffic.sectors->ideal_sectors}
                         : Usage{};
}

Int SharedBytes(const Program& program) {
  Int bits = 0;
  for (const Tensor& tensor : program.tensors) {
    if (tensor.space == Space::kShared) bits += Assignment()(tensor.EndBit() - tensor.FirstBit());
  }
  return bits / kByteBits;
}

Int BoxBits(const TensorMap& map) {
  Expr bits = map.type->bits;
  for (const Expr& extent : map.box) bits = bits * extent;
  return Assignment()(bits);
}

std::string StridesOf(const TensorLayout& layout) {
  std::vector<Expr> strides;
  for (const SymbolicLeaf& leaf : layout.leaves()) strides.push_back(leaf.stride);
  return Join(strides, ",");
}

// "a, b and c".
std::string Listed(std::vector<std::string> items) {
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : Cat(Join(items, ", "), " and ", last);
}

class Bill {
 public:
  Bill(const Version& before, const Version& after) : before_(before), after_(after) {}

  void Symbols() {
    for (const Expr& condition : AddedConditions(before_.document, after_.document)) {
      const std::optional<Divisibility> divisibility = AsDivisibility(condition);
      const Int divisor = divisibility ? divisibility->divisor : 1;
      for (const Expr& symbol : VariablesIn({condition}))
        Add(Cost::Kind::kRestriction, BitLength(divisor), ToString(symbol));
    }
  }

  void Tensors() {
    const Int added_bytes = SharedBytes(after_.program) - SharedBytes(before_.program);
    if (added_bytes > 0)
      Add(Cost::Kind::kSharedMemory, added_bytes, Count(added_bytes, "more byte"));
    for (const TensorDecl& was : before_.document.tensors) {
      const TensorDecl& now = *after_.FindTensor(was.name);
      if (was.space != Space::kGlobal) continue;
      if (now.align_bytes > was.align_bytes)
        Add(Cost::Kind::kRestriction, 1, Cat(was.name, "'s address"));
      if (StridesOf(now.layout) != StridesOf(was.layout))
        Add(Cost::Kind::kGlobalLayout, 1, was.name);
    }
  }

  void Maps() {
    for (size_t i = 0; i < before_.document.maps.size(); ++i) {
      const TensorMap& was = before_.document.maps[i].map;
      const TensorMap& now = after_.document.maps[i].map;
      // A fold adds a stride, and leaves the others.
      const auto is_kept = [&](const Expr& stride) {
        return std::ranges::contains(now.strides_bytes, ToString(stride),
                                     [](const Expr& e) { return ToString(e); });
      };
      const bool has_moved = ToString(was.address_bytes) != ToString(now.address_bytes);
      const bool has_grown = was.type == now.type && was.rank() == now.rank() &&
                             Join(was.dims, ",") != Join(now.dims, ",");
      if (has_moved || has_grown || !std::ranges::all_of(was.strides_bytes, is_kept))
        Add(Cost::Kind::kGlobalLayout, 1, "the tensor of " + was.name);
      Transfers(i);
    }
  }

  void Steps(const Report& report_before, const Report& report_after) {
    for (size_t i = 0; i < after_.step_ids.size(); ++i) {
      const StepId id = after_.step_ids[i];
      if (id.added != 0) continue;
      const auto* was = std::get_if<LaneIssue>(&before_.program.steps[id.authors].issue);
      const auto* now = std::get_if<LaneIssue>(&after_.program.steps[i].issue);
      if (was && now) Calls(id, ExtentOf(was->call), ExtentOf(now->call));
      const Traffic& old = report_before.steps.at(id.authors).traffic;
      const Traffic& traffic = report_after.steps.at(i).traffic;
      Waste(Cost::Kind::kBankConflicts, id, "wavefronts", WavefrontsOf(old), WavefrontsOf(traffic));
      Waste(Cost::Kind::kSectors, id, "sectors", SectorsOf(old), SectorsOf(traffic));
    }
  }

  std::vector<Cost> Total() const {
    std::vector<Cost> costs;
    for (const auto& [kind, entry] : entries_)
      costs.push_back({kind, Narrow(entry.amount), Wording(kind, Listed(entry.items))});
    return costs;
  }

 private:
  struct Entry {
    Int amount = 0;
    std::vector<std::string> items;
  };

  static std::string Wording(Cost::Kind kind, const std::string& items) {
    switch (kind) {
      case Cost::Kind::kTransfers:
        return "takes " + items;
      case Cost::Kind::kSharedMemory:
        return Cat("takes ", items, " of shared memory");
      case Cost::Kind::kInstructions:
        return "adds instructions to " + items;
      case Cost::Kind::kSectors:
        return "scatters the global accesses of " + items;
      case Cost::Kind::kBankConflicts:
        return "adds bank conflicts to " + items;
      case Cost::Kind::kMoreData:
        return "moves more than before through " + items;
      case Cost::Kind::kGlobalLayout:
        return Cat("changes how ", items, " must lie in global memory");
      case Cost::Kind::kRestriction:
        return "rules out some values of " + items;
    }
    std::unreachable();
  }

  void Add(Cost::Kind kind, Int amount, const std::string& item) {
    Entry& entry = entries_[kind];
    entry.amount += amount;
    if (!std::ranges::contains(entry.items, item)) entry.items.push_back(item);
  }

  // A map that no step uses counts as used once, with as many boxes as its old one needs.
  void Transfers(size_t map_index) {
    const TensorMap& map = before_.program.tensor_maps[map_index];
    const Int old_bits = BoxBits(map), new_bits = BoxBits(after_.program.tensor_maps[map_index]);
    const Int uses = std::ssize(before_.UsesOfMap(map.name));
    const Int old_count = std::max<Int>(uses, 1);
    const Int new_count = uses > 0 ? std::ssize(after_.UsesOfMap(map.name))
                                   : std::max<Int>(old_bits / std::max<Int>(new_bits, 1), 1);
    if (new_count > old_count)
      Add(Cost::Kind::kTransfers, new_count - old_count,
          Cat(Count(new_count - old_count, "more transfer"), " through ", map.name));
    if (new_count * new_bits > old_count * old_bits) Add(Cost::Kind::kMoreData, 1, map.name);
  }

  void Calls(StepId id, int64_t was, int64_t now) {
    if (now > was)
      Add(Cost::Kind::kInstructions, now - was,
          Cat(id, " (", now, " a thread, up from ", was, ')'));
  }

  void Waste(Cost::Kind kind, StepId id, const char* unit, Usage was, Usage now) {
    if (now.percent() <= std::max<int64_t>(was.percent(), 100)) return;
    Add(kind, now.percent() - was.percent(),
        Cat(id, " (", now.actual, ' ', unit, " where ", now.ideal, " would do)"));
  }

  const Version& before_;
  const Version& after_;
  std::map<Cost::Kind, Entry, std::greater<>> entries_;
};

}  // namespace

std::vector<Cost> CostsOf(const Version& before, const Report& report_before, const Version& after,
                          const Report& report_after) {
  Bill bill(before, after);
  bill.Symbols();
  bill.Tensors();
  bill.Maps();
  bill.Steps(report_before, report_after);
  return bill.Total();
}

bool IsCheaper(const std::vector<Cost>& a, const std::vector<Cost>& b) {
  const auto weight = [](const Cost& cost) { return std::pair(cost.kind, cost.amount); };
  return std::ranges::lexicographical_compare(a, b, {}, weight, weight);
}

}  // namespace atomcheck
