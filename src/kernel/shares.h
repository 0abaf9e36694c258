// Other cores, which run the later clusters of a launch ahead of their turn.
//
// Each has a run of its own, from the memory as it was at the launch. Their work counts only if it
// is what the main run would have done: no run has used a byte that another wrote, and none has
// found anything that the main run has not. Otherwise the main run goes on by itself.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "src/base/cores.h"
#include "src/kernel/machine.h"

namespace atomcheck {

class Shares {
 public:
  explicit Shares(Run& main);
  ~Shares();
  Shares(const Shares&) = delete;
  Shares& operator=(const Shares&) = delete;

  // Those before it are the main run's.
  int64_t first_cluster() const { return first_cluster_; }
  int64_t retired() const { return retired_; }

  // Waits for them, once the main run has ended its own clusters. If it gives true, the main run
  // has all that they wrote and saw, and the launch's statements hold.
  bool TakeOver();
  void Dismiss();

 private:
  class Share;

  bool AreApart(const std::vector<Run*>& runs) const;
  bool ProveStatements(const std::vector<Run*>& runs) const;

  Run& main_;
  std::optional<SpareCores> cores_;
  int64_t first_cluster_;
  std::atomic<int64_t> retired_ = 0;
  std::vector<std::unique_ptr<Share>> shares_;
};

}  // namespace atomcheck
