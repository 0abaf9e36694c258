// Runs a program's moves on the host, bit for bit. It never asks which instruction made a move.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sim/image_sizes.h"
#include "sim/origins.h"
#include "sim/runs.h"
#include "src/ir/images.h"
#include "src/ir/program.h"

namespace atomcheck {

class FastPath;

// The widest aligned piece that nothing in the program splits.
int64_t GranuleBits(const Program& program);

class Machine {
 public:
  // The images must be at least as long as ImageBytes says. With `track_origins`, the machine
  // knows where each bit came from and which bits are undefined.
  Machine(const Program& program, Images images, bool track_origins);
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // Every block starts with the initial shared memory and registers. Blocks run last to first, so
  // that block 0's are left to look at.
  void Run();

  const Images& images() const& { return images_; }
  Images images() && { return std::move(images_); }
  const Origins& origins() const { return origins_.value(); }
  // How many times two threads of one step wrote the same byte.
  int64_t races() const { return races_; }

  // Of the last run: those that went run by run, and not by the fast path.
  int64_t interpreted_blocks() const { return interpreted_blocks_; }

  // With origins or either of these two, every block is interpreted.
  std::function<void(const MovedRun&)> on_run;
  std::function<void(int64_t block)> after_block;

  std::function<void(int64_t blocks_done)> on_progress;

 private:
  void Interpret(int64_t block);
  void Apply(const MovedRun& run, const Bytes& source);
  void Track(const MovedRun& run, const Origins& source_origins);
  void NoteRace(const MovedRun& run, int64_t bit, Origin& arriving);

  const Program& program_;
  Images images_;
  Images initial_;  // On the chip.
  std::optional<Origins> origins_;
  std::vector<CompiledMove> moves_;
  std::unique_ptr<FastPath> fast_path_;
  int64_t races_ = 0;
  int64_t interpreted_blocks_ = 0;
};

}  // namespace atomcheck
