// A move as the list of runs that it is in one block.
#pragma once

#include <vector>

#include "src/expr/sweep.h"
#include "src/ir/program.h"

namespace atomcheck {

// One run of bits, as a step moved it.
struct MovedRun {
  size_t step;
  int64_t block;
  const Move& move;
  bool reads, defined;
  int64_t from_bit, to_bit;
  int64_t reader, writer;
};

class CompiledMove {
 public:
  // In the order in which they run.
  static std::vector<CompiledMove> AllOf(const Program& program);

  const Step& step() const { return program_.steps[step_]; }
  const Move& move() const { return move_; }

  template <typename Visit>
  void ForEachRun(int64_t block, Visit visit) {
    const std::optional<Assignment> parameters = step().InBlock(program_.PlaceOfBlock(block));
    if (!parameters) return;
    sweep_.Run(*parameters, [&](int64_t count, auto columns) {
      for (int64_t i = 0; i < count; ++i) {
        if (columns[kGuard][i] == 0) continue;
        visit(MovedRun{step_, block, move_, columns[kReads][i] != 0, columns[kDefined][i] != 0,
                       columns[kFromBit][i], columns[kToBit][i], columns[kReader][i],
                       columns[kWriter][i]});
      }
      return true;
    });
  }

 private:
  enum Column : uint8_t { kGuard, kReads, kDefined, kFromBit, kToBit, kReader, kWriter };

  CompiledMove(const Program& program, size_t step, const Move& move);

  const Program& program_;
  size_t step_;
  const Move& move_;
  Sweep sweep_;
};

}  // namespace atomcheck
