// The recordings in gpu_validation/recordings, by the name of their file.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "gpu_validation/recording.h"
#include "tests/support/commands.h"

namespace atomcheck {

inline std::vector<Recording> RecordedRuns(std::string_view file) {
  return ParseRecordings(Contents(Cat("gpu_validation/recordings/", file, ".jsonl")));
}

inline Recording RecordedRun(std::string_view file, std::string_view part_of_name) {
  for (const Recording& recording : RecordedRuns(file)) {
    if (recording.name.contains(part_of_name)) return recording;
  }
  throw std::out_of_range(std::string(part_of_name));
}

// Under the sanitizers it takes a sample.
inline void ExpectAllReplay(std::string_view file) {
  const std::vector<Recording> recordings = RecordedRuns(file);
  std::string lines;
  for (size_t i = 0; i < recordings.size(); i += Setting("ATOMCHECK_STRIDE", 1))
    lines += ToJsonLine(recordings[i]);
  const Ran ran = Atomcheck({"gpu", "--replay", Scratch(Cat(file, ".jsonl"), lines)});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

}  // namespace atomcheck
