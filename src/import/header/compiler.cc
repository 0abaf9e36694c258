#include "src/import/header/compiler.h"

#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "src/base/files.h"
#include "src/base/process.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kTimeLimit{600}, kProgramTimeLimit{3600};
constexpr int64_t kLargestOutputBytes = int64_t{1} << 30;
constexpr size_t kLongestMessage = 300;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string RealPath(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(path, failure);
  return failure ? path.string() : real.string();
}

// Folders that may hold bin/nvcc or include/cute, the likeliest first.
std::vector<fs::path> Prefixes() {
  std::vector<fs::path> prefixes = {
      EnvironmentVariable("ATOMCHECK_ENV"),
      fs::path(RealPath("/proc/self/exe")).parent_path().parent_path(), ATOMCHECK_TOOLCHAIN,
      EnvironmentVariable("CONDA_PREFIX")};
  const std::string path = EnvironmentVariable("PATH");
  for (const std::string_view folder : Split(path, ':')) {
    if (folder.starts_with('/') && folder.ends_with("/bin"))
      prefixes.push_back(fs::path(folder).parent_path());
  }
  prefixes.insert(prefixes.end(), {EnvironmentVariable("CUDA_HOME"), "/usr/local/cuda"});
  std::erase(prefixes, fs::path());
  return prefixes;
}

std::string FindNvcc() {
  if (const std::string given = EnvironmentVariable("ATOMCHECK_NVCC"); !given.empty()) {
    if (access(given.c_str(), X_OK) == 0) return fs::absolute(given);
    throw InputError(Cat("reading C++ needs nvcc, and ATOMCHECK_NVCC names no program: ", given));
  }
  for (const fs::path& prefix : Prefixes()) {
    if (Exists(prefix / "bin/nvcc")) return prefix / "bin/nvcc";
  }
  throw InputError(
      "reading C++ needs nvcc, and none was found\nput it on PATH or set ATOMCHECK_NVCC; "
      "conda-forge has it as cuda-nvcc");
}

// Either CUTLASS's checkout or its include folder will do.
std::vector<std::string> IncludeFolders(std::vector<std::string> given) {
  if (const std::string cutlass = EnvironmentVariable("CUTLASS_PATH"); Exists(cutlass))
    given.push_back(cutlass);
  std::vector<std::string> folders;
  bool has_cute = false;
  for (const fs::path folder : given) {
    if (!Exists(folder)) throw InputError(Cat("there is no include folder ", folder.string()));
    folders.push_back(RealPath(fs::absolute(folder)));
    if (Exists(folder / "include/cute")) folders.push_back(folders.back() + "/include");
    has_cute |= Exists(folders.back() + "/cute/layout.hpp");
    if (const fs::path tools = fs::path(folders.back()).parent_path() / "tools/util/include";
        Exists(tools / "cutlass"))
      folders.push_back(tools);
  }
  for (const fs::path& prefix : Prefixes()) {
    if (has_cute || !Exists(prefix / "include/cute/layout.hpp")) continue;
    folders.push_back(RealPath(prefix / "include"));
    has_cute = true;
  }
  return folders;
}

// nvcc writes "file(12): error: ..." and the preprocessor "file:12:3: fatal error: ...".
CompileError FirstError(const std::string& output, const fs::path& folder,
                        const std::string& header) {
  for (const std::string_view line : Split(output, '\n')) {
    if (const size_t missing = line.find("undefined reference"); missing != std::string_view::npos)
      return CompileError(Cat("this does not link: ", line.substr(missing, kLongestMessage)));
    const size_t word = std::min(line.find("error:"), line.find("error #"));
    if (word == std::string_view::npos) continue;
    const size_t name_end = std::min(line.find("): "), line.size()) < word
                                ? line.rfind('(', line.find("): "))
                                : line.find(':');
    int number = 0;
    if (name_end < word) std::from_chars(line.data() + name_end + 1, line.end(), number);
    const std::string file = number == 0 ? "" : RealPath(folder / line.substr(0, name_end));
    std::string message(Trim(line.substr(line.find(':', word) + 1, kLongestMessage)));
    if (message.starts_with("cute/") || message.starts_with("cutlass/"))
      message += "\ngive CUTLASS's folder with -I";
    if (file == header)
      return CompileError("this does not compile: " + message, {number, 1, number + 1, 1});
    const bool is_ours = file.empty() || file.starts_with(RealPath(folder));
    return CompileError(
        Cat("this does not compile: ", is_ours ? "" : Cat(file, ':', number, ": "), message));
  }
  return CompileError(
      Cat("nvcc failed: ", Trim(std::string_view(output).substr(0, kLongestMessage))));
}

// `# 12 "include0/a.h" 2` gets the real path, since the folder of links is about to go.
std::string WithRealPaths(const std::string& preprocessed, const fs::path& folder) {
  std::map<std::string_view, std::string> real;
  std::string text;
  for (const std::string_view line : Split(preprocessed, '\n')) {
    const size_t open = line.starts_with("# ") ? line.find('"') : std::string_view::npos;
    if (open == std::string_view::npos) {
      text.append(line).push_back('\n');
      continue;
    }
    const std::string_view name = line.substr(open + 1, line.rfind('"') - open - 1);
    const auto [known, is_new] = real.try_emplace(name);
    if (is_new) known->second = RealPath(folder / name);
    text += Cat(line.substr(0, open + 1), known->second, "\"\n");
  }
  return text;
}

// One line of a response file, which the host's compiler reads with no shell.
std::string ResponseLine(std::string_view argument) {
  std::string line;
  for (const char character : argument) line += Cat('\\', character);
  return line + '\n';
}

// Those that the line markers of the preprocessed files in `folder` name, outside it.
std::vector<std::string> FilesRead(const fs::path& folder) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != ".ii") continue;
    const std::string text = ReadFile(entry.path(), kLargestOutputBytes);
    for (const std::string_view line : Split(text, '\n')) {
      const size_t open = line.starts_with("# ") ? line.find("\"/") : std::string_view::npos;
      if (open != std::string_view::npos)
        names.emplace(line.substr(open + 1, line.rfind('"') - open - 1));
    }
  }
  std::erase_if(names, [&](const std::string& name) {
    return !FileExists(name) || name.ends_with('/') || name.starts_with(folder.string());
  });
  return {names.begin(), names.end()};
}

}  // namespace

Compiler::Compiler(std::string header, const ImportOptions& options)
    : header_(std::move(header)),
      nvcc_(FindNvcc()),
      include_folders_(IncludeFolders(options.include_folders)),
      given_definitions_(options.definitions) {
  if (header_.find_first_of("\"\\\n") != std::string::npos)
    throw InputError(
        "C++ cannot include a file whose path has a quote, a backslash or a line break");
  const fs::path host = fs::path(nvcc_).parent_path() / "x86_64-conda-linux-gnu-g++";
  if (Exists(host)) host_compiler_ = host;
  for (const std::string& definition : options.definitions) {
    if (definition.find_first_of("\r\n") != std::string::npos)
      throw InputError("-D takes NAME or NAME=VALUE, on one line");
    const size_t equals = definition.find('=');
    definitions_ += Cat("#define ", definition.substr(0, equals), ' ',
                        equals == std::string::npos ? "1" : definition.substr(equals + 1), '\n');
  }
}

std::string Compiler::Identity() const {
  std::error_code ignored;
  return Cat(header_, '\n', nvcc_, ' ',
             fs::last_write_time(nvcc_, ignored).time_since_epoch().count(), '\n',
             Join(include_folders_, "\n"), '\n', definitions_,
             EnvironmentVariable("NVCC_PREPEND_FLAGS"), EnvironmentVariable("NVCC_APPEND_FLAGS"),
             EnvironmentVariable("CPATH"));
}

std::string Compiler::Preprocess(const std::string& architecture, const std::string& before) const {
  return Run("-E", architecture, before, "");
}

std::string Compiler::CompileToPtx(const std::string& architecture, const std::string& before,
                                   const std::string& after) const {
  return Run("-ptx", architecture, before, after);
}

Compiled Compiler::CompileProgram(const std::string& architecture,
                                  const std::string& library) const {
  return CompileWhole(architecture, library);
}

Compiled Compiler::CompileKernels(const std::string& architecture) const {
  return CompileWhole(architecture, "");
}

Compiled Compiler::CompileWhole(const std::string& architecture, const std::string& library) const {
  const TemporaryFolder folder;
  std::string flags;
  for (const std::string& include : include_folders_) flags += ResponseLine("-I" + include);
  for (const std::string& definition : given_definitions_) flags += ResponseLine("-D" + definition);
  WriteFileAtomically(folder.path() / "flags", flags);
  WriteFileAtomically(folder.path() / "program.cu", Cat("#include \"", header_, "\"\n"));
  const std::string target = "compute" + architecture.substr(architecture.find('_'));
  std::vector<std::string> arguments = {nvcc_,
                                        Cat("-gencode=arch=", target, ",code=", target),
                                        "-std=c++20",
                                        "-O2",
                                        "-lineinfo",
                                        "--expt-relaxed-constexpr",
                                        "--extended-lambda",
                                        "-w",
                                        "-Xcompiler=@flags,-fno-strict-aliasing",
                                        "--keep",
                                        "program.cu",
                                        "-o",
                                        "program"};
  if (library.empty()) {
    arguments.emplace_back("-ptx");
  } else {
    fs::create_symlink(library, folder.path() / "libstand_in.so");
    arguments.insert(arguments.end(), {"--no-device-link", "-cudart=none", "-cudadevrt=none", "-L.",
                                       "-lstand_in", "-ldl", "-lpthread"});
  }
  if (!host_compiler_.empty()) arguments.insert(arguments.end(), {"-ccbin", host_compiler_});
  const ProcessResult result = RunProcess(arguments, folder.path(), kProgramTimeLimit);
  if (!result.succeeded) throw FirstError(result.output, folder.path(), header_);
  return {ReadFile(folder.path() / "program", kLargestOutputBytes), FilesRead(folder.path())};
}

// nvcc hands its arguments to a shell, so none of the user's text is among them: folders go by
// links.
std::string Compiler::Run(const char* mode, const std::string& architecture,
                          const std::string& before, const std::string& after) const {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.path() / "probe.cu",
                      Cat(definitions_, before, "#include \"", header_, "\"\n", after));
  // Relocatable code keeps device functions that no kernel calls.
  std::vector<std::string> arguments = {nvcc_,        mode,        "-arch=" + architecture,
                                        "-std=c++20", "-rdc=true", "--expt-relaxed-constexpr",
                                        "-DNDEBUG",   "-w",        "probe.cu",
                                        "-o",         "output"};
  if (!host_compiler_.empty()) arguments.insert(arguments.end(), {"-ccbin", host_compiler_});
  for (size_t i = 0; i < include_folders_.size(); ++i) {
    std::error_code failure;
    fs::create_directory_symlink(include_folders_[i], folder.path() / Cat("include", i), failure);
    if (failure)
      throw InputError(Cat("cannot link to ", include_folders_[i], ": ", failure.message()));
    arguments.push_back(Cat("-Iinclude", i));
  }
  const ProcessResult result = RunProcess(arguments, folder.path(), kTimeLimit);
  if (!result.succeeded) throw FirstError(result.output, folder.path(), header_);
  const std::string output = ReadFile(folder.path() / "output", kLargestOutputBytes);
  return std::string_view(mode) == "-E" ? WithRealPaths(output, folder.path()) : output;
}

}  // namespace atomcheck
