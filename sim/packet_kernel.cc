#include "sim/packet_kernel.h"

// AVX2 where there is that, and else the SSE2 that every x86-64 has. Wider vectors would only wait
// for memory.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSE2))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/packet_kernel.cc"
#include <hwy/foreach_target.h>
// It must come second.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace atomcheck::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<uint8_t, 2 * kChunkBytes>;
using Vector = hn::Vec<Tag>;
constexpr int64_t kVectorBytes = hn::MaxLanes(Tag());
constexpr int64_t kVectorChunks = kVectorBytes / kChunkBytes;

HWY_INLINE Vector LoadChunks(const uint8_t* base, const int64_t* offsets) {
  const hn::Full128<uint8_t> chunk;
#if HWY_MAX_BYTES > 16
  return hn::Combine(Tag(), hn::LoadU(chunk, base + offsets[1]),
                     hn::LoadU(chunk, base + offsets[0]));
#else
  return hn::LoadU(chunk, base + offsets[0]);
#endif
}

template <int kOrder>
HWY_INLINE void Shuffle(std::span<const Packet::Shuffle> shuffles, Vector* rows) {
  if (shuffles.empty()) return;
// SSE2 has no such instruction, and unrolling what stands in for it takes long to compile.
#if HWY_MAX_BYTES > 16
#pragma GCC unroll 16
#endif
  for (int i = 0; i < kOrder; ++i)
    rows[i] = hn::TableLookupBytes(rows[i], hn::LoadDup128(Tag(), shuffles[i].data()));
}

// Interleaving row i with row i + order / 2, log2(order) times over, is a transposition.
template <int kOrder, int kRoundsLeft = kOrder / 2>
HWY_INLINE void Interleave(Vector* rows) {
  if constexpr (kRoundsLeft > 0) {
    const hn::Repartition<hwy::UnsignedFromSize<kChunkBytes / kOrder>, Tag> parts;
    std::array<Vector, kOrder> mixed;
#pragma GCC unroll 16
    for (size_t i = 0; i < kOrder / 2; ++i) {
      const auto a = hn::BitCast(parts, rows[i]);
      const auto b = hn::BitCast(parts, rows[i + kOrder / 2]);
      mixed[2 * i] = hn::BitCast(Tag(), hn::InterleaveLower(parts, a, b));
      mixed[2 * i + 1] = hn::BitCast(Tag(), hn::InterleaveUpper(parts, a, b));
    }
#pragma GCC unroll 16
    for (int i = 0; i < kOrder; ++i) rows[i] = mixed[i];
    Interleave<kOrder, kRoundsLeft / 2>(rows);
  }
}

template <bool kStreams>
HWY_INLINE void Write(Vector chunks, uint8_t* target) {
  kStreams ? hn::Stream(chunks, Tag(), target) : hn::StoreU(chunks, Tag(), target);
}

// For each vector's worth of the four matrices, their rows.
template <int kOrder>
using Matrices = std::array<std::array<Vector, kOrder>, kCacheLineChunks / kVectorChunks>;

template <int kOrder, bool kStreams>
HWY_INLINE void WriteAcross(const Matrices<kOrder>& matrices, const Packet::Row* rows,
                            uint8_t* to) {
#pragma GCC unroll 16
  for (int j = 0; j < kOrder; ++j) {
    uint8_t* const line = to + rows[j].outputs[0];
#pragma GCC unroll 4
    for (size_t part = 0; part < matrices.size(); ++part)
      Write<kStreams>(matrices[part][j], line + part * kVectorBytes);
  }
}

// `outputs` has the rows of the matrices from `first` on.
template <int kOrder, bool kStreams>
HWY_INLINE void WriteAlong(const std::array<Vector, kOrder>& outputs, const Packet::Row* rows,
                           int64_t first, uint8_t* to) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < kVectorChunks * (kOrder / kCacheLineChunks); ++i) {
    const int64_t matrix = i % kVectorChunks;
    const int64_t j = i / kVectorChunks * kCacheLineChunks;
    uint8_t* const line = to + rows[j].outputs[first + matrix];
#pragma GCC unroll 4
    for (int64_t k = 0; k < kCacheLineChunks; k += kVectorChunks) {
#if HWY_MAX_BYTES > 16
      const Vector chunks = matrix == 0
                                ? hn::ConcatLowerLower(Tag(), outputs[j + k + 1], outputs[j + k])
                                : hn::ConcatUpperUpper(Tag(), outputs[j + k + 1], outputs[j + k]);
#else
      const Vector chunks = outputs[j + k];
#endif
      Write<kStreams>(chunks, line + k * kChunkBytes);
    }
  }
}

template <int kOrder>
HWY_INLINE void WriteApart(const std::array<Vector, kOrder>& outputs, const Packet::Row* rows,
                           int64_t first, uint8_t* to) {
#pragma GCC unroll 16
  for (int j = 0; j < kOrder; ++j) {
    std::array<uint8_t, kVectorBytes> bytes;
    hn::StoreU(outputs[j], Tag(), bytes.data());
    for (int64_t i = 0; i < kVectorChunks; ++i)
      hwy::CopyBytes<kChunkBytes>(&bytes[i * kChunkBytes], to + rows[j].outputs[first + i]);
  }
}

// Fetches alternate with stores, since a burst of either fills the queue that the other needs.
template <int kOrder, bool kStreams, Packet::Join kJoin>
HWY_NOINLINE void Transpose(const Packet::Transposes& transposes, const uint8_t* source,
                            uint8_t* to, const uint8_t* ahead) {
  const std::span<const Packet::Shuffle> before = transposes.before, after = transposes.after;
  const Packet::Row* const end = transposes.rows.data() + transposes.rows.size();
  for (const Packet::Row* rows = transposes.rows.data(); rows != end; rows += kOrder) {
    Matrices<kOrder> matrices;
#pragma GCC unroll 4
    for (int64_t first = 0; first < kCacheLineChunks; first += kVectorChunks) {
      std::array<Vector, kOrder>& part = matrices[first / kVectorChunks];
#pragma GCC unroll 16
      for (int j = 0; j < kOrder; ++j) {
        if (kStreams && j * kCacheLineChunks / kOrder / kVectorChunks == first / kVectorChunks)
          __builtin_prefetch(ahead + rows[j].fetch, 0, 2);
        part[j] = LoadChunks(source, &rows[j].inputs[first]);
      }
      Shuffle<kOrder>(before, part.data());
      Interleave<kOrder>(part.data());
      Shuffle<kOrder>(after, part.data());
      if (kJoin == Packet::Join::kAlong) WriteAlong<kOrder, kStreams>(part, rows, first, to);
      if (kJoin == Packet::Join::kNone) WriteApart<kOrder>(part, rows, first, to);
    }
    if (kJoin == Packet::Join::kAcross) WriteAcross<kOrder, kStreams>(matrices, rows, to);
  }
}

template <int kOrder, bool kStreams>
HWY_INLINE void Transpose(const Packet::Transposes& transposes, const uint8_t* source, uint8_t* to,
                          const uint8_t* ahead) {
  using enum Packet::Join;
  if (transposes.join == kAcross)
    return Transpose<kOrder, kStreams, kAcross>(transposes, source, to, ahead);
  if (transposes.join == kNone)
    return Transpose<kOrder, false, kNone>(transposes, source, to, ahead);
  if constexpr (kOrder >= kCacheLineChunks)
    Transpose<kOrder, kStreams, kAlong>(transposes, source, to, ahead);
}

template <bool kStreams>
HWY_INLINE void Transpose(const Packet::Transposes& transposes, const uint8_t* source, uint8_t* to,
                          const uint8_t* ahead) {
  switch (transposes.order) {
    case 1:
      return Transpose<1, kStreams>(transposes, source, to, ahead);
    case 2:
      return Transpose<2, kStreams>(transposes, source, to, ahead);
    case 4:
      return Transpose<4, kStreams>(transposes, source, to, ahead);
    case 8:
      return Transpose<8, kStreams>(transposes, source, to, ahead);
    default:
      return Transpose<kChunkBytes, false>(transposes, source, to, ahead);
  }
}

HWY_INLINE void Stage(std::span<const int64_t> lines, const uint8_t* from, uint8_t* buffer) {
  for (const int64_t line : lines) {
#pragma GCC unroll 4
    for (int64_t at = 0; at < kCacheLineBytes; at += kVectorBytes)
      hn::Store(hn::LoadU(Tag(), from + line + at), Tag(), buffer + at);
    buffer += kCacheLineBytes;
  }
}

template <bool kStreams>
void RunEach(std::span<const Packet> packets, const Repeats repeats, uint8_t* buffer) {
  for (const Packet& packet : packets) {
    for (int64_t i = 0; i < repeats.count; ++i) {
      const auto* const from =
          reinterpret_cast<const uint8_t*>(repeats.from) + i * repeats.from_step;
      uint8_t* const to = reinterpret_cast<uint8_t*>(repeats.to) + i * repeats.to_step;
      Stage(packet.staged, from, buffer);
      for (const Packet::Transposes& transposes : packet.transposes)
        Transpose<kStreams>(transposes, packet.staged.empty() ? from : buffer, to,
                            from + repeats.ahead);
    }
  }
}

}  // namespace

void RunPacketsHere(std::span<const Packet> packets, const Repeats& repeats, uint8_t* buffer) {
  (repeats.streams ? RunEach<true> : RunEach<false>)(packets, repeats, buffer);
}

}  // namespace atomcheck::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace atomcheck {

HWY_EXPORT(RunPacketsHere);

void RunPackets(std::span<const Packet> packets, const Repeats& repeats, char* buffer) {
  HWY_DYNAMIC_DISPATCH(RunPacketsHere)(packets, repeats, reinterpret_cast<uint8_t*>(buffer));
}

void FinishStreaming() { hwy::FlushStream(); }

void UseWideVectors(bool allowed) {
  hwy::GetChosenTarget().Update(allowed ? hwy::SupportedTargets() : HWY_SSE2);
}

}  // namespace atomcheck
#endif
