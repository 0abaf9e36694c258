// A fixed rearrangement of bytes, compiled once to be run at many places.
//
// The work is cut into packets. Each reads some cache lines of the source, transposes their 16-byte
// chunks in registers, and writes whole lines. Memory then sees each line once, whatever the
// strides.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/packet_kernel.h"
#include "src/ir/images.h"

namespace atomcheck {

// Offsets are from the two pointers that Run takes.
struct ByteRun {
  int64_t to, from, bytes;
};

// Joins the run to the last one if it continues it.
inline void AppendRun(std::vector<ByteRun>& runs, const ByteRun& run) {
  if (!runs.empty() && runs.back().to + runs.back().bytes == run.to &&
      runs.back().from + runs.back().bytes == run.from) {
    runs.back().bytes += run.bytes;
  } else {
    runs.push_back(run);
  }
}

class Gather {
 public:
  // The runs are in order of `to`, and none overlaps another there.
  explicit Gather(const std::vector<ByteRun>& runs);

  // No byte may be written twice, or be both read and written.
  void Run(Repeats repeats);

 private:
  std::vector<Packet> packets_;
  std::vector<ByteRun> leftovers_;  // What fills no line, or is no transposition.
  int64_t source_span_bytes_ = 0;
  bool has_aligned_lines_ = true;
  Bytes buffer_;
};

}  // namespace atomcheck
