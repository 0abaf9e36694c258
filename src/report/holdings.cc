#include "src/report/holdings.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "src/ir/tensor_memory.h"
#include "src/report/places.h"
#include "src/simulate/tensor_files.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostHeldRows = 128;
constexpr int64_t kMostColumns = 16;

// A table whose cells are made on demand, since most of a large one is never shown.
struct Table {
  int64_t rows = 0, columns = 0;
  std::function<std::string(int64_t)> row_name, column_name;
  std::function<std::string(int64_t, int64_t)> cell;

  std::string Text(std::optional<int64_t> only_row) const {
    if (only_row && *only_row >= rows) return "";
    const int64_t first = only_row.value_or(0);
    const int64_t shown_rows = only_row ? 1 : std::min(rows, kMostHeldRows);
    const int64_t shown_columns = only_row ? columns : std::min(columns, kMostColumns);
    std::vector<std::string> lines(shown_rows + 1);
    for (int64_t column = -1; column < shown_columns; ++column) {
      const size_t start = std::ranges::max(lines, {}, &std::string::size).size() + 2;
      for (int64_t line = 0; line <= shown_rows; ++line) {
        const int64_t row = first + line - 1;
        lines[line].resize(start, ' ');
        lines[line] += line == 0    ? (column < 0 ? "" : column_name(column))
                       : column < 0 ? row_name(row)
                                    : cell(row, column);
      }
    }
    if (!only_row && (shown_rows < rows || shown_columns < columns)) {
      lines.push_back(
          Cat("  ... of ", rows, " x ", columns, "; --thread, --trace and --save reach the rest"));
    }
    return Join(lines, "\n") + "\n\n";
  }
};

std::string ThreadName(int64_t thread) { return Cat('T', thread); }

class Holdings {
 public:
  Holdings(const Simulation& simulation, std::optional<int64_t> only_thread)
      : program_(simulation.program()),
        origins_(simulation.machine().origins()),
        only_thread_(only_thread),
        places_(program_) {}

  std::string Text() {
    std::string text;
    for (size_t i = 0; i < program_.steps.size(); ++i) text += StepText(i);
    for (const Tensor& tensor : program_.tensors) {
      if (std::ranges::contains(program_.steps, tensor.name, &Step::to)) text += TensorText(tensor);
    }
    for (const Step& step : program_.steps) {
      if (step.to.empty() && !step.moves.empty()) text += SpaceText(step.moves[0]);
    }
    return text;
  }

 private:
  std::string Held(Space space, int64_t bit) {
    return origins_.WasWritten(space, bit) ? places_.Brief(origins_.Of(space, bit)) : "-";
  }

  std::string StepText(size_t index) {
    const Step& step = program_.steps[index];
    std::string text =
        Cat("step ", index + 1, ": ", step.title,
            step.from.empty() || step.to.empty() ? "" : Cat(", ", step.from, " -> ", step.to),
            step.tx_bytes == 0 ? "" : Cat(", ", step.tx_bytes, " bytes"), '\n');
    const auto* issue = std::get_if<LaneIssue>(&step.issue);
    if (!issue) return text + '\n';
    for (const Side side : kSides) {
      const Operand& operand = issue->instruction->operand(side);
      const std::string& tensor = step.tensor(side);
      const auto cell = [&](int64_t thread, int64_t call) -> std::string {
        Assignment at;
        at.Set(issue->thread, thread);
        at.Set(issue->call, call);
        if (at(issue->active) == 0 || thread % issue->instruction->lanes >= operand.lanes)
          return "-";
        const Expr& bits = issue->given_bits(side);
        if (operand.in_memory())
          return places_.Brief(operand.space, Narrow(at(ImageBit(operand.space, bits))), tensor);
        std::vector<std::string> registers;
        for (int64_t bit = 0; bit < operand.bits; bit += kRegisterBits) {
          at.Set(issue->bit, bit);
          registers.push_back(Cat('r', at(bits) / kRegisterBits));
        }
        return Join(registers, ",");
      };
      const Table table{ExtentOf(issue->thread), ExtentOf(issue->call), ThreadName,
                        [](int64_t call) { return Cat("call ", call); }, cell};
      const char* const verb = VerbOf(side);
      // An operand that `writes` cuts short is described at its largest.
      const std::string count =
          issue->instruction->route.writes.Is(1) ? Cat(CeilDiv(operand.bits, kByteBits), ' ') : "";
      text += operand.in_memory()
                  ? Cat("each thread's address, where the ", count, "bytes that it ", verb,
                        " start:\n", table.Text(only_thread_))
                  : Cat("the registers that every thread ", verb, ":\n",
                        table.Text(only_thread_.value_or(0)));
    }
    return text;
  }

  std::string TensorText(const Tensor& tensor) {
    const ElementWalk walk = WalkElements(program_, tensor);
    const bool is_vector = walk.extents.size() == 1;
    const auto cell = [&](int64_t row, int64_t column) {
      Assignment at;
      at.Set(walk.variables[0], row);
      if (!is_vector) at.Set(walk.variables[1], column);
      return Held(tensor.space, Narrow(at(walk.address_bits)));
    };
    const auto number = [](int64_t i) { return ToString(i); };
    Table table{walk.extents[0], is_vector ? 1 : walk.extents[1], number, number, cell};
    if (tensor.in_memory()) {
      return only_thread_ ? ""
                          : Cat(tensor.name, " holds, by coordinate:\n", table.Text(std::nullopt));
    }
    table.row_name = ThreadName;
    const int64_t base_bits = ConcreteValue(tensor.base_bytes, "a base") * kByteBits;
    table.column_name = [&](int64_t value) {
      return Cat('v', value, ":r", (base_bits + value * tensor.type.bits) / kRegisterBits);
    };
    return Cat(tensor.name, " holds, by thread and value:\n", table.Text(only_thread_));
  }

  // With no tensor to give a shape, a space is shown in rows of the runs that the step moves.
  std::string SpaceText(const Move& move) {
    if (!shown_spaces_.insert(move.to).second) return "";
    const int64_t unit_bits =
        std::min(move.run_bits, move.to == Space::kRegisters ? kRegisterBits : 128);
    if (move.to == Space::kRegisters) {
      const int64_t file_bits = program_.register_file_bytes * kByteBits;
      const Table table{program_.threads, file_bits / unit_bits, ThreadName,
                        [&](int64_t i) {
                          return Cat('r', i * unit_bits / kRegisterBits, '+',
                                     i * unit_bits % kRegisterBits);
                        },
                        [&](int64_t thread, int64_t i) {
                          return Held(move.to, thread * file_bits + i * unit_bits);
                        }};
      return "the registers hold, by thread:\n" + table.Text(only_thread_);
    }
    constexpr int64_t kRunsInRow = 8;
    const int64_t row_bits = kRunsInRow * unit_bits;
    const auto written = Tabulate(move.index, {move.guard, move.to_bit});
    std::set<int64_t> starts;
    for (size_t i = 0; i < written[0].size(); ++i) {
      if (written[0][i] != 0) starts.insert(written[1][i] / row_bits * row_bits);
    }
    const std::vector<int64_t> rows(starts.begin(), starts.end());
    const Table table{
        std::ssize(rows), kRunsInRow, [&](int64_t row) { return ToString(rows[row] / kByteBits); },
        [&](int64_t i) { return Cat('+', i * unit_bits / kByteBits); },
        [&](int64_t row, int64_t i) { return Held(move.to, rows[row] + i * unit_bits); }};
    return only_thread_
               ? ""
               : Cat(move.to, " memory holds, by byte address:\n", table.Text(std::nullopt));
  }

  const Program& program_;
  const Origins& origins_;
  std::optional<int64_t> only_thread_;
  Places places_;
  std::set<Space> shown_spaces_;
};

}  // namespace

std::string HoldingsText(const Simulation& simulation, std::optional<int64_t> only_thread) {
  const Program& program = simulation.program();
  const int64_t blocks = Product(program.Grid());
  const std::string summary =
      Cat("ran ", Count(std::ssize(program.steps), "step"), " in ", Count(blocks, "block"));
  if (!simulation.tracks_origins())
    return summary + ", which is too much to print; use --save or --trace\n";
  return Cat(
      Holdings(simulation, only_thread).Text(), summary,
      blocks > 1 ? "; addresses, shared memory and registers are the first block's" : "",
      simulation.machine().races() == 0 ? "" : "; some bytes were written by two threads at once",
      '\n');
}

}  // namespace atomcheck
