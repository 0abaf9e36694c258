#include "src/launch/ptx_file.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "src/base/files.h"
#include "src/base/text.h"
#include "src/import/header/compiler.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestSourceBytes = int64_t{16} << 20;
constexpr const char* kUsualCudaTarget = "sm_90a";
constexpr size_t kLongestInlining = 256;

// The folders of CUDA, CUTLASS, Triton and the C++ library.
bool IsInLibrary(const SourceLine& line) {
  constexpr std::array kFolders = {
      "/include/cute/",  "/include/cutlass/", "/include/cuda",     "/include/cccl/",
      "/include/cub/",   "/include/thrust/",  "/include/crt/",     "/include/cooperative_groups",
      "/include/sm_",    "/include/device_",  "/include/c++/",     "/usr/include/",
      "-linux/include/", "/cuda/include/",    "/triton/language/", "/triton/experimental/",
      "/triton/tools/"};
  const std::string path = '/' + std::filesystem::path(line.file).lexically_normal().string();
  return std::ranges::any_of(kFolders, [&](const char* folder) { return path.contains(folder); });
}

// Where a kernel is all CUTLASS's, its loops say more than the instructions' wrappers do.
bool IsInLibrarysKernel(const SourceLine& line) {
  constexpr std::array kFolders = {"/cutlass/gemm/", "/cutlass/conv/", "/cutlass/epilogue/",
                                   "/cutlass/transform/"};
  return std::ranges::any_of(kFolders,
                             [&](const char* folder) { return line.file.contains(folder); });
}

std::string_view WithoutCarriageReturn(std::string_view line) {
  return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
}

// The PTX may have been compiled elsewhere, so a source that cannot be read is no error.
std::vector<std::string> LinesIfAtHand(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  try {
    const std::string text = ReadFile(std::filesystem::absolute(path), kLargestSourceBytes);
    const std::vector<std::string_view> lines = Split(text, '\n');
    return {lines.begin(), lines.end()};
  } catch (const InputError&) {
    return {};
  }
}

std::string CompiledPtx(const std::string& path, const ImportOptions& options) {
  const std::string source = ReadFile(path, kLargestSourceBytes);
  const Compiler compiler(std::filesystem::canonical(path), options);
  const std::string architecture =
      options.architecture.empty() ? kUsualCudaTarget : options.architecture;
  try {
    return Cached(Cat("kernels\n", compiler.Identity(), architecture),
                  [&] { return compiler.CompileKernels(architecture); })
        .result;
  } catch (const CompileError& error) {
    const std::vector<std::string_view> lines = Split(source, '\n');
    const int line = error.location().line;
    const bool has_line = line >= 1 && line <= std::ssize(lines);
    throw CodeError(error.what(),
                    {path, error.location(),
                     std::string(has_line ? WithoutCarriageReturn(lines[line - 1]) : "")});
  }
}

// A string of several lines ends on the line of its closing quotes.
std::string AtItsLines(const Node& ptx) {
  const int first_line =
      ptx.location.end_line - static_cast<int>(std::ranges::count(ptx.text, '\n'));
  const bool lines_agree = first_line == ptx.location.line || first_line == ptx.location.line + 1;
  return std::string(lines_agree ? first_line - 1 : 0, '\n') + ptx.text;
}

}  // namespace

std::string PtxPathOf(const KernelDecl& kernel, const std::string& document_path) {
  if (kernel.file.empty()) return "";
  const std::string path = std::filesystem::path(document_path).parent_path() / kernel.file;
  return path == "-" ? "./-" : path;
}

PtxFile::PtxFile(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)), lines_(Split(text_, '\n')) {
  module_ = Within([&] { return ReadPtx(text_); });
}

std::shared_ptr<const PtxFile> PtxFile::Of(const KernelDecl& kernel,
                                           const std::string& document_path,
                                           const ImportOptions& compile) {
  const auto named = [&](std::string name, std::string text) {
    auto ptx = std::make_shared<PtxFile>(std::move(name), std::move(text));
    ptx->document_path_ = document_path;
    return ptx;
  };
  if (kernel.file.empty()) return named(document_path, AtItsLines(kernel.source.Get("ptx")));
  const Node& file = kernel.source.Get("file");
  const std::string path = PtxPathOf(kernel, document_path);
  const std::string ending = Lowercase(std::filesystem::path(path).extension().string());
  if (ending == ".py")
    file.Fail("`file` takes PTX, not Python; a compiled Triton kernel has it in asm[\"ptx\"]");
  std::string text = At(file.location, [&] { return ReadFile(path, kLargestPtxBytes); });
  if (ending == ".cu" || ending == ".cuh")
    return named(path + " (PTX)", CompiledPtx(path, compile));
  if (text.starts_with("\177ELF"))
    file.Fail(Cat(path, " is a binary, not PTX; `cuobjdump -ptx` prints the PTX that one holds"));
  return named(path, std::move(text));
}

std::shared_ptr<const PtxFile> PtxFile::Of(const Document& document,
                                           const std::string& document_path,
                                           ImportOptions compile) {
  compile.architecture = document.architecture ? document.architecture->name : "";
  return Of(document.kernel.value(), document_path, compile);
}

SourceLine PtxFile::LineOf(const PtxSource& source) const {
  const auto [entry, is_new] = source_lines_.try_emplace(source.file);
  if (is_new)
    entry->second = LinesIfAtHand(std::filesystem::path(name_).parent_path() / source.file);
  SourceLine line{source.file, source.line, source.column};
  if (source.line <= std::ssize(entry->second))
    line.text = WithoutCarriageReturn(entry->second[source.line - 1]);
  return line;
}

CodePlace PtxFile::PlaceOf(const Location& location) const {
  CodePlace place{name_, location};
  if (location.line >= 1 && location.line <= std::ssize(lines_))
    place.text = WithoutCarriageReturn(lines_[location.line - 1]);
  return place;
}

CodePlace PtxFile::PlaceOf(const PtxInstruction& instruction) const {
  CodePlace place = PlaceOf(instruction.location);
  std::vector<SourceLine> chain;
  std::optional<uint32_t> next = instruction.source;
  for (size_t depth = 0; next && depth < kLongestInlining; ++depth) {
    const PtxSource& source = module_.sources.at(*next);
    // Line 0 marks code that belongs to no one line.
    if (source.line > 0) chain.push_back(LineOf(source));
    next = source.inlined_at;
  }
  if (chain.empty()) return place;
  auto own = std::ranges::find_if_not(chain, IsInLibrary);
  if (own == chain.end()) own = std::ranges::find_if(chain, IsInLibrarysKernel);
  place.source = own == chain.end() ? chain.back() : *own;
  if (chain.size() > 1) place.inlined = std::move(chain);
  return place;
}

}  // namespace atomcheck
