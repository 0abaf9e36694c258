// Launches one warp-wide shared-memory access a kernel, for Nsight Compute to count its wavefronts.
// Prints each case as a JSON object that measure.sh completes with the count.
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

namespace {

constexpr int kLanes = 32;
constexpr int kSharedBytes = 16384;
constexpr int kGlobalBytes = 1 << 20;
constexpr int kInactive = -1;

// Plain arrays, since std::array's members are not device functions.
struct Addresses {
  int shared[kLanes];
  int global[kLanes];
};

enum class Kind { kLoad, kStore, kAsync };

#define ACCESS(function, text)                                                   \
  __global__ void function(Addresses addresses, const char* global, int* sink) { \
    extern __shared__ __align__(1024) char shared[];                             \
    const int offset = addresses.shared[threadIdx.x];                            \
    const unsigned address = __cvta_generic_to_shared(shared) + offset;          \
    const char* source = global + addresses.global[threadIdx.x];                 \
    int a = offset, b = 1, c = 2, d = 3;                                         \
    asm volatile("{ .reg .pred p; setp.ge.s32 p, %6, 0; @p " text "; }"          \
                 : "+r"(a), "+r"(b), "+r"(c), "+r"(d)                            \
                 : "r"(address), "l"(source), "r"(offset)                        \
                 : "memory");                                                    \
    asm volatile("cp.async.wait_all;");                                          \
    sink[threadIdx.x] = a ^ b ^ c ^ d;                                           \
  }

ACCESS(Load1, "ld.shared.u8 %0, [%4]")
ACCESS(Load2, "ld.shared.u16 %0, [%4]")
ACCESS(Load4, "ld.shared.b32 %0, [%4]")
ACCESS(Load8, "ld.shared.v2.b32 {%0,%1}, [%4]")
ACCESS(Load16, "ld.shared.v4.b32 {%0,%1,%2,%3}, [%4]")
ACCESS(Store1, "st.shared.u8 [%4], %0")
ACCESS(Store2, "st.shared.u16 [%4], %0")
ACCESS(Store4, "st.shared.b32 [%4], %0")
ACCESS(Store8, "st.shared.v2.b32 [%4], {%0,%1}")
ACCESS(Store16, "st.shared.v4.b32 [%4], {%0,%1,%2,%3}")
ACCESS(Cached4, "cp.async.ca.shared.global [%4], [%5], 4")
ACCESS(Cached8, "cp.async.ca.shared.global [%4], [%5], 8")
ACCESS(Cached16, "cp.async.ca.shared.global [%4], [%5], 16")
ACCESS(Bypassed16, "cp.async.cg.shared.global [%4], [%5], 16")

struct Access {
  const char* instruction;
  void (*kernel)(Addresses, const char*, int*);
  Kind kind;
  int bytes;
  int cases;
};

const std::array kAccesses = {
    Access{"ld.shared.b8", Load1, Kind::kLoad, 1, 30},
    Access{"ld.shared.b16", Load2, Kind::kLoad, 2, 30},
    Access{"ld.shared.b32", Load4, Kind::kLoad, 4, 30},
    Access{"ld.shared.v2.b32", Load8, Kind::kLoad, 8, 150},
    Access{"ld.shared.v4.b32", Load16, Kind::kLoad, 16, 150},
    Access{"st.shared.b8", Store1, Kind::kStore, 1, 30},
    Access{"st.shared.b16", Store2, Kind::kStore, 2, 30},
    Access{"st.shared.b32", Store4, Kind::kStore, 4, 30},
    Access{"st.shared.v2.b32", Store8, Kind::kStore, 8, 80},
    Access{"st.shared.v4.b32", Store16, Kind::kStore, 16, 80},
    Access{"cp.async.ca.shared.global 4", Cached4, Kind::kAsync, 4, 150},
    Access{"cp.async.ca.shared.global 8", Cached8, Kind::kAsync, 8, 150},
    Access{"cp.async.ca.shared.global 16", Cached16, Kind::kAsync, 16, 150},
    Access{"cp.async.cg.shared.global 16", Bypassed16, Kind::kAsync, 16, 250},
};

void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

// Rows of consecutive lanes at some pitch, plain or swizzled, or else distinct random places.
void DrawShared(const Access& access, std::mt19937& random, Addresses& addresses) {
  const int row_lanes = 1 << (random() % 6);
  const int pitch = std::max<int>(row_lanes * access.bytes, 32 << (random() % 4)) +
                    access.bytes * (random() % 3 == 0);
  const int swizzle_mask = random() % 2 ? (2 << (random() % 3)) - 1 : 0;
  const bool scattered = random() % 4 == 0;
  std::array<int, 128> places;
  std::iota(places.begin(), places.end(), 0);
  std::shuffle(places.begin(), places.end(), random);
  for (int lane = 0; lane < kLanes; ++lane) {
    const int plain = lane / row_lanes * pitch + lane % row_lanes * access.bytes;
    addresses.shared[lane] =
        scattered ? places[lane] * access.bytes : plain ^ ((plain >> 7 & swizzle_mask) << 4);
  }
  const int partner = access.kind == Kind::kLoad ? random() % 4 : 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    addresses.shared[lane] = addresses.shared[std::min(lane, lane ^ partner)];
  }
}

void DropLanes(std::mt19937& random, Addresses& addresses) {
  const unsigned dense = random();
  const std::array<unsigned, 8> masks = {dense,
                                         dense & static_cast<unsigned>(random()),
                                         (2u << (random() % 31)) - 1,
                                         0xFFu << (8 * (random() % 4)),
                                         0xFFFFu << (8 * (random() % 3)),
                                         0x00FF00FFu << (8 * (random() % 2)),
                                         0x55555555u,
                                         0x33333333u};
  const unsigned mask = masks[random() % masks.size()];
  for (int lane = 0; lane < kLanes; ++lane) {
    if (mask != 0 && !(mask >> lane & 1)) addresses.shared[lane] = kInactive;
  }
}

void DrawGlobal(const Access& access, std::mt19937& random, Addresses& addresses) {
  const int row_lanes = random() % 3 == 0 ? kLanes : 1 << (random() % 6);
  for (int lane = 0; lane < kLanes; ++lane) {
    addresses.global[lane] = lane / row_lanes * 4096 + lane % row_lanes * access.bytes;
  }
}

void PrintList(const char* key, const int* values) {
  std::printf(",\"%s\":[", key);
  for (int lane = 0; lane < kLanes; ++lane) std::printf(lane == 0 ? "%d" : ",%d", values[lane]);
  std::printf("]");
}

}  // namespace

int main(int argc, char** argv) {
  std::mt19937 random(argc > 1 ? std::atoi(argv[1]) : 1);
  char* global = nullptr;
  int* sink = nullptr;
  Check(cudaMalloc(&global, kGlobalBytes));
  Check(cudaMalloc(&sink, kLanes * sizeof(int)));
  for (const Access& access : kAccesses) {
    for (int i = 0; i < access.cases; ++i) {
      Addresses addresses{};
      DrawShared(access, random, addresses);
      if (i % 4 == 0 ? access.kind == Kind::kAsync : access.kind != Kind::kAsync) {
        DropLanes(random, addresses);
      }
      DrawGlobal(access, random, addresses);
      access.kernel<<<1, kLanes, kSharedBytes>>>(addresses, global, sink);
      Check(cudaGetLastError());
      Check(cudaDeviceSynchronize());
      std::printf("{\"instruction\":\"%s\"", access.instruction);
      PrintList("addresses", addresses.shared);
      if (access.kind == Kind::kAsync) PrintList("global_addresses", addresses.global);
      std::printf("\n");
    }
  }
}
