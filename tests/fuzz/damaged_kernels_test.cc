// PTX that the reader takes may still be nonsense. The interpreter must then give a verdict or a
// located error, and never crash or hang.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>

#include "src/base/random.h"
#include "src/cli/commands.h"
#include "src/ptx/module.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

constexpr unsigned kHangSeconds = 120;

using Words = std::vector<std::string>;

// An instruction on a line of its own.
struct Statement {
  size_t line = 0;
  std::string guard;
  Words mnemonic;
  Words operands;  // Cut at every comma, within brackets too.

  std::string Text() const {
    return Cat(guard, Join(mnemonic, "."), ' ', Join(operands, ","), ';');
  }
};

struct Specimen {
  std::string launch;  // A document that ends within its [kernel], and lacks the PTX.
  Words lines;
  // By mnemonic, so that a rare instruction is damaged as often as a common one.
  std::vector<std::vector<Statement>> statements;

  std::string Text() const { return Cat(launch, "ptx = '''\n", Join(lines, "\n"), "'''\n"); }
};

Words WordsOf(std::string_view text, char separator) {
  const std::vector<std::string_view> words = Split(text, separator);
  return {words.begin(), words.end()};
}

Specimen SpecimenAt(std::filesystem::path path) {
  Specimen specimen;
  for (const std::string& line : WordsOf(Contents(path), '\n')) {
    if (line.starts_with("file =")) continue;
    // Two blocks do all that more would.
    specimen.launch += line.starts_with("grid =") ? "grid = [2]\n" : line + '\n';
  }
  const std::string ptx = Contents(path.replace_extension(".ptx"));
  specimen.lines = WordsOf(ptx, '\n');
  std::map<std::string, std::vector<Statement>> by_mnemonic;
  for (const PtxFunction& function : ReadPtx(ptx).functions) {
    for (const PtxInstruction& instruction : function.instructions) {
      const size_t number = instruction.location.line - 1;
      const std::string& line = specimen.lines[number];
      const size_t start = line.find(instruction.mnemonic), end = line.find(';');
      if (start > end || std::ranges::count(line, ';') != 1) continue;
      const size_t operands = start + instruction.mnemonic.size();
      by_mnemonic[instruction.mnemonic].push_back(
          {number, line.substr(0, start), WordsOf(instruction.mnemonic, '.'),
           WordsOf(line.substr(operands, end - operands), ',')});
    }
  }
  for (auto& [mnemonic, alike] : by_mnemonic) specimen.statements.push_back(std::move(alike));
  return specimen;
}

std::vector<Specimen> Specimens() {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator("tests/data/kernels")) {
    if (entry.path().extension() == ".toml") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  paths.emplace_back("tests/data/ptx/medley.toml");
  std::vector<Specimen> specimens(paths.size());
  std::ranges::transform(paths, specimens.begin(), SpecimenAt);
  return specimens;
}

// The register or number in an operand, without the brackets around it.
std::pair<size_t, size_t> CoreOf(const std::string& operand) {
  const size_t start = std::min(operand.find_first_not_of(" \t[{("), operand.size());
  return {start, std::min(operand.find_first_of(" \t]})+", start), operand.size()) - start};
}

// Gives the index of the line that it changed.
size_t Damage(Specimen& specimen, const std::vector<Specimen>& all, Random& random) {
  const auto any_of = [&](const Specimen& from) {
    return random.Among(random.Among(from.statements));
  };
  Statement statement = any_of(specimen);
  const Statement other = any_of(random.OneIn(4) ? random.Among(all) : specimen);
  Words &mnemonic = statement.mnemonic, &operands = statement.operands;
  const auto word = mnemonic.begin() + random.Between(0, std::ssize(mnemonic) - 1);
  const auto operand = operands.begin() + random.Between(0, std::ssize(operands) - 1);
  const auto [start, size] = CoreOf(*operand);
  const std::string& donor = random.Among(other.operands);
  switch (random.Between(0, 19)) {
    case 0:
      mnemonic.erase(word);
      break;
    case 1:
      *word = random.Among(other.mnemonic);
      break;
    case 2:
      mnemonic.insert(word + 1, random.Among(other.mnemonic));
      break;
    case 3:
      mnemonic = other.mnemonic;
      break;
    case 4:
      operands.erase(operand);
      break;
    case 5:
      operands.insert(operand, donor);
      break;
    case 6:
      statement = {statement.line, statement.guard, other.mnemonic, other.operands};
      break;
    case 7:
    case 8:
    case 9:
    case 10:
      operand->replace(start, size, donor, CoreOf(donor).first, CoreOf(donor).second);
      break;
    default:
      operand->replace(start, size,
                       random.Pick<std::string>({"0", "1", "-1", "3", "16", "33", "1024", "65536",
                                                 "0x7FFFFFFF", "0x80000000", "0x7FFFFFFFFFFFFFFF",
                                                 "_", "%tid.x", "%clock", "1.5"}));
  }
  specimen.lines[statement.line] = statement.Text();
  return statement.line;
}

// In a process of its own, so that one crash does not hide the next. A failure leaves its file.
[[noreturn]] void RunAndExit(const std::string& path, size_t line) {
  alarm(kHangSeconds);
  const Ran ran = Atomcheck(
      {"verify", "--no-fixes", Cat("--time-limit=", Setting("ATOMCHECK_SECONDS", 1)), path});
  // These have no such limit, so they get only kernels that end.
  if (ran.status != kExitBadInput && !ran.out.contains("undecided")) {
    Atomcheck({"sim", path});
    Atomcheck({"import", Cat("--copy=", line), path});
  }
  std::filesystem::remove(path);
  _exit(ran.status);
}

TEST(DamagedKernels, GetAnAnswer) {
  const std::vector<Specimen> specimens = Specimens();
  // This also reads the catalogue, which each process then starts with.
  ASSERT_EQ(Atomcheck({"verify", Scratch("whole.toml", specimens.back().Text())}).status, 0);
  std::array<int64_t, 4> by_status{};
  const auto is_an_answer = [&](int ending) {
    const bool has_status =
        WIFEXITED(ending) && std::cmp_less(WEXITSTATUS(ending), by_status.size());
    if (has_status) ++by_status[WEXITSTATUS(ending)];
    return has_status;
  };
  const int64_t first = Setting("ATOMCHECK_FIRST_CASE", 0);
  for (int64_t number = first; number < first + Setting("ATOMCHECK_CASES", 100); ++number) {
    Random random(number);
    // The medley is quick, and has as many kinds of instruction as all the others.
    Specimen specimen = random.OneIn(2) ? specimens.back() : random.Among(specimens);
    if (random.OneIn(4)) Damage(specimen, specimens, random);
    const size_t line =
        Damage(specimen, specimens, random) + std::ranges::count(specimen.launch, '\n') + 2;
    const std::string path = Scratch(Cat("damaged_", number, ".toml"), specimen.Text());
    EXPECT_EXIT(RunAndExit(path, line), is_an_answer, "") << path;
  }
  std::cout << "by exit status: " << Join(by_status, ", ") << '\n';
  EXPECT_GT(by_status[kExitRefuted], 0) << "no damage reached the interpreter";
}

}  // namespace
}  // namespace atomcheck
