// A launch's clusters one after another, and together where one waits for another.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "src/kernel/machine.h"

namespace atomcheck {

int64_t ClustersOf(const KernelLaunch& launch);

class Scheduler {
 public:
  // It runs the clusters from `first` up to `end`, and tells `on_retired` how many have ended.
  Scheduler(Run& run, int64_t first, int64_t end, std::function<void(int64_t)> on_retired);

  // Until each cluster before `pause` has started. True if they have all ended too.
  bool GoUpTo(int64_t pause);
  void Go() { GoUpTo(end_); }

 private:
  bool Schedule(int64_t pause);
  void StartWarp(Cluster& cluster, Cta& cta, int64_t index, const Dim3& place) const;
  void Admit();
  void Retire(size_t index);
  void NoteExit(Cluster& cluster, Cta& cta);
  // True once it has finished. Otherwise it waits for another cluster, or may.
  bool Advance(size_t index);

  Run& run_;
  const int64_t end_;
  int64_t next_, retired_ = 0;
  std::function<void(int64_t)> on_retired_;
  std::vector<std::unique_ptr<Cluster>> resident_, idle_;
};

}  // namespace atomcheck
