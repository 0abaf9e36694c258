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
  std::string
      ptx;  // If it is a kernel's PTX that changes, all of that; the document then does not.
};

struct Finding {
  std::string rule;  // Its id, such as "misaligned".
  bool is_error = true;
  int line = 0, column = 0;  // From 1; 0 if it has no place.
  std::string message;
  std::vector<Fix> fixes;
  // In a kernel, `line` is in this PTX. The source is from its .loc, if it has any.
  std::string ptx_file, source_file;
  int source_line = 0;
};

struct Report {
  Verdict verdict = Verdict::kInvalid;
  std::string evidence;  // "hardware", "assembled", "manual" or "user".
  std::vector<Finding> findings;
  std::string text, json;  // As `atomcheck verify` prints them. The JSON has every field.
};

struct VerifyOptions {
  std::string name = "-";    // For messages. Its ending tells a header from a document, as a file's
                             // does, and a kernel's PTX lies relative to it.
  std::string architecture;  // Overrides the document's.
  bool deny_warnings = false;
  bool finds_fixes = true;
  std::vector<std::string> include_folders;  // For C++.
  std::map<std::string, std::int64_t> symbols;
  // For a kernel, as --strict and --load are. A tensor's data is raw bytes or a .npy file's
  // contents.
  bool is_strict = false;
  std::map<std::string, std::string> loads;
};

// `text` is a document, pasted text or a C++ header.
Report Verify(const std::string& text, const VerifyOptions& options = {});

struct SimulateOptions {
  std::map<std::string, std::int64_t> symbols;
  // By tensor or space: raw bytes or a .npy file's contents, as `atomcheck sim --load` takes them.
  std::map<std::string, std::string> loads;
  std::vector<std::string> saves;
  std::string name = "-";  // A kernel's PTX lies relative to it.
};

struct Simulated {
  std::string error;  // Bad input, or why a GPU would not run it. Empty if it ran.
  std::map<std::string, std::string> saved;  // Raw bytes.
};

Simulated Simulate(const std::string& document, const SimulateOptions& options = {});

}  // namespace atomcheck::api
