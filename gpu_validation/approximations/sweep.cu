// Measures the approximate f32 instructions of one input on all 2^32 inputs, against the device's
// own f64 functions. docs/kernel_arithmetic.md has the results.
//
//   nvcc -arch=native -o sweep gpu_validation/approximations/sweep.cu && ./sweep
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstdio>

namespace {

enum class Function { kRcp, kSqrt, kRsqrt, kEx2, kLg2, kSin, kCos, kTanh };
enum class Unit { kLastPlaces, kRelative, kAbsolute, kRelativeBeyondOne };

struct Sweep {
  const char* name;
  Function function;
  Unit unit;
  float largest_input = FLT_MAX;
};

__device__ float Approximate(Function function, float a) {
  float d = 0;
  switch (function) {
      // clang-format off
    case Function::kRcp:   asm("rcp.approx.f32 %0, %1;"   : "=f"(d) : "f"(a)); break;
    case Function::kSqrt:  asm("sqrt.approx.f32 %0, %1;"  : "=f"(d) : "f"(a)); break;
    case Function::kRsqrt: asm("rsqrt.approx.f32 %0, %1;" : "=f"(d) : "f"(a)); break;
    case Function::kEx2:   asm("ex2.approx.f32 %0, %1;"   : "=f"(d) : "f"(a)); break;
    case Function::kLg2:   asm("lg2.approx.f32 %0, %1;"   : "=f"(d) : "f"(a)); break;
    case Function::kSin:   asm("sin.approx.f32 %0, %1;"   : "=f"(d) : "f"(a)); break;
    case Function::kCos:   asm("cos.approx.f32 %0, %1;"   : "=f"(d) : "f"(a)); break;
    case Function::kTanh:  asm("tanh.approx.f32 %0, %1;"  : "=f"(d) : "f"(a)); break;
      // clang-format on
  }
  return d;
}

__device__ double Reference(Function function, double a) {
  switch (function) {
      // clang-format off
    case Function::kRcp:   return 1 / a;
    case Function::kSqrt:  return sqrt(a);
    case Function::kRsqrt: return 1 / sqrt(a);
    case Function::kEx2:   return exp2(a);
    case Function::kLg2:   return log2(a);
    case Function::kSin:   return sin(a);
    case Function::kCos:   return cos(a);
    case Function::kTanh:  return tanh(a);
      // clang-format on
  }
  return 0;
}

__device__ double ErrorOf(Unit unit, float seen, double truth) {
  if (seen == static_cast<float>(truth) && isinf(seen)) return 0;
  if (isnan(seen) || isnan(truth)) return isnan(seen) && isnan(truth) ? 0 : INFINITY;
  const double distance = fabs(seen - truth), size = fmax(fabs(truth), double{FLT_MIN});
  if (unit == Unit::kLastPlaces) return ldexp(distance, FLT_MANT_DIG - 1 - ilogb(size));
  if (unit == Unit::kRelative) return distance / size;
  return unit == Unit::kAbsolute ? distance : distance / fmax(size, 1.0);
}

// The error's bits lie above those of its input, so the greatest word has the worst input.
__device__ unsigned long long worst;

__global__ void Measure(Sweep sweep) {
  unsigned long long own = 0;
  for (uint64_t bits = blockIdx.x * blockDim.x + threadIdx.x; bits <= UINT32_MAX;
       bits += gridDim.x * blockDim.x) {
    const float a = __uint_as_float(bits);
    if (!(fabsf(a) <= sweep.largest_input)) continue;
    const double error =
        ErrorOf(sweep.unit, Approximate(sweep.function, a), Reference(sweep.function, a));
    const unsigned long long error_bits = __float_as_uint(__double2float_ru(error));
    own = max(own, error_bits << 32 | bits);
  }
  atomicMax(&worst, own);
}

}  // namespace

int main() {
  constexpr float kPi = M_PI;
  constexpr Sweep kSweeps[] = {
      {"rcp, in last places", Function::kRcp, Unit::kLastPlaces},
      {"ex2, in last places", Function::kEx2, Unit::kLastPlaces},
      {"sqrt, relative", Function::kSqrt, Unit::kRelative},
      {"rsqrt, relative", Function::kRsqrt, Unit::kRelative},
      {"tanh, relative", Function::kTanh, Unit::kRelative},
      {"lg2, absolute up to 1 and then relative", Function::kLg2, Unit::kRelativeBeyondOne},
      {"sin to 2 pi, absolute", Function::kSin, Unit::kAbsolute, 2 * kPi},
      {"cos to 2 pi, absolute", Function::kCos, Unit::kAbsolute, 2 * kPi},
      {"sin to 100 pi, absolute", Function::kSin, Unit::kAbsolute, 100 * kPi},
      {"cos to 100 pi, absolute", Function::kCos, Unit::kAbsolute, 100 * kPi}};
  for (const Sweep& sweep : kSweeps) {
    struct {
      uint32_t input;
      float error;
    } found = {};
    cudaMemcpyToSymbol(worst, &found, sizeof found);
    Measure<<<4096, 256>>>(sweep);
    cudaMemcpyFromSymbol(&found, worst, sizeof found);
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
      std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
      return 1;
    }
    std::printf("%-40s %.4g = 2^%.3f, at 0f%08X\n", sweep.name, found.error, std::log2(found.error),
                found.input);
  }
}
