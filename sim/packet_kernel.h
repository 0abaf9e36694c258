// The inner loop of a Gather, in the widest vector code that the processor has.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "src/ir/hardware.h"

namespace atomcheck {

// Of the host.
inline constexpr int kCacheLineBytes = 64;
inline constexpr int kCacheLineChunks = kCacheLineBytes / kChunkBytes;

struct Packet {
  using Shuffle = std::array<uint8_t, kChunkBytes>;

  struct Row {
    std::array<int64_t, kCacheLineChunks> inputs, outputs;
    int64_t fetch;
  };

  // Which outputs make a line, and are written one after another: the same of each matrix, or
  // neighbours within each.
  enum class Join : uint8_t { kAcross, kAlong, kNone };

  // Matrices of `order` chunks: output j takes the j-th of `order` equal parts of every input. A
  // plain copy has order 1. They come in fours, as the chunks of a line do.
  struct Transposes {
    int order = 0;
    Join join = Join::kNone;
    std::vector<Shuffle> before,
        after;  // For each input and each output. Empty if none changes anything.
    // For each four, `order` rows: the j-th input and output of each matrix, and a line to fetch
    // ahead.
    std::vector<Row> rows;
  };

  // Lines of the source that are first copied to the buffer. With any, inputs are offsets in that.
  std::vector<int64_t> staged;
  std::vector<Transposes> transposes;
};

// Evenly spaced places at which to do the same.
struct Repeats {
  const char* from;
  char* to;
  int64_t count = 1;
  int64_t from_step = 0, to_step = 0;
  int64_t ahead = 0;     // How far beyond what it reads the source is worth fetching.
  bool streams = false;  // Whole lines, which must be aligned, bypass the cache. FinishStreaming
                         // must follow before another thread reads them.
};

// Each packet runs at every place before the next packet does.
void RunPackets(std::span<const Packet> packets, const Repeats& repeats, char* buffer);

void FinishStreaming();

// For tests and benchmarks: without them, the loop runs as on the oldest x86-64.
void UseWideVectors(bool allowed);

}  // namespace atomcheck
