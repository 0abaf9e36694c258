// The machine that `sim` runs, on one thread, against memcpy and cute::copy.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstring>

#include "sim/packet_kernel.h"
#include "src/simulate/simulate.h"
#include "tests/benchmarks/cute_copies.h"
#include "tests/support/large_copies.h"

namespace atomcheck {
namespace {

template <typename Work>
double SecondsOf(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  benchmark::ClobberMemory();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Every page is touched before the clock starts.
Images Noise(const Program& program) {
  const BySpace<int64_t> bytes = ImageBytes(program);
  Images images;
  for (const Space space : kSpaces) {
    images[space].resize(bytes[space]);
    for (int64_t i = 0; i < bytes[space]; ++i)
      images[space][i] = static_cast<char>(i * 2654435761 >> 24);
  }
  return images;
}

// Each run makes a new machine, so that planning counts. memcpy goes between the same two tensors.
void AgainstMemcpy(benchmark::State& state, LargeCopy kind) {
  const int64_t bytes = state.range(0) << 20;
  const int64_t columns = state.range(1);
  const Simulation simulation(ReadDocument(LargeCopyDocument(kind, bytes / 2 / columns, columns)),
                              {}, {});
  Images images = Noise(simulation.program());
  UseWideVectors(state.range(2) != 0);
  double baseline = 0, own = 0;
  while (state.KeepRunning()) {
    char* const global = images[Space::kGlobal].data();
    baseline += SecondsOf([&] { std::memcpy(global + bytes, global, bytes); });
    const double seconds = SecondsOf([&] {
      Machine machine(simulation.program(), std::move(images), false);
      machine.Run();
      images = std::move(machine).images();
    });
    state.SetIterationTime(seconds);
    own += seconds;
  }
  UseWideVectors(true);
  state.counters["times_memcpy"] = own / baseline;
}

void Sizes(benchmark::Benchmark* benchmark) {
  benchmark->ArgNames({"MiB", "columns", "avx2"})
      ->Args({256, 64, 1})
      ->Args({256, 16384, 1})
      ->Args({256, 16384, 0})
      ->Args({2560, 16384, 1});
  benchmark->UseManualTime()->Unit(benchmark::kMillisecond);
}
BENCHMARK_CAPTURE(AgainstMemcpy, tma, LargeCopy::kTma)->Apply(Sizes);
BENCHMARK_CAPTURE(AgainstMemcpy, ldmatrix, LargeCopy::kLdmatrix)->Apply(Sizes);
BENCHMARK_CAPTURE(AgainstMemcpy, ldmatrix_trans, LargeCopy::kLdmatrixTrans)->Apply(Sizes);
BENCHMARK_CAPTURE(AgainstMemcpy, whole_transpose, LargeCopy::kTranspose)->Apply(Sizes);

// Tiles of 128 x 64 halves. The machine keeps its plan between runs, as CuTe keeps its compiled
// code.
void AgainstCute(benchmark::State& state) {
  int tiles = static_cast<int>(state.range(0)) * 64, rows = 128, columns = 64;
  const int64_t elements = int64_t{tiles} * rows * columns;
  const Simulation simulation(
      ReadDocument(LargeCopyDocument(LargeCopy::kTma, int64_t{tiles} * rows, columns)), {}, {});
  Machine machine(simulation.program(), Noise(simulation.program()), false);
  const char* const global = machine.images()[Space::kGlobal].data();
  const auto* const from = reinterpret_cast<const uint16_t*>(global);
  Bytes copied = ZeroBytes(2 * elements);
  auto* const to = reinterpret_cast<uint16_t*>(copied.data());
  double with_static = 0, with_dynamic = 0, own = 0;
  const auto expect_same = [&] {
    if (std::memcmp(to, global + 2 * elements, copied.size()) != 0)
      state.SkipWithError("CuTe leaves other bytes");
  };
  machine.Run();
  while (state.KeepRunning()) {
    const double seconds = SecondsOf([&] { machine.Run(); });
    state.SetIterationTime(seconds);
    own += seconds;
    with_static += SecondsOf([&] { CopyWithStaticLayouts(from, to, tiles); });
    expect_same();
    with_dynamic += SecondsOf([&] { CopyWithDynamicLayouts(from, to, tiles, rows, columns); });
    expect_same();
  }
  state.SetItemsProcessed(state.iterations() * elements);
  state.counters["faster_than_static"] = with_static / own;
  state.counters["faster_than_dynamic"] = with_dynamic / own;
}
BENCHMARK(AgainstCute)
    ->ArgName("MiB")
    ->Arg(4)
    ->Arg(256)
    ->UseManualTime()
    ->MinTime(0.1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace atomcheck

BENCHMARK_MAIN();
