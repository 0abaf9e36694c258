// Usage: fuzzer PARSER CORPUS [libFuzzer's flags]. The corpus is a folder, which gets the parser's
// seeds.
#include <cstdio>
#include <filesystem>

#include "src/base/files.h"
#include "tests/fuzz/parsers.h"

namespace atomcheck {
namespace {

Parser chosen;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  if (*count < 3) {
    std::fputs(Cat("usage: fuzzer ", Join(Spellings(Parser{}), "|"), " CORPUS [FLAG...]\n").c_str(),
               stderr);
    std::exit(2);
  }
  chosen = ParseSpelling<Parser>((*arguments)[1], "parser");
  const std::string corpus = (*arguments)[2];
  if (!std::filesystem::is_regular_file(corpus)) {
    CreateDirectories(corpus);
    int number = 0;
    for (const std::string& seed : SeedsOf(chosen))
      WriteFileAtomically(Cat(corpus, "/seed", ++number), seed);
  }
  (*arguments)[1] = (*arguments)[0];
  --*count;
  ++*arguments;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Accepts(chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace atomcheck
