// A kernel's PTX, as text and as a module, and the places in it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "src/document/document.h"
#include "src/import/imported/imported.h"
#include "src/ptx/module.h"
#include "src/verify/code_place.h"

namespace atomcheck {

inline constexpr int64_t kLargestPtxBytes = int64_t{256} << 20;

// Use one from one thread at a time.
class PtxFile {
 public:
  // Bad PTX is a CodeError.
  PtxFile(std::string name, std::string text);
  PtxFile(const PtxFile&) = delete;
  PtxFile& operator=(const PtxFile&) = delete;

  // PTX that stands in the document has the document's name, and its lines keep their numbers.
  static std::shared_ptr<const PtxFile> Of(const KernelDecl& kernel,
                                           const std::string& document_path,
                                           const ImportOptions& compile = {});
  // A .cu file is compiled for the document's target.
  static std::shared_ptr<const PtxFile> Of(const Document& document,
                                           const std::string& document_path,
                                           ImportOptions compile = {});

  // Of the document that names it, if it came from one.
  const std::optional<std::string>& document_path() const { return document_path_; }
  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  const PtxModule& module() const { return module_; }
  // The first is line 1. They are views of the text.
  const std::vector<std::string_view>& lines() const { return lines_; }

  CodePlace PlaceOf(const Location& location) const;
  CodePlace PlaceOf(const PtxInstruction& instruction) const;

  // Runs `action`, whose errors have their locations in this PTX.
  template <typename Action>
  decltype(auto) Within(Action action) const {
    try {
      return action();
    } catch (const InputError& error) {
      throw CodeError(error.what(), PlaceOf(error.location()));
    }
  }

 private:
  SourceLine LineOf(const PtxSource& source) const;

  std::string name_, text_;
  std::optional<std::string> document_path_;
  std::vector<std::string_view> lines_;
  PtxModule module_;
  mutable std::map<std::string, std::vector<std::string>> source_lines_;  // By file.
};

// Where the file that a kernel names lies. It is empty for PTX that stands in the document.
std::string PtxPathOf(const KernelDecl& kernel, const std::string& document_path);

}  // namespace atomcheck
