#include "tests/support/instances.h"

#include <algorithm>

#include "src/expr/evaluate.h"
#include "src/expr/tighten.h"

namespace atomcheck {
namespace {

constexpr int64_t kLongestPeriodBytes = 1024;
constexpr int64_t kTensorPitchBytes = 1 << 16;

// Each tensor has a place of its own, at which every period starts.
template <typename Visit>
void ForEachBase(const Document& document, Visit visit) {
  int64_t first_byte = 0;
  for (const TensorDecl& tensor : document.tensors) {
    if (tensor.space == Space::kRegisters || tensor.space == Space::kTensorMemory) continue;
    visit(tensor, tensor.name + ".address", first_byte);
    first_byte += tensor.space == Space::kGlobal ? kLongestPeriodBytes : kTensorPitchBytes;
  }
}

void Extend(std::vector<Settings>& instances, const std::string& name,
            const std::vector<int64_t>& values) {
  std::vector<Settings> extended;
  for (const Settings& instance : instances) {
    for (const int64_t value : values) extended.emplace_back(instance)[name] = value;
  }
  instances = std::move(extended);
}

}  // namespace

std::vector<Settings> InstancesOf(const Document& document) {
  Expr assumed = true;
  for (const Located<Expr>& assumption : document.assumptions)
    assumed = assumed && assumption.value;
  std::vector<Settings> instances(1);
  for (const Expr& symbol : document.symbols) {
    const auto [low, high] = Substitute(symbol, Tighten(assumed)).bounds();
    std::vector<int64_t> values;
    for (const Int value :
         {low, low + symbol.variable().step, high - symbol.variable().step, high}) {
      if (value >= low && value <= high && !std::ranges::contains(values, value))
        values.push_back(Narrow(value));
    }
    Extend(instances, symbol.variable().name, values);
  }
  ForEachBase(document, [&](const TensorDecl& tensor, const std::string& name, int64_t first_byte) {
    // Only a swizzle on the pointer, or TMA's, looks beyond an access's own alignment.
    const bool is_swizzled = tensor.layout.pointer_bits != 0 ||
                             (tensor.space == Space::kShared && !document.maps.empty());
    std::vector<int64_t> values;
    for (int64_t byte = 0; byte < (is_swizzled ? kLongestPeriodBytes : 32);
         byte += tensor.align_bytes)
      values.push_back(first_byte + byte);
    Extend(instances, name, values);
  });
  return instances;
}

Settings InstanceAt(const Document& document, const Finding& witness) {
  const auto value_of = [&](const std::string& name) {
    const auto found =
        std::ranges::find(witness.witness, name, [](const auto& entry) { return entry.first; });
    return found == witness.witness.end() ? 0 : Narrow(found->second);
  };
  Settings instance;
  for (const Expr& symbol : document.symbols)
    instance[symbol.variable().name] = value_of(symbol.variable().name);
  ForEachBase(document, [&](const TensorDecl&, const std::string& name, int64_t first_byte) {
    instance[name] = first_byte + value_of(name) % kLongestPeriodBytes;
  });
  return instance;
}

}  // namespace atomcheck
