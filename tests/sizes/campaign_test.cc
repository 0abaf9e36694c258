// Verdicts for every size, against runs of the whole grid at many sizes. ATOMCHECK_CASES and
// ATOMCHECK_SEED make it a campaign. ATOMCHECK_CASE prints one.
#include <iostream>
#include <map>
#include <random>

#include "src/expr/tighten.h"
#include "src/launch/kernel_report.h"
#include "src/review/review.h"
#include "src/sizes/replay.h"
#include "tests/sizes/drawn_sizes.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

constexpr int kSizesOfEachKernel = 24;

class SizeOracle {
 public:
  SizeOracle(const std::string& text, uint64_t seed)
      : text_(text),
        document_(ReadDocument(text)),
        ptx_(PtxFile::Of(document_, "-")),
        random_(seed) {}

  // The least and the greatest, those on either side of a power of two, and any others.
  Settings DrawnSettings() {
    Settings sizes;
    Expr assumed = true;
    for (const Located<Expr>& assumption : document_.assumptions)
      assumed = assumed && assumption.value;
    for (const Expr& symbol : document_.symbols) {
      const int64_t step = Narrow(symbol.variable().step);
      const int64_t most = Narrow(Substitute(symbol, Tighten(assumed)).bounds().high);
      const int64_t edge = (int64_t{1} << random_() % std::bit_width<uint64_t>(most)) * Below(3, 1);
      const std::array kinds = {step,        most,           edge - step,    edge,
                                edge + step, Below(most, 1), Below(most, 1), most - Below(8, 0)};
      sizes[symbol.variable().name] =
          std::max(std::min(kinds[random_() % kinds.size()], most) / step * step, step);
    }
    return sizes;
  }

  Settings WitnessSizes(const Finding& finding) const {
    Settings sizes;
    for (const Expr& symbol : document_.symbols)
      sizes[symbol.variable().name] = Narrow(WitnessOf(finding, symbol.variable().name));
    return sizes;
  }

  // A table has the entries that `finding` names, or else both ends of its values among others.
  bool IsFaultless(const Settings& sizes, const Finding* finding = nullptr) {
    PreparedLaunch prepared(DocumentAt(text_, {}, sizes), ptx_);
    for (size_t buffer = 0; buffer < document_.tensors.size(); ++buffer) {
      if (document_.tensors[buffer].values) FillTable(prepared, buffer, finding);
    }
    const KernelOutcome outcome = RunPtx(*ptx_, prepared.Launch(), {});
    return outcome.is_finished && outcome.doubts.empty() &&
           !std::ranges::contains(outcome.findings, Severity::kError, &KernelFinding::severity);
  }

 private:
  int64_t Below(int64_t count, int64_t first) {
    return first + static_cast<int64_t>(random_() % count);
  }

  void FillTable(PreparedLaunch& prepared, size_t buffer, const Finding* finding) {
    const GlobalBuffer& table = prepared.buffers()[buffer];
    const auto [least, most] = ValuesOf(prepared.document().tensors[buffer]);
    prepared.FillWithItsValues(buffer);
    for (int64_t entry = 0; entry * 4 < table.size_bytes; ++entry) {
      if (!finding) {
        const std::array<Int, 3> kinds = {least, most,
                                          Below(Narrow(most - least + 1), Narrow(least))};
        prepared.SetEntry(buffer, entry * 4, kinds[random_() % kinds.size()]);
        continue;
      }
      for (const auto& [name, value] : finding->witness) {
        if (name == Cat(table.name, '[', entry, ']')) prepared.SetEntry(buffer, entry * 4, value);
      }
    }
  }

  std::string text_;
  Document document_;
  std::shared_ptr<const PtxFile> ptx_;
  std::mt19937_64 random_;
};

bool Meets(const Settings& sizes, const std::vector<Expr>& conditions) {
  Assignment at;
  for (const Expr& symbol : VariablesIn(conditions))
    at.Set(symbol, sizes.at(symbol.variable().name));
  return !std::ranges::contains(at(conditions), 0);
}

// Empty if there is none.
std::string Disagreement(const std::string& text, const Report& report, uint64_t seed) {
  if (report.verdict == Verdict::kInvalid) return report.findings[0].message;
  if (report.verdict == Verdict::kUndecided) return "";
  SizeOracle oracle(text, seed);
  std::vector<Expr> contract;
  if (report.verdict == Verdict::kRefuted) {
    const Finding& finding = report.findings[0];
    if (oracle.IsFaultless(oracle.WitnessSizes(finding), &finding))
      return "a false alarm: " + finding.message;
    contract = finding.conditions;
    if (contract.empty()) return "";
  }
  for (int i = 0; i < kSizesOfEachKernel; ++i) {
    const Settings sizes = oracle.DrawnSettings();
    if (Meets(sizes, contract) && !oracle.IsFaultless(sizes))
      return Cat("a false ", contract.empty() ? "proof" : "contract", " at ", SizesText(sizes));
  }
  return "";
}

TEST(DrawnSizes, AgreeWithRunsAtManySizes) {
  const int64_t only = Setting("ATOMCHECK_CASE", -1), cases = Setting("ATOMCHECK_CASES", 100);
  std::map<std::string, int64_t> counts;
  std::map<Verdict, int64_t> verdicts;
  Solver solver;
  for (int64_t number = std::max<int64_t>(only, 0); number < (only < 0 ? cases : only + 1);
       ++number) {
    const uint64_t seed = Setting("ATOMCHECK_SEED", 1) << 32 | number;
    const DrawnSizes drawn = DrawSizes(static_cast<Family>(number % kFamilies), seed);
    // Contracts take the longest, so they are sought for a sample.
    const ReviewOptions options{
        .verify = {.findings_with_conditions = number % 7 == 0 ? SIZE_MAX : 0},
        .finds_fixes = false};
    const Report report = ReviewDocument(drawn.document, options, solver);
    if (only >= 0) std::cout << drawn.document;
    EXPECT_EQ(Disagreement(drawn.document, report, seed), "")
        << "case " << number << ' ' << drawn.slip;
    if (drawn.slip.empty()) {
      EXPECT_EQ(report.verdict, Verdict::kProved)
          << "case " << number << ' ' << (report.doubts.empty() ? "" : report.doubts[0].reason);
    } else if (report.verdict == Verdict::kUndecided) {
      std::cout << "case " << number << " is undecided, with " << drawn.slip << ": "
                << report.doubts.at(0).reason << '\n';
    }
    ++verdicts[report.verdict];
    const bool has_contract =
        report.verdict == Verdict::kRefuted && !report.findings[0].conditions.empty();
    ++counts[Cat(drawn.slip.empty() ? "no slip, " : "a slip, ", report.verdict,
                 has_contract ? " with a contract" : "")];
  }
  for (const auto& [kind, count] : counts) std::cout << kind << ": " << count << '\n';
  if (only >= 0) return;
  EXPECT_GT(verdicts[Verdict::kProved], cases / 5);
  EXPECT_GT(verdicts[Verdict::kRefuted], cases / 5);
}

}  // namespace
}  // namespace atomcheck
