// Usage: mutants entries|routes|rules|descriptors|claims...   Breaks the product in one way at a
// time, and asks that a test notice.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include "src/base/files.h"
#include "src/catalogue/family.h"
#include "src/catalogue/tables.h"
#include "tests/mutation/corruptions.h"
#include "tests/mutation/hooks.h"
#include "tests/mutation/survey.h"
#include "tests/support/commands.h"
#include "tests/support/sites.h"

namespace atomcheck {
namespace {

// In a process of its own, since the product reads its specs only once.
bool Passes(
    const std::string& filter, const std::function<void()>& mutate,
    const std::function<void()>& afterwards = [] {}) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) {
    const int quiet = open("/dev/null", O_WRONLY);
    dup2(quiet, STDOUT_FILENO);
    dup2(quiet, STDERR_FILENO);
    mutate();
    GTEST_FLAG_SET(filter, filter);
    GTEST_FLAG_SET(fail_fast, true);
    const int status = RUN_ALL_TESTS();
    afterwards();
    _exit(status);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

class Tally {
 public:
  // Tries every ATOMCHECK_MUTANT_STRIDE-th mutant, with each set of tests in turn.
  void Try(const std::string& name, const std::vector<std::string>& filters,
           const std::function<void()>& mutate) {
    if (offered_++ % Setting("ATOMCHECK_MUTANT_STRIDE", 1) != 0) return;
    const bool survives = std::ranges::all_of(
        filters, [&](const std::string& filter) { return Passes(filter, mutate); });
    ++(survives ? survived_ : noticed_);
    if (survives) std::cout << "SURVIVES  " << name << '\n';
  }

  bool Finish(const char* what) const {
    std::cout << what << ": " << noticed_ << " noticed, " << survived_ << " survive\n";
    return survived_ == 0 && noticed_ > 0;
  }

 private:
  int64_t offered_ = 0, noticed_ = 0, survived_ = 0;
};

// A mutant that fails for another reason than its mutation would count for nothing.
void RequirePassing(bool passes) {
  if (!passes) throw std::runtime_error("the tests fail with no mutation");
}

// Every entry, with its family's values filled in.
Node WholeCatalogue() {
  Node table{.key = "instruction"};
  for (const Node& file : ParseSpecs("instructions/")) {
    for (const Node& family : file.EntriesOf("instruction")) {
      for (const FamilyMember& member : FamilyMember::Of(family))
        table.children.push_back(member.Instantiate());
    }
  }
  return table;
}

// `entry` is one of `table`.
std::function<void()> Replacing(Node& table, Node& entry, const Node& replacement) {
  return [&] {
    setenv("ATOMCHECK_ENTRY", entry.key.c_str(), 1);
    entry = Node(replacement);
    TheHooks().after_parsing = [&](std::string_view prefix, std::vector<Node>& files) {
      if (prefix == "instructions/") files = {Node{.children = {std::move(table)}}};
    };
  };
}

bool CorruptEntries() {
  Node table = WholeCatalogue();
  Tally tally;
  for (Node& entry : table.children) {
    if ((&entry - table.children.data()) % Setting("ATOMCHECK_MUTANT_STRIDE", 1) == 0)
      RequirePassing(Passes("Catalogue.*", Replacing(table, entry, entry)));
    for (const Corruption& corruption : CorruptionsOf(entry))
      tally.Try(Cat(entry.key, ": ", corruption.field), {"Catalogue.*"},
                Replacing(table, entry, corruption.entry));
  }
  return tally.Finish("fields of the catalogue");
}

// The interpreter has no copies of its own, so a wrong route must change what a kernel computes.
bool CorruptRoutesOfKernels() {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> kKernelsByEntry = {{
      {"ldmatrix.sync.aligned.m8n8.x4.shared.b16", "matmul_sm80"},
      {"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", "transpose_sm80"},
      {"stmatrix.sync.aligned.m8n8.x4.shared.b16", "matmul_device_maps_sm90"},
      {"cp.async.cg.shared.global 16 src_size", "matmul_sm80"},
      {"shfl.sync.bfly.b32", "softmax_sm80"},
      {"tcgen05.ld.sync.aligned.32x32b.x64.b32", "matmul_tma_sm100"},
  }};
  const std::string filter = "Corpus.ComputesWhatTheGpuDid";
  Node table = WholeCatalogue();
  Tally tally;
  for (const auto& [name, kernel] : kKernelsByEntry) {
    setenv("ATOMCHECK_KERNEL", kernel, 1);
    Node& entry = table.children.at(std::ranges::find(table.children, name, &Node::key) -
                                    table.children.begin());
    RequirePassing(Passes(filter, Replacing(table, entry, entry)));
    for (const Corruption& corruption : CorruptionsOf(entry)) {
      const std::string& field = corruption.field;
      if (field.starts_with("comes_from") || field == "reads")
        tally.Try(Cat(name, ": ", field), {filter}, Replacing(table, entry, corruption.entry));
    }
  }
  unsetenv("ATOMCHECK_KERNEL");
  return tally.Finish("routes that kernels use");
}

template <typename Test>
std::function<void()> Dropping(Test is_dropped) {
  return [=] {
    TheHooks().after_lowering = [=](Program& program) {
      for (Part& part : program.parts) std::erase_if(part.requirements, is_dropped);
    };
  };
}

bool SwitchOffRules() {
  const std::string filter = "Explain.*";
  RequirePassing(Passes(filter, [] {}));
  Tally tally;
  for (size_t number = 0; number < Spellings(Rule{}).size(); ++number) {
    const auto rule = static_cast<Rule>(number);
    if (rule == Rule::kInvalidInput || rule == Rule::kBankConflict) continue;
    tally.Try(ToString(rule), {filter},
              Dropping([=](const Requirement& requirement) { return requirement.rule == rule; }));
  }
  // Conflicts are counted, not claimed; without phases there are none.
  tally.Try(ToString(Rule::kBankConflict), {filter}, [] {
    TheHooks().after_lowering = [](Program& program) {
      for (Step& step : program.steps) {
        if (auto* issue = std::get_if<LaneIssue>(&step.issue)) issue->phases.reset();
      }
    };
  });
  return tally.Finish("rules");
}

bool DropDescriptorRules() {
  const std::vector<std::string> filters = {"Descriptors.*", "Recordings.DriverVerdicts"};
  RequirePassing(Passes(Join(filters, ":"), [] {}));
  const Node file = ParseSpecs("tensor_maps.toml").at(0);
  Tally tally;
  for (const Node& row : file.ItemsOf("rule")) {
    tally.Try(Cat("the rule of line ", row.location.line), filters, [&] {
      TheHooks().after_parsing = [&](std::string_view prefix, std::vector<Node>& files) {
        if (prefix != "tensor_maps.toml") return;
        std::erase_if(std::ranges::find(files[0].children, "rule", &Node::key)->children,
                      [&](const Node& other) { return other.location.line == row.location.line; });
      };
    });
  }
  return tally.Finish("the driver's rules");
}

// The tests in which each site's claim is refuted, the quickest first. No other can miss it.
std::map<std::string, std::vector<std::string>> SurveySites() {
  const std::string path = Scratch("sites");
  Survey survey;
  RequirePassing(Passes(
      "*", [&] { TheHooks().after_lowering = [&](Program& program) { survey.Watch(program); }; },
      [&] { WriteFileAtomically(path, survey.Text()); }));
  return Survey::Parse(Contents(path));
}

bool DropClaims() {
  Tally tally;
  for (const auto& [site, tests] : SurveySites()) {
    tally.Try(site, tests,
              [&] { TheHooks().after_lowering = [&](Program& program) { Drop(site, program); }; });
  }
  return tally.Finish("places that make a claim");
}

int RunMutants(int argc, char** argv) {
  const std::map<std::string, bool (*)()> kinds = {{"entries", CorruptEntries},
                                                   {"routes", CorruptRoutesOfKernels},
                                                   {"rules", SwitchOffRules},
                                                   {"descriptors", DropDescriptorRules},
                                                   {"claims", DropClaims}};
  bool all_noticed = argc > 1;
  for (int i = 1; i < argc; ++i) all_noticed &= kinds.at(argv[i])();
  return all_noticed ? 0 : 1;
}

}  // namespace
}  // namespace atomcheck

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return atomcheck::RunMutants(argc, argv);
}
