// Reverses each run of 512 floats, which cp.async brings through three stages. Argument: runs.
// BUG=1: the loop commits its group after the wait and not before it. The wait then counts one
// group too few, and the next turn reads a stage that may not have arrived. That is a race, so a
// GPU may still print PASS.
#include "common.h"

__device__ void Commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
__device__ void WaitForAllButOne() { asm volatile("cp.async.wait_group 1;" ::: "memory"); }

extern "C" __global__ void __launch_bounds__(128) reverse(const float* in, float* out, int runs) {
  __shared__ __align__(16) float stages[3][512];
  const auto fetch = [&](int run) {
    if (run >= runs) return;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                     SharedAddress(stages[run % 3] + threadIdx.x * 4)),
                 "l"(in + run * 512 + threadIdx.x * 4)
                 : "memory");
  };
  for (int run = 0; run < 2; ++run) {
    fetch(run);
    Commit();
  }
  WaitForAllButOne();
  __syncthreads();
  for (int run = 0; run < runs; ++run) {
    fetch(run + 2);
    if (BUG != 1) Commit();
    for (int i = threadIdx.x; i < 512; i += 128) out[run * 512 + i] = stages[run % 3][511 - i];
    WaitForAllButOne();
    if (BUG == 1) Commit();
    __syncthreads();
  }
}

int main(int argc, char** argv) {
  const int runs = Argument(argc, argv, 1, 12);
  const auto in = SmallIntegers<float>(runs * 512, 2, 2001);
  std::vector<float> want(in.size());
  for (int i = 0; i < runs * 512; ++i) want[i] = in[i ^ 511];
  float* out = Upload(std::vector<float>(want.size()));
  reverse<<<1, 128>>>(Upload(in), out, runs);
  return Compare(out, want);
}
