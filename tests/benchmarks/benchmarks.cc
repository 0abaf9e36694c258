#include <benchmark/benchmark.h>

#include "src/base/files.h"
#include "src/check/verify.h"

namespace atomcheck {
namespace {

void Measure(benchmark::State& state, const std::string& text) {
  Solver solver;
  while (state.KeepRunning()) {
    if (Verify(text, {}, solver).verdict == Verdict::kInvalid) state.SkipWithError("bad input");
  }
}

// With fixes, and without starting a process.
void VerifyExample(benchmark::State& state, const char* name) {
  Measure(state, ReadFile(Cat("examples/", name, ".toml"), kLargestDocumentBytes));
}
BENCHMARK_CAPTURE(VerifyExample, custom_traits, "custom_traits")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(VerifyExample, fragment_load, "fragment_load")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(VerifyExample, any_size, "any_size")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(VerifyExample, gemm, "gemm")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(VerifyExample, flash_attention_2, "flash_attention_2")
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(VerifyExample, tma_pipeline, "tma_pipeline")->Unit(benchmark::kMillisecond);

// The argument is log2 of the number of elements; the time should hardly depend on it.
void Injectivity(benchmark::State& state) {
  const int64_t n = int64_t{1} << (state.range(0) / 3);
  Measure(state,
          Cat("type = 'f16'\nglobal.A = '(", n, ',', n, ',', n, "):(", n, ",1,", n * n, ")'"));
}
BENCHMARK(Injectivity)->Arg(12)->Arg(36)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace atomcheck

BENCHMARK_MAIN();
