#include "src/runtime/executable.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "src/base/files.h"
#include "src/base/hash.h"
#include "src/catalogue/tables.h"
#include "src/import/header/cache.h"
#include "src/import/header/compiler.h"
#include "src/runtime/stand_in_library.h"

namespace atomcheck {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLargestExecutableBytes = int64_t{4} << 30;
// They hold machine code, and reach the driver in ways of their own.
constexpr std::array kClosedLibraries = {"cublas",   "cudnn", "cufft", "curand",   "cusolver",
                                         "cusparse", "nccl",  "nvrtc", "nvJitLink"};

[[noreturn]] void RefuseLibrary(std::string_view library) {
  throw InputError(Cat("the program needs lib", library,
                       ", which atomcheck cannot run\nbuild the test without it; a reference "
                       "result can be worked out on the host"));
}

// What an ELF file says of its links. What lies beyond its end reads as zeros.
class ElfLinks {
 public:
  explicit ElfLinks(std::string_view file) : file_(file), header_(At<Elf64_Ehdr>(0)) {
    for (size_t index = 0; index < header_.e_shnum; ++index) {
      const Elf64_Shdr section = SectionAt(index);
      has_kernels = has_kernels || TextAt(header_.e_shstrndx, section.sh_name) == ".nv_fatbin";
      for (uint64_t at = 0;
           section.sh_type == SHT_DYNAMIC && at < std::min(section.sh_size, file.size());
           at += sizeof(Elf64_Dyn)) {
        const auto entry = At<Elf64_Dyn>(section.sh_offset + at);
        if (entry.d_tag == DT_NEEDED)
          libraries.push_back(TextAt(section.sh_link, entry.d_un.d_val));
      }
    }
  }

  bool Needs(std::string_view library) const {
    return std::ranges::any_of(
        libraries, [&](std::string_view name) { return name.starts_with(Cat("lib", library)); });
  }

  std::vector<std::string_view> libraries;
  bool has_kernels = false;

 private:
  std::string_view From(uint64_t offset) const {
    return file_.substr(std::min(offset, file_.size()));
  }
  template <typename T>
  T At(uint64_t offset) const {
    T value{};
    From(offset).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  Elf64_Shdr SectionAt(size_t index) const {
    return At<Elf64_Shdr>(header_.e_shoff + index * sizeof(Elf64_Shdr));
  }
  std::string_view TextAt(size_t section, uint64_t offset) const {
    const std::string_view rest = From(SectionAt(section).sh_offset + offset);
    return rest.substr(0, rest.find('\0'));
  }

  std::string_view file_;
  Elf64_Ehdr header_;
};

void CheckExecutable(const ProgramOptions& options) {
  if (!options.include_folders.empty() || !options.definitions.empty())
    throw InputError("-I and -D are for a .cu file, and this is none");
  const std::string file = ReadFile(options.program, kLargestExecutableBytes);
  if (file.starts_with("#!")) return;
  if (!file.starts_with(ELFMAG))
    throw InputError("this is neither an executable nor a file whose name ends in .cu");
  const ElfLinks links(file);
  for (const char* library : kClosedLibraries) {
    if (links.Needs(library)) RefuseLibrary(library);
  }
  if (links.has_kernels && !links.Needs("cudart"))
    throw InputError(
        "the program has the CUDA runtime linked in statically, so nothing can stand in for "
        "it\nbuild it with -cudart shared, or in CMake with CMAKE_CUDA_RUNTIME_LIBRARY=Shared");
}

std::string CompiledProgram(const ProgramOptions& options, const std::string& library) {
  ReadFile(options.program, kLargestExecutableBytes);
  const Compiler compiler(
      fs::canonical(options.program),
      {.include_folders = options.include_folders, .definitions = options.definitions});
  const std::string& architecture =
      (options.architecture ? *options.architecture : UsualGpu()).name;
  try {
    return Cached(Cat("program\n", compiler.Identity(), architecture, Digest(StandInLibrary())),
                  [&] {
                    if (options.on_progress)
                      options.on_progress("compiling " + options.program, 0, 0);
                    return compiler.CompileProgram(architecture, library);
                  })
        .result;
  } catch (const CompileError& error) {
    for (const char* closed : kClosedLibraries) {
      if (std::string_view(error.what()).contains(closed) &&
          !std::string_view(error.what()).contains("curand_kernel"))
        RefuseLibrary(closed);
    }
    throw;
  }
}

}  // namespace

std::string PrepareExecutable(const ProgramOptions& options, const fs::path& folder) {
  const fs::path library = folder / "libcudart.so.13";
  WriteFileAtomically(library, StandInLibrary());
  for (const char* name : {"libcudart.so.12", "libcudart.so", "libcuda.so.1", "libcuda.so"})
    fs::create_symlink(library, folder / name);
  if (!options.program.ends_with(".cu")) {
    CheckExecutable(options);
    return fs::absolute(options.program);
  }
  const fs::path executable = folder / "program";
  WriteFileAtomically(executable, CompiledProgram(options, library));
  fs::permissions(executable, fs::perms::owner_all);
  return executable;
}

}  // namespace atomcheck
