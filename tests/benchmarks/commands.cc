// Whole commands, against compiling CuTe, against ptxas and against their tensors' own bytes.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <regex>

#include "src/base/files.h"
#include "src/base/process.h"
#include "src/generate/random_cases.h"
#include "src/verify/verify.h"
#include "tests/support/cutlass_atoms.h"
#include "tests/support/large_copies.h"
#include "tests/support/oversized_inputs.h"

namespace atomcheck {
namespace {

constexpr double kMiB = 1 << 20;

struct Usage {
  double seconds, peak_bytes;
};

// Throws on an exit status above `worst_status`.
Usage Spawn(std::vector<std::string> arguments, int worst_status) {
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  if (worst_status > 1) posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  const bool ran =
      posix_spawn(&child, pointers[0], &quiet, nullptr, pointers.data(), environ) == 0 &&
      wait4(child, &status, 0, &usage) == child;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  posix_spawn_file_actions_destroy(&quiet);
  if (!ran || !WIFEXITED(status) || WEXITSTATUS(status) > worst_status)
    throw std::runtime_error(arguments[0] + " failed");
  return {elapsed.count(), static_cast<double>(usage.ru_maxrss) * 1024};
}

std::string Saved(const std::string& name, const std::string& text) {
  static const TemporaryFolder kFolder;
  const std::string path = kFolder.path() / name;
  WriteFileAtomically(path, text);
  return path;
}

// By the host's compiler, which is three times as quick as nvcc. The best of three.
double CuteCompileSeconds() {
  static const double kSeconds = [] {
    const std::string prefix = ATOMCHECK_TOOLCHAIN;
    const std::string cuda = prefix + "/targets/x86_64-linux/include";
    const auto compile = [&] {
      return Spawn({prefix + "/bin/x86_64-conda-linux-gnu-g++", "-std=c++17", "-w",
                    "-I" + prefix + "/include", "-I" + cuda, "-I" + cuda + "/cccl", "-xc++",
                    "tests/benchmarks/print_atom.cu", "-o", Saved("print_atom", "")},
                   0)
          .seconds;
    };
    return std::min({compile(), compile(), compile()});
  }();
  return kSeconds;
}

void MeasureVerify(benchmark::State& state, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"src/cli/atomcheck", "verify"});
  state.counters["compile_s"] = CuteCompileSeconds();
  double seconds = 0;
  while (state.KeepRunning()) seconds += Spawn(arguments, 1).seconds;
  state.counters["times_faster"] =
      CuteCompileSeconds() * static_cast<double>(state.iterations()) / seconds;
}

void Usual(benchmark::Benchmark* benchmark) {
  benchmark->UseRealTime()->Unit(benchmark::kMillisecond);
}

void VerifyExample(benchmark::State& state, const char* name) {
  MeasureVerify(state, {Cat("examples/", name, ".toml")});
}
BENCHMARK_CAPTURE(VerifyExample, custom_traits, "custom_traits")->Apply(Usual);
BENCHMARK_CAPTURE(VerifyExample, fragment_load, "fragment_load")->Apply(Usual);
BENCHMARK_CAPTURE(VerifyExample, padded_rows, "padded_rows")->Apply(Usual);
BENCHMARK_CAPTURE(VerifyExample, any_size, "any_size")->Apply(Usual);
BENCHMARK_CAPTURE(VerifyExample, gemm, "gemm")->Apply(Usual);
BENCHMARK_CAPTURE(VerifyExample, flash_attention_2, "flash_attention_2")->Apply(Usual);

// The examples as they stand need no fix. Without a swizzle they do.
void VerifyUnswizzled(benchmark::State& state, const char* name) {
  std::string text = ReadFile(Cat("examples/", name, ".toml"), kLargestDocumentBytes);
  const size_t swizzle = text.find("Sw<", text.find("\nshared."));
  MeasureVerify(state,
                {Saved("unswizzled.toml", text.erase(swizzle, text.find('(', swizzle) - swizzle))});
}
BENCHMARK_CAPTURE(VerifyUnswizzled, gemm, "gemm")->Apply(Usual);
BENCHMARK_CAPTURE(VerifyUnswizzled, flash_attention_2, "flash_attention_2")->Apply(Usual);

void VerifyThreeMistakes(benchmark::State& state) {
  std::string text = ReadFile("examples/gemm.toml", kLargestDocumentBytes);
  text = std::regex_replace(text, std::regex(R"(M = "[^"]*")"), R"(M = "?{div=4}")");
  text = std::regex_replace(text, std::regex(R"(K = "[^"]*")"), R"(K = "?")");
  text = std::regex_replace(text, std::regex(R"((s[AB] = . layout = ")[^)]*.:.64,1.)"),
                            "$1(8,64):(68,1)");
  MeasureVerify(state, {Saved("mistakes.toml", text)});
}
BENCHMARK(VerifyThreeMistakes)->Apply(Usual);

void VerifyFortySymbols(benchmark::State& state) {
  std::string symbols, pitch = "64";
  for (int i = 0; i < 40; ++i) symbols += Cat("symbols.m", i, " = '?'\n"), pitch += Cat("+m", i);
  MeasureVerify(state,
                {Saved("symbols.toml",
                       Cat(symbols, "type = 'f16'\nglobal.A = '(64,64):(", pitch,
                           ",1)'\nshared.s = '(64,64):(64,1)'\n",
                           "step = [{ from = 'A', to = 's', atom = 'UniversalCopy<uint128_t>', "
                           "threads = '(16,8):(8,1)', values = '(1,8)' }]"))});
}
BENCHMARK(VerifyFortySymbols)->Apply(Usual);

// The corpus's matmul for sm_90 with `rows` rows. The best of three.
Usage MatmulUsage(int64_t rows, bool has_one_core) {
  const std::string stem = std::filesystem::absolute("tests/data/kernels/matmul_sm90");
  std::string text =
      ReplaceAll(ReadFile(stem + ".toml", kLargestDocumentBytes), "200", ToString(rows));
  text = ReplaceAll(ReplaceAll(text, "[2, 2]", Cat('[', CeilDiv<int64_t>(rows, 128), ", 2]")),
                    "matmul_sm90", stem);
  const std::vector<std::string> command = {
      "/usr/bin/taskset",  "-c",     has_one_core ? "0" : "0,1",
      "src/cli/atomcheck", "verify", Saved("matmul.toml", text)};
  return std::ranges::min({Spawn(command, 0), Spawn(command, 0), Spawn(command, 0)}, {},
                          &Usage::seconds);
}

void MatmulAtScale(benchmark::State& state) {
  const int64_t rows = state.range(0);
  while (state.KeepRunning()) {
    const Usage small = MatmulUsage(rows / 10, false), large = MatmulUsage(rows, false);
    state.counters["times_a_tenth"] = large.seconds / small.seconds;
    state.counters["two_cores_faster"] = MatmulUsage(rows, true).seconds / large.seconds;
    const double more_tensor_bytes = 0.9 * static_cast<double>(rows) * (400 + 128) * 2;
    state.counters["bytes_per_tensor_byte"] =
        (large.peak_bytes - small.peak_bytes) / more_tensor_bytes;
  }
}
BENCHMARK(MatmulAtScale)->Arg(2560)->Arg(25600)->Iterations(1)->Apply(Usual);

// Each round runs both, so that they meet the same machine.
double TimesPtxas(benchmark::State& state, const std::string& name, int rounds) {
  const std::string stem = "tests/data/kernels/" + name;
  const Document document = ReadDocument(ReadFile(stem + ".toml", kLargestDocumentBytes));
  std::vector<std::string> verify = {"src/cli/atomcheck", "verify", stem + ".toml"};
  for (const TensorDecl& tensor : document.tensors) {
    if (tensor.type.name != "s32") continue;
    const std::string zeros(tensor.layout.Concrete()->size() * sizeof(int32_t), '\0');
    verify.push_back(Cat("--load=", tensor.name, '=', Saved(tensor.name, zeros)));
  }
  double verify_seconds = 0, ptxas_seconds = 0;
  for (int round = 0; round < rounds; ++round) {
    verify_seconds += Spawn(verify, 0).seconds;
    ptxas_seconds +=
        Spawn({Cat(ATOMCHECK_TOOLCHAIN, "/bin/ptxas"), "-arch=" + document.architecture->name,
               stem + ".ptx", "-o", Saved("kernel.cubin", "")},
              0)
            .seconds;
  }
  state.counters[name + "_ms"] = 1000 * verify_seconds / rounds;
  return state.counters[name + "_times_ptxas"] = verify_seconds / ptxas_seconds;
}

void VerifyKernels(benchmark::State& state) {
  constexpr int kRounds = 10;
  std::vector<double> logarithms;
  while (state.KeepRunning()) {
    for (const auto& entry : std::filesystem::directory_iterator("tests/data/kernels")) {
      if (entry.path().extension() == ".toml")
        logarithms.push_back(std::log(TimesPtxas(state, entry.path().stem(), kRounds)));
    }
  }
  state.counters["geometric_mean"] = std::exp(std::reduce(logarithms.begin(), logarithms.end()) /
                                              static_cast<double>(logarithms.size()));
  state.counters["worst"] = std::exp(std::ranges::max(logarithms));
}
BENCHMARK(VerifyKernels)->Iterations(1)->Apply(Usual);

// Each against the CuTe compile, and a product at bounds that are 64 times as large against itself.
void VerifyEverySize(benchmark::State& state) {
  const std::filesystem::path folder = std::filesystem::absolute("tests/data/kernels/every_size");
  const auto seconds_of = [](const std::string& path) {
    return Spawn({"src/cli/atomcheck", "verify", path}, 1).seconds;
  };
  while (state.KeepRunning()) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".toml")
        state.counters[entry.path().stem()] = seconds_of(entry.path()) / CuteCompileSeconds();
    }
  }
  const std::string large =
      ReplaceAll(ReadFile(folder / "matmul_any_k.toml", kLargestDocumentBytes), "../",
                 folder.parent_path().string() + '/');
  state.counters["large_over_small"] =
      seconds_of(Saved("large.toml", large)) /
      seconds_of(Saved("small.toml", ReplaceAll(large, "32768", "512")));
}
BENCHMARK(VerifyEverySize)->Iterations(1)->Apply(Usual);

// The first run compiles too, and the second takes the program from the cache.
void RunCutlassGemm(benchmark::State& state) {
  const TemporaryFolder cache;
  setenv("ATOMCHECK_CACHE", cache.path().c_str(), 1);
  const std::vector<std::string> run = {"src/cli/atomcheck", "run", "-DNDEBUG",
                                        "tests/data/programs/cutlass_gemm.cu"};
  const double first_seconds = Spawn(run, 0).seconds;
  double seconds = 0;
  while (state.KeepRunning()) seconds = Spawn(run, 0).seconds;
  state.counters["compile_s"] = first_seconds - seconds;
  state.counters["share_of_compile"] = seconds / (first_seconds - seconds);
  unsetenv("ATOMCHECK_CACHE");
}
BENCHMARK(RunCutlassGemm)->Iterations(1)->Apply(Usual);

void VerifyCutlassAtoms(benchmark::State& state) {
  std::vector<std::string> names;
  for (const CutlassAtom& atom : CutlassAtoms()) names.push_back(atom.name);
  MeasureVerify(state, names);
}
BENCHMARK(VerifyCutlassAtoms)->Apply(Usual);

// They lie near the driver's limits, and it refuses about half.
void VerifyTensorMaps(benchmark::State& state) {
  std::vector<std::string> arguments;
  if (state.range(1) == 0) arguments.emplace_back("--no-fixes");
  for (int64_t i = 0; i < state.range(0); ++i)
    arguments.push_back(Saved(Cat(i), DrawCase(RandomKind::kDescriptors, 1, i).text));
  MeasureVerify(state, arguments);
}
BENCHMARK(VerifyTensorMaps)
    ->ArgNames({"maps", "fixes"})
    ->Args({10000, 1})
    ->Args({10000, 0})
    ->Apply(Usual);

// In process, where start-up cannot hide a difference. The argument is log2 of the number of
// elements.
void Injectivity(benchmark::State& state) {
  const auto seconds_for = [&](int64_t log_elements) {
    // A used solver would remember the answer.
    Solver solver;
    solver.Start();
    const int64_t n = int64_t{1} << (log_elements / 3);
    const std::string text = Cat("type = 'f16'\nglobal.A = 'Sw<3,3,3> o (", n, ',', n, ',', n,
                                 "):(", n, ",1,", n * n, ")'");
    const auto start = std::chrono::steady_clock::now();
    if (Verify(text, {}, solver).verdict != Verdict::kProved) state.SkipWithError("not proved");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  seconds_for(12);
  double small = 0, large = 0;
  while (state.KeepRunning()) {
    small += seconds_for(12);
    large += seconds_for(state.range(0));
  }
  state.counters["times_2^12"] = large / small;
}
BENCHMARK(Injectivity)->Arg(36)->Apply(Usual);

// The whole command, from a file to a file. The argument is the MiB of each of the two tensors.
void SimFiles(benchmark::State& state) {
  const int64_t rows = state.range(0) * 32;
  const std::string document =
      Saved("copy.toml", LargeCopyDocument(LargeCopy::kTranspose, rows, 16384));
  const std::string input = Saved("a.npy", "");
  Spawn({"src/cli/atomcheck", "sim", document, "--save", "A=" + input}, 0);
  Usage usage{};
  while (state.KeepRunning())
    usage = Spawn(
        {"src/cli/atomcheck", "sim", document, "--load", "A=" + input, "--save", "B=/dev/null"}, 0);
  const double tensor_mib = 2 * static_cast<double>(state.range(0));
  state.counters["MiB_beyond_tensors"] = usage.peak_bytes / kMiB - tensor_mib;
  state.counters["of_allowance"] = usage.peak_bytes / kMiB / (1.2 * tensor_mib + 64);
}
BENCHMARK(SimFiles)->Arg(1)->Arg(256)->Arg(2560)->Apply(Usual);

// Last, since a child's peak memory counts what its parent has had.
void Refusals(benchmark::State& state) {
  double slowest_seconds = 0;
  while (state.KeepRunning()) {
    for (const OversizedInput& input : OversizedInputs())
      slowest_seconds = std::max(
          slowest_seconds,
          Spawn({"src/cli/atomcheck", "verify", Saved(input.name, input.text())}, 2).seconds);
  }
  state.counters["slowest_s"] = slowest_seconds;
}
BENCHMARK(Refusals)->Iterations(1)->Apply(Usual);

}  // namespace
}  // namespace atomcheck

int main(int argc, char** argv) {
  // The commands' paths are from here, not from where Bazel was called.
  unsetenv("BUILD_WORKING_DIRECTORY");
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
