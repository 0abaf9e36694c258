#include "tests/kernel/campaign/traps.h"

#include <fstream>
#include <iterator>
#include <stdexcept>

#include "src/base/text.h"

namespace atomcheck::drawn {
namespace {

constexpr int64_t kDataBytes = 8192, kFlagBytes = 1024;

std::string TrapFile(std::string_view name) {
  std::ifstream file(Cat("tests/data/kernel_traps/", name));
  if (!file) throw std::runtime_error(Cat("no file ", name));
  return {std::istreambuf_iterator<char>(file), {}};
}

void ApplyWord(std::string_view word, Trap& trap) {
  TestLaunch& launch = trap.launch;
  if (word.starts_with("warps=")) {
    launch.block_warps = std::stoi(std::string(Split(word, '=')[1]));
  } else if (word == "blocks") {
    launch.blocks = 2;
  } else if (word == "cluster") {
    launch.blocks = launch.cluster_blocks = 2;
  } else if (word == "sm_100a") {
    launch.target = "sm_100a";
  } else if (word == "undecided") {
    trap.can_be_proved = false;
  } else {
    throw std::runtime_error(Cat(trap.name, " has the unknown word ", word));
  }
}

}  // namespace

std::vector<Trap> AllTraps() {
  std::vector<Trap> traps;
  for (const char* file : {"waits.txt", "flags.txt", "barriers.txt", "engines.txt", "data.txt"}) {
    const std::string text = TrapFile(file);
    for (const std::string_view line : Split(text, '\n')) {
      if (line.starts_with("# ")) {
        const std::vector<std::string_view> parts = Split(line.substr(2), '|');
        traps.push_back(
            {std::string(Trim(parts[0])), {.data_bytes = kDataBytes, .flag_bytes = kFlagBytes}});
        for (const std::string_view word : Split(Trim(parts.at(1)), ' '))
          ApplyWord(word, traps.back());
      } else if (!line.empty()) {
        if (line[0] != '+') traps.back().wrong += Cat(line.substr(1), '\n');
        if (line[0] != '-') traps.back().right += Cat(line.substr(1), '\n');
      }
    }
  }
  return traps;
}

std::string PtxOf(const TestLaunch& launch, const std::string& instructions, Numbering numbering) {
  std::string ptx = ReplaceAll(TrapFile("frame.ptx"), "TARGET", launch.target);
  ptx = ReplaceAll(ptx, "MIRRORED", numbering == Numbering::kMirrored ? "1" : "0");
  return ReplaceAll(ptx, "INSTRUCTIONS", instructions);
}

}  // namespace atomcheck::drawn
