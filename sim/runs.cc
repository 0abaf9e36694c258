#include "sim/runs.h"

namespace atomcheck {

CompiledMove::CompiledMove(const Program& program, size_t step, const Move& move)
    : program_(program),
      step_(step),
      move_(move),
      sweep_(move.index, {move.guard, move.reads, move.defined, move.from_bit, move.to_bit,
                          move.reader, move.writer}) {}

std::vector<CompiledMove> CompiledMove::AllOf(const Program& program) {
  std::vector<CompiledMove> all;
  for (size_t step = 0; step < program.steps.size(); ++step) {
    for (const Move& move : program.steps[step].moves)
      all.push_back(CompiledMove(program, step, move));
  }
  return all;
}

}  // namespace atomcheck
