// Starts the user's program, and serves its CUDA calls until it ends.
#include <cstring>

#include "src/base/process.h"
#include "src/catalogue/tables.h"
#include "src/runtime/executable.h"
#include "src/runtime/runtime.h"

namespace atomcheck {
namespace {

void ServeCalls(HostProcess& process, const ProgramOptions& options, ProgramChecks& checks,
                ProgramReport& result) {
  const std::string name = std::filesystem::path(options.program).stem();
  std::optional<CudaRuntime> runtime;
  int64_t caller = 0;
  while (const std::optional<CallMessage> call = process.NextCall()) {
    if (std::exchange(caller, call->process) != call->process || !runtime)
      runtime.emplace(process, checks, options, name);
    const size_t launches = result.launches.size();
    const uint64_t answer = runtime->Serve(*call);
    if (result.launches.size() > launches)
      result.report.architecture = runtime->modules.architecture().name;
    process.Return(answer);
  }
}

void Run(const ProgramOptions& options, ProgramReport& result) {
  if (options.architecture && options.architecture->family != UsualGpu().family)
    throw InputError(Cat("a CUDA program cannot run on ", options.architecture->name));
  result.report.architecture = (options.architecture ? *options.architecture : UsualGpu()).name;
  const TemporaryFolder folder;
  const std::string executable = PrepareExecutable(options, folder.path());
  std::vector<std::string> arguments = {options.program};
  arguments.append_range(options.arguments);
  ProgramChecks checks(options, result);
  checks.Assume("each launch has the sizes and the data of this run");
  if (options.on_progress) options.on_progress("", 0, 0);
  HostProcess process(executable, arguments, folder.path());
  try {
    ServeCalls(process, options, checks, result);
  } catch (const ProgramGone&) {  // NOLINT(bugprone-empty-catch): how it ended is asked next.
  }
  result.end = process.Wait();
  if (result.end->signal != 0)
    result.report.advice.push_back(Cat("the program was killed by signal ", result.end->signal,
                                       " (", strsignal(result.end->signal), ')'));
  if (result.launches.empty() && result.report.verdict == Verdict::kProved)
    checks.Doubt("the program has launched no kernel, so nothing has been checked");
}

}  // namespace

const Architecture& UsualGpu() { return FindArchitecture("sm_90a"); }

ProgramReport RunProgram(const ProgramOptions& options) {
  ProgramReport result;
  try {
    Run(options, result);
  } catch (const InputError& error) {
    const Finding finding = Report::Invalid(error).findings[0];
    result.report.verdict = Verdict::kInvalid;
    result.report.findings.insert(result.report.findings.begin(), finding);
  }
  return result;
}

}  // namespace atomcheck
