// Runs a program's moves on the host, bit for bit. It never asks which instruction made a move.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sim/origins.h"
#include "src/expr/sweep.h"
#include "src/ir/images.h"
#include "src/ir/program.h"

namespace atomcheck {

// How long each image must be to hold the program's tensors and all that its moves touch.
// The program must have no symbols and no negative address.
BySpace<int64_t> ImageBytes(const Program& program);

// One run of bits, as a step moved it.
struct MovedRun {
  size_t step;
  int64_t block;
  const Move& move;
  bool reads;
  int64_t from_bit, to_bit;
  int64_t reader, writer;
};

class Machine {
 public:
  // The images must be at least as long as ImageBytes says. With `track_origins`, the machine
  // knows where each bit came from and which bits are undefined.
  Machine(const Program& program, Images images, bool track_origins);

  // Every block starts with the initial shared memory and registers. Blocks run last to first, so
  // that block 0's are left to look at.
  void Run();

  const Images& images() const { return images_; }
  const Origins& origins() const { return origins_.value(); }
  // How many times two threads of one step wrote the same byte.
  int64_t races() const { return races_; }

  std::function<void(const MovedRun&)> on_run;
  std::function<void(int64_t block)> after_block;

 private:
  struct Compiled {
    size_t step;
    const Move* move;
    Sweep sweep;
  };

  void Execute(Compiled& compiled, int64_t block, const Assignment& parameters);
  void Apply(const MovedRun& run, bool defined, const std::string& source,
             const Origins* source_origins);
  void Track(const MovedRun& run, bool defined, const Origins& source_origins);
  void NoteRace(const MovedRun& run, int64_t bit, Origin& arriving);

  const Program& program_;
  Images images_;
  std::optional<Origins> origins_;
  std::vector<Compiled> moves_;
  int64_t races_ = 0;
};

}  // namespace atomcheck
