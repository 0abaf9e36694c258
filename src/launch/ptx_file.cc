#include "src/launch/ptx_file.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "src/base/files.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestSourceBytes = int64_t{16} << 20;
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

void RefuseOtherLanguages(const KernelDecl& kernel, const Node& file) {
  const std::filesystem::path path = kernel.file;
  const std::string ending = Lowercase(path.extension().string());
  if (ending == ".cu" || ending == ".cuh") {
    const std::string ptx = std::filesystem::path(path).replace_extension(".ptx");
    file.Fail(
        Cat("`file` takes PTX, not CUDA source; make it with\nnvcc -ptx -lineinfo -arch=sm_90a ",
            kernel.file, " -o ", ptx));
  }
  if (ending == ".py")
    file.Fail("`file` takes PTX, not Python; a compiled Triton kernel has it in asm[\"ptx\"]");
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
                                           const std::string& document_path) {
  if (kernel.file.empty())
    return std::make_shared<PtxFile>(document_path, AtItsLines(kernel.source.Get("ptx")));
  const Node& file = kernel.source.Get("file");
  RefuseOtherLanguages(kernel, file);
  const std::string path = PtxPathOf(kernel, document_path);
  std::string text = At(file.location, [&] { return ReadFile(path, kLargestPtxBytes); });
  if (text.starts_with("\177ELF"))
    file.Fail(Cat(path, " is a binary, not PTX; `cuobjdump -ptx` prints the PTX that one holds"));
  return std::make_shared<PtxFile>(path, std::move(text));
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
