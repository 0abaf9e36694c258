// What some targets have beside the catalogue's instructions: the features of architectures.toml.
#pragma once

#include <array>
#include <string>

#include "src/ir/hardware.h"

namespace atomcheck {

enum class Feature : uint8_t {
  kCluster,
  kExpectTx,
  kBulkCopy,
  kBulkReduction,
  kByteMask,
  kTensorCopy,
  kReplace,
  kGather,
  kGatherToCluster,
  kScatter,
  kSignalToPair,
  kTensorMemory,
  kMulticastOfPackedTypes,
  kMulticastWithSwizzleAtoms,
  kNarrowSixBitStores,
};
constexpr auto Spellings(Feature) {
  return std::array{"cluster",
                    "expect_tx",
                    "bulk_copy",
                    "bulk_reduction",
                    "byte_mask",
                    "tensor_copy",
                    "replace",
                    "gather",
                    "gather_to_cluster",
                    "scatter",
                    "signal_to_pair",
                    "tensor_memory",
                    "multicast_of_packed_types",
                    "multicast_with_swizzle_atoms",
                    "narrow_six_bit_stores"};
}

struct FeatureEntry {
  std::string title;
  Architectures architectures;
  std::string ptx;  // A statement that ptxas takes on just those, if there is one.
};

const FeatureEntry& EntryOf(Feature feature);
bool HasFeature(const Architecture& architecture, Feature feature);

}  // namespace atomcheck
