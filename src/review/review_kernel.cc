#include "src/review/review_kernel.h"

#include <algorithm>

#include "src/copies/copy_document.h"
#include "src/copies/list_copies.h"
#include "src/fix/fixes.h"
#include "src/launch/kernel_report.h"
#include "src/launch/launch_limits.h"
#include "src/launch/prepared_launch.h"
#include "src/lower/lower.h"
#include "src/mend/mend.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestMadeUpTableBytes = int64_t{64} << 20;

// The least values of the symbols at which there is something to launch.
std::optional<Settings> SmallValues(const Document& document, const Program& program,
                                    Solver& solver) {
  Expr launches = program.assumed;
  for (const Expr& blocks : document.kernel->grid) launches = launches && blocks >= 1;
  const Answer answer = solver.Solve(launches, document.symbols);
  const auto* values = std::get_if<Assignment>(&answer);
  if (!values) return std::nullopt;
  Settings settings;
  for (const Expr& symbol : document.symbols)
    settings[symbol.variable().name] = Narrow((*values)(symbol));
  return settings;
}

std::string ValuesText(const Settings& settings) {
  std::vector<std::string> values;
  for (const auto& [name, value] : settings) values.push_back(Cat(name, " = ", value));
  return Join(values, ", ");
}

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
    program_ = Lower(document_);
  }

  Report Run() {
    report_ = Verify(document_, program_, options_.verify, solver_);
    if (document_.symbols.empty()) {
      RunLaunch(document_);
    } else {
      RunAtSmallValues();
    }
    if (options_.verify.deny_warnings && report_.CountOf(Severity::kWarning) > 0)
      report_.verdict = Verdict::kRefuted;
    DropRepeats(report_.findings);
    std::ranges::stable_sort(report_.findings, {}, &Finding::severity);
    return std::move(report_);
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
  void RunAtSmallValues() {
    if (!options_.kernel.loads.empty()) {
      throw InputError(
          Cat("--load needs a value for each symbol, as in --set ", document_.symbols[0], "=N"),
          document_.source.LocationOf("symbols"));
    }
    const std::optional<Settings> values = SmallValues(document_, program_, solver_);
    if (!values) return NotRun("no values of the symbols were found at which to run the kernel");
    const std::string with = Cat("with ", ValuesText(*values), ": ");
    limits_.push_back(
        {.reason = Cat("a kernel is proved for one size at a time, and this one was run with ",
                       ValuesText(*values), "; --set gives each symbol a value")});
    ReadOptions read = options_.verify.read;
    read.symbol_values.insert(values->begin(), values->end());
    const size_t first_finding = report_.findings.size();
    try {
      RunLaunch(ReadDocument(text_, read));
    } catch (const CodeError&) {
      throw;
    } catch (const InputError& error) {
      throw InputError(with + error.what(), error.location());
    }
    for (Finding& finding : std::span(report_.findings).subspan(first_finding)) {
      finding.message = with + finding.message;
      finding.witness.insert(finding.witness.begin(), values->begin(), values->end());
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
      const bool is_made_up = buffer.size_bytes <= kLargestMadeUpTableBytes;
      if (is_made_up) prepared.FillWithItsValues(index);
      limits_.push_back({.reason = Cat("a kernel is proved for one table at a time",
                                       is_made_up ? Cat(", and this one was run with ", tensor.name,
                                                        " counting down from ", tensor.values->most)
                                                  : "",
                                       "; --load ", tensor.name, "=FILE gives it one")});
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
    if (on_copies_) on_copies_(census, launch, outcome);
    report_.copies = ListCopies(census, *ptx_, launch);
    WarnOfBankConflicts(census, *launch.architecture, outcome);
    outcome.doubts.append_range(limits_);
    const size_t first_finding = report_.findings.size();
    AddOutcome(outcome, *ptx_, launch, document_.allowed, report_);
    if (LacksSharedBytes(outcome))
      report_.advice.emplace_back(
          "the PTX has dynamic shared memory, and `shared_bytes` gives its size");
    if (options_.finds_fixes && limits_.empty())
      MendPtx({*ptx_, launch, outcome, document_.allowed},
              std::span(report_.findings).subspan(first_finding));
  }

  void MendPtx(const FaultyKernel& faulty, std::span<Finding> findings) {
    if (findings.empty() || solver_.IsOutOfTime()) return;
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
    VerifyOptions verify = options_.verify;
    verify.read.architecture = document_.architecture->name;
    AddFixes({text_, document_, program_}, verify, solver_, report_);
    ReviewOptions whole = options_;
    whole.finds_fixes = whole.verify.deny_warnings = false;
    whole.verify.time_limit.reset();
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
  std::vector<KernelDoubt> limits_;  // Why the run speaks for less than the document does.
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
