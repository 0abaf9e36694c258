#include "src/review/review_kernel.h"

#include <algorithm>

#include "src/copies/copy_document.h"
#include "src/copies/list_copies.h"
#include "src/copies/timeline.h"
#include "src/fix/fixes.h"
#include "src/launch/kernel_report.h"
#include "src/launch/launch_limits.h"
#include "src/launch/prepared_launch.h"
#include "src/lower/lower.h"
#include "src/mend/mend.h"
#include "src/sizes/every_size.h"
#include "src/sizes/replay.h"

namespace atomcheck {
namespace {

class KernelReview {
 public:
  KernelReview(std::string_view text, Document document, const ReviewOptions& options,
               Solver& solver)
      : text_(text),
        document_(std::move(document)),
        options_(options),
        solver_(solver),
        ptx_(PtxFile::Of(document_, options.kernel.document_path, options.kernel.compile)) {
    document_.architecture = &TargetFor(document_, *ptx_);
    program_ = LowerInTime(document_, solver);
  }

  Report Run() {
    report_ = Verify(document_, program_, options_.verify, solver_);
    if (document_.symbols.empty()) {
      RunLaunch(document_);
    } else {
      RunAtLeastSizes();
    }
    return Settled(std::move(report_));
  }

  std::string DocumentOfCopy(int line) {
    std::optional<std::string> document;
    on_copies_ = [&](const CopyCensus& census, const KernelLaunch& launch,
                     const KernelOutcome& outcome) {
      try {
        document = CopyDocument(census, launch, line);
      } catch (const InputError& error) {
        if (outcome.is_finished) throw;
        throw InputError(Cat(error.what(), "; the run ended early, and `verify` says why"));
      }
    };
    const Report report = Run();
    if (!document) throw InputError(report.doubts.at(0).reason);
    return *document;
  }

 private:
  Report Settled(Report report) const {
    if (options_.verify.deny_warnings && report.CountOf(Severity::kWarning) > 0)
      report.verdict = Verdict::kRefuted;
    DropRepeats(report.findings);
    std::ranges::stable_sort(report.findings, {}, &Finding::severity);
    return report;
  }

  void TellVerdict() const {
    if (options_.on_verdict) options_.on_verdict(Settled(report_));
  }

  void RunAtLeastSizes() {
    if (!options_.kernel.loads.empty()) {
      throw InputError(
          Cat("--load needs a value for each symbol, as in --set ", document_.symbols[0], "=N"),
          document_.source.LocationOf("symbols"));
    }
    const std::optional<Settings> least = LeastSizes(document_, program_, solver_);
    if (!least) return NotRun("no values of the symbols were found at which to run the kernel");
    least_sizes_ = *least;
    try {
      RunLaunch(DocumentAt(text_, options_.verify.read, least_sizes_));
    } catch (const CodeError&) {
      throw;
    } catch (const InputError& error) {
      throw InputError(Cat("with ", SizesText(least_sizes_), ": ", error.what()), error.location());
    }
  }

  void NotRun(std::string reason) {
    report_.doubts.push_back({.reason = std::move(reason)});
    report_.verdict = std::max(report_.verdict, Verdict::kUndecided);
  }

  // A waiver does not make the driver take a map.
  bool HasFaultyDeclaration() const {
    return std::ranges::any_of(report_.checks, [](const Check& check) {
      return check.verdict == Verdict::kRefuted &&
             (!check.waived || check.subject.kind == Subject::Kind::kTensorMap);
    });
  }

  void GiveData(PreparedLaunch& prepared) {
    for (const auto& [name, open] : options_.kernel.loads) {
      const Input input{name, open()};
      report_.advice.append_range(prepared.Load(input));
      report_.assumptions.push_back(Cat(name, " holds what ", input.file.name(), " does"));
    }
    for (const TensorDecl& tensor : prepared.document().tensors) {
      const size_t index = prepared.BufferNamed(tensor.name);
      const GlobalBuffer& buffer = prepared.buffers()[index];
      if (buffer.initial != InitialData::kGiven && tensor.source.Find("data")) {
        report_.assumptions.push_back(
            Cat(tensor.name, " holds what ", tensor.source.Get("data").String(), " does"));
        continue;
      }
      if (!tensor.values || buffer.initial != InitialData::kAny) continue;
      MakeUpTable(prepared, index);
      has_open_table_ = true;
    }
  }

  bool LacksSharedBytes(const KernelOutcome& outcome) const {
    const auto is_dynamic = [](const PtxVariable& variable) {
      return variable.space == PtxSpace::kShared && variable.is_extern;
    };
    return !document_.kernel->source.Find("shared_bytes") &&
           std::ranges::any_of(ptx_->module().variables, is_dynamic) &&
           std::ranges::contains(outcome.findings, Rule::kOutOfBounds, &KernelFinding::rule);
  }

  void RunLaunch(Document concrete) {
    PreparedLaunch prepared(std::move(concrete), ptx_);
    GiveData(prepared);
    report_.assumptions.append_range(prepared.assumptions());
    if (HasFaultyDeclaration()) {
      NotRun("the kernel was not run, since a tensor or a map is at fault");
      if (options_.finds_fixes) MendDeclarations();
      return;
    }
    const KernelLaunch launch = prepared.Launch();
    RunOptions run{.is_strict = options_.kernel.is_strict};
    if (solver_.deadline() != Deadline::max()) run.deadline = solver_.deadline();
    if (const auto& tell = options_.kernel.on_progress)
      run.on_progress = [&, blocks = prepared.blocks()](int64_t done) { tell(done, blocks); };
    CopyCensus census(*launch.architecture);
    run.observer = &census;
    KernelOutcome outcome = RunPtx(*ptx_, launch, run);
    if (options_.kernel.on_timeline)
      options_.kernel.on_timeline(RecordTimeline(*ptx_, launch, run));
    if (on_copies_) on_copies_(census, launch, outcome);
    report_.copies = ListCopies(census, *ptx_, launch);
    WarnOfBankConflicts(census, *launch.architecture, outcome);
    const bool is_open = has_open_table_ || !document_.symbols.empty();
    const EverySize wider = is_open && !on_copies_ ? Widen(prepared, launch, outcome) : EverySize{};
    const size_t first_finding = report_.findings.size();
    AddOutcome(outcome, *ptx_, launch, document_.allowed, report_);
    AddEverySize(wider, std::span(report_.findings).subspan(first_finding), report_);
    if (LacksSharedBytes(outcome))
      report_.advice.emplace_back(
          "the PTX has dynamic shared memory, and `shared_bytes` gives its size");
    if (options_.finds_fixes && !is_open)
      MendPtx({*ptx_, launch, outcome, document_.allowed},
              std::span(report_.findings).subspan(first_finding));
  }

  EverySize Widen(const PreparedLaunch& prepared, const KernelLaunch& launch,
                  KernelOutcome& outcome) {
    return JudgeEverySize({.text = text_,
                           .document = document_,
                           .program = program_,
                           .ptx = ptx_,
                           .least_sizes = least_sizes_,
                           .prepared = prepared,
                           .launch = launch,
                           .verify = options_.verify,
                           .is_strict = options_.kernel.is_strict,
                           .has_loads = !options_.kernel.loads.empty(),
                           .search_time = SearchTimeOf(options_.verify),
                           .solver = solver_},
                          outcome);
  }

  void MendPtx(const FaultyKernel& faulty, std::span<Finding> findings) {
    if (findings.empty() || solver_.IsOutOfTime()) return;
    TellVerdict();
    const TimeShare share(solver_, SearchTimeOf(options_.verify));
    KernelMending mending = MendKernel(
        faulty, {.is_strict = options_.kernel.is_strict, .deadline = solver_.deadline()});
    if (mending.is_out_of_time) report_.advice.emplace_back(kSearchRanOut);
    if (!mending.fix) return;
    mending.fix->document = text_;
    auto finding = findings.begin();
    for (const KernelFinding& found : faulty.outcome.findings) {
      if (std::ranges::contains(document_.allowed, found.rule)) continue;
      if (std::ranges::contains(mending.mended, &found)) finding->fixes = {*mending.fix};
      ++finding;
    }
  }

  // The search for fixes knows only the declarations, so the kernel is then run under each.
  void MendDeclarations() {
    TellVerdict();
    VerifyOptions verify = options_.verify;
    verify.read.architecture = document_.architecture->name;
    AddFixes({text_, document_, program_}, verify, solver_, report_);
    ReviewOptions whole = options_;
    whole.finds_fixes = whole.verify.deny_warnings = false;
    whole.verify.time_limit.reset();
    whole.kernel.on_timeline = nullptr;
    std::map<std::string, bool> is_proved;
    for (Finding& finding : report_.findings) {
      std::erase_if(finding.fixes, [&](const Fix& fix) {
        const auto [entry, is_new] = is_proved.try_emplace(fix.document);
        if (is_new)
          entry->second = ReviewDocument(fix.document, whole, solver_).verdict == Verdict::kProved;
        return !entry->second;
      });
    }
  }

  std::string_view text_;
  Document document_;
  const ReviewOptions& options_;
  Solver& solver_;
  std::shared_ptr<const PtxFile> ptx_;
  Program program_;
  Report report_;
  Settings least_sizes_;
  bool has_open_table_ = false;  // One with `values` and no data.
  std::function<void(const CopyCensus&, const KernelLaunch&, const KernelOutcome&)> on_copies_;
};

}  // namespace

Report ReviewKernel(std::string_view text, Document document, const ReviewOptions& options,
                    Solver& solver) {
  return KernelReview(text, std::move(document), options, solver).Run();
}

std::string ImportKernelCopy(std::string_view text, int line, ReviewOptions options) {
  Document document = ReadDocument(text, options.verify.read);
  if (!document.kernel) throw InputError("--copy takes a document with a [kernel]");
  options.finds_fixes = false;
  Solver solver;
  solver.SetDeadline(std::chrono::steady_clock::now() + kUsualTimeLimit);
  return KernelReview(text, std::move(document), options, solver).DocumentOfCopy(line);
}

}  // namespace atomcheck
