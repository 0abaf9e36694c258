// Each barrier, wait and fence of tests/data/kernels is removed in turn. The kernel must then be
// refuted, unless tests/data/redundant_order.toml says why it is still right.
#include <algorithm>
#include <filesystem>
#include <map>

#include "src/api/atomcheck.h"
#include "src/toml/node.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

constexpr std::string_view kKernels = "tests/data/kernels/";

// A kernel's name, and a line of its PTX.
using Site = std::pair<std::string, int64_t>;

enum class Need : uint8_t { kNeeded, kNeededByTheManual, kAdvised, kRedundant };

// Every site that is not simply needed.
std::map<Site, Need> Excuses() {
  std::map<Site, Need> excuses;
  const Node root = ParseToml(Contents("tests/data/redundant_order.toml"));
  for (const Node& group : root.ItemsOf("group")) {
    EXPECT_NE(group.Get("reason").String(), "");
    const std::map<std::string, Need> needs = {
        {"", Need::kRedundant}, {"strict", Need::kNeededByTheManual}, {"warned", Need::kAdvised}};
    const Need need = needs.at(group.StringOr("unless", ""));
    for (const Node& kernel : group.Table()) {
      if (kernel.kind != Node::Kind::kArray) continue;
      for (const int64_t line : kernel.Integers(1)) {
        EXPECT_TRUE(excuses.emplace(Site{kernel.key, line}, need).second) << kernel.key << line;
      }
    }
  }
  return excuses;
}

// What stands in the place of a line that orders accesses, once it is gone.
std::optional<std::string> Remains(std::string_view line) {
  constexpr std::array kOrdering = {"bar.",         "barrier.",          "fence.",
                                    "wgmma.fence",  "wgmma.wait",        "cp.async.wait",
                                    "tcgen05.wait", "cp.async.bulk.wait"};
  std::string_view text = Trim(line);
  if (text.starts_with('@')) text = Trim(text.substr(text.find(' ')));
  // The loop around it ends at once.
  if (text.starts_with("mbarrier.try_wait")) return "setp.eq.u32 complete, 0, 0;";
  if (std::ranges::any_of(kOrdering, [&](const char* start) { return text.starts_with(start); }))
    return "";
  return std::nullopt;
}

struct Removal {
  Site site;
  size_t first_byte = 0, size_bytes = 0;
  std::string remains;
};

std::string PtxOf(const std::string& kernel) { return Contents(Cat(kKernels, kernel, ".ptx")); }

std::vector<Removal> Removals() {
  std::vector<Removal> removals;
  for (const auto& file : std::filesystem::directory_iterator(kKernels)) {
    if (file.path().extension() != ".ptx") continue;
    const std::string kernel = file.path().stem(), ptx = PtxOf(kernel);
    for (int64_t number = 1; const std::string_view line : Split(ptx, '\n')) {
      const size_t first_byte = line.data() - ptx.data();
      if (const std::optional<std::string> remains = Remains(line))
        removals.push_back({{kernel, number}, first_byte, line.size(), *remains});
      ++number;
    }
  }
  std::ranges::sort(removals, {}, &Removal::site);
  return removals;
}

api::KernelReport ReportAfter(const Removal& removal, bool is_strict) {
  const std::string& kernel = removal.site.first;
  Scratch(kernel + ".ptx",
          PtxOf(kernel).replace(removal.first_byte, removal.size_bytes, removal.remains));
  return api::VerifyKernel(
      Contents(Cat(kKernels, kernel, ".toml")),
      {.document_path = Scratch(kernel + ".toml"), .is_strict = is_strict, .finds_fixes = false});
}

int64_t OrderingFindings(const api::KernelReport& report, Severity severity) {
  constexpr std::array kRules = {"data-race", "write-race", "proxy-fence",
                                 "deadlock",  "expect-tx",  "uninitialized-read"};
  return std::ranges::count_if(report.findings, [&](const api::Finding& finding) {
    return finding.is_error == (severity == Severity::kError) &&
           std::ranges::contains(kRules, finding.rule);
  });
}

// Some of the kernels have warnings as they are, and errors under --strict.
bool AddsFinding(const Removal& removal, Severity severity, bool is_strict) {
  const Removal nothing{removal.site, 0, 0, ""};
  return OrderingFindings(ReportAfter(removal, is_strict), severity) >
         OrderingFindings(ReportAfter(nothing, is_strict), severity);
}

TEST(Removals, AreExcusedOnlyWhereThereIsSomethingToRemove) {
  const std::vector<Removal> removals = Removals();
  EXPECT_EQ(removals.size(), 222U);
  for (const auto& [site, need] : Excuses()) {
    EXPECT_TRUE(std::ranges::contains(removals, site, &Removal::site)) << site.first << site.second;
  }
}

TEST(Removals, AreCaughtUnlessTheyAreRedundant) {
  const std::vector<Removal> removals = Removals();
  const std::map<Site, Need> excuses = Excuses();
  for (size_t i = 0; i < removals.size(); i += Setting("ATOMCHECK_STRIDE", 1)) {
    const Removal& removal = removals[i];
    SCOPED_TRACE(Cat(removal.site.first, ".ptx:", removal.site.second));
    const Need need = excuses.contains(removal.site) ? excuses.at(removal.site) : Need::kNeeded;
    const api::KernelReport report = ReportAfter(removal, false);
    if (need == Need::kNeeded) {
      EXPECT_GT(OrderingFindings(report, Severity::kError), 0) << report.text;
      continue;
    }
    EXPECT_EQ(report.verdict, api::Verdict::kProved) << report.text;
    if (need == Need::kNeededByTheManual) {
      EXPECT_TRUE(AddsFinding(removal, Severity::kError, true));
    } else if (need == Need::kAdvised) {
      EXPECT_TRUE(AddsFinding(removal, Severity::kWarning, false));
    }
  }
}

}  // namespace
}  // namespace atomcheck
