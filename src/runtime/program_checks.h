// Checks a program's launches and tensor maps, and gathers what they show into one report.
#pragma once

#include <set>
#include <tuple>

#include "solver/solver.h"
#include "src/runtime/program_report.h"

namespace atomcheck {

class ProgramChecks {
 public:
  ProgramChecks(const ProgramOptions& options, ProgramReport& result)
      : options_(options), result_(result) {}

  // It leaves the results in the launch's buffers.
  KernelOutcome Launch(const PtxFile& ptx, const KernelLaunch& launch);
  void RefuseLaunch(const PtxFile& ptx, const KernelLaunch& launch, const std::string& reason);
  // Whether the driver takes it.
  bool CheckMap(const TensorMap& map, const Architecture& architecture);
  void Refuse(Rule rule, const std::string& message);

  void Doubt(const std::string& reason);
  void Assume(const std::string& words);

 private:
  // It adds only what is new.
  void Merge(Report part, std::string_view document = {});
  bool IsNew(const Finding& finding) const;
  void Summarize(const KernelLaunch& launch, Verdict verdict);

  const ProgramOptions& options_;
  ProgramReport& result_;
  Solver solver_;
  std::set<Subject> listed_kernels_;
  int64_t maps_ = 0;
};

}  // namespace atomcheck
