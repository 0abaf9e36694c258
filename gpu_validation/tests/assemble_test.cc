// Every kernel that the harness generates must get through ptxas, and AMD's entries through LLVM.
#include <algorithm>
#include <filesystem>
#include <ranges>
#include <regex>
#include <set>

#include "src/base/process.h"
#include "src/catalogue/tables.h"
#include "src/generate/probes.h"
#include "src/generate/random_cases.h"
#include "src/simulate/choose_settings.h"
#include "src/trial/trial.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

bool IsNvidias(const Instruction& instruction) {
  return instruction.architectures[0]->family == DefaultArchitecture().family;
}

ProcessResult RunTool(const char* variable, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), std::filesystem::canonical(EnvironmentVariable(variable)));
  return RunProcess(arguments, ".", std::chrono::seconds(300));
}

ProcessResult Ptxas(const std::string& ptx, const std::string& target) {
  return RunTool(
      "PTXAS", {"-O0", "-arch", target, "-o", Scratch("kernel.cubin"), Scratch("kernel.ptx", ptx)});
}

void ExpectAssembles(const std::string& text, const Settings& settings, std::string target) {
  static std::set<std::string> seen;
  const Program program = Place(ReadConcrete(text, "", settings), settings);
  if (target.empty())
    target = program.architecture->name == "sm_90" ? "sm_90a" : program.architecture->name;
  const std::string ptx = PrepareLaunch(program, target).ptx;
  if (!seen.insert(ptx).second) return;
  const ProcessResult result = Ptxas(ptx, target);
  EXPECT_TRUE(result.succeeded) << text << result.output;
}

TEST(Assemble, EachEntryForItsLeastArchitecture) {
  for (const InstructionPtr& instruction : AllInstructions()) {
    if (IsNvidias(*instruction))
      ExpectAssembles(ProbeDocument(*instruction), {}, instruction->architectures[0]->name);
  }
}

TEST(Assemble, BlackwellsExampleAndWrapper) {
  ExpectAssembles(Example("tmem_epilogue"), {}, "");
  ExpectAssembles(ProbeDocument(*FindCuteAtom("SM100_U8x16_LDSM_T")->instructions[0]), {}, "");
}

// An address in global memory takes two registers and a buffer's resource four. What a wave gives
// once is scalar.
std::string AmdAddress(const Instruction& instruction, const Operand& operand) {
  if (operand.space == Space::kShared) return operand.is_uniform ? "s20" : "v0";
  if (instruction.checks_range()) return "s[20:23]";
  return operand.is_uniform ? "s[20:21]" : "v[0:1]";
}

std::string AmdLines(const Instruction& instruction) {
  std::string text = instruction.assembly;
  for (const Parameter& parameter : instruction.parameters | std::views::reverse) {
    text = ReplaceAll(text, Cat('%', parameter.variable),
                      parameter.is_immediate ? Cat(parameter.variable.bounds().high) : "v2");
  }
  for (const Side side : kSides) {
    const Operand& operand = instruction.operand(side);
    const std::string name = Cat('%', KeyOf(side));
    if (operand.in_memory()) {
      text = ReplaceAll(text, name, AmdAddress(instruction, operand));
      continue;
    }
    text =
        ReplaceAll(text, name + "_registers", Cat(name, "0:", (operand.bits - 1) / kRegisterBits));
    text = std::regex_replace(text, std::regex(name + R"((\d):(\d))"), "v[1$1:1$2]");
    text = ReplaceAll(text, name, "v1");
  }
  return text + '\n';
}

std::string MnemonicIn(const std::string& name) { return name.substr(0, name.find(' ')); }

// Whether LLVM takes each of these texts.
std::vector<bool> LlvmTakes(const std::vector<std::string>& texts, const std::string& target) {
  const std::string errors =
      RunTool("CLANG", {"-c", "-target", "amdgcn-amd-amdhsa", "-mcpu=" + target, "-o",
                        Scratch("amd.o"), Scratch("amd.s", Join(texts, ""))})
          .output;
  std::vector<bool> taken;
  int64_t line = 0;
  for (const std::string& text : texts) {
    bool has_error = false;
    for (int64_t i = std::ranges::count(text, '\n'); i > 0; --i)
      has_error |= errors.contains(Cat("amd.s:", ++line, ':'));
    taken.push_back(!has_error);
  }
  return taken;
}

std::vector<InstructionPtr> AmdsAssembledEntries() {
  std::vector<InstructionPtr> entries = AllInstructions();
  std::erase_if(entries, [](const InstructionPtr& entry) {
    return IsNvidias(*entry) || entry->evidence != Evidence::kAssembled;
  });
  return entries;
}

TEST(Assemble, AmdsEntriesExactlyWhereTheCatalogueSays) {
  const std::vector<InstructionPtr> entries = AmdsAssembledEntries();
  ASSERT_GT(entries.size(), 90);
  std::vector<std::string> texts;
  texts.reserve(entries.size());
  for (const InstructionPtr& entry : entries) texts.push_back(AmdLines(*entry));
  for (const Architecture& architecture : AllArchitectures()) {
    if (architecture.family == DefaultArchitecture().family) continue;
    const std::vector<bool> taken = LlvmTakes(texts, architecture.name);
    for (size_t i = 0; i < entries.size(); ++i) {
      // One text may have an entry for each size of a wave.
      const auto has_text_here = [&](const InstructionPtr& other) {
        return other->assembly == entries[i]->assembly && other->lanes <= architecture.warp_lanes &&
               std::ranges::contains(other->architectures, &architecture);
      };
      EXPECT_EQ(taken[i], std::ranges::any_of(entries, has_text_here))
          << texts[i] << " on " << architecture.name;
    }
  }
}

TEST(Assemble, Gfx1250sNamesOfAmdsEntries) {
  std::vector<std::string> texts;
  for (const InstructionPtr& entry : AmdsAssembledEntries()) {
    if (!std::ranges::contains(entry->architectures, &FindArchitecture("gfx1250"))) continue;
    const Node table = CatalogueEntry(entry->name);
    for (const Node& alias : table.ItemsOf("aliases"))
      texts.push_back(
          ReplaceAll(AmdLines(*entry), MnemonicIn(entry->name), MnemonicIn(alias.text)));
  }
  ASSERT_GT(texts.size(), 40);
  const std::vector<bool> taken = LlvmTakes(texts, "gfx1250");
  for (size_t i = 0; i < texts.size(); ++i) EXPECT_TRUE(taken[i]) << texts[i];
}

TEST(Assemble, EachRecordedKernel) {
  for (const char* name : {"examples", "random", "steps"}) {
    for (const Recording& recording :
         ParseRecordings(Contents(Cat("gpu_validation/recordings/", name, ".jsonl")))) {
      if (recording.launch_hash.empty()) continue;
      ExpectAssembles(recording.document, {recording.settings.begin(), recording.settings.end()},
                      "");
    }
  }
}

TEST(Assemble, WgmmasOperands) {
  ExpectAssembles(Example("hopper_gemm"), ChooseSettings(Example("hopper_gemm"), {}), "");
  for (int64_t number = 0; number < 12; ++number)
    ExpectAssembles(DrawCase(RandomKind::kOperands, 1, number).text, {}, "");
}

TEST(Assemble, BlackwellsTransfers) {
  ExpectAssembles(R"toml(cluster = 2
tensor_map.m = { dtype = "u8", dims = [32, 8], strides = [32], box = [16, 1] }
step = [
  { tma_load = "m", coords = [0], rows = [5, 0, 9, 2], smem = 0 },
  { tma_load = "m", coords = [0, 0], smem = 128, cta = 1, cta_group = 2 },
  { tma_store = "m", coords = [0], rows = [3, 2, 1, 0], smem = 0 },
  { bulk_copy = 32, from = "shared", to = "global", byte_mask = 0x0FF0 },
  { tensormap_replace = "m", dtype = "16U4_ALIGN8B", box = [32, 1], swizzle = "128B_atom_32B" },
])toml",
                  {}, "");
}

}  // namespace
}  // namespace atomcheck
