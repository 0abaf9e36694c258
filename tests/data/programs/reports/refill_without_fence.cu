// One warp adds up rows of 256 floats, which bulk copies bring into two buffers in turn. Argument:
// rows. BUG=1: no fence.proxy.async between the warp's plain reads of a buffer and the bulk copy
// that refills it. That is a race, so a GPU may still print PASS.
#include "common.h"

extern "C" __global__ void __launch_bounds__(32) add_rows(const float* in, float* out, int rows) {
  __shared__ __align__(128) float buffers[2][256];
  __shared__ uint64_t barriers[2];
  const int lane = threadIdx.x;
  const auto fetch = [&](int row) {
    if (lane != 0 || row >= rows) return;
    const uint32_t barrier = SharedAddress(barriers + row % 2);
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 1024;" ::"r"(barrier)
                 : "memory");
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 1024, "
        "[%2];" ::"r"(SharedAddress(buffers[row % 2])),
        "l"(in + row * 256), "r"(barrier)
        : "memory");
  };
  if (lane == 0) {
    for (int i = 0; i < 2; ++i)
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(SharedAddress(barriers + i))
                   : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncwarp();

  float sum[8] = {};
  fetch(0);
  fetch(1);
  for (int row = 0; row < rows; ++row) {
    Wait(SharedAddress(barriers + row % 2), row / 2 % 2);
    for (int i = 0; i < 8; ++i) sum[i] += buffers[row % 2][i * 32 + lane];
    if (BUG != 1) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    fetch(row + 2);
  }
  for (int i = 0; i < 8; ++i) out[i * 32 + lane] = sum[i];
}

int main(int argc, char** argv) {
  const int rows = Argument(argc, argv, 1, 9);
  const auto in = SmallIntegers<float>(rows * 256, 1, 101);
  std::vector<float> want(256);
  for (int i = 0; i < rows * 256; ++i) want[i % 256] += in[i];
  float* out = Upload(std::vector<float>(256));
  add_rows<<<1, 32>>>(Upload(in), out, rows);
  return Compare(out, want);
}
