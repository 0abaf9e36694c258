// atomcheck as a library. This header is the whole public interface, and needs C++17.
//
// Every function may be called from several threads at once. Bad input is a result, never an
// exception.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace atomcheck::api {

enum class Verdict : std::uint8_t { kProved, kUndecided, kRefuted, kInvalid };

struct Fix {
  std::string summary;
  std::string document;  // The whole corrected document, which is proved.
};

struct Finding {
  std::string rule;  // Its id, such as "misaligned".
  bool is_error = true;
  int line = 0, column = 0;  // From 1; 0 if it has no place.
  std::string message;
  std::vector<Fix> fixes;
};

struct Report {
  Verdict verdict = Verdict::kInvalid;
  std::string evidence;  // "hardware", "assembled", "manual" or "user".
  std::vector<Finding> findings;
  std::string text, json;  // As `atomcheck verify` prints them. The JSON has every field.
};

struct VerifyOptions {
  std::string name =
      "-";  // For messages. Its ending tells a header from a document, as a file's does.
  std::string architecture;  // Overrides the document's.
  bool deny_warnings = false;
  bool finds_fixes = true;
  std::vector<std::string> include_folders;  // For C++.
};

// `text` is a document, pasted text or a C++ header.
Report Verify(const std::string& text, const VerifyOptions& options = {});

struct SimulateOptions {
  std::map<std::string, std::int64_t> symbols;
  // By tensor or space: raw bytes or a .npy file's contents, as `atomcheck sim --load` takes them.
  std::map<std::string, std::string> loads;
  std::vector<std::string> saves;
};

struct Simulated {
  std::string error;  // Bad input, or why a GPU would not run it. Empty if it ran.
  std::map<std::string, std::string> saved;  // Raw bytes.
};

Simulated Simulate(const std::string& document, const SimulateOptions& options = {});

// For a document with a [kernel]. Verify and Simulate take one too, but these have its options and
// its places.

struct KernelOptions {
  std::string document_path = "-";  // The PTX lies relative to it.
  std::string architecture;         // Overrides the document's.
  std::map<std::string, std::int64_t> symbols;
  std::map<std::string, std::string> loads;  // By tensor: raw bytes or a .npy file's contents.
  bool is_strict = false;
  bool deny_warnings = false;
  bool finds_fixes = true;
};

// A line is 0 where there is none. The source is the user's own line, from .loc.
struct KernelPlace {
  std::string ptx_file, source_file;
  int ptx_line = 0, source_line = 0;
};

struct KernelFinding : Finding {
  KernelPlace place, other;  // `other` is a race's second access.
  std::string mended_ptx;    // All of it, if the fix changes the PTX and not the document.
};

struct KernelReport {
  Verdict verdict = Verdict::kInvalid;
  std::string evidence;
  std::vector<KernelFinding> findings;
  std::string text, json;
};

KernelReport VerifyKernel(const std::string& document, const KernelOptions& options = {});

Simulated SimulateKernel(const std::string& document, const std::vector<std::string>& saves,
                         const KernelOptions& options = {});

}  // namespace atomcheck::api
