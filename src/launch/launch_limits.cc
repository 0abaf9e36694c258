#include "src/launch/launch_limits.h"

#include <algorithm>
#include <set>

#include "src/catalogue/features.h"
#include "src/catalogue/tables.h"
#include "src/document/readers.h"

namespace atomcheck {
namespace {

constexpr Dim3 kLargestBlock = {1024, 1024, 64};
constexpr Dim3 kLargestCluster = {kMostClusterCtas, kMostClusterCtas, kMostClusterCtas};
constexpr int64_t kPortableClusterCtas = 8;
constexpr int64_t kUnaskedSharedBytes = 48 << 10;

// "sm_90a" is 90 and 'a'.
struct PtxTarget {
  int64_t generation = 0;
  std::string suffix;

  bool RunsOn(const Architecture& gpu) const {
    if (gpu.family != DefaultArchitecture().family || gpu.generation < generation) return false;
    if (suffix == "a") return gpu.generation == generation;
    return suffix.empty() || gpu.generation / 10 == generation / 10;
  }
};

PtxTarget TargetOf(const PtxFile& ptx) {
  const std::string& name = ptx.module().target;
  const size_t first = std::min(name.find_first_of("0123456789"), name.size());
  const size_t end = std::min(name.find_first_not_of("0123456789", first), name.size());
  PtxTarget target{.suffix = name.substr(end)};
  if (end == first || end - first > 3)
    throw CodeError(Cat("the PTX's .target, `", name, "`, is no GPU"), ptx.PlaceOf(Location{}));
  target.generation = std::stoi(name.substr(first, end - first));
  // CUDA 13 renamed this one.
  if (target.generation == 101) target.generation = 110;
  return target;
}

int64_t SizeOf(const Dim3& extents) { return extents[0] * extents[1] * extents[2]; }

std::string ExtentsText(const Dim3& extents) {
  std::vector<int64_t> shown(extents.begin(), extents.end());
  while (shown.size() > 1 && shown.back() == 1) shown.pop_back();
  return Cat('[', Join(shown, ", "), ']');
}

Dim3 ExtentsWithin(const KernelDecl& kernel, std::string_view key, const std::vector<Expr>& given,
                   const Dim3& largest) {
  Dim3 extents{1, 1, 1};
  for (size_t axis = 0; axis < given.size(); ++axis) {
    const Int extent = given[axis].constant().value();
    if (extent < 1 || extent > largest[axis]) {
      throw InputError(Cat("the ", key, "'s ", kAxes[axis], " is ", extent,
                           ", but must be from 1 to ", largest[axis]),
                       kernel.source.LocationOf(key));
    }
    extents[axis] = static_cast<int64_t>(extent);
  }
  return extents;
}

void CheckBlock(const KernelLaunch& launch) {
  const PtxFunction& entry = *launch.entry;
  const int64_t threads = SizeOf(launch.block);
  if (threads > kMostThreads)
    throw InputError(Cat("a block has at most ", kMostThreads, " threads, not ", threads));
  if (entry.required_threads && launch.block != *entry.required_threads) {
    throw InputError(Cat("the block is ", ExtentsText(launch.block), ", but .reqntid requires ",
                         ExtentsText(*entry.required_threads)));
  }
  if (!entry.most_threads) return;
  const int64_t most = Product({entry.most_threads->begin(), entry.most_threads->end()});
  if (threads > most)
    throw InputError(Cat("the block has ", threads, " threads, but .maxntid allows ", most));
}

void CheckCluster(const KernelLaunch& launch) {
  const std::optional<Dim3>& required = launch.entry->required_cluster;
  if (required && launch.cluster != *required) {
    throw InputError(Cat("the cluster is ", ExtentsText(launch.cluster),
                         ", but .reqnctapercluster requires ", ExtentsText(*required)));
  }
  const int64_t ctas = Product({launch.cluster.begin(), launch.cluster.end()});
  if (ctas < 1 || ctas > kMostClusterCtas)
    throw InputError(Cat("a cluster has from 1 to ", kMostClusterCtas, " blocks, not ", ctas));
  const Architectures& with_clusters = EntryOf(Feature::kCluster).architectures;
  if (ctas > 1 && !std::ranges::contains(with_clusters, launch.architecture)) {
    throw InputError(Cat("a cluster needs ", DescribeArchitectures(with_clusters), ", not ",
                         launch.architecture->name));
  }
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    if (launch.grid[axis] % launch.cluster[axis] == 0) continue;
    throw InputError(Cat("the grid ", ExtentsText(launch.grid), " is no whole number of clusters ",
                         ExtentsText(launch.cluster)));
  }
}

// The variables that an entry names, or that a function which it may call does.
class NamedVariables {
 public:
  NamedVariables(const PtxModule& module, const PtxFunction& entry)
      : module_(module), waiting_{&entry} {
    while (!waiting_.empty()) {
      const PtxFunction* function = waiting_.back();
      waiting_.pop_back();
      for (const PtxInstruction& instruction : function->instructions) Add(instruction.operands);
    }
  }

  int64_t StaticSharedBytes() const {
    int64_t bytes = 0;
    for (const uint32_t index : variables_) {
      const PtxVariable& variable = module_.variables[index];
      if (variable.space == PtxSpace::kShared && !variable.is_extern)
        bytes = CheckedAdd(bytes, variable.size_bytes);
    }
    return bytes;
  }

 private:
  void Add(const std::vector<PtxOperand>& operands) {
    for (const PtxOperand& operand : operands) {
      if (operand.kind == PtxOperand::Kind::kVariable) variables_.insert(operand.index);
      if (operand.kind == PtxOperand::Kind::kFunction && functions_.insert(operand.index).second)
        waiting_.push_back(&module_.functions[operand.index]);
      Add(operand.parts);
    }
  }

  const PtxModule& module_;
  std::vector<const PtxFunction*> waiting_;
  std::set<uint32_t> variables_, functions_;
};

void SizeSharedMemory(const KernelDecl& kernel, KernelLaunch& launch,
                      std::vector<std::string>& assumptions) {
  const Int dynamic_bytes = kernel.shared_bytes.constant().value();
  if (dynamic_bytes < 0) throw InputError(Cat("`shared_bytes` is ", dynamic_bytes, ", below 0"));
  const int64_t static_bytes = StaticSharedBytes(*launch.module, *launch.entry);
  const Architecture& gpu = *launch.architecture;
  if (dynamic_bytes + static_bytes > gpu.shared_bytes) {
    throw InputError(
        Cat("a block on ", gpu.name, " has at most ", gpu.shared_bytes,
            " bytes of shared memory, but this launch needs ", dynamic_bytes + static_bytes,
            static_bytes == 0 ? "" : Cat(", of which the PTX declares ", static_bytes)));
  }
  launch.dynamic_shared_bytes = static_cast<int64_t>(dynamic_bytes);
  if (dynamic_bytes > 0 && dynamic_bytes + static_bytes > kUnaskedSharedBytes) {
    assumptions.push_back(
        Cat("the host has set cudaFuncAttributeMaxDynamicSharedMemorySize to at least ",
            dynamic_bytes));
  }
}

}  // namespace

const Architecture& TargetFor(const Document& document, const PtxFile& ptx) {
  const PtxTarget target = TargetOf(ptx);
  const Architecture* const named = document.architecture;
  if (named && !target.RunsOn(*named)) {
    throw InputError(
        Cat("the PTX is for ", ptx.module().target, ", which ", named->name, " cannot run"),
        document.source.LocationOf(document.source.Find("arch") ? "arch" : "kernel"));
  }
  // An `a` target has all that the `f` and the plain one have.
  if (named && (target.suffix.empty() || named->name.ends_with('a'))) return *named;
  for (const Architecture& gpu : AllArchitectures()) {
    const bool has_features = gpu.name == Cat("sm_", gpu.generation, target.suffix);
    if (target.RunsOn(gpu) && has_features && (!named || named->generation == gpu.generation))
      return gpu;
  }
  throw CodeError(Cat("the PTX is for ", ptx.module().target, ", which atomcheck does not know"),
                  ptx.PlaceOf(Location{}));
}

int64_t StaticSharedBytes(const PtxModule& module, const PtxFunction& entry) {
  return NamedVariables(module, entry).StaticSharedBytes();
}

void ShapeLaunch(const KernelDecl& kernel, KernelLaunch& launch,
                 std::vector<std::string>& assumptions) {
  const auto shape = [&](LaunchPart part, std::string_view key, auto action) {
    try {
      At(kernel.source.LocationOf(key), action);
    } catch (const InputError& error) {
      throw LaunchRefusal(part, error);
    }
  };
  shape(LaunchPart::kGrid, "grid",
        [&] { launch.grid = ExtentsWithin(kernel, "grid", kernel.grid, kLargestGrid); });
  shape(LaunchPart::kBlock, "block", [&] {
    launch.block = ExtentsWithin(kernel, "block", kernel.block, kLargestBlock);
    CheckBlock(launch);
  });
  shape(LaunchPart::kCluster, kernel.cluster.empty() ? "grid" : "cluster", [&] {
    launch.cluster = kernel.cluster.empty()
                         ? launch.entry->required_cluster.value_or(Dim3{1, 1, 1})
                         : ExtentsWithin(kernel, "cluster", kernel.cluster, kLargestCluster);
    CheckCluster(launch);
  });
  if (SizeOf(launch.cluster) > kPortableClusterCtas)
    assumptions.emplace_back("the host has set cudaFuncAttributeNonPortableClusterSizeAllowed");
  shape(LaunchPart::kSharedMemory, "shared_bytes",
        [&] { SizeSharedMemory(kernel, launch, assumptions); });
}

}  // namespace atomcheck
