// What a device did with one document, as a line of JSON. docs/gpu.md describes the fields.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu_validation/launch.h"
#include "src/base/embedded_file.h"
#include "src/base/hash.h"

namespace atomcheck {

// A recording of scalar instructions has no document. Its name is their syntax.
struct ScalarRecording {
  std::string target;
  uint64_t seed = 1;
  std::vector<uint64_t> samples;  // Of the approximate forms' results.
};

// Which numbers a matrix instruction gets.
struct RoundingRounds {
  static constexpr int64_t kMost = 1 << 16;

  uint64_t seed = 1;
  int64_t count = 1;
};

// A file that --load gave.
struct LoadedFile {
  std::string tensor, path, contents;
};

// What a [kernel] document needs beside itself.
struct KernelInputs {
  std::string ptx_name, ptx;
  std::vector<LoadedFile> loads;
  uint64_t seed = 1;  // For the tensors that are not loaded.
};

struct TensorResult {
  std::string name, hash;
  std::string sample;  // The bytes of some of its elements.
};

struct KernelRecording {
  KernelInputs inputs;
  std::vector<std::vector<TensorResult>> rounds;  // In each, the tensors that changed.
};

struct Recording {
  std::string name;
  std::string document;
  std::vector<std::pair<std::string, int64_t>> settings;
  std::string device, driver;
  std::string launch_hash;
  std::vector<bool> accepted;  // By the driver, for each tensor map.
  int error = 0;
  WaitOutcome waits = WaitOutcome::kBalanced;
  // Bytes whose value the hardware does not promise; they count as 0 in the hashes.
  BySpace<std::vector<int64_t>> ignored_bytes;
  BySpace<std::string> image_hashes;  // Over all rounds. Empty if no kernel ran to its end.
  std::optional<ScalarRecording> scalar;
  std::optional<RoundingRounds> rounding;
  std::optional<KernelRecording> kernel;
};

std::string ToJsonLine(const Recording& recording);
std::vector<Recording> ParseRecordings(std::string_view lines);

// The committed recordings of the catalogue.
std::span<const EmbeddedFile> CatalogueRecordings();

}  // namespace atomcheck
